//! Offers, and the fills by which they serve requests.

use std::num::NonZeroU64;
use std::sync::Arc;

use smallvec::SmallVec;

use super::request::{Origin, RequestIx};
use super::task::Task;
use crate::value::{
    AgentId, Amount, DeviceAmounts, DeviceIds, Devices, FrameworkId, Handle, Key, Lot, OfferId,
    Resources, Role, Span,
};

/// Resources of one agent, lent to one subscription until it answers.
///
/// Dropping this value does not answer it.
///
/// See [`Allocator::allocate`](crate::Allocator::allocate) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    pub(crate) id: OfferId,
    pub(crate) agent: AgentId,
    pub(crate) framework: FrameworkId,
    pub(crate) role: Role,
    pub(crate) resources: Resources,
    /// Shared with the allocator's record. A plain offer has none.
    pub(crate) fills: Option<Arc<Fills>>,
    /// The agent's devices, and how much of each is offered. Only a plain offer has this.
    pub(crate) devices: Option<Box<(Arc<Devices>, DeviceAmounts)>>,
}

impl Offer {
    /// The id by which to accept or decline it.
    pub fn id(&self) -> OfferId {
        self.id
    }

    /// The agent that has the resources.
    pub fn agent(&self) -> AgentId {
        self.agent
    }

    /// The framework that the resources are lent to.
    pub fn framework(&self) -> FrameworkId {
        self.framework
    }

    /// The role that the resources count towards.
    pub fn role(&self) -> &Role {
        &self.role
    }

    /// What is lent. With fills, that includes what their tasks need of the
    /// [pool](crate::Allocator::set_pool).
    pub fn resources(&self) -> &Resources {
        &self.resources
    }

    /// The requests that it serves, the oldest first. A plain offer has none.
    pub fn fills(&self) -> &[Fill] {
        self.fills.as_deref().map_or(&[], |fills| fills)
    }

    /// What a plain offer has of each device: its name, its id and the amount. The devices of
    /// requested tasks are in their [`Fill`].
    pub fn devices(&self) -> impl Iterator<Item = (&str, String, Amount)> {
        self.devices
            .as_deref()
            .into_iter()
            .flat_map(|(devices, amounts)| devices.each(amounts))
    }
}

pub(crate) type Fills = SmallVec<[Fill; 1]>;

/// The part of an offer that serves one request, or one part of it.
///
/// See [`Allocator::request`](crate::Allocator::request) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fill {
    pub(crate) handle: Handle<RequestIx>,
    /// The position of the part in its request.
    pub(crate) part: u8,
    pub(crate) origin: Arc<Origin>,
    pub(crate) count: u64,
    /// How many of the `count` tasks their gang cannot start without.
    pub(crate) in_gang: u32,
    pub(crate) gang_size: Option<NonZeroU64>,
    /// How long a hold waited for these tasks. Fairness does not end them until they have run as
    /// long.
    pub(crate) shield: Option<Span>,
    /// What each task has of its agent's devices, if they use any.
    pub(crate) devices: Option<Box<(Arc<Devices>, Vec<DeviceAmounts>)>>,
}

impl Fill {
    /// The request's key.
    pub fn request(&self) -> &Key {
        &self.origin.request
    }

    /// The part's name, if the request has parts.
    pub fn part(&self) -> Option<&Key> {
        self.origin.part.as_ref()
    }

    /// Which of the request's [alternatives](crate::Request::alternatives) it serves, counting from
    /// 0.
    pub fn alternative(&self) -> Option<usize> {
        self.origin.alternative.map(Into::into)
    }

    /// How many of its tasks the offer has room for.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// For a gang, how many of its tasks were on offer once this one was made, over all agents.
    /// If the offers at hand add up to fewer, one has ended, and its tasks are wanted again.
    /// Tasks by which an elastic gang grows have none.
    pub fn gang_size(&self) -> Option<u64> {
        self.gang_size.map(NonZeroU64::get)
    }

    /// The devices of each of its tasks, or nothing if they use none. Tasks that name no devices
    /// get these, in the order that they are launched.
    pub fn devices(&self) -> impl Iterator<Item = DeviceIds> {
        let all = self.devices.as_deref().into_iter();
        all.flat_map(|(devices, tasks)| tasks.iter().map(|amounts| devices.ids(amounts)))
    }

    pub(crate) fn device_amounts(&self) -> &[DeviceAmounts] {
        self.devices.as_deref().map_or(&[], |(_, tasks)| tasks)
    }

    /// What all its tasks have of the pool.
    #[inline]
    pub(crate) fn pooled(&self) -> Resources {
        self.origin.split.pooled.times(self.count)
    }

    /// What all its tasks have of their agent.
    pub(crate) fn lot(&self) -> Lot {
        let mut devices = DeviceAmounts::NONE;
        self.device_amounts()
            .iter()
            .for_each(|own| devices.add(own));
        Lot {
            resources: self.origin.split.local.times(self.count),
            devices,
        }
    }

    /// What one of its tasks needs.
    pub fn resources(&self) -> &Resources {
        &self.origin.shape
    }

    /// One of its tasks, named `key` and ready to [launch](crate::Accept::launch).
    pub fn task(&self, key: impl Into<Key>) -> Task {
        Task {
            request: Some(self.origin.request.clone()),
            part: self.origin.part.clone(),
            ..Task::new(key, self.origin.shape.clone())
        }
    }
}
