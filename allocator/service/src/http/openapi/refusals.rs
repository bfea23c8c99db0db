//! The answers to a request that is refused whole.

use serde_json::{Value, json};

use super::schema::{Components, Schema, Side, object, word};
use super::values::text;

/// Each status, with its codes and what they mean.
#[rustfmt::skip]
const REFUSALS: [(u16, &str, &str); 16] = [
    (307, "not_leader", "This member follows. `Location` names the leader."),
    (400, "bad_request", "A parameter is missing, unknown or malformed, or the body broke off."),
    (401, "unauthorized", "The token is missing or wrong."),
    (403, "forbidden", "The route is outside the token's scope. Without tokens, the request names another host or comes from a web page."),
    (404, "unknown_framework unknown_agent unknown_node no_profile unknown_route", "There is no such thing. Some routes exist only with a data directory."),
    (405, "wrong_method", "The path takes other methods."),
    (408, "timeout", "The body did not arrive in time."),
    (409, "already_running not_running is_leader", "One profile runs at a time, and a member cannot remove itself."),
    (412, "restarted", "The `Offerwheel-Run` is another run's: register again."),
    (413, "body_too_large", "Send the calls in parts."),
    (415, "wrong_content_type", "Send calls as `application/x-ndjson`."),
    (422, "key_reused", "The `Idempotency-Key` has come with another body."),
    (426, "tls_required", "The request came in the clear, and the service speaks TLS."),
    (500, "profiler_failed", "The profiler could not do its work. The message says why."),
    (501, "unavailable", "This build has no jemalloc or no profiler."),
    (503, "busy stopping no_leader interrupted storage_failed diverged other_group", "Try again, or try another member. Some of the calls may have been made after `stopping` or `interrupted`."),
];

/// The HTTP server sends this status itself, without a body.
pub(super) const HEAD_TOO_LARGE: u16 = 431;

/// The body that comes with `status`.
pub(super) fn refusal(status: u16) -> Schema {
    let codes = REFUSALS.iter().filter(|it| it.0 == status).map(|it| it.1);
    object! { "error": object! { "code": word(&String::from_iter(codes)), "message": text() } }
}

pub(super) fn reference(status: u16) -> Value {
    json!({"$ref": format!("#/components/responses/{}", name(status))})
}

/// The shared responses to which [`reference`] refers.
pub(super) fn responses(schemas: &mut Components) -> Value {
    let mut responses = json!({});
    for (status, _, about) in REFUSALS {
        let body = schemas.render(&refusal(status), Side::Service);
        let mut response =
            json!({"description": about, "content": {"application/json": {"schema": body}}});
        if let Some(header) = header(status) {
            response["headers"][header] = json!({"required": true, "schema": {"type": "string"}});
        }
        responses[name(status)] = response;
    }
    responses[name(HEAD_TOO_LARGE)] =
        json!({"description": "The request line and headers are too long."});
    responses
}

fn name(status: u16) -> String {
    format!("Refusal{status}")
}

fn header(status: u16) -> Option<&'static str> {
    match status {
        307 => Some("Location"),
        401 => Some("WWW-Authenticate"),
        503 => Some("Retry-After"),
        _ => None,
    }
}
