//! The proof in the core's `advice/reclaim/proof.md`, step by step: its measure rises until there is no more advice.

mod cluster;
mod restraint;
mod worlds;

use offerwheel::Result;
use offerwheel_tests::measure::Scales;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use self::cluster::Cluster;
use self::worlds::{World, known_loop, worlds};
use crate::seeded::seeded;

/// Far more rounds of advice than any of these worlds needs to come to rest.
const PATIENCE: usize = 100;

proptest! {
#![proptest_config(seeded(1000))]

#[test]
fn the_measure_rises_at_each_step(world in worlds()) {
    let mut cluster = Cluster::new(&world)?;
    for (role, jobs) in &world.tenants {
        cluster.join(role, jobs)?;
        let scales = Scales::new(&cluster.census());
        let mut measure = cluster.census().measure(&scales);
        for round in 0.. {
            let has_advice = round > 0 && cluster.follow_advice()? > 0;
            if !cluster.cycle()? && !has_advice && round > 0 {
                break;
            }
            let before = std::mem::replace(&mut measure, cluster.census().measure(&scales));
            prop_assert!(measure > before || (round == 0 && measure == before), "{before:?} became {measure:?}");
        }
        prop_assert_eq!(&Scales::new(&cluster.census()), &scales, "demand has changed"); } }

#[test]
fn it_rests_when_victims_end_one_by_one(world in worlds(), picks in any::<[Index; 16]>()) {
    let mut cluster = Cluster::new(&world)?;
    let mut picks = picks.iter().cycle();
    for (role, jobs) in &world.tenants {
        cluster.join(role, jobs)?;
        for round in 0.. {
            prop_assert!(round < PATIENCE, "it does not rest");
            let has_launched = cluster.cycle()?;
            let mut victims = cluster.commit()?;
            if victims.is_empty() && !has_launched && round > 0 {
                break;
            }
            while !victims.is_empty() {
                let at = picks.next().unwrap().index(victims.len());
                cluster.end(victims.swap_remove(at))?;
                cluster.cycle()?;
            }
        }
    }
} }

#[test]
fn the_known_loop_comes_to_rest() -> Result<()> {
    room_made(&known_loop()).map(drop)
}

#[test]
fn rest_is_not_bought_with_silence() -> Result<()> {
    let mut runner = TestRunner::new(seeded(100));
    let cases = runner.config().cases;
    let mut advised = 0;
    for _ in 0..cases {
        let world = worlds().new_tree(&mut runner).unwrap().current();
        advised += u32::from(room_made(&world)? > 0);
    }
    println!("{advised} of {cases} worlds get advice");
    assert!(advised >= cases / 5);
    Ok(())
}

/// For how many tasks advice has made room by the time that it rests.
fn room_made(world: &World) -> Result<u64> {
    let mut cluster = Cluster::new(world)?;
    let mut by_advice = 0;
    for (role, jobs) in &world.tenants {
        cluster.join(role, jobs)?;
        cluster.cycle()?;
        for round in 0.. {
            assert!(round < PATIENCE, "it does not rest");
            let room = cluster.follow_advice()?;
            by_advice += room;
            if !cluster.cycle()? && room == 0 {
                break;
            }
        }
    }
    Ok(by_advice)
}
