use std::io;
use std::sync::{Arc, Mutex};

use openraft::testing::log::{StoreBuilder, Suite};
use openraft::{EntryPayload, StorageError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tempfile::TempDir;

use super::database::{Change, Database};
use super::{Log, Store};
use crate::machine::{Applier, Machine};
use crate::types::{Command, Entry, LeaderId, LogId, Peers, Record, Types};

#[tokio::test]
async fn the_store_passes_the_suite_of_openraft() {
    Suite::test_all(Builder).await.unwrap();
}

struct Builder;

impl StoreBuilder<Types, Log, Applier, TempDir> for Builder {
    async fn build(&self) -> Result<(TempDir, Log, Applier), StorageError<Types>> {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(directory.path(), 0, Peers::new()).unwrap();
        let applier = Applier::start(Vec::new(), store.snapshots.clone(), None, Arc::default());
        let (log, _) = Log::start(store, |_| {}).unwrap();
        Ok((directory, log, applier.await.unwrap()))
    }
}

impl Machine for Vec<u8> {
    fn format(&self) -> u8 {
        2
    }

    fn apply(&mut self, record: &Record) -> io::Result<()> {
        self.extend(&record.bytes);
        Ok(())
    }

    fn save(&self) -> Option<Record> {
        let bytes = self.clone().into();
        Some(Record { format: 2, bytes })
    }

    fn restore(&mut self, saved: &Record) -> io::Result<()> {
        self.clear();
        self.apply(saved)
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::with_cases(std::env::var("PROPTEST_CASES").map_or(24, |n| n.parse().unwrap()))
    })]

    #[test]
    fn a_torn_write_loses_no_entry_that_was_synced(
        sizes in prop::collection::vec(0..20_000_usize, 12),
        syncs in 0..12_usize,
        sectors_kept in prop::collection::vec(any::<bool>(), 1..40),
    ) {
        let disk = Disk::default();
        let database = Database::on(disk.clone()).unwrap();
        database.write(&[Change::Member(1)]).unwrap();
        disk.0.lock().unwrap().syncs_left = Some(syncs);
        let entries = Vec::from_iter((0..).zip(sizes).map(|(index, size)| entry(index, size)));
        let append = |entry: &&Entry| database.write(&[Change::Append(vec![(*entry).clone()])]).is_ok();
        let synced = entries.iter().take_while(append).count();
        prop_assert!(synced < entries.len());

        let found = Database::on(disk.after_power_cut(&sectors_kept)).unwrap().read().unwrap();
        prop_assert!((synced..=synced + 1).contains(&found.entries.len()));
        for (found, written) in found.entries.iter().zip(&entries) {
            prop_assert_eq!(record(found), record(written));
        }
    }
}

fn entry(index: u64, size: usize) -> Entry {
    let (term, node_id) = (1, 1);
    let bytes = vec![index as u8 + 1; size].into();
    Entry {
        log_id: LogId::new(LeaderId { term, node_id }, index),
        payload: EntryPayload::Normal(Command::Record(Record { format: 2, bytes })),
    }
}

fn record(entry: &Entry) -> Option<(LogId, &Record)> {
    match &entry.payload {
        EntryPayload::Normal(Command::Record(record)) => Some((entry.log_id, record)),
        _ => None,
    }
}

/// A disk whose power fails in the middle of a sync.
#[derive(Clone, Debug, Default)]
struct Disk(Arc<Mutex<Platter>>);

#[derive(Debug, Default)]
struct Platter {
    written: Vec<u8>,
    synced: Vec<u8>,
    syncs_left: Option<usize>,
}

impl Disk {
    /// Each sector that was written since the last sync has arrived or not, as `kept` says in turn.
    fn after_power_cut(&self, kept: &[bool]) -> Self {
        let platter = self.0.lock().unwrap();
        let mut found = platter.synced.clone();
        found.resize(found.len().max(platter.written.len()), 0);
        let sectors = found.chunks_mut(512).zip(platter.written.chunks(512));
        let changed = sectors.filter(|(old, new)| old != new);
        for ((old, new), _) in changed.zip(kept.iter().cycle()).filter(|(_, kept)| **kept) {
            old.copy_from_slice(new);
        }
        Self(Arc::new(Mutex::new(Platter {
            written: found.clone(),
            synced: found,
            syncs_left: None,
        })))
    }
}

impl redb::StorageBackend for Disk {
    fn len(&self) -> io::Result<u64> {
        Ok(self.0.lock().unwrap().written.len() as u64)
    }

    fn read(&self, offset: u64, len: usize) -> io::Result<Vec<u8>> {
        Ok(self.0.lock().unwrap().written[offset as usize..][..len].to_vec())
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        self.0.lock().unwrap().written.resize(len as usize, 0);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> io::Result<()> {
        self.0.lock().unwrap().written[offset as usize..][..data.len()].copy_from_slice(data);
        Ok(())
    }

    fn sync_data(&self, _eventual: bool) -> io::Result<()> {
        let platter = &mut *self.0.lock().unwrap();
        if let Some(left) = &mut platter.syncs_left {
            *left = (left.checked_sub(1)).ok_or_else(|| io::Error::other("the power is out"))?;
        }
        platter.synced.clone_from(&platter.written);
        Ok(())
    }
}
