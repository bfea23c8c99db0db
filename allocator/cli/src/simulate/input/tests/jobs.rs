use super::super::read_jobs;
use super::{assert_refused, source};
use crate::simulate::model::Trace;

const CLEAN: &str =
    "job,role,submit,duration,cpus,mem\na,eng/web,0,10.5,1.5,16384\nb,ops,60,3600,2,512\n";
const CLEAN_JOBS: [&str; 2] = [
    "a eng/web 0+10.5 cpus:1.5;mem:16384",
    "b ops 60+3600 cpus:2;mem:512",
];

const PODS: &str = "\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,pod_phase,creation_time,deletion_time,scheduled_time
p0,1500,100,2,1000,T4|G2,LS,Running,10,70,20
p1,1000,0,1,250,,BE,Pending,15,45,
p2,1000,64,0,0,,BE,Failed,15,12,15
";

const SWF: &str = "\
; MaxNodes: 8
; MaxProcs: 64
  1   0 5 100  4 -1 -1  8 -1 -1 1  7  2 -1 -1 -1 -1 -1
  2  30 5  50 -1 -1 -1 16 -1 -1 1 -1  2 -1 -1 -1 -1 -1
; A remark
  3  40 5  -1  4 -1 -1  4 -1 -1 5  7  2 -1 -1 -1 -1 -1
  4  50 5  10  4 -1
";

fn read(text: &str) -> anyhow::Result<Trace> {
    read_jobs(source(text), None)
}

pub(super) fn jobs(trace: &Trace) -> Vec<String> {
    let described = trace.jobs.iter().map(|job| {
        let kind = &trace.kinds[job.kind];
        let submit = job.submit.as_secs_f64();
        let duration = job.duration.as_secs_f64();
        format!(
            "{} {} {submit}+{duration} {}",
            job.name, trace.roles[kind.role], kind.resources
        )
    });
    described.collect()
}

#[test]
fn a_table_reads_the_same_however_it_was_saved() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    for text in [
        CLEAN.to_owned(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', "|"),
        CLEAN.replace("16384", "\"16,384\""),
        CLEAN.replace("10.5,1.5", " \"10,5\" , \"1,5\""),
        CLEAN.replace(",0,", ",12/03/2025 23:59,").replace(",60,", ",13/03/2025 00:00,"),
        CLEAN.replace(",0,", ",3/12/2025 11:59 PM,").replace(",60,", ",3/13/2025 12:00 AM,"),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', " , "),
        CLEAN.replace(",eng/web,", ", \"eng/web\" ,").replace("10.5", "\"10,5\""),
        CLEAN.replace('\n', ",\n"),
        CLEAN.replace('\n', "\n\n,,,,,\n"),
        CLEAN.replace("16384", "16Gi").replace("3600", "1:00:00"),
        CLEAN.replace(",0,", ",2024-12-31 23:59:30,").replace(",60,", ",2025-01-01 00:00:30,"),
        format!("{header}\n{}", rows.replace('\n', ",\n")),
        format!("```csv\n{CLEAN}```\n"),
        format!("Jobs of May\nUser,me\n\nsep=,\n{CLEAN}{header}\n"),
        format!("A 19\" rack\njob,role,\"Submit\ntime\",duration,cpus,mem\n{rows}"),
        format!("job,role,\"Submit\ntime\",\"Run\ntime\",cpus,mem\n{rows}"),
        format!("Name, ROLE ,Submit Time,Run-Time,CPU,Memory\n{rows}"),
        "mem,note,cpus,duration,submit,role,job\n512,\"x,\n\"\"y\"\"\",2,3600,60,ops,b\n16384,,1.5,10.5,0,eng/web,a".into(),
    ] {
        let trace = read(&text).unwrap();
        assert_eq!((jobs(&trace), trace.skipped), (CLEAN_JOBS.map(String::from).into(), 0), "{text}");
    }
}

