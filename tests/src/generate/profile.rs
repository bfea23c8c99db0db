//! Which features a run uses, and how large its world is.

use super::dice::Dice;
use super::feature::Feature::{self, *};
use super::generator::Generator;
use crate::driver::{Failure, Script, Seen};

/// The features that the widest profiles draw from.
const MIXABLE: &[Feature] = &[
    Plain,
    Churn,
    Tree,
    Weights,
    Quota,
    Lending,
    Disks,
    Reservations,
    Revocable,
    Ports,
    Placement,
    MinimumSizes,
    Maintenance,
    Recovery,
    Timeouts,
    Requests,
    Gangs,
    Holds,
    Hdrf,
    Reclaim,
    Priorities,
    Parts,
    Domains,
    Taints,
    AvoidUnused,
    Wholesale,
    Services,
    PastUse,
    Tiers,
    Sweeps,
    LaterStarts,
    Pool,
    Resizing,
];

/// A kind of world to test in.
#[derive(Clone, Copy, Debug)]
pub struct Profile {
    always: &'static [Feature],
    /// Each of these is in about half of the runs.
    sometimes: &'static [Feature],
    /// The features of `sometimes` that this profile leaves out.
    except: &'static [Feature],
    pub(super) agents: usize,
    pub(super) frameworks: usize,
}

impl Profile {
    /// Plain offers with filters, timeouts, constraints and maintenance.
    pub const OFFERS: Self = Self::small(
        &[Plain, Churn, Mistakes],
        &[
            Tree,
            Weights,
            Revocable,
            Ports,
            Placement,
            MinimumSizes,
            Maintenance,
            Timeouts,
        ],
    );
    /// Guarantees and limits in a tree.
    pub const QUOTA: Self = Self::small(
        &[Plain, Tree, Quota],
        &[
            Churn,
            Weights,
            Lending,
            MinimumSizes,
            Recovery,
            Timeouts,
            Revocable,
        ],
    );
    /// Disks, reservations and volumes, under quota.
    pub const STORAGE: Self = Self::small(
        &[Plain, Tree, Disks],
        &[
            Churn,
            Mistakes,
            Quota,
            Reservations,
            MinimumSizes,
            Lending,
            Requests,
        ],
    );
    /// Requests and gangs, beside plain offers or alone.
    pub const REQUESTS: Self = Self::small(
        &[Requests, Gangs],
        &[
            Plain, Churn, Mistakes, Tree, Weights, Quota, Lending, Placement, Ports, Timeouts,
        ],
    );
    /// Holds, and what competes with them.
    pub const HOLDS: Self = Self::small(
        &[Requests, Holds],
        &[
            Plain, Churn, Gangs, Tree, Quota, Lending, Placement, Timeouts, Priorities,
        ],
    );
    /// Hierarchical DRF.
    pub const HDRF: Self = Self {
        frameworks: 5,
        ..Self::small(
            &[Hdrf, Tree, Requests],
            &[Plain, Churn, Weights, Quota, Gangs, Holds, Ports],
        )
    };
    /// Advice, and the holds that committing it pins.
    pub const RECLAIM: Self = Self::small(
        &[Requests, Reclaim],
        &[
            Plain, Churn, Tree, Weights, Quota, Lending, Gangs, Holds, Revocable,
        ],
    );
    /// Advice for jobs of every kind, in a tree with guarantees.
    pub const RECLAIM_JOBS: Self = Self::small(
        &[Requests, Reclaim, Tree, Quota, Lending, Priorities, Gangs],
        &[
            Plain, Churn, Weights, Holds, Hdrf, Parts, Domains, Taints, Ports, Durations, PastUse,
        ],
    );
    /// A deep queue of requests that are much alike.
    pub const CROWDED: Self = Self {
        agents: 6,
        frameworks: 5,
        ..Self::small(
            &[Requests, Crowd, Tree],
            &[
                Plain,
                Churn,
                Weights,
                Quota,
                Lending,
                Gangs,
                Holds,
                Hdrf,
                Priorities,
                Parts,
                Domains,
                Taints,
                AvoidUnused,
            ],
        )
    };
    /// Priorities, parts and domains, on agents in racks and zones.
    pub const JOBS: Self = Self {
        agents: 6,
        frameworks: 3,
        ..Self::small(
            &[Requests, Gangs, Holds, Priorities, Parts, Domains],
            &[
                Plain,
                Churn,
                Mistakes,
                Tree,
                Quota,
                Lending,
                Reservations,
                Ports,
                Placement,
                Hdrf,
                Reclaim,
                Taints,
                AvoidUnused,
                Wholesale,
            ],
        )
    };
    /// Tainted agents beside guarantees.
    pub const TAINTS: Self = Self::small(
        &[Taints, Quota, Requests],
        &[
            Plain, Churn, Tree, Lending, Gangs, Holds, Hdrf, Reclaim, Parts, Wholesale,
        ],
    );
    /// Bookings, and the tasks that are backfilled around them.
    pub const BACKFILL: Self = Self {
        agents: 3,
        ..Self::small(
            &[Requests, Gangs, Holds, Durations],
            &[
                Plain,
                Churn,
                Tree,
                Maintenance,
                Priorities,
                Parts,
                Domains,
                AvoidUnused,
                Timeouts,
                Hdrf,
            ],
        )
    };
    /// Bookings under limits and beside guarantees.
    pub const KEPT_QUOTA: Self = Self {
        agents: 3,
        ..Self::small(
            &[Requests, Holds, Durations, Tree, Quota],
            &[Plain, Churn, Gangs, Lending, Taints, Hdrf],
        )
    };
    /// Holds that wait for minutes beside tasks that do not end.
    pub const SERVICES: Self = Self::small(
        &[Requests, Holds, Services],
        &[Churn, Gangs, Parts, Domains],
    );
    /// An order that remembers what tasks have held.
    pub const PAST_USE: Self = Self::small(
        &[PastUse, Tree, Requests],
        &[
            Plain,
            Churn,
            Mistakes,
            Weights,
            Quota,
            Hdrf,
            Holds,
            Reservations,
            Revocable,
        ],
    );
    /// All that concerns time, with any mixture of the other features but reclaim.
    pub const TIME: Self = Self {
        except: &[Requests, Holds, Reclaim],
        ..Self::small(&[Mistakes, Requests, Holds, Durations], MIXABLE)
    };
    /// Single gpus, in plain offers and in fills.
    pub const DEVICES: Self = Self {
        agents: 3,
        ..Self::small(
            &[Devices, Requests, Churn],
            &[
                Plain, Mistakes, Gangs, Parts, Domains, Tree, Quota, Lending, Hdrf, Wholesale,
                Timeouts,
            ],
        )
    };
    /// Holds and advice on single gpus.
    pub const CONTESTED_DEVICES: Self = Self {
        agents: 3,
        ..Self::small(
            &[Devices, Requests, Gangs, Holds, Reclaim],
            &[
                Plain, Churn, Parts, Tree, Quota, Lending, Priorities, Durations,
            ],
        )
    };
    /// Requests that can be served in several ways.
    pub const ALTERNATIVES: Self = Self {
        agents: 3,
        ..Self::small(
            &[Alternatives, Devices, Requests, Gangs],
            &[
                Plain, Churn, Mistakes, Parts, Placement, Quota, Holds, Priorities, Durations,
            ],
        )
    };
    /// Advice for requests with alternatives.
    pub const RECLAIM_ALTERNATIVES: Self = Self {
        agents: 3,
        ..Self::small(
            &[Alternatives, Devices, Requests, Gangs, Reclaim],
            &[Plain, Churn, Parts, Tree, Quota, Lending, Holds, Priorities],
        )
    };
    /// Tiers, sweeps, windows, a pool and resizing, all at once.
    pub const SHARING: Self = Self {
        agents: 3,
        ..Self::small(
            &[
                Requests,
                Gangs,
                Holds,
                Durations,
                Tiers,
                Sweeps,
                LaterStarts,
                Pool,
                Resizing,
            ],
            &[
                Plain, Churn, Mistakes, Tree, Weights, Quota, Lending, Hdrf, Reclaim, Devices,
                Priorities, Parts, Taints, Wholesale, PastUse,
            ],
        )
    };

