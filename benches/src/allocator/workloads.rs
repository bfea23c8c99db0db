//! The everyday workloads, at any size.

use std::collections::HashSet;
use std::hint::black_box;
use std::time::Duration;

use offerwheel::{Quantities, Quota, Request};

use super::cluster::{Cluster, ROUND, YEAR};
use super::setup::{Setup, TASKS_PER_AGENT, parse};
use crate::Stopwatch;

/// Tasks that end in a round of churn.
pub(super) const TURNOVER: usize = 400;
/// Rounds in a run of [`expire`].
pub const EXPIRE_ROUNDS: usize = 12;
/// How long [`expire`] declines for.
pub const EXPIRE_REFUSAL: Duration = Duration::from_millis(4_500);

/// Adds the agents, from parsed resources. An operation is an agent.
pub(super) fn register(setup: Setup, watch: &Stopwatch) {
    let mut cluster = Cluster::without_agents(setup, watch);
    let agents = cluster.next_agents(setup.agents);
    watch.time(setup.agents, || {
        for agent in agents {
            cluster.add_agent(agent);
        }
    });
    assert_eq!(cluster.allocator().stats().agents, setup.agents);
}

/// Every framework declines every agent for a year. An operation is a round.
pub fn decline(setup: Setup, watch: &Stopwatch) {
    let (mut cluster, rounds) = (Cluster::new(setup, watch), setup.frameworks);
    watch.time(rounds, || {
        cluster.decline_rounds(rounds, setup.agents, YEAR);
    });
    assert_eq!(cluster.allocator().stats().filters, rounds * setup.agents);
}

/// The cycle after [`decline`], which finds nothing to offer.
pub fn settle(setup: Setup, watch: &Stopwatch) {
    let mut cluster = declined(setup, setup.frameworks, watch);
    watch.time(1, || cluster.decline_rounds(1, 0, YEAR));
}

/// The cycles after [`settle`].
pub fn idle(setup: Setup, watch: &Stopwatch) {
    const CYCLES: usize = 100_000;
    let mut cluster = declined(setup, setup.frameworks, watch);
    cluster.decline_rounds(1, 0, YEAR);
    watch.time(CYCLES, || {
        for _ in 0..CYCLES {
            black_box(&mut cluster).decline_rounds(1, 0, YEAR);
        }
    });
}

/// Revives every framework after some rounds of declines. An operation is a filter.
pub(super) fn revive(setup: Setup, rounds: usize, watch: &Stopwatch) {
    let mut cluster = declined(setup, rounds, watch);
    let frameworks = cluster.frameworks.clone();
    watch.time(rounds * setup.agents, || {
        for framework in frameworks {
            cluster.call(|allocator| allocator.revive(framework));
        }
    });
    assert_eq!(cluster.allocator().stats().timers, 0);
    cluster.decline_rounds(1, setup.agents, Duration::ZERO);
}

/// Removes every framework after some rounds of declines. An operation is a filter.
pub(super) fn remove_frameworks(setup: Setup, rounds: usize, watch: &Stopwatch) {
    let mut cluster = declined(setup, rounds, watch);
    let frameworks = std::mem::take(&mut cluster.frameworks);
    watch.time(rounds * setup.agents, || {
        for framework in frameworks {
            cluster.call(|allocator| allocator.remove_framework(framework));
        }
    });
    let left = cluster.allocator().stats();
    assert_eq!((left.frameworks, left.timers), (0, 0));
}

/// Removes every agent, each with four filters. An operation is an agent.
pub(super) fn remove_agents(setup: Setup, watch: &Stopwatch) {
    let mut cluster = declined(setup, 4, watch);
    let agents = std::mem::take(&mut cluster.agents);
    watch.time(setup.agents, || {
        for agent in agents {
            cluster.call(|allocator| allocator.remove_agent(agent));
        }
    });
    let left = cluster.allocator().stats();
    assert_eq!((left.agents, left.timers), (0, 0));
}

/// Twelve rounds in which every offer is declined for 4.5 s. An operation is a round.
pub fn expire(setup: Setup, watch: &Stopwatch) {
    expire_counting(setup, 1, watch);
}

/// Like [`expire`], but a framework reads all of an offer before it declines.
pub(super) fn expire_reading(setup: Setup, watch: &Stopwatch) {
    let mut cluster = Cluster::new(setup, watch);
    let read_and_decline = |cluster: &mut Cluster<'_>, offer: &offerwheel::Offer| {
        black_box((
            offer.agent(),
            offer.framework(),
            offer.role().as_str().as_bytes()[0],
        ));
        for name in ["cpus", "mem", "disk", "ports"] {
            black_box(offer.resources().amount(name));
        }
        cluster.decline(offer, EXPIRE_REFUSAL);
    };
    watch.time(EXPIRE_ROUNDS, || {
        for _ in 0..EXPIRE_ROUNDS {
            assert_eq!(cluster.round(read_and_decline), setup.agents);
        }
    });
}

