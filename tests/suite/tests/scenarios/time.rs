use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::{AgentOrder, BackfillOrder, Config, Reason, Request, Task, TaskId, Time, Window};

use super::world::{DAY, HOUR, MINUTE, NO_OFFERS, UNLIMITED, World, parse};

fn run_for(world: &mut World, role: &str, agent: &str, shape: &str, duration: Duration) -> TaskId {
    world.run(role, agent, Task::new("t", parse(shape)).duration(duration))
}

fn job(key: &str, shape: &str, count: u64, duration: Duration) -> Request {
    Request::new(key, parse(shape), count).duration(duration)
}

/// The start that a request is told, as a time from zero, and its agents.
fn booking(world: &World, role: &str, key: &str) -> Option<(Duration, Vec<String>)> {
    let allocator = &world.allocator;
    let framework = world.framework(role);
    let role = parse(role);
    let told = allocator
        .explain_request(framework, &role, key, world.now)
        .unwrap();
    let view = allocator.find_request(framework, &role, key).unwrap();
    assert_eq!(view.expected_start(), told.expected_start());
    assert_eq!(Vec::from_iter(view.booked_agents()), told.booked_agents());
    let names = view
        .booked_agents()
        .map(|agent| allocator.agent(agent).unwrap().name().to_owned());
    Some((
        told.expected_start()?.duration_since(Time::ZERO),
        names.collect(),
    ))
}

fn at(start: Duration, agents: &[&str]) -> Option<(Duration, Vec<String>)> {
    Some((start, agents.iter().map(ToString::to_string).collect()))
}

/// Half of `a1` is in use for an hour, and `a` holds for `shape`.
fn half_full(config: Config, shape: &str) -> World {
    let mut world = World::with(config, &["cpus:8"]);
    run_for(&mut world, "z", "a1", "cpus:4", HOUR);
    world.submit("a", job("large", shape, 1, HOUR).hold(true));
    assert_eq!(world.fills(), NO_OFFERS);
    world
}

#[test]
fn only_what_ends_in_time_is_backfilled() {
    let mut world = half_full(Config::new(), "cpus:8");
    world.submit(
        "b",
        job("long", "cpus:2", 1, HOUR + Duration::from_millis(1)),
    );
    world.submit("b", Request::new("endless", parse("cpus:2"), 1));
    world.submit("b", job("short", "cpus:2", 1, HOUR));
    world.plain("c");
    assert_eq!(world.offers(), ["a1 b cpus:2"]);
    assert_eq!(world.why("b", "short"), Reason::Eligible);
    assert_eq!(world.why("b", "long"), Reason::Held);
    assert_eq!(booking(&world, "a", "large"), at(HOUR, &["a1"]));
}

#[test]
fn a_long_task_may_use_what_the_hold_will_not_need() {
    let mut world = half_full(Config::new(), "cpus:6");
    world.submit("b", job("short", "cpus:1", 1, MINUTE));
    world.submit("b", job("long", "cpus:1", 4, DAY));
    assert_eq!(world.fills(), ["a1 long 2", "a1 short 1"]);
}

#[test]
fn the_shortest_may_overtake_first() {
    for (order, first) in [
        (BackfillOrder::Fair, "a1 older 1"),
        (BackfillOrder::Shortest, "a1 shorter 1"),
    ] {
        let mut world = half_full(Config::new().backfill_order(order), "cpus:8");
        world.submit("b", job("older", "cpus:4", 1, 2 * MINUTE));
        world.submit("b", job("shorter", "cpus:4", 1, MINUTE));
        assert_eq!(world.fills(), [first]);
    }
}

#[test]
fn a_booking_is_where_it_starts_soonest_and_moves_when_that_changes() {
    let mut world = World::new(&["cpus:8", "cpus:8"]);
    let slow = run_for(&mut world, "z", "a1", "cpus:1", DAY);
    run_for(&mut world, "z", "a2", "cpus:7", HOUR);
    world.submit("a", job("large", "cpus:8", 1, HOUR).hold(true));
    world.cycle();
    assert_eq!(booking(&world, "a", "large"), at(HOUR, &["a2"]));

    world.allocator.set_duration(slow, Some(MINUTE)).unwrap();
    world.cycle();
    assert_eq!(booking(&world, "a", "large"), at(MINUTE, &["a1"]));
}

#[test]
fn an_overdue_task_is_expected_to_overrun_by_as_much_again() {
    let mut world = half_full(Config::new(), "cpus:8");
    world.now += 2 * HOUR;
    world.submit("b", job("long", "cpus:1", 1, HOUR + MINUTE));
    assert_eq!(world.fills(), NO_OFFERS);
    assert_eq!(booking(&world, "a", "large"), at(3 * HOUR, &["a1"]));
}

