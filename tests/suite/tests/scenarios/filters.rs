use std::time::Duration;

use offerwheel::{Config, Event, Framework, Stats, Task, Time};

use super::world::{NO_OFFERS, World, YEAR, parse};

#[test]
fn a_revive_ends_the_filter_and_its_timer() {
    let mut world = World::new(&["cpus:1"]);
    let web = world.plain("web");
    world.cycle();
    world.decline_all(YEAR);
    assert_eq!(world.offers(), NO_OFFERS);
    world.allocator.revive(web).unwrap();
    assert_eq!(
        (
            world.allocator.stats().filters,
            world.allocator.stats().timers
        ),
        (0, 0)
    );
    assert_eq!(world.offers(), ["a1 web cpus:1"]);
    assert_eq!(world.allocator.next_wake(), None);
}

#[test]
fn a_short_filter_lasts_through_a_slow_cycle() {
    let mut world = World::new(&["cpus:2"]);
    world.plain("first");
    world.plain("second");
    world.run("second", "a1", Task::new(0, parse("cpus:1")));
    for (seconds, role) in [(60, "first"), (120, "second"), (180, "first")] {
        world.now = Time::from_secs(seconds);
        assert_eq!(world.offers(), [format!("a1 {role} cpus:1")]);
        world.decline_all(Duration::from_secs(5));
    }
}

#[test]
fn two_short_filters_on_one_agent_both_last_through_a_slow_cycle() {
    let mut world = World::new(&["cpus:1;mem:1", "gpus:1"]);
    world.plain("web");
    let task = world.run("web", "a1", Task::new(0, parse("mem:1")));
    let mut offers = world.cycle();
    world.allocator.release(task).unwrap();
    offers.extend(world.cycle());
    // The long filter keeps the wheel's page, whose slots the short ones then get in reverse.
    for offer in offers {
        let is_short = offer.agent() == world.agent("a1");
        let refuse = if is_short {
            Duration::from_secs(1)
        } else {
            YEAR
        };
        world
            .allocator
            .decline(offer.id(), refuse, world.now)
            .unwrap();
    }
    world.now = Time::from_secs(60);
    for filters in [3, 1] {
        world.cycle();
        assert_eq!(world.allocator.audit(), Ok(()));
        assert_eq!(world.allocator.stats().filters, filters);
    }
}

#[test]
fn the_longest_refusal_is_a_year() {
    let mut world = World::new(&["cpus:1"]);
    world.plain("web");
    world.cycle();
    world.decline_all(Duration::MAX);
    let mut wakes = 0;
    while world.cycle().is_empty() {
        world.now = world.allocator.next_wake().unwrap();
        wakes += 1;
    }
    assert_eq!(world.now, Time::ZERO + YEAR);
    assert!(
        wakes <= 11,
        "at most one wake-up for each level of the wheel, not {wakes}"
    );
}

#[test]
fn reviving_one_role_leaves_the_filters_of_the_other() {
    let mut world = World::new(&["cpus:1"]);
    let both = world
        .allocator
        .add_framework(Framework::new("both").role(parse("x")).role(parse("y")))
        .unwrap();
    while !world.cycle().is_empty() {
        world.decline_all(YEAR);
    }
    world.allocator.revive_roles(both, &[parse("y")]).unwrap();
    assert_eq!(
        Vec::from_iter(
            world
                .allocator
                .filters()
                .map(|filter| filter.role().as_str())
        ),
        ["x"]
    );
    assert_eq!(world.offers(), ["a1 y cpus:1"]);
}

#[test]
fn only_an_offer_that_was_polled_is_rescinded_aloud() {
    let mut world = World::new(&["cpus:1", "cpus:1"]);
    let web = world.plain("web");
    world.allocator.allocate(world.now);
    let Some(Event::Offer(polled)) = world.allocator.poll_event() else {
        panic!("no offer")
    };
    world.allocator.deactivate_framework(web).unwrap();
    assert!(
        matches!(world.allocator.poll_event(), Some(Event::Rescind(rescind)) if rescind.offer() == polled.id())
    );
    assert_eq!(world.allocator.poll_event(), None);
}

#[test]
fn removing_everything_leaves_a_new_allocator() {
    let mut world = World::with(
        Config::default().offer_timeout(YEAR),
        &["cpus:4;cpus(eng):1", "ports:[1-9]"],
    );
    world.ask("eng/ml", "cpus:1", 9);
    world.plain("eng/web");
    world.launch_all();
    world.decline_all(YEAR);
    world.allocator.remove_agent(world.agent("a1")).unwrap();
    world
        .allocator
        .remove_framework(world.framework("eng/web"))
        .unwrap();
    world
        .allocator
        .remove_framework(world.framework("eng/ml"))
        .unwrap();
    world.allocator.remove_agent(world.agent("a2")).unwrap();
    assert_eq!(world.allocator.stats(), Stats::default());
    world.allocator.audit().unwrap();
}
