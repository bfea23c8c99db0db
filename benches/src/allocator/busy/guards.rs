//! The work of a call in a busy cluster, counted and not timed, follows what has changed.

use offerwheel::AgentOrder;

use super::cycles::{self, Scale};
use super::site::{Durations, Work};
use super::{gpu_site, packing, questions, racks};
use crate::Stopwatch;

/// A tenth of the usual scale, so that a debug build is quick.
const SMALL: Scale = Scale {
    agents: 500,
    shapes: 100,
};

/// Asserts that ten times the `size` takes at most `factor` times the work.
#[track_caller]
fn assert_growth(size: usize, factor: f64, workload: impl Fn(usize, &Stopwatch) -> Work) {
    let [small, large] = [size, 10 * size].map(|size| workload(size, &Stopwatch::default()));
    assert_within(small, large, factor);
}

#[track_caller]
fn assert_cost_of_durations(workload: impl Fn(Durations, &Stopwatch) -> Work) {
    let [without, with] = [Durations::None, Durations::All]
        .map(|durations| workload(durations, &Stopwatch::default()));
    assert_within(without, with, 3.0);
}

#[track_caller]
fn assert_within(small: Work, large: Work, factor: f64) {
    assert!(small > 0, "no work was counted");
    let growth = large as f64 / small as f64;
    assert!(
        growth <= factor,
        "work grew from {small} to {large}: {growth:.1} times, and {factor} is allowed"
    );
}

#[test]
fn a_longer_queue_adds_little_to_a_steady_cycle() {
    for durations in [Durations::None, Durations::All] {
        assert_growth(1_000, 2.5, |requests, watch| {
            cycles::backlog(SMALL, requests, durations, watch)
        });
    }
}

#[test]
fn durations_add_little_to_a_steady_cycle_behind_a_queue() {
    assert_cost_of_durations(|durations, watch| cycles::backlog(SMALL, 10_000, durations, watch));
}

#[test]
fn durations_add_little_to_the_cost_of_standing_holds() {
    assert_cost_of_durations(|durations, watch| cycles::holds(4_000, durations, watch));
}

#[test]
fn more_waiting_gangs_add_little_to_a_steady_cycle() {
    assert_growth(100, 4.0, |gangs, watch| cycles::gangs(SMALL, gangs, watch));
}

#[test]
fn more_agents_add_little_to_the_cost_of_standing_holds() {
    for durations in [Durations::None, Durations::All] {
        assert_growth(400, 3.0, |agents, watch| {
            cycles::holds(agents, durations, watch)
        });
    }
}

#[test]
fn more_racks_add_little_to_a_steady_cycle_behind_gangs_that_want_one() {
    assert_growth(400, 3.0, |agents, watch| racks::queue(agents, 100, watch));
}

#[test]
fn constrained_requests_do_not_each_try_every_idle_agent() {
    assert_growth(100, 20.0, |agents, watch| {
        cycles::constrained(Scale { agents, ..SMALL }, watch)
    });
}

#[test]
fn pinned_requests_do_not_each_try_every_agent() {
    assert_growth(100, 20.0, cycles::pinned);
}

#[test]
fn an_hdrf_placement_does_not_pass_over_every_sibling() {
    assert_growth(100, 4.0, |roles, watch| {
        cycles::hdrf_roles(SMALL.agents, roles, watch)
    });
}

#[test]
fn an_hdrf_placement_does_not_pass_over_every_blocked_request() {
    assert_growth(200, 20.0, cycles::hdrf_queue);
}

#[test]
fn holds_for_ten_times_the_users_cost_little_over_ten_times_as_much() {
    assert_growth(20, 12.0, |users, watch| {
        gpu_site::backfill(100, users, watch)
    });
}

#[test]
fn reclaim_does_not_try_every_agent_for_each_shape() {
    assert_growth(50, 3.0, gpu_site::reclaim);
}

#[test]
fn reclaim_does_not_try_every_agent_for_each_task() {
    assert_growth(100, 20.0, questions::reclaim);
}

#[test]
fn room_for_a_launcher_does_not_wake_every_job_that_lacks_workers() {
    assert_growth(50, 12.0, gpu_site::parts);
}

#[test]
fn gangs_of_their_own_shapes_do_not_each_count_every_rack() {
    assert_growth(50, 15.0, gpu_site::racks);
}

#[test]
fn full_agents_are_stepped_over_whichever_name_they_lack() {
    assert_growth(2_000, 15.0, packing::fifth_name);
}

#[test]
fn a_task_has_no_more_candidates_in_a_larger_cluster() {
    assert_growth(100, 1.5, |agents, watch| {
        packing::fill(agents, AgentOrder::LeastWaste, watch).work_per_task
    });
}

#[test]
fn least_waste_leaves_at_most_half_as_many_gpus_unused_as_shuffled() {
    let [least_waste, shuffled] = [AgentOrder::LeastWaste, AgentOrder::Shuffled]
        .map(|order| 1.0 - packing::fill(200, order, &Stopwatch::default()).allocated);
    assert!(
        least_waste <= shuffled / 2.0,
        "{least_waste} and {shuffled} are unused"
    );
}
