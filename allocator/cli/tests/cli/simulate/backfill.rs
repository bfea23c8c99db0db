//! `--backfill`, time limits, past use and slowdown.

use super::{Folder, STYLES, table};

/// Each job has a role of its own, under which its wait is reported.
fn waits<const N: usize>(folder: &Folder, args: &str, roles: [&str; N]) -> [f64; N] {
    let result = folder.json(&format!("--jobs jobs --backfill {args}"));
    roles.map(|role| result["roles"][role]["max_wait_seconds"].as_f64().unwrap())
}

fn stderr(folder: &Folder, args: &str) -> (bool, String) {
    let output = folder.run(args);
    let text = String::from_utf8(output.stderr).unwrap();
    (output.status.success(), text)
}

const HEADER: &str = "role,submit,duration,time_limit,cpus";

#[test]
fn only_a_job_whose_limit_ends_in_time_passes_a_booking() {
    let jobs =
        format!("{HEADER}\nfirst,0,100,100,4\nlarge,1,50,60,8\nlong,2,10,200,2\nshort,3,10,90,2\n");
    let folder = Folder::with(&[("jobs", &jobs)]);
    let waits = waits(&folder, "--cluster cpus:8", ["large", "long", "short"]);
    assert_eq!(waits, [99.0, 148.0, 0.0]);
}

#[test]
fn field_nine_of_the_standard_workload_format_is_the_limit() {
    let rows = [
        (0, 100, 4, 100),
        (1, 50, 8, 60),
        (2, 10, 2, -1),
        (3, 10, 2, 90),
    ];
    let rows = (1..).zip(rows).map(|(job, (submit, run, cpus, limit))| {
        format!("{job} {submit} -1 {run} {cpus} -1 -1 -1 {limit} -1 1 {job} 1 -1 -1 -1 -1 -1\n")
    });
    let folder = Folder::with(&[("jobs", &rows.collect::<String>())]);
    let waits = waits(&folder, "--cluster cpus:8", ["2", "3", "4"]);
    assert_eq!(waits, [99.0, 148.0, 0.0]);
}

#[test]
fn a_job_does_not_share_the_place_of_an_older_one_like_it() {
    let jobs = "submit,duration,time_limit,cpus\n0,10,10,8\n1,10,10,5\n2,10,10,8\n3,10,10,5\n";
    let result = Folder::with(&[("jobs", jobs)]).json("--jobs jobs --cluster cpus:8 --backfill");
    // They start at 0, 10, 20 and 30. Had the last gone third, the one before would have waited 28.
    assert_eq!(result["max_wait_seconds"], 27.0);
}

#[test]
fn a_job_that_outruns_its_limit_finishes_and_delays_the_booking() {
    let jobs = format!("{HEADER}\nfirst,0,100,20,4\nlarge,1,50,60,8\nlate,30,10,200,2\n");
    let folder = Folder::with(&[("jobs", &jobs)]);
    assert_eq!(
        waits(&folder, "--cluster cpus:8", ["large", "late"]),
        [99.0, 120.0]
    );
    let (_, warnings) = stderr(&folder, "--jobs jobs --cluster cpus:8 --backfill");
    assert!(warnings.contains("1 of 3 jobs outrun"), "{warnings}");
}

#[test]
fn a_gang_books_its_nodes() {
    let jobs = format!(
        "{HEADER},gang_size\nfirst,0,100,100,4,\ngang,1,50,60,4,2\nlong,2,10,200,4,\nshort,3,10,90,4,\n"
    );
    let folder = Folder::with(&[("jobs", &jobs)]);
    let waits = waits(&folder, "--cluster 2*cpus:4", ["gang", "long", "short"]);
    assert_eq!(waits, [99.0, 148.0, 0.0]);
}

#[test]
fn the_policy_can_backfill_the_shortest_first() {
    let jobs =
        format!("{HEADER}\na,0,100,100,4\nb,0,10,10,4\nc,1,50,60,8\nd,2,60,60,4\ne,3,20,20,4\n");
    let folder = Folder::with(&[
        ("jobs", &jobs),
        ("fair", ""),
        ("shortest", "backfill_order = 'shortest'"),
    ]);
    for (policy, wanted) in [("fair", [8.0, 67.0]), ("shortest", [28.0, 7.0])] {
        let args = format!("--cluster cpus:8 --policy {policy}");
        assert_eq!(waits(&folder, &args, ["d", "e"]), wanted, "{policy}");
    }
}

