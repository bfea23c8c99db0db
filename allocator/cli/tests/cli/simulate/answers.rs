//! The results lead with the answers. What needs a browser is in `tests/browser/reports.py`.

use serde_json::json;

use super::{Folder, table};

const ARGS: &str = "--jobs jobs --cluster cpus:8";
const HEADER: &str = "role,submit,duration,cpus";

/// The terminal's lines, with one space between the cells of a table.
fn lines(folder: &Folder, args: &str) -> Vec<String> {
    let text = folder.text(args);
    let squeezed = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ");
    text.lines().map(squeezed).collect()
}

#[test]
fn every_setting_that_differs_is_listed_and_so_are_those_that_were_dropped() {
    let folder = Folder::with(&[("one", "usage_half_life = '7d'")]);
    let lines = lines(&folder, "--compare one");
    assert_eq!(lines[0], "one, against baseline");
    assert!(lines[1].starts_with("one takes nothing from baseline"));
    assert_eq!(
        lines[2..9],
        [
            "setting baseline one",
            r#"usage_half_life false "7d""#,
            r#"roles.ci.limits "cpus:64" unset (default)"#,
            "roles.research.weight 4 1 (default)",
            r#"roles."research/vision".weight 3 1 (default)"#,
            r#"roles.web.guarantees "cpus:48" unset (default)"#,
            "",
        ]
    );
}

#[test]
fn settings_differ_by_their_effect_and_not_by_how_they_are_written() {
    let folder = Folder::with(&[
        (
            "a",
            "min_runtime = 7200\nroles.ci.limits = 'mem:1Gi;cpus:8'",
        ),
        (
            "same",
            "min_runtime = '2h'\nfairness = 'hdrf'\nhold_after = '24h'\npreempt = true\n\
             reclaim_for = ['priority', 'fairness', 'guarantee']\n\
             roles.web.weight = 1\nroles.ci.limits = { cpus = 8, mem = 1024 }",
        ),
        ("backfill", "backfill = true"),
    ]);
    let lines = lines(&folder, "--policy a --preempt --compare same");
    assert!(lines.contains(&"No setting differs.".into()), "{lines:#?}");

    let results = folder.json("--policy same --compare backfill");
    let differences = results["compared"][0]["differences"].as_array().unwrap();
    let max_holds = json!({"setting": "max_holds", "before": "false", "after": "1"});
    assert!(differences.contains(&max_holds), "{differences:#?}");
}

#[test]
fn work_that_never_runs_comes_first_however_little_and_its_role_pays() {
    let rows = [(200, "a,0,60,1"), (1, "b,0,60,1"), (2, "b,1,60,8")];
    let folder = Folder::with(&[
        ("jobs", &table(HEADER, &rows)),
        ("limit", "roles.b.limits = 'cpus:4'"),
    ]);
    let args = format!("{ARGS} --compare limit");
    let lines = lines(&folder, &args);
    assert!(lines[0].starts_with("limit leaves out 1.0% of the jobs"));
    assert_eq!(lines[1], "Never ran: 2 blocked. By role: b (2 jobs).");
    for start in [
        "2 fewer jobs run, so the waits are not of the same jobs.",
        "b (changed) 3 2 fewer jobs run",
        "limit 2 201 ",
    ] {
        assert!(lines.iter().any(|it| it.starts_with(start)), "{lines:#?}");
    }
    let first = &folder.json(&args)["compared"][0]["changes"][0];
    assert!(first["role"] == "b" && first["total_wait_change_seconds"].is_null());
}

#[test]
fn jobs_that_every_policy_leaves_out_are_described_once() {
    let jobs = table(HEADER, &[(1, "a,0,60,1"), (1, "a,0,60,9")]);
    let folder = Folder::with(&[("jobs", &jobs), ("other", "seed = 1")]);
    let text = folder.text(&format!("{ARGS} --compare other"));
    assert_eq!(text.matches("unplaceable: the job on line 3").count(), 1);
    assert!(text.contains("other leaves out the same jobs as baseline."));
}

