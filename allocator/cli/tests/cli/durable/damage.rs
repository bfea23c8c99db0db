//! A damaged directory opens whole or is refused. It never opens with less.
//!
//! `OFFERWHEEL_FLIPS` and `OFFERWHEEL_SEED` ask for a longer or another run.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};

use fastrand::Rng;

use super::faults::setting;
use super::group::{Client, Group, body_of};
use crate::served::add_agents;

const LIST: &str = r#"{"call":"list","what":"agents"}"#;

/// redb's header: which commit is the newest, and where that and the one before begin.
const HEADER_BYTES: usize = 320;

type Files = BTreeMap<&'static str, Vec<u8>>;

/// A lone node that has ended, with some calls in its snapshot and later ones in its log.
struct Node {
    group: Group,
    files: Files,
    /// The files as they were before the last call.
    earlier: Files,
    agents: String,
}

#[test]
fn a_flipped_bit_in_a_killed_node_loses_nothing_in_silence() {
    flip_bits(&Node::killed());
}

#[test]
fn a_flipped_bit_in_a_stopped_node_loses_nothing_in_silence() {
    flip_bits(&Node::ended_by(|group| assert_eq!(group.stop(0), Some(0))));
}

fn flip_bits(node: &Node) {
    let log = &node.files["log"];
    let in_use = (0..log.len()).filter(|at| log[*at] != 0);
    let is_new = |at: &usize| node.earlier["log"].get(*at) != Some(&log[*at]);
    let everywhere = |file| (file, Vec::from_iter(0..node.files[file].len()));
    let areas = [
        ("header", ("log", Vec::from_iter(0..HEADER_BYTES))),
        (
            "newest commits",
            ("log", in_use.clone().filter(is_new).collect()),
        ),
        ("whole log", ("log", in_use.collect())),
        ("snapshot", everywhere("snapshot")),
        ("synced", everywhere("synced")),
        ("group", everywhere("group")),
    ];
    // The other files are one checksum each, so the log gets most of the flips.
    let turns = [0, 1, 2, 3, 0, 1, 2, 4, 1, 5].iter().cycle();
    let mut dice = Rng::with_seed(setting("OFFERWHEEL_SEED", 0));
    let mut counts = BTreeMap::<_, u32>::new();
    for turn in turns.take(setting("OFFERWHEEL_FLIPS", 20) as usize) {
        let (area, (file, places)) = &areas[*turn];
        let outcome = node.flip(file, *dice.choice(places).unwrap(), dice.u8(..8));
        let outcome = outcome.map_or("refused", |()| "whole");
        *counts.entry((area, outcome)).or_default() += 1;
    }
    println!("{counts:?}");
}

#[test]
fn a_flipped_bit_in_the_newest_commit_is_refused_at_every_start() {
    let node = Node::killed();
    let name = br#""a39""#;
    let mut pieces = node.files["log"].windows(name.len());
    let place = pieces.position(|piece| piece == name).unwrap();
    let refusal = node.flip("log", place, 0).unwrap_err();
    assert!(refusal.contains("the file `log` is damaged"), "{refusal}");
    assert_eq!(node.list(), Err(refusal));

    // The manual's way to go on with what is left.
    fs::remove_file(node.group.directory(0).join("synced")).unwrap();
    let left = node.list().unwrap();
    assert!(left.contains(r#""a38""#) && !left.contains(r#""a39""#));
}

#[test]
fn a_file_that_is_missing_short_old_or_anothers_loses_nothing_in_silence() {
    let node = Node::killed();
    let other = Node::killed();
    for (file, bytes) in &node.files {
        let cases = [
            (None, ["group", "synced"].contains(file)),
            (Some(Vec::new()), false),
            (Some(bytes[..bytes.len() - 1].to_vec()), false),
            (Some(other.files[file].clone()), false),
            (Some(node.earlier[file].clone()), *file != "log"),
        ];
        for (case, (contents, opens)) in cases.into_iter().enumerate() {
            let outcome = node.open_with(file, contents);
            assert_eq!(outcome.is_ok(), opens, "{file}, case {case}: {outcome:?}");
        }
    }
}

impl Node {
    fn killed() -> Self {
        Self::ended_by(|group| group.kill(0))
    }

    fn ended_by(end: impl FnOnce(&mut Group)) -> Self {
        let mut group = Group::of(1);
        let mut client = group.client();
        // Enough entries for the snapshot to cut the log.
        (0..70).for_each(|_| client.call(&add_agents(0..1)));
        assert_eq!(group.stop(0), Some(0));
        // No cycle comes after the last call, so that is in the newest commit.
        group.start_as(0, group.command(0).args(["--cycle-interval-ms", "3600000"]));
        (1..39).for_each(|number| client.call(&add_agents(number..number + 1)));
        let earlier = read_files(&group);
        client.call(&add_agents(39..40));
        let agents = list(&group);
        end(&mut group);
        Self {
            files: read_files(&group),
            group,
            earlier,
            agents,
        }
    }

    fn flip(&self, file: &str, place: usize, bit: u8) -> Result<(), String> {
        let mut bytes = self.files[file].clone();
        bytes[place] ^= 1 << bit;
        eprintln!("bit {bit} of byte {place} of `{file}`");
        self.open_with(file, Some(bytes))
    }

    /// Starts with one file replaced or removed, and checks that all is there. Or gives the refusal.
    fn open_with(&self, file: &str, contents: Option<Vec<u8>>) -> Result<(), String> {
        let directory = self.group.directory(0);
        for (name, bytes) in &self.files {
            fs::write(directory.join(name), bytes).unwrap();
        }
        match contents {
            Some(bytes) => fs::write(directory.join(file), bytes).unwrap(),
            None => fs::remove_file(directory.join(file)).unwrap(),
        }
        self.list().map(|agents| assert_eq!(agents, self.agents))
    }

    /// Starts a process, and gives its agents or its refusal.
    fn list(&self) -> Result<String, String> {
        let mut command = self.group.command(0);
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let child = &mut Running(command.spawn().unwrap()).0;
        if BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .is_some()
        {
            return Ok(list(&self.group));
        }
        let mut refusal = String::new();
        child
            .stderr
            .take()
            .unwrap()
            .read_to_string(&mut refusal)
            .unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(1), "{refusal}");
        assert_eq!(refusal.lines().count(), 1, "{refusal}");
        Err(refusal)
    }
}

/// Without a key, the question adds nothing to the log.
fn list(group: &Group) -> String {
    let ask = |client: &Client| body_of(client.post(0, None, LIST)?);
    String::from_utf8(group.client().in_turn(ask)).unwrap()
}

fn read_files(group: &Group) -> Files {
    let read = |name| (name, fs::read(group.directory(0).join(name)).unwrap());
    ["group", "log", "snapshot", "synced"].map(read).into()
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
