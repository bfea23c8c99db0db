//! Memory follows live state, never history.
//!
//! The heap is the whole process's, so these run one at a time, on the main thread.

mod churn;
mod every_call;
mod filters;
mod heap;
mod holds;
mod session;
mod stage;
mod task_events;

use libtest_mimic::{Arguments, Trial};

macro_rules! trials {
    ($($module:ident::$test:ident,)+) => {
        vec![$(Trial::test(concat!(stringify!($module), "::", stringify!($test)), || {
            $module::$test();
            Ok(())
        })),+]
    };
}

fn main() {
    let trials = trials![
        filters::five_million_revived_filters_leave_nothing,
        filters::expired_filters_leave_nothing,
        filters::replaced_filters_leave_nothing,
        filters::evicted_filters_leave_nothing,
        filters::filters_of_a_deactivated_framework_leave_nothing,
        filters::filters_of_a_removed_framework_leave_nothing,
        filters::filters_in_a_dropped_role_leave_nothing,
        filters::filters_on_a_removed_agent_leave_nothing,
        filters::a_revive_gives_back_the_heap_of_a_million_filters_at_once,
        churn::ever_new_agents_frameworks_and_roles_leave_nothing,
        churn::a_million_volumes_and_labels_leave_nothing,
        churn::offers_that_nobody_polls_leave_nothing,
        churn::maintenance_leaves_nothing,
        churn::requests_gangs_holds_and_reclaim_leave_nothing,
        churn::a_cluster_that_shrinks_gives_its_heap_back,
        churn::the_mix_of_ever_new_kinds_of_task_is_bounded,
        holds::run_times_and_bars_of_ever_new_subscriptions_leave_nothing,
        holds::run_times_in_ever_new_roles_of_one_framework_leave_nothing,
        holds::agents_that_come_and_go_beside_a_hold_leave_nothing,
        task_events::a_scheduler_that_never_polls_leaves_nothing,
        task_events::events_go_with_ever_new_frameworks,
        task_events::a_session_that_never_runs_a_cycle_keeps_few_events,
        every_call::the_allocator_does_not_leak,
        every_call::a_session_does_not_leak,
        every_call::each_call_in_the_manual_succeeds_in_some_run,
        every_call::each_step_does_the_same_in_rust_as_in_json,
        session::ever_new_names_and_numbers_leave_nothing,
        session::calls_without_a_cycle_leave_nothing,
        session::a_session_that_is_restored_again_and_again_leaves_nothing,
        session::a_saved_state_that_claims_to_be_huge_is_refused_in_little_memory,
    ];
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    libtest_mimic::run(&arguments, trials).exit();
}
