//! Keeps work that cannot be preempted from borrowing a lent guarantee, since it would never give
//! it back.
//!
//! Only such *lasting* work and reservations count here. Say that a cluster of 16 gpus has a lent
//! guarantee of 8. The lasting work of other roles may then have 8, however much other work runs.

use smallvec::SmallVec;

use super::ledger::{Ledger, line_in};

use crate::index::Index;
use crate::index::amounts::{Amounts, Column};
use crate::state::{MemberIx, RoleIx};
use crate::store::{SlotMap, Trim};
use crate::value::{AgentIx, Name};

/// How much of a guarantee some lasting work would take.
#[derive(Debug)]
pub(crate) struct Loan {
    pub(crate) name: Name,
    pub(crate) amount: u64,
    /// The role under whose limit the guarantee would lose its room, or `None` if the cluster as a
    /// whole is too small.
    pub(crate) under: Option<RoleIx>,
}

impl Index {
    /// What `role` would borrow if it had `firm` more lasting work. `in_supply` is the part of that
    /// on active agents without taints.
    pub(crate) fn loan_to(
        &self,
        role: RoleIx,
        firm: &Amounts,
        in_supply: &Amounts,
    ) -> Option<Loan> {
        self.ledger.loan(
            &[(role, firm, in_supply)],
            self.stocks.capacity(),
            self.stocks.lasting(),
        )
    }

    /// Counts firm resources that cannot be preempted in or out.
    #[cold]
    pub(in crate::index) fn count_lasting(
        &mut self,
        member: MemberIx,
        agent: AgentIx,
        firm: &Amounts,
        added: bool,
    ) {
        self.stocks.count_lasting(agent, firm, added);
        self.ledger
            .count_lasting(self.members[member].role, firm, added);
    }
}

impl Ledger {
    /// Like [`Index::loan_to`], for several additions together. `lasting` is the part of `capacity`
    /// that lasting work has already.
    pub(crate) fn loan(
        &self,
        more: &[(RoleIx, &Amounts, &Amounts)],
        capacity: &Amounts,
        lasting: &Amounts,
    ) -> Option<Loan> {
        let lent = self.root.iter().filter(|line| line.lent_below > 0);
        lent.map(|line| (line, line.column))
            .find_map(|(root, column)| {
                let loan = |amount, under| {
                    (amount > 0).then(|| Loan {
                        name: root.name.clone(),
                        amount,
                        under,
                    })
                };
                // These hold, for each role, the effect of the additions so far: how much of its
                // `unmet` they meet, how much they add, and how much they meet below it.
                let mut met = SlotMap::<RoleIx, u64>::default();
                let mut added = met.clone();
                let mut met_below = met.clone();
                let mut met_in_all = 0;
                let mut added_in_all = 0;
                for &(role, firm, in_supply) in more {
                    let amount = firm.get(column);
                    // `own` is the part of the amount that meets guarantees on the role's own path.
                    let mut own = 0;
                    for role in self.path(role) {
                        let Some(line) = self.line(role, column) else {
                            continue;
                        };
                        let met = met.entry(role).or_default();
                        let added = added.entry(role).or_default();
                        let lasting = self.lasting_in(role, column) + *added;
                        let below = met_below.entry(role).or_default();
                        *below += own;
                        let unmet = (line.guarantee.saturating_sub(lasting + amount))
                            .max(line.unmet_below - *below);
                        own = line.unmet - *met - unmet;
                        *met += own;
                        *added += amount;
                        let over = (lasting + amount + unmet).saturating_sub(line.limit);
                        if line.has_limit()
                            && line.lent > 0
                            && let Some(loan) = loan(over.min(amount - own).min(unmet), Some(role))
                        {
                            return Some(loan);
                        }
                    }
                    met_in_all += own;
                    added_in_all += if root.has_limit() {
                        amount
                    } else {
                        in_supply.get(column)
                    };
                }
                let unmet = root.unmet_below.saturating_sub(met_in_all);
                let (lasting, capacity) = match root.has_limit() {
                    true => (self.lasting_in_all.get(column), root.limit),
                    false => (lasting.get(column), capacity.get(column)),
                };
                let over = (lasting + added_in_all + unmet).saturating_sub(capacity);
                loan(
                    over.min(added_in_all.saturating_sub(met_in_all)).min(unmet),
                    None,
                )
            })
    }

    pub(in crate::index) fn count_lasting(&mut self, role: RoleIx, firm: &Amounts, added: bool) {
        for role in SmallVec::<[_; 8]>::from_iter(self.path(role)) {
            let sum = self.lasting.entry(role).or_default();
            match added {
                true => *sum += firm,
                false => *sum -= firm,
            }
            if sum.count() == 0 {
                self.lasting.remove(&role);
            }
        }
        match added {
            true => self.lasting_in_all += firm,
            false => self.lasting_in_all -= firm,
        }
        self.lasting.trim();
        self.settle_lasting(role);
    }

    /// Works out anew what lasting work leaves unmet, from `role` upwards.
    pub(super) fn settle_lasting(&mut self, role: RoleIx) {
        for role in SmallVec::<[_; 8]>::from_iter(self.path(role)) {
            for at in 0..self.lines(role).len() {
                let column = self.lines(role)[at].column;
                let lasting = self.lasting_in(role, column);
                let account = self.accounts.entry(role);
                let line = &mut account.lines[at];
                let unmet = line.guarantee.saturating_sub(lasting).max(line.unmet_below);
                let lent = line.lent_below + usize::from(account.lends && line.guarantee > 0);
                let was_unmet = std::mem::replace(&mut line.unmet, unmet);
                let was_lent = std::mem::replace(&mut line.lent, lent);
                let parent = account.parent;
                let above = line_in(self.list(parent), column);
                above.unmet_below = above.unmet_below - was_unmet + unmet;
                above.lent_below = above.lent_below - was_lent + lent;
            }
        }
    }

    fn lasting_in(&self, role: RoleIx, column: Column) -> u64 {
        self.lasting.get(&role).map_or(0, |sum| sum.get(column))
    }
}
