//! Moving a saved session to an earlier time.

use std::collections::BTreeSet;

use super::{SaveKind, envelope, record};
use crate::spec::Window;
use crate::value::{Result, Time};

/// Moves a saved session back to `to`. It must be in today's format, and not earlier than `to`.
pub(crate) fn set_back(saved: &[u8], to: Time) -> Result<Vec<u8>> {
    let (_, body) = envelope::open(SaveKind::Session, saved)?;
    let (shared, mut cluster, mut session): (
        record::Shared<'_>,
        record::Cluster<'_>,
        record::Session<'_>,
    ) = envelope::records(body)?;
    let step = Shift {
        to: to.as_millis(),
        by: session.now - to.as_millis(),
    };
    step.past(&mut session.now);
    step.cluster(&mut cluster);
    Ok(envelope::seal(
        SaveKind::Session,
        &(shared, cluster, session),
    ))
}

struct Shift {
    to: u64,
    by: u64,
}

impl Shift {
    /// Caps a past time at the new present. Earlier ones date from before the clock went wrong, and
    /// are right.
    fn past(&self, time: &mut u64) {
        *time = self.to.min(*time);
    }

    /// Moves a future time back, so that its timer keeps the time that it has left.
    fn future(&self, time: &mut u64) {
        *time = time.saturating_sub(self.by);
    }

    fn cluster(&self, cluster: &mut record::Cluster<'_>) {
        let course = &mut cluster.course;
        course.unsettled = true;
        self.past(&mut course.now);
        self.past(&mut course.last_cycle);
        let recovery = cluster.recovery.as_mut().map(|recovery| &mut recovery.end);
        let ends = [
            course.next_review.as_mut(),
            course.next_refresh.as_mut(),
            recovery,
        ];
        ends.into_iter().flatten().for_each(|end| self.future(end));

        for (_, request) in &mut cluster.requests.slots.records {
            (request.since.iter_mut().chain(&mut request.filled)).for_each(|time| self.past(time));
        }
        for (_, task) in &mut cluster.tasks.slots.records {
            self.past(&mut task.started);
            task.ending_since
                .iter_mut()
                .for_each(|since| self.past(since));
        }
        for (_, offer) in &mut cluster.offers.slots.records {
            self.past(&mut offer.made);
        }
        for filter in &mut cluster.filters {
            self.future(&mut filter.refusal.end);
        }
        // A booked window is at a time that the caller chose, so it does not move.
        let requests = &cluster.requests.slots;
        let vacant = BTreeSet::from_iter(&requests.vacant);
        let slots = (0..).filter(|slot| !vacant.contains(slot));
        let windows = slots
            .zip(&requests.records)
            .filter_map(|(slot, (_, it))| Some((slot, it.not_before?)));
        let windows = BTreeSet::from_iter(windows);
        for hold in cluster
            .holds
            .iter_mut()
            .filter(|it| !windows.contains(&(it.request, it.began)))
        {
            let past = [&mut hold.began, &mut hold.reviewed]
                .into_iter()
                .chain(&mut hold.absent_since);
            past.for_each(|time| self.past(time));
            let bars = hold.bars.iter_mut().map(|(_, until)| until);
            let future = [&mut hold.promise, &mut hold.stays_until]
                .into_iter()
                .chain(&mut hold.start)
                .chain(bars);
            future.for_each(|time| self.future(time));
        }
        let roles = cluster.roles.records.iter_mut();
        for count in roles.flat_map(|role| &mut role.resource_seconds) {
            self.past(&mut count.since);
            self.past(&mut count.as_of);
        }
        for silence in &mut cluster.silences {
            self.past(&mut silence.first_timeout);
        }
        for history in &mut cluster.past_use {
            self.past(&mut history.as_of);
            (history.lines.iter_mut()).for_each(|line| self.past(&mut line.last_used));
        }
        cluster
            .maintenance
            .iter_mut()
            .for_each(|site| self.maintenance(site));
    }

    /// Moves an agent's refusals back, but not its window, whose times the caller chose. A window
    /// that seemed to be over may lie ahead again.
    fn maintenance(&self, site: &mut record::Maintenance) {
        let end = Window::from(site.window).end().time();
        site.awaits_end |= end.is_some_and(|end| end.as_millis() > self.to);
        for refusal in site.tenants.iter_mut().flat_map(|it| &mut it.refusal) {
            self.future(&mut refusal.end);
        }
    }
}
