//! What SQS's batch calls share in the SDK.

use aws_sdk_sqs::error::BuildError;
use pontoon_core::{Fault, Reason};

/// The results in a reply. Each call has a reply type of its own, and they differ in name only.
macro_rules! entry_results {
    ($reply:expr) => {{
        let accepted = $reply.successful().iter().map(|entry| EntryResult::accepted(entry.id()));
        let refused =
            $reply.failed().iter().map(|entry| EntryResult::refused(entry.id(), entry.code(), entry.message()));
        accepted.chain(refused).collect()
    }};
}
pub(super) use entry_results;

/// The SDK's builders check that required fields are set, which this crate always does.
pub(super) fn unbuildable(error: BuildError) -> Fault {
    Fault::retryable(Reason::UNAVAILABLE, format!("the request could not be built: {error}"))
}
