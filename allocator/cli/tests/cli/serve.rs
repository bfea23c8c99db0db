use std::fs;
use std::io::{self, BufRead, Read, Write};
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

use crate::served::{Served, add_agents, add_framework, eventually, serve};

pub(crate) fn failure(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    assert!(output.stdout.is_empty());
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// Runs a program that a developer's machine need not have, with `input`.
fn run_if_installed(command: &mut Command, input: &[u8]) -> Option<Output> {
    match command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            eprintln!("skipped: {:?} is not installed", command.get_program());
            None
        }
        spawned => {
            let mut child = spawned.unwrap();
            child.stdin.take().unwrap().write_all(input).unwrap();
            Some(child.wait_with_output().unwrap())
        }
    }
}

#[test]
#[cfg(unix)]
fn sigterm_ends_the_streams_and_leaves_a_recording_that_replays() {
    let dir = tempfile::tempdir().unwrap();
    let recording = dir.path().join("calls.jsonl");
    fs::write(&recording, "an earlier run\n").unwrap();
    let mut served = Served::start(serve().arg("--record").arg(&recording));
    served.call(&(add_agents(0..1) + &add_framework("web", "eng")));
    let lines = served.events("web").lines();
    let mut events = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut offer = events.next().unwrap();

    served.signal("TERM");
    assert_eq!(
        events.last(),
        Some(json!({"event": "end", "reason": "shutdown"}))
    );
    assert_eq!(served.child.wait().unwrap().code(), Some(0));

    let replay = Command::new(serve().get_program())
        .arg("replay")
        .arg(&recording)
        .output()
        .unwrap();
    assert!(replay.status.success());
    let replies = replay
        .stdout
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()));
    let offers: Vec<_> = replies
        .flat_map(|reply| reply.unwrap()["offers"].as_array().unwrap().clone())
        .collect();
    offer.as_object_mut().unwrap().remove("event");
    assert_eq!(offers, [offer]);
    assert_eq!(
        fs::read_to_string(dir.path().join("calls.jsonl.1")).unwrap(),
        "an earlier run\n"
    );
}

#[test]
fn a_taken_port_is_an_error_that_leaves_the_recording_alone() {
    let recording = tempfile::NamedTempFile::new().unwrap();
    fs::write(&recording, "in use\n").unwrap();
    let first = Served::start(&mut serve());
    let mut second = Command::new(serve().get_program());
    second.args([
        "serve",
        "--listen",
        first.url.trim_start_matches("http://"),
        "--record",
    ]);
    let (status, message) = failure(second.arg(recording.path()));
    assert_eq!(status, Some(1));
    assert!(
        message.starts_with("error: cannot listen on 127.0.0.1:"),
        "{message}"
    );
    assert_eq!(fs::read_to_string(&recording).unwrap(), "in use\n");
}

#[test]
fn an_empty_token_file_is_an_error_and_not_an_open_service() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (status, message) = failure(serve().arg("--token-file").arg(file.path()));
    assert_eq!(status, Some(1));
    assert!(message.starts_with("error: no token in "), "{message}");
}

#[test]
fn a_token_file_may_be_in_utf16() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let units = "\u{feff}s3cret\r\n".encode_utf16();
    fs::write(&file, units.flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    let served = Served::start(serve().arg("--token-file").arg(file.path()));
    assert_eq!(served.get("/metrics").status(), 401);
    let request = ureq::get(format!("{}/metrics", served.url))
        .config()
        .proxy(None)
        .build();
    request
        .header("Authorization", "Bearer s3cret")
        .call()
        .unwrap();
}

#[test]
fn the_demo_has_work_running_and_waiting() {
    let served = Served::start(serve().arg("--demo"));
    eventually(|| served.gauge("tasks").filter(|&tasks| tasks > 10));
    eventually(|| served.gauge("holds").filter(|&holds| holds > 0));
    assert_eq!(served.gauge("agents"), Some(14));
}

