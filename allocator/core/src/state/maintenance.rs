use std::collections::{BTreeMap, BTreeSet};

use offerwheel_timer::TimerId;

use super::timers::{OtherTimer, Timer, Timers, audit_timers};
use crate::audit::{Audit, audit_eq};
use crate::spec::{Answer, Window};
use crate::store::{SlotMap, Trim};
use crate::value::{AgentIx, FrameworkIx, Slot, Time};

/// Maintenance windows, and how far each framework on such an agent has been asked to leave.
#[derive(Clone, Debug, Default)]
pub(crate) struct Maintenance {
    /// This is a hash map, since every offer looks its agent up while any agent has a window.
    sites: SlotMap<AgentIx, Outage>,
    /// The agents on which each framework is a tenant.
    by_framework: BTreeSet<(FrameworkIx, AgentIx)>,
    /// Agents where an inverse offer may have become due.
    pending: BTreeSet<AgentIx>,
    unpolled: BTreeSet<(AgentIx, FrameworkIx)>,
    outstanding: usize,
    /// The ends of windows that no cycle has come to yet. They are not timers, which `stats`
    /// counts.
    ends: BTreeSet<(Time, AgentIx)>,
}

#[derive(Clone, Debug)]
struct Outage {
    window: Window,
    tenants: BTreeMap<FrameworkIx, Tenant>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Tenant {
    pub(crate) asked: bool,
    pub(crate) filter: Option<TimerId>,
    pub(crate) answer: Option<Answer>,
}

/// An inverse offer that the caller has to be told about.
pub(crate) type InverseNotice = (AgentIx, FrameworkIx, Window);

impl Maintenance {
    #[inline]
    pub(crate) fn is_unused(&self) -> bool {
        self.sites.is_empty()
    }

    #[inline]
    pub(crate) fn outstanding(&self) -> usize {
        self.outstanding
    }

    pub(crate) fn window(&self, agent: AgentIx) -> Option<Window> {
        self.sites.get(&agent).map(|site| site.window)
    }

    #[inline]
    pub(crate) fn next_end(&self) -> Option<Time> {
        self.ends.first().map(|&(end, _)| end)
    }

    /// Takes the next agent whose window has ended by `now`.
    #[inline]
    pub(crate) fn pop_ended(&mut self, now: Time) -> Option<AgentIx> {
        self.next_end().filter(|&end| end <= now)?;
        self.ends.pop_first().map(|(_, agent)| agent)
    }

    pub(crate) fn answers(&self, agent: AgentIx) -> impl Iterator<Item = (FrameworkIx, Answer)> {
        let tenants = self
            .sites
            .get(&agent)
            .into_iter()
            .flat_map(|site| &site.tenants);
        tenants.filter_map(|(&framework, tenant)| Some((framework, tenant.answer?)))
    }

    pub(crate) fn is_asked(&self, agent: AgentIx, framework: FrameworkIx) -> bool {
        self.sites
            .get(&agent)
            .and_then(|site| site.tenants.get(&framework))
            .is_some_and(|tenant| tenant.asked)
    }

    /// Replaces the agent's window and forgets all answers. Returns the polled inverse offers that
    /// this ends.
    pub(crate) fn set_window(
        &mut self,
        timers: &mut Timers,
        agent: AgentIx,
        window: Option<Window>,
    ) -> Vec<InverseNotice> {
        let tenants = self.tenants_of(agent).into_iter();
        let rescinded = tenants
            .filter_map(|framework| self.reset(timers, agent, framework, false))
            .collect();
        self.pending.remove(&agent);
        let end_of = |window: Option<Window>| Some((window?.end().time()?, agent));
        if let Some(old) = end_of(self.window(agent)) {
            self.ends.remove(&old);
        }
        self.ends.extend(end_of(window));
        match window {
            Some(window) => self.sites.insert(
                agent,
                Outage {
                    window,
                    tenants: BTreeMap::new(),
                },
            ),
            None => self.sites.remove(&agent),
        };
        self.sites.trim();
        self.recheck(agent);
        rescinded
    }