#[test]
fn roles_are_ranked_by_total_time_and_a_changed_one_is_shown_however_small() {
    // Each small role's one job gains 1,000 s, and each of the many jobs of `big` only 100 s.
    let small = String::from_iter((0..40).map(|n| format!("small{n},1e4,1,0.1\n")));
    let rows = [
        (1, "hog,0,100,8"),
        (80, "big,0,1,0.1"),
        (1, "hog,1e4,1000,8"),
        (1, "team/idle,1e5,1,1"),
    ];
    let folder = Folder::with(&[
        ("jobs", &(table(HEADER, &rows) + &small)),
        ("first", "roles.hog.tier = 1"),
        ("last", "roles.hog.tier = -1\nroles.team.weight = 2"),
    ]);
    let args = format!("{ARGS} --policy first --compare last");
    let first = &folder.json(&args)["compared"][0]["changes"][0];
    assert_eq!(first["role"], "big");
    assert_eq!(first["total_wait_change_seconds"], -8000.0);
    let lines = lines(&folder, &args);
    for start in ["big 80 -2.2 h", "hog (changed) 2", "team/idle (changed) 1"] {
        assert!(lines.iter().any(|it| it.starts_with(start)), "{lines:#?}");
    }
}

#[test]
fn the_longest_wait_is_named_first_with_the_dates_that_the_log_has() {
    let csv = |first: &str, second: &str| {
        format!("job,role,submit,duration,cpus\n1,5,{first},2h,8\n2,6,{second},1h,8\n")
    };
    let swf = "; UnixStartTime: 1706736000\n\
               1 600 0 7200 8 -1 -1 8 -1 -1 1 5 1 1 1 1 -1 -1\n\
               2 2400 0 3600 8 -1 -1 8 -1 -1 1 6 1 1 1 1 -1 -1\n";
    let dated = "6 1.5 h 2024-01-31 22:00 2024-01-31 23:30 2 cpus:8";
    for (jobs, flags, row) in [
        (csv("2024-01-31 21:30", "2024-01-31 22:00"), "", dated),
        (csv("1706736600", "1706738400"), "", dated),
        (swf.into(), "", dated),
        (swf.into(), "--burst", "6 2.0 h 0 s 2.0 h 2 cpus:8"),
        (csv("600", "2400"), "", "6 1.5 h 30.0 min 2.0 h 2 cpus:8"),
    ] {
        let policy = "roles.5.tier = 1";
        let folder = Folder::with(&[("jobs", &jobs), ("policy", policy)]);
        let lines = lines(&folder, &format!("{ARGS} --policy policy {flags}"));
        let titles = "role wait submitted started job needs";
        assert_eq!(
            lines[..4],
            ["Who waited longest", titles, row, ""],
            "{jobs}"
        );
    }
}

#[test]
fn a_peak_counts_only_what_ran_at_once_and_is_not_the_limit() {
    let rows = [
        (2, "a,0,10,1"),
        (1, "a,10,10,1"),
        (1, "a,30,0,4"),
        (1, "b,1e6,1,1"),
    ];
    let folder = Folder::with(&[
        ("jobs", &table(HEADER, &rows)),
        ("policy", "roles.a.limits = 'cpus:6'"),
    ]);
    folder.text(&format!("{ARGS} --policy policy --report out.html"));
    let report = folder.read("out.html");
    assert!(report.contains("<b>a</b> <span>cpus, peak 25.0%</span>"));
}

#[test]
fn the_report_has_each_warning_the_command_and_the_cluster() {
    let folder = Folder::with(&[("other", "roles.nobody.weight = 2\nregion = 'west'")]);
    let flags = "--compare other --report out.html";
    let output = folder.run(&format!("--cluster 3*cpus:32;mem:256Gi {flags}"));
    let report = folder.read("out.html");
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert_eq!(warnings.lines().count(), 3, "{warnings}");
    let warnings = warnings.lines().map(|it| &it["warning: ".len()..]);
    for text in warnings.chain([
        &*format!("offerwheel simulate --cluster '3*cpus:32;mem:256Gi' {flags}"),
        "187 jobs on 3 nodes (cpus 96, mem 768 GiB)",
        "3 × cpus:32;mem:262144",
    ]) {
        assert!(report.contains(text), "{text}");
    }
}
