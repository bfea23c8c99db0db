//! Cases on which the allocator once differed from the reference model.

use std::time::Duration;

use offerwheel::{
    Accept, Agent, AgentUpdate, Allocator, Capability, Config, Constraint, Fairness, Framework,
    FrameworkId, Operation, Part, Quota, Reason, Request, Resources, Result, RunningTask,
    Subscription, Task, Time,
};

#[test]
fn an_agent_without_resources_can_still_be_remote() -> Result<()> {
    let mut allocator = Allocator::new(Config::default().region("here"));
    let agent = allocator.add_agent(Agent::new("m", "".parse()?).region("there"))?;
    let web = allocator.add_framework(Framework::new("web").role("web".parse()?))?;
    let answer = allocator.explain(web, &"web".parse()?, agent, Time::ZERO)?;
    assert_eq!(answer.reason(), Reason::Capability);
    Ok(())
}

#[test]
fn a_gang_that_filtered_an_agent_it_needs_is_not_called_outranked() -> Result<()> {
    let mut allocator = Allocator::default();
    run(&mut allocator, "cpus:1", "m", &[])?;
    run(&mut allocator, "cpus:1", "n", &[])?;
    ask(
        &mut allocator,
        "a",
        Request::new(0, "cpus:1".parse()?, 2).gang(true),
    )?;
    allocator.allocate(Time::ZERO);
    let offers: Vec<_> = allocator.offers().collect();
    allocator.decline(offers[0].id(), Duration::from_secs(60), Time::ZERO)?;
    allocator.decline(offers[1].id(), Duration::ZERO, Time::ZERO)?;

    let answer = allocator.explain(
        offers[1].framework(),
        &"a".parse()?,
        offers[1].agent(),
        Time::ZERO,
    )?;
    assert_eq!(answer.reason(), Reason::Gang);
    Ok(())
}

#[test]
fn a_gang_that_is_all_on_offer_retains_what_a_rebuilt_index_would() -> Result<()> {
    let mut allocator = Allocator::default();
    run(&mut allocator, "cpus:2", "m", &[])?;
    let choosy =
        Part::new(1, "cpus:1".parse()?, 1).constraints((!Constraint::exists("old")).into());
    let parts = [Part::new(0, "cpus:1".parse()?, 1), choosy];
    ask(&mut allocator, "a", Request::of_parts(0, parts))?;
    allocator.allocate(Time::ZERO);
    assert_eq!(allocator.stats().offers, 1);
    allocator.audit().unwrap();
    Ok(())
}

#[test]
fn a_request_without_parts_counts_its_running_tasks_of_any_part() -> Result<()> {
    let mut allocator = Allocator::default();
    let framework = Framework::new("a").role("a".parse()?).on_request(true);
    let framework = allocator.add_framework(framework)?;
    let task = Task::new(0, "cpus:1".parse()?).request("job").part("old");
    let running = RunningTask::new(framework, "a".parse()?, task);
    allocator.add_agent(Agent::new("m", "cpus:2".parse()?).task(running))?;
    let request = Request::new("job", "cpus:1".parse()?, 2).min_count(2);
    allocator.request(framework, &"a".parse()?, request)?;
    allocator.allocate(Time::ZERO);
    assert_eq!(allocator.stats().offers, 1);
    Ok(())
}

#[test]
fn an_overcommitted_agent_may_have_resized_a_mount_disk_that_is_in_use() -> Result<()> {
    let mut allocator = Allocator::default();
    let framework = allocator.add_framework(Framework::new("a").role("a".parse()?))?;
    let task = Task::new(0, "disk[mount=/m]:4".parse()?);
    let agent = Agent::new("m", "disk[mount=/m]:3".parse()?).task(RunningTask::new(
        framework,
        "a".parse()?,
        task,
    ));
    let agent = allocator.add_agent(agent.overcommitted(true))?;
    assert!(allocator.agent(agent).unwrap().free().is_empty());
    Ok(())
}

#[test]
fn a_guarantee_reclaims_only_for_tasks_that_lie_within_it() -> Result<()> {
    for (guarantee, victims) in [("cpus:3", 3), ("cpus:1", 0)] {
        let mut allocator = Allocator::default();
        run(&mut allocator, "cpus:4", "b", &["cpus:1"; 4])?;
        allocator.set_quota(
            &"a".parse()?,
            Quota::new().guarantees(guarantee.parse()?).lend(true),
        )?;
        ask(&mut allocator, "a", Request::new(0, "cpus:3".parse()?, 1))?;
        assert_eq!(count_victims(&allocator), victims);
    }
    Ok(())
}

#[test]
fn reclaim_within_a_role_does_not_lose_it_what_it_is_guaranteed() -> Result<()> {
    for (shape, victims) in [("cpus:1", 0), ("cpus:1;mem:1", 1)] {
        let mut allocator = Allocator::default();
        run(&mut allocator, "cpus:4;mem:4", "a/x", &["cpus:2;mem:2"; 2])?;
        allocator.set_quota(&"a".parse()?, Quota::new().guarantees("mem:4".parse()?))?;
        ask(&mut allocator, "a/y", Request::new(0, shape.parse()?, 1))?;
        assert_eq!(count_victims(&allocator), victims);
    }
    Ok(())
}

#[test]
fn advice_pins_the_free_room_that_it_counts_on() -> Result<()> {
    let mut allocator = Allocator::default();
    run(&mut allocator, "cpus:4", "a", &["cpus:1"])?;
    run(&mut allocator, "cpus:4", "a/x", &["cpus:4"])?;
    // The gang's hold sets the free cpus aside, so no cycle gives them to the other request.
    ask(
        &mut allocator,
        "b",
        Request::new(0, "cpus:2".parse()?, 4).gang(true).hold(true),
    )?;
    ask(&mut allocator, "c", Request::new(0, "cpus:2".parse()?, 2))?;

    let advice = allocator.reclaim(Time::ZERO);
    let counts: Vec<u64> = advice
        .iter()
        .flat_map(|a| a.placements())
        .map(|p| p.count())
        .collect();
    assert_eq!(counts, [2]);
    Ok(())
}