#[test]
fn an_unusable_row_is_counted_and_named_by_line() {
    for (row, cause) in [
        ("c,ops,0,n/a,1,1", "duration: `n/a` is not a time"),
        ("c,ops,0,,1,1", "duration: an empty value is not a number"),
        ("c,ops,0,1,-1,1", "cpus: `-1` is negative"),
        ("c,ops,0,1,,1", "cpus: an empty value is not a number"),
        ("c,ops,0,1,1,n/a", "mem: `n/a` is not an amount of mem"),
        ("c,ops,0,1,0,", "the row has no resources"),
        (
            "c,ops,0,1,1,5,512",
            "the row has 7 fields, but the header has 6",
        ),
        (
            "c,ops,0,1,1,5,",
            "the row has 7 fields, but the header has 6",
        ),
        ("c,ops,0,1,1", "the row has 5 fields"),
        ("\"c\"d,ops,0,1,1,1", "text follows a closing quote"),
        ("c,ops,0,2000000000,1,1", "the job runs past the limit"),
        (
            "c,ops,1706693400000,1,1,1",
            "submit: `1706693400000` is above the limit",
        ),
        (
            "Total,,60,3610.5,3.5,16896",
            "`Total` begins a row of totals",
        ),
        (
            "Sum:,all,60,3610.5,3.5,16896",
            "`Sum:` begins a row of totals",
        ),
    ] {
        let trace = read(&format!("{CLEAN}{row}\n")).unwrap();
        assert_eq!((trace.jobs.len(), trace.skipped), (2, 1), "{row}");
        assert!(
            trace.notes[0].starts_with(&format!("file, line 4: skipped: {cause}")),
            "{:?}",
            trace.notes
        );
    }
}

#[test]
fn what_could_be_misread_is_an_error_with_its_line() {
    for (text, cause) in [
        (
            CLEAN.replace("3600", "\"1,024\""),
            "line 3: `1,024` could be a decimal",
        ),
        (
            CLEAN.replace("512", "16G"),
            "line 3: mem: `16G` could be in powers of 1000",
        ),
        (
            CLEAN.replace(",60,", ",01/02/2024,"),
            "line 3: submit: `01/02/2024` could have the day",
        ),
        (
            CLEAN.replace(",60,", ",2024-01-02,"),
            "line 3: submit: `2024-01-02` is a date without",
        ),
        (
            CLEAN.replace("a,eng", "\"a,eng"),
            "line 2: a quote opens here and is not closed",
        ),
        (
            CLEAN.replace("mem", "CPU"),
            "line 1: the columns `cpus` and `CPU` mean the same",
        ),
        (
            CLEAN.replace("duration", "length"),
            "line 1: the header has no column `duration`",
        ),
        (
            PODS.replace("gpu_milli", "x"),
            "line 1: the header has no column `gpu_milli`",
        ),
        (
            "name,cpu_milli,memory_mib,num_gpu,gpu_milli\n".into(),
            "no column `creation_time` or `scheduled_time` or `deletion_time`",
        ),
        (
            "submit,duration,cpus\n14/03/2025,1,1\n03/14/2025,1,1\n".into(),
            "line 2: submit: `14/03/2025` could have the day",
        ),
        (
            "submit,duration,cpus\n0,x,1\n".into(),
            "no row is usable; file, line 2",
        ),
        (
            "submit,duration,cpus\n".into(),
            "file: the file has no jobs",
        ),
        ("\nhello\n".into(), "line 2: this is not a trace"),
        (
            "hello\n".repeat(101) + CLEAN,
            "below a title of at most 100 lines",
        ),
        (
            format!("{CLEAN}\"{}", "\"\"\n\",\"\n".repeat(20_000)),
            "line 4: a quote opens here",
        ),
    ] {
        assert_refused(read(&text), cause);
    }
}

#[test]
fn a_comma_in_memory_is_a_decimal_one_where_the_file_has_those() {
    let trace = read("submit\tduration\tmem\n0\t1\t1,250\n0\t1,5\t2\n").unwrap();
    assert_eq!(jobs(&trace), [" * 0+1 mem:1.25", " * 0+1.5 mem:2"]);
}

#[test]
fn the_columns_of_helios_give_totals_over_nodes_and_the_real_start() {
    let text =
        "job_id,gpu_num,cpu_num,node_num,submit_time,start_time,duration\n7,16,64,2,10,25,60\n";
    let trace = read(text).unwrap();
    assert_eq!(jobs(&trace), ["7 * 0+60 cpus:64;gpus:16"]);
    let terms = &trace.kinds[0].terms;
    assert_eq!((terms.nodes, terms.total_of), (Some(2), Some("gpus")));
    assert_eq!(trace.jobs[0].logged_wait.unwrap().as_secs(), 15);
}

