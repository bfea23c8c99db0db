//! An allocator's facts. A timer is written as its end, in the record that owns it, unless that
//! follows from the settings.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::enums::{AgentOrder, Answer, BackfillOrder, Capability, Fairness, ReclaimReason};
use super::values::{Id, Key, Quantities, Ref, Slot, Window};

#[derive(Serialize, Deserialize)]
pub(crate) struct Cluster<'a> {
    #[serde(borrow)]
    pub(crate) config: Config<'a>,
    pub(crate) course: Course,
    pub(crate) recovery: Option<Recovery>,
    pub(crate) pool: Quantities<'a>,
    /// The names that quotas and the pool use, in the order of their first mention.
    pub(crate) quota_names: Vec<&'a str>,
    pub(crate) roles: Slots<Role<'a>>,
    pub(crate) frameworks: Table<Framework<'a>>,
    pub(crate) members: Slots<Member<'a>>,
    pub(crate) agents: Table<Agent<'a>>,
    pub(crate) requests: Table<Request<'a>>,
    pub(crate) tasks: Table<Task<'a>>,
    pub(crate) offers: Table<Offer>,
    /// These are sorted by member, then by agent, and then the oldest first.
    pub(crate) filters: Vec<Filter>,
    /// These are in the order that they are served.
    pub(crate) holds: Vec<Hold>,
    /// The agents that holds have yet to look at, in order.
    pub(crate) changed_agents: Vec<Slot>,
    /// These are sorted by agent.
    pub(crate) maintenance: Vec<Maintenance>,
    /// Roles come before members, and each are sorted by slot.
    pub(crate) past_use: Vec<History<'a>>,
    pub(crate) mix: Mix<'a>,
    /// The rescinds that have not been polled, in order.
    pub(crate) rescinds: Vec<Rescind>,
    /// There is one for each framework that has had any event, the oldest framework first.
    pub(crate) task_events: Vec<TaskEvents<'a>>,
    /// These are sorted by framework.
    pub(crate) silences: Vec<Silence>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Silence {
    pub(crate) framework: Slot,
    pub(crate) first_timeout: u64,
    pub(crate) is_repeated: bool,
}

/// A table's records. They fill the slots that are not vacant, from 0 up.
#[derive(Serialize, Deserialize)]
pub(crate) struct Slots<T> {
    /// The vacant slots, in the order that new records will take them.
    pub(crate) vacant: Vec<Slot>,
    pub(crate) records: Vec<T>,
}

/// Records that have ids, each after its stamp.
#[derive(Serialize, Deserialize)]
pub(crate) struct Table<T> {
    pub(crate) next_stamp: u64,
    pub(crate) slots: Slots<(u64, T)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Config<'a> {
    pub(crate) agent_order: AgentOrder,
    pub(crate) seed: u64,
    #[serde(borrow)]
    pub(crate) min_allocatable: Vec<Quantities<'a>>,
    pub(crate) fairness: Fairness,
    pub(crate) fairness_exclude: Vec<&'a str>,
    pub(crate) filter_gpu_agents: bool,
    pub(crate) region: Option<&'a str>,
    pub(crate) offer_timeout: Option<Duration>,
    pub(crate) hold_timeout: Option<Duration>,
    pub(crate) hold_after: Option<Duration>,
    pub(crate) hold_grace: Duration,
    pub(crate) ending_timeout: Option<Duration>,
    pub(crate) device_names: Vec<&'a str>,
    pub(crate) topology: Vec<&'a str>,
    pub(crate) avoid_unused: Vec<&'a str>,
    /// `None` for no limit.
    pub(crate) max_holds: Option<u64>,
    pub(crate) backfill_order: BackfillOrder,
    pub(crate) usage_half_life: Option<u64>,
    pub(crate) reclaim_for: Vec<ReclaimReason>,
    pub(crate) min_runtime: Duration,
}

/// How far time and the cycles have come.
#[derive(Serialize, Deserialize)]
pub(crate) struct Course {
    pub(crate) now: u64,
    pub(crate) last_cycle: u64,
    pub(crate) next_review: Option<u64>,
    pub(crate) next_refresh: Option<u64>,
    pub(crate) unsettled: bool,

