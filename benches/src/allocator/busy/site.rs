//! An allocator whose frameworks all work by request, and the means to fill it.

use std::fmt::Display;
use std::iter;
use std::ops::RangeInclusive;
use std::time::Duration;

use fastrand::Rng;
use offerwheel::{
    Accept, Advice, Agent, AgentId, Allocator, Config, Constraint, Constraints, Counters, Event,
    Framework, FrameworkId, Metrics, Offer, Request, Resources, Role, RunningTask, Task, TaskId,
    Time,
};

use crate::Stopwatch;
use crate::allocator::cluster::ROUND;
use crate::allocator::setup::parse;

/// The cpus and memory of each kind of agent.
const AGENT_SIZES: [(usize, usize); 5] = [
    (16, 65_536),
    (32, 131_072),
    (32, 262_144),
    (64, 262_144),
    (96, 393_216),
];

/// Five minutes to a day, in seconds. No workload lasts long enough for a task to be overdue.
const DURATIONS: RangeInclusive<u64> = 300..=86_400;

/// Which tasks and requests say how long they run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Durations {
    None,
    All,
}

/// A role, and the one framework that asks in it.
#[derive(Clone)]
pub(super) struct Team {
    pub(super) framework: FrameworkId,
    pub(super) role: Role,
}

/// How many times the timed calls looked at something. It does not depend on the machine.
pub(super) type Work = u64;

/// Drives an allocator through its public API, and panics if a call fails.
pub(super) struct Site<'a> {
    pub(super) allocator: Allocator,
    pub(super) now: Time,
    pub(super) work: Work,
    watch: &'a Stopwatch,
    /// The tasks that came with their agents and still run, of those that may end.
    first_tasks: Vec<TaskId>,
    /// The tasks that the last round launched.
    pub(super) last_tasks: Vec<TaskId>,
    tasks_made: u64,
    rng: Rng,
    /// Draws durations, if there are any. It is apart so that they change nothing else.
    duration_rng: Option<Rng>,
    _metrics: Metrics,
}

impl<'a> Site<'a> {
    pub(super) fn new(config: Config, watch: &'a Stopwatch) -> Self {
        let mut allocator = Allocator::new(config);
        Self {
            _metrics: allocator.metrics(),
            allocator,
            now: Time::ZERO,
            work: 0,
            watch,
            first_tasks: Vec::new(),
            last_tasks: Vec::new(),
            tasks_made: 0,
            rng: Rng::with_seed(1),
            duration_rng: None,
        }
    }

    pub(super) fn durations(mut self, durations: Durations) -> Self {
        self.duration_rng = (durations == Durations::All).then(|| Rng::with_seed(2));
        self
    }

    pub(super) fn add_team(&mut self, name: &str) -> Team {
        let role: Role = parse(name);
        let framework = Framework::new(name).role(role.clone()).on_request(true);
        let framework = self.allocator.add_framework(framework).unwrap();
        Team { framework, role }
    }

    /// Adds a hundred teams, in ten organisations.
    pub(super) fn add_teams(&mut self) -> Vec<Team> {
        let add = |index| self.add_team(&format!("org-{}/team-{index}", index % 10));
        (0..100).map(add).collect()
    }

    pub(super) fn add_agent(&mut self, agent: Agent) -> AgentId {
        self.allocator.add_agent(agent).unwrap()
    }

    /// Adds an agent whose tasks [`release`](Self::release) may end.
    pub(super) fn add_busy_agent(&mut self, agent: Agent) {
        let agent = self.add_agent(agent);
        let tasks = self.allocator.agent(agent).unwrap().tasks();
        self.first_tasks.extend(tasks.map(|task| task.id()));
    }

    /// Adds agents of mixed sizes in the pool `main`, whose tasks leave half a cpu on each.
    pub(super) fn fill(&mut self, agents: usize, tasks_each: usize, owners: &[Team]) {
        let kinds = AGENT_SIZES.map(|(cpus, mem)| {
            let task_cpus = ((cpus * 1_000 - 500) / tasks_each) as f64 / 1_000.0;
            let task_mem = mem * 3 / 4 / tasks_each;
            (cpus_and_mem(cpus, mem), cpus_and_mem(task_cpus, task_mem))
        });
        for index in 0..agents {
            let (total, shape) = self.pick(&kinds);
            let mut agent = in_pool("main", index, total.clone());
            for _ in 0..tasks_each {
                let (owner, mut task) = (self.pick(owners), self.task(shape));
                if let Some(duration) = self.next_duration() {
                    task = task.duration(duration);
                }
                agent = agent.task(owner.runs(task));
            }
            self.add_busy_agent(agent);
        }
    }

    /// Adds idle agents of mixed sizes in the pool `spare`.
    pub(super) fn add_spares(&mut self, agents: usize) {
        for index in 0..agents {
            let &(cpus, mem) = self.pick(&AGENT_SIZES);
            self.add_agent(in_pool("spare", index, cpus_and_mem(cpus, mem)));
        }
    }

