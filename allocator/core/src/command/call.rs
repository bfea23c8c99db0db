//! What a call asks for: the core's values, with names and numbers in place of its ids.

use std::collections::BTreeSet;
use std::time::Duration;

use super::listing::Query;
use super::registration::Digest;
use super::task::ArrivingTask;
use crate::spec::OfferTimeout;
use crate::{
    Accept, Agent, AgentUpdate, Answer, Config, Framework, Key, Operation, Policy, Quantities,
    Quota, Recovery, Request, Resources, Role, Window,
};

#[derive(Clone, Debug)]
pub(crate) enum Command {
    Begin {
        first_offer: u64,
    },
    /// The first line of a recording that only the release that wrote it can play.
    BeginOldRecording,
    Configure(Settings),
    Config,
    AddAgent(NewAgent),
    AddTask {
        agent: String,
        task: ArrivingTask,
    },
    Agent(String, AgentCommand),
    AddFramework {
        name: String,
        spec: Framework,
    },
    Framework(String, FrameworkCommand),
    SetWeight(Role, f64),
    SetQuota(Role, Quota),
    SetPolicy(Policy),
    SetPool(Quantities),
    Pool,
    Recover(Recovery),
    Allocate,
    Decline {
        offer: u64,
        refuse: Option<Duration>,
    },
    Accept(Acceptance),
    AcceptAll(Vec<Acceptance>),
    /// Launches the offers with these numbers.
    Launch(Vec<u64>),
    Release(Key),
    Resize(Key, Resources),
    SetEnding(Key, bool),
    SetDuration(Key, Option<Duration>),
    SetPastUse(Role, Quantities),
    PastUse,
    Reclaim {
        commit: bool,
    },

    Maintenance {
        agent: Option<String>,
    },
    List(Query),
    Stats,
}

impl Command {
    /// Returns true if it only reads the state.
    pub(crate) fn is_question(&self) -> bool {
        matches!(
            self,
            Self::Stats
                | Self::Config
                | Self::List(_)
                | Self::PastUse
                | Self::Pool
                | Self::Maintenance { .. }
                | Self::Reclaim { commit: false }
                | Self::Framework(_, FrameworkCommand::Explain { .. })
        )
    }

    /// Returns true if it answers an offer or an inverse offer, and leaves the filter to the
    /// default.
    pub(crate) fn uses_default_refusal(&self) -> bool {
        match self {
            Self::Decline { refuse, .. }
            | Self::Framework(_, FrameworkCommand::AnswerInverseOffer { refuse, .. }) => {
                refuse.is_none()
            }
            Self::Accept(acceptance) => acceptance.refuse.is_none(),
            Self::AcceptAll(acceptances) => acceptances.iter().any(|each| each.refuse.is_none()),
            _ => false,
        }
    }
}

/// The settings that one `configure` names. The others stay as they are.
#[derive(Clone, Debug, Default)]
pub(crate) struct Settings {
    pub(crate) values: Config,
    /// For each named setting, a function that copies it from its second argument to its first.
    pub(crate) named: Vec<fn(&mut Config, &Config)>,
}

impl Settings {
    /// Names every setting. None is left unset, as in the text of the call.
    pub(crate) fn all(mut values: Config) -> Self {
        values.offer_timeout = OfferTimeout::Set(values.offer_timeout.get());
        Self {
            values,
            named: vec![Config::clone_from],
        }
    }

    /// `config`, with the named settings replaced.
    pub(crate) fn over(&self, mut config: Config) -> Config {
        for copy in &self.named {
            copy(&mut config, &self.values);
        }
        config
    }
}

/// A call about an agent that is already known.
#[derive(Clone, Debug)]
pub(crate) enum AgentCommand {
    Update(AgentUpdate),
    Remove,
    Activate,
    Deactivate,
    Operate(Vec<Operation>),
    SetMaintenance(Window),
    ClearMaintenance,
}

/// A call about a framework that is already known.
#[derive(Clone, Debug)]
pub(crate) enum FrameworkCommand {
    Update(Framework),
    Remove,
    Activate,
    Deactivate,
    Suppress(Option<Vec<Role>>),
    Revive(Option<Vec<Role>>),
    Request(Role, Request),
    AnswerInverseOffer {
        agent: String,
        answer: Answer,
        refuse: Option<Duration>,
    },
    Explain {
        role: Role,
        subject: Subject,
    },
    Commit {
        role: Role,
        request: Key,
        victims: Option<BTreeSet<Key>>,
    },
}

/// What `explain` asks about.
#[derive(Clone, Debug)]
pub(crate) enum Subject {
    AllAgents,
    Agent(String),
    Request(Key),
}

/// What to do with one offer.
#[derive(Clone, Debug)]
pub(crate) struct Acceptance {
    pub(crate) offer: u64,
    pub(crate) accept: Accept,
    /// The names of the tasks in `accept`, in their order.
    pub(crate) tasks: Vec<Key>,
    pub(crate) refuse: Option<Duration>,
}

impl Acceptance {
    pub(crate) fn to_accept(&self, default_refusal: Duration) -> Accept {
        self.accept
            .clone()
            .refuse_rest(self.refuse.unwrap_or(default_refusal))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct NewAgent {
    pub(crate) name: String,
    /// The agent without its tasks, whose frameworks are only names so far.
    pub(crate) agent: Agent,
    pub(crate) tasks: Vec<ArrivingTask>,
    pub(crate) digest: Digest,
}
