//! Each subscription's requests that want tasks, in the order of their turns.
//!
//! If a request finds no place, neither do the requests of its class behind it. So a turn looks
//! only at the first request of each class, its *head*.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

use smallvec::SmallVec;

use super::Index;
use super::batch::Batch;
use super::classes::{ClassIx, Classes, Prospect};
use crate::spec::RequestIx;
use crate::state::{MemberIx, State};
use crate::store::{SideTable, SlotSet};
use crate::value::{Resources, Slot, Span, Time};

#[derive(Clone, Debug, Default)]
pub(crate) struct Queues {
    requests: SideTable<RequestIx, Option<Filing>>,
    by_member: SideTable<MemberIx, Option<Box<Queue>>>,
    /// How many queued requests ask for a hold.
    hold_seekers: usize,
    /// The requests that ask for a hold but whose `not_before` is still ahead, by stamp. They are
    /// in no member's queue.
    windows: BTreeMap<u64, RequestIx>,
    /// A lower bound on the time since when any request has waited.
    oldest: Time,
    /// The requests whose metrics may be out of date. It is `None` while there are no metrics.
    pub(crate) touched: Option<SlotSet<RequestIx>>,
}

/// A request's place in its subscription's queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    priority: Reverse<i32>,
    stage: Stage,
    stamp: u64,
    /// The key of the request's slot.
    key: u32,
}

/// What a request's next tasks are for. Within one priority they go in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Stage {
    /// They replace lost tasks of a gang, whose running tasks are idle until then.
    Mending,
    Starting,
    /// They are beyond an elastic gang's minimum.
    Growing,
}

/// A request in its queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Waiting {
    pub(crate) rank: Rank,
    pub(crate) duration: Option<Span>,
    pub(crate) class: ClassIx,
}

