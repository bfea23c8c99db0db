//! A script, and the steps that it stands for in each round.

use std::convert::Infallible;
use std::fmt;
use std::time::Duration;

use offerwheel::{Attributes, Resources, Time};

use crate::step::{Cue, Job, Machine, Step, Team};

/// How far apart rounds begin: longer than any script, and than the default refusal.
const ROUND: Duration = Duration::from_secs(3600);

/// The first size is the simplest, and a failing script shrinks towards it.
pub(crate) const AGENT_SIZES: [&str; 4] = [
    "cpus:4;mem:4096",
    "cpus:1;mem:512",
    "cpus:16;mem:65536",
    "cpus:8;gpus:2;mem:8192",
];
pub(crate) const TASK_SIZES: [&str; 4] = [
    "cpus:1;mem:256",
    "cpus:4;mem:1024",
    "cpus:1;gpus:1;mem:256",
    "cpus:32;mem:256",
];

/// A few things that happen to a scheduler, to be played again and again under other names.
///
/// One agent and one framework are there from before the first round until after the last, since
/// what a scheduler keeps for them could pile up too.
///
/// A [`LeakCheck`](crate::LeakCheck) plays scripts for you. This plays one by hand:
///
/// ```
/// use offerwheel_leakcheck::{Scheduler, Script, StepResult};
///
/// fn play_one_round(script: &Script, scheduler: &mut impl Scheduler) -> StepResult {
///     let steps = [script.opening(), script.round(0), script.closing(1)].concat();
///     steps.iter().try_for_each(|step| scheduler.step(step))
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Script<T = Infallible> {
    pub(crate) moves: Vec<Move<T>>,
}

/// A step without names. It picks an agent, a framework or a job by a number, so that it still
/// makes sense when shrinking has removed earlier moves. With nothing to pick from, it is left out.
#[derive(Clone, Debug)]
pub(crate) enum Move<T> {
    TimePasses {
        seconds: u64,
    },
    AgentJoins {
        size: usize,
        rack: u8,
    },
    AgentChanges {
        pick: usize,
        size: usize,
        rack: u8,
    },
    AgentLeaves {
        pick: usize,
    },
    FrameworkJoins {
        group: u8,
    },
    FrameworkLeaves {
        pick: usize,
    },
    JobArrives {
        pick: usize,
        size: usize,
        count: u64,
    },
    JobEnds {
        pick: usize,
    },
    Own {
        own: T,
        pick: usize,
    },
}

/// What exists at one point of a round. The first agent and the first team stay through every
/// round.
struct Stage {
    round: u64,
    names_given: u64,
    now: Time,
    agents: Vec<Machine>,
    teams: Vec<Team>,
    jobs: Vec<Job>,
}

impl<T: Clone> Script<T> {
    /// The steps that come before the first round.
    pub fn opening(&self) -> Vec<Step<T>> {
        vec![
            Step::AgentJoins(resident_agent()),
            Step::FrameworkJoins(resident_team()),
        ]
    }

    /// The steps of one round, counting from 0. At its end, all that it has brought leaves again.
    pub fn round(&self, round: u64) -> Vec<Step<T>> {
        let mut stage = Stage::new(round);
        let mut steps = stage.play(&self.moves);
        steps.extend(stage.jobs.into_iter().map(Step::JobEnds));
        steps.extend(
            stage
                .teams
                .drain(1..)
                .map(|team| Step::FrameworkLeaves(team.name)),
        );
        steps.extend(
            stage
                .agents
                .drain(1..)
                .map(|agent| Step::AgentLeaves(agent.name)),
        );
        steps.push(Step::TimePasses(start_of(round + 1)));
        steps
    }

    /// The steps that come after so many rounds, and leave nothing.
    pub fn closing(&self, rounds: u64) -> Vec<Step<T>> {
        vec![
            Step::FrameworkLeaves(resident_team().name),
            Step::AgentLeaves(resident_agent().name),
            Step::TimePasses(start_of(rounds + 1)),
        ]
    }

    /// The scripts that lack one of this one's steps.
    pub(crate) fn without_each_step(&self) -> impl Iterator<Item = Self> {
        (0..self.moves.len()).map(|at| {
            let mut shorter = self.clone();
            shorter.moves.remove(at);
            shorter
        })
    }

    pub(crate) fn steps(&self) -> usize {
        self.moves.len()
    }
}

