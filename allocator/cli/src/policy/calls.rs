//! A policy as the calls that give it to a service.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use offerwheel::json::{Call, Session};
use serde_json::{Map, Value, json};

use super::model::{Policy, Settings, Timeout};

impl Policy {
    /// Gives a `configure`, a `set_policy` and perhaps a `set_pool`, each tried on a new session
    /// first. `file` is the name to use in messages.
    pub(crate) fn calls(&self, file: &str) -> Result<Vec<Call>> {
        // An empty file is more likely a failed copy, which must not take every quota from a
        // running cluster.
        ensure!(
            !self.lines.is_empty(),
            "{file} has no keys; for the defaults and no quota, write `version = 1` in it"
        );
        let mut configure = self.settings.fields();
        // Each setting is tried by itself, so that a refusal can name its line.
        for (key, line) in &self.lines {
            if let Some(value) = configure.get(key) {
                tried(&json!({"call": "configure", key: value}))
                    .with_context(|| format!("{file}, line {line}"))?;
            }
        }
        configure["call"] = "configure".into();
        let mut calls = vec![configure, self.set_policy()];
        // A file without a pool leaves it to the clients, who may follow a licence server.
        if let Some(pool) = &self.pool {
            calls.push(json!({"call": "set_pool", "resources": pool.to_string()}));
        }
        let calls = calls.iter().map(tried).collect::<Result<_, _>>();
        calls.with_context(|| file.to_owned())
    }

    /// The call that replaces all weights, tiers and quota.
    pub(crate) fn set_policy(&self) -> Value {
        let roles = self.roles.iter().map(|(role, policy)| {
            let mut terms = json!({
                "weight": policy.weight, "lend": policy.lend,
                "guarantees": policy.guarantees.to_string(), "limits": policy.limits.to_string(),
            });
            // A tier of 0 is left out. A data directory compares the calls' text, and would
            // otherwise take a file from before tiers for a changed one.
            if policy.tier != 0 {
                terms["tier"] = policy.tier.into();
            }
            (role.to_string(), terms)
        });
        json!({"call": "set_policy", "roles": Map::from_iter(roles)})
    }
}

impl Settings {
    /// The fields of a `configure` call. A setting that the file leaves out is `null`, which resets
    /// it to its default.
    fn fields(&self) -> Value {
        json!({
            "agent_order": self.agent_order.map(text),
            "seed": self.seed,
            "min_allocatable": self.min_allocatable.as_deref().map(texts),
            "fairness": self.fairness.map(text),
            "fairness_exclude": self.fairness_exclude,
            "filter_gpu_agents": self.filter_gpu_agents,
            "region": self.region,
            "offer_timeout": self.offer_timeout.map(timeout),
            "hold_timeout": self.hold_timeout.map(timeout),
            "hold_after": self.hold_after.map(timeout),
            "hold_grace": self.hold_grace.map(seconds),
            "ending_timeout": self.ending_timeout.map(timeout),
            "device_names": self.device_names,
            "topology": self.topology,
            "avoid_unused": self.avoid_unused,
            "max_holds": self.max_holds,
            "backfill_order": self.backfill_order.map(text),
            "usage_half_life": self.usage_half_life.map(seconds),
            "reclaim_for": self.reclaim_for.as_deref().map(texts),
            "min_runtime": self.min_runtime.map(seconds),
        })
    }
}

fn tried(call: &Value) -> offerwheel::Result<Call> {
    let call = call.to_string().parse()?;
    Session::new().play(&call)?;
    Ok(call)
}

fn text(value: impl ToString) -> String {
    value.to_string()
}

fn texts(values: &[impl ToString]) -> Vec<String> {
    values.iter().map(ToString::to_string).collect()
}

fn timeout(timeout: Timeout) -> Value {
    match timeout {
        Timeout::Off => false.into(),
        Timeout::After(duration) => seconds(duration).into(),
    }
}

/// `as_secs_f64` rounds twice, and a hair too much would be read as one more millisecond.
fn seconds(duration: Duration) -> f64 {
    duration.as_millis() as f64 / 1000.0
}