#[test]
fn a_younger_hold_books_a_gap_or_comes_after() {
    // Only the short one fits the gap before the oldest hold, whichever asks first.
    let short = (HOUR, HOUR);
    let long = (DAY, DAY + HOUR);
    for younger in [[long, short], [short, long]] {
        let mut world = World::new(&["cpus:8"]);
        run_for(&mut world, "z", "a1", "cpus:4", HOUR);
        run_for(&mut world, "z", "a1", "cpus:4", DAY);
        world.submit("c", job("r", "cpus:8", 1, HOUR).hold(true));
        world.cycle();
        for (role, (duration, _)) in ["b", "a"].into_iter().zip(younger) {
            world.submit(role, job("r", "cpus:4", 1, duration).hold(true));
            world.cycle();
        }
        let starts = ["c", "b", "a"].map(|role| booking(&world, role, "r").unwrap().0);
        assert_eq!(starts, [DAY, younger[0].1, younger[1].1]);
    }
}

#[test]
fn no_more_holds_stand_than_may() {
    let mut world = half_full(Config::new().max_holds(1), "cpus:8");
    world.submit("0", job("second", "cpus:8", 1, HOUR).hold(true));
    world.cycle();
    assert_eq!(world.allocator.stats().holds, 1);
}

#[test]
fn a_gang_leaves_the_free_agents_that_it_can_do_without() {
    let mut world = World::new(&["gpus:8"; 4]);
    run_for(&mut world, "z", "a3", "gpus:8", HOUR);
    run_for(&mut world, "z", "a4", "gpus:8", HOUR);
    world.submit("a", job("gang", "gpus:8", 3, HOUR).gang(true).hold(true));
    world.submit("b", job("long", "gpus:8", 2, DAY));
    assert_eq!(world.fills(), ["a2 long 1"]);
    assert_eq!(booking(&world, "a", "gang"), at(HOUR, &["a1", "a3", "a4"]));
}

#[test]
fn room_under_a_limit_is_booked_and_backfilled() {
    let mut world = World::new(&["cpus:64"]);
    world.set_quota("eng", "", "cpus:8");
    run_for(&mut world, "eng/ci", "a1", "cpus:4", HOUR);
    world.submit("eng/ml", job("large", "cpus:7", 1, HOUR).hold(true));
    world.submit("eng/ci", job("long", "cpus:1", 9, DAY));
    world.submit("eng/ci", job("short", "cpus:1", 9, MINUTE));
    assert_eq!(world.fills(), ["a1 long 1", "a1 short 3"]);
    assert_eq!(booking(&world, "eng/ml", "large"), at(HOUR, &["a1"]));
}

#[test]
fn a_hold_without_durations_keeps_room_under_a_limit() {
    for shape in ["cpus:2", "cpus:2;gpus:1"] {
        let config = Config::new().agent_order(AgentOrder::Name);
        let mut world = World::with(config, &["cpus:16", "cpus:16;gpus:1"]);
        world.set_quota("eng", "", "cpus:8");
        world.ask("eng/ci", "cpus:1", UNLIMITED);
        world.launch_all();
        world.wait(DAY - HOUR);
        world.ask_with("eng/ml", shape, 1, |request| request.hold(true));
        for _ in 0..8 {
            world.end_oldest();
            world.launch_all();
        }
        assert_eq!(world.counts(["eng/ci", "eng/ml"]), [6, 1]);
    }
}

#[test]
fn a_task_is_not_started_into_maintenance() {
    let mut world = World::new(&["cpus:8"]);
    world.submit("a", job("long", "cpus:1", 1, 2 * HOUR));
    world.submit("a", job("short", "cpus:1", 1, HOUR));
    let window = Window::new(Time::ZERO + HOUR).lasting(HOUR);
    world
        .allocator
        .set_maintenance(world.agent("a1"), window)
        .unwrap();
    assert_eq!(world.fills(), ["a1 short 1"]);
    assert_eq!(world.why("a", "long"), Reason::Maintenance);

    world.now = world.allocator.next_wake().unwrap();
    assert_eq!(world.now, Time::ZERO + 2 * HOUR);
    assert_eq!(world.fills(), ["a1 long 1"]);
}

#[test]
fn a_hold_is_served_though_all_agents_but_one_run_a_service() {
    const AGENTS: u64 = 20;
    for batch_secs in [60, 3600] {
        let mut world = World::new(&["cpus:8"; AGENTS as usize]);
        for agent in 1..AGENTS {
            world.run(
                "web",
                &format!("a{agent}"),
                Task::new("service", parse("cpus:1")),
            );
        }
        world.ask("batch", "cpus:1", UNLIMITED);
        world.launch_all();
        let first_ends = (1..).map(|number| Time::from_millis(number * 7 % 141 * batch_secs * 7));
        let mut ends = BTreeSet::from_iter(first_ends.zip(world.running.drain(..)));
        world.ask_with("large", "cpus:8", 1, |request| request.hold(true));

        while world.counts(["large"]) == [0] {
            let (end, task) = ends.pop_first().unwrap();
            assert!(
                end < Time::from_secs(4 * batch_secs + 120),
                "the hold starves"
            );
            world.wait(end.duration_since(world.now));
            world.allocator.release(task).unwrap();
            world.launch_all();
            ends.extend(
                world
                    .running
                    .drain(..)
                    .map(|task| (end + Duration::from_secs(batch_secs), task)),
            );
        }
    }
}
