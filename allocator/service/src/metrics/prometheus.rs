//! Prometheus's text format.
//!
//! Series are written straight from a reading, so that none outlives its role. `prometheus-client` could
//! do that too, but it writes another format, whose `TYPE` lines lack `_total`, and it leaves
//! escaping labels to its caller.

use std::fmt::{self, Display, Formatter, Write};

use offerwheel::{Amount, RoleMetrics, RoleResourceMetrics, Snapshot};

use super::reading::Reading;
use super::resource_seconds::SecondsCounters;
use super::timings::Timings;

pub(super) struct Exposition<'a>(pub(super) &'a Reading, pub(super) &'a SecondsCounters);

impl Display for Exposition<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self(reading, resource_seconds) = self;
        for (name, help, value) in reading.gauges() {
            Family::start(f, &name, "gauge", help)?.sample(&[], value)?;
        }
        counters(f, reading)?;
        let help = "Time that the driver's cycles took.";
        histogram(
            f,
            "cycle_duration_seconds",
            help,
            &reading.activity.cycle_duration,
        )?;
        let help = "Time from when a cycle was due to its start.";
        histogram(
            f,
            "cycle_delay_seconds",
            help,
            &reading.activity.cycle_delay,
        )?;
        #[cfg(feature = "raft")]
        if let Some(status) = &reading.member {
            member(f, status, &reading.activity.sync_duration)?;
        }
        resources(f, &reading.allocator)?;
        roles(f, reading)?;
        role_resources(f, &reading.allocator.roles)?;
        role_resource_seconds(f, resource_seconds)
    }
}

fn role_resource_seconds(f: &mut Formatter<'_>, counters: &SecondsCounters) -> fmt::Result {
    let help = "Amount that tasks in the role's subtree have held, multiplied by how long.";
    let mut family = Family::start(f, "role_resource_seconds_total", "counter", help)?;
    counters.iter().try_for_each(|(series, count)| {
        let labels = [
            ("role", series.role.as_str()),
            ("resource", &series.resource),
        ];
        family.sample(&labels, count)
    })
}

fn counters(f: &mut Formatter<'_>, reading: &Reading) -> fmt::Result {
    let counters = reading.allocator.counters;
    Family::start(f, "cycles_total", "counter", "Cycles run.")?.sample(&[], counters.cycles)?;
    Family::start(f, "offers_made_total", "counter", "Offers made.")?
        .sample(&[], counters.offers)?;

    let mut family = Family::start(f, "filters_ended_total", "counter", "Offer filters ended.")?;
    for (cause, count) in reading.filters_ended() {
        family.sample(&[("cause", cause)], count)?;
    }
    let mut family = Family::start(f, "streams_ended_total", "counter", "Event streams ended.")?;
    for (reason, count) in reading.streams_ended() {
        family.sample(&[("reason", reason)], count)?;
    }
    let mut family = Family::start(f, "calls_total", "counter", "Calls answered over HTTP.")?;
    family.sample(&[("outcome", "ok")], reading.activity.calls_succeeded)?;
    family.sample(&[("outcome", "error")], reading.activity.calls_failed)
}

#[cfg(feature = "raft")]
fn member(f: &mut Formatter<'_>, status: &offerwheel_raft::Status, syncs: &Timings) -> fmt::Result {
    use super::member::{ROLES, role_name};

    let mut family = Family::start(f, "raft_role", "gauge", "1 for this member's role.")?;
    for role in ROLES {
        family.sample(&[("role", role_name(role))], u8::from(role == status.role))?;
    }
    let help = "On the leader, entries of the log that a member has yet to store.";
    let mut family = Family::start(f, "raft_lag", "gauge", help)?;
    for (node, peer) in &status.members {
        if let Some(lag) = peer.lag {
            family.sample(&[("node", &node.to_string())], lag)?;
        }
    }
    let help = "1 for the state in which this member finds each member.";
    let mut family = Family::start(f, "raft_member_state", "gauge", help)?;
    for (node, peer) in &status.members {
        for state in offerwheel_raft::Condition::ALL {
            let labels = [("node", &*node.to_string()), ("state", state.name())];
            family.sample(&labels, u8::from(state == peer.condition))?;
        }
    }
    let help = "Time since an exchange with a member last went well.";
    let mut family = Family::start(f, "raft_last_heard_seconds", "gauge", help)?;
    for (node, peer) in &status.members {
        if let Some(ago) = peer.last_heard {
            family.sample(&[("node", &node.to_string())], ago.as_secs_f64())?;
        }
    }
    let help = "Time that writing and syncing the log took.";
    histogram(f, "sync_duration_seconds", help, syncs)
}

