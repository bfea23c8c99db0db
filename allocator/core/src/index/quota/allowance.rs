//! How much quota lets one role have now, and how an offer is cut to that.

use smallvec::SmallVec;

use super::line::UNBOUNDED;
use crate::index::amounts::Column;
use crate::index::pass::Pass;
use crate::value::{Name, Resource, Resources};

/// The agents on which quota lets a batch be placed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    Anywhere,
    /// Only the tainted agents. Nothing is kept for guarantees there, so only limits apply.
    TaintedOnly,
}

/// How much of each firm resource one role may be given now. Other names are not bounded.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allowance<'a>(pub(super) SmallVec<[Bound<'a>; 4]>);

/// The quota figures of one role for one name, in thousandths.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bound<'a> {
    pub(crate) name: &'a Name,
    pub(crate) column: Column,
    /// How much more the role's limits allow.
    pub(crate) room: u64,
    /// How much more its guarantees entitle it to.
    pub(crate) claim: u64,
    /// The part of the claim that is not lent, and so is kept out of the surplus.
    pub(crate) unlent: u64,
    /// What is free beyond all that is kept for guarantees.
    pub(crate) surplus: u64,
}

impl Bound<'_> {
    /// How much the role may take in `pass` without touching the guarantees of others. Limits are
    /// not counted here.
    #[inline]
    pub(crate) fn available(&self, pass: Pass) -> u64 {
        match pass {
            Pass::First => self.unlent.saturating_add(self.surplus).max(self.claim),
            Pass::Second => self.surplus,
        }
    }

    #[inline]
    pub(crate) fn most(&self, pass: Pass) -> u64 {
        self.room.min(self.available(pass))
    }

    /// How much of this name in `resources` is firm.
    #[inline]
    pub(crate) fn firm_in(&self, resources: &Resources) -> u64 {
        self.firm_items(resources)
            .fold(0, |sum, (_, amount)| sum.saturating_add(amount))
    }

    #[inline]
    pub(crate) fn firm_in_all<'r>(&self, tasks: impl Iterator<Item = (&'r Resources, u64)>) -> u64 {
        tasks.fold(0, |sum, (shape, count)| {
            sum.saturating_add(self.firm_in(shape).saturating_mul(count))
        })
    }

    #[inline]
    fn firm_items<'r>(
        &self,
        resources: &'r Resources,
    ) -> impl Iterator<Item = (&'r Resource, u64)> {
        resources
            .iter()
            .filter(|item| item.key() == self.name)
            .filter_map(|item| Some((item, item.firm()?)))
    }
}

impl<'a> Allowance<'a> {
    #[inline]
    pub(crate) fn bounds(&self) -> &[Bound<'a>] {
        &self.0
    }

    /// This allowance as it would be if nothing were kept for anyone's guarantee.
    pub(crate) fn by_limits_alone(&self) -> Self {
        Self(
            self.0
                .iter()
                .map(|bound| Bound {
                    surplus: UNBOUNDED,
                    ..*bound
                })
                .collect(),
        )
    }

    /// Whether a guarantee entitles the role to a name that `shape` uses.
    #[inline]
    pub(crate) fn claims_part_of(&self, shape: &Resources) -> bool {
        self.0
            .iter()
            .any(|bound| bound.claim > 0 && bound.firm_in(shape) > 0)
    }

    /// Whether `count` tasks of `shape` lie within every bound.
    #[inline]
    pub(crate) fn covers(&self, shape: &Resources, count: u64, pass: Pass) -> bool {
        self.0
            .iter()
            .all(|bound| bound.firm_in(shape).saturating_mul(count) <= bound.most(pass))
    }

    /// Whether `tasks`, given as shapes with their counts, together lie within every bound.
    #[inline]
    pub(crate) fn covers_all<'r>(
        &self,
        tasks: impl Iterator<Item = (&'r Resources, u64)> + Clone,
        pass: Pass,
    ) -> bool {
        (self.0.iter()).all(|bound| bound.firm_in_all(tasks.clone()) <= bound.most(pass))
    }

    /// The part of `resources` that may be offered in `pass`. Returns `None` if this is the first
    /// pass and no part is guaranteed.
    #[inline(never)]
    pub(crate) fn cut(&self, resources: &Resources, pass: Pass) -> Option<Resources> {
        let mut budgets = SmallVec::<[_; 4]>::new();
        for bound in &self.0 {
            budgets.push(Budget::new(bound, resources, pass));
        }
        let guaranteed = budgets.iter().any(|budget| budget.guaranteed > 0);
        (guaranteed || pass == Pass::Second).then(|| self.spend(&mut budgets, resources))
    }

