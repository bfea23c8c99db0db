use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Unbounded};
use std::ops::Index;
use std::sync::Arc;

use smallvec::SmallVec;

use super::slots::MemberIx;
use crate::audit::{Audit, audit_eq};
use crate::spec::{Origin, Part, Request, RequestIx};
#[cfg(feature = "json")]
use crate::store::Slots;
use crate::store::{Arena, Link, List, NameIndex, SideTable, SlotSet, Trim};
#[cfg(feature = "save")]
use crate::store::{Contents, Vacancies};
use crate::value::{Handle, Key, Quantities, Resources, Slot, Split, Time};

/// What subscriptions have asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct Requests {
    records: Arena<RequestIx, RequestRecord>,
    /// Finds a request's first record by its member and key.
    keys: NameIndex<RequestIx>,
    by_member: SideTable<MemberIx, List<RequestIx>>,
    /// The requests that have come since the last cycle.
    undated: SlotSet<RequestIx>,
    /// The requests that have a `not_before`, as that time and the key of their slot.
    deferred: BTreeSet<(Time, u32)>,
}

/// Which alternative of which request a record stands for.
#[derive(Clone, Debug)]
pub(crate) struct Choice {
    pub(crate) number: u8,
    /// The request as it was last set, with all its alternatives.
    pub(crate) asked: Arc<Request>,
}

#[derive(Clone, Debug)]
pub(crate) struct RequestRecord {
    pub(crate) member: MemberIx,
    /// The request as it was last set, with two exceptions: its count falls with each accepted
    /// task, and `hold` becomes false when its hold times out.
    pub(crate) spec: Request,
    /// Set if the request has alternatives. `spec` then has this one in force.
    pub(crate) choice: Option<Choice>,
    /// What the tasks of each part inherit from the request.
    pub(crate) origins: SmallVec<[Arc<Origin>; 1]>,
    /// The time of the first cycle after the request was made, since that call gives no time.
    pub(crate) since: Option<Time>,
    /// When any of its tasks was last offered.
    pub(crate) filled: Option<Time>,
    link: Link<RequestIx>,
}

impl RequestRecord {
    pub(crate) fn new(
        member: MemberIx,
        spec: Request,
        choice: Option<Choice>,
        pool: &Quantities,
    ) -> Self {
        Self {
            member,
            origins: origins_of(&spec, choice.as_ref(), pool),
            spec,
            choice,
            since: None,
            filled: None,
            link: Link::default(),
        }
    }

    /// Since when it has waited to be served. `None` until a cycle has seen it.
    pub(crate) fn due_since(&self) -> Option<Time> {
        self.since
            .map(|since| since.max(self.spec.not_before.unwrap_or(since)))
    }

    #[inline]
    fn deferral(&self, slot: RequestIx) -> Option<(Time, u32)> {
        Some((self.spec.not_before?, slot.key()))
    }
}

