//! `serve --demo`: a pretend scheduler that keeps a made-up site busy, over HTTP like any other.

mod scheduler;
mod site;

use std::io::{BufRead, BufReader};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde_json::Value;

use crate::terminal;
use scheduler::{DemoScheduler, Endpoint, FRAMEWORK};

const TICK: Duration = Duration::from_millis(250);

struct Remote {
    client: ureq::Agent,
    url: String,
    authorization: String,
}

/// Starts the demo's scheduler on a thread of its own. It runs until the service ends its stream.
pub(super) fn start(mut address: SocketAddr, token: Option<&str>) {
    match address {
        _ if !address.ip().is_unspecified() => {}
        SocketAddr::V4(_) => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) => address.set_ip(Ipv6Addr::LOCALHOST.into()),
    }
    terminal::note(format_args!(
        "the example cluster is running: open http://{address}/"
    ));
    let remote = Remote {
        client: ureq::Agent::config_builder().proxy(None).build().into(),
        url: format!("http://{address}/v1"),
        authorization: format!("Bearer {}", token.unwrap_or_default().trim()),
    };
    thread::spawn(move || {
        if let Err(error) = run(remote) {
            terminal::note(format_args!(
                "the example's scheduler has stopped: {error:#}"
            ));
        }
    });
}

fn run(remote: Remote) -> Result<()> {
    let stream = (remote.client).get(format!("{}/events?framework={FRAMEWORK}", remote.url));
    let stream = stream.header("authorization", &remote.authorization);
    let mut scheduler = DemoScheduler::begin(remote, unix_seconds()?)?;

    let lines = BufReader::new(stream.call()?.into_body().into_reader()).lines();
    let (sender, events) = mpsc::channel();
    thread::spawn(move || {
        lines
            .map_while(Result::ok)
            .try_for_each(|it| sender.send(it))
    });
    loop {
        let first = match events.recv_timeout(TICK) {
            Ok(event) => Some(event),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        };
        let heard = first.into_iter().chain(events.try_iter());
        let heard: Vec<Value> = heard.map(|line| line.parse()).collect::<Result<_, _>>()?;
        if heard.iter().any(|event| event["event"] == "end") {
            return Ok(());
        }
        scheduler.step(&heard, unix_seconds()?)?;
    }
}

impl Endpoint for Remote {
    fn call(&mut self, call: &Value) -> Result<Value> {
        let request = (self.client.post(format!("{}/calls", self.url)))
            .header("authorization", &self.authorization)
            .content_type("application/x-ndjson");
        let reply = request
            .send(call.to_string())?
            .into_body()
            .read_to_string()?;
        Ok(reply.parse()?)
    }
}

fn unix_seconds() -> Result<u64> {
    Ok(SystemTime::UNIX_EPOCH.elapsed()?.as_secs())
}
