//! Each step as calls in JSON.

use std::collections::BTreeSet;
use std::mem;

use offerwheel::json::{Call, Session};
use offerwheel::{Allocator, BackfillOrder, Fairness, Result, TaskView, Time};
use offerwheel_leakcheck::{Cue, Machine, Scheduler, Step, StepResult, Team};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::own::{Domain, Own, Test};
use crate::setup::{
    HALF_LIFE, HOLD_TIMEOUT, MAX_HOLDS, MIN_RUNTIME, OFFER_TIMEOUT, RECOVERY_TIMEOUT, Setup,
};
use crate::values::{self, LONG, SHORT, SMALL_TASK};

/// Makes the call of this name, with these fields.
macro_rules! call {
    ($json:expr, $name:expr $(, $($fields:tt)+)?) => {
        $json.call(&json!({ "call": $name, $($($fields)+)? }))
    };
}

#[derive(Default)]
pub(crate) struct Json {
    session: Session,
    offers: Vec<Offer>,
    /// The names of the calls that have succeeded.
    pub(crate) made: BTreeSet<&'static str>,
}

#[derive(Deserialize)]
struct Cycle {
    offers: Vec<Offer>,
    #[serde(default)]
    rescinded: Vec<u64>,
}

#[derive(Deserialize)]
struct Offer {
    offer: u64,
    agent: String,
    framework: String,
    #[serde(default)]
    fills: Vec<Fill>,
}

#[derive(Deserialize)]
struct Fill {
    request: String,
    part: Option<String>,
}

impl Scheduler<Own> for Json {
    fn allocator(&self) -> &Allocator {
        self.session.allocator()
    }

    fn step(&mut self, step: &Step<Own>) -> StepResult {
        match step {
            Step::AgentJoins(agent) => self.describe_agent("add_agent", agent),
            Step::AgentChanges(agent) => self.describe_agent("update_agent", agent),
            Step::AgentLeaves(name) => call!(self, "remove_agent", "agent": name),
            Step::FrameworkJoins(team) => call!(self, "add_framework",
                "framework": team.name, "roles": [team.role.as_str()],
                "on_request": values::joins_on_request(self.allocator())),
            Step::FrameworkLeaves(name) => call!(self, "remove_framework", "framework": name),
            Step::JobArrives(job) => call!(self, "request",
                "framework": job.team.name, "role": job.team.role.as_str(), "request": job.name,
                "resources": job.resources.to_string(), "count": job.count),
            Step::JobEnds(job) => {
                self.release(|task| values::is_in(&job.name, task))?;
                self.withdraw(&job.team, &job.name)
            }
            Step::TimePasses(now) => self.cycle(*now),
            Step::Own(own, cue) => self.own(*own, cue),
            _ => return Err("a kind of step that makes no call yet".into()),
        }?;
        Ok(())
    }
}

impl Json {
    pub(crate) fn new(setup: Setup) -> Self {
        let mut json = Self::default();
        json.configure(setup).expect("a valid setup");
        json.session.metrics();
        json
    }

    fn configure(&mut self, setup: Setup) -> Result<()> {
        call!(self, "begin", "version": 2)?;
        let is_hdrf = setup.fairness == Fairness::Hdrf;
        let mut configure = json!({"call": "configure",
            "fairness": if is_hdrf { "hdrf" } else { "drf" },
            "offer_timeout": OFFER_TIMEOUT, "hold_timeout": HOLD_TIMEOUT});
        configure["avoid_unused"] = json!(["gpus"]);
        if let Some(order) = setup.backfill {
            let is_fair = order == BackfillOrder::Fair;
            configure["backfill_order"] = json!(if is_fair { "fair" } else { "shortest" });
            configure["max_holds"] = MAX_HOLDS.into();
            configure["reclaim_for"] = json!(["guarantee", "fairness"]);
            configure["min_runtime"] = MIN_RUNTIME.into();
            configure["usage_half_life"] = HALF_LIFE.into();
        }
        self.call(&configure)
    }

