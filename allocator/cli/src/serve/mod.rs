//! `offerwheel serve`: the allocator over HTTP, until a signal ends it.

mod demo;
mod signals;
#[cfg(feature = "raft")]
mod storage;
#[cfg(feature = "tls")]
mod tls;
pub(crate) mod tokens;

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{SocketAddr, TcpListener};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use offerwheel::json::Call;
use offerwheel_service::limits::{DEFAULT_CYCLE_INTERVAL, DEFAULT_MAX_CLIENTS};
use offerwheel_service::{Error, Service};
use tokio::runtime::{self, Runtime};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::policy::read_policy;
use crate::terminal;
use crate::text::name_of;
use crate::text::source::Source;

/// These threads only move bytes: the allocator has its own, and parsing has a pool.
const MAX_NETWORK_THREADS: usize = 4;

/// The keys of a policy that say what the simulator's own frameworks do.
const SIMULATOR_KEYS: &[&str] = &["backfill", "hold", "preempt", "reclaim_interval", "style"];

/// Serve the allocator over HTTP, for schedulers in any language
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct ServeArgs {
    /// Keep an example cluster busy, to see the status page at work
    #[arg(long)]
    demo: bool,
    /// Where to listen; port 0 picks one. Any address but loopback needs a token, and TLS or --plaintext
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7070", value_parser = parse_address)]
    listen: SocketAddr,
    #[command(flatten)]
    tokens: tokens::TokenArgs,
    #[cfg(feature = "tls")]
    #[command(flatten)]
    tls: tls::TlsArgs,
    /// Allow plain HTTP beyond loopback, where whoever sees the traffic can read the tokens
    #[arg(long)]
    plaintext: bool,
    /// Write the calls for `offerwheel replay`. An earlier recording moves to FILE.1, FILE.2, ...
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Weights, tiers, quota, the pool and settings, as `simulate` reads them. A restart applies them only if they changed
    #[arg(long, value_name = "FILE", conflicts_with = "demo")]
    policy: Option<PathBuf>,
    /// The least time between cycles, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = DEFAULT_CYCLE_INTERVAL.as_millis() as u64)]
    cycle_interval_ms: u64,
    /// How many event streams and requests with calls to serve at once, for each token
    #[arg(long, value_name = "N", default_value_t = NonZeroUsize::new(DEFAULT_MAX_CLIENTS).unwrap())]
    max_clients: NonZeroUsize,
    #[cfg(feature = "raft")]
    #[command(flatten)]
    storage: storage::StorageArgs,
}

const EXAMPLES: &str = r#"Examples:
  offerwheel serve --record calls.jsonl &
  curl -s --retry 5 --retry-connrefused 127.0.0.1:7070/health
  curl -H 'Content-Type: application/x-ndjson' --data-binary @- 127.0.0.1:7070/v1/calls <<'END'
{"call":"add_agent","agent":"a1","resources":"cpus:4;mem:8192"}
{"call":"add_framework","framework":"web","roles":["eng/web"]}
END
  curl 127.0.0.1:7070/metrics
  curl -N '127.0.0.1:7070/v1/events?framework=web'

The status page is at http://127.0.0.1:7070/; add --demo to see it with work on it.
Without --data-dir the state is in memory only: after a restart, clients register again.
SIGTERM or Ctrl-C lets requests in progress finish, and exits 0."#;

