//! Judges what the allocator decided, by what the manual promises.
//!
//! The allocator is free to choose where a request's tasks go, and where a hold waits. Every cycle
//! must be [`legal`]. One in which no hold has a part must also have a [`replay`] under the exact
//! rules. A booking shows its agents but not its share of each, so other cycles are held to the promises of
//! [`queue`] and [`holds`], which allow for the most that each hold could be keeping.

mod explain;
mod holds;
mod legal;
mod queue;
mod reclaim;
mod replay;
mod windows;

use std::collections::BTreeSet;

pub(crate) use self::explain::Forecast;
pub(super) use self::reclaim::Trial;
use super::decision::{Decision, Grant};
use super::placing::Space;
use super::state::{Model, Request};
use super::{Verdict, ensure};

/// One cycle of the allocator, between two states of the model.
pub(crate) struct Cycle {
    /// The model at the start of the cycle, once whatever was due has ended.
    start: Model,
    /// The model at the end of the cycle, with its offers and holds.
    end: Model,
    grants: Vec<Grant>,
    /// The requests that may have had a hold at some point of the cycle.
    holders: Vec<Request>,
}

impl Cycle {
    /// Fails if the decision cannot even be put in the books.
    pub(crate) fn new(start: Model, decision: &Decision) -> Verdict<Self> {
        let grants = start.grants_in(decision)?;
        legal::everything_fits(&start, &grants)?;
        let is_filled = |request: &Request| grants.iter().any(|grant| grant.is_for(request));

        let mut end = start.after(&grants);
        end.holds.clear();
        for (member, key, booking) in &decision.holds {
            let request = start
                .request_named(member, *key)
                .ok_or("a hold has no request")?;
            let request = end.alternative_booked(&start, request, booking);
            ensure(end.wants(request) > 0, "a hold wants nothing")?;
            let lots = end.batch(request).lots;
            end.holds
                .push(start.next_hold(request, (booking, lots), is_filled(request)));
        }
        // A hold can pass on and be filled unseen. It can also begin so, where it may do what a turn could not.
        let may_hide = |request: &Request| {
            // Where holds are rationed, the longest wait goes first among equal shares.
            let may_begin = || {
                start.may_hold(request)
                    && (is_rationed(&start, request)
                        || start.is_guaranteed(&request.member.role)
                        || start.batch(request).may_be_missed())
            };
            is_filled(request) && (may_begin() || start.holds_open_to(request).next().is_some())
        };
        let holds =
            |it: &&Request| start.hold(it).is_some() || end.hold(it).is_some() || may_hide(it);
        let may_hold = |request: &&Request| {
            !start.is_ruled_out(request) && start.family(request).any(|it| holds(&it))
        };
        let holders = start.requests.iter().filter(may_hold).cloned().collect();
        Ok(Self {
            start,
            end,
            grants,
            holders,
        })
    }

    pub(crate) fn judge(&mut self) -> Verdict {
        if self.start.is_recovering() {
            let is_old = |request: &Request| self.start.hold(request).is_some();
            let is_idle = self.grants.is_empty() && self.holders.iter().all(is_old);
            return ensure(is_idle, "the cycle does not wait for recovery");
        }
        self.is_legal()?;
        let start = &self.start;
        // Among equal shares, a request that seeks a rationed hold has its turn early, even if it gets none.
        let may_jump =
            |it: &Request| start.wants(it) > 0 && start.may_hold(it) && is_rationed(start, it);
        let replayed = (self.holders.is_empty() && !start.doubts_grants)
            .then(|| replay::search(start, &self.grants))
            .filter(|found| found.is_ok() || !start.requests.iter().any(may_jump));
        if let Some(replayed) = replayed {
            self.end.grants = replayed?.grants;
        } else {
            self.serves_the_queue()?;
            // A plain offer brings two grants if both passes add to it.
            self.end.doubts_grants |= (self.grants.iter())
                .any(|grant| grant.batch.is_none() && self.start.is_guaranteed(&grant.member.role));
        }
        let used = self.honours_holds()?;
        self.end.rules_used.extend(used);
        Ok(())
    }

    /// The state that the next call finds.
    pub(crate) fn adopted(mut self) -> Model {
        self.end.end_cycle();
        self.end
    }

    fn is_filled(&self, request: &Request) -> bool {
        self.grants.iter().any(|grant| grant.is_for(request))
    }

    fn is_family_filled(&self, request: &Request) -> bool {
        self.start.family(request).any(|it| self.is_filled(it))
    }

    fn is_holder(&self, request: &Request) -> bool {
        self.holders.iter().any(|holder| holder.id == request.id)
    }

    fn is_pinned(&self, request: &Request) -> bool {
        self.start
            .hold(request)
            .is_some_and(|hold| hold.pins.is_some())
    }

    /// The agents on which a holder may have kept something.
    fn agents_of(&self, holder: &Request) -> BTreeSet<&String> {
        match self.end.hold(holder) {
            Some(hold) if !self.is_family_filled(holder) => hold.agents.iter().collect(),
            _ => (self.start.agents.keys())
                .filter(|agent| {
                    holder
                        .parts()
                        .any(|part| self.start.suits_but_for_filters(holder, part, agent))
                })
                .collect(),
        }
    }

    /// The most tasks of a part that a holder may have kept places for.
    fn most_kept(&self, holder: &Request, part: usize) -> u64 {
        if self.is_pinned(holder) || self.is_family_filled(holder) {
            return self.start.part_wants(holder, part);
        }
        let lots = self.start.batch(holder).lots;
        lots.iter()
            .filter(|lot| lot.part == part)
            .map(|lot| lot.tasks)
            .sum()
    }

    /// What is left of `space` if each of `holders` keeps the most on each of its agents.
    fn beside<'a>(
        &self,
        mut space: Space,
        holders: impl IntoIterator<Item = &'a Request>,
    ) -> Space {
        for holder in holders {
            let agents = self.agents_of(holder);
            for (_, left) in space.iter_mut().filter(|(agent, _)| agents.contains(agent)) {
                for part in holder.parts() {
                    for _ in 0..self.most_kept(holder, part) {
                        left.keep(holder.shape(part));
                    }
                }
            }
        }
        space
    }
}

fn is_rationed(model: &Model, request: &Request) -> bool {
    request.spec.hold.is_none() || model.settings.max_holds.is_some()
}
