//! Turns arbitrary bytes into JSON calls over so few names that they keep meeting.

mod jobs;

use std::time::Duration;

use arbitrary::Unstructured;
use serde_json::{Value, json};

/// The agents that calls name.
pub const AGENTS: [&str; 4] = ["a1", "a2", "a3", "a4"];
/// The frameworks that calls name.
pub const FRAMEWORKS: [&str; 4] = ["f1", "f2", "f3", "f4"];
/// The roles that calls name.
pub const ROLES: [&str; 6] = ["a", "b", "a/x", "a/y", "a/x/z", "*"];

/// All that `list` can be asked for.
pub const LISTS: [&str; 8] = [
    "agents",
    "frameworks",
    "roles",
    "requests",
    "holds",
    "offers",
    "tasks",
    "filters",
];

const ITEMS: [&str; 22] = [
    "cpus:1",
    "cpus:4",
    "mem:2",
    "mem:16",
    "gpus:1",
    "cpus:0.001",
    "mem:4e14",
    "cpus[revocable]:2",
    "ports:[1-1]",
    "ports:[1-4]",
    "ports:[0-18446744073709551615]",
    "gpus:{x}",
    "cpus(a):1",
    "cpus(b):2",
    "cpus(a,a/x=l):1",
    "disk:4",
    "disk[mount=m]:4",
    "disk[path=p]:4",
    "disk(a):4",
    "disk(a)[mount=m]:4",
    "disk(a)[volume=v]:2",
    "disk(a)[volume=s,shared]:2",
];

const QUANTITIES: [&str; 8] = [
    "",
    "cpus:1",
    "cpus:4",
    "cpus:2;mem:8",
    "gpus:0",
    "disk:5",
    "mem:6e14",
    "ports:2",
];

/// Makes up well-formed calls, many of which fail.
#[derive(Debug)]
pub struct Generator<'a> {
    bytes: Unstructured<'a>,
    /// The latest offers, answered or not.
    offers: Vec<Value>,
}

