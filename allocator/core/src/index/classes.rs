//! Classes let requests with equal demands share one search.
//!
//! Requests whose next batches are equal form a class. One that has found no place is *parked*,
//! with all its requests, until an agent that could serve it wakes.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::Index;
use super::amounts::Outline;
use super::batch::Batch;
use super::catalog::Catalog;
use super::lineup::CohortIx;
use crate::state::State;
use crate::store::{Arena, NameIndex, SlotMap, Trim};
use crate::value::{AgentIx, Handle, Name, slot_type};

slot_type!(ClassIx);

#[derive(Clone, Debug, Default)]
pub(crate) struct Classes {
    records: Arena<ClassIx, Class>,
    by_batch: NameIndex<ClassIx>,
    /// The classes that each cohort can serve, with the outline that wakes each. Those that any
    /// agent can serve are under `None`.
    by_cohort: SlotMap<Option<CohortIx>, SlotMap<ClassIx, Outline>>,
    /// The classes that a member waits for, and that are not parked.
    open: Vec<ClassIx>,
    parked: usize,
    /// How many demands of the classes ask for each scalar.
    asked: BTreeMap<Name, usize>,
    /// Rises whenever an agent changes in more than what it has free.
    agents_edition: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Class {
    pub(crate) batch: Batch,
    /// A lower bound on what any one of its tasks needs.
    pub(crate) outline: Outline,
    /// What an agent must have free for the class to be worth waking.
    wakes_for: Outline,
    /// The index of a demand that had too few places even by itself, when the class was last
    /// parked.
    short: Option<u8>,
    /// Cohorts that between them have every agent that passes its constraints. It is empty if any
    /// agent might pass.
    pub(crate) cohorts: SmallVec<[CohortIx; 2]>,
    /// Cohorts that keep the attributes of its topology indexed.
    anchors: SmallVec<[CohortIx; 2]>,
    pub(crate) prospect: Prospect,
    /// The agents that had a place for one of its tasks when it was parked. For a gang of 4, these
    /// might be two agents with one place each.
    pub(crate) leads: Vec<AgentIx>,
    /// An upper bound on the places that the `leads` have now.
    pub(crate) places_at_leads: u64,
    /// An edition of the agents, and whether the class fitted the idle cluster in that edition.
    fits_idle: Option<(u64, bool)>,
    requests: usize,
    /// How many members wait for it.
    queues: usize,
    /// Its index in [`Classes::open`], while it is there.
    open_at: Option<u32>,
}

/// Where a class may find a place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prospect {
    Anywhere,
    Parked,
    /// Only at its leads and on the awake agents. This holds only during the given round.
    WokenIn(u64),
}

impl Classes {
    #[inline]
    pub(crate) fn open(&self) -> &[ClassIx] {
        &self.open
    }

    /// A handle that tells the class from a later one in the same slot.
    #[inline]
    pub(crate) fn handle(&self, class: ClassIx) -> Handle<ClassIx> {
        self.records.handle(class)
    }

    /// Makes the class search all agents again.
    pub(super) fn reopen(&mut self, class: ClassIx) {
        self.set_prospect(class, Prospect::Anywhere);
    }

    #[inline]
    pub(super) fn follow_agents(&mut self) {
        self.agents_edition += 1;
    }

    /// Whether the class fits the idle cluster, or `None` if that has not been worked out since an
    /// agent changed.
    pub(crate) fn fits_idle_cluster(&self, class: ClassIx) -> Option<bool> {
        let (edition, fits) = self[class].fits_idle?;
        (edition == self.agents_edition).then_some(fits)
    }

    pub(crate) fn note_fits_idle_cluster(&mut self, class: ClassIx, fits: bool) {
        // With an owner and a topology, the answer depends on where the owner's tasks are. That
        // changes during a cycle, so it is not kept.
        if self[class].batch.owner.is_none() || self[class].batch.topology().is_none() {
            self.records[class].fits_idle = Some((self.agents_edition, fits));
        }
    }

    pub(super) fn asked(&self) -> &BTreeMap<Name, usize> {
        &self.asked
    }

    /// Counts [`asked`](Self::asked) from scratch, for the audit. A rebuilt index cannot serve for
    /// that, since it may have other classes.
    pub(super) fn count_asked(&self) -> BTreeMap<Name, usize> {
        let mut asked = BTreeMap::new();
        for name in self.iter().flat_map(|(_, class)| scalars_of(&class.batch)) {
            *asked.entry(name.clone()).or_default() += 1;
        }
        asked
    }

