//! Reclaim for gangs, priorities and domains, and the settings that bound it.

use std::time::Duration;

use offerwheel::{
    Advice, Agent, AgentUpdate, Config, Constraint, ErrorKind, Fairness, Part, Quota,
    ReclaimReason, Request, Spread, Task, Time,
};

use super::world::{NO_OFFERS, UNLIMITED, World, parse};

fn lend(world: &mut World, role: &str, guarantees: &str) {
    let quota = Quota::new().guarantees(parse(guarantees)).lend(true);
    world.allocator.set_quota(&parse(role), quota).unwrap();
}

fn task(key: u64, resources: &str) -> Task {
    Task::new(key, parse(resources))
}

fn advice(world: &World) -> Vec<Advice> {
    world.allocator.reclaim(world.now)
}

fn victims(world: &World) -> Vec<u64> {
    let advice = advice(world);
    let mut keys = Vec::from_iter(
        advice
            .iter()
            .flat_map(Advice::victims)
            .map(|task| task.key().as_number().unwrap()),
    );
    keys.sort_unstable();
    keys
}

fn reasons(world: &World) -> Vec<ReclaimReason> {
    advice(world)
        .iter()
        .flat_map(Advice::placements)
        .map(|placement| placement.reason().unwrap())
        .collect()
}

/// Commits to all advice, ends its victims, and gives the agents of the next cycle's offers.
fn follow(world: &mut World) -> Vec<String> {
    let advice = advice(world);
    for piece in &advice {
        world.allocator.commit(piece, world.now).unwrap();
    }
    for victim in advice.iter().flat_map(Advice::victims) {
        world.allocator.release(victim.id()).unwrap();
    }
    let mut agents = Vec::from_iter(
        world
            .offers()
            .iter()
            .map(|offer| offer.split(' ').next().unwrap().to_owned()),
    );
    agents.sort();
    agents
}

/// Racks of three agents with 8 gpus, of which so many run a task of `b`.
fn racks(busy: &[u64]) -> World {
    let mut world = World::new(&[]);
    for (rack, &busy) in (0..).zip(busy) {
        for at in 0..3 {
            let name = format!("r{rack}-{at}");
            world.add(
                Agent::new(&name, parse("gpus:8")).attributes(parse(&format!("rack:r{rack}"))),
            );
            if at < busy {
                world.run("b", &name, task(10 * rack + at, "gpus:8"));
            }
        }
    }
    lend(&mut world, "a", "gpus:24");
    world
}

#[test]
fn a_guarantee_does_not_cover_a_task_that_is_larger() {
    let mut world = World::new(&["gpus:17"]);
    lend(&mut world, "ads", "gpus:1");
    lend(&mut world, "maps", "gpus:16");
    world.run("ads", "a1", task(0, "gpus:16"));
    world.run("ads", "a1", task(1, "gpus:1"));
    world.ask("maps", "gpus:2", UNLIMITED);
    assert_eq!(
        (victims(&world), reasons(&world)),
        (vec![0], vec![ReclaimReason::Guarantee])
    );
}

#[test]
fn an_unmet_guarantee_of_cpus_does_not_cover_borrowed_gpus() {
    for parent in ["", "cpus:64"] {
        let mut world = World::new(&["cpus:64;gpus:8"]);
        lend(&mut world, "dept", parent);
        lend(&mut world, "dept/low", "cpus:32;gpus:2");
        lend(&mut world, "high", "cpus:32;gpus:6");
        for key in 0..8 {
            world.run("dept/low", "a1", task(key, "cpus:2;gpus:1"));
        }
        world.ask("high", "cpus:2;gpus:1", 8);
        assert_eq!(victims(&world), [2, 3, 4, 5, 6, 7]);
    }
}

#[test]
fn teams_share_the_guarantee_of_their_department_fairly() {
    let mut world = World::new(&["gpus:8"]);
    lend(&mut world, "dept", "gpus:8");
    for key in 0..8 {
        world.run("dept/a", "a1", task(key, "gpus:1"));
    }
    world.ask("outside", "gpus:1", UNLIMITED);
    assert_eq!(advice(&world), []);
    world.ask("dept/b", "gpus:1", UNLIMITED);
    assert_eq!(
        (victims(&world), reasons(&world)),
        (vec![4, 5, 6, 7], vec![ReclaimReason::Fairness])
    );
}

