//! Tiers and the pool.

use serde_json::{Value, json};

use super::{Folder, STYLES, table};

const HEADER: &str = "role,submit,duration,cpus,resources";
const ARGS: &str = "--jobs jobs --policy policy --cluster 4*cpus:8";

fn site(jobs: &str, policy: &str) -> Folder {
    Folder::with(&[("jobs", jobs), ("policy", policy)])
}

fn longest_waits<const N: usize>(results: &Value, roles: [&str; N]) -> [f64; N] {
    roles.map(|role| results["roles"][role]["max_wait_seconds"].as_f64().unwrap())
}

fn messages(folder: &Folder, args: &str) -> String {
    String::from_utf8(folder.run(args).stderr).unwrap()
}

#[test]
fn a_higher_tier_goes_first_whatever_the_shares() {
    let jobs = table(
        HEADER,
        &[(4, "a,0,60,8,"), (4, "b,0,60,8,"), (8, "c,0,60,8,")],
    );
    let folder = site(&jobs, "roles.a.tier = -1\nroles.c.tier = '1'");
    for style in STYLES {
        let results = folder.json(&format!("{ARGS} {style}"));
        assert_eq!(
            longest_waits(&results, ["c", "b", "a"]),
            [60.0, 120.0, 180.0],
            "{style}"
        );
    }
}

#[test]
fn a_higher_tier_preempts_for_nodes_and_for_licences() {
    for (row, count) in [("8,", 4), ("1,licence:1", 2)] {
        let low = format!("low,0,600,{row}");
        let high = format!("high,60,60,{row}");
        let jobs = table(HEADER, &[(count, &low), (count, &high)]);
        let results = site(&jobs, "pool = 'licence:2'\nroles.high.tier = 1")
            .json(&format!("{ARGS} --preempt"));
        assert_eq!(results["roles"]["low"]["preemptions"], count, "{row}");
        assert_eq!(longest_waits(&results, ["high"]), [0.0], "{row}");
    }
}

#[test]
fn jobs_wait_for_the_pool_while_others_pass_and_it_counts_in_the_figures() {
    let jobs = table(HEADER, &[(6, "a,0,60,1,licence:2"), (1, "a,0,180,4,")]);
    let folder = site(&jobs, "pool = 'licence:5'");
    for style in STYLES.into_iter().chain(["--backfill"]) {
        let results = folder.json(&format!("{ARGS} {style}"));
        assert_eq!(results["span_seconds"], 180.0, "{style}");
        assert_eq!(
            results["usage_seconds"],
            json!({"cpus": 1080.0, "licence": 720.0})
        );
        assert_eq!(results["utilisation"]["licence"], 0.8);
        assert_eq!(results["roles"]["a"]["share"], 0.8);
    }
}

#[test]
fn a_licence_that_comes_free_goes_to_the_higher_tier() {
    let rows = [
        "low,0,60,1,licence:1",
        "high,10,60,1,licence:1",
        "low,60,60,1,licence:1",
    ];
    let jobs = table(HEADER, &rows.map(|row| (1, row)));
    let folder = site(&jobs, "pool = 'licence:1'\nroles.high.tier = 1");
    for style in STYLES {
        let results = folder.json(&format!("{ARGS} {style}"));
        assert_eq!(
            longest_waits(&results, ["high", "low"]),
            [50.0, 60.0],
            "{style}"
        );
    }
}

#[test]
fn quota_binds_what_is_taken_from_the_pool() {
    let jobs = table(
        HEADER,
        &[(4, "a,0,60,1,licence:1"), (1, "a,0,60,1,licence:3")],
    );
    for (quota, reason) in [
        ("roles.a.limits = 'licence:2'", "limit"),
        ("roles.b.guarantees = 'licence:2'", "pool"),
    ] {
        let folder = site(&jobs, &format!("pool = 'licence:4'\n{quota}"));
        for style in STYLES {
            let results = folder.json(&format!("{ARGS} {style}"));
            assert_eq!(results["span_seconds"], 120.0, "{quota} {style}");
            assert_eq!(results["blocked"], 1);
            assert_eq!(results["not_started"][0]["reason"], reason);
        }
    }
}