    fn own(&mut self, own: Own, cue: &Cue) -> Result<()> {
        let (agent, team, name) = (&cue.agent.name, &cue.team.name, &cue.fresh_name);
        let (role, now) = (cue.team.role.as_str(), self.session.now());
        match own {
            Own::EquipAgent => {
                let (resources, attributes) = values::equipped(cue)?;
                call!(self, "update_agent",
                    "agent": agent, "resources": resources, "attributes": attributes.to_string())
            }
            Own::RestoreAgent => self.describe_agent("update_agent", &cue.agent),
            Own::SetAgentActive(true) => call!(self, "activate_agent", "agent": agent),
            Own::SetAgentActive(false) => call!(self, "deactivate_agent", "agent": agent),
            Own::AgentReturns => call!(self, "add_agent",
                "agent": name, "resources": format!("cpus:2;{name}:1"), "region": name,
                "tasks": [{"task": name, "resources": SMALL_TASK, "group": values::group(cue),
                    "framework": team, "role": role}]),
            Own::RemoveReturnedAgent => call!(self, "remove_agent", "agent": name),
            Own::Reserve => {
                let [reserve, create] = reserving(cue);
                let idle = json!({"op": "reserve", "resources": values::idle_reservation(cue)});
                call!(self, "operate", "agent": agent, "operations": [reserve, create, idle])
            }
            Own::Unreserve => {
                let (reservation, volume) = values::reservation_and_volume(cue);
                call!(self, "operate", "agent": agent, "operations": [
                    {"op": "destroy_volume", "resources": volume},
                    {"op": "unreserve", "resources": reservation}])
            }
            Own::Subscribe { on_request, test } => {
                let second = values::fresh_role(cue);
                call!(self, "update_framework",
                    "framework": team, "roles": [role, second], "on_request": on_request,
                    "constraints": {role: groups(test, cue)}, "capabilities": ["shared"],
                    "min_allocatable": {second: [format!("{name}:1")]})
            }
            Own::RestoreFramework => {
                call!(self, "update_framework", "framework": team, "roles": [role])
            }
            Own::SetFrameworkActive(true) => call!(self, "activate_framework", "framework": team),
            Own::SetFrameworkActive(false) => {
                call!(self, "deactivate_framework", "framework": team)
            }
            Own::Suppress { all_roles } => call!(self, "suppress",
                "framework": team, "roles": (!all_roles).then_some([role])),
            Own::Revive { all_roles } => call!(self, "revive",
                "framework": team, "roles": (!all_roles).then_some([role])),
            Own::SetWeight(weight) => values::roles(cue)
                .iter()
                .try_for_each(|role| call!(self, "set_weight", "role": role, "weight": weight)),
            Own::SetQuota { lend } => {
                let (guarantees, limits) = values::quota(cue);
                values::roles(cue).iter().try_for_each(|role| {
                    call!(self, "set_quota",
                        "role": role, "guarantees": guarantees, "limits": limits, "lend": lend)
                })
            }
            Own::ClearQuota => values::roles(cue)
                .iter()
                .try_for_each(|role| call!(self, "set_quota", "role": role)),
            Own::Recover => {
                call!(self, "recover", "expected_agents": 3, "timeout": RECOVERY_TIMEOUT)
            }
            Own::Cycle => self.cycle(now),
            Own::DeclineOffers { seconds } => mem::take(&mut self.offers).iter().try_for_each(
                |offer| call!(self, "decline", "offer": offer.offer, "refuse_seconds": seconds),
            ),
            Own::AcceptOffers { reserve } => {
                for (number, offer) in mem::take(&mut self.offers).iter().enumerate() {
                    let reserve = reserve && (&offer.agent, &offer.framework) == (agent, team);
                    call!(self, "accept",
                        "offer": offer.offer, "operations": reserve.then(|| reserving(cue)),
                        "tasks": [small_task(offer, number, cue)])?;
                }
                Ok(())
            }
            Own::Request { gang, hold, test } => call!(self, "request",
                "framework": team, "role": role, "request": name,
                "resources": values::requested(test, cue), "count": values::count(gang, hold),
                "gang": gang, "hold": hold, "constraints": groups(test, cue)),
            Own::Withdraw => self.withdraw(&cue.team, name),
            Own::AddTask => call!(self, "add_task",
                "agent": agent, "framework": team, "role": role,
                "task": name, "resources": SMALL_TASK, "group": values::group(cue)),
            Own::Squat => call!(self, "add_task",
                "agent": agent, "framework": name, "role": name,
                "task": name, "resources": values::all_cpus(&cue.agent)),
            Own::AdoptSquatter => call!(self, "add_framework", "framework": name, "roles": [name]),
            Own::RemoveSquatter => call!(self, "remove_framework", "framework": name),
            Own::SetEnding(ending) => self
                .tasks(|_| true)
                .iter()
                .try_for_each(|task| call!(self, "set_ending", "task": task, "ending": ending)),
            Own::EndAllTasks => self.release(|_| true),
            Own::SetMaintenance => {
                call!(self, "set_maintenance", "agent": agent, "start": now.as_secs_f64())
            }
            Own::ClearMaintenance => call!(self, "clear_maintenance", "agent": agent),
            Own::AnswerInverseOffer { accept } => call!(self, "answer_inverse_offer",
                "agent": agent, "framework": team, "accept": accept),
            Own::Reclaim { commit_all: true } => call!(self, "reclaim", "commit": true),
            Own::Reclaim { commit_all: false } => {
                let reply: Value = self.ask(&json!({"call": "reclaim"}))?;
                reply["reclaim"].get(0).map_or(Ok(()), |first| {
                    call!(self, "commit", "framework": first["framework"],
                        "role": first["role"], "request": first["request"])
                })
            }
            Own::Ask => {
                call!(self, "explain", "framework": team, "role": role, "agent": agent)?;
                call!(self, "explain", "framework": team, "role": role)?;
                call!(self, "maintenance")?;
                for what in [
                    "agents",
                    "frameworks",
                    "roles",
                    "requests",
                    "holds",
                    "offers",
                    "tasks",
                    "filters",
                ] {
                    call!(self, "list", "what": what, "limit": 2)?;
                }
                call!(self, "stats")
            }
            Own::Blunder => {
                let (one, two) = (format!("{name}:1"), format!("{name}:2"));
                let task = json!({"task": name, "resources": two, "framework": name, "role": name});
                let outcomes = [
                    call!(self, "add_task",
                        "agent": agent, "framework": name, "role": name,
                        "task": name, "resources": one),
                    call!(self, "add_agent", "agent": name, "resources": one, "tasks": [task]),
                    call!(self, "add_framework", "framework": team, "roles": [name]),
                    call!(self, "set_quota", "role": name, "guarantees": two, "limits": one),
                    call!(self, "release", "task": name),
                    call!(self, name),
                ];
                assert!(outcomes.iter().all(Result::is_err), "{outcomes:?}");
                Ok(())
            }
            Own::SetTainted(tainted) => call!(self, "update_agent",
                "agent": agent, "taints": Vec::from_iter(tainted.then_some(name))),
            Own::Tolerate => call!(self, "update_framework",
                "framework": team, "roles": [role], "on_request": true, "tolerates": [name]),
            Own::DamagedAgentReturns => call!(self, "add_agent",
                "agent": name, "resources": SMALL_TASK, "taints": [name], "overcommitted": true,
                "tasks": [{"task": name, "resources": format!("cpus:2;{name}:1"),
                    "framework": team, "role": role,
                    "request": name, "part": name, "priority": values::priority(cue)}]),
            Own::RequestGang {
                parts,
                hold,
                domain,
                timed,
            } => {
                let mut call = gang(parts, hold, domain, cue);
                if timed {
                    call["duration"] = LONG.into();
                }
                self.call(&call)
            }
            Own::AcceptAll | Own::Backfill => {
                let accepts = accepts(&mem::take(&mut self.offers), cue);
                call!(self, "accept_all", "accepts": accepts)
            }
            Own::ExplainRequest => {
                call!(self, "explain", "framework": team, "role": role, "request": name)
            }
            Own::SetPolicy => {
                let (guarantees, limits) = values::quota(cue);
                let terms = json!({"weight": 2, "guarantees": guarantees, "limits": limits});
                let [first, second] = values::roles(cue);
                call!(self, "set_policy", "roles": {first: terms, second: terms})
            }
            Own::ClearPolicy => call!(self, "set_policy", "roles": {}),
            Own::BlunderHalfWay => {
                let (one, two) = (format!("{name}:1"), format!("{name}:2"));
                call!(self, "set_policy", "roles": {
                    name: {"weight": 2, "limits": one},
                    values::fresh_role(cue): {"guarantees": two}})
                .unwrap_err();
                let mut accepts = accepts(&self.offers, cue);
                if let Some(last) = accepts.last_mut() {
                    last["tasks"][0]["resources"] = format!("{name}-absent:1").into();
                    call!(self, "accept_all", "accepts": accepts).unwrap_err();
                }
                Ok(())
            }
            Own::AddTimedTask => call!(self, "add_task",
                "agent": agent, "framework": team, "role": role,
                "task": name, "resources": values::most_cpus(&cue.agent), "duration": LONG),
            Own::SetDuration(seconds) => self.tasks(|_| true).iter().try_for_each(
                |task| call!(self, "set_duration", "task": task, "duration": seconds),
            ),
            Own::Book => call!(self, "request",
                "framework": team, "role": role, "request": name,
                "resources": values::all_cpus(&cue.agent), "count": 1,
                "constraints": groups(Test::Host, cue), "hold": true, "duration": LONG),
            Own::RequestShort => call!(self, "request",
                "framework": team, "role": role, "request": values::short_request(cue),
                "resources": SMALL_TASK, "count": 1,
                "constraints": groups(Test::Host, cue), "duration": SHORT),
            Own::WithdrawShort => self.withdraw(&cue.team, &values::short_request(cue)),
            Own::PlanMaintenance => call!(self, "set_maintenance",
                "agent": agent, "start": now.as_secs_f64() + SHORT as f64, "duration": SHORT),
            Own::RequestIntoMaintenance => call!(self, "request",
                "framework": team, "role": role, "request": name,
                "resources": SMALL_TASK, "count": 1,
                "constraints": groups(Test::Host, cue), "hold": true, "duration": LONG),
            Own::SetPastUse => values::roles(cue).iter().try_for_each(
                |role| call!(self, "set_past_use", "role": role, "past_use": values::past_use(cue)),
            ),
            Own::ReadPastUse => call!(self, "past_use"),
        }
    }

