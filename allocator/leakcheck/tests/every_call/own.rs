//! The steps that make the calls which the common ones do not.

use offerwheel_leakcheck::{Script, scripts_with};
use proptest::prelude::*;
use proptest::sample::select;

use crate::setup::Setup;

/// Each acts on the agent and the framework of its cue. What it adds has the cue's fresh name.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Own {
    /// The agent gains a resource and an attribute.
    EquipAgent,
    RestoreAgent,
    SetAgentActive(bool),
    /// An agent joins with a task that is already running.
    AgentReturns,
    RemoveReturnedAgent,
    /// The operator makes reservations and a volume.
    Reserve,
    Unreserve,
    /// The framework takes a second role, and constraints in its first.
    Subscribe {
        on_request: bool,
        test: Test,
    },
    RestoreFramework,
    SetFrameworkActive(bool),
    Suppress {
        all_roles: bool,
    },
    Revive {
        all_roles: bool,
    },
    SetWeight(f64),
    SetQuota {
        lend: bool,
    },
    ClearQuota,
    Recover,
    Cycle,
    DeclineOffers {
        seconds: u64,
    },
    AcceptOffers {
        reserve: bool,
    },
    Request {
        gang: bool,
        hold: bool,
        test: Test,
    },
    Withdraw,
    AddTask,
    /// A task takes all of the agent's cpus. In a session, its framework is a placeholder.
    Squat,
    AdoptSquatter,
    RemoveSquatter,
    SetEnding(bool),
    EndAllTasks,
    SetMaintenance,
    ClearMaintenance,
    AnswerInverseOffer {
        accept: bool,
    },
    Reclaim {
        commit_all: bool,
    },
    Ask,
    /// Calls that must fail, and leave nothing behind.
    Blunder,

    // The rest need version 2.
    SetTainted(bool),
    /// The framework makes requests, and tolerates the taint of the same cue.
    Tolerate,
    /// A tainted agent joins with too large a task, which names its request and its part.
    DamagedAgentReturns,
    /// An elastic gang with a priority and a toleration.
    RequestGang {
        parts: bool,
        hold: bool,
        domain: Domain,
        timed: bool,
    },
    AcceptAll,
    ExplainRequest,
    SetPolicy,
    ClearPolicy,
    /// As [`Own::Blunder`], with the calls that are all or nothing.
    BlunderHalfWay,

    // The rest give durations, or need a half-life.
    /// A task with a duration leaves the agent one cpu.
    AddTimedTask,
    /// For every task, in seconds.
    SetDuration(Option<u64>),
    /// A request with a duration holds for all of the agent's cpus.
    Book,
    /// A second request, short enough to pass the booking.
    RequestShort,
    WithdrawShort,
    /// Its offer is accepted, so that a task inherits the duration.
    Backfill,
    /// A window that begins soon, and ends.
    PlanMaintenance,
    /// A request whose duration would run into that window.
    RequestIntoMaintenance,
    SetPastUse,
    ReadPastUse,
}

/// How a gang uses the attribute that [`Own::EquipAgent`] gives.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Domain {
    Within,
    Near,
    Spread,
}

/// Which agents a subscription or a request admits.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Test {
    Any,
    Host,
    /// By an attribute that is named after the rack.
    Rack,
    /// By the attribute that [`Own::EquipAgent`] gives.
    Fresh,
    Pattern,
}

impl Own {
    /// What comes first, with the same cue. Chance would seldom bring these together.
    pub(crate) fn prelude(self) -> &'static [Self] {
        const ON_REQUEST: Own = Own::Subscribe {
            on_request: true,
            test: Test::Any,
        };
        const GANG: Own = Own::RequestGang {
            parts: true,
            hold: false,
            domain: Domain::Near,
            timed: false,
        };
        // A plain offer is expected never to end, so nothing could be booked behind one.
        const FREE_OFFERS: Own = Own::DeclineOffers { seconds: 0 };
        match self {
            Self::DeclineOffers { .. } | Self::AcceptOffers { .. } => &[Self::Cycle],
            Self::Revive { .. } => &[Self::DeclineOffers { seconds: 600 }],
            Self::Request {
                test: Test::Fresh, ..
            } => &[Self::EquipAgent, ON_REQUEST],
            Self::Request { .. } => &[ON_REQUEST],
            Self::Recover => &[Self::SetQuota { lend: false }],
            Self::Unreserve => &[Self::Reserve],
            Self::AdoptSquatter => &[Self::Squat],
            Self::SetEnding(_) => &[Self::AddTask],
            Self::AnswerInverseOffer { .. } => &[Self::AddTask, Self::SetMaintenance, Self::Cycle],
            Self::Reclaim { .. } => &[
                Self::Squat,
                Self::SetQuota { lend: true },
                Self::Request {
                    gang: false,
                    hold: false,
                    test: Test::Host,
                },
            ],
            Self::RequestGang { timed: true, .. } => &[
                Self::EquipAgent,
                Self::SetTainted(true),
                Self::Tolerate,
                Self::AddTimedTask,
            ],
            Self::RequestGang { .. } => &[Self::EquipAgent, Self::SetTainted(true), Self::Tolerate],
            Self::AcceptAll | Self::BlunderHalfWay => &[GANG, Self::Cycle],
            Self::ExplainRequest => &[GANG],
            Self::AddTimedTask => &[FREE_OFFERS],
            Self::SetDuration(_) | Self::RequestShort => &[Self::Book, Self::Cycle],
            Self::Book => &[ON_REQUEST, Self::AddTimedTask],
            Self::Backfill => &[Self::RequestShort, Self::Cycle],
            Self::RequestIntoMaintenance => &[ON_REQUEST, Self::PlanMaintenance],
            Self::ReadPastUse => &[Self::SetPastUse],
            _ => &[],
        }
    }

    /// What takes it back, with the same cue. A resident would otherwise keep it for good.
    pub(crate) fn undo(self) -> &'static [Self] {
        match self {
            Self::EquipAgent | Self::Reserve | Self::AcceptOffers { reserve: true } => {
                &[Self::EndAllTasks, Self::RestoreAgent]
            }
            Self::AddTask
            | Self::AcceptOffers { reserve: false }
            | Self::AcceptAll
            | Self::AddTimedTask
            | Self::Backfill => &[Self::EndAllTasks],
            Self::SetAgentActive(false) => &[Self::SetAgentActive(true)],
            Self::AgentReturns | Self::DamagedAgentReturns => &[Self::RemoveReturnedAgent],
            Self::Subscribe { .. } | Self::Suppress { .. } | Self::Tolerate => {
                &[Self::RestoreFramework]
            }
            Self::SetFrameworkActive(false) => &[Self::SetFrameworkActive(true)],
            Self::SetWeight(_) => &[Self::SetWeight(1.0)],
            Self::SetQuota { .. } => &[Self::ClearQuota],
            Self::Request { .. }
            | Self::RequestGang { .. }
            | Self::Book
            | Self::RequestIntoMaintenance => &[Self::Withdraw],
            Self::RequestShort => &[Self::WithdrawShort],
            Self::Squat => &[Self::RemoveSquatter],
            Self::SetMaintenance | Self::PlanMaintenance => &[Self::ClearMaintenance],
            Self::SetTainted(true) => &[Self::SetTainted(false)],
            Self::SetPolicy => &[Self::ClearPolicy],
            _ => &[],
        }
    }
}

