//! Asking for advice, and committing to it.

use super::flaw::Read;
use super::json::{Json, Object};
use super::scalars::{key, name, positive, role};
use crate::ReclaimReason;
use crate::command::{Command, FrameworkCommand, Victims};

pub(super) fn reclaim(call: Object<'_>) -> Read<Command> {
    let [commit] = call.fields(["commit"])?;
    let commit = commit.optional(Json::flag)?.unwrap_or(false);
    Ok(Command::Reclaim { commit })
}

pub(super) fn commit(mut call: Object<'_>) -> Read<Command> {
    let advice = call.take("advice");
    if advice.is_given() {
        let [] = call.fields([])?;
        return advice
            .required(|json| json.list(item))
            .map(Command::Committed);
    }
    let [framework, in_role, request, tasks] =
        call.fields(["framework", "role", "request", "tasks"])?;
    let command = FrameworkCommand::Commit {
        role: in_role.required(role)?,
        request: request.required(key)?,
        victims: tasks.optional(|json| Ok(json.list(key)?.into_iter().collect()))?,
    };
    Ok(Command::Framework(framework.required(name)?, command))
}

pub(super) fn reason(json: Json<'_>) -> Read<ReclaimReason> {
    json.one_of("reason", ReclaimReason::WORDS)
}

fn item(json: Json<'_>) -> Read<Victims> {
    let [framework, in_role, request, part, agent, tasks, count, why] = json.fields([
        "framework",
        "role",
        "request",
        "part",
        "agent",
        "tasks",
        "count",
        "reason",
    ])?;
    Ok(Victims {
        framework: framework.required(name)?,
        role: in_role.required(role)?,
        request: request.required(key)?,
        part: part.optional(key)?,
        agent: agent.required(name)?,
        tasks: tasks.required(|json| json.list(key))?,
        count: count.required(positive)?,
        reason: Some(why.required(reason)?),
    })
}
