//! One step on both sides, and the checks that follow it.

use std::collections::BTreeSet;
use std::time::Duration;

use offerwheel::{Advice, Allocator, ErrorKind, Metrics, Quantities, Reason, Stats, Time};

use super::subject::Subject;
use super::twins::restored;
use crate::call::{Call, Member, QuotaSpec, Settings};
use crate::fact::{Fact, compare};
use crate::model::{AdviceSpec, Cycle, Decision, Forecast, Model, Outcome, Verdict};

/// Further ahead than any timer.
const FOREVER: Duration = Duration::from_secs(1000 * 24 * 3600);

/// One line of a script.
#[derive(Clone, Debug)]
pub enum Step {
    /// Makes a call, then polls the events.
    Call(Call),
    /// Makes a call and leaves the events waiting.
    Unpolled(Call),
    /// Sets the time that later calls pass, which may lie in the past.
    Clock(Time),
    /// Asks for the reason of every subscription on every agent, and of every request.
    Explain,
    /// Asks for advice, and has the model judge it.
    Reclaim,
    /// Commits one piece of the latest advice, stale or not.
    Commit(usize),
    /// Starts reading metrics, which are checked from then on.
    Metrics,
    /// Saves and restores the allocator, which rebuilds every index. The model does nothing.
    Rebuild,
}

/// The kinds of things that happened in a run. They show whether a profile reaches what it is for.
pub type Seen = BTreeSet<&'static str>;

pub(crate) struct Pair {
    pub(crate) model: Model,
    pub(crate) clock: Time,
    pub(crate) advice: Vec<(Advice, AdviceSpec)>,
    pub(crate) seen: Seen,
    /// Whether a setting, the policy or the pool has been set since the advice was given.
    policy_changed: bool,
    core: Subject,
    metrics: Option<Metrics>,
}

impl Pair {
    pub(crate) fn new(settings: &Settings) -> Self {
        Self {
            model: Model::new(settings.clone()),
            clock: Time::ZERO,
            advice: Vec::new(),
            seen: Seen::new(),
            policy_changed: false,
            core: Subject::new(settings),
            metrics: None,
        }
    }

    pub(crate) fn allocator(&self) -> &Allocator {
        &self.core.allocator
    }

    pub(super) fn step(&mut self, step: &Step) -> Verdict {
        match step {
            Step::Call(call) | Step::Unpolled(call) => self.call(call)?,
            Step::Clock(time) => {
                self.clock = *time;
                return Ok(());
            }
            Step::Explain => return self.explain(),
            Step::Reclaim => return self.reclaim(),
            Step::Commit(index) => self.commit(*index)?,
            Step::Metrics => self.metrics = Some(self.core.allocator.metrics()),
            Step::Rebuild => {
                self.core.allocator = restored(&self.core.allocator)?;
                self.metrics = self.metrics.take().map(|_| self.core.allocator.metrics());
            }
        }
        if !matches!(step, Step::Unpolled(_)) {
            let events = self.model.take_events();
            self.seen.extend(events.iter().map(Fact::kind));
            compare(self.core.take_events()?, events)?;
        }
        if self.model.requests.len() >= 24 {
            self.seen.insert("dozens_of_requests");
        }
        self.seen.extend(self.model.jobs_served());
        self.seen.extend(&self.model.rules_used);
        self.model.offers_have_their_devices()?;
        let facts = self.model.facts();
        self.seen.extend(facts.iter().map(Fact::kind));
        compare(self.core.facts(), facts)?;
        self.core
            .allocator
            .audit()
            .map_err(|error| format!("audit: {error}"))?;
        if let Some(metrics) = &self.metrics {
            self.core.check_metrics(&metrics.snapshot())?;
        }
        self.check_sleep()
    }

