//! Guarantees and limits: what each role is owed, and so what may be offered to it.

mod allowance;
mod audit;
mod guarantee;
mod keeping;
mod ledger;
mod line;
mod setting;

pub(crate) use allowance::{Allowance, Bound, Pass};
pub(crate) use keeping::{Books, QuotaBooking};
pub(crate) use ledger::Ledger;
