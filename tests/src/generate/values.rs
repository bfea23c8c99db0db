//! The arguments of calls, as far as they do not depend on the state.

use std::time::Duration;

use offerwheel::{
    AgentOrder, Attributes, BackfillOrder, Capability, Fairness, Quantities, ReclaimReason,
    Resources, Role,
};

use super::dice::Dice;
use super::feature::Feature::{self, *};
use crate::call::{
    ConstraintsSpec, FrameworkSpec, QuotaSpec, Settings, SubscriptionSpec, TaskSpec, TestSpec,
};

/// The shortest waits, and one that outlasts any clock.
const EXTREME_WAITS: [Duration; 3] = [
    Duration::ZERO,
    Duration::from_millis(1),
    Duration::from_secs(1 << 60),
];

const EXTREME_ITEMS: [&str; 3] = ["bytes:4e14", "cpus:0.001", "ids:[0-18446744073709551615]"];

/// Makes up one step.
pub(super) struct Author<'a> {
    pub(super) dice: Dice<'a>,
    pub(super) features: &'a [Feature],
    /// The most agents that the world has.
    pub(super) agents: usize,
    pub(super) frameworks: usize,
    pub(super) step: u64,
    /// Which names it uses. See `names.rs`.
    pub(super) round: u64,
}

impl Author<'_> {
    pub(super) fn has(&self, feature: Feature) -> bool {
        self.features.contains(&feature)
    }

    /// True one time in `odds`, in runs that have the feature.
    pub(super) fn uses(&self, feature: Feature, odds: usize) -> bool {
        self.has(feature) && self.dice.one_in(odds)
    }

    pub(super) fn errs(&self) -> bool {
        self.uses(Mistakes, 16)
    }

    /// One of `choices`, now and then, in runs that go to extremes.
    pub(super) fn extreme<T: Clone>(&self, choices: &[T]) -> Option<T> {
        self.uses(Extremes, 6).then(|| self.dice.pick(choices))
    }

    /// Whether a feature's setting is on. Where settings change, it is sometimes off.
    fn enables(&self, feature: Feature) -> bool {
        self.has(feature) && !self.uses(Reconfiguring, 3)
    }

    pub(super) fn settings(&self) -> Settings {
        use AgentOrder::{LeastWaste, Name, Pack, Shuffled, Spread};
        let seconds = |choices: &[u64]| Duration::from_secs(self.dice.pick(choices));
        let timeout = |choices: &[u64]| {
            self.extreme(&EXTREME_WAITS)
                .unwrap_or_else(|| seconds(choices))
        };
        let excluded = self
            .uses(Weights, 4)
            .then(|| self.name(self.dice.pick(&["mem", "cpus"])));
        Settings {
            agent_order: self
                .dice
                .pick(&[Name, Shuffled, Pack, Spread, LeastWaste, LeastWaste]),
            seed: self.dice.below(256) as u64,
            min_allocatable: self.minimum_sizes().unwrap_or_default(),
            fairness: if self.enables(Hdrf) {
                Fairness::Hdrf
            } else {
                Fairness::Drf
            },
            fairness_exclude: excluded.into_iter().collect(),
            filter_gpu_agents: self.uses(Placement, 2),
            region: self.region(),
            offer_timeout: self.enables(Timeouts).then(|| timeout(&[3, 10, 1])),
            hold_timeout: self.uses(Holds, 4).then(|| timeout(&[3600, 20, 4])),
            hold_after: self.enables(Holds).then(|| timeout(&[86_400, 5, 0, 1, 60])),
            hold_grace: timeout(&[300, 5, 0]),
            ending_timeout: (!self.dice.one_in(4)).then(|| timeout(&[3600, 5, 1])),
            avoid_unused: self.avoided(),
            max_holds: self
                .uses(Durations, 4)
                .then(|| self.dice.pick(&[1, 2, 1, 0])),
            backfill_order: if self.uses(Durations, 2) {
                BackfillOrder::Shortest
            } else {
                BackfillOrder::Fair
            },
            usage_half_life: self.enables(PastUse).then(|| seconds(&[10, 2, 60, 1000])),
            reclaim_for: self.uses(Reclaim, 5).then(|| {
                let all = [
                    ReclaimReason::Guarantee,
                    ReclaimReason::Fairness,
                    ReclaimReason::Priority,
                ];
                all.into_iter().filter(|_| !self.dice.one_in(3)).collect()
            }),
            min_runtime: Duration::from_secs(if self.uses(Reclaim, 6) { 2 } else { 0 }),
            has_devices: self.has(Devices) && !self.uses(Reconfiguring, 6),
        }
    }

    pub(super) fn role(&self) -> Role {
        if self.has(Tree) {
            self.parsed(&["a", "a/x", "a/x", "a/y", "a/y", "a/x/p", "b", "b/x", "a-b"])
        } else {
            self.parsed(&["a", "a", "b", "b", "c", "*"])
        }
    }

    pub(super) fn total(&self) -> Resources {
        if self.has(Fragments) {
            return self.parse("ports:[1-60]");
        }
        if self.uses(Churn, 32) {
            return Resources::default();
        }
        let mut items = vec![self.dice.pick(&[
            "cpus:4;mem:4",
            "cpus:4;mem:4",
            "cpus:4",
            "cpus:2;mem:6",
            "cpus:6;mem:2",
            "cpus:3;gpus:2",
            "cpus:1.5;mem:3",
            "gpus:4;mem:2",
        ])];
        if self.has(Devices) && !self.dice.one_in(6) {
            items = vec![self.dice.pick(&[
                "cpus:4;gpus:2",
                "cpus:4;gpus:4",
                "cpus:6;gpus:3",
                "cpus:3;gpus:1.5",
            ])];
        }
        let extras: [(Feature, usize, &[&str]); 8] = [
            (
                Disks,
                2,
                &[
                    "disk:2",
                    "disk[path=/p]:3",
                    "disk:1;disk[path=/p]:1;disk[path=/o]:2",
                ],
            ),
            (
                Disks,
                2,
                &["disk[mount=/m]:3", "disk[mount=/m]:4;disk[mount=/n]:2"],
            ),
            (Disks, 3, &["disk[mount=/k]:1", "disk[mount=/k]:5"]),
            (
                Reservations,
                2,
                &[
                    "cpus(a):2",
                    "cpus(a,a/x):1;mem(b):2",
                    "disk(a):4",
                    "cpus(a=l):1",
                ],
            ),
            (
                Reservations,
                3,
                &[
                    "disk(a)[volume=v,shared]:2",
                    "disk(a/x)[mount=/r,volume=w]:3",
                ],
            ),
            (
                Revocable,
                2,
                &["cpus[revocable]:2", "cpus[revocable]:1;mem[revocable]:2"],
            ),
            (Ports, 2, &["ports:[1-4]", "ports:[1-2];nics:{e,f}"]),
            (Mistakes, 8, &["odd:1", "odd:[1-2]", "odd:{e}"]),
        ];
        for (feature, odds, choices) in extras {
            if self.uses(feature, odds) {
                items.push(self.dice.pick(choices));
            }
        }
        items.extend((self.has(Pool) && self.errs()).then_some("seat:2"));
        items.extend(self.extreme(&EXTREME_ITEMS));
        self.parse(&items.join(";"))
    }

    pub(super) fn attributes(&self) -> Attributes {
        if self.has(Crowd) {
            self.parsed(&[
                "rack:1;zone:z1",
                "rack:1;zone:z2",
                "rack:2;zone:z1",
                "rack:3;zone:z2",
                "rack:2",
                "",
            ])
        } else if self.has(Domains) {
            self.location()
        } else if self.has(Placement) {
            self.parsed(&["", "rack:1", "rack:2"])
        } else {
            Attributes::default()
        }
    }

    pub(super) fn region(&self) -> Option<String> {
        self.uses(Placement, 2)
            .then(|| self.name(self.dice.pick(&["here", "here", "there"])))
    }

    pub(super) fn framework(&self, name: String) -> FrameworkSpec {
        let count = if self.has(Fragments) || self.has(Crowd) {
            1
        } else {
            self.dice.pick(&[1, 1, 1, 1, 2, 2, 3])
        };
        let mut roles: Vec<SubscriptionSpec> = (0..count).map(|_| self.subscription()).collect();
        roles.sort_by(|a, b| a.role.cmp(&b.role));
        roles.dedup_by(|a, b| a.role == b.role);
        let capabilities = [
            (Placement, Capability::Gpu),
            (Placement, Capability::Remote),
            (Revocable, Capability::Revocable),
            (Reservations, Capability::Shared),
        ];
        let capabilities = (capabilities.into_iter())
            .filter(|(feature, _)| self.has(*feature) && !self.dice.one_in(3))
            .map(|(_, capability)| capability)
            .collect();
        let on_request = self.has(Requests) && !self.uses(Plain, 3);
        FrameworkSpec {
            name,
            roles,
            capabilities,
            on_request,
            tolerates: self.taints(3),
        }
    }

    pub(super) fn weight(&self) -> f64 {
        if self.errs() {
            self.dice.pick(&[0.0, f64::NAN, 1e10])
        } else {
            self.extreme(&[1e-6, 1e9])
                .unwrap_or_else(|| self.dice.pick(&[2.0, 1.0, 3.0, 0.5]))
        }
    }

    pub(super) fn quota(&self) -> QuotaSpec {
        let mut guarantees = vec!["", "cpus:2", "cpus:4", "cpus:1;mem:3", "cpus:7", "gpus:2"];
        let mut limits = vec![
            "",
            "",
            "",
            "cpus:4",
            "cpus:7;mem:4",
            "cpus:2",
            "mem:3;gpus:0",
        ];
        if self.has(Disks) {
            guarantees.extend(["disk:2", "disk:3", "disk:4;cpus:1", "disk:6", "disk:9"]);
            limits.extend(["disk:3", "disk:4", "disk:6"]);
        }
        if self.has(Pool) {
            guarantees.extend(["lic:1", "lic:2;cpus:2", "lic:3"]);
            limits.extend(["lic:1", "lic:3"]);
        }
        guarantees.extend(self.extreme(&["bytes:6e14"]));
        limits.extend(self.extreme(&["bytes:6e14"]));
        if self.errs() {
            guarantees = vec!["odd:1", "ports:1", "cpus:0"];
        }
        QuotaSpec {
            guarantees: self.parsed(&guarantees),
            limits: self.parsed(&limits),
            lend: self.uses(Lending, 2),
        }
    }

    pub(super) fn shape(&self) -> Resources {
        let mut shapes = vec![
            "cpus:1",
            "cpus:1",
            "cpus:1;mem:1",
            "cpus:2",
            "cpus:3",
            "cpus:4",
        ];
        shapes.extend(["mem:2", "gpus:1", "cpus:0.5;mem:2"]);
        if self.has(Devices) {
            shapes = vec![
                "gpus:1",
                "gpus:0.6",
                "cpus:1;gpus:0.3",
                "gpus:0.5",
                "cpus:1;gpus:2",
                "gpus:1.5",
                "cpus:2",
            ];
        }
        let extras: [(Feature, &[&str]); 4] = [
            (
                Disks,
                &["disk:1", "disk[mount=/m]:3", "cpus:1;disk[path=/p]:1"],
            ),
            (
                Reservations,
                &["cpus(a):1", "cpus:1;disk(a)[volume=v,shared]:2"],
            ),
            (Revocable, &["cpus[revocable]:1", "cpus[revocable]:1;mem:1"]),
            (Ports, &["cpus:1;ports:[1-2]", "nics:{e}"]),
        ];
        shapes.extend(
            extras
                .iter()
                .filter(|(feature, _)| self.has(*feature))
                .flat_map(|e| e.1),
        );
        if self.has(Crowd) {
            shapes = vec!["cpus:1", "cpus:1;mem:1", "cpus:2"];
        }
        if self.errs() {
            shapes = vec!["", "cpus(b/x):1", "odd:1", "odd:[1-1]"];
        }
        let shape = self
            .extreme(&EXTREME_ITEMS)
            .unwrap_or_else(|| self.dice.pick(&shapes));
        self.licensed(self.parse(shape), 3)
    }

    /// The `index`th task of this step.
    pub(super) fn task(&self, index: usize, resources: Resources) -> TaskSpec {
        TaskSpec {
            key: self.task_key(index),
            devices: self.device_ids(&resources),
            resources: self.licensed(resources, 8),
            preemptible: self.protects(8).then(|| self.dice.one_in(4)),
            group: self
                .uses(Reclaim, 6)
                .then(|| self.key(self.dice.below(2) as u64)),
            request: None,
            part: None,
            priority: self.uses(Priorities, 6).then(|| self.priority(&[0, 7])),
            duration: self.duration(),
        }
    }

    /// True one time in `odds`, in runs where it matters what is preemptible.
    pub(super) fn protects(&self, odds: usize) -> bool {
        (self.has(Reclaim) || self.has(Lending)) && self.dice.one_in(odds)
    }

    pub(super) fn task_key(&self, index: usize) -> u64 {
        self.key(self.step * 100 + index as u64)
    }

    pub(super) fn refusal(&self) -> Duration {
        let millis: &[u64] = match () {
            () if self.has(Fragments) => &[900_000, 900_000, 800_000, 700_000],
            () if self.has(Requests) => &[0, 0, 0, 5000, 1000, 3_600_000],
            () => &[0, 0, 5000, 5000, 1000, 1, 3_600_000, 3_600_000, u64::MAX],
        };
        Duration::from_millis(self.dice.pick(millis))
    }

    fn subscription(&self) -> SubscriptionSpec {
        SubscriptionSpec {
            role: self.role(),
            suppressed: self.uses(Churn, 10),
            min_allocatable: self.minimum_sizes(),
            constraints: self.constraints(),
        }
    }

    fn minimum_sizes(&self) -> Option<Vec<Quantities>> {
        let lists: [&[&str]; 6] = [
            &["cpus:2"],
            &["cpus:1;mem:1"],
            &["cpus:3", "mem:3"],
            &["disk:3"],
            &["ports:2"],
            &[],
        ];
        self.uses(MinimumSizes, 2).then(|| {
            self.dice
                .pick(&lists)
                .iter()
                .map(|s| self.parse(s))
                .collect()
        })
    }

    pub(super) fn constraints(&self) -> Option<ConstraintsSpec> {
        type Groups<'a> = &'a [&'a [(&'a str, &'static str, &'a str)]];
        let choices: &[Groups<'_>] = if self.uses(Crowd, 2) {
            // They are so few that many requests have equal ones.
            &[
                &[&[("rack", "equals", "1")]],
                &[&[("rack", "equals", "2"), ("zone", "equals", "z1")]],
                &[&[("rack", "equals", "1")], &[("zone", "equals", "z2")]],
                &[&[("rack", "not_equals", "1")]],
            ]
        } else if !self.has(Crowd) && self.uses(Placement, 3) {
            &[
                &[&[("rack", "equals", "1")]],
                &[&[("rack", "not_equals", "1")]],
                &[&[("rack", "exists", "")]],
                &[&[("rack", "matches", "2|r")]],
            ]
        } else {
            return None;
        };
        let test = |&(attribute, op, value)| TestSpec {
            attribute: self.name(attribute),
            op,
            value: self.name(value),
        };
        let groups = self.dice.pick(choices).iter();
        Some(ConstraintsSpec::new(
            groups
                .map(|group| group.iter().map(test).collect())
                .collect(),
        ))
    }
}
