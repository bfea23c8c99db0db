//! Turning an offer into tasks.

use smallvec::SmallVec;

use super::Cluster;
use crate::index::{Allocation, Change};
use crate::spec::{Accept, Fill, Launched, Task};
use crate::state::{Filter, OfferRecord};
use crate::value::limits::MAX_TASKS_PER_ACCEPT;
use crate::value::{OfferIx, Resource, Resources, Result, Role, Time, bail, ensure_at_most};

/// What an accept that has passed every check will do.
struct Checked {
    /// What the tasks leave of the offer, after the operations.
    rest: Resources,
    /// The agent's new total, if there are operations.
    total: Option<Resources>,
    /// How many tasks answer each of the offer's fills.
    answers: SmallVec<[u64; 2]>,
}

impl Cluster {
    pub(crate) fn accept(&mut self, offer: OfferIx, accept: Accept, now: Time) -> Result<Launched> {
        let Checked {
            mut rest,
            total,
            answers,
        } = self.check_accept(&self.state.offers[offer], &accept)?;
        self.advance(now);
        let offer = self.close_offer(offer);
        let (agent, member, offered) = (offer.agent, offer.member, &offer.resources);
        let of = |resources| Allocation {
            agent,
            member,
            resources,
        };
        let (tasks, now) = (&mut self.state.tasks, self.state.now);
        let launched = accept.tasks.into_iter();
        let launched = Launched(
            launched
                .map(|task| tasks.insert(agent, member, task, now))
                .collect(),
        );

        if total.is_none() && !(offered.has_tags() && offered.iter().any(Resource::is_shared)) {
            // Usually the tasks just take over their part of the offer, and only the rest moves.
            self.tell(Change::Returned(of(&rest)));
        } else {
            for id in launched.tasks() {
                let task = &self.state.tasks[id.0.slot];
                // A shared volume stayed in the rest for the next task, but it is not refused.
                rest.subtract(&task.resources.filtered(Resource::is_shared));
                self.index.apply(&self.state, Change::Charged(task.into()));
            }
            self.tell(Change::Refunded(of(offered)));
            self.set_total(
                agent,
                total.unwrap_or_else(|| self.state.agents[agent].total().clone()),
            );
            rest = rest.intersection(offered);
        }

        for (fill, answered) in offer.details.fills().iter().zip(answers) {
            self.settle_fill(fill, answered);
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
        Ok(launched)
    }

    #[inline]
    fn check_accept(&self, offer: &OfferRecord, accept: &Accept) -> Result<Checked> {
        ensure_at_most(
            accept.tasks.len(),
            MAX_TASKS_PER_ACCEPT,
            "tasks in one call",
        )?;
        let (mut rest, mut total) = (offer.resources.clone(), None);
        if !accept.operations.is_empty() {
            let role = &self.state.frameworks[offer.member].role;
            accept
                .operations
                .iter()
                .try_for_each(|operation| operation.check_for(role))?;
            total = Some(self.plan_operations(
                offer.agent,
                &accept.operations,
                &mut rest,
                "the offer",
            )?);
        }
        let operated = total.is_some().then(|| rest.clone());

        let fills = offer.details.fills();
        let mut answers = SmallVec::from_elem(0, fills.len());
        for task in &accept.tasks {
            task.check()?;
            if !rest.contains(&task.resources) {
                let (key, needs) = (&task.key, &task.resources);
                bail!(
                    InsufficientResources,
                    "task {key:?} needs {needs:?}, but only {rest:?} of the offer is left"
                );
            }
            if task.resources.has_tags() {
                rest.subtract(&task.resources.unshared());
            } else {
                rest.subtract(&task.resources);
            }
            if let Some(fill) = answered_fill(task, fills)? {
                answers[fill] += 1;
            }
        }
        if let Some(operated) = &operated {
            self.check_limits(offer, operated, &accept.tasks)?;
        }
        Ok(Checked {
            rest,
            total,
            answers,
        })
    }

    /// Refuses operations that would raise a role's consumption above its limit. They turn
    /// `offer` into `operated`.
    fn check_limits(
        &self,
        offer: &OfferRecord,
        operated: &Resources,
        tasks: &[Task],
    ) -> Result<()> {
        for slot in self
            .state
            .roles
            .path(self.state.frameworks[offer.member].role_slot)
        {
            let role = &self.state.roles[slot].role;
            for line in self.index.ledger.lines(slot) {
                let sum = |resources: &Resources, counts: &dyn Fn(&Resource) -> bool| {
                    let items = resources
                        .iter()
                        .filter(|item| item.key() == line.name() && counts(item));
                    items
                        .filter_map(Resource::as_thousandths)
                        .fold(0, u64::saturating_add)
                };
                let (is_firm, is_reserved) = (
                    |item: &Resource| item.firm().is_some(),
                    |item: &Resource| is_reserved_within(item, role),
                );
                let before = sum(&offer.resources, &is_firm) + sum(&offer.resources, &is_reserved);
                let launched = tasks
                    .iter()
                    .map(|task| sum(&task.resources, &is_firm))
                    .fold(0, u64::saturating_add);
                let after = launched + sum(operated, &is_reserved);
                if after > before
                    && self.index.ledger.consumed_in(slot, line.column()) - before + after
                        > line.limit()
                {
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

/// Which of an offer's fills `task` answers. A plain offer has none.
#[inline]
fn answered_fill(task: &Task, fills: &[Fill]) -> Result<Option<usize>> {
    match (&task.request, fills) {
        (None, []) => Ok(None),
        (None, [_]) => Ok(Some(0)),
        (None, _) => bail!(
            InvalidTask,
            "the offer fills several requests, so task {:?} must name its own",
            task.key
        ),
        (Some(request), _) => match fills.iter().position(|fill| fill.request == *request) {
            None => bail!(
                InvalidTask,
                "task {:?} names request {request:?}, which the offer does not fill",
                task.key
            ),
            found => Ok(found),
        },
    }
}
