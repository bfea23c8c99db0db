//! The settings that a run really had, from its policy and the flags, and how two runs differ in them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use offerwheel::{Quantities, ReclaimReason, Role};
use serde::Serialize;
use serde_json::Value;

use super::config;
use super::engine::Style;
use super::model::GPUS;
use crate::policy::{Hold, Policy, RolePolicy, Settings, Timeout};

/// Stands for a default that a policy file has no word for.
const UNSET: &str = "unset";

/// A setting that is not at its default. The key and the values are as a policy file has them.
#[derive(Debug)]
pub(super) struct Setting {
    pub(super) key: String,
    pub(super) value: String,
    default: String,
    role: Option<Role>,
}

#[derive(Debug, Serialize)]
pub(super) struct Difference {
    pub(super) setting: String,
    pub(super) before: String,
    pub(super) after: String,
    /// Whether `after` is the default, most often because the second policy does not name it.
    #[serde(skip)]
    pub(super) is_reset: bool,
    #[serde(skip)]
    pub(super) role: Option<Role>,
}

type Values = Vec<(&'static str, String)>;

/// Lists the settings that are not at their defaults. So it makes no difference whether a policy
/// writes a default out.
pub(super) fn of(policy: &Policy) -> Vec<Setting> {
    let general = not_default(None, general(policy), general(&Policy::default()));
    let roles = policy.roles.iter().flat_map(|(role, terms)| {
        not_default(Some(role), of_role(terms), of_role(&RolePolicy::default()))
    });
    general.chain(roles).collect()
}

/// Lists what the second run sets, and then what it puts back to the default.
pub(super) fn differences(before: &[Setting], after: &[Setting]) -> Vec<Difference> {
    let earlier: HashMap<_, _> = before.iter().map(|it| (&it.key, &it.value)).collect();
    let kept: HashSet<_> = after.iter().map(|it| &it.key).collect();
    let set = after.iter().map(|it| {
        let before = earlier.get(&it.key).copied().unwrap_or(&it.default);
        it.difference(before, &it.value)
    });
    let reset = (before.iter())
        .filter(|it| !kept.contains(&it.key))
        .map(|it| it.difference(&it.value, &it.default));
    let all = set.chain(reset);
    all.filter(|it| it.before != it.after).collect()
}

impl Setting {
    fn difference(&self, before: &str, after: &str) -> Difference {
        Difference {
            setting: self.key.clone(),
            before: before.to_owned(),
            after: after.to_owned(),
            is_reset: after == self.default,
            role: self.role.clone(),
        }
    }
}

fn not_default(
    role: Option<&Role>,
    values: Values,
    defaults: Values,
) -> impl Iterator<Item = Setting> {
    let table = role.map_or(String::new(), |it| format!("roles.{}.", key(it.as_str())));
    (values.into_iter().zip(defaults))
        .filter(|(value, default)| value != default)
        .map(move |((name, value), (_, default))| Setting {
            key: format!("{table}{name}"),
            value,
            default,
            role: role.cloned(),
        })
}

fn general(policy: &Policy) -> Values {
    // Every field is named, so that a new one cannot be forgotten here.
    let Settings {
        agent_order,
        seed,
        fairness,
        fairness_exclude,
        hold_timeout,
        hold_after,
        device_names,
        topology,
        avoid_unused,
        backfill_order,
        usage_half_life,
        reclaim_for,
        min_runtime,
        max_holds: _,
        // Only the service uses the rest.
        min_allocatable: _,
        filter_gpu_agents: _,
        region: _,
        offer_timeout: _,
        hold_grace: _,
        ending_timeout: _,
    } = policy.settings.clone();
    let (style, hold, backfill, preempt) = match Style::new(&policy.method) {
        Style::Offers => ("offers", None, false, false),
        Style::Requests {
            hold,
            backfill,
            preempt,
        } => ("requests", hold, backfill, preempt),
    };
    let hold = match hold {
        None => UNSET.into(),
        Some(Hold::Never) => "false".into(),
        Some(Hold::From(size)) if size.is_empty() => "true".into(),
        Some(Hold::From(size)) => quoted(size),
    };
    let max_holds = config::max_holds(policy)
        .filter(|&most| most < usize::MAX)
        .map_or("false".into(), |most| most.to_string());
    let hold_after = hold_after.unwrap_or(Timeout::After(Duration::from_secs(86_400)));
    let half_life = usage_half_life
        .filter(|it| !it.is_zero())
        .map_or(Timeout::Off, Timeout::After);
    let device_names = device_names.unwrap_or_else(|| vec![GPUS.into()]);
    let reclaim_for = reclaim_for.unwrap_or_else(|| {
        use ReclaimReason::{Fairness, Guarantee, Priority};
        vec![Guarantee, Fairness, Priority]
    });
    vec![
        ("style", quoted(style)),
        ("backfill", backfill.to_string()),
        ("hold", hold),
        ("preempt", preempt.to_string()),
        ("fairness", quoted(fairness.unwrap_or_default())),
        (
            "fairness_exclude",
            set(fairness_exclude.unwrap_or_default()),
        ),
        ("avoid_unused", set(avoid_unused.unwrap_or_default())),
        ("device_names", set(device_names)),
        ("agent_order", quoted(agent_order.unwrap_or_default())),
        ("topology", list(topology.unwrap_or_default())),
        ("seed", seed.unwrap_or_default().to_string()),
        ("pool", amounts(&policy.pool.clone().unwrap_or_default())),
        ("hold_after", timeout(hold_after)),
        (
            "hold_timeout",
            timeout(hold_timeout.unwrap_or(Timeout::Off)),
        ),
        ("backfill_order", quoted(backfill_order.unwrap_or_default())),
        ("max_holds", max_holds),
        ("usage_half_life", timeout(half_life)),
        ("reclaim_for", set(reclaim_for)),
        ("min_runtime", duration(min_runtime.unwrap_or_default())),
        ("reclaim_interval", duration(policy.reclaim_interval)),
    ]
}

fn of_role(terms: &RolePolicy) -> Values {
    let RolePolicy {
        weight,
        tier,
        guarantees,
        limits,
        lend,
    } = terms;
    vec![
        ("weight", weight.to_string()),
        ("tier", tier.to_string()),
        ("guarantees", amounts(guarantees)),
        ("limits", amounts(limits)),
        ("lend", lend.to_string()),
    ]
}

fn key(name: &str) -> String {
    let is_bare = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '-';
    if name.chars().all(is_bare) {
        name.to_owned()
    } else {
        quoted(name)
    }
}

fn quoted(value: impl ToString) -> String {
    Value::from(value.to_string()).to_string()
}

fn amounts(amounts: &Quantities) -> String {
    if amounts.is_empty() {
        UNSET.into()
    } else {
        quoted(amounts)
    }
}

fn list(values: impl IntoIterator<Item = impl ToString>) -> String {
    let values = Vec::from_iter(values.into_iter().map(quoted));
    format!("[{}]", values.join(", "))
}

/// A list whose order means nothing.
fn set(values: Vec<impl Ord + ToString>) -> String {
    list(BTreeSet::from_iter(values))
}

fn timeout(timeout: Timeout) -> String {
    match timeout {
        Timeout::Off => "false".into(),
        Timeout::After(time) => duration(time),
    }
}

/// Shows a duration in the largest unit that gives it exactly, so that two which differ never look
/// alike.
fn duration(time: Duration) -> String {
    let millis = time.as_millis();
    let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m")];
    let whole = units
        .into_iter()
        .find(|&(unit, _)| millis > 0 && millis.is_multiple_of(unit));
    quoted(match whole {
        Some((unit, name)) => format!("{}{name}", millis / unit),
        None => format!("{}s", millis as f64 / 1000.0),
    })
}

#[cfg(test)]
mod tests {
    use offerwheel::Config;

    use super::*;
    use crate::policy::read_policy;
    use crate::text::source::Source;

    #[test]
    fn the_defaults_that_are_shown_are_the_allocator_s() {
        let defaults = general(&Policy::default()).into_iter();
        let lines = defaults
            .filter(|(_, value)| value != UNSET)
            .map(|(key, value)| format!("{key} = {value}\n"));
        let text = String::from_iter(lines);
        let policy = read_policy(Source::new("defaults", text.as_bytes()).unwrap()).unwrap();
        assert_eq!(config::of(&policy), Config::default());
        assert!(of(&policy).is_empty());
    }
}
