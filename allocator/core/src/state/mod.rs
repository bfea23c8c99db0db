//! The facts: all that calls have told the allocator, and all that it has decided.
//!
//! Everything else can be worked out from these, and lives in [`index`](crate::index). A table
//! here keeps only the lookups of its own records, such as by name or by agent.

mod agents;
mod allocations;
mod alternatives;
mod describe;
mod filters;
mod frameworks;
mod holds;
mod maintenance;
mod meter;
mod mix;
mod offers;
mod past_use;
mod requests;
mod roles;
mod run_times;
mod silence;
mod slots;
mod task_events;
mod tasks;
mod timers;

use std::collections::{BTreeMap, VecDeque};

use offerwheel_timer::TimerId;

use crate::audit::{Audit, audit_eq};
use crate::spec::{Config, Counters, Event, Recovery, RequestIx};
use crate::value::{AgentIx, FrameworkIx, Lot, Name, Quantities, Resources, Split, Time};

pub(crate) use agents::{AgentRecord, Agents};
pub(crate) use allocations::AllocationRecord;
#[cfg(feature = "json")]
pub(crate) use allocations::Allocations;
pub(crate) use holds::{Bar, BookedPlace, Booking, Hold};
pub(crate) use maintenance::InverseNotice;
pub(crate) use mix::{Mix, TaskKind};
pub(crate) use offers::OfferRecord;
pub(crate) use past_use::{History, User};
pub(crate) use requests::RequestRecord;
pub(crate) use roles::RoleRecord;
pub(crate) use run_times::{Guesser, RunTime};
pub(crate) use slots::{MemberIx, RoleIx};
pub(crate) use tasks::{Birth, TaskRecord};
pub(crate) use timers::{Filter, InverseFilter, OtherTimer, Timer, refusal_end};
#[cfg(feature = "save")]
pub(crate) use {
    frameworks::{FrameworkRecord, Frameworks, Member},
    maintenance::{Progress, Tenant},
    mix::MAX_KINDS,
    offers::{OfferDetails, Offers},
    past_use::Usage,
    requests::Requests,
    roles::Roles,
    run_times::{PastRuns, REMEMBERED_RUNS},
    silence::Silence,
    task_events::{TaskEvents, Unread},
    tasks::{Pooled, TaskDetails, Tasks},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct State {
    pub(crate) config: Config,
    pub(crate) now: Time,
    pub(crate) counters: Counters,
    /// Whether the next cycle has something to do.
    pub(crate) unsettled: bool,
    pub(crate) last_cycle: Time,
    /// When a cycle must next look at the holds, because a promise, a grace period or a victim is
    /// due.
    pub(crate) next_review: Option<Time>,

    /// How many times the policy or a setting has been set.
    pub(crate) policy_edition: u64,
    /// The amounts that belong to no agent.
    pub(crate) pool: Quantities,
    /// The names that quotas and the pool use, by first mention. Explanations name the first that
    /// falls short.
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
    pub(crate) past_use: past_use::PastUse,
    pub(crate) mix: Mix,
    pub(crate) silences: silence::Silences,

    /// The rescinds of offers that had been polled. These are polled first, so they cannot
    /// outnumber what was outstanding at one time.
    pub(crate) rescinds: VecDeque<Event>,
    pub(crate) task_events: task_events::TaskEvents,
}

impl State {
    /// Whether all offers wait for agents to come back. Requests wait during any recovery.
    #[inline]
    pub(crate) fn is_recovering(&self) -> bool {
        self.recovery.is_some() && !(self.quota_names.is_empty() && self.holds.is_empty())
    }

    /// A lower bound on when the next timer is due, or anything else that needs a cycle.
    pub(crate) fn next_timer(&self) -> Option<Time> {
        let due = [
            self.timers.next_wake().map(Time::from_millis),
            self.maintenance
                .next_end()
                .filter(|_| self.requests.len() > 0),
            self.past_use.next_refresh,
            self.next_due_request(),
            self.next_review
                .filter(|_| !self.holds.is_empty() && !self.is_recovering()),
        ];
        Some(due.into_iter().flatten().min()?.max(self.now))
    }

    #[inline]
    fn next_due_request(&self) -> Option<Time> {
        self.requests.any_deferred().then_some(())?;
        self.requests
            .due_after(self.last_cycle)
            .next()
            .map(|(due, _)| due)
    }

    /// Whether the request has a `not_before` that no cycle has reached yet.
    #[inline]
    pub(crate) fn is_early(&self, request: RequestIx) -> bool {
        self.requests[request]
            .spec
            .not_before
            .is_some_and(|time| self.last_cycle < time)
    }

    /// A hold for the request, with nothing booked. If the request is early, the hold counts as
    /// beginning when that is due, and its timeout and its tasks' shield count from then.
    pub(crate) fn new_hold(&self, request: RequestIx, now: Time) -> Hold {
        let not_before = self.requests[request].spec.not_before;
        Hold::new(
            request,
            not_before.filter(|_| self.is_early(request)).unwrap_or(now),
        )
    }

    /// Whether the hold was booked ahead, for its request's `not_before`.
    #[inline]
    pub(crate) fn is_window(&self, hold: &Hold) -> bool {
        hold.victims.is_none() && self.requests[hold.request].spec.not_before == Some(hold.began)
    }

    /// Whether the passing of time alone may change what a cycle does about holds.
    pub(crate) fn has_time_moved_holds(&self) -> bool {
        self.now > self.last_cycle || self.next_review.is_some_and(|review| review <= self.now)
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

    /// Whose past use the member's tasks count towards.
    pub(crate) fn users_of(&self, member: MemberIx) -> [User; 2] {
        [
            User::Member(member),
            User::Role(self.frameworks[member].role_slot),
        ]
    }

    /// Divides a new task's `resources` between its agent and the pool.
    #[inline]
    pub(crate) fn split(&self, resources: &Resources) -> Split {
        requests::split(resources, &self.pool)
    }

    /// What the tasks of `agent` leave, be it on offer or free.
    pub(crate) fn unused_on(&self, agent: AgentIx) -> Lot {
        self.left_on(agent, &self.tasks.used_on(agent, |_| true))
    }

    /// The total of `agent` without `used`. A mount disk is in use even if the total has since
    /// given it another reservation or volume.
    pub(crate) fn left_on(&self, agent: AgentIx, used: &Lot) -> Lot {
        let mut left = self.agents[agent].idle().saturating_sub(used);
        if used.resources.has_tags() {
            let is_in_use = |root: &str| {
                used.resources
                    .iter()
                    .any(|held| held.mount_root() == Some(root))
            };
            left.resources = (left.resources)
                .filtered(|item| item.mount_root().is_none_or(|root| !is_in_use(root)));
        }
        left
    }

    /// Checks that each table finds its records, and that none is kept without a reason.
    pub(crate) fn audit(&self) -> Audit {
        self.agents.audit()?;
        self.offers.audit()?;
        self.tasks.audit()?;
        self.task_events.audit(&self.frameworks)?;
        self.requests.audit()?;
        self.filters.audit(&self.timers)?;
        self.maintenance.audit(&self.timers)?;
        self.audit_uses()?;
        self.audit_meters()?;
        let mut silent = self.silences.0.keys();
        let is_gone = |&&framework: &&FrameworkIx| self.frameworks.get(framework).is_none();
        audit_eq!(silent.find(is_gone), None, "the silence of no framework");
        let mut changed = self.holds.changed().iter();
        let is_stray =
            |&&agent: &&AgentIx| self.holds.is_empty() || self.agents.get(agent).is_none();
        audit_eq!(changed.find(is_stray), None, "a change that no hold needs");

        let timeouts = (self.offers.iter())
            .filter_map(|(_, offer)| offer.details.timeout)
            .chain(self.holds.iter().filter_map(|hold| hold.timeout))
            .chain(self.recovery.map(|(_, timeout)| timeout));
        timers::audit_timers(&self.timers, timeouts, |timer| {
            use OtherTimer::{HoldTimeout, OfferTimeout, Recovery};
            matches!(
                timer,
                Timer::Other(OfferTimeout(_) | HoldTimeout(_) | Recovery)
            )
        })
    }

    /// Checks that each member, role and history has a reason to be there.
    pub(crate) fn audit_uses(&self) -> Audit {
        self.frameworks
            .audit(|member| self.tasks.of_member(member).next().is_some())?;

        self.audit_past_use()?;

        let members = self.frameworks.all_members();
        let totals = self.agents.iter().map(|(_, agent)| agent.total());
        let owners = totals.flat_map(|total| total.iter().filter_map(|item| item.owner()));
        self.roles.audit(
            (members.map(|(_, member)| member.role_slot))
                .chain(owners.filter_map(|owner| self.roles.find(owner)))
                .chain(self.past_use.roles()),
        )
    }

    fn audit_past_use(&self) -> Audit {
        let mut recounted = BTreeMap::<User, History>::new();
        for (_, task) in self
            .tasks
            .iter()
            .filter(|_| self.config.usage_half_life.is_some())
        {
            for user in self.users_of(task.member) {
                recounted.entry(user).or_default().count(task.whole(), true);
            }
        }
        let held = |histories: &BTreeMap<User, History>| {
            let held = histories
                .iter()
                .map(|(&user, history)| (user, history.held()));
            Vec::from_iter(held.filter(|(_, held)| !held.is_empty()))
        };
        let histories = &self.past_use.histories;
        audit_eq!(
            held(histories),
            held(&recounted),
            "what past use counts as held"
        );
        let is_stalled = self.past_use.next_refresh.is_none()
            && self.now.as_millis() < u64::MAX / 2
            && histories.values().any(History::is_moving);
        audit_eq!(is_stalled, false, "whether past use has stopped fading");
        Ok(())
    }
}
