//! Reclaim: the conditions that advice must meet, and what committing to it does.
//!
//! The rules leave a choice among sets of victims, so the model judges advice and gives none.

use std::collections::BTreeSet;

use offerwheel::{ErrorKind, Role, Time};

use super::batch::Batch;
use super::placing::Slot;
use super::state::{Hold, Model, Node, Request, RequestId, Task, lineage};
use super::{Outcome, require};
use crate::call::Member;
use crate::items::{amount, firm_amounts};

/// A piece of advice, with names in place of ids.
#[derive(Clone, Debug)]
pub(crate) struct AdviceSpec {
    pub(crate) member: Member,
    pub(crate) id: RequestId,
    pub(crate) placements: Vec<PlacementSpec>,
}

#[derive(Clone, Debug)]
pub(crate) struct PlacementSpec {
    pub(crate) agent: String,
    pub(crate) count: u64,
    pub(crate) victims: Vec<u64>,
}

impl AdviceSpec {
    pub(crate) fn victims(&self) -> impl Iterator<Item = u64> {
        self.placements
            .iter()
            .flat_map(|placement| placement.victims.iter().copied())
    }

    /// An agent for each task.
    fn pins(&self) -> impl Iterator<Item = &String> {
        self.placements
            .iter()
            .flat_map(|p| std::iter::repeat_n(&p.agent, p.count as usize))
    }
}

impl Model {
    pub(crate) fn commit(&mut self, advice: &AdviceSpec, now: Time) -> Outcome {
        let request = self.request(advice.id).ok_or(ErrorKind::StaleAdvice)?;
        let (id, tasks, wants) = (
            request.id,
            advice.pins().count() as u64,
            self.wants(request),
        );
        let is_running = |key| self.task(key).is_some_and(|task| !task.ending);
        let is_open = |agent: &String| {
            self.agents.contains_key(agent) && self.suits_but_for_filters(request, 0, agent)
        };
        require(
            (tasks == wants || (tasks < wants && !request.spec.gang))
                && request.spec.takes_advice()
                && self.is_served(&request.member)
                && advice.victims().all(is_running)
                && advice.pins().all(is_open),
            ErrorKind::StaleAdvice,
        )?;

        self.now = self.now.max(now);
        for task in &mut self.tasks {
            task.ending |= advice.victims().any(|key| key == task.spec.key);
        }
        self.rescind(|offer| offer.fills.is_empty() && advice.pins().any(|a| *a == offer.agent));
        let earlier = self
            .holds
            .extract_if(.., |hold| hold.request == id)
            .find_map(|h| h.pins);
        let pins = earlier
            .into_iter()
            .flatten()
            .chain(advice.pins().cloned())
            .collect();
        self.holds.push(Hold::new(id, self.now, Some(pins)));
        self.tidy();
        Ok(())
    }

    pub(super) fn set_ending(&mut self, key: u64, ending: bool) -> Outcome {
        let task = self.tasks.iter_mut().find(|task| task.spec.key == key);
        task.ok_or(ErrorKind::UnknownTask)?.ending = ending;
        Ok(())
    }

    /// Checks all that one call of `reclaim` advised.
    pub(crate) fn judge(&self, all: &[AdviceSpec], now: Time) -> Result<(), String> {
        let ahead = self.look_ahead(now);
        let victims: Vec<u64> = all.iter().flat_map(AdviceSpec::victims).collect();
        let distinct = BTreeSet::from_iter(victims.iter().copied());
        ensure(distinct.len() == victims.len(), "a task is named twice")?;
        all.iter()
            .try_for_each(|advice| ahead.judge_victims(advice))?;

        let mut after = ahead.without(&victims);
        for advice in all {
            let request = ahead.request(advice.id).ok_or("the request is unknown")?;
            let (tasks, wants) = (advice.pins().count() as u64, ahead.wants(request));
            ensure(
                ahead.is_served(&request.member),
                "the requester is not served",
            )?;
            ensure(
                request.spec.takes_advice(),
                "reclaim cannot plan for the request",
            )?;
            ensure(
                (1..=wants).contains(&tasks),
                "the request does not want that many",
            )?;
            ensure(
                !request.spec.gang || tasks == wants,
                "part of a gang is placed",
            )?;
            ensure(after.place(request, advice), "the victims do not make room")?;
        }
        ahead.judge_guarantees(all, &after)?;

        // Shares depend on the order of the steps, which advice does not show. Nor does it show
        // the steps that need no victim.
        let has_room = |r: &Request| {
            let fits = |part| ahead.agents.keys().any(|agent| ahead.fits(r, part, agent));
            ahead.wants(r) > 0 && r.parts().any(fits)
        };
        match all {
            [only] if only.pins().count() == 1 && !ahead.requests.iter().any(has_room) => {
                ahead.judge_step(only, &after)
            }
            _ => Ok(()),
        }
    }

