//! Taking resource values apart and putting them together again.

use offerwheel::{Amount, Quantities, Reservation, Resource, Resources, Role};

use crate::fact::Amounts;

/// The items of `resources` that pass `keep`.
pub(crate) fn only(resources: &Resources, keep: impl Fn(&Resource) -> bool) -> Resources {
    if resources.iter().all(&keep) {
        return resources.clone();
    }
    collect(resources.iter().filter(|item| keep(item)).cloned())
}

pub(crate) fn collect(items: impl IntoIterator<Item = Resource>) -> Resources {
    Resources::from_items(items).expect("parts of a valid value are valid")
}

pub(crate) fn plus(left: &Resources, right: &Resources) -> Resources {
    if right.is_empty() {
        return left.clone();
    }
    left.checked_add(right)
        .expect("disjoint parts of one agent add up")
}

/// What is left of `pool` while `used` is in use. A shared volume is never used up, and a mount
/// disk is in use whatever size the pool gives it.
pub(crate) fn less(pool: &Resources, used: &Resources) -> Resources {
    let used = only(used, |item| !item.is_shared());
    let in_use = |root: &str| used.iter().any(|item| item.mount_root() == Some(root));
    only(&pool.saturating_sub(&used), |item| {
        !item.mount_root().is_some_and(in_use)
    })
}

/// What `tasks` tasks of one shape take, on an agent that could hold so many.
pub(crate) fn times(shape: &Resources, tasks: u64) -> Resources {
    (0..tasks).fold(Resources::default(), |sum, _| plus(&sum, shape))
}

pub(crate) fn is_firm(item: &Resource) -> bool {
    item.as_scalar().is_some() && item.reservations().is_empty() && !item.is_revocable()
}

/// Whether two tasks can each have this much of an item on one agent.
pub(crate) fn is_divisible(item: &Resource) -> bool {
    item.as_scalar().is_some() && item.mount_root().is_none() && item.volume_id().is_none()
}

pub(crate) fn owner(item: &Resource) -> Option<&Role> {
    item.reservations().last().map(Reservation::role)
}

pub(crate) fn is_usable_by(item: &Resource, role: &Role) -> bool {
    owner(item).is_none_or(|owner| owner.contains(role))
}

/// The scalars among `items`, summed by name.
pub(crate) fn scalars<'a>(items: impl IntoIterator<Item = &'a Resource>) -> Amounts {
    let scalar = |item: &'a Resource| Some((item.name(), item.as_scalar()?.as_thousandths()));
    sum_by_name(items.into_iter().filter_map(scalar))
}

pub(crate) fn sum_by_name<'a>(terms: impl Iterator<Item = (&'a str, u64)>) -> Amounts {
    let mut sums = Amounts::new();
    for (name, term) in terms {
        match sums.get_mut(name) {
            Some(sum) => *sum += term,
            None => drop(sums.insert(name.to_owned(), term)),
        }
    }
    sums
}

pub(crate) fn firm_amounts(resources: &Resources) -> Amounts {
    scalars(resources.iter().filter(|item| is_firm(item)))
}

pub(crate) fn amount(amounts: &Amounts, name: &str) -> u64 {
    amounts.get(name).copied().unwrap_or(0)
}

pub(crate) fn quantity(quantities: &Quantities, name: &str) -> Option<u64> {
    quantities.get(name).map(Amount::as_thousandths)
}

/// Cuts firm resources to a bound on each name: plain first, then path disks, then whole mounts.
pub(crate) fn cut(firm: &Resources, bound: impl Fn(&str) -> u64) -> Resources {
    let all = scalars(firm.iter());
    let allowed = |(name, sum): (&String, &u64)| (name.clone(), bound(name).min(*sum));
    let mut allowed: Amounts = all.iter().map(allowed).collect();
    if allowed == all {
        return firm.clone();
    }
    let mut items: Vec<&Resource> = firm.iter().collect();
    items.sort_by_key(|item| (item.mount_root(), item.path_root()));
    let mut taken: Vec<Resource> = Vec::new();
    for item in items {
        let left = allowed.get_mut(item.name()).expect("each name is there");
        if let Some(rest) = left.checked_sub(item.amount().as_thousandths()) {
            taken.push(item.clone());
            *left = rest;
        } else if is_divisible(item) {
            taken.push(resized(item, std::mem::take(left)));
        }
    }
    collect(taken)
}

/// A scalar item with another amount.
pub(crate) fn resized(item: &Resource, thousandths: u64) -> Resource {
    let bare = Resource::scalar(item.name(), Amount::from_thousandths(thousandths));
    with_volume_of(item, dressed(bare, item, item.reservations()))
}

/// An item with another stack of reservations.
pub(crate) fn restacked(item: &Resource, stack: &[Reservation]) -> Resource {
    with_volume_of(item, dressed(bare(item), item, stack))
}

/// The disk that a volume is made of.
pub(crate) fn without_volume(item: &Resource) -> Resource {
    dressed(bare(item), item, item.reservations())
}

/// `bare` with the given reservations and with the tags of `like`, but for those of a volume.
pub(crate) fn dressed(bare: Resource, like: &Resource, stack: &[Reservation]) -> Resource {
    let mut item = stack.iter().cloned().fold(bare, Resource::reserved);
    if let Some(root) = like.mount_root() {
        item = item.mount(root);
    }
    if let Some(root) = like.path_root() {
        item = item.path(root);
    }
    if like.is_revocable() {
        item.revocable()
    } else {
        item
    }
}

fn bare(item: &Resource) -> Resource {
    match (item.as_ranges(), item.as_set()) {
        (Some(ranges), _) => Resource::ranges(item.name(), ranges),
        (_, Some(set)) => Resource::set(item.name(), set),
        _ => Resource::scalar(item.name(), item.amount()),
    }
}

fn with_volume_of(like: &Resource, item: Resource) -> Resource {
    match like.volume_id() {
        Some(id) if like.is_shared() => item.volume(id).shared(),
        Some(id) => item.volume(id),
        None => item,
    }
}

/// The one name that has devices in generated calls.
pub(crate) const GPUS: &str = "gpus";
/// A whole device, in thousandths.
pub(crate) const WHOLE: u64 = 1000;

pub(crate) fn gpus(resources: &Resources) -> u64 {
    resources.amount(GPUS).as_thousandths()
}

/// What a task of `shape` has of each device that it names. Its fraction is on the last.
pub(crate) fn shares(ids: &[String], shape: &Resources) -> Amounts {
    let share = |at: u64| gpus(shape).saturating_sub(at * WHOLE).min(WHOLE);
    ids.iter().cloned().zip((0..).map(share)).collect()
}
