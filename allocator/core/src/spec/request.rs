use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::alternative::Alternative;
use super::topology::{Spread, Topology};
use crate::value::limits::{MAX_ALTERNATIVES, MAX_GANG_SIZE, MAX_PARTS};
use crate::value::{
    Constraints, DeviceChoice, DeviceChoices, Key, Names, Resources, Result, Span, Split, Time,
    bail, ensure_at_most, slot_type,
};

slot_type!(RequestIx);

/// The tasks that a subscription wants. See [`Allocator::request`](crate::Allocator::request).
///
/// See [`Allocator::request`](crate::Allocator::request) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Request {
    pub(crate) key: Key,
    /// A request without parts has one that has no name.
    pub(crate) parts: SmallVec<[Part; 1]>,
    pub(crate) constraints: Constraints,
    pub(crate) devices: DeviceChoices,
    pub(crate) alternatives: Vec<Alternative>,
    pub(crate) gang: bool,
    pub(crate) hold: Option<bool>,
    pub(crate) preemptible: bool,
    pub(crate) may_preempt: bool,
    pub(crate) priority: i32,
    pub(crate) min_count: Option<u64>,
    pub(crate) tolerates: Names,
    pub(crate) topology: Option<Arc<Topology>>,
    pub(crate) duration: Option<Span>,
    pub(crate) not_before: Option<Time>,
}

impl Request {
    /// Asks for `count` tasks that each need `one_task`, matched exactly, reservations included.
    ///
    /// The count includes tasks that are on offer, but not those accepted; 0 withdraws. `key`
    /// names the request within its subscription.
    pub fn new(key: impl Into<Key>, one_task: Resources, count: u64) -> Self {
        Self::of_parts(key, [Part::with_name(None, one_task, count)])
    }

    /// Asks for a gang of tasks in several shapes, such as a launcher and its workers.
    ///
    /// ```
    /// # use offerwheel::{Part, Request};
    /// let launcher = Part::new("launcher", "cpus:2".parse()?, 1);
    /// let workers = Part::new("workers", "cpus:8;gpus:8".parse()?, 16).min_count(4);
    /// let job = Request::of_parts("train", [launcher, workers]).within("rack");
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn of_parts(key: impl Into<Key>, parts: impl IntoIterator<Item = Part>) -> Self {
        Self {
            key: key.into(),
            parts: parts.into_iter().take(MAX_PARTS + 1).collect(),
            constraints: Constraints::default(),
            devices: DeviceChoices::ANY,
            alternatives: Vec::new(),
            gang: false,
            hold: None,
            preemptible: true,
            may_preempt: true,
            priority: 0,
            min_count: None,
            tolerates: Names::default(),
            topology: None,
            duration: None,
            not_before: None,
        }
    }

    /// The agents that it will take, on top of the subscription's constraints.
    pub fn constraints(self, constraints: Constraints) -> Self {
        Self {
            constraints,
            ..self
        }
    }

    /// Whether all its tasks must be offered in one cycle, or none.
    ///
    /// They come as one offer for each agent, and one of those can be rescinded like any other,
    /// so count them against [`Fill::gang_size`](crate::Fill::gang_size) and launch them with
    /// [`launch`](crate::Allocator::launch).
    pub fn gang(self, gang: bool) -> Self {
        Self { gang, ..self }
    }

    /// Whether it books a start when its turn comes and it does not fit. What comes free is then
    /// kept for that start. By default it does so once it has waited for
    /// [`hold_after`](crate::Config::hold_after).
    pub fn hold(self, hold: bool) -> Self {
        Self {
            hold: Some(hold),
            ..self
        }
    }

    /// Whether [`reclaim`](crate::Allocator::reclaim) may name its tasks, as it may by default. If
    /// not, it is offered nothing of a guarantee that another role lends.
    pub fn preemptible(self, preemptible: bool) -> Self {
        Self {
            preemptible,
            ..self
        }
    }

