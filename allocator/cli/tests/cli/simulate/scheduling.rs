//! What happens to jobs, on traces small enough to work out by hand.

use serde_json::{Value, json};

use super::{Folder, STYLES, table};

const HEADER: &str = "role,submit,duration,cpus";

fn mean_wait(result: &Value, role: &str) -> f64 {
    result["roles"][role]["mean_wait_seconds"].as_f64().unwrap()
}

#[test]
fn backlogged_roles_share_the_cluster_by_weight() {
    let jobs = table(HEADER, &[(400, "light,0,10,1"), (400, "heavy,0,10,1")]);
    let folder = Folder::with(&[("jobs", &jobs), ("policy", "roles.heavy.weight = 3")]);
    for style in STYLES {
        for cluster in ["1*cpus:40", "5*cpus:8"] {
            let result = folder.json(&format!(
                "--jobs jobs --policy policy --cluster {cluster} {style}"
            ));
            let share = |role: &str| result["roles"][role]["contended_share"].as_f64().unwrap();
            let ratio = share("heavy") / share("light");
            assert!(
                (2.7..=3.3).contains(&ratio),
                "{style} on {cluster}: {ratio}"
            );
        }
    }
}

#[test]
fn the_oldest_job_that_fits_goes_first() {
    // The second job has to wait for the first; the third fits beside the first and overtakes it.
    let jobs = table(
        HEADER,
        &[(1, "a,0,100,3"), (1, "a,10,50,4"), (1, "a,20,30,1")],
    );
    let folder = Folder::with(&[("jobs", &jobs)]);
    for style in STYLES {
        let result = folder.json(&format!("--jobs jobs --cluster cpus:4 {style}"));
        assert_eq!(mean_wait(&result, "a"), 30.0);
        assert_eq!(result["max_wait_seconds"], 90.0);
        assert_eq!(result["span_seconds"], 150.0);
        assert_eq!(result["usage_seconds"], json!({"cpus": 530.0}));
        assert_eq!(result["utilisation"]["cpus"], 530.0 / 600.0);
        assert_eq!(result["utilisation_while_waiting"]["cpus"], 300.0 / 360.0);
    }
}

#[test]
fn a_burst_submits_every_job_at_the_start() {
    let jobs = table(
        HEADER,
        &[(1, "b,500,0,1"), (1, "a,100,10,1"), (1, "a,900,10,1")],
    );
    let folder = Folder::with(&[("jobs", &jobs)]);
    assert_eq!(
        folder.json("--jobs jobs --cluster cpus:1")["span_seconds"],
        810.0
    );
    let burst = folder.json("--jobs jobs --cluster cpus:1 --burst");
    assert_eq!(
        (&burst["span_seconds"], &burst["finished"]),
        (&json!(20.0), &json!(3))
    );
}

#[test]
fn every_row_is_finished_unplaceable_blocked_or_skipped() {
    let rows = [
        (3, "a,0,10,2,model=T4"),
        (1, "a,0,10,9,"),
        (1, "a,0,10,6,model=T4"),
        (2, "capped,0,10,3,"),
        (1, "a,0,10,7,"),
        (1, "a,0,soon,1,"),
    ];
    let folder = Folder::with(&[
        (
            "jobs",
            &table("role,submit,duration,cpus,constraints", &rows),
        ),
        ("nodes", "node,cpus,model\nsmall,2,T4\nlarge,8,\n"),
        (
            "policy",
            "roles.capped.limits = 'cpus:2'\nroles.away.guarantees = 'cpus:4'",
        ),
    ]);
    for style in STYLES {
        let result = folder.json(&format!(
            "--jobs jobs --nodes nodes --policy policy {style}"
        ));
        let counts =
            ["jobs", "finished", "unplaceable", "blocked", "skipped"].map(|key| &result[key]);
        assert_eq!(counts, [9, 3, 2, 3, 1]);
        assert_eq!(result["span_seconds"], 30.0, "only one node has the model");
        let kinds = result["not_started"].as_array().unwrap().iter();
        let reasons: Vec<_> = kinds
            .map(|kind| json!([kind["line"], kind["reason"]]))
            .collect();
        assert_eq!(
            json!(reasons),
            json!([
                [5, "too_small"],
                [6, "constraint"],
                [7, "limit"],
                [9, "headroom"]
            ])
        );
    }
}

#[test]
fn a_hold_lets_a_large_job_past_a_stream_of_small_ones() {
    let small = (0..100).map(|index| format!("small,{},20,1\n", index * 10));
    let jobs = format!("{HEADER}\nlarge,15,20,4\n{}", small.collect::<String>());
    let folder = Folder::with(&[("jobs", &jobs), ("brief", "hold_timeout = '1s'")]);
    let large_wait = |args| {
        mean_wait(
            &folder.json(&format!("--jobs jobs --cluster cpus:4 {args}")),
            "large",
        )
    };
    assert_eq!(large_wait("--style requests"), 995.0);
    // One small job gets in, while the other that runs is still expected to take a day.
    assert_eq!(large_wait("--hold"), 25.0);
    assert_eq!(large_wait("--hold cpus:4"), 25.0);
    assert_eq!(large_wait("--hold cpus:5"), 995.0);
    assert_eq!(large_wait("--hold --policy brief"), 995.0);
}

