//! The conditions that advice must meet under version 1.

use offerwheel::Role;

use super::advice::{AdviceSpec, ensure};
use super::state::{Model, Node, Request, lineage};
use crate::items::{amount, firm_amounts};

impl Model {
    /// Judges in a look ahead, which the advice turns into `after`.
    pub(super) fn judge_v1(&self, all: &[AdviceSpec], after: &Model) -> Result<(), String> {
        for advice in all {
            for victim in advice.victims().filter_map(|key| self.task(key)) {
                ensure(
                    victim.member != advice.member,
                    "the requester is its own victim",
                )?;
                let (group, pins) = (self.group(victim), advice.pins());
                let is_there = group
                    .iter()
                    .any(|task| pins.iter().any(|pin| pin.agent == task.agent));
                ensure(is_there, "a victim is on another agent")?;
            }
        }
        self.judge_guarantees(all, after)?;

        // Shares depend on the order of the steps, which advice does not show. Nor does it show
        // the steps that need no victim.
        let has_room = |r: &Request| {
            let fits = |part| self.agents.keys().any(|agent| self.fits(r, part, agent));
            self.wants(r) > 0 && r.parts().any(fits)
        };
        match all {
            [only] if only.pins().len() == 1 && !self.requests.iter().any(has_room) => {
                self.judge_step(only, after)
            }
            _ => Ok(()),
        }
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
}
