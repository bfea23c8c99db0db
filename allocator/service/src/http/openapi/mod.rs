//! `GET /v1/openapi.json`: the routes, calls, replies and events.
//!
//! The tests in `tests/suite/tests/openapi` hold the document to the reader of calls and to what the
//! service writes, so a new call, field or key needs its row here.

mod calls;
mod fields;
mod operations;
mod refusals;
mod replies;
mod resources;
mod routes;
mod schema;
mod values;

use std::sync::LazyLock;

use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde_json::{Value, json};

use schema::Components;

const ABOUT: &str = "\
Shares a cluster among frameworks by offering them resources. Times are in seconds since 1970, and \
durations in seconds.

A body of type `application/x-ndjson` is described as an array, and sent as one item to a line. \
Later releases may add keys, codes and events, so ignore those that you do not know.";

pub(super) async fn get() -> impl IntoResponse {
    static TEXT: LazyLock<String> = LazyLock::new(|| format!("{}\n", document()));
    ([(CONTENT_TYPE, "application/json")], TEXT.as_str())
}

pub(super) fn document() -> Value {
    let mut schemas = Components::default();
    let mut paths = json!({});
    for route in routes::all() {
        paths[route.path][route.method] = route.to_json(&mut schemas);
    }
    let responses = refusals::responses(&mut schemas);
    json!({
        "openapi": "3.1.0",
        "info": {"title": "offerwheel", "version": env!("CARGO_PKG_VERSION"), "description": ABOUT},
        "paths": paths,
        // A service that was started without tokens asks for none.
        "security": [{"token": []}, {}],
        "components": {
            "schemas": schemas.into_json(),
            "responses": responses,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}
