//! The fields of `configure`.

use std::time::Duration;

use super::advice::reason;
use super::flaw::Read;
use super::json::{Json, Object};
use super::resources::minimum_sizes;
use super::scalars::{duration, name, names, size, whole};
use crate::command::Settings;
use crate::spec::OfferTimeout;
use crate::{AgentOrder, BackfillOrder, Config, Fairness};

/// Reads each field that is written. One that is `null` goes back to its default.
macro_rules! read_settings {
    ($object:ident; $($field:ident: $read:expr => $set:expr,)+) => {{
        let [$($field),+] = $object.fields([$(stringify!($field)),+])?;
        let mut settings = Settings::default();
        $(if $field.is_written() {
            settings.values = $field.apply(settings.values, $read, $set)?;
            settings.named.push(|to, from| to.$field.clone_from(&from.$field));
        })+
        Ok(settings)
    }};
}

pub(super) fn settings(object: Object<'_>) -> Read<Settings> {
    read_settings! { object;
        agent_order: |json| json.one_of("order", AgentOrder::WORDS) => Config::agent_order,
        seed: whole => Config::seed,
        min_allocatable: minimum_sizes => Config::min_allocatable,
        fairness: |json| json.one_of("fairness", Fairness::WORDS) => Config::fairness,
        fairness_exclude: |json| json.list(name) => Config::fairness_exclude,
        filter_gpu_agents: Json::flag => Config::filter_gpu_agents,
        region: name => Config::region,
        offer_timeout: timeout => |config, it| Config { offer_timeout: OfferTimeout::Set(it), ..config },
        hold_timeout: timeout => |config, hold_timeout| Config { hold_timeout, ..config },
        hold_after: timeout => |config, hold_after| Config { hold_after, ..config },
        hold_grace: duration => Config::hold_grace,
        ending_timeout: timeout => |config, ending_timeout| Config { ending_timeout, ..config },
        device_names: names => Config::device_names,
        topology: names => Config::topology,
        avoid_unused: names => Config::avoid_unused,
        max_holds: |json| Ok(json.or_off(size)?.unwrap_or(usize::MAX)) => Config::max_holds,
        backfill_order: |json| json.one_of("order", BackfillOrder::WORDS) => Config::backfill_order,
        usage_half_life: |json| Ok(timeout(json)?.unwrap_or_default()) => Config::usage_half_life,
        reclaim_for: |json| json.list(reason) => Config::reclaim_for,
        min_runtime: duration => Config::min_runtime,
    }
}

/// The defaults, but for the settings that the object in `text` names.
pub(in crate::json) fn config(text: &str) -> crate::Result<Config> {
    Ok(settings(Object::parse(text)?)?.values)
}

fn timeout(json: Json<'_>) -> Read<Option<Duration>> {
    json.or_off(duration)
}
