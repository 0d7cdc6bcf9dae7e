//! AWS's errors, sorted by what should happen to the message.
//!
//! Only a code that is known to blame the message is poison. Everything else keeps it.

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use pontoon_core::access::Presence;
use pontoon_core::text::with_causes;
use pontoon_core::{Class, Fault, Reason};

/// A call that failed as a whole. `action` is its IAM name, which is what an operator searches for.
pub(crate) fn of_call<E>(action: &str, error: &SdkError<E, HttpResponse>) -> Fault
where
    E: ProvideErrorMetadata + std::error::Error + 'static,
{
    // A role could not be assumed, which the SDK reports as a failure to send.
    if let Some(fault) = cause::<Fault>(error) {
        return fault.clone();
    }
    let reason = match error {
        SdkError::ServiceError(refusal) => {
            return of_reply(action, Some(refusal.raw().status().as_u16()), error.code(), error.message());
        }
        SdkError::TimeoutError(_) => Reason::TIMED_OUT,
        SdkError::ConstructionFailure(_) => Reason::MISCONFIGURED,
        _ => Reason::UNAVAILABLE,
    };
    Fault::retryable(reason, format!("{action}: {}", with_causes(error)))
}

/// The first of `error`'s causes that is a `T`.
pub(crate) fn cause<'e, T: std::error::Error + 'static>(error: &'e (dyn std::error::Error + 'static)) -> Option<&'e T> {
    std::iter::successors(Some(error), |error| (*error).source()).find_map(|cause| cause.downcast_ref())
}

/// A refusal, of a call or (with no `status`) of one entry in it.
pub(crate) fn of_reply(action: &str, status: Option<u16>, code: Option<&str>, message: Option<&str>) -> Fault {
    let (class, reason) = classify(status, code.unwrap_or_default(), message.unwrap_or_default());
    let status = status.map(|status| format!("HTTP {status}"));
    let said: Vec<_> = [Some(action), code.or(status.as_deref()), message].into_iter().flatten().collect();
    Fault::new(class, reason, said.join(": "))
}

/// For a call that carries nothing of the message, so that the message cannot be to blame.
pub(crate) fn blameless(fault: Fault) -> Fault {
    if fault.class == Class::Poison { Fault::retryable(Reason::MISCONFIGURED, fault.detail) } else { fault }
}

/// What the result of a call that describes a resource says about that resource.
pub(crate) fn presence<T>(action: &str, described: Result<T, pontoon_signed::Error>) -> Presence {
    match described {
        Ok(_) => Presence::Found,
        Err(error) if error.code().is_some_and(|code| MISSING_CODES.iter().any(|word| code.contains(word))) => {
            Presence::Missing
        }
        Err(error) => Presence::Unknown(of_call(action, &error).detail.into()),
    }
}

fn classify(status: Option<u16>, code: &str, message: &str) -> (Class, Reason) {
    let code = code.trim_start_matches("AWS.SimpleQueueService.").trim_end_matches("Exception");
    let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
    let has = |words: &[&str]| words.iter().any(|word| code.contains(word));
    match (code, status) {
        _ if has(THROTTLING_CODES) => (Class::Retryable, Reason::THROTTLED),
        // Firehose has no code of its own for a stream's limits.
        ("ServiceUnavailable", _) if says(&["Slow down"]) => (Class::Retryable, Reason::THROTTLED),
        (_, Some(429)) => (Class::Retryable, Reason::THROTTLED),
        (_, Some(500..)) => (Class::Retryable, Reason::UNAVAILABLE),
        ("BatchRequestTooLong" | "RequestEntityTooLarge" | "RequestTooLarge", _) | (_, Some(413)) => {
            (Class::Poison, Reason::TOO_LARGE)
        }
        ("InvalidMessageContents" | "MalformedDetail", _) => (Class::Poison, Reason::INVALID_BODY),
        ("InvalidExecutionInput" | "InvalidRequestContent", _) => (Class::Poison, Reason::REJECTED),
        (
            "InvalidParameter"
            | "InvalidParameterValue"
            | "ParameterValueInvalid"
            | "MissingParameter"
            | "InvalidArgument"
            | "InvalidRequest"
            | "Validation",
            _,
        ) => {
            // These codes serve for a bad destination as well as a bad message.
            if says(DESTINATION_WORDS) {
                (Class::Retryable, Reason::MISCONFIGURED)
            } else if says(&["must be shorter than", "too long"]) {
                (Class::Poison, Reason::TOO_LARGE)
            } else {
                (Class::Poison, Reason::REJECTED)
            }
        }
        (_, Some(301 | 401 | 403..=405)) => (Class::Retryable, Reason::MISCONFIGURED),
        _ if has(SET_UP_CODES) || has(MISSING_CODES) => (Class::Retryable, Reason::MISCONFIGURED),
        _ => (Class::Retryable, Reason::UNAVAILABLE),
    }
}

/// Parts of the codes that ask for less traffic.
const THROTTLING_CODES: &[&str] = &["LimitExceeded", "SlowDown", "Throttl", "ThroughputExceeded", "TooManyRequests"];

/// What a refusal says if it is about the destination.
const DESTINATION_WORDS: &[&str] = &[
    "EventBusName",
    "QueueUrl",
    "StreamARN",
    "StreamName",
    "Topic Name",
    "TopicArn",
    "delivery stream type",
    "eventBusName",
    "streamARN",
    "streamName",
];

const MISSING_CODES: &[&str] = &["DoesNotExist", "NoSuch", "NonExistent", "NotFound"];

/// Parts of the codes that mean a permission, a key or a destination that cannot be used.
const SET_UP_CODES: &[&str] = &[
    "AccessDenied",
    "Authoriz",
    "ExpiredToken",
    "InvalidAddress",
    "InvalidArn",
    "InvalidClientTokenId",
    "InvalidKeyId",
    "InvalidSecurity",
    "InvalidSource",
    "KMS",
    "Kms",
    "RegionDisabled",
    "StateMachineDeleting",
    "Unauthorized",
    "UnrecognizedClient",
    "UnsupportedOperation",
];
