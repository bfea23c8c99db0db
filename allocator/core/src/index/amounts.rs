//! Scalar resources as vectors of integers, which are much quicker to add and compare than names.

use std::ops::{AddAssign, SubAssign};

use crate::store::{SlotMap, Trim};
use crate::value::limits::MAX_AMOUNT;

/// How many columns are stored inline, with no heap allocation.
pub(crate) const INLINE: usize = 4;

/// A scalar name's place in [`Amounts`], given out by the catalog.
pub(crate) type Column = usize;

/// An amount in thousandths for each column. A column that is not stored is zero.
///
/// The first few columns are an array, which adds in a few instructions. The others are in a map,
/// since a cluster can have thousands of names with each on a few agents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Amounts {
    head: [u64; INLINE],
    /// The columns beyond the inline ones. The map holds no zero and is never empty. It is boxed so
    /// that having none costs one word.
    tail: Option<Box<SlotMap<Column, u64>>>,
}

impl Amounts {
    pub(crate) const ZERO: Self = Self {
        head: [0; INLINE],
        tail: None,
    };

    #[inline]
    pub(crate) fn get(&self, column: Column) -> u64 {
        match self.head.get(column) {
            Some(&amount) => amount,
            None => self
                .tail
                .as_ref()
                .and_then(|tail| tail.get(&column).copied())
                .unwrap_or(0),
        }
    }

    #[inline]
    pub(crate) fn add_at(&mut self, column: Column, amount: u64) {
        match self.head.get_mut(column) {
            Some(own) => *own += amount,
            None => self.add_to_tail(column, amount),
        }
    }

    /// The amounts above zero, in no particular order.
    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (Column, u64)> {
        let head = self.head.into_iter().enumerate();
        head.filter(|&(_, amount)| amount > 0).chain(self.tail())
    }

    /// How many amounts are above zero.
    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.head.iter().filter(|&&amount| amount > 0).count()
            + self.tail.as_ref().map_or(0, |tail| tail.len())
    }

    #[inline]
    pub(crate) fn outline(&self, outlined: Outlined) -> Outline {
        Outline(outlined.0.map(|column| self.get(column)))
    }

    /// The column from which on all amounts are zero.
    #[inline]
    pub(crate) fn width(&self) -> usize {
        self.tail()
            .map(|(column, _)| column + 1)
            .max()
            .unwrap_or(INLINE)
    }

    #[inline]
    pub(crate) fn head(&self) -> &[u64; INLINE] {
        &self.head
    }

    /// The amounts above zero that are not inline, in no particular order.
    #[inline]
    pub(crate) fn tail(&self) -> impl Iterator<Item = (Column, u64)> {
        let tail = self.tail.iter().flat_map(|tail| tail.iter());
        tail.map(|(&column, &amount)| (column, amount))
    }

    #[inline]
    pub(crate) fn has_tail(&self) -> bool {
        self.tail.is_some()
    }

    /// Lowers each amount to that of `other`, where `other` has less.
    #[inline]
    pub(crate) fn lower_to(&mut self, other: &Self) {
        self.head = std::array::from_fn(|column| self.head[column].min(other.head[column]));
        if let Some(tail) = &mut self.tail {
            tail.retain(|&column, own| {
                *own = other.get(column).min(*own);
                *own > 0
            });
        }
        self.tail.take_if(|tail| tail.is_empty());
    }

    /// Multiplies each amount by `count`, up to the most that a cluster can have.
    pub(super) fn times(&self, count: u64) -> Self {
        let mut product = Self::default();
        for (column, amount) in self.iter() {
            product.add_at(
                column,
                amount
                    .saturating_mul(count)
                    .min(MAX_AMOUNT.as_thousandths().max(amount)),
            );
        }
        product
    }

    /// The largest fraction of `totals` in any column. For example, 2 of 10 cpus and 1 of 4 gpus
    /// give 0.25.
    #[inline]
    pub(crate) fn dominant_share(&self, totals: &Divisors) -> f64 {
        // Amounts stay below 2^63, and the signed conversion is one instruction.
        let share = |held: u64, total: f64| held as i64 as f64 / total;
        let larger = |a: f64, b: f64| if a > b { a } else { b };
        let [a, b, c, d] =
            std::array::from_fn(|column| share(self.head[column], totals.head[column]));
        let head = larger(larger(a, c), larger(b, d));
        let Some(tail) = &self.tail else { return head };
        tail.iter()
            .map(|(&column, &held)| share(held, totals.get(column)))
            .fold(head, larger)
    }

    #[cold]
    fn add_to_tail(&mut self, column: Column, amount: u64) {
        if amount > 0 {
            *self.tail.get_or_insert_default().entry(column).or_default() += amount;
        }
    }

    #[cold]
    fn add_tail(&mut self, other: &SlotMap<Column, u64>) {
        other
            .iter()
            .for_each(|(&column, &amount)| self.add_to_tail(column, amount));
    }

    #[cold]
    fn subtract_tail(&mut self, other: &SlotMap<Column, u64>) {
        let tail = self.tail.get_or_insert_default();
        for (column, amount) in other {
            let own = tail.get_mut(column).expect("an amount that was added");
            *own -= amount;
            if *own == 0 {
                tail.remove(column);
            }
        }
        tail.trim();
        self.tail.take_if(|tail| tail.is_empty());
    }
}

