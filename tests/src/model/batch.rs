//! What a request wants, what it places in one turn, and whether quota allows that.

use std::cmp::Reverse;

use super::alternatives::family;
use super::offers::Pass;
use super::placing::{Slot, count};
use super::quota::Ledger;
use super::state::{Model, Request, Task};
use crate::call::{Member, PartSpec};
use crate::fact::Amounts;
use crate::items::{is_firm, sum_by_name};

/// The tasks of one request that go together.
#[derive(Clone)]
pub(super) struct Batch {
    pub(super) request: Request,
    pub(super) lots: Vec<Lot>,
    /// If these are a gang's missing tasks, how many it has on offer with them.
    pub(super) gang_size: Option<u64>,
}

/// The tasks of one part in a batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Lot {
    pub(super) part: usize,
    pub(super) tasks: u64,
}

impl Batch {
    /// One task, on its own.
    pub(super) fn single(request: &Request, part: usize) -> Self {
        Self {
            request: request.clone(),
            lots: vec![Lot { part, tasks: 1 }],
            gang_size: None,
        }
    }

    pub(super) fn part(&self, index: usize) -> &PartSpec {
        &self.request.spec.parts[index]
    }

    /// Whether the allocator may miss a layout that exists, as the manual warns.
    pub(super) fn may_be_missed(&self) -> bool {
        self.lots.len() > 1
            && (self.request.spec.spread.is_some() || self.request.has_rival_parts())
    }

    /// The firm resources of all its tasks.
    pub(super) fn firm(&self) -> Amounts {
        sum_by_name(self.lots.iter().flat_map(|lot| {
            let items = self
                .request
                .whole_shape(lot.part)
                .iter()
                .filter(|item| is_firm(item));
            items.map(|item| (item.name(), item.amount().as_thousandths() * lot.tasks))
        }))
    }

    /// What all its tasks need of the pool.
    pub(super) fn pooled(&self) -> Amounts {
        sum_by_name(self.lots.iter().flat_map(|lot| {
            let items = self.request.shapes[lot.part].pooled.iter();
            items.map(|item| (item.name(), item.amount().as_thousandths() * lot.tasks))
        }))
    }

    pub(super) fn needs_the_pool(&self) -> bool {
        !self.pooled().is_empty()
    }

    pub(super) fn is_within(&self, bound: impl Fn(&str) -> u64) -> bool {
        self.firm().iter().all(|(name, sum)| *sum <= bound(name))
    }

    pub(super) fn has_claim(&self, ledger: &Ledger<'_>) -> bool {
        self.firm()
            .keys()
            .any(|name| ledger.claim(&self.request.member.role, name) > 0)
    }

    /// Whether it cannot be preempted, and would borrow a guarantee.
    pub(super) fn borrows(&self, ledger: &Ledger<'_>, is_tainted: bool) -> bool {
        self.request.spec.protected
            && ledger.is_a_loan(&self.request.member.role, self.firm(), is_tainted)
    }

    pub(super) fn is_within_room(&self, ledger: &Ledger<'_>) -> bool {
        self.is_within(|name| ledger.room(&self.request.member.role, name))
            && !self.borrows(ledger, true)
    }

    /// Whether it lies within `claim + surplus`.
    pub(super) fn is_within_reach(&self, ledger: &Ledger<'_>) -> bool {
        self.is_within(|name| ledger.reach(&self.request.member.role, name))
            && !self.borrows(ledger, false)
    }

    /// Whether it leaves the guarantees what this pass must leave them.
    pub(super) fn spares_guarantees(&self, ledger: &Ledger<'_>, pass: Pass) -> bool {
        match pass {
            Pass::First => self.is_within_reach(ledger),
            Pass::Second => {
                self.is_within(|name| ledger.surplus(name)) && !self.borrows(ledger, false)
            }
        }
    }
}

impl Model {
    /// The batch's place in its subscription's queue. The lowest goes first.
    pub(super) fn rank(&self, batch: &Batch) -> impl Ord + use<> {
        let request = &batch.request;
        let mends = batch.gang_size.is_some() && self.running(request).next().is_some();
        let grows = batch.gang_size.is_none() && request.spec.is_gang();
        (Reverse(request.spec.priority), !mends, grows, request.id)
    }

    pub(crate) fn on_offer(&self, request: &Request) -> u64 {
        (request.parts())
            .map(|part| self.part_on_offer(request, part))
            .sum()
    }

    pub(crate) fn wants(&self, request: &Request) -> u64 {
        (request.parts())
            .map(|part| self.part_wants(request, part))
            .sum()
    }

