//! What a task needs of its agent, and what of the cluster's pool.

use super::error::{Result, bail};
use super::key::Key;
use super::name::Name;
use super::resources::{Resource, Resources};

/// A task's resources, divided by where they come from. Placement sees only `local`, while shares
/// and quota count both parts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Split {
    pub(crate) local: Resources,
    pub(crate) pooled: Resources,
}

impl Split {
    #[inline]
    pub(crate) fn all_local(resources: Resources) -> Self {
        Self {
            local: resources,
            pooled: Resources::new(),
        }
    }

    /// The pool has only plain amounts, so an item with a reservation or any other tag stays local.
    pub(crate) fn new(whole: &Resources, is_pooled: impl Fn(&Name) -> bool) -> Self {
        let is_pooled = |item: &Resource| item.is_plain_amount() && is_pooled(item.key());
        Self {
            local: whole.filtered(|item| !is_pooled(item)),
            pooled: whole.filtered(is_pooled),
        }
    }

    /// A task runs on an agent, so it must need something there. `what` is "task" or "request".
    pub(crate) fn check(&self, what: &str, key: &Key) -> Result<()> {
        if self.local.is_empty() && !self.pooled.is_empty() {
            bail!(
                InvalidResources,
                "{what} {key:?} needs only {:?} of the pool, and must need something of an agent too",
                self.pooled
            );
        }
        Ok(())
    }
}