    fn cycle(&mut self, now: Time) -> Result<()> {
        let cycle: Cycle = self.ask(&json!({"call": "allocate", "at": now.as_secs_f64()}))?;
        self.offers
            .retain(|offer| !cycle.rescinded.contains(&offer.offer));
        self.offers.extend(cycle.offers);
        Ok(())
    }

    fn describe_agent(&mut self, call: &str, agent: &Machine) -> Result<()> {
        call!(self, call, "agent": agent.name, "resources": values::resources(agent),
            "attributes": values::attributes(agent)?.to_string())
    }

    /// With other resources it would be a new request, which is not what `withdraw` does in Rust.
    fn withdraw(&mut self, team: &Team, request: &str) -> Result<()> {
        let known = self
            .allocator()
            .requests()
            .find(|known| known.key().as_text() == Some(request));
        let parts = known.iter().flat_map(|known| known.parts()).map(|(part, shape, _)| {
            json!({"part": part.to_string(), "resources": shape.to_string(), "count": 0})
        });
        let parts: Vec<_> = parts.collect();
        if !parts.is_empty() {
            return call!(self, "request", "framework": team.name, "role": team.role.as_str(),
                "request": request, "parts": parts);
        }
        let resources = known.map_or(SMALL_TASK.into(), |known| known.resources().to_string());
        call!(self, "request", "framework": team.name, "role": team.role.as_str(),
            "request": request, "resources": resources, "count": 0)
    }

