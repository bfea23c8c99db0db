//! The document's routes against the manual's and the router's, and against what they answer.

use std::collections::BTreeSet;

use serde_json::Value;
use ureq::http::Response;

use super::document::{DOCUMENT, assert_fits, entries, resolved};
use super::server::Server;
use super::source;

#[test]
fn the_document_has_the_routes_of_the_manual() {
    let in_manual = source::find(
        r"[|,] `((?:GET|POST|PUT|DELETE) /[^`?]*)",
        "docs/service.md",
    );
    let in_manual = in_manual.iter().map(|route| route.to_lowercase());
    let documented = entries(&DOCUMENT["paths"]).flat_map(|(path, methods)| {
        entries(methods)
            .map(move |(method, _)| format!("{method} {}", path.replace(['{', '}'], "")))
    });
    assert_eq!(
        BTreeSet::from_iter(documented),
        BTreeSet::from_iter(in_manual)
    );
}

#[test]
fn the_document_has_the_paths_of_the_router() {
    let pattern = r#"(?:\.route\(\s*|PATH: &str = )"(/[^"]*)""#;
    let mut routed = source::find(pattern, "allocator/service/src/http");
    routed.retain(|path| !path.starts_with("/status/"));
    routed.insert("/".to_owned());
    let documented = entries(&DOCUMENT["paths"]).map(|(path, _)| path.to_owned());
    assert_eq!(BTreeSet::from_iter(documented), routed);
}

#[test]
fn every_route_answers_as_documented_and_takes_no_other_method() {
    let server = Server::start();
    for (path, methods) in entries(&DOCUMENT["paths"]) {
        let filled = path.replace("{what}", "agents").replace("{node}", "2");
        for method in ["get", "post", "put", "delete"] {
            let response = server.send(&method.to_uppercase(), &filled, "");
            let status = response.status().as_u16();
            match methods.get(method) {
                Some(operation) => {
                    assert_ne!(status, 405, "{method} {path}");
                    assert_documented(operation, response);
                }
                // Without a data directory, a group's routes are not there at all.
                None => assert!([404, 405].contains(&status), "{method} {path}: {status}"),
            }
        }
    }
}

#[test]
fn a_stream_is_as_documented_to_its_end() {
    let server = Server::start();
    let call = |lines| {
        let operation = &DOCUMENT["paths"]["/v1/calls"]["post"];
        assert_documented(operation, server.send("POST", "/v1/calls", lines))
    };
    call(r#"{"call":"add_framework","framework":"web","roles":["eng"]}"#);
    let stream = server.send("GET", "/v1/events?framework=web", "");
    call(r#"{"call":"remove_framework","framework":"web"}"#);
    let events = assert_documented(&DOCUMENT["paths"]["/v1/events"]["get"], stream);
    assert_eq!(events.as_array().unwrap().last().unwrap()["event"], "end");
}

/// Returns the body, if it is JSON or lines of it.
fn assert_documented(operation: &'static Value, mut response: Response<ureq::Body>) -> Value {
    let what = format!("{} of {}", response.status(), operation["operationId"]);
    let documented = operation["responses"].get(response.status().as_str());
    let media_type = response.body().mime_type().unwrap().to_owned();
    let content = resolved(documented.expect(&what))["content"].get(&media_type);
    let schema = &content.expect(&what)["schema"];
    let mut text = || response.body_mut().read_to_string().unwrap();
    let body = match media_type.as_str() {
        "application/json" => text().parse().unwrap(),
        "application/x-ndjson" => text()
            .lines()
            .map(|it| it.parse::<Value>().unwrap())
            .collect(),
        _ => return Value::Null,
    };
    assert_fits(schema, &body);
    body
}
