use std::time::Duration;

use offerwheel::limits::MAX_AMOUNT;
use offerwheel::{Accept, Agent, ErrorKind, Framework, Operation, Quota, RunningTask, Task, Time};

use super::world::{World, parse};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: offerwheel::Result<T>, kind: ErrorKind) {
    assert_eq!(result.unwrap_err().kind(), kind);
}

#[test]
fn a_late_answer_does_not_touch_a_new_agent_in_the_same_slot() {
    let mut world = World::new(&["cpus:2"]);
    world.plain("web");
    let task = world.run("web", "a1", Task::new(0, parse("cpus:1")));
    let offer = world.cycle().remove(0);
    let old = world.agent("a1");
    assert_eq!(world.allocator.remove_agent(old).unwrap()[0].id(), task);
    assert_eq!(world.allocator.role(&parse("web")).unwrap().share(), 0.0);

    world
        .allocator
        .add_agent(Agent::new("a1", parse("cpus:2")))
        .unwrap();
    world.run("web", "a1", Task::new(1, parse("cpus:1")));
    world.cycle();
    let before = world.allocator.stats();
    assert_refused(world.allocator.release(task), ErrorKind::UnknownTask);
    assert_refused(
        world
            .allocator
            .decline(offer.id(), Duration::ZERO, world.now),
        ErrorKind::UnknownOffer,
    );
    assert_refused(world.allocator.remove_agent(old), ErrorKind::UnknownAgent);
    assert_eq!(world.allocator.stats(), before);
}

#[test]
fn a_failed_accept_leaves_the_offer_the_agent_and_the_time() {
    let mut world = World::new(&["cpus:2"]);
    world.plain("web");
    let offer = world.cycle().remove(0);
    let reserving = Accept::new().operation(Operation::Reserve(parse("cpus(web):1")));
    let cases = [
        (
            reserving
                .clone()
                .task(0, parse("cpus:1"))
                .task(1, parse("cpus:1")),
            ErrorKind::InsufficientResources,
        ),
        (
            reserving.clone().task(0, parse("")),
            ErrorKind::InvalidResources,
        ),
        (
            reserving
                .clone()
                .operation(Operation::Reserve(parse("cpus(other):1"))),
            ErrorKind::InvalidOperation,
        ),
        (
            reserving.launch(Task::new(0, parse("cpus:1")).request("none")),
            ErrorKind::InvalidTask,
        ),
    ];
    for (accept, kind) in cases {
        assert_refused(
            world
                .allocator
                .accept(offer.id(), accept, Time::from_secs(9)),
            kind,
        );
    }
    assert_eq!(world.allocator.offer(offer.id()), Some(offer));
    assert_eq!(
        world
            .allocator
            .agent(world.agent("a1"))
            .unwrap()
            .total()
            .to_string(),
        "cpus:2"
    );
    assert_eq!(world.allocator.now(), Time::ZERO);
}

#[test]
fn refining_a_reservation_cannot_break_a_limit() {
    let mut world = World::new(&["cpus(eng):4"]);
    world.set_quota("eng/web", "", "cpus:2");
    world.plain("eng/web");
    let offer = world.cycle().remove(0).id();
    let refine = |cpus| {
        Accept::new().operation(Operation::Reserve(parse(&format!(
            "cpus(eng,eng/web):{cpus}"
        ))))
    };
    assert_refused(
        world.allocator.accept(offer, refine(3), world.now),
        ErrorKind::QuotaExceeded,
    );
    world.allocator.accept(offer, refine(2), world.now).unwrap();
}

#[test]
fn totals_too_large_for_the_arithmetic_are_refused() {
    let most = format!("cpus:{MAX_AMOUNT}");
    let mut world = World::new(&[&most]);
    assert_refused(
        world
            .allocator
            .add_agent(Agent::new("more", parse("cpus:1"))),
        ErrorKind::LimitExceeded,
    );
    world.set_quota("a", &most, "");
    assert_refused(
        world
            .allocator
            .set_quota(&parse("b"), Quota::new().guarantees(parse("cpus:1"))),
        ErrorKind::LimitExceeded,
    );
    world.plain("a");
    assert_eq!(world.offers(), [format!("a1 a {most}")]);
}

#[test]
fn bad_calls_are_refused_and_leave_no_trace() {
    let mut world = World::new(&["cpus:1;ports:[1-2]"]);
    let web = world.plain("web");
    world.set_quota("eng", "", "cpus:1");
    let allocator = &mut world.allocator;
    let before = allocator.stats();

    assert_refused(
        allocator.add_agent(Agent::new("a1", parse("gpus:1"))),
        ErrorKind::DuplicateAgent,
    );
    assert_refused(
        allocator.add_agent(Agent::new("a2", parse("gpus:1;ports:2"))),
        ErrorKind::TypeMismatch,
    );
    let too_large = RunningTask::new(web, parse("new"), Task::new(0, parse("gpus:2")));
    assert_refused(
        allocator.add_agent(Agent::new("a2", parse("gpus:1")).task(too_large)),
        ErrorKind::InsufficientResources,
    );
    assert_refused(
        allocator.add_framework(Framework::new("web").role(parse("new"))),
        ErrorKind::DuplicateFramework,
    );
    assert_refused(
        allocator.suppress_roles(web, &[parse("web"), parse("eng")]),
        ErrorKind::NotSubscribed,
    );
    for weight in [0.0, 1e-7, 1e10, -1.0, f64::NAN] {
        assert_refused(
            allocator.set_weight(&parse("new"), weight),
            ErrorKind::InvalidWeight,
        );
    }
    let over_the_parents_limit = Quota::new().guarantees(parse("cpus:2;gpus:1"));
    assert_refused(
        allocator.set_quota(&parse("eng/new"), over_the_parents_limit),
        ErrorKind::InvalidQuota,
    );
    assert_refused(
        allocator.set_quota(&parse("*"), Quota::new().limits(parse("cpus:1"))),
        ErrorKind::InvalidQuota,
    );

    assert_eq!(allocator.stats(), before);
    assert_eq!(world.offers(), ["a1 web cpus:1;ports:[1-2]"]);
}
