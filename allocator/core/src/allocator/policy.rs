use super::facade::Allocator;
use crate::spec::{Policy, Quota, Recovery};
use crate::value::{Quantities, Result, Role, Time};

/// # Policy
impl Allocator {
    /// Sets what a role's share is divided by when it is compared with its siblings'. The default
    /// is 1.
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
    /// assert_eq!(allocator.role(&ml).unwrap().share(), 1.0);
    /// allocator.set_weight(&ml, 4.0)?;
    /// assert_eq!(allocator.role(&ml).unwrap().share(), 0.25);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the weight is not between [`MIN_WEIGHT`](crate::limits::MIN_WEIGHT) and
    /// [`MAX_WEIGHT`](crate::limits::MAX_WEIGHT).
    pub fn set_weight(&mut self, role: &Role, weight: f64) -> Result<()> {
        self.change(|cluster| cluster.set_weight(role, weight))
    }

    /// Replaces a role's whole quota. If it now consumes more than a limit, its subtree's offers
    /// are rescinded; tasks stay.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// allocator.set_quota(&eng, Quota::new().limits("cpus:3".parse()?))?;
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.offers().next().unwrap().resources(), &"cpus:3".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If some role's limit would lie below what it or its children are guaranteed, the role is
    /// `*`, or a name is not a scalar in this cluster.
    pub fn set_quota(&mut self, role: &Role, quota: Quota) -> Result<()> {
        self.change(|cluster| cluster.set_quota(role, quota))
    }

    /// Replaces all weights, tiers and quota at once, so that no order of changes has to be found
    /// in which each is valid. Offers are rescinded under each role that is now over a limit.
    ///
    /// ```
    /// # use offerwheel::*;
    /// let mut allocator = Allocator::default();
    /// let prod: Role = "prod".parse()?;
    /// let policy = Policy::new()
    ///     .tier(prod.clone(), 1)
    ///     .quota(prod.clone(), Quota::new().guarantees("gpus:16".parse()?))
    ///     .weight("research".parse()?, 2.0);
    /// allocator.set_policy(policy)?;
    /// assert_eq!(allocator.role(&prod).unwrap().guarantees(), "gpus:16".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`set_weight`](Self::set_weight) and [`set_quota`](Self::set_quota), for the policy
    /// as a whole.
    pub fn set_policy(&mut self, policy: Policy) -> Result<()> {
        self.change(|cluster| cluster.set_policy(policy))
    }

    /// Replaces the amounts that belong to no agent, such as licences.
    ///
    /// Tasks and requests name them among their resources. They count in shares and quota, holds
    /// book them, and reclaim can free them. A pool that shrinks below its use ends no task, but
    /// the offers that have some of it are rescinded.
    ///
    /// ```
    /// # use offerwheel::*;
    /// let mut allocator = Allocator::default();
    /// allocator.set_pool("licence:4".parse()?)?;
    /// allocator.add_agent(Agent::new("a1", "cpus:64".parse()?))?;
    /// let cad: Role = "cad".parse()?;
    /// let jobs = allocator.add_framework(Framework::new("jobs").role(cad.clone()).on_request(true))?;
    /// allocator.request(jobs, &cad, Request::new("solve", "cpus:1;licence:1".parse()?, 9))?;
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.pool_used(), "licence:4".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If an agent has one of the names, or one is not a scalar in this cluster.
    pub fn set_pool(&mut self, pool: Quantities) -> Result<()> {
        self.change(|cluster| cluster.set_pool(pool))
    }

    /// What [`set_pool`](Self::set_pool) has set.
    pub fn pool(&self) -> &Quantities {
        &self.cluster().state().pool
    }

    /// What tasks and offers hold of each name in the [pool](Self::set_pool).
    pub fn pool_used(&self) -> Quantities {
        let index = self.cluster().read().index;
        let used = |name| {
            index
                .catalog
                .column(name)
                .map_or(0, |it| index.ledger.pool_used(it))
        };
        let all = self
            .pool()
            .entries()
            .map(|(name, _)| (name.clone(), used(name)));
        Quantities::from_sorted(all.filter(|&(_, used)| used > 0))
    }

    /// After a restart, holds offers back until enough agents have been added again.
    ///
    /// An offer decided on a partial view of who runs what cannot be taken back once it is
    /// accepted. Requests always wait. Plain offers wait only while there is a guarantee, a limit,
    /// a pool or a hold.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// // `agent` has eight gpus, and the framework `jobs` makes requests in the role `ml`.
    /// allocator.recover(Recovery::new(2), Time::ZERO)?;
    /// allocator.request(jobs, &ml, Request::new("train", "gpus:8".parse()?, 1))?;
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.offers().count(), 0);
    ///
    /// allocator.add_agent(Agent::new("a2", "gpus:8".parse()?))?;
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.offers().count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the fraction is not between 0 and 1.
    pub fn recover(&mut self, recovery: Recovery, now: Time) -> Result<()> {
        self.change(|cluster| cluster.recover(recovery, now))
    }
}
