//! Each call, and its fields.

use std::time::Duration;

use super::flaw::{Flaw, Read};
use super::frameworks::{ConstraintReader, framework};
use super::json::{Field, Json, Object};
use super::resources::{attributes, minimum_sizes, quantities, resources};
use super::scalars::{at, duration, key, name, role, roles, time, whole};
use super::tasks::{arriving, launched, operations};
use crate::command::{AgentCommand, Command, Digest, FrameworkCommand, NewAgent};
use crate::limits::{DEFAULT_REFUSAL, MAX_TASKS_PER_ACCEPT};
use crate::{
    Accept, Agent, AgentOrder, AgentUpdate, Answer, Config, Fairness, Quota, Recovery, Request,
    Result, Role, Rules, Time, Window,
};

/// Reads a line into the name of its call, its time and what it asks for.
pub(in crate::json) fn call(line: &str) -> Result<(&'static str, Option<Time>, Command)> {
    let mut call = Object::parse(line)?;
    let (named, time) = (call.take("call"), call.take("at"));
    let named = named.required(Json::text)?;
    let Some(&(name, read)) = CALLS.iter().find(|(name, _)| *name == named) else {
        return Err(Flaw::unknown("call", &named, CALLS.iter().map(|call| call.0)).into());
    };
    // `null` will not do here: a recording could not put the real time beside it.
    let time = time.is_written().then(|| time.required(at)).transpose()?;
    Ok((name, time, read(call)?))
}

