use std::collections::BTreeMap;

use crate::value::{Constraints, Names, Quantities, Resource, Role};

/// A consumer of resources, to [add](crate::Allocator::add_framework) or
/// [update](crate::Allocator::update_framework).
///
/// See [`Allocator::add_framework`](crate::Allocator::add_framework) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Framework {
    pub(crate) name: String,
    pub(crate) subscriptions: BTreeMap<Role, Subscription>,
    pub(crate) capabilities: Capabilities,
    pub(crate) on_request: bool,
    pub(crate) tolerates: Names,
}

impl Framework {
    /// A framework with a name that no other has, and no roles yet.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            subscriptions: BTreeMap::new(),
            capabilities: Capabilities::default(),
            on_request: false,
            tolerates: Names::default(),
        }
    }

    /// Subscribes to `role` on the default terms.
    pub fn role(self, role: Role) -> Self {
        self.subscribe(Subscription::new(role))
    }

    /// Subscribes to a role, in place of any earlier subscription to it.
    pub fn subscribe(mut self, subscription: Subscription) -> Self {
        self.subscriptions
            .insert(subscription.role.clone(), subscription);
        self
    }

    /// Drops its subscription to `role`, if it has one.
    pub fn unsubscribe(mut self, role: &Role) -> Self {
        self.subscriptions.remove(role);
        self
    }

    /// Declares something that it can handle.
    pub fn capability(mut self, capability: Capability) -> Self {
        self.capabilities.0 |= capability.bit();
        self
    }

    /// Whether it is offered only what it has [requested](crate::Allocator::request), instead of
    /// whatever is free. Off by default.
    pub fn on_request(self, on_request: bool) -> Self {
        Self { on_request, ..self }
    }

    /// The [taints](crate::Agent::taints) that it tolerates, in plain offers and in all its
    /// requests.
    pub fn tolerates(self, taints: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            tolerates: Names::new(taints),
            ..self
        }
    }
}

/// The terms on which a framework takes part in one role.
///
/// See [`Allocator::add_framework`](crate::Allocator::add_framework) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Subscription {
    pub(crate) role: Role,
    pub(crate) suppressed: bool,
    pub(crate) min_allocatable: Option<Vec<Quantities>>,
    pub(crate) constraints: Constraints,
}

impl Subscription {
    /// A subscription that takes any agent, at the allocator's minimum sizes.
    pub fn new(role: Role) -> Self {
        Self {
            role,
            suppressed: false,
            min_allocatable: None,
            constraints: Constraints::default(),
        }
    }

    /// Whether it gets no offers until it is revived.
    pub fn suppressed(self, suppressed: bool) -> Self {
        Self { suppressed, ..self }
    }

    /// Replaces [the allocator's minimum sizes](crate::Config::min_allocatable), even if empty.
    pub fn min_allocatable(self, sizes: impl IntoIterator<Item = Quantities>) -> Self {
        Self {
            min_allocatable: Some(sizes.into_iter().collect()),
            ..self
        }
    }

    /// The agents that it will take.
    pub fn constraints(self, constraints: Constraints) -> Self {
        Self {
            constraints,
            ..self
        }
    }
}

/// Something that a framework is offered only if it says that it can handle it.
///
/// See [`Allocator::add_framework`](crate::Allocator::add_framework) for an example.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Capability {
    /// Agents with `gpus`, if [`Config::filter_gpu_agents`](crate::Config::filter_gpu_agents) is
    /// on.
    Gpu,
    /// Revocable resources.
    Revocable,
    /// Shared volumes.
    Shared,
    /// Agents in another region.
    Remote,
}

impl Capability {
    fn bit(self) -> u8 {
        1 << self as u8
    }
}

/// A set of capabilities: those that a framework has, or that an agent calls for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Capabilities(u8);

impl Capabilities {
    pub(crate) const NONE: Self = Self(0);

    pub(crate) fn with(self, capability: Capability, wanted: bool) -> Self {
        Self(if wanted {
            self.0 | capability.bit()
        } else {
            self.0
        })
    }

    #[inline]
    pub(crate) fn has(self, capability: Capability) -> bool {
        self.0 & capability.bit() != 0
    }

    #[inline]
    pub(crate) fn covers(self, needed: Self) -> bool {
        needed.0 & !self.0 == 0
    }

    #[inline]
    pub(crate) fn can_use(self, item: &Resource) -> bool {
        (!item.is_revocable() || self.has(Capability::Revocable))
            && (!item.is_shared() || self.has(Capability::Shared))
    }
}
