use offerwheel::{Advice, Allocator, Capability, ErrorKind, Framework, Quota, Request, Task};

use super::world::{NO_OFFERS, UNLIMITED, World, parse};

/// An agent whose cpus are all taken by tasks of `b`, keyed 0, 1, ... from the oldest.
fn taken_by_b(cpus: u64, adjust: impl Fn(u64, Task) -> Task) -> World {
    let mut world = World::new(&[&format!("cpus:{cpus}")]);
    for key in 0..cpus {
        world.run("b", "a1", adjust(key, Task::new(key, parse("cpus:1"))));
    }
    world
}

fn victims(world: &World) -> Vec<u64> {
    let advice = world.allocator.reclaim(world.now);
    advice
        .iter()
        .flat_map(|advice| advice.victims())
        .map(|task| task.key().as_number().unwrap())
        .collect()
}

#[test]
fn the_newest_tasks_go_until_the_shares_are_level() {
    let mut world = taken_by_b(6, |_, task| task);
    world.ask("a", "cpus:1", UNLIMITED);
    assert_eq!(victims(&world), [5, 4, 3]);
}

#[test]
fn a_guarantee_reaches_past_the_fair_share_but_not_into_anothers_guarantee() {
    let mut world = taken_by_b(6, |_, task| task);
    world
        .allocator
        .set_quota(
            &parse("a"),
            Quota::new().guarantees(parse("cpus:5")).lend(true),
        )
        .unwrap();
    world.ask("a", "cpus:1", UNLIMITED);
    assert_eq!(victims(&world), [5, 4, 3, 2, 1]);
    world.set_quota("b", "cpus:4", "");
    assert_eq!(victims(&world), [5, 4]);
}

#[test]
fn a_task_that_is_not_preemptible_is_passed_over_and_a_group_goes_whole() {
    let mut world = taken_by_b(6, |key, task| match key {
        5 => task.preemptible(false),
        1 | 4 => task.group("pair"),
        _ => task,
    });
    world.ask("a", "cpus:1", 1);
    assert_eq!(victims(&world), [1, 4]);
}

#[test]
fn a_role_behind_its_sibling_gives_up_only_what_leaves_it_level_with_the_requester() {
    let mut world = World::new(&["cpus:10;mem:6"]);
    world.run("eng/rich", "a1", Task::new(9, parse("cpus:9")));
    for key in 0..6 {
        let role = if key < 4 { "eng/poor" } else { "eng/poorest" };
        world.run(role, "a1", Task::new(key, parse("mem:1")));
    }
    world.ask("web", "mem:1", UNLIMITED);
    assert_eq!(victims(&world), [3, 2]);
}

#[test]
fn revocable_tasks_go_first() {
    let mut world = World::new(&["cpus[revocable]:1;mem:4"]);
    let b = Framework::new("b")
        .role(parse("b"))
        .capability(Capability::Revocable)
        .on_request(true);
    world.allocator.add_framework(b).unwrap();
    world.run("b", "a1", Task::new(0, parse("cpus[revocable]:1;mem:1")));
    for key in 1..4 {
        world.run("b", "a1", Task::new(key, parse("mem:1")));
    }
    world.ask("a", "mem:1", 1);
    assert_eq!(victims(&world), [0]);
}

#[test]
fn what_committed_victims_free_is_kept_and_they_are_not_named_again() {
    let mut world = taken_by_b(4, |_, task| task);
    world.ask("a", "cpus:2", 1);
    world.ask("b", "cpus:1", UNLIMITED);
    let advice = world.allocator.reclaim(world.now).remove(0);
    world.allocator.commit(&advice, world.now).unwrap();
    assert_eq!(world.allocator.reclaim(world.now), []);
    assert_eq!(
        world
            .allocator
            .commit(&advice, world.now)
            .unwrap_err()
            .kind(),
        ErrorKind::StaleAdvice
    );

    let mut offers = advice.victims().map(|victim| {
        world.allocator.release(victim.id()).unwrap();
        world.offers()
    });
    assert_eq!(offers.next().unwrap(), NO_OFFERS);
    assert_eq!(offers.next().unwrap(), ["a1 a cpus:2"]);
}

#[test]
fn each_pinned_task_is_offered_as_soon_as_its_own_room_is_free() {
    let mut world = taken_by_b(4, |_, task| task);
    world.ask("a", "cpus:1", 2);
    let advice = world.allocator.reclaim(world.now).remove(0);
    world.allocator.commit(&advice, world.now).unwrap();
    assert_eq!(advice.victims().count(), 2);
    for victim in advice.victims() {
        world.allocator.release(victim.id()).unwrap();
        assert_eq!(world.offers(), ["a1 a cpus:1"]);
    }
}

#[test]
fn no_task_ends_for_advice_that_has_gone_stale() {
    type Change = fn(&mut Allocator, &Advice) -> offerwheel::Result<()>;
    fn ask(allocator: &mut Allocator, advice: &Advice, count: u64) -> offerwheel::Result<()> {
        let request = Request::new(advice.request(), parse("cpus:1"), count).gang(true);
        allocator.request(advice.framework(), advice.role(), request)
    }
    let changes: [(&str, Change); 7] = [
        ("suppressed", |it, advice| it.suppress(advice.framework())),
        ("now wants 1", |it, advice| ask(it, advice, 1)),
        ("now wants 3", |it, advice| ask(it, advice, 3)),
        ("has gone", |it, advice| {
            it.withdraw(advice.framework(), advice.role(), advice.request())
        }),
        ("can no longer take", |it, advice| {
            it.deactivate_agent(advice.placements()[0].agent())
        }),
        ("the policy", |it, advice| {
            it.set_quota(advice.role(), Quota::new().limits(parse("cpus:0")))
        }),
        ("has ended", |it, advice| {
            it.release(advice.victims().next().unwrap().id()).map(drop)
        }),
    ];
    let mut world = taken_by_b(4, |_, task| task);
    world.ask("a", "cpus:1", 2);
    let advice = world.allocator.reclaim(world.now).remove(0);
    for (why, change) in changes {
        let mut allocator = world.allocator.clone();
        change(&mut allocator, &advice).unwrap();
        let refusal = allocator.commit(&advice, world.now).unwrap_err();
        assert!(
            refusal.kind().is_stale() && refusal.to_string().contains(why),
            "{refusal:?}"
        );
        assert!(allocator.tasks().all(|task| !task.is_ending()));
    }
    world.allocator.commit(&advice, world.now).unwrap();
}

#[test]
fn advice_counts_on_a_task_for_as_long_as_it_is_ending() {
    let mut world = taken_by_b(4, |_, task| task);
    world.ask("a", "cpus:2", 1);
    let oldest = world.allocator.tasks().map(|task| task.id()).min().unwrap();
    world.allocator.set_ending(oldest, true).unwrap();
    assert_eq!(victims(&world), [3]);
    world.allocator.set_ending(oldest, false).unwrap();
    assert_eq!(victims(&world), [3, 2]);
}

#[test]
fn two_tenants_do_not_preempt_each_other_over_an_odd_task() {
    let mut world = taken_by_b(3, |_, task| task);
    world.ask("a", "cpus:1", UNLIMITED);
    world.ask("b", "cpus:1", UNLIMITED);
    let advice = world.allocator.reclaim(world.now).remove(0);
    world.allocator.commit(&advice, world.now).unwrap();
    for victim in advice.victims() {
        world.allocator.release(victim.id()).unwrap();
    }
    world.launch_all();
    assert_eq!(world.counts(["a", "b"]), [1, 2]);
    assert_eq!(world.allocator.reclaim(world.now), []);
}