    /// Whether [`reclaim`](crate::Allocator::reclaim) may name victims for it, as it may by
    /// default.
    ///
    /// ```
    /// # use offerwheel::Request;
    /// let sweep = Request::new("sweep", "gpus:1".parse()?, 5000).may_preempt(false);
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn may_preempt(self, may_preempt: bool) -> Self {
        Self {
            may_preempt,
            ..self
        }
    }

    /// The longest that one of its tasks is expected to run. Without one, that is guessed from its
    /// subscription's past runs. The allocator ends none.
    ///
    /// A [hold](Self::hold) lets tasks run that will have ended by its start. A task with a
    /// duration is also not placed where it would run into a maintenance window.
    ///
    /// ```
    /// # use {offerwheel::Request, std::time::Duration};
    /// let hour = Duration::from_secs(3600);
    /// let job = Request::new("train", "gpus:8".parse()?, 4).gang(true).hold(true).duration(hour);
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn duration(self, duration: Duration) -> Self {
        Self {
            duration: Some(duration.into()),
            ..self
        }
    }

    /// It is not served before `time`. With [`hold`](Self::hold) it books that time at once, and
    /// until then only tasks whose [`duration`](Self::duration) ends in time run on its places.
    ///
    /// A hold is for the tasks that start together, so make it a [`gang`](Self::gang) to book them
    /// all.
    ///
    /// ```
    /// # use {offerwheel::{Request, Time}, std::time::Duration};
    /// let day = Duration::from_secs(86_400);
    /// let course = Request::new("course", "gpus:8".parse()?, 2).gang(true).duration(day);
    /// let next_week = course.not_before(Time::ZERO + 7 * day).hold(true);
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn not_before(self, time: Time) -> Self {
        Self {
            not_before: Some(time),
            ..self
        }
    }

    /// A subscription's requests go highest first. Among equals a broken gang is first, tasks
    /// beyond a [`min_count`](Self::min_count) are last, and the oldest lead. It is 0 by default,
    /// and never moves one subscription ahead of another.
    pub fn priority(self, priority: i32) -> Self {
        Self { priority, ..self }
    }

    /// Makes it an elastic gang, which starts once this many tasks fit and then grows task by task.
    /// Its running tasks count towards that. A request with parts has this on each [`Part`]
    /// instead.
    pub fn min_count(self, min_count: u64) -> Self {
        Self {
            min_count: Some(min_count),
            ..self
        }
    }

    /// The [taints](crate::Agent::taints) that it tolerates, on top of its framework's.
    pub fn tolerates(self, taints: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            tolerates: Names::new(taints),
            ..self
        }
    }

    /// Which [devices](crate::Agent::devices) of one name its tasks will take. By default any will
    /// do.
    ///
    /// ```
    /// # use offerwheel::{DeviceChoice, Request};
    /// let linked = DeviceChoice::new().same("island");
    /// let job = Request::new("train", "gpus:4".parse()?, 1).devices("gpus", linked);
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn devices(self, name: &str, choice: DeviceChoice) -> Self {
        Self {
            devices: self.devices.with(name, choice),
            ..self
        }
    }

    /// Keeps all its tasks on agents with one value of `attribute`, such as one rack. Of the
    /// domains that fit, it takes the tightest.
    pub fn within(self, attribute: &str) -> Self {
        self.with_topology(|topology| topology.within = Some(attribute.into()))
    }

    /// As [`within`](Self::within) for the first of `attributes` with which it fits now, and
    /// otherwise in as few domains as it can. List the narrowest first, such as rack and then row.
    pub fn near(self, attributes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with_topology(|topology| {
            topology.near = attributes.into_iter().map(Into::into).collect();
        })
    }

    /// Has each task go to the domain that has the fewest of them.
    pub fn spread(self, spread: Spread) -> Self {
        self.with_topology(|topology| topology.spread = Some(spread))
    }

    /// Ways to serve it, of which the first that can be served now is used. A gang uses one for all
    /// its tasks, and a hold books the one that starts first.
    /// [`Fill::alternative`](crate::Fill::alternative) tells which.
    ///
    /// ```
    /// # use offerwheel::{Alternative, Constraint, Request};
    /// let new = Alternative::new().constraints(Constraint::equals("model", "new").into());
    /// let twice_as_many = Alternative::new().resources("gpus:8".parse()?);
    /// let job = Request::new("train", "gpus:4".parse()?, 2).gang(true).alternatives([new, twice_as_many]);
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    pub fn alternatives(self, alternatives: impl IntoIterator<Item = Alternative>) -> Self {
        Self {
            alternatives: alternatives
                .into_iter()
                .take(MAX_ALTERNATIVES + 1)
                .collect(),
            ..self
        }
    }

    fn with_topology(mut self, change: impl FnOnce(&mut Topology)) -> Self {
        change(Arc::make_mut(self.topology.get_or_insert_default()));
        self.topology
            .take_if(|topology| **topology == Topology::default());
        self
    }
}