#[test]
fn a_department_of_many_users_with_one_task_each_gives_up_about_half() {
    let mut world = World::new(&["gpus:100"]);
    for key in 0..100 {
        let user = format!("many/u{key}");
        world.ask(&user, "gpus:1", 1);
        world.run(&user, "a1", task(key, "gpus:1"));
    }
    world.ask("few", "gpus:1", UNLIMITED);
    assert!((45..=50).contains(&victims(&world).len()));
}

#[test]
fn room_under_a_limit_is_freed_on_any_agent() {
    let mut world = World::new(&["cpus:16"; 4]);
    world.set_quota("dept", "", "cpus:8");
    lend(&mut world, "dept/b", "cpus:4");
    for key in 0..4 {
        world.run("dept/a", &format!("a{}", key + 1), task(key, "cpus:2"));
    }
    world.ask("dept/b", "cpus:4", 1);
    assert_eq!(victims(&world), [2, 3]);
    assert_eq!(follow(&mut world).len(), 1);
}

#[test]
fn the_newest_task_goes_unless_another_loses_less_than_half() {
    for (newest, victim) in [(4, 1), (5, 0)] {
        let mut world = World::new(&["gpus:2", &format!("gpus:{newest}")]);
        lend(&mut world, "a", "gpus:1");
        world.run("b", "a1", task(0, "gpus:2"));
        world.run("b", "a2", task(1, &format!("gpus:{newest}")));
        world.ask("a", "gpus:1", 1);
        assert_eq!(victims(&world), [victim]);
    }
}

#[test]
fn an_elastic_gang_shrinks_before_any_gang_ends_and_never_runs_below_its_minimum() {
    let mut world = World::new(&["gpus:4"]);
    lend(&mut world, "a", "gpus:4");
    world.run(
        "b",
        "a1",
        task(0, "gpus:1").request("elastic").group("elastic"),
    );
    world.run(
        "b",
        "a1",
        task(1, "gpus:1").request("elastic").group("elastic"),
    );
    world.run("b", "a1", task(2, "gpus:1").request("elastic"));
    world.run("b", "a1", task(3, "gpus:1").group("rigid"));
    for (gpus, expected) in [(1, &[2][..]), (3, &[0, 1, 2])] {
        world.submit("a", Request::new("r", parse(&format!("gpus:{gpus}")), 1));
        assert_eq!(victims(&world), expected);
    }
}

#[test]
fn an_urgent_request_takes_its_own_lowest_priority_once_that_has_run_a_while() {
    let config = Config::default().min_runtime(Duration::from_secs(600));
    let mut world = World::with(config, &["gpus:8", "gpus:1", "gpus:1"]);
    world.run("a", "a1", task(0, "gpus:8").priority(1));
    world.run("a", "a2", task(1, "gpus:1").priority(2));
    world.run("a", "a3", task(2, "gpus:1").priority(5));
    world.submit("a", Request::new("urgent", parse("gpus:1"), 1).priority(5));
    world.now = Time::from_secs(599);
    assert_eq!(advice(&world), []);
    world.now = Time::from_secs(600);
    assert_eq!(
        (victims(&world), reasons(&world)),
        (vec![0], vec![ReclaimReason::Priority])
    );
}

#[test]
fn an_urgent_request_takes_covered_tasks_only_if_it_is_covered_itself() {
    let mut world = World::new(&["gpus:6"]);
    lend(&mut world, "a", "gpus:4");
    world.run("a", "a1", task(0, "gpus:4"));
    for (gpus, expected) in [(4, &[0][..]), (6, &[])] {
        world.submit(
            "a",
            Request::new("urgent", parse(&format!("gpus:{gpus}")), 1).priority(1),
        );
        assert_eq!(victims(&world), expected);
    }
}

#[test]
fn only_the_reasons_that_are_enabled_name_tasks() {
    use ReclaimReason::{Fairness, Guarantee, Priority};
    for (enabled, count) in [
        (&[][..], 0),
        (&[Priority], 0),
        (&[Guarantee], 1),
        (&[Fairness], 4),
    ] {
        let mut world = World::with(
            Config::default().reclaim_for(enabled.iter().copied()),
            &["gpus:8"],
        );
        lend(&mut world, "a", "gpus:1");
        for key in 0..8 {
            world.run("b", "a1", task(key, "gpus:1"));
        }
        world.ask("a", "gpus:1", UNLIMITED);
        assert_eq!(victims(&world).len(), count, "{enabled:?}");
    }
}