    pub(super) fn any_parked(&self) -> bool {
        self.parked > 0
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (ClassIx, &Class)> {
        self.records.iter()
    }

    /// Parks a class for which the whole cluster has only `places`, too few for its batch. All of
    /// them are on the `leads`.
    pub(crate) fn park(&mut self, class: ClassIx, leads: Vec<AgentIx>, places: u64) {
        let record = &mut self.records[class];
        (record.leads, record.places_at_leads) = (leads, places);
        self.set_prospect(class, Prospect::Parked);
    }

    /// Parks a class with parts or a topology. If one demand is `short` of places by itself, only
    /// room for that demand will wake the class.
    pub(crate) fn park_shaped(&mut self, class: ClassIx, short: Option<usize>, catalog: &Catalog) {
        let record = &mut self.records[class];
        let short = short.map(|demand| demand as u8);
        if std::mem::replace(&mut record.short, short) != short {
            record.draw_outlines(catalog);
            for home in record.homes() {
                self.by_cohort
                    .entry(home)
                    .or_default()
                    .insert(class, record.wakes_for);
            }
        }
        self.park(class, Vec::new(), 0);
    }

    pub(crate) fn take_leads(&mut self, class: ClassIx) -> Vec<AgentIx> {
        self.set_prospect(class, Prospect::Anywhere);
        std::mem::take(&mut self.records[class].leads)
    }

    /// Wakes the classes that the awake agents of `cohort` may serve. `most` covers what they have
    /// free.
    pub(super) fn wake(&mut self, cohort: Option<CohortIx>, most: &Outline, round: u64) {
        let Some(served) = self.by_cohort.get_mut(&cohort).map(std::mem::take) else {
            return;
        };
        for (&class, _) in served.iter().filter(|(_, outline)| most.covers(outline)) {
            if self.records[class].prospect == Prospect::Parked {
                self.set_prospect(class, Prospect::WokenIn(round));
            }
        }
        self.by_cohort.insert(cohort, served);
    }

    /// Parks the classes that were woken in `round` but need more than `most`, which covers what
    /// any awake agent has free.
    pub(super) fn park_uncovered(&mut self, most: &Outline, round: u64) {
        for at in (0..self.open.len()).rev() {
            let class = self.open[at];
            let record = &self.records[self.open[at]];
            if record.prospect == Prospect::WokenIn(round) && !most.covers(&record.wakes_for) {
                self.set_prospect(class, Prospect::Parked);
            }
        }
    }

    /// Works out all outlines again, after their columns have changed.
    pub(super) fn redraw_outlines(&mut self, catalog: &Catalog) {
        for (&class, outline) in self.by_cohort.values_mut().flatten() {
            let record = &mut self.records[class];
            record.draw_outlines(catalog);
            *outline = record.wakes_for;
        }
    }

    /// Counts a member that has begun, or ceased, to wait for `class`.
    pub(super) fn count_queue(&mut self, class: ClassIx, change: isize) {
        let queues = &mut self.records[class].queues;
        *queues = queues.wrapping_add_signed(change);
        self.relist(class);
    }

    fn set_prospect(&mut self, class: ClassIx, prospect: Prospect) {
        let old = std::mem::replace(&mut self.records[class].prospect, prospect);
        self.parked += usize::from(prospect == Prospect::Parked);
        self.parked -= usize::from(old == Prospect::Parked);
        self.relist(class);
    }

    fn relist(&mut self, class: ClassIx) {
        let record = &mut self.records[class];
        match (
            record.open_at,
            record.queues > 0 && record.prospect != Prospect::Parked,
        ) {
            (None, true) => {
                record.open_at = Some(self.open.len() as u32);
                self.open.push(class);
            }
            (Some(at), false) => {
                record.open_at = None;
                self.open.swap_remove(at as usize);
                if let Some(&moved) = self.open.get(at as usize) {
                    self.records[moved].open_at = Some(at);
                }
            }
            _ => {}
        }
    }
}

impl std::ops::Index<ClassIx> for Classes {
    type Output = Class;

    #[inline]
    fn index(&self, class: ClassIx) -> &Class {
        &self.records[class]
    }
}

impl Class {
    /// Whether one of its tasks may fit resources with this outline.
    #[inline]
    pub(crate) fn fits_in(&self, outline: &Outline) -> bool {
        outline.covers(&self.outline)
    }

