//! Clients that work on a group while it is abused, and panic at the first broken promise.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use serde_json::{Value, json};

use super::group::{Client, Group, body_of};
use crate::served::{add_framework, eventually};

const BOOKKEEPERS: usize = 3;
const SCHEDULERS: usize = 2;

/// Agents with room for one task each. There are enough that each scheduler always has an offer coming.
const SLOTS: usize = 3 * SCHEDULERS;
const SLOT: &str = "cpus:1;mem:64";

/// Clients rest this long between calls, which leaves the processors to the members.
const REST: Duration = Duration::from_millis(100);

pub(super) struct Load {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    is_over: AtomicBool,
    /// How many agents, calls and offers have been acknowledged.
    agents: AtomicU64,
    calls: AtomicU64,
    offers: AtomicU64,
    /// The task on each slot, from its `accept` being acknowledged until its `release` is sent.
    occupants: Mutex<BTreeMap<String, String>>,
}

impl Load {
    pub(super) fn start(group: &Group) -> Self {
        let mut setup =
            line(tainted_agent("ledger", "cpus:1000000")) + &add_framework("books", "b");
        setup += &line(json!({"call": "deactivate_framework", "framework": "books"}));
        for n in 0..SLOTS {
            let agent = format!("slot-{n}");
            setup += &line(json!({"call": "add_agent", "agent": agent, "resources": SLOT}));
        }
        group.client().call(&setup);
        let shared = Arc::new(Shared::default());
        shared.agents.store(1 + SLOTS as u64, SeqCst);

        type Work = fn(&Shared, Client, usize);
        let crews: [(Work, usize); 4] = [
            (keep_books, BOOKKEEPERS),
            (schedule, SCHEDULERS),
            (add_agents, 1),
            (read, group.addresses.len()),
        ];
        let jobs = (crews.into_iter()).flat_map(|(work, size)| (0..size).map(move |n| (work, n)));
        let workers = jobs.map(|(work, n)| {
            let shared = Arc::clone(&shared);
            let client = group.client();
            thread::spawn(move || work(&shared, client, n))
        });
        let workers = workers.collect();
        Self { shared, workers }
    }

    /// Returns once more calls and more offers have got through.
    pub(super) fn await_progress(&self) {
        let counts = || [&self.shared.calls, &self.shared.offers].map(|count| count.load(SeqCst));
        let before = counts();
        eventually(|| {
            let has_failed = self.workers.iter().any(JoinHandle::is_finished);
            assert!(!has_failed, "a client has found a fault");
            let mut both = counts().into_iter().zip(before);
            both.all(|(now, before)| now > before + 4).then_some(())
        });
    }

    /// Has the clients end their tasks, and checks that the group agrees with them and itself.
    pub(super) fn finish(mut self, group: &Group) {
        self.await_progress();
        self.shared.is_over.store(true, SeqCst);
        (self.workers.drain(..)).for_each(|worker| worker.join().unwrap());
        let stats = stats(&group.client().replies(STATS));
        assert_eq!(stats["tasks"], 0);
        assert_eq!(stats["agents"], self.shared.agents.load(SeqCst));
        group.settle(group.addresses.len());
        let Shared { calls, offers, .. } = &*self.shared;
        println!("{calls:?} calls and {offers:?} offers were checked");
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        self.shared.is_over.store(true, SeqCst);
    }
}

/// Each body adds tasks and releases those of the body before. A call that is made twice fails for
/// a name in use or unknown, and one that is lost fails the next body.
fn keep_books(shared: &Shared, mut client: Client, n: usize) {
    let mut releases = String::new();
    for round in (0..).take_while(|_| !shared.is_over.load(SeqCst)) {
        // Some bodies are several batches long, and some are large, which brings on snapshots.
        let (tasks, padding) = match round % 32 {
            15 => (400, 0),
            31 => (1, 1 << 20),
            _ => (2, 0),
        };
        let names = (0..tasks).map(|task| format!("{n}-{round}-{task}"));
        let additions = names.clone().map(|task| {
            line(json!({
                "call": "add_task", "agent": "ledger", "framework": "books", "role": "b",
                "task": task, "resources": "cpus:1",
            }))
        });
        let body = String::from_iter(additions) + &releases;
        client.call(&body.replacen(',', &format!(",{}", " ".repeat(padding)), 1));
        shared.calls.fetch_add(body.lines().count() as u64, SeqCst);
        releases = names.map(|task| release(&task)).collect();
        thread::sleep(REST);
    }
    client.call(&releases);
}

