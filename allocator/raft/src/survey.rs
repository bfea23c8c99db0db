//! Greets the other members now and then, and logs changes in their condition.

use std::collections::BTreeMap;
use std::io;

use futures_util::future::join_all;
use openraft::LogIdOptionExt;
use tokio::time::sleep;

use crate::contacts::Condition;
use crate::member::Member;
use crate::message::{Greeting, Request};
use crate::types::Peers;

impl Member {
    /// The addresses of the members, and of the given peers that are not members.
    pub(crate) fn addresses(&self) -> Peers {
        let mut addresses = self.0.peers.clone();
        addresses.extend(
            self.inspect(|raft| crate::format::addresses(raft.membership_config.membership())),
        );
        addresses
    }

    /// The greetings of the others that answer, and why the rest did not.
    pub(crate) async fn greet(
        &self,
        mut peers: Peers,
    ) -> (BTreeMap<u64, Greeting>, Vec<io::Error>) {
        peers.remove(&self.0.id);
        let answers = join_all(peers.iter().map(|(id, address)| async move {
            match self.0.network.link(*id, address).ask(Request::Greet).await {
                Ok(greeting) => Ok((*id, greeting)),
                Err(why) => Err(io::Error::new(
                    why.kind(),
                    format!("node {id} at {address}: {why}"),
                )),
            }
        }));
        let mut failures = Vec::new();
        let answers = answers.await.into_iter();
        let greetings = answers.filter_map(|answer| answer.map_err(|why| failures.push(why)).ok());
        (greetings.collect(), failures)
    }

    /// Checks on the other members, for as long as this one runs.
    pub(crate) async fn survey(&self) {
        let interval = self.0.timing.survey_interval();
        let contacts = &self.0.network.contacts;
        let mut reported = BTreeMap::new();
        let mut had_conflict = false;
        loop {
            let committed = self.inspect(|raft| {
                raft.local_committed
                    .filter(|_| raft.state.is_leader())
                    .index()
            });
            sleep(interval).await;
            if !self.has_joined() {
                continue;
            }
            let mut idle = self.addresses();
            idle.retain(|id, _| {
                contacts
                    .get(*id)
                    .tried
                    .is_none_or(|at| at.elapsed() >= interval)
            });
            self.greet(idle).await;

            // Under load every member lags a little. One counts as behind only if it lacks entries
            // that were committed before this round began.
            let progress = self
                .inspect(|raft| raft.replication.clone())
                .unwrap_or_default();
            for (id, contact) in contacts.lock().iter_mut() {
                contact.is_behind = progress
                    .get(id)
                    .is_some_and(|last| last.index() < committed);
            }
            self.report_changes(&mut reported);

            let conflict = self.status().conflict;
            if let Some(why) = conflict.as_ref().filter(|_| !had_conflict) {
                tracing::error!("this node takes no calls, since {why}");
            }
            had_conflict = conflict.is_some();
        }
    }

    /// Logs each member whose condition has changed. `reported` has what was last logged of those
    /// that are not well.
    fn report_changes(&self, reported: &mut BTreeMap<u64, (Condition, Option<String>)>) {
        for (id, address) in self
            .addresses()
            .into_iter()
            .filter(|(id, _)| *id != self.0.id)
        {
            let contact = self.0.network.contacts.get(id);
            let is_recent =
                (contact.heard).is_some_and(|at| at.elapsed() < self.0.timing.silence());
            match contact.condition() {
                // One lost message is not worth a line in the log.
                (Condition::Silent | Condition::Refused, _) if is_recent => {}
                (condition, Some(why)) => {
                    // The error of a silent member keeps changing, so only a refusal's reason
                    // counts as news.
                    let news = (
                        condition,
                        (condition == Condition::Refused).then(|| why.to_owned()),
                    );
                    if reported.insert(id, news.clone()) != Some(news) {
                        tracing::warn!("node {id} at {address} is {}: {why}", condition.name());
                    }
                }
                (_, None) if reported.remove(&id).is_some() => {
                    tracing::info!("node {id} at {address} is well again");
                }
                (_, None) => {}
            }
        }
    }
}