impl Request {
    /// What a task of its first part needs.
    #[inline]
    pub(crate) fn shape(&self) -> &Resources {
        &self.parts[0].shape
    }

    #[inline]
    pub(crate) fn count(&self) -> u64 {
        self.parts
            .iter()
            .fold(0, |sum, part| sum.saturating_add(part.count))
    }

    #[inline]
    pub(crate) fn has_parts(&self) -> bool {
        self.parts[0].name.is_some()
    }

    #[inline]
    pub(crate) fn devices_of<'a>(&'a self, part: &'a Part) -> &'a DeviceChoices {
        if part.devices.is_empty() {
            &self.devices
        } else {
            &part.devices
        }
    }

    #[inline]
    pub(crate) fn is_gang(&self) -> bool {
        self.gang || self.has_parts() || self.min_count.is_some()
    }

    /// Whether its tasks are all alike, and those that it has placed do not affect where the next
    /// go.
    #[inline]
    pub(crate) fn is_plain(&self) -> bool {
        !self.has_parts() && self.min_count.is_none() && self.topology.is_none()
    }

    /// Whether the tasks that it has placed affect its turn, or where the next go.
    #[inline]
    pub(crate) fn heeds_its_tasks(&self) -> bool {
        self.gang || !self.is_plain()
    }

    /// Whether it has the same parts and shapes as `other`, and so can keep that one's place in the
    /// queue.
    pub(crate) fn has_shapes_of(&self, other: &Self) -> bool {
        let [own, other] =
            [self, other].map(|request| request.parts.iter().map(|part| (&part.name, &part.shape)));
        own.eq(other)
    }

    /// The request with one of its alternatives in force, and no others.
    pub(crate) fn with_alternative(&self, alternative: &Alternative) -> Self {
        let Alternative {
            shape,
            constraints,
            devices,
            duration,
        } = alternative.clone();
        let mut request = self.clone().alternatives([]);
        request.constraints = constraints.unwrap_or(request.constraints);
        request.devices = devices.unwrap_or(request.devices);
        request.duration = duration.or(request.duration);
        if let Some((part, shape)) = request.parts.first_mut().zip(shape) {
            part.shape = shape;
        }
        request
    }

    /// Checks what [`with_alternative`](Self::with_alternative) relies on.
    pub(crate) fn check_alternatives(&self) -> Result<()> {
        ensure_at_most(
            self.alternatives.len(),
            MAX_ALTERNATIVES,
            "alternatives of a request",
        )?;
        let has_parts = self.parts.iter().any(|part| part.name.is_some());
        if has_parts && self.alternatives.iter().any(|it| it.shape.is_some()) {
            bail!(
                InvalidArgument,
                "request {:?} has parts, so an alternative cannot give resources",
                self.key
            );
        }
        Ok(())
    }

