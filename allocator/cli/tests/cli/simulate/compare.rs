//! `--compare`.

use super::{Folder, table};

const ARGS: &str = "--jobs jobs.csv --cluster cpus:8";

/// Two teams that keep the node full.
fn folder() -> Folder {
    let rows = [
        (240, "a,0,600,1,600"),
        (120, "<b>,0,600,1,600"),
        (1, "idle,1e6,1,1,1"),
    ];
    Folder::with(&[
        (
            "jobs.csv",
            &table("role,submit,duration,cpus,time_limit", &rows),
        ),
        ("heavy.toml", "[roles.'<b>']\nweight = 3"),
        ("backfill.toml", "backfill = true"),
        ("offers.toml", "style = 'offers'"),
        ("bad.toml", "\nweight = 3"),
    ])
}

#[test]
fn a_compared_policy_gives_what_it_gives_alone() {
    let folder = folder();
    let mut all = folder.json(&format!(
        "{ARGS} --compare heavy.toml --compare backfill.toml"
    ));
    let compared = all.as_object_mut().unwrap().remove("compared").unwrap();
    assert_eq!(all, folder.json(ARGS));
    for (place, flags) in ["--policy heavy.toml", "--backfill"]
        .into_iter()
        .enumerate()
    {
        let mut results = compared[place].as_object().unwrap().clone();
        results.retain(|key, _| !["policy", "differences", "changes"].contains(&key.as_str()));
        assert_eq!(
            Some(&results),
            folder.json(&format!("{ARGS} {flags}")).as_object()
        );
    }
}

#[test]
fn a_weight_shows_in_the_share_while_waiting_and_the_largest_change_comes_first() {
    let results = folder().json(&format!("{ARGS} --compare heavy.toml"));
    let changes = results["compared"][0]["changes"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(changes.iter().map(|it| &it["role"])),
        ["<b>", "a", "idle"]
    );
    let shares = ["before", "after"].map(|when| &changes[0][when]["share_while_waiting"]);
    assert_eq!(shares, [0.5, 0.75]);
    assert_eq!(changes[0]["mean_wait_change_seconds"], -3000.0);
    assert!(changes[2]["after"]["share_while_waiting"].is_null());
}

#[test]
fn the_terminal_and_the_report_say_who_gains_and_names_stay_text() {
    let folder = folder();
    let text = folder.text(&format!("{ARGS} --compare heavy.toml --report r.html"));
    let report = folder.read("r.html");
    for output in [&text, &report] {
        assert!(output.contains("Roles that gain: 1, with 33.2% of the jobs. That pay: 1"));
        assert!(output.contains("-4.2 d"));
    }
    assert!(text.contains("50.0% → 75.0%"));
    assert!(report.contains("<span>&lt;b&gt; <mark>changed"));
}

#[test]
fn a_policy_s_own_method_goes_before_the_flags() {
    let text = folder().text(&format!(
        "{ARGS} --preempt --compare offers.toml --compare backfill.toml"
    ));
    let methods = [
        "requests, preemption",
        "plain offers",
        "requests, holds, backfill, preemption",
    ];
    let rows = Vec::from_iter(text.trim_end().lines());
    for (row, method) in rows[rows.len() - 3..].iter().zip(methods) {
        assert!(row.ends_with(method), "{text}");
    }
}

#[test]
fn a_bad_policy_or_report_is_refused_before_any_run() {
    for (flags, cause) in [
        ("--compare bad.toml", "bad.toml, line 2"),
        (
            "--compare heavy.toml --report heavy.toml",
            "would overwrite",
        ),
    ] {
        let output = folder().run(&format!("{ARGS} {flags}"));
        assert!(!output.status.success() && output.stdout.is_empty());
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause));
    }
}
