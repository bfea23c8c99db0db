//! Configures the HTTP service, and runs it.

use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, future};

use futures_util::future::{BoxFuture, FutureExt};
use offerwheel::json::{Call, Session};
use offerwheel::{Config, Time};
use tokio_util::sync::CancellationToken;

use super::access::{Callers, Token, Tokens};
use super::context::Context;
#[cfg(feature = "raft")]
use super::durable::{self, DataDir};
use super::host::Host;
use super::journal::Journal;
use super::policy::StartPolicy;
use super::serving::Serving;
use super::session::ServedSession;
#[cfg(feature = "tls")]
use super::tls::Tls;
use super::wire::Wire;
use super::{connections, idle_quota, routes};
use crate::engine::{Engine, Pace};
use crate::error::{Error, Result};
use crate::limits::{DEFAULT_MAX_CLIENTS, DRAIN_TIMEOUT};
use crate::metrics::Monitor;

/// Timeouts are cut to this, which keeps every deadline in range.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// An allocator behind HTTP, for schedulers in any language.
///
/// | route | does |
/// |---|---|
/// | `POST /v1/calls` | Takes calls as JSON Lines, and answers one line for each |
/// | `GET /v1/events?framework=NAME` | Streams a framework's offers, rescinds and inverse offers |
/// | `GET /v1/state/WHAT` | A page of the agents, tasks, requests and so on |
/// | `GET /` | A status page for people |
/// | `GET /v1/backup` | The saved state |
/// | `GET /health`, `/metrics`, `/metrics/snapshot` | Answer without waiting for the allocator |
/// | `/memory-profiler/...` | Heap statistics, and profiles on demand |
///
/// Each run has a number, sent in the `Offerwheel-Run` header, and numbers its offers above those
/// of earlier runs. A run lasts as long as the process, or with the `raft` feature as long as its
/// data directory.
///
/// ```
/// use offerwheel_service::{Service, Token};
///
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let shutdown = async {};
/// let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
/// Service::new().token(Token::new("a-long-random-secret")?).serve(listener, shutdown).await?;
/// # Ok(())
/// # }
/// ```
pub struct Service {
    policy: StartPolicy,
    pace: Pace,
    max_clients: usize,
    token: Option<Token>,
    tokens: Option<Tokens>,
    wire: Wire,
    recording: Option<Box<dyn Write + Send>>,
    #[cfg(feature = "raft")]
    data_dir: Option<DataDir>,
}

impl Service {
    /// A service with an empty allocator, no token and no recording.
    pub fn new() -> Self {
        let pace = Pace::default();
        Self {
            policy: StartPolicy::default(),
            pace,
            max_clients: DEFAULT_MAX_CLIENTS,
            token: None,
            tokens: None,
            wire: Wire::default(),
            recording: None,
            #[cfg(feature = "raft")]
            data_dir: None,
        }
    }

    /// Starts with these settings. It is the same as a [`policy`](Self::policy) that begins with
    /// [`Call::configure`], and clients can change the settings later. Offers time out after
    /// [`DEFAULT_OFFER_TIMEOUT`](crate::limits), unless `config` sets another timeout or turns it off.
    #[must_use]
    pub fn config(mut self, config: Config) -> Self {
        self.policy.set_config(config);
        self
    }

    /// Makes these calls, all or none, before any client's. They are meant to be a `configure`, a
    /// `set_policy` and a `set_pool`.
    ///
    /// A data directory remembers their text. They are made again only when a leader takes over
    /// with another text, so a restart or a failover undoes nothing that clients have changed
    /// since. Give every member of a group the same calls.
    ///
    /// ```
    /// use offerwheel_service::Service;
    ///
    /// let service = Service::new().policy([
    ///     r#"{"call":"configure","offer_timeout":30}"#.parse()?,
    ///     r#"{"call":"set_policy","roles":{"eng":{"weight":2}}}"#.parse()?,
    /// ]);
    /// # Ok::<(), offerwheel::Error>(())
    /// ```
    #[must_use]
    pub fn policy(mut self, calls: impl IntoIterator<Item = Call>) -> Self {
        self.policy.set_calls(calls);
        self
    }

    /// Requires `token` as a bearer token on every route but `/health` and the status page's
    /// files, which hold nothing of the cluster. It is an admin's, and is what the members of a group
    /// present to one another.
    ///
    /// Without any token, only requests that name a loopback host and come from no other site's page are
    /// served.
    #[must_use]
    pub fn token(mut self, token: Token) -> Self {
        self.token = Some(token);
        self
    }

