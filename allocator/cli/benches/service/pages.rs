//! What open status pages cost a large cluster's callers, and how long a search takes among them.

use std::fmt::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::served::{Served, serve};
use crate::timed;

const AGENTS: usize = 100_000;
const ROLES: usize = 1000;
const PAGES: usize = 10;
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(8);

/// The rests of the page's loops, as in its `main.js`.
const REFRESH: Duration = Duration::from_secs(2);
const REASON_REFRESH: Duration = Duration::from_secs(5);

/// The rate of calls without pages and with them, in turn. Each page looks at something else, and
/// somebody keeps searching.
pub(crate) fn cost() {
    let served = full_cluster();
    let mut searches = Vec::new();
    let mut ratios = Vec::from_iter((0..ROUNDS).map(|_| {
        let alone = rate_of_calls(&served);
        let closed = AtomicBool::new(false);
        let watched = thread::scope(|scope| {
            for page in 0..PAGES {
                let served = &served;
                let closed = &closed;
                scope.spawn(move || look(served, page, closed));
            }
            // Opening them, and their first refresh, have bursts of their own.
            thread::sleep(2 * REFRESH);
            scope.spawn(|| {
                while !closed.load(Ordering::Relaxed) {
                    let tables = search_screen(&format!("A{}", searches.len() + 1));
                    searches.push(timed(|| drop(open(&served, &tables))));
                    thread::sleep(REFRESH);
                }
            });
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
    searches.sort_unstable();
    println!(
        "pages: of {} searches, the median took {:.0?} and the slowest {:.0?}",
        searches.len(),
        searches[searches.len() / 2],
        searches[searches.len() - 1],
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

fn request(n: usize, name: &str, count: usize) -> Value {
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

/// The first request of each table on one screen, as in the page's `screens.js`.
fn screen(page: usize) -> Vec<String> {
    let work = [
        "roles?sort=share&descending=true",
        "view?show=requests&sort=waited&descending=true",
        "view?show=bookings&sort=start",
    ];
    let tasks = [
        "view?show=tasks&sort=name",
        "view?show=offers&sort=agent",
        "view?show=filters&sort=agent",
    ];
    match page % 5 {
        0 => (work.into_iter())
            .chain(["view?show=maintenance&sort=start"])
            .map(String::from)
            .collect(),
        1 => (work.iter().chain(&tasks))
            .map(|table| format!("{table}&role={}", role(page)))
            .collect(),
        2 => vec![format!("view?show=groups&by=rack&sort=name&page={page}")],
        3 => vec![format!(
            "view?show=agents&sort=use&descending=true&page={page}"
        )],
        _ => search_screen(&format!("{page}7")),
    }
}

fn search_screen(text: &str) -> Vec<String> {
    let tables = [
        "roles?",
        "view?show=requests&",
        "view?show=tasks&",
        "view?show=agents&",
    ];
    Vec::from(tables.map(|table| format!("{table}search={text}&sort=name")))
}

/// Asks for all of a screen's tables at once, and gives their answers.
fn open(served: &Served, tables: &[String]) -> Vec<Value> {
    let answers = thread::scope(|scope| {
        let ask = |table| scope.spawn(move || served.json(&format!("/status/{table}")));
        let asked = Vec::from_iter(tables.iter().map(ask));
        Vec::from_iter(asked.into_iter().map(|it| it.join().unwrap()))
    });
    for answer in &answers {
        assert!(answer["rows"].is_array(), "{answer}");
    }
    answers
}

/// Opens a screen, and then asks what the page's four loops ask, as often as they do.
fn look(served: &Served, page: usize, closed: &AtomicBool) {
    let tables = screen(page);
    let answers = open(served, &tables);
    let rows = answers.iter().flat_map(|it| it["rows"].as_array().unwrap());
    let reasons = rows.filter_map(|row| {
        let [role, request] = [row["role"].as_str()?, row["request"].as_str()?];
        Some(format!("reason?framework=f&role={role}&request={request}"))
    });
    let reasons = Vec::from_iter(reasons);
    let again = tables.iter().map(|it| it.replacen("view?", "refresh?", 1));
    let (roles, views): (Vec<_>, Vec<_>) = again.partition(|it| it.starts_with("roles?"));

    let is_open = || !closed.load(Ordering::Relaxed);
    let repeat = |paths: &[String], rest| {
        while is_open() {
            for path in paths.iter().take_while(|_| is_open()) {
                let mut response = served.get(&format!("/status/{path}"));
                assert!([200, 503].contains(&response.status().as_u16()), "{path}");
                response.body_mut().read_to_vec().unwrap();
            }
            thread::sleep(rest);
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| repeat(&["gauges".into()], REFRESH));
        scope.spawn(|| repeat(&roles, REFRESH));
        scope.spawn(|| repeat(&views, REFRESH));
        repeat(&reasons, REASON_REFRESH);
    });
}
