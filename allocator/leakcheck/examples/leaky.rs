//! The same scheduler, but that it keeps an offer that has been rescinded. Its leak check fails.
//!
//! Run it with `cargo run -p offerwheel-leakcheck --example leaky`.

mod scheduler;

use offerwheel_leakcheck::{Alloc, Failure, LeakCheck, scripts};

#[global_allocator]
static HEAP: Alloc = Alloc;

fn main() -> Result<(), Failure> {
    LeakCheck::new().run(scripts(), scheduler::Batch::<true>::default)
}

#[test]
fn the_report_has_a_short_script_and_names_the_function() {
    // On a busy machine, shrinking would run out of time. So the test runs again without that limit.
    const TIME_LIMIT: &str = "PROPTEST_MAX_SHRINK_TIME";
    if std::env::var_os(TIME_LIMIT).is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        assert!(again.env(TIME_LIMIT, "0").status().unwrap().success());
        return;
    }
    let report = main().unwrap_err().to_string();
    assert!(
        report.starts_with("the live heap keeps growing"),
        "{report}"
    );
    assert!(
        report.contains("   1. ") && !report.contains("   6. "),
        "{report}"
    );
    let (_, callers) = report.split_once("allocated in\n").expect(&report);
    assert!(
        callers.lines().next().unwrap().contains("remember_offer"),
        "{report}"
    );
}
