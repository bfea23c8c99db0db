//! `offerwheel replay`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Output, Stdio};
use std::thread;

use flate2::Compression;
use flate2::write::GzEncoder;
use offerwheel::json::MAX_LINE_BYTES;
use offerwheel_cli::text::MAX_UNPACKED_BYTES;
use serde_json::Value;

const CALLS: &str = r#"{"call":"add_agent","agent":"é","resources":"cpus:4"}
{"call":"add_framework","framework":"web","roles":["eng"]}
{"call":"allocate"}
"#;

const OFFER: &str = r#"{"offers":[{"offer":1,"agent":"é","framework":"web","role":"eng","resources":"cpus:4"}]}
"#;

const OLD_BEGIN: &str = r#"{"call":"begin","version":2,"first_offer":1,"at":0.000}"#;

#[test]
fn a_file_gives_the_same_replies_however_it_was_saved() {
    let windows = format!("\u{feff}{}", CALLS.replace('\n', "\r\n \r\n"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in [
        CALLS.into(),
        CALLS.trim().into(),
        windows.into_bytes(),
        utf16,
    ] {
        let output = replay(&[], input);
        assert!(output.status.success());
        assert_eq!(String::from_utf8(output.stdout).unwrap(), OFFER);
        assert_eq!(output.stderr, b"");
    }
}

#[test]
fn a_gzipped_recording_may_be_of_any_length() {
    let gzip = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    };
    // The spaces are inside a call, because an unoptimized build is slow to trim a blank line.
    let padded = format!("{{{}\"call\":\"configure\"}}\n", " ".repeat(1 << 20));
    let padding = gzip(&padded).repeat(MAX_UNPACKED_BYTES as usize / padded.len() + 1);
    let output = replay(&[], [padding, gzip(CALLS)].concat());
    assert_eq!(String::from_utf8(output.stdout).unwrap(), OFFER);
}

#[test]
fn a_torn_last_line_is_called_that() {
    let whole = CALLS.lines().next().unwrap().as_bytes();
    for cut in 1..whole.len() {
        let output = replay(&[], [CALLS.as_bytes(), &whole[..cut]].concat());
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(
            message.contains("line 4: the file is cut short"),
            "{message}"
        );
        assert!(output.stdout.starts_with(OFFER.as_bytes()));
    }
}

#[test]
fn it_stops_at_the_first_error_and_blank_lines_count() {
    let output = replay(
        &[],
        format!("\n\n{{\"call\":\"decline\",\"offer\":4}}\n{CALLS}").into(),
    );
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(errors(&output), ["3 unknown_offer"]);
    assert_eq!(output.stdout.lines().count(), 1);
    assert_eq!(
        output.stderr,
        b"error: standard input, line 3: offer 4 is not outstanding\n"
    );
}

#[test]
fn keep_going_gets_past_any_bad_line_and_still_fails() {
    let too_long = vec![b'x'; MAX_LINE_BYTES + 1];
    let lines: [&[u8]; 4] = [b"{\"call\":", b"\xff\xff", &too_long, CALLS.as_bytes()];
    let output = replay(&["--keep-going"], lines.join(&b'\n'));
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(
        errors(&output),
        ["1 invalid_call", "2 invalid_call", "3 limit_exceeded"]
    );
    assert!(output.stdout.ends_with(OFFER.as_bytes()));
}

#[test]
fn an_old_recording_is_never_decided_again() {
    let old = format!("{OLD_BEGIN}\n{CALLS}");
    let output = replay(&["--keep-going"], format!("{CALLS}{old}").into());
    assert_eq!(errors(&output), ["4 invalid_call"]);
    assert_eq!(output.stdout.lines().count(), 2);
    assert!(output.stderr.ends_with(b"replay it by itself\n"));

    let output = replay(&["--keep-going"], old.into());
    if cfg!(feature = "upgrade") {
        assert_eq!(String::from_utf8(output.stdout).unwrap(), OFFER);
    } else {
        assert_eq!(errors(&output), ["1 invalid_call"]);
        assert_eq!(output.stdout.lines().count(), 1);
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(message.contains("the feature `upgrade`"), "{message}");
    }
}

#[test]
#[cfg(feature = "upgrade")]
fn the_bad_lines_of_an_old_recording_are_named() {
    let decline = r#"{"call":"decline","offer":4}"#;
    let input = format!("{OLD_BEGIN}\n{decline}\n{CALLS}{}", &decline[..9]);
    let output = replay(&["--keep-going"], input.into());
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(errors(&output), ["2 unknown_offer", "6 invalid_call"]);
    let replies = String::from_utf8(output.stdout).unwrap();
    assert!(replies.contains(OFFER) && replies.contains("cut short"));
}

#[test]
fn a_program_gets_each_reply_before_it_sends_the_next_call() {
    let mut child = spawn(&["-"]);
    let mut calls = child.stdin.take().unwrap();
    let mut replies = BufReader::new(child.stdout.take().unwrap()).lines();
    for now_buffered in ["", "\n", "{\"call\":\"stats\""] {
        write!(calls, "{{\"call\":\"allocate\"}}\r\n{now_buffered}").unwrap();
        assert_eq!(replies.next().unwrap().unwrap(), r#"{"offers":[]}"#);
    }
    writeln!(calls, "}}").unwrap();
    assert!(replies.next().unwrap().unwrap().starts_with(r#"{"stats":"#));
    drop(calls);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let mut child = spawn(&["-"]);
    drop(child.stdout.take());
    let output = finish(child, CALLS.into());
    assert!(output.status.success());
    assert_eq!(output.stderr, b"");
}

#[test]
fn a_missing_file_is_named() {
    let output = finish(spawn(&["no-such-file"]), Vec::new());
    assert_eq!(output.status.code(), Some(1));
    assert!(
        output
            .stderr
            .starts_with(b"error: cannot read no-such-file: ")
    );
}

fn replay(flags: &[&str], input: Vec<u8>) -> Output {
    finish(spawn(&[&["-"], flags].concat()), input)
}

fn spawn(args: &[&str]) -> Child {
    Command::new(env!("CARGO_BIN_EXE_offerwheel"))
        .arg("replay")
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

fn finish(mut child: Child, input: Vec<u8>) -> Output {
    let mut stdin = child.stdin.take().unwrap();
    // The write fails if the command stops early, as it may.
    thread::spawn(move || stdin.write_all(&input));
    child.wait_with_output().unwrap()
}

/// The line and code of each error.
fn errors(output: &Output) -> Vec<String> {
    let replies = output
        .stdout
        .lines()
        .map(|line| line.unwrap().parse::<Value>().unwrap());
    replies
        .filter_map(|reply| reply.get("error").cloned())
        .map(|error| format!("{} {}", error["line"], error["code"].as_str().unwrap()))
        .collect()
}
