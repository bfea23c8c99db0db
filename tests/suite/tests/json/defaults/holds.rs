//! Holds that begin by themselves, obey the order, and leave the cluster in use.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{Site, task};

const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;

/// Time passing at a site.
struct Clock {
    now: u64,
    ends: BTreeSet<(u64, String)>,
    /// How long the tasks of each request run.
    lengths: BTreeMap<String, u64>,
    starts: BTreeMap<String, Vec<u64>>,
}

impl Clock {
    fn new(lengths: &[(&str, u64)], ends: &[(u64, &str)]) -> Self {
        Self {
            now: 0,
            ends: ends.iter().map(|&(end, task)| (end, task.into())).collect(),
            lengths: lengths
                .iter()
                .map(|&(key, length)| (key.into(), length))
                .collect(),
            starts: BTreeMap::new(),
        }
    }

    /// With cycles whenever a task ends, and at least every hour.
    fn run(&mut self, site: &mut Site, until: u64) {
        while self.now <= until {
            while self.ends.first().is_some_and(|(end, _)| *end <= self.now) {
                let (_, task) = self.ends.pop_first().unwrap();
                site.call("release", json!({"task": task, "at": self.now}));
            }
            let started = site.cycle(self.now as f64);
            if started.is_empty() {
                self.now = self
                    .ends
                    .first()
                    .map_or(u64::MAX, |(end, _)| *end)
                    .min(self.now + HOUR);
            }
            for task in started {
                self.ends
                    .insert((self.now + self.lengths[&task.request], task.task));
                self.starts.entry(task.request).or_default().push(self.now);
            }
        }
    }

    fn starts(&self, request: &str) -> &[u64] {
        self.starts.get(request).map_or(&[], Vec::as_slice)
    }
}

fn timed(name: &str, role: &str, resources: &str, duration: u64) -> Value {
    let mut task = task(name, role, resources);
    task["duration"] = duration.into();
    task
}

#[test]
fn a_large_job_behind_a_stream_starts_unless_it_says_not_to_hold() {
    let start = |role, hold: Value| {
        let mut site = Site::new(&["big", "small"]);
        site.agent("a", "gpus:8", &[task("old", "small", "gpus:4")]);
        site.request("small", "stream", "gpus:4", json!({"count": 1_000_000}));
        site.request(role, "large", "gpus:8", json!({"count": 1, "hold": hold}));
        let mut clock = Clock::new(
            &[("large", HOUR), ("stream", 4 * HOUR)],
            &[(2 * HOUR, "old")],
        );
        clock.run(&mut site, 3 * DAY);
        clock.starts("large").first().copied()
    };
    // A task of the stream ends every two hours, and one does so as the day is out.
    assert_eq!(start("big", Value::Null), Some(DAY + 2 * HOUR));
    // In its own team the stream is older, and takes that one place too.
    assert_eq!(start("small", Value::Null), Some(DAY + 4 * HOUR));
    assert_eq!(start("big", false.into()), None);
}

#[test]
fn a_booking_is_kept_however_far_off_it_is() {
    let mut site = Site::new(&["a", "b"]);
    site.agent("a", "gpus:8", &[timed("old", "b", "gpus:4", 30 * HOUR)]);
    site.request(
        "a",
        "large",
        "gpus:8",
        json!({"count": 1, "hold": true, "duration": HOUR}),
    );
    site.request(
        "b",
        "long",
        "gpus:4",
        json!({"count": 9, "duration": 2 * DAY}),
    );
    let mut clock = Clock::new(&[("large", HOUR), ("long", 2 * DAY)], &[(30 * HOUR, "old")]);
    clock.run(&mut site, 2 * DAY);
    assert_eq!(clock.starts("large"), [30 * HOUR]);
}

#[test]
fn a_hold_passes_to_a_more_urgent_request_unless_that_says_no() {
    for (hold, first) in [(Value::Null, "urgent"), (false.into(), "routine")] {
        let mut site = Site::new(&["a", "z"]);
        site.agent("a", "cpus:8", &[timed("old", "z", "cpus:4", HOUR)]);
        site.request("a", "routine", "cpus:8", json!({"count": 1, "hold": true}));
        site.cycle(0.0);
        site.request(
            "a",
            "urgent",
            "cpus:8",
            json!({"count": 1, "hold": hold, "priority": 1}),
        );
        assert!(site.served(60.0).is_empty());
        site.call("release", json!({"task": "old", "at": HOUR}));
        assert_eq!(site.served(3600.0), [first]);
    }
}

