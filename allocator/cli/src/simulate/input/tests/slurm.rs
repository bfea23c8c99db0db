use super::super::{Source, read_jobs, read_nodes, read_nodes_with_notes};
use super::jobs::jobs;
use super::{assert_refused, source};
use crate::simulate::model::Trace;

const LOG: &str = "\
JobID|JobName|Account|User|Submit|Start|Elapsed|Timelimit|AllocTRES
7|a \"b|physics|u1|2025-03-13T09:00:00|2025-03-13T09:05:00|1-00:00:00|UNLIMITED|cpu=8,mem=1.50G,node=2
7.batch|batch|physics||2025-03-13T09:05:00|2025-03-13T09:05:00|1-00:00:00||cpu=4,node=1
8_1|\"c|vision|u2|2025-03-13T09:01:00|2025-03-13T09:01:00|00:10:00|02:00:00|cpu=2,gres/gpu:a100=2,gres/gpu=2
8_[2-9]|c|vision|u2|2025-03-13T09:01:00|Unknown|00:00:00|02:00:00|
";
const JOBS: [&str; 2] = [
    "7 physics/u1 0+86400 cpus:8;mem:1536",
    "8_1 vision/u2 60+600 cpus:2;gpus:2",
];

fn read(text: &str) -> Trace {
    read_jobs(source(text), None).unwrap()
}

/// The resources of one job that ran for a minute.
fn resources(titles: &str, cells: &str) -> String {
    read(&format!("Submit|Elapsed|{titles}\n0|01:00|{cells}\n")).kinds[0]
        .resources
        .to_string()
}

fn nodes(text: &str) -> Vec<String> {
    let nodes = read_nodes(source(text)).unwrap().into_iter();
    nodes
        .map(|it| format!("{} {} {}", it.name, it.resources, it.attributes).replace(":yes", ""))
        .collect()
}

#[test]
fn a_log_reads_the_same_however_it_was_printed_or_saved() {
    let unquoted = LOG.replace('"', "");
    let reversed = |line: &str| Vec::from_iter(line.rsplit('|')).join("|") + "\n";
    for text in [
        LOG.to_owned(),
        LOG.replace('\n', "|\n"),
        LOG.lines().map(reversed).collect(),
        LOG.replace("\"c", "x|y|z").replace("7.batch", "7"),
        LOG.replace("7.batch", "7.0"),
        LOG.replace("JobID", "JOBID")
            .replace("cpu=", "CPU=")
            .replace("1.50G", "1.50g")
            .replace("Unknown", "None"),
        unquoted.replace('|', "\t"),
        unquoted
            .replace('|', ";")
            .replace("2025-03-13T", "13/03/2025 "),
        unquoted
            .lines()
            .map(|line| format!("\"{}\"\r\n", line.replace('|', "\",\"")))
            .collect(),
    ] {
        let trace = read(&text);
        assert_eq!(jobs(&trace), JOBS, "{text}");
        assert_eq!((trace.steps, trace.skipped), (1, 1), "{text}");
        let waits = trace
            .jobs
            .iter()
            .map(|job| job.logged_wait.unwrap().as_secs());
        let limits = trace
            .kinds
            .iter()
            .map(|it| it.terms.time_limit.map(|it| it.as_secs()));
        assert!(
            waits.eq([300, 0]) && limits.eq([None, Some(7200)]),
            "{text}"
        );
    }
}

#[test]
fn a_log_without_a_header_needs_its_columns_named() {
    let (header, rows) = LOG.split_once('\n').unwrap();
    let titles = Vec::from_iter(header.split('|').map(String::from));
    for text in [rows, &rows.replace('\n', "|\n"), LOG] {
        assert_eq!(
            jobs(&read_jobs(source(text).with_columns(&titles), None).unwrap()),
            JOBS
        );
    }
    assert_refused(
        read_jobs(source(rows), None),
        "name its fields with --columns",
    );
    assert_refused(
        read_jobs(source("1|2\n").with_columns(&titles), None),
        "line 1: --columns names 9 columns",
    );
}

