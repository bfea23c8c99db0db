//! The paged slab against a sorted map.

use std::collections::BTreeMap;

use offerwheel_timer::PagedSlab;
use proptest::prelude::*;

const PAGE_LEN: u32 = 256;

/// Calls come in runs, so that whole pages fill and drain.
#[derive(Clone, Debug)]
enum Run {
    Insert { count: u32 },
    Remove { from: u32, count: u32, step: usize },
    Clone,
}

fn run() -> impl Strategy<Value = Run> {
    prop_oneof![
        4 => (1..600u32).prop_map(|count| Run::Insert { count }),
        4 => (0..1_000u32, 1..1_500u32, 1..3usize)
            .prop_map(|(from, count, step)| Run::Remove { from: from.saturating_sub(200), count, step }),
        1 => Just(Run::Clone),
    ]
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_slab_behaves_like_a_map_and_fills_the_lowest_page(runs in prop::collection::vec(run(), 0..16)) {
        // The twin is never cloned, so its pages have other capacities. Keys must not show that.
        let mut slab = PagedSlab::new();
        let mut twin = PagedSlab::new();
        let mut model = BTreeMap::new();
        let mut page_lens = [0; 64];
        let mut value = 0;
        for run in runs {
            match run {
                Run::Insert { count } => for _ in 0..count {
                    value += 1;
                    let key = slab.insert(value);
                    assert_eq!(twin.insert(value), key);
                    assert_eq!(model.insert(key, value), None);
                    let page = (key / PAGE_LEN) as usize;
                    assert_eq!(page_lens.iter().position(|&len| len < PAGE_LEN), Some(page));
                    assert!(page_lens[page] > 0 || key % PAGE_LEN == 0, "an empty page starts afresh");
                    page_lens[page] += 1;
                },
                Run::Remove { from, count, step } => for key in (from..from + count).step_by(step) {
                    let expected = model.remove(&key);
                    assert_eq!(slab.get(key), expected.as_ref());
                    assert_eq!(slab.remove(key), expected);
                    assert_eq!(twin.remove(key), expected);
                    page_lens[(key / PAGE_LEN) as usize] -= u32::from(expected.is_some());
                },
                Run::Clone => slab = slab.clone(),
            }
            assert_eq!((slab.len(), slab.is_empty()), (model.len(), model.is_empty()));
            assert!(slab.iter().eq(model.iter().map(|(&key, value)| (key, value))));
        }
    }
}

#[test]
fn values_are_reached_by_key_and_vacant_keys_find_nothing() {
    let mut slab = PagedSlab::default();
    let key = slab.insert(1);
    slab[key] += 1;
    *slab.get_mut(key).unwrap() += 1;
    assert_eq!(slab[key], 3);
    assert_eq!(format!("{slab:?}"), "{0: 3}");
    for vacant in [key + 1, PAGE_LEN, u32::MAX] {
        assert_eq!(slab.get_mut(vacant), None);
        assert_eq!(slab.remove(vacant), None);
    }
}
