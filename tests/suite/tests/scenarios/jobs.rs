//! Priority, parts, and the calls that do all or nothing.

use offerwheel::{
    Accept, Agent, ErrorKind, Part, Policy, Quota, Reason, Request, RunningTask, Task,
};

use super::world::{NO_OFFERS, World, in_every_order, parse};

#[test]
fn an_urgent_request_passes_its_own_team_but_no_other() {
    in_every_order(&["cpus:4"], |world| {
        let request = |key| Request::new(key, parse("cpus:1"), 9);
        world.submit("a", request("old"));
        world.submit("a", request("urgent").priority(100));
        world.submit("b", request("other"));
        assert_eq!(world.fills(), ["a1 other 2", "a1 urgent 2"]);
    });
}

#[test]
fn a_task_has_the_priority_that_its_request_had_when_it_was_offered() {
    in_every_order(&["cpus:1"], |world| {
        world.ask_with("a", "cpus:1", 1, |request| request.priority(5));
        world.cycle();
        world.ask_with("a", "cpus:1", 1, |request| request.priority(9));
        world.launch_all();
        let priorities = world.allocator.tasks().map(|task| task.priority());
        assert_eq!(Vec::from_iter(priorities), [5]);
    });
}

/// First fit would put the head on a large agent, and leave a worker without one.
#[test]
fn a_gang_of_unequal_parts_is_placed_whole() {
    in_every_order(&["cpus:12", "cpus:12"], |world| {
        let parts = [
            Part::new("head", parse("cpus:6"), 1),
            Part::new("workers", parse("cpus:12"), 2),
        ];
        world.submit("t", Request::of_parts("job", parts));
        assert_eq!(world.offers(), NO_OFFERS);
        world.add(Agent::new("a3", parse("cpus:6")));
        assert_eq!(
            world.fills(),
            ["a1 job/workers 1", "a2 job/workers 1", "a3 job/head 1"]
        );
    });
}

/// No two parts share an agent, so a search with no limit would try all 20! arrangements.
#[test]
fn a_packing_that_cannot_end_soon_gives_up_until_there_is_more_room() {
    let mut world = World::new(&["mem:1000"; 20]);
    let part = |n| Part::new(format!("p{n}"), parse(&format!("mem:{}", 600 + n)), 1);
    world.submit("t", Request::of_parts("job", (0..21).map(part)));
    assert_eq!(world.offers(), NO_OFFERS);
    world.add(Agent::new("new", parse("mem:1000")));
    assert_eq!(world.fills().len(), 21);
}

#[test]
fn an_elastic_gang_starts_at_its_minimum_and_grows_outside_its_group() {
    in_every_order(&[], |world| {
        world.ask_with("t", "gpus:8", 5, |request| request.min_count(3));
        let running = [1, 2, 3, 4, 5, 6].map(|number| {
            world.add(Agent::new(format!("a{number}"), parse("gpus:8")));
            world.launch_all();
            world.running.len()
        });
        assert_eq!(running, [0, 0, 3, 4, 5, 5]);
        let grouped = world.allocator.tasks().filter(|t| t.group().is_some());
        assert_eq!(grouped.count(), 3);
    });
}

#[test]
fn half_a_gang_is_never_launched() {
    in_every_order(&["gpus:8", "gpus:8"], |world| {
        world.ask_with("t", "gpus:8", 2, |request| request.gang(true));
        let offers = world.cycle();
        world.allocator.remove_agent(offers[1].agent()).unwrap();
        let accepts = (offers.iter()).map(|o| (o.id(), Accept::new().launch(o.fills()[0].task(0))));
        let error = world.allocator.accept_all(accepts, world.now).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnknownOffer);
        let stats = world.allocator.stats();
        assert_eq!((stats.tasks, stats.offers), (0, 1));
    });
}

