//! Making facts of records, which are not trusted.
//!
//! Each value passes the checks that a call would make of it, and each slot must be in use. Tables
//! are read after those that they refer to.

mod cluster;
mod members;
mod task_events;
mod values;
mod work;

use std::num::NonZeroU64;

pub(super) use cluster::cluster;
pub(crate) use values::Values;

use super::{Required, record};
use crate::state::{MemberIx, State};
use crate::store::{Contents, Vacancies};
use crate::value::{AgentIx, FrameworkIx, Result, Slot};

/// The largest count in a save. No real count gets this far in centuries, and from here none can
/// overflow.
pub(crate) const MAX_COUNT: u64 = 1 << 62;

fn count(count: u64) -> Result<u64> {
    (count <= MAX_COUNT).or_flaw("a count is too large")?;
    Ok(count)
}

fn table<R, T>(
    table: record::Table<R>,
    mut read: impl FnMut(R) -> Result<T>,
) -> Result<Contents<T>> {
    let next_stamp = NonZeroU64::new(count(table.next_stamp)?).or_flaw("a stamp is zero")?;
    let mut records = Vec::with_capacity(table.slots.records.len());
    for (stamp, record) in table.slots.records {
        let stamp = NonZeroU64::new(stamp).filter(|&stamp| stamp < next_stamp);
        records.push((
            stamp.or_flaw("a stamp has not been given out")?,
            read(record)?,
        ));
    }
    let keys = table.slots.vacant;
    Ok((Vacancies { next_stamp, keys }, records))
}

/// Reads a table whose records have no ids. Nothing outside names them, so any stamp will do.
fn slots<R, T>(slots: record::Slots<R>, read: impl FnMut(R) -> Result<T>) -> Result<Contents<T>> {
    let slots = record::Slots {
        vacant: slots.vacant,
        records: slots
            .records
            .into_iter()
            .map(|record| (1, record))
            .collect(),
    };
    table(
        record::Table {
            next_stamp: 2,
            slots,
        },
        read,
    )
}

fn live<S: Slot, T>(slot: record::Slot, get: impl FnOnce(S) -> Option<T>, flaw: &str) -> Result<S> {
    let slot = S::from_key(slot);
    get(slot).map(|_| slot).or_flaw(flaw)
}

fn agent_at(state: &State, slot: record::Slot) -> Result<AgentIx> {
    live(slot, |slot| state.agents.get(slot), "an agent is missing")
}

fn framework_at(state: &State, slot: record::Slot) -> Result<FrameworkIx> {
    live(
        slot,
        |slot| state.frameworks.get(slot),
        "a framework is missing",
    )
}

fn member_at(state: &State, slot: record::Slot) -> Result<MemberIx> {
    live(
        slot,
        |slot| state.frameworks.get_member(slot),
        "a member is missing",
    )
}

fn subscription_at(state: &State, slot: record::Slot) -> Result<MemberIx> {
    let terms = |slot| state.frameworks.get_member(slot)?.terms.as_ref();
    live(slot, terms, "a subscription is missing")
}
