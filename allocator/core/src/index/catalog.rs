//! The resource names that are in use, and the cluster's total of each.

use std::collections::BTreeMap;

use super::amounts::{Amounts, Column, Divisors, INLINE, Outline, Outlined, Tally};
use crate::audit::{Audit, audit_eq};
use crate::store::{NameIndex, Trim};
use crate::value::limits::{MAX_AMOUNT, MAX_RESOURCE_NAMES};
use crate::value::{
    Name, Quantities, Resource, Resources, Result, ValueType, bail, ensure_at_most,
};

/// Up to this many names, a linear scan is quicker than a search.
const SCANNED: usize = 8;

/// The resource names in use: the type of each, and for scalars a column and the cluster's total.
#[derive(Clone, Debug, Default)]
pub(crate) struct Catalog {
    /// Sorted by name.
    entries: Vec<KnownName>,
    /// The name of each column, or `None` for a vacant one. The last is never `None`.
    columns: Vec<Option<Name>>,
    /// Finds a name's column when there are too many names to scan.
    by_name: NameIndex<Column>,
    /// The names of the inline columns, each packed into an integer. It is zero for a long name or
    /// a vacant column.
    first_columns: [u64; INLINE],
    outlined: Outlined,
    totals: Amounts,
    /// How many items of agents' totals are separate disks.
    separate_disks: usize,
    excluded: Vec<Name>,
    version: Version,
}

/// Counts changes, so that what is derived from the catalog can tell when it is out of date.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version {
    pub(crate) names: u64,
    pub(crate) totals: u64,
}

#[derive(Clone, Debug)]
struct KnownName {
    name: Name,
    value_type: ValueType,
    column: Option<Column>,
    uses: usize,
    /// How many items of this name in agents' totals are not firm, so that quota does not cut them.
    soft_items: usize,
}

