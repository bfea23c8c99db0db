//! Checks the index that was kept against one that is rebuilt from the facts.

use super::classes::Prospect;
use super::queues::Rank;
use super::tree::{Lane, NodeIx};
use super::{Amounts, ClusterRef, Index};
use crate::audit::{Audit, audit_eq};
use crate::spec::RequestIx;
use crate::state::{MemberIx, State};
use crate::store::Pair;

/// Fails an audit unless `$figure` is the same for the index that was kept and the rebuilt one.
macro_rules! compare {
    ($kept:ident, $rebuilt:ident, |$index:ident| $figure:expr, $($what:tt)+) => {{
        let figure = |$index: &Index| $figure;
        audit_eq!(figure($kept), figure($rebuilt), $($what)+);
    }};
}

impl Index {
    pub(crate) fn audit(&self, state: &State) -> Audit {
        let rebuilt = &Self::build(state);
        self.catalog.audit(&rebuilt.catalog)?;
        self.selectors.audit(&rebuilt.selectors, &state.agents)?;
        self.audit_agents(state, rebuilt)?;
        self.audit_roles(state, rebuilt)?;
        self.audit_members(state, rebuilt)?;
        self.audit_requests(state, rebuilt)
    }

    fn audit_agents(&self, state: &State, rebuilt: &Self) -> Audit {
        let cluster = ClusterRef { state, index: self };
        for (agent, record) in state.agents.iter() {
            let name = record.name();
            compare!(
                self,
                rebuilt,
                |index| index.stocks[agent].clone(),
                "the stock of {name}"
            );
            compare!(
                self,
                rebuilt,
                |index| index.stocks.excess(agent).cloned(),
                "the excess of {name}"
            );
            compare!(
                self,
                rebuilt,
                |index| Vec::from_iter(index.filtered_by(agent).iter()),
                "who filters {name}"
            );
            for member in self.filtered_by(agent).iter() {
                let mut unused = state.unused_on(agent);
                if let Some(devices) = record.devices() {
                    let down = devices.without_devices(&unused.resources, &unused.devices);
                    unused.resources.subtract(&down);
                }
                let is_wrong = self.filtered_by(agent).get(member) == Pair::Flagged
                    && !cluster.refuses(member, agent, &unused.resources);
                audit_eq!(is_wrong, false, "whether a flag on {name} is wrong");
            }
        }
        let sums = |index: &Self| {
            let supply = index.stocks.supply();
            let capacity = index.stocks.capacity();
            [&supply.all, &supply.firm, capacity].map(|sum| index.catalog.quantities(sum))
        };
        audit_eq!(sums(self), sums(rebuilt), "what the active agents have");
        let outlines_hold = self.outlined_in == self.catalog.version().names;
        (self.lineup).audit(state, &self.stocks, outlines_hold.then_some(&self.catalog))
    }

    fn audit_roles(&self, state: &State, rebuilt: &Self) -> Audit {
        for (role, record) in state.roles.iter() {
            let name = &record.role;
            compare!(
                self,
                rebuilt,
                |index| index.standing(index.roles[role].node),
                "the standing of {name}"
            );
            compare!(
                self,
                rebuilt,
                |index| index.standing(index.roles[role].group),
                "the members of {name}"
            );
            compare!(
                self,
                rebuilt,
                |index| index.roles[role].filters,
                "the filters of {name}"
            );
            let consumed = |index: &Self| {
                let consumed = index.ledger.consumed(role);
                index
                    .catalog
                    .quantities(consumed.unwrap_or(&Amounts::default()))
            };
            audit_eq!(consumed(self), consumed(rebuilt), "what {name} consumes");
            compare!(
                self,
                rebuilt,
                |index| index.catalog.quantities(index.ledger.reserved(role)),
                "what is reserved to {name}"
            );
        }
        compare!(
            self,
            rebuilt,
            |index| index.volumes.uses(),
            "uses of shared volumes"
        );
        audit_eq!(
            Vec::from_iter(self.ledger.names()),
            Vec::from_iter(&state.quota_names),
            "the names in quotas"
        );
        (self.ledger).audit(&rebuilt.ledger, state.roles.iter().map(|(role, _)| role))?;
        self.tree.audit(&rebuilt.tree)
    }

