//! Shortcuts that change no offer, so that only the count of a cycle's work shows them.

use std::time::Duration;

use offerwheel::limits::{MAX_GANG_SIZE, MAX_TASKS_PER_CYCLE};
use offerwheel::{Agent, Config, Request, Task};

use super::world::{World, YEAR, parse};

#[derive(Debug, PartialEq)]
struct Work {
    agents: u64,
    subscriptions: u64,
    offers: u64,
}

fn next_cycle(world: &mut World) -> Work {
    let before = world.allocator.counters();
    world.cycle();
    let after = world.allocator.counters();
    Work {
        agents: after.agents_visited - before.agents_visited,
        subscriptions: after.subscriptions_visited - before.subscriptions_visited,
        offers: after.offers - before.offers,
    }
}

fn add_agent(world: &mut World, name: &str, resources: &str) {
    let agent = Agent::new(name, parse(resources));
    world.allocator.add_agent(agent).unwrap();
}

#[test]
fn a_request_that_found_no_room_looks_only_at_agents_that_have_changed() {
    for gang in [false, true] {
        let mut world = World::new(&["cpus:1"; 50]);
        world.ask_with("web", "cpus:2", 2, |request| request.gang(gang));
        assert_eq!(next_cycle(&mut world).agents, 50);
        add_agent(&mut world, "new", "cpus:1");
        assert_eq!(next_cycle(&mut world).agents, 1, "as a gang: {gang}");
    }
}

#[test]
fn requests_of_one_shape_step_over_each_small_agent_once_between_them() {
    let mut world = World::new(&["cpus:1"; 50]);
    add_agent(&mut world, "last", "cpus:40");
    for team in 0..20 {
        world.ask(&format!("team-{team}"), "cpus:2", 1);
    }
    let work = next_cycle(&mut world);
    assert_eq!((work.agents, work.offers), (50 + 20, 20));
}

#[test]
fn a_filter_that_is_found_to_cover_an_agent_is_not_looked_up_again() {
    let mut world = World::new(&["cpus:2"]);
    world.plain("a");
    world.cycle();
    world.decline_all(YEAR);
    // The end of a task may leave more than the filter covers, so it has to be looked up once.
    let task = world.run("old", "a1", Task::new(0, parse("cpus:1")));
    world.allocator.release(task).unwrap();
    assert_eq!(next_cycle(&mut world).subscriptions, 1);
    world.plain("b");
    let work = next_cycle(&mut world);
    assert_eq!((work.subscriptions, work.offers), (1, 1));
}

#[test]
fn a_newcomer_is_checked_alone_against_agents_that_it_cannot_use() {
    let mut world = World::new(&["cpus(ops):1"; 50]);
    world.plain("a");
    world.cycle();
    world.plain("b");
    let work = next_cycle(&mut world);
    assert_eq!((work.agents, work.subscriptions), (50, 0));
}

#[test]
fn agents_that_quota_holds_back_are_visited_only_as_far_as_it_loosens() {
    let mut world = World::new(&["cpus:1"; 50]);
    world.set_quota("a", "", "cpus:1");
    world.plain("a");
    let first = next_cycle(&mut world);
    assert_eq!((first.agents, first.offers), (2, 1));

    add_agent(&mut world, "new", "cpus:1");
    assert_eq!(next_cycle(&mut world).agents, 1);
    world.allocator.set_weight(&parse("other"), 2.0).unwrap();
    assert_eq!(next_cycle(&mut world).agents, 0);

    world.decline_all(Duration::ZERO);
    let loosened = next_cycle(&mut world);
    assert_eq!((loosened.agents, loosened.offers), (1, 1));
}

#[test]
fn a_remainder_of_a_limit_that_is_too_small_to_offer_wakes_no_agent() {
    let config = Config::default().min_allocatable([parse("cpus:1")]);
    let mut world = World::with(config, &["cpus:1"; 50]);
    world.set_quota("a", "", "cpus:1.5");
    world.plain("a");
    assert_eq!(next_cycle(&mut world).offers, 1);

    world.allocator.set_weight(&parse("other"), 2.0).unwrap();
    assert_eq!(next_cycle(&mut world).agents, 0);
}

#[test]
fn a_cycle_that_has_placed_its_most_tasks_leaves_the_rest_to_the_next() {
    let gangs = MAX_TASKS_PER_CYCLE / MAX_GANG_SIZE;
    let mut world = World::new(&["cpus:1e9"]);
    let web = world.asker("web");
    for key in 0..=gangs {
        let gang = Request::new(key, parse("cpus:1"), MAX_GANG_SIZE).gang(true);
        world.allocator.request(web, &parse("web"), gang).unwrap();
    }
    assert_eq!(world.cycle()[0].fills().len() as u64, gangs);
    assert_eq!(world.allocator.next_wake(), Some(world.now));
    assert_eq!(world.cycle()[0].fills().len(), 1);
}