    pub(crate) fn check(&self) -> Result<()> {
        let key = &self.key;
        key.check()?;
        ensure_at_most(self.parts.len(), MAX_PARTS, "parts in a request")?;
        if self.parts.is_empty() {
            bail!(InvalidArgument, "request {key:?} has no parts");
        }
        for (at, part) in self.parts.iter().enumerate() {
            part.name.iter().try_for_each(Key::check)?;
            part.devices.check(std::iter::once(&part.shape))?;
            if let Some(name) = &part.name
                && self.parts[..at]
                    .iter()
                    .any(|earlier| earlier.name == part.name)
            {
                bail!(
                    InvalidArgument,
                    "request {key:?} has the part {name:?} twice"
                );
            }
            match &part.name {
                _ if !part.shape.is_empty() => {}
                None => bail!(InvalidResources, "request {key:?} has no resources"),
                Some(name) => bail!(
                    InvalidResources,
                    "part {name:?} of request {key:?} has no resources"
                ),
            }
        }
        match self.min_count {
            Some(0) => bail!(
                InvalidArgument,
                "the min_count of request {key:?} must be at least 1"
            ),
            Some(_) if self.has_parts() => bail!(
                InvalidArgument,
                "request {key:?} has parts, so min_count goes on each of those"
            ),
            _ => {}
        }
        self.duration.into_iter().try_for_each(Span::check)?;
        self.devices
            .check(self.parts.iter().map(|part| &part.shape))?;
        self.tolerates.check("toleration")?;
        self.topology
            .iter()
            .try_for_each(|topology| topology.check())
    }

    pub(crate) fn check_size(&self) -> Result<()> {
        if self.is_gang() && self.count() > MAX_GANG_SIZE {
            bail!(
                LimitExceeded,
                "too many tasks in gang {:?}: the limit is {MAX_GANG_SIZE}",
                self.key
            );
        }
        Ok(())
    }
}

/// The tasks of one shape in a gang of [several](Request::of_parts).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Part {
    pub(crate) name: Option<Key>,
    pub(crate) shape: Resources,
    pub(crate) count: u64,
    pub(crate) min_count: Option<u64>,
    pub(crate) constraints: Constraints,
    pub(crate) devices: DeviceChoices,
}

impl Part {
    /// `count` tasks that each need `one_task`, under a name that no other part of the request has.
    pub fn new(name: impl Into<Key>, one_task: Resources, count: u64) -> Self {
        Self::with_name(Some(name.into()), one_task, count)
    }

    /// The gang starts once this many of the part's tasks fit. The others follow one by one.
    pub fn min_count(self, min_count: u64) -> Self {
        Self {
            min_count: Some(min_count),
            ..self
        }
    }

    /// The agents that it will take, on top of the request's constraints.
    pub fn constraints(self, constraints: Constraints) -> Self {
        Self {
            constraints,
            ..self
        }
    }

    /// Chooses devices as [`Request::devices`] does. The part then ignores the request's choices.
    pub fn devices(self, name: &str, choice: DeviceChoice) -> Self {
        Self {
            devices: self.devices.with(name, choice),
            ..self
        }
    }

    fn with_name(name: Option<Key>, shape: Resources, count: u64) -> Self {
        Self {
            name,
            shape,
            count,
            min_count: None,
            constraints: Constraints::default(),
            devices: DeviceChoices::ANY,
        }
    }
}

/// What a task is, or would be, launched for. The fills and tasks of one part share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Origin {
    pub(crate) request: Key,
    pub(crate) part: Option<Key>,
    pub(crate) priority: i32,
    pub(crate) duration: Option<Span>,
    pub(crate) preemptible: bool,
    pub(crate) alternative: Option<u8>,
    pub(crate) shape: Resources,
    /// The same shape, divided into what comes from the agent and what from the pool.
    pub(crate) split: Split,
}
