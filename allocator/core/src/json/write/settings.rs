//! The settings, in the fields of `configure`.

use std::time::Duration;

use serde_json::{Value, json};

use super::line::to_line;
use super::values::{AsText, Thousandths};
use crate::Config;
use crate::value::Name;

/// Every setting has a value that means the same whatever the defaults are.
pub(in crate::json) fn settings(config: &Config) -> Value {
    // The pattern has no `..`, so that a new setting cannot be forgotten here.
    let Config {
        agent_order,
        seed,
        min_allocatable,
        fairness,
        fairness_exclude,
        filter_gpu_agents,
        region,
        offer_timeout,
        hold_timeout,
        hold_after,
        hold_grace,
        ending_timeout,
        device_names,
        topology,
        avoid_unused,
        max_holds,
        usage_half_life,
        backfill_order,
        reclaim_for,
        min_runtime,
    } = config;
    json!({
        "agent_order": AsText(agent_order),
        "seed": seed,
        "min_allocatable": Vec::from_iter(min_allocatable.iter().map(AsText)),
        "fairness": AsText(fairness),
        "fairness_exclude": names(fairness_exclude),
        "filter_gpu_agents": filter_gpu_agents,
        "region": region,
        "offer_timeout": seconds_or_off(offer_timeout.get()),
        "hold_timeout": seconds_or_off(*hold_timeout),
        "hold_after": seconds_or_off(*hold_after),
        "hold_grace": Thousandths::from(*hold_grace),
        "ending_timeout": seconds_or_off(*ending_timeout),
        "device_names": names(device_names),
        "topology": topology,
        "avoid_unused": names(avoid_unused),
        "max_holds": if *max_holds == usize::MAX { json!(false) } else { json!(max_holds) },
        "backfill_order": AsText(backfill_order),
        "usage_half_life": seconds_or_off(usage_half_life.map(Into::into)),
        "reclaim_for": Vec::from_iter(reclaim_for.iter().map(AsText)),
        "min_runtime": Thousandths::from(*min_runtime),
    })
}

pub(in crate::json) fn configure_call(config: &Config) -> String {
    let fields = to_line(&settings(config));
    format!(r#"{{"call":"configure",{}"#, &fields[1..])
}

fn names(names: &[Name]) -> Vec<&str> {
    names.iter().map(Name::as_str).collect()
}

fn seconds_or_off(span: Option<Duration>) -> Value {
    span.map_or(json!(false), |span| json!(Thousandths::from(span)))
}
