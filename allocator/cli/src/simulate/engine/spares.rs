//! Offers that frameworks keep for their next jobs while nobody waits.
//!
//! A framework that wakes is offered every free node. In a large, idle cluster it would decline
//! thousands of offers for each job.

use std::collections::BTreeMap;
use std::mem;
use std::time::Duration;

use offerwheel::{AgentOrder, Offer};

use super::world::World;
use crate::simulate::model::Scenario;

/// With fewer nodes than this, declining them all costs little, and no offers are kept.
const LARGE_CLUSTER: usize = 256;

const MAX_FOR_A_ROLE: usize = 64;

#[derive(Debug)]
pub(super) struct Spares {
    are_kept: bool,
    by_role: BTreeMap<usize, Vec<Offer>>,
}

impl Spares {
    /// Offers are kept only if agents come in a shuffled order, since only then is any free node as
    /// good a choice as another.
    pub(super) fn new(
        Scenario {
            cluster, policy, ..
        }: &Scenario,
    ) -> Self {
        Self {
            are_kept: cluster.nodes.len() >= LARGE_CLUSTER
                && matches!(
                    policy.settings.agent_order.unwrap_or_default(),
                    AgentOrder::LeastWaste | AgentOrder::Shuffled
                ),
            by_role: BTreeMap::new(),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.by_role.is_empty()
    }

    pub(super) fn keep_or_decline(
        &mut self,
        world: &mut World<'_>,
        role: usize,
        offer: &Offer,
    ) -> offerwheel::Result<()> {
        if self.are_kept && world.backlog.len() == 0 {
            let kept = self.by_role.entry(role).or_default();
            if kept.len() < MAX_FOR_A_ROLE {
                kept.push(offer.clone());
                return Ok(());
            }
        }
        decline(world, offer)
    }

    pub(super) fn take(&mut self, role: usize) -> Vec<Offer> {
        self.by_role.remove(&role).unwrap_or_default()
    }

    pub(super) fn decline_all(&mut self, world: &mut World<'_>) -> offerwheel::Result<()> {
        let mut offers = mem::take(&mut self.by_role).into_values().flatten();
        offers.try_for_each(|offer| decline(world, &offer))
    }
}

fn decline(world: &mut World<'_>, offer: &Offer) -> offerwheel::Result<()> {
    world
        .allocator
        .decline(offer.id(), Duration::ZERO, world.now())
}
