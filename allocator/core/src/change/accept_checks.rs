//! The checks that an accept must pass before it changes anything.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::Cluster;
use super::growth::Growth;
use crate::index::{Amounts, Column};
use crate::spec::{Accept, Fill, Task};
use crate::state::{OfferRecord, RoleIx};
use crate::value::limits::MAX_TASKS_PER_ACCEPT;
use crate::value::{
    AgentIx, DeviceAmounts, Lot, Resource, Resources, Result, Role, Time, bail, ensure_at_most,
};

/// What an accept that has passed every check will do.
pub(super) struct Checked {
    /// What the tasks leave of the offer, after the operations.
    pub(super) rest: Resources,
    /// The agent's new total, if there are operations.
    pub(super) total: Option<Resources>,
    /// Which of the offer's fills each task answers. Empty for a plain offer.
    pub(super) answered: SmallVec<[usize; 2]>,
    /// The devices of each task, if the agent has any, and what they leave of the offer's.
    pub(super) devices: Vec<DeviceAmounts>,
    pub(super) devices_left: DeviceAmounts,
}

/// What the accepts before this one in a call will have done.
#[derive(Default)]
pub(super) struct Earlier {
    totals: BTreeMap<AgentIx, Resources>,
    /// How much they raise or lower what each role consumes.
    raised: BTreeMap<(RoleIx, Column), i128>,
    /// The tasks that they add which cannot be preempted: the role, the firm amounts, and the part
    /// of those on untainted agents.
    lasting: Vec<(RoleIx, Amounts, Amounts)>,
}

impl Cluster {
    /// Checks what tasks need of the pool beyond what their offers have of it.
    #[cold]
    pub(super) fn check_draws<'a>(
        &self,
        accepts: impl Iterator<Item = (&'a OfferRecord, &'a Accept)>,
        now: Time,
    ) -> Result<()> {
        let mut growths = Vec::new();
        for (offer, accept) in accepts {
            let mut offered = self.state.split(&offer.whole()).pooled;
            let fills = offer.details.fills();
            let mut answers = vec![0; fills.len()];
            for task in &accept.tasks {
                let fill =
                    answered_fill(task, fills, &answers)?.inspect(|&fill| answers[fill] += 1);
                let duration = task.duration.or_else(|| fills[fill?].origin.duration);
                let pooled = self.state.split(&task.resources).pooled;
                let beyond = pooled.saturating_sub(&offered);
                offered.subtract(&pooled);
                growths.extend((!beyond.is_empty()).then(|| Growth {
                    task: &task.key,
                    member: offer.member,
                    agent: offer.agent,
                    local: Lot::EMPTY,
                    pooled: beyond,
                    run: self.state.run_time(offer.member, duration),
                }));
            }
        }
        self.check_growth(&growths, now.max(self.state.now))
    }

    #[inline]
    pub(super) fn check_accept(
        &self,
        offer: &OfferRecord,
        accept: &Accept,
        earlier: &mut Earlier,
    ) -> Result<Checked> {
        ensure_at_most(
            accept.tasks.len(),
            MAX_TASKS_PER_ACCEPT,
            "tasks in one call",
        )?;
        let mut rest = offer.resources.clone();
        let mut total = None;
        if !accept.operations.is_empty() {
            let role = &self.state.frameworks[offer.member].role;
            accept
                .operations
                .iter()
                .try_for_each(|operation| operation.check_for(role))?;
            let before = earlier
                .totals
                .get(&offer.agent)
                .unwrap_or(self.state.agents[offer.agent].total());
            let after = self.plan_operations(
                offer.agent,
                before,
                &accept.operations,
                &mut rest,
                "the offer",
            )?;
            earlier.totals.insert(offer.agent, after.clone());
            total = Some(after);
        }
        let operated = total.is_some().then(|| rest.clone());

        let fills = offer.details.fills();
        let mut answered = SmallVec::new();
        let mut answers = SmallVec::<[u64; 2]>::from_elem(0, fills.len());
        for task in &accept.tasks {
            task.check()?;
            let split = self.state.split(&task.resources);
            split.check("task", &task.key)?;
            let needs = &split.local;
            if !rest.contains(needs) {
                let key = &task.key;
                bail!(
                    InsufficientResources,
                    "task {key:?} needs {needs:?}, but only {rest:?} of the offer is left"
                );
            }
            if needs.has_tags() {
                rest.subtract(&needs.unshared());
            } else {
                rest.subtract(needs);
            }
            if let Some(fill) = answered_fill(task, fills, &answers)? {
                answers[fill] += 1;
                answered.push(fill);
            }
        }
        if accept
            .tasks
            .iter()
            .any(|task| task.preemptible == Some(false))
            && !self.is_following()
        {
            self.check_no_loan(offer, &accept.tasks, &answered, earlier)?;
        }
        if let Some(operated) = &operated {
            self.check_limits(offer, operated, &accept.tasks, earlier)?;
        }
        let has_devices = self.state.agents[offer.agent].devices().is_some()
            || accept.tasks.iter().any(|task| task.devices.is_some());
        let (devices, devices_left) = match has_devices {
            true => self.lay_accepted(offer, &accept.tasks, &answered)?,
            false => Default::default(),
        };
        Ok(Checked {
            rest,
            total,
            answered,
            devices,
            devices_left,
        })
    }

    /// Refuses tasks that cannot be preempted, if they would borrow a guarantee.
    #[cold]
    fn check_no_loan(
        &self,
        offer: &OfferRecord,
        tasks: &[Task],
        answered: &[usize],
        earlier: &mut Earlier,
    ) -> Result<()> {
        let index = &self.index;
        let fills = offer.details.fills();
        let mut firm = Amounts::default();
        let mut first = None;
        for (at, task) in tasks.iter().enumerate() {
            // The fill of a request that is not preemptible has been counted already.
            let is_counted = answered
                .get(at)
                .is_some_and(|&fill| !fills[fill].origin.preemptible);
            if task.preemptible == Some(false) && !is_counted {
                firm += &index.catalog.tally(&task.resources).firm;
                first.get_or_insert(&task.key);
            }
        }
        let Some(key) = first else { return Ok(()) };
        let in_supply = if index.stocks[offer.agent].is_tainted {
            Amounts::default()
        } else {
            firm.clone()
        };
        earlier
            .lasting
            .push((index.members[offer.member].role, firm, in_supply));
        let all = Vec::from_iter(
            earlier
                .lasting
                .iter()
                .map(|(role, firm, in_supply)| (*role, firm, in_supply)),
        );
        if let Some(loan) = index
            .ledger
            .loan(&all, index.stocks.capacity(), index.stocks.lasting())
        {
            bail!(
                QuotaExceeded,
                "task {key:?} is not preemptible, and would keep {} {} of a guarantee that is only lent; set preemptible to false on its request, which is then offered only what it may keep",
                crate::Amount::from_thousandths(loan.amount),
                loan.name
            );
        }
        Ok(())
    }

    /// Refuses operations that would raise a role's consumption above its limit. They turn
    /// `offer` into `operated`.
    pub(super) fn check_limits(
        &self,
        offer: &OfferRecord,
        operated: &Resources,
        tasks: &[Task],
        earlier: &mut Earlier,
    ) -> Result<()> {
        if self.is_following() {
            return Ok(());
        }
        for slot in self
            .state
            .roles
            .path(self.state.frameworks[offer.member].role_slot)
        {
            let role = &self.state.roles[slot].role;
            let lines = self.index.ledger.lines(slot).iter();
            for line in lines.filter(|line| self.state.pool.thousandths(line.name()).is_none()) {
                let sum = |resources: &Resources, counts: &dyn Fn(&Resource) -> bool| {
                    let items = resources
                        .iter()
                        .filter(|item| item.key() == line.name() && counts(item));
                    items
                        .filter_map(Resource::as_thousandths)
                        .fold(0, u64::saturating_add)
                };
                let is_firm = |item: &Resource| item.firm().is_some();
                let is_reserved = |item: &Resource| is_reserved_within(item, role);
                let before = sum(&offer.resources, &is_firm) + sum(&offer.resources, &is_reserved);
                let launched = tasks
                    .iter()
                    .map(|task| sum(&task.resources, &is_firm))
                    .fold(0, u64::saturating_add);
                let after = launched + sum(operated, &is_reserved);
                let raised = earlier.raised.entry((slot, line.column())).or_default();
                *raised += i128::from(after) - i128::from(before);
                let consumed =
                    i128::from(self.index.ledger.consumed_in(slot, line.column())) + *raised;
                if after > before && consumed > line.limit().into() {
                    bail!(
                        QuotaExceeded,
                        "the operations would take {role} above its limit on {}",
                        line.name()
                    );
                }
            }
        }
        Ok(())
    }
}

