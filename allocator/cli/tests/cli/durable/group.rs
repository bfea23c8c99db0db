//! A group of child processes, and a client for it. The service's benchmark uses this too.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;
use std::{env, process, thread};

use serde_json::Value;
use tempfile::TempDir;
use ureq::http::Response;

use crate::certificates::{TRUSTED, loopback, secure};
use crate::served::{Served, client, eventually};

pub(crate) const TOKEN: &str = "s3cret";

/// A secure group takes this too, from a team that has the role `teams`.
pub(crate) const TEAM_TOKEN: &str = "a-team's-s3cret";

/// Its members are counted from 0, so member `n` is `--node n+1`.
pub(crate) struct Group {
    running: Vec<Option<Served>>,
    pub(crate) addresses: Vec<String>,
    /// Where members look for one another. Relays can be put in between.
    pub(crate) peers: Vec<String>,
    pub(crate) folder: TempDir,
    /// Whether members are started with TLS and named tokens.
    pub(crate) is_secure: bool,
}

/// Sends each request to the members in turn until one serves it.
#[derive(Clone)]
pub(crate) struct Client {
    agent: ureq::Agent,
    scheme: &'static str,
    token: &'static str,
    pub(crate) addresses: Vec<String>,
    pub(crate) member: usize,
}

impl Group {
    /// One whose members have yet to be started.
    pub(crate) fn plan(size: usize) -> Self {
        let addresses = Vec::from_iter((0..size).map(|_| free_address()));
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        fs::write(folder.path().join("token"), TOKEN).unwrap();
        Self {
            running: Vec::from_iter((0..size).map(|_| None)),
            peers: addresses.clone(),
            addresses,
            folder,
            is_secure: false,
        }
    }

    /// Members that are started from now on speak TLS, and take [`TEAM_TOKEN`].
    pub(crate) fn secure(&mut self) {
        TRUSTED.issue(loopback(), self.folder.path());
        let tokens = format!("[team]\ntoken = \"{TEAM_TOKEN}\"\nscope = 'team'\nroles = ['teams']");
        fs::write(self.folder.path().join("tokens.toml"), tokens).unwrap();
        self.is_secure = true;
    }

    pub(crate) fn of(size: usize) -> Self {
        let mut group = Self::plan(size);
        (0..size).for_each(|member| group.start(member));
        group
    }

    pub(crate) fn directory(&self, member: usize) -> PathBuf {
        self.folder.path().join(format!("node-{}", member + 1))
    }

    /// The command for a member, without `--peers`. `OFFERWHEEL_BINARY` can name another build.
    pub(crate) fn alone(&self, member: usize) -> Command {
        let built = || env!("CARGO_BIN_EXE_offerwheel").into();
        let mut command = Command::new(env::var_os("OFFERWHEEL_BINARY").unwrap_or_else(built));
        command.args(["serve", "--listen", &self.addresses[member]]);
        command.args(["--node", &(member + 1).to_string()]);
        command.arg("--data-dir").arg(self.directory(member));
        command.env(
            "OFFERWHEEL_CLOCK_STEP_FILE",
            self.directory(member).with_extension("step"),
        );
        command.arg("--token-file");
        command.arg(self.folder.path().join("token"));
        if self.is_secure {
            secure(&mut command, self.folder.path()).arg("--tokens");
            command.arg(self.folder.path().join("tokens.toml"));
        }
        command
    }

    pub(crate) fn command(&self, member: usize) -> Command {
        let mut command = self.alone(member);
        if self.peers.len() > 1 {
            let peers = (1..).zip(&self.peers).map(|(id, at)| format!("{id}={at}"));
            command.args(["--peers", &Vec::from_iter(peers).join(",")]);
        }
        command
    }

    pub(crate) fn start(&mut self, member: usize) {
        self.start_as(member, &mut self.command(member));
    }

