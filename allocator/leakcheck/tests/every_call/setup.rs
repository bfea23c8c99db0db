//! The configurations that are checked.

use offerwheel::{Fairness, Rules};

/// How many scripts a session is checked on, in each setup.
pub(crate) const CASES: u32 = 16;

/// In seconds. One step of time may or may not reach them.
pub(crate) const OFFER_TIMEOUT: u64 = 45;
pub(crate) const HOLD_TIMEOUT: u64 = 50;
pub(crate) const RECOVERY_TIMEOUT: u64 = 20;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Setup {
    pub(crate) rules: Rules,
    pub(crate) fairness: Fairness,
    /// Each setup gets other scripts.
    pub(crate) seed: u64,
}

pub(crate) const V2_DRF: Setup = setup(Rules::V2, Fairness::Drf, 0);
pub(crate) const V2_HDRF: Setup = setup(Rules::V2, Fairness::Hdrf, 1);
pub(crate) const V1_DRF: Setup = setup(Rules::V1, Fairness::Drf, 2);
pub(crate) const V1_HDRF: Setup = setup(Rules::V1, Fairness::Hdrf, 3);
pub(crate) const SETUPS: [Setup; 4] = [V2_DRF, V2_HDRF, V1_DRF, V1_HDRF];

const fn setup(rules: Rules, fairness: Fairness, seed: u64) -> Setup {
    Setup {
        rules,
        fairness,
        seed,
    }
}