    /// Removes everything, and checks that nothing is left.
    pub(super) fn drain(&mut self) -> Verdict {
        let model = &self.model;
        let mut calls: Vec<Call> = model
            .agents
            .keys()
            .cloned()
            .map(Call::RemoveAgent)
            .collect();
        calls.extend(model.frameworks.keys().cloned().map(Call::RemoveFramework));
        if model.cycles.is_multiple_of(2) {
            calls.reverse();
        }
        calls.extend(
            model
                .weights
                .keys()
                .map(|role| Call::SetWeight(role.clone(), 1.0)),
        );
        calls.extend(
            model
                .quotas
                .keys()
                .map(|r| Call::SetQuota(r.clone(), QuotaSpec::default())),
        );
        calls.push(Call::SetPolicy {
            weights: Vec::new(),
            quotas: Vec::new(),
            tiers: Vec::new(),
        });
        calls.push(Call::SetPool(Quantities::default()));
        calls.push(Call::Recover {
            expected: 0,
            fraction: 1.0,
            timeout: Duration::ZERO,
        });
        // Past use keeps a role alive until it has faded.
        let fading = (model.settings.usage_half_life).map_or(Duration::ZERO, |half| 64 * half);
        let last = [
            Step::Clock(self.clock.max(model.now) + fading),
            Step::Call(Call::Allocate),
        ];
        let seen = self.seen.clone();
        for step in calls.into_iter().map(Step::Call).chain(last) {
            self.step(&step)
                .map_err(|why| format!("while draining, at {step:?}:\n{why}"))?;
        }
        self.seen = seen;
        match (self.core.allocator.stats(), self.core.allocator.next_wake()) {
            (stats, None) if stats == Stats::default() => Ok(()),
            left => Err(format!("not empty after removing everything: {left:?}")),
        }
    }

    fn call(&mut self, call: &Call) -> Verdict {
        let unseen = |core: &Subject| (core.allocator.next_wake(), core.allocator.counters());
        let before = unseen(&self.core);
        let last_offer = self.core.last_offer();
        let foretold = matches!(call, Call::Allocate).then(|| self.core.eligible(self.clock));
        let contested = self.cycle_contested_by(call)?;
        let Some(result) = self.core.apply(call, self.clock) else {
            return Ok(());
        };
        if result.is_err() && unseen(&self.core) != before {
            return Err("a failed call changed the counters or the next wake-up".to_owned());
        }
        // The model does not know how much of each agent a hold has booked.
        if contested.is_some()
            && result
                .as_ref()
                .is_err_and(|error| error.kind() == ErrorKind::InsufficientResources)
        {
            self.seen.insert("refused_beside_a_hold");
            return Ok(());
        }
        if let Call::Launch(_) = call {
            self.model.launched_keys = self.core.launched_keys()?;
        }
        let expected = self.model.apply(call, self.clock);
        self.policy_changed |= expected.is_ok()
            && matches!(
                call,
                Call::Configure(_)
                    | Call::SetWeight(..)
                    | Call::SetQuota(..)
                    | Call::SetPolicy { .. }
                    | Call::SetPool(_)
            );
        if expected.is_ok() {
            self.seen.extend(label(call));
        }
        self.agree(result, expected)?;
        self.model.adopt_picks(|key| self.core.devices_of(key))?;
        if let Some(cycle) = contested {
            cycle.bookings_survive(call, &self.model)?;
            self.seen
                .extend(expected.is_ok().then_some("grown_beside_a_hold"));
        }
        match call {
            Call::Allocate => {
                let decision = self.core.decision(&self.core.allocator, last_offer)?;
                self.model = judged(std::mem::take(&mut self.model), &decision)?.adopted();
            }
            Call::Request(..) => self
                .model
                .settle_unknown_holds(|member, key| self.core.is_holding(member, key)),
            _ => {}
        }
        let Some(foretold) = foretold.flatten() else {
            return Ok(());
        };
        self.seen.extend(foretold.first().map(|_| "foretold_offer"));
        let offered = self.core.offered_after(last_offer);
        if foretold == offered {
            return Ok(());
        }
        Err(format!(
            "{foretold:?} were eligible, but {offered:?} got offers"
        ))
    }

