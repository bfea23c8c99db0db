//! The replies to calls, and the events.

use super::fields;
use super::refusals::refusal;
use super::resources::{quantities, resources};
use super::schema::{Schema, any_of, exactly, list, map, object, tagged, word};
use super::values::{
    attributes, device, device_ids, flag, name, names, number, positive, reclaim_reason, role,
    text, unsigned, whole, window,
};
use crate::stream_end::StreamEnd;

const ERROR_CODES: &str = "\
    duplicate_agent duplicate_framework duplicate_task unknown_agent unknown_framework unknown_offer \
    unknown_inverse_offer unknown_task not_subscribed not_on_request insufficient_resources \
    invalid_call invalid_name invalid_role invalid_resources invalid_attributes invalid_constraint \
    invalid_weight invalid_quota invalid_operation invalid_task invalid_argument type_mismatch \
    quota_exceeded incomplete_gang stale_advice limit_exceeded forbidden";

const REASONS: &str = "\
    recovering framework_inactive suppressed no_requests not_before agent_inactive constraint taint \
    capability maintenance never_fits nothing_free reserved held limit pool headroom too_small gang \
    filtered outranked eligible";

/// One line of the answer to `POST /v1/calls`.
pub(super) fn reply() -> Schema {
    let cut_short = refusal(503).about("The last line, if the service stopped part of the way.");
    #[rustfmt::skip]
    let replies = [
        ok(), accepted(), launched(), cycle(), advice(), explanation(), page(), config(),
        maintenance(), past_use(), pool(), stats(), failure(), cut_short,
    ];
    any_of(replies).named("Reply")
}

pub(super) fn event() -> Schema {
    let ends = StreamEnd::ALL.map(StreamEnd::code).join(" ") + " " + StreamEnd::Forbidden.code();
    #[rustfmt::skip]
    let events = vec![
        ("offer", offer().about("Resources that the framework may accept or decline.")),
        ("rescind", object! { "offer": whole() }.about("The offer is no longer outstanding.")),
        ("inverse_offer", pair().and(window()).about("Asks the framework to leave an agent for its maintenance.")),
        ("inverse_rescind", pair().about("The inverse offer is withdrawn.")),
        ("heartbeat", object! {}.about("Comes after 15 seconds of silence.")),
        ("end", object! { "reason": word(&ends) }.about("The last event of the stream.")),
    ];
    tagged("event", [events, task_events()].concat()).named("Event")
}

#[rustfmt::skip]
fn task_events() -> Vec<(&'static str, Schema)> {
    let because = |reasons| object! { "framework": name(), "task": name(), "reason": word(reasons) };
    vec![
        ("task_ending", because("guarantee fairness priority set_ending").about("The task is a victim, and is to be stopped.")),
        ("task_ended", because("released agent_removed").about("The task has ended, and its resources are free.")),
        ("task_events_lost", object! { "framework": name() }.about("Events may have been missed: `list` the framework's tasks.")),
    ]
}

fn failure() -> Schema {
    let error = object! {
        "line": positive() => "The call's line in the body.",
        "code": word(ERROR_CODES).named("ErrorCode"),
        "message": text() => "For people. It names the field at fault.",
    };
    object! { "error": error }.named("Failure")
}

pub(super) fn ok() -> Schema {
    object! { "ok": exactly(true) }.named("Ok")
}

pub(super) fn accepted() -> Schema {
    let reply = object! { "ok": exactly(true), "devices?": map(device_ids()) => "By task, for those that have any." };
    reply.named("Accepted")
}

pub(super) fn launched() -> Schema {
    let task = object! {
        "task": name() => "No name is given twice.",
        "agent": name(),
        "offer": whole(),
        "request": name(),
        "part?": name(),
        "alternative?": whole() => "Its index in the request.",
        "resources": resources(),
        "devices?": device_ids(),
    };
    object! { "ok": exactly(true), "tasks": list(task.named("LaunchedTask")) }.named("Launched")
}

pub(super) fn cycle() -> Schema {
    let cycle = object! {
        "offers": list(offer().named("Offer")),
        "inverse_offers?": list(pair().and(window())),
        "rescinded?": list(whole()) => "The offers that were rescinded since the last cycle.",
        "inverse_rescinded?": list(pair()),
        "task_events?": list(tagged("event", task_events())),
    };
    cycle.named("Cycle")
}

fn offer() -> Schema {
    let fill = object! {
        "request": name(),
        "part?": name(),
        "alternative?": whole() => "Its index in the request.",
        "count": whole() => "How many of the request's tasks the offer has room for.",
        "gang_size?": whole() => "How many tasks of the gang are on offer, over all its offers.",
        "devices?": list(device_ids()) => "One item for each task.",
    };
    object! {
        "offer": whole() => "No number is used twice.",
        "agent": name(),
        "framework": name(),
        "role": role(),
        "resources": resources(),
        "fills?": list(fill.named("Fill")) => "The requests that it is for. A plain offer has none.",
        "devices?": map(list(object! { "id": name(), "free": unsigned() })) => "What a plain offer has of each device, by resource name.",
    }
}

