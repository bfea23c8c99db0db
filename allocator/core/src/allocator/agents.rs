use std::time::Duration;

use super::facade::Allocator;
use crate::change::Cluster;
use crate::spec::{Agent, AgentUpdate, Answer, RunningTask, TaskRef, Window};
use crate::value::{AgentId, AgentIx, FrameworkId, Operation, Result, TaskId, Time};

/// # Agents
impl Allocator {
    /// Adds an active agent, with the tasks already running on it. Their ids are those of
    /// [`AgentView::tasks`](crate::AgentView::tasks), in order.
    ///
    /// It costs the same however many agents, frameworks and roles there are.
    ///
    /// ```
    /// # use offerwheel::*;
    /// let mut allocator = Allocator::default();
    /// let machine = Agent::new("a1", "cpus:64;gpus:8".parse()?).attributes("rack:r1".parse()?);
    /// let id = allocator.add_agent(machine)?;
    ///
    /// let agent = allocator.agent(id).expect("it was added");
    /// assert_eq!(agent.attributes().get("rack"), Some("r1"));
    /// assert_eq!(agent.free(), "cpus:64;gpus:8".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the name is taken, the tasks exceed the agent or name an unknown framework, or a
    /// resource has another value type than it has in the cluster.
    pub fn add_agent(&mut self, agent: Agent) -> Result<AgentId> {
        self.change(|cluster| cluster.add_agent(agent))
    }

    /// Changes an agent. New resources rescind its offers, and new attributes end its filters.
    /// Its tasks stay, even above the new total.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// allocator.update_agent(agent, AgentUpdate::new().resources("cpus:8".parse()?))?;
    /// assert_eq!(allocator.agent(agent).unwrap().total(), &"cpus:8".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If a task holds a reservation or a volume that the new total lacks, or a resource has
    /// another value type than it has in the cluster.
    pub fn update_agent(&mut self, agent: AgentId, update: AgentUpdate) -> Result<()> {
        self.change(|cluster| cluster.update_agent(cluster.state().agents.resolve(agent)?, update))
    }

