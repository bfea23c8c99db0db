use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::ops::Range;
use std::str::FromStr;
use std::sync::Arc;

use smallvec::SmallVec;

use super::item::Resource;
use super::normalize::{Items, normalize};
use super::parse::parse_items;
use super::value::Value;
use crate::value::amount::Amount;
use crate::value::error::{Error, Result, ensure_at_most};
use crate::value::limits::{MAX_RANGES_OR_SET_ITEMS, MAX_RESOURCE_ITEMS};
use crate::value::name::Name;

/// An exact bundle of resources, written `name(reservations)[tags]:value;...`.
///
/// Items add up only if name, reservations and tags are equal. A mount disk or a volume is taken
/// whole or not at all. Cloning copies a pointer.
///
/// ```
/// # use offerwheel::Resources;
/// let agent: Resources = "cpus:8; mem:16384; ports:[31000-32000]".parse()?;
/// let task: Resources = "cpus:0.5; ports:[31000]".parse()?;
/// assert!(agent.contains(&task));
/// assert_eq!(agent.saturating_sub(&task).to_string(), "cpus:7.5;mem:16384;ports:[31001-32000]");
/// # Ok::<(), offerwheel::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Resources(
    /// The items are sorted by kind, with each kind once and none empty. `None` if there are no
    /// items.
    Option<Arc<Bundle>>,
);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Bundle {
    items: Items,
    /// Whether any item has tags. Most have none, and then much can be skipped.
    has_tags: bool,
}

impl Resources {
    /// Nothing.
    pub const fn new() -> Self {
        Self(None)
    }

    /// Checks the items and adds them up.
    ///
    /// # Errors
    /// If an item is malformed, a name has two value types, a mount or volume is named twice, or
    /// the result is past the [`limits`](crate::limits).
    pub fn from_items(items: impl IntoIterator<Item = Resource>) -> Result<Self> {
        let items: Items = items.into_iter().take(MAX_RESOURCE_ITEMS + 1).collect();
        ensure_at_most(items.len(), MAX_RESOURCE_ITEMS, "resources in one value")?;
        items.iter().try_for_each(Resource::check)?;
        normalize(items).map(Self::from_normal)
    }

    /// Whether there is nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The items, by name.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = &Resource> + Clone {
        self.items().iter()
    }

    /// How much there is of `name`, whatever its tags. Ranges and sets count their items.
    pub fn amount(&self, name: &str) -> Amount {
        Amount::from_thousandths(self.size_of(&Name::new(name)))
    }

    /// Whether all of `other` could be taken from these.
    #[inline]
    pub fn contains(&self, other: &Resources) -> bool {
        if self.is_same(other) {
            return true;
        }
        if self.has_tags() || other.has_tags() {
            let mut pairs = other.beside(self);
            return pairs.all(|(needed, own)| own.is_some_and(|own| own.contains(needed)));
        }
        // Without tags a name has one item, and testing for equal names is quicker than ordering
        // them.
        let mut own = self.iter();
        other.iter().all(|needed| {
            let own = own.find(|own| own.name == needed.name);
            own.is_some_and(|own| own.value.contains(&needed.value))
        })
    }

    /// The sum of these resources and `other`.
    ///
    /// # Errors
    /// As for [`from_items`](Self::from_items).
    pub fn checked_add(&self, other: &Resources) -> Result<Resources> {
        normalize(self.iter().chain(other.iter()).cloned().collect()).map(Self::from_normal)
    }

    /// These resources less `other`, or `None` if they do not contain it.
    #[must_use]
    pub fn checked_sub(&self, other: &Resources) -> Option<Resources> {
        self.contains(other).then(|| self.saturating_sub(other))
    }

    /// These resources less as much of `other` as they have.
    #[must_use]
    pub fn saturating_sub(&self, other: &Resources) -> Resources {
        if other.is_empty() {
            return self.clone();
        }
        let mut rest = Items::new();
        for (own, taken) in self.beside(other) {
            match taken {
                Some(taken) => rest.extend(own.without(taken).map(|value| own.with_value(value))),
                None => rest.push(own.clone()),
            }
        }
        Self::from_normal(rest)
    }

    /// What both contain.
    #[must_use]
    pub fn intersection(&self, other: &Resources) -> Resources {
        if other.contains(self) {
            return self.clone();
        }
        let common = self.beside(other).filter_map(|(own, other)| {
            let other = other?;
            if other.contains(own) {
                return Some(own.clone());
            }
            own.value
                .without(&own.without(other)?)
                .map(|value| own.with_value(value))
        });
        Self::from_normal(common.collect())
    }
}

