use super::facade::Allocator;
use crate::audit::AuditError;
use crate::spec::{Counters, Offer, Stats};
use crate::state::Timer;
use crate::value::{AgentId, FrameworkId, Key, OfferId, Role, TaskId, Time};
#[cfg(feature = "json")]
use crate::view::listing;
use crate::view::{AgentView, FilterView, FrameworkView, RequestView, RoleView, TaskView};

/// # Reading the state back
///
/// Lists come in no particular order, but in the same one after the same calls.
impl Allocator {
    /// How many of each thing are live. It counts nothing, so it is cheap.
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
    /// assert_eq!(allocator.stats().tasks, 1);
    /// assert!(allocator.audit().is_ok());
    ///
    /// allocator.remove_framework(jobs)?;
    /// allocator.remove_agent(agent)?;
    /// assert_eq!(allocator.stats(), Stats::default());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn stats(&self) -> Stats {
        self.cluster().read().stats()
    }

    /// Totals since the start.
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
    /// allocator.decline(offer.id(), Duration::from_secs(5), Time::ZERO)?;
    /// allocator.revive(web)?;
    ///
    /// assert_eq!(allocator.counters().offers, 1);
    /// assert_eq!(allocator.counters().filters_ended(FilterEnd::Revived), 1);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn counters(&self) -> Counters {
        self.cluster().state().counters()
    }

    /// Rebuilds every index from the facts, and reports the first figure that differs from the one
    /// that was kept. It visits everything, so it is for tests.
    ///
    /// See [`stats`](Self::stats) for an example.
    pub fn audit(&self) -> Result<(), AuditError> {
        self.cluster().audit()
    }

    /// The agent with this name.
    ///
    /// ```
    /// # use offerwheel::*;
    /// let mut allocator = Allocator::default();
    /// let first = allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// assert_eq!(allocator.find_agent("a1"), Some(first));
    /// assert_eq!(AgentId::from_bits(first.to_bits()), Some(first));
    ///
    /// // A name can be used again, but an id never is.
    /// allocator.remove_agent(first)?;
    /// allocator.add_agent(Agent::new("a1", "cpus:4".parse()?))?;
    /// assert!(allocator.agent(first).is_none());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn find_agent(&self, name: &str) -> Option<AgentId> {
        let agents = &self.cluster().state().agents;
        agents.find(name).map(|agent| agents.id(agent))
    }

    /// The framework with this name.
    ///
    /// See [`find_agent`](Self::find_agent) for an example.
    pub fn find_framework(&self, name: &str) -> Option<FrameworkId> {
        let frameworks = &self.cluster().state().frameworks;
        frameworks
            .find(name)
            .map(|framework| frameworks.id(framework))
    }

    /// One agent, unless it has been removed.
    ///
    /// See [`add_agent`](Self::add_agent) for an example.
    pub fn agent(&self, id: AgentId) -> Option<AgentView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .agents
            .slot(id)
            .map(|slot| AgentView { cluster, slot })
    }

    /// All agents.
    ///
    /// See [`add_agent`](Self::add_agent) for an example.
    pub fn agents(&self) -> impl Iterator<Item = AgentView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .agents
            .iter()
            .map(move |(slot, _)| AgentView { cluster, slot })
    }

    /// One framework, unless it has been removed.
    ///
    /// See [`add_framework`](Self::add_framework) for an example.
    pub fn framework(&self, id: FrameworkId) -> Option<FrameworkView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .frameworks
            .slot(id)
            .map(|slot| FrameworkView { cluster, slot })
    }

    /// All frameworks.
    ///
    /// See [`add_framework`](Self::add_framework) for an example.
    pub fn frameworks(&self) -> impl Iterator<Item = FrameworkView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .frameworks
            .iter()
            .map(move |slot| FrameworkView { cluster, slot })
    }

    /// One role, if it or a descendant has a member, weight, quota, reservation or past use.
    ///
    /// See [`set_weight`](Self::set_weight) for an example.
    pub fn role(&self, role: &Role) -> Option<RoleView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .roles
            .find(role)
            .map(|slot| RoleView { cluster, slot })
    }

    /// All roles.
    ///
    /// See [`set_weight`](Self::set_weight) for an example.
    pub fn roles(&self) -> impl Iterator<Item = RoleView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .roles
            .iter()
            .map(move |(slot, _)| RoleView { cluster, slot })
    }

    /// One offer, if it is outstanding.
    ///
    /// See [`allocate`](Self::allocate) for an example.
    pub fn offer(&self, id: OfferId) -> Option<Offer> {
        let cluster = self.cluster().read();
        cluster
            .state
            .offers
            .slot(id.0)
            .map(|offer| cluster.state.describe_offer(offer))
    }

    /// All outstanding offers, polled or not.
    ///
    /// See [`allocate`](Self::allocate) for an example.
    pub fn offers(&self) -> impl Iterator<Item = Offer> {
        let cluster = self.cluster().read();
        cluster
            .state
            .offers
            .iter()
            .map(|(offer, _)| cluster.state.describe_offer(offer))
    }

    /// The framework's outstanding offers and inverse offers, in no order.
    #[cfg(feature = "json")]
    pub(crate) fn outstanding(&self, id: FrameworkId) -> (Vec<Offer>, Vec<crate::InverseOffer>) {
        let state = self.cluster().state();
        let Some(framework) = state.frameworks.slot(id) else {
            return Default::default();
        };
        let members = state.frameworks.members_of(framework).into_iter();
        let offers = members.flat_map(|member| state.offers.of_member(member));
        let asked = state.maintenance.asked_of(framework);
        (
            offers.map(|offer| state.describe_offer(offer)).collect(),
            asked
                .map(|notice| state.describe_inverse_offer(notice))
                .collect(),
        )
    }

    /// Up to `limit` things of one kind, of those that have to do with all that are named, and with
    /// none but the `visible` frameworks.
    #[cfg(feature = "json")]
    pub(crate) fn page(
        &self,
        kind: listing::ListKind,
        (framework, role, agent): (Option<FrameworkId>, Option<&Role>, Option<AgentId>),
        visible: Option<Vec<FrameworkId>>,
        after: Option<&listing::PageCursor>,
        limit: usize,
    ) -> crate::Result<listing::Page<'_>> {
        let cluster = self.cluster().read();
        let state = self.cluster().state();
        let framework = framework
            .map(|id| state.frameworks.resolve(id))
            .transpose()?;
        let agent = agent.map(|id| state.agents.resolve(id)).transpose()?;
        let mut selection = listing::Selection::new(state, framework, role, agent);
        if let Some(visible) = visible {
            selection = selection.among(visible.iter().map(|id| id.0.slot).collect());
        }
        let listing = listing::PageSearch {
            cluster,
            selection,
            kind,
            after,
            limit,
        };
        Ok(listing.page())
    }

    /// One task, unless it has ended.
    ///
    /// See [`add_task`](Self::add_task) for an example.
    pub fn task(&self, id: TaskId) -> Option<TaskView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .tasks
            .slot(id.0)
            .map(|slot| TaskView { cluster, slot })
    }

    /// All tasks.
    ///
    /// See [`add_task`](Self::add_task) for an example.
    pub fn tasks(&self) -> impl Iterator<Item = TaskView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .tasks
            .iter()
            .map(move |(slot, _)| TaskView { cluster, slot })
    }

    /// The subscription's request with this key, while it wants tasks or has some on offer.
    ///
    /// See [`withdraw`](Self::withdraw) for an example.
    pub fn find_request(
        &self,
        framework: FrameworkId,
        role: &Role,
        request: impl Into<Key>,
    ) -> Option<RequestView<'_>> {
        let cluster = self.cluster().read();
        let member = cluster
            .state
            .subscription(cluster.state.frameworks.slot(framework)?, role);
        let slot = cluster.state.requests.find(member.ok()?, &request.into())?;
        Some(RequestView { cluster, slot })
    }

    /// All requests.
    ///
    /// See [`withdraw`](Self::withdraw) for an example.
    pub fn requests(&self) -> impl Iterator<Item = RequestView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .requests
            .iter()
            .filter(|(_, record)| record.is_first())
            .map(move |(slot, _)| RequestView { cluster, slot })
    }

    /// All offer filters.
    ///
    /// See [`decline`](Self::decline) for an example.
    pub fn filters(&self) -> impl Iterator<Item = FilterView<'_>> {
        let cluster = self.cluster().read();
        cluster
            .state
            .timers
            .iter()
            .filter_map(move |(_, end, timer)| match timer {
                Timer::Filter(filter) => Some(FilterView {
                    cluster,
                    slot: (filter, Time::from_millis(end)),
                }),
                _ => None,
            })
    }
}
