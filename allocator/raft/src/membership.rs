//! How the leader takes members in and out.

use std::collections::BTreeSet;
use std::io;
use std::time::Duration;

use openraft::{ChangeMembers, LogIdOptionExt};
use tokio::time::sleep;

use crate::contacts::Condition;
use crate::format::Identity;
use crate::member::Member;
use crate::types::{LogId, MAX_MEMBERS, Membership, Metrics, Peers};

/// How often the leader looks for a member that has caught up.
const CHECK_EVERY: Duration = Duration::from_millis(100);

type MembersChange = ChangeMembers<u64, String>;

impl Member {
    /// Takes a member out of the group for good.
    ///
    /// # Errors
    /// [`NotFound`](io::ErrorKind::NotFound) if there is no such member, and
    /// [`InvalidInput`](io::ErrorKind::InvalidInput) if it is this one. Otherwise, if this member
    /// does not lead until the change is made.
    pub async fn remove(&self, id: u64) -> io::Result<()> {
        let _changing = self.0.changing.lock().await;
        if self.membership().get_node(&id).is_none() {
            let message = format!("node {id} is not a member");
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        }
        self.strike_out(id).await.map(drop)
    }

    /// Admits a member with an empty directory. It gets the log, and does not vote yet.
    pub(crate) async fn admit(&self, id: u64, process: u64, peers: &Peers) -> io::Result<Identity> {
        let mut admissions = self.0.changing.lock().await;
        // A repeated request gets the same answer, or it would remove the member that it had just
        // admitted.
        if let Some((_, identity)) = admissions.get(&id).filter(|(it, _)| *it == process) {
            return Ok(*identity);
        }
        let group = (self.group()).ok_or_else(|| io::Error::other("it is not ready"))?;
        let address_of = |id| {
            let missing = || io::Error::other(format!("node {id} is not among the peers"));
            peers.get(&id).cloned().ok_or_else(missing)
        };
        let own_id = self.0.id;
        let membership = self.membership();
        if let Some(address) = membership.get_node(&id) {
            let (condition, _) = self.0.network.contacts.get(id).condition();
            if *address != address_of(id)? && matches!(condition, Condition::Ok | Condition::Behind)
            {
                return Err(io::Error::other(format!(
                    "node {id} is running at {address}; stop one of the two"
                )));
            }
            self.strike_out(id).await?;
        } else if membership.nodes().count() >= MAX_MEMBERS {
            let message = format!("the group has {MAX_MEMBERS} members already");
            return Err(io::Error::other(message));
        }
        if membership.nodes().count() == 1 {
            let own = Peers::from([(own_id, address_of(own_id)?)]);
            self.change(MembersChange::SetNodes(own)).await?;
        }
        let newcomer = Peers::from([(id, address_of(id)?)]);
        let admitted = Some(self.change(MembersChange::AddNodes(newcomer)).await?.into());
        tracing::info!("node {id} is admitted, and votes when it has caught up");
        let identity = Identity { group, admitted };
        admissions.insert(id, (process, identity));
        Ok(identity)
    }

    /// Gives the vote to members that have caught up. It runs for as long as this member does.
    pub(crate) async fn promote(&self) {
        loop {
            sleep(CHECK_EVERY).await;
            let _changing = self.0.changing.lock().await;
            let Some(voters) = self.inspect(voters_to_be) else {
                continue;
            };
            match self
                .change(MembersChange::ReplaceAllVoters(voters.clone()))
                .await
            {
                Ok(_) => tracing::info!("the voters are now {voters:?}"),
                Err(error) => tracing::debug!(%error, "the voters stay as they are for now"),
            }
        }
    }

    async fn strike_out(&self, id: u64) -> io::Result<LogId> {
        if id == self.0.id {
            let message = format!("node {id} is the leader; stop it first");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let ids = BTreeSet::from([id]);
        match self.membership().voter_ids().any(|voter| voter == id) {
            true => self.change(MembersChange::RemoveVoters(ids)).await,
            false => self.change(MembersChange::RemoveNodes(ids)).await,
        }
    }

    async fn change(&self, change: MembersChange) -> io::Result<LogId> {
        let changed = self.0.raft.change_membership(change, false).await;
        changed
            .map(|change| change.log_id)
            .map_err(io::Error::other)
    }

    fn membership(&self) -> Membership {
        self.inspect(|raft| raft.membership_config.membership().clone())
    }
}

/// On the leader, the next set of voters, if it differs from the present one.
fn voters_to_be(raft: &Metrics) -> Option<BTreeSet<u64>> {
    let progress = raft.replication.as_ref()?;
    let admitted = raft.membership_config.log_id().index();
    let has_caught_up = |id: &u64| {
        progress
            .get(id)
            .is_some_and(|last| last.index() >= admitted)
    };
    let membership = raft.membership_config.membership();
    match membership.get_joint_config().as_slice() {
        [voters] => {
            let ready = membership.non_write_voter_ids().find(has_caught_up)?;
            Some(voters.iter().copied().chain([ready]).collect())
        }
        // An earlier leader was halfway through a change.
        steps => steps.last().cloned(),
    }
}
