//! Making records of the facts.
//!
//! Equal facts give equal records: nothing here follows the order of a hash table or of the wheel.
//! Structs are taken apart without `..` where they can be, so that a new field cannot be forgotten.

mod cluster;
mod members;
mod task_events;
mod values;
mod work;

pub(super) use cluster::cluster;
pub(crate) use values::Interners;

use offerwheel_timer::TimerId;

use super::record;
use crate::state::State;
use crate::store::Vacancies;
use crate::value::Handle;

fn slots<T>(vacancies: Vacancies, records: impl Iterator<Item = T>) -> record::Slots<T> {
    record::Slots {
        vacant: vacancies.keys,
        records: records.collect(),
    }
}

fn table<S, T>(
    vacancies: Vacancies,
    records: impl Iterator<Item = (Handle<S>, T)>,
) -> record::Table<T> {
    let stamped = records.map(|(handle, record)| (handle.stamp.get(), record));
    record::Table {
        next_stamp: vacancies.next_stamp.get(),
        slots: slots(vacancies, stamped),
    }
}

fn end_of(state: &State, timer: TimerId) -> u64 {
    let end = state.timers.deadline(timer);
    end.expect("whoever keeps a timer's id cancels it")
}