fn pair() -> Schema {
    object! { "agent": name(), "framework": name() }
}

pub(super) fn advice() -> Schema {
    let item = object! {
        "framework": name(),
        "role": role(),
        "request": name(),
        "part?": name(),
        "alternative?": whole(),
        "agent": name(),
        "tasks": list(name()) => "The victims. Room that needs none is an item too.",
        "count": whole() => "How many of the requested tasks their end makes room for.",
        "reason": reclaim_reason(),
    };
    object! { "reclaim": list(item.named("Victims")) }.named("Advice")
}

pub(super) fn explanation() -> Schema {
    let reason = || word(REASONS).named("Reason");
    let of_one = object! {
        "reason": reason(),
        "message": text(),
        "cause?": reason() => "Why a request never fits, or cannot keep its `not_before`.",
        "role?": role() => "The role that the reason is about.",
        "resource?": name() => "What is short.",
        "shortfall?": unsigned() => "By how much.",
        "until?": unsigned() => "When the reason ends.",
        "expected_start?": unsigned(),
        "booked_agents?": list(name()) => "Those that the request's hold has booked.",
    };
    let of_all =
        object! { "agents": map(whole()) => "How many have each reason.", "message": text() };
    object! { "explain": of_one.or(of_all) }.named("Explanation")
}

pub(super) fn page() -> Schema {
    let items = [
        listed_agent().named("ListedAgent"),
        (fields::framework().and(object! { "active": flag() })).named("ListedFramework"),
        listed_role().named("ListedRole"),
        listed_request().named("ListedRequest"),
        offer().named("Offer"),
        (fields::running_task().and(object! { "agent": name(), "ending": flag() }))
            .named("ListedTask"),
        (pair().and(object! { "role": role(), "resources": resources(), "until": unsigned() }))
            .named("ListedFilter"),
    ];
    let page = object! {
        "list": list(any_of(items)) => "Items of the kind that was asked for. A hold is a request.",
        "next?": text() => "There is more: send this as `after`.",
    };
    page.named("Page")
}

fn listed_agent() -> Schema {
    object! {
        "agent": name(),
        "resources": resources(),
        "attributes": attributes(),
        "region?": name(),
        "taints?": names(),
        "active": flag(),
        "free": resources() => "What is neither on offer nor in tasks.",
        "devices?": map(list(device().and(object! { "free": unsigned() }))) => "By resource name.",
        "maintenance?": window(),
    }
}

fn listed_role() -> Schema {
    fields::policy().and(object! {
        "role": role(),
        "share": number() => "The subtree's weighted dominant share.",
        "held": quantities() => "What the subtree has on offer or in tasks.",
        "consumed": quantities() => "What counts against its quota.",
        "past_use": quantities(),
        "resource_seconds?": map(unsigned()) => "By name: what the subtree's tasks have held, multiplied by how long.",
    })
}

fn listed_request() -> Schema {
    fields::request().and(object! {
        "on_offer": whole() => "How many of its tasks are on offer.",
        "waiting_since?": unsigned() => "The first cycle that saw it.",
        "holding_since?": unsigned(),
        "pinned?": flag() => "Whether its hold comes from a commit to reclaim.",
        "agents?": list(name()) => "Those that its hold has booked.",
        "expected_start?": unsigned(),
    })
}

pub(super) fn config() -> Schema {
    let settings = fields::settings().and(object! { "region": name().or_null() });
    object! { "config": settings }.named("Config")
}

pub(super) fn maintenance() -> Schema {
    let answer = object! { "framework": name(), "accept": flag() };
    let window = window().and(object! { "agent": name(), "answers": list(answer) });
    object! { "maintenance": list(window) }.named("Maintenance")
}

pub(super) fn past_use() -> Schema {
    object! { "past_use": map(quantities()) => "By role." }.named("PastUse")
}

pub(super) fn pool() -> Schema {
    let pool =
        object! { "resources": quantities(), "used": quantities() => "By tasks and offers." };
    object! { "pool": pool }.named("Pool")
}

pub(super) fn stats() -> Schema {
    let stats = object! {
        "agents": whole(), "frameworks": whole(), "roles": whole(), "offers": whole(),
        "tasks": whole(), "filters": whole(), "timers": whole(), "members": whole(),
        "requests": whole(), "holds": whole(), "inverse_offers": whole(), "resource_names": whole(),
    };
    object! { "stats": stats }.named("Stats")
}