pub(crate) fn scripts(setup: Setup) -> impl Strategy<Value = Script<Own>> {
    scripts_with(match setup.backfill {
        Some(_) => prop_oneof![3 => of_version_1(), 1 => of_version_2(), 3 => of_time()].boxed(),
        _ => prop_oneof![3 => of_version_1(), 1 => of_version_2()].boxed(),
    })
}

fn of_version_1() -> impl Strategy<Value = Own> {
    let flag = any::<bool>;
    // Compiling a pattern is slow under dhat.
    let test = prop_oneof![
        15 => select(&[Test::Any, Test::Host, Test::Rack, Test::Fresh]),
        1 => Just(Test::Pattern),
    ];
    prop_oneof![
        1 => Just(Own::Ask),
        1 => Just(Own::Blunder),
        1 => Just(Own::EquipAgent),
        1 => Just(Own::SetAgentActive(false)),
        1 => Just(Own::AgentReturns),
        1 => Just(Own::Reserve),
        1 => Just(Own::Unreserve),
        2 => (flag(), test.clone()).prop_map(|(on_request, test)| Own::Subscribe { on_request, test }),
        1 => Just(Own::SetFrameworkActive(false)),
        1 => flag().prop_map(|all_roles| Own::Suppress { all_roles }),
        1 => flag().prop_map(|all_roles| Own::Revive { all_roles }),
        1 => Just(Own::SetWeight(2.5)),
        1 => flag().prop_map(|lend| Own::SetQuota { lend }),
        1 => Just(Own::Recover),
        2 => select(&[0, 5, 600]).prop_map(|seconds| Own::DeclineOffers { seconds }),
        3 => flag().prop_map(|reserve| Own::AcceptOffers { reserve }),
        3 => (flag(), flag(), test).prop_map(|(gang, hold, test)| Own::Request { gang, hold, test }),
        1 => Just(Own::Squat),
        1 => Just(Own::AdoptSquatter),
        1 => flag().prop_map(Own::SetEnding),
        1 => Just(Own::SetMaintenance),
        1 => flag().prop_map(|accept| Own::AnswerInverseOffer { accept }),
        2 => flag().prop_map(|commit_all| Own::Reclaim { commit_all }),
    ]
}

fn of_version_2() -> impl Strategy<Value = Own> {
    prop_oneof![
        1 => Just(Own::SetTainted(true)),
        1 => Just(Own::DamagedAgentReturns),
        4 => gangs(false),
        2 => Just(Own::AcceptAll),
        1 => Just(Own::ExplainRequest),
        1 => Just(Own::SetPolicy),
        1 => Just(Own::BlunderHalfWay),
    ]
}

fn of_time() -> impl Strategy<Value = Own> {
    prop_oneof![
        1 => Just(Own::AddTimedTask),
        2 => select(&[None, Some(1), Some(600)]).prop_map(Own::SetDuration),
        1 => Just(Own::Book),
        1 => Just(Own::RequestShort),
        2 => Just(Own::Backfill),
        3 => gangs(true),
        2 => Just(Own::RequestIntoMaintenance),
        2 => Just(Own::ReadPastUse),
    ]
}

fn gangs(timed: bool) -> impl Strategy<Value = Own> {
    let domain = select(&[Domain::Within, Domain::Near, Domain::Spread]);
    let gang = (any::<bool>(), any::<bool>(), domain);
    gang.prop_map(move |(parts, hold, domain)| Own::RequestGang {
        parts,
        hold,
        domain,
        timed,
    })
}
