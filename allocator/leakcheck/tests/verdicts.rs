//! What counts as a leak and what does not. These run side by side, as a user's tests would.

use std::collections::{HashMap, VecDeque};

use offerwheel::{Agent, Allocator};
use offerwheel_leakcheck::{Alloc, LeakCheck, Scheduler, Step, StepResult, scripts};

#[global_allocator]
static HEAP: Alloc = Alloc;

/// Calls a function with the allocator, a state of its own, and each step.
struct Probe<S>(
    Allocator,
    S,
    fn(&mut Allocator, &mut S, &Step) -> StepResult,
);

impl<S> Scheduler for Probe<S> {
    fn allocator(&self) -> &Allocator {
        &self.0
    }

    fn step(&mut self, step: &Step) -> StepResult {
        (self.2)(&mut self.0, &mut self.1, step)
    }
}

fn report<S: Default>(
    check: LeakCheck,
    on_step: fn(&mut Allocator, &mut S, &Step) -> StepResult,
) -> Option<String> {
    let new = || Probe(Allocator::default(), S::default(), on_step);
    let outcome = check.cases(8).run(scripts(), new);
    outcome.err().map(|failure| failure.to_string())
}

#[test]
fn one_byte_for_each_job_that_ends_is_a_leak() {
    let report = report(LeakCheck::new(), |_, ended: &mut Vec<u8>, step| {
        ended.extend(matches!(step, Step::JobEnds(_)).then_some(0));
        Ok(())
    });
    let report = report.expect("a failure");
    assert!(report.contains("by about 1 bytes a round"), "{report}");
    assert!(
        report.contains("   1. job-") && !report.contains("   2. "),
        "{report}"
    );
}

#[test]
fn a_hash_table_that_doubles_late_is_no_leak() {
    let report = report(
        LeakCheck::new(),
        |_, table: &mut HashMap<u64, u64>, step| {
            // Rounds are an hour apart, so this comes after the warm-up.
            if matches!(step, Step::TimePasses(now) if now.as_secs_f64() > 10.0 * 3600.0) {
                table.reserve(1000);
            }
            Ok(())
        },
    );
    assert_eq!(report, None);
}

#[test]
fn a_bounded_history_passes_once_the_warm_up_is_long_enough() {
    fn remember(_: &mut Allocator, history: &mut VecDeque<Box<u64>>, step: &Step) -> StepResult {
        if let Step::TimePasses(now) = step {
            history.truncate(500);
            history.push_front(Box::new(now.as_millis()));
        }
        Ok(())
    }
    assert!(report(LeakCheck::new(), remember).is_some());
    assert_eq!(report(LeakCheck::new().warm_up(60), remember), None);
}

#[test]
fn an_agent_that_is_never_removed_is_reported_with_its_allocations() {
    let report = report(LeakCheck::new(), |allocator, (), step| {
        if let Step::AgentJoins(agent) = step {
            allocator.add_agent(Agent::new(&agent.name, agent.resources.clone()))?;
        }
        Ok(())
    });
    let report = report.expect("a failure");
    assert!(report.contains("\nAlso, something is left"), "{report}");
    let (_, callers) = report.split_once("allocated in\n").expect(&report);
    assert!(callers.contains("add_agent"), "{report}");
}

#[test]
fn what_is_left_is_reported_though_the_heap_is_flat() {
    let report = report(LeakCheck::new(), |allocator, (), step| {
        if let Step::AgentJoins(agent) = step
            && allocator.stats().agents == 0
        {
            allocator.add_agent(Agent::new(&agent.name, agent.resources.clone()))?;
        }
        Ok(())
    });
    let report = report.expect("a failure");
    assert!(
        report.starts_with("something is left") && report.contains("agents: 1,"),
        "{report}"
    );
}

#[test]
fn an_error_is_reported_with_its_step() {
    let report = report(LeakCheck::new(), |_, (), step| match step {
        Step::AgentChanges(_) => Err("not supported".into()),
        _ => Ok(()),
    });
    let report = report.expect("a failure");
    assert!(
        report.starts_with("the step \"resident-agent changes to"),
        "{report}"
    );
    assert!(report.contains("failed: not supported"), "{report}");
}

#[test]
fn a_step_that_is_not_needed_once_others_are_simpler_is_dropped() {
    // A large job needs an agent to fail, but the smallest fails alone.
    let report = report(LeakCheck::new(), |_, large: &mut bool, step| {
        match step {
            Step::JobArrives(job) if job.count == 1 => return Err("too small".into()),
            Step::JobArrives(_) => *large = true,
            Step::AgentJoins(_) if *large => return Err("too late".into()),
            _ => {}
        }
        Ok(())
    });
    let report = report.expect("a failure");
    assert!(
        report.contains("too small") && !report.contains("   2. "),
        "{report}"
    );
}

#[test]
fn a_panic_is_reported_with_its_script() {
    let report = report(LeakCheck::new(), |_, (), step| {
        assert!(!matches!(step, Step::JobArrives(_)), "no jobs, please");
        Ok(())
    });
    let report = report.expect("a failure");
    assert!(
        report.contains("no jobs, please") && report.contains("   1. job-"),
        "{report}"
    );
}

#[test]
fn a_leak_is_told_before_shrinking_and_that_keeps_to_its_bound() {
    for tries in ["0", "2"] {
        // With so few tries the other test does not get the short script that it expects.
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["one_byte_for_each_job_that_ends_is_a_leak", "--exact"])
            .env("PROPTEST_MAX_SHRINK_ITERS", tries)
            .env("PROPTEST_MAX_SHRINK_TIME", "0")
            .output()
            .unwrap();
        let news = String::from_utf8_lossy(&output.stderr);
        let (first, later) = news.split_once("Looking for a shorter").expect(&news);
        assert!(first.contains("the live heap keeps growing"), "{news}");
        assert!(
            later.contains(&format!("stopped after {tries} tries")),
            "{news}"
        );
    }
}