#[test]
fn what_a_log_lacks_is_named() {
    assert_refused(
        read_jobs(source("JobID|NCPUS|State\n"), None),
        "no column `Submit` or `Elapsed`",
    );
    assert_refused(
        read_jobs(source("JobID   JobName  Partition\n"), None),
        "--parsable2",
    );
}

#[test]
fn amounts_come_from_whichever_fields_there_are() {
    for (titles, cells, expected) in [
        ("NCPUS|NNodes|ReqMem", "8|2|100Mc", "cpus:8;mem:800"),
        ("NCPUS|NNodes|ReqMem", "8|2|1Gn", "cpus:8;mem:2048"),
        ("NCPUS|NNodes|ReqMem", "8|2|2048K", "cpus:8;mem:2"),
        ("NCPUS|ReqMem", "8|2147483748Mn", "cpus:8;mem:800"),
        ("AllocCPUS|ReqMem", "1.50K|0?", "cpus:1536"),
        ("NCPUS|NNodes|ReqGRES", "8|2|gpu:k80:4", "cpus:8;gpus:8"),
        ("NCPUS|ReqTRES", "8|cpu=7,mem=1T", "cpus:8;mem:1048576"),
        (
            "AllocTRES|ReqTRES|ReqMem",
            "cpu=2|cpu=2,mem=1T|1T",
            "cpus:2",
        ),
        (
            "AllocTRES|ReqTRES",
            "cpu=2|cpu=1,gres/gpu=1",
            "cpus:2;gpus:1",
        ),
        (
            "AllocTRES",
            "cpu=1,gres/gpu:a=1,gres/gpu:b=2,gres/gpumem=80G",
            "cpus:1;gpus:3",
        ),
    ] {
        assert_eq!(resources(titles, cells), expected, "{titles} {cells}");
    }
}

#[test]
fn a_job_arrives_once_it_is_eligible_and_may_still_run() {
    let trace = read(
        "JobID|Submit|Eligible|Start|End|State|TimelimitRaw|NCPUS\n\
         1|100|100|100|160|COMPLETED|90|1\n2|100|130|150|170|FAILED|Partition_Limit|1\n",
    );
    assert_eq!(jobs(&trace), ["1 * 0+60 cpus:1", "2 * 30+20 cpus:1"]);
    assert_eq!(trace.kinds[0].terms.time_limit.unwrap().as_secs(), 5400);
    assert_eq!(trace.jobs[1].logged_wait.unwrap().as_secs(), 20);

    let trace =
        read("JobID|Submit|End|Elapsed|State|AllocTRES\n1|0|Unknown|05:00|RUNNING|cpu=1,bb/x=1\n");
    assert_eq!(jobs(&trace), ["1 * 0+300 cpus:1"]);
    assert!(
        trace.notes[0].contains("1 jobs were still running") && trace.notes[1].ends_with("bb/x")
    );
}

#[test]
fn time_in_suspension_is_taken_off_once() {
    for (titles, cells) in [("Suspended", "00:40"), ("Suspended|Elapsed", "00:40|01:00")] {
        let trace = read(&format!(
            "Submit|Start|End|NCPUS|{titles}\n0|0|100|1|{cells}\n"
        ));
        assert_eq!(trace.jobs[0].duration.as_secs(), 60, "{titles}");
    }
}

#[test]
fn a_wait_across_a_change_of_the_clocks_needs_unix_times() {
    let log = |times| {
        read(&format!(
            "JobID|Submit|Start|Elapsed|AllocTRES\n1|{times}|01:00|cpu=1\n"
        ))
    };
    let unix = log("1792889400|1792890600");
    assert_eq!(unix.jobs[0].logged_wait.unwrap().as_secs(), 1200);
    assert!(unix.notes.is_empty());
    let local = log("2026-10-25T02:50:00|2026-10-25T02:10:00");
    assert!(local.notes[0].contains("SLURM_TIME_FORMAT=%s"));
}

