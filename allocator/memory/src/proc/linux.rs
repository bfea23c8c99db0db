//! What Linux's `/proc` says about processes.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::iter;
use std::path::{Path, PathBuf};

use procfs::process::{MountInfo, Process, Stat};
use procfs::{FromRead, ProcError, ProcessCGroup};

use crate::error::{Error, ErrorKind, Result};
use crate::usage::Usage;

/// What reading a file of a zombie or a kernel thread fails with. It is 3 on every architecture.
const ESRCH: i32 = 3;

/// Each process with its parent, less those that exit during the scan.
pub(crate) fn parents(proc_dir: &Path) -> Result<Vec<(u32, u32)>> {
    let entries = fs::read_dir(proc_dir).map_err(|cause| Error::reading(proc_dir, &cause))?;
    let link = |entry: fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = Stat::from_file(entry.path().join("stat")).ok()?;
        Some((pid, stat.ppid.try_into().ok()?))
    };
    Ok(entries.flatten().filter_map(link).collect())
}

/// The proportional sizes of one process, or `None` if it has exited or has no memory of its own.
pub(crate) fn usage(process_dir: &Path) -> Result<Option<Usage>> {
    let mut seen = threads(process_dir).map(|thread| usage_seen_by(&thread));
    seen.find_map(Result::transpose).transpose()
}

/// Whether two processes have one address space, as after `vfork`.
///
/// Asking the kernel takes a system call with no safe wrapper, so the processes' memory counters
/// are compared. There are a dozen, and a `fork` resets some of them, so all are equal only for one
/// address space.
pub(crate) fn share_memory(process_dirs: [&Path; 2]) -> bool {
    let counters = |thread: PathBuf| {
        let status = fs::read(thread.join("status")).ok()?;
        let lines = status.split(|byte| *byte == b'\n');
        let lines = lines.filter(|line| line.starts_with(b"Vm") || line.starts_with(b"Rss"));
        Some(Vec::from_iter(lines).concat()).filter(|counters| !counters.is_empty())
    };
    let [first, second] = process_dirs.map(|dir| threads(dir).find_map(counters));
    first.is_some() && first == second
}

/// The directories of a process's threads, the main one first. The others are needed because it
/// shows no memory once it has exited.
fn threads(process_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let others = iter::once_with(|| fs::read_dir(process_dir.join("task")));
    let others = others.flatten().flatten().flatten();
    iter::once(process_dir.to_owned()).chain(others.map(|entry| entry.path()))
}

fn usage_seen_by(thread_dir: &Path) -> Result<Option<Usage>> {
    // Linux before 4.14 has only the long form, with the same keys for each mapping.
    for file in ["smaps_rollup", "smaps"] {
        let path = thread_dir.join(file);
        match File::open(&path).and_then(sum_mappings) {
            Ok(usage) => return Ok(usage.total.is_some().then_some(usage)),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) if cause.raw_os_error() == Some(ESRCH) => break,
            Err(cause) => return Err(Error::reading(&path, &cause)),
        }
    }
    Ok(None)
}

/// Where the memory cgroup of this process is mounted.
pub(crate) fn own_cgroup_dir() -> Result<PathBuf> {
    let failed = |cause: ProcError| {
        Error::new(
            ErrorKind::Io,
            format!("cannot find the cgroup of this process: {cause}"),
        )
    };
    let process = Process::myself().map_err(failed)?;
    let groups = process.cgroups().map_err(failed)?;
    let mounts = process.mountinfo().map_err(failed)?;
    locate(&groups.0, &mounts.0).ok_or_else(|| {
        Error::new(
            ErrorKind::NotFound,
            "no mount shows the memory cgroup of this process",
        )
    })
}