    fn look_ahead(&self, now: Time) -> Model {
        let mut ahead = self.clone();
        ahead.tasks.retain(|task| !task.ending);
        ahead.rescind(|offer| offer.fills.is_empty());
        ahead.tidy();
        for framework in ahead.frameworks.values_mut().filter(|f| !f.spec.on_request) {
            framework.active = false;
        }
        ahead.allocate(now.max(self.now));
        ahead
    }

    fn judge_victims(&self, advice: &AdviceSpec) -> Result<(), String> {
        for key in advice.victims() {
            let victim = self
                .task(key)
                .ok_or("a victim is unknown or already ending")?;
            ensure(!victim.spec.protected, "a victim is not preemptible")?;
            ensure(
                victim.member != advice.member,
                "the requester is its own victim",
            )?;
            let group = self.group(victim);
            let is_named = |task: &&Task| advice.victims().any(|key| key == task.spec.key);
            ensure(group.iter().all(is_named), "part of a group is named")?;
            let is_there = |task: &&Task| advice.pins().any(|agent| *agent == task.agent);
            ensure(group.iter().any(is_there), "a victim is on another agent")?;
        }
        Ok(())
    }

    /// No role may end under its guarantee in what it gave up, unless it asked for that itself.
    fn judge_guarantees(&self, all: &[AdviceSpec], after: &Model) -> Result<(), String> {
        let ledger = self.ledger();
        let asks = |role: &Role, name: &String| {
            let mut requests = all.iter().filter_map(|advice| self.request(advice.id));
            requests.any(|r| {
                role.contains(&r.member.role) && firm_amounts(r.shape(0)).contains_key(name)
            })
        };
        for victim in all
            .iter()
            .flat_map(AdviceSpec::victims)
            .filter_map(|key| self.task(key))
        {
            for role in lineage(&victim.member.role) {
                let left = after.consumed(&role);
                let is_met = |name: &String| {
                    asks(&role, name) || amount(&left, name) >= ledger.guarantee(&role, name)
                };
                let given_up = firm_amounts(&victim.spec.resources);
                ensure(
                    given_up.keys().all(is_met),
                    "a role is left under its guarantee",
                )?;
            }
        }
        Ok(())
    }

    /// Each victim of a single step needs a reason, and must be needed.
    fn judge_step(&self, advice: &AdviceSpec, after: &Model) -> Result<(), String> {
        let request = self.request(advice.id).ok_or("the request is unknown")?;
        for victim in advice.victims().filter_map(|key| self.task(key)) {
            let paths = Node::path(&request.member)
                .into_iter()
                .zip(Node::path(&victim.member));
            let (ours, theirs) = paths
                .into_iter()
                .find(|(a, b)| a != b)
                .ok_or("one member")?;
            let fair = self.plain_share(&ours) < self.plain_share(&theirs)
                && after.plain_share(&ours) <= after.plain_share(&theirs);
            ensure(
                fair || self.is_guaranteed(request, &ours),
                "a victim is named for no reason",
            )?;

            let spared: Vec<u64> = self
                .group(victim)
                .iter()
                .map(|task| task.spec.key)
                .collect();
            let others: Vec<u64> = advice
                .victims()
                .filter(|key| !spared.contains(key))
                .collect();
            ensure(
                !self.without(&others).place(request, advice),
                "a victim is not needed",
            )?;
        }
        Ok(())
    }

    fn is_guaranteed(&self, request: &Request, branch: &Node) -> bool {
        let Node::Role(branch) = branch else {
            return false;
        };
        let ledger = self.ledger();
        let within = || lineage(&request.member.role).filter(|role| branch.contains(role));
        let mut names = firm_amounts(request.shape(0));
        names.retain(|name, _| within().any(|role| ledger.guarantee(&role, name) > 0));
        let claim = |name: &str| {
            within()
                .map(|role| ledger.owed_to_itself(&role, name))
                .sum()
        };
        !names.is_empty() && names.iter().all(|(name, needed)| *needed <= claim(name))
    }

    /// Offers the advised tasks, and tells whether they fitted.
    fn place(&mut self, request: &Request, advice: &AdviceSpec) -> bool {
        let batch = Batch::single(request, 0);
        advice.pins().all(|agent| {
            self.suits(request, 0, agent) && self.fill_all(&batch, &[Slot::new(0, agent)])
        })
    }

    fn without(&self, victims: &[u64]) -> Model {
        let mut model = self.clone();
        model.tasks.retain(|task| !victims.contains(&task.spec.key));
        model
    }

    /// The tasks that end together with `task`, itself included.
    fn group(&self, task: &Task) -> Vec<&Task> {
        let together = |other: &&Task| match task.spec.group {
            None => other.spec.key == task.spec.key,
            group => other.spec.group == group && other.member.framework == task.member.framework,
        };
        self.tasks.iter().filter(together).collect()
    }

    fn task(&self, key: u64) -> Option<&Task> {
        self.tasks.iter().find(|task| task.spec.key == key)
    }
}

fn ensure(condition: bool, otherwise: &str) -> Result<(), String> {
    if condition {
        Ok(())
    } else {
        Err(otherwise.to_owned())
    }
}