#[cfg(feature = "save")]
impl Resources {
    /// As [`from_items`](Self::from_items), but tasks can cut ranges into more pieces than a call
    /// may give.
    pub(crate) fn from_saved_items(items: Vec<Resource>) -> Result<Self> {
        ensure_at_most(items.len(), MAX_RESOURCE_ITEMS, "resources in one value")?;
        items
            .iter()
            .try_for_each(|item| item.check_with(usize::MAX))?;
        normalize(items.into()).map(Self::from_normal)
    }
}

#[cfg(feature = "json")]
impl Resources {
    /// Parses what an offer had. Tasks can cut ranges into more pieces than a call may give.
    pub(crate) fn from_recorded(text: &str) -> Result<Self> {
        normalize(parse_items(text, usize::MAX)?).map(Self::from_normal)
    }
}

/// Arithmetic on values that the allocator already knows to be of one cluster, and so cannot fail.
impl Resources {
    /// Whether both are the same value in memory, which proves them equal.
    #[inline]
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(own), Some(other)) => Arc::ptr_eq(own, other),
            (own, other) => own.is_none() && other.is_none(),
        }
    }

    /// Whether any item is reserved, revocable, or a disk of its own.
    #[inline]
    pub(crate) fn has_tags(&self) -> bool {
        self.0.as_ref().is_some_and(|bundle| bundle.has_tags)
    }

    /// The [`amount`](Self::amount) of `name`, in thousandths.
    #[inline]
    pub(crate) fn size_of(&self, name: &Name) -> u64 {
        let named = self.iter().filter(|item| item.name == *name);
        named.fold(0, |sum, item| sum.saturating_add(item.value.size()))
    }

    /// Each scalar name with the sum of its items, in thousandths.
    #[inline]
    pub(crate) fn scalar_sums(&self) -> impl Iterator<Item = (&Name, u64)> {
        self.items()
            .chunk_by(|a, b| a.name == b.name)
            .filter_map(|items| {
                let sum = items
                    .iter()
                    .filter_map(Resource::as_thousandths)
                    .reduce(u64::saturating_add)?;
                Some((&items[0].name, sum))
            })
    }

    /// Whether [`size_of`](Self::size_of) reaches `wanted`.
    #[inline]
    pub(crate) fn has_at_least(&self, name: &Name, mut wanted: u64) -> bool {
        for item in self.items().iter().filter(|item| item.name == *name) {
            wanted = wanted.saturating_sub(item.value.size());
            if wanted == 0 {
                break;
            }
        }
        wanted == 0
    }

    /// Adds `other`. A mount or a volume that is there already stays as it is.
    #[inline(always)]
    pub(crate) fn add(&mut self, other: &Self) {
        match (&mut self.0, &other.0) {
            (Some(own), Some(other)) => Bundle::add_to(own, other),
            (own @ None, other) => *own = other.clone(),
            (_, None) => {}
        }
    }

    /// Takes away as much of `other` as there is, in place if nothing else shares the items.
    #[inline(always)]
    pub(crate) fn subtract(&mut self, other: &Self) {
        match self.is_same(other) {
            true => self.0 = None,
            false => self.subtract_part(other),
        }
    }

    fn subtract_part(&mut self, other: &Self) {
        if let Some(own) = self.0.as_mut().and_then(Arc::get_mut) {
            own.subtract(other.items());
            self.0.take_if(|own| own.items.is_empty());
        } else {
            *self = self.saturating_sub(other);
        }
    }

    /// Whether the two have anything in common.
    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        other.beside(self).any(|(item, own)| {
            own.is_some_and(|own| item.without(own).is_none_or(|rest| rest != item.value))
        })
    }

    /// The items that `keep` accepts.
    pub(crate) fn filtered(&self, keep: impl Fn(&Resource) -> bool) -> Self {
        if self.iter().all(&keep) {
            return self.clone();
        }
        Self::from_normal(self.iter().filter(|item| keep(item)).cloned().collect())
    }

    /// The part of a task's resources that nobody else can have.
    #[inline]
    pub(crate) fn unshared(&self) -> Self {
        self.filtered(|item| !item.is_shared())
    }

    /// These resources with their reservations removed.
    pub(crate) fn without_reservations(&self) -> Self {
        let mut sum = Self::new();
        for item in self.iter().cloned() {
            let item = item.retagged(|tags| tags.reservations.clear());
            sum.add(&Self::from_normal([item].into_iter().collect()));
        }
        sum
    }

    /// How full an agent with this total is when `free` is left: the largest used fraction of any
    /// scalar.
    pub(crate) fn load_with(&self, free: &Self) -> f64 {
        let total = self.unshared();
        let free = free.unshared();
        let loads = total
            .scalar_sums()
            .map(|(name, total)| (total - free.size_of(name)) as f64 / total as f64);
        loads.fold(0.0, f64::max)
    }

    /// Each item cut to the amount that `allow` gives for it; `None` keeps it whole.
    #[inline]
    pub(crate) fn cut(&self, mut allow: impl FnMut(&Resource) -> Option<u64>) -> Self {
        let cut = self.iter().filter_map(|item| match allow(item) {
            None => Some(item.clone()),
            Some(0) => None,
            Some(amount) => Some(item.resized(amount)),
        });
        Self::from_normal(cut.collect())
    }

    /// What `count` tasks of this shape need. Items that cannot be had twice stay single.
    pub(crate) fn times(&self, count: u64) -> Self {
        match count {
            0 => Self::new(),
            1 => self.clone(),
            _ => self.cut(|item| Some(divisible(item)?.saturating_mul(count))),
        }
    }

    /// How many tasks of `shape` these contain.
    pub(crate) fn capacity_for(&self, shape: &Self) -> u64 {
        if self.has_tags() || shape.has_tags() {
            return least_capacity(shape.beside(self));
        }
        let mut own = self.iter();
        least_capacity(
            shape
                .iter()
                .map(|needed| (needed, own.find(|own| own.name == needed.name))),
        )
    }

    /// Like [`capacity_for`](Self::capacity_for), but counts no further than `most`. It is quick
    /// when nothing fits, or when `most` is 1.
    #[inline]
    pub(crate) fn capacity_up_to(&self, shape: &Self, most: u64) -> u64 {
        match most {
            0 | 1 => most.min(self.contains(shape).into()),
            _ => self.capacity_for(shape).min(most),
        }
    }

    #[inline]
    fn items(&self) -> &[Resource] {
        self.0.as_ref().map_or(&[], |bundle| &bundle.items)
    }

    /// Each item, with the one of its kind in `other`.
    #[inline]
    fn beside<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = (&'a Resource, Option<&'a Resource>)> {
        let mut others = other.items();
        self.iter().map(move |own| (own, seek(&mut others, own)))
    }

    #[inline]
    fn from_normal(items: Items) -> Self {
        let has_tags = any_tagged(&items);
        Self((!items.is_empty()).then(|| Arc::new(Bundle { items, has_tags })))
    }
}