    /// One subscription that piles up filters on one agent.
    pub const FRAGMENTS: Self = Self {
        agents: 1,
        frameworks: 1,
        ..Self::small(&[Plain, Fragments], &[])
    };
    /// More agents and subscriptions than fit one machine word of bits.
    pub const WIDE: Self = Self {
        agents: 70,
        frameworks: 50,
        ..Self::small(&[Plain, Tree, Churn], &[Requests, Placement])
    };
    /// A deep queue on so many agents that searches step over chunks.
    pub const LARGE: Self = Self {
        agents: 150,
        frameworks: 6,
        ..Self::small(
            &[Requests, Crowd, Tree, Gangs, Holds],
            &[Churn, Quota, Durations, Reclaim],
        )
    };
    /// Any mixture of features, those of time aside.
    pub const EVERYTHING: Self = Self {
        except: &[Services, PastUse],
        ..Self::small(&[Mistakes], MIXABLE)
    };
    /// Any mixture of features, those of time aside, on a single agent.
    pub const ONE_AGENT: Self = Self {
        agents: 1,
        ..Self::EVERYTHING
    };

    /// Every profile whose world is small.
    pub const SMALL: &[Self] = &[
        Self::EVERYTHING,
        Self::OFFERS,
        Self::QUOTA,
        Self::STORAGE,
        Self::REQUESTS,
        Self::HOLDS,
        Self::HDRF,
        Self::RECLAIM,
        Self::RECLAIM_JOBS,
        Self::CROWDED,
        Self::JOBS,
        Self::TAINTS,
        Self::BACKFILL,
        Self::KEPT_QUOTA,
        Self::SERVICES,
        Self::PAST_USE,
        Self::TIME,
        Self::DEVICES,
        Self::CONTESTED_DEVICES,
        Self::ALTERNATIVES,
        Self::RECLAIM_ALTERNATIVES,
        Self::SHARING,
        Self::FRAGMENTS,
        Self::ONE_AGENT,
    ];

    /// Makes up a script from `bytes`, and runs it as [`Script::run`] does.
    ///
    /// # Errors
    /// At the first check that fails.
    pub fn play(&self, bytes: &[u8]) -> Result<Seen, Failure> {
        let mut generator = Generator::new(self, bytes);
        Script::improvise(generator.settings().clone(), |pair| {
            generator.next(pair.allocator())
        })
    }

    /// The features of one run.
    pub(super) fn draw(&self, dice: &Dice<'_>) -> Vec<Feature> {
        let optional = self.sometimes.iter().filter(|it| !self.except.contains(it));
        let drawn = optional.chain(&[Reconfiguring]).filter(|_| dice.one_in(2));
        self.always.iter().chain(drawn).copied().collect()
    }

    const fn small(always: &'static [Feature], sometimes: &'static [Feature]) -> Self {
        Self {
            always,
            sometimes,
            except: &[],
            agents: 4,
            frameworks: 4,
        }
    }
}
