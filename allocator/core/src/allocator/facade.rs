use std::fmt;

use crate::change::Cluster;
use crate::metrics::{Metrics, Publisher};
use crate::spec::{Config, Event};
use crate::value::{Result, Time};

/// Shares a cluster fairly among frameworks, by making them offers.
///
/// It is a state machine with no clock, thread or I/O: inputs are methods, outputs are
/// [polled](Self::poll_event), and all timers surface as [one wake-up](Self::next_wake). The same
/// calls give the same offers on any machine. A call that fails has changed nothing, and one
/// given an id that is no longer live fails with the matching `Unknown`
/// [kind](crate::ErrorKind). See the [crate docs](crate) for the loop that drives it.
pub struct Allocator {
    pub(super) cluster: Cluster,
    publisher: Option<Publisher>,
}

/// # Driving it
impl Allocator {
    /// An allocator with no agents and no frameworks, at [`Time::ZERO`].
    ///
    /// See [`Config`] for an example.
    pub fn new(config: Config) -> Self {
        Self::around(Cluster::new(config))
    }

    /// The settings in force.
    ///
    /// See [`Config`] for an example.
    pub fn config(&self) -> &Config {
        &self.cluster.state().config
    }

    /// Replaces the settings. They apply to what is already there: an outstanding offer, for one,
    /// times out by the new timeout, counted from when it was made. No task, offer or filter ends
    /// here.
    ///
    /// It visits every agent, task and offer, so it is for an operator's changes, not for each
    /// cycle.
    ///
    /// ```
    /// # use {offerwheel::*, std::time::Duration};
    /// let mut allocator = Allocator::new(Config::new().seed(7));
    /// let minute = Duration::from_secs(60);
    /// allocator.configure(allocator.config().clone().offer_timeout(minute))?;
    /// assert_eq!(allocator.config(), &Config::new().seed(7).offer_timeout(minute));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a name is empty or too long, or a list passes [`MAX_NAMES`](crate::limits::MAX_NAMES).
    pub fn configure(&mut self, config: Config) -> Result<()> {
        if config == *self.config() {
            self.cluster.confirm_config(config);
        } else {
            // The metrics must hear of the roles that this ends, while the old index still knows
            // them.
            self.change(|cluster| cluster.configure(config))?;
            self.rebuild_indexes();
        }
        Ok(())
    }

    /// Runs one cycle: ends the filters and offers that are due, then offers what is free.
    ///
    /// It costs what has changed since the last cycle, not the size of the cluster, so it is fine
    /// to call it after every change.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// allocator.allocate(Time::ZERO);
    /// let Some(Event::Offer(offer)) = allocator.poll_event() else { panic!("no offer") };
    /// assert_eq!(offer.agent(), agent);
    /// assert_eq!(offer.framework(), web);
    /// assert_eq!(offer.resources(), &"cpus:4".parse()?);
    /// assert!(allocator.poll_event().is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn allocate(&mut self, now: Time) {
        self.cluster.allocate(now, |_, _| {});
        self.publish();
    }

    /// Tells the time without running a cycle, so that [past use](Self::past_use) counts the calls
    /// that follow at the right time. No filter or offer ends.
    pub fn advance(&mut self, now: Time) {
        self.cluster.pass_time(now);
        self.publish();
    }

    /// The next thing to tell a framework: rescinds first, then offers, then inverse offers, then
    /// what has become of tasks.
    ///
    /// An offer that ends before it is polled is never delivered, and neither is its rescind.
    /// Events about tasks are [capped](crate::limits::MAX_UNREAD_TASK_EVENTS) for each framework,
    /// and go with it. So events cannot pile up, even if nobody polls.
    ///
    /// See [`allocate`](Self::allocate) for an example.
    #[must_use = "an offer stays outstanding until it is answered"]
    pub fn poll_event(&mut self) -> Option<Event> {
        (self.cluster.poll_offer_event()).or_else(|| self.cluster.poll_task_event())
    }

    /// When to call [`allocate`](Self::allocate) next. `None` means that nothing can happen until
    /// another call is made.
    ///
    /// After a change it is [`now`](Self::now). Otherwise it is a lower bound on the next timer,
    /// and a cycle at that time always moves it on.
    ///
    /// ```
    /// # use {offerwheel::*, std::time::Duration};
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// assert_eq!(allocator.next_wake(), Some(allocator.now()));
    /// allocator.allocate(Time::ZERO);
    /// let Some(Event::Offer(offer)) = allocator.poll_event() else { panic!("no offer") };
    /// allocator.decline(offer.id(), Duration::from_secs(5), Time::ZERO)?;
    ///
    /// // Sleep until each wake-up, which here leads to the end of the filter.
    /// while allocator.offers().count() == 0 {
    ///     allocator.allocate(allocator.next_wake().expect("a filter is due"));
    /// }
    /// assert_eq!(allocator.now(), Time::from_secs(5));
    /// # Ok::<(), Error>(())
    /// ```
    #[must_use]
    pub fn next_wake(&self) -> Option<Time> {
        self.cluster.state().next_wake()
    }

    /// The latest time that a call has given.
    ///
    /// See [`next_wake`](Self::next_wake) for an example.
    pub fn now(&self) -> Time {
        self.cluster.state().now
    }

    /// A handle with which any thread can read the gauges. From the first call on, every call
    /// ends by storing those that it changed.
    ///
    /// See [`Metrics`] for an example.
    pub fn metrics(&mut self) -> Metrics {
        self.publisher
            .get_or_insert_with(|| Publisher::new(&mut self.cluster))
            .metrics()
    }

    /// Throws every index away and works it out anew from the facts, which must change no later
    /// result. It is public for this project's tests, and not part of the API.
    #[doc(hidden)]
    pub fn rebuild_indexes(&mut self) {
        self.cluster.rebuild_index();
        if let Some(publisher) = &mut self.publisher {
            publisher.start(&mut self.cluster);
        }
    }

    pub(super) fn around(cluster: Cluster) -> Self {
        Self {
            cluster,
            publisher: None,
        }
    }

    #[cfg(any(feature = "json", feature = "save"))]
    pub(crate) fn state(&self) -> &crate::state::State {
        self.cluster.state()
    }

    #[inline]
    pub(super) fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The one way to change the cluster, so that no call can forget to ask for a cycle or to
    /// publish.
    #[inline]
    pub(super) fn change<T>(&mut self, call: impl FnOnce(&mut Cluster) -> Result<T>) -> Result<T> {
        let result = call(&mut self.cluster);
        if result.is_ok() {
            self.cluster.unsettle();
        }
        self.publish();
        result
    }

    #[inline]
    pub(super) fn publish(&mut self) {
        if let Some(publisher) = &mut self.publisher {
            publisher.publish(&mut self.cluster);
        }
    }
}

impl Default for Allocator {
    fn default() -> Self {
        Self::new(Config::default())
    }
}

/// A copy to try things on. It honours the ids given out so far, and shares no [`Metrics`].
impl Clone for Allocator {
    fn clone(&self) -> Self {
        let mut cluster = self.cluster.clone();
        cluster.unwatch();
        Self::around(cluster)
    }
}

impl fmt::Debug for Allocator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Allocator")
            .field("now", &self.now())
            .field("stats", &self.stats())
            .finish_non_exhaustive()
    }
}
