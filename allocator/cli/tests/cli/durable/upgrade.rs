//! A directory that release 0.1 wrote, and members that still run it.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::thread;

use super::group::{Group, TOKEN};
use super::load::STATS;
use super::relay::read_message;
use crate::served::{client, eventually};

/// What release 0.1 sends to greet node 1, before its checksum.
const OLD_GREETING: &[u8] = &[1, 0, 1, 4];

/// What it answers to any message of this release.
const OLD_REFUSAL: &str = "it has format 2, and this release reads format 1";

const WHAT_TO_DO: &str = "stop every member, and start them all with the later release";

#[cfg(feature = "upgrade")]
mod with_the_old_engine {
    use std::fs;
    use std::path::Path;
    use std::time::Instant;

    use serde_json::Value;

    use super::super::directory::{STORED, unpack_stored};
    use super::super::faults::setting;
    use super::super::stored;
    use super::*;

    #[test]
    fn a_directory_opens_whole_and_leaves_format_1_behind() {
        let mut group = Group::plan(1);
        unpack_stored(&group);
        let snapshot = group.directory(0).join("snapshot");
        // As a crash leaves it while a snapshot is written.
        fs::write(snapshot.with_extension("new"), "half").unwrap();
        group.start(0);
        assert_is_whole(&group);
        eventually(|| (fs::read(&snapshot).unwrap()[0] == 2).then_some(()));
        group.kill(0);
        // It reads nothing but format 2.
        assert!(!stored::read(&group, 0).snapshot.is_empty());
    }

    #[test]
    fn a_kill_at_any_point_of_the_upgrade_leaves_a_directory_that_opens() {
        let start = || {
            let mut group = Group::plan(1);
            unpack_stored(&group);
            group.start(0);
            group
        };
        let undisturbed = start();
        let started = Instant::now();
        let run = run(&undisturbed);
        let upgrade = started.elapsed();

        let mut dice = fastrand::Rng::with_seed(setting("OFFERWHEEL_SEED", 0));
        for _ in 0..setting("OFFERWHEEL_ROUNDS", 6) {
            let mut group = start();
            for _ in 0..2 {
                thread::sleep(upgrade.mul_f32(1.2 * dice.f32()));
                group.kill(0);
                group.start(0);
            }
            assert_is_whole(&group);
            assert_eq!(self::run(&group), run);
        }
    }

    #[test]
    fn only_the_first_start_names_the_call_that_gives_the_defaults() {
        let mut group = Group::plan(1);
        unpack_stored(&group);
        for _ in 0..2 {
            group.start(0);
            group.client().replies(STATS);
            group.kill(0);
        }
        let log = group.log(0);
        let advice = Vec::from_iter(log.lines().filter_map(|line| line.split_once("defaults: ")));
        assert_eq!(advice.len(), 1, "{log}");

        group.start(0);
        let config = |group: &Group| group.client().replies(r#"{"call":"config"}"#);
        let defaults = config(&Group::of(1));
        assert_ne!(config(&group), defaults);
        group.client().call(advice[0].1);
        assert_eq!(config(&group), defaults);
    }

    fn run(group: &Group) -> Value {
        group.client().json(group.leader(), "/health").unwrap()["run"].take()
    }

    #[track_caller]
    fn assert_is_whole(group: &Group) {
        let read = |name| fs::read_to_string(Path::new(STORED).join(name)).unwrap();
        let replies = group.client().replies(&read("calls.jsonl"));
        let parse =
            |text: &str| Value::from_iter(text.lines().map(|it| it.parse::<Value>().unwrap()));
        let stored = parse(&read("replies.jsonl"));
        assert!(includes(&parse(&replies), &stored), "{replies}");
    }

    /// A later release may add keys to a reply.
    fn includes(got: &Value, wanted: &Value) -> bool {
        match (got, wanted) {
            (_, Value::Object(wanted)) => wanted.iter().all(|(key, it)| includes(&got[key], it)),
            (Value::Array(got), Value::Array(wanted)) => {
                got.len() == wanted.len() && got.iter().zip(wanted).all(|(a, b)| includes(a, b))
            }
            _ => got == wanted,
        }
    }
}

#[cfg(not(feature = "upgrade"))]
#[test]
fn without_the_old_engine_a_directory_is_refused() {
    let group = Group::plan(1);
    super::directory::unpack_stored(&group);
    super::directory::assert_refused(&mut group.command(0), "lacks the `upgrade` feature");
}

#[test]
fn an_old_member_is_told_why_it_is_refused() {
    let group = Group::of(1);
    group.leader();
    let request = client().post(format!("http://{}/v1/raft", group.addresses[0]));
    let request = request.header("Authorization", format!("Bearer {TOKEN}"));
    let response = request.send(&seal(OLD_GREETING.to_vec())).unwrap();
    let answer = response.into_body().read_to_vec().unwrap();

    let (version, outcome): (u8, Result<(), &str>) = postcard::from_bytes(&answer).unwrap();
    assert_eq!(version, 1);
    assert!(outcome.unwrap_err().contains(WHAT_TO_DO));
    assert_eq!(seal(answer[..answer.len() - 4].to_vec()), answer);
    assert!(group.log(0).contains(WHAT_TO_DO));
}

#[test]
fn new_members_found_no_group_beside_an_old_one() {
    let mut group = Group::plan(3);
    let old_member = TcpListener::bind(&group.addresses[2]).unwrap();
    thread::spawn(move || {
        let answer = seal(postcard::to_allocvec(&(1_u8, Err::<(), _>(OLD_REFUSAL))).unwrap());
        let head = format!(
            "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
            answer.len()
        );
        for mut peer in old_member.incoming().flatten() {
            let request = read_message(&mut BufReader::new(&peer));
            let _ = request.and_then(|_| peer.write_all(&[head.as_bytes(), &answer].concat()));
        }
    });
    (0..2).for_each(|member| group.start_as(member, group.command(member).arg("--bootstrap")));

    let waiting = format!(
        "waiting to join the group: node 3 at {}",
        group.addresses[2]
    );
    for member in 0..2 {
        eventually(|| group.log(member).contains(&waiting).then_some(()));
        assert!(group.log(member).contains(WHAT_TO_DO));
        assert_eq!(
            group.client().post(member, None, STATS).unwrap().status(),
            503
        );
    }
}

fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}
