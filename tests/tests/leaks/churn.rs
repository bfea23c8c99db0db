//! Everything but filters, coming and going under ever-new names.

use std::time::Duration;

use offerwheel::{
    Accept, Agent, Answer, Config, Constraint, Event, Framework, Operation, Quota, Recovery,
    Request, Resources, Role, RunningTask, Stats, Subscription, Task, Window,
};

use crate::heap::Meter;
use crate::stage::{Stage, YEAR, name, parse};

pub(crate) fn ever_new_agents_frameworks_and_roles_leave_nothing() {
    let meter = Meter::dhat();
    let mut stage = Stage::new(Config::default());
    stage.add_agents(0..10);
    stage.add_framework("resident", "ops");
    meter.assert_flat(2000, |round| {
        let team = name("team", round);
        let resource = name("licence", round);
        let role: Role = parse(&format!("{team}/{}", name("job", round)));
        let allocator = &mut stage.allocator;
        allocator.set_weight(&parse(&team), 2.0).unwrap();
        allocator
            .set_quota(
                &role,
                Quota::new().guarantees(parse(&format!("{resource}:1"))),
            )
            .unwrap();
        let subscription =
            Subscription::new(role.clone()).constraints(Constraint::exists("rack").into());
        let framework = allocator
            .add_framework(Framework::new(name("web", round)).subscribe(subscription))
            .unwrap();
        let task = RunningTask::new(
            framework,
            parse(&name("old", round)),
            Task::new(name("task", round), parse("cpus:1")),
        );
        let agent = Agent::new(
            name("node", round),
            parse(&format!("cpus:4;cpus({team}):1;{resource}:2")),
        );
        allocator
            .recover(Recovery::new(11).fraction(1.0), stage.now)
            .unwrap();
        let agent = allocator
            .add_agent(agent.attributes(parse("rack:r1")).task(task))
            .unwrap();

        assert!(stage.decline_all(YEAR) > 0);
        stage.allocator.remove_agent(agent).unwrap();
        stage.allocator.remove_framework(framework).unwrap();
        stage.allocator.set_quota(&role, Quota::new()).unwrap();
        stage.allocator.set_weight(&parse(&team), 1.0).unwrap();
    });
    assert_eq!(stage.allocator.stats().roles, 1);
}

pub(crate) fn a_million_volumes_and_labels_leave_nothing() {
    const BATCH: u64 = 10;
    let mut stage = Stage::new(Config::default());
    let agent = stage
        .allocator
        .add_agent(Agent::new("node", parse("disk:1000")))
        .unwrap();
    Meter::Counter.assert_flat(1_000_000 / BATCH, |round| {
        let batch = |item: &dyn Fn(u64) -> String| -> Resources {
            parse(&String::from_iter(
                (round * BATCH..(round + 1) * BATCH).map(item),
            ))
        };
        let labelled = batch(&|number| format!("disk(db=l{number}):1;"));
        let volumes = batch(&|number| format!("disk(db=l{number})[volume=v{number}]:1;"));
        stage
            .allocator
            .operate(
                agent,
                &[
                    Operation::Reserve(labelled.clone()),
                    Operation::CreateVolume(volumes.clone()),
                ],
            )
            .unwrap();
        stage
            .allocator
            .operate(
                agent,
                &[
                    Operation::DestroyVolume(volumes),
                    Operation::Unreserve(labelled),
                ],
            )
            .unwrap();
    });
    assert_eq!(
        stage.allocator.agent(agent).unwrap().total().to_string(),
        "disk:1000"
    );
}

pub(crate) fn offers_that_nobody_polls_leave_nothing() {
    let meter = Meter::dhat();
    let mut stage = Stage::new(Config::default().offer_timeout(Duration::from_secs(1)));
    stage.add_agents(0..100);
    stage.add_framework("asleep", "eng");
    meter.assert_flat(1000, |_| {
        for _ in 0..2 {
            stage.now += Duration::from_secs(10);
            stage.allocator.allocate(stage.now);
        }
    });
    assert!(stage.allocator.counters().offers >= 100_000);
}

pub(crate) fn maintenance_leaves_nothing() {
    let meter = Meter::dhat();
    let mut stage = Stage::new(Config::default());
    let agents = stage.add_agents(0..4);
    meter.assert_flat(2000, |round| {
        let framework = stage.add_framework(&name("web", round), "eng");
        agents.iter().for_each(|&agent| {
            stage
                .allocator
                .set_maintenance(agent, Window::new(stage.now))
                .unwrap();
        });
        let events = stage.cycle(|allocator, event, now| {
            if let Event::InverseOffer(inverse) = event {
                allocator
                    .answer_inverse_offer(inverse.agent(), framework, Answer::Decline, YEAR, now)
                    .unwrap();
            }
        });
        assert_eq!((events, stage.allocator.stats().timers), (8, 4));
        stage.allocator.clear_maintenance(agents[0]).unwrap();
        stage.allocator.remove_framework(framework).unwrap();
        stage.cycle(|_, _, _| {});
    });
}

