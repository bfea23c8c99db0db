use std::time::Duration;

use crate::spec::RequestIx;
use crate::state::{Booking, Hold, RequestRecord};
use crate::value::{AgentId, FrameworkId, Key, Resources, Role, Time};

view! {
    /// A request that wants tasks or has some on offer.
    ///
    /// See [`Allocator::withdraw`](crate::Allocator::withdraw) for an example.
    RequestView(RequestIx): key, role, resources, count
}

impl<'a> RequestView<'a> {
    /// The framework that made it.
    pub fn framework(&self) -> FrameworkId {
        self.cluster.state.frameworks[self.record().member].framework
    }

    /// The role that it was made in.
    pub fn role(&self) -> &'a Role {
        &self.cluster.state.frameworks[self.record().member].role
    }

    /// The caller's key for it.
    pub fn key(&self) -> &'a Key {
        &self.record().spec.key
    }

    /// What one task needs. For a request with parts or alternatives, this is the first one's
    /// shape.
    pub fn resources(&self) -> &'a Resources {
        self.record().spec.shape()
    }

    /// How many tasks have yet to be accepted, over all parts.
    pub fn count(&self) -> u64 {
        self.record().spec.count()
    }

    /// How many tasks are on offer.
    pub fn on_offer(&self) -> u64 {
        self.cluster.index.queues.on_offer(self.slot)
    }

    /// Its parts, if it has any: the name, what one task needs, and how many have yet to be
    /// accepted.
    pub fn parts(&self) -> impl Iterator<Item = (&'a Key, &'a Resources, u64)> + use<'a> {
        let parts = self.record().spec.parts.iter();
        parts.filter_map(|part| Some((part.name.as_ref()?, &part.shape, part.count)))
    }

    /// Its [minimum](crate::Request::min_count), if it is an elastic gang without parts.
    pub fn min_count(&self) -> Option<u64> {
        self.record().spec.min_count
    }

    /// The [minimum](crate::Part::min_count) of the part with this name, if it has one.
    pub fn min_count_of(&self, part: &Key) -> Option<u64> {
        let mut parts = self.record().spec.parts.iter();
        parts.find(|it| it.name.as_ref() == Some(part))?.min_count
    }

    /// What one task needs under each of its [alternatives](crate::Request::alternatives), if it
    /// has any.
    pub fn alternatives(&self) -> impl Iterator<Item = &'a Resources> + use<'a> {
        let requests = &self.cluster.state.requests;
        let family = (self.record().choice.as_ref()).map(|_| requests.family(self.slot));
        let records = family.into_iter().flatten();
        records.map(move |slot| requests[slot].spec.shape())
    }

    /// Its priority within its subscription.
    pub fn priority(&self) -> i32 {
        self.record().spec.priority
    }

    /// Whether its tasks are offered all at once.
    pub fn is_gang(&self) -> bool {
        self.record().spec.is_gang()
    }

    /// Whether reclaim may name its tasks.
    pub fn is_preemptible(&self) -> bool {
        self.record().spec.preemptible
    }

    /// Whether reclaim may name victims for it.
    pub fn may_preempt(&self) -> bool {
        self.record().spec.may_preempt
    }

    /// Whether resources are being kept for it.
    pub fn is_holding(&self) -> bool {
        self.own_hold().is_some()
    }

    /// When its hold began.
    pub fn holding_since(&self) -> Option<Time> {
        Some(self.own_hold()?.began)
    }

    /// Whether reclaim has pinned its hold to the places that it is clearing.
    pub fn is_pinned(&self) -> bool {
        self.own_hold().is_some_and(|hold| hold.victims.is_some())
    }

    /// The longest that one of its tasks is expected to run.
    pub fn duration(&self) -> Option<Duration> {
        self.record().spec.duration.map(Into::into)
    }

    /// The earliest that it may be served.
    pub fn not_before(&self) -> Option<Time> {
        self.record().spec.not_before
    }

    /// The time of the first cycle after it was made. Setting it again does not move that.
    pub fn waiting_since(&self) -> Option<Time> {
        self.record().since
    }

    /// The start that its hold booked in the last cycle.
    pub fn expected_start(&self) -> Option<Time> {
        self.booking()?.start
    }

    /// The agents that are booked for that start.
    pub fn booked_agents(&self) -> impl Iterator<Item = AgentId> + use<'a> {
        let agents = &self.cluster.state.agents;
        let booking = self.booking().filter(|booking| booking.start.is_some());
        let booked = booking.into_iter().flat_map(Booking::agents);
        booked.filter(|&agent| agents.slot(agent).is_some())
    }

    /// The request as it stands, with the counts that have yet to be accepted.
    #[cfg(feature = "json")]
    pub(crate) fn spec(&self) -> crate::Request {
        self.record().asked()
    }

    /// When its hold began, whether reclaim has pinned it, and where it waits.
    #[cfg(feature = "json")]
    pub(crate) fn hold(&self) -> Option<(Time, bool, Vec<AgentId>)> {
        let agents = self.booking()?.agents().collect();
        Some((self.holding_since()?, self.is_pinned(), agents))
    }

    fn own_hold(&self) -> Option<&'a Hold> {
        let state = self.cluster.state;
        (state.requests.family(self.slot).into_iter()).find_map(|it| state.holds.get(it))
    }

    fn booking(&self) -> Option<&'a Booking> {
        Some(&self.own_hold()?.booking)
    }

    fn record(&self) -> &'a RequestRecord {
        &self.cluster.state.requests[self.slot]
    }
}
