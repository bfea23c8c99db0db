use super::super::{parse_cluster, read_nodes, read_nodes_with_notes};
use super::{assert_refused, source};
use crate::simulate::model::Node;

fn described(nodes: anyhow::Result<Vec<Node>>) -> Vec<String> {
    let describe = |node: Node| format!("{} {} {}", node.name, node.resources, node.attributes);
    nodes.unwrap().into_iter().map(describe).collect()
}

#[test]
fn our_table_and_alibabas_give_the_same_nodes() {
    let expected = ["a cpus:32;mem:2048 ", "b cpus:0.5;gpus:8;mem:1024 model:T4"];
    let ours = "Our nodes\nNode;CPUs;mem;gpus;Model\na;32;2Gi;;\nb;0,5;1024;8;T4\n";
    let theirs = "sn,cpu_milli,memory_mib,gpu,model\na,32000,2048,0,\nb,500,1024,8,T4\n";
    assert_eq!(described(read_nodes(source(ours))), expected);
    assert_eq!(described(read_nodes(source(theirs))), expected);
}

#[test]
fn a_column_of_remarks_does_no_harm() {
    let nodes = read_nodes(source("node,cpus,Note: why\na,1,old; loud\n"));
    assert_eq!(described(nodes), ["a cpus:1 note__why:old%3B loud"]);
}

#[test]
fn values_of_one_attribute_that_look_alike_are_pointed_out() {
    let text = "node,cpus,rack,hall\na,1,EAST,West\nb,1,east,West\nc,1,west,West\n";
    let mut notes = Vec::new();
    read_nodes_with_notes(source(text), &mut notes).unwrap();
    assert_eq!(
        notes,
        ["file: the values `EAST` and `east` of rack look alike, but are kept apart"]
    );
}

#[test]
fn a_bad_node_is_an_error_and_never_skipped() {
    for (text, cause) in [
        ("node,cpus\na,1\nb,?\n", "line 3: cpus: `?` is not a number"),
        (
            "node,cpus\na,1\na,2\n",
            "line 3: node `a` is also on line 2",
        ),
        (
            "node,resources\na,cpus(eng):1\n",
            "line 2: resources: cpus(eng):1: reservations",
        ),
        (
            "node,cpus,resources\na,1,cpus:1\n",
            "line 2: two columns give cpus",
        ),
        (
            "name,submit,duration,cpus\n",
            "line 1: this is a table of jobs",
        ),
        (
            "node,cpus\na,1\nb,2\nTotal,3\n",
            "line 4: `Total` begins a row of totals",
        ),
        ("node,cpus\n", "the file has no nodes"),
    ] {
        assert_refused(read_nodes(source(text)), cause);
    }
}

#[test]
fn the_node_that_passes_a_limit_is_named_by_line() {
    let names: String = (0..32).map(|index| format!("r{index}:1;")).collect();
    for (row, cause) in [
        (
            format!("{},cpus:1", "x".repeat(1025)),
            "the node's name is longer than the limit of 1024",
        ),
        (
            "b,cpus:1e15".into(),
            "the cluster's cpus would be above the limit",
        ),
        (
            format!("b,{names}"),
            "the cluster has more than the limit of 32 resource names",
        ),
    ] {
        let text = format!("node,resources\na,cpus:1\n{row}\n");
        assert_refused(read_nodes(source(&text)), &format!("file, line 3: {cause}"));
    }
}

#[test]
fn a_cluster_is_groups_of_equal_nodes() {
    let nodes = parse_cluster(&["2 * cpus:8;mem:1Gi".into(), "cpus(*):1".into()]);
    assert_eq!(
        described(nodes),
        [
            "node-1 cpus:8;mem:1024 ",
            "node-2 cpus:8;mem:1024 ",
            "node-3 cpus:1 "
        ]
    );
    for group in ["0*cpus:1", "x*cpus:1", "99999999999*cpus:1"] {
        assert_refused(parse_cluster(&[group.into()]), "from 1 to 1000000 nodes");
    }
    assert_refused(parse_cluster(&["4*".into()]), "a node needs resources");
}

#[test]
fn a_cluster_may_be_in_the_json_form_of_mesos() {
    let group = r#"[{"name":"cpus","type":"SCALAR","scalar":{"value":8},"role":"*"}]"#;
    let nodes = parse_cluster(&[group.into(), format!("1*{group}")]);
    assert_eq!(described(nodes), ["node-1 cpus:8 ", "node-2 cpus:8 "]);
}
