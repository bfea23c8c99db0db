//! Keeps each request in the right class and queue, as the request or its placed tasks change.

use super::Index;
use super::jobs::{Job, Placed};
use crate::spec::RequestIx;
use crate::state::State;
use crate::value::AgentIx;

impl Index {
    /// Files the request under the class of what it now asks for.
    pub(super) fn classify(&mut self, state: &State, request: RequestIx) {
        let record = &state.requests[request];
        if record.spec.heeds_its_tasks() {
            self.jobs.follow(state, record.member);
        }
        let batch = self.next_batch(state, request);
        let wants_tasks = self.wants_tasks(state, request);
        // Retain the new class before releasing the old, so that an unchanged class keeps what its
        // searches found.
        let class = self.retain_class(state, batch);
        let wanted_any = self.queues.wants_any(record.member);
        let stage = wants_tasks.then(|| self.stage(state, request));
        let old = self
            .queues
            .file(state, request, class, stage, &mut self.classes);
        old.into_iter().for_each(|old| self.release_class(old));
        if wanted_any != self.queues.wants_any(record.member) {
            self.relist(state, record.member);
        }
    }

    /// Classifies the requests with a duration again, when the first maintenance window comes or
    /// the last one goes. A duration is part of a batch only while there are windows.
    #[cold]
    pub(super) fn classify_timed(&mut self, state: &State) {
        for (request, record) in state.requests.iter() {
            if record.spec.duration.is_some() {
                self.classify(state, request);
            }
        }
    }

    /// Follows a change in how many tasks the request wants, and in nothing else.
    #[inline]
    pub(super) fn requeue(&mut self, state: &State, request: RequestIx) {
        let record = &state.requests[request];
        let wants_tasks = self.wants_tasks(state, request);
        // A batch retains the constraints of its parts, so a request with several parts must always
        // have its current batch.
        if record.spec.parts.len() > 1 || wants_tasks && record.spec.heeds_its_tasks() {
            self.classify(state, request);
        } else if wants_tasks != self.queues.is_queued(request) {
            let class = self.queues.class(request);
            let stage = wants_tasks.then(|| self.stage(state, request));
            self.queues
                .file(state, request, class, stage, &mut self.classes);
            self.relist(state, record.member);
        }
    }

    #[inline(always)]
    fn wants_tasks(&self, state: &State, request: RequestIx) -> bool {
        (0..state.requests[request].spec.parts.len())
            .any(|part| self.wanted(state, request, part) > 0)
            && !self.is_ruled_out(state, request)
    }

    /// Whether the request is one alternative of a gang that already has tasks under another.
    #[inline]
    fn is_ruled_out(&self, state: &State, request: RequestIx) -> bool {
        let record = &state.requests[request];
        record
            .choice
            .as_ref()
            .filter(|_| record.spec.is_gang())
            .is_some_and(|choice| {
                let in_use = self
                    .jobs
                    .get(record.member, &record.spec.key)
                    .and_then(Job::alternative);
                in_use.is_some_and(|number| {
                    number != choice.number && usize::from(number) < choice.asked.alternatives.len()
                })
            })
    }

    /// Follows a change in what a request has placed, or in where that lies. It may now ask for
    /// another batch, or have other domains to choose from.
    #[inline(never)]
    pub(super) fn follow_job(&mut self, state: &State, placed: Placed<'_>) {
        let request = state.requests.find(placed.member, &placed.origin.request);
        let is_affected = |&request: &RequestIx| {
            let record = &state.requests[request];
            !record.spec.is_plain()
                || (record.spec.gang && (placed.are_running || record.choice.is_some()))
        };
        for request in request
            .filter(is_affected)
            .into_iter()
            .flat_map(|it| state.requests.family(it))
        {
            self.classify(state, request);
            if self.batch(request).owner.is_some() {
                self.classes.reopen(self.queues.class(request));
            }
        }
    }

    pub(super) fn follow_jobs_on(&mut self, state: &State, agent: AgentIx) {
        let tasks = state
            .tasks
            .on_agent(agent)
            .filter_map(|task| Placed::of_task(&state.tasks[task]));
        let offers = state
            .offers
            .on_agent(agent)
            .flat_map(|offer| Placed::of_offer(&state.offers[offer]));
        for placed in tasks.chain(offers) {
            if self.jobs.follows(placed.member) {
                self.follow_job(state, placed);
            }
        }
    }

    pub(super) fn remove_request(&mut self, state: &State, request: RequestIx) {
        let class = self.queues.remove(state, request, &mut self.classes);
        self.release_class(class);
        self.relist(state, state.requests[request].member);
    }
}