#[test]
fn a_node_has_the_cpus_that_slurm_leaves_for_jobs() {
    let threaded = "Sockets=2 CoresPerSocket=16 ThreadsPerCore=2";
    for (settings, cpus) in [
        ("CPUs = 64".into(), 64),
        ("CPUs= 64 Reason=\"was CPUs=2\" Weight =1".into(), 64),
        ("CPUs=32 CpuSpecList=0-3".into(), 28),
        (format!("{threaded} CpuSpecList=0,1,5"), 60),
        (format!("{threaded} CoreSpecCount=4"), 56),
        (format!("{threaded} CPUs=32 CoreSpecCount=4"), 28),
        ("CPUs=32 ThreadsPerCore=2 CoreSpecCount=4".into(), 24),
        ("Boards=2 SocketsPerBoard=2 CoresPerSocket=4".into(), 16),
        ("Boards=2 Sockets=2 CoresPerSocket=4".into(), 8),
        ("CPUTot=32 CoreSpecCount=2 CPUSpecList=0-1".into(), 30),
        (
            "CPUTot=32 AllocTRES= Reason=try CoreSpecCount=4 as NodeName=b".into(),
            32,
        ),
    ] {
        let nodes = nodes(&format!("NodeName = a {settings}\n"));
        assert_eq!(nodes, [format!("a cpus:{cpus} ")], "{settings}");
    }
    assert_refused(
        read_nodes(source("NodeName=a RealMemory=64,000\n")),
        "write 64000",
    );
}

#[test]
fn a_remark_on_a_node_may_be_in_any_encoding() {
    let text = b"# caf\xe9\nNodeName=a CPUs=2 Reason=\"caf\xe9\"\n";
    let nodes = read_nodes(Source::new("file", &text[..]).unwrap()).unwrap();
    assert_eq!(nodes[0].resources.to_string(), "cpus:2");
}

#[test]
fn nodes_have_no_memory_where_slurm_does_not_schedule_it() {
    for (parameters, node) in [
        ("CR_Core", "a cpus:1 "),
        ("CR_Core_Memory", "a cpus:1;mem:9 "),
    ] {
        let text = format!("SelectTypeParameters={parameters}\nNodeName=a RealMemory=9\n");
        assert_eq!(nodes(&text), [node]);
    }
}

#[test]
fn a_partition_whose_jobs_share_cpus_is_pointed_out() {
    for (setting, is_shared) in [
        ("OverSubscribe=FORCE:4", true),
        ("Shared=yes", true),
        ("OverSubscribe=FORCE:1", false),
        ("OverSubscribe=EXCLUSIVE", false),
    ] {
        let text = format!("NodeName=a\nPartitionName=p Nodes=a {setting}\n");
        let mut notes = Vec::new();
        read_nodes_with_notes(source(&text), &mut notes).unwrap();
        let warns = notes
            .concat()
            .contains("line 2: OverSubscribe is not simulated");
        assert_eq!(warns, is_shared, "{setting}");
    }
}

#[test]
fn a_row_that_could_be_mended_in_two_ways_is_skipped() {
    let trace = read(
        "JobID|Submit|Elapsed|NCPUS|JobName|Account|Comment\n1|0|01:00|1|a|b|c\n2|1741856400|01:00|1|a|b|c|d\n",
    );
    assert_eq!((trace.jobs.len(), trace.skipped), (1, 1));
}

