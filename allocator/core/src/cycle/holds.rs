//! Holds: each cycle works every booking out anew, the oldest first, and withholds what it needs.

use std::time::Duration;

use super::state::Cycle;
use crate::index::Rank;
use crate::placement::{Opening, Plan, Sweep};
use crate::spec::RequestIx;
use crate::state::{Bar, Booking, Hold, MemberIx, RunTime, State};
use crate::store::SlotSet;
use crate::value::{Span, Time, When};

/// A promise that is due asks for a cycle no sooner than this, so that a task which is a moment late
/// does not cause a burst of them.
const LEAST_WAKE: Duration = Duration::from_secs(1);

/// How many late windows may search the whole cluster again in one cycle. The oldest go first.
const MAX_LATE_SEARCHES: usize = 8;

/// The holds as they stand during a cycle.
#[derive(Debug, Default)]
pub(super) struct ServedHolds {
    pub(super) changes: HoldChanges,
    pub(super) requests: SlotSet<RequestIx>,
    /// The subscriptions with a hold that is neither pinned nor a window.
    pub(super) members: SlotSet<MemberIx>,
    /// How many agents are booked by young holds: those that began unasked, less than `hold_after`
    /// ago.
    pub(super) agents_of_young: usize,
    /// How many windows that were late before have searched the cluster again.
    late_searches: usize,
    pub(super) next_review: Option<Time>,
}

#[derive(Debug)]
pub(crate) enum HoldChange {
    Began,
    /// It has taken over the hold of another request of its subscription.
    TookOver(RequestIx),
    Booked(Booking),
    Ended,
}

pub(crate) type HoldChanges = Vec<(RequestIx, HoldChange)>;

impl ServedHolds {
    pub(super) fn review_by(&mut self, time: Time) {
        self.next_review = Some(self.next_review.map_or(time, |next| next.min(time)));
    }
}

