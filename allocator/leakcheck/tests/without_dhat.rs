//! This binary has the system's allocator.

use offerwheel::Allocator;
use offerwheel_leakcheck::{Scheduler, Step, StepResult, assert_no_leaks};

#[derive(Default)]
struct Idle(Allocator);

impl Scheduler for Idle {
    fn allocator(&self) -> &Allocator {
        &self.0
    }

    fn step(&mut self, _: &Step) -> StepResult {
        Ok(())
    }
}

#[test]
#[should_panic = "dhat is not the global allocator"]
fn the_check_says_what_is_missing() {
    assert_no_leaks(Idle::default);
}
