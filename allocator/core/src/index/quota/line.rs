//! The quota figures of one role for one resource name.

use crate::index::amounts::Column;
use crate::value::Name;

pub(super) const UNBOUNDED: u64 = u64::MAX;

/// One role's quota figures for one name. A role has a line for each name that a quota at or
/// below it mentions, so a cluster without quota has none.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Line {
    pub(super) name: Name,
    pub(super) column: Column,
    /// How often quotas at or below the role mention the name. The line is removed at zero.
    pub(super) mentions: usize,
    pub(super) guarantee: u64,
    pub(super) limit: u64,
    /// The sum of what its children are promised.
    pub(super) promised_below: u64,
    /// The sum of its children's dues.
    pub(super) below: Dues,
    pub(super) dues: Dues,
    /// What is missing from guarantees if only work that cannot be preempted counts.
    pub(super) unmet: u64,
    /// The sum of its children's `unmet`.
    pub(super) unmet_below: u64,
    /// How many guarantees are lent at or below the role.
    pub(super) lent: usize,
    /// The sum of its children's `lent`.
    pub(super) lent_below: usize,
    /// The limit less what is consumed.
    pub(super) under_limit: u64,
    /// In a line of the whole cluster, what stays out of the surplus until the cycle ends.
    pub(super) withheld: u64,
    /// Its [`slack`](Self::slack) when the last cycle ended.
    pub(super) baseline: [u64; 3],
}

/// What a role with its subtree is owed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Dues {
    /// What is missing from guarantees.
    pub(super) owed: u64,
    /// The part of `owed` that is not lent, and so is kept free.
    pub(super) unlent: u64,
}

impl Line {
    pub(super) fn new(name: Name, column: Column) -> Self {
        Self {
            name,
            column,
            mentions: 0,
            guarantee: 0,
            limit: UNBOUNDED,
            promised_below: 0,
            below: Dues::default(),
            dues: Dues::default(),
            unmet: 0,
            unmet_below: 0,
            lent: 0,
            lent_below: 0,
            under_limit: UNBOUNDED,
            withheld: 0,
            baseline: [0; 3],
        }
    }

    pub(crate) fn name(&self) -> &Name {
        &self.name
    }

    pub(crate) fn column(&self) -> Column {
        self.column
    }

    pub(crate) fn limit(&self) -> u64 {
        self.limit
    }

    /// Whether there is a limit. A line of the whole cluster has one if its name is in the pool.
    #[inline]
    pub(super) fn has_limit(&self) -> bool {
        self.limit != UNBOUNDED
    }

    /// What the role is owed beyond what its children are owed. Any role in its subtree can draw on
    /// this. For example, a role that is owed 8, with one child that is owed 3, has an own claim of
    /// 5.
    #[inline]
    pub(crate) fn own_claim(&self) -> u64 {
        self.dues.owed.saturating_sub(self.below.owed)
    }

    /// What the limit leaves beyond all that is kept free for guarantees under it. For example, a
    /// limit of 8 with 2 consumed and 3 kept has 3 to spare.
    #[inline]
    pub(crate) fn spare(&self) -> u64 {
        if self.limit == UNBOUNDED {
            UNBOUNDED
        } else {
            self.under_limit - self.dues.unlent
        }
    }

    /// The role's guarantee, or the sum of what its children are promised if that is more.
    pub(super) fn promised(&self) -> u64 {
        self.guarantee.max(self.promised_below)
    }

    /// For a line of the whole cluster, what is kept out of the surplus. It is zero for a name in
    /// the pool, whose guarantees are kept under the pool's limit instead.
    #[inline]
    pub(super) fn kept_in_all(&self) -> u64 {
        if self.has_limit() {
            0
        } else {
            self.below.unlent + self.withheld
        }
    }

    /// Works out the dues again, and returns the old ones.
    ///
    /// A role is owed the rest of its guarantee or what its children are owed, whichever is more,
    /// as far as its limit allows. With a guarantee of 8, a limit of 10 and 5 consumed, it is owed
    /// 3. If its children are owed 6, it is owed 5.
    #[inline]
    pub(super) fn settle(&mut self, consumed: u64, lends: bool) -> Dues {
        let old = self.dues;
        self.under_limit = if self.limit == UNBOUNDED {
            UNBOUNDED
        } else {
            self.limit.saturating_sub(consumed)
        };
        self.dues.owed = self
            .guarantee
            .saturating_sub(consumed)
            .max(self.below.owed)
            .min(self.under_limit);
        let own = if lends { 0 } else { self.own_claim() };
        self.dues.unlent = (own + self.below.unlent).min(self.dues.owed);
        old
    }

    /// The figures that `room` and `claim` are made of. Neither can rise unless one of these does.
    #[inline]
    pub(super) fn slack(&self) -> [u64; 3] {
        [self.under_limit, self.spare(), self.own_claim()]
    }

    pub(super) fn has_loosened(&self) -> bool {
        self.slack()
            .iter()
            .zip(&self.baseline)
            .any(|(now, before)| now > before)
    }
}

impl Dues {
    /// Follows a child whose dues went from `old` to `new`.
    #[inline]
    pub(super) fn shift(&mut self, old: Dues, new: Dues) {
        self.owed = self.owed - old.owed + new.owed;
        self.unlent = self.unlent - old.unlent + new.unlent;
    }
}
