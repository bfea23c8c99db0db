//! What a booking promises, judged by running jobs to their end. The model plays no part.

use std::cell::Cell;
use std::time::Duration;

use offerwheel::{
    Accept, Agent, AgentOrder, Allocator, Attributes, BackfillOrder, Config, Event, Framework,
    FrameworkId, Offer, Quota, Request, Role, Task, TaskId, Time,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use crate::seeded::seeded;
use crate::values::{Size, parse, resources};

const CASES: u32 = 400;
const ROLES: [&str; 4] = ["a/x", "a/y", "b", "c"];
/// The roles that may have a quota.
const BOUNDED: [&str; 3] = ["a", "a/x", "b"];

#[derive(Clone, Debug)]
struct Case {
    order: AgentOrder,
    backfill: BackfillOrder,
    max_holds: usize,
    /// The size and rack of each.
    machines: Vec<(Size, u8)>,
    /// A guarantee of cpus for each of `BOUNDED`, and how far above all guarantees its limit lies.
    quotas: [(u64, Option<u64>); 3],
    jobs: Vec<Job>,
}

/// A gang. Times are in seconds.
#[derive(Clone, Debug)]
struct Job {
    role: usize,
    arrives: u64,
    size: Size,
    tasks: u64,
    within_rack: bool,
    hold: bool,
    duration: u64,
    /// How long it really runs, in percent of its duration.
    runs: u64,
}

/// What became of one job.
#[derive(Clone, Debug, Default)]
struct Fate {
    started: Option<Time>,
    /// The number of the cycle that its hold began in.
    holds_since: Option<u64>,
    /// The earliest start that it was told.
    told: Option<Time>,
    /// The same, while no hold was as old.
    told_as_oldest: Option<Time>,
    /// Whether it started while a later start was booked.
    overtook: bool,
}

/// A scheduler that accepts every offer at once.
struct Run<'a> {
    case: &'a Case,
    allocator: Allocator,
    framework: FrameworkId,
    now: Time,
    running: Vec<(Time, TaskId)>,
    fates: Vec<Fate>,
}

#[test]
fn the_oldest_hold_starts_no_later_than_it_was_told() {
    check(cases(select(vec![100, 100, 70, 50, 10])), |_, _, fate| {
        fate.is_in_time_for(fate.told_as_oldest)
    });
}

#[test]
fn every_hold_starts_no_later_than_it_was_told_if_tasks_end_on_time() {
    check(cases(Just(100)), |_, _, fate| {
        fate.is_in_time_for(fate.told)
    });
}

#[test]
fn overdue_tasks_leave_no_job_unserved() {
    check(
        cases(select(vec![100, 50, 110, 200, 900])),
        |case, job, fate| fate.started.is_some() == case.could_run_alone(job),
    );
}