    /// A task with a key of its own.
    pub(super) fn task(&mut self, shape: &Resources) -> Task {
        self.tasks_made += 1;
        Task::new(self.tasks_made, shape.clone())
    }

    pub(super) fn request(&mut self, team: &Team, mut request: Request) {
        if let Some(duration) = self.next_duration() {
            request = request.duration(duration);
        }
        let Team { framework, role } = team;
        self.allocator.request(*framework, role, request).unwrap();
    }

    /// A request whose time counts towards the next operation.
    pub(super) fn timed_request(&mut self, team: &Team, request: Request) {
        let watch = self.watch;
        watch.time(0, || watch.call(|| self.request(team, request)));
    }

    pub(super) fn pick<'i, T>(&mut self, items: &'i [T]) -> &'i T {
        &items[self.rng.usize(..items.len())]
    }

    /// Ends some of the first tasks, at random.
    pub(super) fn release(&mut self, tasks: usize) {
        for _ in 0..tasks {
            let index = self.rng.usize(..self.first_tasks.len());
            let task = self.first_tasks.swap_remove(index);
            self.allocator.release(task).unwrap();
        }
    }

    /// Ends the tasks that the last round launched.
    pub(super) fn release_last_round(&mut self) {
        for task in self.last_tasks.drain(..) {
            self.allocator.release(task).unwrap();
        }
    }

    /// Lets a second pass, runs a cycle and launches what it places. Returns the number of tasks.
    pub(super) fn round(&mut self) -> usize {
        let offers = self.cycle();
        self.launch(&offers)
    }

    /// A [round](Self::round) whose cycle is timed, with reading its offers, as one operation.
    pub(super) fn timed_round(&mut self) -> usize {
        let before = work(self.allocator.counters());
        let offers = self.watch.time(1, || self.cycle());
        self.work += work(self.allocator.counters()) - before;
        self.launch(&offers)
    }

    /// Times a question as one operation.
    pub(super) fn ask<R>(&self, question: impl FnOnce(&Allocator, Time) -> R) -> R {
        let call = || question(&self.allocator, self.now);
        self.watch.time(1, || self.watch.call(call))
    }

    /// Times a call of `reclaim` as one operation.
    pub(super) fn timed_reclaim(&mut self) -> Vec<Advice> {
        let (advice, looks) = self.ask(Allocator::reclaim_counting_work);
        self.work += looks;
        advice
    }

    /// The same, with committing to all of the advice.
    pub(super) fn timed_reclaim_and_commit(&mut self) -> Vec<Advice> {
        let advice = self.timed_reclaim();
        for piece in &advice {
            let commit = || self.allocator.commit(piece, self.now).unwrap();
            self.watch.time(0, || self.watch.call(commit));
        }
        advice
    }

    fn next_duration(&mut self) -> Option<Duration> {
        let rng = self.duration_rng.as_mut()?;
        Some(Duration::from_secs(rng.u64(DURATIONS)))
    }

    fn cycle(&mut self) -> Vec<Offer> {
        self.now += ROUND;
        self.watch.call(|| self.allocator.allocate(self.now));
        let offer = |event| match event {
            Event::Offer(offer) => offer,
            other => panic!("expected only offers, and got {other:?}"),
        };
        let events = iter::from_fn(|| self.allocator.poll_event());
        let others = events.filter(|event| !event.is_about_tasks());
        others.map(offer).collect()
    }

    fn launch(&mut self, offers: &[Offer]) -> usize {
        self.last_tasks.clear();
        for offer in offers {
            let mut accept = Accept::new().refuse_rest(Duration::ZERO);
            for fill in offer.fills() {
                for _ in 0..fill.count() {
                    accept = accept.launch(self.task(fill.resources()).request(fill.request()));
                }
            }
            let launched = self.allocator.accept(offer.id(), accept, self.now).unwrap();
            self.last_tasks.extend(launched.tasks());
        }
        self.last_tasks.len()
    }
}

impl Team {
    pub(super) fn runs(&self, task: Task) -> RunningTask {
        RunningTask::new(self.framework, self.role.clone(), task)
    }
}

pub(super) fn cpus_and_mem(cpus: impl Display, mem: usize) -> Resources {
    parse(&format!("cpus:{cpus};mem:{mem}"))
}

pub(super) fn in_pool(pool: &str, index: usize, total: Resources) -> Agent {
    Agent::new(format!("{pool}-{index}"), total).attributes(parse(&format!("pool:{pool}")))
}

pub(super) fn only_pool(pool: &str) -> Constraints {
    Constraint::equals("pool", pool).into()
}

fn work(counters: Counters) -> Work {
    counters.agents_visited + counters.subscriptions_visited
}
