//! The policy file: weights, tiers, quota, the pool and the allocator's settings, in TOML.

use std::collections::BTreeMap;
use std::fmt::Display;

use clap::ValueEnum;
use offerwheel::{Allocator, Config, Quantities};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::method::{Hold, Method, StyleName};
use super::model::{Policy, RolePolicy, Settings};
use super::values::{
    Mistake, duration, half_life, max_holds, names, quantities, role_named, sizes, tier, timeout,
    weight, word, words,
};
use crate::limits::MAX_POLICY_BYTES;
use crate::text::source::{Source, line_at};

/// The only version of the format so far.
const VERSION: u64 = 1;

/// Reads a policy, and checks that the allocator takes it.
pub fn read_policy(mut source: Source<'_>) -> anyhow::Result<Policy> {
    let text = source.read_all("policy", MAX_POLICY_BYTES)?;
    parse(&text).map_err(|Mistake { offset, cause }| source.error_at(line_at(&text, offset), cause))
}

fn parse(text: &str) -> Result<Policy, Mistake> {
    // The version is checked first, since a later one may have keys that we would refuse with a
    // less helpful message.
    if let Versioned {
        version: Some(version),
    } = toml::from_str(text)?
        && *version.get_ref() != VERSION
    {
        let cause = format!(
            "this build reads policy version {VERSION}, not {}",
            version.get_ref()
        );
        return Err(Mistake::new(version.span(), cause));
    }
    let file: PolicyFile = toml::from_str(text)?;
    let keys: BTreeMap<Spanned<String>, IgnoredAny> = toml::from_str(text)?;
    let with_line = |key: Spanned<String>| (key.get_ref().clone(), line_at(text, key.span().start));
    let mut policy = Policy {
        settings: file.settings()?,
        method: file.method()?,
        lines: keys.into_keys().map(with_line).collect(),
        ..Policy::default()
    };
    if let Some(interval) = &file.reclaim_interval {
        policy.reclaim_interval = duration(interval)?;
    }
    let mut trial = Allocator::new(Config::default());
    if let Some(value) = &file.pool {
        let pool = quantities(value)?;
        trial
            .set_pool(pool.clone())
            .map_err(|error| Mistake::new(value.span(), format!("pool: {error}")))?;
        policy.pool = Some(pool);
    }
    for (name, entry) in &file.roles {
        let here = |cause: &dyn Display| Mistake::new(name.span(), format!("role {name}: {cause}"));
        let role = role_named(name.get_ref()).map_err(|error| here(&error))?;
        let settings = entry.settings()?;
        settings
            .apply(&role, &mut trial)
            .map_err(|error| here(&error))?;
        if policy.roles.insert(role, settings).is_some() {
            return Err(here(&"another entry names the same role"));
        }
    }
    Ok(policy)
}

#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<u64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PolicyFile {
    #[serde(rename = "version")]
    _version: Option<u64>,
    #[serde(rename = "rules")]
    _rules: Option<IgnoredAny>,
    fairness: Option<Spanned<String>>,
    fairness_exclude: Option<Vec<String>>,
    device_names: Option<Spanned<Vec<String>>>,
    topology: Option<Spanned<Vec<String>>>,
    avoid_unused: Option<Spanned<Vec<String>>>,
    agent_order: Option<Spanned<String>>,
    seed: Option<u64>,
    min_allocatable: Option<Vec<Spanned<toml::Value>>>,
    filter_gpu_agents: Option<bool>,
    region: Option<String>,
    offer_timeout: Option<Spanned<toml::Value>>,
    hold_timeout: Option<Spanned<toml::Value>>,
    hold_after: Option<Spanned<toml::Value>>,
    hold_grace: Option<Spanned<toml::Value>>,
    ending_timeout: Option<Spanned<toml::Value>>,
    max_holds: Option<Spanned<toml::Value>>,
    backfill_order: Option<Spanned<String>>,
    usage_half_life: Option<Spanned<toml::Value>>,
    reclaim_for: Option<Vec<Spanned<String>>>,
    min_runtime: Option<Spanned<toml::Value>>,
    reclaim_interval: Option<Spanned<toml::Value>>,
    style: Option<Spanned<String>>,
    hold: Option<Spanned<toml::Value>>,
    backfill: Option<bool>,
    preempt: Option<bool>,
    pool: Option<Spanned<toml::Value>>,
    #[serde(default)]
    roles: BTreeMap<Spanned<String>, RoleEntry>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with weight, tier, guarantees, limits or lend"
)]
struct RoleEntry {
    weight: Option<Spanned<toml::Value>>,
    tier: Option<Spanned<toml::Value>>,
    guarantees: Option<Spanned<toml::Value>>,
    limits: Option<Spanned<toml::Value>>,
    #[serde(default)]
    lend: bool,
}

