//! Bounds on a config, so that a mistake costs a quick refusal and not a cold start's memory.

/// All route documents together.
pub(crate) const MAX_CONFIG_BYTES: usize = 4 << 20;
/// What aliases may add to that, counting each value as its text plus [`VALUE_BYTES`].
pub(crate) const MAX_ALIASED_BYTES: usize = 4 << 20;
pub(crate) const VALUE_BYTES: usize = 16;
/// Lists and maps inside one another, aliases included.
pub(crate) const MAX_NESTING: usize = 64;
/// What variables may add, counted in the same way.
pub(crate) const MAX_FILLED_BYTES: usize = 4 << 20;
/// Defaults that use one another.
pub(crate) const MAX_DEFAULT_DEPTH: usize = 16;

pub(crate) const MAX_ID_BYTES: usize = 100;
pub(crate) const MAX_BINDINGS: usize = 100;
pub(crate) const MAX_SUBSCRIBERS: usize = 100;
/// Over all `shared_outbox` routes, counting each last-value subscriber as one more. Every copy keeps their list in memory.
pub(crate) const MAX_DURABLES: usize = 50_000;
/// Each filter is an IoT rule, of which an account has 1,000.
pub(crate) const MAX_TOPICS: usize = 100;
/// Each message of a session is compared with each of them.
pub(crate) const MAX_SESSION_FILTERS: usize = 250;
/// Each `gzip` can expand a body to 16 MiB.
pub(crate) const MAX_UNWRAPS: usize = 8;
/// Each processor is a level of recursion for every message.
pub(crate) const MAX_PROCESSORS: usize = 64;
pub(crate) const MAX_PARTITIONS: u32 = 256;
/// Each is read from every message, and adds to the index.
pub(crate) const MAX_ARCHIVE_KEYS: usize = 10;

/// Past this many, faults are neither listed nor searched for a likely cause.
pub(crate) const MAX_FAULTS: usize = 200;
/// Pairs of characters that all searches for a misspelt name may compare.
pub(crate) const MAX_HINT_WORK: usize = 20_000_000;
