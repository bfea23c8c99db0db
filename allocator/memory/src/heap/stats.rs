/// jemalloc's totals, in bytes.
///
/// The [module's documentation](crate::heap) has an example.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Allocated and not yet freed, threads' caches included. A leak makes this grow.
    pub allocated: u64,
    /// In pages that hold an allocation. The excess over `allocated` is fragmentation.
    pub active: u64,
    /// Used for jemalloc's own bookkeeping.
    pub metadata: u64,
    /// In physical memory at most: active pages, metadata, and free pages not yet given back.
    pub resident: u64,
    /// Mapped for active extents.
    pub mapped: u64,
    /// Address space kept for reuse, whose pages were given back.
    pub retained: u64,
}

impl Stats {
    /// Each total under the name of its field.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        [
            ("allocated", self.allocated),
            ("active", self.active),
            ("metadata", self.metadata),
            ("resident", self.resident),
            ("mapped", self.mapped),
            ("retained", self.retained),
        ]
        .into_iter()
    }
}
