//! The fields and calls that version 2 adds: priority, parts, domains, taints and time.

use serde_json::{Map, Value, json};

use super::{Generator, with};

impl Generator<'_> {
    /// Half of the time, adds what version 2 has for a call or a task.
    pub(super) fn extended(&mut self, kind: &str, mut object: Value) -> Value {
        if self.flag()
            && let Value::Object(additions) = self.additions(kind)
            && let Value::Object(fields) = &mut object
        {
            fields.extend(additions);
        }
        object
    }

    /// Answers that mostly launch just what their offers fill, so that several can succeed at once.
    pub(super) fn accepts(&mut self) -> Vec<Value> {
        let latest = self.offers.len().min(self.pick(&[1, 2, 3]));
        let offers = self.offers[..latest].to_vec();
        let mut accepts: Vec<_> = offers
            .iter()
            .map(|offer| self.accept_whole(offer))
            .collect();
        accepts.extend(self.list(Self::accept));
        accepts
    }

    pub(super) fn policy(&mut self) -> Map<String, Value> {
        let roles = self.list(|g| {
            let terms = g.maybe(Self::quota).unwrap_or_default();
            (
                g.role().into(),
                with(terms, "weight", g.maybe(Self::weight)),
            )
        });
        roles.into_iter().collect()
    }

    fn additions(&mut self, kind: &str) -> Value {
        match kind {
            "configure" => json!({
                "avoid_unused": self.list(|g| g.pick(&["gpus", "disk"])),
                "usage_half_life": self.maybe(|_| 60),
                "backfill_order": self.pick(&["fair", "shortest"]),
                "max_holds": self.maybe(|_| 1),
                "reclaim_for": self.maybe(|g| g.list(|g| g.pick(&REASONS))),
                "min_runtime": self.maybe(|_| 3),
            }),
            "add_agent" => json!({"taints": self.taints(), "overcommitted": self.flag()}),
            "update_agent" => json!({"taints": self.taints()}),
            "add_framework" | "update_framework" => json!({"tolerates": self.taints()}),
            "request" => self.job(),
            "explain" => json!({"agent": null, "request": self.request_name()}),
            "task" => json!({
                "priority": self.priority(),
                "part": self.maybe(Self::part_name),
                "duration": self.duration(),
            }),
            "running_task" => json!({"request": self.request_name()}),
            _ => Value::Null,
        }
    }

    fn job(&mut self) -> Value {
        let mut job = json!({
            "priority": self.priority(),
            "duration": self.duration(),
            "tolerates": self.taints(),
            "within": self.maybe(Self::domain),
            "near": self.list(Self::domain),
            "spread": self.maybe(|g| json!({"attribute": g.domain(), "at_most": g.few()})),
        });
        if self.flag() {
            return with(job, "min_count", self.few());
        }
        let parts = &PARTS[..self.pick(&[2, 1, 3])];
        job["parts"] = parts.iter().map(|name| self.part(name)).collect();
        job["resources"] = Value::Null;
        with(job, "count", Value::Null)
    }

    fn part(&mut self, name: &str) -> Value {
        json!({
            "part": name,
            "resources": self.resources(),
            "count": self.pick(&[1, 0, 2, 3]),
            "min_count": self.maybe(|g| g.pick(&[1, 0, 2])),
            "constraints": self.groups(),
        })
    }

    fn accept_whole(&mut self, offer: &Value) -> Value {
        let fill = &offer["fills"][0];
        let task = json!({
            "task": self.task_name(),
            "resources": offer["resources"],
            "request": fill["request"],
            "part": fill["part"],
        });
        json!({"offer": offer["offer"], "tasks": [task]})
    }

    fn part_name(&mut self) -> &'static str {
        self.pick(&PARTS)
    }

    fn taints(&mut self) -> Vec<&'static str> {
        self.list(|g| g.pick(&["x", "y"]))
    }

    fn domain(&mut self) -> &'static str {
        self.pick(&["rack", "row"])
    }

    fn priority(&mut self) -> i32 {
        self.pick(&[0, 1, -1, i32::MAX, i32::MIN])
    }

    fn few(&mut self) -> Option<u64> {
        self.pick(&[None, Some(1), Some(2), Some(u64::MAX)])
    }
}

const PARTS: [&str; 3] = ["p1", "p2", "p3"];
const REASONS: [&str; 3] = ["guarantee", "fairness", "priority"];