impl Catalog {
    pub(crate) fn new(excluded: Vec<Name>) -> Self {
        Self {
            excluded,
            ..Self::default()
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub(crate) fn version(&self) -> Version {
        self.version
    }

    pub(crate) fn totals(&self) -> &Amounts {
        &self.totals
    }

    /// The number of columns, counting vacant ones.
    pub(crate) fn width(&self) -> usize {
        self.columns.len()
    }

    #[inline]
    pub(crate) fn column(&self, name: &Name) -> Option<Column> {
        if self.entries.len() <= SCANNED {
            return self.find(name)?.column;
        }
        self.by_name
            .find(name, |column| self.columns[column].as_ref() == Some(name))
    }

    /// The scalar names, in order, with their columns.
    pub(crate) fn scalars(&self) -> impl Iterator<Item = (&Name, Column)> {
        self.entries
            .iter()
            .filter_map(|entry| Some((&entry.name, entry.column?)))
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &Name> {
        self.entries.iter().map(|entry| &entry.name)
    }

    /// Whether quota can cut all that the cluster has of `name`.
    pub(crate) fn is_all_firm(&self, name: &Name) -> bool {
        self.find(name).is_none_or(|entry| entry.soft_items == 0)
    }

    pub(crate) fn has_separate_disks(&self) -> bool {
        self.separate_disks > 0
    }

    pub(crate) fn counts_in_shares(&self, name: &Name) -> bool {
        !self.excluded.contains(name)
    }

    /// What shares are measured against, without the columns that `keep` rejects.
    pub(crate) fn divisors(&self, keep: impl Fn(Column) -> bool) -> Divisors {
        let counts = |column: Column| {
            self.columns[column]
                .as_ref()
                .is_some_and(|name| self.counts_in_shares(name))
        };
        Divisors::new(&self.totals, |column| keep(column) && counts(column))
    }

    /// The totals of all names, even those that are excluded from shares.
    pub(crate) fn divisors_of_all_names(&self) -> Divisors {
        Divisors::new(&self.totals, |_| true)
    }

    /// The [`tally`](Self::tally) of `count` tasks.
    #[inline]
    pub(crate) fn tally_times(&self, shape: &Resources, count: u64) -> Tally {
        let one = self.tally(shape);
        match count {
            1 => one,
            _ => Tally {
                all: one.all.times(count),
                firm: one.firm.times(count),
            },
        }
    }

    /// Adds up the scalars of `resources` by column. Names that are not in use are skipped.
    #[inline]
    pub(crate) fn tally(&self, resources: &Resources) -> Tally {
        match self.tally_usual(resources) {
            Some(amounts) => Tally {
                all: amounts.into(),
                firm: amounts.into(),
            },
            None => self.tally_any(resources),
        }
    }

    #[inline]
    pub(crate) fn outline(&self, resources: &Resources) -> Outline {
        if self.outlined == Outlined::FIRST
            && let Some(amounts) = self.tally_usual(resources)
        {
            return Outline::from(amounts);
        }
        Outline::from(self.outlined.0.map(|column| {
            let name = self.columns.get(column).and_then(Option::as_ref);
            let named = resources
                .iter()
                .filter(|item| Some(item.key()) == name && !item.is_shared());
            named.filter_map(Resource::as_thousandths).sum()
        }))
    }

    pub(crate) fn outlined(&self) -> Outlined {
        self.outlined
    }

    /// Chooses the names that most demands ask for as the columns of outlines. Returns true if that
    /// changed the columns.
    ///
    /// A name replaces another only if it is asked for more than twice as often, since all outlines
    /// must then be worked out again.
    pub(super) fn outline_most_asked(&mut self, asked: &BTreeMap<Name, usize>) -> bool {
        let before = self.outlined;
        if self.width() <= INLINE && before == Outlined::FIRST {
            return false;
        }
        let count = |column: Column| {
            let name = self.columns.get(column).and_then(Option::as_ref);
            name.and_then(|name| asked.get(name).copied()).unwrap_or(0)
        };
        let mut counts = before.0.map(count);
        for (name, &count) in asked {
            let rarest = (0..INLINE).min_by_key(|&at| counts[at]).unwrap_or(0);
            if count > 2 * counts[rarest]
                && let Some(column) = self.column(name)
                && !self.outlined.0.contains(&column)
            {
                self.outlined.0[rarest] = column;
                counts[rarest] = count;
            }
        }
        self.outlined != before
    }

    /// The dominant share of `resources`, with no name excluded.
    pub(crate) fn largest_fraction(&self, resources: &Resources) -> f64 {
        let fractions = resources.scalar_sums().filter_map(|(name, amount)| {
            let total = Some(self.totals.get(self.column(name)?)).filter(|&total| total > 0)?;
            Some(amount as f64 / total as f64)
        });
        fractions.fold(0.0, f64::max)
    }

    /// The quick way to tally untagged resources whose scalars have short names and inline columns,
    /// as nearly all do. Returns `None` for any others.
    #[inline]
    fn tally_usual(&self, resources: &Resources) -> Option<[u64; INLINE]> {
        if resources.has_tags() {
            return None;
        }
        let mut amounts = [0; INLINE];
        for item in resources.iter() {
            if let Some(amount) = item.as_thousandths() {
                let name = item.key().as_word()?;
                amounts[self.first_columns.iter().position(|&known| known == name)?] = amount;
            }
        }
        Some(amounts)
    }

    fn tally_any(&self, resources: &Resources) -> Tally {
        let mut tally = Tally::default();
        for item in resources.iter().filter(|item| !item.is_shared()) {
            let Some(amount) = item.as_thousandths() else {
                continue;
            };
            let Some(column) = self.column(item.key()) else {
                continue;
            };
            tally.all.add_at(column, amount);
            tally.firm.add_at(column, item.firm().unwrap_or(0));
        }
        tally
    }

    /// One item as a vector, which is zero unless it is a scalar.
    pub(crate) fn amounts_of(&self, item: &Resource) -> Amounts {
        let mut amounts = Amounts::default();
        if let Some((column, amount)) = self.column(item.key()).zip(item.as_thousandths()) {
            amounts.add_at(column, amount);
        }
        amounts
    }

    /// The quantities whose names are in use, as a vector.
    pub(crate) fn amounts(&self, quantities: &Quantities) -> Amounts {
        let mut amounts = Amounts::default();
        for (name, amount) in quantities.entries() {
            self.column(name)
                .into_iter()
                .for_each(|column| amounts.add_at(column, amount));
        }
        amounts
    }

    /// The amounts above zero, by name.
    pub(crate) fn quantities(&self, amounts: &Amounts) -> Quantities {
        let name_of = |column: Column| self.columns.get(column)?.clone();
        let named = amounts
            .iter()
            .filter_map(|(column, amount)| Some((name_of(column)?, amount)));
        let mut named = Vec::from_iter(named);
        named.sort_unstable();
        Quantities::from_sorted(named.into_iter())
    }

    /// Checks that an agent's total may change from `old` to `new`, while offers and tasks hold
    /// `held` in the whole cluster.
    pub(crate) fn check_total(
        &self,
        old: &Resources,
        new: &Resources,
        held: &Amounts,
    ) -> Result<()> {
        let usual = self.tally_usual(new);
        // Scalars that have been found among the columns need no check of their names.
        let unchecked = new
            .iter()
            .filter(|item| usual.is_none() || item.as_thousandths().is_none());
        self.check_names(unchecked.map(|item| (item.key(), item.value_type())))?;
        let max = MAX_AMOUNT.as_thousandths();
        let are_far_from_limit = |amounts: [u64; INLINE]| {
            let sum = |at: usize| self.totals.head()[at] + held.head()[at] + amounts[at].min(max);
            (0..INLINE).all(|at| sum(at) < max)
        };
        if usual.is_some_and(are_far_from_limit) {
            return Ok(());
        }
        for (name, amount) in new.scalar_sums() {
            let column = self.column(name);
            let others = column.map_or(0, |column| self.totals.get(column) - old.size_of(name));
            // Tasks outlive a shrinking total, so what is held needs a bound of its own.
            let held = column.map_or(0, |column| held.get(column));
            if others.saturating_add(amount) > max || (held > 2 * max && amount > old.size_of(name))
            {
                bail!(
                    LimitExceeded,
                    "the cluster's {name} would be above the limit of {MAX_AMOUNT}"
                );
            }
        }
        Ok(())
    }

    /// Checks that these names may be used with these types. Equal names must be adjacent.
    pub(crate) fn check_names<'a>(
        &self,
        names: impl Iterator<Item = (&'a Name, ValueType)>,
    ) -> Result<()> {
        let mut count = self.entries.len();
        let mut last_new = None;
        for (name, given) in names {
            match self.find(name).map(|entry| entry.value_type) {
                Some(known) if known != given => bail!(
                    TypeMismatch,
                    "{name} is {known} in this cluster, not {given}"
                ),
                None if last_new.replace(name) != Some(name) => count += 1,
                _ => {}
            }
        }
        ensure_at_most(count, MAX_RESOURCE_NAMES, "resource names in the cluster")
    }

    /// Counts an agent's total, which has passed [`check_total`](Self::check_total).
    pub(crate) fn add_total(&mut self, total: &Resources) {
        for item in total.iter() {
            self.separate_disks += usize::from(item.is_separate_disk());
            let entry = self.retain(item.key(), item.value_type());
            entry.soft_items += usize::from(item.firm().is_none());
            if let Some((column, amount)) = entry.column.zip(item.as_thousandths()) {
                self.totals.add_at(column, amount);
            }
        }
        self.version.totals += 1;
    }

    pub(crate) fn remove_total(&mut self, total: &Resources) {
        for item in total.iter() {
            self.separate_disks -= usize::from(item.is_separate_disk());
            self.totals -= &self.amounts_of(item);
            if let Ok(at) = self.position(item.key()) {
                self.entries[at].soft_items -= usize::from(item.firm().is_none());
            }
            self.release(item.key());
        }
        self.version.totals += 1;
    }

    pub(super) fn add_pool(&mut self, pool: &Quantities) {
        for (name, _) in pool.entries() {
            self.keep(name, ValueType::Scalar);
        }
        self.totals += &self.amounts(pool);
        self.version.totals += 1;
    }

    pub(super) fn remove_pool(&mut self, pool: &Quantities) {
        self.totals -= &self.amounts(pool);
        pool.entries().for_each(|(name, _)| self.release(name));
        self.version.totals += 1;
    }

    /// Keeps `name` in use until a matching [`release`](Self::release). Returns its column, if it
    /// is a scalar.
    pub(crate) fn keep(&mut self, name: &Name, value_type: ValueType) -> Option<Column> {
        self.retain(name, value_type).column
    }

    pub(crate) fn release(&mut self, name: &Name) {
        let at = self.position(name).expect("a name in use");
        self.entries[at].uses -= 1;
        if self.entries[at].uses > 0 {
            return;
        }
        if let Some(column) = self.entries.remove(at).column {
            self.by_name.remove(name, column);
            self.name_column(column, None);
            while self.columns.pop_if(|last| last.is_none()).is_some() {}
        }
        self.entries.trim();
        self.columns.trim();
        self.version.names += 1;
    }

    /// Compares all but the columns, which depend on the order in which names came.
    pub(super) fn audit(&self, rebuilt: &Self) -> Audit {
        let uses = |catalog: &Self| {
            let entries = catalog.entries.iter();
            Vec::from_iter(entries.map(|entry| (entry.name.clone(), entry.uses, entry.soft_items)))
        };
        audit_eq!(uses(self), uses(rebuilt), "uses of resource names");
        audit_eq!(
            self.separate_disks,
            rebuilt.separate_disks,
            "separate disks"
        );
        audit_eq!(
            self.columns.iter().flatten().count(),
            self.scalars().count(),
            "columns"
        );
        audit_eq!(
            self.quantities(&self.totals),
            rebuilt.quantities(&rebuilt.totals),
            "the cluster's totals"
        );
        Ok(())
    }

    fn retain(&mut self, name: &Name, value_type: ValueType) -> &mut KnownName {
        let scanned = match self.entries.len() {
            ..=SCANNED => self.entries.iter().position(|entry| entry.name == *name),
            _ => None,
        };
        let at = scanned
            .map_or_else(|| self.position(name), Ok)
            .unwrap_or_else(|at| {
                let column = (value_type == ValueType::Scalar).then(|| self.open_column(name));
                self.entries.insert(
                    at,
                    KnownName {
                        name: name.clone(),
                        value_type,
                        column,
                        uses: 0,
                        soft_items: 0,
                    },
                );
                self.version.names += 1;
                at
            });
        let entry = &mut self.entries[at];
        entry.uses += 1;
        entry
    }

    fn open_column(&mut self, name: &Name) -> Column {
        let column = self
            .columns
            .iter()
            .position(Option::is_none)
            .unwrap_or_else(|| {
                self.columns.push(None);
                self.columns.len() - 1
            });
        self.by_name.insert(name, column);
        self.name_column(column, Some(name));
        column
    }

    fn name_column(&mut self, column: Column, name: Option<&Name>) {
        self.columns[column] = name.cloned();
        if let Some(word) = self.first_columns.get_mut(column) {
            *word = name.and_then(Name::as_word).unwrap_or(0);
        }
    }

    #[inline]
    fn find(&self, name: &Name) -> Option<&KnownName> {
        if self.entries.len() <= SCANNED {
            return self.entries.iter().find(|entry| entry.name == *name);
        }
        self.position(name).ok().map(|at| &self.entries[at])
    }

    fn position(&self, name: &Name) -> std::result::Result<usize, usize> {
        self.entries.binary_search_by(|entry| entry.name.cmp(name))
    }
}
