use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorKind, Result};
use crate::proc;
use crate::usage::Usage;

/// A process and all its descendants, for a job that has no cgroup of its own.
///
/// It sums proportional set sizes, in which a page that `n` processes share counts `1/n` for
/// each. Summing resident sizes would count a forked heap once for every child.
///
/// ```
/// # if cfg!(target_os = "linux") {
/// let tree = offerwheel_memory::ProcessTree::new(std::process::id()).measure()?;
/// assert!(tree.usage.total > Some(0));
/// # }
/// # Ok::<(), offerwheel_memory::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ProcessTree {
    pid: u32,
    proc_dir: PathBuf,
}

/// What [`ProcessTree::measure`] found.
///
/// [`ProcessTree`] has an example.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct TreeUsage {
    /// The total, and each of `anon`, `file` and `swap` that the kernel gives for every process.
    pub usage: Usage,
    /// How many processes the sums cover.
    pub processes: usize,
    /// How many more are running but could not be read, such as another user's.
    pub unreadable: usize,
}

impl ProcessTree {
    /// The tree whose root is `pid`.
    pub fn new(pid: u32) -> Self {
        Self {
            pid,
            proc_dir: PathBuf::from("/proc"),
        }
    }

    /// Reads `dir` in place of `/proc`, such as the host's as mounted in a container.
    #[must_use]
    pub fn proc_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.proc_dir = dir.into();
        self
    }

    /// Measures the tree as it is now. A process that exits meanwhile is left out.
    ///
    /// This lists every process, and has the kernel walk the page tables of those in the tree.
    ///
    /// # Errors
    /// If the root does not exist or cannot be read, and outside Linux.
    pub fn measure(&self) -> Result<TreeUsage> {
        let mut children = HashMap::<u32, Vec<u32>>::new();
        let mut root_exists = false;
        for (pid, parent) in proc::parents(&self.proc_dir)? {
            if pid == self.pid {
                // The root is not listed as anyone's child, so a reused process id cannot make a
                // loop.
                root_exists = true;
            } else {
                children.entry(parent).or_default().push(pid);
            }
        }
        if !root_exists {
            let message = format!("there is no process {}", self.pid);
            return Err(Error::new(ErrorKind::NotFound, message));
        }

        let dir_of = |pid: u32| self.proc_dir.join(pid.to_string());
        let mut found = Vec::new();
        let mut borrowers = 0;
        let mut unreadable = 0;
        let mut pending = vec![(self.pid, None)];
        while let Some((pid, parent)) = pending.pop() {
            let its_children = children.remove(&pid).unwrap_or_default();
            pending.extend(its_children.into_iter().map(|child| (child, Some(pid))));
            if parent.is_some_and(|parent| proc::share_memory([&dir_of(parent), &dir_of(pid)])) {
                borrowers += 1;
                continue;
            }
            match proc::usage(&dir_of(pid)) {
                Ok(usage) => found.extend(usage),
                Err(error) if pid == self.pid => return Err(error),
                Err(_) => unreadable += 1,
            }
        }
        let processes = found.len() + borrowers;
        let usage = found.into_iter().reduce(sum).unwrap_or_default();
        Ok(TreeUsage {
            usage,
            processes,
            unreadable,
        })
    }
}

/// The proportional set size of the calling process alone.
///
/// ```
/// # if cfg!(target_os = "linux") {
/// assert!(offerwheel_memory::own_usage()?.total > Some(0));
/// # }
/// # Ok::<(), offerwheel_memory::Error>(())
/// ```
///
/// # Errors
/// If `/proc` cannot be read, and outside Linux.
pub fn own_usage() -> Result<Usage> {
    proc::usage(Path::new("/proc/self"))?
        .ok_or_else(|| Error::new(ErrorKind::NotFound, "/proc/self shows no memory maps"))
}

/// Adds two usages. A part that is unknown for either is unknown in the sum.
fn sum(a: Usage, b: Usage) -> Usage {
    let add = |a: Option<u64>, b: Option<u64>| Some(a?.saturating_add(b?));
    Usage {
        total: add(a.total, b.total),
        anon: add(a.anon, b.anon),
        file: add(a.file, b.file),
        swap: add(a.swap, b.swap),
        ..Usage::default()
    }
}
