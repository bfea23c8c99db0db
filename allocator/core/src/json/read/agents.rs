//! The calls that say what an agent has, and what runs on it.

use super::devices::lists;
use super::flaw::Read;
use super::json::{Json, Object};
use super::resources::{attributes, resources};
use super::scalars::{name, names};
use super::tasks::arriving;
use crate::command::{AgentCommand, Command, NewAgent, Registration};
use crate::limits::MAX_TASKS_PER_ACCEPT;
use crate::{Agent, AgentUpdate};

pub(super) fn add_agent(call: Object<'_>) -> Read<Command> {
    let [
        agent,
        total,
        described,
        region,
        tasks,
        taints,
        overcommitted,
        devices,
    ] = call.fields([
        "agent",
        "resources",
        "attributes",
        "region",
        "tasks",
        "taints",
        "overcommitted",
        "devices",
    ])?;
    let region = region.optional(name)?;
    let name = agent.required(name)?;
    let total = total.required(resources)?;
    let attributes = described.optional(attributes)?.unwrap_or_default();
    let running = |task: Json<'_>| arriving(task.object()?);
    let tasks = tasks.optional(|json| json.list_up_to(MAX_TASKS_PER_ACCEPT, running))?;
    let tasks = tasks.unwrap_or_default();
    let taints = taints.optional(names)?;
    let overcommitted = overcommitted.optional(Json::flag)?;

    let lists = devices.optional(lists)?.into_iter().flatten();
    let agent = lists.fold(Agent::new(&name, total.clone()), |agent, (name, list)| {
        agent.devices(&name, list)
    });

    let registration = Registration {
        devices: &agent.devices,
        total: &total,
        attributes: &attributes,
        region: region.as_deref(),
        taints: taints.iter().flatten().map(String::as_str).collect(),
        // Without tasks the flag has no effect, so a retry may differ in it.
        overcommitted: overcommitted == Some(true) && !tasks.is_empty(),
        tasks: &tasks,
    };
    let digest = registration.digest();
    let agent = agent.attributes(attributes);
    let agent = region.into_iter().fold(agent, Agent::region);
    let agent = taints.into_iter().fold(agent, Agent::taints);
    let agent = overcommitted.into_iter().fold(agent, Agent::overcommitted);
    Ok(Command::AddAgent(NewAgent {
        name,
        agent,
        tasks,
        digest,
    }))
}

pub(super) fn add_task(mut call: Object<'_>) -> Read<Command> {
    let agent = call.take("agent");
    let task = arriving(call)?;
    let agent = agent.required(name)?;
    Ok(Command::AddTask { agent, task })
}

pub(super) fn update_agent(call: Object<'_>) -> Read<Command> {
    let [agent, total, described, taints, devices] =
        call.fields(["agent", "resources", "attributes", "taints", "devices"])?;
    let update = total.apply(AgentUpdate::new(), resources, AgentUpdate::resources)?;
    let update = described.apply(update, attributes, AgentUpdate::attributes)?;
    let update = taints.apply(update, names, AgentUpdate::taints)?;
    let lists = devices.optional(lists)?.into_iter().flatten();
    let update = lists.fold(update, |update, (name, list)| update.devices(&name, list));
    Ok(Command::Agent(
        agent.required(name)?,
        AgentCommand::Update(update),
    ))
}
