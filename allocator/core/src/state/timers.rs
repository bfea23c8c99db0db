//! The kinds of timer on the allocator's wheel.

use std::time::Duration;

use offerwheel_timer::{TimerId, TimerWheel};

use super::slots::MemberIx;
use crate::audit::{Audit, audit_eq};
use crate::spec::RequestIx;
use crate::value::limits::MAX_REFUSAL;
use crate::value::{AgentIx, FrameworkIx, OfferIx, Resources, Time};

/// The allocator's only wheel, which ticks in milliseconds. Whoever sets a timer keeps its id and
/// cancels it.
pub(crate) type Timers = TimerWheel<Timer>;

#[derive(Clone, Debug)]
pub(crate) enum Timer {
    /// An offer filter. It is stored in its timer, so that neither can outlive the other.
    Filter(Filter),
    /// Any other timer. These have their own enum so that `Timer` is no larger than a filter.
    Other(OtherTimer),
}

const _: () = assert!(size_of::<Timer>() <= 24, "there can be tens of millions");

#[derive(Clone, Debug)]
pub(crate) enum OtherTimer {
    InverseFilter(Box<InverseFilter>),
    OfferTimeout(OfferIx),
    HoldTimeout(RequestIx),
    Recovery,
}

#[derive(Clone, Debug)]
pub(crate) struct Filter {
    pub(crate) agent: AgentIx,
    pub(crate) member: MemberIx,
    pub(crate) resources: Resources,
    /// The number of the last cycle before the filter came into force.
    pub(crate) set_after: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct InverseFilter {
    pub(crate) agent: AgentIx,
    pub(crate) framework: FrameworkIx,
    pub(crate) set_after: u64,
}

impl Timer {
    /// Whether this is a filter that has not been in force for a cycle before `cycle`.
    #[inline]
    pub(crate) fn is_new_in(&self, cycle: u64) -> bool {
        match self {
            Self::Filter(filter) => filter.set_after + 1 >= cycle,
            Self::Other(OtherTimer::InverseFilter(filter)) => filter.set_after + 1 >= cycle,
            Self::Other(_) => false,
        }
    }
}

impl From<OtherTimer> for Timer {
    fn from(other: OtherTimer) -> Self {
        Self::Other(other)
    }
}

impl From<InverseFilter> for Timer {
    fn from(filter: InverseFilter) -> Self {
        OtherTimer::InverseFilter(Box::new(filter)).into()
    }
}

/// When a refusal that starts `now` ends, in milliseconds. Returns `None` if its length is zero.
#[inline]
pub(crate) fn refusal_end(now: Time, refuse: Duration) -> Option<u64> {
    (!refuse.is_zero()).then(|| (now + refuse.min(MAX_REFUSAL)).as_millis())
}

/// Cancels the timer that `kept` names, if any, and sets `timer` in its place if there is an `end`.
#[inline]
pub(super) fn reset_timer(
    timers: &mut Timers,
    kept: &mut Option<TimerId>,
    end: Option<Time>,
    timer: OtherTimer,
) {
    if let Some(old) = kept.take() {
        timers.cancel(old);
    }
    *kept = end.map(|end| timers.insert(end.as_millis(), timer.into()));
}

/// Checks that the ids that a table keeps are exactly the timers of its kind.
pub(crate) fn audit_timers(
    timers: &Timers,
    kept: impl Iterator<Item = TimerId>,
    of_kind: impl Fn(&Timer) -> bool,
) -> Audit {
    let mut count = 0;
    for id in kept {
        audit_eq!(
            timers.get(id).is_some_and(&of_kind),
            true,
            "whether {id:?} is on the wheel"
        );
        count += 1;
    }
    audit_eq!(
        count,
        timers.iter().filter(|(_, _, timer)| of_kind(timer)).count(),
        "timers with an owner"
    );
    Ok(())
}
