//! The fair order of subscriptions, under `drf` and `hdrf`.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;

use offerwheel::{ErrorKind, Fairness, Role};

use super::hdrf::Child;
use super::state::{Model, Node};
use super::{Outcome, require};
use crate::call::Member;
use crate::fact::Amounts;
use crate::items::amount;

/// The role tree at one instant.
struct Tree<'a> {
    model: &'a Model,
    members: BTreeSet<Member>,
    /// The path to each member, and to each group that has past use.
    paths: Vec<Vec<Node>>,
    totals: Amounts,
    hdrf: Option<Hdrf>,
}

/// What shares depend on under `hdrf`, beside what is held.
struct Hdrf {
    /// The scalars that are not exhausted.
    available: BTreeSet<String>,
    unblocked: BTreeSet<Member>,
}

impl Model {
    pub(super) fn set_weight(&mut self, role: &Role, weight: f64) -> Outcome {
        require((1e-6..=1e9).contains(&weight), ErrorKind::InvalidWeight)?;
        self.weights.insert(role.clone(), weight);
        self.weights.retain(|_, weight| *weight != 1.0);
        Ok(())
    }

    /// Puts some members in order, first to last.
    pub(super) fn fair_order(
        &self,
        members: Vec<Member>,
        unblocked: &BTreeSet<Member>,
    ) -> Vec<Member> {
        if members.len() < 2 {
            return members;
        }
        self.tree(unblocked).order_under(None, &members)
    }

    fn tree(&self, unblocked: &BTreeSet<Member>) -> Tree<'_> {
        let hdrf = (self.settings.fairness == Fairness::Hdrf).then(|| Hdrf {
            available: self.available(),
            unblocked: unblocked.clone(),
        });
        let members = self.members();
        let mut paths = Vec::from_iter(members.iter().map(Node::path));
        for node in BTreeSet::from_iter(self.past_use_figures().map(|(node, ..)| node)) {
            if let Node::Own(role) = node {
                paths.push(Node::path_to_group(role));
            }
        }
        Tree {
            model: self,
            members,
            paths,
            totals: self.totals(),
            hdrf,
        }
    }

    /// Whether the node's share is other than that of its plain sum.
    pub(super) fn is_scaled(&self, node: &Node) -> bool {
        let Node::Role(role) = node else {
            return false;
        };
        let is_deep = |member: &Member| role.contains(&member.role) && member.role != *role;
        self.settings.fairness == Fairness::Hdrf && self.members().iter().any(is_deep)
    }

    /// What is held under a node, plus its past use.
    pub(super) fn counted_for(&self, node: &Node) -> Amounts {
        let mut sum = self.held(|member| node.covers(member));
        for (name, amount) in self.past_use_of(node) {
            *sum.entry(name).or_default() += amount;
        }
        sum
    }

    pub(super) fn weight(&self, node: &Node) -> f64 {
        match node {
            Node::Role(role) => self.weights.get(role).copied().unwrap_or(1.0),
            Node::Own(_) | Node::Member(_) => 1.0,
        }
    }

    pub(super) fn tier(&self, node: &Node) -> i32 {
        match node {
            Node::Role(role) => self.tiers.get(role).copied().unwrap_or(0),
            Node::Own(_) | Node::Member(_) => 0,
        }
    }

    /// Compares the tiers where the paths to two members part.
    pub(super) fn compare_tiers(&self, one: &Member, other: &Member) -> Ordering {
        Node::branches(one, other).map_or(Ordering::Equal, |(ours, theirs)| {
            self.tier(&ours).cmp(&self.tier(&theirs))
        })
    }

    pub(super) fn share_of(&self, node: &Node, held: &Amounts, totals: &Amounts) -> f64 {
        let fractions = (totals.iter())
            .filter(|(name, _)| !self.settings.fairness_exclude.contains(name))
            .map(|(name, total)| amount(held, name) as f64 / *total as f64);
        fractions.fold(0.0, f64::max) / self.weight(node)
    }
}

impl Tree<'_> {
    /// Those of `members` that lie under a node, in order.
    fn order_under(&self, parent: Option<&Node>, members: &[Member]) -> Vec<Member> {
        if let Some(Node::Member(member)) = parent {
            return vec![member.clone()];
        }
        let grants = |node| self.model.grants.get(node).copied().unwrap_or(0);
        let mut children = self.children(parent);
        children.retain(|child| members.iter().any(|member| child.covers(member)));
        let share = |child| {
            if children.len() > 1 {
                self.standing(child).0
            } else {
                0.0
            }
        };
        let mut ranked: Vec<(Reverse<i32>, f64, u64, &Node)> = children
            .iter()
            .map(|&child| {
                (
                    Reverse(self.model.tier(child)),
                    share(child),
                    grants(child),
                    child,
                )
            })
            .collect();
        ranked.sort_by(|a, b| a.partial_cmp(b).expect("shares are numbers"));
        ranked
            .into_iter()
            .flat_map(|(.., child)| self.order_under(Some(child), members))
            .collect()
    }

    fn children(&self, parent: Option<&Node>) -> BTreeSet<&Node> {
        let below = self.paths.iter().filter_map(|path| match parent {
            None => path.first(),
            Some(parent) => path.iter().skip_while(|node| *node != parent).nth(1),
        });
        below.collect()
    }

    /// A node's share, and the vector that its parent adds up.
    fn standing(&self, node: &Node) -> (f64, Amounts) {
        let has_deep_members = || {
            (self.children(Some(node)).iter())
                .any(|c| matches!(c, Node::Role(_)) && self.members.iter().any(|m| c.covers(m)))
        };
        match &self.hdrf {
            Some(hdrf) if has_deep_members() => {
                let vector = self.scaled_sum(node, hdrf);
                let mut counted = vector.clone();
                counted.retain(|name, _| hdrf.available.contains(name));
                (self.model.share_of(node, &counted, &self.totals), vector)
            }
            _ => {
                let held = self.model.counted_for(node);
                (self.model.share_of(node, &held, &self.totals), held)
            }
        }
    }

    fn scaled_sum(&self, node: &Node, hdrf: &Hdrf) -> Amounts {
        let nodes = self.children(Some(node));
        let can_take = |node: &Node| hdrf.unblocked.iter().any(|member| node.covers(member));
        if !can_take(node) {
            return self.model.counted_for(node);
        }
        let first_tier = nodes
            .iter()
            .filter(|it| can_take(it))
            .map(|it| self.model.tier(it))
            .max();
        let child = |node: &Node| {
            let (share, vector) = self.standing(node);
            let blocked = !can_take(node) || Some(self.model.tier(node)) < first_tier;
            Child {
                blocked,
                share,
                vector,
            }
        };
        let children: Vec<Child> = nodes.into_iter().map(child).collect();
        let unblocked = children.iter().filter(|child| !child.blocked);
        let lowest = unblocked
            .map(|child| child.share)
            .fold(f64::INFINITY, f64::min);
        self.model.scaled_sum(&children, lowest, &self.totals)
    }
}
