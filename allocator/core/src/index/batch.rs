//! What a request asks for in its next turn.

use std::sync::Arc;

use smallvec::SmallVec;

use super::Index;
use super::amounts::{Amounts, Tally};
use super::pass::Pass;
use super::quota::{Allowance, Reach};
use super::selectors::SelectorIx;
use crate::spec::{Capabilities, RequestIx, Topology};
use crate::state::{MemberIx, State};
use crate::value::{Constraints, DeviceChoices, Names, Resources, Span};

/// The tasks that must be placed at once.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Batch {
    /// One demand for each part that the batch has tasks of, in the order of the parts. It is never
    /// empty.
    pub(crate) demands: SmallVec<[Demand; 1]>,
    /// The request that this batch belongs to, if it must not share a class with others. That is so
    /// if the tasks it has placed restrict where the next may go, or if it has several parts, since
    /// the search for their layout may give up.
    pub(crate) owner: Option<RequestIx>,
    pub(crate) is_preemptible: bool,
    pub(crate) may_preempt: bool,
}

/// All that decides where some equal tasks may go, apart from their subscription's filters.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Demand {
    /// What one task needs of its agent. Empty for a subscription that takes plain offers.
    pub(crate) shape: Resources,
    /// What one task needs of the pool. That matters to quota, and not to the choice of agent.
    pub(crate) pooled: Resources,
    pub(crate) devices: DeviceChoices,
    pub(crate) count: u64,
    /// The index of the request's part that the tasks belong to.
    pub(crate) part: u8,
    /// The constraints of the subscription, the request and the part.
    pub(crate) selectors: [Option<SelectorIx>; 3],
    pub(crate) capabilities: Capabilities,
    pub(crate) tolerates: Names,
    pub(crate) topology: Option<Arc<Topology>>,
    /// How long each task runs. It is left out while no agent has a maintenance window, so that it
    /// does not split classes in vain.
    pub(crate) duration: Option<Span>,
}

pub(super) type DetachedDemand = (Demand, [Option<Constraints>; 3]);

impl Batch {
    /// The batch's only demand, if its tasks are all alike and have no topology.
    #[inline]
    pub(crate) fn as_uniform(&self) -> Option<&Demand> {
        match &self.demands[..] {
            [only] if only.topology.is_none() => Some(only),
            _ => None,
        }
    }

    pub(crate) fn topology(&self) -> Option<&Topology> {
        self.demands[0].topology.as_deref()
    }

    /// Each shape, with its number of tasks.
    #[inline]
    pub(crate) fn tasks(&self) -> impl Iterator<Item = (&Resources, u64)> + Clone {
        self.demands
            .iter()
            .map(|demand| (&demand.shape, demand.count))
    }

    /// Like [`tasks`](Self::tasks), followed by what they need of the pool. Shares and quota count
    /// both.
    #[inline]
    pub(crate) fn amounts(&self) -> impl Iterator<Item = (&Resources, u64)> + Clone {
        self.tasks().chain(self.pooled())
    }

    #[inline]
    pub(crate) fn pooled(&self) -> impl Iterator<Item = (&Resources, u64)> + Clone {
        let some = self
            .demands
            .iter()
            .filter(|demand| !demand.pooled.is_empty());
        some.map(|demand| (&demand.pooled, demand.count))
    }

    #[inline]
    pub(crate) fn len(&self) -> u64 {
        self.tasks().map(|(_, count)| count).sum()
    }

    /// Whether a guarantee entitles the role to a resource that the batch uses.
    #[inline]
    pub(crate) fn has_claim(&self, allowance: &Allowance<'_>) -> bool {
        self.amounts()
            .any(|(shape, _)| allowance.claims_part_of(shape))
    }
}

impl Index {
    /// The agents on which the member's `allowance` lets `batch` be placed, if any.
    #[inline]
    pub(crate) fn reach(
        &self,
        member: MemberIx,
        batch: &Batch,
        allowance: &Allowance<'_>,
        pass: Pass,
    ) -> Option<Reach> {
        let most = self.reach_without_borrowing(member, batch)?;
        if most == Reach::Anywhere && allowance.covers_all(batch.amounts(), pass) {
            return Some(Reach::Anywhere);
        }
        let may_go_on_tainted = !batch.demands[0].tolerates.is_empty()
            && allowance
                .by_limits_alone()
                .covers_all(batch.amounts(), pass);
        may_go_on_tainted.then_some(Reach::TaintedOnly)
    }

    /// Like [`reach`](Self::reach), but tests only one rule: tasks that cannot be preempted must
    /// not borrow a lent guarantee.
    #[inline]
    pub(crate) fn reach_without_borrowing(&self, member: MemberIx, batch: &Batch) -> Option<Reach> {
        if batch.is_preemptible {
            return Some(Reach::Anywhere);
        }
        let firm = self.tally_of_batch(batch).firm;
        let borrows = |in_supply: &Amounts| {
            self.loan_to(self.members[member].role, &firm, in_supply)
                .is_some()
        };
        match borrows(&firm) {
            false => Some(Reach::Anywhere),
            true => (!borrows(&Amounts::default())).then_some(Reach::TaintedOnly),
        }
    }