    fn agree<T>(&mut self, core: offerwheel::Result<T>, model: Outcome<T>) -> Verdict
    where
        T: PartialEq + std::fmt::Debug,
    {
        self.seen
            .extend(model.as_ref().err().map(|kind| kind.code()));
        match (&core, &model) {
            (Ok(core), Ok(model)) if core == model => Ok(()),
            (Err(error), Err(kind)) if error.kind() == *kind => Ok(()),
            _ => Err(format!("core:  {core:?}\nmodel: {model:?}")),
        }
    }

    /// The next cycle, if the call would take what a standing hold may have booked.
    fn cycle_contested_by(&self, call: &Call) -> Verdict<Option<Cycle>> {
        if self.model.holds.is_empty() || !self.model.takes_unoffered(call) {
            return Ok(None);
        }
        let now = match call {
            Call::Resize(..) => self.model.now,
            _ => self.clock,
        };
        self.next_cycle(now, &self.core.rehearse(now)?).map(Some)
    }

    /// A cycle at the last instant before `next_wake` must have nothing to do.
    fn check_sleep(&mut self) -> Verdict {
        let now = self.core.allocator.now();
        let last_quiet = match self.core.allocator.next_wake() {
            Some(wake) if wake <= now => return Ok(()),
            // Bookings can slip with every moment that passes, and that wakes nobody.
            _ if !self.model.holds.is_empty() => now,
            Some(wake) => Time::from_millis(wake.as_millis() - 1),
            None => now + FOREVER,
        };
        self.seen.insert("asleep");
        let decision = if self.model.requests.is_empty() {
            Decision::default()
        } else {
            self.core.rehearse(last_quiet)?
        };
        let asleep = |why: String| format!("asleep until after {last_quiet:?}, but {why}");
        let cycle = self.next_cycle(last_quiet, &decision).map_err(asleep)?;
        match cycle.adopted().take_events() {
            events if events.is_empty() => Ok(()),
            events => Err(asleep(format!("it misses {events:?}"))),
        }
    }

    /// Judges a cycle that has not run, to the side of the model.
    fn next_cycle(&self, now: Time, decision: &Decision) -> Verdict<Cycle> {
        let mut start = self.model.clone();
        start.take_events();
        start
            .apply(&Call::Allocate, now)
            .map_err(|kind| kind.code())?;
        judged(start, decision)
    }

    fn explain(&mut self) -> Verdict {
        let decision = self.core.rehearse(self.clock)?;
        let forecast = self.next_cycle(self.clock, &decision)?.forecast();
        for member in Vec::from_iter(self.model.subscriptions()) {
            self.explain_agents(&forecast, &member)?;
            self.explain_requests(&forecast, &member)
                .map_err(|why| format!("{why}\nin {decision:?}"))?;
        }
        Ok(())
    }

    fn explain_agents(&mut self, forecast: &Forecast, member: &Member) -> Verdict {
        let allocator = &self.core.allocator;
        let id = (self.core.framework(&member.framework)).expect("it was added");
        let mut reasons = Vec::new();
        for agent in self.model.agents.keys() {
            let agent_id = self.core.agent(agent).expect("it was added");
            let answer = allocator.explain(id, &member.role, agent_id, self.clock);
            let reason = answer.map_err(|error| error.to_string())?.reason();
            if !forecast.is_true_of_agent(reason, member, agent) {
                return Err(format!(
                    "a reason is not true: {reason:?}, for {member:?} on {agent}"
                ));
            }
            reasons.push(reason);
        }
        reasons.sort();
        self.seen.extend(reasons.iter().copied().map(Reason::code));
        let census = allocator.explain_all(id, &member.role, self.clock);
        let spread = |(reason, count)| std::iter::repeat_n(reason, count);
        self.agree(
            census.map(|census| census.iter().flat_map(spread).collect()),
            Ok(reasons),
        )
        .map_err(|why| format!("for {member:?} on all agents:\n{why}"))
    }

