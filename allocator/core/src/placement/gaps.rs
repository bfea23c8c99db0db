//! The gaps before bookings, and placing tasks in them.

use std::cmp::Reverse;

use super::layout::Layout;
use super::place::{Plan, by_name};
use super::plan::Planner;
use super::shaped::reaches;
use crate::index::{Class, ClassIx, Demand, Index, Outline, Reach};
use crate::spec::RequestIx;
use crate::state::{MemberIx, RunTime};
use crate::store::{SlotMap, SlotSet};
use crate::value::{AgentIx, Handle, Time};

/// A summary of what is set aside, to rule most requests out quickly. Later offers can only make it
/// too optimistic.
#[derive(Debug)]
pub(crate) struct Gaps {
    /// The gaps, the longest first.
    gaps: Vec<Gap>,
    is_of_use: bool,
    /// For each class, the earliest end with which it has found no room. A member with filters has
    /// an entry of its own.
    too_late: SlotMap<(Handle<ClassIx>, Option<MemberIx>), Time>,
}

#[derive(Debug)]
struct Gap {
    agent: AgentIx,
    until: Time,
    free: Outline,
    /// The most that is free in this gap or any longer one.
    most: Outline,
}

impl Gaps {
    /// Whether any gap could take a task of any class.
    pub(crate) fn is_of_use(&self) -> bool {
        self.is_of_use
    }

    #[inline]
    pub(crate) fn may_take(&self, class: &Class, end: Time) -> bool {
        self.lasting(end)
            .last()
            .is_some_and(|gap| class.fits_in(&gap.most))
    }

    #[inline]
    fn lasting(&self, end: Time) -> &[Gap] {
        &self.gaps[..self.gaps.partition_point(|gap| gap.until >= end)]
    }
}

impl Planner<'_> {
    pub(crate) fn gaps(&mut self, index: &Index) -> &mut Gaps {
        self.gaps.get_or_insert_with(|| {
            let mut gaps = Vec::new();
            for (agent, set_aside, _) in self.forecast.all_set_aside() {
                let mut all = index.catalog.tally(&set_aside.resources).all;
                all += &index.catalog.tally(&index.stocks[agent].free.resources).all;
                let mut free = all.outline(index.catalog.outlined());
                for (until, left) in self.forecast.timeline(agent).falls() {
                    let until = until.time().expect("a booking has a start");
                    gaps.push(Gap {
                        agent,
                        until,
                        free,
                        most: free,
                    });
                    free = free.intersection(index.catalog.outline(&left.resources));
                }
            }
            gaps.sort_unstable_by_key(|gap| Reverse(gap.until));
            let mut most = Outline::default();
            for gap in &mut gaps {
                most = most.union(gap.free);
                gap.most = most;
            }
            Gaps {
                is_of_use: !gaps.is_empty()
                    && index.classes.iter().any(|(_, class)| class.fits_in(&most)),
                gaps,
                too_late: SlotMap::default(),
            }
        })
    }

    /// Finds places for tasks that take `run`, if at least one of them fits a gap.
    pub(crate) fn plan_backfill(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        reach: Reach,
        run: RunTime,
    ) -> Option<Plan> {
        let member = self.state.requests[request].member;
        let fares_apart = self.state.filters.member_has_any(member);
        let class = index.queues.class(request);
        let key = (index.classes.handle(class), fares_apart.then_some(member));
        let end = run.clear_by(index.now);
        let is_barred = self.forecast.is_barred(run);
        let gaps = self.gaps(index);
        if gaps.too_late.get(&key).is_some_and(|&late| end >= late) {
            return None;
        }
        let hopeful =
            (gaps.lasting(end).iter()).filter(|gap| index.classes[class].fits_in(&gap.free));
        let agents = Vec::from_iter(hopeful.map(|gap| gap.agent));
        let plan = self.lay_out_in_gaps(index, request, agents, reach, run);
        if plan.is_none() && reach == Reach::Anywhere && !is_barred {
            self.gaps(index).too_late.insert(key, end);
        }
        plan
    }

    fn lay_out_in_gaps(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        mut agents: Vec<AgentIx>,
        reach: Reach,
        run: RunTime,
    ) -> Option<Plan> {
        let state = self.state;
        let member = state.requests[request].member;
        agents.sort_unstable();
        agents.dedup();
        self.agents_visited += agents.len() as u64;
        let cluster = self.cluster(index);
        agents.retain(|&agent| {
            let free = self.forecast.free_for(cluster, agent, run);
            let fits = |demand: &Demand| {
                cluster.fit(demand, agent).fits(&free)
                    && cluster.eligible(demand, Some(member), agent).is_ok()
            };
            reaches(index, reach, agent) && index.batch(request).demands.iter().any(fits)
        });
        if agents.is_empty() {
            return None;
        }
        index.lineup.sort(&mut agents, &state.agents);

        let with_gaps = SlotSet::from_iter(agents.iter().copied());
        let mut others = self.gather(index, request, reach, |agent| !with_gaps.contains(&agent));
        index.lineup.sort(&mut others, &state.agents);
        others.dedup();
        agents.append(&mut others);
        let cluster = self.cluster(index);
        let plan = Layout::new(cluster, request)
            .arrange(&agents, |agent| self.forecast.free_for(cluster, agent, run));
        plan.ok().map(|plan| by_name(state, &plan))
    }
}
