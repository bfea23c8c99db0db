//! Guarantees and limits: what each role is owed, and so what may be offered to it.

mod allowance;
mod audit;
mod caps;
mod guarantee;
mod ledger;
mod line;
mod loans;
mod pool;
mod setting;

pub(crate) use allowance::{Allowance, Bound, Reach};
pub(crate) use caps::QuotaBooking;
pub(crate) use ledger::{Ledger, Limiter};
