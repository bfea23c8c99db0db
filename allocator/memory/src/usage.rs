/// The memory that a cgroup or some processes use, in bytes.
///
/// A value that the kernel does not give is `None`, never zero.
///
/// [`Cgroup`](crate::Cgroup) has an example.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Usage {
    /// Everything that is charged to it, page cache included.
    pub total: Option<u64>,
    /// Heaps, stacks and other memory that no file backs.
    pub anon: Option<u64>,
    /// Page cache, including tmpfs and shared memory.
    pub file: Option<u64>,
    /// The part of the page cache that is mapped into a process.
    pub mapped_file: Option<u64>,
    /// Memory that cannot be reclaimed, such as locked pages.
    pub unevictable: Option<u64>,
    /// Memory that is swapped out. It is not part of the total.
    pub swap: Option<u64>,
    /// The cgroup's own hard limit. Also `None` where there is no limit.
    pub limit: Option<u64>,
    /// The total less the inactive page cache, which the kernel drops first. Size a job by this.
    pub working_set: Option<u64>,
}

impl Usage {
    /// The values that are present, each under its name in reports, such as `mem_total_bytes`.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        [
            ("mem_total_bytes", self.total),
            ("mem_anon_bytes", self.anon),
            ("mem_file_bytes", self.file),
            ("mem_mapped_file_bytes", self.mapped_file),
            ("mem_unevictable_bytes", self.unevictable),
            ("mem_swap_bytes", self.swap),
            ("mem_limit_bytes", self.limit),
            ("mem_working_set_bytes", self.working_set),
        ]
        .into_iter()
        .filter_map(|(name, bytes)| Some((name, bytes?)))
    }
}
