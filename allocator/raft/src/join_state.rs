//! What a member remembers while it joins its group.

use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;

use crate::store::{IdentityFile, Store};
use crate::types::LogId;

pub(crate) struct JoinState {
    pub(crate) process: u64,
    pub(crate) may_bootstrap: bool,
    pub(crate) file: IdentityFile,
    pub(crate) founders: OnceLock<Vec<u64>>,
    /// It is set once the member takes part. It holds the entry that admitted it, or `None` for a
    /// founder.
    pub(crate) joined: OnceLock<Option<LogId>>,
}

impl JoinState {
    pub(crate) fn new(store: &Store) -> Self {
        let admitted = store.identity.and_then(|identity| identity.admitted);
        Self {
            process: RandomState::new().hash_one(store.id),
            may_bootstrap: store.may_bootstrap,
            file: store.identity_file.clone(),
            founders: OnceLock::new(),
            joined: match store.is_empty() {
                true => OnceLock::new(),
                false => OnceLock::from(admitted.map(Into::into)),
            },
        }
    }
}
