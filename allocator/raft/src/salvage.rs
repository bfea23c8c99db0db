//! Getting all that a member holds, when its group may be gone.
//!
//! A member learns that an entry is committed only after the leader's client has been told. So the
//! end of its log may hold acknowledged records that its machine has not been given.

use std::io;
use std::time::Duration;

use openraft::LogIdOptionExt;
use tokio::time::sleep;

use crate::machine::Machine;
use crate::member::Member;
use crate::status::Role;

const CHECK_EVERY: Duration = Duration::from_millis(5);

impl Member {
    /// Waits until the machine has taken in all that the log holds now. It is `false` if that will
    /// not happen, for want of a leader or because the member has failed.
    pub async fn catch_up(&self) -> bool {
        // openraft's report may not yet show an entry that has been acknowledged.
        let last = self.0.holdings.last_index();
        loop {
            // A new leader may cut the log short.
            let last = last.min(self.0.holdings.last_index());
            if self.inspect(|raft| raft.last_applied.index() >= last) {
                return true;
            }
            let status = self.status();
            if status.role == Role::Candidate || status.failure.is_some() {
                return false;
            }
            sleep(CHECK_EVERY).await;
        }
    }

    /// Gives a new machine the snapshot and the whole log, whose end may never be committed. It blocks.
    ///
    /// # Errors
    /// If the snapshot cannot be read, or `machine` refuses a record.
    pub fn play_all(&self, machine: &mut impl Machine) -> io::Result<()> {
        self.0.holdings.play(machine)
    }
}
