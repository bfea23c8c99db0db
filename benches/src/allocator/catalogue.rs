//! Each workload's name and size.

use offerwheel::Fairness;

use super::setup::{Hardware, Setup, Tree};
use super::weak_spots::{self, Change, Parked};
use super::workloads::{self, Span, TURNOVER};
use super::{busy, saving};
use crate::{Case, Stopwatch};

const REGISTER: Setup = Setup::new(10_000, 1_000, 100);
const DECLINE: Setup = Setup::new(1_000, 200, 1);
const EXPIRE: Setup = Setup::new(5_000, 1_000, 100);
const QUOTA: Setup = Setup {
    tree: Tree::Flat,
    ..EXPIRE
};
const CHURN: Setup = Setup::new(10_000, 1_000, 100);

type Workload = fn(Setup, &Stopwatch);

/// Every case. One that has a baseline comes after it.
pub fn cases() -> Vec<Case> {
    let groups = [
        plain_offers(),
        requests(),
        options(),
        weak_spots(),
        cliffs(),
        parked(),
        growth(),
        busy::cases(),
        saving::cases(),
    ];
    groups.into_iter().flatten().collect()
}

fn plain_offers() -> Vec<Case> {
    let revive: Workload = |setup, watch| workloads::revive(setup, setup.frameworks, watch);
    vec![
        case("register", "agent", REGISTER, workloads::register),
        case("decline", "round", DECLINE, workloads::decline),
        case("settle", "cycle", DECLINE, workloads::settle),
        case("idle", "cycle", DECLINE, workloads::idle),
        case("revive", "filter", DECLINE, revive),
        case("expire", "round", EXPIRE, workloads::expire),
        case("quota", "round", QUOTA, workloads::quota),
        case("churn", "round", CHURN, workloads::churn),
    ]
}

fn requests() -> Vec<Case> {
    let spans = [
        ("cycle", Span::Cycle),
        ("cycle-and-accepts", Span::CycleAndAccepts),
    ];
    let cases = spans.map(|(name, span)| {
        let workload = move |setup, watch: &_| workloads::requests(setup, span, watch);
        case(format!("requests/{name}"), "task", CHURN, workload)
    });
    cases.into()
}

/// The price of each option, beside the same workload without it.
fn options() -> Vec<Case> {
    let mut cases = Vec::new();
    let bases: [(_, _, Workload); _] = [
        ("decline", DECLINE, workloads::decline),
        ("expire", EXPIRE, workloads::expire),
        ("churn", CHURN, workloads::churn),
    ];
    for (base, setup, workload) in bases {
        let varied = [
            (
                "hdrf",
                Setup {
                    fairness: Fairness::Hdrf,
                    ..setup
                },
            ),
            (
                "metrics-off",
                Setup {
                    metrics: false,
                    ..setup
                },
            ),
            (
                "features-elsewhere",
                Setup {
                    special_corner: true,
                    ..setup
                },
            ),
        ];
        cases.extend(varied.map(|(option, setup)| {
            case(format!("{option}/{base}"), "round", setup, workload).beside(base)
        }));
    }
    cases
}

fn weak_spots() -> Vec<Case> {
    let stepping = |name, roles| {
        let setup = Setup::new(200, 999, roles);
        case(name, "step", setup, weak_spots::all_but_one_filter)
    };
    let expire = |name, setup| case(name, "round", setup, workloads::expire).beside("expire");
    let headroom = |name, turnover| {
        case(name, "round", CHURN, move |setup, watch| {
            weak_spots::headroom(setup, turnover, watch);
        })
    };
    let siblings = Setup {
        tree: Tree::Flat,
        ..Setup::new(5_000, 10_000, 10_000)
    };
    let deep = Setup {
        tree: Tree::Deep,
        ..Setup::new(5_000, 1_024, 1_024)
    };
    let fragmented = |setup| Setup {
        hardware: Hardware::FragmentedPorts,
        ..setup
    };
    let distinct = Setup {
        hardware: Hardware::Distinct,
        ..EXPIRE
    };
    let apart = Setup {
        hardware: Hardware::ParsedApart,
        ..EXPIRE
    };
    let million_filters = Setup::new(10_000, 100, 100);
    vec![
        stepping("weak/all-but-one-filter/one-role", 1),
        stepping("weak/all-but-one-filter/100-roles", 100),
        case("weak/joining", "round", CHURN, weak_spots::joining),
        headroom("weak/headroom/one-ends", 1),
        headroom("weak/headroom/400-end", TURNOVER).beside("churn"),
        case(
            "weak/parsed-apart",
            "round",
            apart,
            workloads::expire_reading,
        )
        .beside("expire"),
        expire("weak/10000-siblings", siblings),
        expire("weak/10-deep", deep),
        expire("weak/distinct-sizes", distinct),
        expire("weak/100-port-ranges/expire", fragmented(EXPIRE)),
        case(
            "weak/100-port-ranges/churn",
            "round",
            fragmented(CHURN),
            workloads::churn,
        )
        .beside("churn"),
        case(
            "weak/due-at-once",
            "filter",
            million_filters,
            weak_spots::due_at_once,
        ),
    ]
}

