use std::io::{self, Read};
use std::sync::{Arc, Mutex};

use openraft::testing::log::{StoreBuilder, Suite};
use openraft::{EntryPayload, StorageError};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use redb::BackendError;
use tempfile::TempDir;

use super::Store;
use super::database::{Change, Database};
use super::log::Log;
use crate::applier::Applier;
use crate::machine::Machine;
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
        let (log, ..) = store.start_log(|_| {}).unwrap();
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

    /// The entries are large enough for the file to grow, and a cut may come during recovery.
    #[test]
    fn power_cuts_lose_no_entry_that_was_synced(
        sizes in prop::collection::vec(0..60_000_usize, 42),
        cuts in prop::collection::vec((0..14_usize, power_cut()), 3),
    ) {
        let entries = Vec::from_iter((0..).zip(sizes).map(|(index, size)| entry(index, size)));
        let mut disk = Disk::default();
        Database::on(disk.clone()).unwrap().write(&[Change::Member(1)]).unwrap();
        let mut synced = 0;
        for (syncs, cut) in cuts {
            disk.0.lock().unwrap().syncs_left = Some(syncs);
            if let Ok(mut database) = Database::on(disk.clone()) {
                synced = database.read().unwrap().entries.len();
                while database.write(&[Change::Append(vec![entries[synced].clone()])]).is_ok() {
                    synced += 1;
                }
            }
            disk = disk.after(&cut);

            let copy = disk.after(&cut);
            let found = Database::on(copy).unwrap().read().unwrap().entries;
            prop_assert!((synced..=synced + 1).contains(&found.len()));
            prop_assert!(found.iter().map(record).eq(entries[..found.len()].iter().map(record)));
        }
    }
}

fn entry(index: u64, size: usize) -> Entry {
    let term = 1;
    let node_id = 1;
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

/// What reaches the disk of all that was done since the last sync.
#[derive(Debug)]
struct PowerCut {
    keeps_length: bool,
    /// For each sector that has changed, in turn.
    keeps_sectors: Vec<bool>,
}

fn power_cut() -> impl Strategy<Value = PowerCut> {
    let sectors = prop::collection::vec(any::<bool>(), 1..40);
    (any::<bool>(), sectors).prop_map(|(keeps_length, keeps_sectors)| PowerCut {
        keeps_length,
        keeps_sectors,
    })
}

impl Disk {
    fn after(&self, cut: &PowerCut) -> Self {
        let platter = self.0.lock().unwrap();
        let mut found = platter.synced.clone();
        if cut.keeps_length {
            found.resize(platter.written.len(), 0);
        }
        let kept = cut.keeps_sectors.iter().cycle();
        let sectors = found.chunks_mut(512).zip(platter.written.chunks(512));
        let changed = sectors.filter(|(old, new)| old != new);
        for ((old, new), _) in changed.zip(kept).filter(|(_, kept)| **kept) {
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
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.lock().unwrap().written.len() as u64)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let written = &self.0.lock().unwrap().written;
        let mut rest = written.get(offset as usize..).unwrap_or_default();
        Ok(rest.read_exact(out)?)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.0.lock().unwrap().written.resize(len as usize, 0);
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.0.lock().unwrap().written[offset as usize..][..data.len()].copy_from_slice(data);
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        let platter = &mut *self.0.lock().unwrap();
        if let Some(left) = &mut platter.syncs_left {
            *left = (left.checked_sub(1)).ok_or_else(|| io::Error::other("the power is out"))?;
        }
        platter.synced.clone_from(&platter.written);
        Ok(())
    }
}
