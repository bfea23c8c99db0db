//! `/memory-profiler/...`.

use axum::extract::Query;
use axum::extract::rejection::QueryRejection;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use offerwheel_memory::ErrorKind;
use offerwheel_memory::heap::{self, Profile, Sampling};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::offload::offload;
use super::refusal::{Json, Refusal};
use crate::parse_duration;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProfileQuery {
    duration: Option<String>,
    sample_bytes: Option<u64>,
}

pub(super) async fn statistics() -> Result<Json, Refusal> {
    offload(|| {
        let mut statistics = Value::from_iter(heap::stats()?.iter());
        let mut report: Value = serde_json::from_str(&heap::report()?).unwrap_or_default();
        statistics["jemalloc"] = report["jemalloc"].take();
        Ok(Json(statistics))
    })
    .await?
}

pub(super) async fn state() -> Result<Json, Refusal> {
    offload(describe).await
}

pub(super) async fn start(
    parameters: Result<Query<ProfileQuery>, QueryRejection>,
) -> Result<Json, Refusal> {
    let Query(parameters) = parameters?;
    let mut sampling = Sampling::default();
    if let Some(duration) = parameters.duration {
        sampling = sampling.duration(parse_duration(&duration).ok_or_else(|| {
            let forms = "seconds, or a number with ms, s, m or h, up to 24h";
            Refusal::bad_request(format!("the duration {duration:?} is not {forms}"))
        })?);
    }
    if let Some(bytes) = parameters.sample_bytes {
        sampling = sampling.interval(bytes);
    }
    Ok(offload(move || heap::start_profile(sampling).map(|_| describe())).await??)
}

pub(super) async fn stop() -> Result<Json, Refusal> {
    Ok(offload(|| heap::stop_profile().map(|_| describe())).await??)
}

pub(super) async fn download_raw() -> Result<Response, Refusal> {
    let profile = offload(last_profile).await??;
    Ok(attachment(&profile, "heap", profile.raw().to_vec()))
}

pub(super) async fn download_pprof() -> Result<Response, Refusal> {
    // Loading symbols takes a lot of memory, so downloads take turns.
    static TURN: Mutex<()> = Mutex::const_new(());
    let turn = TURN.lock().await;
    offload(move || {
        let _turn = turn;
        let profile = last_profile()?;
        Ok(attachment(&profile, "pb.gz", profile.to_pprof()?))
    })
    .await?
}

fn describe() -> Json {
    let state = match heap::profiler_state() {
        Ok(state) => state,
        Err(reason) => return Json(json!({"available": false, "reason": reason.to_string()})),
    };
    let running = state.running.map(|run| {
        let remaining = run.remaining().as_millis() as f64 / 1e3;
        json!({"id": run.id(), "remaining_seconds": remaining, "sample_bytes": run.interval()})
    });
    let last = state.last.map(|outcome| match outcome {
        Ok(profile) => json!({"id": profile.id(), "bytes": profile.raw().len()}),
        Err(failure) => json!({"failure": failure.to_string()}),
    });
    Json(json!({"available": true, "running": running, "last": last}))
}

fn last_profile() -> Result<Profile, Refusal> {
    let outcome = heap::profiler_state()?.last.ok_or_else(|| {
        let message = "no profile has finished; POST /memory-profiler/start, then stop it or wait";
        Refusal::new(StatusCode::NOT_FOUND, "no_profile", message)
    })?;
    Ok(outcome?)
}

fn attachment(profile: &Profile, extension: &str, bytes: Vec<u8>) -> Response {
    let disposition = format!(
        "attachment; filename=\"profile-{}.{extension}\"",
        profile.id()
    );
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (CONTENT_DISPOSITION, &disposition),
    ];
    (headers, bytes).into_response()
}

impl From<offerwheel_memory::Error> for Refusal {
    fn from(error: offerwheel_memory::Error) -> Self {
        let (status, code) = match error.kind() {
            ErrorKind::InvalidArgument => return Self::bad_request(error.to_string()),
            ErrorKind::Unavailable => (StatusCode::NOT_IMPLEMENTED, "unavailable"),
            ErrorKind::AlreadyRunning => (StatusCode::CONFLICT, "already_running"),
            ErrorKind::NotRunning => (StatusCode::CONFLICT, "not_running"),
            _ => (StatusCode::INTERNAL_SERVER_ERROR, "profiler_failed"),
        };
        Self::new(status, code, error.to_string())
    }
}