impl<'a> Generator<'a> {
    /// Each choice uses up some of `bytes`.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self {
            bytes: Unstructured::new(bytes),
            offers: Vec::new(),
        }
    }

    /// Whether the bytes have run out.
    pub fn is_spent(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Lets later calls answer the offers in a reply.
    pub fn remember_offers(&mut self, reply: &Value) {
        let offers = reply["offers"].as_array().into_iter().flatten();
        self.offers.splice(..0, offers.cloned());
        self.offers.truncate(8);
    }

    /// How long to wait before the next call.
    pub fn pause(&mut self) -> Duration {
        Duration::from_millis(self.pick(&[0, 0, 0, 1, 1000, 5000, 100_000]))
    }

    /// The first call.
    pub fn begin(&self) -> Value {
        json!({"call": "begin", "version": 2})
    }

    /// The second call.
    pub fn configure(&mut self) -> Value {
        let call = json!({
            "call": "configure",
            "agent_order": self.pick(&["shuffled", "name", "pack", "spread"]),
            "fairness": self.pick(&["drf", "hdrf"]),
            "min_allocatable": self.list(Self::quantities),
            "fairness_exclude": self.maybe(|_| ["gpus"]),
            "filter_gpu_agents": self.flag(),
            "region": self.maybe(|_| "home"),
            "offer_timeout": self.maybe(Self::seconds),
            "hold_timeout": self.maybe(Self::seconds),
        });
        self.extended("configure", call)
    }

    /// Any later call.
    pub fn call(&mut self) -> Value {
        let name = self.pick(&CALLS);
        let mut call = self.fields(name);
        call["call"] = name.into();
        self.extended(name, call)
    }

    fn fields(&mut self, call: &str) -> Value {
        match call {
            "add_agent" => json!({
                "agent": self.agent(),
                "resources": format!("{};{}", self.resources(), self.resources()),
                "attributes": self.attributes(),
                "region": self.maybe(|_| "away"),
                "tasks": self.list(Self::running_task),
            }),
            "add_task" => with(self.running_task(), "agent", self.agent()),
            "update_agent" => json!({
                "agent": self.agent(),
                "resources": self.maybe(Self::resources),
                "attributes": self.maybe(Self::attributes),
            }),
            "operate" => json!({"agent": self.agent(), "operations": self.list(Self::operation)}),
            "set_maintenance" => {
                json!({"agent": self.agent(), "start": self.seconds(), "duration": self.duration()})
            }
            "remove_agent" | "activate_agent" | "deactivate_agent" | "clear_maintenance" => {
                json!({"agent": self.agent()})
            }
            "add_framework" | "update_framework" => self.framework_spec(),
            "remove_framework" | "activate_framework" | "deactivate_framework" => {
                json!({"framework": self.framework()})
            }
            "suppress" | "revive" => {
                json!({"framework": self.framework(), "roles": self.maybe(|g| g.list(Self::role))})
            }
            "set_weight" => {
                json!({"role": self.role(), "weight": self.weight()})
            }
            "set_quota" => with(self.quota(), "role", self.role()),
            "decline" => json!({"offer": self.offer()["offer"], "refuse_seconds": self.seconds()}),
            "accept" => self.accept(),
            "accept_all" => json!({"accepts": self.accepts()}),
            "set_policy" => json!({"roles": self.policy()}),
            "release" => json!({"task": self.task_name()}),
            "answer_inverse_offer" => json!({
                "agent": self.agent(),
                "framework": self.framework(),
                "accept": self.flag(),
                "refuse_seconds": self.seconds(),
            }),
            "recover" => {
                json!({"expected_agents": self.pick(&[0, 2, 9]), "timeout": self.seconds()})
            }
            "request" => json!({
                "framework": self.framework(),
                "role": self.role(),
                "request": self.request_name(),
                "resources": self.resources(),
                "count": self.pick(&[1, 0, 2, 3, 9]),
                "constraints": self.groups(),
                "gang": self.flag(),
                "hold": self.flag(),
            }),
            "explain" => json!({
                "framework": self.framework(),
                "role": self.role(),
                "agent": self.maybe(Self::agent),
            }),
            "set_ending" => json!({"task": self.task_name(), "ending": self.flag()}),
            "set_duration" => json!({"task": self.task_name(), "duration": self.duration()}),
            "set_past_use" => json!({"role": self.role(), "past_use": self.quantities()}),
            "list" => json!({
                "what": self.pick(&LISTS),
                "framework": self.maybe(Self::framework),
                "role": self.maybe(Self::role),
                "agent": self.maybe(Self::agent),
                "limit": self.pick(&[1, 2, 1000]),
            }),
            "reclaim" => json!({"commit": self.flag()}),
            "commit" => json!({
                "framework": self.framework(),
                "role": self.role(),
                "request": self.request_name(),
            }),
            _ => json!({}),
        }
    }

    fn framework_spec(&mut self) -> Value {
        let (role, mut roles) = (self.role(), self.list(Self::role));
        roles.push(role);
        json!({
            "framework": self.framework(),
            "roles": roles,
            "suppressed": self.maybe(|_| [role]),
            "capabilities": self.list(|g| g.pick(&["gpu", "revocable", "shared", "remote"])),
            "min_allocatable": self.maybe(|g| json!({role: g.list(Self::quantities)})),
            "constraints": {role: self.groups()},
            "on_request": self.flag(),
        })
    }

    fn quota(&mut self) -> Value {
        json!({"guarantees": self.quantities(), "limits": self.quantities(), "lend": self.flag()})
    }

    fn accept(&mut self) -> Value {
        let offer = self.offer();
        let tasks = self.list(|g| {
            let mut task = with(g.task(), "request", g.maybe(Self::request_name));
            if g.flag() {
                task["resources"] = offer["resources"].clone();
            }
            task
        });
        json!({
            "offer": offer["offer"],
            "operations": self.list(Self::operation),
            "tasks": tasks,
            "refuse_seconds": self.seconds(),
        })
    }

    fn running_task(&mut self) -> Value {
        let task = with(self.task(), "framework", self.framework());
        let task = with(task, "role", self.role());
        self.extended("running_task", task)
    }

    fn task(&mut self) -> Value {
        let task = json!({
            "task": self.task_name(),
            "resources": self.resources(),
            "preemptible": !self.flag(),
            "group": self.maybe(|g| g.pick(&["g1", "g2"])),
        });
        self.extended("task", task)
    }

    fn operation(&mut self) -> Value {
        let op = self.pick(&["reserve", "unreserve", "create_volume", "destroy_volume"]);
        json!({"op": op, "resources": self.pick(&ITEMS)})
    }

    fn groups(&mut self) -> Value {
        let test = |op| json!([[{"attribute": "rack", "op": op, "value": "r1"}]]);
        self.pick(&[json!([]), test("equals"), test("not_equals")])
    }

    fn resources(&mut self) -> String {
        let mut items = self.list(|g| g.pick(&ITEMS));
        items.push(self.pick(&ITEMS));
        items.join(";")
    }

    fn offer(&mut self) -> Value {
        self.bytes.choose(&self.offers).cloned().unwrap_or_default()
    }

    fn agent(&mut self) -> &'static str {
        self.pick(&AGENTS)
    }

    fn framework(&mut self) -> &'static str {
        self.pick(&FRAMEWORKS)
    }

    fn role(&mut self) -> &'static str {
        self.pick(&ROLES)
    }

    fn task_name(&mut self) -> String {
        format!("t{}", self.pick(&[1, 2, 3, 4, 5, 6, 7, 8]))
    }

    fn request_name(&mut self) -> &'static str {
        self.pick(&["r1", "r2"])
    }

    fn quantities(&mut self) -> &'static str {
        self.pick(&QUANTITIES)
    }

    fn attributes(&mut self) -> &'static str {
        self.pick(&["", "rack:r1", "rack:r2", "rack:r1;row:w", "rack:r2;row:w"])
    }

    fn weight(&mut self) -> f64 {
        self.pick(&[1.0, 3.0, 1e-6, 1e9, 0.0])
    }

    fn seconds(&mut self) -> f64 {
        self.pick(&[0.0, 0.001, 5.0, 60.0, 1e18])
    }

    fn duration(&mut self) -> Option<u64> {
        self.pick(&[None, Some(1), Some(60), Some(3600)])
    }

    fn flag(&mut self) -> bool {
        self.pick(&[false, true])
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.flag().then(|| make(self))
    }

    fn list<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.pick(&[0, 0, 1, 2])).map(|_| make(self)).collect()
    }

    /// Gives the first choice once the bytes run out.
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        self.bytes.choose(choices).unwrap_or(&choices[0]).clone()
    }
}

fn with(mut object: Value, key: &str, value: impl Into<Value>) -> Value {
    object[key] = value.into();
    object
}

/// Those that lead somewhere are in it more than once.
#[rustfmt::skip]
const CALLS: [&str; 46] = [
    "allocate", "allocate", "allocate", "allocate", "accept", "accept", "accept", "decline", "release",
    "add_agent", "add_agent", "add_task", "add_task", "update_agent", "operate",
    "remove_agent", "activate_agent", "deactivate_agent",
    "add_framework", "add_framework", "update_framework", "suppress", "revive",
    "remove_framework", "activate_framework", "deactivate_framework",
    "set_weight", "set_quota", "recover", "request", "request", "explain", "reclaim", "commit",
    "set_ending", "accept_all", "accept_all", "set_policy", "request", "set_duration", "set_past_use",
    "set_maintenance", "clear_maintenance", "answer_inverse_offer", "maintenance", "list",
];
