//! The state that the user of this crate replicates.

use std::io;

use crate::types::Record;

/// The state that a group keeps. Its methods may block.
///
/// The same records must bring every member to the same state. An error stops the member.
pub trait Machine: Send + 'static {
    /// The latest format of records that it writes. It reads that and every earlier one.
    fn format(&self) -> u8;

    /// Takes in a record that is on the disks of a majority.
    ///
    /// # Errors
    /// If it cannot.
    fn apply(&mut self, record: &Record) -> io::Result<()>;

    /// Saves the state, or gives `None` if a snapshot must not replace the records so far.
    fn save(&self) -> Option<Record>;

    /// Replaces the state with one that this member or another has saved.
    ///
    /// # Errors
    /// If it cannot read `saved`.
    fn restore(&mut self, saved: &Record) -> io::Result<()>;
}