    fn audit_members(&self, state: &State, rebuilt: &Self) -> Audit {
        for (member, record) in state.frameworks.all_members() {
            let who = format!("{} in {}", record.framework, record.role);
            compare!(
                self,
                rebuilt,
                |index| index.standing(index.members[member].node),
                "the standing of {who}"
            );
            compare!(
                self,
                rebuilt,
                |index| index.turns(member),
                "the queue of {who}"
            );
        }
        compare!(
            self,
            rebuilt,
            |index| index.members.share_minimums(),
            "whether minimum sizes are shared"
        );
        compare!(
            self,
            rebuilt,
            |index| Vec::from_iter(index.members.constrained()),
            "the constrained members"
        );
        compare!(
            self,
            rebuilt,
            |index| Vec::from_iter(index.lineup.offer_subscribers().iter()),
            "who takes plain offers"
        );
        let is_stray = |&&member: &&MemberIx| !self.waits(member, Lane::Offers);
        audit_eq!(
            self.lineup.newcomers().iter().find(is_stray),
            None,
            "a newcomer that does not wait"
        );
        Ok(())
    }

    fn audit_requests(&self, state: &State, rebuilt: &Self) -> Audit {
        for (request, record) in state.requests.iter() {
            let key = &record.spec.key;
            compare!(
                self,
                rebuilt,
                |index| index.queues.on_offer(request),
                "tasks of request {key} on offer"
            );
            compare!(
                self,
                rebuilt,
                |index| index.asks(request),
                "what request {key} asks for"
            );
            if record.spec.heeds_its_tasks() {
                compare!(
                    self,
                    rebuilt,
                    |index| index.jobs.get(record.member, key).cloned(),
                    "what request {key} has placed"
                );
            }
            let is_over = record.spec.count() == 0 && self.queues.on_offer(request) == 0;
            audit_eq!(is_over, false, "whether request {key} is over");
            let is_idle = state.holds.get(request).is_some() && !self.queues.is_queued(request);
            audit_eq!(
                is_idle,
                false,
                "whether request {key} holds and wants nothing"
            );
        }
        compare!(
            self,
            rebuilt,
            |index| (
                index.queues.anyone_seeks_hold(),
                Vec::from_iter(index.queues.windows())
            ),
            "who seeks a hold"
        );
        audit_eq!(
            *self.classes.asked(),
            self.classes.count_asked(),
            "the names that demands ask for"
        );

        compare!(
            self,
            rebuilt,
            |index| index.catalog.quantities(index.stocks.lasting()),
            "what cannot be preempted"
        );

        let in_use = state
            .requests
            .iter()
            .map(|(request, _)| self.queues.class(request));
        let classes = Vec::from_iter(self.classes.iter().map(|(class, _)| class));
        audit_eq!(classes, sorted(in_use), "the classes");
        let waited_for = (state.frameworks.all_members())
            .flat_map(|(member, _)| self.queues.heads(member))
            .map(|(_, class)| class)
            .filter(|&class| self.classes[class].prospect != Prospect::Parked);
        audit_eq!(
            sorted(self.classes.open().iter().copied()),
            sorted(waited_for),
            "the open classes"
        );
        Ok(())
    }

    /// All that decides a node's place in the fair order.
    fn standing(&self, node: NodeIx) -> impl PartialEq + std::fmt::Debug + use<> {
        let lanes = [Lane::Offers, Lane::Requests].map(|lane| self.tree.waits(node, lane));
        let held = self.catalog.quantities(self.tree.held(node));
        let past_use = self.catalog.quantities(self.tree.past_use(node));
        (
            held,
            past_use,
            self.tree.grants(node),
            self.tree.weight(node),
            self.tree.tier(node),
            lanes,
        )
    }

    /// The member's requests: a list for each class, one of those that seek a hold, and one of them
    /// all.
    fn turns(&self, member: MemberIx) -> Vec<Vec<Rank>> {
        let by_class = self.queues.heads(member);
        by_class
            .map(|(head, class)| {
                [head]
                    .into_iter()
                    .chain(self.queues.of_class(member, class))
                    .collect()
            })
            .chain([self.queues.hold_seekers(member).collect()])
            .chain([self
                .queues
                .within(member, Rank::FIRST..Rank::LAST)
                .map(|waiting| waiting.rank)
                .collect()])
            .collect()
    }

    /// The request's batch if it wants tasks, with constraints in place of their slots.
    fn asks(&self, request: RequestIx) -> impl PartialEq + std::fmt::Debug + use<> {
        let batch = Some(self.batch(request)).filter(|_| self.queues.is_queued(request));
        let demands = batch.iter().flat_map(|batch| &batch.demands);
        let demands = Vec::from_iter(demands.map(|demand| self.detach(demand)));
        (
            demands,
            batch.map(|batch| (batch.owner, batch.is_preemptible, batch.may_preempt)),
        )
    }
}

fn sorted<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    Vec::from_iter(std::collections::BTreeSet::from_iter(items))
}