impl PolicyFile {
    fn settings(&self) -> Result<Settings, Mistake> {
        Ok(Settings {
            agent_order: self.agent_order.as_ref().map(word).transpose()?,
            seed: self.seed,
            min_allocatable: self.min_allocatable.as_deref().map(sizes).transpose()?,
            fairness: self.fairness.as_ref().map(word).transpose()?,
            fairness_exclude: self.fairness_exclude.clone(),
            filter_gpu_agents: self.filter_gpu_agents,
            region: self.region.clone(),
            offer_timeout: self.offer_timeout.as_ref().map(timeout).transpose()?,
            hold_timeout: self.hold_timeout.as_ref().map(timeout).transpose()?,
            hold_after: self.hold_after.as_ref().map(timeout).transpose()?,
            hold_grace: self.hold_grace.as_ref().map(duration).transpose()?,
            ending_timeout: self.ending_timeout.as_ref().map(timeout).transpose()?,
            device_names: self.device_names.as_ref().map(names).transpose()?,
            topology: self.topology.as_ref().map(names).transpose()?,
            avoid_unused: self.avoid_unused.as_ref().map(names).transpose()?,
            max_holds: self.max_holds.as_ref().map(max_holds).transpose()?,
            backfill_order: self.backfill_order.as_ref().map(word).transpose()?,
            usage_half_life: self.usage_half_life.as_ref().map(half_life).transpose()?,
            reclaim_for: self.reclaim_for.as_deref().map(words).transpose()?,
            min_runtime: self.min_runtime.as_ref().map(duration).transpose()?,
        })
    }

    fn method(&self) -> Result<Method, Mistake> {
        let here = |cause| {
            Mistake::new(
                self.style.as_ref().map(Spanned::span).unwrap_or_default(),
                cause,
            )
        };
        let style = (self.style.as_ref()).map(|name| StyleName::from_str(name.get_ref(), true));
        let hold = self
            .hold
            .as_ref()
            .map(|value| match value.get_ref().as_bool() {
                Some(true) => Ok(Hold::From(Quantities::default())),
                Some(false) => Ok(Hold::Never),
                None => quantities(value).map(Hold::From),
            });
        let method = Method {
            style: style
                .transpose()
                .map_err(|_| here(r#"style is "offers" or "requests""#))?,
            hold: hold.transpose()?,
            backfill: self.backfill,
            preempt: self.preempt,
        };
        if method.contradicts_itself() {
            return Err(here(
                "backfill, hold and preempt work on requests, so not with offers",
            ));
        }
        Ok(method)
    }
}

impl RoleEntry {
    fn settings(&self) -> Result<RolePolicy, Mistake> {
        let read = |value: &Option<_>| value.as_ref().map_or(Ok(Quantities::default()), quantities);
        Ok(RolePolicy {
            weight: self.weight.as_ref().map_or(Ok(1.0), weight)?,
            tier: self.tier.as_ref().map_or(Ok(0), tier)?,
            guarantees: read(&self.guarantees)?,
            limits: read(&self.limits)?,
            lend: self.lend,
        })
    }
}
