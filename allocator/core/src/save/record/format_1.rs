//! The records in which format 1 differs from today's, and how each becomes today's.

use std::time::Duration;

use serde::Deserialize;

use super::{
    self as today, AgentOrder, BackfillOrder, Fairness, Id, Quantities, ReclaimReason, Ref, Slot,
    Slots, Table,
};

#[derive(Deserialize)]
pub(crate) struct Cluster<'a> {
    #[serde(borrow)]
    config: Config<'a>,
    course: today::Course,
    recovery: Option<today::Recovery>,
    quota_names: Vec<&'a str>,
    roles: Slots<today::Role<'a>>,
    frameworks: Table<today::Framework<'a>>,
    members: Slots<today::Member<'a>>,
    agents: Table<today::Agent<'a>>,
    requests: Table<today::Request<'a>>,
    tasks: Table<today::Task<'a>>,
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
    fills: Vec<today::Fill>,
    end: Option<u64>,
    polled: bool,
}

#[derive(Deserialize)]
struct Hold {
    request: Slot,
    began: u64,
    _end: u64,
    pins: Option<Vec<today::Pin>>,
    victims: Vec<Id>,
    agents: Vec<Id>,
    booked_start: Option<u64>,
    reviews: u32,
}

#[cfg(feature = "json")]
#[derive(Deserialize)]
pub(crate) struct Session<'a> {
    now: u64,
    /// Zero until the first call.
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
            fills: old.fills,
            // Only its timeout tells how old it is.
            made: old.end.map_or(now, |end| end.saturating_sub(timeout)),
            polled: old.polled,
        };
        Self {
            config: old.config.into(),
            course: old.course,
            recovery: old.recovery,
            quota_names: old.quota_names,
            roles: old.roles,
            frameworks: old.frameworks,
            members: old.members,
            agents: old.agents,
            requests: old.requests,
            tasks: old.tasks,
            offers: convert(old.offers, offer),
            filters: old.filters,
            holds: old.holds.into_iter().map(Into::into).collect(),
            maintenance: old.maintenance,
            past_use: old.past_use,
            rescinds: old.rescinds,
        }
    }
}

impl<'a> From<Config<'a>> for today::Config<'a> {
    fn from(mut old: Config<'a>) -> Self {
        // The first rules stored these and ignored them, so they must not come into force now.
        if old.rules == 1 {
            old.avoid_unused.clear();
            old.max_holds = None;
            old.usage_half_life = None;
            old.reclaim_for = crate::ReclaimReason::ALL.map(Into::into).into();
            old.min_runtime = Duration::ZERO;
        }
        Self {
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
        Self {
            request: old.request,
            began: old.began,
            pins: old.pins,
            victims: old.victims,
            agents: old.agents,
            booked_start: old.booked_start,
            reviews: old.reviews,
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