fn histogram(f: &mut Formatter<'_>, name: &str, help: &str, timings: &Timings) -> fmt::Result {
    let mut family = Family::start(f, name, "histogram", help)?;
    for (bound, count) in timings.cumulative() {
        family.part("_bucket", &[("le", &bound.to_string())], count)?;
    }
    family.part("_bucket", &[("le", "+Inf")], timings.count())?;
    family.part("_sum", &[], timings.sum().as_secs_f64())?;
    family.part("_count", &[], timings.count())
}

fn resources(f: &mut Formatter<'_>, snapshot: &Snapshot) -> fmt::Result {
    let mut family = Family::start(f, "resource_capacity", "gauge", "Amount in the cluster.")?;
    for resource in &snapshot.resources {
        family.sample(&[("resource", &resource.name)], resource.total)?;
    }
    let mut family = Family::start(f, "resource_held", "gauge", "Amount offered or in tasks.")?;
    for resource in &snapshot.resources {
        family.sample(&[("resource", &resource.name)], resource.held)?;
    }
    Ok(())
}

fn roles(f: &mut Formatter<'_>, reading: &Reading) -> fmt::Result {
    let roles = &reading.allocator.roles;
    let mut gauge = |name, help, value: &dyn Fn(&RoleMetrics) -> f64| {
        let mut family = Family::start(f, name, "gauge", help)?;
        roles
            .iter()
            .try_for_each(|role| family.sample(&[("role", role.role.as_str())], value(role)))
    };
    gauge(
        "role_share",
        "Dominant share of the role's subtree, over its weight.",
        &|r| r.share,
    )?;
    gauge("role_weight", "Weight of the role.", &|r| r.weight)?;
    gauge(
        "role_filters",
        "Offer filters of the role's own members.",
        &|r| r.filters as f64,
    )?;
    gauge(
        "role_waiting_requests",
        "Requests in the role's subtree that want tasks which are not on offer.",
        &|r| r.waiting_requests as f64,
    )?;
    gauge(
        "role_oldest_request_seconds",
        "Age of the oldest of those requests, or 0.",
        &|r| {
            (reading
                .now
                .duration_since(r.waiting_since.unwrap_or(reading.now)))
            .as_secs_f64()
        },
    )
}

fn role_resources(f: &mut Formatter<'_>, roles: &[RoleMetrics]) -> fmt::Result {
    let mut gauge = |name, help, amount: fn(&RoleResourceMetrics) -> Option<Amount>| {
        let mut family = Family::start(f, name, "gauge", help)?;
        for role in roles {
            for resource in &role.resources {
                let labels = [("role", role.role.as_str()), ("resource", &resource.name)];
                amount(resource).map_or(Ok(()), |amount| family.sample(&labels, amount))?;
            }
        }
        Ok(())
    };
    gauge(
        "role_held",
        "Amount offered or in tasks in the role's subtree.",
        |r| Some(r.held),
    )?;
    gauge(
        "role_consumed",
        "Amount that counts against the role's quota.",
        |r| Some(r.consumed),
    )?;
    gauge(
        "role_past_use",
        "Fading average of what tasks have held in the role's subtree.",
        |r| (r.past_use > Amount::ZERO).then_some(r.past_use),
    )?;
    gauge(
        "role_waiting",
        "Amount that requests in the role's subtree want and have not been offered.",
        |r| Some(r.waiting),
    )?;
    gauge(
        "role_guarantee",
        "Amount that the role is guaranteed.",
        |r| r.guarantee,
    )?;
    gauge("role_limit", "Amount that the role is limited to.", |r| {
        r.limit
    })
}

/// Writes the samples of one metric.
struct Family<'a> {
    out: &'a mut dyn Write,
    name: &'a str,
}

impl<'a> Family<'a> {
    fn start(
        out: &'a mut dyn Write,
        name: &'a str,
        kind: &str,
        help: &str,
    ) -> Result<Self, fmt::Error> {
        writeln!(
            out,
            "# HELP offerwheel_{name} {help}\n# TYPE offerwheel_{name} {kind}"
        )?;
        Ok(Self { out, name })
    }

    fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) -> fmt::Result {
        self.part("", labels, value)
    }

    fn part(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) -> fmt::Result {
        write!(self.out, "offerwheel_{}{suffix}", self.name)?;
        for (index, (label, text)) in labels.iter().enumerate() {
            let opener = if index == 0 { '{' } else { ',' };
            write!(self.out, "{opener}{label}=\"{}\"", Escaped(text))?;
        }
        let closer = if labels.is_empty() { "" } else { "}" };
        writeln!(self.out, "{closer} {value}")
    }
}

/// A label's value, which is a user's text.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '\\' => f.write_str(r"\\"),
            '"' => f.write_str(r#"\""#),
            '\n' => f.write_str(r"\n"),
            _ => f.write_char(character),
        })
    }
}