    /// Whether [`cut`](Self::cut) is sure to leave `resources` whole. That is the usual case, and
    /// this test is much quicker than cutting.
    #[inline]
    pub(crate) fn leaves_whole(&self, resources: &Resources, pass: Pass) -> bool {
        if resources.has_tags() {
            return false;
        }
        let mut may_be_offered = pass == Pass::Second;
        for bound in &self.0 {
            let amount = resources.size_of(bound.name);
            if amount > bound.most(Pass::Second) {
                return false;
            }
            may_be_offered |= amount.min(bound.claim) > 0;
        }
        may_be_offered
    }

    /// This allowance with the claim added to the surplus.
    pub(crate) fn with_claim(&self) -> Self {
        let as_surplus = |bound: &Bound<'a>| Bound {
            surplus: bound.available(Pass::First),
            ..*bound
        };
        Self(self.0.iter().map(as_surplus).collect())
    }

    /// The part of `resources` that lies within `room` and `claim + surplus`.
    pub(crate) fn cut_to_most(&self, resources: &Resources) -> Resources {
        self.with_claim()
            .cut(resources, Pass::Second)
            .unwrap_or_default()
    }

    /// This allowance as it applies to the agents within `reach`.
    pub(crate) fn within(&self, reach: Reach) -> Self {
        match reach {
            Reach::Anywhere => self.clone(),
            Reach::TaintedOnly => self.by_limits_alone(),
        }
    }

    #[inline]
    fn spend(&self, budgets: &mut [Budget], resources: &Resources) -> Resources {
        if self.covers(resources, 1, Pass::Second) {
            return resources.clone();
        }
        resources.cut(|item| {
            let amount = item.firm()?;
            let at = self.0.iter().position(|bound| bound.name == item.key())?;
            Some(budgets[at].spend(amount, item.is_indivisible()))
        })
    }
}

/// What is left of one bound while the items of its name are cut, one after another.
///
/// An item is cut to the room and the claim, and its remainder to the room and the surplus. Each of
/// these four cuts has its own counter. One cut to the smaller bound would differ when a mount
/// disk, which goes whole, fits the first bound but not the second.
#[derive(Clone, Copy)]
struct Budget {
    room: u64,
    claim: u64,
    /// The sum of the guaranteed part over all the items.
    guaranteed: u64,
    room_after: u64,
    surplus: u64,
}

impl Budget {
    #[inline]
    fn new(bound: &Bound<'_>, resources: &Resources, pass: Pass) -> Self {
        let claim = if pass == Pass::First { bound.claim } else { 0 };
        let start = Self {
            room: bound.room,
            claim,
            guaranteed: 0,
            room_after: bound.room,
            surplus: bound.surplus,
        };
        if claim == 0 {
            return start;
        }
        let mut trial = start;
        let parts = bound
            .firm_items(resources)
            .map(|(item, amount)| trial.guarantee(amount, item.is_indivisible()));
        let guaranteed = parts.sum();
        // The lent part of a guarantee is counted in the surplus, so drawing on it lowers the
        // surplus too.
        let surplus = bound
            .surplus
            .saturating_sub(u64::saturating_sub(guaranteed, bound.unlent));
        Self {
            guaranteed,
            room_after: bound.room - guaranteed,
            surplus,
            ..start
        }
    }

    #[inline]
    fn spend(&mut self, amount: u64, whole: bool) -> u64 {
        let guaranteed = self.guarantee(amount, whole);
        guaranteed
            + draw(
                draw(amount - guaranteed, whole, &mut self.room_after),
                whole,
                &mut self.surplus,
            )
    }

    #[inline]
    fn guarantee(&mut self, amount: u64, whole: bool) -> u64 {
        draw(draw(amount, whole, &mut self.room), whole, &mut self.claim)
    }
}

/// Takes up to `amount` from `left`, and returns what it took. If `whole` is set, it takes all of
/// `amount` or nothing.
#[inline]
fn draw(amount: u64, whole: bool, left: &mut u64) -> u64 {
    let drawn = if whole && amount > *left {
        0
    } else {
        amount.min(*left)
    };
    *left -= drawn;
    drawn
}
