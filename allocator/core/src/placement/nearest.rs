//! The places that lack least, for a hold to wait at.
//!
//! A class keeps a shortlist of its nearest agents from cycle to cycle. Only a woken agent can have
//! come nearer, so all agents are looked at only when the shortlist has run out.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::plan::{Place, Plan, Planner, by_name};
use crate::index::{ClassIx, ClusterRef, Demand, Index, Shortlist};
use crate::spec::RequestIx;
use crate::value::{AgentIx, Resources};

/// A shortlist has this many agents beyond twice those that a cycle has needed.
const SPARE: usize = 32;

/// The shortlist of one class, during a cycle.
#[derive(Debug)]
pub(super) struct Nearest<'a> {
    /// Each agent's first slot. It may have come to lack more than it says.
    slots: BinaryHeap<Reverse<Slot<'a>>>,
    cutoff: Option<(u64, Box<str>)>,
    length: usize,
    /// How many slots this cycle has picked or passed over.
    used: usize,
}

/// The place for an agent's `number`th task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Slot<'a> {
    /// From [`rank_of`].
    lack: u64,
    name: &'a str,
    number: u64,
    agent: AgentIx,
}

/// An agent that was left off the shortlist may be nearer than those that are still on it.
struct RanOut;

impl<'a> Planner<'a> {
    /// The slots that lack least, if there are enough for the request's batch.
    pub(super) fn plan_nearest(&mut self, index: &mut Index, request: RequestIx) -> Option<Plan> {
        let class = index.queues.class(request);
        let mut used = 0;
        loop {
            let cluster = self.cluster(index);
            if let Some(nearest) = self.nearest.get_mut(&index.classes.handle(class)) {
                match nearest.pick(cluster, request) {
                    Ok(plan) => return plan,
                    Err(RanOut) => used = nearest.used,
                }
            }
            let length = 2 * used.max(index.classes[class].batch.demands[0].count as usize) + SPARE;
            let everyone = self.state.agents.iter().map(|(agent, _)| agent).collect();
            let mut nearest = self.shortlist(
                index,
                class,
                Shortlist {
                    agents: everyone,
                    cutoff: None,
                    length,
                },
            );
            nearest.used = used;
            self.nearest.insert(index.classes.handle(class), nearest);
        }
    }

    pub(super) fn load_shortlists(&mut self, index: &mut Index) {
        for (class, mut known) in std::mem::take(&mut index.classes.shortlists) {
            known.agents.extend(index.lineup.woken());
            known.agents.sort_unstable();
            known.agents.dedup();
            let nearest = self.shortlist(index, class, known);
            self.nearest.insert(index.classes.handle(class), nearest);
        }
    }

    pub(super) fn save_shortlists(&mut self, index: &mut Index) {
        for (class, nearest) in self.nearest.drain().filter(|(_, nearest)| nearest.used > 0) {
            // An elastic gang that has started is in another class by now.
            if let Some(class) = index.classes.slot(class) {
                let agents = nearest.slots.iter().map(|slot| slot.0.agent).collect();
                let Nearest { cutoff, length, .. } = nearest;
                (index.classes.shortlists).insert(
                    class,
                    Shortlist {
                        agents,
                        cutoff,
                        length,
                    },
                );
            }
        }
    }

