//! Saved states that pass their checksum, whatever is inside.

use std::ops::Range;
use std::time::Duration;

use offerwheel::json::Session;
use offerwheel::{Accept, Allocator, Result};

/// Where the header says what has been saved.
const KIND: usize = 10;
/// Where it has the length of the file.
const LENGTH: Range<usize> = 13..21;

/// `file` with its length and its checksum put right, if it is long enough to have them.
pub fn resealed(file: &[u8]) -> Vec<u8> {
    let mut bytes = file.to_vec();
    let length = file.len() as u64;
    if let Some((checked, checksum)) = bytes.split_last_chunk_mut()
        && let Some(field) = checked.get_mut(LENGTH)
    {
        field.copy_from_slice(&length.to_le_bytes());
        *checksum = crc32fast::hash(checked).to_le_bytes();
    }
    bytes
}

/// Restores an allocator or a session, and puts what comes of it to work.
///
/// # Errors
/// If it is refused.
///
/// # Panics
/// If it is taken, and then fails an audit or cannot be saved and restored again.
pub fn restore_and_use(file: &[u8]) -> Result<()> {
    let mut allocator = match file.get(KIND) {
        Some(b'S') => Session::restore(file)?.allocator().clone(),
        _ => Allocator::restore(file)?,
    };
    check(&allocator);
    for pause in [0, 10, 100_000] {
        let now = allocator.now() + Duration::from_secs(pause);
        let _ = allocator.reclaim(now);
        allocator.allocate(now);
        while allocator.poll_event().is_some() {}
        for offer in Vec::from_iter(allocator.offers()) {
            let accepted = allocator.accept(offer.id(), Accept::new(), now);
            accepted.expect("an offer can be accepted for no tasks");
        }
        check(&allocator);
    }
    for agent in Vec::from_iter(allocator.agents().map(|agent| agent.id())) {
        allocator.remove_agent(agent).expect("a live agent");
    }
    for framework in Vec::from_iter(allocator.frameworks().map(|framework| framework.id())) {
        allocator
            .remove_framework(framework)
            .expect("a live framework");
    }
    check(&allocator);
    Ok(())
}

fn check(allocator: &Allocator) {
    assert_eq!(allocator.audit(), Ok(()));
    let bytes = allocator.save();
    assert!(Allocator::restore(&bytes).is_ok_and(|restored| restored.save() == bytes));
}
