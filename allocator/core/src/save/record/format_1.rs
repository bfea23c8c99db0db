//! The records in which format 1 differs from today's, and how each becomes today's.

use std::time::Duration;

use serde::Deserialize;

use super::{
    AgentOrder, BackfillOrder, Fairness, Id, Key, Quantities, ReclaimReason, Ref, Slot, Slots,
    Table,
};
use crate::save::record as today;

/// Declares a record of format 1, and its conversion to today's. The fields before the `;` are
/// copied, and those after it are new or have changed.
macro_rules! record {
    ($name:ident $(<$a:lifetime>)? { $($(#[$meta:meta])? $field:ident: $type:ty,)+ }
        |$old:ident| { $($same:ident),+; $($new:ident: $value:expr),* }) => {
        #[derive(Deserialize)]
        pub(crate) struct $name $(<$a>)? { $($(#[$meta])? $field: $type,)+ }

        impl $(<$a>)? From<$name $(<$a>)?> for today::$name $(<$a>)? {
            fn from($old: $name $(<$a>)?) -> Self {
                Self { $($same: $old.$same,)+ $($new: $value,)* }
            }
        }
    };
}

record! {
    Origin<'a> {
        #[serde(borrow)] request: Key<'a>, part: Option<Key<'a>>, priority: i32, duration: Option<u64>,
        shape: Ref,
    }
    |old| { request, part, priority, duration, shape; preemptible: true, alternative: None, pooled: Vec::new() }
}

record! {
    Course {
        now: u64, last_cycle: u64, next_review: Option<u64>, next_refresh: Option<u64>, unsettled: bool,
        _has_durations: bool, cycles: u64, offers: u64, policy_edition: u64, filters_ended: [u64; 6],
    }
    |old| {
        now, last_cycle, next_review, next_refresh, unsettled, cycles, offers, policy_edition,
        filters_ended;
    }
}

record! {
    Role<'a> {
        path: &'a str, weight: f64, quota: Option<today::Quota<'a>>, departed_grants: u64,
        own_departed_grants: u64,
    }
    |old| { path, weight, quota, departed_grants, own_departed_grants; tier: 0, resource_seconds: Vec::new() }
}

record! {
    Member<'a> {
        framework: Slot, role: Slot, grants: u64, #[serde(borrow)] terms: Option<today::Terms<'a>>,
    }
    |old| { framework, role, grants, terms; runs: Vec::new() }
}

record! {
    Request<'a> {
        member: Slot, #[serde(borrow)] key: Key<'a>, parts: Vec<Part<'a>>, constraints: Ref,
        gang: bool, hold: bool, priority: i32, min_count: Option<u64>, tolerates: Ref,
        topology: Option<today::Topology<'a>>, duration: Option<u64>, since: Option<u64>,
    }
    // Format 1 also stored `hold: false` for a request that did not say, so that becomes unset.
    |old| {
        member, key, constraints, gang, priority, min_count, tolerates, topology, duration, since;
        parts: old.parts.into_iter().map(Into::into).collect(), devices: Vec::new(),
        hold: old.hold.then_some(true), preemptible: true, filled: None, alternatives: None,
        may_preempt: true, not_before: None
    }
}

record! {
    Task<'a> {
        agent: Slot, member: Slot, resources: Ref, #[serde(borrow)] key: Key<'a>, started: u64,
        duration: Option<u64>, group: Option<Ref>, origin: Option<Ref>, priority: i32,
        preemptible: bool, ending: bool,
    }
    // The cluster's conversion puts its own time in place of the zero.
    |old| {
        agent, member, resources, key, started, duration, group, origin, priority, preemptible;
        ending_since: old.ending.then_some(0), devices: Vec::new(), guess: None, shield: None,
        pooled: Vec::new()
    }
}

record! {
    Fill { request: Id, part: u8, origin: Ref, count: u64, in_gang: u32, gang_size: Option<u64>, }
    |old| { request, part, origin, count, in_gang, gang_size; shield: None, devices: Vec::new() }
}

record! {
    Part<'a> {
        #[serde(borrow)] name: Option<Key<'a>>, shape: Ref, count: u64, min_count: Option<u64>,
        constraints: Ref,
    }
    |old| { name, shape, count, min_count, constraints; devices: Vec::new() }
}

