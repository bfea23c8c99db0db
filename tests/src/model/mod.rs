//! The reference model. It keeps the books by itself, and takes each cycle from the allocator once
//! [`judge`] has found nothing wrong with it.

mod advice;
mod agents;
mod alternatives;
mod batch;
mod census;
mod cycle;
mod decision;
mod devices;
mod facts;
mod fade;
mod frameworks;
mod hash;
mod hdrf;
mod holds;
mod judge;
mod launch;
mod loans;
mod offers;
mod operations;
mod order;
mod past_use;
mod placing;
mod pool;
mod quota;
mod replies;
mod requests;
mod resize;
mod room;
mod run_times;
mod state;
mod taints;
mod time;
mod windows;

use offerwheel::{ErrorKind, Time};

pub(crate) use self::advice::{AdviceSpec, PlacementSpec};
pub(crate) use self::decision::Decision;
pub use self::hash::{agent_position, pass_start};
pub(crate) use self::judge::{Cycle, Forecast};
pub use self::state::Model;
pub(crate) use self::state::Node;
use crate::call::Call;

/// Whether a call succeeded, and if not, the kind of error that the allocator must give.
pub type Outcome<T = ()> = Result<T, ErrorKind>;

/// An error names the promise that the allocator has broken.
pub(crate) type Verdict<T = ()> = Result<T, String>;

impl Model {
    /// Makes one call. `now` matters only to the calls that take the time. `Allocate` only ends
    /// what is due, since the rest of a cycle comes from the allocator.
    ///
    /// # Errors
    /// When the rules refuse the call. Nothing has changed then.
    pub fn apply(&mut self, call: &Call, now: Time) -> Outcome {
        let now = now.max(self.now);
        let before = self.half_life().map(|_| self.tasks.clone());
        match call {
            Call::Configure(settings) => {
                self.set_half_life(settings.usage_half_life);
                let old = std::mem::replace(&mut self.settings, settings.clone());
                if old.has_devices != settings.has_devices {
                    self.follow_device_names();
                }
                Ok(())
            }
            Call::AddAgent(spec) => self.add_agent(spec),
            Call::UpdateAgent {
                agent,
                resources,
                attributes,
                taints,
                devices,
            } => self.update_agent(
                agent,
                resources.as_ref(),
                attributes.as_ref(),
                taints.as_deref(),
                devices.as_deref(),
            ),
            Call::RemoveAgent(agent) => self.remove_agent(agent),
            Call::ActivateAgent(agent) => self.set_agent_active(agent, true),
            Call::DeactivateAgent(agent) => self.set_agent_active(agent, false),
            Call::Operate(agent, operations) => self.operate(agent, operations),
            Call::AddTask(agent, running) => self.add_task(agent, running),
            Call::AddFramework(spec) => self.add_framework(spec),
            Call::UpdateFramework(spec) => self.update_framework(spec),
            Call::RemoveFramework(name) => self.remove_framework(name),
            Call::ActivateFramework(name) => self.set_framework_active(name, true),
            Call::DeactivateFramework(name) => self.set_framework_active(name, false),
            Call::Suppress(name, roles) => self.set_suppressed(name, roles.as_deref(), true),
            Call::Revive(name, roles) => self.revive(name, roles.as_deref()),
            Call::SetWeight(role, weight) => self.set_weight(role, *weight),
            Call::SetQuota(role, quota) => self.set_quota(role, quota),
            Call::SetPolicy {
                weights,
                quotas,
                tiers,
            } => self.set_policy(weights, quotas, tiers),
            Call::SetPool(amounts) => self.set_pool(amounts),
            Call::Request(member, spec) => self.set_request(member, spec),
            Call::Allocate => {
                self.begin_cycle(now);
                Ok(())
            }
            Call::Decline(offer, refuse) => self.decline(offer, *refuse, now),
            Call::Accept(spec) => self.accept(spec, now),
            Call::AcceptAll(specs) => self.accept_all(specs, now),
            Call::Launch(offers) => self.launch(offers, now),
            Call::Release(key) => self.release(*key),
            Call::Resize(key, resources) => self.resize(*key, resources),
            Call::SetEnding(key, ending) => self.set_ending(*key, *ending),
            Call::SetDuration(key, duration) => self.set_duration(*key, *duration),
            Call::Advance => {
                self.now = now;
                self.refresh_past_use();
                Ok(())
            }
            Call::SetPastUse(role, amounts) => self.set_past_use(role, amounts),
            Call::SetMaintenance(agent, window) => self.set_window(agent, Some(*window)),
            Call::ClearMaintenance(agent) => self.set_window(agent, None),
            Call::AnswerInverseOffer {
                agent,
                framework,
                answer,
                refuse,
            } => self.answer_inverse_offer(agent, framework, *answer, *refuse, now),
            Call::Recover {
                expected,
                fraction,
                timeout,
            } => self.recover(*expected, *fraction, *timeout, now),
        }?;
        if let Some(before) = before {
            self.count_use_since(&before);
        }
        self.tidy();
        Ok(())
    }
}

fn require(condition: bool, otherwise: ErrorKind) -> Outcome {
    if condition { Ok(()) } else { Err(otherwise) }
}

fn ensure(condition: bool, otherwise: &str) -> Verdict {
    condition.then_some(()).ok_or_else(|| otherwise.to_owned())
}

fn require_names<'a>(names: impl IntoIterator<Item = &'a String>) -> Outcome {
    require(
        !names.into_iter().any(String::is_empty),
        ErrorKind::InvalidName,
    )
}
