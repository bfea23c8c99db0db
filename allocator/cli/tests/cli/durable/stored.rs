//! Reading and rewriting what a member that is not running has stored.

use std::io;
use std::sync::{Arc, Mutex};

use offerwheel_raft::{Machine, Member, Record, Sending, Store, Transport};

use super::group::Group;

/// An entry's head, which is JSON, and its body.
pub(super) type Entry = (String, Vec<u8>);

/// The entries that a member plays when it starts.
#[derive(Clone, Default)]
pub(super) struct Stored {
    pub(super) snapshot: Vec<Entry>,
    /// Those after the snapshot that it knows to be committed.
    pub(super) tail: Vec<Entry>,
}

pub(super) fn read(group: &Group, member: usize) -> Stored {
    open(group, member, None)
}

/// Puts each entry through `edit`, which may drop it. A snapshot is entries too, so what is left
/// is stored as one, and the member plays it when it starts just as it would have played the log.
pub(super) fn rewrite(group: &Group, member: usize, edit: fn(Entry) -> Option<Entry>) {
    open(group, member, Some(edit));
}

pub(super) fn is_kind((head, _): &Entry, kind: &str) -> bool {
    head.starts_with(&format!("{{\"{kind}\":"))
}

#[tokio::main(flavor = "current_thread")]
async fn open(group: &Group, member: usize, edit: Option<fn(Entry) -> Option<Entry>>) -> Stored {
    let peers = (1..).zip(group.peers.clone()).collect();
    let store = Store::open(&group.directory(member), member as u64 + 1, peers).unwrap();
    let stored = Arc::default();
    let editor = Editor {
        stored: Arc::clone(&stored),
        edit,
    };
    let running = Member::start(store, editor, Nowhere, |_| {}).await.unwrap();
    if group.peers.len() == 1 {
        // That commits the whole log.
        running.lead().await.unwrap();
    }
    running.stop().await.unwrap();
    stored.lock().unwrap().clone()
}

struct Editor {
    stored: Arc<Mutex<Stored>>,
    edit: Option<fn(Entry) -> Option<Entry>>,
}

impl Machine for Editor {
    fn format(&self) -> u8 {
        2
    }

    fn apply(&mut self, record: &Record) -> io::Result<()> {
        self.stored.lock().unwrap().tail.extend(entries(record));
        Ok(())
    }

    fn save(&self) -> Option<Record> {
        let Stored { snapshot, tail } = self.stored.lock().unwrap().clone();
        let edited = snapshot.into_iter().chain(tail).filter_map(self.edit?);
        let bytes = edited.flat_map(|entry| postcard::to_allocvec(&entry).unwrap());
        Some(Record {
            format: 2,
            bytes: bytes.collect(),
        })
    }

    fn restore(&mut self, saved: &Record) -> io::Result<()> {
        self.stored.lock().unwrap().snapshot = entries(saved);
        Ok(())
    }
}

fn entries(record: &Record) -> Vec<Entry> {
    assert_eq!(record.format, 2);
    let mut entries = Vec::new();
    let mut rest = &record.bytes[..];
    while !rest.is_empty() {
        let entry;
        (entry, rest) = postcard::take_from_bytes(rest).unwrap();
        entries.push(entry);
    }
    entries
}

struct Nowhere;

impl Transport for Nowhere {
    fn send(&self, _address: &str, _message: Vec<u8>) -> Sending {
        Box::pin(async { Err(io::ErrorKind::NotConnected.into()) })
    }
}
