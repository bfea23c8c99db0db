//! Version 1 has none of the later fields and calls.

use crate::spec::Rules;
use crate::state::State;
use crate::value::{Result, bail};

impl State {
    /// Refuses the field or call that `used` names, if these are the rules of version 1.
    #[inline]
    pub(crate) fn refuse_in_v1(&self, used: impl FnOnce() -> Option<&'static str>) -> Result<()> {
        if self.config.rules == Rules::V1
            && let Some(feature) = used()
        {
            bail!(
                InvalidArgument,
                "{feature} needs version 2 of the rules, and this allocator has version 1"
            );
        }
        Ok(())
    }
}
