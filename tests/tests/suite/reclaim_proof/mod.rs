//! The proof in `docs/reclaim.md`, step by step: its measure rises until there is no more advice.

mod cluster;
mod worlds;

use std::cell::Cell;

use offerwheel::{Result, Rules};
use offerwheel_tests::measure::Scales;
use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use self::cluster::Cluster;
use self::worlds::{World, known_loop, worlds};
use crate::seeded::seeded;

/// Far more rounds of advice than any of these worlds needs to come to rest.
const PATIENCE: usize = 100;

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn the_measure_rises_at_each_step(world in worlds(false)) {
        let mut cluster = Cluster::new(&world, Rules::V2)?;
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
            prop_assert_eq!(&Scales::new(&cluster.census()), &scales, "demand has changed");
        }
    }
}

#[test]
fn only_version_1_trades_for_ever_in_the_known_loop() -> Result<()> {
    assert_eq!(served(&known_loop(), Rules::V1)?, None);
    assert!(served(&known_loop(), Rules::V2)?.is_some());
    Ok(())
}

#[test]
fn rest_is_not_bought_with_silence() {
    let (sums, loops) = (Cell::new([[0; 2]; 2]), Cell::new(0));
    let mut runner = TestRunner::new(seeded(1000));
    let outcome = runner.run(&worlds(true), |world| {
        let new = served(&world, Rules::V2)?.ok_or_else(|| TestCaseError::fail("no rest"))?;
        match served(&world, Rules::V1)? {
            Some(old) => sums
                .set([0, 1].map(|at| [sums.get()[at][0] + old[at], sums.get()[at][1] + new[at]])),
            None => loops.set(loops.get() + 1),
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));

    let [running, by_advice] = sums.get();
    println!(
        "version 1 never rests in {} of {} worlds",
        loops.get(),
        runner.config().cases
    );
    println!(
        "in the others, versions 1 and 2 run {running:?} tasks, and make room for {by_advice:?}"
    );
    for [old, new] in [running, by_advice] {
        assert!(new * 100 >= old * 95, "{new} against {old}");
    }
}

/// How many tasks run in the end, and for how many the advice made room. `None` if it does not rest.
fn served(world: &World, rules: Rules) -> Result<Option<[u64; 2]>> {
    let (mut cluster, mut by_advice) = (Cluster::new(world, rules)?, 0);
    for (role, jobs) in &world.tenants {
        cluster.join(role, jobs)?;
        cluster.cycle()?;
        for round in 0.. {
            let room = cluster.follow_advice()?;
            by_advice += room;
            if !cluster.cycle()? && room == 0 {
                break;
            } else if round == PATIENCE {
                return Ok(None);
            }
        }
    }
    Ok(Some([cluster.tasks(), by_advice]))
}
