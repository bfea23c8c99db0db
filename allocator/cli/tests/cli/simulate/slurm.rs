//! Slurm's logs on Slurm's clusters, and on others.

use super::Folder;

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
