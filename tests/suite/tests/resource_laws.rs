//! Resources print and parse without loss, and add and subtract like quantities.

use offerwheel::{Amount, Reservation, Resource, Resources};
use proptest::prelude::*;
use proptest::sample::select;

use crate::seeded::seeded;

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn printing_then_parsing_gives_the_same_value(a in resources()) {
        prop_assert_eq!(a.to_string().parse::<Resources>()?, a);
    }

    #[test]
    fn items_print_in_bytewise_order(a in resources()) {
        prop_assert!(a.to_string().split(';').is_sorted());
    }

    #[test]
    fn the_order_of_items_does_not_matter(a in resources()) {
        let mut items: Vec<Resource> = a.iter().cloned().collect();
        items.reverse();
        prop_assert_eq!(Resources::from_items(items)?, a);
    }

    #[test]
    fn adding_is_commutative_and_associative(a in resources(), b in resources(), c in resources()) {
        let add = |x: &Resources, y: &Resources| x.checked_add(y).ok();
        prop_assert_eq!(add(&a, &b), add(&b, &a));
        prop_assert_eq!(add(&a, &b).and_then(|ab| add(&ab, &c)), add(&b, &c).and_then(|bc| add(&a, &bc)));
        prop_assert_eq!(add(&a, &Resources::default()), Some(a));
    }

    #[test]
    fn a_sum_contains_its_parts_and_adds_their_scalars(a in resources(), b in resources()) {
        if let Ok(sum) = a.checked_add(&b) {
            prop_assert!(sum.contains(&a) && sum.contains(&b));
            for name in ["cpus", "cpus-x", "disk"] {
                let [a, b, sum] = [&a, &b, &sum].map(|value| value.amount(name).as_thousandths());
                prop_assert_eq!(a + b, sum);
            }
        }
    }

    #[test]
    fn subtracting_succeeds_exactly_for_what_is_contained(a in resources(), b in resources()) {
        prop_assert_eq!(a.checked_sub(&b).is_some(), a.contains(&b));
        prop_assert_eq!(a.contains(&b), b.saturating_sub(&a).is_empty());
        prop_assert_eq!(a.contains(&b) && b.contains(&a), a == b);
    }

    #[test]
    fn a_value_is_its_overlap_with_another_plus_the_rest(a in resources(), b in resources()) {
        let overlap = a.intersection(&b);
        let rest = a.saturating_sub(&b);
        prop_assert_eq!(&overlap, &b.intersection(&a));
        prop_assert!(a.contains(&overlap) && b.contains(&overlap));
        prop_assert_eq!(a.checked_sub(&overlap), Some(rest.clone()));
        prop_assert_eq!(rest.checked_add(&overlap)?, a);
    }

    #[test]
    fn containing_is_transitive(a in resources(), b in resources(), c in resources()) {
        let middle = a.saturating_sub(&b);
        let inner = middle.saturating_sub(&c);
        prop_assert!(a.contains(&middle) && middle.contains(&inner) && a.contains(&inner));
    }
}

#[test]
fn a_mount_disk_is_subtracted_whole_whatever_size_names_it() -> offerwheel::Result<()> {
    let large: Resources = "disk[mount=/m]:2".parse()?;
    let small: Resources = "disk[mount=/m]:1".parse()?;
    assert!(!large.contains(&small));
    assert!(large.intersection(&small).is_empty());
    assert!(large.saturating_sub(&small).is_empty());
    Ok(())
}

/// Values with few names and tags, so that two of them overlap often.
fn resources() -> impl Strategy<Value = Resources> {
    prop::collection::vec(item(), 0..8).prop_map(|items| {
        let valid = items
            .into_iter()
            .filter_map(|item| Resources::from_items([item]).ok());
        valid.fold(Resources::default(), |sum, item| {
            sum.checked_add(&item).unwrap_or(sum)
        })
    })
}

fn item() -> impl Strategy<Value = Resource> {
    let stacks: &[&[&str]] = &[&[], &[], &["a"], &["a=l"], &["a", "a/x"]];
    (bare_item(), select(stacks), prop::bool::weighted(0.15)).prop_map(
        |(item, stack, revocable)| {
            let item = stack
                .iter()
                .map(|text| reservation(text))
                .fold(item, Resource::reserved);
            if revocable { item.revocable() } else { item }
        },
    )
}

fn bare_item() -> impl Strategy<Value = Resource> {
    let amount = || {
        prop_oneof![select(&[1000, 2000][..]), 0..3000u64, 0..1u64 << 54]
            .prop_map(Amount::from_thousandths)
    };
    let end = || prop_oneof![9 => 0..12u64, 1 => u64::MAX - 2..=u64::MAX];
    let range = (end(), end()).prop_map(|(a, b)| a.min(b)..=a.max(b));
    prop_oneof![
        (select(&["cpus", "cpus-x"][..]), amount()).prop_map(|(name, n)| Resource::scalar(name, n)),
        (amount(), 0..6).prop_map(|(amount, kind)| disk(amount, kind)),
        prop::collection::vec(range, 0..4).prop_map(|ranges| Resource::ranges("ports", ranges)),
        prop::collection::vec(select(&["e", "f", "é"][..]), 0..3)
            .prop_map(|items| Resource::set("nics", items)),
    ]
}

/// A mount disk or a volume has the same size wherever it is named.
fn disk(amount: Amount, kind: i32) -> Resource {
    let disk = Resource::scalar(
        "disk",
        if kind < 2 {
            amount
        } else {
            Amount::from_units(7)
        },
    );
    match kind {
        0 => disk,
        1 => disk.path("/p"),
        2 => disk.mount("/m"),
        3 => disk.volume("v"),
        4 => disk.path("/p").volume("w").shared(),
        _ => disk.mount("/n").volume("x"),
    }
}

fn reservation(text: &str) -> Reservation {
    let plain = |role: &str| Reservation::new(role.parse().expect("the role is valid"));
    text.split_once('=').map_or_else(
        || plain(text),
        |(role, label)| plain(role).with_label(label),
    )
}
