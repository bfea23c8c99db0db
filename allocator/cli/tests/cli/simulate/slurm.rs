//! Slurm's logs on Slurm's clusters, and on others.

use super::{Folder, STYLES};

const CONF: &str = "\
NodeName=c[1-2] CPUs=8 RealMemory=1000
NodeName=g[1-2] CPUs=8 RealMemory=1000 Gres=gpu:a100:2 Feature=ib
PartitionName=cpu Nodes=c[1-2]
";

/// Runs four jobs that arrive together and take a minute each.
fn run(titles: &str, cells: &str, cluster: &str) -> serde_json::Value {
    let rows = (1..=4).map(|job| format!("{job}|0|00:01:00|{cells}\n"));
    let log = format!("JobID|Submit|Elapsed|{titles}\n{}", String::from_iter(rows));
    Folder::with(&[("log", &log), ("conf", CONF)]).json(&format!("--jobs log {cluster}"))
}

#[test]
fn jobs_keep_to_the_partitions_and_features_that_the_cluster_has() {
    for (titles, cells, minutes) in [
        ("NCPUS|Partition", "8|cpu", 2.0),
        ("NCPUS|Partition", "8|gone", 1.0),
        ("NCPUS|Constraints", "8|IB&gone", 2.0),
        ("NCPUS|Constraints", "8|[ib*2]", 1.0),
    ] {
        assert_eq!(
            run(titles, cells, "--nodes conf")["span_seconds"],
            60.0 * minutes,
            "{cells}"
        );
        assert_eq!(
            run(titles, cells, "--cluster 4*cpus:8")["span_seconds"],
            60.0,
            "{cells}"
        );
    }
}

#[test]
fn a_job_gets_as_many_nodes_as_it_had_and_whole_gpus_on_each() {
    let tres = "cpu=5,mem=301M,gres/gpu=3,node=2";
    let results = run("AllocTRES", tres, "--nodes conf");
    assert_eq!(results["gangs"]["nodes"]["mean"], 2.0);
    assert_eq!(
        results["usage_seconds"],
        serde_json::json!({"cpus": 1200.0, "gpus": 720.0, "mem": 72240.0})
    );

    // On another cluster it takes as many as it needs, and no memory if there is none to take.
    assert_eq!(
        run("AllocTRES", tres, "--cluster cpus:8;gpus:4")["finished"],
        4
    );
    assert_eq!(
        run("AllocTRES", tres, "--cluster 3*cpus:8;gpus:1")["gangs"]["nodes"]["max"],
        3
    );
    assert_eq!(
        run("AllocTRES", "cpu=9,node=1", "--nodes conf")["unplaceable"],
        4
    );
}

/// Jobs of a minute that arrive together. Each row has the fields `JobID` and `titles`.
fn site(conf: &str, titles: &str, rows: &[&str]) -> Folder {
    let rows = String::from_iter(rows.iter().map(|row| format!("0|00:01:00|{row}\n")));
    let log = format!("Submit|Elapsed|JobID|{titles}\n{rows}");
    let pooled = "device_names = []";
    Folder::with(&[("log", &log), ("conf", conf), ("pooled", pooled)])
}

/// So many jobs with one cpu and this `gres`.
fn gpu_site(node_gres: &str, count: usize, gres: &str) -> Folder {
    let rows = Vec::from_iter((0..count).map(|job| format!("{job}|cpu=1,{gres}")));
    let rows = Vec::from_iter(rows.iter().map(String::as_str));
    let conf = format!("NodeName=g[1-2] CPUs=64 Gres={node_gres}\n");
    site(&conf, "AllocTRES", &rows)
}

fn warnings(folder: &Folder) -> String {
    String::from_utf8(folder.run("--jobs log --nodes conf").stderr).unwrap()
}

#[test]
fn jobs_that_were_given_no_memory_run_side_by_side() {
    let rows = ["1|cpu=1|cpu=1,mem=1000M", "2|cpu=1|cpu=1,mem=1000M"];
    let folder = site(
        "NodeName=c CPUs=2 RealMemory=1000",
        "AllocTRES|ReqTRES",
        &rows,
    );
    assert_eq!(folder.json("--jobs log --nodes conf")["span_seconds"], 60.0);
}

#[test]
fn a_job_takes_only_gpus_of_its_type_and_shards_are_fractions_of_one() {
    let mixed = "gpu:a100:1,gpu:a100_3g.20gb:2";
    for (node, count, job, minutes) in [
        (mixed, 6, "gres/gpu=1,gres/gpu:a100=1", 3.0),
        (mixed, 6, "gres/gpu=2,gres/gpu:a100_3g.20gb=2", 3.0),
        (mixed, 6, "gres/gpu=1", 1.0),
        (mixed, 6, "gres/gpu:h100=1", 1.0),
        ("gpu:2,shard:6", 12, "gres/shard=1", 1.0),
        ("gpu:2,shard:6", 13, "gres/shard=1", 2.0),
        ("gpu:2,shard:6", 6, "gres/shard=2", 2.0),
        ("gpu:a:1,gpu:b:1,shard:b:4", 9, "gres/shard=1", 2.0),
        ("gpu:a:1,gpu:b:1,shard:8", 9, "gres/shard:a=1", 2.0),
    ] {
        for style in STYLES {
            let results =
                gpu_site(node, count, job).json(&format!("--jobs log --nodes conf {style}"));
            assert_eq!(results["finished"], count, "{job} {style}");
            assert_eq!(results["span_seconds"], 60.0 * minutes, "{job} {style}");
        }
    }
}

