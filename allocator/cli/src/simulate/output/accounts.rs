//! The lines on which results are added up: each role's own jobs, and whole subtrees.

use std::collections::HashMap;
use std::fmt;

use offerwheel::Role;

use crate::simulate::model::{Scenario, lineage};

/// One line of the results: a role's own jobs, or those of its whole subtree.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub(super) struct Account {
    pub(super) role: Role,
    /// Whether the jobs of the roles below count too.
    pub(super) is_subtree: bool,
}

#[derive(Debug)]
pub(super) struct Accounts {
    /// Depth first through the role tree.
    pub(super) list: Vec<Account>,
    /// For each of the trace's roles, the places in `list` where its jobs count.
    pub(super) of_role: Vec<Vec<usize>>,
}

impl Accounts {
    /// Gives each role with jobs an account. A subtree gets one if it has several roles with jobs,
    /// or if the policy names a role that has no jobs of its own.
    pub(super) fn new(Scenario { trace, policy, .. }: &Scenario) -> Self {
        let mut roles_under = HashMap::<Role, usize>::new();
        for role in trace.roles.iter().flat_map(lineage) {
            *roles_under.entry(role).or_default() += 1;
        }
        let mut subtrees: HashMap<_, _> = policy.roles.keys().map(|role| (role, true)).collect();
        subtrees.extend(trace.roles.iter().map(|role| (role, false)));
        subtrees.extend(
            roles_under
                .iter()
                .filter(|(_, count)| **count > 1)
                .map(|(role, _)| (role, true)),
        );
        let subtrees = subtrees.into_iter().filter(|&(_, is_wanted)| is_wanted);

        let own = trace.roles.iter().map(|role| Account {
            role: role.clone(),
            is_subtree: false,
        });
        let subtrees = subtrees.map(|(role, _)| Account {
            role: role.clone(),
            is_subtree: true,
        });
        let mut list: Vec<_> = own.chain(subtrees).collect();
        list.sort_by(|a, b| {
            a.parts()
                .cmp(b.parts())
                .then(b.is_subtree.cmp(&a.is_subtree))
        });

        let places: HashMap<_, _> = list.iter().zip(0..).collect();
        let of_role = trace.roles.iter().map(|role| {
            let own = Account {
                role: role.clone(),
                is_subtree: false,
            };
            let above = lineage(role).map(|role| Account {
                role,
                is_subtree: true,
            });
            above
                .chain([own])
                .filter_map(|account| places.get(&account).copied())
                .collect()
        });
        Self {
            of_role: of_role.collect(),
            list,
        }
    }

    /// Whether this is the account that the role's weight and quota apply to.
    pub(super) fn is_whole_role(&self, place: usize) -> bool {
        place == 0 || self.list[place - 1].role != self.list[place].role
    }
}

impl Account {
    /// The parts of its role as keys for sorting, which put user 9 before user 10.
    fn parts(&self) -> impl Iterator<Item = (&str, usize, &str)> {
        self.role.as_str().split('/').map(|part| {
            let stem = part.trim_end_matches(|last: char| last.is_ascii_digit());
            (stem, part.len(), part)
        })
    }
}

impl fmt::Display for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}{}",
            self.role,
            if self.is_subtree { "/*" } else { "" }
        )
    }
}