    fn draw_outlines(&mut self, catalog: &Catalog) {
        let outlines = self.batch.tasks().map(|(shape, _)| catalog.outline(shape));
        let short = self
            .short
            .and_then(|demand| outlines.clone().nth(demand.into()));
        self.outline = outlines.reduce(Outline::intersection).unwrap_or_default();
        self.wakes_for = short.unwrap_or(self.outline);
    }

    /// The keys of [`Classes::by_cohort`] that it is under.
    fn homes(&self) -> impl Iterator<Item = Option<CohortIx>> {
        let anywhere = self.cohorts.is_empty().then_some(None);
        self.cohorts.iter().copied().map(Some).chain(anywhere)
    }
}

impl Index {
    /// Finds or creates the class of `batch`, and keeps it until a matching
    /// [`release_class`](Self::release_class).
    pub(super) fn retain_class(&mut self, state: &State, batch: Batch) -> ClassIx {
        let is_equal = |class| self.classes[class].batch == batch;
        let known = self.classes.by_batch.find(&batch, is_equal);
        let class = known.unwrap_or_else(|| self.add_class(state, batch));
        self.classes.records[class].requests += 1;
        class
    }

    pub(super) fn release_class(&mut self, class: ClassIx) {
        let classes = &mut self.classes;
        for demand in &classes[class].batch.demands {
            let [_, own @ ..] = demand.selectors;
            own.into_iter()
                .for_each(|selector| self.selectors.release(selector));
        }
        classes.records[class].requests -= 1;
        if classes[class].requests > 0 {
            return;
        }
        classes.set_prospect(class, Prospect::Anywhere);
        let gone = classes.records.remove(class);
        classes.by_batch.remove(&gone.batch, class);
        for name in scalars_of(&gone.batch) {
            match classes.asked.get_mut(name) {
                Some(count @ 2..) => *count -= 1,
                _ => drop(classes.asked.remove(name)),
            }
        }

        for home in gone.homes() {
            let served = classes.by_cohort.entry(home).or_default();
            served.remove(&class);
            served.trim();
            if served.is_empty() {
                classes.by_cohort.remove(&home);
            }
        }
        classes.by_cohort.trim();

        if classes.open.capacity() > 4 * classes.records.len() {
            classes.open.trim();
        }
        gone.cohorts
            .iter()
            .chain(&gone.anchors)
            .for_each(|&cohort| self.lineup.release_cohort(cohort));
    }

    fn add_class(&mut self, state: &State, batch: Batch) -> ClassIx {
        // Parts may have constraints of their own, so only those that they share narrow the agents
        // down.
        let shared = if batch.demands.len() == 1 { 3 } else { 2 };
        let constraints = batch.demands[0].selectors[..shared].iter().flatten();
        let constraints = constraints.map(|&selector| self.selectors.constraints(selector));
        let topology = batch.topology().into_iter();
        let attributes = topology
            .flat_map(|topology| topology.narrowing().into_iter().chain(topology.required()));
        for name in scalars_of(&batch) {
            *self.classes.asked.entry(name.clone()).or_default() += 1;
        }
        let mut class = Class {
            outline: Outline::default(),
            wakes_for: Outline::default(),
            short: None,
            anchors: attributes
                .map(|attribute| self.lineup.retain_attribute(attribute, &state.agents))
                .collect(),
            cohorts: self.lineup.retain_cohorts(constraints, &state.agents),
            batch,
            prospect: Prospect::Anywhere,
            leads: Vec::new(),
            places_at_leads: 0,
            fits_idle: None,
            requests: 0,
            queues: 0,
            open_at: None,
        };
        class.draw_outlines(&self.catalog);
        let Classes {
            records,
            by_batch,
            by_cohort,
            ..
        } = &mut self.classes;
        let slot = records.insert(class).slot;
        by_batch.insert(&records[slot].batch, slot);
        for home in records[slot].homes() {
            by_cohort
                .entry(home)
                .or_default()
                .insert(slot, records[slot].wakes_for);
        }
        slot
    }
}

fn scalars_of(batch: &Batch) -> impl Iterator<Item = &Name> {
    batch
        .tasks()
        .flat_map(|(shape, _)| shape.scalar_sums())
        .map(|(name, _)| name)
}
