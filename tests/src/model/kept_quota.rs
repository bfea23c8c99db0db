//! Quota over time: whether it allows a later start, and what a hold keeps of it meanwhile.

use std::collections::BTreeMap;

use offerwheel::Role;

use super::batch::Batch;
use super::quota::Ledger;
use super::state::{KeptRoom, Model, Request, lineage};
use super::time::Moment;
use crate::call::{Member, QuotaSpec};
use crate::items::{amount, firm_amounts, is_firm, only, scalars};

/// A quota figure that a booking can keep some of.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Figure {
    /// What a role's limit leaves beyond all that is kept under it.
    Spare(Role),
    /// What a role is owed beyond its children.
    Owed(Role),
    Surplus,
}

/// Thousandths by figure and resource name.
pub(super) type Figures = BTreeMap<(Figure, String), u64>;

impl Figure {
    pub(super) fn label(&self) -> &'static str {
        match self {
            Figure::Spare(_) => "kept_limit",
            Figure::Owed(_) => "kept_claim",
            Figure::Surplus => "kept_surplus",
        }
    }
}

impl Model {
    /// The most that any one booking keeps of each figure, among those that start before `end`.
    pub(super) fn kept_by_bookings(&self, end: Moment) -> Figures {
        let mut most = Figures::new();
        let bookings = self.bookings.iter().filter(|booking| booking.start < end);
        for (figure, kept) in bookings.flat_map(|booking| &booking.keeps) {
            let entry = most.entry(figure.clone()).or_default();
            *entry = (*entry).max(*kept);
        }
        most
    }

