//! `serve` with TLS and a file of tokens: what it refuses, what it logs, and SIGHUP.

use std::fs::{self, File};
use std::io::BufRead;
use std::process::Command;

use tempfile::TempDir;

use crate::certificates::{Authority, TRUSTED, loopback, secure};
use crate::samples::blocks;
use crate::serve::failure;
use crate::served::{Served, add_agents, add_framework, client, eventually, serve};
use crate::shell::is_installed;

const TOKENS: &str = r#"
[ops]
token = "s3cret-of-ops"
scope = "admin"

[vision]
token = "s3cret-of-vision"
scope = "team"
roles = ["research/vision"]
"#;

/// A folder with a certificate and a file of tokens.
struct Site(TempDir);

impl Site {
    fn new() -> Self {
        let site = Self(TempDir::new().unwrap());
        TRUSTED.issue(loopback(), site.0.path());
        site.write("tokens.toml", TOKENS);
        site
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn with_tls(&self) -> Command {
        let mut command = serve();
        secure(&mut command, self.0.path()).current_dir(&self.0);
        command
    }

    fn with_tokens(&self) -> Command {
        let mut command = self.with_tls();
        command.args(["--tokens", "tokens.toml"]);
        command
    }

    fn start(&self, mut command: Command) -> Served {
        let log = File::create(self.0.path().join("log")).unwrap();
        Served::start_logging(&mut command, log)
    }

    /// Sends SIGHUP, and waits until the log has `text`.
    fn hang_up(&self, served: &Served, text: &str) {
        served.signal("HUP");
        eventually(|| self.read("log").contains(text).then_some(()));
    }
}

fn refusal(command: &mut Command) -> String {
    let (status, message) = failure(command);
    assert_eq!(status, Some(1));
    message
}

/// The status, and the body.
fn post(served: &Served, token: &str, body: &str) -> String {
    let request = client().post(format!("{}/v1/calls", served.url));
    let request = request.header("Authorization", format!("Bearer {token}"));
    let mut response = request
        .content_type("application/x-ndjson")
        .send(body)
        .unwrap();
    let text = response.body_mut().read_to_string().unwrap();
    format!("{} {}", response.status().as_u16(), text.trim())
}

#[test]
fn beyond_loopback_the_refusal_names_tls_and_plaintext() {
    let site = Site::new();
    let mut command = Command::new(serve().get_program());
    command.args([
        "serve",
        "--listen",
        "192.0.2.1:7070",
        "--tokens",
        "tokens.toml",
    ]);
    let message = refusal(command.current_dir(&site.0));
    assert!(
        message.contains("--tls-cert and --tls-key, or --plaintext"),
        "{message}"
    );
}

#[test]
fn over_tls_a_stream_works_and_a_client_that_leaves_is_noticed() {
    let site = Site::new();
    let served = site.start(site.with_tls());
    assert!(served.url.starts_with("https://"));
    served.call(&(add_agents(0..1) + &add_framework("web", "eng")));
    let offer = served.events("web").lines().next().unwrap().unwrap();
    assert!(offer.starts_with(r#"{"event":"offer""#), "{offer}");
    eventually(|| served.gauge("streams").filter(|&streams| streams == 0));

    let mut plain = client()
        .get(served.url.replace("https", "http"))
        .call()
        .unwrap();
    assert_eq!(plain.status(), 426);
    assert!(
        plain
            .body_mut()
            .read_to_string()
            .unwrap()
            .contains("use https://")
    );
}

#[test]
fn a_bad_certificate_or_key_stops_the_start_and_is_named() {
    let other = Site::new();
    let cut_short = other.read("cert.pem")[..200].to_owned();
    for (name, text, why) in [
        ("cert.pem", "", "expected certificates in PEM form"),
        ("cert.pem", &cut_short, "expected certificates in PEM form"),
        (
            "cert.pem",
            &other.read("key.pem"),
            "expected certificates in PEM form",
        ),
        (
            "ca.pem",
            "no certificate",
            "expected certificates in PEM form",
        ),
        ("key.pem", &other.read("cert.pem"), "expected a private key"),
        (
            "key.pem",
            &other.read("key.pem"),
            "it is not the key of the first certificate",
        ),
    ] {
        let site = Site::new();
        site.write(name, text);
        let message = refusal(&mut site.with_tls());
        assert!(message.contains(&format!("{name}: {why}")), "{message}");
    }

    let mut expired = loopback();
    expired.not_after = rcgen::date_time_ymd(2001, 1, 1);
    TRUSTED.issue(expired, other.0.path());
    let message = refusal(&mut other.with_tls());
    assert!(
        message.contains("cert.pem: certificate expired"),
        "{message}"
    );
    fs::remove_file(other.0.path().join("key.pem")).unwrap();
    assert!(refusal(&mut other.with_tls()).contains("key.pem: No such file"));
}

#[test]
fn files_from_windows_or_pasted_with_an_indent_are_read() {
    let site = Site::new();
    for name in ["cert.pem", "key.pem", "ca.pem", "tokens.toml"] {
        site.write(
            name,
            format!("\u{feff}{}", site.read(name).replace('\n', " \r\n  ")),
        );
    }
    let served = site.start(site.with_tokens());
    assert_eq!(
        post(&served, "s3cret-of-ops", &add_agents(0..1)),
        r#"200 {"ok":true}"#
    );
}

#[test]
fn sighup_takes_a_new_certificate_and_keeps_the_old_over_a_bad_one() {
    let site = Site::new();
    let served = site.start(site.with_tls());
    let is_vouched_for_by = |authority: &Authority| {
        let request = ureq::get(format!("{}/health", served.url)).config();
        request
            .proxy(None)
            .tls_config(authority.for_client())
            .build()
            .call()
            .is_ok()
    };
    site.write("key.pem", "half written");
    site.hang_up(&served, "key.pem: expected a private key");
    assert!(is_vouched_for_by(&TRUSTED));

    let next = Authority::new("next");
    next.issue(loopback(), site.0.path());
    site.hang_up(&served, "the certificates have been read again");
    assert!(is_vouched_for_by(&next));
    assert!(!is_vouched_for_by(&TRUSTED));
}

#[test]
fn sighup_takes_new_tokens_and_the_log_names_who_changed_policy() {
    let site = Site::new();
    let served = site.start(site.with_tokens());
    let change = r#"{"call":"set_weight","role":"research","weight":2}"#;
    assert!(post(&served, "s3cret-of-vision", change).contains(r#""code":"forbidden""#));
    assert!(post(&served, "s3cret-of-nobody", change).starts_with("401"));

    site.write("tokens.toml", "");
    site.hang_up(&served, "the tokens stay as they were");
    assert_eq!(post(&served, "s3cret-of-ops", change), r#"200 {"ok":true}"#);

    site.write("tokens.toml", TOKENS.replace("of-ops", "renewed"));
    site.hang_up(&served, "the tokens have been read again");
    assert!(post(&served, "s3cret-of-ops", change).starts_with("401"));
    assert_eq!(
        post(&served, "s3cret-renewed", change),
        r#"200 {"ok":true}"#
    );

    let log = site.read("log");
    assert_eq!(
        log.matches(r#"changed policy token="ops""#).count(),
        2,
        "{log}"
    );
    assert!(!log.contains("vision") && !log.contains("s3cret"), "{log}");
}

#[test]
fn a_mistake_in_the_tokens_is_placed_and_never_quoted() {
    let site = Site::new();
    site.write("token", "s3cret-of-members");
    for (text, expected) in [
        ("web = 's3cret'", "line 1: expected a table"),
        ("[web]\ntoken = s3cret", "line 2: "),
        (
            "\n[web]\ntoken = 's3cret'",
            r#"line 2: "web": expected `scope`"#,
        ),
        (
            "[web]\ntoken = 'admin'\nscope = 's3cret'",
            "`scope` is `admin`, `read` or `team`",
        ),
        ("[web]\ns3cret = 'admin'", "the keys are"),
        (
            "[web]\ntoken = 's3cret s3cret'\nscope = 'read'",
            "without spaces",
        ),
        (
            "[web]\ntoken = 's3cret'\nscope = 'team'",
            "a team needs `roles`",
        ),
        (
            "[web]\ntoken = 's3cret'\nscope = 'team'\nroles = []",
            "a team needs `roles`",
        ),
        (
            "[web]\ntoken = 's3cret'\nscope = 'admin'\nroles = ['eng']",
            "only the scope `team`",
        ),
        (
            "[web]\ntoken = 's3cret-of-members'\nscope = 'read'",
            "the secret of --token-file",
        ),
        (
            &TOKENS.replace("of-ops", "of-vision"),
            r#""ops" and "vision" have the same secret"#,
        ),
    ] {
        site.write("tokens.toml", text);
        let message = refusal(site.with_tokens().args(["--token-file", "token"]));
        assert!(
            message.contains("tokens.toml") && message.contains(expected),
            "{message}"
        );
        assert!(!message.contains("s3cret"), "{message}");
    }
}

#[test]
fn the_manuals_site_lets_a_team_add_its_framework_and_not_raise_its_weight() {
    let [certify, start] = blocks("access.md", "sh");
    let [tokens] = blocks("access.md", "toml");
    let site = Site(TempDir::new().unwrap());
    let run = |script: &str| {
        let mut shell = Command::new("sh");
        let shell = shell.args(["-ec", script]).env("no_proxy", "*");
        let output = shell.current_dir(&site.0).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    if !["openssl", "curl"].into_iter().all(is_installed) {
        return;
    }
    run(&certify);
    site.write("tokens.toml", tokens);
    let (start, call) = start.split_once(" &\n").unwrap();
    let mut command = serve();
    command.args(start.split(' ').skip(2)).current_dir(&site.0);
    let served = site.start(command);
    let replies = run(&call.replace("https://127.0.0.1:7070", &served.url));
    let (first, second) = replies.split_once('\n').unwrap();
    assert_eq!(first, r#"{"ok":true}"#);
    assert!(second.contains(r#""code":"forbidden""#), "{second}");
}
