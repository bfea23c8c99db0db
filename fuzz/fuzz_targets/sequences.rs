//! Well-formed calls in any order, with an audit after each.
//!
//! A second session plays only the recording, which has no failed call and no question in it. The
//! two must reply and save alike, and be empty once their agents, frameworks and policy are removed.
#![no_main]

use std::time::Duration;

use libfuzzer_sys::fuzz_target;
use offerwheel::json::{Call, Session};
use offerwheel::{Stats, Time};
use offerwheel_tests::sequences::{AGENTS, FRAMEWORKS, Generator, ROLES};
use serde_json::{Value, json};

fuzz_target!(|bytes: &[u8]| {
    let mut generator = Generator::new(bytes);
    let mut pair = Pair::default();
    pair.serve(&generator.begin());
    pair.serve(&generator.configure());
    while !generator.is_spent() {
        pair.now += generator.pause();
        let call = generator.call();
        if let Some(reply) = pair.serve(&call) {
            generator.remember_offers(&reply);
        }
    }
    assert!(pair.server.save() == pair.replay.save());
    pair.empty();
    assert_eq!(pair.server.allocator().stats(), Stats::default());
});

#[derive(Default)]
struct Pair {
    server: Session,
    replay: Session,
    now: Time,
}

impl Pair {
    fn serve(&mut self, call: &Value) -> Option<Value> {
        if std::env::var_os("PRINT_CALLS").is_some() {
            let mut timed = call.clone();
            timed["at"] = self.now.as_secs_f64().into();
            println!("{timed}");
        }
        let call: Call = call.to_string().parse().ok()?;
        let outcome = self.server.serve(&call, self.now);
        self.server.allocator().audit().unwrap();

        let reply = outcome
            .ok()
            .map(|reply| (reply.changed(), reply.to_string()));
        if let Some((true, served)) = &reply {
            let recorded = call.recorded(self.server.now()).parse().unwrap();
            assert_eq!(self.replay.play(&recorded).unwrap().to_string(), *served);
        }
        assert_eq!(
            self.server.allocator().stats(),
            self.replay.allocator().stats()
        );
        reply.map(|(_, text)| text.parse().unwrap())
    }

    fn empty(&mut self) {
        for agent in AGENTS {
            self.serve(&json!({"call": "remove_agent", "agent": agent}));
        }
        for framework in FRAMEWORKS {
            self.serve(&json!({"call": "remove_framework", "framework": framework}));
        }
        for role in ROLES {
            self.serve(&json!({"call": "set_weight", "role": role, "weight": 1}));
            self.serve(&json!({"call": "set_quota", "role": role}));
        }
        // No agents are expected, so this ends any recovery, and its timer with it.
        self.serve(&json!({"call": "recover", "expected_agents": 0}));
        // Past use keeps a role until it has faded.
        self.now += Duration::from_secs(24 * 3600);
        self.serve(&json!({"call": "allocate"}));
    }
}
