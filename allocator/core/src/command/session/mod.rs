//! The session: an allocator, with the names and numbers by which callers know its contents.

mod accepts;
mod advice;
mod agents;
mod checksum;
mod devices;
mod dispatch;
mod following;
mod frameworks;
mod listing;
mod offers;
mod recording;
mod reports;
#[cfg(feature = "save")]
mod saving;
mod task_events;
mod tasks;
mod teams;

use std::time::Duration;

use super::call::Command;
use super::notice::Notice;
use super::outcome::Outcome;
use super::reply::Reply;
use crate::value::bail;
use crate::{Allocator, Config, FrameworkId, Metrics, Result, Time};
use agents::RegisteredAgents;
use frameworks::NamedFrameworks;
use offers::NumberedOffers;
use tasks::NamedTasks;

/// An allocator that is driven by [`Call`](crate::json::Call)s.
///
/// It keeps the caller's task names and offer numbers, each for as long as its object lives. What a
/// call rescinds, and what it does to tasks, is remembered only until the next cycle has reported
/// it.
///
/// A call that fails changes nothing, not even the time. A question changes nothing either,
/// except that time moves on to an `at` that it names.
///
/// ```
/// # use offerwheel::*;
/// # use offerwheel::json::Session;
/// let mut session = Session::new();
/// let add = r#"{"call":"add_agent","agent":"a1","resources":"cpus:4"}"#.parse()?;
/// assert!(session.serve(&add, Time::ZERO)?.changed());
///
/// // A retry succeeds, and does nothing.
/// assert!(!session.serve(&add, Time::ZERO)?.changed());
/// assert_eq!(session.allocator().stats().agents, 1);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Session {
    allocator: Allocator,
    /// This belongs to the program, so it is not saved.
    default_offer_timeout: Option<Duration>,
    now: Time,
    /// Whether any call has changed it. `begin` is allowed only before that.
    has_begun: bool,
    agents: RegisteredAgents,
    frameworks: NamedFrameworks,
    offers: NumberedOffers,
    tasks: NamedTasks,
}

impl Session {
    /// Creates a session with the default settings.
    pub fn new() -> Self {
        Self::with_config(Config::default())
    }

    /// Creates a session with these settings, which a `configure` call may change.
    pub fn with_config(config: Config) -> Self {
        Self {
            allocator: Allocator::new(config),
            default_offer_timeout: None,
            now: Time::ZERO,
            has_begun: false,
            agents: RegisteredAgents::default(),
            frameworks: NamedFrameworks::default(),
            offers: NumberedOffers::default(),
            tasks: NamedTasks::default(),
        }
    }

    /// Has each `configure` end with [`Config::or_offer_timeout`], so that an `offer_timeout` of
    /// `null` means `timeout`. This call itself changes no setting, and is not saved. A recording
    /// holds the values that came of it.
    ///
    /// ```
    /// # use {offerwheel::{Config, json::Session}, std::time::Duration};
    /// let minute = Duration::from_secs(60);
    /// let mut session = Session::new();
    /// session.set_default_offer_timeout(minute);
    ///
    /// session.play(&r#"{"call":"configure","offer_timeout":false}"#.parse()?)?;
    /// assert_eq!(session.allocator().config(), &Config::new().without_offer_timeout());
    /// session.play(&r#"{"call":"configure","offer_timeout":null}"#.parse()?)?;
    /// assert_eq!(session.allocator().config(), &Config::new().offer_timeout(minute));
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn set_default_offer_timeout(&mut self, timeout: Duration) {
        self.default_offer_timeout = Some(timeout);
    }

    /// The latest time of any call that succeeded, apart from retries and questions that were
    /// [served](Self::serve).
    pub fn now(&self) -> Time {
        self.now
    }

    /// When a cycle next has something to do or to tell, or `None` if that takes another
    /// call. It may lie in the past.
    pub fn next_wake(&self) -> Option<Time> {
        if self.offers.has_untold_rescinds() || self.allocator.state().task_events.any_unread() {
            Some(self.now)
        } else {
            self.allocator.next_wake()
        }
    }

    /// The allocator's [metrics](Allocator::metrics).
    pub fn metrics(&mut self) -> Metrics {
        self.allocator.metrics()
    }

    /// The allocator, for reading its state.
    pub fn allocator(&self) -> &Allocator {
        &self.allocator
    }

    /// Finds a framework that has been added. [`Allocator::find_framework`] also finds the
    /// placeholder of one that is only known from its running tasks.
    pub fn find_framework(&self, name: &str) -> Option<FrameworkId> {
        self.frameworks.find(&self.allocator, name).ok()
    }

    /// The framework's outstanding offers by number, and then its inverse offers by agent, as the
    /// notices that announced them. A server sends these again to a framework that may have missed
    /// them.
    ///
    /// It costs what it returns, and a step for each of the framework's roles and each agent under
    /// maintenance for which it has answered.
    pub fn outstanding(&self, framework: FrameworkId) -> Vec<Notice> {
        self.offers.outstanding(&self.allocator, framework)
    }

    /// Applies a command at the time that it names, or else at that of the one before.
    pub(crate) fn play_command(
        &mut self,
        command: &Command,
        outcome: Option<&Outcome>,
        at: Option<Time>,
    ) -> Result<Reply> {
        let now = at.map_or(self.now, |at| self.now.max(at));
        match outcome {
            Some(outcome) => self.change(now, |session| session.follow(command, outcome, now)),
            // Even a question moves the time on, since later calls without a time rely on that.
            None if command.is_question() => self.apply(command, now).inspect(|_| self.now = now),
            None => self.change(now, |session| session.apply(command, now)),
        }
    }

    /// Applies a command at a server's time, unless it repeats a registration.
    pub(crate) fn serve_command(&mut self, command: &Command, now: Time) -> Result<Reply> {
        let now = self.now.max(now);
        if self.is_retry(command) {
            Ok(Reply::ALREADY_DONE)
        } else if command.is_question() {
            // A recording leaves questions out, so one must not even move the time.
            self.apply(command, now)
        } else {
            self.change(now, |session| session.apply_and_record(command, now))
        }
    }

    fn is_retry(&self, command: &Command) -> bool {
        match command {
            Command::AddAgent(new) => self.agents.has_seen(&self.allocator, new),
            Command::AddFramework { name, spec } => {
                self.frameworks.has_seen(&self.allocator, name, spec)
            }
            _ => false,
        }
    }

    /// Has `make` carry out a command that is no question, and moves the time on if it succeeds.
    fn change(
        &mut self,
        now: Time,
        make: impl FnOnce(&mut Self) -> Result<Reply>,
    ) -> Result<Reply> {
        // Some of the allocator's calls have no time argument, though they start or end tasks.
        let before = self.allocator.now();
        self.allocator.set_clock(now);
        let reply = make(self).inspect_err(|_| self.allocator.set_clock(before))?;
        self.allocator.advance(now);
        self.now = now;
        self.has_begun = true;
        self.offers.note_rescinds(&mut self.allocator, None);
        Ok(reply)
    }

    /// Applies `begin`. `config` holds the settings that a recorded session began with.
    fn begin(&mut self, first_offer: u64, config: Option<&Config>) -> Result<Reply> {
        if self.has_begun {
            bail!(InvalidCall, "begin must be the first call");
        }
        let offers = NumberedOffers::counting_from(first_offer)?;
        if let Some(config) = config {
            self.allocator.begin_with(config.clone());
        }
        self.offers = offers;
        Ok(Reply::DONE)
    }
}

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}
