//! What is expected to be free later, given when tasks end and what holds have booked.

mod quota;
mod timeline;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::time::Duration;

use smallvec::SmallVec;

use self::quota::QuotaForecast;
use self::timeline::Timeline;
use crate::index::{Allocation, ClusterRef, Column};
use crate::spec::RequestIx;
use crate::state::{Guesser, MemberIx, RunTime};
use crate::store::SlotMap;
use crate::value::{AgentIx, Lot, Resources, TaskId, Time, When};

/// What is expected to be free later. It lasts for one cycle.
#[derive(Debug, Default)]
pub(crate) struct Forecast {
    /// The cycle's own offers, which the facts do not have yet.
    drafted: SlotMap<AgentIx, Vec<Ending>>,
    /// This and the next field are worked out when they are first needed, and then kept up to date.
    outlooks: SlotMap<AgentIx, Outlook>,
    quota: Option<Box<QuotaForecast>>,
    /// The columns in which a guarantee is not lent. They are worked out on first use.
    unlent: Option<BTreeSet<Column>>,
    /// The guesses that some hold does not trust.
    barred: Vec<Distrust>,
}

/// Whose guessed run times a booking does not trust. Their tasks may not use the gap before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Distrust {
    Of(Guesser),
    All,
}

impl Distrust {
    #[inline]
    fn bars(self, run: RunTime) -> bool {
        run.guesser
            .is_some_and(|guesser| self == Self::All || self == Self::Of(guesser))
    }
}

#[derive(Debug)]
struct Outlook {
    timeline: Timeline,
    /// What holds have booked of the agent, the oldest first.
    claims: Vec<Claim>,
    /// The guesses that the agent's bookings do not trust, each with that booking's start.
    bars: Vec<(Distrust, Time)>,
    set_aside: Lot,
}

/// Resources that are expected back.
#[derive(Clone, Debug)]
pub(crate) struct Ending {
    time: Time,
    member: MemberIx,
    lot: Lot,
    pooled: Resources,
}

impl Ending {
    fn whole(&self) -> Cow<'_, Resources> {
        let mut whole = Cow::Borrowed(&self.lot.resources);
        if !self.pooled.is_empty() {
            whole.to_mut().add(&self.pooled);
        }
        whole
    }
}

/// What a hold has booked of one agent.
#[derive(Debug)]
pub(crate) struct Claim {
    pub(crate) request: RequestIx,
    pub(crate) lot: Lot,
}

/// All that one hold has booked.
#[derive(Debug)]
pub(crate) struct Claimed {
    pub(crate) member: MemberIx,
    pub(crate) needs: SmallVec<[(AgentIx, Resources); 1]>,
    pub(crate) from: Time,
    pub(crate) until: Time,
    pub(crate) is_window: bool,
    pub(crate) uses_pool: bool,
}

impl Forecast {
    /// Adds an offer to the forecast, just before the index counts it.
    pub(crate) fn note_offer(
        &mut self,
        cluster: ClusterRef<'_>,
        what: Allocation<'_>,
        pooled: Resources,
        run: RunTime,
    ) {
        let time = self.end_on(what.agent, run, cluster.index.now);
        let lot = Lot {
            resources: what.resources.clone(),
            devices: what.devices.clone(),
        };
        if let Some(outlook) = self.outlooks.get_mut(&what.agent) {
            outlook.timeline.take(&lot, When::Now, When::At(time));
        }
        let ending = Ending {
            time,
            member: what.member,
            lot,
            pooled,
        };
        if let Some(quota) = &mut self.quota {
            quota.claim(cluster, what.member, what.agent, &ending.whole(), time);
        }
        self.drafted.entry(what.agent).or_default().push(ending);
    }

    pub(super) fn note_claim(
        &mut self,
        cluster: ClusterRef<'_>,
        agent: AgentIx,
        claim: Claim,
        (from, until): (Time, Time),
        barred: impl Iterator<Item = Distrust>,
    ) {
        self.prepare(cluster, agent);
        let outlook = self.outlooks.get_mut(&agent).expect("it was just prepared");
        outlook
            .timeline
            .take(&claim.lot, When::At(from), When::At(until));
        outlook.claims.push(claim);
        for distrust in barred {
            outlook.bars.push((distrust, from));
            if !self.barred.contains(&distrust) {
                self.barred.push(distrust);
            }
        }
    }

    /// What the `victims` of a pinned request will free on a prepared agent, beyond what it has
    /// claimed there already. They must be sorted.
    pub(super) fn left_by(
        &self,
        victims: &[TaskId],
        cluster: ClusterRef<'_>,
        agent: AgentIx,
        request: RequestIx,
    ) -> Lot {
        let ClusterRef { state, index } = cluster;
        let mut left = state.tasks.used_on(agent, |task| {
            cluster.runs(task)
                && state.is_about_to_end(&state.tasks[task], index.now)
                && victims.binary_search(&state.tasks.id(task)).is_ok()
        });
        let claims = self.outlooks[&agent].claims.iter();
        for claim in claims.filter(|claim| claim.request == request) {
            left.subtract(&claim.lot);
        }
        left
    }

    /// Keeps `lot` of a prepared agent from everyone, as far as it is free, until a claim begins.
    pub(super) fn keep_until(&mut self, agent: AgentIx, lot: &Lot, start: Time) {
        let outlook = self.outlooks.get_mut(&agent).expect("a prepared agent");
        outlook.timeline.take(lot, When::Now, When::At(start));
    }

