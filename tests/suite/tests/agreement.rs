//! The allocator keeps the books as the reference model does, and passes its judge, in each kind of world.
//!
//! Each test names what its runs are meant to reach, and fails if too few of them do. Run it with
//! `--nocapture` to see the share of runs that reach each thing.

use std::collections::BTreeMap;

use offerwheel_tests::{BYTES_PER_STEP, Profile};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, TestRunner};

use crate::seeded::{only_cases, seeded};

const CASES: u32 = 80;
const STEPS: usize = 120;
/// Minimizing takes hundreds of runs, and one fault can fail most cases.
const MOST_MINIMIZED: usize = 5;

#[test]
fn plain_offers_filters_and_maintenance() {
    let goals = [
        "filtered",
        "expired",
        "revived",
        "replaced",
        "inverse_rescind",
        "unknown_offer",
    ];
    agree(Profile::OFFERS, CASES, STEPS, &goals);
}

#[test]
fn quota_in_a_tree() {
    agree(
        Profile::QUOTA,
        CASES,
        STEPS,
        &["limit", "headroom", "invalid_quota", "asleep"],
    );
}

#[test]
fn disks_reservations_and_volumes() {
    let goals = [
        "offer_of_mount",
        "offer_of_shared_volume",
        "reserved",
        "limit",
        "headroom",
    ];
    agree(Profile::STORAGE, CASES, STEPS, &goals);
}

#[test]
fn requests_and_gangs() {
    agree(
        Profile::REQUESTS,
        CASES,
        STEPS,
        &["offer_of_several_fills", "gang", "outranked"],
    );
}

#[test]
fn holds() {
    agree(
        Profile::HOLDS,
        CASES,
        STEPS,
        &[
            "hold",
            "held",
            "start_kept",
            "hold_by_itself",
            "hold_passed",
            "grace",
        ],
    );
}

#[test]
fn hierarchical_fairness() {
    agree(Profile::HDRF, CASES, STEPS, &["fill", "offer", "outranked"]);
}

#[test]
fn reclaim_and_pinned_holds() {
    agree(
        Profile::RECLAIM,
        CASES,
        STEPS,
        &["advice", "ending_task", "hold", "task_ending", "released"],
    );
}

#[test]
fn reclaim_for_jobs() {
    let goals = ["guarantee", "fairness", "priority", "ending_task"];
    agree(Profile::RECLAIM_JOBS, CASES, STEPS, &goals);
}

#[test]
fn many_requests_that_are_alike() {
    let goals = [
        "dozens_of_requests",
        "offer_of_several_fills",
        "constraint",
        "filtered",
        "hold",
        "limit",
    ];
    agree(Profile::CROWDED, CASES / 2, 2 * STEPS, &goals);
}

#[test]
fn parts_and_domains() {
    let goals = [
        "parts",
        "elastic_growth",
        "within",
        "near",
        "spread",
        "taint",
        "tolerated",
        "hold_in_a_domain",
        "hold_for_parts",
        "never_fits",
        "accept_all",
        "launch",
        "incomplete_gang",
        "set_policy",
        "overcommitted",
    ];
    agree(Profile::JOBS, 2 * CASES, STEPS, &goals);
}

#[test]
fn taints_beside_guarantees() {
    agree(
        Profile::TAINTS,
        CASES,
        STEPS,
        &["taint", "tolerated", "headroom", "hold"],
    );
}

#[test]
fn bookings_and_backfill() {
    let goals = ["booking", "backfill", "start_kept", "maintenance"];
    agree(Profile::BACKFILL, CASES, STEPS, &goals);
}

#[test]
fn quota_that_bookings_keep() {
    let goals = ["booking", "backfill", "limit", "headroom"];
    agree(Profile::KEPT_QUOTA, CASES, STEPS, &goals);
}

#[test]
fn holds_beside_services() {
    agree(Profile::SERVICES, CASES, STEPS, &["hold"]);
}

#[test]
fn past_use() {
    agree(
        Profile::PAST_USE,
        CASES,
        STEPS,
        &["past_use", "past_use_alone", "faded"],
    );
}

