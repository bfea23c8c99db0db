//! Explanations, past use and maintenance answers, in the caller's names.

use super::{agents, frameworks};
use crate::command::{Answered, Maintained, Reply, Report, Subject};
use crate::{AgentId, AgentView, Allocator, Answer, FrameworkId, Result, Role, Time};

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

/// The windows of one agent or of all, with the answers so far of the frameworks that are shown.
pub(super) fn maintenance(
    allocator: &Allocator,
    only: Option<AgentId>,
    is_shown: impl Fn(FrameworkId) -> bool,
) -> Reply {
    let report = |agent| maintained(allocator, &agent, &is_shown);
    let mut agents: Vec<_> = match only {
        Some(id) => allocator.agent(id).and_then(report).into_iter().collect(),
        None => allocator.agents().filter_map(report).collect(),
    };
    agents.sort_by(|a, b| a.agent.cmp(&b.agent));
    Reply::report(Report::Maintenance(agents))
}

fn maintained(
    allocator: &Allocator,
    agent: &AgentView<'_>,
    is_shown: impl Fn(FrameworkId) -> bool,
) -> Option<Maintained> {
    let window = agent.maintenance()?;
    let answered = |(framework, answer)| {
        Some(Answered {
            framework: frameworks::name_of(allocator, framework)?,
            accept: answer == Answer::Accept,
        })
    };
    let shown = agent
        .answers()
        .filter(|(framework, _)| is_shown(*framework));
    let mut answers: Vec<_> = shown.filter_map(answered).collect();
    answers.sort_by(|a, b| a.framework.cmp(&b.framework));
    let agent = agent.name().to_owned();
    Some(Maintained {
        agent,
        window,
        answers,
    })
}
