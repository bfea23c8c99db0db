use std::sync::mpsc;
use std::time::Duration;

use futures_util::StreamExt;
use offerwheel::{
    Agent, Allocator, Config, EndReason, Event, Framework, FrameworkId, Offer, RunningTask, Task,
    Time,
};
use offerwheel_service::limits::{MAX_UNREAD_EVENTS, QUEUE_CAPACITY};
use offerwheel_service::{Driver, Error, Events, Handle, StreamEnd};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use crate::{PATIENCE, eventually, sample};

/// A running driver, with blocking forms of its calls.
struct Running {
    handle: Handle,
    stop: CancellationToken,
    task: JoinHandle<offerwheel_service::Result<Allocator>>,
    runtime: Runtime,
}

impl Running {
    fn start(adjust: impl FnOnce(Driver) -> Driver) -> Self {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_time()
            .build()
            .unwrap();
        let driver = Driver::new(Allocator::new(Config::default())).cycle_interval(Duration::ZERO);
        let driver = adjust(driver);
        let stop = CancellationToken::new();
        let handle = driver.handle();
        let task = runtime.spawn(driver.run(stop.clone().cancelled_owned()));
        Self {
            handle,
            stop,
            task,
            runtime,
        }
    }

    fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime
            .block_on(async { timeout(PATIENCE, future).await.unwrap() })
    }

    fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&mut Allocator, Time) -> offerwheel::Result<T> + Send + 'static,
    ) -> T {
        self.wait(self.handle.call(call)).unwrap().unwrap()
    }

    fn add_agents(&self, prefix: &'static str, count: usize) {
        self.call(move |allocator, _| {
            (0..count).try_for_each(|n| {
                allocator
                    .add_agent(agent(&format!("{prefix}{n}")))
                    .map(drop)
            })
        });
    }

    fn add_framework(&self, name: &str) -> FrameworkId {
        let framework = Framework::new(name).role(name.parse().unwrap());
        self.call(|allocator, _| allocator.add_framework(framework))
    }

    fn subscribe(&self, framework: FrameworkId) -> Events {
        self.wait(self.handle.subscribe(framework)).unwrap()
    }

    fn offer(&self, events: &mut Events) -> Offer {
        loop {
            if let Event::Offer(offer) = self.wait(events.recv()).unwrap() {
                return offer;
            }
        }
    }

    fn metric(&self, series: &str) -> f64 {
        sample(&self.handle.monitor().prometheus(), series).unwrap()
    }

    /// Blocks the allocator's thread until the result is dropped.
    fn block(&self) -> mpsc::Sender<()> {
        let (release, released) = mpsc::channel();
        let (enter, entered) = mpsc::channel();
        let handle = self.handle.clone();
        let block = move |_: &mut Allocator, _| (enter.send(()), released.recv());
        self.runtime.spawn(async move { handle.call(block).await });
        entered.recv().unwrap();
        release
    }
}

fn agent(name: &str) -> Agent {
    Agent::new(name, "cpus:4".parse().unwrap())
}

#[test]
fn an_offer_made_before_the_stream_opened_waits_for_it() {
    let driver = Running::start(|driver| driver);
    driver.add_agents("a", 1);
    let web = driver.add_framework("web");
    eventually(|| driver.metric("offers") == 1.0);
    assert_eq!(driver.offer(&mut driver.subscribe(web)).framework(), web);
    assert_eq!(driver.metric("offers_made_total"), 1.0);
}

#[test]
fn events_are_a_stream_that_ends_and_then_says_why() {
    let driver = Running::start(|driver| driver);
    driver.add_agents("a", 1);
    let web = driver.add_framework("web");
    let mut events = driver.subscribe(web);
    assert!(matches!(driver.wait(events.next()), Some(Event::Offer(_))));

    let _newer = driver.subscribe(web);
    assert_eq!(driver.wait(events.next()), None);
    assert_eq!(driver.wait(events.recv()), Err(StreamEnd::Replaced));
}

