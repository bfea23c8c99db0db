//! The table of calls, and the fields of the small ones.

use super::additions::Additions;
use super::flaw::{Flaw, Read};
use super::frameworks::framework;
use super::json::{Field, Json, Object};
use super::offers::refusal;
use super::scalars::{at, duration, key, name, role, roles, time};
use super::tasks::operations;
use super::{advice, agents, listing, offers, policy, requests, start};
use crate::command::{AgentCommand, Command, FrameworkCommand, Subject};
use crate::{Answer, Result, Role, Time, Window};
use Reader::{Extended, V1, V2};

/// What a line says.
#[derive(Clone, Debug)]
pub(in crate::json) struct Parsed {
    pub(in crate::json) name: &'static str,
    pub(in crate::json) at: Option<Time>,
    pub(in crate::json) command: Command,
    pub(in crate::json) additions: Additions,
}

pub(in crate::json) fn call(line: &str) -> Result<Parsed> {
    let mut call = Object::parse(line)?;
    let (named, time) = (call.take("call"), call.take("at"));
    let named = named.required(Json::text)?;
    let Some(&(name, reader)) = CALLS.iter().find(|(name, _)| *name == named) else {
        return Err(Flaw::unknown("call", &named, CALLS.iter().map(|call| call.0)).into());
    };
    // `null` will not do here: a recording could not put the real time beside it.
    let at = time.is_written().then(|| time.required(at)).transpose()?;
    let mut additions = Additions::default();
    let command = match reader {
        V1(read) => read(call),
        Extended(read) => read(call, &mut additions),
        V2(read) => {
            additions.note_call(name);
            read(call, &mut additions)
        }
    }?;
    Ok(Parsed {
        name,
        at,
        command,
        additions,
    })
}

#[derive(Clone, Copy)]
enum Reader {
    /// For a call that is the same in both versions.
    V1(fn(Object<'_>) -> Read<Command>),
    /// For a call that has more fields in version 2.
    Extended(fn(Object<'_>, &mut Additions) -> Read<Command>),
    /// For a call that only version 2 has.
    V2(fn(Object<'_>, &mut Additions) -> Read<Command>),
}

#[rustfmt::skip]
const CALLS: &[(&str, Reader)] = &[
    ("allocate", V1(|call| call.fields([]).map(|[]| Command::Allocate))),
    ("decline", V1(offers::decline)),
    ("accept", Extended(offers::accept)),
    ("accept_all", V2(offers::accept_all)),
    ("release", V1(release)),
    ("request", Extended(requests::request)),
    ("add_agent", Extended(agents::add_agent)),
    ("add_task", Extended(agents::add_task)),
    ("update_agent", Extended(agents::update_agent)),
    ("remove_agent", V1(|call| on_agent(call, AgentCommand::Remove))),
    ("activate_agent", V1(|call| on_agent(call, AgentCommand::Activate))),
    ("deactivate_agent", V1(|call| on_agent(call, AgentCommand::Deactivate))),
    ("operate", V1(operate)),
    ("add_framework", Extended(add_framework)),
    ("update_framework", Extended(update_framework)),
    ("remove_framework", V1(|call| on_framework(call, FrameworkCommand::Remove))),
    ("activate_framework", V1(|call| on_framework(call, FrameworkCommand::Activate))),
    ("deactivate_framework", V1(|call| on_framework(call, FrameworkCommand::Deactivate))),
    ("suppress", V1(|call| on_roles(call, FrameworkCommand::Suppress))),
    ("revive", V1(|call| on_roles(call, FrameworkCommand::Revive))),
    ("set_weight", V1(policy::set_weight)),
    ("set_quota", V1(policy::set_quota)),
    ("set_policy", V2(|call, _| policy::set_policy(call))),
    ("set_maintenance", V1(set_maintenance)),
    ("clear_maintenance", V1(|call| on_agent(call, AgentCommand::ClearMaintenance))),
    ("answer_inverse_offer", V1(answer_inverse_offer)),
    ("maintenance", V1(maintenance)),
    ("explain", Extended(explain)),
    ("reclaim", V1(advice::reclaim)),
    ("commit", Extended(advice::commit)),
    ("set_ending", V1(set_ending)),
    ("set_duration", V2(|call, _| set_duration(call))),
    ("past_use", V2(|call, _| call.fields([]).map(|[]| Command::PastUse))),
    ("set_past_use", V2(|call, _| policy::set_past_use(call))),
    ("list", V1(listing::list)),
    ("stats", V1(|call| call.fields([]).map(|[]| Command::Stats))),
    ("begin", V1(start::begin)),
    ("configure", Extended(start::configure)),
    ("recover", V1(start::recover)),
];

fn operate(call: Object<'_>) -> Read<Command> {
    let [agent, list] = call.fields(["agent", "operations"])?;
    for_agent(agent, AgentCommand::Operate(list.required(operations)?))
}

fn add_framework(call: Object<'_>, additions: &mut Additions) -> Read<Command> {
    let (name, spec) = framework(call, additions)?;
    Ok(Command::AddFramework { name, spec })
}

fn update_framework(call: Object<'_>, additions: &mut Additions) -> Read<Command> {
    let (name, spec) = framework(call, additions)?;
    Ok(Command::Framework(name, FrameworkCommand::Update(spec)))
}

fn release(call: Object<'_>) -> Read<Command> {
    let [task] = call.fields(["task"])?;
    task.required(key).map(Command::Release)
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
        refuse: refusal(refuse)?,
    };
    for_framework(framework, command)
}

fn maintenance(call: Object<'_>) -> Read<Command> {
    let [agent] = call.fields(["agent"])?;
    let agent = agent.optional(name)?;
    Ok(Command::Maintenance { agent })
}

fn explain(call: Object<'_>, additions: &mut Additions) -> Read<Command> {
    let [framework, in_role, agent, request] =
        call.fields(["framework", "role", "agent", "request"])?;
    additions.note([request]);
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