impl Bundle {
    fn add_to(own: &mut Arc<Self>, other: &Self) {
        Arc::make_mut(own).add(other);
    }

    fn add(&mut self, other: &Self) {
        self.has_tags |= other.has_tags;
        let mut at = 0;
        for added in &other.items {
            loop {
                match self.items.get_mut(at).map(|own| (own.cmp_kind(added), own)) {
                    Some((Ordering::Less, _)) => at += 1,
                    Some((Ordering::Equal, own)) if own.is_indivisible() => break,
                    Some((Ordering::Equal, own)) => break own.value.add(&added.value),
                    _ => break self.items.insert(at, added.clone()),
                }
            }
            at += 1;
        }
    }

    fn subtract(&mut self, mut others: &[Resource]) {
        let mut emptied = false;
        for own in &mut self.items {
            if let Some(taken) = seek(&mut others, own) {
                if own.is_indivisible() {
                    own.value = Value::Scalar(0);
                } else {
                    own.value.subtract(&taken.value);
                }
                emptied |= own.value.is_empty();
            }
        }
        if emptied {
            self.items.retain(|item| !item.value.is_empty());
            self.has_tags = any_tagged(&self.items);
        }
    }
}

#[inline]
fn any_tagged(items: &[Resource]) -> bool {
    items.iter().any(|item| item.tags.is_some())
}