/// Checks a property of each job in each case. In many cases a job must overtake a booking.
fn check(cases: impl Strategy<Value = Case>, holds: fn(&Case, &Job, &Fate) -> bool) {
    let mut runner = TestRunner::new(seeded(CASES));
    let overtaken = Cell::new(0);
    let outcome = runner.run(&cases, |case| {
        let fates = Run::new(&case).finish();
        overtaken.set(overtaken.get() + u32::from(fates.iter().any(|fate| fate.overtook)));
        for (index, (job, fate)) in case.jobs.iter().zip(&fates).enumerate() {
            prop_assert!(holds(&case, job, fate), "job {index} of {fates:?}");
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));

    let overtaken = overtaken.get();
    let all = runner.config().cases;
    println!("a booking was overtaken in {overtaken} of {all} cases");
    assert!(overtaken >= all / 4);
}

fn cases(runs: impl Strategy<Value = u64>) -> impl Strategy<Value = Case> {
    use AgentOrder::{Name, Pack, Shuffled, Spread};
    let settings = (
        select(vec![Name, Shuffled, Pack, Spread]),
        select(vec![BackfillOrder::Fair, BackfillOrder::Shortest]),
        select(vec![usize::MAX, usize::MAX, 2, 1]),
    );
    let machines = prop::collection::vec(([4..=8_u64, 4..=8], 0..2_u8), 1..=4);
    let quota = || {
        let guarantee = select(vec![0, 0, 0, 0, 1, 2, 4]);
        (guarantee, prop::option::weighted(0.3, 2..=10_u64))
    };
    let jobs = prop::collection::vec(jobs(runs), 1..=24);
    (settings, machines, [quota(), quota(), quota()], jobs).prop_map(
        |((order, backfill, max_holds), machines, quotas, jobs)| Case {
            order,
            backfill,
            max_holds,
            machines,
            quotas,
            jobs,
        },
    )
}

fn jobs(runs: impl Strategy<Value = u64>) -> impl Strategy<Value = Job> {
    let shape = ([1..=4_u64, 1..=4], 1..=3_u64, prop::bool::weighted(0.3));
    let times = (0..30_u64, 1..=30_u64, runs);
    (0..ROLES.len(), shape, prop::bool::weighted(0.7), times).prop_map(
        |(role, (size, tasks, within_rack), hold, (arrives, duration, runs))| Job {
            role,
            arrives,
            size,
            tasks,
            within_rack,
            hold,
            duration,
            runs,
        },
    )
}

impl Case {
    fn could_run_alone(&self, job: &Job) -> bool {
        let alone = Case {
            jobs: vec![job.clone()],
            ..self.clone()
        };
        Run::new(&alone).finish()[0].started.is_some()
    }
}

impl Fate {
    fn is_in_time_for(&self, told: Option<Time>) -> bool {
        told.is_none_or(|told| self.started.is_some_and(|started| started <= told))
    }
}

impl<'a> Run<'a> {
    fn new(case: &'a Case) -> Self {
        let config = Config::default()
            .agent_order(case.order)
            .backfill_order(case.backfill)
            .max_holds(case.max_holds);
        let mut allocator = Allocator::new(config);
        for (index, (size, rack)) in case.machines.iter().enumerate() {
            let agent =
                Agent::new(format!("m{index}"), resources(*size))
                    .attributes(parse::<Attributes>(&format!("rack:{rack}")));
            allocator.add_agent(agent).unwrap();
        }
        let guaranteed: u64 = case.quotas.iter().map(|(cpus, _)| cpus).sum();
        for (role, (guarantee, above)) in BOUNDED.iter().zip(case.quotas) {
            let limit = above.map(|above| format!("cpus:{}", guaranteed + above));
            let quota = Quota::new()
                .guarantees(parse(&format!("cpus:{guarantee}")))
                .limits(parse(&limit.unwrap_or_default()));
            allocator.set_quota(&parse(role), quota).unwrap();
        }
        let framework = (ROLES.iter()).fold(Framework::new("f").on_request(true), |f, role| {
            f.subscribe(offerwheel::Subscription::new(parse::<Role>(role)))
        });
        Self {
            case,
            framework: allocator.add_framework(framework).unwrap(),
            allocator,
            now: Time::ZERO,
            running: Vec::new(),
            fates: vec![Fate::default(); case.jobs.len()],
        }
    }

    /// Runs until nothing is left to arrive or to end.
    fn finish(mut self) -> Vec<Fate> {
        loop {
            for (_, task) in self.running.extract_if(.., |(ends, _)| *ends <= self.now) {
                self.allocator.release(task).unwrap();
            }
            self.submit_arrivals();
            while self.cycle() {}
            let arrivals = self
                .case
                .jobs
                .iter()
                .map(|job| Time::from_secs(job.arrives));
            let ends = self.running.iter().map(|(ends, _)| *ends);
            match arrivals.chain(ends).filter(|time| *time > self.now).min() {
                Some(next) => self.now = next,
                None => return self.fates,
            }
        }
    }

    fn submit_arrivals(&mut self) {
        for (key, job) in (0_u64..).zip(&self.case.jobs) {
            if Time::from_secs(job.arrives) == self.now {
                let mut request = Request::new(key, resources(job.size), job.tasks)
                    .gang(true)
                    .hold(job.hold)
                    .duration(Duration::from_secs(job.duration));
                if job.within_rack {
                    request = request.within("rack");
                }
                let role = parse(ROLES[job.role]);
                (self.allocator.request(self.framework, &role, request)).unwrap();
            }
        }
    }

    /// True means that it started a job, so that another cycle may have more to do.
    fn cycle(&mut self) -> bool {
        self.allocator.allocate(self.now);
        let is_booked = self.note_bookings();
        let events = Vec::from_iter(std::iter::from_fn(|| self.allocator.poll_event()));
        for event in &events {
            let Event::Offer(offer) = event else {
                panic!("nothing is rescinded here: {event:?}");
            };
            self.launch(offer, is_booked);
        }
        self.allocator.audit().unwrap();
        !events.is_empty()
    }

    /// Records what each hold is told. True means that one has a booking.
    fn note_bookings(&mut self) -> bool {
        let cycle = self.allocator.counters().cycles;
        let holds = self.allocator.requests().filter(|r| r.is_holding());
        let holds = Vec::from_iter(holds.map(|r| (index(r.key()), r.expected_start())));
        let ages = Vec::from_iter(
            (holds.iter()).map(|(job, _)| *self.fates[*job].holds_since.get_or_insert(cycle)),
        );
        for ((job, start), since) in holds.iter().zip(&ages) {
            let fate = &mut self.fates[*job];
            fate.told = fate.told.into_iter().chain(*start).min();
            if ages.iter().filter(|other| *other <= since).count() == 1 {
                fate.told_as_oldest = fate.told_as_oldest.into_iter().chain(*start).min();
            }
        }
        holds.iter().any(|(_, start)| start.is_some())
    }

    fn launch(&mut self, offer: &Offer, is_booked: bool) {
        let mut tasks = Vec::new();
        let mut ends = Vec::new();
        for fill in offer.fills() {
            let index = index(fill.request());
            let job = &self.case.jobs[index];
            let fate = &mut self.fates[index];
            fate.started = Some(self.now);
            fate.overtook = is_booked && fate.holds_since.is_none();
            for _ in 0..fill.count() {
                let key = tasks.len() as u64;
                tasks.push(Task::new(key, resources(job.size)).request(index as u64));
                ends.push(self.now + Duration::from_millis(10 * job.duration * job.runs));
            }
        }
        let accept = Accept::new().launch_all(tasks);
        let ids = self.allocator.accept(offer.id(), accept, self.now).unwrap();
        self.running
            .extend(ends.into_iter().zip(ids.tasks().iter().copied()));
    }
}

fn index(key: &offerwheel::Key) -> usize {
    usize::try_from(key.as_number().unwrap()).unwrap()
}