    pub(crate) fn start_as(&mut self, member: usize, command: &mut Command) {
        let log = self.directory(member).with_extension("log");
        let log = File::options().create(true).append(true).open(log).unwrap();
        self.running[member] = Some(Served::start_logging(command, log));
    }

    /// Ends a member as `kill -9` does.
    pub(crate) fn kill(&mut self, member: usize) {
        let mut served = self.running[member].take().unwrap();
        assert_eq!(served.child.try_wait().unwrap(), None, "it ended by itself");
    }

    /// Puts a member's wall clock this far ahead of the machine's. Only a debug build heeds it.
    pub(crate) fn step_clock(&self, member: usize, ahead: Duration) {
        let file = self.directory(member).with_extension("step");
        fs::write(file, ahead.as_secs().to_string()).unwrap();
    }

    /// Kills a member, and loses its disk.
    pub(crate) fn wipe(&mut self, member: usize) {
        self.kill(member);
        fs::remove_dir_all(self.directory(member)).unwrap();
    }

    pub(crate) fn signal(&self, member: usize, signal: &str) {
        self.running[member].as_ref().unwrap().signal(signal);
    }

    /// Ends a member with SIGTERM, and gives its exit status.
    pub(crate) fn stop(&mut self, member: usize) -> Option<i32> {
        self.signal(member, "TERM");
        let mut served = self.running[member].take().unwrap();
        served.child.wait().unwrap().code()
    }

    pub(crate) fn client(&self) -> Client {
        Client {
            agent: client(),
            scheme: if self.is_secure { "https" } else { "http" },
            token: TOKEN,
            addresses: self.addresses.clone(),
            member: 0,
        }
    }

    /// Waits until a member says that it leads.
    pub(crate) fn leader(&self) -> usize {
        let client = self.client();
        let leads = |member: &usize| {
            (client.json(*member, "/health")).is_some_and(|health| health["role"] == "leader")
        };
        eventually(|| (0..self.addresses.len()).find(leads))
    }

    /// Waits until `voters` members vote, and all that run have the same saved state.
    pub(crate) fn settle(&self, voters: usize) {
        let client = self.client();
        let running = (0..self.running.len()).filter(|member| self.running[*member].is_some());
        eventually(|| {
            let saved = (running.clone()).map(|member| client.bytes(member, "/v1/backup"));
            let saved: Vec<_> = saved.collect::<Option<_>>()?;
            saved.iter().all(|one| *one == saved[0]).then_some(())
        });
        self.await_voters(voters);
    }

    /// Waits until all that run have joined, and `voters` members vote.
    pub(crate) fn await_voters(&self, voters: usize) {
        let client = self.client();
        // One that starts with an empty directory may be listed as a voter before it has joined.
        for member in (0..self.running.len()).filter(|member| self.running[*member].is_some()) {
            eventually(|| client.json(member, "/health")?["leader"].as_u64());
        }
        eventually(|| {
            let members = client.json(self.leader(), "/v1/members")?;
            let members = members["members"].as_array()?.iter();
            (members.filter(|member| member["votes"] == true).count() == voters).then_some(())
        });
    }

    #[track_caller]
    pub(crate) fn await_log(&self, member: usize, text: &str) {
        eventually(|| self.log(member).contains(text).then_some(()));
    }

    pub(crate) fn log(&self, member: usize) -> String {
        fs::read_to_string(self.directory(member).with_extension("log")).unwrap_or_default()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        for member in (0..self.running.len()).filter(|_| thread::panicking()) {
            eprintln!("--- node {}\n{}", member + 1, self.log(member));
        }
    }
}

impl Client {
    /// The same with the team's token, if the group takes that.
    pub(crate) fn of_team(self) -> Self {
        match self.scheme {
            "https" => Self {
                token: TEAM_TOKEN,
                ..self
            },
            _ => self,
        }
    }

    pub(crate) fn get(&self, member: usize, path: &str) -> Option<Response<ureq::Body>> {
        let request = self.agent.get(self.url(member, path));
        request.header("Authorization", self.bearer()).call().ok()
    }

