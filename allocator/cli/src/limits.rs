//! How much `simulate` takes on, and how large the files of `serve` may be.

/// The longest line, and the longest row of a table, in bytes.
pub const MAX_LINE_BYTES: usize = 64 * 1024;

/// The most rows in a trace.
pub const MAX_JOBS: usize = 10_000_000;

/// The most nodes in a cluster, and in a gang.
pub const MAX_NODES: usize = 1_000_000;

/// The most roles that a trace's jobs may fall into.
pub const MAX_ROLES: usize = 100_000;

/// The most scalar resource names in a cluster.
pub const MAX_RESOURCE_NAMES: usize = 32;

/// The most tests in a job's constraints, over every combination of the values that they accept.
pub const MAX_CONSTRAINT_TESTS: usize = 256;

/// The longest duration, in seconds: about 31 years.
pub const MAX_DURATION_SECONDS: u64 = 1_000_000_000;

/// The latest time, in seconds. Unix times in seconds pass, and those in milliseconds do not.
pub const MAX_TIME_SECONDS: u64 = 100_000_000_000;

/// The most lines above a table's header, not counting blank lines and `;` comments.
pub const MAX_TITLE_LINES: usize = 100;

/// The most lines of comments and settings above the first node of a `slurm.conf`.
pub const MAX_SETTING_LINES: u64 = 100_000;

/// The most separators inside the cells of one row of `sacct`.
pub const MAX_STRAY_SEPARATORS: usize = 64;

/// The most policies that one run compares with its own.
pub const MAX_COMPARED: usize = 16;

/// The largest policy file, in bytes.
pub const MAX_POLICY_BYTES: usize = 16 << 20;

/// The largest file of tokens, in bytes.
pub const MAX_TOKENS_FILE_BYTES: usize = 16 << 20;

/// The most requests that one role has open at a time. The rest wait for a place.
pub const MAX_OPEN_REQUESTS: usize = 256;