/// Finds the item of `wanted`'s kind in `sorted`, and advances `sorted` past it.
#[inline]
fn seek<'a>(sorted: &mut &'a [Resource], wanted: &Resource) -> Option<&'a Resource> {
    while let [first, rest @ ..] = *sorted {
        let order = first.cmp_kind(wanted);
        if order.is_gt() {
            break;
        }
        *sorted = rest;
        if order.is_eq() {
            return Some(first);
        }
    }
    None
}

/// How many times each needed item fits into the one beside it, at the least. Zero if there are none.
#[inline(always)]
fn least_capacity<'a>(pairs: impl Iterator<Item = (&'a Resource, Option<&'a Resource>)>) -> u64 {
    let mut least = None::<u64>;
    for (needed, own) in pairs {
        let Some(own) = own else { return 0 };
        let times = match divisible(own).zip(divisible(needed)) {
            Some((own, needed)) => own / needed,
            None => own.contains(needed).into(),
        };
        if times == 0 {
            return 0;
        }
        least = Some(least.map_or(times, |least| least.min(times)));
    }
    least.unwrap_or(0)
}

#[inline]
fn divisible(item: &Resource) -> Option<u64> {
    item.as_thousandths().filter(|_| !item.is_indivisible())
}

impl FromStr for Resources {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        normalize(parse_items(text, MAX_RANGES_OR_SET_ITEMS)?).map(Self::from_normal)
    }
}

/// The canonical form: equal resources print alike, and parse back to themselves.
impl fmt::Display for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // One buffer for all the items, since every offer that a service makes is printed.
        let mut text = String::with_capacity(64);
        let mut items = SmallVec::<[_; 8]>::new();
        for item in self.iter() {
            let start = text.len();
            write!(text, "{item};")?;
            items.push(start..text.len());
        }
        let without_end = |item: &Range<usize>| &text[item.start..item.end - 1];
        if !items.is_sorted_by_key(without_end) {
            items.sort_unstable_by_key(without_end);
            text = items.into_iter().map(|item| &text[item]).collect();
        }
        f.pad(text.strip_suffix(';').unwrap_or_default())
    }
}

impl fmt::Debug for Resources {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subtracting_in_place_gives_what_subtracting_a_copy_does() {
        // Every subset of five numbers, as ranges and as a set.
        let subset = |bits: u64| {
            let members = (0..5).filter(move |n| bits >> n & 1 == 1);
            let ranges = Resource::ranges("ports", members.clone().map(|n| n..=n));
            let set = Resource::set("nics", members.map(|n| n.to_string()));
            Resources::from_items([ranges, set]).unwrap()
        };
        for (a, b) in (0..32).flat_map(|a| (0..32).map(move |b| (a, b))) {
            let mut rest = subset(a);
            assert_eq!(rest.contains(&subset(b)), a & b == b);
            assert_eq!(rest.saturating_sub(&subset(b)), subset(a & !b));
            rest.subtract(&subset(b));
            assert_eq!(rest, subset(a & !b));
        }
    }
}
