//! The fields of the larger calls. Replies use them too, since `list` gives them back.

use offerwheel::json::VERSION;
use offerwheel::limits::{
    MAX_ALTERNATIVES, MAX_DEVICES, MAX_OPERATIONS, MAX_PARTS, MAX_TASKS_PER_ACCEPT,
};
use serde_json::json;

use super::resources::{quantities, resources};
use super::schema::{Schema, any_of, exactly, list, map, object, word};
use super::values::{
    attributes, constraints, device, device_ids, flag, name, names, number, positive,
    reclaim_reason, role, signed, text, unsigned, up_to, whole,
};

pub(super) fn begin() -> Schema {
    object! {
        "version": positive().with("maximum", VERSION) => "The version of the format.",
        "first_offer?": whole() => "The number of the first offer.",
    }
}

pub(super) fn settings() -> Schema {
    let or_off = |value: Schema| any_of([value, exactly(false)]);
    object! {
        "agent_order?": word("least_waste shuffled name pack spread") => "The order in which agents are tried.",
        "seed?": whole() => "For the shuffle.",
        "min_allocatable?": list(quantities()) => "An offer must meet one of these.",
        "fairness?": word("drf hdrf") => "How the shares of nested roles are compared.",
        "fairness_exclude?": list(name()) => "Resources that do not count in shares.",
        "filter_gpu_agents?": flag() => "Whether agents with gpus are only for frameworks with the `gpu` capability.",
        "region?": name() => "The allocator's own. Agents elsewhere need the `remote` capability.",
        "offer_timeout?": or_off(unsigned()) => "Seconds until an unanswered offer is rescinded.",
        "hold_after?": or_off(unsigned()) => "Seconds that a request waits before it may hold by itself.",
        "hold_grace?": unsigned() => "Seconds for which a hold outlives its framework's or an agent's being inactive.",
        "hold_timeout?": or_off(unsigned()) => "Seconds until a hold gives up.",
        "max_holds?": or_off(whole()) => "How many unpinned holds stand at once.",
        "backfill_order?": word("fair shortest") => "Who goes first among those that overtake a hold.",
        "device_names?": names() => "The resources that are single devices.",
        "topology?": names() => "Attributes, the narrowest first, whose domains `least_waste` keeps whole.",
        "avoid_unused?": names() => "A task that needs none of such a resource keeps off the agents that have it.",
        "usage_half_life?": or_off(unsigned()) => "Seconds in which past use halves.",
        "reclaim_for?": list(reclaim_reason()) => "The reasons for which reclaim names tasks.",
        "min_runtime?": unsigned() => "Seconds for which a task must have run before reclaim names it.",
        "ending_timeout?": or_off(unsigned()) => "Seconds for which reclaim counts on a task's ending.",
    }
}

pub(super) fn recover() -> Schema {
    object! {
        "expected_agents": whole(),
        "fraction?": number() => "The part of them to wait for, from 0 to 1. All by default.",
        "timeout?": unsigned() => "The longest wait. 600 by default.",
    }
}

pub(super) fn update_agent() -> Schema {
    object! {
        "agent": name(),
        "resources?": resources(),
        "attributes?": attributes(),
        "devices?": map(up_to(MAX_DEVICES, device().named("Device"))) => "By resource name. Their sizes add up to the agent's amount.",
        "taints?": names() => "Only those who tolerate all of these are offered the agent.",
    }
}

pub(super) fn add_agent() -> Schema {
    update_agent().and(object! {
        "resources": resources(),
        "region?": name(),
        "tasks?": up_to(MAX_TASKS_PER_ACCEPT, running_task().named("RunningTask")) => "Those that already run on it.",
        "overcommitted?": flag() => "Whether its tasks may exceed its resources.",
    })
}

pub(super) fn operations() -> Schema {
    let operation = object! {
        "op": word("reserve unreserve create_volume destroy_volume"),
        "resources": resources() => "In their reserved or volume form.",
    };
    up_to(MAX_OPERATIONS, operation.named("Operation"))
}

pub(super) fn framework() -> Schema {
    object! {
        "framework": name(),
        "roles": list(role()),
        "suppressed?": list(role()) => "Those of its roles in which it wants no offers.",
        "capabilities?": list(word("gpu revocable shared remote")),
        "min_allocatable?": map(list(quantities())) => "By role. An offer must meet one of these.",
        "constraints?": map(constraints()) => "By role.",
        "on_request?": flag() => "Whether it is offered only what it requests.",
        "tolerates?": names() => "Taints.",
    }
}

pub(super) fn weight() -> Schema {
    number().about("From 1e-6 to 1e9.")
}

pub(super) fn quota() -> Schema {
    object! {
        "guarantees?": quantities() => "What is kept for the role's subtree.",
        "limits?": quantities() => "The most that the subtree may have.",
        "lend?": flag() => "Whether others may borrow what it does not use of its guarantees.",
    }
}

