//! What the demo's scheduler does with its events. It is told the time, so a test can hurry it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

use super::site::{self, JobTemplate, KINDS, SERVICED};

pub(super) const FRAMEWORK: &str = "demo";

/// How long a victim takes to stop.
const STOP_SECONDS: u64 = 4;

/// Each node's maintenance is announced this long ahead, and lasts for half as long.
const NOTICE_SECONDS: u64 = 100;

/// Where the scheduler sends its calls: to the service, or to a session in tests.
pub(super) trait Endpoint {
    /// The reply, which may be an error line.
    fn call(&mut self, call: &Value) -> Result<Value>;
}

pub(super) struct DemoScheduler<C> {
    endpoint: C,
    users: Vec<User>,
    submitted: u64,
    running: BTreeMap<String, DemoTask>,
    windows_begun: usize,
    next_window_at: u64,
    next_reclaim_at: u64,
}

/// Someone who runs one job at a time.
struct User {
    kind: &'static JobTemplate,
    request: String,
    seconds: u64,
    unfinished: u64,
    next_job_at: u64,
}

struct DemoTask {
    user: usize,
    ends_at: u64,
}

impl<C: Endpoint> DemoScheduler<C> {
    pub(super) fn begin(endpoint: C, now: u64) -> Result<Self> {
        let users = KINDS.iter().flat_map(|kind| {
            (0..kind.users).map(move |_| User {
                kind,
                request: String::new(),
                seconds: 0,
                unfinished: 0,
                next_job_at: now + kind.rest_seconds / 5,
            })
        });
        let mut this = Self {
            endpoint,
            users: users.collect(),
            submitted: 0,
            running: BTreeMap::new(),
            windows_begun: 0,
            next_window_at: now,
            next_reclaim_at: now,
        };
        for call in site::calls() {
            this.call(&call)?;
        }
        let roles = BTreeSet::from(KINDS.map(|kind| kind.role));
        this.call(&json!({"call": "add_framework", "framework": FRAMEWORK, "roles": roles, "on_request": true}))?;
        Ok(this)
    }

    pub(super) fn step(&mut self, events: &[Value], now: u64) -> Result<()> {
        for event in events {
            match event["event"].as_str() {
                Some("task_ending") => self.stop(event["task"].as_str().unwrap_or_default(), now),
                Some("inverse_offer") => drop(self.call(&json!({
                    "call": "answer_inverse_offer", "framework": FRAMEWORK, "agent": event["agent"], "accept": true,
                }))?),
                _ => {}
            }
        }
        if events.iter().any(|event| event["event"] == "offer") {
            self.launch(now)?;
        }
        self.release(now)?;
        self.submit(now)?;
        if now >= self.next_reclaim_at {
            self.next_reclaim_at = now + STOP_SECONDS;
            self.call(&json!({"call": "reclaim", "commit": true}))?;
        }
        if now >= self.next_window_at {
            self.service_next_node(now)?;
        }
        Ok(())
    }

    /// Launches all its offers. It lists them first, since the events for a gang's offers may not
    /// all have arrived.
    fn launch(&mut self, now: u64) -> Result<()> {
        let offers =
            self.call(&json!({"call": "list", "what": "offers", "framework": FRAMEWORK}))?;
        let offers = Vec::from_iter(items(&offers["list"]).map(|offer| &offer["offer"]));
        let launched = self.call(&json!({"call": "launch", "offers": offers}))?;
        for task in items(&launched["tasks"]) {
            let user =
                (self.users.iter()).position(|user| task["request"] == user.request.as_str());
            let user = user.context("a task of a request that nobody made")?;
            let ends_at = now + self.users[user].seconds;
            let name = task["task"].as_str().context("a task without a name")?;
            self.running
                .insert(name.to_owned(), DemoTask { user, ends_at });
        }
        Ok(())
    }

    fn stop(&mut self, task: &str, now: u64) {
        if let Some(running) = self.running.get_mut(task) {
            running.ends_at = running.ends_at.min(now + STOP_SECONDS);
        }
    }

