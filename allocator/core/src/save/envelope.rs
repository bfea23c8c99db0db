//! The header and the checksum. They are the same in every version, so that any release can tell a
//! damaged file from a newer one.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::value::{Result, bail};

const MAGIC: [u8; 10] = *b"offerwheel";
/// The version that this release writes. It reads every one up to this.
const VERSION: u16 = 2;
const HEADER_BYTES: usize = MAGIC.len() + 1 + 2 + 8;
const CHECKSUM_BYTES: usize = 4;

#[derive(Serialize, Deserialize)]
struct Header {
    magic: [u8; MAGIC.len()],
    kind: u8,
    #[serde(with = "postcard::fixint::le")]
    version: u16,
    /// The length of the whole file.
    #[serde(with = "postcard::fixint::le")]
    length: u64,
}

/// What has been saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum SaveKind {
    Allocator = b'A',
    Session = b'S',
}

pub(super) fn seal(kind: SaveKind, body: &impl Serialize) -> Vec<u8> {
    let mut bytes = postcard::to_extend(body, vec![0; HEADER_BYTES])
        .expect("records have no part that postcard cannot write");
    let header = Header {
        magic: MAGIC,
        kind: kind as u8,
        version: VERSION,
        length: (bytes.len() + CHECKSUM_BYTES) as u64,
    };
    postcard::to_slice(&header, &mut bytes[..HEADER_BYTES]).expect("the header has a fixed size");
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes.shrink_to_fit();
    bytes
}

/// Checks a file, and returns the version of its format and the bytes of its records.
pub(super) fn open(kind: SaveKind, bytes: &[u8]) -> Result<(u16, &[u8])> {
    let (
        Header {
            kind: found,
            version,
            ..
        },
        body,
    ) = unwrap(bytes)?;
    if !(1..=VERSION).contains(&version) {
        bail!(
            InvalidSave,
            "the saved state has version {version} of the format, and this release reads up to {VERSION}"
        );
    }
    match [SaveKind::Allocator, SaveKind::Session]
        .into_iter()
        .find(|&known| known as u8 == found)
    {
        Some(found) if found == kind => {}
        Some(found) => bail!(
            InvalidSave,
            "the saved state is that of {found}, not of {kind}"
        ),
        None => bail!(InvalidSave, "the saved state is not that of {kind}"),
    }
    Ok((version, body))
}

pub(super) fn records<'a, T: Deserialize<'a>>(body: &'a [u8]) -> Result<T> {
    match postcard::take_from_bytes(body) {
        Ok((records, [])) => Ok(records),
        Ok(_) => bail!(
            InvalidSave,
            "the saved state has bytes after its last record"
        ),
        Err(cause) => bail!(
            InvalidSave,
            "the saved state has a malformed record: {cause}"
        ),
    }
}

/// The header and the body of a file that is whole.
fn unwrap(bytes: &[u8]) -> Result<(Header, &[u8])> {
    if !bytes.starts_with(&MAGIC) && !MAGIC.starts_with(bytes) {
        bail!(
            InvalidSave,
            "these bytes are not a state that offerwheel saved"
        );
    }
    let found = bytes.len() as u64;
    let parts = bytes.split_last_chunk().and_then(|(checked, checksum)| {
        let (header, body) = postcard::take_from_bytes::<Header>(checked).ok()?;
        Some((header, body, checked, checksum))
    });
    let Some((header, body, checked, checksum)) = parts else {
        bail!(
            InvalidSave,
            "the saved state is cut short: it has only {found} bytes"
        );
    };
    let length = header.length;
    if found < length {
        bail!(
            InvalidSave,
            "the saved state is cut short: it has {found} of {length} bytes"
        );
    }
    if found > length {
        bail!(
            InvalidSave,
            "the saved state is damaged: it has {found} bytes, not {length}"
        );
    }
    if crc32fast::hash(checked) != u32::from_le_bytes(*checksum) {
        bail!(
            InvalidSave,
            "the saved state is damaged: its checksum is wrong"
        );
    }
    Ok((header, body))
}

impl fmt::Display for SaveKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Allocator => "an allocator",
            Self::Session => "a session",
        })
    }
}
