//! The bounds on every input. Past one, a call is refused with
//! [`LimitExceeded`](crate::ErrorKind::LimitExceeded) unless noted otherwise. A later release may
//! widen a bound, but will not narrow one.
//!
//! ```
//! # use offerwheel::*;
//! let name = "a".repeat(limits::MAX_NAME_BYTES + 1);
//! let refusal = Allocator::default().add_framework(Framework::new(name)).unwrap_err();
//! assert_eq!(refusal.kind(), ErrorKind::LimitExceeded);
//! ```

use std::time::Duration;

use super::amount::Amount;

/// The longest name, role, key, label, set item, attribute or regular expression, in bytes.
pub const MAX_NAME_BYTES: usize = 1024;

/// The most parts in a role's path.
pub const MAX_ROLE_DEPTH: usize = 64;

/// The most items in one [`Resources`](crate::Resources) or [`Quantities`](crate::Quantities).
pub const MAX_RESOURCE_ITEMS: usize = 4096;

/// The most ranges, or set items, in one resource.
pub const MAX_RANGES_OR_SET_ITEMS: usize = 65_536;

/// The most resource names in use at once, over the whole cluster.
pub const MAX_RESOURCE_NAMES: usize = 4096;

/// The largest amount, 10<sup>15</sup> units. It also bounds the cluster's total of one name, and
/// the sum of all guarantees for it.
pub const MAX_AMOUNT: Amount = Amount::MAX;

/// The most attributes of one agent.
pub const MAX_ATTRIBUTES: usize = 1024;

/// The most heap that one compiled regular expression may take.
pub const MAX_REGEX_BYTES: usize = 256 * 1024;

/// The most groups in one [`Constraints`](crate::Constraints).
pub const MAX_CONSTRAINT_GROUPS: usize = 256;

/// The most tests in one group of constraints.
pub const MAX_TESTS_PER_GROUP: usize = 64;

/// The most tasks that one call may bring, be it `accept` or `add_agent`.
pub const MAX_TASKS_PER_ACCEPT: usize = 65_536;

/// The most operations in one call.
pub const MAX_OPERATIONS: usize = 1024;

/// How many requested tasks a cycle places before it stops giving turns. Nothing is refused: the
/// next cycle goes on, and [`next_wake`](crate::Allocator::next_wake) asks for it at once.
pub const MAX_TASKS_PER_CYCLE: u64 = 4_000_000;

/// The most requested tasks, or gangs, that one call of [`reclaim`](crate::Allocator::reclaim)
/// finds room for. Nothing is refused: once its advice is committed to, the next call goes on.
pub const MAX_TASKS_PER_RECLAIM: u64 = 10_000;

/// After looking at so many agents and tasks, [`reclaim`](crate::Allocator::reclaim) tries no
/// further request, unless that lies within a guarantee and there is no advice yet. Nothing is
/// refused.
pub const MAX_RECLAIM_WORK: u64 = 10_000_000;

/// The most tasks in a gang, over all its parts.
pub const MAX_GANG_SIZE: u64 = 1_000_000;

/// The most parts of one request.
pub const MAX_PARTS: usize = 64;

/// The most taints of an agent, tolerations of a framework or a request, or attributes in `near`.
pub const MAX_NAMES: usize = 64;

/// How many choices the search for a packing of several parts makes beyond its first try. Nothing
/// is refused: the gang waits until something changes.
pub const MAX_PACKING_STEPS: usize = 10_000;

/// How many suitable agents a hold compares when it searches the cluster, plus four for each task
/// of its batch. Nothing is refused: it looks at all agents if those offer no start, or if it has a
/// topology.
pub(crate) const MAX_HOLD_SEARCH: usize = 1024;

/// How many changed agents the holds of one cycle examine in all for a sooner start, the oldest
/// hold first. A hold that can start at once does so all the same.
pub(crate) const MAX_HOLD_LOOKS: usize = 4096;

/// How many batches ahead of a request [`explain_request`](crate::Allocator::explain_request)
/// books, to tell when it will start. Past that, the start is only the earliest possible.
pub const MAX_ESTIMATE_BOOKINGS: usize = 256;

/// How many agents [`explain_request`](crate::Allocator::explain_request) examines to tell when a
/// request will start. Past that, the start is only the earliest possible.
pub(crate) const MAX_ESTIMATE_AGENTS: u64 = 32_768;

/// The most alternatives of one request.
pub const MAX_ALTERNATIVES: usize = 16;

/// The most devices that one agent lists. An amount that it does not list, and that would make
/// more, stays a plain one.
pub const MAX_DEVICES: usize = 256;

/// The most offers that one call of [`accept_all`](crate::Allocator::accept_all) or
/// [`launch`](crate::Allocator::launch) answers.
pub const MAX_ACCEPTS_PER_CALL: usize = 131_072;

/// The most tasks that one [`launch`](crate::Allocator::launch) makes, which is the largest gang.
/// [`MAX_TASKS_PER_ACCEPT`] of them may come from one offer.
pub const MAX_TASKS_PER_LAUNCH: usize = MAX_GANG_SIZE as usize;

/// The most events about its tasks that wait for one framework. Nothing is refused: past it, one
/// [`TaskEventsLost`](crate::Event::TaskEventsLost) takes their place.
pub const MAX_UNREAD_TASK_EVENTS: usize = 8192;

/// The most roles in one [`Policy`](crate::Policy).
pub const MAX_POLICY_ROLES: usize = 131_072;

/// How many roles without members of their own keep their past use. Beyond it the smallest pass
/// theirs to their parents, until three quarters are left.
pub const MAX_PAST_ROLES: usize = 4096;

/// The most filters that one subscription keeps on one agent. When another is set past
/// it, the filter that ends first makes way.
pub const MAX_FILTERS_PER_AGENT: usize = 16;

/// The longest refusal, 365 days. A longer one is shortened to it.
pub const MAX_REFUSAL: Duration = Duration::from_secs(365 * 24 * 3600);

/// The longest duration of a task, 36,500 days. A longer half-life is shortened to it.
pub const MAX_DURATION: Duration = Duration::from_secs(36_500 * 24 * 3600);

/// How long the rest of an accepted offer, or an offer that timed out, is refused by default.
pub const DEFAULT_REFUSAL: Duration = Duration::from_secs(5);

/// The smallest weight. Below it, the error is [`InvalidWeight`](crate::ErrorKind::InvalidWeight).
pub const MIN_WEIGHT: f64 = 1e-6;

/// The largest weight. Above it, the error is [`InvalidWeight`](crate::ErrorKind::InvalidWeight).
pub const MAX_WEIGHT: f64 = 1e9;