#[derive(Clone, Debug, PartialEq)]
struct Filing {
    class: ClassIx,
    /// How many tasks of each part are on offer.
    on_offer: SmallVec<[u64; 1]>,
    /// `None` while it wants no tasks.
    queued: Option<Queued>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Queued {
    rank: Rank,
    seeks_hold: bool,
    /// Whether its `not_before` is still ahead, so that it takes no turn yet.
    is_early: bool,
    duration: Option<Span>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Queue {
    by_class: BTreeSet<(ClassIx, Rank)>,
    heads: BTreeMap<Rank, Head>,
    hold_seekers: BTreeSet<Rank>,
    all: BTreeMap<Rank, (Option<Span>, ClassIx)>,
    /// A lower bound on what any of its requests needs at once. If quota denies this much, it
    /// denies them all.
    least: Option<Resources>,
    /// Whether `least` is as high as it can be. The removal of a class can leave it too low.
    least_is_tight: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Head {
    class: ClassIx,
    /// The last round in which the member had filtered every agent with a place for the class.
    filtered_in: Option<u64>,
}

impl Rank {
    pub(crate) const FIRST: Self = Self {
        priority: Reverse(i32::MAX),
        stage: Stage::Mending,
        stamp: 0,
        key: 0,
    };
    pub(crate) const LAST: Self = Self {
        priority: Reverse(i32::MIN),
        stage: Stage::Growing,
        stamp: u64::MAX,
        key: u32::MAX,
    };

    #[inline]
    pub(super) fn of(state: &State, request: RequestIx, stage: Stage) -> Self {
        Self {
            priority: Reverse(state.requests[request].spec.priority),
            stage,
            stamp: state.requests.handle(request).stamp.get(),
            key: request.key(),
        }
    }

    /// A rank that comes after all requests of a higher priority, and before all of this one.
    pub(crate) fn first_of(priority: i32) -> Self {
        Self {
            priority: Reverse(priority),
            ..Self::FIRST
        }
    }

    #[inline]
    pub(crate) fn request(self) -> RequestIx {
        RequestIx::from_key(self.key)
    }

    /// The lowest rank that comes after this one.
    #[inline]
    pub(crate) fn next(self) -> Self {
        Self {
            key: self.key + 1,
            ..self
        }
    }
}

impl Queues {
    #[inline]
    pub(super) fn touch(&mut self, request: RequestIx) {
        if let Some(touched) = &mut self.touched {
            touched.insert(request);
        }
    }

    pub(super) fn knows(&self, request: RequestIx) -> bool {
        self.filing(request).is_some()
    }

    #[inline]
    pub(crate) fn class(&self, request: RequestIx) -> ClassIx {
        self.filing(request).expect("a live request").class
    }

    #[inline]
    pub(crate) fn on_offer(&self, request: RequestIx) -> u64 {
        self.filing(request)
            .map_or(0, |filing| filing.on_offer.iter().sum())
    }

    #[inline]
    pub(crate) fn on_offer_of(&self, request: RequestIx, part: usize) -> u64 {
        self.filing(request)
            .map_or(0, |filing| filing.on_offer[part])
    }

    /// Whether the request wants tasks, now or after its `not_before`.
    #[inline]
    pub(crate) fn is_queued(&self, request: RequestIx) -> bool {
        self.filing(request)
            .is_some_and(|filing| filing.queued.is_some())
    }

    /// Whether the request wants tasks now.
    pub(crate) fn is_due(&self, request: RequestIx) -> bool {
        let queued = self.filing(request).and_then(|filing| filing.queued);
        queued.is_some_and(|queued| !queued.is_early)
    }

    /// The requests that want a booking for their `not_before`, the oldest first.
    #[inline]
    pub(crate) fn windows(&self) -> impl ExactSizeIterator<Item = RequestIx> {
        self.windows.values().copied()
    }

    #[inline]
    pub(crate) fn wants_any(&self, member: MemberIx) -> bool {
        self.queue(member)
            .is_some_and(|queue| !queue.heads.is_empty())
    }

    #[inline]
    pub(crate) fn anyone_seeks_hold(&self) -> bool {
        self.hold_seekers > 0
    }

    /// The first request of each class that the member waits for.
    pub(crate) fn heads(&self, member: MemberIx) -> impl Iterator<Item = (Rank, ClassIx)> {
        let heads = self
            .queue(member)
            .into_iter()
            .flat_map(|queue| &queue.heads);
        heads.map(|(&rank, head)| (rank, head.class))
    }

    /// The same as [`heads`](Self::heads), leaving out those before `from`.
    pub(crate) fn heads_from(
        &self,
        member: MemberIx,
        from: Rank,
    ) -> impl Iterator<Item = (Rank, ClassIx)> {
        let queue = self.queue(member).into_iter();
        let heads = queue.flat_map(move |queue| queue.heads.range(from..));
        heads.map(|(&rank, head)| (rank, head.class))
    }

    /// The member's requests of one class.
    pub(crate) fn of_class(&self, member: MemberIx, class: ClassIx) -> impl Iterator<Item = Rank> {
        let queue = self.queue(member).into_iter();
        queue.flat_map(move |queue| queue.of_class(class))
    }

    /// The member's requests within `ranks`.
    pub(crate) fn within(
        &self,
        member: MemberIx,
        ranks: Range<Rank>,
    ) -> impl Iterator<Item = Waiting> {
        let queue = self.queue(member).filter(|_| !ranks.is_empty()).into_iter();
        let all = queue.flat_map(move |queue| queue.all.range(ranks.clone()));
        all.map(|(&rank, &(duration, class))| Waiting {
            rank,
            duration,
            class,
        })
    }

    pub(crate) fn first_within(&self, member: MemberIx, ranks: Range<Rank>) -> Option<Rank> {
        Some(self.within(member, ranks).next()?.rank)
    }

    /// The member's requests that ask for a hold.
    pub(super) fn hold_seekers(&self, member: MemberIx) -> impl Iterator<Item = Rank> {
        let queue = self.queue(member).into_iter();
        queue.flat_map(|queue| queue.hold_seekers.iter().copied())
    }

    /// Finds the member's first head at or after `from` whose class is not parked and is `allowed`.
    /// Adds the number of heads that it skips to `work`.
    #[inline]
    pub(crate) fn next_open(
        &self,
        member: MemberIx,
        from: Rank,
        classes: &Classes,
        work: &mut u64,
        mut allowed: impl FnMut(&Batch) -> bool,
    ) -> Option<Rank> {
        let queue = self.queue(member)?;
        let mut from = from;
        let mut parked = 0;
        for (&rank, head) in queue.heads.range(from..) {
            // Once more heads have been skipped than there are open classes, it is quicker to look
            // up the head of each open class.
            if parked >= classes.open().len() {
                *work += parked as u64;
                let head_of = |&class: &ClassIx| {
                    let head = queue.of_class(class).next().filter(|&head| head >= from)?;
                    allowed(&classes[class].batch).then_some(head)
                };
                return classes.open().iter().filter_map(head_of).min();
            }
            let class = &classes[head.class];
            if class.prospect == Prospect::Parked {
                parked += 1;
            } else if allowed(&class.batch) {
                return Some(rank);
            }
            *work += 1;
            from = rank.next();
        }
        None
    }

    /// A lower bound on what any of the member's requests needs at once, if that has been worked
    /// out.
    #[inline]
    pub(crate) fn least(&self, member: MemberIx) -> Option<&Resources> {
        self.queue(member)?.least.as_ref()
    }

    pub(crate) fn tighten_least(&mut self, member: MemberIx, classes: &Classes) {
        let queue = self.queue_mut(member);
        if !std::mem::replace(&mut queue.least_is_tight, true) {
            let needs = queue
                .heads
                .values()
                .map(|head| need_of(classes, head.class));
            queue.least = needs.reduce(|least, need| least.intersection(&need));
        }
    }

    /// See [`note_filtered`](Self::note_filtered).
    pub(crate) fn filtered_in(&self, member: MemberIx, head: Rank) -> Option<u64> {
        self.queue(member)?.heads.get(&head)?.filtered_in
    }

    /// Notes that in `round` the member had filtered every agent with a place for this head.
    pub(crate) fn note_filtered(&mut self, member: MemberIx, head: Rank, round: u64) {
        if let Some(head) = self.queue_mut(member).heads.get_mut(&head) {
            head.filtered_in = Some(round);
        }
    }

    #[inline]
    pub(super) fn on_offer_mut(&mut self, request: RequestIx, part: u8) -> &mut u64 {
        let filing = self.requests.entry(request).as_mut();
        &mut filing.expect("a live request").on_offer[usize::from(part)]
    }

    /// Files the request under `class`, and queues it if it has a `stage`, which means that it
    /// wants tasks. Returns its old class.
    pub(super) fn file(
        &mut self,
        state: &State,
        request: RequestIx,
        class: ClassIx,
        stage: Option<Stage>,
        classes: &mut Classes,
    ) -> Option<ClassIx> {
        let record = &state.requests[request];
        let queued = stage.map(|stage| Queued {
            rank: Rank::of(state, request, stage),
            seeks_hold: record.spec.hold == Some(true),
            is_early: state.is_early(request),
            duration: record.spec.duration,
        });
        let filing = self.requests.entry(request);
        let old = filing.as_ref().map(|old| (old.class, old.queued));
        let filing = filing.get_or_insert_with(|| Filing {
            class,
            on_offer: SmallVec::from_elem(0, record.spec.parts.len()),
            queued,
        });
        (filing.class, filing.queued) = (class, queued);
        let before = old.and_then(|(class, queued)| Some((class, queued?)));
        let after = queued.map(|queued| (class, queued));
        if before != after {
            match before {
                Some((class, queued)) if !queued.is_early => {
                    self.hold_seekers -= usize::from(queued.seeks_hold);
                    self.queue_mut(record.member).remove(class, queued, classes);
                }
                Some((_, early)) => _ = self.windows.remove(&early.rank.stamp),
                None => {}
            }
            match after {
                Some((class, queued)) if !queued.is_early => {
                    self.hold_seekers += usize::from(queued.seeks_hold);
                    self.queue_mut(record.member).insert(class, queued, classes);
                }
                Some((_, early)) if early.seeks_hold => {
                    self.windows.insert(early.rank.stamp, request);
                }
                _ => {}
            }
        }
        old.map(|(class, _)| class)
    }

    /// Removes the request, and returns the class that it was in.
    pub(super) fn remove(
        &mut self,
        state: &State,
        request: RequestIx,
        classes: &mut Classes,
    ) -> ClassIx {
        let class = self.class(request);
        self.file(state, request, class, None, classes);
        self.requests.take(request);
        class
    }

    pub(super) fn forget_member(&mut self, member: MemberIx) {
        self.by_member.take(member);
    }

    #[inline]
    fn filing(&self, request: RequestIx) -> Option<&Filing> {
        self.requests.get(request)?.as_ref()
    }

    #[inline]
    fn queue(&self, member: MemberIx) -> Option<&Queue> {
        self.by_member.get(member)?.as_deref()
    }

    fn queue_mut(&mut self, member: MemberIx) -> &mut Queue {
        self.by_member.entry(member).get_or_insert_default()
    }
}

impl Index {
    /// The place in its queue of a request that wants tasks.
    pub(crate) fn rank(&self, state: &State, request: RequestIx) -> Rank {
        Rank::of(state, request, self.stage(state, request))
    }

    pub(super) fn stage(&self, state: &State, request: RequestIx) -> Stage {
        let record = &state.requests[request];
        if !record.spec.is_gang() {
            return Stage::Starting;
        }
        if (0..record.spec.parts.len()).all(|part| self.missing(state, request, part) == 0) {
            return Stage::Growing;
        }
        match self.jobs.get(record.member, &record.spec.key) {
            Some(job) if job.running(&None) > 0 => Stage::Mending,
            _ => Stage::Starting,
        }
    }

    /// Whether any request asks for a hold, or may have waited for `hold_after`.
    #[inline]
    pub(crate) fn anyone_may_hold(&mut self, state: &State) -> bool {
        let now = self.now;
        let is_long_ago = |time: Time| {
            state
                .config
                .hold_after
                .is_some_and(|after| time + after <= now)
        };
        if self.queues.anyone_seeks_hold() || state.requests.len() == 0 {
            return self.queues.anyone_seeks_hold();
        }
        if is_long_ago(self.queues.oldest) {
            let members = state.frameworks.all_members();
            let oldest = members.filter_map(|(member, _)| state.requests.of_member(member).next());
            self.queues.oldest = oldest
                .filter_map(|it| state.requests[it].since)
                .fold(now, Time::min);
        }
        is_long_ago(self.queues.oldest)
    }

    /// Finds the member's first request within `ranks` that may start a hold.
    ///
    /// That is one that asks for a hold, or one that does not say and has gone unfilled for
    /// `after`. So an endless request that keeps being served never starts a hold.
    pub(crate) fn first_seeker(
        &self,
        state: &State,
        member: MemberIx,
        mut ranks: Range<Rank>,
        after: Option<Duration>,
    ) -> Option<Rank> {
        let queue = self.queues.queue(member).filter(|_| !ranks.is_empty())?;
        let says_so = queue.hold_seekers.range(ranks.clone()).next().copied();
        ranks.end = says_so.unwrap_or(ranks.end);
        while let Some(after) = after
            && let Some(rank) = self.queues.first_within(member, ranks.clone())
        {
            let record = &state.requests[rank.request()];
            if self.now < record.since.unwrap_or(self.now) + after {
                // The later requests of this priority and stage are younger still, so skip them.
                ranks.start = Rank {
                    stamp: u64::MAX,
                    ..rank
                };
            } else if record.spec.hold.is_none()
                && record
                    .filled
                    .max(record.spec.not_before)
                    .is_none_or(|time| time + after <= self.now)
                && self.queues.on_offer(rank.request()) == 0
            {
                return Some(rank);
            } else {
                ranks.start = rank.next();
            }
        }
        says_so
    }
}

impl Queue {
    #[inline]
    fn of_class(&self, class: ClassIx) -> impl Iterator<Item = Rank> {
        let from_first = self.by_class.range((class, Rank::FIRST)..);
        from_first.map_while(move |&(known, rank)| (known == class).then_some(rank))
    }

    fn insert(
        &mut self,
        class: ClassIx,
        Queued {
            rank,
            seeks_hold,
            duration,
            ..
        }: Queued,
        classes: &mut Classes,
    ) {
        let old_head = self.of_class(class).next();
        self.by_class.insert((class, rank));
        self.hold_seekers.extend(seeks_hold.then_some(rank));
        self.all.insert(rank, (duration, class));
        match old_head {
            Some(head) if head < rank => return,
            Some(head) => drop(self.heads.remove(&head)),
            None => {
                classes.count_queue(class, 1);
                self.least =
                    (self.least.take()).map(|least| least.intersection(&need_of(classes, class)));
                self.least_is_tight &= self.least.is_some();
            }
        }
        self.heads.insert(
            rank,
            Head {
                class,
                filtered_in: None,
            },
        );
    }

    fn remove(&mut self, class: ClassIx, Queued { rank, .. }: Queued, classes: &mut Classes) {
        self.by_class.remove(&(class, rank));
        self.hold_seekers.remove(&rank);
        self.all.remove(&rank);
        let Some(head) = self.heads.remove(&rank) else {
            return;
        };
        let next = self.of_class(class).next();
        match next {
            Some(next) => drop(self.heads.insert(next, head)),
            None => {
                classes.count_queue(class, -1);
                self.least_is_tight = false;
                self.least.take_if(|_| self.heads.is_empty());
            }
        }
    }
}

/// A lower bound on what the class needs at once, which is its first demand.
fn need_of(classes: &Classes, class: ClassIx) -> Resources {
    let first = &classes[class].batch.demands[0];
    let mut need = first.shape.times(first.count);
    if !first.pooled.is_empty() {
        need.add(&first.pooled.times(first.count));
    }
    need
}