#[test]
fn slurm_conf_and_both_forms_of_scontrol_give_the_same_nodes() {
    let conf = "# Our cluster\n".repeat(200)
        + "PartitionName=all Nodes=ALL\nnodename=DEFAULT Sockets=2 CoresPerSocket=4 RealMemory=1100\n\
           NodeName=DEFAULT MemSpecLimit=100 # CPUs=1\nNodeName=c[09-10]\n\
           NodeName=g1 CPUs=4 Feature=IB,\\\nbig Gres=gpu:A100:2,gpu:t4:1,nic:1\n\
           DownNodes=g1 State=FUTURE\nNodeSet=fast Feature=ib\nPartitionName=gpu Nodes=fast\n";
    let printed = |name, cpus, more| {
        format!(
            "NodeName={name} Arch=x86_64\n   CPUAlloc=1 CPUTot={cpus}\n   OS=Linux #1 SMP\n   RealMemory=1000\n   {more}\n   Reason=Gres=gpu:9 is wanted\n\n"
        )
    };
    let plain = "AvailableFeatures=(null) Gres=(null) Partitions=all";
    let gpu = "AvailableFeatures=IB,big Gres=gpu:A100:2(S:0,1),gpu:t4:1(S:0) Partitions=all,gpu";
    let long = [
        printed("c09", 8, plain),
        printed("c10", 8, plain),
        printed("g1", 4, gpu),
    ]
    .concat();
    let one_line = long.replace("\n   ", " ");
    for text in [&conf, &long, &one_line, &one_line.replace(' ', "\u{a0}")] {
        let expected = [
            "c09 cpus:8;mem:1000 partition.all",
            "c10 cpus:8;mem:1000 partition.all",
            "g1 cpus:4;gpus:3;mem:1000 feature.big;feature.ib;gpu.a100;gpu.t4;partition.all;partition.gpu",
        ];
        assert_eq!(nodes(text), expected, "{text}");
    }
}

#[test]
fn a_job_whose_id_was_saved_with_a_point_is_no_step() {
    let trace = read("JobID|User|Submit|Elapsed|NCPUS\n7.0|u|0|01:00|1\n7.0||0|01:00|1\n");
    assert_eq!((trace.jobs.len(), trace.steps), (1, 1));
}

#[test]
fn a_spoiled_node_is_not_dropped_in_silence() {
    for (line, cause) in [
        ("$ NodeName=b", "line 2: NodeName= must begin"),
        ("\x1b[0mNodeName=b", "line 2: NodeName= must begin"),
        ("NodeName=\"b CPUs=2\"", "line 2: `b CPUs=2` is no name"),
        (
            "NodeName=b CpuSpecList=0-3",
            "line 2: the node keeps 4 cpus",
        ),
        ("NodeName= CPUs=2", "line 2: the node has no name"),
    ] {
        assert_refused(read_nodes(source(&format!("NodeName=a\n{line}\n"))), cause);
    }
}

#[test]
fn host_lists_multiply_out_within_the_limit() {
    let names = nodes("NodeName=r[1-2]n[8,10]x,b\n")
        .join("")
        .replace(" cpus:1", "");
    assert_eq!(names, "r1n8x r1n10x r2n8x r2n10x b ");
    for list in [
        "a[2-1]",
        "a[1",
        "a1]",
        "a[x]",
        "a[1-1000]b[1-1001]",
        "a[0-18446744073709551615]",
    ] {
        assert_refused(
            read_nodes(source(&format!("\nNodeName={list}\n"))),
            "line 2: `a",
        );
    }
    assert_refused(
        read_nodes(source("NodeName=a[1-2]\nNodeName=a2\n")),
        "line 2: node `a2` is named twice",
    );
}

#[test]
fn nodes_that_are_left_out_are_pointed_out() {
    let text = "Include more.conf\nNodeName=a\nNodeName=b[1-3] State=FUTURE\n";
    let mut notes = Vec::new();
    assert_eq!(
        read_nodes_with_notes(source(text), &mut notes)
            .unwrap()
            .len(),
        1
    );
    assert!(notes[0].contains("line 1: included files") && notes[1].contains("left out 3 nodes"));
}
