//! Making scripts up.

use std::fmt::Debug;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::script::{AGENT_SIZES, Move, Script, TASK_SIZES};

const MAX_STEPS: usize = 24;
/// These numbers are enough to pick any agent, framework or job in most scripts.
const PICKS: std::ops::Range<usize> = 0..12;

/// Scripts of up to 24 steps in which agents join, change and leave, frameworks come and go, jobs
/// arrive and end, and time passes.
///
/// [`LeakCheck`](crate::LeakCheck) has an example.
pub fn scripts() -> impl Strategy<Value = Script> {
    of(common_moves())
}

/// As [`scripts`], but half of the steps are [your own](crate::Step::Own), drawn from `own`.
///
/// Whatever such a step adds must go again with its agent, its framework or its job, or as time
/// passes.
///
/// ```
/// use offerwheel_leakcheck::{Step, scripts_with};
/// use proptest::prelude::*;
///
/// #[derive(Clone, Debug)]
/// enum Own {
///     Cordon,
///     CancelJob,
/// }
///
/// let scripts = scripts_with(prop_oneof![Just(Own::Cordon), Just(Own::CancelJob)]);
///
/// // Your `Scheduler<Own>` gets each of them with a cue, which says what to act on.
/// fn play(step: &Step<Own>) {
///     match step {
///         Step::Own(Own::Cordon, cue) => println!("cordon {}", cue.agent.name),
///         Step::Own(Own::CancelJob, cue) => println!("cancel {:?}", cue.job),
///         Step::JobArrives(job) => println!("{} submits {}", job.team.name, job.name),
///         _ => {}
///     }
/// }
/// ```
pub fn scripts_with<T: Clone + Debug + 'static>(
    own: impl Strategy<Value = T>,
) -> impl Strategy<Value = Script<T>> {
    let own = (own, PICKS).prop_map(|(own, pick)| Move::Own { own, pick });
    of(prop_oneof![common_moves(), own])
}

fn of<T: Debug>(moves: impl Strategy<Value = Move<T>>) -> impl Strategy<Value = Script<T>> {
    vec(moves, 0..=MAX_STEPS).prop_map(|moves| Script { moves })
}

fn common_moves<T: Clone + Debug + 'static>() -> impl Strategy<Value = Move<T>> {
    let size = 0..AGENT_SIZES.len();
    let rack = 0..2u8;
    let job = (PICKS, 0..TASK_SIZES.len(), 1..=4u64);
    prop_oneof![
        6 => (1..=60u64).prop_map(|seconds| Move::TimePasses { seconds }),
        3 => (size.clone(), rack.clone()).prop_map(|(size, rack)| Move::AgentJoins { size, rack }),
        1 => (PICKS, size, rack).prop_map(|(pick, size, rack)| Move::AgentChanges { pick, size, rack }),
        1 => PICKS.prop_map(|pick| Move::AgentLeaves { pick }),
        2 => (0..2u8).prop_map(|group| Move::FrameworkJoins { group }),
        1 => PICKS.prop_map(|pick| Move::FrameworkLeaves { pick }),
        5 => job.prop_map(|(pick, size, count)| Move::JobArrives { pick, size, count }),
        2 => PICKS.prop_map(|pick| Move::JobEnds { pick }),
    ]
}
