//! Which lines of a log are which jobs.

use super::super::{Source, read_jobs};
use super::jobs::jobs;
use super::{assert_refused, source};
use crate::simulate::model::Trace;

const JOBS: [&str; 3] = [
    "1 lab 0+60 cpus:1",
    "2 lab 0+60 cpus:2",
    "3 lab 0+60 cpus:3",
];

fn read(text: &str) -> Trace {
    read_jobs(source(text), None).unwrap()
}

/// The log of [`JOBS`] with these fields. All the free text of the second is `text`.
fn log(titles: &str, text: &str) -> String {
    let rows = ["1", "2", "3"].map(|job| {
        let cells = titles.split('|').map(|title| match title {
            "JobID" | "NCPUS" => job,
            "Account" => "lab",
            "Submit" => "1793869200",
            "Elapsed" | "Suspended" => "00:01:00",
            _ if job == "2" => text,
            _ => "plain",
        });
        Vec::from_iter(cells).join("|") + "\n"
    });
    format!("{titles}\n{}", rows.concat())
}

#[test]
fn free_text_may_have_separators_and_line_breaks_in_any_column() {
    let pipes = "a | ".repeat(20);
    for titles in [
        "JobID|JobName|Account|Submit|Elapsed|NCPUS",
        "JobID|Account|Submit|Elapsed|NCPUS|SubmitLine",
        "JobName|JobID|Account|Submit|Elapsed|NCPUS",
        "JobID|JobName|Account|Submit|Elapsed|NCPUS|SubmitLine",
        "JobID|Account|Submit|SubmitLine|Suspended|SystemComment|Elapsed|NCPUS",
    ] {
        for text in [
            "a|b", "|", "a\nb", "a\n\nb\n", "\n", "run\n7", "a|b\nc|d", "a\r\nb", &pipes,
        ] {
            let log = log(titles, text);
            let trace = read(&log);
            assert_eq!(jobs(&trace), JOBS, "{log}");
            assert_eq!((trace.skipped, trace.steps), (0, 0), "{log}");
        }
    }
}

#[test]
fn lines_that_are_taken_for_free_text_are_pointed_out() {
    let trace = read(&log(
        "JobID|Account|Submit|Elapsed|NCPUS|SubmitLine",
        "a\nb\nc",
    ));
    assert!(trace.notes[0].contains("2 lines, from line 4 on"));
}

#[test]
fn a_row_that_is_cut_short_is_named_and_costs_no_other() {
    for titles in [
        "JobID|JobName|Account|Submit|Elapsed|NCPUS",
        "JobID|Account|Submit|Elapsed|NCPUS|SubmitLine",
    ] {
        let trace = read(&log(titles, "x").replace("\n2|", "\n9|lab|17\n2|"));
        assert_eq!(jobs(&trace), JOBS);
        assert!(trace.notes[0].contains("line 3: skipped: the row has 3 fields"));
    }
}

#[test]
fn a_line_that_is_no_job_is_named_and_not_taken_for_a_step_or_for_text() {
    for line in ["||||-|", "1793869200|00:01:00|1|x"] {
        let text = log("JobID|User|Submit|Elapsed|NCPUS|SubmitLine", "x") + line;
        let trace = read(&text);
        assert_eq!((trace.jobs.len(), trace.steps), (3, 0), "{line}");
        assert!(trace.notes[0].contains("line 5: skipped"), "{line}");
    }
}

#[test]
fn any_delimiter_is_read_with_a_header_or_without() {
    let titles = "JobID|JobName|Account|Submit|Elapsed|NCPUS";
    let columns = Vec::from_iter(titles.split('|').map(String::from));
    for delimiter in ["|#", "^|^", "@", "||", "~"] {
        let log = log(titles, "NAME").replace('|', delimiter);
        let log = log.replace("NAME", "a|b");
        for log in [log.replace('\n', &format!("{delimiter}\n")), log] {
            assert_eq!(jobs(&read(&log)), JOBS, "{log}");
            let rows = source(log.split_once('\n').unwrap().1).with_columns(&columns);
            assert_eq!(jobs(&read_jobs(rows, None).unwrap()), JOBS, "{log}");
        }
    }
}

