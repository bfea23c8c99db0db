//! The `list` call.

use std::collections::BTreeSet;

use offerwheel::json::{MAX_PAGE_ITEMS, Session};
use offerwheel::{ErrorKind, Time};
use offerwheel_tests::{Client, Generator, LISTS};
use serde_json::{Value, json};

use super::Driver;
use crate::seeded::runs;

#[test]
fn items_have_the_fields_of_the_calls_that_made_them() {
    let racks = json!([[{"attribute": "rack", "op": "not_matches", "value": "r[12]"}]]);
    let part = json!({"part": "p", "resources": "gpus:9", "count": 3, "min_count": 2, "constraints": racks});
    let calls = [
        (
            "agents",
            json!({
                "call": "add_agent", "agent": "a1", "resources": "cpus:4", "attributes": "rack:r3",
                "region": "west", "taints": ["x"],
            }),
        ),
        (
            "frameworks",
            json!({
                "call": "add_framework", "framework": "f", "roles": ["a", "b"], "suppressed": ["b"],
                "capabilities": ["gpu"], "min_allocatable": {"a": ["cpus:1"]}, "constraints": {"b": racks},
                "on_request": true, "tolerates": ["x"],
            }),
        ),
        (
            "roles",
            json!({
                "call": "set_quota", "role": "a", "guarantees": "cpus:1", "limits": "cpus:2", "lend": true,
            }),
        ),
        (
            "requests",
            json!({
                "call": "request", "framework": "f", "role": "a", "request": "r", "parts": [part],
                "hold": true, "priority": -2, "within": "row", "near": ["rack"], "tolerates": ["y"],
                "duration": 1.5, "constraints": racks,
            }),
        ),
        (
            "requests",
            json!({
                "call": "request", "framework": "f", "role": "a", "request": "r", "resources": "cpus:1",
                "count": 5, "min_count": 2, "spread": {"attribute": "rack", "at_most": 2},
            }),
        ),
        (
            "tasks",
            json!({
                "call": "add_task", "agent": "a1", "task": "t", "framework": "f", "role": "a",
                "resources": "cpus:1", "started": 7, "preemptible": false, "group": "g", "request": "q",
                "part": "p", "priority": 3, "duration": 60,
            }),
        ),
    ];
    let mut driver = Driver::new();
    for (what, call) in calls {
        driver.ok(call.clone());
        let item = &driver.ok(json!({"call": "list", "what": what}))["list"][0];
        for (name, field) in call.as_object().unwrap() {
            assert!(name == "call" || item[name] == *field, "{name} in {item}");
        }
    }
}

#[test]
fn a_page_has_a_thousand_items_unless_asked_and_never_more_than_the_limit() {
    let mut session = Session::new();
    for n in 0..=MAX_PAGE_ITEMS {
        let agent = json!({"call": "add_agent", "agent": n.to_string(), "resources": "cpus:1"});
        serve(&mut session, &agent, Time::ZERO).unwrap();
    }
    for (limit, length) in [(None, 1000), (Some(u64::MAX), MAX_PAGE_ITEMS)] {
        let query = json!({"call": "list", "what": "agents", "limit": limit});
        let page = serve(&mut session, &query, Time::ZERO).unwrap();
        assert_eq!(page["list"].as_array().unwrap().len(), length);
        assert!(page["next"].is_string());
    }
}

#[test]
fn a_bad_query_is_refused_and_a_made_up_cursor_does_no_harm() {
    let mut driver = Driver::with_offer();
    let query =
        |what: &str, field: &str, value: Value| json!({"call": "list", "what": what, field: value});
    for (call, kind) in [
        (query("jobs", "limit", json!(1)), ErrorKind::InvalidCall),
        (
            query("tasks", "limit", json!(0)),
            ErrorKind::InvalidArgument,
        ),
        (
            query("tasks", "after", json!("offers.1.0.1.0")),
            ErrorKind::InvalidArgument,
        ),
        (
            query("tasks", "after", json!("tasks.1.2")),
            ErrorKind::InvalidArgument,
        ),
        (
            query("tasks", "agent", json!("a2")),
            ErrorKind::UnknownAgent,
        ),
        (
            query("tasks", "framework", json!("db")),
            ErrorKind::UnknownFramework,
        ),
    ] {
        driver.refused(call, kind);
    }
    for (what, number) in LISTS
        .iter()
        .flat_map(|it| [u32::MAX.into(), u64::MAX].map(|n| (it, n)))
    {
        let after = format!("{what}{}", format!(".{number}").repeat(4));
        let mut call = query(what, "after", after.into());
        call["role"] = json!("0");
        assert_eq!(driver.ok(call), json!({"list": []}));
    }
}

