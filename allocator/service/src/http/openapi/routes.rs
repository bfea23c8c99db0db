//! The routes, and the answers of those that make no call.

use super::operations::{JSON, Operation};
use super::schema::{Schema, anything, exactly, list, map, object, word};
use super::values::{flag, kind_of_item, name, number, positive, text, unsigned, whole};
use super::{calls, fields, replies};
use crate::http::context::JSON_LINES;
use crate::limits::MAX_IDEMPOTENCY_KEY_BYTES;

const BYTES: &str = "application/octet-stream";

pub(super) fn all() -> impl Iterator<Item = Operation> {
    [of_schedulers(), of_operators(), of_groups(), of_profiler()]
        .into_iter()
        .flatten()
}

#[rustfmt::skip]
fn of_schedulers() -> Vec<Operation> {
    let key = text().with("minLength", 1).with("maxLength", MAX_IDEMPOTENCY_KEY_BYTES);
    vec![
        Operation::new("post /v1/calls", "calls", "Makes the calls in order, and gives a line for each. One that fails does not stop the rest, and the status is still 200.")
            .parameters("header", object! { "Idempotency-Key?": key => "In ASCII. A retry with the same key and body gets the first replies, and makes only the calls that were not made." })
            .takes(JSON_LINES, list(calls::call()))
            .gives(JSON_LINES, list(replies::reply()))
            .refuses(&[307, 400, 408, 413, 415, 422]),
        Operation::new("get /v1/events", "events", "Streams a framework's events as they happen. The framework is active while the stream is open.")
            .parameters("query", object! { "framework": name() })
            .gives(JSON_LINES, list(replies::event()))
            .refuses(&[307, 400, 404]),
        Operation::new("get /v1/state/{what}", "state", "Gives one page of the state, as the call `list` does.")
            .parameters("path", object! { "what": kind_of_item() })
            .parameters("query", fields::query())
            .gives(JSON, replies::page())
            .refuses(&[307, 400, 404]),
        Operation::new("get /v1/openapi.json", "openapi", "Gives this document.")
            .gives(JSON, map(anything())),
    ]
}

#[rustfmt::skip]
fn of_operators() -> Vec<Operation> {
    vec![
        Operation::new("get /", "status_page", "The status page, for a browser.")
            .public()
            .gives("text/html", text()),
        Operation::new("get /health", "health", "Answers however busy the allocator is.")
            .public()
            .gives(JSON, health()),
        Operation::new("get /v1/backup", "backup", "Gives the saved session, for `serve --restore`.")
            .gives(BYTES, anything())
            .gives_headers(object! { "Offerwheel-Backup": word("current may-be-stale") => "Only a leader's is sure to be current." }),
        Operation::new("get /metrics", "metrics", "Gives the metrics as Prometheus text.")
            .gives("text/plain", text()),
        Operation::new("get /metrics/snapshot", "metrics_snapshot", "Gives the metrics under Mesos's names.")
            .gives(JSON, map(number())),
    ]
}

#[rustfmt::skip]
fn of_groups() -> Vec<Operation> {
    let members = || object! {
        "members": list(member()),
        "others": list(member()) => "Listed peers that have yet to join, or were removed.",
    };
    let own_view = || object! { "members?": list(member()), "others?": list(member()) };
    vec![
        Operation::new("get /v1/members", "members", "With a data directory: says how each member stands. A refusal may have this member's own view.")
            .gives(JSON, members())
            .refuses_with(307, own_view())
            .refuses_with(503, own_view())
            .refuses(&[404]),
        Operation::new("delete /v1/members/{node}", "remove_member", "With a data directory: removes a member for good.")
            .parameters("path", object! { "node": whole() })
            .gives(JSON, replies::ok())
            .refuses(&[307, 400, 404, 409]),
        Operation::new("get /v1/clock", "clock", "With a data directory: gives the service's time, and that of the members' clocks.")
            .gives(JSON, object! { "service": unsigned(), "clock": unsigned() })
            .refuses(&[307, 404]),
        Operation::new("put /v1/clock", "set_clock", "With a data directory: sets the service's time to the clocks'. Clients see that as a failover.")
            .gives(JSON, replies::ok())
            .refuses(&[307, 404]),
        Operation::new("post /v1/raft", "raft", "With a data directory: takes a message from another member. It is not for clients, and tells of a bad message in its own format.")
            .takes(BYTES, anything())
            .gives(BYTES, anything())
            .refuses(&[400, 404]),
    ]
}

#[rustfmt::skip]
fn of_profiler() -> Vec<Operation> {
    vec![
        Operation::new("get /memory-profiler/statistics", "heap_statistics", "Gives the heap's totals, in bytes.")
            .gives(JSON, object! {
                "allocated": whole(), "active": whole(), "metadata": whole(), "resident": whole(), "mapped": whole(), "retained": whole(),
                "jemalloc": anything() => "jemalloc's own report.",
            })
            .refuses(&[500, 501]),
        Operation::new("get /memory-profiler/state", "profiler_state", "Says whether a profile runs, and what the last one gave.")
            .gives(JSON, profiler_state()),
        Operation::new("post /memory-profiler/start", "start_profile", "Starts a profile of the heap.")
            .parameters("query", object! {
                "duration?": text().with("examples", ["90", "1h"]) => "Seconds, or a number with `ms`, `s`, `m` or `h`. 5 minutes by default, and 24 hours at most.",
                "sample_bytes?": positive() => "The mean distance between samples: 524,288 by default and at most.",
            })
            .gives(JSON, profiler_state())
            .refuses(&[400, 409, 500, 501]),
        Operation::new("post /memory-profiler/stop", "stop_profile", "Ends the profile early.")
            .gives(JSON, profiler_state())
            .refuses(&[409, 500, 501]),
        Operation::new("get /memory-profiler/download/raw", "raw_profile", "Gives the last finished profile, for `jeprof`.")
            .gives(BYTES, anything())
            .refuses(&[404, 500, 501]),
        Operation::new("get /memory-profiler/download/pprof", "pprof_profile", "Gives the last finished profile as gzipped pprof, with function names.")
            .gives(BYTES, anything())
            .refuses(&[404, 500, 501]),
    ]
}

fn health() -> Schema {
    object! {
        "status": word("ok"),
        "run": text().or_null() => "The `Offerwheel-Run`, which a new member does not know at once.",
        "durable": flag() => "Whether it has a data directory. Only then does it give the other keys.",
        "node?": whole(),
        "role?": word("leader follower candidate"),
        "leader?": whole().or_null(),
    }
}

fn member() -> Schema {
    let member = object! {
        "node": whole(),
        "address": text(),
        "votes": flag() => "False until a new member has caught up.",
        "state": word("ok behind silent refused"),
        "problem": text().or_null() => "Why it is not `ok`.",
        "last_heard": unsigned().or_null() => "Seconds since an exchange with it went well.",
        "lag": whole().or_null() => "Entries that it has yet to store. Only the leader knows.",
        "format": whole().or_null() => "The latest format that it writes.",
    };
    member.named("Member")
}

fn profiler_state() -> Schema {
    let running =
        object! { "id": whole(), "remaining_seconds": unsigned(), "sample_bytes": positive() };
    let last = object! { "id": whole(), "bytes": whole() }.or(object! { "failure": text() });
    let available = object! { "available": exactly(true), "running": running.or_null(), "last": last.or_null() };
    let unavailable = object! { "available": exactly(false), "reason": text() };
    available.or(unavailable).named("ProfilerState")
}