#[test]
fn by_default_a_large_job_holds_once_it_has_waited_a_day() {
    let small = (0..300).map(|hour| format!("small,{hour}h,2h,1\n"));
    let jobs = format!("{HEADER}\nlarge,90m,1h,4\n{}", small.collect::<String>());
    for (policy, hours) in [
        ("", 25.5),
        ("hold_after = '5h'", 6.5),
        ("hold_after = false", 299.5),
        ("hold = false", 299.5),
    ] {
        let folder = Folder::with(&[("jobs", &jobs), ("policy", policy)]);
        let result = folder.json("--jobs jobs --cluster cpus:4 --policy policy");
        assert_eq!(mean_wait(&result, "large") / 3600.0, hours, "{policy}");
    }
}

#[test]
fn preemption_gives_back_a_lent_guarantee_and_reports_the_work_lost() {
    let rows = [(4, "guest,0,1000,1,yes"), (2, "owner,100,50,1,")];
    let jobs = table("role,submit,duration,cpus,preemptible", &rows);
    let folder = Folder::with(&[
        ("jobs", &jobs),
        ("firm", &jobs.replace("yes", "no")),
        (
            "policy",
            "[roles.owner]\nguarantees = 'cpus:2'\nlend = true",
        ),
    ]);
    let run = |args| folder.json(&format!("--cluster cpus:4 --policy policy {args}"));

    let result = run("--jobs jobs --preempt");
    assert_eq!(
        (mean_wait(&result, "owner"), mean_wait(&result, "guest")),
        (0.0, 25.0)
    );
    assert_eq!(result["preemptions"], 2);
    assert_eq!(result["lost_seconds"], json!({"cpus": 200.0}));
    assert_eq!(result["usage_seconds"], json!({"cpus": 4100.0}));

    assert_eq!(mean_wait(&run("--jobs jobs"), "owner"), 900.0);
    // What cannot be preempted does not borrow.
    let firm = run("--jobs firm");
    assert_eq!(mean_wait(&firm, "owner"), 0.0);
    assert_eq!(mean_wait(&firm, "guest"), 500.0);
    assert_eq!(
        run("--jobs firm --style offers"),
        run("--jobs jobs --style offers")
    );
}

#[test]
fn a_job_that_would_have_to_borrow_is_blocked_if_it_is_not_preemptible() {
    let jobs = format!("{HEADER},preemptible\nguest,0,10,3,yes\nguest,0,10,3,no\n");
    let policy = "[roles.owner]\nguarantees = 'cpus:2'\nlend = true";
    let folder = Folder::with(&[("jobs", &jobs), ("policy", policy)]);
    let result = folder.json("--jobs jobs --cluster cpus:4 --policy policy");
    assert_eq!([&result["finished"], &result["blocked"]], [1, 1]);
    assert_eq!(result["not_started"][0]["reason"], "headroom");
}

#[test]
fn hdrf_keeps_a_siblings_cpus_from_costing_a_role_its_gpus() {
    let mut jobs = "role,submit,duration,cpus,gpus\n".to_owned();
    for index in 0..200 {
        let duration = 100 + index % 7;
        jobs += &format!("n1,0,{duration},0,1\nn2/b,0,{duration},0,1\n");
    }
    jobs += &"n2/a,0,9999,1,\n".repeat(10);
    let folder = Folder::with(&[("jobs", &jobs), ("drf", "fairness = 'drf'"), ("hdrf", "")]);
    let lag = |policy| {
        let result = folder.json(&format!(
            "--jobs jobs --cluster cpus:10;gpus:10 --style requests --policy {policy}"
        ));
        mean_wait(&result, "n2/b") / mean_wait(&result, "n1")
    };
    assert!(lag("drf") > 2.0);
    assert!((0.9..1.1).contains(&lag("hdrf")));
}

#[test]
fn a_queue_of_more_kinds_than_are_asked_for_at_once_drains() {
    let rows = (1..=600).map(|index| format!("a,0,10,{}\n", f64::from(index) / 100.0));
    let folder = Folder::with(&[("jobs", &format!("{HEADER}\n{}", rows.collect::<String>()))]);
    for style in STYLES {
        let result = folder.json(&format!("--jobs jobs --cluster 8*cpus:16 {style}"));
        assert_eq!(result["finished"], 600);
        assert_eq!(result["usage_seconds"]["cpus"], 18030.0);
    }
}

#[test]
fn the_example_does_the_same_work_however_it_is_run() {
    let folder = Folder::with(&[]);
    assert_eq!(folder.json(""), folder.json(""), "a run is repeatable");
    let plain = folder.json("--style offers");
    assert!(plain["filters"]["peak"].as_u64() > Some(0));
    assert_eq!(plain["filters"]["live"], 0);
    for args in ["", "--hold", "--preempt", "--hold --preempt --burst"] {
        let result = folder.json(args);
        assert_eq!(result["finished"], plain["jobs"], "{args}");
        assert_eq!(result["usage_seconds"], plain["usage_seconds"], "{args}");
    }
}

#[test]
fn an_idle_cluster_is_not_offered_whole_for_each_job_and_no_job_waits_for_a_kept_offer() {
    let trickle = (0..200).map(|job| format!("{},{},5,1\n", ["a", "b"][job % 2], 10 * job));
    let jobs = format!(
        "role,submit,duration,cpus\n{}{}",
        String::from_iter(trickle),
        "c,5000,5,2\n".repeat(300)
    );
    let results = Folder::with(&[("jobs.csv", &jobs)])
        .json("--jobs jobs.csv --cluster 300*cpus:2 --style offers");
    assert_eq!(results["finished"], 500);
    assert_eq!(results["max_wait_seconds"], 0.0);
    assert!(results["offers"].as_u64() < Some(3000));
}
