//! Answers to offers.

use super::flaw::Read;
use super::json::{Json, Object};
use super::scalars::{duration, whole};
use super::tasks::{launched, operations};
use crate::Accept;
use crate::command::{Acceptance, Command};
use crate::limits::{MAX_ACCEPTS_PER_CALL, MAX_TASKS_PER_ACCEPT};

pub(super) fn decline(call: Object<'_>) -> Read<Command> {
    let [offer, refuse] = call.fields(["offer", "refuse_seconds"])?;
    Ok(Command::Decline {
        offer: offer.required(whole)?,
        refuse: refuse.optional(duration)?,
    })
}

pub(super) fn launch(call: Object<'_>) -> Read<Command> {
    let [offers] = call.fields(["offers"])?;
    let offers = offers.required(|json| json.list_up_to(MAX_ACCEPTS_PER_CALL, whole))?;
    Ok(Command::Launch(offers))
}

pub(super) fn accept(call: Object<'_>) -> Read<Command> {
    acceptance(call).map(Command::Accept)
}

pub(super) fn accept_all(call: Object<'_>) -> Read<Command> {
    let [accepts] = call.fields(["accepts"])?;
    let one = |json: Json<'_>| acceptance(json.object()?);
    let accepts = accepts.required(|json| json.list_up_to(MAX_ACCEPTS_PER_CALL, one))?;
    Ok(Command::AcceptAll(accepts))
}

fn acceptance(object: Object<'_>) -> Read<Acceptance> {
    let [offer, list, tasks, refuse] =
        object.fields(["offer", "operations", "tasks", "refuse_seconds"])?;
    let offer = offer.required(whole)?;
    let operations = list.optional(operations)?.unwrap_or_default();
    let launched = tasks.optional(|json| json.list_up_to(MAX_TASKS_PER_ACCEPT, launched))?;
    let (tasks, launched): (_, Vec<_>) = launched.into_iter().flatten().unzip();

    let accept = operations
        .into_iter()
        .fold(Accept::new(), Accept::operation);
    Ok(Acceptance {
        offer,
        accept: accept.launch_all(launched),
        tasks,
        refuse: refuse.optional(duration)?,
    })
}
