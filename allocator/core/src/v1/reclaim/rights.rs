//! From whom a request may take.

use std::collections::BTreeMap;

use crate::index::{Amounts, ClusterRef, NodeIx};
use crate::spec::RequestIx;
use crate::state::MemberIx;
use crate::value::{Name, Resource, Resources, TaskIx};

/// Where a requester stands at each level of the tree, before its next tasks are placed.
pub(super) struct Rights {
    member: MemberIx,
    shape: Resources,
    levels: Vec<Level>,
}

struct Level {
    node: NodeIx,
    share: f64,
    /// With the tasks placed.
    share_reached: f64,
    is_guaranteed: bool,
}

impl Rights {
    pub(super) fn new(cluster: ClusterRef<'_>, request: RequestIx) -> Self {
        let record = &cluster.state.requests[request];
        let member = &cluster.index.members[record.member];
        let batch = cluster.index.demand(request).count;
        let mut wanted = Amounts::default();
        for (name, amount) in record.spec.shape().scalar_sums() {
            if let Some(column) = cluster.index.catalog.column(name) {
                wanted.add_at(
                    column,
                    amount
                        .saturating_mul(batch)
                        .min(cluster.index.catalog.totals().get(column)),
                );
            }
        }

        // For each firm name of the shape that is guaranteed so far up, what the claims leave uncovered.
        let mut uncovered = BTreeMap::new();
        let mut roles = cluster.state.roles.path(member.role).peekable();
        let levels = cluster.index.tree.path(member.node).map(|node| {
            let lines = roles
                .next_if(|&role| cluster.index.roles[role].node == node)
                .map_or(&[][..], |role| cluster.index.ledger.lines(role));
            for line in lines
                .iter()
                .filter(|line| line.guarantee() > 0 && firm(record.spec.shape(), line.name()) > 0)
            {
                let needed = firm(record.spec.shape(), line.name()).saturating_mul(batch);
                let rest = uncovered.entry(line.column()).or_insert(needed);
                *rest = rest.saturating_sub(line.own_claim());
            }
            let mut reached = cluster.index.tree.held(node).clone();
            reached += &wanted;
            Level {
                node,
                share: share(cluster, node),
                share_reached: cluster.index.tree.share_with(node, &reached),
                is_guaranteed: !uncovered.is_empty() && uncovered.values().all(|&rest| rest == 0),
            }
        });
        Self {
            member: record.member,
            shape: record.spec.shape().clone(),
            levels: levels.collect(),
        }
    }

    /// Whether anything may be taken from `victim`, as things stand.
    pub(super) fn may_take_from(&self, cluster: ClusterRef<'_>, victim: MemberIx) -> bool {
        victim != self.member && {
            let (level, branch) = self.against(cluster, victim);
            level.is_guaranteed
                || (level.share < share(cluster, branch)
                    && level.share_reached <= share(cluster, branch))
        }
    }

    /// Whether `task`, which is evicted, leaves its side with all that it has a right to.
    pub(super) fn leaves_enough(&self, cluster: ClusterRef<'_>, task: TaskIx) -> bool {
        let record = &cluster.state.tasks[task];
        let (level, branch) = self.against(cluster, record.member);
        let own_role = &cluster.state.frameworks[self.member].role;
        let mut path = cluster
            .state
            .roles
            .path(cluster.state.frameworks[record.member].role_slot);
        let keeps_guarantees = path.all(|role| {
            // What goes from the victim to the requester stays within the roles above them both.
            let is_common = cluster.state.roles[role].role.contains(own_role);
            let mut given_up = cluster
                .index
                .ledger
                .lines(role)
                .iter()
                .filter(|line| firm(&record.resources, line.name()) > 0)
                .filter(|line| !is_common || firm(&self.shape, line.name()) == 0);
            given_up.all(|line| {
                cluster.index.ledger.consumed_in(role, line.column()) >= line.guarantee()
            })
        });
        let is_fair = || {
            level.share_reached <= share(cluster, branch)
                && !would_pass_on_loss(cluster, task, branch, level.share_reached)
        };
        keeps_guarantees && (level.is_guaranteed || is_fair())
    }

    /// The requester's level, and the victim's node, where their paths part.
    fn against(&self, cluster: ClusterRef<'_>, victim: MemberIx) -> (&Level, NodeIx) {
        let (own, other) = cluster.index.tree.branches(
            cluster.index.members[self.member].node,
            cluster.index.members[victim].node,
        );
        (
            self.levels
                .iter()
                .find(|level| level.node == own)
                .expect("a node on its path"),
            other,
        )
    }
}

/// Whether the evicted `task` adds nothing to the share of `branch`, and comes from a part of it
/// that is behind both a sibling and the requester. That part would reclaim from the sibling, and
/// the branch could then take it all back.
fn would_pass_on_loss(cluster: ClusterRef<'_>, task: TaskIx, branch: NodeIx, reached: f64) -> bool {
    let (tree, record) = (&cluster.index.tree, &cluster.state.tasks[task]);
    let given_up = cluster.index.catalog.tally(&record.resources).all;
    let share_before = |node| {
        let mut held = tree.held(node).clone();
        held += &given_up;
        tree.share_with(node, &held)
    };
    let is_behind = |node| {
        share(cluster, node) < reached
            && (tree.siblings(node)).any(|sibling| share(cluster, sibling) > share_before(node))
    };
    share_before(branch) == share(cluster, branch)
        && tree
            .path(cluster.index.members[record.member].node)
            .take_while(|&node| node != branch)
            .any(is_behind)
}

fn share(cluster: ClusterRef<'_>, node: NodeIx) -> f64 {
    cluster
        .index
        .tree
        .share_with(node, cluster.index.tree.held(node))
}

fn firm(resources: &Resources, name: &Name) -> u64 {
    let named = resources.iter().filter(|item| item.key() == name);
    named
        .filter_map(Resource::firm)
        .fold(0, u64::saturating_add)
}