#[test]
fn a_demoted_hold_no_longer_blocks_its_betters() {
    let mut site = Site::new(&["a", "z"]);
    site.agent("a", "cpus:8", &[timed("old", "z", "cpus:4", HOUR)]);
    site.request(
        "a",
        "wide",
        "cpus:8",
        json!({"count": 1, "hold": true, "priority": 10}),
    );
    site.request("a", "long", "cpus:4", json!({"count": 1, "priority": 5}));
    assert!(site.served(0.0).is_empty());
    site.request(
        "a",
        "wide",
        "cpus:8",
        json!({"count": 1, "hold": true, "priority": 1}),
    );
    assert_eq!(site.served(60.0), ["long"]);
}

#[test]
fn a_booking_outlives_a_short_absence_and_no_longer() {
    let mut site = Site::new(&["a", "b"]);
    site.agent("busy", "gpus:8", &[timed("old", "b", "gpus:2", HOUR)]);
    site.agent("idle", "gpus:8", &[]);
    site.request(
        "a",
        "gang",
        "gpus:8",
        json!({"count": 2, "gang": true, "hold": true}),
    );
    site.request(
        "b",
        "long",
        "gpus:6",
        json!({"count": 1, "duration": 7 * DAY}),
    );
    assert!(site.served(0.0).is_empty());
    site.call("deactivate_agent", json!({"agent": "idle"}));
    assert!(site.served(10.0).is_empty());
    assert!(site.served(309.0).is_empty());
    assert_eq!(
        site.driver.0.allocator().next_wake().unwrap().as_millis(),
        310_000
    );
    assert_eq!(site.served(310.0), ["long"]);
}

#[test]
fn a_hold_outlasts_two_services_without_idling_the_cluster() {
    let mut site = Site::new(&["big", "db", "small", "web"]);
    site.agent("a", "cpus:8", &[task("web", "web", "cpus:1")]);
    site.request("big", "large", "cpus:8", json!({"count": 1}));
    site.request("small", "stream", "cpus:1", json!({"count": 1_000_000}));
    let lengths = [("large", HOUR), ("stream", 7 * HOUR), ("service", 30 * DAY)];
    let mut clock = Clock::new(&lengths, &[(10 * DAY, "web")]);
    clock.run(&mut site, 5 * DAY);
    // Its guess of a day lets it in.
    site.request("db", "service", "cpus:1", json!({"count": 1}));
    clock.run(&mut site, 37 * DAY);

    let over = clock.starts("service")[0] + 30 * DAY;
    assert!((over..=over + 7 * HOUR).contains(&clock.starts("large")[0]));
    let meanwhile = clock
        .starts("stream")
        .iter()
        .filter(|&&at| (12 * DAY..30 * DAY).contains(&at));
    let most = 7 * 18 * DAY / (7 * HOUR);
    assert!(meanwhile.count() as u64 > most * 9 / 10);
}

#[test]
fn a_hopeless_hold_does_not_shut_out_another() {
    let mut site = Site::new(&["a", "b", "small", "web"]);
    site.agent("taken", "gpus:8", &[task("web", "web", "gpus:8")]);
    site.agent("busy", "gpus:8", &[task("old", "small", "gpus:4")]);
    site.request("a", "hopeless", "gpus:8", json!({"count": 2, "gang": true}));
    site.request("b", "large", "gpus:8", json!({"count": 1}));
    site.request("small", "stream", "gpus:4", json!({"count": 1_000_000}));
    let mut clock = Clock::new(&[("large", HOUR), ("stream", 2 * HOUR)], &[(HOUR, "old")]);
    clock.run(&mut site, 4 * DAY);
    assert_eq!(clock.starts("large").len(), 1);
}

