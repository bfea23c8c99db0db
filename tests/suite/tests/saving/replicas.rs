//! A session gives the same replies and saves the same bytes if it is restored on the way, if it
//! only plays the recording, and if it takes over from the one that it has followed.

use std::fs;
use std::path::Path;

use offerwheel::Time;
use offerwheel_tests::{Generator, Profile, Replicas};
use serde_json::Value;

use crate::seeded::runs;

#[test]
fn generated_calls_do_not_tell_replicas_apart() {
    for bytes in runs(200, 150) {
        Replicas::run(Generator::any(&bytes, 0));
    }
}

#[test]
fn calls_in_a_large_cluster_do_not_tell_replicas_apart() {
    for bytes in runs(3, 600) {
        Replicas::run(Generator::new(&Profile::LARGE, &bytes));
    }
}

#[test]
fn the_conformance_calls_do_not_tell_replicas_apart() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance");
    let mut paths = Vec::from_iter(
        fs::read_dir(folder)
            .unwrap()
            .map(|file| file.unwrap().path()),
    );
    paths.retain(|path| path.to_string_lossy().ends_with(".calls.jsonl"));
    assert!(paths.len() > 30);
    for path in paths {
        println!("{}", path.display());
        let mut replicas = Replicas::default();
        let mut now = Time::ZERO;
        for (number, line) in fs::read_to_string(path).unwrap().lines().enumerate() {
            let mut call: Value = line.parse().unwrap();
            if let Some(at) = call.as_object_mut().unwrap().remove("at") {
                now = Time::from_millis((at.as_f64().unwrap() * 1000.0).round() as u64);
            }
            replicas.serve(&call, now);
            if number % 16 == 0 {
                replicas.compare_and_restore();
            }
        }
        replicas.compare_and_restore();
    }
}
