//! What happens to a scheduler.

use std::convert::Infallible;
use std::fmt;

use offerwheel::{Attributes, Resources, Role, Time};

/// One thing that happens to a scheduler. `T` is a kind of step of your own, from
/// [`scripts_with`](crate::scripts_with).
///
/// A step names only agents, frameworks and jobs that are there, and no name is used twice.
///
/// The [crate's documentation](crate) has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Step<T = Infallible> {
    /// A machine joins the cluster.
    AgentJoins(Machine),
    /// A machine has other resources and attributes from now on.
    AgentChanges(Machine),
    /// The machine of this name has gone, with whatever ran there.
    AgentLeaves(String),
    /// A framework joins, in one role.
    FrameworkJoins(Team),
    /// The framework of this name has gone, with its jobs. No [`JobEnds`](Self::JobEnds) comes for
    /// those, so a scheduler that keeps jobs must handle this too.
    FrameworkLeaves(String),
    /// A framework has work.
    JobArrives(Job),
    /// A job is over: its tasks end, and those that have not started are no longer wanted.
    JobEnds(Job),
    /// It is this time now, and the scheduler should run a cycle.
    TimePasses(Time),
    /// A step of your own.
    Own(T, Cue),
}

/// An agent.
///
/// The [crate's documentation](crate) has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Machine {
    /// Its name.
    pub name: String,
    /// Some `cpus` and `mem`, and sometimes `gpus`.
    pub resources: Resources,
    /// A `rack` that it may share, and a `host` of its own.
    pub attributes: Attributes,
}

/// A framework.
///
/// [`scripts_with`](crate::scripts_with) has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Team {
    /// Its name.
    pub name: String,
    /// Its role, whose parent it may share.
    pub role: Role,
}

/// Some equal tasks.
///
/// [`scripts_with`](crate::scripts_with) has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    /// Its name.
    pub name: String,
    /// Whose it is.
    pub team: Team,
    /// What one task needs. It may be more than any agent has.
    pub resources: Resources,
    /// How many tasks it has, at least one.
    pub count: u64,
}

/// What a step of your own can act on.
///
/// [`scripts_with`](crate::scripts_with) has an example.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cue {
    /// An agent that is there.
    pub agent: Machine,
    /// A framework that is there.
    pub team: Team,
    /// A job that has not ended, if there is one.
    pub job: Option<Job>,
    /// A name that nothing else has had.
    pub fresh_name: String,
}

impl<T: fmt::Debug> fmt::Display for Step<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AgentJoins(agent) => write!(f, "{} joins with {}", agent.name, agent.resources),
            Self::AgentChanges(agent) => write!(f, "{} changes to {}", agent.name, agent.resources),
            Self::AgentLeaves(name) | Self::FrameworkLeaves(name) => write!(f, "{name} leaves"),
            Self::FrameworkJoins(team) => write!(f, "{} joins in {}", team.name, team.role),
            Self::JobArrives(Job {
                name,
                team,
                resources,
                count,
            }) => {
                write!(
                    f,
                    "{name} of {} arrives, with {count} of {resources}",
                    team.name
                )
            }
            Self::JobEnds(job) => write!(f, "{} ends", job.name),
            Self::TimePasses(now) => write!(f, "time passes, to {} s", now.as_secs_f64()),
            Self::Own(own, cue) => {
                write!(f, "{own:?}, with {} and {}", cue.agent.name, cue.team.name)
            }
        }
    }
}