record! {
    Agent<'a> {
        name: &'a str, total: Ref, active: bool, attributes: Vec<(&'a str, &'a str)>,
        region: Option<&'a str>, taints: Ref,
    }
    |old| { name, total, active, attributes, region, taints; devices: Vec::new() }
}

pub(crate) type Shared<'a> = today::Shared<'a, Origin<'a>>;

impl<'a> From<Shared<'a>> for today::Shared<'a> {
    fn from(old: Shared<'a>) -> Self {
        Self {
            resources: old.resources,
            constraints: old.constraints,
            names: old.names,
            groups: old.groups,
            origins: old.origins.into_iter().map(Into::into).collect(),
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Cluster<'a> {
    #[serde(borrow)]
    config: Config<'a>,
    course: Course,
    recovery: Option<today::Recovery>,
    quota_names: Vec<&'a str>,
    roles: Slots<Role<'a>>,
    frameworks: Table<today::Framework<'a>>,
    members: Slots<Member<'a>>,
    agents: Table<Agent<'a>>,
    requests: Table<Request<'a>>,
    tasks: Table<Task<'a>>,
    offers: Table<Offer>,
    filters: Vec<today::Filter>,
    holds: Vec<Hold>,
    maintenance: Vec<today::Maintenance>,
    past_use: Vec<today::History<'a>>,
    rescinds: Vec<today::Rescind>,
}

#[derive(Deserialize)]
struct Config<'a> {
    rules: u64,
    agent_order: AgentOrder,
    seed: u64,
    #[serde(borrow)]
    min_allocatable: Vec<Quantities<'a>>,
    fairness: Fairness,
    fairness_exclude: Vec<&'a str>,
    filter_gpu_agents: bool,
    region: Option<&'a str>,
    offer_timeout: Option<Duration>,
    hold_timeout: Duration,
    avoid_unused: Vec<&'a str>,
    max_holds: Option<u64>,
    backfill_order: BackfillOrder,
    usage_half_life: Option<u64>,
    reclaim_for: Vec<ReclaimReason>,
    min_runtime: Duration,
}

#[derive(Deserialize)]
struct Offer {
    agent: Slot,
    member: Slot,
    resources: Ref,
    fills: Vec<Fill>,
    end: Option<u64>,
    polled: bool,
}

#[derive(Deserialize)]
struct Hold {
    request: Slot,
    began: u64,
    _end: u64,
    pins: Option<Vec<today::BookedPlace>>,
    victims: Vec<Id>,
    agents: Vec<Id>,
    booked_start: Option<u64>,
    _reviews: u32,
}

#[cfg(feature = "json")]
#[derive(Deserialize)]
pub(crate) struct Session<'a> {
    now: u64,
    /// This is zero until the first call.
    stage: u32,
    _refuses_configure: bool,
    digests: Vec<[u8; 8]>,
    #[serde(borrow)]
    frameworks: Vec<Option<today::Registered<'a>>>,
    offers: today::Numbers<'a>,
}