#[test]
fn no_hold_begins_ahead_of_a_department_with_a_lower_share_of_what_has_run_out() {
    let holds = |rival: &str| {
        let mut site = Site::new(&["rich/a", "poor/b"]);
        let tasks = [
            task("many", "rich/a", "cpus:1;gpus:6"),
            task("few", "poor/b", "cpus:4;gpus:2"),
        ];
        site.agent("a", "cpus:16;gpus:8;ssd:1", &tasks);
        site.request(
            "rich/a",
            "large",
            "gpus:8",
            json!({"count": 1, "hold": true}),
        );
        site.request("poor/b", "small", rival, json!({"count": 1}));
        site.cycle(0.0);
        site.driver.0.allocator().stats().holds
    };
    assert_eq!(holds("gpus:1"), 0);
    assert_eq!(holds("cpus:16"), 1, "it waits for something else");
    assert_eq!(holds("gpus:9"), 1, "it never fits");
}

#[test]
fn every_waiting_job_has_an_expected_start() {
    for roles in [["a", "a", "a"], ["a", "b", "c"]] {
        let mut site = Site::new(&["a", "b", "c", "z"]);
        site.agent("a", "cpus:8", &[timed("old", "z", "cpus:8", HOUR)]);
        for (role, key) in roles.iter().zip(["x", "y", "z"]) {
            site.request(
                role,
                key,
                "cpus:8",
                json!({"count": 1, "duration": 2 * HOUR}),
            );
        }
        let explained = roles
            .iter()
            .zip(["x", "y", "z"])
            .map(|(role, key)| site.explain(role, key));
        let starts = Vec::from_iter(explained.map(|it| it["expected_start"].clone()));
        assert_eq!(starts, [HOUR, 3 * HOUR, 5 * HOUR]);
    }
}

#[test]
fn behind_a_queue_too_long_to_play_the_start_is_only_the_earliest() {
    let mut site = Site::new(&["a"]);
    site.agent("a", "cpus:8", &[timed("old", "a", "cpus:8", HOUR)]);
    site.request(
        "a",
        "many",
        "cpus:8",
        json!({"count": 1000, "duration": 10}),
    );
    site.request("a", "last", "cpus:8", json!({"count": 1}));
    let explained = site.explain("a", "last");
    let played = offerwheel::limits::MAX_ESTIMATE_BOOKINGS as u64;
    assert_eq!(explained["expected_start"], HOUR + 10 * played);
    assert!(
        explained["message"]
            .as_str()
            .unwrap()
            .ends_with("at the earliest")
    );
}

#[test]
fn a_team_is_not_starved_by_what_its_sibling_holds_of_another_resource() {
    let mut site = Site::new(&["ads", "lab/sim", "lab/train"]);
    site.agent("a", "cpus:10;gpus:4", &[task("sim", "lab/sim", "cpus:10")]);
    site.request("ads", "ads", "gpus:1", json!({"count": 9}));
    site.request("lab/train", "train", "gpus:1", json!({"count": 9}));
    assert_eq!(site.served(0.0), ["ads", "ads", "train", "train"]);
}

#[test]
fn a_backlog_that_is_days_old_is_still_served_by_weight() {
    // On one agent only past use can tell three to one.
    for (agents, half_life) in [(16, 0), (1, 2 * DAY)] {
        let mut site = Site::new(&["a", "b"]);
        site.call("configure", json!({"usage_half_life": half_life}));
        site.call("set_weight", json!({"role": "a", "weight": 3}));
        (0..agents).for_each(|agent| site.agent(&format!("a{agent}"), "cpus:8;mem:9", &[]));
        let mut clock = Clock::new(&[], &[]);
        for job in 0..20 * agents + 100 {
            for role in ["a", "b"] {
                let key = format!("{role}{job}");
                site.request(role, &key, "cpus:8", json!({"count": 1}));
                clock.lengths.insert(key, 6 * HOUR + 60 * (job * 37 % 101));
            }
        }
        clock.run(&mut site, if agents == 1 { 25 * DAY } else { 5 * DAY });
        let late = clock
            .starts
            .iter()
            .filter(|(_, starts)| starts[0] > 2 * DAY);
        let (of_a, of_b): (Vec<_>, Vec<_>) = late.partition(|(key, _)| key.starts_with('a'));
        let part = of_a.len() as f64 / (of_a.len() + of_b.len()) as f64;
        assert!((0.7..0.8).contains(&part), "{part} on {agents} agents");
    }
}