#[test]
fn a_filter_ends_without_any_call() {
    let driver = Running::start(|driver| driver);
    driver.add_agents("a", 1);
    let mut events = driver.subscribe(driver.add_framework("web"));
    let offer = driver.offer(&mut events).id();
    driver.call(move |allocator, now| allocator.decline(offer, Duration::from_millis(30), now));
    assert_ne!(driver.offer(&mut events).id(), offer);
    assert_eq!(
        driver.metric(r#"filters_ended_total{cause="expired"}"#),
        1.0
    );
}

#[test]
fn no_cycle_runs_while_nothing_changes() {
    let driver = Running::start(|driver| driver);
    driver.add_agents("a", 1);
    eventually(|| driver.call(|allocator, _| Ok(allocator.next_wake().is_none())));
    let cycles = || driver.call(|allocator, _| Ok(allocator.counters().cycles));
    assert_eq!([cycles(); 20], std::array::from_fn(|_| cycles()));
}

#[test]
fn changes_within_the_interval_wait_for_one_cycle() {
    let driver = Running::start(|driver| driver.cycle_interval(Duration::MAX));
    for prefix in ["a", "b", "c"] {
        driver.add_agents(prefix, 1);
    }
    driver.add_framework("web");
    assert_eq!(
        driver.call(|allocator, _| Ok(allocator.counters().cycles)),
        1
    );
}

#[test]
fn dropping_a_stream_hands_its_offers_on_and_subscribing_again_reactivates() {
    let driver = Running::start(|driver| driver);
    driver.add_agents("a", 1);
    let web = driver.add_framework("web");
    let mut first = driver.subscribe(web);
    driver.offer(&mut first);
    let mut other = driver.subscribe(driver.add_framework("batch"));

    drop(first);
    driver.offer(&mut other);
    let mut second = driver.subscribe(web);
    drop(other);
    assert_eq!(driver.offer(&mut second).framework(), web);
}

#[test]
fn a_second_stream_replaces_the_first_and_outlives_it() {
    let driver = Running::start(|driver| driver);
    driver.add_agents("a", 1);
    let web = driver.add_framework("web");
    let mut old = driver.subscribe(web);
    let lost = driver.offer(&mut old);

    let mut new = driver.subscribe(web);
    assert_eq!(driver.wait(old.recv()).unwrap_err(), StreamEnd::Replaced);
    drop(old);
    let offer = driver.offer(&mut new).id();
    assert_ne!(offer, lost.id());
    assert!(driver.call(move |allocator, _| Ok(allocator.offer(offer).is_some())));
}

#[test]
fn a_framework_that_reads_nothing_loses_its_offers_with_or_without_a_stream() {
    let driver = Running::start(|driver| driver.client_timeout(Duration::from_millis(1)));
    let mut stalled = driver.subscribe(driver.add_framework("stalled"));
    driver.add_framework("absent");
    driver.add_agents("a", 2);
    eventually(|| driver.metric(r#"streams_ended_total{reason="lagged"}"#) == 2.0);
    assert_eq!(driver.metric("offers"), 0.0);
    assert_eq!(driver.wait(stalled.recv()).unwrap_err(), StreamEnd::Lagged);
}

#[test]
fn unread_events_are_bounded() {
    let driver = Running::start(|driver| driver.client_timeout(Duration::MAX));
    let mut stalled = driver.subscribe(driver.add_framework("stalled"));
    // Each round leaves 1,000 offers and 1,000 rescinds unread.
    for _ in 0..MAX_UNREAD_EVENTS / 1000 {
        driver.add_agents("a", 1000);
        driver.call(|allocator, _| {
            let agents: Vec<_> = allocator.agents().map(|agent| agent.id()).collect();
            agents
                .into_iter()
                .try_for_each(|agent| allocator.remove_agent(agent).map(drop))
        });
    }
    assert_eq!(driver.wait(stalled.recv()).unwrap_err(), StreamEnd::Lagged);
}

#[test]
fn one_large_cycle_does_not_count_as_lagging() {
    let driver = Running::start(|driver| driver);
    let mut events = driver.subscribe(driver.add_framework("web"));
    driver.add_agents("a", 2 * MAX_UNREAD_EVENTS);
    for _ in 0..2 * MAX_UNREAD_EVENTS {
        driver.offer(&mut events);
    }
    assert_eq!(driver.metric("streams"), 1.0);
}

#[test]
fn removing_a_framework_ends_its_stream() {
    let driver = Running::start(|driver| driver);
    let web = driver.add_framework("web");
    let mut events = driver.subscribe(web);
    driver.call(move |allocator, _| allocator.remove_framework(web));
    assert_eq!(driver.wait(events.recv()).unwrap_err(), StreamEnd::Removed);
    assert!(matches!(
        driver.wait(driver.handle.subscribe(web)),
        Err(Error::Allocator(_))
    ));
}

#[test]
fn shutdown_makes_the_queued_calls_and_refuses_the_rest() {
    let mut driver = Running::start(|driver| driver);
    let mut events = driver.subscribe(driver.add_framework("web"));
    let release = driver.block();
    let callers = Vec::from_iter((0..QUEUE_CAPACITY + 10).map(|n| {
        let handle = driver.handle.clone();
        let add = move |allocator: &mut Allocator, _| allocator.add_agent(agent(&format!("a{n}")));
        driver.runtime.spawn(async move { handle.call(add).await })
    }));
    eventually(|| driver.metric("waiting_calls") == callers.len() as f64);

    driver.stop.cancel();
    drop(release);
    let allocator = driver.runtime.block_on(&mut driver.task).unwrap().unwrap();
    let made = callers
        .into_iter()
        .filter_map(|caller| driver.wait(caller).unwrap().ok())
        .count();
    assert!(made >= QUEUE_CAPACITY);
    assert_eq!(allocator.stats().agents, made);
    assert_eq!(driver.metric("waiting_calls"), 0.0);
    assert_eq!(driver.wait(events.recv()).unwrap_err(), StreamEnd::Shutdown);
    assert!(matches!(
        driver.wait(driver.handle.call(|_, _| ())),
        Err(Error::Stopped)
    ));
}

#[test]
fn a_panicking_call_stops_the_driver_and_leaves_nobody_waiting() {
    let mut driver = Running::start(|driver| driver);
    let mut events = driver.subscribe(driver.add_framework("web"));
    let called = driver.wait(driver.handle.call::<()>(|_, _| panic!("on purpose")));
    assert!(matches!(called, Err(Error::Stopped)));
    assert_eq!(driver.wait(events.recv()).unwrap_err(), StreamEnd::Shutdown);
    assert!(
        driver
            .runtime
            .block_on(&mut driver.task)
            .unwrap_err()
            .is_panic()
    );
}

#[test]
fn the_allocator_knows_the_time_of_a_call_though_no_cycle_has_run() {
    let running = Running::start(|driver| driver);
    eventually(|| running.call(|_, now| Ok(now > Time::ZERO)));
    let (known, now) = running.call(|allocator, now| Ok((allocator.now(), now)));
    assert_eq!(known, now);
}

#[test]
fn a_task_s_end_waits_for_a_stream_and_the_next_stream_says_to_look() {
    let driver = Running::start(|driver| driver);
    let web = driver.add_framework("web");
    let ended = driver.call(move |allocator, _| {
        let task = RunningTask::new(web, "web".parse()?, Task::new("t1", "cpus:4".parse()?));
        let agent = allocator.add_agent(agent("a1").task(task))?;
        allocator.remove_agent(agent)
    });
    let mut events = driver.subscribe(web);
    let Ok(Event::TaskEnded(event)) = driver.wait(events.recv()) else {
        panic!("the task's end comes first");
    };
    assert_eq!(
        (event.task(), event.reason()),
        (&ended[0], EndReason::AgentRemoved)
    );
    assert_eq!(
        driver.wait(driver.subscribe(web).recv()),
        Ok(Event::TaskEventsLost(web))
    );
}