    /// What the request's next batch needs in all.
    pub(crate) fn tally_of(&self, request: RequestIx) -> Tally {
        self.tally_of_batch(self.batch(request))
    }

    fn tally_of_batch(&self, batch: &Batch) -> Tally {
        let mut sum = Tally::default();
        for (shape, count) in batch.amounts() {
            sum += &self.catalog.tally_times(shape, count);
        }
        sum
    }

    /// What a subscription that takes plain offers asks of agents.
    #[inline]
    pub(crate) fn plain_demand(&self, state: &State, member: MemberIx) -> Demand {
        let terms = state.frameworks.terms(member);
        Demand {
            shape: Resources::new(),
            pooled: Resources::new(),
            devices: DeviceChoices::ANY,
            count: 1,
            part: 0,
            selectors: [self.members[member].selector, None, None],
            capabilities: terms.capabilities,
            tolerates: terms.tolerates.clone(),
            topology: None,
            duration: None,
        }
    }

    /// Pairs `demand` with copies of its constraints, so that it stays valid after its selectors
    /// are released.
    pub(super) fn detach(&self, demand: &Demand) -> DetachedDemand {
        let constraints = |selector| self.selectors.constraints(selector).clone();
        let bare = Demand {
            selectors: [None; 3],
            ..demand.clone()
        };
        (
            bare,
            demand.selectors.map(|selector| selector.map(constraints)),
        )
    }

    /// How many tasks of one of the request's parts are neither accepted nor on offer.
    #[inline]
    pub(crate) fn wanted(&self, state: &State, request: RequestIx, part: usize) -> u64 {
        let count = state.requests[request].spec.parts[part].count;
        count.saturating_sub(self.queues.on_offer_of(request, part))
    }

    /// How many more tasks of a part must be offered for the gang to reach its minimum. It is zero
    /// if the request is no gang.
    #[inline]
    pub(crate) fn missing(&self, state: &State, request: RequestIx, part: usize) -> u64 {
        (self.not_launched(state, request, part))
            .saturating_sub(self.queues.on_offer_of(request, part))
    }

    /// Like [`missing`](Self::missing), but tasks on offer still count as missing.
    #[inline]
    pub(crate) fn not_launched(&self, state: &State, request: RequestIx, part: usize) -> u64 {
        let record = &state.requests[request];
        let spec = &state.requests[request].spec;
        let own = &spec.parts[part];
        match own.min_count.or(spec.min_count) {
            _ if !spec.is_gang() => 0,
            None => own.count,
            Some(min_count) => {
                let job = self.jobs.get(record.member, &spec.key);
                let running = job.map_or(0, |job| job.running(&own.name));
                min_count.saturating_sub(running).min(own.count)
            }
        }
    }

    /// Works out the request's next batch. This retains the selectors of the request and its parts,
    /// until [`release_class`](Self::release_class).
    pub(super) fn next_batch(&mut self, state: &State, request: RequestIx) -> Batch {
        let member = state.requests[request].member;
        let spec = &state.requests[request].spec;
        let mut parts = 0..spec.parts.len();
        let missing = parts
            .clone()
            .map(|part| (part, self.missing(state, request, part)));
        let mut counts = SmallVec::<[_; 4]>::from_iter(missing.filter(|&(_, count)| count > 0));
        if counts.is_empty() {
            counts.push((
                parts
                    .find(|&part| self.wanted(state, request, part) > 0)
                    .unwrap_or(0),
                1,
            ));
        }

        let shared = self.plain_demand(state, member);
        let origins = &state.requests[request].origins;
        let demand = |(part, count): (usize, u64)| Demand {
            shape: origins[part].split.local.clone(),
            pooled: origins[part].split.pooled.clone(),
            devices: spec.devices_of(&spec.parts[part]).clone(),
            count,
            part: part as u8,
            selectors: [
                shared.selectors[0],
                self.selectors.retain(&spec.constraints),
                self.selectors.retain(&spec.parts[part].constraints),
            ],
            capabilities: shared.capabilities,
            tolerates: shared.tolerates.union(&spec.tolerates),
            topology: spec.topology.clone(),
            duration: spec.duration.filter(|_| !state.maintenance.is_unused()),
        };
        let demands = SmallVec::<[_; 1]>::from_iter(counts.into_iter().map(demand));
        let has_placed = spec.topology.is_some() && self.jobs.get(member, &spec.key).is_some();
        let owner = (demands.len() > 1 || has_placed).then_some(request);
        Batch {
            demands,
            owner,
            is_preemptible: spec.preemptible,
            may_preempt: spec.may_preempt,
        }
    }
}
