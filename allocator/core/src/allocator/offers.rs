use std::time::Duration;

use super::facade::Allocator;
use crate::spec::{Accept, Launched, LaunchedTask, TaskRef, task_names};
use crate::value::limits::MAX_ACCEPTS_PER_CALL;
use crate::value::{Key, OfferId, Resources, Result, TaskId, Time};

/// # Answering offers
impl Allocator {
    /// Gives an offer back, and sets a filter so that the subscription is not offered the same,
    /// or less, on that agent for `refuse`.
    ///
    /// Zero sets no filter, and the longest is [365 days](crate::limits::MAX_REFUSAL). A filter
    /// always lasts for at least one cycle.
    ///
    /// ```
    /// # use {offerwheel::*, std::time::Duration};
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// allocator.allocate(Time::ZERO);
    /// let Some(Event::Offer(offer)) = allocator.poll_event() else { panic!("no offer") };
    /// allocator.decline(offer.id(), Duration::from_secs(30), Time::ZERO)?;
    /// assert_eq!(allocator.filters().next().unwrap().ends(), Time::from_secs(30));
    ///
    /// allocator.allocate(Time::from_secs(29));
    /// assert!(allocator.poll_event().is_none());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the offer has been answered or rescinded.
    pub fn decline(&mut self, offer: OfferId, refuse: Duration, now: Time) -> Result<()> {
        self.change(|cluster| {
            let offer = cluster.state().offers.resolve(offer)?;
            cluster.decline(offer, refuse, now);
            Ok(())
        })
    }

    /// Accepts offers exactly as they are [filled](crate::Offer::fills), all or none, and names
    /// their tasks. Those come back in the order of the offers and their fills, and have their
    /// requests' duration, priority and other terms.
    ///
    /// ```
    /// # use offerwheel::*;
    /// let mut allocator = Allocator::default();
    /// allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// allocator.add_agent(Agent::new("a2", "gpus:8".parse()?))?;
    /// let ml: Role = "ml".parse()?;
    /// let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// allocator.request(jobs, &ml, Request::new("train", "gpus:8".parse()?, 2).gang(true))?;
    /// allocator.allocate(Time::ZERO);
    /// let offers = Vec::from_iter(allocator.offers().map(|offer| offer.id()));
    ///
    /// let half = allocator.launch([offers[0]], Time::ZERO);
    /// assert_eq!(half.unwrap_err().kind(), ErrorKind::IncompleteGang);
    /// assert_eq!(allocator.launch(offers, Time::ZERO)?.len(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// [`IncompleteGang`](crate::ErrorKind::IncompleteGang) if the offers would start only part of
    /// a gang. Also if one is plain, is named twice, or has been answered or rescinded. The offers
    /// that were outstanding then still are.
    pub fn launch(
        &mut self,
        offers: impl IntoIterator<Item = OfferId>,
        now: Time,
    ) -> Result<Vec<LaunchedTask>> {
        let offers = Vec::from_iter(offers.into_iter().take(MAX_ACCEPTS_PER_CALL + 1));
        self.launch_named(&offers, |at| task_names(offers[at].0.stamp.get()), now)
    }

    /// Like [`launch`](Self::launch), where `names(i)` yields the keys for the tasks of
    /// `offers[i]`.
    pub(crate) fn launch_named<N: Iterator<Item = Key>>(
        &mut self,
        offers: &[OfferId],
        names: impl Fn(usize) -> N,
        now: Time,
    ) -> Result<Vec<LaunchedTask>> {
        // A loop that launches whatever each cycle offered must not keep asking for another.
        if offers.is_empty() {
            return Ok(Vec::new());
        }
        self.change(|cluster| cluster.launch(offers, names, now))
    }

    /// Turns parts of an offer into tasks, and declines the rest.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// allocator.allocate(Time::ZERO);
    /// let Some(Event::Offer(offer)) = allocator.poll_event() else { panic!("no offer") };
    ///
    /// let task = Task::new("frontend", "cpus:1".parse()?).preemptible(false);
    /// let launched = allocator.accept(offer.id(), Accept::new().launch(task), Time::ZERO)?;
    /// assert_eq!(launched.tasks().len(), 1);
    /// assert_eq!(allocator.agent(agent).unwrap().free(), "cpus:3".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the offer has been answered or rescinded, a task is empty or exceeds it, or an operation
    /// is invalid or would break a limit. An offer that was outstanding then still is.
    pub fn accept(&mut self, offer: OfferId, accept: Accept, now: Time) -> Result<Launched> {
        self.change(|cluster| cluster.accept(cluster.state().offers.resolve(offer)?, accept, now))
    }

    /// [Accepts](Self::accept) all of several offers or none. It takes the tasks that it is given,
    /// even if they are only part of a gang, which [`launch`](Self::launch) never does.
    ///
    /// # Errors
    /// The first that one of the accepts would give, or if an offer is named twice. The offers that
    /// were outstanding then still are.
    pub fn accept_all(
        &mut self,
        accepts: impl IntoIterator<Item = (OfferId, Accept)>,
        now: Time,
    ) -> Result<Vec<Launched>> {
        let accepts = accepts.into_iter().take(MAX_ACCEPTS_PER_CALL + 1).collect();
        self.change(|cluster| cluster.accept_all(accepts, "accepts", now))
    }

    /// Changes what a running task holds to `resources`, whole or not at all.
    ///
    /// It grows only by what a new task of its role could have: nothing that is on offer, beyond
    /// its quota, or booked for a start before its expected end. It stays on its devices, and gets
    /// further ones only like those. [`TaskView::devices`](crate::TaskView::devices) tells which.
    ///
    /// ```
    /// # use offerwheel::*;
    /// let mut allocator = Allocator::default();
    /// let jobs = allocator.add_framework(Framework::new("jobs"))?;
    /// let agent = allocator.add_agent(Agent::new("a1", "cpus:8;mem:64".parse()?))?;
    /// let task = Task::new("serve", "cpus:2;mem:32".parse()?);
    /// let task = allocator.add_task(agent, RunningTask::new(jobs, "web".parse()?, task))?;
    ///
    /// allocator.resize(task, "cpus:4;mem:16".parse()?)?;
    /// assert!(allocator.resize(task, "cpus:16;mem:8".parse()?).is_err());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the task has ended, cannot have what it grows by, or would gain or lose a shared volume.
    pub fn resize(&mut self, task: TaskId, resources: Resources) -> Result<()> {
        self.change(|cluster| cluster.resize(cluster.state().tasks.resolve(task)?, &resources))
    }

    /// Frees what a task holds, once it has ended.
    ///
    /// This is taken to be its owner's own report, and makes no event. A task that was ending is
    /// the exception, since anyone may have stopped it: its owner gets a
    /// [`TaskEnded`](crate::Event::TaskEnded).
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// # let task = RunningTask::new(jobs, ml.clone(), Task::new("train", "gpus:8".parse()?));
    /// # let task = allocator.add_task(agent, task)?;
    /// // `task` holds all eight gpus of `agent`, for the framework `jobs` in the role `ml`.
    /// allocator.release(task)?;
    /// assert_eq!(allocator.agent(agent).unwrap().free(), "gpus:8".parse()?);
    /// assert!(allocator.release(task).unwrap_err().kind().is_stale());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If it has been released, or has gone with its agent or framework.
    pub fn release(&mut self, task: TaskId) -> Result<TaskRef> {
        self.change(|cluster| {
            cluster
                .state()
                .tasks
                .resolve(task)
                .map(|task| cluster.finish(task))
        })
    }
}
