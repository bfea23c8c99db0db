use std::cmp::Ordering;
use std::fmt;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::spans::Spans;
use super::tags::{Reservation, Source, Tags};
use super::value::{Value, ValueType};
use crate::value::amount::Amount;
use crate::value::error::{Result, bail, ensure_at_most};
use crate::value::limits::MAX_RANGES_OR_SET_ITEMS;
use crate::value::name::Name;
use crate::value::role::Role;
use crate::value::text::{check_chars, check_word, is_set_item_char};

/// One item of [`Resources`](crate::Resources), such as `cpus(eng):2`.
///
/// What the builders are given is checked by
/// [`Resources::from_items`](crate::Resources::from_items).
///
/// ```
/// # use offerwheel::*;
/// let cpus = Resource::scalar("cpus", Amount::from_units(2));
/// let ports = Resource::ranges("ports", [8000..=8009]);
/// assert_eq!(ports.amount(), Amount::from_units(10));
/// assert_eq!(Resources::from_items([cpus, ports])?, "cpus:2;ports:[8000-8009]".parse()?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Resource {
    pub(super) name: Name,
    /// `None` for the plain resource, never empty tags.
    pub(super) tags: Option<Arc<Tags>>,
    pub(super) value: Value,
}

impl Resource {
    /// A divisible amount, such as cpus.
    pub fn scalar(name: &str, amount: Amount) -> Self {
        Self::plain(name, Value::Scalar(amount.as_thousandths()))
    }

    /// Numbered things, such as ports.
    pub fn ranges(name: &str, ranges: impl IntoIterator<Item = RangeInclusive<u64>>) -> Self {
        let spans = Spans::unchecked(ranges.into_iter().map(RangeInclusive::into_inner));
        Self::plain(name, Value::Ranges(Arc::new(spans)))
    }

    /// Named things, such as network cards.
    pub fn set(name: &str, items: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::plain(
            name,
            Value::Set(Arc::new(items.into_iter().map(Into::into).collect())),
        )
    }

    /// Pushes a reservation, whose role must lie below that of the one before.
    #[must_use]
    pub fn reserved(self, reservation: Reservation) -> Self {
        self.retagged(|tags| tags.reservations.push(reservation))
    }

    /// Marks it as spare capacity that may be taken back.
    #[must_use]
    pub fn revocable(self) -> Self {
        self.retagged(|tags| tags.revocable = true)
    }

    /// Makes it a disk of its own that is taken whole or not at all.
    #[must_use]
    pub fn mount(self, root: &str) -> Self {
        self.retagged(|tags| tags.source = Some(Source::Mount(root.to_owned())))
    }

    /// Makes it a disk of its own that can be divided.
    #[must_use]
    pub fn path(self, root: &str) -> Self {
        self.retagged(|tags| tags.source = Some(Source::Path(root.to_owned())))
    }

    /// Makes it a persistent volume, which must be reserved and is taken whole.
    #[must_use]
    pub fn volume(self, id: &str) -> Self {
        self.retagged(|tags| tags.volume = Some(id.to_owned()))
    }

    /// Lets several tasks use the volume at once.
    #[must_use]
    pub fn shared(self) -> Self {
        self.retagged(|tags| tags.shared = true)
    }

    /// Its name, such as `cpus`.
    pub fn name(&self) -> &str {
        self.name.as_str()
    }

    /// How much there is. Ranges and sets count their items.
    pub fn amount(&self) -> Amount {
        Amount::from_thousandths(self.value.size())
    }

    /// Its amount, if it is a scalar.
    pub fn as_scalar(&self) -> Option<Amount> {
        self.as_thousandths().map(Amount::from_thousandths)
    }

    /// Its ranges, if it is made of ranges.
    pub fn as_ranges(&self) -> Option<impl Iterator<Item = RangeInclusive<u64>>> {
        match &self.value {
            Value::Ranges(spans) => Some(spans.iter().map(|(first, last)| first..=last)),
            _ => None,
        }
    }

    /// Its items in order, if it is a set.
    pub fn as_set(&self) -> Option<impl Iterator<Item = &str>> {
        match &self.value {
            Value::Set(items) => Some(items.iter().map(String::as_str)),
            _ => None,
        }
    }

    /// Its stack of reservations. It belongs to the role of the last.
    #[inline]
    pub fn reservations(&self) -> &[Reservation] {
        self.tags.as_ref().map_or(&[], |tags| &tags.reservations)
    }

    /// Whether it may be taken back.
    #[inline]
    pub fn is_revocable(&self) -> bool {
        self.tags.as_ref().is_some_and(|tags| tags.revocable)
    }

    /// Where it is mounted, if it lies on a mount disk.
    #[inline]
    pub fn mount_root(&self) -> Option<&str> {
        match self.tags.as_ref()?.source.as_ref()? {
            Source::Mount(root) => Some(root),
            Source::Path(_) => None,
        }
    }

    /// Its directory, if it lies on a path disk.
    pub fn path_root(&self) -> Option<&str> {
        match self.tags.as_ref()?.source.as_ref()? {
            Source::Path(root) => Some(root),
            Source::Mount(_) => None,
        }
    }

    /// Its id, if it is a volume.
    #[inline]
    pub fn volume_id(&self) -> Option<&str> {
        self.tags.as_ref()?.volume.as_deref()
    }

    /// Whether it is a shared volume.
    #[inline]
    pub fn is_shared(&self) -> bool {
        self.tags.as_ref().is_some_and(|tags| tags.shared)
    }
}