impl<'a> From<Cluster<'a>> for today::Cluster<'a> {
    fn from(old: Cluster<'a>) -> Self {
        let now = old.course.now;
        let timeout = old.config.offer_timeout.unwrap_or_default();
        let timeout = (crate::Time::ZERO + timeout).as_millis();
        let offer = |old: Offer| today::Offer {
            agent: old.agent,
            member: old.member,
            resources: old.resources,
            devices: Vec::new(),
            fills: old.fills.into_iter().map(Into::into).collect(),
            // Format 1 did not store when an offer was made, so that is worked out from its
            // timeout.
            made: old.end.map_or(now, |end| end.saturating_sub(timeout)),
            polled: old.polled,
        };
        let task = |old: Task<'a>| today::Task {
            ending_since: old.ending.then_some(now),
            ..old.into()
        };
        Self {
            config: old.config.into(),
            course: old.course.into(),
            changed_agents: Vec::new(),
            recovery: old.recovery,
            pool: Vec::new(),
            quota_names: old.quota_names,
            roles: convert_slots(old.roles),
            frameworks: old.frameworks,
            members: convert_slots(old.members),
            agents: convert(old.agents, Into::into),
            requests: convert(old.requests, Into::into),
            tasks: convert(old.tasks, task),
            offers: convert(old.offers, offer),
            filters: old.filters,
            holds: old.holds.into_iter().map(Into::into).collect(),
            maintenance: old.maintenance,
            past_use: old.past_use,
            mix: today::Mix::default(),
            rescinds: old.rescinds,
            task_events: Vec::new(),
            silences: Vec::new(),
        }
    }
}

impl<'a> From<Config<'a>> for today::Config<'a> {
    fn from(mut old: Config<'a>) -> Self {
        // Version 1 of the rules stored these settings but ignored them, so they must not come into
        // force now.
        if old.rules == 1 {
            old.avoid_unused.clear();
            old.max_holds = None;
            old.usage_half_life = None;
            old.reclaim_for = crate::ReclaimReason::ALL.map(Into::into).into();
            old.min_runtime = Duration::ZERO;
        }
        let defaults = crate::Config::new();
        Self {
            // Gpus stay a plain amount until the restore has laid the tasks on them.
            device_names: Vec::new(),
            topology: Vec::new(),
            hold_after: defaults.hold_after,
            hold_grace: defaults.hold_grace,
            ending_timeout: defaults.ending_timeout,
            agent_order: old.agent_order,
            seed: old.seed,
            min_allocatable: old.min_allocatable,
            fairness: old.fairness,
            fairness_exclude: old.fairness_exclude,
            filter_gpu_agents: old.filter_gpu_agents,
            region: old.region,
            offer_timeout: old.offer_timeout,
            hold_timeout: Some(old.hold_timeout),
            avoid_unused: old.avoid_unused,
            max_holds: old.max_holds,
            backfill_order: old.backfill_order,
            usage_half_life: old.usage_half_life,
            reclaim_for: old.reclaim_for,
            min_runtime: old.min_runtime,
        }
    }
}

impl From<Hold> for today::Hold {
    fn from(old: Hold) -> Self {
        // Format 1 does not say how many tasks waited on each agent, so the first cycle books the
        // hold anew.
        let unknown = |agent| today::BookedPlace {
            agent,
            part: 0,
            count: 0,
        };
        Self {
            request: old.request,
            began: old.began,
            victims: old.pins.is_some().then_some(old.victims),
            places: old
                .pins
                .unwrap_or_else(|| old.agents.into_iter().map(unknown).collect()),
            start: old.booked_start,
            promise: old.booked_start.unwrap_or(0),
            reviewed: 0,
            stays_until: 0,
            absent_since: None,
            bars: Vec::new(),
        }
    }
}

#[cfg(feature = "json")]
impl<'a> From<Session<'a>> for today::Session<'a> {
    fn from(old: Session<'a>) -> Self {
        Self {
            now: old.now,
            has_begun: old.stage > 0,
            digests: old.digests,
            frameworks: old.frameworks,
            offers: old.offers,
        }
    }
}

fn convert<A, B>(table: Table<A>, convert: impl Fn(A) -> B) -> Table<B> {
    let records = table.slots.records.into_iter();
    Table {
        next_stamp: table.next_stamp,
        slots: Slots {
            vacant: table.slots.vacant,
            records: records
                .map(|(stamp, record)| (stamp, convert(record)))
                .collect(),
        },
    }
}

fn convert_slots<A: Into<B>, B>(slots: Slots<A>) -> Slots<B> {
    Slots {
        vacant: slots.vacant,
        records: slots.records.into_iter().map(Into::into).collect(),
    }
}