pub(crate) fn run(args: &ServeArgs) -> Result<ExitCode> {
    let runtime = build_runtime()?;
    // Whoever reads the first line may send a signal at once.
    let terminated = runtime.block_on(async { signals::termination() });
    let terminated = terminated.context("cannot listen for signals")?;
    let mut service = Service::new()
        .cycle_interval(Duration::from_millis(args.cycle_interval_ms))
        .max_clients(args.max_clients.get());
    if let Some(path) = &args.policy {
        service = service.policy(policy_calls(path)?);
    }
    let access = args.tokens.read()?;
    service = access.guard(service);
    let secret = access.secret.clone();
    // With nothing to read again, a hangup ends the process as it does any other.
    if access.can_reload() {
        signals::on_hangup(&runtime, move || access.reload())?;
    }
    let (mut service, scheme) = secure(service, args, &runtime)?;
    check_address(&service, args.listen)?;
    let listener = TcpListener::bind(args.listen)
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    // The file is opened after the port, so that a second copy that finds the port taken leaves the
    // first one's recording alone.
    if let Some(path) = &args.record {
        let file = create_recording(path);
        service =
            service.record(file.with_context(|| format!("cannot record to {}", path.display()))?);
    }
    #[cfg(feature = "raft")]
    let (service, is_durable) = match args.storage.open()? {
        Some(directory) => (service.data_dir(directory), true),
        None => (service, false),
    };
    #[cfg(not(feature = "raft"))]
    let is_durable = false;
    // Now that the group is known too.
    check_address(&service, args.listen)?;

    // openraft logs each failed message. Our own logs say what an operator needs to know.
    let log = Targets::new()
        .with_default(LevelFilter::INFO)
        .with_target("openraft", LevelFilter::OFF);
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .log_internal_errors(false)
        .finish()
        .with(log)
        .init();
    writeln!(
        io::stdout(),
        "listening on {scheme}://{}",
        listener.local_addr()?
    )?;
    if args.demo {
        demo::start(listener.local_addr()?, secret.as_deref());
    } else if !is_durable {
        terminal::note("state is kept in memory only; after a restart, clients register again");
    }
    runtime.block_on(service.serve(listener, terminated))?;
    Ok(ExitCode::SUCCESS)
}

/// The service with TLS or plaintext, if the flags ask for either, and the scheme that it speaks.
#[cfg_attr(not(feature = "tls"), expect(unused_variables))]
fn secure(
    service: Service,
    args: &ServeArgs,
    runtime: &Runtime,
) -> Result<(Service, &'static str)> {
    #[cfg(feature = "tls")]
    if let Some(files) = args.tls.load()? {
        let service = service.tls(files.clone());
        signals::on_hangup(runtime, move || tls::reload(&files))?;
        return Ok((service, "https"));
    }
    Ok((
        if args.plaintext {
            service.plaintext()
        } else {
            service
        },
        "http",
    ))
}

fn check_address(service: &Service, address: SocketAddr) -> Result<()> {
    match service.check_address(address) {
        checked @ Err(Error::TokenRequired(_)) => {
            checked.context("--token-file or --tokens is missing")
        }
        checked @ Err(Error::TlsRequired(_)) => {
            checked.context("give --tls-cert and --tls-key, or --plaintext")
        }
        checked => Ok(checked?),
    }
}

/// Names other than `localhost` are not looked up: what is listened on should not depend on DNS.
fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let address = match text.strip_prefix("localhost:") {
        Some(port) => format!("127.0.0.1:{port}").parse(),
        None => text.parse(),
    };
    address.map_err(|_| "expected an IP address and a port, such as 127.0.0.1:7070 or [::1]:7070")
}

fn policy_calls(path: &Path) -> Result<Vec<Call>> {
    let name = name_of(path);
    let policy = read_policy(Source::open(path)?)?;
    for note in policy.notes_on_ignored(SIMULATOR_KEYS, "the simulator") {
        terminal::note(format_args!("warning: {name}: {note}"));
    }
    policy.calls(&name)
}

/// Opens the file for a new recording. An earlier one is renamed, since it is often the one that is
/// wanted.
fn create_recording(path: &Path) -> io::Result<File> {
    if path
        .symlink_metadata()
        .is_ok_and(|file| file.is_file() && file.len() > 0)
    {
        let numbered = |number: u64| {
            let mut name = path.as_os_str().to_owned();
            name.push(format!(".{number}"));
            PathBuf::from(name)
        };
        let free = (1..)
            .map(numbered)
            .find(|name| !name.exists())
            .expect("some number is free");
        fs::rename(path, &free)?;
        terminal::note(format_args!(
            "the earlier recording is now {}",
            free.display()
        ));
    }
    // Appending destroys nothing, should the path be a link to some other file.
    File::options().create(true).append(true).open(path)
}

fn build_runtime() -> Result<Runtime> {
    let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let mut builder = runtime::Builder::new_multi_thread();
    let builder = builder
        .worker_threads(cores.min(MAX_NETWORK_THREADS))
        .enable_all();
    builder
        .build()
        .context("cannot start the service's threads")
}
