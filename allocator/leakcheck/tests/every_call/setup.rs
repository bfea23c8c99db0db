//! The configurations that are checked.

use offerwheel::{BackfillOrder, Fairness};

/// How many scripts a session is checked on, in each setup.
pub(crate) const CASES: u32 = 16;

/// In seconds. One step of time may or may not reach them.
pub(crate) const OFFER_TIMEOUT: u64 = 45;
pub(crate) const HOLD_TIMEOUT: u64 = 50;
pub(crate) const RECOVERY_TIMEOUT: u64 = 20;
pub(crate) const MIN_RUNTIME: u64 = 1;

/// In seconds. Past use fades in 70 of these, and so in the lull that ends each round.
pub(crate) const HALF_LIFE: u64 = 20;

pub(crate) const MAX_HOLDS: usize = 2;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup {
    pub(crate) fairness: Fairness,
    /// With an order, there are also durations, a half-life, and bounds on holds and on reclaim.
    pub(crate) backfill: Option<BackfillOrder>,
    /// Each setup gets other scripts.
    pub(crate) seed: u64,
}

pub(crate) const V2_DRF: Setup = setup(Fairness::Drf, 0);
pub(crate) const V2_HDRF: Setup = setup(Fairness::Hdrf, 1);
pub(crate) const TIMED_DRF: Setup = timed(Fairness::Drf, BackfillOrder::Shortest, 4);
pub(crate) const TIMED_HDRF: Setup = timed(Fairness::Hdrf, BackfillOrder::Fair, 5);
pub(crate) const SETUPS: [Setup; 4] = [V2_DRF, V2_HDRF, TIMED_DRF, TIMED_HDRF];

const fn setup(fairness: Fairness, seed: u64) -> Setup {
    Setup {
        fairness,
        backfill: None,
        seed,
    }
}

const fn timed(fairness: Fairness, order: BackfillOrder, seed: u64) -> Setup {
    Setup {
        backfill: Some(order),
        ..setup(fairness, seed)
    }
}
