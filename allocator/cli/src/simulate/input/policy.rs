//! The policy file: weights, quota and the allocator's settings, in TOML.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;
use offerwheel::limits::MAX_NAMES;
use offerwheel::{Allocator, Config, Quantities, Role};
use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::number::Numbers;
use super::resources::parse_quantities;
use super::role::role_of;
use super::source::Source;
use super::time::read_duration;
use crate::simulate::limits::MAX_POLICY_BYTES;
use crate::simulate::method::{Hold, Method, StyleName};
use crate::simulate::model::{Policy, RolePolicy};

/// The only version of the format so far.
const VERSION: u64 = 1;

/// Reads a policy, and checks that the allocator takes it.
pub fn read_policy(mut source: Source<'_>) -> anyhow::Result<Policy> {
    let mut text = String::new();
    while let Some((line, more)) = source.next_line()? {
        text.extend([more, "\n"]);
        if text.len() > MAX_POLICY_BYTES {
            let cause = format!("the policy is past the limit of {MAX_POLICY_BYTES} bytes");
            return Err(source.error_at(line, cause));
        }
    }
    parse(&text).map_err(|Mistake { offset, cause }| {
        let line = 1 + text
            .bytes()
            .take(offset)
            .filter(|&byte| byte == b'\n')
            .count();
        source.error_at(line as u64, cause)
    })
}

fn parse(text: &str) -> Result<Policy, Mistake> {
    // A later version may have keys that we would refuse, so it is named first.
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
    let file: File = toml::from_str(text)?;
    let mut policy = Policy {
        config: file.config()?,
        method: file.method()?,
        names_rules: file.rules.is_some(),
        ..Policy::default()
    };
    if let Some(name) = &file.agent_order {
        policy.agent_order = word(name)?;
        policy.config = policy.config.agent_order(policy.agent_order);
    }
    if let Some(interval) = &file.reclaim_interval {
        policy.reclaim_interval = duration(interval)?;
    }
    if let Some(names) = &file.avoid_unused {
        check_avoid_unused(names)?;
        policy.avoid_unused.clone_from(names.get_ref());
        policy.config = policy.config.avoid_unused(names.get_ref());
    }
    file.set_time_keys(&mut policy)?;
    file.set_reclaim_keys(&mut policy)?;
    let mut trial = Allocator::new(Config::default());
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
struct File {
    #[serde(rename = "version")]
    _version: Option<u64>,
    rules: Option<IgnoredAny>,
    fairness: Option<Spanned<String>>,
    #[serde(default)]
    fairness_exclude: Vec<String>,
    avoid_unused: Option<Spanned<Vec<String>>>,
    agent_order: Option<Spanned<String>>,
    seed: Option<u64>,
    hold_timeout: Option<Spanned<toml::Value>>,
    max_holds: Option<Spanned<usize>>,
    backfill_order: Option<Spanned<String>>,
    usage_half_life: Option<Spanned<toml::Value>>,
    reclaim_for: Option<Spanned<Vec<Spanned<String>>>>,
    min_runtime: Option<Spanned<toml::Value>>,
    reclaim_interval: Option<Spanned<toml::Value>>,
    style: Option<Spanned<String>>,
    hold: Option<Spanned<toml::Value>>,
    backfill: Option<bool>,
    preempt: Option<bool>,
    #[serde(default)]
    roles: BTreeMap<Spanned<String>, RoleEntry>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table with weight, guarantees, limits or lend"
)]
struct RoleEntry {
    weight: Option<Spanned<toml::Value>>,
    guarantees: Option<Spanned<toml::Value>>,
    limits: Option<Spanned<toml::Value>>,
    #[serde(default)]
    lend: bool,
}

