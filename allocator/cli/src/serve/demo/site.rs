//! The demo's machines, teams and jobs. Together the teams want a little more than there is.

use serde_json::{Value, json};

/// A kind of job, which `users` people each run over and over.
pub(super) struct JobTemplate {
    pub(super) name: &'static str,
    pub(super) role: &'static str,
    pub(super) each: &'static str,
    pub(super) tasks: u64,
    pub(super) seconds: u64,
    pub(super) users: u64,
    /// The pause between a user's jobs. The first job comes after a fifth of it.
    pub(super) rest_seconds: u64,
}

#[rustfmt::skip]
pub(super) const KINDS: [JobTemplate; 8] = [
    JobTemplate { name: "chat", role: "prod", each: "cpus:2;mem:8192;gpus:0.5", tasks: 4, seconds: 120, users: 1, rest_seconds: 0 },
    JobTemplate { name: "surge", role: "prod", each: "cpus:8;mem:65536;gpus:4", tasks: 3, seconds: 30, users: 1, rest_seconds: 100 },
    JobTemplate { name: "pretrain", role: "research/vision", each: "cpus:32;mem:262144;gpus:8", tasks: 3, seconds: 50, users: 1, rest_seconds: 20 },
    JobTemplate { name: "detect", role: "research/vision", each: "cpus:8;mem:32768;gpus:2", tasks: 1, seconds: 30, users: 7, rest_seconds: 0 },
    JobTemplate { name: "asr", role: "research/speech", each: "cpus:12;mem:65536;gpus:4", tasks: 1, seconds: 35, users: 6, rest_seconds: 0 },
    JobTemplate { name: "notebook", role: "research/notebooks", each: "cpus:1;mem:8192;gpus:0.25", tasks: 1, seconds: 80, users: 10, rest_seconds: 0 },
    JobTemplate { name: "build", role: "ci", each: "cpus:8;mem:16384", tasks: 1, seconds: 15, users: 10, rest_seconds: 0 },
    JobTemplate { name: "sweep", role: "scavenger", each: "cpus:2;mem:8192;gpus:1", tasks: 12, seconds: 20, users: 3, rest_seconds: 0 },
];

/// The nodes that are serviced in turn.
pub(super) const SERVICED: [&str; 3] = ["gpu-2", "gpu-7", "gpu-10"];

impl JobTemplate {
    pub(super) fn request(&self, name: &str, seconds: u64) -> Value {
        let mut request = json!({
            "call": "request", "role": self.role, "request": name, "resources": self.each,
            "count": self.tasks, "duration": seconds,
            // Only production preempts. The others wait their turn, so the page can show a gang
            // booking its start.
            "may_preempt": self.role == "prod",
        });
        if self.name == "pretrain" {
            request["gang"] = true.into();
            request["hold"] = true.into();
            request["within"] = "rack".into();
        }
        request
    }
}

/// The calls that set up the policy and the machines.
pub(super) fn calls() -> Vec<Value> {
    let policy = [
        json!({"call": "configure", "topology": ["rack"], "avoid_unused": ["gpus"], "usage_half_life": 300}),
        json!({"call": "set_policy", "roles": {
            "prod": {"tier": 1},
            "research": {"weight": 4},
            "research/vision": {"weight": 2},
            "research/speech": {"guarantees": "gpus:8"},
            "ci": {"limits": "cpus:64"},
            "scavenger": {"tier": -1},
        }}),
    ];
    let gpu_nodes = (1..=10).map(|number| {
        let (rack, model, gpus) = match number {
            1..=4 => ("r1", "H100", 8),
            5..=8 => ("r2", "A100", 8),
            _ => ("r3", "T4", 4),
        };
        let device = |id: u32| json!({"id": id.to_string(), "down": number == 9 && id == 3});
        json!({
            "call": "add_agent", "agent": format!("gpu-{number}"),
            "resources": format!("cpus:64;mem:524288;gpus:{gpus}"),
            "attributes": format!("rack:{rack};model:{model}"),
            "devices": {"gpus": Vec::from_iter((0..gpus).map(device))},
        })
    });
    let cpu_nodes = (1..=4).map(|number| {
        json!({
            "call": "add_agent", "agent": format!("cpu-{number}"), "resources": "cpus:32;mem:131072",
            "attributes": "rack:r3", "taints": (number == 4).then_some(["burn-in"]),
        })
    });
    policy
        .into_iter()
        .chain(gpu_nodes)
        .chain(cpu_nodes)
        .collect()
}
