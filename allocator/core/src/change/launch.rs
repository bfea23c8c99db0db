//! Accepting offers exactly as they are filled.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::Cluster;
use crate::spec::{Accept, Fill, LaunchedTask, RequestIx};
use crate::state::MemberIx;
use crate::value::limits::{MAX_ACCEPTS_PER_CALL, MAX_TASKS_PER_LAUNCH};
use crate::value::{
    Error, ErrorKind, Handle, Key, OfferId, OfferIx, Result, Time, bail, ensure_at_most,
};

/// What the offers of one call have for one request.
struct Offered<'a> {
    member: MemberIx,
    key: &'a Key,
    /// How many tasks are offered for each part.
    tasks: BTreeMap<usize, u64>,
    gang_size: u64,
}

impl Cluster {
    /// Launches the offers' fills. `names(i)` yields endless keys for the tasks of the offer
    /// `ids[i]`.
    pub(crate) fn launch<N: Iterator<Item = Key>>(
        &mut self,
        ids: &[OfferId],
        names: impl Fn(usize) -> N,
        now: Time,
    ) -> Result<Vec<LaunchedTask>> {
        let offers = self.resolve_filled(ids)?;
        if !self.is_following() {
            self.check_gangs(&offers)?;
        }

        let mut accepts = Vec::with_capacity(ids.len());
        for (at, &id) in ids.iter().enumerate() {
            let fills = self.state.offers[id.0.slot].details.fills().iter();
            let each = fills.flat_map(|fill| (0..fill.count).map(move |_| fill));
            let tasks = each.zip(names(at)).map(|(fill, key)| fill.task(key));
            let accept = Accept::new().launch_all(tasks);
            accepts.push((id, accept.refuse_rest(Duration::ZERO)));
        }
        let launched = self.accept_all(accepts, "offers", now)?;

        let state = &self.state;
        let tasks = ids.iter().zip(&launched).flat_map(|(&offer, launched)| {
            let tasks = launched.tasks().iter();
            tasks.map(move |task| state.describe_launched(task.0.slot, offer))
        });
        Ok(tasks.collect())
    }

    /// Finds the offers, and checks that each is named once and says what to launch.
    fn resolve_filled(&self, ids: &[OfferId]) -> Result<BTreeSet<OfferIx>> {
        ensure_at_most(ids.len(), MAX_ACCEPTS_PER_CALL, "offers in one call")?;
        let mut offers = BTreeSet::new();
        let mut count_tasks = |id: OfferId| {
            let offer = self.state.offers.resolve(id)?;
            if !offers.insert(offer) {
                bail!(UnknownOffer, "{id} is named twice");
            }
            match self.state.offers[offer].details.fills() {
                [] => bail!(
                    InvalidArgument,
                    "a plain offer fills no request, so it says nothing to launch; name its tasks in an accept, or add the framework with on_request"
                ),
                fills => Ok(fills.iter().map(Fill::count).sum::<u64>()),
            }
        };
        let mut tasks = 0_usize;
        for (at, &id) in ids.iter().enumerate() {
            let more = count_tasks(id).map_err(|error| error.in_item("offers", at))?;
            tasks = tasks.saturating_add(more.try_into().unwrap_or(usize::MAX));
        }
        ensure_at_most(tasks, MAX_TASKS_PER_LAUNCH, "tasks in one launch")?;
        Ok(offers)
    }

    /// Refuses offers that would start only part of a gang.
    fn check_gangs(&self, offers: &BTreeSet<OfferIx>) -> Result<()> {
        let mut requests = BTreeMap::new();
        for offer in offers.iter().map(|&offer| &self.state.offers[offer]) {
            for fill in offer.details.fills() {
                let named = requests.entry(fill.handle).or_insert_with(|| Offered {
                    member: offer.member,
                    key: fill.request(),
                    tasks: BTreeMap::new(),
                    gang_size: 0,
                });
                *named.tasks.entry(fill.part.into()).or_default() += fill.count;
                named.gang_size = named.gang_size.max(fill.gang_size().unwrap_or(0));
            }
        }
        for (&request, named) in &requests {
            let why = match (
                self.left_out(request, named, offers),
                self.shortfall(request, named),
            ) {
                (0, 0) => continue,
                (0, short) => format!(
                    "the offers are short of {short} of its tasks; wait until those are offered, or decline these"
                ),
                (left_out, _) => format!("the call leaves out {left_out} of its offers"),
            };
            let message = format!("request {:?} is a gang, and {why}", named.key);
            return Err(Error::new(ErrorKind::IncompleteGang, message));
        }
        Ok(())
    }

    /// How many offers the call leaves out, though they hold tasks that the request's gang starts
    /// with.
    fn left_out(
        &self,
        request: Handle<RequestIx>,
        named: &Offered<'_>,
        offers: &BTreeSet<OfferIx>,
    ) -> usize {
        // The usual calls need no look at the subscription's other offers.
        let has_none = self.state.requests.slot(request).is_some_and(|request| {
            (named.gang_size == 0 && !self.state.requests[request].spec.is_gang())
                || self.index.queues.on_offer(request) == named.tasks.values().sum::<u64>()
        });
        if has_none {
            return 0;
        }
        let is_of_gang = |fill: &Fill| fill.handle == request && fill.in_gang > 0;
        (self.state.offers.of_member(named.member))
            .filter(|offer| !offers.contains(offer))
            .filter(|&offer| (self.state.offers[offer].details.fills().iter()).any(is_of_gang))
            .count()
    }

    /// How many more tasks the gang needs to start. If it has been withdrawn or replaced since, it
    /// needs as many as were offered together.
    fn shortfall(&self, request: Handle<RequestIx>, named: &Offered<'_>) -> u64 {
        let requests = &self.state.requests;
        let Some(request) = (requests.slot(request)).filter(|&it| requests[it].spec.count() > 0)
        else {
            return named.gang_size.saturating_sub(named.tasks.values().sum());
        };
        let short = |part| {
            let needed = self.index.not_launched(&self.state, request, part);
            needed.saturating_sub(named.tasks.get(&part).copied().unwrap_or(0))
        };
        (0..requests[request].spec.parts.len()).map(short).sum()
    }
}
