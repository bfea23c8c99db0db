//! The allocator's settings in a simulation.

use std::time::Duration;

use offerwheel::Config;

use crate::policy::{Policy, Timeout};

/// Settings that a simulation leaves out. Its frameworks take any node and any size, and answer at once.
pub(super) const SERVICE_KEYS: &[&str] = &[
    "filter_gpu_agents",
    "min_allocatable",
    "offer_timeout",
    "region",
];

/// No job hangs here, and a hold that gives up has kept nodes idle for nothing.
const HOLD_TIMEOUT: Timeout = Timeout::After(Duration::from_secs(365 * 24 * 3600));

/// One booking at a time is EASY backfilling, which most batch systems mean by the word.
const BACKFILL_MAX_HOLDS: usize = 1;

pub(super) fn of(policy: &Policy) -> Config {
    let settings = policy.settings.clone();
    let usual_max_holds = policy.method.backfills().then_some(BACKFILL_MAX_HOLDS);
    let mut config = match settings.hold_timeout.unwrap_or(HOLD_TIMEOUT) {
        Timeout::Off => Config::default().without_hold_timeout(),
        Timeout::After(timeout) => Config::default().hold_timeout(timeout),
    };
    config = set(config, settings.agent_order, Config::agent_order);
    config = set(config, settings.seed, Config::seed);
    config = set(config, settings.fairness, Config::fairness);
    config = set(config, settings.fairness_exclude, Config::fairness_exclude);
    config = set(config, settings.avoid_unused, Config::avoid_unused);
    config = set(
        config,
        settings.max_holds.or(usual_max_holds),
        Config::max_holds,
    );
    config = set(config, settings.backfill_order, Config::backfill_order);
    config = set(config, settings.usage_half_life, Config::usage_half_life);
    config = set(config, settings.reclaim_for, Config::reclaim_for);
    set(config, settings.min_runtime, Config::min_runtime)
}

fn set<T>(config: Config, value: Option<T>, setter: fn(Config, T) -> Config) -> Config {
    value.into_iter().fold(config, setter)
}