    pub(super) fn part_wants(&self, request: &Request, part: usize) -> u64 {
        if self.is_ruled_out(request) {
            return 0;
        }
        let count = request.spec.parts[part].count;
        count.saturating_sub(self.part_on_offer(request, part))
    }

    pub(super) fn wants_tasks(&self, member: &Member) -> bool {
        (self.requests.iter()).any(|request| {
            request.member == *member && !request.is_early && self.wants(request) > 0
        })
    }

    /// The member's requests that want tasks now, in the order of its queue.
    pub(super) fn wanting(&self, member: &Member) -> impl Iterator<Item = &Request> {
        let mut queue: Vec<&Request> = (self.requests.iter())
            .filter(|request| {
                request.member == *member && !request.is_early && self.wants(request) > 0
            })
            .collect();
        queue.sort_by_cached_key(|request| self.rank(&self.batch(request)));
        queue.into_iter()
    }

    /// The agent of each task of the request's key that is running or on offer, whatever its shape.
    /// Those that are ending tie it to a domain, but do not count in a `spread`.
    pub(super) fn placed(&self, request: &Request, with_ending: bool) -> Vec<&str> {
        let counted = self
            .running(request)
            .filter(|task| with_ending || !task.is_ending());
        let mut agents: Vec<&str> = counted.map(|task| &*task.agent).collect();
        for offer in self.offers.iter().filter(|o| o.member == request.member) {
            let fills = offer
                .fills
                .values()
                .filter(|fill| fill.key == request.spec.key);
            let tasks = fills.flat_map(|fill| 0..fill.count);
            agents.extend(tasks.map(|_| &*offer.agent));
        }
        agents
    }

    /// The next batch of a request that wants tasks.
    pub(super) fn batch(&self, request: &Request) -> Batch {
        self.gang(request, |part| self.missing(request, part))
            .unwrap_or_else(|| {
                let first = (request.parts()).find(|part| self.part_wants(request, *part) > 0);
                Batch::single(request, first.expect("the request wants tasks"))
            })
    }

    /// Sorts slots into batches. The first of each part are the gang's, and the others stand alone.
    pub(super) fn batches(&self, request: &Request, slots: Vec<Slot>) -> Vec<(Batch, Vec<Slot>)> {
        let mut of_gang = Vec::new();
        let mut singles = Vec::new();
        for slot in slots {
            if count(&of_gang, slot.part) < self.missing(request, slot.part) {
                of_gang.push(slot);
            } else {
                singles.push((Batch::single(request, slot.part), vec![slot]));
            }
        }
        let gang = self.gang(request, |part| count(&of_gang, part));
        gang.map(|gang| (gang, of_gang))
            .into_iter()
            .chain(singles)
            .collect()
    }

    /// One batch with `tasks(part)` tasks of each part, unless that comes to no task at all.
    fn gang(&self, request: &Request, tasks: impl Fn(usize) -> u64) -> Option<Batch> {
        let lots = request.parts().map(|part| Lot {
            part,
            tasks: tasks(part),
        });
        let lots = Vec::from_iter(lots.filter(|lot| lot.tasks > 0));
        let size: u64 = lots.iter().map(|lot| lot.tasks).sum();
        (size > 0).then(|| Batch {
            request: request.clone(),
            lots,
            gang_size: Some(self.on_offer(request) + size),
        })
    }

    pub(super) fn missing(&self, request: &Request, part: usize) -> u64 {
        let PartSpec {
            name, min_count, ..
        } = request.spec.parts[part];
        let wants = self.part_wants(request, part);
        match min_count {
            None if request.spec.is_gang() => wants,
            None => 0,
            Some(least) => {
                let is_own = |task: &&Task| name.is_none() || task.spec.part == name;
                let running = self.running(request).filter(is_own).count() as u64;
                let placed = running + self.part_on_offer(request, part);
                least.saturating_sub(placed).min(wants)
            }
        }
    }

    fn part_on_offer(&self, request: &Request, part: usize) -> u64 {
        let fills = self.offers.iter().flat_map(|offer| &offer.fills);
        let own = fills.filter(|((id, of), fill)| {
            (family(*id, fill.alternative), *of) == (request.family(), part)
        });
        own.map(|(_, fill)| fill.count).sum()
    }

    pub(super) fn running(&self, request: &Request) -> impl Iterator<Item = &Task> {
        let member = request.member.clone();
        let key = Some(request.spec.key);
        (self.tasks.iter()).filter(move |task| task.member == member && task.spec.request == key)
    }
}