#[test]
fn one_job_books_at_a_time_unless_the_policy_allows_more() {
    // `d` leaves `b` enough, but is in the way of `c`.
    let jobs = format!("{HEADER}\na,0,100,100,6\nb,1,50,50,6\nc,2,50,50,8\nd,3,500,500,2\n");
    let folder = Folder::with(&[("jobs", &jobs), ("usual", ""), ("two", "max_holds = 2")]);
    for (policy, wanted) in [("usual", [501.0, 0.0]), ("two", [148.0, 197.0])] {
        let args = format!("--cluster cpus:8 --policy {policy}");
        assert_eq!(waits(&folder, &args, ["c", "d"]), wanted, "{policy}");
    }
}

#[test]
fn with_a_half_life_weights_count_though_each_job_needs_the_whole_cluster() {
    let rows = [(400, "a,0,1h,1h,8"), (400, "b,0,1h,1h,8")];
    let folder = Folder::with(&[
        ("jobs", &table(HEADER, &rows)),
        ("policy", "usage_half_life = '2d'\nroles.a.weight = 3"),
    ]);
    for style in STYLES {
        let result = folder.json(&format!(
            "--jobs jobs --cluster cpus:8 --policy policy {style}"
        ));
        let share = result["roles"]["a"]["contended_share"].as_f64().unwrap();
        assert!((0.74..0.76).contains(&share), "{style}: {share}");
        assert_eq!(result["span_seconds"], 800.0 * 3600.0);
    }
}

#[test]
fn slowdown_counts_a_job_as_at_least_ten_seconds_long() {
    // The slowdowns are 1, (100 + 50) / 50 and (150 + 2) / 10.
    let folder = Folder::with(&[("jobs", "submit,duration,cpus\n0,100,1\n0,50,1\n0,2,1\n")]);
    let args = "--jobs jobs --cluster cpus:1 --report out.html";
    let mean = folder.json(args)["mean_bounded_slowdown"].as_f64().unwrap();
    assert!((mean - 6.4).abs() < 1e-9, "{mean}");
    assert!(folder.text(args).contains("slowdown         6.40"));
    assert!(
        folder
            .read("out.html")
            .contains("<dt>slowdown</dt><dd>6.40")
    );
}

#[test]
fn time_limits_change_nothing_without_backfill() {
    let folder = Folder::with(&[
        (
            "with",
            "submit,duration,cpus,time_limit\n0,9,2,9\n1,5,1,5\n2,5,2,5\n3,5,1,7\n",
        ),
        (
            "without",
            "submit,duration,cpus\n0,9,2\n1,5,1\n2,5,2\n3,5,1\n",
        ),
    ]);
    let [with, without] = ["with", "without"]
        .map(|jobs| folder.json(&format!("--jobs {jobs} --cluster cpus:2 --hold")));
    assert_eq!(with, without);
}

#[test]
fn a_limit_that_is_missing_or_in_doubt_gets_a_warning_and_costs_no_job() {
    for (cpus, limit, warning) in [
        ("1", "", "1 of 2 jobs have no time limit"),
        ("1", "UNLIMITED", "1 of 2 jobs have no time limit"),
        ("1", "0", "1 of 2 jobs have no time limit"),
        ("1", "4294967295", "1 of 2 jobs have no time limit"),
        ("1", "soft", "line 3: the column time_limit is not used"),
        ("1", "1:30", "could be hours and minutes"),
        ("1", "3,600", "could be a decimal"),
        ("0,5", "3.600", "could be a decimal"),
    ] {
        let jobs = format!("{HEADER}\na,0,1,1h,1\na,0,1,\"{limit}\",\"{cpus}\"\n");
        let folder = Folder::with(&[("jobs", &jobs)]);
        let args = "--jobs jobs --cluster cpus:1 --backfill";
        let (_, warnings) = stderr(&folder, args);
        assert!(warnings.contains(warning), "{limit}: {warnings}");
        assert_eq!(folder.json(args)["finished"], 2, "{limit}");
    }
}

#[test]
fn settings_that_cannot_work_are_refused_or_get_a_warning() {
    for (policy, flags, runs, message) in [
        ("", "--backfill --style offers", false, "work on requests"),
        (
            "hold = false\nhold_after = 1",
            "",
            true,
            "hold_after has no effect",
        ),
        (
            "max_holds = 2",
            "--style offers",
            true,
            "max_holds has no effect",
        ),
        (
            "hold = false\nbackfill_order = 'shortest'",
            "",
            true,
            "backfill_order has no effect",
        ),
    ] {
        let folder = Folder::with(&[("policy", policy)]);
        let (ran, text) = stderr(&folder, &format!("--policy policy {flags}"));
        assert!(ran == runs && text.contains(message), "{policy}: {text}");
    }
}
