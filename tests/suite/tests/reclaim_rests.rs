//! Following reclaim's advice comes to rest, even when every victim asks to run again.

use std::collections::BTreeMap;
use std::time::Duration;

use offerwheel::{
    Accept, Advice, Agent, Allocator, Config, Event, Fairness, Framework, FrameworkId, Policy,
    Quota, Request, Result, Role, Task, Time,
};
use proptest::prelude::*;
use proptest::sample::select;

use crate::seeded::seeded;

/// Far more preemptions than the at most 64 tasks of a world could need.
const PATIENCE: usize = 200;

const ROLES: &[&str] = &["a", "b", "c", "a/x", "a/y", "b/x"];

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn following_advice_comes_to_rest(world in world()) {
        let mut cluster = Cluster::new(&world)?;
        for tenant in &world.tenants {
            cluster.join(tenant)?;
            prop_assert!(cluster.follow_advice()? < PATIENCE, "no rest in {:?}", world);
        }
    }
}

#[test]
fn a_newcomer_gets_half_and_then_nothing_more_is_advised() -> Result<()> {
    let tenant = |role| Tenant {
        role,
        shape: "cpus:1",
        count: 8,
        gang: false,
        hold: false,
        may_preempt: true,
    };
    let mut cluster = Cluster::new(&World {
        agents: vec!["cpus:8"],
        ..World::default()
    })?;
    cluster.join(&tenant("a"))?;
    cluster.join(&tenant("b"))?;
    assert_eq!(cluster.follow_advice()?, 4);
    assert!(
        cluster
            .allocator
            .frameworks()
            .all(|framework| framework.tasks().count() == 4)
    );
    Ok(())
}

#[test]
fn a_guarantee_of_memory_does_not_keep_cpus_changing_hands() -> Result<()> {
    let world = World {
        agents: vec!["cpus:8;mem:8"; 2],
        guarantees: vec![("a", "mem:4", false)],
        ..World::default()
    };
    assert_rest_after_each_joins(
        &world,
        &[
            ("b", "cpus:1", 6),
            ("a/x", "cpus:3;mem:1", 3),
            ("a", "cpus:1", 2),
        ],
    )
}

#[test]
fn memory_does_not_go_round_between_a_role_and_its_child() -> Result<()> {
    let world = World {
        agents: vec!["cpus:4;mem:4", "cpus:8;mem:8"],
        ..World::default()
    };
    assert_rest_after_each_joins(
        &world,
        &[
            ("a/x", "mem:2", 1),
            ("a/x", "cpus:3;mem:1", 3),
            ("a", "cpus:1;mem:3", 3),
        ],
    )
}

/// Each tenant is a role, a shape and a count.
fn assert_rest_after_each_joins(
    world: &World,
    tenants: &[(&'static str, &'static str, u64)],
) -> Result<()> {
    let mut cluster = Cluster::new(world)?;
    for &(role, shape, count) in tenants {
        cluster.join(&Tenant {
            role,
            shape,
            count,
            gang: false,
            hold: false,
            may_preempt: true,
        })?;
        assert!(cluster.follow_advice()? < PATIENCE);
    }
    Ok(())
}

