//! An allocator driven by names, so that a scenario reads like its description.

use std::collections::VecDeque;
use std::time::Duration;

use offerwheel::{
    Accept, Agent, AgentId, AgentOrder, Allocator, Config, Event, Framework, FrameworkId, Offer,
    Quota, Reason, Request, Role, RunningTask, Task, TaskId, Time,
};

pub(crate) use crate::values::parse;

pub(crate) const MINUTE: Duration = Duration::from_secs(60);
pub(crate) const HOUR: Duration = Duration::from_secs(3600);
pub(crate) const DAY: Duration = Duration::from_secs(24 * 3600);
pub(crate) const YEAR: Duration = Duration::from_secs(365 * 24 * 3600);
pub(crate) const UNLIMITED: u64 = u64::MAX;
pub(crate) const NO_OFFERS: [&str; 0] = [];

/// Plays a scenario in a new world under each order of agents.
pub(crate) fn in_every_order(agents: &[&str], scenario: impl Fn(&mut World)) {
    use AgentOrder::{Name, Pack, Shuffled, Spread};
    for order in [Name, Shuffled, Pack, Spread] {
        // The output shows only on failure, and then names the order.
        println!("{order:?}");
        scenario(&mut World::with(
            Config::default().agent_order(order),
            agents,
        ));
    }
}

/// Each framework here is named after its one role.
pub(crate) struct World {
    pub(crate) allocator: Allocator,
    pub(crate) now: Time,
    /// What [`launch_all`](Self::launch_all) has launched, the oldest first.
    pub(crate) running: VecDeque<TaskId>,
}

impl World {
    pub(crate) fn new(agents: &[&str]) -> Self {
        Self::with(Config::default().agent_order(AgentOrder::Name), agents)
    }

    /// The agents are named `a1`, `a2` and so on.
    pub(crate) fn with(config: Config, agents: &[&str]) -> Self {
        let mut allocator = Allocator::new(config);
        for (number, resources) in (1..).zip(agents) {
            allocator
                .add_agent(Agent::new(format!("a{number}"), parse(resources)))
                .unwrap();
        }
        Self {
            allocator,
            now: Time::ZERO,
            running: VecDeque::new(),
        }
    }

    pub(crate) fn add(&mut self, agent: Agent) {
        self.allocator.add_agent(agent).unwrap();
    }

    pub(crate) fn agent(&self, name: &str) -> AgentId {
        self.allocator.find_agent(name).unwrap()
    }

    pub(crate) fn framework(&self, role: &str) -> FrameworkId {
        self.allocator.find_framework(role).unwrap()
    }

    /// Adds a framework that takes plain offers.
    pub(crate) fn plain(&mut self, role: &str) -> FrameworkId {
        self.allocator
            .add_framework(Framework::new(role).role(parse(role)))
            .unwrap()
    }

    /// A framework that is served on request, added if need be.
    pub(crate) fn asker(&mut self, role: &str) -> FrameworkId {
        let new = Framework::new(role).role(parse(role)).on_request(true);
        self.allocator
            .find_framework(role)
            .unwrap_or_else(|| self.allocator.add_framework(new).unwrap())
    }

    /// Makes a request whose key is its shape.
    pub(crate) fn ask(&mut self, role: &str, shape: &str, count: u64) {
        self.ask_with(role, shape, count, |request| request);
    }

    pub(crate) fn ask_with(
        &mut self,
        role: &str,
        shape: &str,
        count: u64,
        adjust: impl FnOnce(Request) -> Request,
    ) {
        self.submit(role, adjust(Request::new(shape, parse(shape), count)));
    }

    pub(crate) fn submit(&mut self, role: &str, request: Request) {
        let framework = self.asker(role);
        self.allocator
            .request(framework, &parse(role), request)
            .unwrap();
    }

    /// The reason that is given for one request.
    pub(crate) fn why(&self, role: &str, key: &str) -> Reason {
        let answer =
            self.allocator
                .explain_request(self.framework(role), &parse(role), key, self.now);
        answer.unwrap().reason()
    }

    /// Adds a task that is already running.
    pub(crate) fn run(&mut self, role: &str, agent: &str, task: Task) -> TaskId {
        let framework = self.asker(role);
        let agent = self.agent(agent);
        self.allocator
            .add_task(agent, RunningTask::new(framework, parse(role), task))
            .unwrap()
    }

    pub(crate) fn set_quota(&mut self, role: &str, guarantees: &str, limits: &str) {
        self.allocator
            .set_quota(
                &parse(role),
                Quota::new()
                    .guarantees(parse(guarantees))
                    .limits(parse(limits)),
            )
            .unwrap();
    }

    pub(crate) fn cycle(&mut self) -> Vec<Offer> {
        self.allocator.allocate(self.now);
        self.allocator.audit().unwrap();
        let events = std::iter::from_fn(|| self.allocator.poll_event());
        events
            .filter_map(|event| {
                if let Event::Offer(offer) = event {
                    Some(offer)
                } else {
                    None
                }
            })
            .collect()
    }

    /// The next cycle's offers, each as `agent role resources`, sorted.
    pub(crate) fn offers(&mut self) -> Vec<String> {
        let offers = self.cycle();
        let agent = |offer: &Offer| self.allocator.agent(offer.agent()).unwrap().name();
        let mut lines: Vec<_> = offers
            .iter()
            .map(|offer| format!("{} {} {}", agent(offer), offer.role(), offer.resources()))
            .collect();
        lines.sort();
        lines
    }

    /// The next cycle's fills, each as `agent request count` or `agent request/part count`, sorted.
    pub(crate) fn fills(&mut self) -> Vec<String> {
        let mut lines = Vec::new();
        for offer in self.cycle() {
            let agent = self.allocator.agent(offer.agent()).unwrap().name();
            lines.extend(offer.fills().iter().map(|fill| {
                let part = fill.part().map_or(String::new(), |part| format!("/{part}"));
                format!("{agent} {}{part} {}", fill.request(), fill.count())
            }));
        }
        lines.sort();
        lines
    }

    pub(crate) fn decline_all(&mut self, refuse: Duration) {
        for offer in Vec::from_iter(self.allocator.offers()) {
            self.allocator
                .decline(offer.id(), refuse, self.now)
                .unwrap();
        }
    }

    /// Runs a cycle, and launches every task that is on offer for a request.
    pub(crate) fn launch_all(&mut self) {
        self.cycle();
        for offer in Vec::from_iter(
            self.allocator
                .offers()
                .filter(|offer| !offer.fills().is_empty()),
        ) {
            let fills = offer
                .fills()
                .iter()
                .flat_map(|fill| std::iter::repeat_n(fill, fill.count() as usize));
            let tasks = fills.map(|fill| fill.task(0));
            let launched = self
                .allocator
                .accept(offer.id(), Accept::new().launch_all(tasks), self.now)
                .unwrap();
            self.running.extend(launched.tasks());
        }
    }

    /// Lets time pass, and tells the allocator so.
    pub(crate) fn wait(&mut self, time: Duration) {
        self.now += time;
        self.allocator.advance(self.now);
    }

    pub(crate) fn end_oldest(&mut self) {
        self.allocator
            .release(self.running.pop_front().unwrap())
            .unwrap();
    }

    /// How many tasks each of `roles` runs.
    pub(crate) fn counts<const N: usize>(&self, roles: [&str; N]) -> [usize; N] {
        roles.map(parse::<Role>).map(|role| {
            self.allocator
                .tasks()
                .filter(|task| *task.role() == role)
                .count()
        })
    }
}
