//! Applying a cycle that a log holds. It checks that the books add up, and no policy.

use super::Cluster;
use crate::cycle::{Decision, Draft};
use crate::index::{Allocation, Change, Column, Placed};
use crate::spec::{Fill, RequestIx};
use crate::store::SlotMap;
use crate::value::{AgentIx, FrameworkIx, Lot, Result, Time, bail, quoted};

/// All that a cycle with something to do has chosen.
#[derive(Debug)]
pub(crate) struct RecordedCycle {
    pub(crate) decision: Decision,
    pub(crate) inverse_offers: Vec<(AgentIx, FrameworkIx)>,
}

/// How the cycle's rescinds and its offers so far have moved the books.
#[derive(Default)]
struct Balance {
    free: SlotMap<AgentIx, Lot>,
    /// How many tasks are on offer, by request and part.
    on_offer: SlotMap<(RequestIx, u8), u64>,
    /// How much more of the pool is in use, by column.
    pooled: SlotMap<Column, i128>,
}

impl Cluster {
    /// Applies a recorded cycle. `cycle` is `None` if it only ended timers.
    pub(crate) fn allocate_as_recorded(
        &mut self,
        now: Time,
        cycle: Option<RecordedCycle>,
    ) -> Result<()> {
        cycle.iter().try_for_each(|cycle| self.check_books(cycle))?;
        self.expire(now);
        self.catch_up_on_rescinds();
        let Some(RecordedCycle {
            mut decision,
            inverse_offers,
        }) = cycle
        else {
            return Ok(());
        };

        // A request that wants nothing goes with its last offer, which may just have timed out.
        decision
            .holds
            .retain(|&(request, _)| self.state.requests.get(request).is_some());
        let mut changed = Vec::from_iter(decision.holds.iter().map(|&(request, _)| request));
        for draft in &decision.drafts {
            self.count_draft(draft);
            changed.extend(draft.fills().iter().map(|fill| fill.handle.slot));
        }
        self.apply(decision);
        for request in changed {
            self.follow_demand(request);
        }

        while self.state.maintenance.pop_pending().is_some() {}
        for (agent, framework) in inverse_offers {
            self.state.maintenance.ask(agent, framework);
        }
        Ok(())
    }

    /// Tells the index of an offer, as the cycle that drafted it did.
    fn count_draft(&mut self, draft: &Draft) {
        let &Draft {
            agent,
            member,
            ref lot,
            grants,
            ..
        } = draft;
        let what = Allocation {
            agent,
            member,
            resources: &lot.resources,
            devices: &lot.devices,
        };
        self.tell(Change::Offered { what, grants });
        for &Fill {
            handle,
            part,
            ref origin,
            count,
            ..
        } in draft.fills()
        {
            self.tell(Change::PoolLent {
                member,
                pooled: &origin.split.pooled.times(count),
                added: true,
            });
            self.tell(Change::Placed(Placed::on_offer(
                member, agent, origin, count,
            )));
            self.tell(Change::Filled {
                request: handle.slot,
                counts: &[(part, count)],
            });
        }
    }

    fn check_books(&self, cycle: &RecordedCycle) -> Result<()> {
        let mut balance = Balance::default();
        for offer in self.left_to_rescind() {
            let offer = &self.state.offers[offer];
            balance.free(self, offer.agent).add(&offer.lot());
            offer
                .details
                .fills()
                .iter()
                .for_each(|fill| _ = balance.draw(self, fill, -1));
            let fills = offer.details.fills().iter();
            for fill in fills.filter(|fill| self.state.requests.slot(fill.handle).is_some()) {
                *balance.on_offer(self, fill) -= fill.count;
            }
        }
        cycle
            .decision
            .drafts
            .iter()
            .try_for_each(|draft| self.check_draft(draft, &mut balance))?;
        for &(agent, _) in &cycle.inverse_offers {
            if self.state.maintenance.window(agent).is_none() {
                let name = quoted(self.state.agents[agent].name());
                bail!(
                    InvalidArgument,
                    "agent {name} has an inverse offer, but no maintenance"
                );
            }
        }
        Ok(())
    }

    fn check_draft(&self, draft: &Draft, balance: &mut Balance) -> Result<()> {
        let agent = &self.state.agents[draft.agent];
        let name = || quoted(agent.name());
        let offered = &draft.lot;
        let free = balance.free(self, draft.agent);
        if !agent.is_active() || offered.resources.is_empty() || !free.contains(offered) {
            bail!(
                InsufficientResources,
                "agent {} cannot offer {:?} on those devices: it is inactive, or has only {:?} free",
                name(),
                offered.resources,
                free.resources
            );
        }
        // An overcommitted agent can have amounts free that lie on no device, and offers them so.
        if let Some(devices) = agent.devices()
            && !devices.are_for(&offered.devices, &offered.resources)
            && (devices.without_devices(&free.resources, &free.devices)).is_empty()
        {
            bail!(
                InvalidArgument,
                "the devices of the offer on agent {} do not add up to its {:?}",
                name(),
                offered.resources
            );
        }
        free.subtract(offered);

        let mut unfilled = offered.clone();
        for fill in draft.fills() {
            let spec = &self.state.requests[fill.handle.slot].spec;
            let on_offer = balance.on_offer(self, fill);
            let wanted = spec.parts[usize::from(fill.part)]
                .count
                .saturating_sub(*on_offer);
            let most = wanted.min(unfilled.resources.capacity_for(&fill.origin.split.local));
            let has_devices =
                fill.devices.is_none() || fill.device_amounts().len() as u64 == fill.count;
            if !(1..=most).contains(&fill.count) || !has_devices || !unfilled.contains(&fill.lot())
            {
                bail!(
                    InvalidArgument,
                    "the offer on agent {} fills {} tasks of request {:?}, and can fill {most}",
                    name(),
                    fill.count,
                    spec.key
                );
            }
            *on_offer += fill.count;
            if !balance.draw(self, fill, 1) {
                bail!(
                    InsufficientResources,
                    "the offer on agent {} has more of the pool for request {:?} than is left",
                    name(),
                    spec.key
                );
            }
            unfilled.subtract(&fill.lot());
        }
        Ok(())
    }
}

impl Balance {
    fn free(&mut self, cluster: &Cluster, agent: AgentIx) -> &mut Lot {
        let before = || cluster.index.stocks[agent].free.clone();
        self.free.entry(agent).or_insert_with(before)
    }

    /// Adds what the fill has of the pool, multiplied by `times`. Returns false if that overdraws
    /// the pool.
    fn draw(&mut self, cluster: &Cluster, fill: &Fill, times: i128) -> bool {
        let ledger = &cluster.index.ledger;
        ledger.pool_lines().fold(true, |fits, line| {
            let each = fill.origin.split.pooled.size_of(line.name());
            let more = self.pooled.entry(line.column()).or_default();
            *more += times * i128::from(each) * i128::from(fill.count);
            fits && (each == 0
                || i128::from(ledger.pool_used(line.column())) + *more <= line.limit().into())
        })
    }

    fn on_offer(&mut self, cluster: &Cluster, fill: &Fill) -> &mut u64 {
        let request = cluster.state.requests.family(fill.handle.slot)[0];
        let before = || cluster.index.queues.on_offer_of(request, fill.part.into());
        self.on_offer
            .entry((request, fill.part))
            .or_insert_with(before)
    }
}