    /// The figures as a task that would start now and run until `end` sees them.
    pub(super) fn ledger_until(&self, end: Moment) -> Ledger<'_> {
        Ledger {
            booked: self.kept_by_bookings(end),
            ..self.ledger()
        }
    }

    pub(super) fn could_ever_reach(&self, batch: &Batch) -> bool {
        let idle = self.idle_ledger();
        batch.is_within(|name| idle.reach(&batch.request.member.role, name))
    }

    pub(super) fn quota_allows(&self, batch: &Batch, start: Moment, tainted_only: bool) -> bool {
        let ledger = if start == self.at_once() {
            self.ledger_until(start.after(batch.request.spec.duration))
        } else {
            self.ledger_at(start)
        };
        let role = &batch.request.member.role;
        let reach = |name: &str| {
            let keeps = |quota: &QuotaSpec| {
                !quota.lend && quota.guarantees.iter().any(|(own, _)| own == name)
            };
            if start == self.at_once() || !self.quotas.values().any(keeps) {
                return ledger.reach(role, name);
            }
            let surplus = ledger.figure(&Figure::Surplus, name);
            ledger
                .claim(role, name)
                .max(ledger.unlent_claim(role, name) + surplus)
        };
        batch.is_within(|name| ledger.room(role, name)) && (tainted_only || batch.is_within(reach))
    }

    /// What the booking that was made since `before` keeps of each figure.
    pub(super) fn quota_to_keep(
        &self,
        before: &Model,
        batch: &Batch,
        start: Moment,
        is_tainted: bool,
    ) -> Figures {
        let (now, then) = (before.ledger(), self.ledger_at(start));
        let role = &batch.request.member.role;
        let mut keeps = Figures::new();
        if !self.could_quota_delay(role) {
            return keeps;
        }
        let (whole, unstarted) = (before.ledger().without_holds(), before.ledger_at(start));
        for name in batch.firm().into_keys() {
            let fall = |figure: &Figure| {
                now.figure(figure, &name)
                    .saturating_sub(then.figure(figure, &name))
            };
            for figure in lineage(role).flat_map(|r| [Figure::Spare(r.clone()), Figure::Owed(r)]) {
                keeps.insert((figure.clone(), name.clone()), fall(&figure));
            }
            if !is_tainted && (now.kept_in_all(&name) > 0 || unstarted.kept_in_all(&name) > 0) {
                let newly = self
                    .firm_set_aside(&name)
                    .saturating_sub(before.firm_set_aside(&name));
                let least = newly.saturating_sub(whole.unlent_claim(role, &name));
                keeps.insert(
                    (Figure::Surplus, name.clone()),
                    fall(&Figure::Surplus).max(least),
                );
            }
        }
        keeps.retain(|_, kept| *kept > 0);
        keeps
    }

    /// Whether a limit applies to the role, or any guarantee is not lent.
    fn could_quota_delay(&self, role: &Role) -> bool {
        self.quotas.iter().any(|(of, quota)| {
            (of.contains(role) && !quota.limits.is_empty())
                || (!quota.lend && !quota.guarantees.is_empty())
        })
    }

    /// Makes a `change` that starts tasks. A booking need not keep what they give back in time.
    pub(super) fn lend_kept_quota(&mut self, end: Moment, change: impl FnOnce(&mut Self)) {
        let figures = |model: &Model| {
            let ledger = model.ledger();
            let kept = model.kept_by_bookings(Moment::NEVER).into_keys();
            Figures::from_iter(kept.map(|key| (key.clone(), ledger.figure(&key.0, &key.1))))
        };
        let before = figures(self);
        change(self);
        let after = figures(self);
        for booking in self.bookings.iter_mut().filter(|b| b.start >= end) {
            for (key, kept) in &mut booking.keeps {
                *kept = kept.saturating_sub(before[key].saturating_sub(after[key]));
            }
        }
    }

    /// Keeps room under each limit for what a hold without a booking still lacks.
    pub(super) fn keep_room(&mut self, request: &Request, keeps_surplus: bool) {
        let own = self.kept.iter().filter(|kept| kept.request == request.id);
        let lacking = scalars(
            own.flat_map(|kept| kept.lacking.iter())
                .filter(|item| is_firm(item)),
        );
        let role = &request.member.role;
        let whole = self.ledger().without_holds();
        let mut kept = Vec::new();
        for (name, lacks) in lacking {
            let amount = lacks.saturating_sub(whole.unlent_claim(role, &name));
            let is_unlent = |quota: &QuotaSpec| {
                !quota.lend && quota.guarantees.iter().any(|(own, _)| own == name)
            };
            let surplus = (keeps_surplus && self.quotas.values().any(is_unlent)).then_some(None);
            let limits = lineage(role)
                .filter(|above| whole.is_limited(above, &name))
                .map(Some);
            for role in limits.chain(surplus).filter(|_| amount > 0) {
                kept.push(KeptRoom {
                    request: request.id,
                    role,
                    name: name.clone(),
                    amount,
                });
            }
        }
        self.note(!kept.is_empty(), "room_for_a_hold");
        self.kept_room.extend(kept);
    }

    /// The figures as if all that is expected to end by then had ended, and each hold that is
    /// not over by then had started.
    fn ledger_at(&self, moment: Moment) -> Ledger<'_> {
        let mut then = self.clone();
        let is_open = |agent: &str| self.agents[agent].active && !self.is_tainted(agent);
        let is_supply = |agent: &str| is_open(agent) && !self.is_over_its_total(agent);
        let is_kept_for = |member: &Member| {
            let mut quotas = self
                .quotas
                .iter()
                .filter(|(role, _)| role.contains(&member.role));
            quotas.any(|(_, quota)| !quota.lend && !quota.guarantees.is_empty())
        };
        let ends = |agent: &str, member: &Member| is_supply(agent) || !is_kept_for(member);
        then.tasks
            .retain(|task| self.end_of_task(task) > moment || !ends(&task.agent, &task.member));
        for offer in then
            .offers
            .iter_mut()
            .filter(|offer| ends(&offer.agent, &offer.member))
        {
            offer.resources = self.offered_at(offer, moment);
        }
        let booked = self.bookings.iter().flat_map(|b| {
            let stands =
                move |agent: &str| b.end > moment || (!is_open(agent) && is_kept_for(&b.member));
            let places = b.places.iter().filter(move |(agent, _)| stands(agent));
            places.map(|(agent, all)| (agent, &b.member, all))
        });
        let lacking = self
            .kept
            .iter()
            .map(|kept| (&kept.agent, &kept.member, &kept.lacking));

        let mut ledger = self.ledger_of(
            &self.quotas,
            then.firm_on_agents(|agent| if is_supply(agent) { &then } else { self }.unheld(agent)),
        );
        for (role, consumed) in &mut ledger.consumed {
            *consumed = then.consumed(role);
        }
        for (agent, member, resources) in booked.chain(lacking) {
            for (name, taken) in firm_amounts(resources) {
                for (_, consumed) in ledger
                    .consumed
                    .iter_mut()
                    .filter(|(r, _)| r.contains(&member.role))
                {
                    *consumed.entry(name.clone()).or_default() += taken;
                }
                if !self.is_tainted(agent) {
                    let free = ledger.free.entry(name).or_default();
                    *free = free.saturating_sub(taken);
                }
            }
        }
        ledger.without_holds()
    }

    fn is_over_its_total(&self, agent: &str) -> bool {
        let mut held = self
            .tasks_on(agent)
            .map(|task| only(&task.spec.resources, |item| !item.is_shared()));
        held.try_fold(self.agents[agent].total.clone(), |left, held| {
            left.checked_sub(&held)
        })
        .is_none()
    }

    fn firm_set_aside(&self, name: &str) -> u64 {
        let on = |agent: &str| self.set_aside.get(agent).cloned().unwrap_or_default();
        amount(&self.firm_on_agents(on), name)
    }
}
