//! The JSON calls.

mod advice;
mod defaults;
mod errors;
mod jobs;
mod launch;
mod listing;
mod mesos_form;
mod object_form;
mod placeholders;
mod questions;
mod replies;
mod resource_seconds;
mod serving;
mod settings;
mod syntax;
mod task_events;
mod unanswered;

use offerwheel::json::{Call, Session};
use offerwheel::{Error, ErrorKind};
use serde_json::{Value, json};

/// A session that is driven with JSON values, and audited after each call.
struct Driver(Session);

impl Driver {
    fn new() -> Self {
        Self(Session::new())
    }

    /// Agent `a1` with four cpus, on offer to framework `web` in role `eng` as offer 1.
    fn with_offer() -> Self {
        let mut driver = Self::new();
        driver.ok(json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4"}));
        driver.ok(json!({"call": "add_framework", "framework": "web", "roles": ["eng"]}));
        assert_eq!(driver.allocate(0.0)["offers"][0]["offer"], 1);
        driver
    }

    #[track_caller]
    fn ok(&mut self, call: Value) -> Value {
        let reply = self.0.play(&parse(&call)).unwrap();
        self.0.allocator().audit().unwrap();
        reply.to_string().parse().unwrap()
    }

    /// Also checks that the call has left no trace.
    #[track_caller]
    fn refused(&mut self, mut call: Value, kind: ErrorKind) -> Error {
        call["at"] = 1e6.into();
        let before = (self.0.now(), self.0.allocator().stats());
        let outcome = call.to_string().parse().and_then(|call| self.0.play(&call));
        let error = outcome.expect_err(&call.to_string());
        assert_eq!(error.kind(), kind, "{call}: {error}");
        assert_eq!((self.0.now(), self.0.allocator().stats()), before, "{call}");
        assert!(!error.to_string().contains('#'), "an id leaks: {error}");
        self.0.allocator().audit().unwrap();
        error
    }

    #[track_caller]
    fn allocate(&mut self, at: f64) -> Value {
        self.ok(json!({"call": "allocate", "at": at}))
    }

    fn count(&mut self, what: &str) -> Value {
        self.ok(json!({"call": "stats"}))["stats"][what].take()
    }
}

#[track_caller]
fn parse(call: &Value) -> Call {
    call.to_string().parse().unwrap()
}

fn running(task: &str, framework: &str, resources: &str) -> Value {
    json!({"task": task, "framework": framework, "role": "eng", "resources": resources})
}
