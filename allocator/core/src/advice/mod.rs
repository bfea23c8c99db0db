//! Answers that look ahead without changing anything.

mod explain;
mod explanation;
mod lookahead;
mod obstacle;

pub use explanation::{Census, Explanation, Reason};

pub(crate) use explain::{census, explain};
