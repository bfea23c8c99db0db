//! A service on a loopback port of its own, and a client for it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use offerwheel_service::{Result, Service};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;
use ureq::http::Response;

use crate::{PATIENCE, sample};

pub(crate) const JSON_LINES: &str = "application/x-ndjson";

pub(crate) struct Server {
    pub(crate) address: SocketAddr,
    pub(crate) shutdown: CancellationToken,
    task: JoinHandle<Result<()>>,
    runtime: Runtime,
}

/// A recording on a disk that hangs while the lock is held elsewhere.
pub(crate) struct Disk(pub(crate) Arc<Mutex<()>>);

impl Write for Disk {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        drop(self.0.lock());
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(crate) fn client() -> ureq::Agent {
    let config = ureq::Agent::config_builder()
        .proxy(None)
        .http_status_as_error(false);
    config.timeout_global(Some(PATIENCE)).build().into()
}

pub(crate) fn add_agent(name: &str) -> Value {
    json!({"call": "add_agent", "agent": name, "resources": "cpus:4;mem:1024"})
}

pub(crate) fn add_framework(name: &str) -> Value {
    json!({"call": "add_framework", "framework": name, "roles": [name]})
}

pub(crate) fn add_requester(name: &str) -> Value {
    json!({"call": "add_framework", "framework": name, "roles": [name], "on_request": true})
}

/// A request of `framework`, in the role of that name.
pub(crate) fn request(framework: &str, name: &str, resources: &str, count: u64) -> Value {
    json!({
        "call": "request", "framework": framework, "role": framework, "request": name,
        "resources": resources, "count": count,
    })
}

pub(crate) fn decline(offer: &Value, seconds: f64) -> Value {
    json!({"call": "decline", "offer": offer["offer"], "refuse_seconds": seconds})
}

pub(crate) fn body_of(calls: &[Value]) -> String {
    calls.iter().map(|call| format!("{call}\n")).collect()
}

pub(crate) fn lines(response: Response<ureq::Body>) -> impl Iterator<Item = Value> + use<> {
    let lines = BufReader::new(response.into_body().into_reader()).lines();
    lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap())
}

pub(crate) fn next_offer(events: &mut impl Iterator<Item = Value>) -> Value {
    events.find(|event| event["event"] == "offer").unwrap()
}

/// The status and the error's code, such as `404 unknown_route`.
pub(crate) fn refusal(response: Response<ureq::Body>) -> String {
    let status = response.status().as_u16();
    let body = lines(response).next().unwrap();
    format!(
        "{status} {}",
        body["error"]["code"].as_str().unwrap_or("none")
    )
}

/// All that the service sends until it closes the connection.
pub(crate) fn read_to_end(mut socket: TcpStream) -> String {
    let mut answer = String::new();
    socket.read_to_string(&mut answer).unwrap();
    answer
}

impl Server {
    pub(crate) fn start(service: Service) -> Self {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let shutdown = CancellationToken::new();
        let task = runtime.spawn(service.serve(listener, shutdown.clone().cancelled_owned()));
        Self {
            address,
            shutdown,
            task,
            runtime,
        }
    }

    pub(crate) fn stop(self) -> Result<()> {
        self.shutdown.cancel();
        self.runtime.block_on(self.task).unwrap()
    }

    pub(crate) fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub(crate) fn get(&self, path: &str) -> Response<ureq::Body> {
        client().get(self.url(path)).call().unwrap()
    }

    pub(crate) fn text(&self, path: &str) -> String {
        self.get(path).body_mut().read_to_string().unwrap()
    }

    pub(crate) fn json(&self, path: &str) -> Value {
        self.text(path).parse().unwrap()
    }

    pub(crate) fn metric(&self, series: &str) -> f64 {
        sample(&self.text("/metrics"), series).unwrap()
    }

    pub(crate) fn post(&self, body: impl ureq::AsSendBody) -> Response<ureq::Body> {
        client()
            .post(self.url("/v1/calls"))
            .content_type(JSON_LINES)
            .send(body)
            .unwrap()
    }

    /// Makes calls that must all succeed, and returns their replies.
    pub(crate) fn calls(&self, calls: &[Value]) -> Vec<Value> {
        let replies: Vec<_> = lines(self.post(body_of(calls))).collect();
        assert_eq!(
            replies.iter().find(|reply| reply.get("error").is_some()),
            None
        );
        assert_eq!(replies.len(), calls.len());
        replies
    }

    pub(crate) fn events(&self, framework: &str) -> impl Iterator<Item = Value> + use<> {
        let request = client()
            .get(self.url("/v1/events"))
            .query("framework", framework);
        lines(request.call().unwrap())
    }

    /// Opens a connection and sends `text`, which need not be a whole request.
    pub(crate) fn connect(&self, text: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        socket.write_all(text.as_bytes()).unwrap();
        socket
    }

    /// Sends `body` as calls, saying that it is `length` bytes long, and reads nothing.
    pub(crate) fn start_post(&self, body: &str, length: usize) -> TcpStream {
        self.connect(&format!(
            "POST /v1/calls HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\n\
             content-type: {JSON_LINES}\r\ncontent-length: {length}\r\n\r\n{body}"
        ))
    }
}