#[test]
fn a_shared_volume_remade_under_its_id_counts_at_its_new_size() -> Result<()> {
    let volume = |size: u32| format!("disk(db)[volume=v,shared]:{size}").parse::<Resources>();
    for (old, new) in [(4, 1), (1, 4)] {
        let mut allocator = Allocator::default();
        let total = format!("{};disk(db):4", volume(old)?);
        allocator.add_agent(Agent::new("m", total.parse()?))?;
        let db = Framework::new("db").role("db".parse()?);
        allocator.add_framework(db.capability(Capability::Shared))?;
        allocator.allocate(Time::ZERO);

        let offer = allocator.offers().next().expect("an offer").id();
        let remake = Accept::new()
            .operation(Operation::DestroyVolume(volume(old)?))
            .operation(Operation::CreateVolume(volume(new)?))
            .launch(Task::new(0, volume(new)?));
        allocator.accept(offer, remake, Time::ZERO)?;
        let share = allocator.role(&"db".parse()?).expect("a role").share();
        assert_eq!(share, f64::from(new) / f64::from(old + 4));
        assert_eq!(allocator.audit(), Ok(()));
    }
    Ok(())
}

#[test]
fn an_offer_that_moves_a_cut_to_another_disk_brings_on_a_cycle() -> Result<()> {
    let mut allocator = Allocator::new(Config::default().fairness(Fairness::Drf));
    allocator.add_agent(Agent::new("m", "disk:1;disk[path=/p]:1".parse()?))?;
    for role in ["a", "b"] {
        allocator.set_quota(&role.parse()?, Quota::new().limits("disk:1".parse()?))?;
    }
    allocator.add_framework(Framework::new("a").role("a".parse()?))?;
    allocator.allocate(Time::ZERO);
    let refused = allocator.offers().next().expect("an offer").id();
    allocator.decline(refused, Duration::from_secs(60), Time::ZERO)?;

    // With the higher share, `b` is shown the agent after `a`, and takes what `a` refused.
    let b = allocator.add_framework(Framework::new("b").role("b".parse()?))?;
    let task = RunningTask::new(b, "b".parse()?, Task::new(0, "cpus:1".parse()?));
    allocator.add_agent(Agent::new("n", "cpus:1".parse()?).task(task))?;
    allocator.allocate(Time::ZERO);
    assert_eq!(allocator.offers().count(), 1);
    assert_eq!(allocator.next_wake(), Some(Time::ZERO));
    allocator.allocate(Time::ZERO);
    assert_eq!(allocator.offers().count(), 2);
    Ok(())
}

#[test]
fn a_mount_disk_in_use_stays_so_when_the_agent_reserves_it() -> Result<()> {
    let reserved: Resources = "disk(db)[mount=/a]:3".parse()?;
    let mut allocator = Allocator::default();
    let web = join(&mut allocator, "web")?;
    let disk: Resources = "disk[mount=/a]:3".parse()?;
    let task = RunningTask::new(web, "web".parse()?, Task::new(0u64, disk.clone()));
    let agent = allocator.add_agent(Agent::new("m", disk).task(task))?;
    allocator.update_agent(agent, AgentUpdate::new().resources(reserved))?;
    assert_eq!(
        allocator.agent(agent).map(|view| view.free()),
        Some(Resources::new())
    );
    Ok(())
}

#[test]
fn whether_a_cycle_is_due_does_not_depend_on_which_agents_were_parked() -> Result<()> {
    let mut kept = Allocator::default();
    kept.add_agent(Agent::new("m", "disk[mount=/m]:4".parse()?))?;
    let fussy = Subscription::new("web".parse()?).min_allocatable(["cpus:1".parse()?]);
    kept.add_framework(Framework::new("web").subscribe(fussy))?;
    kept.allocate(Time::ZERO);
    kept.set_quota(&"web".parse()?, Quota::new().limits("disk:1".parse()?))?;
    kept.add_agent(Agent::new("n", "cpus:1".parse()?))?;
    let mut restored = Allocator::restore(&kept.save())?;
    kept.allocate(Time::ZERO);
    restored.allocate(Time::ZERO);
    assert_eq!(kept.stats().offers, 1);
    assert_eq!(kept.next_wake(), restored.next_wake());
    Ok(())
}

/// Adds an agent on which a new framework in `role` runs `tasks`.
fn run(allocator: &mut Allocator, total: &str, role: &str, tasks: &[&str]) -> Result<()> {
    let framework = join(allocator, role)?;
    let mut agent = Agent::new(role, total.parse()?);
    for (resources, key) in tasks.iter().zip(0u64..) {
        let task = Task::new(key, resources.parse()?);
        agent = agent.task(RunningTask::new(framework, role.parse()?, task));
    }
    allocator.add_agent(agent).map(drop)
}

fn ask(allocator: &mut Allocator, role: &str, request: Request) -> Result<()> {
    let framework = join(allocator, role)?;
    allocator.request(framework, &role.parse()?, request)
}

fn join(allocator: &mut Allocator, role: &str) -> Result<FrameworkId> {
    allocator.add_framework(Framework::new(role).role(role.parse()?).on_request(true))
}

fn count_victims(allocator: &Allocator) -> usize {
    let advice = allocator.reclaim(Time::ZERO);
    advice
        .iter()
        .flat_map(|piece| piece.placements())
        .map(|p| p.victims().len())
        .sum()
}
