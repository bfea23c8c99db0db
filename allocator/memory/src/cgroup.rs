use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::proc;
use crate::usage::Usage;

/// The kernel's longest file here, `memory.stat`, is a few kilobytes.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A memory cgroup. It is only ever read.
///
/// ```
/// use offerwheel_memory::{Cgroup, CgroupVersion};
///
/// // A copy of a cgroup's files reads as the real ones do.
/// let dir = tempfile::tempdir()?;
/// std::fs::write(dir.path().join("memory.current"), "1000\n")?;
/// std::fs::write(dir.path().join("memory.stat"), "anon 600\ninactive_file 300\n")?;
///
/// let cgroup = Cgroup::open(dir.path())?;
/// assert_eq!(cgroup.version(), CgroupVersion::V2);
/// let usage = cgroup.usage()?;
/// assert_eq!(usage.working_set, Some(700));
/// assert_eq!(usage.limit, None);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cgroup {
    dir: PathBuf,
    version: CgroupVersion,
}

/// Which of the kernel's two interfaces a [`Cgroup`] has.
///
/// [`Cgroup`] has an example.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CgroupVersion {
    /// A hierarchy for each controller.
    V1,
    /// The unified hierarchy.
    V2,
}

impl Cgroup {
    /// Opens the cgroup in `dir`, or a copy of its files, and tells its version from them.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if `dir` has none of a memory controller's files.
    pub fn open(dir: impl Into<PathBuf>) -> Result<Self> {
        let dir = dir.into();
        fs::read_dir(&dir).map_err(|cause| Error::reading(&dir, &cause))?;
        let has = |file| dir.join(file).exists();
        let version = if has(V2.total) || has(V2.limit) {
            CgroupVersion::V2
        } else if has(V1.total) || has(V1.limit) {
            CgroupVersion::V1
        } else {
            version_from_stat(&dir)?
        };
        Ok(Self { dir, version })
    }

    /// The memory cgroup of the calling process.
    ///
    /// # Errors
    /// [`ErrorKind::NotFound`] if no mount shows it, and [`ErrorKind::Unavailable`] outside Linux.
    pub fn current() -> Result<Self> {
        Self::open(proc::own_cgroup_dir()?)
    }

    /// Its directory.
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Its version.
    pub fn version(&self) -> CgroupVersion {
        self.version
    }

    /// Reads what it uses now, with its child groups. A missing file or key gives `None`.
    ///
    /// # Errors
    /// If a file is there but is unreadable or malformed.
    pub fn usage(&self) -> Result<Usage> {
        let names = match self.version {
            CgroupVersion::V1 => &V1,
            CgroupVersion::V2 => &V2,
        };
        let stat = Stat::read(&self.dir)?;
        let anon = stat.get(names.anon)?;
        let file = stat.get(names.file)?;
        // The root cgroup has no counter of its total. runc reports this same sum for it.
        let total = (self.counter(names.total)?).or_else(|| anon?.checked_add(file?));
        let inactive_file = stat.get(names.inactive_file)?;
        Ok(Usage {
            total,
            anon,
            file,
            mapped_file: stat.get(names.mapped_file)?,
            unevictable: stat.get(names.unevictable)?,
            swap: match self.version {
                CgroupVersion::V1 => stat.get("total_swap")?,
                CgroupVersion::V2 => self.counter("memory.swap.current")?,
            },
            limit: self.limit(names.limit)?,
            // The two files are not read at one instant, so the part can exceed the whole.
            working_set: total
                .zip(inactive_file)
                .map(|(all, idle)| all.saturating_sub(idle)),
        })
    }

    fn counter(&self, file: &str) -> Result<Option<u64>> {
        let path = self.dir.join(file);
        read_if_present(&path)?
            .map(|text| parse_bytes(&text, &path, 1))
            .transpose()
    }

    fn limit(&self, file: &str) -> Result<Option<u64>> {
        let path = self.dir.join(file);
        match read_if_present(&path)? {
            Some(text) if text.trim() != "max" => {
                Ok(Some(parse_bytes(&text, &path, 1)?).filter(|&bytes| !is_unlimited(bytes)))
            }
            _ => Ok(None),
        }
    }
}

/// What one version calls things: two files, then keys of `memory.stat`.
struct Names {
    total: &'static str,
    limit: &'static str,
    anon: &'static str,
    file: &'static str,
    mapped_file: &'static str,
    unevictable: &'static str,
    inactive_file: &'static str,
}

/// The keys without `total_` leave out child groups.
const V1: Names = Names {
    total: "memory.usage_in_bytes",
    limit: "memory.limit_in_bytes",
    anon: "total_rss",
    file: "total_cache",
    mapped_file: "total_mapped_file",
    unevictable: "total_unevictable",
    inactive_file: "total_inactive_file",
};

const V2: Names = Names {
    total: "memory.current",
    limit: "memory.max",
    anon: "anon",
    file: "file",
    mapped_file: "file_mapped",
    unevictable: "unevictable",
    inactive_file: "inactive_file",
};

/// The text of `memory.stat`, empty if the file is missing.
struct Stat {
    path: PathBuf,
    text: String,
}

impl Stat {
    fn read(dir: &Path) -> Result<Self> {
        let path = dir.join("memory.stat");
        let text = read_if_present(&path)?.unwrap_or_default();
        Ok(Self { path, text })
    }

    fn get(&self, key: &str) -> Result<Option<u64>> {
        (self.text.lines().map(str::trim).zip(1..))
            .map(|(line, number)| (line.split_once([' ', '\t']).unwrap_or((line, "")), number))
            .find(|((name, _), _)| *name == key)
            .map(|((_, value), number)| parse_bytes(value, &self.path, number))
            .transpose()
    }
}

/// Version 1 writes "no limit" as its largest counter, which is in whole pages of any size.
fn is_unlimited(bytes: u64) -> bool {
    const MOST_PAGES_IN_32_BITS: u64 = i32::MAX as u64;
    bytes >= 1 << 62 || (12..=18).any(|page_bits| bytes == MOST_PAGES_IN_32_BITS << page_bits)
}

/// The root of the unified hierarchy has statistics but no counters.
fn version_from_stat(dir: &Path) -> Result<CgroupVersion> {
    let stat = Stat::read(dir)?;
    for (version, names) in [(CgroupVersion::V2, V2), (CgroupVersion::V1, V1)] {
        if stat.get(names.anon)?.or(stat.get(names.file)?).is_some() {
            return Ok(version);
        }
    }
    let message = format!(
        "{} is not a memory cgroup: it has neither {} (v2) nor {} (v1)",
        dir.display(),
        V2.total,
        V1.total
    );
    Err(Error::new(ErrorKind::NotFound, message))
}

fn read_if_present(path: &Path) -> Result<Option<String>> {
    match File::open(path).and_then(|file| io::read_to_string(file.take(MAX_FILE_BYTES + 1))) {
        Ok(text) if text.len() as u64 > MAX_FILE_BYTES => {
            let message = format!("{} is too long for a cgroup's file", path.display());
            Err(Error::new(ErrorKind::Malformed, message))
        }
        Ok(text) => Ok(Some(text)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::reading(path, &cause)),
    }
}

fn parse_bytes(text: &str, path: &Path, line: usize) -> Result<u64> {
    let text = text.trim();
    text.parse().map_err(|_| {
        let found: String = text.chars().take(40).collect();
        let path = path.display();
        let message = format!("{path}, line {line}: expected a number of bytes, found {found:?}");
        Error::new(ErrorKind::Malformed, message)
    })
}