    /// Takes these tokens too, each within its scope.
    #[must_use]
    pub fn tokens(mut self, tokens: Tokens) -> Self {
        self.tokens = Some(tokens);
        self
    }

    /// Speaks HTTPS, to clients and to the other members of its group.
    #[cfg(feature = "tls")]
    #[must_use]
    pub fn tls(mut self, tls: Tls) -> Self {
        self.wire = Wire::Tls(tls);
        self
    }

    /// Speaks plain HTTP even beyond loopback, where whoever sees the traffic can read the tokens.
    /// Of this and `tls`, the one that is called last holds.
    #[must_use]
    pub fn plaintext(mut self) -> Self {
        self.wire = Wire::Plaintext;
        self
    }

    /// Writes every call that changes something, and every cycle, as lines that replay to the
    /// same offers. `output` is written and flushed on the allocator's thread, before the reply.
    #[must_use]
    pub fn record(mut self, output: impl Write + Send + 'static) -> Self {
        self.recording = Some(Box::new(output));
        self
    }

    /// Keeps the state in `directory`. No reply or event leaves until what lies behind it is on
    /// the disks of a majority of its group.
    ///
    /// It cannot be combined with [`record`](Self::record), since a recording has to begin with an
    /// empty allocator.
    #[cfg(feature = "raft")]
    #[must_use]
    pub fn data_dir(mut self, directory: DataDir) -> Self {
        self.data_dir = Some(directory);
        self
    }

    /// As [`Driver::cycle_interval`](crate::Driver::cycle_interval).
    #[must_use]
    pub fn cycle_interval(mut self, interval: Duration) -> Self {
        self.pace.cycle_interval = interval;
        self
    }