#[test]
fn past_use_counts_against_the_requester() {
    let config = Config::default().usage_half_life(Duration::from_secs(3600));
    let mut world = World::with(config, &["gpus:8"]);
    for key in 0..8 {
        world.run("b", "a1", task(key, "gpus:1"));
    }
    world.ask("a", "gpus:1", UNLIMITED);
    world
        .allocator
        .set_past_use(&parse("a"), parse("gpus:6"))
        .unwrap();
    assert_eq!(victims(&world), [7]);
}

#[test]
fn under_hdrf_the_gpus_of_one_team_do_not_cost_its_sibling_its_cpus() {
    let mut world = World::with(
        Config::default().fairness(Fairness::Hdrf),
        &["cpus:10;gpus:10"],
    );
    world.run("lab/train", "a1", task(99, "gpus:10"));
    for key in 0..10 {
        world.run("shop", "a1", task(key, "cpus:1"));
    }
    world.ask("lab/etl", "cpus:1", UNLIMITED);
    assert_eq!(victims(&world).len(), 5);
}

#[test]
fn the_rack_that_loses_least_is_cleared() {
    let mut world = racks(&[3, 1, 2]);
    world.submit(
        "a",
        Request::new("job", parse("gpus:8"), 3)
            .gang(true)
            .within("rack"),
    );
    assert_eq!(victims(&world), [10]);
    assert_eq!(follow(&mut world), ["r1-0", "r1-1", "r1-2"]);
}

#[test]
fn a_spread_gang_clears_one_agent_in_each_rack() {
    let mut world = racks(&[3, 1, 3]);
    let spread = Spread::over("rack").at_most(1);
    world.submit(
        "a",
        Request::new("job", parse("gpus:8"), 3)
            .gang(true)
            .spread(spread),
    );
    assert_eq!(victims(&world), [2, 22]);
    assert_eq!(follow(&mut world).len(), 3);
}

#[test]
fn advice_is_stale_once_an_agent_has_moved_to_a_rack_that_does_not_suit() {
    let workers = || Part::new("workers", parse("gpus:8"), 3);
    let job = |part| Request::of_parts("job", [part]);
    let in_rack = Constraint::equals("rack", "r1");
    for request in [
        job(workers()).within("rack"),
        job(workers()).spread(Spread::over("rack").at_most(1)),
        job(workers().constraints(in_rack.into())),
    ] {
        let mut world = racks(&[3, 1, 3]);
        world.submit("a", request);
        let advice = advice(&world).remove(0);
        let mut agents = advice.placements().iter().map(|place| place.agent());
        let rack = |agent| {
            world
                .allocator
                .agent(agent)
                .unwrap()
                .attributes()
                .get("rack")
        };
        let moved = agents.find(|&agent| rack(agent) == Some("r1")).unwrap();

        let update = AgentUpdate::new().attributes(parse("rack:r0"));
        world.allocator.update_agent(moved, update).unwrap();
        let error = world.allocator.commit(&advice, world.now).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::StaleAdvice);
    }
}

#[test]
fn a_part_is_moved_aside_for_one_that_fits_nowhere_else() {
    let mut world = World::new(&["cpus:8;gpus:1", "cpus:8"]);
    lend(&mut world, "a", "cpus:16;gpus:1");
    world.run("b", "a2", task(0, "cpus:8"));
    let parts = [
        Part::new("wide", parse("cpus:8"), 1),
        Part::new("gpu", parse("cpus:1;gpus:0.1"), 1),
    ];
    world.submit("a", Request::of_parts("job", parts));
    assert_eq!(victims(&world), [0]);
    assert_eq!(follow(&mut world), ["a1", "a2"]);
}

#[test]
fn a_pin_ends_when_its_victims_are_spared_whatever_else_is_ending() {
    let mut world = World::new(&["cpus:4;mem:1"]);
    lend(&mut world, "a", "cpus:4");
    let victim = world.run("b", "a1", task(0, "cpus:2"));
    let other = world.run("c", "a1", task(1, "mem:1"));
    world.allocator.set_ending(other, true).unwrap();
    world.ask("a", "cpus:4", 1);
    world
        .allocator
        .commit(&advice(&world)[0], world.now)
        .unwrap();
    world.ask("b", "cpus:2", 1);
    assert_eq!(world.offers(), NO_OFFERS);
    world.allocator.set_ending(victim, false).unwrap();
    assert_eq!(world.offers(), ["a1 b cpus:2"]);
}

