use std::fmt;

/// The result of a call that can be refused.
///
/// See [`Error`] for an example.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call or a value was refused. A refused call has changed nothing.
///
/// ```
/// # use offerwheel::*;
/// let error = "cpus:4;mem:lots".parse::<Resources>().unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::InvalidResources);
/// assert_eq!(error.offset(), Some(11));
/// assert!(!error.kind().is_stale());
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<ErrorDetails>);

#[derive(Clone, PartialEq, Eq)]
struct ErrorDetails {
    kind: ErrorKind,
    message: String,
    offset: Option<usize>,
}

impl Error {
    /// An error of the caller's own, for layers that report in the allocator's terms.
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(ErrorDetails {
            kind,
            message: message.into(),
            offset: None,
        }))
    }

    /// This error, prefixed with the item of a call's `list` that caused it.
    pub(crate) fn in_item(self, list: &str, index: usize) -> Self {
        Self::new(self.kind(), format!("{list}[{index}]: {self}"))
    }

    /// What went wrong, for programs.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// For text that could not be parsed, the byte at which the fault lies.
    pub fn offset(&self) -> Option<usize> {
        self.0.offset
    }

    /// Adds the place in `text` to the message.
    pub(super) fn at(mut self, text: &str, offset: usize) -> Self {
        const SHOWN: usize = 24;
        let column = text[..offset].chars().count() + 1;
        let near: String = text[offset..].chars().take(SHOWN).collect();
        self.0.message += &match near.as_str() {
            "" => format!(" at column {column}, the end"),
            near => format!(" at column {column}, near {near:?}"),
        };
        self.0.offset = Some(offset);
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.message)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.message)
    }
}

impl std::error::Error for Error {}

macro_rules! error_kinds {
    ($($(#[$doc:meta])+ $kind:ident = $code:literal,)+) => {
        /// The kinds of [`Error`]. Each prints as its [code](Self::code).
        ///
        /// See [`Error`](crate::Error) for an example.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $($(#[$doc])+ $kind,)+
        }

        impl ErrorKind {
            /// The kind's name in JSON replies, such as `unknown_offer`.
            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$kind => $code,)+
                }
            }
        }
    };
}

error_kinds! {
    /// Another agent has that name.
    DuplicateAgent = "duplicate_agent",
    /// Another framework has that name.
    DuplicateFramework = "duplicate_framework",
    /// Another task has that name. Only the JSON calls require task names to be unique.
    DuplicateTask = "duplicate_task",
    /// The agent was never added, or has been removed.
    UnknownAgent = "unknown_agent",
    /// The framework was never added, or has been removed.
    UnknownFramework = "unknown_framework",
    /// The offer has been answered or rescinded.
    UnknownOffer = "unknown_offer",
    /// No inverse offer is outstanding for that agent and framework.
    UnknownInverseOffer = "unknown_inverse_offer",
    /// The task has been released, or has gone with its agent or framework.
    UnknownTask = "unknown_task",
    /// The framework does not subscribe to the role.
    NotSubscribed = "not_subscribed",
    /// The framework takes plain offers, so it cannot make requests.
    NotOnRequest = "not_on_request",
    /// Tasks need more than their offer or agent has.
    InsufficientResources = "insufficient_resources",
    /// A JSON call is malformed, has an unknown field, or comes out of place.
    InvalidCall = "invalid_call",
    /// A name is empty or has a character that it may not have.
    InvalidName = "invalid_name",
    /// A role's path is malformed.
    InvalidRole = "invalid_role",
    /// Resources or quantities are malformed, or empty where they may not be.
    InvalidResources = "invalid_resources",
    /// Attributes are malformed.
    InvalidAttributes = "invalid_attributes",
    /// A regular expression is malformed.
    InvalidConstraint = "invalid_constraint",
    /// A weight is out of range.
    InvalidWeight = "invalid_weight",
    /// A quota would put a limit below what is promised, or is set on `*`.
    InvalidQuota = "invalid_quota",
    /// An operation on reservations or volumes cannot be carried out.
    InvalidOperation = "invalid_operation",
    /// A task names a request or a part that its offer does not fill, or must name one and does
    /// not.
    InvalidTask = "invalid_task",
    /// A launch names only some of a gang's offers, or the gang is not all on offer.
    IncompleteGang = "incomplete_gang",
    /// Any other argument is out of range.
    InvalidArgument = "invalid_argument",
    /// One resource name is used with two value types.
    TypeMismatch = "type_mismatch",
    /// An accept would raise a role's consumption above its limit.
    QuotaExceeded = "quota_exceeded",
    /// Input is past one of the [`limits`](crate::limits).
    LimitExceeded = "limit_exceeded",
    /// The cluster has changed since the advice was given.
    StaleAdvice = "stale_advice",
    /// Bytes that were to be restored are damaged, cut short, of another kind or from a later
    /// release.
    InvalidSave = "invalid_save",
    /// A team's call is about another's framework, or a token's scope does not allow the call.
    Forbidden = "forbidden",
}

impl ErrorKind {
    /// Whether the call was about something that has since ended or changed. That is part of
    /// normal life, since an answer can cross with a rescind. The other kinds mean bad input.
    pub fn is_stale(self) -> bool {
        matches!(
            self,
            Self::UnknownAgent
                | Self::UnknownFramework
                | Self::UnknownOffer
                | Self::UnknownInverseOffer
                | Self::UnknownTask
                | Self::StaleAdvice
        )
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.code())
    }
}

/// Returns early with an error of the given kind and a formatted message.
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::value::Error::new($crate::value::ErrorKind::$kind, format!($($message)+)))
    };
}
pub(crate) use bail;

/// Refuses a count of `what` that is past `limit`.
#[inline]
pub(crate) fn ensure_at_most(count: usize, limit: usize, what: &str) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let message = format!("too many {what}: the limit is {limit}");
    Err(Error::new(ErrorKind::LimitExceeded, message))
}
