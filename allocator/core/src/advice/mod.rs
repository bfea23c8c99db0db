//! Answers that look ahead without changing anything.

mod early;
mod explain;
mod explanation;
mod lookahead;
mod obstacle;
mod reclaim;
mod request;
mod sentences;
mod shortage;

pub use explanation::{Census, Explanation, Reason};

pub(crate) use explain::{census, explain};

pub(crate) use reclaim::reclaim;
pub(crate) use request::explain_request;