/// Streams the file, as the long form can be megabytes and its paths need not be UTF-8.
fn sum_mappings(file: File) -> io::Result<Usage> {
    let mut usage = Usage::default();
    for line in BufReader::new(file).split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let (sum, value) = match line.split_once(':') {
            Some(("Pss", value)) => (&mut usage.total, value),
            Some(("Pss_Anon", value)) => (&mut usage.anon, value),
            // A cgroup counts shared memory as page cache too, and so the parts add up.
            Some(("Pss_File" | "Pss_Shmem", value)) => (&mut usage.file, value),
            Some(("SwapPss", value)) => (&mut usage.swap, value),
            _ => continue,
        };
        let kib = value
            .trim()
            .strip_suffix("kB")
            .and_then(|kib| kib.trim().parse::<u64>().ok());
        let kib = kib.ok_or_else(|| {
            io::Error::new(
                io::ErrorKind::InvalidData,
                format!("{line:?} is not a size in kB"),
            )
        })?;
        *sum = Some(sum.unwrap_or(0).saturating_add(kib.saturating_mul(1024)));
    }
    Ok(usage)
}

fn locate(groups: &[ProcessCGroup], mounts: &[MountInfo]) -> Option<PathBuf> {
    // Where both versions are mounted, a controller that is bound to v1 is absent from v2.
    let v1 = groups
        .iter()
        .find(|group| group.controllers.iter().any(|name| name == "memory"));
    let group = v1.or_else(|| groups.iter().find(|group| group.hierarchy == 0))?;
    let shows_hierarchy = |mount: &&MountInfo| match v1 {
        Some(_) => mount.fs_type == "cgroup" && mount.super_options.contains_key("memory"),
        None => mount.fs_type == "cgroup2",
    };
    // A container's mount shows only a subtree, and a later mount hides an earlier one.
    mounts
        .iter()
        .rev()
        .filter(shows_hierarchy)
        .find_map(|mount| {
            let below = Path::new(&group.pathname)
                .strip_prefix(unescape(&mount.root))
                .ok()?;
            let mount_point = unescape(mount.mount_point.to_str()?);
            (!below.starts_with("..")).then(|| Path::new(&mount_point).join(below))
        })
}

/// `mountinfo` writes four characters in octal. The backslash is common in systemd's unit names.
fn unescape(path: &str) -> String {
    [
        ("\\040", " "),
        ("\\011", "\t"),
        ("\\012", "\n"),
        ("\\134", "\\"),
    ]
    .iter()
    .fold(path.to_owned(), |path, (octal, plain)| {
        path.replace(octal, plain)
    })
}

#[cfg(test)]
mod tests {
    use procfs::ProcessCGroups;

    use super::*;

    fn located(groups: &str, mounts: &[&str]) -> Option<PathBuf> {
        let groups = ProcessCGroups::from_read(groups.as_bytes()).unwrap();
        let mounts: Vec<_> = mounts
            .iter()
            .map(|line| MountInfo::from_line(line).unwrap())
            .collect();
        locate(&groups.0, &mounts)
    }

    const UNIFIED: &str = "42 32 0:39 / /cg/unified rw - cgroup2 cgroup2 rw";

    #[test]
    fn a_hybrid_host_keeps_memory_in_version_1() {
        let cpu = "33 32 0:30 / /cg/cpu rw - cgroup cgroup rw,cpu";
        let memory = "36 32 0:33 / /cg/memory rw - cgroup cgroup rw,memory";
        let dir = located(
            "4:memory:/job\n1:cpu:/\n0::/other\n",
            &[memory, cpu, UNIFIED],
        );
        assert_eq!(dir, Some("/cg/memory/job".into()));
    }

    #[test]
    fn a_unified_host_has_one_hierarchy() {
        assert_eq!(
            located("0::/a/b\n", &[UNIFIED]),
            Some("/cg/unified/a/b".into())
        );
    }

    #[test]
    fn a_container_sees_its_own_subtree() {
        let mount = r"36 32 0:33 /pod\134x2d1 /my\040cg rw - cgroup cgroup rw,memory";
        assert_eq!(
            located("4:memory:/pod\\x2d1/app\n", &[mount]),
            Some("/my cg/app".into())
        );
    }

    #[test]
    fn a_group_outside_the_namespace_is_not_found() {
        assert_eq!(located("0::/../other\n", &[UNIFIED]), None);
    }
}
