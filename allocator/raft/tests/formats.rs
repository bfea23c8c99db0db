//! A group in one process, whose members read different formats.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::select_all;
use offerwheel_raft::{Machine, Member, Peers, Record, Sending, Store, Transport};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

#[tokio::test]
async fn a_leader_writes_a_format_only_when_every_member_reads_it() {
    let group = Group::new(3);
    let newer = [group.start(1, 3).await, group.start(2, 3).await].map(Result::unwrap);
    let elected = select_all(newer.iter().map(|member| Box::pin(member.lead())));
    let (leadership, leader, _) = elected.await;
    let mut leadership = leadership.unwrap();
    let older = group.start(3, 2).await.unwrap();
    let format_of_third = || newer[leader].status().members.get(&3)?.format;
    while format_of_third() != Some(2) || older.group().is_none() {
        sleep(Duration::from_millis(10)).await;
    }

    leadership.append(record(2)).await.unwrap();
    let early = timeout(Duration::from_millis(500), leadership.append(record(3)));
    assert!(early.await.is_err(), "it was written");
    older.stop().await.unwrap();

    group.start(3, 3).await.unwrap();
    leadership.append(record(3)).await.unwrap();
    assert_eq!(format_of_third(), Some(3));
}

#[tokio::test]
async fn a_member_refuses_a_directory_of_a_later_format() {
    let group = Group::new(1);
    let member = group.start(1, 3).await.unwrap();
    let mut leadership = member.lead().await.unwrap();
    leadership.append(record(3)).await.unwrap();
    member.stop().await.unwrap();
    assert_eq!(
        group.start(1, 2).await.unwrap_err().to_string(),
        "it has format 3, and this release reads up to format 2"
    );
}

fn record(format: u8) -> Record {
    let bytes = "anything".into();
    Record { format, bytes }
}

/// A machine whose state is the latest record.
struct Latest {
    format: u8,
    record: Option<Record>,
}

impl Machine for Latest {
    fn format(&self) -> u8 {
        self.format
    }

    fn apply(&mut self, record: &Record) -> io::Result<()> {
        self.record = Some(record.clone());
        Ok(())
    }

    fn save(&self) -> Option<Record> {
        self.record.clone()
    }

    fn restore(&mut self, saved: &Record) -> io::Result<()> {
        self.apply(saved)
    }
}

struct Group {
    folder: TempDir,
    peers: Peers,
    network: Network,
}

#[derive(Clone, Default)]
struct Network(Arc<Mutex<BTreeMap<String, Member>>>);

impl Group {
    fn new(size: u64) -> Self {
        Self {
            folder: tempfile::tempdir().unwrap(),
            peers: (1..=size).map(|id| (id, id.to_string())).collect(),
            network: Network::default(),
        }
    }

    async fn start(&self, id: u64, format: u8) -> io::Result<Member> {
        let address = id.to_string();
        let mut store = Store::open(&self.folder.path().join(&address), id, self.peers.clone())?;
        if store.is_empty() {
            store.allow_bootstrap()?;
        }
        let machine = Latest {
            format,
            record: None,
        };
        let member = Member::start(store, machine, self.network.clone(), |_| {}).await?;
        self.network
            .0
            .lock()
            .unwrap()
            .insert(address, member.clone());
        Ok(member)
    }
}

impl Transport for Network {
    fn send(&self, address: &str, message: Vec<u8>) -> Sending {
        let member = self.0.lock().unwrap().get(address).cloned();
        Box::pin(async move {
            let member = member.ok_or(io::ErrorKind::NotConnected)?;
            Ok(member.receive(&message).await)
        })
    }
}
