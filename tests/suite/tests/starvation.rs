//! A request that may hold starts within the manual's bound, whatever small tasks keep coming.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use offerwheel::{
    Accept, Agent, Allocator, Config, Event, Framework, FrameworkId, Offer, Request, Role,
    RunningTask, Task, TaskId, Time,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::seeded::seeded;

const CASES: u32 = 100;
const DAY: Duration = Duration::from_secs(24 * 3600);
/// No task but a service runs for longer.
const LONGEST: Duration = DAY;
const AGENT_CPUS: u64 = 8;
const LARGE: &str = "large";

#[derive(Clone, Debug)]
struct Case {
    seed: u64,
    /// The agents that run no service.
    agents: u64,
    /// Each service takes one cpu of a further agent, for ever.
    services: u64,
    streams: Vec<Stream>,
    jobs: Vec<Job>,
}

/// A subscription that always wants another task of one cpu.
#[derive(Clone, Debug)]
struct Stream {
    /// Whether it says that its tasks run for up to `LONGEST`.
    has_duration: bool,
    /// How long its tasks run, in turn. Short runs make for a guess that the next long one outruns.
    minutes: Vec<u64>,
}

/// A gang that needs whole agents. It goes first in its team, which may also have a stream.
#[derive(Clone, Debug)]
struct Job {
    arrives: Time,
    agents: u64,
    hold: Option<bool>,
}

/// The jobs and the streams of one case, on default settings. Team `n` has stream `n` and job `n`.
struct Run<'a> {
    case: &'a Case,
    allocator: Allocator,
    framework: FrameworkId,
    now: Time,
    ends: BTreeSet<(Time, TaskId)>,
    launched: usize,
    /// The jobs that have yet to start, by team.
    waiting: BTreeMap<usize, &'a Job>,
}

