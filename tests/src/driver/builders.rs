//! The allocator's inputs, built from plain data.

use offerwheel::{Config, Framework, Quota, Request, Subscription, Task};

use crate::call::{FrameworkSpec, QuotaSpec, RequestSpec, Settings, SubscriptionSpec, TaskSpec};

pub(super) fn config(settings: &Settings) -> Config {
    let config = Config::default()
        .rules(settings.rules)
        .agent_order(settings.agent_order)
        .seed(settings.seed)
        .min_allocatable(settings.min_allocatable.clone())
        .fairness(settings.fairness)
        .fairness_exclude(settings.fairness_exclude.clone())
        .filter_gpu_agents(settings.filter_gpu_agents)
        .hold_timeout(settings.hold_timeout);
    let config = with(config, settings.region.clone(), Config::region);
    with(config, settings.offer_timeout, Config::offer_timeout)
}

pub(super) fn framework(spec: &FrameworkSpec) -> Framework {
    let framework = Framework::new(spec.name.clone()).on_request(spec.on_request);
    let framework = spec
        .capabilities
        .iter()
        .copied()
        .fold(framework, Framework::capability);
    spec.roles
        .iter()
        .map(subscription)
        .fold(framework, Framework::subscribe)
}

pub(super) fn quota(spec: &QuotaSpec) -> Quota {
    Quota::new()
        .guarantees(spec.guarantees.clone())
        .limits(spec.limits.clone())
        .lend(spec.lend)
}

pub(super) fn request(spec: &RequestSpec) -> Request {
    let request = Request::new(spec.key, spec.shape.clone(), spec.count);
    with(
        request.gang(spec.gang).hold(spec.hold),
        spec.constraints.clone(),
        Request::constraints,
    )
}

pub(super) fn task(spec: &TaskSpec) -> Task {
    let task = Task::new(spec.key, spec.resources.clone()).preemptible(!spec.protected);
    with(
        with(task, spec.group, Task::group),
        spec.request,
        Task::request,
    )
}

/// Sets an option on a builder, if there is a value for it.
pub(super) fn with<B, T>(builder: B, value: Option<T>, set: impl Fn(B, T) -> B) -> B {
    value.into_iter().fold(builder, set)
}

fn subscription(spec: &SubscriptionSpec) -> Subscription {
    let built = Subscription::new(spec.role.clone()).suppressed(spec.suppressed);
    let built = with(
        built,
        spec.min_allocatable.clone(),
        Subscription::min_allocatable,
    );
    with(built, spec.constraints.clone(), Subscription::constraints)
}