#[test]
fn a_job_never_fits_if_it_needs_more_than_the_pool_or_no_node() {
    for (row, pool, message) in [
        ("1,licence:5,", 4, "the pool has only licence:4"),
        ("1,licence:1,", 0, "the pool has only licence:0"),
        ("1,licence:2,3", 4, "the pool has only licence:4"),
        ("0,licence:1,", 4, "it needs nothing that a node has"),
    ] {
        let jobs = format!("{HEADER},gang_size\na,0,60,{row}\na,0,60,1,,\n");
        let folder = site(&jobs, &format!("pool = 'licence:{pool}'"));
        for style in STYLES {
            let results = folder.json(&format!("{ARGS} {style} --report page"));
            let job = &results["not_started"][0];
            assert_eq!(
                [&job["status"], &job["reason"]],
                ["unplaceable", "never_fits"]
            );
            assert!(
                job["message"].as_str().unwrap().starts_with(message),
                "{job}"
            );
            assert!(!folder.read("page").contains("NaN"));
        }
    }
}

#[test]
fn a_pool_of_what_nodes_have_is_refused_and_an_unused_one_is_named() {
    let jobs = table(HEADER, &[(1, "a,0,60,1,")]);
    for (pool, message) in [
        ("cpus:4", "error: the policy's pool cannot have cpus"),
        ("gpus:4", "error: the policy's pool cannot have gpus"),
        (
            "matlab:4",
            "warning: the pool has matlab, which no job needs",
        ),
    ] {
        let said = messages(&site(&jobs, &format!("pool = '{pool}'")), ARGS);
        assert!(said.contains(message), "{said}");
    }
}

/// Two jobs of a minute that arrive together.
fn slurm_log(titles: &str, cells: &str) -> String {
    format!("JobID|Submit|Elapsed|{titles}\n1|0|00:01:00|{cells}\n2|0|00:01:00|{cells}\n")
}

#[test]
fn a_slurm_job_has_its_licences_once_however_many_nodes_it_takes() {
    for (titles, cells) in [
        ("AllocTRES", "cpu=2,license/ansys@db=3,node=1"),
        ("AllocTRES", "cpu=4,license/ansys@db=3,node=2"),
        ("AllocTRES", "cpu=12,license/ansys@db=3"),
        (
            "AllocTRES|ReqTRES",
            "cpu=2,license/ansys@db=3|cpu=2,license/ansys@db=1",
        ),
        ("NCPUS|ReqTRES", "2|license/ansys@db=3"),
    ] {
        let results = site(&slurm_log(titles, cells), "pool = 'Ansys@db:5'").json(ARGS);
        assert_eq!(results["span_seconds"], 120.0, "{cells}");
        assert_eq!(results["usage_seconds"]["Ansys@db"], 360.0, "{cells}");
    }
}

#[test]
fn only_a_policy_whose_pool_has_a_licence_waits_for_it() {
    let log = slurm_log("AllocTRES", "cpu=2,license/ansys=3,license/matlab=1");
    let folder = site(&log, "pool = 'ansys:3'");
    let args = "--jobs jobs --cluster cpus:8 --compare policy";
    let results = folder.json(args);
    assert_eq!(results["span_seconds"], 60.0);
    assert_eq!(results["usage_seconds"], json!({"cpus": 240.0}));
    assert_eq!(results["compared"][0]["span_seconds"], 120.0);
    let note = "jobs go without the licences that the policy's pool lacks";
    assert_eq!(
        messages(&folder, args),
        format!("warning: {note}: ansys, matlab\nwarning: policy: {note}: matlab\n")
    );
}
