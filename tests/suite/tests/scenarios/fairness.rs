use std::time::Duration;

use offerwheel::{Accept, Config, Fairness, Resources, Task};

use super::world::{UNLIMITED, World, YEAR, parse};

/// Ghodsi et al., NSDI 2011, section 4.1.
#[test]
fn the_drf_papers_example_ends_at_three_and_two_with_plain_offers() {
    let mut world = World::new(&["cpus:9;mem:18"]);
    world.plain("a");
    world.plain("b");
    while let Some(offer) = world.cycle().pop() {
        let task: Resources = parse(if offer.role().as_str() == "a" {
            "cpus:1;mem:4"
        } else {
            "cpus:3;mem:1"
        });
        if offer.resources().contains(&task) {
            let accept = Accept::new().task(0, task).refuse_rest(Duration::ZERO);
            world
                .allocator
                .accept(offer.id(), accept, world.now)
                .unwrap();
        } else {
            world.decline_all(YEAR);
        }
    }
    assert_eq!(world.counts(["a", "b"]), [3, 2]);
}

#[test]
fn the_drf_papers_example_ends_at_three_and_two_in_one_cycle_of_requests() {
    let mut world = World::new(&["cpus:9;mem:18"]);
    world.ask("a", "cpus:1;mem:4", UNLIMITED);
    world.ask("b", "cpus:3;mem:1", UNLIMITED);
    assert_eq!(world.offers(), ["a1 a cpus:3;mem:12", "a1 b cpus:6;mem:2"]);
}

#[test]
fn one_cpu_in_a_million_ranks_behind_none_under_any_weight() {
    let mut world = World::new(&["cpus:1000000"]);
    world.plain("a");
    world.plain("b");
    world.allocator.set_weight(&parse("a"), 1e9).unwrap();
    world.allocator.set_weight(&parse("b"), 1e-6).unwrap();
    world.run("a", "a1", Task::new(0, parse("cpus:1")));
    assert_eq!(world.offers(), ["a1 b cpus:999999"]);
}

#[test]
fn tenths_released_in_any_order_add_up_exactly() {
    let mut world = World::new(&["cpus:1"]);
    world.ask("a", "cpus:0.1", 10);
    world.launch_all();
    for task in [3, 9, 0, 7, 1, 8, 2, 6, 4, 5] {
        world.allocator.release(world.running[task]).unwrap();
    }
    assert_eq!(
        world
            .allocator
            .agent(world.agent("a1"))
            .unwrap()
            .free()
            .to_string(),
        "cpus:1"
    );
}

#[test]
fn siblings_go_by_name_however_they_arrive() {
    let mut world = World::new(&["cpus:1"]);
    // Each falls into the gap that the last one left, until the ranks have to be dealt anew.
    let names = Vec::from_iter((0..80).map(|length| format!("{}b", "a".repeat(length))));
    for name in ["a".to_owned()].iter().chain(&names) {
        world.plain(name);
    }
    for name in ["a".to_owned()].iter().chain(names.iter().rev()) {
        assert_eq!(world.offers(), [format!("a1 {name} cpus:1")]);
        world.decline_all(Duration::ZERO);
    }
}

/// The task counts once the cluster is full, and again after 400 tasks have ended one by one.
fn turnover<const N: usize>(
    fairness: Fairness,
    agents: &[&str],
    askers: [(&str, &str); N],
    weights: &[(&str, f64)],
) -> [[usize; N]; 2] {
    let mut world = World::with(Config::default().fairness(fairness), agents);
    weights
        .iter()
        .for_each(|&(role, weight)| world.allocator.set_weight(&parse(role), weight).unwrap());
    askers
        .iter()
        .for_each(|(role, shape)| world.ask(role, shape, UNLIMITED));
    world.launch_all();
    let full = world.counts(askers.map(|(role, _)| role));
    for _ in 0..400 {
        world.end_oldest();
        world.launch_all();
    }
    [full, world.counts(askers.map(|(role, _)| role))]
}

const SMALL_TREE: [(&str, &str); 3] = [("n1", "gpus:1"), ("n2/a", "cpus:1"), ("n2/b", "gpus:1")];
const WIDE_TREE: [(&str, &str); 5] = [
    ("n1", "cpus:1"),
    ("n2", "cpus:1"),
    ("n3/a", "cpus:1"),
    ("n3/b", "gpus:1"),
    ("n4", "gpus:1"),
];

/// `units` cpus and gpus: on one agent, on agents with one of each, and on agents with only one kind.
fn splits(units: usize) -> [Vec<String>; 3] {
    let apart = ["cpus:2", "gpus:2"]
        .iter()
        .cycle()
        .take(units)
        .map(|agent| agent.to_string());
    [
        vec![format!("cpus:{units};gpus:{units}")],
        vec!["cpus:1;gpus:1".into(); units],
        apart.collect(),
    ]
}

fn assert_hdrf_holds<const N: usize>(
    units: usize,
    askers: [(&str, &str); N],
    weights: &[(&str, f64)],
    right: [usize; N],
) {
    for agents in splits(units) {
        let agents = Vec::from_iter(agents.iter().map(String::as_str));
        assert_eq!(
            turnover(Fairness::Hdrf, &agents, askers, weights),
            [right; 2],
            "on {agents:?}"
        );
    }
}

#[test]
fn hdrf_keeps_a_role_from_starving_for_its_siblings_use_of_another_resource() {
    assert_hdrf_holds(10, SMALL_TREE, &[], [5, 10, 5]);
    assert_hdrf_holds(30, WIDE_TREE, &[], [10, 10, 10, 15, 15]);
}

#[test]
fn hdrf_follows_unequal_weights() {
    assert_hdrf_holds(12, SMALL_TREE, &[("n1", 2.0)], [8, 12, 4]);
    assert_hdrf_holds(12, SMALL_TREE, &[("n2", 3.0)], [3, 12, 9]);
    assert_hdrf_holds(
        30,
        WIDE_TREE,
        &[("n1", 3.0), ("n4", 2.0)],
        [18, 6, 6, 10, 20],
    );
}

#[test]
fn drf_sums_subtrees_as_mesos_does_and_so_starves_that_role() {
    assert_eq!(
        turnover(Fairness::Drf, &["cpus:10;gpus:10"], SMALL_TREE, &[])[1],
        [10, 10, 0]
    );
    assert_eq!(
        turnover(Fairness::Drf, &["cpus:30;gpus:30"], WIDE_TREE, &[])[1],
        [15, 15, 0, 15, 15]
    );
}
