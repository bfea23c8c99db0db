//! `serve --demo`: a pretend scheduler that keeps the example cluster busy, over HTTP like any other.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::simulate::example_calls;
use crate::terminal;

const FRAMEWORK: &str = "demo";

/// A kind of job, of which so many are kept waiting.
struct Kind {
    name: &'static str,
    role: &'static str,
    each: &'static str,
    tasks: u64,
    seconds: u64,
    queued: usize,
}

#[rustfmt::skip]
const KINDS: [Kind; 6] = [
    Kind { name: "site", role: "web", each: "cpus:12;mem:16384", tasks: 1, seconds: 40, queued: 1 },
    Kind { name: "build", role: "ci", each: "cpus:8;mem:16384", tasks: 1, seconds: 10, queued: 2 },
    Kind { name: "query", role: "analytics", each: "cpus:8;mem:32768", tasks: 1, seconds: 20, queued: 2 },
    Kind { name: "asr", role: "research/speech", each: "cpus:2;mem:16384;gpus:2", tasks: 1, seconds: 30, queued: 2 },
    Kind { name: "detect", role: "research/vision", each: "cpus:4;mem:32768;gpus:2", tasks: 1, seconds: 25, queued: 1 },
    Kind { name: "pretrain", role: "research/vision", each: "cpus:8;mem:131072;gpus:8", tasks: 2, seconds: 45, queued: 1 },
];

struct Job {
    kind: &'static Kind,
    unstarted: u64,
    seconds: u64,
}

struct Scheduler {
    client: ureq::Agent,
    url: String,
    authorization: String,
    submitted: u64,
    waiting: HashMap<String, Job>,
    running: Vec<(String, Instant)>,
}

/// It runs until the service ends its stream.
pub(super) fn start(mut address: SocketAddr, token: Option<&str>) {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    terminal::note(format_args!(
        "the example cluster is running: open http://{address}/"
    ));
    let scheduler = Scheduler {
        client: ureq::Agent::config_builder().proxy(None).build().into(),
        url: format!("http://{address}/v1"),
        authorization: format!("Bearer {}", token.unwrap_or_default().trim()),
        submitted: 0,
        waiting: HashMap::new(),
        running: Vec::new(),
    };
    thread::spawn(move || {
        if let Err(error) = scheduler.run() {
            terminal::note(format_args!(
                "the example's scheduler has stopped: {error:#}"
            ));
        }
    });
}

impl Scheduler {
    fn run(mut self) -> Result<()> {
        let roles = KINDS.map(|kind| kind.role);
        let mut calls = vec![json!({"call": "configure", "usage_half_life": 120})];
        calls.extend(example_calls()?);
        calls.push(json!({
            "call": "add_framework", "framework": FRAMEWORK, "roles": roles,
            "capabilities": ["gpu"], "on_request": true,
        }));
        self.call(&calls)?;

        let stream = (self
            .client
            .get(format!("{}/events?framework={FRAMEWORK}", self.url)))
        .header("authorization", &self.authorization);
        let stream = BufReader::new(stream.call()?.into_body().into_reader());
        let (sender, events) = mpsc::channel();
        thread::spawn(move || {
            stream
                .lines()
                .map_while(Result::ok)
                .try_for_each(|it| sender.send(it))
        });
        loop {
            let mut calls = match events.recv_timeout(Duration::from_millis(200)) {
                Ok(event) => Vec::from_iter(self.accept(&event.parse()?)),
                Err(RecvTimeoutError::Timeout) => Vec::new(),
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
            };
            let ended = self
                .running
                .extract_if(.., |(_, end)| *end <= Instant::now());
            calls.extend(ended.map(|(task, _)| json!({"call": "release", "task": task})));
            calls.extend(KINDS.iter().filter_map(|kind| self.submit(kind)));
            if !calls.is_empty() {
                self.call(&calls)?;
            }
        }
    }

    /// The request for one more job of this kind, if too few are waiting.
    fn submit(&mut self, kind: &'static Kind) -> Option<Value> {
        let queued = self
            .waiting
            .values()
            .filter(|job| job.kind.name == kind.name);
        if queued.count() >= kind.queued {
            return None;
        }
        self.submitted += 1;
        let name = format!("{}-{}", kind.name, self.submitted);
        // Uneven lengths keep the jobs from ending in step.
        let (unstarted, seconds) = (kind.tasks, kind.seconds + self.submitted * 7 % kind.seconds);
        self.waiting.insert(
            name.clone(),
            Job {
                kind,
                unstarted,
                seconds,
            },
        );
        Some(json!({
            "call": "request", "framework": FRAMEWORK, "role": kind.role, "request": name,
            "resources": kind.each, "count": kind.tasks, "duration": seconds + 1,
            "gang": kind.tasks > 1, "hold": kind.tasks > 1,
        }))
    }

    /// The answer to an event, if it is an offer.
    fn accept(&mut self, event: &Value) -> Option<Value> {
        let mut tasks = Vec::new();
        for fill in event["fills"].as_array()? {
            let request = fill["request"].as_str()?;
            let job = self.waiting.get_mut(request)?;
            for _ in 0..fill["count"].as_u64()? {
                let task = format!("{request}.{}", job.kind.tasks - job.unstarted);
                tasks.push(json!({"task": task, "resources": job.kind.each, "request": request}));
                self.running
                    .push((task, Instant::now() + Duration::from_secs(job.seconds)));
                job.unstarted -= 1;
            }
        }
        self.waiting.retain(|_, job| job.unstarted > 0);
        Some(json!({"call": "accept", "offer": event["offer"], "tasks": tasks}))
    }

    fn call(&self, calls: &[Value]) -> Result<()> {
        let body: String = calls.iter().map(|call| format!("{call}\n")).collect();
        let request = (self.client.post(format!("{}/calls", self.url)))
            .header("authorization", &self.authorization)
            .content_type("application/x-ndjson");
        let replies = request.send(body)?.into_body().read_to_string()?;
        let failed = replies
            .lines()
            .find(|reply| reply.starts_with(r#"{"error""#));
        ensure!(failed.is_none(), "{}", failed.unwrap_or_default());
        Ok(())
    }
}