#[test]
fn paging_through_changes_repeats_nothing_and_misses_nothing_that_stayed() {
    for bytes in runs(100, 600) {
        let limit = 1 + bytes[99] % 2;
        let mut world = World::new(&bytes);
        for what in LISTS.iter().cycle().take(32) {
            world.go_on(12);
            let mut query = world.query(what);
            let Some(mut stayed) = world.names(&query) else {
                continue;
            };
            let whole = query.clone();
            let mut seen = BTreeSet::new();
            query["limit"] = limit.into();
            while let Some(mut page) = world.ask(&query) {
                for name in page["list"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| name_of(what, it))
                {
                    assert!(seen.insert(name), "{query} repeats something in {page}");
                }
                query["after"] = page["next"].take();
                if query["after"].is_null() {
                    assert!(stayed.is_subset(&seen), "{query}: {stayed:?}, {seen:?}");
                    break;
                }
                for _ in 0..4 {
                    let call = world.go_on(1);
                    let now = world.names(&whole).unwrap_or_default();
                    // A request of another shape is another request, though it has the same name.
                    let is_replaced = |name: &String| *name == name_of(what, &call);
                    stayed.retain(|name| now.contains(name) && !is_replaced(name));
                }
                world.session = Session::restore(&world.session.save()).unwrap();
            }
        }
    }
}

#[test]
fn a_list_has_all_there_is_and_a_narrowed_one_what_names_its_subjects() {
    for bytes in runs(100, 300) {
        let mut world = World::new(&bytes);
        for what in LISTS.iter().cycle().take(24) {
            world.go_on(12);
            let all = world.items(&json!({"call": "list", "what": what})).unwrap();
            let stats = world.ask(&json!({"call": "stats"})).unwrap();
            assert_eq!(&stats["stats"][*what], &json!(all.len()));

            let query = world.query(what);
            let Some(narrowed) = world.names(&query) else {
                continue;
            };
            let tasks = world
                .items(&json!({"call": "list", "what": "tasks"}))
                .unwrap();
            let frameworks = world
                .items(&json!({"call": "list", "what": "frameworks"}))
                .unwrap();
            let subscriptions = frameworks.iter().flat_map(|it| {
                let roles = it["roles"].as_array().unwrap().iter();
                roles.map(|role| json!({"framework": it["framework"], "role": role}))
            });
            let ties = Vec::from_iter(tasks.into_iter().chain(subscriptions));
            let own_field: Option<&str> = what.strip_suffix('s').filter(|it| SUBJECTS.contains(it));
            let wanted = all.iter().filter(|item| {
                let is_tied = |own: &str| {
                    ties.iter()
                        .any(|it| it[own] == item[own] && fits(it, &query))
                };
                fits(item, &query) || own_field.is_some_and(is_tied)
            });
            assert_eq!(
                narrowed,
                BTreeSet::from_iter(wanted.map(|it| name_of(what, it))),
                "{}",
                query
            );
        }
    }
}

const SUBJECTS: [&str; 3] = ["framework", "role", "agent"];

fn fits(item: &Value, query: &Value) -> bool {
    let waits_there = (item["agents"].as_array()).is_some_and(|it| it.contains(&query["agent"]));
    SUBJECTS.iter().all(|&field| {
        query[field].is_null() || query[field] == item[field] || (field == "agent" && waits_there)
    })
}

/// What tells an item from the others of its list.
fn name_of(what: &str, item: &Value) -> String {
    let fields: &[&str] = match what {
        "requests" | "holds" => &["framework", "role", "request"],
        "filters" => &["framework", "role", "agent", "resources", "until"],
        _ => &[what.trim_end_matches('s')],
    };
    Value::from_iter(fields.iter().map(|field| item[field].clone())).to_string()
}

struct World<'a> {
    client: Client<'a>,
    session: Session,
    now: Time,
    dice: std::iter::Rev<std::slice::Iter<'a, u8>>,
}

impl<'a> World<'a> {
    fn new(bytes: &'a [u8]) -> Self {
        let session = Session::new();
        Self {
            client: Client::new(Generator::any(bytes, 0), &session),
            session,
            now: Time::ZERO,
            dice: bytes.iter().rev(),
        }
    }

    /// Makes so many calls, and returns the last.
    fn go_on(&mut self, calls: usize) -> Value {
        let mut call = Value::Null;
        for _ in 0..calls {
            if let Some(next) = self.client.next(&self.session) {
                (call, self.now) = next;
                self.ask(&call);
            }
        }
        call
    }

    fn query(&mut self, what: &str) -> Value {
        let mut pick = |names: Vec<&str>| {
            let roll = usize::from(*self.dice.next().unwrap());
            json!(names.get(roll % (3 * names.len() + 1)))
        };
        let allocator = self.session.allocator();
        let framework = pick(allocator.frameworks().map(|it| it.name()).collect());
        let role = pick(allocator.roles().map(|it| it.role().as_str()).collect());
        let agent = pick(allocator.agents().map(|it| it.name()).collect());
        json!({"call": "list", "what": what, "framework": framework, "role": role, "agent": agent})
    }

    fn ask(&mut self, call: &Value) -> Option<Value> {
        serve(&mut self.session, call, self.now)
    }

    fn items(&mut self, query: &Value) -> Option<Vec<Value>> {
        self.ask(query)?["list"].as_array().cloned()
    }

    fn names(&mut self, query: &Value) -> Option<BTreeSet<String>> {
        let what = query["what"].as_str()?;
        let items = self.items(query)?;
        Some(items.iter().map(|item| name_of(what, item)).collect())
    }
}

fn serve(session: &mut Session, call: &Value, now: Time) -> Option<Value> {
    let reply = session.serve(&call.to_string().parse().ok()?, now).ok()?;
    reply.to_string().parse().ok()
}
