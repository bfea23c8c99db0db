//! `within`, `near` and `spread`.

use std::collections::BTreeMap;

use offerwheel::{Agent, AgentId, AgentOrder, Config, Part, Request, Spread, Task};

use super::world::{DAY, HOUR, NO_OFFERS, UNLIMITED, World, in_every_order, parse};

/// Adds racks `r0`, `r1` and so on, two to a row, with agents such as `r0-0`.
fn add_racks(world: &mut World, sizes: &[usize], resources: &str) {
    for (rack, size) in sizes.iter().enumerate() {
        let attributes = format!("rack:r{rack};row:w{}", rack / 2);
        for number in 0..*size {
            let agent = Agent::new(format!("r{rack}-{number}"), parse(resources));
            world.add(agent.attributes(parse(&attributes)));
        }
    }
}

fn rack(world: &World, agent: AgentId) -> &str {
    let attributes = world.allocator.agent(agent).unwrap().attributes();
    attributes.get("rack").unwrap()
}

/// Launches what the next cycle offers, and counts those tasks as `rack tasks`.
fn launch(world: &mut World) -> Vec<String> {
    let before = world.running.len();
    world.launch_all();
    let mut counts = BTreeMap::<_, usize>::new();
    for task in world.running.range(before..) {
        let agent = world.allocator.task(*task).unwrap().agent();
        *counts.entry(rack(world, agent)).or_default() += 1;
    }
    let lines = counts.iter().map(|(rack, tasks)| format!("{rack} {tasks}"));
    lines.collect()
}

fn gang(key: &str, count: u64) -> Request {
    Request::new(key, parse("gpus:8"), count).gang(true)
}

#[test]
fn a_gang_takes_the_tightest_rack_that_fits_or_waits() {
    in_every_order(&[], |world| {
        add_racks(world, &[6, 3, 4, 2], "gpus:8");
        world.submit("t", gang("four", 4).within("rack"));
        assert_eq!(launch(world), ["r2 4"]);
        world.submit("t", gang("five", 5).within("rack"));
        assert_eq!(launch(world), ["r0 5"]);
        world.submit("t", gang("again", 4).within("rack"));
        assert_eq!(world.offers(), NO_OFFERS);
    });
}

#[test]
fn a_gang_that_fits_no_rack_stays_in_one_row() {
    in_every_order(&[], |world| {
        add_racks(world, &[4, 1, 3, 3], "gpus:8");
        world.submit("t", gang("job", 6).near(["rack", "row"]));
        assert_eq!(launch(world), ["r2 3", "r3 3"]);
    });
}

#[test]
fn replicas_are_spread_and_a_replacement_fills_the_gap() {
    let mut world = World::with(Config::default().agent_order(AgentOrder::Pack), &[]);
    add_racks(&mut world, &[2, 2, 2], "cpus:16");
    let spread = |request: Request| request.spread(Spread::over("rack"));
    world.ask_with("t", "cpus:1", 6, spread);
    assert_eq!(launch(&mut world), ["r0 2", "r1 2", "r2 2"]);

    let lost = (world.allocator.tasks()).find(|task| rack(&world, task.agent()) == "r2");
    world.allocator.release(lost.unwrap().id()).unwrap();
    world.ask_with("t", "cpus:1", 1, spread);
    assert_eq!(launch(&mut world), ["r2 1"]);
}

fn spread_job() -> Request {
    let parts = [
        Part::new("head", parse("cpus:2"), 1),
        Part::new("worker", parse("gpus:1"), 2),
    ];
    Request::of_parts("job", parts).spread(Spread::over("rack").at_most(2))
}

/// The head must leave the rack with gpus to the workers.
#[test]
fn whether_spread_parts_fit_does_not_depend_on_the_shuffle() {
    for seed in 0..16 {
        let mut world = World::with(Config::default().seed(seed), &[]);
        world.add(Agent::new("a1", parse("cpus:2")).attributes(parse("rack:r1")));
        world.add(Agent::new("a2", parse("cpus:2;gpus:8")).attributes(parse("rack:r2")));
        world.submit("t", spread_job());
        assert_eq!(world.fills(), ["a1 job/head 1", "a2 job/worker 2"]);
    }
}

#[test]
fn spread_parts_that_gave_up_are_tried_again_with_less_to_choose_from() {
    let mut world = World::with(Config::default().agent_order(AgentOrder::Name), &[]);
    world.add(Agent::new("a1", parse("cpus:2;gpus:8")).attributes(parse("rack:r1")));
    world.add(Agent::new("a2", parse("cpus:2")).attributes(parse("rack:r2")));
    world.submit("t", spread_job());
    world.ask("u", "cpus:1", 1);
    assert_eq!(world.offers(), ["a1 u cpus:1"]);
    assert_eq!(world.fills(), ["a1 job/worker 2", "a2 job/head 1"]);
}

#[test]
fn a_hold_within_a_rack_keeps_room_in_one_rack_and_is_served() {
    in_every_order(&[], |world| {
        add_racks(world, &[2, 2], "gpus:8");
        let [_, _, in_r0, last_in_r1, in_r1] = [
            ("r0-0", "gpus:8", DAY),
            ("r0-1", "gpus:4", DAY),
            ("r0-1", "gpus:4", DAY),
            ("r1-0", "gpus:8", HOUR),
            ("r1-1", "gpus:8", HOUR),
        ]
        .map(|(agent, size, duration)| {
            world.run("small", agent, Task::new(0, parse(size)).duration(duration))
        });
        world.ask("small", "gpus:4", UNLIMITED);
        world.submit("large", gang("job", 2).within("rack").hold(true));
        world.wait(HOUR / 2);

        world.allocator.release(in_r1).unwrap();
        assert_eq!(world.offers(), NO_OFFERS);
        world.allocator.release(in_r0).unwrap();
        assert_eq!(launch(world), ["r0 1"]);
        world.allocator.release(last_in_r1).unwrap();
        assert_eq!(world.offers(), ["r1-0 large gpus:8", "r1-1 large gpus:8"]);
    });
}