    fn explain_requests(&mut self, forecast: &Forecast, member: &Member) -> Verdict {
        let id = (self.core.framework(&member.framework)).expect("it was added");
        let own = self
            .model
            .requests
            .iter()
            .filter(|r| r.member == *member && r.is_first());
        // The last key is that of no request.
        for key in own.map(|r| r.spec.key).chain([u64::MAX]) {
            let answer = (self.core.allocator).explain_request(id, &member.role, key, self.clock);
            let answer = answer.map_err(|error| error.to_string())?;
            let booking = (self.core).booking(answer.expected_start(), answer.booked_agents());
            let cause = answer
                .cause()
                .filter(|_| answer.reason() != Reason::NeverFits);
            if !forecast.is_true_of_request(answer.reason(), member, key)
                || !forecast.is_true_of_start(&booking, member, key)
                || !forecast.is_true_of_cause(cause, member, key)
            {
                return Err(format!(
                    "a reason is not true: {answer:?}, for request {key} of {member:?}"
                ));
            }
            self.seen.insert(answer.reason().code());
            self.seen.extend(cause.map(|_| "time_not_kept"));
        }
        Ok(())
    }

    fn reclaim(&mut self) -> Verdict {
        let advice = self.core.allocator.reclaim(self.clock);
        let specs: Vec<AdviceSpec> = advice
            .iter()
            .map(|piece| self.core.advice(piece, &self.model))
            .collect();
        let next = self.core.look_ahead(&self.model, self.clock)?;
        self.model
            .at(self.clock)
            .judge_advice(&specs, &next)
            .map_err(|why| format!("{why}: {specs:?}"))?;
        self.seen.extend(specs.first().map(|_| "advice"));
        let is_by_tier = specs
            .iter()
            .any(|spec| self.model.takes_from_a_lower_tier(spec));
        self.seen
            .extend(is_by_tier.then_some("victim_in_a_lower_tier"));
        let placements = specs.iter().flat_map(|spec| &spec.placements);
        self.seen
            .extend(placements.filter_map(|placement| Some(placement.reason?.code())));
        self.advice = advice.into_iter().zip(specs).collect();
        self.policy_changed = false;
        Ok(())
    }

    fn commit(&mut self, index: usize) -> Verdict {
        let Some((advice, spec)) = self.advice.get(index) else {
            return Ok(());
        };
        // The model knows names, and would take a new agent for the one that the advice means.
        let allocator = &mut self.core.allocator;
        let same_agents = advice
            .placements()
            .iter()
            .all(|p| allocator.agent(p.agent()).is_some());
        let expected = if same_agents && !self.policy_changed {
            self.model.commit(spec, self.clock)
        } else {
            Err(ErrorKind::StaleAdvice)
        };
        let result = allocator.commit(advice, self.clock);
        self.agree(result, expected)
    }
}

fn judged(start: Model, decision: &Decision) -> Verdict<Cycle> {
    let cycle = Cycle::new(start, decision).and_then(|mut cycle| cycle.judge().map(|()| cycle));
    cycle.map_err(|why| format!("{why}\nin {decision:?}"))
}

/// What the success of a call shows, where no fact does.
fn label(call: &Call) -> Option<&'static str> {
    match call {
        Call::AcceptAll(specs) if specs.len() > 1 => Some("accept_all"),
        Call::Launch(offers) if offers.len() > 1 => Some("launch"),
        Call::SetPolicy { .. } => Some("set_policy"),
        Call::AddAgent(spec) if spec.overcommitted && !spec.tasks.is_empty() => {
            Some("overcommitted")
        }
        _ => None,
    }
}
