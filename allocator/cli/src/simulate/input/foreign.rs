//! Files that we do not read, but can tell the user what to do about.

use crate::text::source::Source;

const SLURM_JSON: &str = "this is Slurm's JSON or YAML, which is not read; for jobs run sacct \
    --parsable2, and for nodes scontrol show nodes --oneliner";
const SACCT_ALIGNED: &str = "sacct cuts its columns short in this form; run it with --parsable2";
const SINFO: &str = "this is from sinfo, which is not read; run scontrol show nodes --oneliner, \
    and give its output to --nodes";
const QUEUE: &str = "this is from squeue or scontrol show jobs, which know only the jobs of the \
    moment; run sacct --parsable2, and give its output to --jobs";
const SLURM_NODES: &str = "these are Slurm's nodes; give them to --nodes";
const KUBERNETES: &str = "this is from Kubernetes, which is not read; for --nodes, make a table \
    with the columns node, cpus, mem and gpus from the status.allocatable of kubectl get nodes -o json";
const PBS: &str = "this is PBS accounting, which is not read; convert its E records to a table with \
    the columns submit (qtime), duration (resources_used.walltime), cpus (Resource_List.ncpus) and \
    role (user), or to the Standard Workload Format";
const LSF: &str = "this is LSF accounting, which is not read; convert its JOB_FINISH records to a \
    table with the columns submit (submitTime), duration (endTime less startTime), cpus \
    (numProcessors) and role (userName), or to the Standard Workload Format";
const JSON: &str = "this is JSON, which is not read; convert it to a table with a header, such as \
    submit,duration,cpus for jobs or node,cpus,mem for nodes";

/// What to run or convert instead, given the first lines of a file that is in none of our formats.
pub(super) fn advice<'a>(lines: impl Iterator<Item = &'a str> + Clone) -> Option<&'static str> {
    let any = |test: &dyn Fn(&str) -> bool| lines.clone().any(test);
    let mentions = |marks: &[&str]| any(&|line| marks.iter().any(|mark| line.contains(mark)));
    let has_titles = |titles: &[&str]| {
        any(&|line| {
            let words = line.split([' ', '\t', '|']);
            (titles.iter()).all(|title| words.clone().any(|word| word == *title))
        })
    };
    let first = lines.clone().next()?.trim_start();
    let is_json = first.starts_with(['{', '[']);
    let is_tree = is_json || matches!(first.trim_end(), "%YAML 1.1" | "---" | "meta:" | "jobs:");
    let is_of_slurm = mentions(&["Slurm", "slurm", "\"jobs\"", "\"sinfo\"", "\"nodes\""]);
    let signs = [
        (
            mentions(&["apiVersion", "kubernetes.io/"]) || has_titles(&["NAME", "STATUS", "AGE"]),
            KUBERNETES,
        ),
        (is_tree && is_of_slurm, SLURM_JSON),
        (is_json, JSON),
        (
            has_titles(&["JOBID", "ST"]) || first.starts_with("JobId="),
            QUEUE,
        ),
        (
            has_titles(&["NODELIST"]) || has_titles(&["HOSTNAMES"]),
            SINFO,
        ),
        (
            !first.contains('|') && has_titles(&["JobID"]),
            SACCT_ALIGNED,
        ),
        (any(&|line| line.starts_with("NodeName=")), SLURM_NODES),
        (any(&is_pbs_record), PBS),
        (
            mentions(&["\"JOB_FINISH\"", "Accounting information about jobs"]),
            LSF,
        ),
    ];
    (signs.into_iter()).find_map(|(applies, advice)| applies.then_some(advice))
}

/// Reads the next line at the top of a file. If it is too long and looks like JSON, the error says
/// how to convert the file.
pub(super) fn next_line(source: &mut Source<'_>) -> anyhow::Result<Option<(u64, String)>> {
    let error = match source.next_line() {
        Ok(next) => return Ok(next.map(|(line, text)| (line, text.to_owned()))),
        Err(error) => error,
    };
    let (line, start) = source.refused_line();
    let json = Some(&*start).filter(|start| start.starts_with(['{', '[']));
    Err(advice(json.into_iter()).map_or(error, |cause| source.error_at(line, cause)))
}

/// Whether a line is like `04/01/2026 09:30:00;E;17.server;user=ada`.
fn is_pbs_record(line: &str) -> bool {
    let fields = Vec::from_iter(line.splitn(4, ';'));
    matches!(fields[..], [time, kind, _, _] if time.matches('/').count() == 2
        && matches!(kind.as_bytes(), [b'A'..=b'Z']))
}
