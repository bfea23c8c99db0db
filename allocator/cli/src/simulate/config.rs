//! The allocator's settings in a simulation.

use offerwheel::Config;

use crate::policy::{Policy, Timeout};

/// Settings that a simulation leaves out. Its frameworks take any node and any size, answer at once
/// and are never away, and its victims end at once.
pub(super) const SERVICE_KEYS: &[&str] = &[
    "ending_timeout",
    "filter_gpu_agents",
    "hold_grace",
    "min_allocatable",
    "offer_timeout",
    "region",
];

/// One booking at a time is EASY backfilling, which most batch systems mean by the word.
const BACKFILL_MAX_HOLDS: usize = 1;

pub(super) fn of(policy: &Policy) -> Config {
    let settings = policy.settings.clone();
    let mut config = Config::default();
    if let Some(Timeout::After(timeout)) = settings.hold_timeout {
        config = config.hold_timeout(timeout);
    }
    config = match settings.hold_after {
        None => config,
        Some(Timeout::Off) => config.without_hold_after(),
        Some(Timeout::After(wait)) => config.hold_after(wait),
    };
    config = set(config, settings.agent_order, Config::agent_order);
    config = set(config, settings.seed, Config::seed);
    config = set(config, settings.fairness, Config::fairness);
    config = set(config, settings.fairness_exclude, Config::fairness_exclude);
    config = set(config, settings.device_names, Config::device_names);
    config = set(config, settings.topology, Config::topology);
    config = set(config, settings.avoid_unused, Config::avoid_unused);
    config = set(config, max_holds(policy), Config::max_holds);
    config = set(config, settings.backfill_order, Config::backfill_order);
    config = set(config, settings.usage_half_life, Config::usage_half_life);
    config = set(config, settings.reclaim_for, Config::reclaim_for);
    set(config, settings.min_runtime, Config::min_runtime)
}

pub(super) fn max_holds(policy: &Policy) -> Option<usize> {
    let usual = policy.method.backfills().then_some(BACKFILL_MAX_HOLDS);
    policy.settings.max_holds.or(usual)
}

fn set<T>(config: Config, value: Option<T>, setter: fn(Config, T) -> Config) -> Config {
    value.into_iter().fold(config, setter)
}
