//! Virtual time: jumping from one arrival or end to the next, and running cycles at each.

use std::collections::HashSet;

use anyhow::ensure;
use offerwheel::{Event, Time};

use super::outcome::{Outcome, Sample};
use super::screening::Refusal;
use super::world::{Scheduler, World};
use crate::simulate::model::Scenario;

#[derive(Debug)]
pub(super) struct EventLoop<'a, S> {
    world: World<'a>,
    scheduler: S,
    refusals: Vec<Option<Refusal>>,
    /// The jobs still to arrive, the next one last.
    arrivals: Vec<usize>,
    reclaiming: Option<Reclaiming>,
}

/// When to call `reclaim` next. It is costly, so it is called only after a job has arrived or
/// finished, and not too often. That also bounds the number of preemptions.
#[derive(Debug, Default)]
struct Reclaiming {
    is_wanted: bool,
    not_before: Time,
    /// When the tasks that run now will all have run for `min_runtime`.
    all_ripe: Time,
}

impl<'a, S: Scheduler> EventLoop<'a, S> {
    pub(super) fn new(
        scenario: &'a Scenario,
        refusals: Vec<Option<Refusal>>,
        scheduler: S,
        preempt: bool,
    ) -> anyhow::Result<Self> {
        let jobs = &scenario.trace.jobs;
        Ok(Self {
            world: World::new(scenario, S::framework)?,
            scheduler,
            arrivals: (0..jobs.len())
                .rev()
                .filter(|&job| refusals[jobs[job].kind].is_none())
                .collect(),
            refusals,
            reclaiming: preempt.then(Reclaiming::default),
        })
    }

    pub(super) fn run(
        mut self,
        keeps_placements: bool,
        mut progress: impl FnMut(usize),
    ) -> anyhow::Result<Outcome> {
        self.world.placements = keeps_placements.then(Vec::new);
        let mut done = self.world.scenario.trace.jobs.len() - self.arrivals.len();
        let mut samples = Vec::new();
        while let Some(now) = self.next_instant() {
            let finished = self.world.advance(now)?;
            let arrived = self.take_arrivals();
            self.queue(&arrived)?;
            self.settle()?;
            if self.is_time_to_reclaim(finished > 0 || !arrived.is_empty()) {
                self.follow_advice()?;
            }
            let waiting = self.world.backlog.len();
            let filters = self.world.allocator.stats().filters;
            samples.push(Sample {
                time: now,
                waiting,
                filters,
            });
            done += finished;
            progress(done);
        }
        let stuck = self.world.backlog.len();
        ensure!(
            stuck == 0,
            "{stuck} jobs that fit an idle cluster never started; this is a bug"
        );
        let counters = self.world.allocator.counters();
        Ok(Outcome {
            runs: self.world.runs,
            placements: self.world.placements.unwrap_or_default(),
            refusals: self.refusals,
            samples,
            counters,
        })
    }

    fn next_instant(&self) -> Option<Time> {
        let World {
            scenario,
            allocator,
            ..
        } = &self.world;
        let arrival = self
            .arrivals
            .last()
            .map(|&job| scenario.trace.jobs[job].submit);
        let reclaim = self
            .reclaiming
            .as_ref()
            .filter(|it| it.is_wanted)
            .map(|it| it.not_before);
        // The allocator's timers matter only while there is a hold, which may let a job start. The
        // end of a filter cannot, since nothing fitted that offer. Nor can the fading of past use,
        // which goes on long after the last job.
        let hold = allocator
            .next_wake()
            .filter(|_| allocator.stats().holds > 0);
        [arrival, self.world.next_end(), reclaim, hold]
            .into_iter()
            .flatten()
            .min()
    }

    fn take_arrivals(&mut self) -> Vec<usize> {
        let jobs = &self.world.scenario.trace.jobs;
        let now = self.world.now();
        std::iter::from_fn(|| self.arrivals.pop_if(|job| jobs[*job].submit <= now)).collect()
    }

    fn queue(&mut self, jobs: &[usize]) -> anyhow::Result<()> {
        let trace = &self.world.scenario.trace;
        for &job in jobs {
            self.world.backlog.push(job);
        }
        let mut seen = HashSet::new();
        let kinds = jobs
            .iter()
            .map(|&job| trace.jobs[job].kind)
            .filter(|&kind| self.scheduler.queues_singly(&trace.kinds[kind]) || seen.insert(kind));
        let kinds: Vec<_> = kinds.collect();
        self.scheduler.queued(&mut self.world, &kinds)
    }

    /// Runs cycles, which take no time, for as long as the allocator wants one.
    fn settle(&mut self) -> anyhow::Result<()> {
        let now = self.world.now();
        loop {
            self.world.allocator.allocate(now);
            while let Some(event) = self.world.allocator.poll_event() {
                if let Event::Offer(offer) = event {
                    let role = self.world.role_of(&offer)?;
                    self.scheduler.answer(&mut self.world, role, &offer)?;
                }
            }
            if self.is_at_rest() {
                self.scheduler.at_rest(&mut self.world)?;
            }
            if self.is_at_rest() {
                return Ok(());
            }
        }
    }

    fn is_at_rest(&self) -> bool {
        let wake = self.world.allocator.next_wake();
        wake.is_none_or(|wake| wake > self.world.now())
    }

    fn is_time_to_reclaim(&mut self, has_changed: bool) -> bool {
        let Some(reclaiming) = &mut self.reclaiming else {
            return false;
        };
        let now = self.world.now();
        if has_changed {
            let min_runtime = self.world.scenario.policy.settings.min_runtime;
            reclaiming.all_ripe = now + min_runtime.unwrap_or_default();
        }
        reclaiming.is_wanted =
            (reclaiming.is_wanted || has_changed) && self.world.backlog.len() > 0;
        let is_time = reclaiming.is_wanted && now >= reclaiming.not_before;
        if is_time {
            let mut not_before = now + self.world.scenario.policy.reclaim_interval;
            if not_before == now && now < reclaiming.all_ripe {
                not_before = reclaiming.all_ripe;
            }
            // A task that was too young may be named later, with no other change.
            reclaiming.is_wanted = now < reclaiming.all_ripe;
            reclaiming.not_before = not_before;
        }
        is_time
    }

    fn follow_advice(&mut self) -> anyhow::Result<()> {
        let now = self.world.now();
        let advice = self.world.allocator.reclaim(now);
        if advice.is_empty() {
            return Ok(());
        }
        for piece in &advice {
            self.world.allocator.commit(piece, now)?;
        }
        let victims = advice
            .iter()
            .flat_map(|piece| piece.placements())
            .flat_map(|place| place.victims());
        let jobs = self.world.preempt(victims.map(|victim| victim.id()))?;
        self.queue(&jobs)?;
        self.settle()
    }
}