/// Prints the script's own steps in the first round, one to a line.
impl<T: Clone + fmt::Debug> fmt::Display for Script<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = Stage::new(0).play(&self.moves);
        (1..)
            .zip(steps)
            .try_for_each(|(number, step)| writeln!(f, "{number:>4}. {step}"))
    }
}

impl Stage {
    fn new(round: u64) -> Self {
        Self {
            round,
            names_given: 0,
            now: start_of(round),
            agents: vec![resident_agent()],
            teams: vec![resident_team()],
            jobs: Vec::new(),
        }
    }

    fn play<T: Clone>(&mut self, moves: &[Move<T>]) -> Vec<Step<T>> {
        moves.iter().filter_map(|next| self.step(next)).collect()
    }

    fn step<T: Clone>(&mut self, next: &Move<T>) -> Option<Step<T>> {
        Some(match *next {
            Move::TimePasses { seconds } => {
                self.now += Duration::from_secs(seconds);
                Step::TimePasses(self.now)
            }
            Move::AgentJoins { size, rack } => {
                let name = self.name("agent");
                let agent = machine(name, size, &format!("rack-{:07}-{rack}", self.round));
                self.agents.push(agent.clone());
                Step::AgentJoins(agent)
            }
            Move::AgentChanges { pick, size, rack } => {
                let at = pick % self.agents.len();
                let rack = format!("rack-{:07}-{rack}", self.round);
                self.agents[at] = machine(self.agents[at].name.clone(), size, &rack);
                Step::AgentChanges(self.agents[at].clone())
            }
            Move::AgentLeaves { pick } => Step::AgentLeaves(take(&mut self.agents, 1, pick)?.name),
            Move::FrameworkJoins { group } => {
                let name = self.name("team");
                let team = team(&format!("group-{:07}-{group}/{name}", self.round), name);
                self.teams.push(team.clone());
                Step::FrameworkJoins(team)
            }
            Move::FrameworkLeaves { pick } => {
                let gone = take(&mut self.teams, 1, pick)?;
                self.jobs.retain(|job| job.team.name != gone.name);
                Step::FrameworkLeaves(gone.name)
            }
            Move::JobArrives { pick, size, count } => {
                let job = Job {
                    name: self.name("job"),
                    team: self.teams[pick % self.teams.len()].clone(),
                    resources: resources(TASK_SIZES[size]),
                    count,
                };
                self.jobs.push(job.clone());
                Step::JobArrives(job)
            }
            Move::JobEnds { pick } => Step::JobEnds(take(&mut self.jobs, 0, pick)?),
            Move::Own { ref own, pick } => {
                let cue = Cue {
                    fresh_name: self.name("name"),
                    agent: self.agents[pick % self.agents.len()].clone(),
                    team: self.teams[pick % self.teams.len()].clone(),
                    job: pick
                        .checked_rem(self.jobs.len())
                        .map(|at| self.jobs[at].clone()),
                };
                Step::Own(own.clone(), cue)
            }
        })
    }

    /// Makes a new name. Its length is the same in every round, so that longer names do not look
    /// like a leak.
    fn name(&mut self, kind: &str) -> String {
        self.names_given += 1;
        format!("{kind}-{:07}-{}", self.round, self.names_given)
    }
}

/// Removes one of the items from index `first` on, if there are any.
fn take<T>(all: &mut Vec<T>, first: usize, pick: usize) -> Option<T> {
    Some(all.remove(first + pick.checked_rem(all.len() - first)?))
}

fn start_of(round: u64) -> Time {
    Time::from_secs(round.saturating_mul(ROUND.as_secs()))
}

fn resident_agent() -> Machine {
    machine("resident-agent".into(), 0, "resident-rack")
}

fn resident_team() -> Team {
    team("residents/first", "resident-team".into())
}

fn machine(name: String, size: usize, rack: &str) -> Machine {
    let attributes = Attributes::new()
        .with("host", &name)
        .and_then(|all| all.with("rack", rack));
    Machine {
        resources: resources(AGENT_SIZES[size]),
        attributes: attributes.expect("names that are plain words"),
        name,
    }
}

fn team(role: &str, name: String) -> Team {
    let role = role.parse().expect("names that are plain words");
    Team { name, role }
}

fn resources(size: &str) -> Resources {
    size.parse().expect("one of the listed sizes")
}
