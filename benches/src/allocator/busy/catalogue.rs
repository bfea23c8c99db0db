//! Each busy workload's name and usual size.

use offerwheel::AgentOrder;

use super::cycles::{self, Scale};
use super::racks::{self, Reach};
use super::site::Durations;
use super::{gpu_site, packing, questions};
use crate::{Case, Stopwatch};

const USUAL: Scale = Scale {
    agents: 5_000,
    shapes: 1_000,
};
const BACKLOG_REQUESTS: usize = 100_000;
const HOLDS_AGENTS: usize = 20_000;

/// Every workload beside a variant of it: mostly at a tenth of its usual size, and then at that size.
pub(in crate::allocator) fn cases() -> Vec<Case> {
    let pairs = [
        pair("backlog", "cycle", BACKLOG_REQUESTS, |requests, watch| {
            cycles::backlog(USUAL, requests, Durations::None, watch)
        }),
        pair("gangs", "cycle", 1_000, |gangs, watch| {
            cycles::gangs(USUAL, gangs, watch)
        }),
        pair("rack-queue", "cycle", 20_000, |agents, watch| {
            racks::queue(agents, 1_000, watch)
        }),
        pair("holds", "cycle", HOLDS_AGENTS, |agents, watch| {
            cycles::holds(agents, Durations::None, watch)
        }),
        pair("constrained", "cycle", 5_000, |agents, watch| {
            cycles::constrained(Scale { agents, ..USUAL }, watch)
        }),
        pair("pinned", "cycle", 10_000, cycles::pinned),
        pair("hdrf-roles", "cycle", 10_000, |roles, watch| {
            cycles::hdrf_roles(USUAL.agents, roles, watch)
        }),
        pair("hdrf-queue", "cycle", 20_000, cycles::hdrf_queue),
        pair("explain", "call", 10_000, questions::explain),
        pair("reclaim", "call", 10_000, questions::reclaim),
        pair(
            "reclaim-in-vain",
            "call",
            10_000,
            questions::reclaim_in_vain,
        ),
        pair("reclaim-gang", "call", 1_000, questions::reclaim_gang),
        pair("site-backfill", "cycle", 1_000, |users, watch| {
            gpu_site::backfill(500, users, watch)
        }),
        pair("site-reclaim", "call", 5_000, gpu_site::reclaim),
        pair("site-parts", "cycle", 5_000, gpu_site::parts),
        pair("site-racks", "cycle", 5_000, gpu_site::racks),
        pair("fifth-name", "cycle", 20_000, packing::fifth_name),
        pair("packing", "task", 12_000, |agents, watch| {
            packing::fill(agents, AgentOrder::LeastWaste, watch)
        }),
        pair("packing-shuffled", "task", 12_000, |agents, watch| {
            packing::fill(agents, AgentOrder::Shuffled, watch)
        }),
        rack_gang(),
        with_durations(),
    ];
    pairs.into_iter().flatten().collect()
}

fn with_durations() -> [Case; 2] {
    let case = |name, workload: fn(&Stopwatch)| {
        Case::new(format!("busy/{name}/durations"), "cycle", workload)
            .beside(format!("busy/{name}/usual"))
    };
    [
        case("backlog", |watch| {
            cycles::backlog(USUAL, BACKLOG_REQUESTS, Durations::All, watch);
        }),
        case("holds", |watch| {
            cycles::holds(HOLDS_AGENTS, Durations::All, watch);
        }),
    ]
}

fn rack_gang() -> [Case; 2] {
    let case = |label, reach| {
        Case::new(format!("busy/rack-gang/{label}"), "cycle", move |watch| {
            racks::place(20_000, reach, watch);
        })
    };
    let anywhere = case("anywhere", Reach::Anywhere);
    let within = case("within", Reach::OneRack).beside(&anywhere.name);
    [anywhere, within]
}

fn pair<R: 'static>(
    name: &str,
    unit: &'static str,
    usual: usize,
    workload: fn(usize, &Stopwatch) -> R,
) -> [Case; 2] {
    let case = |label, size| {
        Case::new(format!("busy/{name}/{label}"), unit, move |watch| {
            workload(size, watch);
        })
    };
    let tenth = case("tenth", usual / 10);
    let usual = case("usual", usual).beside(&tenth.name);
    [tenth, usual]
}