impl Resource {
    #[inline]
    pub(crate) fn key(&self) -> &Name {
        &self.name
    }

    #[inline]
    pub(crate) fn value_type(&self) -> ValueType {
        self.value.value_type()
    }

    /// Its amount, if it is a scalar.
    #[inline]
    pub(crate) fn as_thousandths(&self) -> Option<u64> {
        match self.value {
            Value::Scalar(amount) => Some(amount),
            _ => None,
        }
    }

    /// Whether it is a scalar with no tag of any kind.
    pub(crate) fn is_plain_amount(&self) -> bool {
        self.as_thousandths().is_some() && self.tags.is_none()
    }

    /// Whether it is a mount or path disk that quota cuts. Quota can cut such disks differently
    /// without having loosened: a mount disk that no longer fits leaves its room to the others, and
    /// once one disk is given away the cut moves on to the next.
    pub(crate) fn is_separate_disk(&self) -> bool {
        (self.mount_root().is_some() || self.path_root().is_some()) && self.firm().is_some()
    }

    /// Its amount, if it is of the kind that quota cuts: a scalar, neither reserved nor revocable.
    #[inline]
    pub(crate) fn firm(&self) -> Option<u64> {
        let soft = |tags: &Tags| tags.revocable || !tags.reservations.is_empty();
        self.as_thousandths()
            .filter(|_| !self.tags.as_deref().is_some_and(soft))
    }

    #[inline]
    pub(crate) fn owner(&self) -> Option<&Role> {
        self.reservations().last().map(Reservation::role)
    }

    /// Whether it is unreserved, or reserved to `role` or an ancestor.
    #[inline]
    pub(crate) fn is_open_to(&self, role: &Role) -> bool {
        self.owner().is_none_or(|owner| owner.contains(role))
    }

    #[inline]
    pub(crate) fn is_indivisible(&self) -> bool {
        self.tags.is_some() && (self.mount_root().is_some() || self.volume_id().is_some())
    }

    /// The same kind of resource, as a scalar of `thousandths`.
    #[inline]
    pub(crate) fn resized(&self, thousandths: u64) -> Self {
        self.with_value(Value::Scalar(thousandths))
    }

    /// Orders by name and tags. Resources of the same kind add up.
    #[inline]
    pub(super) fn cmp_kind(&self, other: &Self) -> Ordering {
        match self.name.cmp(&other.name) {
            Ordering::Equal if self.tags.is_some() || other.tags.is_some() => self.cmp_tags(other),
            order => order,
        }
    }

    #[inline]
    pub(super) fn same_kind(&self, other: &Self) -> bool {
        self.cmp_kind(other).is_eq()
    }

    /// This is kept out of line, so that comparing plain resources is small enough to inline
    /// everywhere.
    #[inline(never)]
    fn cmp_tags(&self, other: &Self) -> Ordering {
        self.tags.cmp(&other.tags)
    }

    /// Whether it contains `other`, which is of the same kind.
    #[inline]
    pub(super) fn contains(&self, other: &Self) -> bool {
        if self.is_indivisible() {
            self.value == other.value
        } else {
            self.value.contains(&other.value)
        }
    }

    /// What is left without `other`, which is of the same kind.
    #[inline]
    pub(super) fn without(&self, other: &Self) -> Option<Value> {
        if self.is_indivisible() {
            None
        } else {
            self.value.without(&other.value)
        }
    }

    #[inline]
    pub(super) fn with_value(&self, value: Value) -> Self {
        Self {
            name: self.name.clone(),
            tags: self.tags.clone(),
            value,
        }
    }

    pub(super) fn retagged(mut self, change: impl FnOnce(&mut Tags)) -> Self {
        let mut tags = self
            .tags
            .take()
            .map(Arc::unwrap_or_clone)
            .unwrap_or_default();
        change(&mut tags);
        self.tags = (tags != Tags::default()).then(|| Arc::new(tags));
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        self.check_with(MAX_RANGES_OR_SET_ITEMS)
    }

    pub(super) fn check_with(&self, max_ranges: usize) -> Result<()> {
        check_word(self.name(), "resource name")?;
        if let Some(tags) = &self.tags {
            tags.check()?;
            if self.as_thousandths().is_none() && (tags.source.is_some() || tags.volume.is_some()) {
                bail!(InvalidResources, "a disk or a volume must be a scalar");
            }
        }
        match &self.value {
            Value::Scalar(amount) => Amount::from_thousandths(*amount).checked().map(drop),
            Value::Ranges(spans) => {
                if let Some((first, last)) = spans.iter().find(|(first, last)| first > last) {
                    bail!(InvalidResources, "the range {first}-{last} is reversed");
                }
                ensure_at_most(spans.iter().len(), max_ranges, "ranges in one resource")
            }
            Value::Set(items) => {
                ensure_at_most(items.len(), MAX_RANGES_OR_SET_ITEMS, "items in one set")?;
                items
                    .iter()
                    .try_for_each(|item| check_chars(item, "set item", is_set_item_char))
            }
        }
    }

    fn plain(name: &str, value: Value) -> Self {
        Self {
            name: Name::new(name),
            tags: None,
            value,
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.tags {
            Some(tags) => write!(f, "{}{tags}:{}", self.name, self.value),
            None => write!(f, "{}:{}", self.name, self.value),
        }
    }
}

impl fmt::Debug for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}
