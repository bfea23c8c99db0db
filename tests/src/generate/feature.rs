//! The parts of the allocator that a run may use.

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Feature {
    /// Frameworks that take plain offers.
    Plain,
    /// Agents and frameworks that leave, change and go inactive.
    Churn,
    /// Stale ids and invalid arguments.
    Mistakes,
    Tree,
    Weights,
    Quota,
    Lending,
    Disks,
    Reservations,
    Revocable,
    Ports,
    /// Constraints, capabilities and regions.
    Placement,
    MinimumSizes,
    Maintenance,
    Recovery,
    Timeouts,
    Requests,
    Gangs,
    Holds,
    Hdrf,
    Reclaim,
    /// Dozens of requests that share a few shapes and constraints, on agents that change attributes.
    Crowd,
    /// Long refusals of leftovers that differ in one port, and little else.
    Fragments,
    Priorities,
    /// Gangs of several parts, and elastic gangs.
    Parts,
    /// Racks and zones, and requests with `within`, `near` or `spread`.
    Domains,
    Taints,
    AvoidUnused,
    /// `accept_all`, `launch`, `set_policy` and overcommitted agents.
    Wholesale,
    /// Durations, and with them `backfill_order` and `max_holds`.
    Durations,
    /// Full agents with long tasks, and a clock that moves by minutes.
    Services,
    PastUse,
    /// Gpus as single devices: fractions, lists, slices, choices, and devices that go down.
    Devices,
    Alternatives,
    Tiers,
    /// Requests with `may_preempt: false`.
    Sweeps,
    /// Requests with `not_before`, which book windows if there are holds.
    LaterStarts,
    /// Licences that belong to no agent.
    Pool,
    Resizing,
    /// Settings that change while the cluster runs.
    Reconfiguring,
    /// Amounts, counts and times at the ends of their ranges, which the model's sums cannot take.
    Extremes,
}
