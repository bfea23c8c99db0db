//! The allocator's inputs, built from plain data.

use offerwheel::{
    Accept, Alternative, Amount, Config, Constraints, Device, DeviceChoice, DeviceIds, Framework,
    Part, Policy, Quota, Request, Role, Spread, Subscription, Task,
};

use crate::call::{
    AcceptSpec, AlternativeSpec, ChoiceSpec, ConstraintsSpec, DeviceSpec, FrameworkSpec, PartSpec,
    QuotaSpec, RequestSpec, Settings, SpreadSpec, SubscriptionSpec, TaskSpec,
};
use crate::items::GPUS;

pub(crate) fn config(settings: &Settings) -> Config {
    let config = Config::default()
        .agent_order(settings.agent_order)
        .seed(settings.seed)
        .min_allocatable(settings.min_allocatable.clone())
        .fairness(settings.fairness)
        .fairness_exclude(settings.fairness_exclude.clone())
        .filter_gpu_agents(settings.filter_gpu_agents)
        .without_hold_after()
        .without_ending_timeout()
        .hold_grace(settings.hold_grace)
        .avoid_unused(&settings.avoid_unused)
        .backfill_order(settings.backfill_order)
        .device_names(settings.has_devices.then_some(GPUS))
        .min_runtime(settings.min_runtime);
    let config = with(config, settings.reclaim_for.clone(), Config::reclaim_for);
    let config = with(config, settings.hold_timeout, Config::hold_timeout);
    let config = with(config, settings.hold_after, Config::hold_after);
    let config = with(config, settings.ending_timeout, Config::ending_timeout);
    let config = with(config, settings.max_holds, Config::max_holds);
    let config = with(config, settings.usage_half_life, Config::usage_half_life);
    let config = with(config, settings.region.clone(), Config::region);
    with(config, settings.offer_timeout, Config::offer_timeout)
}

pub(super) fn framework(spec: &FrameworkSpec) -> Framework {
    let framework = Framework::new(spec.name.clone())
        .on_request(spec.on_request)
        .tolerates(&spec.tolerates);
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

pub(super) fn policy(
    weights: &[(Role, f64)],
    quotas: &[(Role, QuotaSpec)],
    tiers: &[(Role, i32)],
) -> Policy {
    let policy = (tiers.iter()).fold(Policy::new(), |policy, (role, tier)| {
        policy.tier(role.clone(), *tier)
    });
    let policy = (weights.iter()).fold(policy, |policy, (role, weight)| {
        policy.weight(role.clone(), *weight)
    });
    (quotas.iter()).fold(policy, |policy, (role, spec)| {
        policy.quota(role.clone(), quota(spec))
    })
}

pub(super) fn request(spec: &RequestSpec) -> Request {
    let request = if spec.has_named_parts() {
        Request::of_parts(spec.key, spec.parts.iter().map(part))
    } else {
        let only = &spec.parts[0];
        let request = Request::new(spec.key, only.shape.clone(), only.count);
        with(request, only.min_count, Request::min_count)
    };
    let request = request
        .gang(spec.gang)
        .preemptible(!spec.protected)
        .may_preempt(!spec.never_preempts)
        .priority(spec.priority)
        .near(&spec.near)
        .alternatives(spec.alternatives.iter().map(alternative))
        .tolerates(&spec.tolerates);
    let request = with(
        request,
        built_constraints(&spec.constraints),
        Request::constraints,
    );
    let request = choosing(request, &spec.devices, Request::devices);
    let request = with(request, spec.hold, Request::hold);
    let request = with(request, spec.not_before, Request::not_before);
    let request = with(request, spec.duration, Request::duration);
    let request = with(request, spec.within.as_deref(), Request::within);
    with(request, spec.spread.as_ref().map(spread), Request::spread)
}

pub(super) fn accept(spec: &AcceptSpec) -> Accept {
    let accept = Accept::new().refuse_rest(spec.refuse);
    let accept = spec
        .operations
        .iter()
        .cloned()
        .fold(accept, Accept::operation);
    accept.launch_all(spec.tasks.iter().map(task))
}

pub(super) fn task(spec: &TaskSpec) -> Task {
    let ids = (!spec.devices.is_empty()).then(|| DeviceIds::new().with(GPUS, &spec.devices));
    let task = Task::new(spec.key, spec.resources.clone());
    let task = with(task, ids, Task::devices);
    let task = with(task, spec.preemptible, Task::preemptible);
    let task = with(task, spec.group, Task::group);
    let task = with(task, spec.request, Task::request);
    let task = with(task, spec.part, Task::part);
    let task = with(task, spec.duration, Task::duration);
    with(task, spec.priority, Task::priority)
}

pub(super) fn device(spec: &DeviceSpec) -> Device {
    Device::new(&spec.id)
        .size(Amount::from_thousandths(spec.size))
        .attributes(spec.attributes.clone())
        .down(spec.down)
}

/// Sets an option on a builder, if there is a value for it.
pub(super) fn with<B, T>(builder: B, value: Option<T>, set: impl Fn(B, T) -> B) -> B {
    value.into_iter().fold(builder, set)
}

fn built_constraints(spec: &Option<ConstraintsSpec>) -> Option<Constraints> {
    spec.as_ref().map(|spec| spec.built.clone())
}

fn subscription(spec: &SubscriptionSpec) -> Subscription {
    let built = Subscription::new(spec.role.clone()).suppressed(spec.suppressed);
    let built = with(
        built,
        spec.min_allocatable.clone(),
        Subscription::min_allocatable,
    );
    with(
        built,
        built_constraints(&spec.constraints),
        Subscription::constraints,
    )
}

fn part(spec: &PartSpec) -> Part {
    let name = spec.name.expect("each of several parts has a name");
    let part = Part::new(name, spec.shape.clone(), spec.count);
    let part = with(part, spec.min_count, Part::min_count);
    let part = choosing(part, &spec.devices, Part::devices);
    with(
        part,
        built_constraints(&spec.constraints),
        Part::constraints,
    )
}

fn spread(spec: &SpreadSpec) -> Spread {
    with(Spread::over(&spec.attribute), spec.at_most, Spread::at_most)
}

fn alternative(spec: &AlternativeSpec) -> Alternative {
    let built = with(
        Alternative::new(),
        spec.shape.clone(),
        Alternative::resources,
    );
    let built = with(
        built,
        built_constraints(&spec.constraints),
        Alternative::constraints,
    );
    let built = choosing(built, &spec.devices, Alternative::devices);
    with(built, spec.duration, Alternative::duration)
}

fn choosing<B>(builder: B, spec: &Option<ChoiceSpec>, set: fn(B, &str, DeviceChoice) -> B) -> B {
    with(builder, spec.as_ref(), |builder, spec| {
        let choice = with(DeviceChoice::new(), spec.same.as_ref(), DeviceChoice::same);
        let constraints = built_constraints(&spec.constraints);
        set(
            builder,
            GPUS,
            with(choice, constraints, DeviceChoice::constraints),
        )
    })
}
