//! The table of calls, and the fields of the small ones.

use super::flaw::{Flaw, Read};
use super::frameworks::framework;
use super::json::{Field, Json, Object};

use super::resources::resources;
use super::scalars::{at, duration, key, name, role, roles, time};
use super::tasks::operations;
use super::{advice, agents, listing, offers, policy, requests, settings, start};
use crate::command::{AgentCommand, Command, FrameworkCommand, Outcome, Subject};
use crate::{Answer, Result, Role, Time, Window};

/// What a line says.
#[derive(Clone, Debug)]
pub(in crate::json) struct Parsed {
    pub(in crate::json) name: &'static str,
    pub(in crate::json) at: Option<Time>,
    pub(in crate::json) command: Command,
    pub(in crate::json) outcome: Option<Box<Outcome>>,
}

pub(in crate::json) fn call(line: &str) -> Result<Parsed> {
    let mut call = Object::parse(line)?;
    let [named, time, outcome] = ["call", "at", "outcome"].map(|name| call.take(name));
    let named = named.required(Json::text)?;
    let Some(&(name, reader)) = CALLS.iter().find(|(name, _)| *name == named) else {
        return Err(Flaw::unknown("call", &named, call_names()).into());
    };
    // `null` will not do here: a recording could not put the real time beside it.
    let at = time.is_written().then(|| time.required(at)).transpose()?;
    let command = match (name, at) {
        ("begin", Some(_)) => start::begin(call, true)?,
        _ => reader(call)?,
    };
    let outcome = outcome
        .is_written()
        .then(|| outcome.required(Json::record))
        .transpose()?;
    Ok(Parsed {
        name,
        at,
        command,
        outcome,
    })
}

pub(in crate::json) fn call_names() -> impl Iterator<Item = &'static str> {
    CALLS.iter().map(|(name, _)| *name)
}

