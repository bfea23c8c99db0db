//! What both schedulers put in their calls, as text. Nearly all of it has a name that is new.

use offerwheel::{Allocator, Attributes, Key, Result, TaskView};
use offerwheel_leakcheck::{Cue, Machine};

use crate::own::Test;

pub(crate) const SMALL_TASK: &str = "cpus:1";

/// Durations, in seconds. One step of time may or may not reach them.
pub(crate) const SHORT: u64 = 10;
pub(crate) const LONG: u64 = 40;

pub(crate) fn resources(agent: &Machine) -> String {
    format!("{};disk:100;ports:[1-100]", agent.resources)
}

pub(crate) fn attributes(agent: &Machine) -> Result<Attributes> {
    agent.attributes.clone().with(rack(agent), "here")
}

pub(crate) fn equipped(cue: &Cue) -> Result<(String, Attributes)> {
    let name = &cue.fresh_name;
    Ok((
        format!("{};{name}:8;{name}-set:{{{name}}}", resources(&cue.agent)),
        attributes(&cue.agent)?.with(name, name)?,
    ))
}

/// A role that nothing else is in, under a parent that nothing else is in.
pub(crate) fn fresh_role(cue: &Cue) -> String {
    format!("{}/leaf", cue.fresh_name)
}

/// The roles that get weights and quota: one in use, and one that only the setting keeps alive.
pub(crate) fn roles(cue: &Cue) -> [String; 2] {
    [cue.team.role.to_string(), fresh_role(cue)]
}

/// Guarantees and limits.
pub(crate) fn quota(cue: &Cue) -> (String, String) {
    let name = &cue.fresh_name;
    (
        format!("cpus:4;{name}:1"),
        format!("cpus:12;{name}-limit:1"),
    )
}

/// A reservation to the framework's role, and a volume made of it.
pub(crate) fn reservation_and_volume(cue: &Cue) -> (String, String) {
    let (role, name) = (&cue.team.role, &cue.fresh_name);
    (
        format!("disk({role}={name}):10"),
        format!("disk({role}={name})[volume={name},shared]:10"),
    )
}

/// It alone keeps its role alive.
pub(crate) fn idle_reservation(cue: &Cue) -> String {
    format!("mem({}):1", fresh_role(cue))
}

pub(crate) fn requested(test: Test, cue: &Cue) -> String {
    match test {
        Test::Fresh => format!("{SMALL_TASK};{}:1", cue.fresh_name),
        _ => SMALL_TASK.into(),
    }
}

/// A gang that holds wants more than the resident agent has, so that it has to wait.
pub(crate) fn count(gang: bool, hold: bool) -> u64 {
    if gang && hold { 6 } else { 2 }
}

/// The name and the shape of each part of a gang.
pub(crate) fn parts(cue: &Cue) -> [(String, String); 2] {
    let name = &cue.fresh_name;
    [
        (format!("{name}-head"), SMALL_TASK.into()),
        (format!("{name}-rest"), requested(Test::Fresh, cue)),
    ]
}

/// The `min_count` and the `count` of an elastic gang, or of each of its parts.
pub(crate) fn elastic(hold: bool) -> (u64, u64) {
    if hold { (6, 7) } else { (1, 2) }
}

/// One that few other cues have.
pub(crate) fn priority(cue: &Cue) -> i32 {
    let mix = |mixed: i32, byte| mixed.wrapping_mul(31).wrapping_add(i32::from(byte));
    cue.fresh_name.bytes().fold(0, mix)
}

pub(crate) fn all_cpus(agent: &Machine) -> String {
    format!("cpus:{}", agent.resources.amount("cpus"))
}

/// All of the agent's cpus but one, or its only one.
pub(crate) fn most_cpus(agent: &Machine) -> String {
    let cpus = agent.resources.amount("cpus").as_f64();
    format!("cpus:{}", (cpus - 1.0).max(1.0))
}

pub(crate) fn short_request(cue: &Cue) -> String {
    format!("{}-short", cue.fresh_name)
}

/// It alone keeps a resource's name alive.
pub(crate) fn past_use(cue: &Cue) -> String {
    format!("cpus:3;{}-past:1000", cue.fresh_name)
}

/// An attribute, and the value or the pattern that it is tested for.
pub(crate) fn tested(test: Test, cue: &Cue) -> Option<(&str, String)> {
    match test {
        Test::Any => None,
        Test::Host => Some(("host", cue.agent.name.clone())),
        Test::Rack => Some((rack(&cue.agent), "here".into())),
        Test::Fresh => Some((&cue.fresh_name, cue.fresh_name.clone())),
        Test::Pattern => Some(("host", format!("{}|{}", cue.agent.name, cue.fresh_name))),
    }
}

/// Frameworks take turns at being plain and making requests. The resident is plain.
pub(crate) fn joins_on_request(allocator: &Allocator) -> bool {
    let teams = allocator
        .frameworks()
        .filter(|framework| framework.roles().next().is_some());
    teams.count() % 2 == 1
}

/// A task is in the group of its job, so that it ends with that.
pub(crate) fn group(cue: &Cue) -> &str {
    cue.job.as_ref().map_or(&cue.fresh_name, |job| &job.name)
}

pub(crate) fn is_in(group: &str, task: &TaskView<'_>) -> bool {
    task.group().and_then(Key::as_text) == Some(group)
}

fn rack(agent: &Machine) -> &str {
    agent.attributes.get("rack").expect("every machine has one")
}
