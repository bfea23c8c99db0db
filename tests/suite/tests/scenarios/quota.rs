use std::time::Duration;

use offerwheel::{Agent, Quota, Recovery, Time};

use super::world::{NO_OFFERS, UNLIMITED, World, parse};

#[test]
fn one_roles_reservations_do_not_pay_for_anothers_guarantee() {
    let mut world = World::new(&["cpus(a):6;cpus:6"]);
    world.set_quota("a", "cpus:2", "");
    world.set_quota("b", "cpus:4", "");
    world.plain("c");
    assert_eq!(world.offers(), ["a1 c cpus:2"]);
}

#[test]
fn an_unmet_guarantee_does_not_block_anothers_reservation() {
    let mut world = World::new(&["cpus(r):4"]);
    world.set_quota("q", "cpus:4", "");
    world.plain("r");
    assert_eq!(world.offers(), ["a1 r cpus(r):4"]);
}

#[test]
fn a_limit_binds_the_whole_subtree() {
    let mut world = World::new(&["cpus:16"]);
    world.set_quota("eng", "", "cpus:4");
    world.plain("eng/ci");
    assert_eq!(world.offers(), ["a1 eng/ci cpus:4"]);
}

#[test]
fn a_descendant_draws_on_its_ancestors_guarantee() {
    let mut world = World::new(&["cpus:16"]);
    world.set_quota("eng", "cpus:16", "");
    world.plain("eng/ci");
    assert_eq!(world.offers(), ["a1 eng/ci cpus:16"]);
}

#[test]
fn a_lent_guarantee_keeps_nothing_free_but_still_goes_first() {
    let mut world = World::new(&["cpus:4"]);
    world
        .allocator
        .set_quota(
            &parse("owner"),
            Quota::new().guarantees(parse("cpus:3")).lend(true),
        )
        .unwrap();
    world.ask("guest", "cpus:1", UNLIMITED);
    world.launch_all();
    assert_eq!(world.counts(["guest"]), [4]);

    world.ask("owner", "cpus:1", UNLIMITED);
    for _ in 0..4 {
        world.end_oldest();
        world.launch_all();
    }
    assert_eq!(world.counts(["guest", "owner"]), [1, 3]);
}

fn recovering() -> World {
    let mut world = World::new(&["cpus:1"; 3]);
    world.plain("web");
    world.set_quota("web", "", "cpus:100");
    world
        .allocator
        .recover(Recovery::new(4), world.now)
        .unwrap();
    assert_eq!(world.offers(), NO_OFFERS);
    world
}

#[test]
fn after_a_restart_offers_wait_for_the_last_agent() {
    let mut world = recovering();
    world
        .allocator
        .add_agent(Agent::new("late", parse("cpus:1")))
        .unwrap();
    assert_eq!(world.offers().len(), 4);
    assert_eq!(world.allocator.stats().timers, 0);
}

#[test]
fn after_a_restart_offers_wait_for_ten_minutes_at_most() {
    let mut world = recovering();
    while world.cycle().is_empty() {
        world.now = world.allocator.next_wake().unwrap();
    }
    assert_eq!(world.now, Time::ZERO + Duration::from_secs(600));
}

#[test]
fn after_a_restart_plain_offers_do_not_wait_without_quota() {
    let mut world = recovering();
    world.set_quota("web", "", "");
    assert_eq!(world.offers().len(), 3);
}