/// Rare states that can cost far more than their size suggests.
fn cliffs() -> Vec<Case> {
    let devices = Setup {
        hardware: Hardware::RareDevices,
        ..EXPIRE
    };
    let shrunk = |tasks| {
        Case::new(format!("weak/shrunk-agent/{tasks}"), "task", move |watch| {
            weak_spots::shrunk_agent(tasks, watch);
        })
    };
    vec![
        case("weak/4000-names", "round", devices, workloads::expire).beside("expire"),
        shrunk(1_000),
        shrunk(10_000).beside("weak/shrunk-agent/1000"),
    ]
}

/// One change among 50,000 parked agents: nearly all of them full, or all idle and filtered.
fn parked() -> Vec<Case> {
    let full = Parked {
        setup: Setup::new(49_900, 100, 100),
        idle: 100,
    };
    let filtered = Parked {
        setup: Setup::new(0, 2, 2),
        idle: 50_000,
    };
    let changes = [
        ("revive", Change::Revive),
        ("new-framework", Change::NewFramework),
        ("quota", Change::Quota),
    ];
    let mut cases = Vec::new();
    for (kind, parked) in [("full", full), ("filtered", filtered)] {
        cases.extend(changes.map(|(name, change)| {
            Case::new(
                format!("weak/parked-{kind}/{name}"),
                "change",
                move |watch| {
                    weak_spots::one_change(parked, change, watch);
                },
            )
        }));
    }
    cases
}

/// The cost of one operation at ten times the agents, frameworks or roles.
fn growth() -> Vec<Case> {
    // As many at every size, so that only the size differs.
    const FILTERS: usize = 200_000;
    let operations: [(_, _, Workload); _] = [
        ("register", "agent", workloads::register),
        ("offer", "offer", workloads::expire_by_offer),
        ("revive", "filter", |setup, watch| {
            workloads::revive(setup, FILTERS / setup.agents, watch);
        }),
        ("remove-agent", "agent", workloads::remove_agents),
        ("remove-framework", "filter", |setup, watch| {
            workloads::remove_frameworks(setup, FILTERS / setup.agents, watch);
        }),
    ];
    let Setup {
        agents,
        frameworks,
        roles,
        ..
    } = EXPIRE;
    let sizes = [
        ("agents", Setup::new(10 * agents, frameworks, roles)),
        ("frameworks", Setup::new(agents, 10 * frameworks, roles)),
        ("roles", Setup::new(agents, frameworks, 10 * roles)),
    ];
    let mut cases = Vec::new();
    for (operation, unit, workload) in operations {
        let base = format!("growth/{operation}/base");
        cases.push(case(&base, unit, EXPIRE, workload));
        cases.extend(sizes.map(|(grown, setup)| {
            case(format!("growth/{operation}/{grown}"), unit, setup, workload).beside(&base)
        }));
    }
    cases
}

fn case(
    name: impl Into<String>,
    unit: &'static str,
    setup: Setup,
    workload: impl Fn(Setup, &Stopwatch) + 'static,
) -> Case {
    Case::new(name, unit, move |watch| workload(setup, watch))
}