    /// Ends the framework's inverse offers and filters, and gives those that had been polled.
    pub(crate) fn end_of_framework(
        &mut self,
        timers: &mut Timers,
        framework: FrameworkIx,
        keep_answers: bool,
    ) -> Vec<InverseNotice> {
        let agents = self.agents_of(framework).into_iter();
        agents
            .filter_map(|agent| self.reset(timers, agent, framework, keep_answers))
            .collect()
    }

    pub(crate) fn unfilter_framework(&mut self, timers: &mut Timers, framework: FrameworkIx) {
        for agent in self.agents_of(framework) {
            self.unfilter(timers, agent, framework);
        }
    }

    pub(crate) fn unfilter_agent(&mut self, timers: &mut Timers, agent: AgentIx) {
        for framework in self.tenants_of(agent) {
            self.unfilter(timers, agent, framework);
        }
    }

    pub(crate) fn unfilter(&mut self, timers: &mut Timers, agent: AgentIx, framework: FrameworkIx) {
        if let Some(filter) = self.tenant(agent, framework).filter.take() {
            timers.cancel(filter);
            self.recheck(agent);
        }
    }

    pub(crate) fn set_filter(&mut self, agent: AgentIx, framework: FrameworkIx, filter: TimerId) {
        self.tenant(agent, framework).filter = Some(filter);
    }

    /// Notes that someone on `agent` may be due an inverse offer.
    #[inline]
    pub(crate) fn recheck(&mut self, agent: AgentIx) {
        if self.sites.contains_key(&agent) {
            self.pending.insert(agent);
        }
    }

    pub(crate) fn pop_pending(&mut self) -> Option<AgentIx> {
        self.pending.pop_first()
    }

    /// Makes an inverse offer, unless one is outstanding or filtered.
    pub(crate) fn ask(&mut self, agent: AgentIx, framework: FrameworkIx) {
        let tenant = self.tenant(agent, framework);
        if !tenant.asked && tenant.filter.is_none() {
            tenant.asked = true;
            self.outstanding += 1;
            self.by_framework.insert((framework, agent));
            self.unpolled.insert((agent, framework));
        }
    }

    /// Records the answer to an outstanding inverse offer.
    pub(crate) fn answer(&mut self, agent: AgentIx, framework: FrameworkIx, answer: Answer) {
        debug_assert!(
            self.is_asked(agent, framework),
            "only an outstanding inverse offer is answered"
        );
        let tenant = self.tenant(agent, framework);
        tenant.asked = false;
        tenant.answer = Some(answer);
        self.outstanding -= 1;
        self.unpolled.remove(&(agent, framework));
        self.recheck(agent);
    }

    pub(crate) fn poll(&mut self) -> Option<InverseNotice> {
        let (agent, framework) = self.unpolled.pop_first()?;
        Some((agent, framework, self.sites[&agent].window))
    }

    pub(crate) fn audit(&self, timers: &Timers) -> Audit {
        let tenants = || self.sites.values().flat_map(|site| site.tenants.values());
        audit_eq!(
            self.by_framework.len(),
            tenants().count(),
            "tenants of agents under maintenance"
        );
        audit_eq!(
            self.outstanding,
            tenants().filter(|tenant| tenant.asked).count(),
            "inverse offers"
        );
        let unpolled = self
            .unpolled
            .iter()
            .filter(|&&(agent, framework)| self.is_asked(agent, framework));
        audit_eq!(
            self.unpolled.len(),
            unpolled.count(),
            "inverse offers waiting to be polled"
        );
        let kept = tenants().filter_map(|tenant| tenant.filter);
        audit_timers(timers, kept, |timer| {
            matches!(timer, Timer::Other(OtherTimer::InverseFilter(_)))
        })
    }

    fn reset(
        &mut self,
        timers: &mut Timers,
        agent: AgentIx,
        framework: FrameworkIx,
        keep_answer: bool,
    ) -> Option<InverseNotice> {
        let site = self.sites.get_mut(&agent)?;
        let tenant = site.tenants.remove(&framework)?;
        if keep_answer && tenant.answer.is_some() {
            site.tenants.insert(
                framework,
                Tenant {
                    answer: tenant.answer,
                    ..Tenant::default()
                },
            );
        } else {
            self.by_framework.remove(&(framework, agent));
        }
        if let Some(filter) = tenant.filter {
            timers.cancel(filter);
        }
        self.outstanding -= usize::from(tenant.asked);
        let polled = tenant.asked && !self.unpolled.remove(&(agent, framework));
        polled.then_some((agent, framework, site.window))
    }

