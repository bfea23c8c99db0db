//! Single gpus, and those that are stranded.

use serde_json::{Value, json};

use super::{Folder, STYLES, table};

const HEADER: &str = "role,submit,duration,gpus";

/// The start and the gpus of each task, in the order of the trace.
fn placed(folder: &Folder, args: &str) -> Value {
    folder.text(&format!("{args} --placements placed"));
    let text = folder.read("placed");
    let mut tasks = Vec::from_iter(text.lines().map(|line| line.parse::<Value>().unwrap()));
    tasks.sort_by_key(|task| task["line"].as_u64());
    let brief = |task: &Value| json!([task["start_seconds"], task["devices"]["gpus"]]);
    tasks.iter().map(brief).collect()
}

#[test]
fn a_fraction_lies_on_one_gpu_unless_the_policy_pools_them() {
    let jobs = table(HEADER, &[(1, "a,0,10,0.6"), (2, "a,0,20,0.6")]);
    let folder = Folder::with(&[("jobs", &jobs), ("pooled", "device_names = []")]);
    for style in STYLES {
        let args = format!("--jobs jobs --cluster gpus:2 {style}");
        let single = json!([[0.0, ["0"]], [0.0, ["1"]], [10.0, ["0"]]]);
        assert_eq!(placed(&folder, &args), single, "{style}");
        let pooled = json!([[0.0, null], [0.0, null], [0.0, null]]);
        assert_eq!(placed(&folder, &format!("{args} --policy pooled")), pooled);
    }
}

#[test]
fn whole_units_take_idle_gpus_and_a_fraction_the_tightest() {
    let jobs = format!("{HEADER}\na,0,9,0.7\na,1,9,1.2\na,2,9,1.2\na,3,9,1\n");
    let folder = Folder::with(&[("jobs", &jobs)]);
    let wanted = json!([
        [0.0, ["0"]],
        [1.0, ["1", "0"]],
        [2.0, ["2", "3"]],
        [10.0, ["0"]]
    ]);
    for style in STYLES {
        let args = format!("--jobs jobs --cluster gpus:4 {style}");
        assert_eq!(placed(&folder, &args), wanted, "{style}");
    }
}

#[test]
fn to_decline_two_pieces_of_gpus_does_not_cost_a_role_a_whole_one() {
    // At 1, b declines 0.4 + 0.4 + 0.4. At 10, a takes the pieces that are left beside an idle gpu.
    let rows = [
        (2, "a,0,99,0.6"),
        (1, "a,0,10,0.6"),
        (1, "b,1,5,1"),
        (2, "a,10,99,0.4"),
    ];
    let folder = Folder::with(&[
        (
            "jobs",
            &table(HEADER, &[&[(1, "b,0,99,1")], &rows[..]].concat()),
        ),
        ("policy", "[roles.a]\nweight = 100"),
    ]);
    let result = folder.json("--jobs jobs --cluster gpus:4 --style offers --policy policy");
    assert_eq!(result["roles"]["b"]["max_wait_seconds"], 9.0);
}

#[test]
fn gpus_are_stranded_while_a_job_that_may_use_them_waits() {
    // For an hour the third job waits beside 0.4 + 0.4, and has no use for the other model.
    let jobs = table(
        "submit,duration,gpus,constraints",
        &[(3, "0,1h,0.6,model=new")],
    );
    let folder = Folder::with(&[
        ("jobs", &jobs),
        ("nodes", "node,gpus,model\na,2,new\nb,6,old\n"),
        ("pooled", "device_names = []"),
    ]);
    for style in STYLES {
        let args = format!("--jobs jobs --nodes nodes {style}");
        let stranded = json!({"mean_gpus": 0.8, "fraction": 0.1, "gpu_seconds": 2880.0});
        assert_eq!(folder.json(&args)["stranded"], stranded, "{style}");
        let figures = "0.8 (10.0%) on average while jobs waited for them, 0.8 gpu hours";
        assert!(
            folder
                .text(&format!("{args} --report out.html"))
                .contains(figures)
        );
        assert!(folder.read("out.html").contains(figures));
        assert_eq!(
            folder.json(&format!("{args} --policy pooled"))["stranded"],
            Value::Null
        );
    }
}

#[test]
fn a_name_that_matches_no_node_gets_a_warning() {
    let folder = Folder::with(&[("policy", "device_names = ['gpu']\ntopology = ['rack']")]);
    let warnings = String::from_utf8(folder.run("--policy policy").stderr).unwrap();
    for warning in ["device_names names gpu,", "topology names rack,"] {
        assert!(warnings.contains(warning), "{warnings}");
    }
}

#[test]
fn the_placements_overwrite_no_input_and_no_report() {
    let jobs = table(HEADER, &[(1, "a,0,1,1")]);
    let folder = Folder::with(&[("jobs", &jobs)]);
    for outputs in ["--placements jobs", "--placements out --report out"] {
        let output = folder.run(&format!("--jobs jobs --cluster gpus:1 {outputs}"));
        assert!(!output.status.success(), "{outputs}");
    }
    assert_eq!(folder.read("jobs"), jobs);
}