pub(super) fn policy() -> Schema {
    quota().and(object! {
        "weight?": weight(),
        "tier?": signed() => "Among siblings, a higher tier goes first whatever the shares.",
    })
}

pub(super) fn request() -> Schema {
    let part = object! {
        "part": name(),
        "resources": resources() => "What one task needs.",
        "count": whole(),
        "min_count?": whole(),
        "constraints?": constraints(),
        "devices?": device_choices(),
    };
    let alternative = object! {
        "resources?": resources(), "constraints?": constraints(), "devices?": device_choices(), "duration?": unsigned(),
    };
    object! {
        "framework": name(),
        "role": role(),
        "request": name(),
        "resources?": resources() => "What one task needs. Needed unless there are `parts`.",
        "count?": whole() => "How many tasks are wanted. Needed unless there are `parts`.",
        "min_count?": positive() => "Makes it a gang that starts with so many, and grows.",
        "parts?": up_to(MAX_PARTS, part.named_and_listed("Part")) => "A gang of unlike tasks, in place of `resources`, `count` and `min_count`.",
        "gang?": flag() => "Whether its tasks are offered all at once or not at all.",
        "hold?": flag() => "Whether it may hold at once, or never. Left out, it may after `hold_after`.",
        "preemptible?": flag() => "Whether reclaim may name its tasks. True by default.",
        "may_preempt?": flag() => "Whether reclaim may name victims for it. True by default.",
        "not_before?": unsigned() => "The time before which it is not served.",
        "constraints?": constraints(),
        "devices?": device_choices(),
        "alternatives?": up_to(MAX_ALTERNATIVES, alternative.named_and_listed("Alternative")) => "The first that can be served is used, in place of the request's own fields.",
        "priority?": signed() => "The highest goes first in its subscription.",
        "within?": name() => "An attribute whose value all its agents share.",
        "near?": names() => "Attributes, the narrowest first, whose values its agents should share.",
        "spread?": object! { "attribute": name(), "at_most?": positive() } => "Spreads its tasks over the values of an attribute.",
        "tolerates?": names() => "Taints, on top of the framework's.",
        "duration?": unsigned() => "The longest that one of its tasks is expected to run.",
    }
}

pub(super) fn request_call() -> Schema {
    request().with("examples", json!([
        {"call": "request", "framework": "ml", "role": "eng", "request": "train", "resources": "gpus:8", "count": 4},
        {"call": "request", "framework": "ml", "role": "eng", "request": "train", "parts": [{"part": "worker", "resources": "gpus:8", "count": 4}]},
    ]))
}

fn device_choices() -> Schema {
    let choice = object! {
        "constraints?": constraints() => "On a device's attributes.",
        "same?": name() => "An attribute whose value one task's devices share.",
    };
    map(choice.named_and_listed("DeviceChoice")).about("By resource name.")
}

pub(super) fn accept() -> Schema {
    refusal().and(object! {
        "offer": whole(),
        "operations?": operations() => "They are carried out before the tasks start.",
        "tasks?": up_to(MAX_TASKS_PER_ACCEPT, task().named("Task")),
    })
}

pub(super) fn refusal() -> Schema {
    object! { "refuse_seconds?": unsigned() => "For how long what is declined is not offered again. 5 by default." }
}

fn task() -> Schema {
    object! {
        "task": name() => "No other running task may have it.",
        "resources": resources(),
        "request?": name() => "The request that it is for. Needed where the offer fills several.",
        "part?": name() => "The part of that request.",
        "devices?": device_ids() => "By default its fill's next, or the allocator picks.",
        "group?": name() => "Tasks of a framework that end together.",
        "preemptible?": flag() => "Its request's by default, or true.",
        "priority?": signed() => "Its request's by default, or 0.",
        "duration?": unsigned() => "Its request's by default, or a guess.",
    }
}

pub(super) fn running_task() -> Schema {
    task().and(object! { "framework": name(), "role": role(), "started?": unsigned() => "Now by default." })
}

pub(super) fn commit() -> Schema {
    object! {
        "framework": name(),
        "role": role(),
        "request": name(),
        "tasks?": list(name()) => "The victims that were agreed to. It fails if the advice now names others.",
    }
}

pub(super) fn explain() -> Schema {
    object! {
        "framework": name(),
        "role": role(),
        "agent?": name() => "Asks about one agent.",
        "request?": name() => "Asks about one request, over the whole cluster. It excludes `agent`.",
    }
}

/// The fields of `list` that are the query of `/v1/state`.
pub(super) fn query() -> Schema {
    object! {
        "framework?": name() => "Keeps the items that have to do with this framework.",
        "role?": role() => "Keeps those of this role alone, without its children.",
        "agent?": name() => "Keeps those that have to do with this agent.",
        "limit?": positive() => "The most items on the page: 1,000 by default, and cut to 10,000.",
        "after?": text() => "The `next` of the page before.",
    }
}
