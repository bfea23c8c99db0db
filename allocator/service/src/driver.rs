//! Runs the engine on a bare allocator, which callers reach through its typed API.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use offerwheel::{Allocator, Event, FrameworkId, FrameworkView, Time};

use crate::engine::{Backend, Engine, MailboxReader, Pace, Queue};
use crate::error::Result;
use crate::limits::DEFAULT_OFFER_TIMEOUT;
use crate::metrics::Monitor;
use crate::stream_end::StreamEnd;

/// Owns an [`Allocator`], and runs a cycle when something has changed or a timer is due.
///
/// The allocator has a thread to itself, so a long cycle holds up no tokio task, and the thread
/// sleeps when there is nothing to do. Its [`Time`] is milliseconds since the Unix epoch, read
/// once and then advanced by the monotonic clock.
///
/// The [crate's documentation](crate) has an example.
pub struct Driver {
    engine: Engine<Allocator>,
    pace: Pace,
}

/// Calls a [`Driver`]'s allocator from any task. Clones are cheap.
///
/// The [crate's documentation](crate) has an example.
#[derive(Clone)]
pub struct Handle {
    queue: Queue<Allocator>,
}

/// One framework's [events](Event), in order.
///
/// When it ends or is dropped the framework is deactivated, so that its offers go to others.
///
/// It is also a [`Stream`](futures_core::Stream) of events. Once that has ended,
/// [`recv`](Self::recv) says why.
///
/// The [crate's documentation](crate) has an example.
pub struct Events {
    stream: MailboxReader<Event>,
}

impl Driver {
    /// Takes over `allocator`. Nothing happens until [`run`](Self::run) is polled.
    ///
    /// Offers time out after [`DEFAULT_OFFER_TIMEOUT`](crate::limits), unless the allocator was
    /// restored, or its [`Config`](offerwheel::Config) sets another timeout or turns it off.
    pub fn new(mut allocator: Allocator) -> Self {
        let config = allocator.config().clone();
        // Only a bad name is refused, and the allocator then goes on with the settings that it has.
        if let Err(error) = allocator.configure(config.or_offer_timeout(DEFAULT_OFFER_TIMEOUT)) {
            tracing::warn!(%error, "offers will not time out, since the settings are not valid");
        }
        let monitor = Monitor::new(allocator.metrics());
        Self {
            engine: Engine::new(allocator, monitor),
            pace: Pace::default(),
        }
    }

    /// Sets the least time from the end of one cycle to the start of the next. Changes in that
    /// time share a cycle. The default is [`DEFAULT_CYCLE_INTERVAL`](crate::limits).
    #[must_use]
    pub fn cycle_interval(mut self, interval: Duration) -> Self {
        self.pace.cycle_interval = interval;
        self
    }

    /// Sets how long a framework may have events waiting and read none, before its stream ends
    /// as [`StreamEnd::Lagged`]. The default is [`DEFAULT_CLIENT_TIMEOUT`](crate::limits).
    #[must_use]
    pub fn client_timeout(mut self, timeout: Duration) -> Self {
        self.pace.client_timeout = timeout;
        self
    }

    /// A handle to the allocator.
    pub fn handle(&self) -> Handle {
        Handle {
            queue: self.engine.queue(),
        }
    }

    /// Runs until `shutdown` completes. It then makes the calls that are in the queue, ends every
    /// stream, and gives the allocator back. Dropping the future stops the driver in the same way.
    ///
    /// # Errors
    /// [`Error::Start`](crate::Error::Start) if the system refuses a thread.
    ///
    /// # Panics
    /// If a closure given to [`Handle::call`] does.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<Allocator> {
        self.engine.run(self.pace, shutdown).await
    }
}

impl Handle {
    /// Runs `call` on the allocator's thread, with the current time, and returns its result.
    ///
    /// It waits while the queue is full. Once queued, the call is made even if this future is
    /// dropped. No cycle runs during a call, so several changes in one closure are seen together.
    /// The allocator has been [told the time](Allocator::advance), so past use is counted exactly.
    ///
    /// # Errors
    /// [`Error::Stopped`](crate::Error::Stopped) if the driver has shut down.
    pub async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Allocator, Time) -> T + Send + 'static,
    ) -> Result<T> {
        let on_time = |allocator: &mut Allocator, now| {
            allocator.advance(now);
            call(allocator, now)
        };
        self.queue.call(1, on_time).await
    }

    /// Activates `framework` and opens its stream, which replaces any earlier one.
    ///
    /// Offers made since the framework was added wait for the stream, up to the client timeout.
    /// Events about its tasks wait for as long as it has no stream. If an earlier stream had any, this
    /// one begins with [`Event::TaskEventsLost`], since they may not have been read.
    ///
    /// # Errors
    /// If the framework is unknown, or the driver has shut down.
    pub async fn subscribe(&self, framework: FrameworkId) -> Result<Events> {
        let stream = self.queue.subscribe(move |_| Ok(framework)).await??;
        Ok(Events { stream })
    }

    /// The allocator's metrics, which answer however busy it is.
    pub fn monitor(&self) -> Monitor {
        self.queue.monitor().clone()
    }
}

impl Events {
    /// Waits for the next event. Dropping the future loses none.
    ///
    /// # Errors
    /// Why the stream has ended. Events that were unread by then are dropped: offers are void, and
    /// the [next stream](Handle::subscribe) makes up for those about tasks.
    pub async fn recv(&mut self) -> std::result::Result<Event, StreamEnd> {
        self.stream.recv().await
    }
}

impl futures_core::Stream for Events {
    type Item = Event;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.stream.poll_recv(context).map(std::result::Result::ok)
    }
}

impl Backend for Allocator {
    type Event = Event;

    fn allocator(&self) -> &Allocator {
        self
    }

    fn next_wake(&self) -> Option<Time> {
        Allocator::next_wake(self)
    }

    fn allocate(&mut self, now: Time) {
        Allocator::allocate(self, now);
    }

    fn set_active(&mut self, framework: FrameworkId, active: bool, _now: Time) {
        let changed = if active {
            self.activate_framework(framework)
        } else {
            self.deactivate_framework(framework)
        };
        debug_assert_eq!(changed, Ok(()));
    }

    fn poll_event(&mut self) -> Option<(FrameworkId, Event)> {
        Allocator::poll_event(self).map(|event| (event.framework(), event))
    }

    fn is_about_tasks(event: &Event) -> bool {
        event.is_about_tasks()
    }

    fn task_events_lost(framework: &FrameworkView<'_>) -> Event {
        Event::TaskEventsLost(framework.id())
    }
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver")
            .field("pace", &self.pace)
            .finish_non_exhaustive()
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}

impl fmt::Debug for Events {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Events").finish_non_exhaustive()
    }
}
