//! The calls that start a run.

use super::additions::Additions;
use super::advice::reason;
use super::flaw::Read;
use super::json::{Json, Object};
use super::resources::minimum_sizes;
use super::scalars::{duration, name, names, whole};
use crate::command::Command;
use crate::{AgentOrder, BackfillOrder, Config, Fairness, Recovery, Rules};

pub(super) fn begin(mut call: Object<'_>) -> Read<Command> {
    // The version goes first, since a later one may have fields that this one lacks.
    let rules = Rules::try_from(call.take("version").required(whole)?)?;
    let [first_offer] = call.fields(["first_offer"])?;
    let first_offer = first_offer.optional(whole)?.unwrap_or(1);
    Ok(Command::Begin { rules, first_offer })
}

pub(super) fn configure(call: Object<'_>, additions: &mut Additions) -> Read<Command> {
    let [
        order,
        seed,
        sizes,
        fairness,
        exclude,
        gpus,
        region,
        offer_timeout,
        hold_timeout,
        added @ ..,
    ] = call.fields([
        "agent_order",
        "seed",
        "min_allocatable",
        "fairness",
        "fairness_exclude",
        "filter_gpu_agents",
        "region",
        "offer_timeout",
        "hold_timeout",
        "avoid_unused",
        "max_holds",
        "backfill_order",
        "usage_half_life",
        "reclaim_for",
        "min_runtime",
    ])?;
    additions.note(added);
    let [
        avoid_unused,
        max_holds,
        backfill_order,
        half_life,
        reclaim_for,
        min_runtime,
    ] = added;
    let mut config = Config::default();
    config = order.apply(
        config,
        |json| json.one_of("order", AgentOrder::WORDS),
        Config::agent_order,
    )?;
    config = seed.apply(config, whole, Config::seed)?;
    config = sizes.apply(config, minimum_sizes, Config::min_allocatable)?;
    config = fairness.apply(
        config,
        |json| json.one_of("fairness", Fairness::WORDS),
        Config::fairness,
    )?;
    config = exclude.apply(config, |json| json.list(name), Config::fairness_exclude)?;
    config = gpus.apply(config, Json::flag, Config::filter_gpu_agents)?;
    config = region.apply(config, name, Config::region)?;
    config = offer_timeout.apply(config, duration, Config::offer_timeout)?;
    config = hold_timeout.apply(config, duration, Config::hold_timeout)?;
    config = avoid_unused.apply(config, names, Config::avoid_unused)?;
    config = max_holds.apply(config, size, Config::max_holds)?;
    config = backfill_order.apply(
        config,
        |json| json.one_of("order", BackfillOrder::WORDS),
        Config::backfill_order,
    )?;
    config = half_life.apply(config, duration, Config::usage_half_life)?;
    config = reclaim_for.apply(config, |json| json.list(reason), Config::reclaim_for)?;
    config = min_runtime.apply(config, duration, Config::min_runtime)?;
    Ok(Command::Configure(config))
}

pub(super) fn recover(call: Object<'_>) -> Read<Command> {
    let [expected, fraction, timeout] = call.fields(["expected_agents", "fraction", "timeout"])?;
    let expected = expected.required(size)?;
    let recovery = fraction.apply(Recovery::new(expected), Json::number, Recovery::fraction)?;
    let recovery = timeout.apply(recovery, duration, Recovery::timeout)?;
    Ok(Command::Recover(recovery))
}

fn size(json: Json<'_>) -> Read<usize> {
    Ok(usize::try_from(whole(json)?).unwrap_or(usize::MAX))
}
