//! Leak checks of the allocator and the JSON session, over every call.
//!
//! To add a step, name it in `own.rs`, and make its calls in `typed.rs` and `session.rs`.

mod coverage;
mod director;
mod own;
mod session;
mod setup;
mod typed;
mod values;

use offerwheel_leakcheck::{Alloc, Failure, LeakCheck, Scheduler};

use director::Director;
use own::{Own, scripts};
use session::Json;
use setup::{CASES, Setup, TIMED_DRF, TIMED_HDRF, V2_DRF, V2_HDRF};
use typed::Typed;

#[global_allocator]
static HEAP: Alloc = Alloc;

fn check<S: Scheduler<Own>>(setup: Setup, cases: u32, new: fn(Setup) -> S) -> Result<(), Failure> {
    let check = LeakCheck::new().cases(cases).seed(setup.seed);
    check.run(scripts(setup), || Director::new(new(setup)))
}

/// Without JSON to read and write, a case costs much less.
const TYPED_CASES: u32 = 3 * CASES;

#[test]
fn the_allocator_does_not_leak_under_drf() -> Result<(), Failure> {
    check(V2_DRF, TYPED_CASES, Typed::new)
}

#[test]
fn the_allocator_does_not_leak_under_hdrf() -> Result<(), Failure> {
    check(V2_HDRF, TYPED_CASES, Typed::new)
}

#[test]
fn the_allocator_does_not_leak_with_time_under_drf() -> Result<(), Failure> {
    check(TIMED_DRF, TYPED_CASES, Typed::new)
}

#[test]
fn the_allocator_does_not_leak_with_time_under_hdrf() -> Result<(), Failure> {
    check(TIMED_HDRF, TYPED_CASES, Typed::new)
}

#[test]
fn a_session_does_not_leak_under_drf() -> Result<(), Failure> {
    check(V2_DRF, CASES, Json::new)
}

#[test]
fn a_session_does_not_leak_under_hdrf() -> Result<(), Failure> {
    check(V2_HDRF, CASES, Json::new)
}

#[test]
fn a_session_does_not_leak_with_time_under_drf() -> Result<(), Failure> {
    check(TIMED_DRF, CASES, Json::new)
}

#[test]
fn a_session_does_not_leak_with_time_under_hdrf() -> Result<(), Failure> {
    check(TIMED_HDRF, CASES, Json::new)
}