/// Like [`expire`], but an operation is an offer.
pub(super) fn expire_by_offer(setup: Setup, watch: &Stopwatch) {
    expire_counting(setup, setup.agents, watch);
}

/// Each role is guaranteed 50% and limited to 90% of an equal split, and every offer is declined
/// with no filter. An operation is a round.
pub(super) fn quota(setup: Setup, watch: &Stopwatch) {
    const ROUNDS: usize = 12;
    let mut cluster = Cluster::new(setup, watch);
    let split = setup.agents / setup.roles;
    let quota = Quota::new()
        .guarantees(cpus_and_mem_of(split / 2))
        .limits(cpus_and_mem_of(split * 9 / 10));
    for role in cluster.roles.clone() {
        cluster.call(|allocator| allocator.set_quota(&role, quota.clone()));
    }
    watch.time(ROUNDS, || {
        cluster.decline_rounds(ROUNDS, setup.agents * 9 / 10, Duration::ZERO);
    });
}

/// In a full cluster, 400 tasks end and their room is filled again. An operation is a round.
pub(super) fn churn(setup: Setup, watch: &Stopwatch) {
    let mut cluster = full(setup, watch);
    // Until the filters from filling the cluster have ended.
    for _ in 0..8 {
        churn_round(&mut cluster, &Stopwatch::default());
    }
    for _ in 0..50 {
        churn_round(&mut cluster, watch);
    }
}

/// What is timed of [`requests`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Span {
    Cycle,
    CycleAndAccepts,
}

/// The frameworks ask for 100 tasks an agent, which fills the cluster. An operation is a task.
pub(super) fn requests(setup: Setup, span: Span, watch: &Stopwatch) {
    let tasks = 100 * setup.agents;
    let nobody = Setup {
        frameworks: 0,
        ..setup
    };
    let mut cluster = Cluster::new(nobody, watch);
    for index in 0..setup.frameworks {
        cluster.add_framework(|framework| framework.on_request(true));
        let framework = cluster.frameworks[index];
        let role = cluster.roles[index % setup.roles].clone();
        let count = (tasks / setup.frameworks) as u64;
        let request = Request::new("workers", parse("cpus:0.24;mem:960"), count);
        cluster.call(|allocator| allocator.request(framework, &role, request));
    }
    watch.time(tasks, || {
        cluster.cycle_at(cluster.now() + ROUND);
        if span == Span::CycleAndAccepts {
            cluster.answer_offers(Cluster::launch_requested);
        }
    });
    cluster.answer_offers(Cluster::launch_requested);
    assert_eq!(cluster.allocator().stats().tasks, tasks);
}

/// A cluster in which every agent has been declined for a year by `rounds` frameworks.
pub(super) fn declined(setup: Setup, rounds: usize, watch: &Stopwatch) -> Cluster<'_> {
    let mut cluster = Cluster::new(setup, watch);
    cluster.decline_rounds(rounds, setup.agents, YEAR);
    assert_eq!(cluster.allocator().stats().filters, rounds * setup.agents);
    cluster
}

/// A cluster in which every agent is full of tasks.
pub(super) fn full(setup: Setup, watch: &Stopwatch) -> Cluster<'_> {
    let mut cluster = Cluster::new(setup, watch);
    assert_eq!(cluster.round(Cluster::fill), setup.agents);
    assert_eq!(cluster.tasks.len(), TASKS_PER_AGENT * setup.agents);
    cluster
}

pub(super) fn churn_round(cluster: &mut Cluster<'_>, watch: &Stopwatch) {
    let tasks = cluster.tasks.len();
    let mut freed = Vec::with_capacity(TURNOVER);
    let offers = watch.time(1, || {
        freed.extend((0..TURNOVER).map(|_| cluster.release_any()));
        cluster.round(Cluster::fill)
    });
    assert_eq!(offers, freed.iter().collect::<HashSet<_>>().len());
    assert_eq!(cluster.tasks.len(), tasks);
}

pub(super) fn cpus_and_mem_of(agents: usize) -> Quantities {
    parse(&format!("cpus:{};mem:{}", 24 * agents, 98_304 * agents))
}

fn expire_counting(setup: Setup, operations_per_round: usize, watch: &Stopwatch) {
    let mut cluster = Cluster::new(setup, watch);
    watch.time(EXPIRE_ROUNDS * operations_per_round, || {
        cluster.decline_rounds(EXPIRE_ROUNDS, setup.agents, EXPIRE_REFUSAL);
    });
    // Only those of the last five rounds are left.
    assert_eq!(cluster.allocator().stats().filters, 5 * setup.agents);
}