type Reader = fn(Object<'_>) -> Read<Command>;

#[rustfmt::skip]
const CALLS: &[(&str, Reader)] = &[
    ("allocate", |call| call.fields([]).map(|[]| Command::Allocate)),
    ("decline", offers::decline),
    ("launch", offers::launch),
    ("accept", offers::accept),
    ("accept_all", offers::accept_all),
    ("release", release),
    ("resize", resize),
    ("request", requests::request),
    ("add_agent", agents::add_agent),
    ("add_task", agents::add_task),
    ("update_agent", agents::update_agent),
    ("remove_agent", |call| on_agent(call, AgentCommand::Remove)),
    ("activate_agent", |call| on_agent(call, AgentCommand::Activate)),
    ("deactivate_agent", |call| on_agent(call, AgentCommand::Deactivate)),
    ("operate", operate),
    ("add_framework", add_framework),
    ("update_framework", update_framework),
    ("remove_framework", |call| on_framework(call, FrameworkCommand::Remove)),
    ("activate_framework", |call| on_framework(call, FrameworkCommand::Activate)),
    ("deactivate_framework", |call| on_framework(call, FrameworkCommand::Deactivate)),
    ("suppress", |call| on_roles(call, FrameworkCommand::Suppress)),
    ("revive", |call| on_roles(call, FrameworkCommand::Revive)),
    ("set_weight", policy::set_weight),
    ("set_quota", policy::set_quota),
    ("set_policy", policy::set_policy),
    ("set_pool", policy::set_pool),
    ("pool", |call| call.fields([]).map(|[]| Command::Pool)),
    ("set_maintenance", set_maintenance),
    ("clear_maintenance", |call| on_agent(call, AgentCommand::ClearMaintenance)),
    ("answer_inverse_offer", answer_inverse_offer),
    ("maintenance", maintenance),
    ("explain", explain),
    ("reclaim", advice::reclaim),
    ("commit", advice::commit),
    ("set_ending", set_ending),
    ("set_duration", set_duration),
    ("past_use", |call| call.fields([]).map(|[]| Command::PastUse)),
    ("set_past_use", policy::set_past_use),
    ("list", listing::list),
    ("stats", |call| call.fields([]).map(|[]| Command::Stats)),
    ("begin", |call| start::begin(call, false)),
    ("configure", |call| settings::settings(call).map(Command::Configure)),
    ("config", |call| call.fields([]).map(|[]| Command::Config)),
    ("recover", start::recover),
];

fn operate(call: Object<'_>) -> Read<Command> {
    let [agent, list] = call.fields(["agent", "operations"])?;
    for_agent(agent, AgentCommand::Operate(list.required(operations)?))
}

fn add_framework(call: Object<'_>) -> Read<Command> {
    let (name, spec) = framework(call)?;
    Ok(Command::AddFramework { name, spec })
}

fn update_framework(call: Object<'_>) -> Read<Command> {
    let (name, spec) = framework(call)?;
    Ok(Command::Framework(name, FrameworkCommand::Update(spec)))
}

fn release(call: Object<'_>) -> Read<Command> {
    let [task] = call.fields(["task"])?;
    task.required(key).map(Command::Release)
}

fn resize(call: Object<'_>) -> Read<Command> {
    let [task, holds] = call.fields(["task", "resources"])?;
    Ok(Command::Resize(
        task.required(key)?,
        holds.required(resources)?,
    ))
}

fn set_maintenance(call: Object<'_>) -> Read<Command> {
    let [agent, start, lasting] = call.fields(["agent", "start", "duration"])?;
    let window = lasting.apply(
        Window::new(start.required(time)?),
        duration,
        Window::lasting,
    )?;
    for_agent(agent, AgentCommand::SetMaintenance(window))
}

fn answer_inverse_offer(call: Object<'_>) -> Read<Command> {
    let [agent, framework, accept, refuse] =
        call.fields(["agent", "framework", "accept", "refuse_seconds"])?;
    let accepted = accept.required(Json::flag)?;
    let command = FrameworkCommand::AnswerInverseOffer {
        agent: agent.required(name)?,
        answer: if accepted {
            Answer::Accept
        } else {
            Answer::Decline
        },
        refuse: refuse.optional(duration)?,
    };
    for_framework(framework, command)
}

fn maintenance(call: Object<'_>) -> Read<Command> {
    let [agent] = call.fields(["agent"])?;
    let agent = agent.optional(name)?;
    Ok(Command::Maintenance { agent })
}

fn explain(call: Object<'_>) -> Read<Command> {
    let [framework, in_role, agent, request] =
        call.fields(["framework", "role", "agent", "request"])?;
    let role = in_role.required(role)?;
    let subject = match (agent.optional(name)?, request.optional(key)?) {
        (None, None) => Subject::AllAgents,
        (Some(agent), None) => Subject::Agent(agent),
        (None, Some(request)) => Subject::Request(request),
        (Some(_), Some(_)) => {
            let why = r#"cannot stand beside "request", which is explained for the whole cluster"#;
            return Err(Flaw::malformed(why).in_field(agent.name()));
        }
    };
    for_framework(framework, FrameworkCommand::Explain { role, subject })
}

fn set_ending(call: Object<'_>) -> Read<Command> {
    let [task, ending] = call.fields(["task", "ending"])?;
    Ok(Command::SetEnding(
        task.required(key)?,
        ending.required(Json::flag)?,
    ))
}

fn set_duration(call: Object<'_>) -> Read<Command> {
    let [task, lasting] = call.fields(["task", "duration"])?;
    Ok(Command::SetDuration(
        task.required(key)?,
        lasting.optional(duration)?,
    ))
}

/// A call with no field but `agent`.
fn on_agent(call: Object<'_>, command: AgentCommand) -> Read<Command> {
    let [agent] = call.fields(["agent"])?;
    for_agent(agent, command)
}

/// A call with no field but `framework`.
fn on_framework(call: Object<'_>, command: FrameworkCommand) -> Read<Command> {
    let [framework] = call.fields(["framework"])?;
    for_framework(framework, command)
}

fn on_roles(call: Object<'_>, make: fn(Option<Vec<Role>>) -> FrameworkCommand) -> Read<Command> {
    let [framework, list] = call.fields(["framework", "roles"])?;
    for_framework(framework, make(list.optional(roles)?))
}

fn for_agent(agent: Field<'_>, command: AgentCommand) -> Read<Command> {
    Ok(Command::Agent(agent.required(name)?, command))
}

fn for_framework(framework: Field<'_>, command: FrameworkCommand) -> Read<Command> {
    Ok(Command::Framework(framework.required(name)?, command))
}