#[test]
fn a_job_gets_its_type_of_gpu_once_another_role_frees_it() {
    let rows = [
        "1|a|cpu=1,gres/gpu:x=1",
        "2|b|cpu=1,gres/gpu:x=1",
        "3|b|cpu=1,gres/gpu:x=1",
        "4|c|cpu=1,gres/gpu:y=1",
        "5|c|cpu=1,gres/gpu:y=1",
    ];
    let folder = site(
        "NodeName=g CPUs=8 Gres=gpu:x:1,gpu:y:1",
        "User|AllocTRES",
        &rows,
    );
    for style in STYLES {
        let results = folder.json(&format!("--jobs log --nodes conf {style}"));
        assert_eq!(results["span_seconds"], 180.0, "{style}");
    }
}

#[test]
fn types_and_shards_hold_for_each_task_of_a_gang() {
    let run = |node, count, job| gpu_site(node, count, job).json("--jobs log --nodes conf");
    let mixed = "gpu:a:1,gpu:b:3";
    assert_eq!(run(mixed, 2, "gres/gpu:a=2,node=2")["span_seconds"], 120.0);
    assert_eq!(run(mixed, 1, "gres/gpu:a=2,node=1")["unplaceable"], 1);
    let sharded = run("gpu:1,shard:4", 2, "gres/shard=4,node=2");
    assert_eq!(sharded["gangs"]["nodes"]["mean"], 2.0);
    assert_eq!(sharded["span_seconds"], 60.0);
}

#[test]
fn pooled_gpus_have_no_types() {
    let folder = gpu_site("gpu:a:1,gpu:b:1", 4, "gres/gpu:a=1");
    let results = folder.json("--jobs log --nodes conf --policy pooled");
    assert_eq!(results["span_seconds"], 60.0);
}

#[test]
fn what_the_nodes_have_and_the_log_lacks_is_pointed_out() {
    for (node, job, wanted) in [
        ("gpu:2", "node=1", "has gres/gpu"),
        ("gpu:a:1,gpu:b:1", "gres/gpu=1", "as gres/gpu:TYPE"),
        ("gpu:2,shard:8", "gres/gpu=1", "has gres/shard"),
    ] {
        let warnings = warnings(&gpu_site(node, 1, job));
        assert!(
            warnings.contains("AccountingStorageTRES") && warnings.contains(wanted),
            "{warnings}"
        );
    }
    assert_eq!(warnings(&gpu_site("gpu:a:2", 1, "gres/gpu=1")), "");
    assert!(warnings(&gpu_site("gpu:2", 1, "gres/shard=1")).contains("without their shards"));
}

#[test]
fn the_components_of_a_heterogeneous_job_start_together_each_on_its_own_terms() {
    let rows = [
        "1|a||cpu=2,gres/gpu=4,node=2",
        "2+0|b|cpu|cpu=16,node=2",
        "2+1|c||cpu=1,gres/gpu:a100=2,node=1",
    ];
    let folder = site(CONF, "User|Partition|AllocTRES", &rows);
    let results = folder.json("--jobs log --nodes conf --placements tasks");
    assert_eq!([&results["finished"], &results["steps"]], [2, 1]);
    assert_eq!(results["span_seconds"], 120.0);
    let tasks = folder.read("tasks");
    let tasks = tasks
        .lines()
        .map(|line| line.parse::<serde_json::Value>().unwrap());
    let tasks = Vec::from_iter(tasks.filter(|task| task["job"] == "2"));
    assert_eq!(tasks.len(), 3);
    for task in &tasks {
        assert_eq!(task["start_seconds"], tasks[0]["start_seconds"]);
        let is_on_cpu_node = task["node"].as_str().unwrap().starts_with('c');
        assert_eq!(is_on_cpu_node, task["resources"] == "cpus:8");
    }
}

#[test]
fn the_components_of_a_heterogeneous_job_may_share_a_node() {
    for (conf, rows, nodes) in [
        (
            "NodeName=c CPUs=8",
            ["2+0|cpu=2,node=1", "2+1|cpu=2,node=1"],
            1,
        ),
        (
            "NodeName=c[1-2] CPUs=8",
            ["2+0|cpu=2,node=2", "2+1|cpu=2,node=1"],
            2,
        ),
    ] {
        let results = site(conf, "AllocTRES", &rows).json("--jobs log --nodes conf");
        assert_eq!(results["gangs"]["nodes"]["max"], nodes);
        assert_eq!(results["usage_seconds"]["cpus"], 240.0);
    }
}