/// Accepts every offer. An offer that cannot be accepted came from a leader with no right to make
/// it, was forgotten in a failover, or was sent again after its answer.
fn schedule(shared: &Shared, client: Client, n: usize) {
    let mut client = client.of_team();
    let framework = format!("scheduler-{n}");
    client.call(&add_framework(&framework, &format!("teams/{n}")));
    let mut running = VecDeque::new();
    let end = |client: &mut Client, agent: String| {
        let task = shared.occupants.lock().unwrap().remove(&agent).unwrap();
        client.call(&release(&task));
    };
    while !shared.is_over.load(SeqCst) {
        let path = format!("/v1/events?framework={framework}");
        let stream = client.in_turn(|it| it.get(it.member, &path).filter(|it| it.status() == 200));
        let lines = BufReader::new(stream.into_body().into_reader()).lines();
        let events = lines.map_while(|line| serde_json::from_str::<Value>(&line.ok()?).ok());
        let events = events.take_while(|_| !shared.is_over.load(SeqCst));
        for offer in events.filter(|event| event["event"] == "offer") {
            let task = offer["offer"].to_string();
            let agent = offer["agent"].as_str().unwrap();
            let tasks = [json!({"task": task, "resources": SLOT})];
            let accept = json!({"call": "accept", "offer": offer["offer"], "tasks": tasks});
            client.call(&line(accept));
            let earlier = (shared.occupants.lock().unwrap()).insert(agent.to_owned(), task);
            assert_eq!(earlier, None, "{agent} was given twice");
            shared.offers.fetch_add(1, SeqCst);
            thread::sleep(REST);
            running.push_back(agent.to_owned());
            if running.len() > 1 {
                end(&mut client, running.pop_front().unwrap());
            }
        }
    }
    client.call(&line(
        json!({"call": "deactivate_framework", "framework": framework}),
    ));
    (running.into_iter()).for_each(|agent| end(&mut client, agent));
}

fn add_agents(shared: &Shared, mut client: Client, _: usize) {
    while !shared.is_over.load(SeqCst) {
        let name = format!("spare-{}", shared.agents.load(SeqCst));
        client.call(&line(tainted_agent(&name, "cpus:1")));
        shared.agents.fetch_add(1, SeqCst);
        thread::sleep(REST);
    }
}

/// Asks one member, leader or not. If it answers, it must know all that was acknowledged before.
fn read(shared: &Shared, client: Client, member: usize) {
    while !shared.is_over.load(SeqCst) {
        let acknowledged = shared.agents.load(SeqCst);
        if let Some(reply) = client.post(member, None, STATS).and_then(body_of) {
            let agents = stats(str::from_utf8(&reply).unwrap())["agents"].as_u64();
            assert!(agents >= Some(acknowledged), "a read was stale");
        }
        thread::sleep(REST);
    }
}

pub(super) const STATS: &str = r#"{"call":"stats"}"#;

pub(super) fn stats(reply: &str) -> Value {
    serde_json::from_str::<Value>(reply).unwrap()["stats"].take()
}

pub(super) fn line(call: Value) -> String {
    format!("{call}\n")
}

/// Nobody tolerates it, so it is never offered.
fn tainted_agent(name: &str, resources: &str) -> Value {
    json!({"call": "add_agent", "agent": name, "resources": resources, "taints": ["aside"]})
}

fn release(task: &str) -> String {
    line(json!({"call": "release", "task": task}))
}