    pub(crate) fn delete(&self, member: usize, path: &str) -> Response<ureq::Body> {
        let request = self.agent.delete(self.url(member, path));
        request
            .header("Authorization", self.bearer())
            .call()
            .unwrap()
    }

    pub(crate) fn put(&self, member: usize, path: &str) -> Option<Response<ureq::Body>> {
        let request = self.agent.put(self.url(member, path));
        request
            .header("Authorization", self.bearer())
            .send_empty()
            .ok()
    }

    pub(crate) fn post(
        &self,
        member: usize,
        key: Option<&str>,
        body: &str,
    ) -> Option<Response<ureq::Body>> {
        let request = self.agent.post(self.url(member, "/v1/calls"));
        let request = request.header("Authorization", self.bearer());
        let request = (key.iter()).fold(request, |it, key| it.header("Idempotency-Key", *key));
        request.content_type("application/x-ndjson").send(body).ok()
    }

    /// The body of a response, if it is a success and arrives whole.
    pub(crate) fn bytes(&self, member: usize, path: &str) -> Option<Vec<u8>> {
        body_of(self.get(member, path)?)
    }

    pub(crate) fn json(&self, member: usize, path: &str) -> Option<Value> {
        Some(serde_json::from_slice(&self.bytes(member, path)?).unwrap())
    }

    /// The body of a response that is a 503.
    pub(crate) fn refusal(&self, member: usize, path: &str) -> Option<Value> {
        let response = self.get(member, path).filter(|it| it.status() == 503)?;
        response.into_body().read_to_string().ok()?.parse().ok()
    }

    pub(crate) fn gauge(&self, member: usize, name: &str) -> Option<u64> {
        self.json(member, "/metrics/snapshot")?[format!("allocator/offerwheel/{name}")].as_u64()
    }

    /// Makes calls once, however many tries that takes, and gives their replies.
    pub(crate) fn replies(&mut self, body: &str) -> String {
        static KEYS: AtomicU64 = AtomicU64::new(0);
        let key = KEYS.fetch_add(1, Ordering::Relaxed).to_string();
        let replies = self.in_turn(|this| body_of(this.post(this.member, Some(&key), body)?));
        String::from_utf8(replies).unwrap()
    }

    /// Makes calls that must all succeed.
    pub(crate) fn call(&mut self, body: &str) {
        let replies = self.replies(body);
        let failure = replies.lines().find(|reply| *reply != r#"{"ok":true}"#);
        assert_eq!(failure, None, "for {:.200}", body);
        assert_eq!(replies.lines().count(), body.lines().count());
    }

    pub(crate) fn in_turn<T>(&mut self, mut attempt: impl FnMut(&Self) -> Option<T>) -> T {
        eventually(|| {
            let outcome = attempt(self);
            self.member = (self.member + usize::from(outcome.is_none())) % self.addresses.len();
            outcome
        })
    }

    fn url(&self, member: usize, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.addresses[member])
    }

    fn bearer(&self) -> String {
        format!("Bearer {}", self.token)
    }
}

pub(crate) fn body_of(mut response: Response<ureq::Body>) -> Option<Vec<u8>> {
    let body = response.body_mut().with_config().read_to_vec().ok()?;
    let status = response.status();
    let text = String::from_utf8_lossy(&body);
    assert!(
        matches!(status.as_u16(), 200 | 307 | 503),
        "{status}: {text}"
    );
    (status == 200).then_some(body)
}

/// The port is below those that the system hands out, so it stays free while its member is down.
pub(crate) fn free_address() -> String {
    static TAKEN: AtomicU32 = AtomicU32::new(0);
    let next = || {
        let port = 10_000 + (process::id() * 100 + TAKEN.fetch_add(1, Ordering::Relaxed)) % 20_000;
        format!("127.0.0.1:{port}")
    };
    let mut addresses = std::iter::repeat_with(next);
    (addresses.find(|address| TcpListener::bind(address).is_ok())).unwrap()
}