    /// Removes an agent with its offers and filters, and gives the tasks that went with it.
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
    /// let lost = allocator.remove_agent(agent)?;
    /// assert_eq!(lost[0].id(), task);
    /// assert!(matches!(allocator.poll_event(), Some(Event::TaskEnded(_))));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn remove_agent(&mut self, agent: AgentId) -> Result<Vec<TaskRef>> {
        self.with_agent(agent, Cluster::remove_agent)
    }

    /// Lets an agent be offered again.
    ///
    /// See [`deactivate_agent`](Self::deactivate_agent) for an example.
    pub fn activate_agent(&mut self, agent: AgentId) -> Result<()> {
        self.with_agent(agent, |cluster, agent| {
            cluster.set_agent_active(agent, true);
        })
    }

    /// Rescinds an agent's offers and makes no more. Its tasks stay, and it still counts in shares.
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
    /// allocator.deactivate_agent(agent)?;
    /// let Some(Event::Rescind(rescind)) = allocator.poll_event() else { panic!("no rescind") };
    /// assert_eq!(rescind.offer(), offer.id());
    ///
    /// allocator.activate_agent(agent)?;
    /// allocator.allocate(Time::ZERO);
    /// assert_eq!(allocator.offers().count(), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn deactivate_agent(&mut self, agent: AgentId) -> Result<()> {
        self.with_agent(agent, |cluster, agent| {
            cluster.set_agent_active(agent, false);
        })
    }

    /// Adds a task that is already running on an agent. If it needs what is on offer, the agent's
    /// offers are rescinded.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// // `agent` has eight gpus, and the framework `jobs` makes requests in the role `ml`.
    /// let task = Task::new("train", "gpus:2".parse()?);
    /// let id = allocator.add_task(agent, RunningTask::new(jobs, ml, task))?;
    ///
    /// assert_eq!(allocator.task(id).unwrap().devices().get("gpus"), ["0", "1"]);
    /// assert_eq!(allocator.agent(agent).unwrap().free(), "gpus:6".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If the task is empty, or exceeds what the agent's other tasks leave.
    pub fn add_task(&mut self, agent: AgentId, task: RunningTask) -> Result<TaskId> {
        self.change(|cluster| cluster.add_task(cluster.state().agents.resolve(agent)?, task))
    }

    /// Reserves, or makes volumes of, an agent's free resources. This is the operator's call: it
    /// may name any role, and ignores quota.
    ///
    /// ```
    /// # use offerwheel::*;
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// # let eng: Role = "eng".parse()?;
    /// # let web = allocator.add_framework(Framework::new("web").role(eng.clone()))?;
    /// // `agent` has four cpus, and the framework `web` takes plain offers in the role `eng`.
    /// let cpu = Resource::scalar("cpus", Amount::from_units(1)).reserved(Reservation::new(eng));
    /// allocator.operate(agent, &[Operation::Reserve(Resources::from_items([cpu])?)])?;
    /// assert_eq!(allocator.agent(agent).unwrap().total(), &"cpus:3;cpus(eng):1".parse()?);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// If any of the operations cannot be carried out, in which case none is.
    pub fn operate(&mut self, agent: AgentId, operations: &[Operation]) -> Result<()> {
        self.change(|cluster| cluster.operate(cluster.state().agents.resolve(agent)?, operations))
    }

    /// Announces that an agent will be down. Its offers are rescinded, earlier answers are
    /// forgotten, and cycles send an [`InverseOffer`](crate::InverseOffer) to each framework that
    /// holds anything there.
    ///
    /// ```
    /// # use {offerwheel::*, std::time::Duration};
    /// # let mut allocator = Allocator::default();
    /// # let agent = allocator.add_agent(Agent::new("a1", "gpus:8".parse()?))?;
    /// # let ml: Role = "ml".parse()?;
    /// # let jobs = allocator.add_framework(Framework::new("jobs").role(ml.clone()).on_request(true))?;
    /// # let task = RunningTask::new(jobs, ml.clone(), Task::new("train", "gpus:8".parse()?));
    /// # let task = allocator.add_task(agent, task)?;
    /// // `task` holds all eight gpus of `agent`, for the framework `jobs` in the role `ml`.
    /// let window = Window::new(Time::from_secs(3600)).lasting(Duration::from_secs(600));
    /// allocator.set_maintenance(agent, window)?;
    /// allocator.allocate(Time::ZERO);
    /// let Some(Event::InverseOffer(plea)) = allocator.poll_event() else { panic!("not asked") };
    /// assert_eq!(plea.window(), window);
    ///
    /// allocator.answer_inverse_offer(agent, jobs, Answer::Accept, Duration::ZERO, Time::ZERO)?;
    /// assert!(allocator.agent(agent).unwrap().answers().eq([(jobs, Answer::Accept)]));
    /// allocator.clear_maintenance(agent)?;
    /// # Ok::<(), Error>(())
    /// ```
    pub fn set_maintenance(&mut self, agent: AgentId, window: Window) -> Result<()> {
        self.with_agent(agent, |cluster, agent| {
            cluster.set_window(agent, Some(window));
        })
    }

    /// Ends an agent's maintenance window, and rescinds its offers and inverse offers.
    ///
    /// See [`set_maintenance`](Self::set_maintenance) for an example.
    pub fn clear_maintenance(&mut self, agent: AgentId) -> Result<()> {
        self.with_agent(agent, |cluster, agent| cluster.set_window(agent, None))
    }

    /// Records a framework's answer for [the operator to read](crate::AgentView::answers), and
    /// does not ask it again for `refuse`.
    ///
    /// See [`set_maintenance`](Self::set_maintenance) for an example.
    ///
    /// # Errors
    /// If no inverse offer is outstanding for the pair.
    pub fn answer_inverse_offer(
        &mut self,
        agent: AgentId,
        framework: FrameworkId,
        answer: Answer,
        refuse: Duration,
        now: Time,
    ) -> Result<()> {
        self.change(|cluster| {
            let agent = cluster.state().agents.resolve(agent)?;
            let framework = cluster.state().frameworks.resolve(framework)?;
            cluster.answer_inverse_offer(agent, framework, answer, refuse, now)
        })
    }

    fn with_agent<T>(
        &mut self,
        id: AgentId,
        call: impl FnOnce(&mut Cluster, AgentIx) -> T,
    ) -> Result<T> {
        self.change(|cluster| {
            cluster
                .state()
                .agents
                .resolve(id)
                .map(|agent| call(cluster, agent))
        })
    }
}
