//! A full cluster of gpu agents behind a long queue, in which every job has a shape of its own.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::time::Duration;

use fastrand::Rng;
use offerwheel::{Advice, Agent, Config, Key, Part, Request, Resources, Task, TaskId, Time};

use super::site::{Durations, Site, Team, Work, cpus_and_mem};
use crate::Stopwatch;
use crate::allocator::setup::parse;

const GPUS_PER_AGENT: usize = 8;
const AGENTS_PER_RACK: usize = 20;
const WAITING_PER_AGENT: usize = 10;
const FILLER_DURATION: Duration = Duration::from_secs(600);

/// How many calls a workload times.
const CALLS: usize = 5;

/// Steady cycles, in which every job has a duration and may hold.
pub(super) fn backfill(agents: usize, users: usize, watch: &Stopwatch) -> Work {
    let jobs = Jobs {
        gang: Some(plain_gang),
        durations: Durations::All,
    };
    let mut gpus = GpuSite::new(agents, users, jobs, watch);
    gpus.steady();
    assert!(gpus.site.allocator.stats().holds > 0);
    gpus.site.work
}

/// Steady cycles, in which the gangs are a launcher with its workers.
pub(super) fn parts(agents: usize, watch: &Stopwatch) -> Work {
    let with_launcher = |key, worker, count| {
        let launcher = Part::new("launcher", cpus_and_mem(4, 8_192), 1);
        Request::of_parts(key, [launcher, Part::new("worker", worker, count)])
    };
    let jobs = Jobs {
        gang: Some(with_launcher),
        durations: Durations::None,
    };
    let mut gpus = GpuSite::new(agents, 100, jobs, watch);
    gpus.steady();
    gpus.site.work
}

/// The first cycle, as after a restart, in which each gang must lie within a rack.
pub(super) fn racks(agents: usize, watch: &Stopwatch) -> Work {
    let jobs = Jobs {
        gang: Some(|key, worker, count| plain_gang(key, worker, count).within("rack")),
        durations: Durations::None,
    };
    let mut site = GpuSite::new(agents, 100, jobs, watch).site;
    assert_eq!(site.timed_round(), 0);
    site.work
}

/// Calls of `reclaim` as a scheduler makes them, each committed to and followed by a cycle.
pub(super) fn reclaim(agents: usize, watch: &Stopwatch) -> Work {
    let jobs = Jobs {
        gang: None,
        durations: Durations::None,
    };
    let mut site = GpuSite::new(agents, 100, jobs, watch).site;
    let mut ended = 0;
    for _ in 0..CALLS {
        site.round();
        let advice = site.timed_reclaim_and_commit();
        for victim in advice.iter().flat_map(Advice::victims) {
            site.allocator.release(victim.id()).unwrap();
            ended += 1;
        }
    }
    assert!(ended > 0);
    site.work
}

/// What the users ask for.
#[derive(Clone, Copy)]
struct Jobs {
    /// Three jobs in ten are made by this, from a key, the shape of a whole agent's task, and a count.
    gang: Option<fn(Key, Resources, u64) -> Request>,
    /// Jobs that say how long they run also ask to hold.
    durations: Durations,
}

fn plain_gang(key: Key, worker: Resources, count: u64) -> Request {
    Request::new(key, worker, count).gang(true)
}

struct GpuSite<'a> {
    site: Site<'a>,
    users: Vec<Team>,
    jobs: Jobs,
    /// How long each job may run, whether or not it says so.
    lengths: HashMap<Key, Duration>,
    /// When each running job really ends, with its tasks.
    ends: BinaryHeap<Reverse<(Time, Vec<TaskId>)>>,
    rng: Rng,
}

impl<'a> GpuSite<'a> {
    fn new(agents: usize, users: usize, jobs: Jobs, watch: &'a Stopwatch) -> Self {
        let mut site = Site::new(Config::default(), watch);
        let user = |index| site.add_team(&format!("dept-{}/user-{index}", index % 10));
        let mut gpus = Self {
            users: (0..users).map(user).collect(),
            site,
            jobs,
            lengths: HashMap::new(),
            ends: BinaryHeap::new(),
            rng: Rng::with_seed(3),
        };
        (0..agents).for_each(|index| gpus.add_full_agent(index));
        (0..WAITING_PER_AGENT * agents).for_each(|_| gpus.submit());
        gpus
    }

