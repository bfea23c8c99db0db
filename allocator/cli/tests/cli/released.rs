//! Whatever a release stored opens whole. `tests/released/README.md` describes the files.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use flate2::read::GzDecoder;
use serde_json::{Value, json};
use tempfile::TempDir;

fn released(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/released")
        .join(name)
}

/// Gives `check` the folder and the expected state of each case of these kinds, under both versions
/// of the release's rules.
fn for_each_case(kinds: &[&str], check: impl Fn(&Path, &Value)) {
    let folder = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let packed = File::open(released("stored-b4f713a.tar.gz")).unwrap();
    let mut archive = tar::Archive::new(GzDecoder::new(packed));
    archive.unpack(&folder).unwrap();
    for kind in kinds {
        for rules in [1, 2] {
            let case = folder.path().join(format!("{kind}-rules-{rules}"));
            let state = fs::read_to_string(case.join("state.json")).unwrap();
            check(&case, &state.parse().unwrap());
        }
    }
}

fn replay(recording: &Path) -> Vec<Value> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_offerwheel"));
    let output = command.arg("replay").arg(recording).output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{message}");
    json_lines(str::from_utf8(&output.stdout).unwrap())
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

#[test]
fn a_recording_gives_the_offers_that_were_made() {
    for_each_case(&["recording"], |case, state| {
        let replies = replay(&case.join("recording"));
        let offers = replies
            .iter()
            .filter_map(|reply| reply["offers"].as_array());
        let keys = ["offer", "agent", "framework", "role", "resources"];
        let offers = Vec::from_iter(offers.flatten().map(|offer| keys.map(|key| &offer[key])));
        assert_eq!(json!(offers), state["offers"], "{}", case.display());
    });
}

#[test]
fn a_recording_of_the_first_release_gives_its_replies() {
    for name in ["maintenance", "reclaim", "requests"] {
        let replies = fs::read_to_string(released(&format!("{name}.replies.jsonl"))).unwrap();
        let replayed = replay(&released(&format!("{name}.calls.jsonl")));
        assert_eq!(replayed, json_lines(&replies), "{name}");
    }
}

#[cfg(all(unix, feature = "raft"))]
mod durable {
    use std::path::Path;
    use std::process::Command;

    use serde_json::{Map, Value, json};

    use super::for_each_case;
    use crate::served::{Served, client, eventually, serve};

    /// The addresses that the stored groups have in their logs.
    const MEMBERS: [&str; 3] = ["127.0.0.1:7461", "127.0.0.1:7462", "127.0.0.1:7463"];

    /// For each list, the keys that neither a cycle nor the passing of time changes.
    const KEPT: [(&str, &str); 5] = [
        ("agents", "agent resources attributes taints"),
        ("frameworks", "framework roles on_request"),
        (
            "tasks",
            "task agent framework role resources started priority group preemptible ending duration",
        ),
        (
            "requests",
            "framework role request resources count priority within duration",
        ),
        ("roles", "role weight guarantees limits lend"),
    ];

    #[test]
    fn a_directory_opens_whole_and_does_so_again() {
        for_each_case(&["killed", "stopped", "snapshot"], |case, state| {
            for _ in 0..2 {
                assert_serves(vec![Served::start(&mut alone(case))], case, state);
            }
        });
    }

    #[test]
    fn a_backup_opens_whole_and_so_does_the_directory_that_it_began() {
        for_each_case(&["backup"], |case, state| {
            let restored = Served::start(alone(case).arg("--restore").arg(case.join("backup")));
            assert_serves(vec![restored], case, state);
            assert_serves(vec![Served::start(&mut alone(case))], case, state);
        });
    }

    #[test]
    fn a_group_opens_whole_and_does_so_again() {
        for_each_case(&["group"], |case, state| {
            for _ in 0..2 {
                let members = (1..=3).map(|node| Served::start(&mut member(case, node)));
                assert_serves(members.collect(), case, state);
            }
        });
    }

    fn alone(case: &Path) -> Command {
        let mut command = serve();
        command.arg("--data-dir").arg(case.join("data"));
        command
    }

    fn member(case: &Path, node: usize) -> Command {
        let peers = (1..).zip(MEMBERS).map(|(id, at)| format!("{id}={at}"));
        let mut command = Command::new(env!("CARGO_BIN_EXE_offerwheel"));
        command.args(["serve", "--listen", MEMBERS[node - 1]]);
        command.args(["--node", &node.to_string()]);
        command.args(["--peers", &Vec::from_iter(peers).join(",")]);
        command.arg("--data-dir").arg(case.join(node.to_string()));
        command
    }

    /// Compares what the leader lists with `state`, and then kills the members.
    fn assert_serves(mut members: Vec<Served>, case: &Path, state: &Value) {
        let case = case.display();
        for (what, keys) in KEPT {
            let items = eventually(|| {
                members.iter_mut().find_map(|member| {
                    assert_eq!(member.child.try_wait().unwrap(), None, "{case}");
                    list(member, what)
                })
            });
            let wanted = state[what].as_array().unwrap();
            assert_eq!(kept(&items, keys), kept(wanted, keys), "{case}: {what}");
        }
    }

    /// Only a leader that is ready answers.
    fn list(member: &Served, what: &str) -> Option<Vec<Value>> {
        let call = json!({"call": "list", "what": what, "limit": 10_000});
        let request = client().post(format!("{}/v1/calls", member.url));
        let request = request.content_type("application/x-ndjson");
        let mut response = request.send(call.to_string()).ok()?;
        let body = response.body_mut().read_to_string().ok()?;
        (response.status() == 200).then(|| {
            let reply: Value = body.parse().unwrap();
            reply["list"].as_array().expect(&body).clone()
        })
    }

    fn kept(items: &[Value], keys: &str) -> Vec<String> {
        let mut kept = Vec::from_iter(items.iter().map(|item| {
            let field = |key: &str| Some((key.to_owned(), item.get(key)?.clone()));
            json!(Map::from_iter(keys.split(' ').filter_map(field))).to_string()
        }));
        kept.sort();
        kept
    }
}
