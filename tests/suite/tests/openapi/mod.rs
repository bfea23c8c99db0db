//! `/v1/openapi.json` says what the reader of calls takes and what the service writes,
//! no more and no less. `tests/schemathesis` tries it from outside.

mod calls;
mod document;
mod replies;
mod routes;
mod server;
mod source;