#[test]
#[cfg(unix)]
fn a_recording_that_fails_costs_no_call_and_shows_in_the_exit_status() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("calls.jsonl");
    let mut past_its_size = Command::new("sh");
    past_its_size.args(["-c", r#"ulimit -f 1; exec "$0" "$@""#]);
    past_its_size
        .arg(serve().get_program())
        .args(serve().get_args());
    let too_large = Served::start(past_its_size.arg("--record").arg(file));

    let pipe = folder.path().join("pipe");
    assert!(
        Command::new("mkfifo")
            .arg(&pipe)
            .status()
            .unwrap()
            .success()
    );
    let unread = std::thread::scope(|scope| {
        scope.spawn(|| fs::File::open(&pipe).unwrap().read_exact(&mut [0]).unwrap());
        Served::start(serve().arg("--record").arg(&pipe))
    });

    for mut served in [too_large, unread] {
        served.call(&add_agents(0..100));
        served.call(&add_agents(100..101));
        assert_eq!(served.gauge("recording"), Some(0));
        served.signal("TERM");
        assert_eq!(served.child.wait().unwrap().code(), Some(1));
    }
}

#[test]
fn promtool_finds_no_fault_in_the_metrics() {
    let served = Served::start(&mut serve());
    let quota =
        json!({"call": "set_quota", "role": "eng", "guarantees": "cpus:1", "limits": "cpus:2"});
    served.call(&(add_agents(0..2) + &add_framework("web", r#"eng/a\"b\\"#) + &quota.to_string()));
    assert_eq!(served.gauge("agents"), Some(2));
    let metrics = served.get("/metrics").body_mut().read_to_vec().unwrap();
    let mut promtool = Command::new("promtool");
    let Some(output) = run_if_installed(promtool.args(["check", "metrics"]), &metrics) else {
        return;
    };
    assert!(output.status.success());
}

#[test]
#[cfg(all(unix, feature = "profiling"))]
fn a_profile_of_a_loaded_service_names_the_allocator_s_functions() {
    let scratch = tempfile::tempdir().unwrap();
    let served = Served::start(serve().env("TMPDIR", scratch.path()));
    let post = |route| {
        served
            .post(&format!("/memory-profiler/{route}"), "")
            .status()
    };
    let download = |format| served.get(&format!("/memory-profiler/download/{format}"));
    let allocated = || {
        served.json("/memory-profiler/statistics")["allocated"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(download("raw").status(), 404);
    assert_eq!(
        [
            post("stop"),
            post("start?duration=soon"),
            post("start?duration=25h")
        ],
        [409, 400, 400]
    );

    let before = allocated();
    assert_eq!(
        [post("start?duration=10m&sample_bytes=4096"), post("start")],
        [200, 409]
    );
    served.call(&add_agents(0..10_000));
    assert_eq!(post("stop"), 200);
    assert!(allocated() > before + 1_000_000);

    assert!(
        download("raw")
            .body_mut()
            .read_to_vec()
            .unwrap()
            .starts_with(b"heap_v2/4096")
    );
    let mut pprof = Vec::new();
    let gzipped = download("pprof").into_body().into_reader();
    flate2::read::GzDecoder::new(gzipped)
        .read_to_end(&mut pprof)
        .unwrap();
    let names = String::from_utf8_lossy(&pprof);
    assert!(names.contains("offerwheel::allocator::") && names.contains("::add_agent"));

    assert_eq!(post("start?duration=10ms"), 200);
    while served.json("/memory-profiler/state")["last"]["id"] != 2 {
        std::thread::yield_now();
    }
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
}

#[test]
#[cfg(all(unix, feature = "profiling"))]
fn a_profiler_that_was_switched_off_at_start_says_how_to_switch_it_on() {
    let served = Served::start(serve().env("_RJEM_MALLOC_CONF", "prof:false"));
    let reason = &served.json("/memory-profiler/state")["reason"];
    assert!(
        reason
            .as_str()
            .unwrap()
            .contains("_RJEM_MALLOC_CONF=prof:true")
    );
    assert!(served.gauge("heap_allocated_bytes") > Some(0));
}

#[test]
#[cfg(all(unix, not(feature = "profiling")))]
fn a_build_without_the_profiler_names_the_missing_feature() {
    let served = Served::start(&mut serve());
    let mut response = served.post("/memory-profiler/start", "");
    assert_eq!(response.status(), 501);
    let feature = if cfg!(feature = "jemalloc") {
        "`profiling`"
    } else {
        "`jemalloc`"
    };
    assert!(
        response
            .body_mut()
            .read_to_string()
            .unwrap()
            .contains(feature)
    );
}
