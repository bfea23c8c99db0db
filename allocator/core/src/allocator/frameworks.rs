use super::facade::Allocator;
use crate::change::Cluster;
use crate::spec::{Framework, Request, TaskRef};
use crate::value::{FrameworkId, FrameworkIx, Key, Result, Role};

/// # Frameworks
impl Allocator {
    /// Adds an active framework.
    ///
    /// ```
    /// # use offerwheel::*;
    /// let mut allocator = Allocator::default();
    /// let linux = Constraints::any_of([[Constraint::equals("os", "linux")]])?;
    /// let web = Framework::new("web")
    ///     .role("eng".parse()?)
    ///     .subscribe(Subscription::new("ops".parse()?).constraints(linux))
    ///     .capability(Capability::Revocable);
    /// let web = allocator.add_framework(web)?;
    /// assert_eq!(allocator.framework(web).unwrap().roles().count(), 2);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If its name is taken, empty or too long.
    pub fn add_framework(&mut self, framework: Framework) -> Result<FrameworkId> {
        self.change(|cluster| cluster.add_framework(framework))
    }

    /// Replaces everything about a framework but whether it is active.
    ///
    /// In a role that it drops, its offers, filters and requests end; its tasks stay and keep
    /// counting there. In a role that it unsuppresses, its filters end.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// let ops: Role = "ops".parse()?;
    /// let spec = allocator.framework(web).unwrap().spec();
    /// allocator.update_framework(web, spec.unsubscribe(&eng).role(ops.clone()))?;
    /// assert!(allocator.framework(web).unwrap().roles().eq([&ops]));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the name differs.
    pub fn update_framework(&mut self, framework: FrameworkId, update: Framework) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.update_framework(framework, update)
        })
    }

    /// Removes a framework with its offers, filters and requests, and gives the tasks released.
    ///
    /// See [`stats`](Self::stats) for an example.
    pub fn remove_framework(&mut self, framework: FrameworkId) -> Result<Vec<TaskRef>> {
        self.with_framework(framework, |cluster, framework| {
            Ok(cluster.remove_framework(framework))
        })
    }

    /// Lets a framework have offers again.
    ///
    /// See [`deactivate_framework`](Self::deactivate_framework) for an example.
    pub fn activate_framework(&mut self, framework: FrameworkId) -> Result<()> {
        self.set_framework_active(framework, true)
    }

    /// Rescinds a framework's offers, ends its filters, and offers it no more. Its tasks and
    /// requests stay.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// allocator.deactivate_framework(web)?;
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.offers().count(), 0);
    ///
    /// allocator.activate_framework(web)?;
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.offers().count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn deactivate_framework(&mut self, framework: FrameworkId) -> Result<()> {
        self.set_framework_active(framework, false)
    }

    /// Stops new offers to a framework in all its roles, until it is revived.
    ///
    /// See [`revive`](Self::revive) for an example.
    pub fn suppress(&mut self, framework: FrameworkId) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.suppress(framework, None)
        })
    }

    /// Like [`suppress`](Self::suppress), for these roles only.
    ///
    /// See [`revive`](Self::revive) for an example.
    ///
    /// # Errors
    /// If it does not subscribe to one of them.
    pub fn suppress_roles(&mut self, framework: FrameworkId, roles: &[Role]) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.suppress(framework, Some(roles))
        })
    }

    /// Ends all of a framework's filters, and unsuppresses it.
    ///
    /// The filters, their timers and their memory are gone when this returns.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// allocator.suppress(web)?;
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.offers().count(), 0);
    ///
    /// allocator.revive(web)?;
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.offers().count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn revive(&mut self, framework: FrameworkId) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.revive(framework, None)
        })
    }

    /// Like [`revive`](Self::revive), for these roles only.
    ///
    /// See [`revive`](Self::revive) for an example.
    ///
    /// # Errors
    /// If it does not subscribe to one of them.
    pub fn revive_roles(&mut self, framework: FrameworkId, roles: &[Role]) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.revive(framework, Some(roles))
        })
    }

    /// Sets how many tasks of one shape a framework wants in `role`, in place of any request with
    /// the same key. Asking for more ends the subscription's filters.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// // `agent` has eight gpus, and the framework `jobs` makes requests in the role `ml`.
    /// allocator.request(jobs, &ml, Request::new("train", "gpus:3".parse()?, 5))?;
    /// allocator.allocate(Time::ZERO);
    ///
    /// // Two of the five tasks fit, and the others go on waiting.
    /// let Some(Event::Offer(offer)) = allocator.poll_event() else { panic!("no offer") };
    /// assert_eq!(offer.fills()[0].count(), 2);
    /// assert_eq!(offer.resources(), &"gpus:6".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the framework is not [`on_request`](Framework::on_request) or does not subscribe to the
    /// role, or if the shape is empty or reserved to a role that it cannot use.
    pub fn request(&mut self, framework: FrameworkId, role: &Role, request: Request) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.request(cluster.state().subscription(framework, role)?, request)
        })
    }

    /// Sets a request's count to 0, if there is such a request. Its offers stay outstanding.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// // `agent` has eight gpus, and the framework `jobs` makes requests in the role `ml`.
    /// allocator.request(jobs, &ml, Request::new("train", "gpus:1".parse()?, 5))?;
    /// assert_eq!(allocator.find_request(jobs, &ml, "train").unwrap().count(), 5);
    ///
    /// allocator.withdraw(jobs, &ml, "train")?;
    /// assert_eq!(allocator.requests().count(), 0);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the framework does not subscribe to the role.
    pub fn withdraw(
        &mut self,
        framework: FrameworkId,
        role: &Role,
        request: impl Into<Key>,
    ) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.withdraw(
                cluster.state().subscription(framework, role)?,
                &request.into(),
            );
            Ok(())
        })
    }

    fn set_framework_active(&mut self, framework: FrameworkId, active: bool) -> Result<()> {
        self.with_framework(framework, |cluster, framework| {
            cluster.set_framework_active(framework, active);
            Ok(())
        })
    }

    fn with_framework<T>(
        &mut self,
        id: FrameworkId,
        call: impl FnOnce(&mut Cluster, FrameworkIx) -> Result<T>,
    ) -> Result<T> {
        self.change(|cluster| {
            cluster
                .state()
                .frameworks
                .resolve(id)
                .and_then(|framework| call(cluster, framework))
        })
    }
}
