//! Where and when a hold can start, and the claim that it then lays on agents and quota.

use std::borrow::Cow;
use std::time::Duration;

use smallvec::SmallVec;

use super::eligible::Unfit;
use super::forecast::{Claim, Claimed, Distrust, Forecast};
use super::layout::Layout;
use super::place::{Place, Plan};
use super::plan::Planner;
use crate::index::{Amounts, ClusterRef, Index, Pass, Reach};
use crate::spec::RequestIx;
use crate::state::{Booking, Hold, RunTime};
use crate::store::SlotSet;
use crate::value::limits::{MAX_HOLD_LOOKS, MAX_HOLD_SEARCH};
use crate::value::{AgentIx, Lot, Span, When};

/// How long a hold trusts the starts that it books. After that it counts as old.
const TRUSTS_FOR: Duration = Duration::from_secs(24 * 3600);

/// Where and when a batch can start. The places on one agent are adjacent.
#[derive(Debug)]
pub(crate) struct Opening {
    pub(crate) start: When,
    pub(crate) plan: Plan,
}

/// Everything but the agents that a batch's start depends on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StartTerms {
    pub(super) request: RequestIx,
    pub(super) run: RunTime,
    duration: Option<Span>,
    anywhere: Allowed,
    /// No guarantee counts on tainted agents, so quota may allow those sooner.
    by_limits: Allowed,
    /// Whether the batch cannot be preempted, and would keep a lent guarantee on any untainted
    /// agent.
    borrows: bool,
}

/// When quota allows a batch.
#[derive(Clone, Copy, Debug)]
struct Allowed {
    at_once: bool,
    /// The first moment after the present one at which quota allows it.
    from: When,
}

/// How widely a hold looks beyond its own agents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Sweep {
    /// It looks only for a start at once.
    Free,
    /// It looks for a sooner start on the agents that have changed.
    Changed,
    Cluster,
}

impl StartTerms {
    /// Lets later starts ignore what is kept for guarantees, so that only limits count. With
    /// `at_once`, a start now does too.
    pub(crate) fn waive_headroom(&mut self, at_once: bool) {
        if !self.borrows {
            self.anywhere.from = self.by_limits.from;
            self.anywhere.at_once |= at_once && self.by_limits.at_once;
        }
    }

    /// The first moment after the present one at which quota allows a start within `reach`.
    pub(super) fn allowed_from(&self, reach: Reach) -> When {
        match reach {
            Reach::Anywhere => self.anywhere.from,
            Reach::TaintedOnly => self.by_limits.from,
        }
    }

    /// The moments from `first` on at which a start on a prepared agent is allowed and may become possible.
    pub(super) fn starts<'f>(
        &self,
        index: &Index,
        forecast: &'f Forecast,
        agent: AgentIx,
        first: When,
    ) -> impl Iterator<Item = When> + use<'f> {
        let allowed = if index.stocks[agent].is_tainted {
            self.by_limits
        } else {
            self.anywhere
        };
        let at_once = (allowed.at_once && first == When::Now).then_some(When::Now);
        let from = first.max(allowed.from);
        let later = std::iter::once(from).chain(forecast.timeline(agent).moments_after(from));
        at_once
            .into_iter()
            .chain(later.take_while(|&start| start != When::Never))
    }

    /// When tasks that start at `start` would have ended, unless maintenance keeps them off `agent`.
    #[inline]
    pub(super) fn end_on(
        &self,
        cluster: ClusterRef<'_>,
        forecast: &Forecast,
        agent: AgentIx,
        start: When,
    ) -> Option<When> {
        let time = start.time().unwrap_or(cluster.index.now);
        let is_up =
            cluster.state.maintenance.is_unused() || cluster.is_up(agent, start, self.duration);
        is_up.then(|| When::At(forecast.end_on(agent, self.run, time)))
    }

    /// What tasks that start at `start` could have of a prepared agent.
    pub(super) fn free_on<'f>(
        &self,
        cluster: ClusterRef<'_>,
        forecast: &'f Forecast,
        agent: AgentIx,
        start: When,
    ) -> Cow<'f, Lot> {
        let is_allowed = self.starts(cluster.index, forecast, agent, start).next() == Some(start);
        let end = self
            .end_on(cluster, forecast, agent, start)
            .filter(|_| is_allowed);
        end.map(|end| forecast.timeline(agent).free_throughout(start, end))
            .unwrap_or_default()
    }
}