#[test]
fn every_request_that_may_hold_starts_within_the_bound() {
    let outcome = TestRunner::new(seeded(CASES)).run(&cases(), |case| {
        prop_assert_eq!(Run::new(&case).first_to_starve(), None);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// So it is the holds that pass the test above, and not a lull in the streams.
#[test]
fn a_request_that_may_not_hold_starves() {
    let stream = |minutes: &[u64]| Stream {
        has_duration: false,
        minutes: minutes.to_vec(),
    };
    for (hold, starved) in [(Some(false), Some(0)), (None, None)] {
        let case = Case {
            seed: 0,
            agents: 2,
            services: 1,
            streams: vec![stream(&[7, 11, 13, 17, 1439]), stream(&[601, 1201, 53])],
            jobs: vec![Job {
                arrives: Time::ZERO + DAY,
                agents: 2,
                hold,
            }],
        };
        assert_eq!(Run::new(&case).first_to_starve(), starved);
    }
}

fn cases() -> impl Strategy<Value = Case> {
    let minutes = prop_oneof![4 => 1..60_u64, 1 => 60..=LONGEST.as_secs() / 60];
    let runs = (
        prop::collection::vec(minutes, 4..24),
        600..=LONGEST.as_secs() / 60,
    );
    let stream =
        (prop::bool::weighted(0.2), runs).prop_map(|(has_duration, (mut minutes, long))| {
            minutes.push(long);
            Stream {
                has_duration,
                minutes,
            }
        });
    let streams = prop::collection::vec(stream, 1..=4);
    (any::<u64>(), 1..=3_u64, 1..=2_u64, streams).prop_flat_map(
        |(seed, agents, services, streams)| {
            let job = (
                1..3 * DAY.as_secs(),
                1..=agents,
                select(vec![None, Some(true)]),
            );
            let job = job.prop_map(|(arrives, agents, hold)| Job {
                arrives: Time::from_secs(arrives),
                agents,
                hold,
            });
            prop::collection::vec(job, 1..=2).prop_map(move |jobs| Case {
                seed,
                agents,
                services,
                streams: streams.clone(),
                jobs,
            })
        },
    )
}

impl Case {
    fn teams(&self) -> usize {
        self.streams.len().max(self.jobs.len())
    }

    /// The manual's bound on a hold, if all other jobs have older ones.
    fn bound(&self) -> Duration {
        let oldest = 16 * (self.teams() as u32 + 1) * LONGEST.max(DAY);
        oldest * 3_u32.pow(self.jobs.len() as u32 - 1)
    }

    /// A job may hold after a day. Another job may then use up the ration of automatic holds for a
    /// day, and it takes up to `LONGEST` for no team to have a lower share.
    fn deadline(&self, job: &Job) -> Time {
        job.arrives + self.jobs.len() as u32 * (DAY + LONGEST) + self.bound()
    }
}

impl<'a> Run<'a> {
    fn new(case: &'a Case) -> Self {
        let mut allocator = Allocator::new(Config::default().seed(case.seed));
        let framework = Framework::new("f").on_request(true);
        let framework = (0..case.teams()).map(role).fold(framework, Framework::role);
        let framework = allocator.add_framework(framework).unwrap();
        for number in 0..case.agents + case.services {
            let mut agent = Agent::new(format!("m{number}"), cpus(AGENT_CPUS));
            if number < case.services {
                let service = Task::new(number, cpus(1));
                agent = agent.task(RunningTask::new(framework, "web".parse().unwrap(), service));
            }
            allocator.add_agent(agent).unwrap();
        }
        for (team, stream) in case.streams.iter().enumerate() {
            let mut request = Request::new("small", cpus(1), u64::MAX).hold(false);
            if stream.has_duration {
                request = request.duration(LONGEST);
            }
            allocator.request(framework, &role(team), request).unwrap();
        }
        Self {
            case,
            allocator,
            framework,
            now: Time::ZERO,
            ends: BTreeSet::new(),
            launched: 0,
            waiting: case.jobs.iter().enumerate().collect(),
        }
    }

    /// Runs until all jobs have started, or one is past its deadline.
    fn first_to_starve(mut self) -> Option<usize> {
        while !self.waiting.is_empty() {
            let is_late = |(_, job): &(&usize, &&Job)| self.case.deadline(job) < self.now;
            if let Some((team, _)) = self.waiting.iter().find(is_late) {
                return Some(*team);
            }
            self.submit_arrivals();
            self.allocator.allocate(self.now);
            while let Some(Event::Offer(offer)) = self.allocator.poll_event() {
                self.launch(&offer);
            }
            self.move_on();
        }
        None
    }

    fn submit_arrivals(&mut self) {
        for (&team, job) in self
            .waiting
            .iter()
            .filter(|(_, job)| job.arrives == self.now)
        {
            let request = Request::new(LARGE, cpus(AGENT_CPUS), job.agents)
                .gang(true)
                .priority(1);
            let request = job.hold.into_iter().fold(request, Request::hold);
            (self.allocator.request(self.framework, &role(team), request)).unwrap();
        }
    }

    fn launch(&mut self, offer: &Offer) {
        let team = (0..).find(|team| role(*team) == *offer.role()).unwrap();
        let mut tasks = Vec::new();
        let mut ends = Vec::new();
        for fill in offer.fills() {
            for _ in 0..fill.count() {
                self.launched += 1;
                let run = if fill.request().as_text() == Some(LARGE) {
                    self.waiting.remove(&team);
                    LONGEST
                } else {
                    let minutes = &self.case.streams[team].minutes;
                    Duration::from_secs(60 * minutes[self.launched % minutes.len()])
                };
                tasks.push(fill.task(self.launched as u64));
                ends.push(self.now + run);
            }
        }
        let accept = Accept::new().launch_all(tasks);
        let accepted = self.allocator.accept(offer.id(), accept, self.now).unwrap();
        self.ends
            .extend(ends.into_iter().zip(accepted.tasks().iter().copied()));
    }

    /// Goes to the next arrival, end or wake-up, and releases what has ended by then.
    fn move_on(&mut self) {
        let arrivals = self.waiting.values().map(|job| job.arrives);
        let next = (arrivals.filter(|time| *time > self.now))
            .chain(self.ends.first().map(|(end, _)| *end))
            .chain(self.allocator.next_wake());
        self.now = next
            .min()
            .expect("something is still to happen")
            .max(self.now);
        self.allocator.advance(self.now);
        while self.ends.first().is_some_and(|(end, _)| *end <= self.now) {
            let (_, task) = self.ends.pop_first().unwrap();
            self.allocator.release(task).unwrap();
        }
    }
}

fn role(team: usize) -> Role {
    format!("team-{team}").parse().unwrap()
}

fn cpus(count: u64) -> offerwheel::Resources {
    format!("cpus:{count}").parse().unwrap()
}