    /// Sets how long a client may take to send a request's head, to send its body, or to go on
    /// reading. The default is [`DEFAULT_CLIENT_TIMEOUT`](crate::limits).
    #[must_use]
    pub fn client_timeout(mut self, timeout: Duration) -> Self {
        self.pace.client_timeout = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// Sets how many event streams and requests with calls are served at once, for each token.
    /// The default is [`DEFAULT_MAX_CLIENTS`].
    #[must_use]
    pub fn max_clients(mut self, clients: usize) -> Self {
        self.max_clients = clients;
        self
    }

    /// Whether this service may listen on `address`, for asking before binding it.
    ///
    /// # Errors
    /// [`Error::TokenRequired`] if the address is not loopback and there is no token.
    /// [`Error::TlsRequired`] if it or a member's is not loopback, and there is neither TLS nor
    /// [`plaintext`](Self::plaintext). [`Error::MemberNeeds`] or [`Error::TlsFile`] if this member
    /// and the others could not trust one another.
    pub fn check_address(&self, address: SocketAddr) -> Result<()> {
        if self.token.is_none()
            && self.tokens.is_none()
            && !address.ip().to_canonical().is_loopback()
        {
            return Err(Error::TokenRequired(address));
        }
        self.wire.check_reach(&address.to_string())?;
        self.check_group()
    }

    /// Checks that the members of its group can trust one another, if it is in one.
    fn check_group(&self) -> Result<()> {
        #[cfg(feature = "raft")]
        if let Some(directory) = self.data_dir.as_ref().filter(|it| !it.is_alone()) {
            if self.tokens.is_some() && self.token.is_none() {
                let what = "a token of its own to present to the others (`--token-file`)";
                return Err(Error::MemberNeeds(what));
            }
            directory.check_wire(&self.wire)?;
        }
        Ok(())
    }

    /// Serves until `shutdown` completes. It then ends the event streams, and gives requests in
    /// progress up to [`DRAIN_TIMEOUT`] to finish.
    ///
    /// # Errors
    /// At once, as [`check_address`](Self::check_address), with [`Error::Start`], or with
    /// [`Error::Allocator`] if the [`policy`](Self::policy) is refused. At the end,
    /// [`Error::Recording`] if the recording stopped early. [`Error::DataDir`] at once if the
    /// data directory cannot be played, and at the end if it has failed or diverged since.
    pub async fn serve(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()>,
    ) -> Result<()> {
        self.check_address(listener.local_addr().map_err(Error::Start)?)?;
        listener.set_nonblocking(true).map_err(Error::Start)?;
        let listener = tokio::net::TcpListener::from_std(listener).map_err(Error::Start)?;
        let wire = self.wire.clone();
        let (context, running) = self.start(shutdown);
        let router = routes::standalone(&context);
        let accepting = connections::accept(listener, wire, router, context.clone());
        context.tasks.spawn(accepting);
        running.await
    }

    /// The routes, to merge or nest in an axum 0.8 router, and the future that runs the allocator
    /// behind them until `shutdown` completes.
    ///
    /// The token, the checks on browsers and the limits on bodies and clients come with the
    /// routes. The address, TLS for clients, and limits on connections and headers, are up to your server, and the
    /// status page is left out. Unless the server allows a half-close, it can drop the calls of a
    /// client that closes right after sending them.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
    /// # let shutdown = || async {};
    /// let (routes, allocator) = offerwheel_service::Service::new().into_router(shutdown());
    /// let allocator = tokio::spawn(allocator);
    ///
    /// let app = axum::Router::new().nest("/allocator", routes);
    /// let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    /// axum::serve(listener, app).with_graceful_shutdown(shutdown()).await?;
    /// allocator.await??;
    /// # Ok(())
    /// # }
    /// ```
    #[cfg(feature = "axum-0-8")]
    pub fn into_router(
        self,
        shutdown: impl Future<Output = ()>,
    ) -> (axum::Router, impl Future<Output = Result<()>>) {
        let checked = self.check_group();
        let (context, running) = self.start(shutdown);
        let running = async move {
            checked?;
            running.await
        };
        (routes::router(&context), running)
    }

    fn start(
        self,
        shutdown: impl Future<Output = ()>,
    ) -> (Arc<Context>, impl Future<Output = Result<()>>) {
        let callers = Callers::new(self.token.clone(), self.tokens.clone());
        let timeout = self.pace.client_timeout;
        let max_clients = self.max_clients;
        let monitor = Monitor::new(Session::new().metrics());
        let closing = CancellationToken::new();
        let stop = CancellationToken::new();
        let (host, running) = self.host(monitor.clone(), &closing, stop.clone());
        let warning = idle_quota::log(monitor.clone());
        let context = Context::new(
            host,
            monitor,
            callers,
            timeout,
            max_clients,
            closing.clone(),
        );
        let context = Arc::new(context);

        let tasks = context.tasks.clone();
        let close_on_drop = closing.drop_guard();
        let drained = async move {
            shutdown.await;
            drop(close_on_drop);
            tasks.close();
            if tokio::time::timeout(DRAIN_TIMEOUT, tasks.wait())
                .await
                .is_err()
            {
                tracing::warn!("stopping with requests unfinished");
            }
            stop.cancel();
            future::pending().await
        };
        (context, async move {
            tokio::select! {
                outcome = running => outcome,
                outcome = drained => outcome,
                never = warning => match never {},
            }
        })
    }

    /// Builds the host in which requests find the allocator, and the future that runs it until
    /// `stop` is cancelled.
    #[cfg_attr(not(feature = "raft"), expect(unused_variables))]
    fn host(
        self,
        monitor: Monitor,
        closing: &CancellationToken,
        stop: CancellationToken,
    ) -> (Host, BoxFuture<'static, Result<()>>) {
        #[cfg(feature = "raft")]
        if let Some(directory) = self.data_dir {
            let node = Arc::new(durable::Node::new(
                &directory,
                self.wire,
                monitor.clone(),
                &stop,
            ));
            let leading = durable::Leading {
                node: Arc::clone(&node),
                policy: self.policy,
                pace: self.pace,
                token: self.token,
                monitor,
                closing: closing.clone(),
            };
            let running = match self.recording {
                Some(_) => future::ready(Err(durable::cannot_record())).boxed(),
                None => leading.run(directory, stop).boxed(),
            };
            return (Host::Durable(node), running);
        }
        let run = SystemTime::UNIX_EPOCH
            .elapsed()
            .map_or(1, |unix| unix.as_micros() as u64);
        let mut session = ServedSession::begin(run, self.recording, monitor.clone());
        let applied = session.apply_policy(&self.policy, Time::ZERO);
        let engine = Engine::new(session, monitor);
        let serving = Serving {
            queue: engine.queue(),
            journal: Journal::default(),
        };
        let running = async move {
            applied?;
            engine.run(self.pace, stop.cancelled()).await?.finish()
        };
        (Host::Memory { run, serving }, running.boxed())
    }
}

impl Default for Service {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service")
            .field("pace", &self.pace)
            .field("max_clients", &self.max_clients)
            .field("token", &self.token)
            .field("tokens", &self.tokens)
            .field("wire", &self.wire)
            .finish_non_exhaustive()
    }
}
