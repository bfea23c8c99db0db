//! Priorities, `avoid_unused`, and files that mean something else by the names of our columns.

use super::{Folder, STYLES, table};

#[test]
fn a_higher_priority_passes_its_roles_queue_however_long() {
    // More kinds wait than a role asks for at a time, and each needs the whole node.
    let queue = (1..=300).map(|index| format!("0,10,1,{index},-1\n"));
    let jobs = format!(
        "submit,duration,cpus,gpus,priority\n{}5,10,1,2000,\n",
        queue.collect::<String>()
    );
    let folder = Folder::with(&[("jobs", &jobs)]);
    for style in STYLES {
        let result = folder.json(&format!("--jobs jobs --cluster cpus:1;gpus:2000 {style}"));
        let largest = result["sizes"].as_array().unwrap().last().unwrap();
        assert_eq!(largest["max_wait_seconds"], 5.0, "{style}");
        assert_eq!(result["finished"], 301);
    }
}

#[test]
fn avoid_unused_keeps_other_jobs_off_the_gpu_node() {
    let folder = Folder::with(&[
        ("jobs", "submit,duration,cpus,gpus\n0,100,4,\n10,10,4,1\n"),
        ("nodes", "node,cpus,gpus\na,4,1\nb,4,\n"),
        ("plain", "agent_order = 'name'"),
        ("avoid", "agent_order = 'name'\navoid_unused = ['gpus']"),
    ]);
    for (policy, wait) in [("plain", 90.0), ("avoid", 0.0)] {
        let args = format!("--jobs jobs --nodes nodes --style requests --policy {policy}");
        assert_eq!(folder.json(&args)["max_wait_seconds"], wait);
    }
}

#[test]
fn a_column_that_is_not_used_changes_no_result_and_gets_a_warning() {
    for (column, [first, second], warning) in [
        ("priority", ["-5", "high"], "`high` is not a plain whole"),
        ("priority", ["0.5", "2"], "`0.5` is not"),
        ("gang_size", ["2", "0"], "`0` is not"),
        ("gang_size", ["2", "1,000"], "`1,000` is not"),
        ("gang_size", ["2", "1000001"], "from 1 to 1000000"),
        ("within", ["2h", ""], "2h, which is no node's attribute"),
    ] {
        let jobs = format!("submit,duration,cpus,{column}\n0,1,1,{first}\n0,9,1,\"{second}\"\n");
        let folder = Folder::with(&[
            ("with", &jobs),
            ("without", "submit,duration,cpus\n0,1,1\n0,9,1\n"),
        ]);
        let [with, without] = ["with", "without"]
            .map(|jobs| folder.run(&format!("--jobs {jobs} --cluster cpus:1 --json")));
        let warnings = String::from_utf8(with.stderr).unwrap();
        assert!(warnings.contains(warning), "{warnings}");
        assert!(
            with.status.success() && with.stdout == without.stdout,
            "{jobs}"
        );
    }
}

#[test]
fn a_run_that_leaves_out_any_work_says_so_first() {
    let jobs = |wide| table("submit,duration,cpus", &[(19, "0,10,1"), (1, wide)]);
    let folder = Folder::with(&[("much", &jobs("0,38,5")), ("little", &jobs("0,1,5"))]);
    let sentence = "This run leaves out 5.0% of the jobs, and of the work cpus 50.0%.";
    let text = folder.text("--jobs much --cluster cpus:4 --report out.html");
    assert!(text.starts_with(sentence), "{text}");
    assert!(folder.read("out.html").contains(sentence));
    let text = folder.text("--jobs little --cluster cpus:4");
    assert!(text.starts_with("This run leaves out 5.0%"), "{text}");
}

#[test]
fn the_keys_that_only_the_service_uses_change_no_result_and_get_a_warning() {
    let policy = "offer_timeout = 0\nfilter_gpu_agents = true\nmin_allocatable = ['cpus:9999']";
    let folder = Folder::with(&[("with", policy), ("without", "")]);
    let with = folder.run("--policy with --json");
    assert_eq!(with.stdout, folder.run("--policy without --json").stdout);
    let warnings = String::from_utf8(with.stderr).unwrap();
    let warning = "only the service uses filter_gpu_agents, min_allocatable, offer_timeout\n";
    assert!(warnings.contains(warning), "{warnings}");
}