#[test]
fn swf_parts_count_only_for_a_job_without_a_row_of_its_own() {
    let row =
        |job, status| format!("{job} 0 5 10 4 -1 -1 4 -1 -1 {status} 7 2 -1 -1 -1 -1 -1 0 0 0\n");
    let trace = read(&[row(1, 2), row(1, 1), row(1, 3), row(2, 4)].concat()).unwrap();
    assert_eq!(jobs(&trace), ["1 7 0+10 cpus:4", "2 7 0+10 cpus:4"]);
    assert_eq!((trace.steps, trace.skipped), (2, 0));
}

#[test]
fn a_job_may_be_called_sum() {
    let trace = read(&format!("{CLEAN}sum,ops,0,1,2,512\n")).unwrap();
    assert_eq!((trace.jobs.len(), trace.skipped), (3, 0));
    let trace = read(&format!(
        "job,submit,duration,cpus\n{}",
        "sum,0,1,1\n".repeat(4)
    ))
    .unwrap();
    assert_eq!((trace.jobs.len(), trace.skipped), (4, 0));
}

#[test]
fn a_space_that_does_not_break_is_pointed_out() {
    let trace = read(&CLEAN.replace("eng/web", "a b").replace("ops", "a\u{a0}b")).unwrap();
    assert!(trace.notes[0].contains("a%20b and a%C2%A0b look alike"));
}

#[test]
fn a_column_that_is_not_used_is_named() {
    let trace = read(&CLEAN.replace("mem", "mem (GB)")).unwrap();
    assert_eq!(trace.notes, ["file: columns not used: mem (GB)"]);
}

#[test]
fn roles_that_look_alike_are_kept_apart_and_pointed_out() {
    for twin in ["ZOË", "zoe\u{308}", "ｚｏë", "zoë."] {
        let trace = read(&CLEAN.replace("eng/web", "zoë").replace("ops", twin)).unwrap();
        assert_eq!(trace.roles.len(), 2);
        assert_eq!(
            trace.notes,
            [format!(
                "file: the roles zoë and {twin} look alike, but are kept apart"
            )]
        );
    }
}

#[test]
fn day_numbers_of_a_spreadsheet_are_pointed_out() {
    let trace = read("submit,duration,cpus\n45322.25,1,1\n45323.5,1,1").unwrap();
    assert!(trace.notes[0].contains("day numbers"));
}

#[test]
fn roles_are_made_from_the_columns_named() {
    let text = "submit,duration,resources,Team,user\n0,1,fpgas:1,R&D (ml),a/b\n";
    let trace = read_jobs(source(text), Some("team/USER")).unwrap();
    assert_eq!(jobs(&trace), [" R&D%20%28ml%29/a%2Fb 0+1 fpgas:1"]);
    assert_eq!(jobs(&read(text).unwrap()), [" * 0+1 fpgas:1"]);
    assert_refused(
        read_jobs(source(text), Some("group")),
        "no column `group`; it has submit,",
    );
}

#[test]
fn alibaba_pods_run_from_scheduling_or_creation_to_deletion() {
    let trace = read(PODS).unwrap();
    assert_eq!(
        jobs(&trace),
        [
            "p0 LS 0+50 cpus:1.5;gpus:2;mem:100",
            "p1 BE 5+30 cpus:1;gpus:0.25"
        ]
    );
    assert_eq!(
        trace.notes,
        ["file, line 4: skipped: the pod ends before it starts"]
    );
    let constraints = &trace.constraints[trace.kind_of(0).constraints];
    assert!(constraints.admits(&"model:G2".parse().unwrap()));
    assert!(!constraints.admits(&"model:G3".parse().unwrap()));
}

#[test]
fn swf_jobs_take_the_processors_given_or_else_those_asked_for() {
    let trace = read_jobs(source(SWF), Some("group/user")).unwrap();
    assert_eq!(
        jobs(&trace),
        ["1 2/7 0+100 cpus:4", "2 2/%none 30+50 cpus:16"]
    );
    assert_eq!(trace.machine.unwrap().to_string(), "cpus:64");
    assert_eq!(
        trace.notes,
        [
            "file, line 6: skipped: the run time is unknown",
            "file, line 7: skipped: the row has 6 fields, not 18"
        ]
    );
}

#[test]
fn a_damaged_first_swf_job_is_not_taken_for_a_title() {
    let trace = read(&format!("My log\n0 0 5 oops\n{SWF}")).unwrap();
    assert_eq!((trace.jobs.len(), trace.skipped), (2, 3));
}