#[test]
fn time_with_every_other_feature() {
    agree(Profile::TIME, CASES, STEPS, &["booking", "past_use"]);
}

#[test]
fn single_devices() {
    let goals = [
        "device_down",
        "device_in_part",
        "device_overfull",
        "devices_chosen",
        "devices_named",
    ];
    agree(Profile::DEVICES, CASES, STEPS, &goals);
}

#[test]
fn devices_under_holds_and_reclaim() {
    let goals = [
        "device_in_part",
        "booking",
        "backfill",
        "advice",
        "ending_task",
    ];
    agree(Profile::CONTESTED_DEVICES, CASES, STEPS, &goals);
}

#[test]
fn alternatives() {
    let goals = ["later_alternative", "hold_for_alternatives"];
    agree(Profile::ALTERNATIVES, CASES, STEPS, &goals);
}

#[test]
fn reclaim_for_alternatives() {
    let goals = ["later_alternative", "advice", "ending_task"];
    agree(Profile::RECLAIM_ALTERNATIVES, CASES, STEPS, &goals);
}

#[test]
fn sharing_a_cluster() {
    let goals = [
        "victim_in_a_lower_tier",
        "not_before",
        "window",
        "window_filled",
        "time_not_kept",
        "pool",
        "pool_overdrawn",
        "drawn_from_the_pool",
        "grown",
        "shrunk",
        "grown_onto_a_device",
        "grown_beside_a_hold",
        "refused_beside_a_hold",
    ];
    agree(Profile::SHARING, 2 * CASES, STEPS, &goals);
}

#[test]
fn filters_that_pile_up() {
    agree(Profile::FRAGMENTS, CASES / 10, STEPS, &["evicted"]);
}

#[test]
fn many_agents_and_subscriptions() {
    agree(Profile::WIDE, 2, 5 * STEPS, &["offer", "revived"]);
}

#[test]
fn every_feature_together() {
    agree(
        Profile::EVERYTHING,
        CASES,
        STEPS,
        &["offer", "fill", "hold", "inverse_offer"],
    );
}

#[test]
fn one_agent_is_eligible_exactly_when_it_is_offered() {
    agree(Profile::ONE_AGENT, CASES, STEPS, &["foretold_offer"]);
}

/// Plays random scripts, and reports each one that fails. Unless only some cases are asked for, one
/// in fifty at least must reach each of `goals`.
fn agree(profile: Profile, cases: u32, steps: usize, goals: &[&str]) {
    let config = seeded(cases);
    let only = only_cases();
    let cases = only.clone().unwrap_or(0..config.cases);
    let scripts = random_bytes(config, steps * BYTES_PER_STEP);
    let mut reached = BTreeMap::<&str, usize>::new();
    let mut failed = Vec::new();
    for (case, bytes) in cases.clone().zip(scripts.skip(cases.start as usize)) {
        match profile.play(&bytes) {
            Ok(seen) => {
                for thing in seen {
                    *reached.entry(thing).or_default() += 1;
                }
            }
            Err(failure) => {
                failed.push(case);
                // Leaving out whole calls shrinks a script better than changing its bytes would.
                if failed.len() <= MOST_MINIMIZED {
                    println!("case {case}:\n{}", failure.minimized());
                } else {
                    println!("case {case}:\n{}", failure.message());
                }
            }
        }
    }

    let played = cases.len();
    println!("of {played} runs: {reached:?}");
    assert!(failed.is_empty(), "these cases fail: {failed:?}");
    for goal in goals.iter().filter(|_| only.is_none()) {
        let runs = reached.get(goal).copied().unwrap_or(0);
        assert!(
            runs >= played.div_ceil(50),
            "only {runs} of {played} runs reach {goal}"
        );
    }
}

/// The bytes of one case after another. They depend on the seed, but not on the number of cases.
fn random_bytes(config: Config, length: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut runner = TestRunner::new(config);
    let words = prop::collection::vec(any::<u128>(), length / size_of::<u128>());
    std::iter::repeat_with(move || {
        let words = words.new_tree(&mut runner).expect("nothing is rejected");
        (words.current().into_iter())
            .flat_map(u128::to_le_bytes)
            .collect()
    })
}
