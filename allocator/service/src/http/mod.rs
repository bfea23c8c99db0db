//! The allocator over HTTP.

mod body;
mod calls;
mod connections;
mod context;
mod events;
mod guard;
mod profiler;
mod recorder;
mod refusal;
mod routes;
mod session;
mod token;

use std::fmt;
use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use axum::Router;
use offerwheel::json::{Call, Session};
use offerwheel::{Config, Rules};
use tokio_util::sync::CancellationToken;

pub use token::Token;

use crate::engine::{Engine, Pace};
use crate::error::{Error, Result};
use crate::limits::{DEFAULT_MAX_CLIENTS, DRAIN_TIMEOUT, SPARE_CONNECTIONS};
use context::Context;
use session::ServedSession;

/// Timeouts are cut to this, which keeps every deadline in range.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// An allocator behind HTTP, for schedulers in any language.
///
/// | route | does |
/// |---|---|
/// | `POST /v1/calls` | Takes calls as JSON Lines, and answers one line for each |
/// | `GET /v1/events?framework=NAME` | Streams a framework's offers, rescinds and inverse offers |
/// | `GET /health`, `/metrics`, `/metrics/snapshot` | Answer without waiting for the allocator |
/// | `/memory-profiler/...` | Heap statistics, and profiles on demand |
///
/// It keeps no durable state. Each run has a number, sent in the `Offerwheel-Run` header, and
/// numbers its offers above those of earlier runs.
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
    config: Option<Config>,
    rules: Option<Rules>,
    pace: Pace,
    max_clients: usize,
    token: Option<Token>,
    recording: Option<Box<dyn Write + Send>>,
}

impl Service {
    /// A service with an empty allocator, no token and no recording.
    pub fn new() -> Self {
        let pace = Pace::default();
        Self {
            config: None,
            rules: None,
            pace,
            max_clients: DEFAULT_MAX_CLIENTS,
            token: None,
            recording: None,
        }
    }

    /// Configures the allocator, in place of a client's `configure` call.
    /// Of this configuration, a recording holds only the version of the rules.
    #[must_use]
    pub fn config(mut self, config: Config) -> Self {
        self.config = Some(config);
        self
    }

    /// Selects the version of the rules, and leaves the other settings to a client's `configure`.
    /// The default is the version of [`config`](Self::config), or else the latest.
    #[must_use]
    pub fn rules(mut self, rules: Rules) -> Self {
        self.rules = Some(rules);
        self
    }

    /// Requires `token` as a bearer token on every route but `/health`.
    ///
    /// Without one, only requests that name a loopback host and come from no web page are served.
    #[must_use]
    pub fn token(mut self, token: Token) -> Self {
        self.token = Some(token);
        self
    }

    /// Writes every call that changes something, and every cycle, as lines that replay to the
    /// same offers. `output` is written and flushed on the allocator's thread, before the reply.
    #[must_use]
    pub fn record(mut self, output: impl Write + Send + 'static) -> Self {
        self.recording = Some(Box::new(output));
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

    /// Sets how many event streams and requests with calls are served at once.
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
    pub fn check_address(&self, address: SocketAddr) -> Result<()> {
        if self.token.is_none() && !address.ip().to_canonical().is_loopback() {
            return Err(Error::TokenRequired(address));
        }
        Ok(())
    }

    /// Serves until `shutdown` completes. It then ends the event streams, and gives requests in
    /// progress up to [`DRAIN_TIMEOUT`] to finish.
    ///
    /// # Errors
    /// At once, as [`check_address`](Self::check_address) or with [`Error::Start`]. At the end,
    /// [`Error::Recording`] if the recording stopped early.
    pub async fn serve(
        self,
        listener: TcpListener,
        shutdown: impl Future<Output = ()>,
    ) -> Result<()> {
        self.check_address(listener.local_addr().map_err(Error::Start)?)?;
        listener.set_nonblocking(true).map_err(Error::Start)?;
        let listener = tokio::net::TcpListener::from_std(listener).map_err(Error::Start)?;
        let max_connections = self.max_clients.saturating_add(SPARE_CONNECTIONS);
        let (context, router, running) = self.start(shutdown);
        let router = router.fallback(routes::not_found);
        context.tasks.spawn(connections::accept(
            listener,
            router,
            max_connections,
            context.clone(),
        ));
        running.await
    }

    /// The routes, to merge or nest in an axum 0.8 router, and the future that runs the allocator
    /// behind them until `shutdown` completes.
    ///
    /// The token, the checks on browsers and the limits on bodies and clients come with the
    /// routes. The address, and limits on connections and headers, are up to your server.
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
    ) -> (Router, impl Future<Output = Result<()>>) {
        let (_, router, running) = self.start(shutdown);
        (router, running)
    }

    fn start(
        self,
        shutdown: impl Future<Output = ()>,
    ) -> (Arc<Context>, Router, impl Future<Output = Result<()>>) {
        // Offers are numbered from here, and no run makes one every microsecond.
        let run = SystemTime::UNIX_EPOCH
            .elapsed()
            .map_or(1, |unix| unix.as_micros() as u64);
        let configured = self.config.as_ref().map(Config::selected_rules);
        let begin = Call::begin_under(self.rules.or(configured).unwrap_or_default(), run);
        let session = self.config.map_or_else(Session::new, Session::with_config);
        let session = ServedSession::begin(session, &begin, self.recording);
        let monitor = session.monitor().clone();
        let engine = Engine::new(session, monitor);

        let closing = CancellationToken::new();
        let (queue, timeout) = (engine.queue(), self.pace.client_timeout);
        let context = Arc::new(Context::new(
            queue,
            run,
            timeout,
            self.max_clients,
            closing.clone(),
        ));
        let router = routes::router(Arc::clone(&context), self.token);

        let (tasks, close_on_drop) = (context.tasks.clone(), closing.drop_guard());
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
        };
        (context, router, async move {
            engine.run(self.pace, drained).await?.finish()
        })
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
            .finish_non_exhaustive()
    }
}
