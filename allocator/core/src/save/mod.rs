//! The facts as bytes, and back. `docs/embedding.md` specifies the format.
//!
//! [`record`] is that format, as types which nothing else uses, so that the tables in memory can
//! change freely. [`mod@write`] fills those in, [`read`] checks them, and [`envelope`] wraps
//! their bytes.

mod envelope;
mod read;
pub(crate) mod record;
#[cfg(feature = "json")]
mod set_back;
mod write;

use serde::{Deserialize, Serialize};

use crate::state::State;
use crate::value::{Error, ErrorKind, Result};

pub(crate) use envelope::SaveKind;
pub(crate) use read::{MAX_COUNT, Values};
#[cfg(feature = "json")]
pub(crate) use set_back::set_back;
pub(crate) use write::Interners;

/// Facts from a save.
pub(crate) struct Restored {
    pub(crate) state: State,
    /// Whether its tasks and offers have yet to be laid on devices.
    pub(crate) predates_devices: bool,
}

/// Saves `state`, followed by what `extra` gives.
pub(crate) fn save<'a, T: Serialize>(
    kind: SaveKind,
    state: &'a State,
    extra: impl FnOnce(&mut Interners<'a>) -> T,
) -> Vec<u8> {
    let mut interners = Interners::default();
    let cluster = write::cluster(state, &mut interners);
    let extra = extra(&mut interners);
    envelope::seal(kind, &(interners.into_record(), cluster, extra))
}

/// Reads what [`save`] wrote, and has `finish` make something of it. Each record of the state is
/// well formed by then, and refers only to others that are there. `Old` is what format 1 has in
/// place of `T`.
pub(crate) fn restore<'a, T: Deserialize<'a>, Old: Deserialize<'a> + Into<T>, R>(
    kind: SaveKind,
    bytes: &'a [u8],
    finish: impl FnOnce(Restored, T, &Values) -> Result<R>,
) -> Result<R> {
    let opened = envelope::open(kind, bytes)?;
    let (shared, cluster, extra) = match opened {
        (1, body) => {
            let (shared, cluster, extra): (
                record::format_1::Shared<'_>,
                record::format_1::Cluster<'_>,
                Old,
            ) = envelope::records(body)?;
            (shared.into(), cluster.into(), extra.into())
        }
        (_, body) => envelope::records(body)?,
    };
    let restored = Values::read(shared).and_then(|values| {
        let state = read::cluster(cluster, &values)?;
        finish(
            Restored {
                state,
                predates_devices: opened.0 == 1,
            },
            extra,
            &values,
        )
    });
    restored.map_err(|cause| {
        let message = format!("the saved state makes no sense: {cause}");
        Error::new(ErrorKind::InvalidSave, message)
    })
}

/// Turns a check into an error that says what is wrong.
pub(crate) trait Required<T> {
    fn or_flaw(self, flaw: &str) -> Result<T>;
}

impl<T> Required<T> for Option<T> {
    #[inline]
    fn or_flaw(self, flaw: &str) -> Result<T> {
        self.ok_or_else(|| Error::new(ErrorKind::InvalidSave, flaw))
    }
}

impl Required<()> for bool {
    #[inline]
    fn or_flaw(self, flaw: &str) -> Result<()> {
        self.then_some(()).or_flaw(flaw)
    }
}
