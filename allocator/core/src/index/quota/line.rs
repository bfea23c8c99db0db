use crate::index::amounts::Column;
use crate::value::Name;

pub(super) const UNBOUNDED: u64 = u64::MAX;

/// One role's quota figures for one name. A role has a line for each name that a quota at or
/// below it mentions, so a cluster without quota has none.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Line {
    pub(super) name: Name,
    pub(super) column: Column,
    /// Mentions of the name in quotas at or below the role.
    pub(super) mentions: usize,
    pub(super) guarantee: u64,
    pub(super) limit: u64,
    /// The sum of what its children are promised.
    pub(super) promised_below: u64,
    /// The sum of its children's dues.
    pub(super) below: Dues,
    pub(super) dues: Dues,
    /// What is missing from guarantees if only work that cannot be preempted counts, and the sum of
    /// that over its children.
    pub(super) unmet: u64,
    pub(super) unmet_below: u64,
    /// How many guarantees are lent at or below the role, and below it.
    pub(super) lent: usize,
    pub(super) lent_below: usize,
    /// The limit less what is consumed.
    pub(super) under_limit: u64,
    /// In a line of the whole cluster, what stays out of the surplus until the cycle ends.
    pub(super) withheld: u64,
    /// Its [`slack`](Self::slack) when the last cycle ended.
    pub(super) baseline: [u64; 3],
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Dues {
    /// What is missing from guarantees.
    pub(super) owed: u64,
    /// The part of that which is not lent, and so is kept free.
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

    /// A line of the whole cluster has one if its name is in the pool.
    #[inline]
    pub(super) fn has_limit(&self) -> bool {
        self.limit != UNBOUNDED
    }

    /// What the role is owed beyond what its children are, and any of them can draw on.
    #[inline]
    pub(crate) fn own_claim(&self) -> u64 {
        self.dues.owed.saturating_sub(self.below.owed)
    }

    /// What its limit leaves beyond all that is kept under it.
    #[inline]
    pub(crate) fn spare(&self) -> u64 {
        if self.limit == UNBOUNDED {
            UNBOUNDED
        } else {
            self.under_limit - self.dues.unlent
        }
    }

    pub(super) fn promised(&self) -> u64 {
        self.guarantee.max(self.promised_below)
    }

    /// For a line of the whole cluster, what the surplus leaves out. The pool keeps its guarantees under
    /// its limit, as a role does.
    #[inline]
    pub(super) fn kept_in_all(&self) -> u64 {
        if self.has_limit() {
            0
        } else {
            self.below.unlent + self.withheld
        }
    }

    /// Recomputes its dues, and gives the old ones.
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
