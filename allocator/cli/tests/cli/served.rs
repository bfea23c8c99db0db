//! `offerwheel serve` as a child process on loopback. The service's benchmark uses this too.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::Response;

const PATIENCE: Duration = Duration::from_secs(120);

/// The child is killed when this is dropped.
pub(crate) struct Served {
    pub(crate) child: Child,
    pub(crate) url: String,
    client: ureq::Agent,
}

/// The command, to which arguments can be added.
pub(crate) fn serve() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_offerwheel"));
    command.args(["serve", "--listen", "127.0.0.1:0"]);
    command
}

impl Served {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self::start_logging(command, Stdio::null())
    }

    pub(crate) fn start_logging(command: &mut Command, log: impl Into<Stdio>) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        let url = line.strip_prefix("listening on ").unwrap().to_owned();
        Self {
            child,
            url,
            client: client(),
        }
    }

    /// Sends the child a signal, such as `TERM`.
    #[cfg(unix)]
    pub(crate) fn signal(&self, signal: &str) {
        let script = format!("kill -{signal} {}", self.child.id());
        let sent = Command::new("sh").args(["-c", &script]).status();
        assert!(sent.unwrap().success());
    }

    pub(crate) fn get(&self, path: &str) -> Response<ureq::Body> {
        self.client
            .get(format!("{}{path}", self.url))
            .call()
            .unwrap()
    }

    pub(crate) fn post(&self, path: &str, body: &str) -> Response<ureq::Body> {
        let request = self.client.post(format!("{}{path}", self.url));
        request
            .content_type("application/x-ndjson")
            .send(body)
            .unwrap()
    }

    /// Makes calls that must all succeed.
    pub(crate) fn call(&self, lines: &str) {
        let replies = self
            .post("/v1/calls", lines)
            .body_mut()
            .read_to_string()
            .unwrap();
        assert_eq!(
            replies
                .lines()
                .find(|reply| reply.starts_with(r#"{"error""#)),
            None
        );
        assert_eq!(replies.lines().count(), lines.lines().count());
    }

    pub(crate) fn events(&self, framework: &str) -> BufReader<impl Read + use<>> {
        let response = self.get(&format!("/v1/events?framework={framework}"));
        assert_eq!(response.status(), 200);
        BufReader::with_capacity(64 << 10, response.into_body().into_reader())
    }

    pub(crate) fn json(&self, path: &str) -> Value {
        serde_json::from_slice(&self.get(path).body_mut().read_to_vec().unwrap()).unwrap()
    }

    /// One of the service's own gauges, if this build has it.
    pub(crate) fn gauge(&self, name: &str) -> Option<u64> {
        self.json("/metrics/snapshot")[format!("allocator/offerwheel/{name}")].as_u64()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A client that shows redirects and refusals as they are.
pub(crate) fn client() -> ureq::Agent {
    let config = ureq::Agent::config_builder()
        .proxy(None)
        .tls_config(crate::certificates::TRUSTED.for_client())
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(64)
        .max_idle_connections_per_host(64)
        .timeout_recv_response(Some(PATIENCE));
    config.build().into()
}

/// Asks until there is an answer. The limit is there only to end a test that hangs.
#[track_caller]
pub(crate) fn eventually<T>(mut answer: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = answer() {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "it did not happen");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Lines that add agents with these numbers.
pub(crate) fn add_agents(numbers: std::ops::Range<usize>) -> String {
    let resources = "cpus:24;mem:98304;disk:409600;ports:[31000-32000]";
    numbers
        .map(|n| {
            format!(r#"{{"call":"add_agent","agent":"a{n}","resources":"{resources}"}}"#) + "\n"
        })
        .collect()
}

pub(crate) fn add_framework(name: &str, role: &str) -> String {
    format!(r#"{{"call":"add_framework","framework":"{name}","roles":["{role}"]}}"#) + "\n"
}