impl File {
    fn config(&self) -> Result<Config, Mistake> {
        let mut config = Policy::default()
            .config
            .fairness_exclude(&self.fairness_exclude);
        if let Some(name) = &self.fairness {
            config = config.fairness(word(name)?);
        }
        if let Some(seed) = self.seed {
            config = config.seed(seed);
        }
        if let Some(timeout) = &self.hold_timeout {
            config = config.hold_timeout(duration(timeout)?);
        }
        Ok(config)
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

    fn set_time_keys(&self, policy: &mut Policy) -> Result<(), Mistake> {
        let mut config = policy.config.clone();
        if let Some(most) = &self.max_holds {
            policy.max_holds = Some(*most.get_ref());
            config = config.max_holds(*most.get_ref());
        }
        if let Some(name) = &self.backfill_order {
            policy.backfill_order = word(name)?;
            config = config.backfill_order(policy.backfill_order);
        }
        if let Some(value) = &self.usage_half_life {
            config = config.usage_half_life(half_life(value)?);
        }
        policy.config = config;
        Ok(())
    }

    fn set_reclaim_keys(&self, policy: &mut Policy) -> Result<(), Mistake> {
        if let Some(names) = &self.reclaim_for {
            let reasons: Vec<_> = names.get_ref().iter().map(word).collect::<Result<_, _>>()?;
            policy.config = policy.config.clone().reclaim_for(reasons);
        }
        if let Some(value) = &self.min_runtime {
            policy.min_runtime = duration(value)?;
            policy.config = policy.config.clone().min_runtime(policy.min_runtime);
        }
        Ok(())
    }
}

impl RoleEntry {
    fn settings(&self) -> Result<RolePolicy, Mistake> {
        let read = |value: &Option<_>| value.as_ref().map_or(Ok(Quantities::default()), quantities);
        Ok(RolePolicy {
            weight: self.weight.as_ref().map_or(Ok(1.0), weight)?,
            guarantees: read(&self.guarantees)?,
            limits: read(&self.limits)?,
            lend: self.lend,
        })
    }
}

/// A role may be written as the results show it, or with its names as the trace has them.
fn role_named(name: &str) -> offerwheel::Result<Role> {
    name.parse().or_else(|_| role_of(name.split('/')))
}

fn word<T: FromStr<Err = offerwheel::Error>>(text: &Spanned<String>) -> Result<T, Mistake> {
    text.get_ref()
        .parse()
        .map_err(|error| Mistake::new(text.span(), error))
}

fn weight(value: &Spanned<toml::Value>) -> Result<f64, Mistake> {
    let weight = match value.get_ref() {
        toml::Value::Integer(whole) => Some(*whole as f64),
        toml::Value::String(text) => text.trim().parse().ok(),
        other => other.as_float(),
    };
    weight.ok_or_else(|| Mistake::new(value.span(), "a weight is a number, such as 2.5"))
}

fn check_avoid_unused(names: &Spanned<Vec<String>>) -> Result<(), Mistake> {
    let cause = match names.get_ref().len() {
        ..=MAX_NAMES => return Ok(()),
        _ => format!("avoid_unused is past the limit of {MAX_NAMES} names"),
    };
    Err(Mistake::new(names.span(), cause))
}

fn quantities(value: &Spanned<toml::Value>) -> Result<Quantities, Mistake> {
    let text = value.get_ref().as_str();
    let text = text
        .ok_or_else(|| Mistake::new(value.span(), r#"expected text, as in "cpus:8;mem:32Gi""#))?;
    parse_quantities(text).map_err(|fault| Mistake::new(value.span(), fault))
}

fn duration(value: &Spanned<toml::Value>) -> Result<Duration, Mistake> {
    let text = match value.get_ref() {
        toml::Value::String(text) if !text.contains(',') => text.trim().to_owned(),
        toml::Value::Integer(seconds) => seconds.to_string(),
        toml::Value::Float(seconds) => seconds.to_string(),
        _ => {
            return Err(Mistake::new(
                value.span(),
                r#"expected seconds, or text such as "1.5h""#,
            ));
        }
    };
    read_duration(&text, &mut Numbers::default()).map_err(|fault| Mistake::new(value.span(), fault))
}

/// To the allocator zero means no past use, but to Slurm it means that none ever fades.
fn half_life(value: &Spanned<toml::Value>) -> Result<Duration, Mistake> {
    let cause = "usage_half_life must be above zero; leave it out to ignore past use";
    Some(duration(value)?)
        .filter(|half_life| !half_life.is_zero())
        .ok_or_else(|| Mistake::new(value.span(), cause))
}

struct Mistake {
    offset: usize,
    cause: String,
}

impl Mistake {
    fn new(span: Range<usize>, cause: impl Display) -> Self {
        Self {
            offset: span.start,
            cause: cause.to_string(),
        }
    }
}

impl From<toml::de::Error> for Mistake {
    fn from(error: toml::de::Error) -> Self {
        Self::new(error.span().unwrap_or_default(), error.message())
    }
}
