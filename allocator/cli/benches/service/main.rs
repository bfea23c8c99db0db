//! Loads `offerwheel serve`, a child process on loopback, and prints what it measures.
//!
//! ```text
//! cargo bench -p offerwheel-cli --bench service -- [register] [scrape] [cost] [soak] ...
//! ```
//!
//! With no name it runs them all. The soaks fail if memory or disk grows.

#[path = "../../tests/cli/certificates.rs"]
mod certificates;
mod durable;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../../tests/cli/durable/group.rs"]
mod group;
mod load;
mod pages;
#[path = "../../tests/cli/served.rs"]
mod served;

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use served::{Served, add_agents, serve};

const MILLION: u64 = 1_000_000;

fn main() {
    let args: Vec<_> = env::args().skip(1).collect();
    // `cargo test --all-targets` runs this too, without the flag.
    if !args.iter().any(|arg| arg == "--bench") {
        return;
    }
    let names: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let all: [(&str, fn()); _] = [
        ("register", register),
        ("scrape", scrape),
        ("cost", cost),
        ("tls", tls),
        ("soak", soak),
        ("pages", pages::cost),
        ("durable/rate", durable::rate),
        ("durable/failover", durable::failover),
        ("durable/growth", durable::growth),
    ];
    for (name, run) in all {
        if names.is_empty() || names.iter().any(|wanted| name.starts_with(wanted.as_str())) {
            run();
        }
    }
}

/// 100,000 agents, in requests of 1,000 on one connection.
fn register() {
    let served = Served::start(&mut serve());
    let bodies: Vec<_> = (0..100)
        .map(|n| add_agents(n * 1000..(n + 1) * 1000))
        .collect();
    let times: Vec<_> = bodies
        .iter()
        .map(|body| timed(|| served.call(body)))
        .collect();
    assert_eq!(served.gauge("agents"), Some(100_000));

    let [all, first, last] =
        [&times[..], &times[..10], &times[90..]].map(|t| t.iter().sum::<Duration>());
    let rate = 100_000.0 / all.as_secs_f64();
    println!("register: {rate:.0} agents/s; first 10,000 in {first:.1?}, last in {last:.1?}");
    assert!(rate >= 50_000.0 && last <= 2 * first);
}

/// Scrapes of an idle service, then of one whose allocator always has calls waiting.
fn scrape() {
    let served = load::cluster(&mut serve());
    load::decline_and_revive(&served, |calls| calls >= MILLION / 10);
    print_latencies(&served, "idle");

    let done = AtomicBool::new(false);
    let is_done = || done.load(Ordering::Relaxed);
    thread::scope(|scope| {
        scope.spawn(|| load::decline_and_revive(&served, |_| is_done()));
        for _ in 0..4 {
            scope.spawn(|| load::ask_costly_questions(&served, is_done));
        }
        thread::sleep(Duration::from_secs(1));
        let printed = scope.spawn(|| print_latencies(&served, "loaded")).join();
        done.store(true, Ordering::Relaxed);
        printed.unwrap();
    });
}

fn print_latencies(served: &Served, label: &str) {
    let summary = |count: usize, request: &dyn Fn()| {
        let mut times = Vec::from_iter((0..count).map(|_| timed(request)));
        times.sort_unstable();
        format!(
            "median {:.2?}, p99 {:.2?}",
            times[count / 2],
            times[count * 99 / 100]
        )
    };
    for path in ["/metrics", "/metrics/snapshot", "/health"] {
        let get = || assert!(served.get(path).body_mut().read_to_vec().unwrap().len() > 10);
        println!("scrape: {label}, {path}: {}", summary(1000, &get));
    }
    // This is what a gauge would cost if it had to ask the allocator.
    let through_the_queue = summary(100, &|| served.call(r#"{"call":"stats"}"#));
    let waiting = served.gauge("waiting_calls").unwrap();
    println!("scrape: {label}, a stats call: {through_the_queue}; {waiting} calls waiting");
}

/// What two million calls cost the service, to compare builds with different heaps.
fn cost() {
    let served = load::cluster(&mut serve());
    let started = Instant::now();
    let calls = load::decline_and_revive(&served, |calls| calls >= 2 * MILLION).calls as f64;
    print!(
        "cost: {:.0} calls/s",
        calls / started.elapsed().as_secs_f64()
    );
    if let (Some(cpu), Some(bytes)) = (cpu_time(&served), served.gauge("process_mem_anon_bytes")) {
        let micros = cpu.as_secs_f64() * 1e6 / calls;
        print!(
            ", {micros:.2} µs of CPU a call, {:.1} MB of anonymous memory",
            bytes as f64 / 1e6
        );
    }
    println!();
}

/// Half a million declines, in the clear and over TLS in turn.
fn tls() {
    let folder = tempfile::tempdir().unwrap();
    certificates::TRUSTED.issue(certificates::loopback(), folder.path());
    let rate = |served: Served| {
        let started = Instant::now();
        let calls = load::decline_as_read(&served, MILLION / 2);
        calls as f64 / started.elapsed().as_secs_f64()
    };
    let mut ratios = [(); 5].map(|()| {
        let plain = rate(load::cluster(&mut serve()));
        rate(load::cluster(certificates::secure(
            &mut serve(),
            folder.path(),
        ))) / plain
    });
    ratios.sort_unstable_by(f64::total_cmp);
    let [least, _, median, _, most] = ratios;
    println!("tls: {median:.2} of the rate in the clear ({least:.2} to {most:.2})");
}

/// A million calls to warm up and ten million more, with the heap read after each million.
fn soak() {
    let served = load::cluster(&mut serve());
    if served.gauge("heap_allocated_bytes").is_none() {
        return println!("soak: skipped, as it needs jemalloc");
    }
    let round = || {
        let tally = load::decline_and_revive(&served, |calls| calls >= MILLION);
        let allocated = served.gauge("heap_allocated_bytes").unwrap();
        println!(
            "soak: {} calls, {} streams dropped, {allocated} B",
            tally.calls, tally.drops
        );
        allocated as f64
    };
    let warm = round();
    let end = (0..10).fold(warm, |_, _| round());
    let change = 100.0 * (end / warm - 1.0);
    println!("soak: allocated bytes ended {change:+.1}% from their level after warm-up");
    assert!(change <= 5.0, "the heap grew");
}

fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// User and system time on Linux, which counts it in hundredths of a second.
fn cpu_time(served: &Served) -> Option<Duration> {
    let stat = fs::read_to_string(format!("/proc/{}/stat", served.child.id())).ok()?;
    let times = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    let ticks: Option<u64> = times.map(|ticks| ticks.parse::<u64>().ok()).sum();
    Some(Duration::from_millis(10 * ticks?))
}