#[test]
fn a_byte_that_is_not_utf8_matters_only_in_a_name_that_is_used() {
    for text in [
        log("JobID|JobName|Account|Submit|Elapsed|NCPUS", "caf?"),
        "job,role,submit,duration,cpus,note\n1,lab,0,60,1,?\n2,lab,0,60,2,\n3,lab,0,60,3,\n".into(),
    ] {
        let read = |text: &str| {
            let bytes = Vec::from_iter(text.bytes().map(|it| if it == b'?' { 0xe9 } else { it }));
            read_jobs(Source::new("file", &bytes[..]).unwrap(), None)
        };
        assert_eq!(jobs(&read(&text).unwrap()), JOBS);
        assert_refused(read(&text.replace("lab", "lab?")), "save the file as UTF-8");
    }
}

#[test]
fn a_job_that_had_no_node_never_started() {
    let trace = read(
        "JobID|Submit|Start|Elapsed|State|AllocTRES|NodeList\n\
         1|0|9|00:00:00|CANCELLED by 5|cpu=8|None assigned\n\
         2|0|9|00:00:00|FAILED|cpu=8|c1\n\
         3|0|9|00:00:00|CANCELLED by 5|cpu=8|c1\n\
         4|0|9|00:00:09|REVOKED|cpu=8|\n",
    );
    assert_eq!(jobs(&trace), ["2 * 0+0 cpus:8", "3 * 0+0 cpus:8"]);
    assert_eq!(trace.skipped, 2);

    let trace = read(
        "JobID|Submit|Elapsed|State|AllocTRES\n1|0|00:00:00|CANCELLED by 5|cpu=8\n2|0|00:00:00|FAILED|cpu=8\n",
    );
    assert_eq!(jobs(&trace), ["2 * 0+0 cpus:8"]);
}

#[test]
fn a_job_in_two_exports_counts_once_and_each_run_of_a_requeued_one_counts() {
    let header = "JobID|Submit|Start|Elapsed|State|NCPUS\n";
    let earlier = "1|0|0|00:01:00|COMPLETED|1\n2|1|5|00:00:30|RUNNING|1\n\
                   3|2|Unknown|00:00:00|PENDING|1\n4|3|3|00:00:10|REQUEUED|1\n\
                   5|4|None|00:00:00|CANCELLED|1\n";
    let later = "1|0|0|00:01:00|COMPLETED|1\n2|1|5|00:02:00|COMPLETED|1\n\
                 3|2|90|00:00:20|COMPLETED|1\n4|13|99|00:00:40|COMPLETED|1\n\
                 5|4|None|00:00:00|CANCELLED|1\n";
    for [first, second] in [[earlier, later], [later, earlier]] {
        let trace = read(&[header, first, header, second].concat());
        let expected = ["1 * 0+60", "2 * 1+120", "3 * 2+20", "4 * 3+10", "4 * 13+40"];
        assert_eq!(jobs(&trace), expected.map(|job| format!("{job} cpus:1")));
        assert_eq!(trace.skipped, 1);
        assert!(trace.notes[1].contains("4 rows repeat") && trace.notes.len() == 2);
    }
}

#[test]
fn rows_that_only_look_alike_are_all_kept() {
    for text in [
        "Submit|Elapsed|NCPUS\n0|01:00|1\n0|01:00|1\n",
        "Cluster|JobID|Submit|Elapsed|NCPUS\na|1|0|01:00|1\nb|1|0|01:00|1\n",
        "JobID|Submit|Start|Elapsed|NCPUS\n1|0|0|01:00|1\n1|0|60|01:00|1\n",
    ] {
        assert_eq!(read(text).jobs.len(), 2, "{text}");
    }
}

#[test]
fn exports_with_different_fields_are_not_joined() {
    let text = log("JobID|Account|Submit|Elapsed|NCPUS", "")
        + &log("NCPUS|Account|Submit|Elapsed|JobID", "");
    for text in [text.replace('|', ","), text] {
        assert_refused(
            read_jobs(source(&text), None),
            "line 5: a header with other fields",
        );
    }
}
