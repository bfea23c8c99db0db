//! A session inside a server: its own time, retries, restarts, routing and recording.

use offerwheel::ErrorKind::*;
use offerwheel::json::{Call, MAX_LINE_BYTES, Reply, Session};
use offerwheel::{Result, Time};
use serde_json::{Value, json};

use super::{parse, running};

fn serve(session: &mut Session, call: &Value) -> Result<Reply> {
    session.serve(&parse(call), session.now())
}

fn agent() -> Value {
    let tasks = [running("t", "web", "cpus:1")];
    json!({"call": "add_agent", "agent": "a1", "resources": "cpus:4;mem:8", "tasks": tasks})
}

fn framework() -> Value {
    json!({"call": "add_framework", "framework": "web", "roles": ["eng", "ops"]})
}

fn with_offer(first_offer: u64) -> Session {
    let mut session = Session::new();
    for call in [
        Call::begin(first_offer),
        parse(&agent()),
        parse(&framework()),
        Call::allocate(),
    ] {
        session.serve(&call, Time::ZERO).unwrap();
    }
    session
}

#[test]
fn a_call_may_not_set_the_time() {
    let error = serve(&mut Session::new(), &json!({"call": "stats", "at": 0})).unwrap_err();
    assert_eq!(error.to_string(), "at: the service keeps its own time");
}

#[test]
fn a_retry_succeeds_however_it_is_spelled_and_undoes_nothing() {
    let mut session = with_offer(1);
    serve(&mut session, &json!({"call": "release", "task": "t"})).unwrap();
    serve(
        &mut session,
        &json!({"call": "suppress", "framework": "web"}),
    )
    .unwrap();
    let before = session.allocator().stats();

    let mut agent = agent();
    let mut framework = framework();
    agent["resources"] = "mem:8.0; cpus:4".into();
    framework["roles"] = json!(["ops", "eng"]);
    for call in [agent, framework] {
        assert!(!serve(&mut session, &call).unwrap().changed());
    }
    assert_eq!(session.allocator().stats(), before);
}

#[test]
fn the_same_name_with_other_content_is_no_retry() {
    let mut session = with_offer(1);
    let changes = [
        (agent(), "resources", json!("cpus:5;mem:8"), DuplicateAgent),
        (agent(), "attributes", json!("rack:r1"), DuplicateAgent),
        (agent(), "region", json!("west"), DuplicateAgent),
        (agent(), "tasks", json!([]), DuplicateAgent),
        (framework(), "roles", json!(["eng"]), DuplicateFramework),
        (framework(), "on_request", json!(true), DuplicateFramework),
    ];
    for (mut call, field, value, kind) in changes {
        call[field] = value;
        assert_eq!(
            serve(&mut session, &call).unwrap_err().kind(),
            kind,
            "{field}"
        );
    }
}

#[test]
fn after_an_update_a_retry_must_match_the_update() {
    let mut session = with_offer(1);
    serve(
        &mut session,
        &json!({"call": "update_agent", "agent": "a1", "resources": "cpus:9"}),
    )
    .unwrap();
    assert_eq!(
        serve(&mut session, &agent()).unwrap_err().kind(),
        DuplicateAgent
    );
    serve(
        &mut session,
        &json!({"call": "add_agent", "agent": "a1", "resources": "cpus:9"}),
    )
    .unwrap();
}

#[test]
fn an_answer_from_before_a_restart_is_unknown() {
    let mut restarted = with_offer(1000);
    let decline = |offer| json!({"call": "decline", "offer": offer});
    assert_eq!(
        serve(&mut restarted, &decline(1)).unwrap_err().kind(),
        UnknownOffer
    );
    serve(&mut restarted, &decline(1000)).unwrap();
}

#[test]
fn notices_go_to_their_framework_with_rescinds_first() {
    let mut session = with_offer(1);
    serve(
        &mut session,
        &json!({"call": "set_maintenance", "agent": "a1", "start": 9}),
    )
    .unwrap();
    assert!(
        session
            .next_wake()
            .is_some_and(|wake| wake <= session.now())
    );

    let notices = session
        .serve(&Call::allocate(), Time::ZERO)
        .unwrap()
        .into_notices();
    assert!(
        notices
            .iter()
            .all(|notice| notice.framework() == Some("web"))
    );
    let lines: Vec<_> = notices.iter().map(ToString::to_string).collect();
    assert_eq!(
        lines,
        [
            r#"{"event":"rescind","offer":1}"#,
            r#"{"event":"offer","offer":2,"agent":"a1","framework":"web","role":"ops","resources":"cpus:3;mem:8"}"#,
            r#"{"event":"inverse_offer","agent":"a1","framework":"web","start":9}"#,
        ]
    );
}

#[test]
fn a_rescind_is_not_sent_to_a_new_framework_of_the_same_name() {
    let mut session = with_offer(1);
    serve(
        &mut session,
        &json!({"call": "remove_framework", "framework": "web"}),
    )
    .unwrap();
    serve(&mut session, &framework()).unwrap();
    let reply = session.serve(&Call::allocate(), Time::ZERO).unwrap();
    let told: Vec<_> = reply
        .notices()
        .iter()
        .map(|notice| notice.framework())
        .collect();
    assert_eq!(told, [None, Some("web")]);
}

#[test]
fn a_call_of_several_lines_is_recorded_as_one_with_its_time() {
    let call: Call = "{\r\n  \"call\": \"configure\",\n  \"seed\": 7\n}\n"
        .parse()
        .unwrap();
    let now = Time::from_millis(1_800_000_001_001);
    let reply = Session::new().serve(&call, now).unwrap();
    let recorded = call.recorded_with(&reply, now);
    assert_eq!(recorded.lines().count(), 1);
    let mut replay = Session::new();
    replay.play(&recorded.parse().unwrap()).unwrap();
    assert_eq!(replay.now(), now);
}

#[test]
fn the_longest_call_can_be_recorded_and_played() {
    let fields = r#"{"call":"set_weight","role":"eng","weight":2"#;
    let line = format!(
        "{fields}{}}}",
        " ".repeat(MAX_LINE_BYTES - fields.len() - 1)
    );
    let call: Call = line.parse().unwrap();
    let reply = Session::new().serve(&call, Time::ZERO).unwrap();
    let recorded = call.recorded_with(&reply, Time::ZERO);
    Session::new().play(&recorded.parse().unwrap()).unwrap();
}
