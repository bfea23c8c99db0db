//! Asking for advice, and committing to it.

use super::flaw::Read;
use super::json::{Json, Object};
use super::scalars::{key, name, role};
use crate::ReclaimReason;
use crate::command::{Command, FrameworkCommand};

pub(super) fn reclaim(call: Object<'_>) -> Read<Command> {
    let [commit] = call.fields(["commit"])?;
    let commit = commit.optional(Json::flag)?.unwrap_or(false);
    Ok(Command::Reclaim { commit })
}

pub(super) fn commit(call: Object<'_>) -> Read<Command> {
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
