//! Turning an offer into tasks.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::Cluster;
use super::growth::Growth;
use crate::index::{Allocation, Amounts, Change, Column};
use crate::spec::{Accept, Fill, Launched, Task};
use crate::state::{Birth, Filter, OfferRecord, RoleIx};
use crate::store::SlotSet;
use crate::value::limits::{MAX_ACCEPTS_PER_CALL, MAX_TASKS_PER_ACCEPT};
use crate::value::{
    AgentIx, DeviceAmounts, Lot, OfferId, OfferIx, Resource, Resources, Result, Role, Time, bail,
    ensure_at_most,
};

/// What an accept that has passed every check will do.
struct Checked {
    /// What the tasks leave of the offer, after the operations.
    rest: Resources,
    /// The agent's new total, if there are operations.
    total: Option<Resources>,
    /// Which of the offer's fills each task answers. Empty for a plain offer.
    answered: SmallVec<[usize; 2]>,
    /// The devices of each task, if the agent has any, and what they leave of the offer's.
    devices: Vec<DeviceAmounts>,
    devices_left: DeviceAmounts,
}

/// What the accepts before this one in a call will have done.
#[derive(Default)]
struct Earlier {
    totals: BTreeMap<AgentIx, Resources>,
    /// How much they raise or lower what each role consumes.
    raised: BTreeMap<(RoleIx, Column), i128>,
    /// The tasks that they add which cannot be preempted: the role, the firm amounts, and the part
    /// of those on untainted agents.
    lasting: Vec<(RoleIx, Amounts, Amounts)>,
}

impl Cluster {
    /// Accepts all offers or none. An error names the position of its accept in the caller's
    /// `list`.
    pub(crate) fn accept_all(
        &mut self,
        accepts: Vec<(OfferId, Accept)>,
        list: &str,
        now: Time,
    ) -> Result<Vec<Launched>> {
        ensure_at_most(accepts.len(), MAX_ACCEPTS_PER_CALL, "offers in one call")?;
        let mut answered = SlotSet::default();
        let mut earlier = Earlier::default();
        let mut check = |id: OfferId, accept: &Accept| -> Result<()> {
            let offer = self.state.offers.resolve(id)?;
            if !answered.insert(offer) {
                bail!(UnknownOffer, "{id} is answered twice");
            }
            let offer = &self.state.offers[offer];
            self.check_accept(offer, accept, &mut earlier)?;
            // What this accept leaves of its offer frees quota for the operations of a later one.
            if accept.operations.is_empty() {
                self.check_limits(offer, &offer.resources, &accept.tasks, &mut earlier)?;
            }
            Ok(())
        };
        for (at, (id, accept)) in accepts.iter().enumerate() {
            check(*id, accept).map_err(|error| error.in_item(list, at))?;
        }
        if !self.state.pool.is_empty() {
            let offers = accepts
                .iter()
                .map(|(id, accept)| (&self.state.offers[id.0.slot], accept));
            self.check_draws(offers, now)?;
        }
        self.advance(now);
        let start = |(id, accept): (OfferId, _)| {
            let offer = id.0.slot;
            let checked =
                self.check_accept(&self.state.offers[offer], &accept, &mut Earlier::default());
            self.start_tasks(offer, accept, checked.expect("each has passed its checks"))
        };
        Ok(accepts.into_iter().map(start).collect())
    }

    pub(crate) fn accept(&mut self, offer: OfferIx, accept: Accept, now: Time) -> Result<Launched> {
        let record = &self.state.offers[offer];
        let checked = self.check_accept(record, &accept, &mut Earlier::default())?;
        if !self.state.pool.is_empty() {
            self.check_draws([(record, &accept)].into_iter(), now)?;
        }
        self.advance(now);
        Ok(self.start_tasks(offer, accept, checked))
    }

    #[inline]
    fn start_tasks(&mut self, offer: OfferIx, accept: Accept, checked: Checked) -> Launched {
        let Checked {
            mut rest,
            total,
            answered,
            mut devices,
            devices_left,
        } = checked;
        self.note_answer(offer);
        let offer = self.close_offer(offer);
        let agent = offer.agent;
        let member = offer.member;
        let offered = &offer.resources;
        let of = |resources, devices| Allocation {
            agent,
            member,
            resources,
            devices,
        };
        let fills = offer.details.fills();
        let mut launched = Launched(SmallVec::new());
        let mut answers = SmallVec::<[u64; 2]>::from_elem(0, fills.len());
        for (at, mut task) in accept.tasks.into_iter().enumerate() {
            let fill = answered.get(at).map(|&at| {
                answers[at] += 1;
                let fill = &fills[at];
                if answers[at] <= fill.in_gang.into() {
                    task.group.get_or_insert_with(|| fill.request().clone());
                }
                fill
            });
            let birth = Birth {
                split: self.state.split(&task.resources),
                started: self.state.now,
                devices: devices.get_mut(at).map(std::mem::take).unwrap_or_default(),
                origin: fill.map(|fill| fill.origin.clone()),
                guess: self.state.frameworks[member].runs.longest(),
                shield: fill.and_then(|fill| fill.shield),
            };
            let id = self.state.tasks.insert(agent, member, task, birth);
            self.follow_new_task(id.0.slot);
            launched.0.push(id);
        }

        if total.is_none() && !(offered.has_tags() && offered.iter().any(Resource::is_shared)) {
            // Usually the tasks just take over their part of the offer, and only the rest moves.
            self.tell(Change::Returned(of(&rest, &devices_left)));
        } else {
            for id in launched.tasks() {
                let task = &self.state.tasks[id.0.slot];
                // A shared volume was left in `rest` for further tasks. It is in use, so it must
                // not be filtered.
                rest.subtract(&task.resources.filtered(Resource::is_shared));
                self.index.apply(&self.state, Change::Charged(task.into()));
            }
            self.tell(Change::Refunded(of(offered, &offer.devices)));
            self.set_total(
                agent,
                total.unwrap_or_else(|| self.state.agents[agent].total().clone()),
            );
            rest = rest.intersection(offered);
        }

        for (fill, launched) in fills.iter().zip(answers) {
            self.settle_fill(fill, launched);
        }
        let set_after = self.state.counters.cycles;
        self.set_filter(
            Filter {
                agent,
                member,
                resources: rest,
                set_after,
            },
            accept.refuse_rest,
        );
        launched
    }

    /// Checks what tasks need of the pool beyond what their offers have of it.
    #[cold]
    fn check_draws<'a>(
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
    fn check_accept(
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
    fn check_limits(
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
    // Tasks of one request may be on offer under several of its alternatives. Their shapes tell which,
    // and fills of one shape are answered in turn.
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
