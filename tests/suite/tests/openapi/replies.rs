//! The calls, replies and events of generated runs are as the document says.

use std::collections::{BTreeSet, HashSet};

use offerwheel::Time;
use offerwheel::json::{Call, Session, error_line};
use offerwheel::limits::MAX_UNREAD_TASK_EVENTS;
use offerwheel_tests::seeded::runs;
use offerwheel_tests::{Client, Generator, LISTS};
use serde_json::{Value, json};

use super::document::{DOCUMENT, assert_fits, choice, component, entries, items, resolved, words};
use super::source;

#[test]
fn generated_calls_and_their_replies_and_events_are_as_documented() {
    let mut checker = Checker::default();
    for bytes in runs(50, 150) {
        checker.run(Generator::any(&bytes, 0));
    }
    // These reach the keys that few runs do.
    let mut session = Session::new();
    for line in include_str!("rare.jsonl").lines() {
        checker.serve_and_read(&mut session, &line.parse().unwrap(), Time::ZERO);
    }
    checker.lose_task_events();
    let seen = checker.keys;

    // A key that no run gives is either made up, or was not put to the test.
    let mut unseen = BTreeSet::new();
    for call in items(&component("Call")["oneOf"]) {
        find_unseen(&resolved(call)["x-reply"], "", &seen, &mut unseen);
    }
    for (name, _) in entries(&component("Event")["discriminator"]["mapping"]) {
        if !["heartbeat", "end"].contains(&name) {
            find_unseen(choice("Event", name).unwrap(), name, &seen, &mut unseen);
        }
    }
    assert!(unseen.is_empty(), "reach these in rare.jsonl: {unseen:?}");
}

#[test]
fn every_code_and_reason_is_documented() {
    let mut codes = source::find(
        r#"(?m)^    \w+ = "(\w+)",$"#,
        "allocator/core/src/value/error.rs",
    );
    // No call restores a save.
    codes.remove("invalid_save");
    assert_eq!(words(&component("ErrorCode")["enum"]), codes);

    let reasons = source::find(r#"\d as "(\w+)","#, "allocator/core/src/advice");
    assert_eq!(words(&component("Reason")["enum"]), reasons);

    let pattern = r#"StatusCode::\w+,\s+"(\w+)""#;
    let mut refusals = source::find(pattern, "allocator/service/src/http");
    // These have their code from the allocator.
    refusals.extend(["unknown_agent", "unknown_framework"].map(String::from));
    let code = "/content/application~1json/schema/properties/error/properties/code/enum";
    let responses = entries(&DOCUMENT["components"]["responses"]);
    let documented = responses
        .filter_map(|(_, it)| it.pointer(code))
        .flat_map(words);
    assert_eq!(BTreeSet::from_iter(documented), refusals);
}

#[test]
fn the_reply_to_every_call_is_among_the_lines_of_an_answer() {
    let lines = Vec::from_iter(items(&component("Reply")["anyOf"]));
    for call in items(&component("Call")["oneOf"]) {
        assert!(lines.contains(&&resolved(call)["x-reply"]), "{call}");
    }
}

type Seen = HashSet<*const Value>;

#[derive(Default)]
struct Checker {
    keys: Seen,
    /// Most lines come many times, and are checked once.
    checked: HashSet<(*const Value, String)>,
}

impl Checker {
    fn run(&mut self, generator: Generator<'_>) {
        let mut session = Session::new();
        let mut client = Client::new(generator, &session);
        while let Some((call, now)) = client.next(&session) {
            self.serve_and_read(&mut session, &call, now);
        }
    }

    /// Where a run asks for `stats`, this reads the whole state too.
    fn serve_and_read(&mut self, session: &mut Session, call: &Value, now: Time) {
        self.serve(session, call, now);
        if call["call"] == "stats" {
            self.serve(session, &json!({"call": "past_use"}), now);
            for what in LISTS {
                self.serve(session, &json!({"call": "list", "what": what}), now);
            }
        }
    }

    /// No generated run has so many tasks.
    fn lose_task_events(&mut self) {
        let task = |n: usize| json!({"task": n.to_string(), "framework": "f", "role": "eng", "resources": "cpus:1"});
        let tasks = Vec::from_iter((0..=MAX_UNREAD_TASK_EVENTS).map(task));
        let mut session = Session::new();
        for call in [
            json!({"call": "add_framework", "framework": "f", "roles": ["eng"]}),
            json!({"call": "add_agent", "agent": "a", "resources": "cpus:1000000", "tasks": tasks}),
            json!({"call": "remove_agent", "agent": "a"}),
            json!({"call": "allocate"}),
        ] {
            self.serve(&mut session, &call, Time::ZERO);
        }
    }

    fn serve(&mut self, session: &mut Session, call: &Value, now: Time) {
        let served = call.to_string().parse().and_then(|call: Call| {
            let schema = choice("Call", call.name()).expect("the call is documented");
            self.check(schema, call.to_string());
            Ok((schema, session.serve(&call, now)?))
        });
        match served {
            Ok((schema, reply)) => {
                self.check(&schema["x-reply"], reply.to_string());
                for notice in reply.notices() {
                    self.check(component("Event"), notice.to_string());
                }
            }
            Err(error) => self.check(component("Failure"), error_line(1, &error)),
        }
    }

    fn check(&mut self, schema: &'static Value, line: String) {
        if self.checked.insert((schema, line.clone())) {
            self.keys
                .extend(assert_fits(schema, &line.parse().unwrap()));
        }
    }
}

fn find_unseen(schema: &'static Value, path: &str, seen: &Seen, unseen: &mut BTreeSet<String>) {
    let schema = resolved(schema);
    for (key, field) in entries(&schema["properties"]) {
        let path = format!("{path}/{key}");
        if seen.contains(&std::ptr::from_ref(field)) {
            find_unseen(field, &path, seen, unseen);
        } else {
            unseen.insert(path);
        }
    }
    let inner = ["items", "additionalProperties"].map(|it| schema.get(it));
    for inner in inner.into_iter().flatten().chain(items(&schema["anyOf"])) {
        find_unseen(inner, path, seen, unseen);
    }
}
