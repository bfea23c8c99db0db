//! What open status pages cost a large cluster's callers.

use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::served::{Served, serve};

const AGENTS: usize = 100_000;
const ROLES: usize = 1000;
const PAGES: usize = 10;
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(8);

/// The rate of calls without pages and with them, in turn. Each page looks at something else.
pub(crate) fn cost() {
    let served = full_cluster();
    let mut ratios = Vec::from_iter((0..ROUNDS).map(|_| {
        let alone = rate_of_calls(&served);
        let closed = AtomicBool::new(false);
        let watched = thread::scope(|scope| {
            for page in 0..PAGES {
                let (served, closed) = (&served, &closed);
                scope.spawn(move || look(served, page, closed));
            }
            // Opening them has a burst of its own.
            thread::sleep(Duration::from_secs(2));
            let rate = rate_of_calls(&served);
            closed.store(true, Ordering::Relaxed);
            rate
        });
        println!("pages: {alone:.0} calls/s alone, {watched:.0} with {PAGES} pages");
        watched / alone
    }));
    ratios.sort_by(f64::total_cmp);
    println!(
        "pages: the median round kept {:.1}% of the rate",
        100.0 * ratios[ROUNDS / 2]
    );
}

fn role(n: usize) -> String {
    format!("dept{}/team{}", n % ROLES / 50, n % ROLES)
}

/// A task on every agent, and a request waiting in every role.
fn full_cluster() -> Served {
    let served = Served::start(&mut serve());
    let roles = Vec::from_iter((0..ROLES).map(role));
    let framework =
        json!({"call": "add_framework", "framework": "f", "roles": roles, "on_request": true});
    served.call(&framework.to_string());
    let mut body = String::new();
    for n in 0..AGENTS {
        let task = json!({"task": format!("t{n}"), "framework": "f", "role": role(n), "resources": "cpus:24"});
        let agent = json!({
            "call": "add_agent", "agent": format!("a{n}"), "resources": "cpus:24;mem:98304",
            "attributes": format!("rack:r{};zone:z{}", n / 40, n % 3), "tasks": [task],
        });
        writeln!(body, "{agent}").unwrap();
    }
    (0..ROLES).for_each(|n| writeln!(body, "{}", request(n, "waits", 1)).unwrap());
    served.call(&body);
    served
}

fn request(n: usize, name: &str, count: usize) -> serde_json::Value {
    json!({
        "call": "request", "framework": "f", "role": role(n), "request": name,
        "resources": "cpus:8", "count": count,
    })
}

/// Two clients make and withdraw requests as fast as they can.
fn rate_of_calls(served: &Served) -> f64 {
    let started = Instant::now();
    let client = |name| {
        let calls = (0..200).map(|n| format!("{}\n", request(n / 2, name, 1 - n % 2)));
        let body = String::from_iter(calls);
        let mut made = 0;
        while started.elapsed() < ROUND {
            served.call(&body);
            made += 200;
        }
        made
    };
    let made: u32 = thread::scope(|scope| {
        let other = scope.spawn(|| client("b"));
        client("a") + other.join().unwrap()
    });
    f64::from(made) / started.elapsed().as_secs_f64()
}

/// Asks what the page's three loops ask, as often as they do.
fn look(served: &Served, page: usize, closed: &AtomicBool) {
    let role = role(page);
    let views = match page % 3 {
        0 => [
            "requests".into(),
            "list&what=holds".into(),
            "agents&by=rack".into(),
        ],
        1 => ["requests", "list&what=holds", "tasks"].map(|it| format!("{it}&role={role}")),
        _ => ["requests", "tasks", "agents"].map(|it| format!("{it}&search={page}7")),
    };
    let reason = format!("reason&framework=f&role={role}&request=waits");
    let repeat = |paths: &[String], pause| {
        while !closed.load(Ordering::Relaxed) {
            for path in paths {
                let mut response = served.get(path);
                assert!([200, 503].contains(&response.status().as_u16()), "{path}");
                response.body_mut().read_to_vec().unwrap();
            }
            thread::sleep(Duration::from_millis(pause));
        }
    };
    let view = |query| format!("/status/view?show={query}");
    thread::scope(|scope| {
        scope.spawn(|| repeat(&["/status/gauges".into()], 2000));
        scope.spawn(|| repeat(&views.map(view), 2000));
        repeat(&[view(reason)], 250);
    });
}
