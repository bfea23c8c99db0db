//! The bounds on what the driver and the HTTP service hold, and how long they wait. Later
//! releases may tune the values.
//!
//! A constant whose name begins with `DEFAULT_` has a method that sets another value:
//!
//! ```
//! use offerwheel::Allocator;
//! use offerwheel_service::Driver;
//! use offerwheel_service::limits::DEFAULT_CLIENT_TIMEOUT;
//!
//! let driver = Driver::new(Allocator::default()).client_timeout(2 * DEFAULT_CLIENT_TIMEOUT);
//! ```

use std::time::Duration;

/// The default for the least time between the end of one cycle and the start of the next.
pub const DEFAULT_CYCLE_INTERVAL: Duration = Duration::from_millis(10);

/// The default for how long a client may leave events unread, or take over an HTTP request.
pub const DEFAULT_CLIENT_TIMEOUT: Duration = Duration::from_secs(30);

/// The default for how long an offer may go unanswered before it is rescinded.
pub const DEFAULT_OFFER_TIMEOUT: Duration = Duration::from_secs(60);

/// How many calls, or batches of calls over HTTP, the allocator's queue holds.
/// Further callers wait for room.
pub const QUEUE_CAPACITY: usize = 256;

/// How many events a framework may leave unread before its stream is ended.
///
/// One cycle can offer a framework every agent, so four more are allowed for each offer and
/// inverse offer that is outstanding in the cluster.
pub const MAX_UNREAD_EVENTS: usize = 16_384;

/// The default for how many event streams and requests with calls are served at once, for each token.
pub const DEFAULT_MAX_CLIENTS: usize = 4096;

/// How many connections are accepted beyond the clients' limit, so that monitoring gets through.
pub const SPARE_CONNECTIONS: usize = 256;

/// The largest HTTP request line with its headers.
pub const MAX_HEAD_BYTES: usize = 64 << 10;

/// The largest HTTP request body.
pub const MAX_BODY_BYTES: usize = 32 << 20;

/// The most that the bodies, parsed calls and replies of one token's requests in progress may come to.
pub const MAX_BUFFERED_BYTES: usize = 256 << 20;

/// How long one request's questions may go on before cycles and other clients get a turn.
pub const QUESTION_SLICE: Duration = Duration::from_millis(10);

/// The longest bearer token.
pub const MAX_TOKEN_BYTES: usize = 4096;

/// The largest file of certificates or of a key.
pub const MAX_PEM_BYTES: usize = 4 << 20;

/// The most named tokens.
pub const MAX_TOKENS: usize = 10_000;

/// The longest name of a token.
pub const MAX_TOKEN_NAME_BYTES: usize = 256;

/// How long an HTTP event stream is silent before it carries a heartbeat.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(15);

/// How long a shutdown waits for HTTP requests in progress.
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// The longest `Idempotency-Key`.
pub const MAX_IDEMPOTENCY_KEY_BYTES: usize = 256;

/// How long the replies to a request with an `Idempotency-Key` are kept.
pub const KEPT_REPLIES_TIME: Duration = Duration::from_secs(600);

/// The most that all kept replies may come to. Beyond it, the token with most loses its oldest.
pub const KEPT_REPLIES_BYTES: usize = 64 << 20;

/// The longest reply to one call that is kept. A repeat gets an error in place of a longer one.
pub const MAX_KEPT_REPLY_BYTES: usize = 4 << 20;

/// The most members that a group can have.
#[cfg(feature = "raft")]
pub const MAX_MEMBERS: usize = offerwheel_raft::MAX_MEMBERS;

/// The default for about how long a member waits for a silent leader before it stands for election.
#[cfg(feature = "raft")]
pub const DEFAULT_ELECTION_TIMEOUT: Duration = offerwheel_raft::DEFAULT_ELECTION_TIMEOUT;

/// The election timeouts that can be set.
#[cfg(feature = "raft")]
pub const ELECTION_TIMEOUTS: std::ops::RangeInclusive<Duration> =
    offerwheel_raft::ELECTION_TIMEOUTS;

/// The largest message between members. A snapshot is one message.
#[cfg(feature = "raft")]
pub const MAX_MEMBER_MESSAGE_BYTES: usize = 2 << 30;
