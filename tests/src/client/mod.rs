//! Steps as JSON calls.

mod write;

use std::collections::VecDeque;

use offerwheel::json::Session;
use offerwheel::{FrameworkId, Key, Role, Time};
use serde_json::{Value, json};

use crate::driver::Step;
use crate::generate::Generator;

/// All that `list` can be asked for.
#[rustfmt::skip]
pub const LISTS: [&str; 8] = [
    "agents", "frameworks", "roles", "requests", "holds", "offers", "tasks", "filters",
];

/// Writes a generator's steps as calls to a session: its opening, its run, and then its clearing.
#[derive(Debug)]
pub struct Client<'a> {
    generator: Generator<'a>,
    is_clearing: bool,
    steps: VecDeque<Step>,
    calls: VecDeque<Value>,
    clock: Time,
}

impl<'a> Client<'a> {
    /// A client of `session`.
    pub fn new(mut generator: Generator<'a>, session: &Session) -> Self {
        Self {
            steps: generator.opening(session.allocator()).into(),
            generator,
            is_clearing: false,
            calls: VecDeque::new(),
            clock: Time::ZERO,
        }
    }

    /// The next call and its time. `session` must have been served the ones before.
    pub fn next(&mut self, session: &Session) -> Option<(Value, Time)> {
        while self.calls.is_empty() {
            match self.next_step(session)? {
                Step::Clock(time) => self.clock = time,
                step => self.calls = Self::calls(&step, session, self.clock).into(),
            }
        }
        Some((self.calls.pop_front()?, self.clock))
    }

    /// The calls that stand for `step`.
    pub fn calls(step: &Step, session: &Session, now: Time) -> Vec<Value> {
        match step {
            Step::Call(call) | Step::Unpolled(call) => vec![write::call(call, session)],
            Step::Explain => explanations(session),
            Step::Metrics => readings(),
            Step::Reclaim => vec![json!({"call": "reclaim"})],
            Step::Commit(index) => vec![match session.allocator().reclaim(now).get(*index) {
                Some(it) => about(
                    "commit",
                    session,
                    it.framework(),
                    it.role(),
                    Some(it.request()),
                ),
                None => json!({"call": "reclaim", "commit": true}),
            }],
            Step::Clock(_) | Step::Rebuild => Vec::new(),
        }
    }

    fn next_step(&mut self, session: &Session) -> Option<Step> {
        if self.steps.is_empty() && !self.is_clearing {
            if let Some(step) = self.generator.next(session.allocator()) {
                return Some(step);
            }
            self.is_clearing = true;
            self.steps = self.generator.clearing(session.allocator()).into();
        }
        self.steps.pop_front()
    }
}

/// One question of each form.
fn explanations(session: &Session) -> Vec<Value> {
    let allocator = session.allocator();
    let mut calls = Vec::new();
    let mut members = allocator
        .frameworks()
        .filter_map(|it| Some((it.id(), it.roles().next()?)));
    if let Some((framework, role)) = members.next() {
        let mut call = about("explain", session, framework, role, None);
        calls.push(call.clone());
        call["agent"] = json!(allocator.agents().last().map(|it| it.name()));
        calls.push(call);
    }
    if let Some(it) = allocator.requests().last() {
        calls.push(about(
            "explain",
            session,
            it.framework(),
            it.role(),
            Some(it.key()),
        ));
    }
    calls
}

fn readings() -> Vec<Value> {
    let lists = LISTS.map(|what| json!({"call": "list", "what": what, "limit": 2}));
    let others = ["config", "maintenance", "pool", "stats"].map(|call| json!({"call": call}));
    lists.into_iter().chain(others).collect()
}

/// A call that names a subscription, or one of its requests.
fn about(
    call: &str,
    session: &Session,
    framework: FrameworkId,
    role: &Role,
    request: Option<&Key>,
) -> Value {
    let framework = session.allocator().framework(framework).map(|it| it.name());
    let request = request.and_then(Key::as_text);
    json!({"call": call, "framework": framework, "role": role.as_str(), "request": request})
}
