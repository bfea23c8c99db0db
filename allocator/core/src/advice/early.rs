//! "Will my job start at the time that I asked for?"

use super::explanation::{Finding, Reason, Start};
use super::lookahead::Lookahead;
use crate::cycle::Cycle;
use crate::placement::Delay;
use crate::spec::RequestIx;

/// Explains a request that wants tasks, but whose `not_before` has not come.
pub(super) fn finding_of_early(mut ahead: Lookahead<'_>, request: RequestIx) -> Finding {
    let cluster = ahead.cluster();
    let spec = &cluster.state.requests[request].spec;
    let due = spec.not_before;
    let is_window = spec.hold == Some(true);
    let mut family = cluster.state.requests.family(request);
    family.retain(|it| cluster.index.queues.is_queued(*it));

    let mut with_holds = ahead.clone();
    let cycle = with_holds.open_cycle();
    let booking = family.iter().find_map(|&request| cycle.booking(request));
    let start = booking.and_then(|it| Some(Start::Booked(it.start?, it.agents().collect())));
    let mut finding = Finding {
        until: due,
        start: start.map(Box::new),
        ..Reason::NotBefore.into()
    };
    let now = cycle.cluster().index.now;
    if booking.is_none_or(|booking| booking.start > due.max(Some(now))) {
        let mut cycle = ahead.open_cycle_without_holds();
        let causes = family
            .iter()
            .map(|&it| cause_of_delay(&mut cycle, it, is_window));
        // Among alternatives, the one that passes most checks gives the cause.
        finding.cause = causes
            .max_by_key(|cause| (cause.is_none(), *cause))
            .flatten();
    }
    finding
}

/// Why an early request will not start when it is due. One that books no window is promised
/// nothing, so for it only a permanent obstacle counts.
fn cause_of_delay(cycle: &mut Cycle<'_>, request: RequestIx, is_window: bool) -> Option<Reason> {
    if !cycle.fits_idle_cluster(request) {
        return Some(Reason::NeverFits);
    }
    let could_ever_start = cycle.could_ever_start(request);
    if !is_window && could_ever_start {
        return None;
    }
    Some(match cycle.delay_of(request) {
        Some(Delay::Limit) => Reason::Limit,
        Some(Delay::Pool) => Reason::Pool,
        Some(Delay::Headroom) => Reason::Headroom,
        Some(Delay::Filters) => Reason::Filtered,
        Some(Delay::Maintenance) => Reason::Maintenance,
        Some(Delay::Tasks) => Reason::NothingFree,
        None if could_ever_start => Reason::Held,
        // Guarantees that exceed the cluster leave nothing that a hold could count on.
        None => Reason::Headroom,
    })
}