impl Requests {
    /// The number of requests. Each counts once, however many alternatives it has.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.keys.len()
    }

    #[inline]
    pub(crate) fn handle(&self, request: RequestIx) -> Handle<RequestIx> {
        self.records.handle(request)
    }

    #[inline]
    pub(crate) fn slot(&self, handle: Handle<RequestIx>) -> Option<RequestIx> {
        self.records.resolve(handle)
    }

    pub(crate) fn get(&self, request: RequestIx) -> Option<&RequestRecord> {
        self.records.get(request)
    }

    pub(crate) fn find(&self, member: MemberIx, key: &Key) -> Option<RequestIx> {
        self.keys.find((member, key), |request| {
            self[request].member == member && self[request].spec.key == *key
        })
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (RequestIx, &RequestRecord)> {
        self.records.iter()
    }

    /// The member's requests, the oldest first.
    pub(crate) fn of_member(&self, member: MemberIx) -> impl Iterator<Item = RequestIx> {
        let list = self.by_member.get(member).copied().unwrap_or_default();
        list.iter(&self.records, |record| record.link)
    }

    pub(crate) fn next_of_member(&self, request: RequestIx) -> Option<RequestIx> {
        self[request].link.next()
    }

    pub(crate) fn insert(&mut self, record: RequestRecord) -> RequestIx {
        let member = record.member;
        let request = self.records.insert(record).slot;
        if self.records[request].is_first() {
            self.keys
                .insert((member, &self.records[request].spec.key), request);
        }
        self.by_member
            .entry(member)
            .push(request, &mut self.records, |record| &mut record.link);
        self.undated.insert(request);
        self.deferred
            .extend(self.records[request].deferral(request));
        request
    }

    #[inline]
    pub(crate) fn any_undated(&self) -> bool {
        !self.undated.is_empty()
    }

    #[inline]
    pub(crate) fn any_deferred(&self) -> bool {
        !self.deferred.is_empty()
    }

    /// The requests whose `not_before` is after `time`, the first to come due first.
    pub(crate) fn due_after(&self, time: Time) -> impl Iterator<Item = (Time, RequestIx)> {
        let later = self.deferred.range((Excluded((time, u32::MAX)), Unbounded));
        later.map(|&(due, key)| (due, RequestIx::from_key(key)))
    }

    /// Dates the requests that have come since the last cycle, and returns them.
    pub(crate) fn date(&mut self, now: Time) -> SlotSet<RequestIx> {
        for &request in &self.undated {
            self.records[request].since = Some(now);
        }
        std::mem::take(&mut self.undated)
    }

    pub(crate) fn remove(&mut self, request: RequestIx) {
        let record = self.records.remove(request);
        record
            .deferral(request)
            .inspect(|old| _ = self.deferred.remove(old));
        if record.since.is_none() {
            self.undated.remove(&request);
            self.undated.trim();
        }
        if record.is_first() {
            self.keys.remove((record.member, &record.spec.key), request);
        }
        self.by_member
            .entry(record.member)
            .unlink(record.link, &mut self.records, |record| &mut record.link);
    }

    pub(crate) fn forget_member(&mut self, member: MemberIx) {
        self.by_member.take(member);
    }

    #[inline]
    pub(crate) fn note_filled(&mut self, request: RequestIx, now: Time) {
        for request in self.family(request) {
            self.records[request].filled = Some(now);
        }
    }

    /// Lets the caller change the request's counts and `hold`. Anything else needs
    /// [`replace`](Self::replace).
    #[inline]
    pub(crate) fn spec_mut(&mut self, request: RequestIx) -> &mut Request {
        &mut self.records[request].spec
    }

    /// Sets the request again, under the same key and with the same shapes.
    pub(crate) fn replace(
        &mut self,
        request: RequestIx,
        spec: Request,
        choice: Option<Choice>,
        pool: &Quantities,
    ) {
        debug_assert!(
            self[request].spec.has_shapes_of(&spec),
            "outstanding fills rely on the shapes"
        );
        let record = &mut self.records[request];
        let inherited = |spec: &Request| (spec.priority, spec.duration, spec.preemptible);
        if inherited(&record.spec) != inherited(&spec) {
            record.origins = origins_of(&spec, choice.as_ref(), pool);
        }
        record
            .deferral(request)
            .inspect(|old| _ = self.deferred.remove(old));
        record.spec = spec;
        self.deferred.extend(record.deferral(request));
        record.choice = choice;
    }

    /// Divides the request's shapes between agent and pool again. Returns true if that changes any.
    pub(crate) fn follow_pool(&mut self, request: RequestIx, pool: &Quantities) -> bool {
        let record = &mut self.records[request];
        let origins = origins_of(&record.spec, record.choice.as_ref(), pool);
        origins != record.origins && {
            record.origins = origins;
            true
        }
    }

    pub(crate) fn audit(&self) -> Audit {
        for (request, record) in self.iter() {
            let key = &record.spec.key;
            let family = self.family(request);
            let number = usize::from(record.alternative().unwrap_or(0));
            audit_eq!(
                (self.find(record.member, key), family.get(number)),
                (family.first().copied(), Some(&request)),
                "the lookup of request {key}"
            );
            audit_eq!(
                record.asked(),
                self[family[0]].asked(),
                "what the alternatives of {key} share"
            );
        }
        let undated = self.iter().filter(|(_, record)| record.since.is_none());
        audit_eq!(self.undated.len(), undated.count(), "undated requests");
        let deferred = self
            .iter()
            .filter_map(|(request, record)| record.deferral(request));
        audit_eq!(
            self.deferred,
            BTreeSet::from_iter(deferred),
            "requests with a not_before"
        );
        let listed = self.by_member.iter();
        let listed = listed.flat_map(|(member, _)| self.of_member(member));
        audit_eq!(
            (self.keys.len(), listed.count()),
            (
                self.iter().filter(|(_, record)| record.is_first()).count(),
                self.records.len()
            ),
            "requests by key and by member"
        );
        Ok(())
    }
}

#[cfg(feature = "json")]
impl Requests {
    pub(crate) fn slots(&self) -> &impl Slots<RequestIx> {
        &self.records
    }
}

impl Index<RequestIx> for Requests {
    type Output = RequestRecord;

    #[inline]
    fn index(&self, request: RequestIx) -> &RequestRecord {
        &self.records[request]
    }
}

#[inline]
pub(super) fn split(resources: &Resources, pool: &Quantities) -> Split {
    match pool.is_empty() {
        true => Split::all_local(resources.clone()),
        false => Split::new(resources, |name| pool.thousandths(name).is_some()),
    }
}

fn origins_of(
    spec: &Request,
    choice: Option<&Choice>,
    pool: &Quantities,
) -> SmallVec<[Arc<Origin>; 1]> {
    let origin = |part: &Part| Origin {
        request: spec.key.clone(),
        part: part.name.clone(),
        priority: spec.priority,
        duration: spec.duration,
        preemptible: spec.preemptible,
        alternative: choice.map(|choice| choice.number),
        shape: part.shape.clone(),
        // A new pool may take over all of a shape's names. The shape then stays local, and fits no
        // agent.
        split: Some(split(&part.shape, pool))
            .filter(|split| !split.local.is_empty())
            .unwrap_or_else(|| Split::all_local(part.shape.clone())),
    };
    spec.parts.iter().map(origin).map(Arc::new).collect()
}

#[cfg(feature = "save")]
impl Requests {
    pub(crate) fn vacancies(&self) -> Vacancies {
        self.records.vacancies()
    }

    /// Rebuilds the table from a save. Returns `None` if a slot is used twice, or a member has a
    /// key twice.
    pub(crate) fn restore(contents: Contents<RequestRecord>) -> Option<Self> {
        let mut records: Arena<RequestIx, RequestRecord> = Arena::restore(contents)?;
        let mut by_member = SideTable::<_, List<_>>::default();
        for request in records.oldest_first() {
            let list = by_member.entry(records[request].member);
            list.push(request, &mut records, |record| &mut record.link);
        }
        let slots = records
            .iter()
            .filter(|(_, record)| record.is_first())
            .map(|(request, _)| request);
        let keys = NameIndex::of(
            records.iter().filter(|(_, it)| it.is_first()).count(),
            slots,
            |request| (records[request].member, &records[request].spec.key),
        )?;
        let undated = records.iter().filter(|(_, record)| record.since.is_none());
        Some(Self {
            deferred: records
                .iter()
                .filter_map(|(request, it)| it.deferral(request))
                .collect(),
            undated: undated.map(|(request, _)| request).collect(),
            records,
            keys,
            by_member,
        })
    }
}
