use std::fmt;

/// A figure that the allocator keeps incrementally differs from what it is when recomputed.
///
/// This is always a bug in the allocator, never the caller's fault.
///
/// See [`Allocator::stats`](crate::Allocator::stats) for an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AuditError(pub(crate) String);

impl fmt::Display for AuditError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for AuditError {}

pub(crate) type Audit = Result<(), AuditError>;

/// Fails an audit unless what is kept equals what was recomputed.
macro_rules! audit_eq {
    ($kept:expr, $recomputed:expr, $($what:tt)+) => {
        match (&$kept, &$recomputed) {
            (kept, recomputed) if kept != recomputed => {
                let what = format!($($what)+);
                return Err($crate::audit::AuditError(format!("{what}: kept {kept:?}, but found {recomputed:?}")));
            }
            _ => {}
        }
    };
}
pub(crate) use audit_eq;
