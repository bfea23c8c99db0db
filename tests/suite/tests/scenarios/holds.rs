use offerwheel::{Config, Request};

use super::world::{DAY, HOUR, NO_OFFERS, UNLIMITED, World, parse};

/// `b` has filled the agents with 1-gpu tasks, and keeps asking for more. They have run so long that
/// no new one is expected to end before them.
fn full_of_small_tasks(agents: &[&str]) -> World {
    let mut world = World::new(agents);
    world.ask("b", "gpus:1", UNLIMITED);
    world.launch_all();
    world.wait(DAY - HOUR);
    world
}

fn hold(request: Request) -> Request {
    request.hold(true)
}

#[test]
fn a_large_job_gets_the_agent_when_the_last_small_task_ends() {
    let mut world = full_of_small_tasks(&["gpus:8"]);
    world.ask_with("a", "gpus:8", 1, hold);
    for _ in 0..7 {
        world.end_oldest();
        assert_eq!(world.offers(), NO_OFFERS);
    }
    world.end_oldest();
    assert_eq!(world.offers(), ["a1 a gpus:8"]);
    assert_eq!(world.allocator.stats().timers, 0);
}

#[test]
fn without_a_hold_the_small_tasks_take_every_piece() {
    let mut world = full_of_small_tasks(&["gpus:8"]);
    world.ask_with("a", "gpus:8", 1, |request| request.hold(false));
    for _ in 0..40 {
        world.end_oldest();
        world.launch_all();
    }
    assert_eq!(world.counts(["a", "b"]), [0, 8]);
}

#[test]
fn a_hold_keeps_no_more_than_it_needs() {
    let mut world = full_of_small_tasks(&["gpus:2", "gpus:2"]);
    world.ask_with("a", "gpus:2", 1, hold);
    world.running.swap(1, 2);
    world.end_oldest();
    world.end_oldest();
    assert_eq!(world.offers(), ["a2 b gpus:1"]);
}

#[test]
fn nothing_is_held_for_what_could_never_fit_or_is_over_quota() {
    for (shape, limits) in [("gpus:9", ""), ("gpus:8", "gpus:7")] {
        let mut world = full_of_small_tasks(&["gpus:8"]);
        world.set_quota("a", "", limits);
        world.ask_with("a", shape, 1, hold);
        world.end_oldest();
        assert_eq!(world.offers(), ["a1 b gpus:1"]);
    }
}

#[test]
fn a_hold_ends_when_it_is_withdrawn_or_times_out() {
    let ends: [fn(&mut World); 2] = [
        |world| world.ask_with("a", "gpus:8", 0, hold),
        |world| {
            world
                .allocator
                .configure(Config::new().hold_timeout(HOUR))
                .unwrap();
            world.wait(HOUR);
        },
    ];
    for end in ends {
        let mut world = full_of_small_tasks(&["gpus:8"]);
        world.ask_with("a", "gpus:8", 1, hold);
        world.end_oldest();
        assert_eq!(world.offers(), NO_OFFERS);
        end(&mut world);
        assert_eq!(world.offers(), ["a1 b gpus:1"]);
    }
}

#[test]
fn two_holds_that_cannot_both_be_filled_do_not_deadlock() {
    let mut world = full_of_small_tasks(&["gpus:2"; 4]);
    for team in ["x", "y"] {
        world.ask_with(team, "gpus:2", 3, |request| request.gang(true).hold(true));
    }
    while world.allocator.stats().requests > 1 {
        world.end_oldest();
        world.launch_all();
    }
    assert_eq!(world.counts(["y"]), [3]);
}

#[test]
fn the_first_in_line_holds_against_a_newcomer() {
    let mut world = World::new(&["gpus:2"]);
    world.ask("b", "gpus:1", 2);
    world.launch_all();
    world.wait(DAY - HOUR);
    world.ask_with("large", "gpus:2", 1, hold);
    world.end_oldest();
    world.cycle();
    world.ask("early-in-the-alphabet", "gpus:1", 1);
    assert_eq!(world.offers(), NO_OFFERS);
}

#[test]
fn an_endless_queue_of_holds_does_not_starve_those_ahead() {
    let mut world = World::new(&["gpus:1"; 4]);
    world.ask_with("holder", "gpus:1", UNLIMITED, hold);
    world.launch_all();
    world.ask("other", "gpus:1", UNLIMITED);
    for _ in 0..40 {
        world.end_oldest();
        world.launch_all();
    }
    assert!(world.counts(["other"])[0] >= 1);
}

#[test]
fn a_request_holds_by_itself_after_a_day_though_nothing_else_has_happened() {
    let mut world = full_of_small_tasks(&["gpus:8"]);
    world.ask_with("b", "gpus:1", UNLIMITED, |request| request.hold(false));
    world.ask("a", "gpus:8", 1);
    for (wait, holds) in [(HOUR, 0), (DAY - HOUR, 0), (HOUR, 1)] {
        world.wait(wait);
        world.cycle();
        assert_eq!(world.allocator.stats().holds, holds);
    }
}

#[test]
fn a_plain_offer_of_the_same_cycle_is_expected_back_at_its_timeout() {
    let mut world = World::with(Config::new().offer_timeout(HOUR), &["gpus:8"]);
    world.plain("a");
    world.ask_with("b", "gpus:8", 1, hold);
    assert_eq!(world.offers(), ["a1 a gpus:8"]);
    let request = world.allocator.requests().next().unwrap();
    assert_eq!(request.expected_start(), Some(world.now + HOUR));
}

#[test]
fn a_request_that_is_about_to_take_over_a_hold_is_told_its_booking() {
    let mut world = full_of_small_tasks(&["gpus:8"]);
    let large = |key| Request::new(key, parse("gpus:8"), 1);
    world.submit("a", large("first").hold(true));
    world.cycle();
    world.submit("a", large("urgent").priority(1));
    let told =
        (world.allocator).explain_request(world.framework("a"), &parse("a"), "urgent", world.now);
    assert_eq!(told.unwrap().booked_agents(), [world.agent("a1")]);
}
