//! Small clusters with nested tenants.

use proptest::bool::weighted;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

const ROLES: &[&str] = &["a", "b", "c", "a/x", "a/y", "b/x", "b/y", "a/x/p"];

/// Thousandths of cpus and of memory.
pub(super) type Size = [u64; 2];

#[derive(Clone, Debug, Default)]
pub(super) struct World {
    pub(super) hdrf: bool,
    /// Every other one is in the same rack.
    pub(super) agents: Vec<Size>,
    /// How many there are in the pool.
    pub(super) licences: u64,
    pub(super) weights: Vec<(&'static str, f64)>,
    pub(super) tiers: Vec<(&'static str, i32)>,
    pub(super) quotas: Vec<Bounds>,
    /// They join one after another.
    pub(super) tenants: Vec<(&'static str, Vec<Job>)>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Bounds {
    pub(super) role: &'static str,
    pub(super) guarantee: Size,
    /// How many it is guaranteed.
    pub(super) licences: u64,
    pub(super) lends: bool,
    pub(super) cpu_limit: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Job {
    pub(super) size: Size,
    /// For each task.
    pub(super) licences: u64,
    pub(super) count: u64,
    /// How many of its tasks must start together, if any must.
    pub(super) gang: Option<u64>,
    pub(super) hold: bool,
    pub(super) priority: i32,
    pub(super) within_rack: bool,
    pub(super) protected: bool,
    pub(super) never_preempts: bool,
    /// Its `not_before` never comes. With `hold`, it books a window.
    pub(super) is_early: bool,
}

impl World {
    fn jobs_mut(&mut self) -> impl Iterator<Item = &mut Job> {
        self.tenants.iter_mut().flat_map(|(_, jobs)| jobs)
    }
}

pub(super) fn worlds() -> impl Strategy<Value = World> {
    let plain = || prop_oneof![3 => any_world(), 3 => tight_world(), 1 => near_a_known_loop()];
    prop_oneof![
        2 => plain(),
        2 => with_tiers(with_restraint(plain())),
        1 => with_a_pool(with_restraint(plain())),
        2 => with_tiers(with_a_pool(with_restraint(plain()))),
    ]
}

fn with_tiers(worlds: impl Strategy<Value = World>) -> impl Strategy<Value = World> {
    let tiers = vec(select(&[0, 0, 0, 1, 1, 2, -1][..]), ROLES.len());
    (worlds, tiers).prop_map(|(world, tiers)| World {
        tiers: ROLES.iter().copied().zip(tiers).collect(),
        ..world
    })
}

/// Some jobs need licences, and some roles are guaranteed them.
fn with_a_pool(worlds: impl Strategy<Value = World>) -> impl Strategy<Value = World> {
    let amounts = || vec(select(&[0, 0, 1, 1, 2][..]), 8);
    (worlds, 1..7_u64, amounts(), amounts()).prop_map(|(mut world, size, needed, guaranteed)| {
        world.licences = size;
        for (job, licences) in world.jobs_mut().zip(needed) {
            job.licences = licences;
        }
        for (bounds, licences) in world.quotas.iter_mut().zip(guaranteed) {
            bounds.licences = licences;
        }
        world
    })
}

/// Some jobs may not preempt, and a few are not ready yet.
fn with_restraint(worlds: impl Strategy<Value = World>) -> impl Strategy<Value = World> {
    (worlds, vec((weighted(0.15), weighted(0.05)), 8)).prop_map(|(mut world, choices)| {
        for (job, (never_preempts, is_early)) in world.jobs_mut().zip(choices) {
            job.never_preempts = never_preempts;
            job.is_early = is_early;
        }
        world
    })
}

fn any_world() -> impl Strategy<Value = World> {
    let agents = vec(
        select(&[[4000, 4000], [8000, 8000], [3000, 9000], [8000, 16_000]][..]),
        1..5,
    );
    let weights = vec((select(ROLES), select(&[0.5, 2.0, 3.0][..])), 0..3);
    let guarantees = select(
        &[
            [2000, 0],
            [5000, 0],
            [0, 4000],
            [3000, 3000],
            [8000, 0],
            [0, 0],
        ][..],
    );
    let bounds = (
        select(ROLES),
        guarantees,
        weighted(0.7),
        option::weighted(0.25, 5..14_u64),
    );
    let bounds = bounds.prop_map(|(role, guarantee, lends, cpus)| Bounds {
        role,
        guarantee,
        lends,
        cpu_limit: cpus.map(|cpus| 1000 * cpus),
        ..Bounds::default()
    });
    let jobs = prop_oneof![2 => vec(jobs(), 1), 1 => vec(jobs(), 2..4)];
    (
        weighted(0.3),
        agents,
        weights,
        vec(bounds, 0..4),
        vec((select(ROLES), jobs), 2..6),
    )
        .prop_map(|(hdrf, agents, weights, quotas, tenants)| World {
            hdrf,
            agents,
            weights,
            quotas,
            tenants,
            ..World::default()
        })
}

/// Agents of a task or two, some without memory, and quota that binds. Here advice often names one
/// victim for room and another for quota, so that the order in which they end matters.
fn tight_world() -> impl Strategy<Value = World> {
    let roles = || select(&ROLES[..3]);
    let size =
        |most_mem: u64| (1..5_u64, 0..=most_mem).prop_map(|(cpus, mem)| [1000 * cpus, 1000 * mem]);
    let bounds = (roles(), 0..4_u64, any::<bool>(), option::of(3..6_u64));
    let bounds = bounds.prop_map(|(role, cpus, lends, limit)| Bounds {
        role,
        guarantee: [1000 * cpus, 0],
        lends,
        cpu_limit: limit.map(|cpus| 1000 * cpus),
        ..Bounds::default()
    });
    let jobs = (size(1), 1..3_u64, 0..2).prop_map(|(size, count, priority)| Job {
        size,
        count,
        priority,
        ..Job::default()
    });
    (
        any::<bool>(),
        vec(size(2), 2..5),
        vec(bounds, 1..4),
        vec((roles(), vec(jobs, 1..3)), 2..6),
    )
        .prop_map(|(hdrf, agents, quotas, tenants)| World {
            hdrf,
            agents,
            quotas,
            tenants,
            ..World::default()
        })
}

fn jobs() -> impl Strategy<Value = Job> {
    let sizes = &[
        [1000, 0],
        [2000, 0],
        [1000, 3000],
        [3000, 1000],
        [0, 2000],
        [4000, 0],
        [500, 6000],
        [2000, 2000],
    ][..];
    let gang = option::weighted(0.3, 1..10_u64);
    let priority = select(&[0, 0, 1, 2][..]);
    (
        select(sizes),
        1..10_u64,
        gang,
        weighted(0.2),
        priority,
        weighted(0.15),
        weighted(0.05),
    )
        .prop_map(
            |(size, count, gang, hold, priority, within_rack, protected)| Job {
                size,
                count,
                gang: gang.map(|least| least.min(count)),
                hold,
                priority,
                within_rack,
                protected,
                ..Job::default()
            },
        )
}

/// Three tenants that are much like those of [`known_loop`].
fn near_a_known_loop() -> impl Strategy<Value = World> {
    let job =
        |cpus: std::ops::Range<u64>, mem: std::ops::Range<u64>, count: std::ops::Range<u64>| {
            (cpus, mem, count).prop_map(|(cpus, mem, count)| Job {
                size: [500 * cpus, 1000 * mem],
                count,
                ..Job::default()
            })
        };
    let jobs = [
        job(1..3, 4..8, 4..12),
        job(2..6, 1..4, 1..4),
        job(2..6, 1..3, 6..16),
    ];
    (jobs, 1..4_usize, weighted(0.3)).prop_map(|(jobs, agents, hdrf)| World {
        hdrf,
        ..three_tenants(jobs, agents)
    })
}

/// These would trade tasks for ever if each move only had to look fair by itself.
pub(super) fn known_loop() -> World {
    let job = |size, count| Job {
        size,
        count,
        ..Job::default()
    };
    three_tenants(
        [
            job([500, 6000], 9),
            job([2000, 2000], 1),
            job([2000, 1000], 13),
        ],
        2,
    )
}

fn three_tenants(jobs: [Job; 3], agents: usize) -> World {
    World {
        agents: vec![[8000, 16_000]; agents],
        tenants: ["a/x", "a/y", "b/x"]
            .into_iter()
            .zip(jobs.map(|job| vec![job]))
            .collect(),
        ..World::default()
    }
}