impl ClusterRef<'_> {
    /// The places of a booking on the agents that are still there.
    pub(crate) fn places_of(self, booking: &Booking) -> Plan {
        let places = booking.places.iter().filter_map(|place| {
            let agent = self.state.agents.slot(place.agent)?;
            Some(Place {
                agent,
                part: place.part,
                count: place.count,
            })
        });
        places.collect()
    }

    /// Whether `places` are for just the tasks of the request's next batch.
    pub(crate) fn is_batch(self, request: RequestIx, places: &[Place]) -> bool {
        let batch = self.index.batch(request);
        let sum = |part: Option<u8>| {
            let own = places
                .iter()
                .filter(|place| part.is_none_or(|part| part == place.part));
            own.fold(0, |sum, place| place.count.saturating_add(sum))
        };
        sum(None) == batch.len()
            && places.iter().all(|place| place.count > 0)
            && batch
                .demands
                .iter()
                .all(|demand| sum(Some(demand.part)) == demand.count)
    }
}

impl Planner<'_> {
    pub(crate) fn terms(&mut self, index: &Index, request: RequestIx) -> StartTerms {
        let record = &self.state.requests[request];
        let run = self.state.run_time(record.member, record.spec.duration);
        let cluster = self.cluster(index);
        let batch = index.batch(request);
        let allowance =
            index.allowance_until(record.member, self.forecast.end_for_quota(run, index.now));
        let may_ever = index.reach_without_borrowing(record.member, batch);
        let is_early = self.state.is_early(request);
        let earliest = record
            .spec
            .not_before
            .map_or(index.now, |time| time.max(index.now));
        let mut allowed = |reach| {
            if may_ever.is_none_or(|most| most == Reach::TaintedOnly && reach == Reach::Anywhere) {
                return Allowed {
                    at_once: false,
                    from: When::Never,
                };
            }
            Allowed {
                at_once: !is_early
                    && allowance
                        .within(reach)
                        .covers_all(batch.amounts(), Pass::First),
                from: self
                    .forecast
                    .first_allowed(cluster, request, reach, earliest, run),
            }
        };
        StartTerms {
            request,
            run,
            duration: record.spec.duration,
            anywhere: allowed(Reach::Anywhere),
            by_limits: allowed(Reach::TaintedOnly),
            borrows: may_ever != Some(Reach::Anywhere),
        }
    }

    /// The first start on `places`, if they still suit the request.
    pub(crate) fn first_opening_at(
        &mut self,
        index: &Index,
        terms: &StartTerms,
        places: &Plan,
    ) -> Option<Opening> {
        let cluster = self.cluster(index);
        self.agents_visited += places.len() as u64;
        let member = self.state.requests[terms.request].member;
        let suits = |place: &Place| {
            let verdict =
                cluster.part_eligible(terms.request, place.part.into(), Some(member), place.agent);
            matches!(verdict, Ok(()) | Err(Unfit::Maintenance))
        };
        (places.iter().all(suits) && Layout::new(cluster, terms.request).permits(places))
            .then_some(())?;

        // Each agent in turn may put the start off, until all in a row agree.
        let on_agents = SmallVec::<[_; 4]>::from_iter(places.chunk_by(|a, b| a.agent == b.agent));
        let mut start = When::Now;
        let mut agreed = 0;
        for &here in on_agents.iter().cycle() {
            let has_room = |free: &Lot| cluster.has_room(terms.request, here, free);
            let first =
                self.first_start(cluster, terms, here[0].agent, start..When::Never, has_room)?;
            agreed = if first == start { agreed + 1 } else { 1 };
            start = first;
            if agreed == on_agents.len() {
                break;
            }
        }
        Some(Opening {
            start,
            plan: places.clone(),
        })
    }

    /// Finds a start `before` some moment. It looks at the agents of the hold's `own` places, and
    /// at those that `sweep` adds.
    pub(crate) fn sooner_opening(
        &mut self,
        index: &mut Index,
        terms: &StartTerms,
        own: &Plan,
        sweep: Sweep,
        mut before: When,
    ) -> Option<Opening> {
        let state = self.state;
        let request = terms.request;
        let own = self.unshared(own);
        let tasks = index.batch(request).len();
        let mut agents = self.with_a_place(index, request, |_| true);
        if terms.by_limits.at_once && !terms.anywhere.at_once && index.stocks.any_tainted() {
            // The first agents with a place may be kept for a guarantee, so tainted ones are
            // gathered too.
            let is_tainted = |agent| !state.agents[agent].taints().is_empty();
            agents.extend(self.with_a_place(index, request, is_tainted));
        }
        let cluster = self.cluster(index);

        let sample = MAX_HOLD_SEARCH + 4 * tasks as usize;
        let is_sampled = state.agents.len() > sample && index.batch(request).topology().is_none();
        let all = state.agents.iter().map(|(agent, _)| agent);
        match sweep {
            Sweep::Cluster if is_sampled => {
                // Each cycle begins its sample elsewhere, so that no hold keeps seeing the same
                // long-running tasks.
                let first = (self.number as usize).wrapping_mul(sample) % state.agents.len();
                let layout = Layout::new(cluster, request).ignoring_maintenance();
                let round = all
                    .skip(first)
                    .chain(state.agents.iter().take(first).map(|(agent, _)| agent));
                agents.extend(round.filter(|&agent| layout.suits_any(agent)).take(sample));
            }
            Sweep::Cluster => agents.extend(all),
            Sweep::Changed if self.looks < MAX_HOLD_LOOKS => {
                let changed = state.holds.changed().union(&index.vacated);
                for &agent in changed.take(MAX_HOLD_LOOKS - self.looks) {
                    self.looks += 1;
                    let demands = &index.batch(request).demands;
                    let has_place =
                        |free: &Lot| demands.iter().any(|it| cluster.fit(it, agent).fits(free));
                    if has_place(state.agents[agent].idle())
                        && self
                            .first_start(cluster, terms, agent, When::Now..before, has_place)
                            .is_some()
                    {
                        agents.push(agent);
                    }
                }
                self.looks += if agents.is_empty() {
                    0
                } else {
                    4 * (agents.len() + own.len())
                };
            }
            Sweep::Changed | Sweep::Free => before = before.min(When::At(index.now)),
        }
        // With more free on its own agents, a gang may fit fewer of them.
        let has_changed =
            |agent| state.holds.changed().contains(agent) || index.vacated.contains(agent);
        if agents.is_empty() && (tasks == 1 || !own.iter().any(has_changed)) {
            return None;
        }
        agents.extend(own);
        agents.sort_unstable();
        agents.dedup();
        let opening = self.soonest(cluster, terms, &agents, before);
        if opening.is_none() && before == When::Never && is_sampled {
            let all = Vec::from_iter(state.agents.iter().map(|(agent, _)| agent));
            return self.soonest(cluster, terms, &all, before);
        }
        opening
    }

    /// Whether the request could start now without the agents of `places`.
    pub(crate) fn fits_elsewhere(
        &mut self,
        index: &mut Index,
        request: RequestIx,
        places: &Plan,
    ) -> bool {
        let booked = SlotSet::from_iter(places.iter().map(|place| place.agent));
        let agents = self.with_a_place(index, request, |agent| !booked.contains(&agent));
        self.start_among(index, request, &agents).is_some()
    }

    /// Where the request could start now, using only the agents of `places`.
    pub(crate) fn start_on(
        &mut self,
        index: &Index,
        request: RequestIx,
        places: &Plan,
    ) -> Option<Plan> {
        self.start_among(index, request, &self.unshared(places))
    }

    fn start_among(
        &mut self,
        index: &Index,
        request: RequestIx,
        agents: &[AgentIx],
    ) -> Option<Plan> {
        let terms = self.terms(index, request);
        let opening = self.soonest(self.cluster(index), &terms, agents, When::At(index.now));
        Some(opening?.plan)
    }

    /// The agents of `places`, without those that several pinned holds are still waiting on.
    fn unshared(&self, places: &Plan) -> Vec<AgentIx> {
        let mut agents = Vec::from_iter(places.iter().map(|place| place.agent));
        agents.retain(|agent| self.pinned.get(agent).is_none_or(|&holds| holds == 1));
        agents.sort_unstable();
        agents.dedup();
        agents
    }

    /// Whether the batch would fit if no task ran, filters and maintenance aside.
    pub(crate) fn fits_idle_cluster(&mut self, index: &mut Index, request: RequestIx) -> bool {
        if index.beyond_pool(request).is_some() {
            return false;
        }
        let class = index.queues.class(request);
        index.classes.fits_idle_cluster(class).unwrap_or_else(|| {
            let agents = &self.state.agents;
            let layout = Layout::new(self.cluster(index), request)
                .ignoring_filters()
                .ignoring_maintenance();
            let fits = layout.fits(|agent| Some(Cow::Borrowed(agents[agent].idle())));
            drop(layout);
            index.classes.note_fits_idle_cluster(class, fits);
            fits
        })
    }

    /// Takes what `plan` needs off the timelines, for a hold.
    ///
    /// At first it trusts each start that it books, which keeps the cluster fullest. An old hold claims
    /// from its promise, or each task that runs late could let in others that end later still.
    pub(crate) fn claim(
        &mut self,
        index: &Index,
        request: RequestIx,
        plan: &Plan,
        booking: &Booking,
        hold: &Hold,
    ) -> Claimed {
        let began = hold.began;
        let is_window = self.state.is_window(hold);
        let cluster = self.cluster(index);
        let state = self.state;
        let record = &state.requests[request];
        let run = state.run_time(record.member, record.spec.duration);
        let is_old = began + TRUSTS_FOR <= index.now;
        let start = booking.start.unwrap_or(booking.promise);
        let from = if is_old { booking.promise } else { start };
        let until = run.clear_by(start);
        let barred = booking.bars.iter().map(|bar| bar.guesser);
        let distrusted = barred
            .clone()
            .map(Distrust::Of)
            .chain(is_window.then_some(Distrust::All));
        let on_agent = |here: &[Place]| {
            let agent = here[0].agent;
            let needed = cluster.needs(request, here);
            let mut lot = Lot {
                resources: cluster.local_needs(request, here),
                ..Lot::EMPTY
            };
            self.forecast.prepare(cluster, agent);
            let from_victims = (hold.victims.as_ref())
                .map(|victims| self.forecast.left_by(victims, cluster, agent, request));
            if state.agents[agent].devices().is_some() {
                let timeline = self.forecast.timeline(agent);
                let then = timeline.free_throughout(When::At(start), When::At(until));
                // Devices that are busy until then come first, so that those free now can be spared.
                let spare = &index.stocks[agent].free.devices;
                let assign = |free: &Lot| cluster.assign(request, here, free, spare);
                // A pinned hold counts on nobody else's victims if it need not.
                let assigned = (from_victims.clone())
                    .and_then(|mut own| {
                        own.add(timeline.now());
                        assign(&own.intersection(&then))
                    })
                    .or_else(|| assign(&then));
                // While it waits for someone who is absent, its places may have lost their room.
                (assigned.iter().flatten()).for_each(|it| lot.devices.add(&it.lot.devices));
            }
            // An old hold does not count on tasks ending in time if their guess is barred.
            for task in state
                .tasks
                .on_agent(agent)
                .take_while(|_| is_old && barred.len() > 0)
            {
                let task = &state.tasks[task];
                if task.details.started >= began
                    && state.expected_end(task, index.now) <= from
                    && barred
                        .clone()
                        .any(|it| Some(it) == RunTime::of_task(task).guesser)
                {
                    lot.add(&task.unshared());
                }
            }
            // Other tasks that are ending may outlast its victims, so a pinned hold keeps from now
            // on what those will not leave it.
            if let Some(from_victims) = &from_victims {
                (self.forecast).keep_until(agent, &lot.saturating_sub(from_victims), from);
            }
            let claim = Claim { request, lot };
            (self.forecast).note_claim(cluster, agent, claim, (from, until), distrusted.clone());
            (agent, needed)
        };
        let needs = plan
            .chunk_by(|a, b| a.agent == b.agent)
            .map(on_agent)
            .collect();
        self.gaps = None;
        Claimed {
            member: record.member,
            uses_pool: record.origins.iter().any(|it| !it.split.pooled.is_empty()),
            needs,
            from,
            until,
            is_window,
        }
    }

    /// Makes a claim keep its quota. `set_aside` is the firm resources that have just been set
    /// aside for it.
    pub(crate) fn keep_quota(&mut self, index: &mut Index, claimed: Claimed, set_aside: &Amounts) {
        self.forecast
            .keep_quota(self.state, index, claimed, set_aside);
    }

    pub(super) fn soonest(
        &mut self,
        cluster: ClusterRef<'_>,
        terms: &StartTerms,
        agents: &[AgentIx],
        before: When,
    ) -> Option<Opening> {
        self.agents_visited += agents.len() as u64;
        let layout = Layout::new(cluster, terms.request).ignoring_maintenance();
        layout.soonest(&mut self.forecast, terms, agents, before)
    }

    /// The first start within `moments` from which `agent` has room for as long as the tasks run.
    fn first_start(
        &mut self,
        cluster: ClusterRef<'_>,
        terms: &StartTerms,
        agent: AgentIx,
        moments: std::ops::Range<When>,
        has_room: impl Fn(&Lot) -> bool,
    ) -> Option<When> {
        self.forecast.prepare(cluster, agent);
        let timeline = self.forecast.timeline(agent);
        let starts = terms.starts(cluster.index, &self.forecast, agent, moments.start);
        starts
            .take_while(|&start| start < moments.end)
            .find(|&start| {
                let end = terms.end_on(cluster, &self.forecast, agent, start);
                // A task cannot change devices, so room in each stretch does not prove room
                // throughout.
                end.is_some_and(|end| match cluster.state.agents[agent].devices() {
                    None => timeline.stretch(start, end).all(&has_room),
                    Some(_) => (timeline.free_if(start, end, &has_room))
                        .is_some_and(|free| has_room(&free)),
                })
            })
    }
}
