//! How long tasks are expected to run, whether or not anyone has said.

use std::time::Duration;

use smallvec::SmallVec;

use super::State;
use super::slots::MemberIx;
use super::tasks::TaskRecord;
use crate::value::{Span, Time};

/// How many of a subscription's runs are remembered.
pub(crate) const REMEMBERED_RUNS: usize = 4;

/// The guess for a subscription that has no past runs.
const FIRST_GUESS: Duration = Duration::from_secs(24 * 3600);

/// How long a subscription's last tasks ran, the oldest first.
#[derive(Clone, Debug, Default)]
pub(crate) struct PastRuns(pub(crate) SmallVec<[Span; REMEMBERED_RUNS]>);

impl PastRuns {
    pub(super) fn learn(&mut self, run: Span) {
        if self.0.len() == REMEMBERED_RUNS {
            self.0.remove(0);
        }
        self.0.push(run);
    }

    #[inline]
    pub(crate) fn longest(&self) -> Option<Span> {
        self.0.iter().copied().max()
    }
}

/// Whose past a guess rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Guesser {
    Member(MemberIx),
    /// All subscriptions without past runs. They count as one, or an endless line of them could
    /// each delay a hold once.
    Newcomers,
}

/// How long a task is expected to run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RunTime {
    pub(crate) length: Span,
    /// Whose past runs the length was guessed from, or `None` if the caller gave a duration.
    pub(crate) guesser: Option<Guesser>,
}

impl RunTime {
    #[inline]
    fn new(member: MemberIx, duration: Option<Span>, longest_run: Option<Span>) -> Self {
        let (length, guesser) = match (duration, longest_run) {
            (Some(duration), _) => (duration, None),
            (None, Some(guess)) => (guess, Some(Guesser::Member(member))),
            (None, None) => (FIRST_GUESS.into(), Some(Guesser::Newcomers)),
        };
        Self { length, guesser }
    }

    pub(crate) fn of_task(task: &TaskRecord) -> Self {
        Self::new(task.member, task.details.duration, task.details.guess)
    }

    /// The earliest time at which a task that begins at `start` is out of a hold's way. A guessed
    /// end must be strictly before the hold's start, so it gets a margin.
    #[inline]
    pub(crate) fn clear_by(self, start: Time) -> Time {
        let margin = Duration::from_millis(self.guesser.is_some().into());
        self.length.after(start) + margin
    }

    /// The remaining run time of a task that is expected to end at `end`.
    pub(crate) fn rest_of(task: &TaskRecord, now: Time, end: Time) -> Self {
        let own = Self::of_task(task);
        // Once a task has overrun its duration, its end is only a guess.
        let has_overrun = own.length.after(task.details.started) <= now;
        Self {
            length: Span::between(now, end),
            guesser: own
                .guesser
                .or(has_overrun.then_some(Guesser::Member(task.member))),
        }
    }

    /// A task that has outrun a guess is expected to run as long again, so a service looks ever
    /// longer. One that has outrun a duration is expected to overrun it by as much again.
    pub(crate) fn expected_end(self, started: Time, now: Time) -> Time {
        match self.length.after(started) {
            due if due > now => due,
            due if self.guesser.is_none() => now + now.duration_since(due),
            _ => now + now.duration_since(started),
        }
    }
}

impl State {
    /// The expected run time of a task that the member starts now.
    #[inline]
    pub(crate) fn run_time(&self, member: MemberIx, duration: Option<Span>) -> RunTime {
        RunTime::new(member, duration, self.frameworks[member].runs.longest())
    }

    /// Whether the task is ending, and has not been given up on.
    #[inline]
    pub(crate) fn is_about_to_end(&self, task: &TaskRecord, now: Time) -> bool {
        let timeout = self.config.ending_timeout;
        (task.details.ending_since)
            .is_some_and(|since| timeout.is_none_or(|timeout| now < since + timeout))
    }

    pub(crate) fn expected_end(&self, task: &TaskRecord, now: Time) -> Time {
        match self.is_about_to_end(task, now) {
            true => now,
            false => RunTime::of_task(task).expected_end(task.details.started, now),
        }
    }
}