impl From<[u64; INLINE]> for Amounts {
    #[inline]
    fn from(head: [u64; INLINE]) -> Self {
        Self { head, tail: None }
    }
}

impl AddAssign<&Amounts> for Amounts {
    #[inline]
    fn add_assign(&mut self, other: &Amounts) {
        self.head = std::array::from_fn(|column| self.head[column] + other.head[column]);
        if let Some(tail) = &other.tail {
            self.add_tail(tail);
        }
    }
}

/// Only what was added may be subtracted.
impl SubAssign<&Amounts> for Amounts {
    #[inline]
    fn sub_assign(&mut self, other: &Amounts) {
        self.head = std::array::from_fn(|column| self.head[column] - other.head[column]);
        if let Some(tail) = &other.tail {
            self.subtract_tail(tail);
        }
    }
}

/// The cluster's totals, ready to divide by. A column that does not count towards shares is
/// infinite, so any amount of it gives a share of zero.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Divisors {
    head: [f64; INLINE],
    tail: Vec<f64>,
}

impl Divisors {
    pub(crate) fn new(totals: &Amounts, counts: impl Fn(Column) -> bool) -> Self {
        let divisor = |column| match totals.get(column) {
            total if total > 0 && counts(column) => total as f64,
            _ => f64::INFINITY,
        };
        Self {
            head: std::array::from_fn(divisor),
            tail: (INLINE..totals.width()).map(divisor).collect(),
        }
    }

    #[inline]
    pub(crate) fn get(&self, column: Column) -> f64 {
        let total = self.head.get(column);
        *total
            .or_else(|| self.tail.get(column - INLINE))
            .unwrap_or(&f64::INFINITY)
    }
}

impl Default for Divisors {
    fn default() -> Self {
        Self::new(&Amounts::default(), |_| false)
    }
}

/// The scalars of some resources, leaving out shared volumes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    pub(crate) all: Amounts,
    /// The *firm* scalars, which are neither reserved nor revocable. Quota cuts only these.
    pub(crate) firm: Amounts,
}

impl AddAssign<&Tally> for Tally {
    #[inline]
    fn add_assign(&mut self, other: &Tally) {
        self.all += &other.all;
        self.firm += &other.firm;
    }
}

impl SubAssign<&Tally> for Tally {
    #[inline]
    fn sub_assign(&mut self, other: &Tally) {
        self.all -= &other.all;
        self.firm -= &other.firm;
    }
}

/// The columns that every [`Outline`] is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Outlined(pub(super) [Column; INLINE]);

impl Outlined {
    pub(super) const FIRST: Self = Self([0, 1, 2, 3]);
}

impl Default for Outlined {
    fn default() -> Self {
        Self::FIRST
    }
}

/// The amounts of some resources in the few [`Outlined`] columns.
///
/// If an agent's free resources contain a task's, then their outline covers the task's outline. So
/// comparing outlines rules out most agents in a few instructions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outline([u64; INLINE]);

impl From<[u64; INLINE]> for Outline {
    #[inline]
    fn from(amounts: [u64; INLINE]) -> Self {
        Self(amounts)
    }
}

impl Outline {
    #[inline]
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| own >= other)
    }

    /// By how much this outline exceeds `other` in each column.
    #[inline]
    pub(crate) fn beyond(&self, other: &Self, outlined: Outlined) -> Amounts {
        let mut beyond = Amounts::default();
        for (at, column) in outlined.0.into_iter().enumerate() {
            beyond.add_at(column, self.0[at].saturating_sub(other.0[at]));
        }
        beyond
    }

    /// The least outline that covers both.
    #[inline]
    pub(crate) fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|column| {
            self.0[column].max(other.0[column])
        }))
    }

    /// The largest outline that both cover.
    pub(crate) fn intersection(self, other: Self) -> Self {
        Self(std::array::from_fn(|column| {
            self.0[column].min(other.0[column])
        }))
    }
}
