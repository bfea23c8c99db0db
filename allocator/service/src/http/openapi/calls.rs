//! The table of calls.

use offerwheel::limits::MAX_ACCEPTS_PER_CALL;

use super::fields::{
    accept, add_agent, begin, commit, explain, framework, operations, policy, query, quota,
    recover, refusal, request_call, running_task, settings, update_agent, weight,
};
use super::replies;
use super::resources::{quantities, resources};
use super::schema::{Schema, list, map, object, tagged};
use super::values::{flag, kind_of_item, name, role, unsigned, up_to, whole, window};

pub(super) fn call() -> Schema {
    let calls = table().into_iter();
    let calls =
        calls.map(|(name, fields, reply, about)| (name, fields.about(about).answered_by(reply)));
    tagged("call", calls.collect())
        .about(
            "One call. Its `x-reply` is the reply if it succeeds. If it fails, it has no effect.",
        )
        .named("Call")
}

/// Each call's name, fields, reply and description.
#[rustfmt::skip]
fn table() -> Vec<(&'static str, Schema, Schema, &'static str)> {
    use replies::{accepted, advice, ok};
    let nothing = || object! {};
    let an_agent = || object! { "agent": name() };
    let a_framework = || object! { "framework": name() };
    let a_role = || object! { "role": role() };
    let a_task = || object! { "task": name() };
    let some_roles = || a_framework().and(object! { "roles?": list(role()) => "All of its own by default." });
    vec![
        ("begin", begin(), ok(), "Opens a recording. The service has begun by itself, so it refuses this."),
        ("configure", settings(), ok(), "Changes the settings that it names. `null` gives a setting its default."),
        ("config", nothing(), replies::config(), "Gives every setting."),
        ("recover", recover(), ok(), "After a restart, waits for the agents to come back."),

        ("add_agent", add_agent(), ok(), "Adds an agent. It may be repeated with the same content."),
        ("update_agent", update_agent(), ok(), "Changes an agent. What is left out stays."),
        ("remove_agent", an_agent(), ok(), "Removes an agent, with its tasks and offers."),
        ("activate_agent", an_agent(), ok(), "Lets an agent be offered again."),
        ("deactivate_agent", an_agent(), ok(), "Stops offering an agent. Its tasks stay."),
        ("operate", an_agent().and(object! { "operations": operations() }), ok(), "Changes reservations and volumes without an offer."),
        ("set_pool", object! { "resources": quantities() }, ok(), "Replaces the amounts that belong to no agent."),
        ("pool", nothing(), replies::pool(), "Gives the pool, and how much of it is used."),

        ("add_framework", framework(), ok(), "Adds a framework. It may be repeated with the same content."),
        ("update_framework", framework(), ok(), "Replaces every field of a framework."),
        ("remove_framework", a_framework(), ok(), "Removes a framework, with its tasks, offers and requests."),
        ("activate_framework", a_framework(), ok(), "Lets a framework get offers again."),
        ("deactivate_framework", a_framework(), ok(), "Takes a framework's offers back, and makes it no more. Its tasks stay."),
        ("suppress", some_roles(), ok(), "Stops offers to a framework in these roles."),
        ("revive", some_roles(), ok(), "Undoes `suppress`, and ends the filters in these roles."),

        ("set_weight", a_role().and(object! { "weight": weight() }), ok(), "Sets a role's weight."),
        ("set_quota", a_role().and(quota()), ok(), "Replaces a role's whole quota."),
        ("set_policy", object! { "roles": map(policy()) => "By role." }, ok(), "Replaces all weights, tiers and quota."),
        ("set_past_use", a_role().and(object! { "past_use": quantities() }), ok(), "Replaces the past use of a role's own members."),
        ("past_use", nothing(), replies::past_use(), "Gives the past use of each role's own members."),

        ("request", request_call(), ok(), "Asks for room for tasks. It replaces a request of that name."),
        ("allocate", nothing(), replies::cycle(), "Runs a cycle now. The service also runs them by itself."),
        ("accept", accept(), accepted(), "Launches tasks on an offer, and declines the rest of it."),
        ("accept_all", object! { "accepts": up_to(MAX_ACCEPTS_PER_CALL, accept().named("Accept")) }, accepted(), "Accepts all of these offers, or none."),
        ("launch", object! { "offers": up_to(MAX_ACCEPTS_PER_CALL, whole()) }, replies::launched(), "Accepts offers exactly as they are filled, all or none, and names the tasks."),
        ("decline", object! { "offer": whole() }.and(refusal()), ok(), "Gives an offer back."),

        ("add_task", an_agent().and(running_task()), ok(), "Reports a task that already runs."),
        ("release", a_task(), ok(), "Frees what a task had."),
        ("resize", a_task().and(object! { "resources": resources() => "All that it is to have." }), accepted(), "Changes a task's size in place, whole or not at all."),
        ("set_duration", a_task().and(object! { "duration?": unsigned() => "From its start. Without it, a guess." }), ok(), "Says how long a task is expected to run."),

        ("set_maintenance", an_agent().and(window()), ok(), "Sets an agent's maintenance window."),
        ("clear_maintenance", an_agent(), ok(), "Removes an agent's maintenance window."),
        ("answer_inverse_offer", an_agent().and(a_framework()).and(object! { "accept": flag() }).and(refusal()), ok(), "Says whether a framework will leave an agent for its maintenance."),
        ("maintenance", object! { "agent?": name() => "All by default." }, replies::maintenance(), "Lists the windows, with each framework's latest answer."),

        ("reclaim", object! { "commit?": flag() => "Whether to commit to all of the advice." }, advice(), "Names the tasks whose end would make room for requests."),
        ("commit", commit(), advice(), "Commits to the advice for one request."),
        ("set_ending", a_task().and(object! { "ending": flag() }), ok(), "Says whether a task is being ended."),

        ("explain", explain(), replies::explanation(), "Says why a subscription or a request gets nothing."),
        ("list", object! { "what": kind_of_item() }.and(query()), replies::page(), "Gives one page of the state."),
        ("stats", nothing(), replies::stats(), "Counts what is live."),
    ]
}
