//! Errors of a whole request, in the same shape as those of one call.

use axum::extract::rejection::QueryRejection;
use axum::http::header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use offerwheel::ErrorKind;
use serde_json::{Value, json};

/// Why a whole request is refused, as an HTTP status and a JSON error.
pub(super) struct Refusal {
    pub(super) status: StatusCode,
    code: &'static str,
    message: String,
    /// A header that tells the client where else to go, or which methods to use.
    advice: Option<(HeaderName, String)>,
}

/// A JSON body of one line.
pub(super) struct Json(pub(super) Value);

impl Refusal {
    pub(super) fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            code,
            message: message.into(),
            advice: None,
        }
    }

    pub(super) fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_request", message)
    }

    pub(super) fn wrong_method(allowed: String) -> Self {
        let message = format!("this route takes {allowed}");
        Self {
            advice: Some((ALLOW, allowed)),
            ..Self::new(StatusCode::METHOD_NOT_ALLOWED, "wrong_method", message)
        }
    }

    pub(super) fn busy(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "busy", message)
    }

    #[cfg(feature = "tls")]
    pub(super) fn tls_required() -> Self {
        let message = "this service speaks TLS; use https://";
        Self::new(StatusCode::UPGRADE_REQUIRED, "tls_required", message)
    }

    pub(super) fn stopping() -> Self {
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "stopping",
            "the service is shutting down",
        )
    }

    pub(super) fn no_leader() -> Self {
        let message = "there is no leader at the moment";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "no_leader", message)
    }

    pub(super) fn interrupted() -> Self {
        let message = "this node stopped leading, and the calls may or may not have been made: \
                       send them again with the same `Idempotency-Key`";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "interrupted", message)
    }

    #[cfg(feature = "raft")]
    pub(super) fn redirect(location: String) -> Self {
        let message = format!("this node is a follower; ask {location}");
        Self {
            advice: Some((axum::http::header::LOCATION, location)),
            ..Self::new(StatusCode::TEMPORARY_REDIRECT, "not_leader", message)
        }
    }

    pub(super) fn to_json(&self) -> Value {
        json!({"error": {"code": self.code, "message": self.message}})
    }
}

impl From<QueryRejection> for Refusal {
    fn from(rejection: QueryRejection) -> Self {
        Self::bad_request(rejection.body_text())
    }
}

/// Turns the error of a call into a status, for routes that take the call as a query string.
impl From<offerwheel::Error> for Refusal {
    fn from(error: offerwheel::Error) -> Self {
        match error.kind() {
            kind @ (ErrorKind::UnknownAgent | ErrorKind::UnknownFramework) => {
                Self::new(StatusCode::NOT_FOUND, kind.code(), error.to_string())
            }
            kind @ ErrorKind::Forbidden => {
                Self::new(StatusCode::FORBIDDEN, kind.code(), error.to_string())
            }
            _ => Self::bad_request(error.to_string()),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let hint = match self.status {
            StatusCode::UNAUTHORIZED => {
                Some([(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))])
            }
            StatusCode::SERVICE_UNAVAILABLE => Some([(RETRY_AFTER, HeaderValue::from(1))]),
            _ => None,
        };
        let body = Json(self.to_json());
        (self.status, hint, self.advice.map(|it| [it]), body).into_response()
    }
}

impl IntoResponse for Json {
    fn into_response(self) -> Response {
        (
            [(CONTENT_TYPE, "application/json")],
            format!("{}\n", self.0),
        )
            .into_response()
    }
}
