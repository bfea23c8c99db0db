//! The facts: all that calls have told the allocator, and all that it has decided.
//!
//! Everything else can be worked out from these, and lives in [`index`](crate::index). A table
//! here keeps only the lookups of its own records, such as by name or by agent.

mod agents;
mod allocations;
mod describe;
mod filters;
mod frameworks;
mod holds;
mod maintenance;
mod offers;
mod requests;
mod roles;
mod tasks;
mod timers;

use std::collections::VecDeque;

use offerwheel_timer::TimerId;

use crate::audit::Audit;
use crate::spec::{Config, Counters, Event, Recovery, Rules};
use crate::value::{AgentIx, Name, Resources, Time};

pub(crate) use agents::{AgentRecord, Agents};
pub(crate) use allocations::Allocation;
pub(crate) use frameworks::{MemberIx, Terms};
pub(crate) use holds::{Hold, Pin};
pub(crate) use maintenance::Notice;
pub(crate) use offers::OfferRecord;
pub(crate) use requests::RequestRecord;
pub(crate) use roles::RoleIx;
pub(crate) use tasks::TaskRecord;
pub(crate) use timers::{Filter, Timer, refusal_end};

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub(crate) config: Config,
    pub(crate) now: Time,
    pub(crate) counters: Counters,
    /// Whether the next cycle has something to do.
    pub(crate) unsettled: bool,
    /// How many times a weight or quota has been set.
    pub(crate) policy_edition: u64,
    /// The names that quotas use, by first mention. Explanations name the first that falls short.
    pub(crate) quota_names: Vec<Name>,
    pub(crate) recovery: Option<(Recovery, TimerId)>,

    pub(crate) agents: Agents,
    pub(crate) frameworks: frameworks::Frameworks,
    pub(crate) roles: roles::Roles,
    pub(crate) offers: offers::Offers,
    pub(crate) tasks: tasks::Tasks,
    pub(crate) requests: requests::Requests,
    pub(crate) holds: holds::Holds,
    pub(crate) filters: filters::Filters,
    pub(crate) maintenance: maintenance::Maintenance,
    pub(crate) timers: timers::Timers,

    /// Rescinds of what was polled. They are polled first, so they cannot outnumber what was
    /// outstanding at one time.
    pub(crate) rescinds: VecDeque<Event>,
}

impl State {
    /// Whether offers wait for agents to come back.
    #[inline]
    pub(crate) fn is_recovering(&self) -> bool {
        self.recovery.is_some() && !self.quota_names.is_empty()
    }

    /// A lower bound on when the next timer is due.
    pub(crate) fn next_timer(&self) -> Option<Time> {
        let due = self.timers.next_wake()?;
        Some(Time::from_millis(due).max(self.now))
    }

    pub(crate) fn next_wake(&self) -> Option<Time> {
        if self.unsettled && !self.is_recovering() {
            return Some(self.now);
        }
        self.next_timer()
    }

    #[inline]
    pub(crate) fn counters(&self) -> Counters {
        Counters {
            filters_ended: self.filters.ended(),
            ..self.counters
        }
    }

    /// What the tasks of `agent` leave, be it on offer or free.
    pub(crate) fn unused_on(&self, agent: AgentIx) -> Resources {
        self.left_on(agent, &self.tasks.used_on(agent, |_| true))
    }

    /// The total of `agent` without `used`. A mount disk is in use even if the total has since
    /// given it another reservation or volume, which version 1 overlooks.
    pub(crate) fn left_on(&self, agent: AgentIx, used: &Resources) -> Resources {
        let left = self.agents[agent].total().saturating_sub(used);
        if !used.has_tags() || self.config.rules == Rules::V1 {
            return left;
        }
        let is_in_use = |root: &str| used.iter().any(|held| held.mount_root() == Some(root));
        left.filtered(|item| item.mount_root().is_none_or(|root| !is_in_use(root)))
    }

    /// Checks that each table finds its records, and that none is kept without a reason.
    pub(crate) fn audit(&self) -> Audit {
        self.agents.audit()?;
        self.offers.audit()?;
        self.tasks.audit()?;
        self.requests.audit()?;
        self.filters.audit(&self.timers)?;
        self.maintenance.audit(&self.timers)?;
        self.frameworks
            .audit(|member| self.tasks.of_member(member).next().is_some())?;

        let members = self.frameworks.all_members();
        let totals = self.agents.iter().map(|(_, agent)| agent.total());
        let owners = totals.flat_map(|total| total.iter().filter_map(|item| item.owner()));
        self.roles.audit(
            (members.map(|(_, member)| member.role_slot))
                .chain(owners.filter_map(|owner| self.roles.find(owner))),
        )?;

        let timeouts = (self.offers.iter())
            .filter_map(|(_, offer)| offer.details.timeout)
            .chain(self.holds.iter().map(|hold| hold.timeout))
            .chain(self.recovery.map(|(_, timeout)| timeout));
        timers::audit_timers(&self.timers, timeouts, |timer| {
            matches!(
                timer,
                Timer::OfferTimeout(_) | Timer::HoldTimeout(_) | Timer::Recovery
            )
        })
    }
}
