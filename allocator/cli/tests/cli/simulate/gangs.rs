//! Jobs on several nodes, on traces small enough to work out by hand.

use serde_json::{Value, json};

use super::{Folder, table};

const HEADER: &str = "role,submit,duration,gpus,gang_size,within";
const RACKS: &str = "node,gpus,rack\na1,8,a\na2,8,a\nb1,8,b\nb2,8,b\n";

fn run(jobs: &str, args: &str) -> Value {
    let folder = Folder::with(&[
        ("jobs", jobs),
        ("racks", RACKS),
        ("capped", "roles.a.limits = 'gpus:20'"),
        ("lent", "[roles.owner]\nguarantees = 'gpus:8'\nlend = true"),
    ]);
    folder.json(&format!("--jobs jobs {args}"))
}

fn swf(processors: &[u32]) -> String {
    let row = |count| format!("1 0 0 10 {count} -1 -1 {count} -1 -1 1 1 1 1 1 1 -1 -1\n");
    processors.iter().map(row).collect()
}

fn reasons(result: &Value) -> Vec<&Value> {
    let kinds = result["not_started"].as_array().unwrap();
    kinds.iter().map(|kind| &kind["reason"]).collect()
}

#[test]
fn a_gang_starts_whole_with_each_task_on_a_node_of_its_own() {
    // Both of its tasks would fit on the idle node.
    let jobs = table(HEADER, &[(1, "a,0,100,8,,"), (1, "a,10,50,2,2,")]);
    for args in ["", "--hold"] {
        let result = run(&jobs, &format!("--cluster 2*gpus:8 {args}"));
        assert_eq!(result["gangs"]["max_wait_seconds"], 90.0);
        assert_eq!(result["gangs"]["nodes"]["max"], 2);
        assert_eq!(result["usage_seconds"], json!({"gpus": 1000.0}));
    }
}

#[test]
fn equal_gangs_run_side_by_side_each_within_a_rack() {
    let result = run(&table(HEADER, &[(3, "a,0,10,8,2,Rack")]), "--nodes racks");
    assert_eq!(result["span_seconds"], 20.0);
    let domains = json!({"rack": {"mean": 1.0, "max": 1}});
    assert_eq!(result["gangs"]["domains"], domains);
}

#[test]
fn the_domains_that_gangs_spanned_are_shown_everywhere() {
    let jobs = table(HEADER, &[(1, "a,0,10,8,3,"), (1, "a,20,10,8,2,rack")]);
    let folder = Folder::with(&[("jobs", &jobs), ("racks", RACKS)]);
    let text = folder.text("--jobs jobs --nodes racks --report out.html");
    for shown in [text, folder.read("out.html")] {
        assert!(shown.contains("rack: mean 1.50, max 2"), "{shown}");
    }
}

#[test]
fn a_gang_that_can_never_start_says_why() {
    let rows = [
        "a,0,10,1,5,",
        "a,0,10,1,3,rack",
        "a,0,10,8,3,",
        "a,0,10,8,2,",
    ];
    let jobs = table(HEADER, &rows.map(|row| (1, row)));
    let result = run(&jobs, "--nodes racks --policy capped");
    assert_eq!(reasons(&result), ["never_fits", "never_fits", "limit"]);
    let counts = ["finished", "unplaceable", "blocked"].map(|key| &result[key]);
    assert_eq!(counts, [1, 2, 1]);
    let result = run(&jobs, "--nodes racks --style offers");
    assert_eq!(reasons(&result), ["gang"; 4]);
}

#[test]
fn a_total_wider_than_any_node_spans_the_fewest_and_stays_exact() {
    let result = run(&swf(&[8, 15, 17]), "--cluster cpus:8 --cluster 2*cpus:4");
    assert_eq!(result["usage_seconds"], json!({"cpus": 230.0}));
    assert_eq!(result["gangs"]["nodes"], json!({"mean": 3.0, "max": 3}));
    assert_eq!(reasons(&result), ["too_small"]);
}

#[test]
fn a_job_that_spans_nodes_shares_out_its_other_resources() {
    // The cpus allow a node only four of the gpus.
    let jobs = "submit,duration,num_gpu,cpus,mem\n0,1,10,20,1\n";
    let result = run(jobs, "--cluster 3*gpus:8;cpus:8;mem:1");
    assert_eq!(result["gangs"]["nodes"]["max"], 3);
    assert_eq!(result["utilisation"]["cpus"], 20.0 / 24.0);
}

#[test]
fn a_job_spans_the_nodes_of_a_domain_that_has_enough() {
    let folder = Folder::with(&[
        ("jobs", "submit,duration,num_gpu,within\n0,1,12,rack\n"),
        ("nodes", "node,gpus,rack\na,8,a\nb,4,b\nc,4,b\nd,4,b\n"),
    ]);
    let result = folder.json("--jobs jobs --nodes nodes");
    assert_eq!(result["gangs"]["nodes"]["max"], 3);
}

#[test]
fn only_a_total_spans_nodes() {
    for jobs in [
        "submit,duration,gpus\n0,1,16\n",
        "submit,duration,num_gpu,gang_size\n0,1,16,1\n",
        "submit,duration,num_gpu,gpu_milli\n0,1,16,1000\n",
    ] {
        assert_eq!(reasons(&run(jobs, "--nodes racks")), ["too_small"]);
    }
}

#[test]
fn a_preempted_gang_ends_and_starts_again_whole() {
    let jobs = table(HEADER, &[(1, "guest,0,100,8,4,"), (1, "owner,10,5,8,,")]);
    let result = run(&jobs, "--nodes racks --policy lent --preempt");
    assert_eq!(result["preemptions"], 1);
    assert_eq!(result["lost_seconds"], json!({"gpus": 320.0}));
    assert_eq!(result["span_seconds"], 115.0);
    assert_eq!(result["gangs"]["finished"], 1);
}

#[test]
fn preemption_makes_room_for_a_gang() {
    let jobs = table(HEADER, &[(4, "guest,0,100,8,,"), (1, "owner,10,5,4,2,")]);
    let result = run(&jobs, "--nodes racks --policy lent --preempt");
    assert_eq!(result["preemptions"], 2);
    assert_eq!(result["gangs"]["max_wait_seconds"], 0.0);
}

#[test]
fn preemption_with_gangs_gets_no_warning() {
    let jobs = table(HEADER, &[(1, "a,0,10,8,3,")]);
    let folder = Folder::with(&[("jobs", &jobs), ("racks", RACKS)]);
    let output = folder.run("--jobs jobs --nodes racks --preempt");
    assert!(output.status.success());
    assert_eq!(String::from_utf8(output.stderr).unwrap(), "");
}