#[derive(Clone, Debug, Default)]
struct World {
    hdrf: bool,
    agents: Vec<&'static str>,
    weights: Vec<(&'static str, f64)>,
    tiers: BTreeMap<&'static str, i32>,
    guarantees: Vec<(&'static str, &'static str, bool)>,
    tenants: Vec<Tenant>,
}

#[derive(Clone, Debug)]
struct Tenant {
    role: &'static str,
    shape: &'static str,
    count: u64,
    gang: bool,
    hold: bool,
    may_preempt: bool,
}

fn world() -> impl Strategy<Value = World> {
    use prop::bool::weighted;
    use prop::collection::{btree_map, vec};

    let shapes = &[
        "cpus:1",
        "cpus:2",
        "cpus:1;mem:3",
        "cpus:3;mem:1",
        "mem:2",
        "cpus:4",
        "cpus:1;licence:1",
        "mem:1;licence:2",
    ][..];
    let tenant = (
        select(ROLES),
        select(shapes),
        1..10u64,
        weighted(0.2),
        weighted(0.2),
        weighted(0.85),
    )
        .prop_map(|(role, shape, count, gang, hold, may_preempt)| Tenant {
            role,
            shape,
            count,
            gang,
            hold,
            may_preempt,
        });
    let agents = vec(
        select(&["cpus:4;mem:4", "cpus:8;mem:8", "cpus:3;mem:9"][..]),
        1..5,
    );
    let weights = vec((select(ROLES), select(&[0.5, 2.0, 3.0][..])), 0..3);
    let tiers = btree_map(select(ROLES), -1..3, 0..4);
    let amounts = select(&["cpus:2", "cpus:5", "mem:4", "cpus:3;mem:3", "licence:2"][..]);
    let guarantees = vec((select(ROLES), amounts, any::<bool>()), 0..4);
    (
        weighted(0.3),
        agents,
        weights,
        tiers,
        guarantees,
        vec(tenant, 2..6),
    )
        .prop_map(
            |(hdrf, agents, weights, tiers, guarantees, tenants)| World {
                hdrf,
                agents,
                weights,
                tiers,
                guarantees,
                tenants,
            },
        )
}

/// An allocator with a scheduler that launches whatever it is offered.
struct Cluster {
    allocator: Allocator,
    tenants: Vec<(FrameworkId, Tenant)>,
    launched: u64,
}

impl Cluster {
    fn new(world: &World) -> Result<Self> {
        let fairness = if world.hdrf {
            Fairness::Hdrf
        } else {
            Fairness::Drf
        };
        let mut allocator = Allocator::new(Config::default().fairness(fairness));
        for (index, resources) in world.agents.iter().enumerate() {
            allocator.add_agent(Agent::new(format!("m{index}"), resources.parse()?))?;
        }
        allocator.set_pool("licence:5".parse()?)?;
        let mut policy = Policy::new();
        for (role, &tier) in &world.tiers {
            policy = policy.tier(role.parse()?, tier);
        }
        allocator.set_policy(policy)?;
        for (role, weight) in &world.weights {
            allocator.set_weight(&role.parse()?, *weight)?;
        }
        for (role, amounts, lend) in &world.guarantees {
            allocator.set_quota(
                &role.parse()?,
                Quota::new().guarantees(amounts.parse()?).lend(*lend),
            )?;
        }
        Ok(Self {
            allocator,
            tenants: Vec::new(),
            launched: 0,
        })
    }

    fn join(&mut self, tenant: &Tenant) -> Result<()> {
        let framework = Framework::new(format!("f{}", self.tenants.len())).on_request(true);
        let id = self
            .allocator
            .add_framework(framework.role(tenant.role.parse()?))?;
        self.tenants.push((id, tenant.clone()));
        self.cycle()
    }

    /// Commits all advice and ends its victims, until there is none. Counts the victims.
    fn follow_advice(&mut self) -> Result<usize> {
        let mut ended = 0;
        while ended < PATIENCE {
            let all = self.allocator.reclaim(Time::ZERO);
            if all.is_empty() {
                break;
            }
            for advice in &all {
                self.allocator.commit(advice, Time::ZERO)?;
            }
            for victim in all.iter().flat_map(Advice::victims) {
                self.allocator.release(victim.id())?;
                ended += 1;
            }
            self.cycle()?;
        }
        Ok(ended)
    }

    /// Asks for every task that is not running, and launches what a cycle offers.
    fn cycle(&mut self) -> Result<()> {
        for (id, tenant) in &self.tenants {
            let running = self
                .allocator
                .tasks()
                .filter(|task| task.framework() == *id)
                .count();
            let request = Request::new("job", tenant.shape.parse()?, tenant.count - running as u64)
                .may_preempt(tenant.may_preempt);
            let role: Role = tenant.role.parse()?;
            self.allocator
                .request(*id, &role, request.gang(tenant.gang).hold(tenant.hold))?;
        }
        self.allocator.allocate(Time::ZERO);
        while let Some(Event::Offer(offer)) = self.allocator.poll_event() {
            let is_gang = self
                .tenants
                .iter()
                .any(|(id, t)| *id == offer.framework() && t.gang);
            let mut accept = Accept::new().refuse_rest(Duration::ZERO);
            for fill in offer.fills() {
                for _ in 0..fill.count() {
                    self.launched += 1;
                    let task = Task::new(self.launched, fill.resources().clone());
                    accept = accept.launch(if is_gang { task.group("job") } else { task });
                }
            }
            self.allocator.accept(offer.id(), accept, Time::ZERO)?;
        }
        Ok(())
    }
}
