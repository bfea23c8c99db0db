//! Records in the forms that callers know.

use super::{InverseNotice, MemberIx, State};
use crate::spec::{
    Advice, Framework, InverseOffer, LaunchedTask, Offer, Placement, RequestIx, Subscription,
    TaskRef,
};
use crate::value::{DeviceIds, FrameworkIx, OfferId, OfferIx, Result, Role, TaskIx, bail, quoted};

impl State {
    /// The member that subscribes to `role`.
    pub(crate) fn subscription(&self, framework: FrameworkIx, role: &Role) -> Result<MemberIx> {
        let member = self.member_in(framework, role);
        let Some(member) = member.filter(|&member| self.frameworks[member].terms.is_some()) else {
            bail!(
                NotSubscribed,
                "framework {} does not subscribe to {role}",
                quoted(&self.frameworks[framework].name)
            );
        };
        Ok(member)
    }

    pub(crate) fn member_in(&self, framework: FrameworkIx, role: &Role) -> Option<MemberIx> {
        self.frameworks.member_in(framework, self.roles.find(role)?)
    }

    /// The framework as `update_framework` would take it.
    pub(crate) fn describe_framework(&self, framework: FrameworkIx) -> Framework {
        let record = &self.frameworks[framework];
        let bare = Framework {
            capabilities: record.capabilities,
            tolerates: record.tolerates.clone(),
            ..Framework::new(&*record.name).on_request(record.on_request)
        };
        let members = self.frameworks.members_of(framework).into_iter();
        let subscriptions = members.filter_map(|member| {
            let terms = self.frameworks[member].terms.as_ref()?;
            Some(Subscription {
                role: self.frameworks[member].role.clone(),
                suppressed: terms.suppressed,
                min_allocatable: terms.minimums.clone(),
                constraints: terms.constraints.clone(),
            })
        });
        subscriptions.fold(bare, Framework::subscribe)
    }

    #[inline]
    pub(crate) fn describe_offer(&self, offer: OfferIx) -> Offer {
        let record = &self.offers[offer];
        let member = &self.frameworks[record.member];
        Offer {
            id: self.offers.id(offer),
            agent: self.agents.id(record.agent),
            framework: member.framework,
            role: member.role.clone(),
            resources: record.whole(),
            fills: record.details.fills.clone(),
            devices: (!record.devices.is_empty() && record.details.fills().is_empty())
                .then(|| {
                    Some(Box::new((
                        self.agents[record.agent].devices()?.clone(),
                        record.devices.clone(),
                    )))
                })
                .flatten(),
        }
    }

    pub(crate) fn describe_inverse_offer(
        &self,
        (agent, framework, window): InverseNotice,
    ) -> InverseOffer {
        InverseOffer {
            agent: self.agents.id(agent),
            framework: self.frameworks.id(framework),
            window,
        }
    }

    pub(crate) fn describe_advice(&self, request: RequestIx, placements: Vec<Placement>) -> Advice {
        let record = &self.requests[request];
        Advice {
            handle: self.requests.handle(request),
            framework: self.frameworks[record.member].framework,
            role: self.frameworks[record.member].role.clone(),
            request: record.spec.key.clone(),
            alternative: record.alternative(),
            policy: self.policy_edition,
            placements,
        }
    }

    /// Describes a task that has just been made from a fill of `offer`.
    pub(crate) fn describe_launched(&self, task: TaskIx, offer: OfferId) -> LaunchedTask {
        let record = &self.tasks[task];
        LaunchedTask {
            task: self.describe_task(task),
            offer,
            origin: (record.details.origin.clone()).expect("a fill gives its tasks an origin"),
            devices: self.device_ids(task),
        }
    }

    /// The ids of the devices that a task is on.
    pub(crate) fn device_ids(&self, task: TaskIx) -> DeviceIds {
        let record = &self.tasks[task];
        let devices = self.agents[record.agent].devices();
        devices
            .map(|it| it.ids(&record.devices))
            .unwrap_or_default()
    }

    pub(crate) fn describe_task(&self, task: TaskIx) -> TaskRef {
        let record = &self.tasks[task];
        TaskRef {
            id: self.tasks.id(task),
            key: record.details.key.clone(),
            agent: self.agents.id(record.agent),
            framework: self.frameworks[record.member].framework,
        }
    }
}
