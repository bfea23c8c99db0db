use std::time::Duration;

use offerwheel::{Accept, AgentOrder, Config, Task};

use super::world::{NO_OFFERS, UNLIMITED, World, YEAR, parse};

#[test]
fn a_busy_framework_does_not_wait_behind_a_thousand_idle_ones() {
    let mut world = World::new(&["cpus:8"]);
    for number in 0..1000 {
        world.asker(&format!("idle-{number}"));
    }
    world.ask("working", "cpus:2", 3);
    assert_eq!(world.offers(), ["a1 working cpus:6"]);
    assert_eq!(world.allocator.counters().subscriptions_visited, 3);
}

#[test]
fn of_two_gangs_that_do_not_both_fit_one_runs_and_then_the_other() {
    let mut world = World::new(&["gpus:8"; 4]);
    for team in ["x", "y"] {
        world.ask_with(team, "gpus:8", 3, |request| request.gang(true));
    }
    world.launch_all();
    assert_eq!(world.counts(["x", "y"]), [3, 0]);
    world.end_oldest();
    assert_eq!(world.offers(), NO_OFFERS);
    world.end_oldest();
    world.end_oldest();
    world.launch_all();
    assert_eq!(world.counts(["x", "y"]), [0, 3]);
}

#[test]
fn a_gang_that_lost_an_offer_before_it_was_polled_can_tell() {
    let mut world = World::new(&["gpus:8"; 2]);
    world.ask_with("x", "gpus:8", 2, |request| request.gang(true));
    world.allocator.allocate(world.now);
    world.allocator.deactivate_agent(world.agent("a1")).unwrap();
    let [offer] = &world.cycle()[..] else {
        panic!("expected one offer")
    };
    let fill = &offer.fills()[0];
    assert_eq!((fill.count(), fill.gang_size()), (1, Some(2)));
}

#[test]
fn a_withdrawn_request_lasts_only_as_long_as_its_offers() {
    let mut world = World::new(&["cpus:1"]);
    world.ask("web", "cpus:1", 2);
    world.cycle();
    let web = world.framework("web");
    let role = parse("web");
    world.allocator.withdraw(web, &role, "cpus:1").unwrap();
    let request = world.allocator.find_request(web, &role, "cpus:1").unwrap();
    assert_eq!((request.count(), request.on_offer()), (0, 1));
    world.decline_all(Duration::ZERO);
    assert!(world.allocator.find_request(web, &role, "cpus:1").is_none());
    assert_eq!(world.offers(), NO_OFFERS);
}

#[test]
fn a_request_that_does_not_fit_does_not_block_the_next() {
    let mut world = World::new(&["cpus:5"]);
    world.ask("web", "cpus:9", 1);
    world.ask("web", "cpus:2", 2);
    world.ask("web", "cpus:1", 2);
    let offer = world.cycle().remove(0);
    let fills = offer
        .fills()
        .iter()
        .map(|fill| (fill.request().to_string(), fill.count()));
    assert_eq!(
        Vec::from_iter(fills),
        [("cpus:2".to_owned(), 2), ("cpus:1".to_owned(), 1)]
    );
}

#[test]
fn what_is_declined_is_wanted_again_and_asking_for_more_ends_the_filter() {
    let mut world = World::new(&["cpus:8"]);
    world.ask("web", "cpus:1", 2);
    world.cycle();
    world.decline_all(YEAR);
    world.ask("web", "cpus:1", 2);
    assert_eq!(world.offers(), NO_OFFERS);
    world.ask("web", "cpus:1", 3);
    assert_eq!(world.offers(), ["a1 web cpus:3"]);
}

#[test]
fn neither_kind_of_framework_starves_the_other() {
    let mut world = World::new(&["cpus:1"; 10]);
    world.ask("asks", "cpus:1", UNLIMITED);
    world.plain("takes");
    for _ in 0..50 {
        world.launch_all();
        for offer in Vec::from_iter(world.allocator.offers()) {
            let accept = Accept::new()
                .task(0, parse("cpus:1"))
                .refuse_rest(Duration::ZERO);
            world.running.extend(
                world
                    .allocator
                    .accept(offer.id(), accept, world.now)
                    .unwrap()
                    .tasks(),
            );
        }
        assert_eq!(world.counts(["asks", "takes"]), [5, 5]);
        world.end_oldest();
    }
}

fn placed_by(order: AgentOrder) -> Vec<String> {
    let mut world = World::with(Config::default().agent_order(order), &["cpus:4"; 3]);
    world.run("old", "a2", Task::new(0, parse("cpus:1")));
    world.ask("web", "cpus:1", 4);
    world.offers()
}

#[test]
fn pack_fills_the_fullest_agent_first() {
    assert_eq!(
        placed_by(AgentOrder::Pack),
        ["a1 web cpus:1", "a2 web cpus:3"]
    );
}

#[test]
fn spread_gives_each_task_to_the_emptiest_agent() {
    assert_eq!(
        placed_by(AgentOrder::Spread),
        ["a1 web cpus:2", "a2 web cpus:1", "a3 web cpus:1"]
    );
}
