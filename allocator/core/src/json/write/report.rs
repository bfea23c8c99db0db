//! Counts, explanations, advice and maintenance answers.

use std::collections::BTreeMap;

use serde::Serialize;

use super::settings::settings;
use super::values::{AsText, Thousandths, WindowFields};
use crate::command::{Answered, Maintained, Report, Victims};
use crate::{Census, Explanation, Quantities, Reason, Role, Stats};

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ReportFields<'a> {
    Stats(#[serde(with = "StatsFields")] &'a Stats),
    Config(serde_json::Value),
    Explain(ExplanationFields<'a>),
    #[serde(rename = "explain")]
    Census(CensusFields<'a>),
    Reclaim(&'a [Victims]),
    Maintenance(Vec<MaintenanceFields<'a>>),
    PastUse(BTreeMap<&'a str, AsText<&'a Quantities>>),
    Pool {
        resources: AsText<&'a Quantities>,
        used: AsText<&'a Quantities>,
    },
}

impl<'a> ReportFields<'a> {
    pub(super) fn new(report: &'a Report) -> Self {
        match report {
            Report::Stats(stats) => Self::Stats(stats),
            Report::Config(config) => Self::Config(settings(config)),
            Report::Explain(explanation, booked) => {
                Self::Explain(ExplanationFields::new(explanation, booked))
            }
            Report::PastUse(roles) => Self::PastUse(
                roles
                    .iter()
                    .map(|(role, past_use)| (role.as_str(), AsText(past_use)))
                    .collect(),
            ),
            Report::Pool { size, used } => Self::Pool {
                resources: AsText(size),
                used: AsText(used),
            },
            Report::Census(census) => Self::Census(census.into()),
            Report::Reclaim(items) => Self::Reclaim(items),
            Report::Maintenance(items) => Self::Maintenance(items.iter().map(Into::into).collect()),
        }
    }
}

#[derive(Serialize)]
#[serde(remote = "Stats")]
struct StatsFields {
    agents: usize,
    frameworks: usize,
    roles: usize,
    offers: usize,
    tasks: usize,
    filters: usize,
    timers: usize,
    members: usize,
    requests: usize,
    holds: usize,
    inverse_offers: usize,
    resource_names: usize,
}

#[derive(Serialize)]
pub(super) struct ExplanationFields<'a> {
    reason: &'static str,
    message: AsText<&'a Explanation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<AsText<&'a Role>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resource: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    shortfall: Option<Thousandths>,
    #[serde(skip_serializing_if = "Option::is_none")]
    until: Option<Thousandths>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected_start: Option<Thousandths>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    booked_agents: &'a [String],
}

impl<'a> ExplanationFields<'a> {
    fn new(explanation: &'a Explanation, booked_agents: &'a [String]) -> Self {
        let (resource, shortfall) = explanation.shortfall().unzip();
        Self {
            reason: explanation.reason().code(),
            message: AsText(explanation),
            cause: explanation.cause().map(Reason::code),
            role: explanation.role().map(AsText),
            resource,
            shortfall: shortfall.map(Into::into),
            until: explanation.until().map(Into::into),
            expected_start: explanation.expected_start().map(Into::into),
            booked_agents,
        }
    }
}

#[derive(Serialize)]
pub(super) struct CensusFields<'a> {
    agents: BTreeMap<&'static str, usize>,
    message: AsText<&'a Census>,
}

impl<'a> From<&'a Census> for CensusFields<'a> {
    fn from(census: &'a Census) -> Self {
        let counts = census.iter().map(|(reason, count)| (reason.code(), count));
        Self {
            agents: counts.collect(),
            message: AsText(census),
        }
    }
}

#[derive(Serialize)]
pub(super) struct MaintenanceFields<'a> {
    agent: &'a str,
    #[serde(flatten)]
    window: WindowFields,
    answers: Vec<AnswerFields<'a>>,
}

impl<'a> From<&'a Maintained> for MaintenanceFields<'a> {
    fn from(maintained: &'a Maintained) -> Self {
        Self {
            agent: &maintained.agent,
            window: maintained.window.into(),
            answers: maintained.answers.iter().map(Into::into).collect(),
        }
    }
}

#[derive(Serialize)]
struct AnswerFields<'a> {
    framework: &'a str,
    accept: bool,
}

impl<'a> From<&'a Answered> for AnswerFields<'a> {
    fn from(answer: &'a Answered) -> Self {
        Self {
            framework: &answer.framework,
            accept: answer.accept,
        }
    }
}
