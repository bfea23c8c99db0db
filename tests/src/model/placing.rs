//! Where a requested task may go, and what offering it does.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use offerwheel::Time;

use super::batch::Batch;
use super::room::{Need, Room};
use super::state::{Fill, Model, Request};
use crate::call::SpreadSpec;
use crate::fact::Amounts;
use crate::items::plus;

/// What each agent has to give. One that is left out has nothing.
pub(super) type Space = BTreeMap<String, Room>;

/// The place of one task.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Slot {
    pub(super) part: usize,
    pub(super) agent: String,
    /// Its devices, where the allocator has told them.
    pub(super) pick: Option<Amounts>,
}

impl Slot {
    pub(super) fn new(part: usize, agent: &str) -> Self {
        let agent = agent.to_owned();
        Self {
            part,
            agent,
            pick: None,
        }
    }
}

pub(super) fn count(slots: &[Slot], part: usize) -> u64 {
    slots.iter().filter(|slot| slot.part == part).count() as u64
}

impl Request {
    /// Whether each agent's `room` holds all its slots.
    pub(super) fn fits(&self, slots: &[Slot], room: impl Fn(&str) -> Room) -> bool {
        let need = |slot: &Slot| Need {
            pick: slot.pick.clone(),
            ..self.need(slot.part)
        };
        BTreeSet::from_iter(slots.iter().map(|slot| &slot.agent))
            .into_iter()
            .all(|agent| {
                let room = room(agent);
                let here = || slots.iter().filter(|slot| slot.agent == *agent);
                let left = here().try_fold(room.resources.clone(), |left, it| {
                    left.checked_sub(self.shape(it.part))
                });
                left.is_some() && room.can_lay(&Vec::from_iter(here().map(need)))
            })
    }
}

impl Model {
    pub(super) fn suits(&self, request: &Request, part: usize, agent: &str) -> bool {
        self.suits_from(request, part, agent, self.now)
    }

    pub(super) fn suits_from(
        &self,
        request: &Request,
        part: usize,
        agent: &str,
        start: Time,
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
        let member = &request.member;
        let shape = request.shape(part);
        let record = &self.agents[agent];
        record.active
            && !shape.is_empty()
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
        let spec = &request.spec;
        let attributes = &self.agents[agent].attributes;
        let mut constraints = spec.constraints.iter().chain(&spec.parts[part].constraints);
        let spread = spec.spread.iter().map(|spread| &spread.attribute);
        constraints.all(|each| each.admits(attributes))
            && (spec.within.iter().chain(spread)).all(|name| attributes.get(name).is_some())
    }

    /// Whether the slots, with the tasks that are placed, keep to `within` and `at_most`.
    pub(super) fn keeps_to_domains(&self, request: &Request, slots: &[Slot]) -> bool {
        let is_within = |attribute: &String| {
            let placed = self
                .count_by_domain(self.placed(request, true), attribute)
                .into_iter();
            let most = placed.min_by_key(|&(value, tasks)| (Reverse(tasks), value));
            let mut values = slots.iter().map(|slot| self.domain(&slot.agent, attribute));
            let home = most.map(|(value, _)| value).or_else(|| values.next()?);
            values.all(|value| value == home)
        };
        let is_thin = |spread: &SpreadSpec| {
            let tasks = self.tasks_by_domain(request, slots, &spread.attribute);
            let mut used = slots
                .iter()
                .filter_map(|slot| self.domain(&slot.agent, &spread.attribute));
            used.all(|value| spread.at_most.is_none_or(|most| tasks[value] <= most))
        };
        request.spec.within.iter().all(is_within) && request.spec.spread.iter().all(is_thin)
    }

    /// How many of the tasks that count in the request's `spread`, and of `more`, lie in each domain.
    pub(super) fn tasks_by_domain(
        &self,
        request: &Request,
        more: &[Slot],
        attribute: &str,
    ) -> BTreeMap<&str, u64> {
        let mut agents = self.placed(request, false);
        agents.extend(more.iter().map(|slot| &*slot.agent));
        self.count_by_domain(agents, attribute)
    }

    fn count_by_domain(&self, agents: Vec<&str>, attribute: &str) -> BTreeMap<&str, u64> {
        let mut counts = BTreeMap::new();
        for value in agents
            .into_iter()
            .filter_map(|agent| self.domain(agent, attribute))
        {
            *counts.entry(value).or_default() += 1;
        }
        counts
    }

