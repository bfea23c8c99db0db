//! Explanations, reclaim advice and maintenance answers, in the caller's names.

use std::collections::BTreeSet;

use super::{agents, frameworks};
use crate::command::{Answered, Maintained, Reply, Report, Subject, Victims};
use crate::{
    Advice, AgentId, AgentView, Allocator, Answer, Error, ErrorKind, FrameworkId, Key, Placement,
    Result, Role, TaskRef, Time,
};

pub(super) fn explain(
    allocator: &Allocator,
    framework: FrameworkId,
    role: &Role,
    subject: &Subject,
    now: Time,
) -> Result<Reply> {
    Ok(Reply::report(match subject {
        Subject::AllAgents => Report::Census(allocator.explain_all(framework, role, now)?),
        Subject::Agent(name) => {
            let agent = agents::find(allocator, name)?;
            Report::Explain(allocator.explain(framework, role, agent, now)?, Vec::new())
        }
        Subject::Request(key) => {
            let explanation = allocator.explain_request(framework, role, key, now)?;
            let booked = explanation.booked_agents().iter();
            let mut names =
                Vec::from_iter(booked.filter_map(|&agent| agents::name_of(allocator, agent)));
            names.sort_unstable();
            Report::Explain(explanation, names)
        }
    }))
}

pub(super) fn past_use(allocator: &Allocator, now: Time) -> Reply {
    let roles = allocator.roles().map(|view| view.role());
    let figures = roles.map(|role| (role.clone(), allocator.past_use(role, now)));
    Reply::report(Report::PastUse(
        figures
            .filter(|(_, past_use)| !past_use.is_empty())
            .collect(),
    ))
}

pub(super) fn advice(allocator: &Allocator, now: Time) -> Reply {
    Reply::report(Report::Reclaim(victims(allocator, &allocator.reclaim(now))))
}

/// Commits to all the advice there is, and reports what was committed.
pub(super) fn commit_all(allocator: &mut Allocator, now: Time) -> Reply {
    let mut advice = allocator.reclaim(now);
    advice.retain(|piece| allocator.commit(piece, now).is_ok());
    Reply::committed(victims(allocator, &advice))
}

/// Commits to the advice for one request, if it still names the `expected` tasks.
///
/// The advice is worked out again. Keeping it from the last `reclaim` would keep the names of tasks
/// long gone, and make a recording depend on questions that it leaves out.
pub(super) fn commit(
    allocator: &mut Allocator,
    request: (FrameworkId, &Role, &Key),
    expected: Option<&BTreeSet<Key>>,
    now: Time,
) -> Result<Reply> {
    let stale = |why| {
        let message = format!("reclaim {why} for request {:?}", request.2.to_string());
        Error::new(ErrorKind::StaleAdvice, message)
    };
    let piece = allocator
        .reclaim(now)
        .into_iter()
        .find(|piece| (piece.framework(), piece.role(), piece.request()) == request)
        .ok_or_else(|| stale("has no advice"))?;
    let named = piece.placements().iter().flat_map(Placement::victims);
    let named: BTreeSet<_> = named.map(TaskRef::key).collect();
    if expected.is_some_and(|expected| !expected.iter().eq(named)) {
        return Err(stale("now names other tasks"));
    }
    allocator.commit(&piece, now)?;
    Ok(Reply::committed(victims(allocator, &[piece])))
}

/// The windows of one agent or of all, with the answers so far.
pub(super) fn maintenance(allocator: &Allocator, only: Option<AgentId>) -> Reply {
    let report = |agent| maintained(allocator, &agent);
    let mut agents: Vec<_> = match only {
        Some(id) => allocator.agent(id).and_then(report).into_iter().collect(),
        None => allocator.agents().filter_map(report).collect(),
    };
    agents.sort_by(|a, b| a.agent.cmp(&b.agent));
    Reply::report(Report::Maintenance(agents))
}

fn victims(allocator: &Allocator, advice: &[Advice]) -> Vec<Victims> {
    let named = |piece: &Advice, placement: &Placement| {
        let tasks = placement.victims().iter();
        Some(Victims {
            framework: frameworks::name_of(allocator, piece.framework())?,
            role: piece.role().clone(),
            request: piece.request().clone(),
            agent: agents::name_of(allocator, placement.agent())?,
            tasks: tasks.map(|task| task.key().clone()).collect(),
            count: placement.count(),
        })
    };
    advice
        .iter()
        .flat_map(|piece| piece.placements().iter().map(move |place| (piece, place)))
        .filter(|(_, placement)| !placement.victims().is_empty())
        .filter_map(|(piece, placement)| named(piece, placement))
        .collect()
}

fn maintained(allocator: &Allocator, agent: &AgentView<'_>) -> Option<Maintained> {
    let window = agent.maintenance()?;
    let answered = |(framework, answer)| {
        Some(Answered {
            framework: frameworks::name_of(allocator, framework)?,
            accept: answer == Answer::Accept,
        })
    };
    let mut answers: Vec<_> = agent.answers().filter_map(answered).collect();
    answers.sort_by(|a, b| a.framework.cmp(&b.framework));
    let agent = agent.name().to_owned();
    Some(Maintained {
        agent,
        window,
        answers,
    })
}
