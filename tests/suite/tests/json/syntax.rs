//! Lines that are refused before they reach a session.

use offerwheel::json::{Call, MAX_LINE_BYTES, MAX_LIST_ITEMS, MAX_PATTERNS_PER_CALL};
use offerwheel::limits::MAX_NAME_BYTES;
use offerwheel::{Constraint, Error, ErrorKind};
use serde_json::json;

#[track_caller]
fn refusal(line: &str) -> Error {
    line.parse::<Call>().unwrap_err()
}

#[track_caller]
fn assert_messages(cases: &[(&str, &str)]) {
    for (line, message) in cases {
        assert_eq!(refusal(line).to_string(), *message, "{line}");
    }
}

#[test]
fn an_unknown_word_names_the_nearest_known_one() {
    assert_messages(&[
        (
            r#"{"call":"addAgent"}"#,
            r#"unknown call "addAgent"; the nearest is "add_agent""#,
        ),
        (
            r#"{"call":"alocate"}"#,
            r#"unknown call "alocate"; the nearest is "allocate""#,
        ),
        (
            r#"{"call":"decline","offer":1,"refuse":5}"#,
            r#"unknown field "refuse"; the nearest is "refuse_seconds""#,
        ),
        (
            r#"{"call":"allocate","AT":1}"#,
            r#"unknown field "AT"; the nearest is "at""#,
        ),
        (
            r#"{"call":"accept","offer":1,"tasks":[{"task":"t","resorces":"cpus:1"}]}"#,
            r#"tasks[0]: unknown field "resorces"; the nearest is "resources""#,
        ),
        (
            r#"{"call":"add_framework","framework":"f","roles":[],"capabilities":["GPUs"]}"#,
            r#"capabilities[0]: unknown capability "GPUs"; the nearest is "gpu""#,
        ),
    ]);
}

#[test]
fn a_key_given_twice_is_refused_at_any_depth() {
    assert_messages(&[
        (
            r#"{"call":"stats","call":"allocate"}"#,
            r#""call" is given twice"#,
        ),
        (
            r#"{"call":"decline","offer":1,"\u006fffer":2}"#,
            r#""offer" is given twice"#,
        ),
        (
            r#"{"call":"add_framework","framework":"f","roles":["r"],"constraints":{"r":[],"r":[]}}"#,
            r#"constraints: "r" is given twice"#,
        ),
    ]);
}

#[test]
fn a_bad_value_is_named_by_its_path() {
    assert_messages(&[
        (r#"{"call":"decline"}"#, r#"missing field "offer""#),
        (r#"{"offer":1}"#, r#"missing field "call""#),
        (
            r#"[{"call":"stats"}]"#,
            r#"expected an object, found [{"call":"stats"}]"#,
        ),
        (
            r#"{"call":"decline","offer":"1"}"#,
            r#"offer: expected a number, found "1""#,
        ),
        (
            r#"{"call":"stats"} x"#,
            "not valid JSON: trailing characters at column 18",
        ),
        (
            r#"{"call":"add_framework","framework":"f","roles":["r"],"constraints":{"r":[[{"attribute":"a","op":"equals","value":1}]]}}"#,
            "constraints.r[0][0].value: expected a string, found 1",
        ),
        (
            r#"{"call":"release","task":"\ud800"}"#,
            "task: holds half a surrogate pair",
        ),
    ]);
}

#[test]
fn json_that_is_not_one_call_to_a_line_is_told_why() {
    assert_messages(&[
        ("[", "expected an object, found ["),
        ("# a comment", "expected an object, found # a comment"),
        (
            "{",
            "not valid JSON: EOF while parsing an object at column 1; it is cut short, or goes on in another line",
        ),
    ]);
}

#[test]
fn a_long_pattern_is_refused_before_it_is_expanded() {
    let error = Constraint::matches("a", &r"\w".repeat(MAX_NAME_BYTES)).unwrap_err();
    assert!(
        error.to_string().ends_with("is over 1024 bytes long"),
        "{error}"
    );
}

#[test]
fn a_whole_number_may_have_a_fraction_of_zero_but_no_other() {
    let line = |number| format!(r#"{{"call":"decline","offer":{number}}}"#);
    for number in ["3.0", "1e3", "18446744073709551615"] {
        line(number).parse::<Call>().unwrap();
    }
    for number in ["1.5", "-1", "18446744073709551616", "1e999"] {
        assert_eq!(refusal(&line(number)).kind(), ErrorKind::InvalidArgument);
    }
}

#[test]
fn a_refusal_that_is_negative_or_no_number_is_an_error() {
    for seconds in ["-1", "-1e-9", "NaN", r#""NaN""#, "Infinity", r#""5""#] {
        refusal(&format!(
            r#"{{"call":"decline","offer":1,"refuse_seconds":{seconds}}}"#
        ));
    }
}

#[test]
fn bytes_that_are_not_utf8_are_located() {
    let error = Call::from_bytes(b"{\"call\":\"\xff\"}").unwrap_err();
    assert_eq!(error.to_string(), "not UTF-8 at column 10");
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let open = "[".repeat(200_000);
    let close = "]".repeat(200_000);
    let line = format!(r#"{{"call":"add_agent","agent":"a","resources":{open}{close}}}"#);
    assert_eq!(refusal(&line).kind(), ErrorKind::InvalidResources);
}

#[test]
fn a_message_quotes_only_the_start_of_a_long_value() {
    let long = "x".repeat(100_000);
    for call in [
        json!({"call": long}),
        json!({"call": "stats", &long: 1}),
        json!([long]),
    ] {
        assert!(refusal(&call.to_string()).to_string().len() < 200);
    }
}

#[test]
fn a_line_a_list_or_the_patterns_of_a_call_past_their_limit_are_refused() {
    let test = json!({"attribute": "a", "op": "matches", "value": "b"});
    let groups = vec![vec![test; 32]; MAX_PATTERNS_PER_CALL / 32 + 1];
    let lines = [
        " ".repeat(MAX_LINE_BYTES + 1),
        json!({"call": "revive", "framework": "f", "roles": vec!["r"; MAX_LIST_ITEMS + 2]}).to_string(),
        json!({"call": "add_framework", "framework": "f", "roles": ["r"], "constraints": {"r": groups}})
            .to_string(),
    ];
    for line in lines {
        assert_eq!(refusal(&line).kind(), ErrorKind::LimitExceeded);
    }
}

#[test]
fn a_later_version_is_refused_as_such() {
    let error = refusal(r#"{"call":"begin","version":4,"novelty":true}"#);
    assert_eq!(
        error.to_string(),
        "version 4 is unknown; this release reads up to 3"
    );
}