#[test]
fn a_lent_guarantee_comes_back_from_a_hold_too() {
    let mut world = World::new(&["gpus:8"]);
    lend(&mut world, "a", "gpus:4");
    world.run("b", "a1", task(0, "gpus:4").preemptible(false));
    world.submit("b", Request::new("large", parse("gpus:8"), 1).hold(true));
    assert_eq!(world.offers(), NO_OFFERS);
    world.ask("a", "gpus:4", 1);
    assert_eq!(world.offers(), NO_OFFERS);
    assert_eq!(victims(&world), [0; 0]);
    assert_eq!(follow(&mut world), ["a1"]);
}

#[test]
fn a_task_that_would_grow_a_borrowed_gang_takes_nothing_covered() {
    let mut world = World::new(&["gpus:3;mem:2"]);
    lend(&mut world, "a", "gpus:1");
    world.run("a", "a1", task(0, "gpus:1"));
    world.run("a", "a1", task(1, "gpus:2;mem:2"));
    world.submit(
        "a",
        Request::new("urgent", parse("gpus:1"), 3)
            .min_count(2)
            .priority(1),
    );
    assert_eq!(victims(&world), [1]);
}

/// It would not be covered, so its victim could take the place back.
#[test]
fn a_task_that_would_outrank_its_gang_claims_no_guarantee() {
    let config = Config::default().reclaim_for([ReclaimReason::Guarantee]);
    let mut world = World::with(config, &["gpus:2"]);
    lend(&mut world, "a", "gpus:2");
    world.run("a", "a1", task(0, "gpus:1").request("job").group("job"));
    world.run("b", "a1", task(1, "gpus:1"));
    let job = Request::new("job", parse("gpus:1"), 1).min_count(1);
    world.submit("a", job.clone());
    assert_eq!(victims(&world), [1]);
    world.submit("a", job.priority(1));
    assert_eq!(advice(&world), []);
}

#[test]
fn a_request_is_not_hidden_behind_a_like_one_with_fewer_rights() {
    let mut world = World::with(
        Config::default().reclaim_for([ReclaimReason::Guarantee]),
        &["gpus:1;mem:2"],
    );
    lend(&mut world, "a", "gpus:1;mem:1");
    world.run(
        "a",
        "a1",
        task(0, "mem:2").request("elastic").group("elastic"),
    );
    world.run("b", "a1", task(1, "gpus:1"));
    world.submit(
        "a",
        Request::new("elastic", parse("gpus:1"), 1).min_count(1),
    );
    assert_eq!(advice(&world), []);
    world.submit("a", Request::new("plain", parse("gpus:1"), 1));
    assert_eq!(victims(&world), [1]);
}

#[test]
fn a_plain_offer_under_the_same_limit_gives_way_to_a_commit() {
    let mut world = World::new(&["cpus:4;gpus:1", "cpus:4"]);
    world.set_quota("eng", "", "cpus:4");
    lend(&mut world, "eng/web", "cpus:4;gpus:1");
    world.run("ops", "a1", task(0, "cpus:4;gpus:1"));
    world.plain("eng/ci");
    assert_eq!(world.offers(), ["a2 eng/ci cpus:4"]);
    world.ask("eng/web", "cpus:4;gpus:1", 1);
    world
        .allocator
        .commit(&advice(&world)[0], world.now)
        .unwrap();
    assert_eq!(world.allocator.stats().offers, 0);
}

#[test]
fn headroom_that_one_victim_frees_is_not_taken_back_while_another_is_ending() {
    let mut world = World::new(&["cpus:3;gpus:1", "cpus:2"]);
    world.set_quota("kept", "cpus:2", "");
    lend(&mut world, "a", "gpus:1");
    let in_the_way = world.run("kept", "a1", task(0, "cpus:3"));
    let for_headroom = world.run("b", "a2", task(1, "cpus:2"));
    world.ask("a", "cpus:3;gpus:1", 1);
    assert_eq!(victims(&world), [0, 1]);
    world
        .allocator
        .commit(&advice(&world)[0], world.now)
        .unwrap();
    world.ask("b", "cpus:2", 1);
    world.allocator.release(for_headroom).unwrap();
    assert_eq!(world.offers(), NO_OFFERS);
    world.allocator.release(in_the_way).unwrap();
    assert_eq!(world.offers(), ["a1 a cpus:3;gpus:1"]);
}
