//! Keeping a team's calls to the frameworks that it owns.

use super::{Session, agents, reports};
use crate::command::{Command, FrameworkCommand, Reply, Team};
use crate::value::bail;
use crate::{Framework, FrameworkId, Key, Result, Time};

impl Session {
    /// Whether all the framework's roles are the team's. A role that it has left counts for as long
    /// as it has tasks there.
    pub fn is_owned_by(&self, framework: FrameworkId, team: &Team) -> bool {
        let frameworks = &self.allocator.state().frameworks;
        frameworks.resolve(framework).is_ok_and(|slot| {
            let members = frameworks.members_of(slot);
            team.has_all(members.iter().map(|&member| &frameworks[member].role))
        })
    }

    pub(super) fn frameworks_of(&self, team: &Team) -> Vec<FrameworkId> {
        let all = self.allocator.frameworks().map(|view| view.id());
        all.filter(|&id| self.is_owned_by(id, team)).collect()
    }

    pub(crate) fn serve_team_command(
        &mut self,
        team: &Team,
        command: &Command,
        now: Time,
    ) -> Result<Reply> {
        self.check_owner(team, command)?;
        match command {
            Command::List(query) => self.list(query, Some(team), self.now.max(now)),
            Command::Maintenance { agent } => {
                let allocator = &self.allocator;
                let agent = agent.as_ref().map(|name| agents::find(allocator, name));
                let is_own = |framework| self.is_owned_by(framework, team);
                Ok(reports::maintenance(allocator, agent.transpose()?, is_own))
            }
            _ => self.serve_command(command, now),
        }
    }

    /// Checks that the team owns what the command names. An unknown name passes, so that the call
    /// fails as it would for anyone.
    fn check_owner(&self, team: &Team, command: &Command) -> Result<()> {
        let offer = |number| self.check_offer(team, number);
        match command {
            Command::AddFramework { name, spec }
            | Command::Framework(name, FrameworkCommand::Update(spec)) => {
                check_roles(team, spec)?;
                self.check_framework(team, name)
            }
            Command::Framework(name, _) => self.check_framework(team, name),
            Command::List(query) => {
                (query.framework.iter()).try_for_each(|name| self.check_framework(team, name))
            }
            Command::Decline { offer: number, .. } => offer(*number),
            Command::Accept(acceptance) => offer(acceptance.offer),
            Command::AcceptAll(all) => all.iter().try_for_each(|each| offer(each.offer)),
            Command::Launch(offers) => offers.iter().copied().try_for_each(offer),
            Command::Release(task)
            | Command::Resize(task, _)
            | Command::SetEnding(task, _)
            | Command::SetDuration(task, _) => self.check_task(team, task),

            // These are about the whole cluster. Whoever serves the team says which it may make.
            Command::Begin { .. }
            | Command::BeginOldRecording
            | Command::Configure(_)
            | Command::Config
            | Command::AddAgent(_)
            | Command::AddTask { .. }
            | Command::Agent(..)
            | Command::SetWeight(..)
            | Command::SetQuota(..)
            | Command::SetPolicy(_)
            | Command::SetPool(_)
            | Command::Pool
            | Command::Recover(_)
            | Command::Allocate
            | Command::SetPastUse(..)
            | Command::PastUse
            | Command::Reclaim { .. }
            | Command::Maintenance { .. }
            | Command::Stats => Ok(()),
        }
    }

    fn check_framework(&self, team: &Team, name: &str) -> Result<()> {
        if self.is_anothers(self.allocator.find_framework(name), team) {
            bail!(Forbidden, "framework {name:?} is not within {team}");
        }
        Ok(())
    }

    fn check_offer(&self, team: &Team, number: u64) -> Result<()> {
        let state = self.allocator.state();
        let slot = (self.offers.find(number).ok()).and_then(|id| state.offers.slot(id.0));
        let owner = slot.map(|slot| state.frameworks[state.offers[slot].member].framework);
        if self.is_anothers(owner, team) {
            bail!(
                Forbidden,
                "the framework of offer {number} is not within {team}"
            );
        }
        Ok(())
    }

    fn check_task(&self, team: &Team, name: &Key) -> Result<()> {
        let task = (self.tasks.find(name).ok()).and_then(|id| self.allocator.task(id));
        if self.is_anothers(task.map(|task| task.framework()), team) {
            let name = name.to_string();
            bail!(
                Forbidden,
                "the framework of task {name:?} is not within {team}"
            );
        }
        Ok(())
    }

    fn is_anothers(&self, framework: Option<FrameworkId>, team: &Team) -> bool {
        framework.is_some_and(|framework| !self.is_owned_by(framework, team))
    }
}

fn check_roles(team: &Team, spec: &Framework) -> Result<()> {
    if !team.has_all(spec.subscriptions.keys()) {
        bail!(Forbidden, "roles: expected one or more, all within {team}");
    }
    Ok(())
}