    fn release(&mut self, ends: impl Fn(&TaskView<'_>) -> bool) -> Result<()> {
        self.tasks(ends)
            .iter()
            .try_for_each(|task| call!(self, "release", "task": task))
    }

    fn tasks(&self, wanted: impl Fn(&TaskView<'_>) -> bool) -> Vec<String> {
        let tasks = self.allocator().tasks().filter(wanted);
        tasks.map(|task| task.key().to_string()).collect()
    }

    fn call(&mut self, call: &Value) -> Result<()> {
        self.reply_to(call).map(drop)
    }

    fn ask<T: DeserializeOwned>(&mut self, call: &Value) -> Result<T> {
        Ok(serde_json::from_str(&self.reply_to(call)?).expect("a reply as the manual has it"))
    }

    fn reply_to(&mut self, call: &Value) -> Result<String> {
        let call: Call = call.to_string().parse()?;
        let reply = self.session.play(&call)?;
        self.made.insert(call.name());
        Ok(reply.to_string())
    }
}

/// For the first request and part that the offer fills, if there is one.
fn small_task(offer: &Offer, number: usize, cue: &Cue) -> Value {
    let fill = offer.fills.first();
    let mut task = json!({"task": format!("{}-{number}", cue.fresh_name), "resources": SMALL_TASK,
        "group": values::group(cue), "request": fill.map(|fill| &fill.request)});
    if let Some(part) = fill.and_then(|fill| fill.part.as_deref()) {
        task["part"] = part.into();
    }
    task
}

/// The tasks name no group, so those of a gang get its own.
fn accepts(offers: &[Offer], cue: &Cue) -> Vec<Value> {
    let accept = |(number, offer): (usize, &Offer)| {
        let mut task = small_task(offer, number, cue);
        task["group"] = Value::Null;
        json!({"offer": offer.offer, "tasks": [task]})
    };
    offers.iter().enumerate().map(accept).collect()
}

fn gang(parts: bool, hold: bool, domain: Domain, cue: &Cue) -> Value {
    let (name, (min_count, count)) = (&cue.fresh_name, values::elastic(hold));
    let mut call = json!({"call": "request",
        "framework": cue.team.name, "role": cue.team.role.as_str(), "request": name, "hold": hold,
        "priority": values::priority(cue), "tolerates": [format!("{name}-too")]});
    if parts {
        call["parts"] = json!(values::parts(cue).map(|(part, shape)| json!({
            "part": part, "resources": shape, "count": count, "min_count": min_count,
            "constraints": groups(Test::Rack, cue)})));
    } else {
        call["resources"] = SMALL_TASK.into();
        call["count"] = count.into();
        call["min_count"] = min_count.into();
    }
    match domain {
        Domain::Within => call["within"] = json!(name),
        Domain::Near => call["near"] = json!([name, "rack"]),
        Domain::Spread => call["spread"] = json!({"attribute": name, "at_most": 2 * count}),
    }
    call
}

fn reserving(cue: &Cue) -> [Value; 2] {
    let (reservation, volume) = values::reservation_and_volume(cue);
    [
        json!({"op": "reserve", "resources": reservation}),
        json!({"op": "create_volume", "resources": volume}),
    ]
}

fn groups(test: Test, cue: &Cue) -> Value {
    let op = match test {
        Test::Pattern => "matches",
        _ => "equals",
    };
    match values::tested(test, cue) {
        Some((attribute, value)) => json!([[{"attribute": attribute, "op": op, "value": value}]]),
        None => json!([]),
    }
}