type Reader = fn(Object<'_>) -> Read<Command>;

#[rustfmt::skip]
const CALLS: &[(&str, Reader)] = &[
    ("allocate", |call| call.fields([]).map(|[]| Command::Allocate)),
    ("decline", decline),
    ("accept", accept),
    ("release", release),
    ("request", request),
    ("add_agent", add_agent),
    ("add_task", add_task),
    ("update_agent", update_agent),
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
    ("set_weight", set_weight),
    ("set_quota", set_quota),
    ("set_maintenance", set_maintenance),
    ("clear_maintenance", |call| on_agent(call, AgentCommand::ClearMaintenance)),
    ("answer_inverse_offer", answer_inverse_offer),
    ("maintenance", maintenance),
    ("explain", explain),
    ("reclaim", reclaim),
    ("commit", commit),
    ("set_ending", set_ending),
    ("stats", |call| call.fields([]).map(|[]| Command::Stats)),
    ("begin", begin),
    ("configure", configure),
    ("recover", recover),
];

fn begin(mut call: Object<'_>) -> Read<Command> {
    // The version goes first, since a later one may have fields that this one lacks.
    let rules = Rules::try_from(call.take("version").required(whole)?)?;
    let [first_offer] = call.fields(["first_offer"])?;
    let first_offer = first_offer.optional(whole)?.unwrap_or(1);
    Ok(Command::Begin { rules, first_offer })
}

fn configure(call: Object<'_>) -> Read<Command> {
    const ORDERS: [(&str, AgentOrder); 4] = [
        ("shuffled", AgentOrder::Shuffled),
        ("name", AgentOrder::Name),
        ("pack", AgentOrder::Pack),
        ("spread", AgentOrder::Spread),
    ];
    const FAIRNESS: [(&str, Fairness); 2] = [("drf", Fairness::Drf), ("hdrf", Fairness::Hdrf)];
    let [
        order,
        seed,
        sizes,
        fairness,
        exclude,
        gpus,
        region,
        offer_timeout,
        hold_timeout,
    ] = call.fields([
        "agent_order",
        "seed",
        "min_allocatable",
        "fairness",
        "fairness_exclude",
        "filter_gpu_agents",
        "region",
        "offer_timeout",
        "hold_timeout",
    ])?;
    let mut config = Config::default();
    config = order.apply(
        config,
        |json| json.one_of("order", &ORDERS),
        Config::agent_order,
    )?;
    config = seed.apply(config, whole, Config::seed)?;
    config = sizes.apply(config, minimum_sizes, Config::min_allocatable)?;
    config = fairness.apply(
        config,
        |json| json.one_of("fairness", &FAIRNESS),
        Config::fairness,
    )?;
    config = exclude.apply(config, |json| json.list(name), Config::fairness_exclude)?;
    config = gpus.apply(config, Json::flag, Config::filter_gpu_agents)?;
    config = region.apply(config, name, Config::region)?;
    config = offer_timeout.apply(config, duration, Config::offer_timeout)?;
    config = hold_timeout.apply(config, duration, Config::hold_timeout)?;
    Ok(Command::Configure(config))
}

fn recover(call: Object<'_>) -> Read<Command> {
    let [expected, fraction, timeout] = call.fields(["expected_agents", "fraction", "timeout"])?;
    let expected = usize::try_from(expected.required(whole)?).unwrap_or(usize::MAX);
    let recovery = fraction.apply(Recovery::new(expected), Json::number, Recovery::fraction)?;
    let recovery = timeout.apply(recovery, duration, Recovery::timeout)?;
    Ok(Command::Recover(recovery))
}

fn add_agent(call: Object<'_>) -> Read<Command> {
    let [agent, total, described, region, tasks] =
        call.fields(["agent", "resources", "attributes", "region", "tasks"])?;
    let region = region.optional(name)?;
    let name = agent.required(name)?;
    let total = total.required(resources)?;
    let attributes = described.optional(attributes)?.unwrap_or_default();
    let running = |task: Json<'_>| arriving(task.object()?);
    let tasks = tasks.optional(|json| json.list_up_to(MAX_TASKS_PER_ACCEPT, running))?;
    let tasks = tasks.unwrap_or_default();

    let digest = Digest::new(&total, &attributes, region.as_deref(), &tasks);
    let agent = Agent::new(&name, total).attributes(attributes);
    let agent = region.into_iter().fold(agent, Agent::region);
    Ok(Command::AddAgent(NewAgent {
        name,
        agent,
        tasks,
        digest,
    }))
}

fn add_task(mut call: Object<'_>) -> Read<Command> {
    let agent = call.take("agent");
    let task = arriving(call)?;
    let agent = agent.required(name)?;
    Ok(Command::AddTask { agent, task })
}

fn update_agent(call: Object<'_>) -> Read<Command> {
    let [agent, total, described] = call.fields(["agent", "resources", "attributes"])?;
    let update = total.apply(AgentUpdate::new(), resources, AgentUpdate::resources)?;
    let update = described.apply(update, attributes, AgentUpdate::attributes)?;
    for_agent(agent, AgentCommand::Update(update))
}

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

fn set_weight(call: Object<'_>) -> Read<Command> {
    let [of, weight] = call.fields(["role", "weight"])?;
    Ok(Command::SetWeight(
        of.required(role)?,
        weight.required(Json::number)?,
    ))
}

fn set_quota(call: Object<'_>) -> Read<Command> {
    let [of, guarantees, limits, lend] = call.fields(["role", "guarantees", "limits", "lend"])?;
    let quota = guarantees.apply(Quota::new(), quantities, Quota::guarantees)?;
    let quota = limits.apply(quota, quantities, Quota::limits)?;
    let quota = lend.apply(quota, Json::flag, Quota::lend)?;
    Ok(Command::SetQuota(of.required(role)?, quota))
}

fn decline(call: Object<'_>) -> Read<Command> {
    let [offer, refuse] = call.fields(["offer", "refuse_seconds"])?;
    let (offer, refuse) = (offer.required(whole)?, refusal(refuse)?);
    Ok(Command::Decline { offer, refuse })
}

fn accept(call: Object<'_>) -> Read<Command> {
    let [offer, list, tasks, refuse] =
        call.fields(["offer", "operations", "tasks", "refuse_seconds"])?;
    let offer = offer.required(whole)?;
    let operations = list.optional(operations)?.unwrap_or_default();
    let launched = tasks.optional(|json| json.list_up_to(MAX_TASKS_PER_ACCEPT, launched))?;
    let (tasks, launched): (_, Vec<_>) = launched.into_iter().flatten().unzip();

    let accept = Accept::new().refuse_rest(refusal(refuse)?);
    let accept = operations.into_iter().fold(accept, Accept::operation);
    let accept = launched.into_iter().fold(accept, Accept::launch);
    Ok(Command::Accept {
        offer,
        accept,
        tasks,
    })
}

fn release(call: Object<'_>) -> Read<Command> {
    let [task] = call.fields(["task"])?;
    task.required(key).map(Command::Release)
}

fn request(mut call: Object<'_>) -> Read<Command> {
    let (framework, in_role) = (call.take("framework"), call.take("role"));
    let [named, shape, count, constraints, gang, hold] = call.fields([
        "request",
        "resources",
        "count",
        "constraints",
        "gang",
        "hold",
    ])?;
    let (named, shape) = (named.required(key)?, shape.required(resources)?);
    let groups = |json| ConstraintReader::default().groups(json);

    let request = Request::new(named, shape, count.required(whole)?);
    let request = constraints.apply(request, groups, Request::constraints)?;
    let request = gang.apply(request, Json::flag, Request::gang)?;
    let request = hold.apply(request, Json::flag, Request::hold)?;
    for_framework(
        framework,
        FrameworkCommand::Request(in_role.required(role)?, request),
    )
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

fn explain(call: Object<'_>) -> Read<Command> {
    let [framework, in_role, agent] = call.fields(["framework", "role", "agent"])?;
    let (role, agent) = (in_role.required(role)?, agent.optional(name)?);
    for_framework(framework, FrameworkCommand::Explain { role, agent })
}

fn reclaim(call: Object<'_>) -> Read<Command> {
    let [commit] = call.fields(["commit"])?;
    let commit = commit.optional(Json::flag)?.unwrap_or(false);
    Ok(Command::Reclaim { commit })
}

fn set_ending(call: Object<'_>) -> Read<Command> {
    let [task, ending] = call.fields(["task", "ending"])?;
    Ok(Command::SetEnding(
        task.required(key)?,
        ending.required(Json::flag)?,
    ))
}

fn commit(call: Object<'_>) -> Read<Command> {
    let [framework, in_role, request, tasks] =
        call.fields(["framework", "role", "request", "tasks"])?;
    let command = FrameworkCommand::Commit {
        role: in_role.required(role)?,
        request: request.required(key)?,
        victims: tasks.optional(|json| Ok(json.list(key)?.into_iter().collect()))?,
    };
    for_framework(framework, command)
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

fn refusal(seconds: Field<'_>) -> Read<Duration> {
    Ok(seconds.optional(duration)?.unwrap_or(DEFAULT_REFUSAL))
}
