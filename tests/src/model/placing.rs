//! Which agents suit a requested task, and what offering it does.

use std::collections::BTreeMap;

use offerwheel::Resources;

use super::batch::Batch;
use super::state::{Fill, Model, Request};
use super::time::Moment;
use crate::items::{amount, scalars};

/// The place of one task.
#[derive(Clone, Debug)]
pub(super) struct Slot {
    pub(super) part: usize,
    pub(super) agent: String,
}

impl Slot {
    pub(super) fn new(part: usize, agent: &str) -> Self {
        let agent = agent.to_owned();
        Self { part, agent }
    }
}

impl Request {
    /// The shapes of the tasks that `slots` put on each agent.
    pub(super) fn shapes<'a>(&'a self, slots: &'a [Slot]) -> BTreeMap<&'a str, Vec<&'a Resources>> {
        let mut shapes = BTreeMap::<_, Vec<_>>::new();
        for Slot { part, agent } in slots {
            shapes.entry(&**agent).or_default().push(self.shape(*part));
        }
        shapes
    }

    /// Whether each agent's `pool` contains all its slots.
    pub(super) fn fits(&self, slots: &[Slot], pool: impl Fn(&str) -> Resources) -> bool {
        self.shapes(slots).iter().all(|(agent, shapes)| {
            (shapes
                .iter()
                .try_fold(pool(agent), |left, s| left.checked_sub(s)))
            .is_some()
        })
    }
}

impl Model {
    pub(super) fn suits(&self, request: &Request, part: usize, agent: &str) -> bool {
        self.suits_from(request, part, agent, self.at_once())
    }

    pub(super) fn suits_from(
        &self,
        request: &Request,
        part: usize,
        agent: &str,
        start: Moment,
    ) -> bool {
        self.suits_but_for_filters(request, part, agent)
            && !self.meets_window(request, agent, start)
            && !self.is_filtered(&request.member, agent, request.shape(part))
    }

    pub(super) fn suits_but_for_filters(
        &self,
        request: &Request,
        part: usize,
        agent: &str,
    ) -> bool {
        let (member, shape) = (&request.member, request.shape(part));
        let record = &self.agents[agent];
        record.active
            && self.passes_constraints(member, agent)
            && self.passes_own_constraints(request, part, agent)
            && self.tolerates(member, &request.spec.tolerates, agent)
            && self.is_capable_of_agent(member, agent)
            && (shape.iter()).all(|item| self.is_capable_of_item(member, item))
            && record.total.contains(shape)
    }

    /// `within` and `spread` are constraints too, in that the agent must have their attributes.
    pub(super) fn passes_own_constraints(
        &self,
        request: &Request,
        part: usize,
        agent: &str,
    ) -> bool {
        let (spec, attributes) = (&request.spec, &self.agents[agent].attributes);
        let mut constraints = spec.constraints.iter().chain(&spec.parts[part].constraints);
        let spread = spec.spread.iter().map(|spread| &spread.attribute);
        constraints.all(|each| each.admits(attributes))
            && (spec.within.iter().chain(spread)).all(|name| attributes.get(name).is_some())
    }

    /// Whether a task of this shape goes to the agent only when no other will do.
    pub(super) fn avoids(&self, shape: &Resources, agent: &str) -> bool {
        let has = |all: &Resources, name: &str| all.iter().any(|item| item.name() == name);
        let total = &self.agents[agent].total;
        (self.settings.avoid_unused.iter()).any(|name| has(total, name) && !has(shape, name))
    }

    /// Offers a task in each of `slots`.
    pub(super) fn fill(&mut self, batch: &Batch, slots: &[Slot]) {
        self.lend_kept_quota(self.end_of(batch), |model| model.offer_slots(batch, slots));
        for Slot { agent, .. } in slots {
            if batch.request.spec.duration.is_some() && self.set_aside.contains_key(agent) {
                self.set_aside_anew(agent);
            }
        }
        self.end_idle_holds();
    }

    fn offer_slots(&mut self, batch: &Batch, slots: &[Slot]) {
        let request = &batch.request;
        let gang_size = self.on_offer(request) + slots.len() as u64;
        let mut slots = slots.to_vec();
        slots.sort_by_key(|slot| self.is_tainted(&slot.agent));
        for Slot { part, agent } in &slots {
            let offer = self.give(&request.member, agent, request.shape(*part));
            let fill = offer.fills.entry((request.id, *part)).or_insert(Fill {
                key: request.spec.key,
                part: batch.part(*part).name,
                shape: request.shape(*part).clone(),
                priority: request.spec.priority,
                duration: request.spec.duration,
                count: 0,
                of_gang: 0,
                gang_size: None,
            });
            fill.count += 1;
            if batch.is_missing {
                fill.of_gang += 1;
                fill.gang_size = Some(gang_size);
            }
        }
    }

    /// The active agents by load, the highest or the lowest first, and then by name.
    pub(super) fn by_load(&self, highest_first: bool) -> Vec<String> {
        let sign = if highest_first { -1.0 } else { 1.0 };
        let mut agents: Vec<_> = self
            .active_agents()
            .map(|a| (sign * self.load(a, &self.free(a)), a))
            .collect();
        agents.sort_by(|a, b| a.partial_cmp(b).expect("loads are numbers"));
        agents.into_iter().map(|(_, agent)| agent.clone()).collect()
    }

    /// The load of an agent that has so much free.
    pub(super) fn load(&self, agent: &str, free: &Resources) -> f64 {
        let unshared = |all: &Resources| scalars(all.iter().filter(|item| !item.is_shared()));
        let free = unshared(free);
        let fractions = unshared(&self.agents[agent].total)
            .into_iter()
            .map(|(name, total)| (total - amount(&free, &name)) as f64 / total as f64);
        fractions.fold(0.0, f64::max)
    }
}