impl Cycle<'_> {
    /// Serves the holds that stand from earlier cycles.
    pub(super) fn serve_holds(&mut self) {
        let state = self.state();
        let pinned = state.holds.iter().take_while(|hold| hold.victims.is_some());
        for agent in pinned.flat_map(|hold| hold.booking.agents()) {
            let pinned = &mut self.searching().0.pinned;
            (state.agents.slot(agent)).inspect(|&agent| *pinned.entry(agent).or_default() += 1);
        }
        // Windows that are on time go right after the pinned holds, so that no other hold can slip
        // into one.
        let is_first = |hold: &&Hold| hold.victims.is_some() || is_on_time(state, hold);
        let others = state.holds.iter().filter(|hold| !is_first(hold));
        for hold in state.holds.iter().filter(is_first).chain(others) {
            let stands = match &hold.victims {
                Some(victims) => self.serve_pinned(hold, victims),
                None => {
                    self.searching().0.pinned.clear();
                    self.serve(hold, false)
                }
            };
            if !stands {
                self.change_hold(hold.request, HoldChange::Ended);
                // Other holds may now start sooner where it was.
                self.note_change();
            }
        }
        self.searching().0.pinned.clear();
    }

    /// Fills the hold or books its start, for its own request or a more urgent one. Returns true if
    /// it has booked a start.
    pub(super) fn serve(&mut self, hold: &Hold, is_new: bool) -> bool {
        let mut requests = self.heir_of(hold).into_iter().chain([hold.request]);
        let found = requests.find_map(|request| self.rebook_soonest(request, hold));
        let Some((request, (opening, mut booking))) = found else {
            return false;
        };
        let When::At(start) = opening.start else {
            self.fill(request, &opening.plan, hold);
            return false;
        };

        if is_new {
            self.change_hold(request, HoldChange::Began);
        } else if request != hold.request {
            self.change_hold(request, HoldChange::TookOver(hold.request));
        }
        let state = self.state();
        let now = self.index().now;
        let record = &state.requests[request];
        booking.promise = match booking.promise > now {
            true => booking.promise.min(start),
            false => start,
        };
        let is_young = |after| record.spec.hold.is_none() && now < hold.began + after;
        let holds = self.holds_mut();
        holds.review_by(booking.promise.max(now + LEAST_WAKE));
        // Passing to an heir can turn the hold into a window. This cycle must count it as the next
        // one will.
        let is_window = record.spec.not_before == Some(hold.began);
        holds.members.extend((!is_window).then_some(record.member));
        if state.config.hold_after.is_some_and(is_young) {
            holds.agents_of_young += opening.plan.chunk_by(|a, b| a.agent == b.agent).count();
        }
        booking.start = Some(start);
        self.withhold(request, &opening.plan, &booking, hold);
        self.record(request, hold, &opening.plan, booking);
        true
    }

    /// Offers the tasks that the hold has waited for. They are shielded from fairness for as long
    /// as it waited.
    pub(super) fn fill(&mut self, request: RequestIx, plan: &Plan, hold: &Hold) {
        let now = self.index().now;
        self.offer_tasks(
            request,
            plan,
            (hold.began < now).then(|| Span::between(hold.began, now)),
        );
    }

    /// Puts on record that the hold has booked `plan`.
    pub(super) fn record(
        &mut self,
        request: RequestIx,
        hold: &Hold,
        plan: &Plan,
        mut booking: Booking,
    ) {
        let state = self.state();
        booking.places.clear();
        (booking.places).extend(plan.iter().map(|place| place.booked(state)));

        self.holds_mut().requests.insert(request);
        if booking.places != hold.booking.places {
            // Younger holds may now start sooner where this one was.
            self.note_change();
        }
        if booking != hold.booking || request != hold.request {
            self.change_hold(request, HoldChange::Booked(booking));
        }
    }

    /// Gives back what was withheld, and ends the holds of requests that were filled elsewhere.
    /// Returns true if any hold stood.
    pub(super) fn close_holds(&mut self) -> bool {
        self.put_all_back();
        let mut filled = Vec::from_iter(self.holds().requests.iter().copied());
        filled.retain(|&request| !self.index().queues.is_queued(request));
        for request in filled {
            self.change_hold(request, HoldChange::Ended);
        }
        !self.holds().requests.is_empty() || !self.state().holds.is_empty()
    }

    /// Whether the request has a hold, under any of its alternatives.
    pub(super) fn is_holding(&self, request: RequestIx) -> bool {
        let family = self.state().requests.family(request);
        family.iter().any(|it| self.holds().requests.contains(it))
    }

    /// The booking of the request's hold, as the cycle has left it so far.
    pub(crate) fn booking(&self, request: RequestIx) -> Option<&Booking> {
        let mut changes = self.holds().changes.iter();
        let new = changes.find_map(|(holder, change)| match change {
            HoldChange::Booked(booking) if *holder == request => Some(booking),
            _ => None,
        });
        new.or_else(|| Some(&self.state().holds.get(request)?.booking))
            .filter(|_| self.holds().requests.contains(&request))
    }

    /// The next request from `from` on that is of the hold's subscription, is more urgent, and may
    /// take over its places.
    pub(super) fn next_more_urgent(&mut self, hold: &Hold, mut from: Rank) -> Option<Rank> {
        let state = self.state();
        let holder = &state.requests[hold.request];
        let end = Rank::first_of(holder.spec.priority);
        while let Some(rank) = self.index().queues.first_within(holder.member, from..end) {
            let request = rank.request();
            if state.requests[request].spec.hold != Some(false)
                && (state.requests.family(request).iter()).all(|&it| state.holds.get(it).is_none())
                && self.could_ever_start(request)
            {
                return Some(rank);
            }
            from = rank.next();
        }
        None
    }

    /// The request that takes over the hold: the most urgent one that may, and has nowhere else to
    /// go.
    fn heir_of(&mut self, hold: &Hold) -> Option<RequestIx> {
        let member = self.state().requests[hold.request].member;
        let mut from = Rank::FIRST;
        let mut places = None;
        while self.state().frameworks.is_served(member)
            && !self.state().is_window(hold)
            && let Some(rank) = self.next_more_urgent(hold, from)
        {
            let places = places.get_or_insert_with(|| self.cluster().places_of(&hold.booking));
            let (planner, index) = self.searching();
            if !planner.fits_elsewhere(index, rank.request(), places)
                && !self.is_holding(rank.request())
            {
                return Some(rank.request());
            }
            from = rank.next();
        }
        None
    }

    /// Books the alternative that starts soonest, or the first of several. A hold with a booking
    /// looks at the other alternatives only when that is lost, or its promise comes due.
    fn rebook_soonest(
        &mut self,
        request: RequestIx,
        hold: &Hold,
    ) -> Option<(RequestIx, (Opening, Booking))> {
        let state = self.state();
        let own = self
            .index()
            .queues
            .is_queued(request)
            .then(|| self.rebook(request, hold))
            .flatten();
        let mut best = own.map(|own| (request, own));
        let is_settled = request == hold.request && self.index().now < hold.booking.promise;
        if state.requests[request].choice.is_none() || (is_settled && best.is_some()) {
            return best;
        }
        let order = |request: RequestIx, opening: &Opening| {
            (opening.start, state.requests[request].alternative())
        };
        for other in state.requests.family(request) {
            if other != request
                && self.index().queues.is_queued(other)
                && state.holds.get(other).is_none()
                && self.could_ever_start(other)
                && let Some(found) = self.rebook(other, hold)
                && best.as_ref().is_none_or(|(request, (opening, _))| {
                    order(other, &found.0) < order(*request, opening)
                })
            {
                best = Some((other, found));
            }
        }
        best
    }

    /// Where and when `request` can start in place of the hold's last booking.
    fn rebook(&mut self, request: RequestIx, hold: &Hold) -> Option<(Opening, Booking)> {
        let state = self.state();
        let now = self.index().now;
        let mut booking = hold.booking.clone();
        booking.bars.retain(|bar| now < bar.until);
        let places = self.cluster().places_of(&booking);
        let is_own = request == hold.request && self.cluster().is_batch(request, &places);
        let waiting =
            (is_own && self.waits_for_absent(hold, &places, &mut booking)).then(|| Opening {
                start: When::At(booking.start.unwrap_or(now).max(now)),
                plan: places.clone(),
            });
        if !state.frameworks.is_served(state.requests[request].member) {
            return Some((waiting?, booking));
        }

        let (planner, index) = self.searching();
        let terms = planner.terms(index, request);
        let on_own = || is_own.then(|| planner.first_opening_at(index, &terms, &places))?;
        let staying = waiting.or_else(on_own);
        if staying.as_ref().is_some_and(|it| it.start == When::Now) {
            return Some((staying?, booking));
        }
        let mut sweep = match staying {
            None => Sweep::Cluster,
            // A window that its own agents would make late looks for others while there is time.
            Some(ref own)
                if own.start > When::At(hold.began)
                    && now < hold.began
                    && self.may_look_around(hold) =>
            {
                Sweep::Cluster
            }
            Some(_) if now < booking.stays_until => Sweep::Free,
            Some(_) => Sweep::Changed,
        };
        if booking.promise <= now && !places.is_empty() {
            // The promise is broken, so the hold may move, but then stays until its age has
            // doubled. If it could chase every short guess, no agent might ever drain.
            let doubled = now + now.duration_since(hold.began);
            self.bar_those_in_the_way(hold, &places, &mut booking, doubled);
            if sweep != Sweep::Free {
                sweep = Sweep::Cluster;
                booking.stays_until = doubled;
            }
        }
        let before = staying.as_ref().map_or(When::Never, |it| it.start);
        let (planner, index) = self.searching();
        let sooner = planner.sooner_opening(index, &terms, &places, sweep, before);
        Some((sooner.or(staying)?, booking))
    }

    /// Whether a late window may search the whole cluster. It always may when it first slips.
    fn may_look_around(&mut self, window: &Hold) -> bool {
        is_on_time(self.state(), window) || {
            self.holds_mut().late_searches += 1;
            self.holds().late_searches <= MAX_LATE_SEARCHES
        }
    }

    /// Whether its framework or one of its agents is inactive, and still within `hold_grace`.
    pub(super) fn waits_for_absent(
        &mut self,
        hold: &Hold,
        places: &Plan,
        booking: &mut Booking,
    ) -> bool {
        let state = self.state();
        let index = self.index();
        let member = state.requests[hold.request].member;
        let is_absent = !state.frameworks.owner(member).active
            || places.iter().any(|place| !index.stocks[place.agent].active);
        booking.absent_since = is_absent.then(|| booking.absent_since.unwrap_or(index.now));
        let end = (booking
            .absent_since
            .map(|since| since + state.config.hold_grace))
        .filter(|&end| index.now < end && !state.frameworks.terms(member).suppressed);
        end.inspect(|&end| self.holds_mut().review_by(end))
            .is_some()
    }

    /// Bars the subscriptions whose tasks got into the hold's gaps on a guess, and have outrun it.
    /// Each task counts once, so that one service does not bar its subscription for ever.
    fn bar_those_in_the_way(&self, hold: &Hold, places: &Plan, booking: &mut Booking, until: Time) {
        let tasks = &self.state().tasks;
        let now = self.index().now;
        let reviewed = std::mem::replace(&mut booking.reviewed, now);
        let on_places = places.iter().flat_map(|place| tasks.on_agent(place.agent));
        for task in on_places.map(|task| &tasks[task]) {
            let run = RunTime::of_task(task);
            let due = run.length.after(task.details.started);
            if let Some(guesser) = run.guesser
                && task.details.started >= hold.began
                && reviewed < due
                && due <= now
            {
                booking.bars.retain(|bar| bar.guesser != guesser);
                booking.bars.push(Bar { guesser, until });
            }
        }
    }

    fn change_hold(&mut self, request: RequestIx, change: HoldChange) {
        self.holds_mut().changes.push((request, change));
    }
}

fn is_on_time(state: &State, hold: &Hold) -> bool {
    hold.booking.start == Some(hold.began) && state.is_window(hold)
}