    fn tenant(&mut self, agent: AgentIx, framework: FrameworkIx) -> &mut Tenant {
        self.sites
            .get_mut(&agent)
            .expect("an agent with a window")
            .tenants
            .entry(framework)
            .or_default()
    }

    fn tenants_of(&self, agent: AgentIx) -> Vec<FrameworkIx> {
        self.sites
            .get(&agent)
            .map(|site| site.tenants.keys().copied().collect())
            .unwrap_or_default()
    }

    fn agents_of(&self, framework: FrameworkIx) -> Vec<AgentIx> {
        let from_first = self.by_framework.range((framework, AgentIx::from_key(0))..);
        from_first
            .take_while(|(owner, _)| *owner == framework)
            .map(|&(_, agent)| agent)
            .collect()
    }
}

#[cfg(feature = "json")]
impl Maintenance {
    /// The framework's outstanding inverse offers.
    pub(crate) fn asked_of(&self, framework: FrameworkIx) -> impl Iterator<Item = InverseNotice> {
        let agents = self.agents_of(framework).into_iter();
        let asked = agents.filter(move |&agent| self.is_asked(agent, framework));
        asked.map(move |agent| (agent, framework, self.sites[&agent].window))
    }
}

/// How far the cycles have come with one agent's window.
#[cfg(feature = "save")]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Progress {
    /// An inverse offer may have become due.
    pub(crate) is_pending: bool,
    /// The window has an end that no cycle has reached yet.
    pub(crate) awaits_end: bool,
}

#[cfg(feature = "save")]
impl Maintenance {
    /// All windows, in the order of their agents.
    pub(crate) fn windows(&self) -> Vec<(AgentIx, Window, Progress)> {
        let mut windows = Vec::from_iter(self.sites.iter().map(|(&agent, site)| {
            let end = site.window.end().time();
            let progress = Progress {
                is_pending: self.pending.contains(&agent),
                awaits_end: end.is_some_and(|end| self.ends.contains(&(end, agent))),
            };
            (agent, site.window, progress)
        }));
        windows.sort_unstable_by_key(|&(agent, ..)| agent);
        windows
    }

    /// The tenants of an agent that has a window, each with whether its inverse offer has yet to be
    /// polled.
    pub(crate) fn tenants(
        &self,
        agent: AgentIx,
    ) -> impl Iterator<Item = (FrameworkIx, &Tenant, bool)> {
        self.sites[&agent]
            .tenants
            .iter()
            .map(move |(&framework, tenant)| {
                (
                    framework,
                    tenant,
                    self.unpolled.contains(&(agent, framework)),
                )
            })
    }

    /// Adds a window from a save. Returns `None` if the agent has one already.
    pub(crate) fn restore_window(
        &mut self,
        agent: AgentIx,
        window: Window,
        progress: Progress,
    ) -> Option<()> {
        let end = window.end().time().filter(|_| progress.awaits_end);
        self.ends.extend(end.map(|end| (end, agent)));
        self.pending.extend(progress.is_pending.then_some(agent));
        let tenants = BTreeMap::new();
        self.sites
            .insert(agent, Outage { window, tenants })
            .is_none()
            .then_some(())
    }

    /// Adds a tenant from a save. Returns `None` if the agent has that tenant already.
    pub(crate) fn restore_tenant(
        &mut self,
        agent: AgentIx,
        framework: FrameworkIx,
        tenant: Tenant,
        is_unpolled: bool,
    ) -> Option<()> {
        self.outstanding += usize::from(tenant.asked);
        self.unpolled
            .extend(is_unpolled.then_some((agent, framework)));
        *self.tenant(agent, framework) = tenant;
        self.by_framework.insert((framework, agent)).then_some(())
    }
}