    pub(crate) cycles: u64,
    pub(crate) offers: u64,
    pub(crate) policy_edition: u64,
    pub(crate) filters_ended: [u64; 6],
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Mix<'a> {
    pub(crate) requests: u64,
    /// Each kind's needs and constraints, and its count.
    #[serde(borrow)]
    pub(crate) counts: Vec<(Quantities<'a>, Ref, u64)>,
    /// Each priced kind's needs and constraints, and its price.
    pub(crate) prices: Vec<(Quantities<'a>, Ref, u64)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Recovery {
    pub(crate) expected_agents: u64,
    pub(crate) fraction: f64,
    pub(crate) timeout: Duration,
    pub(crate) end: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Role<'a> {
    pub(crate) path: &'a str,
    pub(crate) weight: f64,
    pub(crate) tier: i32,
    pub(crate) quota: Option<Quota<'a>>,
    pub(crate) departed_grants: u64,
    pub(crate) own_departed_grants: u64,
    /// These are sorted by name.
    pub(crate) resource_seconds: Vec<ResourceSeconds<'a>>,
}

/// A count of resource-seconds. What has been held since `as_of` is left out, as it follows from
/// the tasks.
#[derive(Serialize, Deserialize)]
pub(crate) struct ResourceSeconds<'a> {
    pub(crate) name: &'a str,
    pub(crate) since: u64,
    pub(crate) as_of: u64,
    /// The count at `as_of`, in thousandths times milliseconds.
    pub(crate) millionths: u128,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Quota<'a> {
    #[serde(borrow)]
    pub(crate) guarantees: Quantities<'a>,
    pub(crate) limits: Quantities<'a>,
    pub(crate) lend: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Framework<'a> {
    pub(crate) name: &'a str,
    pub(crate) active: bool,
    pub(crate) style: Style,
}

/// All that a framework says that is not about one role.
#[derive(Serialize, Deserialize)]
pub(crate) struct Style {
    pub(crate) capabilities: Vec<Capability>,
    pub(crate) on_request: bool,
    pub(crate) tolerates: Ref,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Member<'a> {
    pub(crate) framework: Slot,
    pub(crate) role: Slot,
    pub(crate) grants: u64,
    /// How long its last tasks ran, the oldest first.
    pub(crate) runs: Vec<u64>,
    /// The terms of its subscription, or `None` if it only has tasks in the role.
    #[serde(borrow)]
    pub(crate) terms: Option<Terms<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Terms<'a> {
    pub(crate) suppressed: bool,
    #[serde(borrow)]
    pub(crate) min_allocatable: Option<Vec<Quantities<'a>>>,
    pub(crate) constraints: Ref,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Agent<'a> {
    pub(crate) name: &'a str,
    pub(crate) total: Ref,
    pub(crate) active: bool,
    pub(crate) attributes: Vec<(&'a str, &'a str)>,
    pub(crate) region: Option<&'a str>,
    pub(crate) taints: Ref,
    /// The devices that it has listed, grouped by name.
    pub(crate) devices: Vec<Device<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Device<'a> {
    pub(crate) name: &'a str,
    pub(crate) id: &'a str,
    pub(crate) size: u64,
    pub(crate) attributes: Vec<(&'a str, &'a str)>,
    pub(crate) down: bool,
}

/// A name, constraints, and the attribute that one task's devices share.
pub(crate) type DeviceChoice<'a> = (&'a str, Ref, Option<&'a str>);

/// Thousandths of each of an agent's devices. The names go in the order of `device_names`, and each
/// name's devices in their own order.
pub(crate) type DeviceAmounts = Vec<u16>;

#[derive(Serialize, Deserialize)]
pub(crate) struct Request<'a> {
    pub(crate) member: Slot,
    #[serde(borrow)]
    pub(crate) key: Key<'a>,
    pub(crate) parts: Vec<Part<'a>>,
    pub(crate) constraints: Ref,
    pub(crate) devices: Vec<DeviceChoice<'a>>,
    /// A request with alternatives has a record for each, with its number and all of them. The
    /// other fields are the request's own.
    pub(crate) alternatives: Option<(u8, Vec<Alternative<'a>>)>,
    pub(crate) gang: bool,
    pub(crate) hold: Option<bool>,
    pub(crate) preemptible: bool,
    pub(crate) may_preempt: bool,
    pub(crate) priority: i32,
    pub(crate) min_count: Option<u64>,
    pub(crate) tolerates: Ref,
    pub(crate) topology: Option<Topology<'a>>,
    pub(crate) duration: Option<u64>,
    pub(crate) not_before: Option<u64>,
    /// When it began to wait, or `None` until a cycle has seen it.
    pub(crate) since: Option<u64>,
    pub(crate) filled: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Part<'a> {
    #[serde(borrow)]
    pub(crate) name: Option<Key<'a>>,
    pub(crate) shape: Ref,
    pub(crate) count: u64,
    pub(crate) min_count: Option<u64>,
    pub(crate) constraints: Ref,
    pub(crate) devices: Vec<DeviceChoice<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Alternative<'a> {
    pub(crate) shape: Option<Ref>,
    pub(crate) constraints: Option<Ref>,
    #[serde(borrow)]
    pub(crate) devices: Option<Vec<DeviceChoice<'a>>>,
    pub(crate) duration: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Topology<'a> {
    pub(crate) within: Option<&'a str>,
    pub(crate) near: Vec<&'a str>,
    /// The attribute, and the most tasks for one value of it.
    pub(crate) spread: Option<(&'a str, u64)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Task<'a> {
    pub(crate) agent: Slot,
    pub(crate) member: Slot,
    pub(crate) resources: Ref,
    /// The names among its resources that come from the pool.
    pub(crate) pooled: Vec<&'a str>,
    #[serde(borrow)]
    pub(crate) key: Key<'a>,
    pub(crate) started: u64,
    pub(crate) duration: Option<u64>,
    pub(crate) group: Option<Ref>,
    pub(crate) origin: Option<Ref>,
    pub(crate) priority: i32,
    pub(crate) preemptible: bool,
    pub(crate) ending_since: Option<u64>,
    pub(crate) devices: DeviceAmounts,
    pub(crate) guess: Option<u64>,
    pub(crate) shield: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) agent: Slot,
    pub(crate) member: Slot,
    pub(crate) resources: Ref,
    pub(crate) devices: DeviceAmounts,
    pub(crate) fills: Vec<Fill>,
    pub(crate) made: u64,
    pub(crate) polled: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Fill {
    pub(crate) request: Id,
    pub(crate) part: u8,
    pub(crate) origin: Ref,
    pub(crate) count: u64,
    pub(crate) in_gang: u32,
    pub(crate) gang_size: Option<u64>,
    /// The devices of each task, or nothing if they use none.
    pub(crate) devices: Vec<DeviceAmounts>,
    pub(crate) shield: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Filter {
    pub(crate) member: Slot,
    pub(crate) agent: Slot,
    pub(crate) resources: Ref,
    pub(crate) refusal: Refusal,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Refusal {
    /// The last cycle that it was not in force for.
    pub(crate) set_after: u64,
    pub(crate) end: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Hold {
    pub(crate) request: Slot,
    pub(crate) began: u64,
    /// The tasks that reclaim named for it, or `None` unless it is pinned.
    pub(crate) victims: Option<Vec<Id>>,
    pub(crate) places: Vec<BookedPlace>,
    pub(crate) start: Option<u64>,
    pub(crate) promise: u64,
    pub(crate) reviewed: u64,
    pub(crate) stays_until: u64,
    pub(crate) absent_since: Option<u64>,
    /// Each member, or `None` for all without past runs, with the end of its bar.
    pub(crate) bars: Vec<(Option<Slot>, u64)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct BookedPlace {
    pub(crate) agent: Id,
    pub(crate) part: u8,
    pub(crate) count: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Maintenance {
    pub(crate) agent: Slot,
    pub(crate) window: Window,
    /// An inverse offer may have become due.
    pub(crate) pending: bool,
    /// The window has an end, to which no cycle has come.
    pub(crate) awaits_end: bool,
    /// These are sorted by framework.
    pub(crate) tenants: Vec<Tenant>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Tenant {
    pub(crate) framework: Slot,
    pub(crate) inverse_offer: InverseOffer,
    pub(crate) answer: Option<Answer>,
    pub(crate) refusal: Option<Refusal>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum InverseOffer {
    None,
    Unpolled,
    Polled,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct History<'a> {
    pub(crate) user: User,
    pub(crate) as_of: u64,
    /// These are sorted by name.
    #[serde(borrow)]
    pub(crate) lines: Vec<Line<'a>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum User {
    Role(Slot),
    Member(Slot),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Line<'a> {
    pub(crate) name: &'a str,
    pub(crate) held: u64,
    /// The average in thousandths, with 40 binary places.
    pub(crate) average: u128,
    pub(crate) last_used: u64,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Rescind {
    pub(crate) agent: Id,
    pub(crate) framework: Id,
    pub(crate) of: Rescinded,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Rescinded {
    Offer(Id),
    InverseOffer(Window),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TaskEvents<'a> {
    pub(crate) framework: Slot,
    pub(crate) polled: u64,
    /// The events that have not been polled, in order, or `None` if there were too many.
    #[serde(borrow)]
    pub(crate) unread: Option<Vec<TaskEvent<'a>>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct TaskEvent<'a> {
    pub(crate) task: Id,
    #[serde(borrow)]
    pub(crate) key: Key<'a>,
    pub(crate) agent: Id,
    pub(crate) reason: EndReason,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum EndReason {
    Reclaimed(ReclaimReason),
    SetEnding,
    Released,
    AgentRemoved,
}