    /// The nearest of the candidates, some of which may have changed or gone.
    fn shortlist(
        &mut self,
        index: &mut Index,
        class: ClassIx,
        candidates: Shortlist,
    ) -> Nearest<'a> {
        let Shortlist {
            agents,
            mut cutoff,
            length,
        } = candidates;
        self.agents_visited += agents.len() as u64;
        let mut slots = Vec::new();
        for agent in agents {
            if !index.stocks[agent].active {
                continue;
            }
            let demand = &index.classes[class].batch.demands[0];
            let slot = Slot {
                lack: lack(self.cluster(index), demand, agent, 1),
                name: self.state.agents[agent].name(),
                number: 1,
                agent,
            };
            if slot.is_within(&cutoff) {
                index
                    .selectors
                    .learn(demand.selectors, agent, &self.state.agents);
                if self.cluster(index).eligible(demand, None, agent).is_ok() {
                    slots.push(slot);
                }
            }
        }
        if slots.len() > length {
            let (_, first_left_out, _) = slots.select_nth_unstable(length);
            cutoff = Some((first_left_out.lack, first_left_out.name.into()));
            slots.truncate(length);
        }
        Nearest {
            slots: slots.into_iter().map(Reverse).collect(),
            cutoff,
            length,
            used: 0,
        }
    }
}

impl<'a> Nearest<'a> {
    fn pick(
        &mut self,
        cluster: ClusterRef<'_>,
        request: RequestIx,
    ) -> Result<Option<Plan>, RanOut> {
        let (member, demand) = (
            cluster.state.requests[request].member,
            cluster.index.demand(request),
        );
        let (mut plan, mut missing, mut first_slots) = (Plan::new(), demand.count, Vec::new());
        while missing > 0 {
            self.used += 1;
            let Some(slot) = self.pop(cluster, demand)? else {
                break;
            };
            let Slot { agent, number, .. } = slot;
            first_slots.extend((number == 1).then_some(Reverse(slot)));
            if cluster.eligible(demand, Some(member), agent).is_err() {
                continue;
            }
            // An agent's slots that lack nothing follow one another, so they are taken at once.
            let free_slots = cluster.index.stocks[agent].free.capacity_for(&demand.shape);
            let taken = (free_slots + 1).saturating_sub(number).clamp(1, missing);
            plan.push(Place::of(demand, agent, taken));
            missing -= taken;
            let number = number + taken;
            if missing > 0
                && number
                    <= cluster.state.agents[agent]
                        .total()
                        .capacity_for(&demand.shape)
            {
                let lack = lack(cluster, demand, agent, number);
                self.slots.push(Reverse(Slot {
                    lack,
                    number,
                    ..slot
                }));
            }
        }
        if demand.count > 1 {
            self.slots.retain(|slot| slot.0.number == 1);
        }
        self.slots.extend(first_slots);
        Ok((missing == 0).then(|| by_name(cluster.state, &plan)))
    }

    /// The nearest slot in the whole cluster.
    fn pop(
        &mut self,
        cluster: ClusterRef<'_>,
        demand: &Demand,
    ) -> Result<Option<Slot<'a>>, RanOut> {
        while let Some(Reverse(slot)) = self.slots.pop() {
            let lack = lack(cluster, demand, slot.agent, slot.number);
            if lack == slot.lack {
                return slot
                    .is_within(&self.cutoff)
                    .then_some(Some(slot))
                    .ok_or(RanOut);
            }
            self.slots.push(Reverse(Slot { lack, ..slot }));
        }
        self.cutoff.is_none().then_some(None).ok_or(RanOut)
    }
}

impl Slot<'_> {
    fn is_within(&self, cutoff: &Option<(u64, Box<str>)>) -> bool {
        (cutoff.as_ref()).is_none_or(|(lack, name)| (self.lack, self.name) < (*lack, name))
    }
}

pub(super) fn lack(cluster: ClusterRef<'_>, demand: &Demand, agent: AgentIx, number: u64) -> u64 {
    let lack = cluster.index.stocks[agent]
        .free
        .lack_for(&demand.shape, number);
    rank_of(cluster, lack, &demand.shape, agent)
}

/// A number that sorts slots by what they lack, and then with those on avoided agents last.
pub(super) fn rank_of(
    cluster: ClusterRef<'_>,
    lack: f64,
    shape: &Resources,
    agent: AgentIx,
) -> u64 {
    // The bits of a float that is not negative sort as it does, and leave the highest free.
    lack.to_bits() << 1 | u64::from(cluster.is_avoided(shape, agent))
}
