//! What a data directory and a group cost.

use std::fs;
use std::ops::Range;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use crate::group::{Client, Group, body_of};
use crate::served::add_framework;
use crate::{MILLION, timed};

const CLIENTS: usize = 16;

/// Calls a second in memory, on one node and on three, taken in turn.
pub(crate) fn rate() {
    for (calls, bodies) in [(1, 2000), (100, 40)] {
        let runs = [(); 5].map(|()| {
            [in_memory, || Group::of(1), || Group::of(3)].map(|start| {
                let group = with_a_framework(start());
                let time = timed(|| work(&group, 0..bodies, calls, false));
                (CLIENTS * bodies * calls) as f64 / time.as_secs_f64()
            })
        });
        for (n, name) in ["memory", "one node", "three nodes"].iter().enumerate() {
            let rate = median(runs.map(|rates| rates[n]));
            let ratio = median(runs.map(|rates| rates[n] / rates[0]));
            println!("rate: {calls} to a body, {name}: {rate:.0} calls/s, {ratio:.2} of memory's");
        }
    }
}

/// From `kill -9` of the leader until a call succeeds.
pub(crate) fn failover() {
    let mut group = with_a_framework(Group::of(3));
    let mut client = group.client();
    let mut times = [(); 21].map(|()| {
        group.settle(3);
        let leader = group.leader();
        let killed = Instant::now();
        group.kill(leader);
        client.call(r#"{"call":"set_weight","role":"eng","weight":2}"#);
        let time = killed.elapsed();
        group.start(leader);
        thread::sleep(Duration::from_secs(1));
        time
    });
    times.sort_unstable();
    println!(
        "failover: median {:.2?}, longest {:.2?}",
        times[10], times[20]
    );
}

/// Ten million calls with idempotency keys on one node, and its size after each million.
pub(crate) fn growth() {
    const CALLS: usize = 100;
    let group = with_a_framework(Group::of(1));
    let bodies = MILLION as usize / (CLIENTS * CALLS) + 1;
    let sizes: [_; 10] = std::array::from_fn(|round| {
        work(&group, round * bodies..(round + 1) * bodies, CALLS, true);
        let heap = group.client().gauge(0, "heap_allocated_bytes").unwrap_or(0);
        let files = fs::read_dir(group.directory(0)).unwrap();
        let disk: u64 = (files.filter_map(|file| Some(file.ok()?.metadata().ok()?.len()))).sum();
        println!(
            "growth: {} million calls, heap {heap} B, directory {disk} B",
            round + 1
        );
        (heap, disk)
    });
    // Both rise and fall with each snapshot, and the kept replies take a while to reach their limit.
    let (earlier, later) = sizes[4..].split_at(3);
    for size in [
        |(heap, _): &(u64, u64)| *heap,
        |(_, disk): &(u64, u64)| *disk,
    ] {
        let [earlier, later] = [earlier, later].map(|sizes| sizes.iter().map(size).max().unwrap());
        assert!(later <= 2 * earlier);
    }
}

fn in_memory() -> Group {
    let mut group = Group::plan(1);
    let mut command = Command::new(env!("CARGO_BIN_EXE_offerwheel"));
    group.start_as(0, command.args(["serve", "--listen", &group.addresses[0]]));
    group
}

fn with_a_framework(group: Group) -> Group {
    let agent = r#"{"call":"add_agent","agent":"a","resources":"cpus:1000000","taints":["x"]}"#;
    group.client().call(&(add_framework("f", "eng") + agent));
    group
}

/// Each client adds a task, releases it, and so on. It sends a body when the last is answered.
fn work(group: &Group, bodies: Range<usize>, calls: usize, has_keys: bool) {
    let leader = group
        .client()
        .in_turn(|it| body_of(it.post(it.member, None, r#"{"call":"stats"}"#)?).map(|_| it.member));
    let send = |client: Client, id: usize| {
        for body in bodies.clone() {
            let lines = (body * calls..(body + 1) * calls).map(|n| call(id, n));
            let key = has_keys.then(|| format!("{id}-{body}"));
            let response = client.post(leader, key.as_deref(), &String::from_iter(lines));
            let replies = response.and_then(body_of).expect("the leader stays");
            assert!(replies == b"{\"ok\":true}\n".repeat(calls));
        }
    };
    thread::scope(|scope| {
        for id in 0..CLIENTS {
            let client = group.client();
            scope.spawn(move || send(client, id));
        }
    });
}

fn call(client: usize, n: usize) -> String {
    let rest = match n % 2 {
        0 => r#""add_task","agent":"a","framework":"f","role":"eng","resources":"cpus:1""#,
        _ => r#""release""#,
    };
    format!("{{\"task\":\"{client}-{}\",\"call\":{rest}}}\n", n / 2)
}

fn median<const N: usize>(mut values: [f64; N]) -> f64 {
    values.sort_by(f64::total_cmp);
    values[N / 2]
}