pub(crate) fn requests_gangs_holds_and_reclaim_leave_nothing() {
    let mut stage = Stage::new(Config::default());
    stage.add_agents(0..2);
    let owner_role: Role = parse("eng/ml");
    let guest_role: Role = parse("guests");
    let [owner, guest] = [&owner_role, &guest_role].map(|role| {
        stage
            .allocator
            .add_framework(
                Framework::new(role.as_str())
                    .role(role.clone())
                    .on_request(true),
            )
            .unwrap()
    });
    stage
        .allocator
        .set_quota(
            &owner_role,
            Quota::new().guarantees(parse("cpus:16")).lend(true),
        )
        .unwrap();
    let launch_all = |stage: &mut Stage, round| -> Vec<_> {
        let offers = stage.offers().into_iter().map(|offer| {
            let task = Task::new(name("task", round), offer.fills()[0].resources().clone())
                .group(name("group", round));
            stage
                .allocator
                .accept(offer.id(), Accept::new().launch(task), stage.now)
                .unwrap()
                .tasks()[0]
        });
        offers.collect()
    };

    Meter::Counter.assert_flat(4000, |round| {
        let small = |count| Request::new(name("small", round), parse("cpus:5"), count);
        stage
            .allocator
            .request(guest, &guest_role, small(2))
            .unwrap();
        assert_eq!(launch_all(&mut stage, round).len(), 2);
        let large = Request::new(name("large", round), parse("cpus:8"), 2)
            .gang(true)
            .hold(true);
        stage
            .allocator
            .request(
                owner,
                &owner_role,
                large.constraints((!Constraint::exists("slow")).into()),
            )
            .unwrap();
        stage
            .allocator
            .request(
                guest,
                &guest_role,
                Request::new(name("tiny", round), parse("cpus:1"), 1),
            )
            .unwrap();
        assert_eq!(
            (stage.offers().len(), stage.allocator.stats().holds),
            (0, 1)
        );

        let advice = stage.allocator.reclaim(stage.now).remove(0);
        stage.allocator.commit(&advice, stage.now).unwrap();
        for victim in advice.victims() {
            stage.allocator.release(victim.id()).unwrap();
        }
        let gang = launch_all(&mut stage, round);
        assert_eq!(gang.len(), 2);
        stage
            .allocator
            .request(
                guest,
                &guest_role,
                Request::new(name("tiny", round), parse("cpus:1"), 0),
            )
            .unwrap();
        for task in gang {
            stage.allocator.release(task).unwrap();
        }
    });
    assert_eq!(
        (
            stage.allocator.stats().requests,
            stage.allocator.stats().timers
        ),
        (0, 0)
    );
}

pub(crate) fn a_cluster_that_shrinks_gives_its_heap_back() {
    let meter = Meter::Counter;
    let mut stage = Stage::new(Config::default());
    let before = meter.live();
    let agents = stage.add_agents(0..20_000);
    let frameworks = Vec::from_iter(
        (0..2000)
            .map(|number| stage.add_framework(&name("web", number), &name("eng/team", number))),
    );
    stage.decline_all(YEAR);
    for offer in stage.offers() {
        stage
            .allocator
            .accept(
                offer.id(),
                Accept::new().task(0, parse("cpus:1")),
                stage.now,
            )
            .unwrap();
    }
    stage.offers();
    let peak = meter.live() - before;

    for agent in agents {
        stage.allocator.remove_agent(agent).unwrap();
    }
    for framework in frameworks {
        stage.allocator.remove_framework(framework).unwrap();
    }
    stage.offers();
    let kept = meter.live() - before;
    println!("the cluster took {peak} bytes, and {kept} were left once it was gone");
    assert_eq!(stage.allocator.stats(), Stats::default());
    // The root of the role tree keeps a first and a spare page of two tables alive.
    assert!(kept <= peak / 100);
}

pub(crate) fn the_mix_of_ever_new_kinds_of_task_is_bounded() {
    let mut stage = Stage::new(Config::default());
    stage.add_agents(0..2);
    let role: Role = parse("eng");
    let framework = Framework::new("f").role(role.clone()).on_request(true);
    let framework = stage.allocator.add_framework(framework).unwrap();
    Meter::Counter.assert_flat(12_000, |round| {
        // Names of one length, so that each kind is as large as the one that it replaces.
        let constraint = Constraint::exists(&format!("pool-{round:08}"));
        for count in [2, 0] {
            let request = Request::new("job", parse("cpus:1"), count);
            let request = request.constraints(constraint.clone().into());
            stage.allocator.request(framework, &role, request).unwrap();
            assert!(stage.offers().is_empty());
        }
    });
}