#[test]
fn a_stuck_request_is_explained_apart_from_its_neighbours() {
    in_every_order(&["gpus:8"], |world| {
        world.ask_with("a", "gpus:8", 4, |request| request.gang(true));
        world.ask("a", "gpus:1", 1);
        assert_eq!(world.why("a", "gpus:8"), Reason::NeverFits);
        assert_eq!(world.why("a", "gpus:1"), Reason::Eligible);
    });
}

#[test]
fn a_team_at_its_limit_is_told_so_though_the_cluster_is_full() {
    in_every_order(&["gpus:16"], |world| {
        world.set_quota("a", "", "gpus:8");
        for team in ["a", "b"] {
            world.run(team, "a1", Task::new(0, parse("gpus:8")));
            world.ask(team, "gpus:8", 1);
        }
        assert_eq!(world.why("a", "gpus:8"), Reason::Limit);
        assert_eq!(world.why("b", "gpus:8"), Reason::NothingFree);
    });
}

#[test]
fn a_request_is_told_when_what_it_wants_is_there_in_another_form() {
    for (total, shape) in [("gpus(a):8", "gpus:8"), ("gpus:8", "gpus(a):8")] {
        in_every_order(&[total], |world| {
            world.ask("a", shape, 1);
            assert_eq!(world.why("a", shape), Reason::Reserved);
        });
    }
}

#[test]
fn a_free_reservation_is_pointed_out_only_to_those_who_may_use_it() {
    in_every_order(&["gpus:8", "gpus(a):8"], |world| {
        world.run("c", "a1", Task::new(0, parse("gpus:8")));
        world.ask("a", "gpus:8", 1);
        world.ask("b", "gpus:8", 1);
        assert_eq!(world.why("a", "gpus:8"), Reason::Reserved);
        assert_eq!(world.why("b", "gpus:8"), Reason::NothingFree);
    });
}

/// Set one at a time, the lower limit would be refused for the old guarantee under it.
#[test]
fn a_policy_is_replaced_at_once() {
    let policy = |limit, guarantee| {
        Policy::new()
            .quota(parse("o"), Quota::new().limits(parse(limit)))
            .quota(parse("o/a"), Quota::new().guarantees(parse(guarantee)))
    };
    in_every_order(&["gpus:200"], |world| {
        let outsider = Quota::new().guarantees(parse("gpus:190"));
        let old = policy("gpus:100", "gpus:80").quota(parse("x"), outsider);
        world.allocator.set_policy(old).unwrap();
        let new = policy("gpus:50", "gpus:40");
        world.allocator.set_policy(new).unwrap();
        world.ask("o/b", "gpus:1", 99);
        assert_eq!(world.offers(), ["a1 o/b gpus:10"]);
    });
}

/// `update_agent` can lead to this state, so a restart must be able to.
#[test]
fn an_agent_that_lost_a_gpu_can_register_again() {
    in_every_order(&[], |world| {
        let task = RunningTask::new(world.asker("a"), parse("a"), Task::new(0, parse("gpus:8")));
        let agent = Agent::new("a1", parse("gpus:7")).task(task);
        let error = world.allocator.add_agent(agent.clone()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::InsufficientResources);
        world.add(agent.overcommitted(true));
        assert_eq!(world.counts(["a"]), [1]);
    });
}

#[test]
fn a_gang_that_starts_on_the_surplus_wakes_the_allocator_to_grow_on_its_guarantee() {
    let mut world = World::new(&["cpus:4;gpus:1"]);
    world.asker("ml");
    world.set_quota("ml", "cpus:4", "");
    let helpers = Part::new("helpers", parse("cpus:2"), 2).min_count(0);
    let trainer = Part::new("trainer", parse("gpus:1"), 1);
    world.submit("ml", Request::of_parts("job", [helpers, trainer]));
    world.allocator.allocate(world.now);
    assert_eq!(world.allocator.stats().offers, 1);
    assert_eq!(world.allocator.next_wake(), Some(world.now));
    world.allocator.allocate(world.now);
    assert_eq!(world.allocator.stats().offers, 2);
}
