//! What the user sees: tables, the report, messages and exit statuses.

use std::io;

use super::{Folder, table};

#[test]
fn a_subtree_adds_up_its_roles() {
    let jobs = table(
        "role,submit,duration,cpus",
        &[(1, "eng,0,10,1"), (2, "eng/ci,0,10,1"), (1, "ops/a,0,10,1")],
    );
    let folder = Folder::with(&[("jobs", &jobs)]);
    let result = folder.json("--jobs jobs --cluster cpus:4");
    assert_eq!(result["roles"]["eng"]["share"], 0.25);
    assert_eq!(result["subtrees"]["eng"]["share"], 0.75);
    let text = folder.text("--jobs jobs --cluster cpus:4");
    let names: Vec<_> = text
        .lines()
        .take(5)
        .filter_map(|line| line.split(' ').next())
        .collect();
    assert_eq!(names, ["role", "eng/*", "eng", "eng/ci", "ops/a"]);
}

#[test]
fn numbered_roles_are_listed_in_the_order_of_their_numbers() {
    let jobs = "role,submit,duration,cpus\nu10,0,1,1\nu9,0,1,1\n10,0,1,1\n9,0,1,1\n";
    let text = Folder::with(&[("jobs", jobs)]).text("--jobs jobs --cluster cpus:4");
    let names = text
        .lines()
        .take(5)
        .filter_map(|line| line.split(' ').next());
    assert!(names.eq(["role", "9", "10", "u9", "u10"]), "{text}");
}

#[test]
fn users_text_stays_text() {
    let jobs = "job,role,submit,duration,cpus\n\
                <b>\x1b[2J,<script>\u{202e},0,10,9\nok,<script>\u{202e},0,10,1\nbad,a,0,\x1b[1m,1\n";
    let folder = Folder::with(&[("<i>.csv", jobs)]);
    let output = folder.run("--jobs <i>.csv --cluster cpus:4;<u>:1 --report out.html");
    let report = folder.read("out.html");
    let terminal = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    for text in [&terminal, &report] {
        assert!(!text.contains(['\x1b', '\u{202e}']) && text.contains(r"\u{1b}[2J"));
    }
    assert!(
        ["<script>", "<b>\\", "<i>", "<u>"]
            .iter()
            .all(|tag| !report.contains(tag))
    );
    assert!(report.contains("&lt;script&gt;"));
}

#[test]
fn json_keeps_a_name_and_does_not_let_it_steer_a_terminal() {
    let name = "a\x1b\x7f\u{9b}\u{202e}é";
    let jobs = format!("job,submit,duration,cpus\n{name},0,1,9\n");
    let folder = Folder::with(&[("jobs", &jobs)]);
    let args = "--jobs jobs --cluster cpus:4";
    assert_eq!(folder.json(args)["not_started"][0]["job"], name);
    let text = folder.text(&format!("{args} --json"));
    assert!(text.contains(r"a\u001b\u007f\u009b\u202eé"), "{text}");
}

#[test]
fn a_bad_argument_is_quoted_as_text() {
    for flag in ["--style", "--hold", ""] {
        let output = Folder::with(&[]).run(&format!("{flag} \x1b[2J\u{202e}"));
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(message.contains(r"'\u{1b}[2J\u{202e}'"), "{message}");
    }
}

#[test]
fn the_report_shows_each_of_many_roles_against_its_quota_and_needs_no_other_file() {
    let roles = || (0..200).map(|index| format!("team-{index}"));
    let jobs: String = roles().map(|role| format!("{role},0,10,1\n")).collect();
    let policy: String = roles()
        .map(|role| format!("roles.{role}.limits = 'cpus:2'\n"))
        .collect();
    let folder = Folder::with(&[
        ("jobs", &format!("role,submit,duration,cpus\n{jobs}")),
        ("policy", &policy),
    ]);
    folder.text("--jobs jobs --policy policy --cluster cpus:50 --report out.html");
    let report = folder.read("out.html");
    for role in roles() {
        let (_, rest) = report.rsplit_once(&format!(">{role}</th>")).unwrap();
        assert!(
            rest.split_once("</tr>")
                .unwrap()
                .0
                .contains(r#"<path class="limit""#)
        );
    }
    assert!(
        ["src=", "href=", "url(", "NaN"]
            .iter()
            .all(|text| !report.contains(text))
    );
}

#[test]
fn a_run_that_takes_no_time_still_has_a_report() {
    for row in ["0,0,1", "0,10,99"] {
        let folder = Folder::with(&[("jobs", &table("submit,duration,cpus", &[(1, row)]))]);
        let text = folder.text("--jobs jobs --cluster cpus:4 --report out.html");
        assert!(text.contains("cpus 0.0%") && !folder.read("out.html").contains("NaN"));
    }
}

#[test]
fn the_report_charts_filters_only_if_there_were_any() {
    let folder = Folder::with(&[]);
    for (style, has_chart) in [("offers", true), ("requests", false)] {
        folder.text(&format!("--style {style} --report out.html"));
        assert_eq!(folder.read("out.html").contains("Live filters"), has_chart);
    }
}

#[test]
fn a_policy_entry_that_matches_nothing_is_pointed_out() {
    let folder = Folder::with(&[(
        "policy",
        "roles.reserch.weight = 2\nroles.ci.limits = 'cpu:1'",
    )]);
    let warnings = String::from_utf8(folder.run("--policy policy").stderr).unwrap();
    assert!(
        warnings.contains("the role reserch, which has no jobs"),
        "{warnings}"
    );
    assert!(
        warnings.contains("names cpu, which no node has"),
        "{warnings}"
    );
}

#[test]
fn a_resource_that_only_jobs_name_is_pointed_out() {
    let folder = Folder::with(&[
        ("jobs", "submit,duration,cpus,mem\n0,1,1,512\n"),
        ("nodes", "node,cpus,RAM\na,4,1024\n"),
    ]);
    let output = folder.run("--jobs jobs --nodes nodes");
    assert_eq!(
        output.stderr,
        b"warning: some jobs need mem, which no node has\n"
    );
}

#[test]
fn bad_input_exits_with_1_and_bad_usage_with_2() {
    let jobs = "submit,duration,cpus\n0,1,1\n";
    let folder = Folder::with(&[("jobs", jobs)]);
    for (args, status, cause) in [
        ("--jobs missing", 1, "missing: "),
        ("--jobs jobs", 1, "add --nodes FILE or --cluster"),
        (
            "--jobs jobs --cluster cpus:1 --report ./jobs",
            1,
            "would overwrite",
        ),
        ("--report nowhere/out.html", 1, "no such folder"),
        ("--cluster 2*cpus:1e15", 1, "node-2"),
        ("--style offers --preempt", 2, "work on requests"),
        ("--nodes jobs --cluster cpus:1", 2, "cannot be used with"),
    ] {
        let output = folder.run(args);
        assert_eq!(
            (output.status.code(), &output.stdout[..]),
            (Some(status), &b""[..]),
            "{args}"
        );
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(cause),
            "{args}: {output:?}"
        );
    }
    assert_eq!(folder.read("jobs"), jobs);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    for args in ["", "--json"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let output = Folder::with(&[])
            .command(args)
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(0), &b""[..])
        );
    }
}
