//! The proof in `docs/reclaim.md`, step by step: its measure rises until there is no more advice.

mod cluster;
mod worlds;

use offerwheel::Result;
use offerwheel_tests::measure::Scales;
use proptest::prelude::*;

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
            prop_assert_eq!(&Scales::new(&cluster.census()), &scales, "demand has changed");
        }
    }
}

#[test]
fn the_known_loop_comes_to_rest_and_not_by_silence() -> Result<()> {
    let world = known_loop();
    let mut cluster = Cluster::new(&world)?;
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
    assert!(by_advice > 0);
    Ok(())
}
