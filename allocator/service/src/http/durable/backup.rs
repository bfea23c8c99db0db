//! The backup that a member gives.

use offerwheel::json::Session;
use offerwheel_raft::Member;
use tokio_util::sync::CancellationToken;

use super::node::Node;
use super::replica::Replica;
use crate::http::offload::offload;
use crate::http::refusal::Refusal;
use crate::http::serving::Backup;
use crate::metrics::Monitor;

impl Node {
    /// Saves the state. The leader's backup is current. Any other member gives all that it holds,
    /// which may be behind.
    pub(in crate::http) async fn backup(&self) -> Result<Backup, Refusal> {
        if let Some(serving) = self.own_allocator().await
            && let Ok(current) = serving.backup().await
        {
            return Ok(current);
        }
        // Until the member has started, the replica has only a part of the log.
        let member = self.member.get().cloned().ok_or_else(Refusal::no_leader)?;
        // A member that has diverged gives its own state, so that the difference can be examined.
        let is_whole = self.replica.divergence().is_some() || member.catch_up().await;
        if member.status().leader.is_none() {
            tracing::warn!(
                "this backup may lack acknowledged calls, since no leader vouches for it"
            );
        }
        let replica = self.replica.clone();
        let saved = offload(move || {
            let copy = (!is_whole).then(|| play_all(&member)).flatten();
            copy.unwrap_or(replica).saved_session()
        })
        .await?;
        let (saved, _) = saved.ok_or_else(Refusal::no_leader)?;
        Ok(Backup {
            saved,
            is_current: false,
        })
    }
}

/// Plays the whole log into a new replica, or gives `None` if the disk has failed too badly.
fn play_all(member: &Member) -> Option<Replica> {
    let unwatched = Monitor::new(Session::new().metrics());
    let mut copy = Replica::new(unwatched, CancellationToken::new());
    let played = member.play_all(&mut copy);
    let tell = |error: &_| tracing::error!(%error, "this backup lacks the end of the log");
    played.inspect_err(tell).ok().map(|()| copy)
}