    /// Until when a task that starts at `start` is in the way on `agent`. If a booking there does
    /// not trust its guess, the task is assumed to run into that booking.
    #[inline]
    pub(crate) fn end_on(&self, agent: AgentIx, run: RunTime, start: Time) -> Time {
        let end = run.clear_by(start);
        if !self.is_barred(run) {
            return end;
        }
        let bars = self
            .outlooks
            .get(&agent)
            .into_iter()
            .flat_map(|it| &it.bars);
        let against = bars.filter(|(distrust, _)| distrust.bars(run));
        against
            .map(|&(_, from)| from + Duration::from_millis(1))
            .fold(end, Time::max)
    }

    /// Until when a task that starts at `start` uses quota. If any booking does not trust its
    /// guess, that is for ever.
    pub(crate) fn end_for_quota(&self, run: RunTime, start: Time) -> When {
        match self.is_barred(run) {
            true => When::Never,
            false => When::At(run.clear_by(start)),
        }
    }

    /// Whether any booking distrusts this guess.
    #[inline]
    pub(super) fn is_barred(&self, run: RunTime) -> bool {
        self.barred.iter().any(|distrust| distrust.bars(run))
    }

    #[inline]
    pub(crate) fn is_booked(&self, agent: AgentIx) -> bool {
        self.outlooks
            .get(&agent)
            .is_some_and(|it| !it.claims.is_empty())
    }

    /// Adds to what is set aside on a booked agent. Returns true if nothing was set aside before.
    pub(crate) fn set_aside(&mut self, agent: AgentIx, lot: &Lot) -> bool {
        let set_aside = &mut self
            .outlooks
            .get_mut(&agent)
            .expect("a booked agent")
            .set_aside;
        let is_first = set_aside.is_empty();
        set_aside.add(lot);
        is_first
    }

    /// What has been set aside on `agent`, which the caller must put back.
    pub(crate) fn take_set_aside(&mut self, agent: AgentIx) -> Option<Lot> {
        let lot = std::mem::take(&mut self.outlooks.get_mut(&agent)?.set_aside);
        (!lot.is_empty()).then_some(lot)
    }

    /// Each agent where something is set aside, with what that is and the bookings there.
    pub(crate) fn all_set_aside(&self) -> impl Iterator<Item = (AgentIx, &Lot, &[Claim])> {
        let some = self
            .outlooks
            .iter()
            .filter(|(_, it)| !it.set_aside.is_empty());
        some.map(|(&agent, it)| (agent, &it.set_aside, &it.claims[..]))
    }

    /// What a task could have of `agent` if it started at once and ran for `run`.
    pub(crate) fn free_for<'f>(
        &'f self,
        cluster: ClusterRef<'f>,
        agent: AgentIx,
        run: RunTime,
    ) -> Cow<'f, Lot> {
        match self.outlooks.get(&agent) {
            Some(outlook) => {
                let end = self.end_on(agent, run, cluster.index.now);
                outlook.timeline.free_throughout(When::Now, When::At(end))
            }
            None => Cow::Borrowed(&cluster.index.stocks[agent].free),
        }
    }

    /// The timeline of an agent that is booked, or has been [prepared](Self::prepare).
    #[inline]
    pub(crate) fn timeline(&self, agent: AgentIx) -> &Timeline {
        &self.outlooks[&agent].timeline
    }

    pub(super) fn prepare(&mut self, cluster: ClusterRef<'_>, agent: AgentIx) {
        if self.outlooks.contains_key(&agent) {
            return;
        }
        let stocks = &cluster.index.stocks;
        let mut endings = SmallVec::<[_; 16]>::from_iter(self.endings(cluster, agent));
        let mut timeline = Timeline::new(
            stocks[agent].free.clone(),
            &mut endings,
            stocks.excess(agent),
        );

        // A start that maintenance has put off may come when the window ends.
        let window = cluster.state.maintenance.window(agent);
        if let Some(end) = window.and_then(|window| window.end().time()) {
            timeline.split_at(When::At(end.max(cluster.index.now)));
        }
        let outlook = Outlook {
            timeline,
            claims: Vec::new(),
            bars: Vec::new(),
            set_aside: Lot::EMPTY,
        };
        self.outlooks.insert(agent, outlook);
    }

    fn endings<'f>(
        &'f self,
        cluster: ClusterRef<'f>,
        agent: AgentIx,
    ) -> impl Iterator<Item = Ending> {
        let state = cluster.state;
        let now = cluster.index.now;
        let running = state
            .tasks
            .on_agent(agent)
            .filter(move |&task| cluster.runs(task));
        let running = running
            .map(|task| &state.tasks[task])
            .map(move |task| Ending {
                time: state.expected_end(task, now),
                member: task.member,
                lot: task.unshared(),
                pooled: task.pooled().cloned().unwrap_or_default(),
            });
        let offers = state
            .offers
            .on_agent(agent)
            .map(|offer| &state.offers[offer]);
        let offered = offers.flat_map(move |offer| {
            let member = offer.member;
            let fills = offer.details.fills();
            // A look ahead that supposes the ending tasks gone has taken plain offers back too.
            let plain = (fills.is_empty() && !cluster.index.supposes_endings).then(|| Ending {
                time: match state.config.offer_timeout.get() {
                    Some(timeout) => now.max(offer.details.made + timeout),
                    None => state
                        .run_time(member, None)
                        .expected_end(offer.details.made, now),
                },
                member,
                lot: offer.lot(),
                pooled: Resources::new(),
            });
            plain.into_iter().chain(fills.iter().map(move |fill| {
                Ending {
                    time: state
                        .run_time(member, fill.origin.duration)
                        .length
                        .after(now),
                    member,
                    lot: fill.lot(),
                    pooled: fill.pooled(),
                }
            }))
        });
        let drafted = self.drafted.get(&agent).into_iter().flatten().cloned();
        running.chain(offered).chain(drafted)
    }
}
