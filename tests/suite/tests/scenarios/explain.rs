use std::time::Duration;

use offerwheel::{Reason, Task};

use super::world::{UNLIMITED, World, parse};

fn why(world: &World, role: &str) -> (Reason, String) {
    let explanation = world
        .allocator
        .explain(
            world.framework(role),
            &parse(role),
            world.agent("a1"),
            world.now,
        )
        .unwrap();
    (explanation.reason(), explanation.to_string())
}

#[test]
fn a_filter_is_named_with_its_end() {
    let mut world = World::new(&["cpus:1"]);
    world.plain("web");
    world.cycle();
    world.decline_all(Duration::from_secs(5));
    world.now += Duration::from_millis(1500);
    assert_eq!(
        why(&world, "web"),
        (
            Reason::Filtered,
            "web declined a1; the filter ends in 3.5 s, or on revive".into()
        )
    );
}

#[test]
fn a_limit_is_named_with_its_role_and_the_shortfall() {
    let mut world = World::new(&["cpus:8"]);
    world.set_quota("eng", "", "cpus:3");
    world.ask("eng/ml", "cpus:5", 1);
    assert_eq!(
        why(&world, "eng/ml"),
        (
            Reason::Limit,
            "the limit of eng leaves eng/ml too little; it is 2 cpus short".into()
        )
    );
}

#[test]
fn of_nested_limits_the_one_that_leaves_least_is_named() {
    let mut world = World::new(&["cpus:20"]);
    world.set_quota("eng", "", "cpus:10");
    world.set_quota("eng/ml", "", "cpus:4");
    world.ask("eng/ml", "cpus:5", 1);
    let sentence = "the limit of eng/ml leaves eng/ml too little; it is 1 cpus short";
    assert_eq!(why(&world, "eng/ml"), (Reason::Limit, sentence.into()));

    // What is kept for a sibling comes out of the parent's limit.
    world.set_quota("eng/db", "cpus:8", "");
    let sentence = "the limit of eng leaves eng/ml too little; it is 3 cpus short";
    assert_eq!(why(&world, "eng/ml"), (Reason::Limit, sentence.into()));
}

#[test]
fn headroom_is_named_with_the_role_that_it_is_kept_for() {
    let mut world = World::new(&["cpus:8"]);
    world.set_quota("away", "cpus:6", "");
    world.ask("web", "cpus:3", 1);
    let sentence =
        "what is kept for the guarantee of away leaves web too little; it is 1 cpus short";
    assert_eq!(why(&world, "web"), (Reason::Headroom, sentence.into()));
}

#[test]
fn headroom_is_not_blamed_when_nothing_is_kept_for_others() {
    let mut world = World::new(&["cpus:4"]);
    world.set_quota("db", "cpus:2", "");
    world.run("db", "a1", Task::new(0, parse("cpus:2")));
    world.set_quota("web", "cpus:1", "");
    world.ask("web", "cpus:3", 1);
    assert_eq!(why(&world, "web").0, Reason::TooSmall);

    // Nor once a hold has drawn on all of its own guarantee.
    world.ask_with("web", "cpus:3", 1, |request| request.hold(true));
    world.cycle();
    assert_eq!(why(&world, "web").0, Reason::TooSmall);
}

#[test]
fn a_hold_is_named_even_before_it_has_begun() {
    let mut world = World::new(&["gpus:2"]);
    world.run("small", "a1", Task::new(0, parse("gpus:1")));
    world.ask("small", "gpus:1", UNLIMITED);
    world.ask_with("large", "gpus:2", 1, |request| request.hold(true));
    for _ in 0..2 {
        assert_eq!(
            why(&world, "small"),
            (
                Reason::Held,
                "what is free on a1 is kept for a request in large".into()
            )
        );
        assert_eq!(why(&world, "large").0, Reason::TooSmall);
        world.cycle();
    }
}

#[test]
fn a_census_counts_every_agent_once() {
    let mut world = World::new(&["cpus:1", "cpus:1", "cpus(other):1", "cpus:1"]);
    world.plain("first");
    let second = world.plain("second");
    world.allocator.deactivate_agent(world.agent("a4")).unwrap();
    let census = world
        .allocator
        .explain_all(second, &parse("second"), world.now)
        .unwrap();
    assert_eq!(
        census.to_string(),
        "of 4 agents: 1 agent_inactive, 1 reserved, 1 outranked, 1 eligible"
    );
}
