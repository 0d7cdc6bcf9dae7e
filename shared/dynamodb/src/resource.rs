//! What every call shares: a time limit, backoff, and the sorting of errors.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::text::with_causes;

use crate::clients::Clients;

/// How often to go again after something that the SDK does not retry.
pub(crate) const MAX_ROUNDS: u32 = 8;
const FIRST_PAUSE: Duration = Duration::from_millis(10);

/// Refusals that pass by themselves. Any other means that the table, bucket or policy is wrong.
const PASSING_CODES: &[&str] = &[
    "BadDigest",
    "ExpiredToken",
    "ExpiredTokenException",
    "IncompleteBody",
    "LimitExceededException",
    "OperationAborted",
    "ProvisionedThroughputExceededException",
    "ReplicatedWriteConflictException",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestTimeout",
    "ThrottlingException",
    "TransactionConflictException",
    "TransactionInProgressException",
];

/// A table, a bucket or a queue.
pub(crate) struct Resource {
    pub clients: Arc<Clients>,
    pub name: String,
    kind: &'static str,
    timeout: Duration,
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} {:?}", self.kind, self.name)
    }
}

impl Resource {
    pub fn new(clients: &Arc<Clients>, kind: &'static str, name: &str, spec: &StoreSpec) -> Self {
        Self { clients: clients.clone(), name: name.to_owned(), kind, timeout: spec.operation_timeout.0 }
    }

    /// The SDK's own timeout would not cover reading an object's body.
    pub async fn in_time<T>(&self, call: impl Future<Output = T>) -> Result<T, StoreError> {
        let clock = &self.clients.clock;
        let late = || StoreError::Unavailable(format!("{self} did not answer within {:?}", self.timeout));
        let call = Box::pin(call);
        let in_turn = async {
            let _room = self.clients.calls.acquire().await;
            call.await
        };
        clock.until(clock.now() + self.timeout, in_turn).await.ok_or_else(late)
    }

    pub async fn call<T, E>(&self, call: impl Future<Output = Result<T, SdkError<E>>>) -> Result<T, StoreError>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        self.in_time(call).await?.map_err(|error| self.failed(&error))
    }

    pub fn failed<E>(&self, error: &SdkError<E>) -> StoreError
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let SdkError::ServiceError(reply) = error else {
            return StoreError::Unavailable(format!("{self} could not be reached: {}", with_causes(error)));
        };
        let status = reply.raw().status().as_u16();
        let code = error.code().unwrap_or("no error code");
        // A denial names the missing permission. Other messages can quote what was sent.
        let denial = error.message().filter(|_| code.starts_with("AccessDenied"));
        let detail =
            format!("{self} answered {status} ({code}){}", denial.map_or(String::new(), |it| format!(": {it}")));
        let passes = !matches!(status, 300..500) || matches!(status, 408 | 429) || PASSING_CODES.contains(&code);
        if passes { StoreError::Unavailable(detail) } else { StoreError::Broken(detail) }
    }

    /// Waits before round `round` of a retry loop, longer each time. The first does not wait.
    pub async fn pause(&self, round: u32) {
        if round > 0 {
            self.clients.clock.sleep((FIRST_PAUSE * (1 << round)).mul_f64(self.clients.entropy.fraction())).await;
        }
    }

    /// The error of a retry loop that has used all its rounds.
    pub fn busy(&self) -> StoreError {
        StoreError::Unavailable(format!("{self} was still throttled or contended after {MAX_ROUNDS} tries"))
    }
}
