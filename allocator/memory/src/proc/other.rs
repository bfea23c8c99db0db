//! The answers of a target that has no Linux `/proc`.

use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::usage::Usage;

pub(crate) fn parents(_proc_dir: &Path) -> Result<Vec<(u32, u32)>> {
    Err(needs_linux())
}

pub(crate) fn usage(_process_dir: &Path) -> Result<Option<Usage>> {
    Err(needs_linux())
}

pub(crate) fn own_cgroup_dir() -> Result<PathBuf> {
    Err(needs_linux())
}

fn needs_linux() -> Error {
    Error::new(
        ErrorKind::Unavailable,
        "accounting for processes needs Linux's /proc",
    )
}

pub(crate) fn share_memory(_process_dirs: [&Path; 2]) -> bool {
    false
}
