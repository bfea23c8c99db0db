//! What is expected to be free later, given when tasks end and what holds have been promised.

mod quota;
mod timeline;

use std::borrow::Cow;

use self::quota::QuotaForecast;
pub(super) use self::timeline::Timeline;
use crate::index::ClusterRef;
use crate::spec::RequestIx;
use crate::state::MemberIx;
use crate::store::SlotMap;
use crate::value::{AgentIx, Resources, Time, When};

/// For the length of one cycle.
#[derive(Debug, Default)]
pub(crate) struct Forecast {
    by_agent: SlotMap<AgentIx, Promises>,
    /// These two follow from the rest, and are worked out when they are first needed.
    timelines: SlotMap<AgentIx, Timeline>,
    quota: Option<Box<QuotaForecast>>,
}

/// What the cycle has decided about one agent's future.
#[derive(Debug, Default)]
struct Promises {
    drafted: Vec<Ending>,
    /// The oldest first.
    claims: Vec<Claim>,
    set_aside: Resources,
}

/// Resources that are expected back.
#[derive(Clone, Debug)]
pub(crate) struct Ending {
    pub(crate) time: Time,
    pub(crate) member: MemberIx,
    pub(crate) resources: Resources,
}

/// What a hold has booked of one agent, or without a booking what it still lacks there.
#[derive(Debug)]
pub(crate) struct Claim {
    pub(crate) request: RequestIx,
    pub(crate) resources: Resources,
    /// Both are never if there is no booking.
    pub(crate) start: When,
    pub(crate) end: When,
}

impl Forecast {
    /// Follows an offer of some of `agent`.
    #[inline]
    pub(crate) fn note_offer(&mut self, agent: AgentIx) {
        if !self.timelines.is_empty() {
            self.timelines.remove(&agent);
        }
        if self.quota.is_some() {
            self.quota = None;
        }
    }

    /// Follows an offer of tasks that have a duration.
    pub(crate) fn note_ending(&mut self, agent: AgentIx, ending: Ending) {
        self.by_agent.entry(agent).or_default().drafted.push(ending);
    }

    pub(crate) fn note_claim(&mut self, agent: AgentIx, claim: Claim) {
        match self.timelines.get_mut(&agent) {
            Some(timeline) if claim.start != When::Never => timeline.book(&claim),
            _ => drop(self.timelines.remove(&agent)),
        }
        self.by_agent.entry(agent).or_default().claims.push(claim);
    }

    /// Works out what must be set aside on `agent`, where nothing is at the moment.
    pub(crate) fn set_aside(&mut self, cluster: ClusterRef<'_>, agent: AgentIx) -> Resources {
        self.prepare(cluster, agent);
        let for_anyone = self.timelines[&agent].free_throughout(When::Now, When::Never);
        let resources = cluster.index.stocks[agent].free.saturating_sub(&for_anyone);
        self.by_agent.entry(agent).or_default().set_aside = resources.clone();
        resources
    }

    /// What has been set aside on `agent`, which the caller must put back.
    pub(crate) fn take_set_aside(&mut self, agent: AgentIx) -> Option<Resources> {
        let resources = std::mem::take(&mut self.by_agent.get_mut(&agent)?.set_aside);
        (!resources.is_empty()).then_some(resources)
    }

    /// The agents where something is set aside, with that and the bookings there.
    pub(crate) fn all_set_aside(
        &self,
    ) -> impl Iterator<Item = (AgentIx, &Resources, impl Iterator<Item = &Claim>)> {
        (self.all_booked()).filter(|(_, set_aside, _)| !set_aside.is_empty())
    }

    /// As [`all_set_aside`](Self::all_set_aside), with the booked agents where nothing is.
    pub(crate) fn all_booked(
        &self,
    ) -> impl Iterator<Item = (AgentIx, &Resources, impl Iterator<Item = &Claim>)> {
        self.by_agent.iter().filter_map(|(&agent, promises)| {
            let bookings = promises
                .claims
                .iter()
                .filter(|claim| claim.start != When::Never);
            let is_booked = !promises.set_aside.is_empty() || bookings.clone().next().is_some();
            is_booked.then_some((agent, &promises.set_aside, bookings))
        })
    }

    /// What tasks that start at once and end at `end` could have of `agent`. If anything is set
    /// aside there, it must have been [prepared](Self::prepare).
    pub(super) fn free_until<'f>(
        &'f self,
        cluster: ClusterRef<'f>,
        agent: AgentIx,
        end: When,
    ) -> Cow<'f, Resources> {
        match self.timelines.get(&agent) {
            Some(timeline) => timeline.free_throughout(When::Now, end),
            None => Cow::Borrowed(&cluster.index.stocks[agent].free),
        }
    }

    /// The timeline of an agent that has been [prepared](Self::prepare).
    pub(super) fn timeline(&self, agent: AgentIx) -> &Timeline {
        &self.timelines[&agent]
    }

    pub(super) fn prepare(&mut self, cluster: ClusterRef<'_>, agent: AgentIx) {
        if self.timelines.contains_key(&agent) {
            return;
        }
        let (stocks, promises) = (&cluster.index.stocks, self.by_agent.get(&agent));
        let mut free = stocks[agent].free.clone();
        promises.inspect(|promises| free.add(&promises.set_aside));
        let claims = promises.map_or(&[][..], |promises| &promises.claims);
        let timeline = Timeline::new(
            free,
            self.endings(cluster, agent),
            stocks.excess(agent),
            claims,
        );
        self.timelines.insert(agent, timeline);
    }

    fn endings<'f>(
        &'f self,
        cluster: ClusterRef<'f>,
        agent: AgentIx,
    ) -> impl Iterator<Item = Ending> + 'f {
        let (state, now) = (cluster.state, cluster.index.now);
        let running = state
            .tasks
            .on_agent(agent)
            .filter(move |&task| cluster.runs(task))
            .filter_map(move |task| {
                let task = &state.tasks[task];
                let time = task.details.expected_end(now).time()?;
                Some(Ending {
                    time,
                    member: task.member,
                    resources: task.resources.unshared(),
                })
            });
        let offered = state.offers.on_agent(agent).flat_map(move |offer| {
            let offer = &state.offers[offer];
            offer.details.fills().iter().filter_map(move |fill| {
                let time = fill.origin.duration?.after(now);
                Some(Ending {
                    time,
                    member: offer.member,
                    resources: fill.origin.shape.times(fill.count),
                })
            })
        });
        let drafted = self
            .by_agent
            .get(&agent)
            .into_iter()
            .flat_map(|promises| &promises.drafted);
        running.chain(offered).chain(drafted.cloned())
    }
}