    /// Times cycles. Before each, five jobs end and five arrive, and a team of next to no weight
    /// sends small tasks that need no gpu.
    fn steady(&mut self) {
        let filler = self.site.add_team("filler");
        self.site.allocator.set_weight(&filler.role, 1e-5).unwrap();
        let task = filler.runs(self.site.task(&parse("cpus:1")));
        self.site
            .add_agent(Agent::new("spare", parse("cpus:1")).task(task));
        self.site.round();
        self.note_launches();

        let small = Request::new("small", cpus_and_mem(1, 1_024), 2).duration(FILLER_DURATION);
        self.lengths.insert("small".into(), FILLER_DURATION);
        for _ in 0..CALLS {
            for _ in 0..5 {
                self.end_next_job();
                self.submit();
            }
            self.site.request(&filler, small.clone());
            self.site.timed_round();
            self.note_launches();
        }
    }

    fn add_full_agent(&mut self, index: usize) {
        let mut agent = Agent::new(format!("gpu-{index}"), parse("cpus:96;gpus:8;mem:786432"))
            .attributes(parse(&format!("rack:r{}", index / AGENTS_PER_RACK)));
        let mut lengths = HashMap::new();
        let mut free = GPUS_PER_AGENT;
        while free > 0 {
            let sizes = Vec::from_iter([1, 1, 2, 4, 8].into_iter().filter(|&gpus| gpus <= free));
            let gpus = *self.site.pick(&sizes);
            free -= gpus;
            let left = self.length().mul_f64(self.rng.f64()) + Duration::from_secs(60);
            let key = Key::from(format!("first-{index}-{free}"));
            let mut task = Task::new(key.clone(), self.shape(gpus));
            if self.jobs.durations == Durations::All {
                task = task.duration(left);
            }
            agent = agent.task(self.site.pick(&self.users).runs(task));
            lengths.insert(key, left);
        }
        let agent = self.site.add_agent(agent);
        let tasks = self.site.allocator.agent(agent).unwrap().tasks();
        for (task, left) in Vec::from_iter(tasks.map(|task| (task.id(), lengths[task.key()]))) {
            self.run_for(left, vec![task]);
        }
    }

    fn submit(&mut self) {
        let key = Key::from(self.lengths.len() as u64);
        let length = self.length();
        self.lengths.insert(key.clone(), length);
        let mut request = match self.jobs.gang.filter(|_| self.rng.f64() < 0.3) {
            Some(gang) => gang(
                key,
                self.shape(GPUS_PER_AGENT),
                *self.site.pick(&[2, 2, 4, 4, 8, 16]),
            ),
            None => {
                let gpus = *self.site.pick(&[1, 1, 1, 2, 2, 4, 8]);
                Request::new(key, self.shape(gpus), 1)
            }
        };
        if self.jobs.durations == Durations::All {
            request = request.duration(length).hold(true);
        }
        let user = self.site.pick(&self.users);
        self.site.request(user, request);
    }

    fn note_launches(&mut self) {
        let mut jobs = BTreeMap::<_, Vec<_>>::new();
        for &task in &self.site.last_tasks {
            let view = self.site.allocator.task(task).unwrap();
            jobs.entry(view.request().unwrap().clone())
                .or_default()
                .push(task);
        }
        for (key, tasks) in jobs {
            self.run_for(self.lengths[&key], tasks);
        }
    }

    /// A job ends somewhat before its `length` is up.
    fn run_for(&mut self, length: Duration, tasks: Vec<TaskId>) {
        let end = self.site.now + length.mul_f64(0.5 + 0.49 * self.rng.f64());
        self.ends.push(Reverse((end, tasks)));
    }

    fn end_next_job(&mut self) {
        let Reverse((end, tasks)) = self.ends.pop().expect("a running job");
        self.site.now = self.site.now.max(end);
        for task in tasks {
            self.site.allocator.release(task).unwrap();
        }
    }

    fn length(&mut self) -> Duration {
        let hours = self.site.pick(&[1, 2, 4, 8, 12, 24]);
        Duration::from_secs(hours * 3_600 - self.rng.u64(..1_800))
    }

    fn shape(&mut self, gpus: usize) -> Resources {
        let cpus = gpus * self.rng.usize(2..=11);
        let mem = gpus * self.rng.usize(8_000..=90_000);
        parse(&format!("cpus:{cpus};gpus:{gpus};mem:{mem}"))
    }
}