    fn release(&mut self, now: u64) -> Result<()> {
        let ended = self.running.iter().filter(|(_, it)| it.ends_at <= now);
        for (task, user) in Vec::from_iter(ended.map(|(task, it)| (task.clone(), it.user))) {
            self.running.remove(&task);
            self.call(&json!({"call": "release", "task": task}))?;
            let user = &mut self.users[user];
            user.unfinished -= 1;
            user.next_job_at = now + user.kind.rest_seconds;
        }
        Ok(())
    }

    fn submit(&mut self, now: u64) -> Result<()> {
        let is_ready = |user: &&mut User| user.unfinished == 0 && user.next_job_at <= now;
        let mut requests = Vec::new();
        for user in self.users.iter_mut().filter(is_ready) {
            let kind = user.kind;
            self.submitted += 1;
            user.request = format!("{}-{}", kind.name, self.submitted);
            // Uneven lengths keep the jobs from ending in step.
            user.seconds = kind.seconds + self.submitted * 7 % (kind.seconds / 2);
            user.unfinished = kind.tasks;
            requests.push(kind.request(&user.request, user.seconds + 1));
        }
        requests.into_iter().try_for_each(|mut request| {
            request["framework"] = FRAMEWORK.into();
            self.call(&request).map(drop)
        })
    }

    fn service_next_node(&mut self, now: u64) -> Result<()> {
        let node = |turn: usize| SERVICED[turn % SERVICED.len()];
        if let Some(last) = self.windows_begun.checked_sub(1) {
            self.call(&json!({"call": "clear_maintenance", "agent": node(last)}))?;
        }
        self.call(&json!({
            "call": "set_maintenance", "agent": node(self.windows_begun),
            "start": now + NOTICE_SECONDS, "duration": NOTICE_SECONDS / 2,
        }))?;
        self.windows_begun += 1;
        self.next_window_at = now + 2 * NOTICE_SECONDS;
        Ok(())
    }

    /// Makes a call. An `unknown_` error is ignored, since an offer may just have been rescinded,
    /// or someone who tries out the demo may have removed an agent.
    fn call(&mut self, call: &Value) -> Result<Value> {
        let reply = self.endpoint.call(call)?;
        match reply["error"]["code"].as_str() {
            Some(code) if !code.starts_with("unknown_") => bail!("{reply}"),
            _ => Ok(reply),
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use offerwheel::json::{Call, Session};

    use super::*;

    impl Endpoint for Session {
        fn call(&mut self, call: &Value) -> Result<Value> {
            let reply = self.play(&call.to_string().parse()?)?;
            Ok(reply.to_string().parse()?)
        }
    }

    #[test]
    fn every_five_minutes_show_all_that_the_demo_is_for() {
        let mut scheduler = DemoScheduler::begin(Session::new(), 0).unwrap();
        for start in [0, 300] {
            let mut seen = BTreeSet::new();
            for now in start..start + 300 {
                let session = &mut scheduler.endpoint;
                let cycle = session.serve(&Call::allocate(), offerwheel::Time::from_secs(now));
                let notices = cycle.unwrap().into_notices().into_iter();
                let events: Vec<Value> =
                    notices.map(|it| it.to_string().parse().unwrap()).collect();
                seen.extend(
                    events
                        .iter()
                        .map(|it| it["event"].as_str().unwrap().to_owned()),
                );

                let holds = session
                    .call(&json!({"call": "list", "what": "holds"}))
                    .unwrap();
                if items(&holds["list"])
                    .any(|hold| hold["pinned"] == false && hold["expected_start"].is_number())
                {
                    seen.insert("booking".to_owned());
                }
                scheduler.step(&events, now).unwrap();
                let users = scheduler
                    .running
                    .values()
                    .map(|it| &scheduler.users[it.user]);
                seen.extend(users.map(|user| user.kind.name.to_owned()));
            }
            let kinds = KINDS.iter().map(|kind| kind.name);
            for wanted in kinds.chain(["booking", "task_ending", "inverse_offer"]) {
                assert!(seen.contains(wanted), "no {wanted} after {start} s");
            }
        }
    }
}
