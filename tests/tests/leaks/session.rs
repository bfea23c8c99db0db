//! The names and numbers that a JSON session keeps for its caller.

use offerwheel::json::{Reply, Session};
use offerwheel::{Result, Stats, Time};
use offerwheel_tests::nonsense::resealed;
use serde_json::{Value, json};

use crate::heap::{Meter, with_at_most};
use crate::stage::name;

pub(crate) fn ever_new_names_and_numbers_leave_nothing() {
    let mut session = Session::new();
    Meter::Counter.assert_flat(1000, |round| {
        let (agent, framework) = arrive(&mut session, round);
        let mut call = |call| serve(&mut session, &call).unwrap();
        call(json!({"call": "set_maintenance", "agent": agent, "start": 0}));

        // One offer is accepted, one declined and one rescinded.
        let tasks = [json!({"task": name("launched", round), "resources": "cpus:1"})];
        call(json!({"call": "allocate"}));
        call(
            json!({"call": "accept", "offer": 3 * round + 1, "tasks": tasks, "refuse_seconds": 0}),
        );
        call(json!({"call": "allocate"}));
        call(json!({"call": "decline", "offer": 3 * round + 2, "refuse_seconds": 0}));
        call(json!({"call": "allocate"}));
        call(json!({"call": "remove_agent", "agent": agent}));
        call(json!({"call": "remove_framework", "framework": framework}));
    });
    assert_eq!(session.allocator().stats(), Stats::default());
}

pub(crate) fn calls_without_a_cycle_leave_nothing() {
    let mut session = Session::new();
    Meter::Counter.assert_flat(1000, |round| {
        let (agent, framework) = arrive(&mut session, round);
        let too_large = json!({
            "call": "add_task", "agent": agent, "task": name("large", round),
            "framework": name("never", round), "role": "eng", "resources": "cpus:99",
        });
        serve(&mut session, &too_large).unwrap_err();

        let mut call = |call| serve(&mut session, &call).unwrap();
        call(json!({"call": "remove_framework", "framework": framework}));
        call(json!({"call": "remove_agent", "agent": agent}));
    });
    assert_eq!(session.allocator().stats(), Stats::default());
}

pub(crate) fn a_session_that_is_restored_again_and_again_leaves_nothing() {
    let mut session = Session::new();
    Meter::Counter.assert_flat(1000, |round| {
        let (agent, framework) = arrive(&mut session, round);
        let calls = [
            json!({"call": "allocate"}),
            json!({"call": "decline", "offer": round + 1, "refuse_seconds": 3600}),
            json!({"call": "remove_agent", "agent": agent}),
            json!({"call": "remove_framework", "framework": framework}),
        ];
        for call in calls {
            session = Session::restore(&session.save()).unwrap();
            serve(&mut session, &call).unwrap();
        }
    });
    assert_eq!(session.allocator().stats(), Stats::default());
}

pub(crate) fn a_saved_state_that_claims_to_be_huge_is_refused_in_little_memory() {
    let mut session = Session::new();
    arrive(&mut session, 0);
    let saved = session.save();
    // Some of these places hold the length of a list, which becomes two billion.
    for at in 0..saved.len() {
        let huge = [0xff, 0xff, 0xff, 0xff, 0x07];
        let file = resealed(&[&saved[..at], &huge, &saved[at + 1..]].concat());
        with_at_most(4 << 20, || drop(Session::restore(&file)));
    }
}

/// Adds an agent with tasks of two absent frameworks, and then one of those.
fn arrive(session: &mut Session, round: u64) -> (String, String) {
    let agent = name("node", round);
    let framework = name("web", round);
    let tasks = [&framework, &name("absent", round)].map(
        |owner| json!({"task": owner, "framework": owner, "role": "eng", "resources": "cpus:1"}),
    );
    let calls = [
        json!({"call": "add_agent", "agent": agent, "resources": "cpus:8", "tasks": tasks}),
        json!({"call": "add_framework", "framework": framework, "roles": ["eng"]}),
    ];
    for call in calls {
        serve(session, &call).unwrap();
    }
    (agent, framework)
}

fn serve(session: &mut Session, call: &Value) -> Result<Reply> {
    session.serve(&call.to_string().parse()?, Time::ZERO)
}
