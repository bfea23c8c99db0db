//! Holds, both those that begin in a pass and those pinned by committed advice.

use std::collections::BTreeMap;

use offerwheel::Resources;

use super::placing::{is_within, times};
use super::state::{Hold, Kept, Model, Request};
use crate::items::collect;

impl Model {
    pub(super) fn time_out_holds(&mut self) {
        let (now, timeout) = (self.now, self.settings.hold_timeout);
        for hold in self
            .holds
            .extract_if(.., |hold| hold.began + timeout <= now)
        {
            for request in self
                .requests
                .iter_mut()
                .filter(|request| request.id == hold.request)
            {
                request.spec.hold = false;
            }
        }
    }

    pub(super) fn serve_standing_holds(&mut self) {
        let mut holds = self.holds.clone();
        holds.sort_by_key(|hold| hold.pins.is_none());
        for hold in holds {
            let request = self
                .request(hold.request)
                .expect("holds end with requests")
                .clone();
            let stands = self.is_served(&request.member)
                && match hold.pins {
                    Some(pins) => self.serve_pins(&request, pins),
                    None => self
                        .pick_slots(&request)
                        .is_some_and(|s| self.serve_slots(&request, &s)),
                };
            self.holds
                .retain(|other| stands || other.request != hold.request);
        }
    }

    /// Begins a hold and serves it. False means that nothing came of it.
    pub(super) fn try_hold(&mut self, request: &Request) -> bool {
        let in_the_way = |hold: &Hold| {
            let holder = self.request(hold.request).map(|other| &other.member);
            hold.request == request.id || (hold.pins.is_none() && holder == Some(&request.member))
        };
        if self.holds.iter().any(in_the_way) {
            return false;
        }
        let Some(slots) = self.pick_slots(request) else {
            return false;
        };
        if self.serve_slots(request, &slots) {
            self.holds.push(Hold {
                request: request.id,
                began: self.now,
                pins: None,
            });
        }
        true
    }

    /// An agent for each slot picked, or nothing if the hold could never be filled.
    fn pick_slots(&self, request: &Request) -> Option<Vec<String>> {
        let (shape, needed) = (&request.spec.shape, self.batch(request));
        let mut slots = Vec::new();
        for agent in self
            .agents
            .keys()
            .filter(|agent| self.suits(request, agent))
        {
            let free = self.offerable(agent);
            let loads = (1..=needed).map_while(|tasks| times(shape, tasks));
            for (index, _) in loads
                .take_while(|all| self.agents[agent].total.contains(all))
                .enumerate()
            {
                slots.push((lack(shape, index as u64 + 1, &free), agent));
            }
        }
        slots.sort_by(|a, b| a.partial_cmp(b).expect("lacks are numbers"));

        let idle = self.idle_ledger();
        let possible = slots.len() as u64 >= needed
            && self.is_within_room(request, needed)
            && is_within(request, needed, |name| {
                idle.reach(&request.member.role, name)
            });
        possible.then(|| {
            slots
                .iter()
                .take(needed as usize)
                .map(|slot| slot.1.clone())
                .collect()
        })
    }

    /// Offers the slots or keeps what is free of them. True means that the hold stands.
    fn serve_slots(&mut self, request: &Request, slots: &[String]) -> bool {
        let filled = self.fill_all(request, slots);
        if !filled {
            self.keep(request, slots);
        }
        !filled
    }

    /// True means that the hold stands.
    fn serve_pins(&mut self, request: &Request, mut pins: Vec<String>) -> bool {
        let wants = usize::try_from(self.wants(request)).unwrap_or(usize::MAX);
        pins.retain(|agent| self.suits(request, agent));
        pins.drain(..pins.len().saturating_sub(wants));
        if !request.spec.gang {
            pins.retain(|agent| !self.fill_all(request, std::slice::from_ref(agent)));
        } else if pins.len() < wants || self.fill_all(request, &pins) {
            return false;
        }
        if pins.is_empty() || !self.tasks.iter().any(|task| task.ending) {
            return false;
        }
        self.keep(request, &pins);
        for hold in self
            .holds
            .iter_mut()
            .filter(|hold| hold.request == request.id)
        {
            hold.pins = Some(pins.clone());
        }
        true
    }

    /// Offers a task on each of `agents`, if all of them fit and quota allows it.
    fn fill_all(&mut self, request: &Request, agents: &[String]) -> bool {
        let fit = count(agents).into_iter().all(|(agent, tasks)| {
            times(&request.spec.shape, tasks)
                .is_some_and(|all| self.offerable(agent).contains(&all))
        });
        let possible = fit && self.is_within_reach(request, agents.len() as u64);
        if possible {
            agents.iter().for_each(|agent| self.fill(request, agent));
        }
        possible
    }

    fn keep(&mut self, request: &Request, agents: &[String]) {
        let Request { member, spec, .. } = request;
        for (agent, tasks) in count(agents) {
            let all = times(&spec.shape, tasks).unwrap_or_else(|| spec.shape.clone());
            let free = self.offerable(agent).intersection(&all);
            let resources = self.cut_to_reach(member, &free);
            let (request, agent, member) = (request.id, agent.to_owned(), member.clone());
            self.kept.push(Kept {
                request,
                agent,
                member,
                resources,
            });
        }
    }
}

/// The largest fraction of one task's amount that `free` is short of for `tasks` tasks.
fn lack(shape: &Resources, tasks: u64, free: &Resources) -> f64 {
    let all = times(shape, tasks).expect("the slot exists");
    let fractions = shape.iter().zip(all.iter()).map(|(one, needed)| {
        let there = free
            .intersection(&collect([needed.clone()]))
            .amount(needed.name());
        let missing = needed.amount().as_thousandths() - there.as_thousandths();
        missing as f64 / one.amount().as_thousandths() as f64
    });
    fractions.fold(0.0, f64::max)
}

fn count(agents: &[String]) -> BTreeMap<&str, u64> {
    let mut counts = BTreeMap::new();
    for agent in agents {
        *counts.entry(agent.as_str()).or_default() += 1;
    }
    counts
}