    pub(super) fn domain(&self, agent: &str, attribute: &str) -> Option<&str> {
        self.agents[agent].attributes.get(attribute)
    }

    pub(super) fn free_space(&self) -> Space {
        self.agents
            .keys()
            .map(|agent| (agent.clone(), self.room(agent)))
            .collect()
    }

    pub(super) fn whole_space(&self) -> Space {
        self.agents
            .keys()
            .map(|agent| (agent.clone(), self.idle_room(agent)))
            .collect()
    }

    /// Whether the batch has a legal layout in `space`, if it starts then. Quota has no say.
    pub(super) fn has_layout(&self, batch: &Batch, space: &Space, start: Time) -> bool {
        // Each lot's places, an agent once for each task that fits there.
        let mut places = Vec::new();
        for lot in &batch.lots {
            let mut own = Vec::new();
            for (agent, room) in space {
                let tasks = room.count(&batch.request, lot.part, lot.tasks);
                if tasks > 0 && self.suits_from(&batch.request, lot.part, agent, start) {
                    own.extend((0..tasks).map(|_| Slot::new(lot.part, agent)));
                }
            }
            if (own.len() as u64) < lot.tasks {
                return false;
            }
            places.append(&mut own);
        }
        self.can_complete(batch, space, &places, &mut Vec::new())
    }

    /// Tries every way to add some of `places` to `slots`.
    fn can_complete(
        &self,
        batch: &Batch,
        space: &Space,
        places: &[Slot],
        slots: &mut Vec<Slot>,
    ) -> bool {
        let Some(lot) = batch
            .lots
            .iter()
            .find(|lot| count(slots, lot.part) < lot.tasks)
        else {
            return true;
        };
        let is_new = |&at: &usize| at == 0 || places[at] != places[at - 1];
        (0..places.len())
            .filter(is_new)
            .filter(|&at| places[at].part == lot.part)
            .any(|at| {
                slots.push(places[at].clone());
                let is_found = batch.request.fits(slots, |agent| space[agent].clone())
                    && self.keeps_to_domains(&batch.request, slots)
                    && self.can_complete(batch, space, &places[at + 1..], slots);
                slots.pop();
                is_found
            })
    }

    /// Whether the batch could start now in `space`. One that does not spare the guarantees has
    /// only the tainted agents.
    pub(super) fn can_start(
        &self,
        batch: &Batch,
        mut space: Space,
        spares_guarantees: bool,
    ) -> bool {
        space.retain(|agent, _| spares_guarantees || self.is_tainted(agent));
        self.has_layout(batch, &space, self.now)
    }

    /// Offers a task in each of `slots`.
    pub(super) fn fill(&mut self, batch: &Batch, slots: &[Slot]) {
        let request = &batch.request;
        let shield = self.end_hold_with(request, slots);
        for known in self
            .requests
            .iter_mut()
            .filter(|it| it.family() == request.family())
        {
            known.filled = Some(self.now);
        }
        let mut slots = slots.to_vec();
        slots.sort_by_key(|slot| self.is_tainted(&slot.agent));
        for Slot { part, agent, pick } in &slots {
            self.note(request.alternative > Some(0), "later_alternative");
            let devices = pick.clone().unwrap_or_default();
            self.note(
                !devices.is_empty() && request.need(*part).choice.is_some(),
                "devices_chosen",
            );
            let offer = self.give(&request.member, agent, request.shape(*part), &devices);
            offer
                .promised
                .extend(pick.is_none().then(|| request.need(*part)));
            offer.pooled = plus(&offer.pooled, &request.shapes[*part].pooled);
            let fill = offer.fills.entry((request.id, *part)).or_insert(Fill {
                key: request.spec.key,
                part: batch.part(*part).name,
                shape: request.shapes[*part].clone(),
                priority: request.spec.priority,
                duration: request.spec.duration,
                protected: request.spec.protected,
                shield,
                count: 0,
                of_gang: 0,
                gang_size: None,
                alternative: request.alternative,
                devices: Vec::new(),
            });
            fill.devices
                .extend((!devices.is_empty()).then_some(devices));
            fill.count += 1;
            if batch.gang_size.is_some() {
                fill.of_gang += 1;
                fill.gang_size = batch.gang_size;
            }
        }
    }
}