fn is_reserved_within(item: &Resource, role: &Role) -> bool {
    item.owner().is_some_and(|owner| role.contains(owner))
}

/// Finds which of an offer's fills `task` answers, or `None` for a plain offer. `answers` counts
/// the tasks that each fill has had so far.
#[inline]
fn answered_fill(task: &Task, fills: &[Fill], answers: &[u64]) -> Result<Option<usize>> {
    let is_named = |&at: &usize| {
        task.request
            .as_ref()
            .is_none_or(|request| fills[at].request() == request)
            && (task.part.is_none() || fills[at].part() == task.part.as_ref())
    };
    // Tasks of one request may be on offer under several of its alternatives. Their shapes tell
    // which, and fills of one shape are answered in turn.
    let rank = |at: usize| {
        (
            fills[at].resources() != &task.resources,
            answers[at] >= fills[at].count,
            at,
        )
    };
    let is_other = |at: usize| {
        let is_sibling = |other: usize| {
            (fills[other].request(), fills[other].part()) == (fills[at].request(), fills[at].part())
        };
        fills[at].alternative().is_some()
            && (0..fills.len()).any(|other| is_sibling(other) && rank(other) < rank(at))
    };
    let mut named = (0..fills.len())
        .filter(is_named)
        .filter(|&at| !is_other(at));
    let key = &task.key;
    match (named.next(), named.next(), &task.request, &task.part) {
        (only @ Some(_), None, ..) | (only @ None, _, None, None) => Ok(only),
        (Some(first), Some(second), ..) if fills[first].handle == fills[second].handle => {
            bail!(
                InvalidTask,
                "the offer fills several parts, so task {key:?} must name its own"
            )
        }
        (Some(_), Some(_), ..) => bail!(
            InvalidTask,
            "the offer fills several requests, so task {key:?} must name its own"
        ),
        (None, _, _, Some(part)) => bail!(
            InvalidTask,
            "task {key:?} names part {part:?}, which the offer does not fill"
        ),
        (None, _, Some(request), None) => bail!(
            InvalidTask,
            "task {key:?} names request {request:?}, which the offer does not fill"
        ),
    }
}
