//! No task ends for a request that has no right to advice.

use std::time::Duration;

use offerwheel::{
    Accept, Agent, Allocator, Config, Event, Framework, FrameworkId, Policy, Request, Result, Role,
    Task, Time,
};

/// The requests of `prod` can be met only by ending the two tasks that `scavenger` runs.
fn full_cluster() -> Result<(Allocator, FrameworkId, Role)> {
    let prod = "prod".parse::<Role>()?;
    let scavenger = "scavenger".parse::<Role>()?;
    let mut allocator = Allocator::new(Config::default());
    allocator.set_policy(Policy::new().tier(prod.clone(), 1))?;
    allocator.add_agent(Agent::new("a1", "cpus:2".parse()?))?;
    let framework = Framework::new("f").on_request(true).role(prod.clone());
    let framework = allocator.add_framework(framework.role(scavenger.clone()))?;
    let request = Request::new("filler", "cpus:1".parse()?, 2);
    allocator.request(framework, &scavenger, request)?;
    allocator.allocate(Time::ZERO);
    let Some(Event::Offer(offer)) = allocator.poll_event() else {
        panic!("the agent is free");
    };
    let accept = Accept::new()
        .launch(Task::new("t1", "cpus:1".parse()?))
        .launch(Task::new("t2", "cpus:1".parse()?));
    allocator.accept(offer.id(), accept, Time::ZERO)?;
    Ok((allocator, framework, prod))
}

#[test]
fn advice_waits_for_the_cycle_that_makes_a_request_due() -> Result<()> {
    let (mut allocator, framework, prod) = full_cluster()?;
    let due = Time::ZERO + Duration::from_secs(60);
    let later = Request::new("later", "cpus:1".parse()?, 1).not_before(due);
    allocator.request(framework, &prod, later)?;
    allocator.request(framework, &prod, Request::new("now", "cpus:1".parse()?, 1))?;

    for expected in ["now", "later"] {
        let all = allocator.reclaim(due);
        let requests = Vec::from_iter(all.iter().map(|advice| advice.request().to_string()));
        assert_eq!(requests, [expected]);
        allocator.commit(&all[0], due)?;
        allocator.allocate(due);
    }
    Ok(())
}

#[test]
fn a_request_that_may_not_preempt_does_not_take_the_room_of_victims() -> Result<()> {
    let (mut allocator, framework, prod) = full_cluster()?;
    let sweep = Request::new("sweep", "cpus:1".parse()?, 5000).may_preempt(false);
    allocator.request(framework, &prod, sweep.priority(1))?;
    allocator.request(framework, &prod, Request::new("job", "cpus:1".parse()?, 1))?;

    for advice in allocator.reclaim(Time::ZERO) {
        allocator.commit(&advice, Time::ZERO)?;
        (advice.victims()).try_for_each(|victim| allocator.release(victim.id()).map(drop))?;
    }
    allocator.allocate(Time::ZERO);
    let Some(Event::Offer(offer)) = allocator.poll_event() else {
        panic!("a victim has ended");
    };
    let filled = Vec::from_iter(offer.fills().iter().map(|fill| fill.request().to_string()));
    assert_eq!(filled, ["job"]);
    Ok(())
}
