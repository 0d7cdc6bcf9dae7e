//! Each closed enum is matched with no wildcard, so that a new variant or field does not compile.

use std::borrow::Cow;
use std::collections::BTreeMap;

use pontoon::expr::{Field, JsonPath, Operator, Value};
use pontoon::port::config::CompileError;
use pontoon::port::outbox::{Fenced, Persisted};
use pontoon::port::state::{Change, Item, Swap};
use pontoon::port::store::{Retention, StoreError, Stored};
use pontoon::testkit::{Fate, Response, StoreCall, Trip};
use pontoon::{Class, Fault, Outcome, Period, Reach, Timestamp};
use pontoon_core::route::{
    DeliveryMode, Discard, DispatchMode, Durable, OnPermanentFailure, Rule, Selection, StackQueue,
};
use serde_json::value::RawValue;

/// Matches a type against these arms alone, and checks the type of what each arm binds.
macro_rules! closed {
    ($kind:ty { $($arm:pat $(=> $bound:tt: $types:ty)?),* $(,)? }) => {
        const _: fn($kind) = |value| match value {
            $($arm => { $(let _: $types = $bound;)? })*
        };
    };
}

closed!(Reach { Reach::Process, Reach::Machine, Reach::Cluster });
closed!(Value<'_> { Value::Text(text) => text: Cow<'_, str>, Value::Json(json) => json: &RawValue });
closed!(CompileError {
    CompileError::Refused(errors) => errors: Vec<String>,
    CompileError::Unavailable(error) => error: String,
});
closed!(Persisted { Persisted::Written, Persisted::AlreadyThere, Persisted::Superseded });
closed!(Fenced { Fenced::Accepted, Fenced::Refused { mark } => mark: u64 });
closed!(Swap { Swap::Done, Swap::Conflict(found) => found: Option<Item> });
closed!(Change<u8> {
    Change::Keep,
    Change::Put(value) => value: u8,
    Change::PutUntil(value, until) => (value, until): (u8, Timestamp),
    Change::Delete,
});
closed!(StoreError { StoreError::Unavailable(error) => error: String, StoreError::Broken(error) => error: String });
closed!(Stored<u8> {
    Stored::Inline(value) => value: u8,
    Stored::Swapped { bytes, location } => (bytes, location): (usize, String),
});
closed!(Retention { Retention::For(period) => period: Period, Retention::Forever });

closed!(DeliveryMode { DeliveryMode::DirectHold, DeliveryMode::SharedOutbox });
closed!(DispatchMode { DispatchMode::Single, DispatchMode::FanOut });
closed!(Discard { Discard::Dlq, Discard::Drop });
closed!(OnPermanentFailure { OnPermanentFailure::Dlq, OnPermanentFailure::Drop, OnPermanentFailure::Block });
closed!(StackQueue { StackQueue::Ingress, StackQueue::IngressFifo, StackQueue::SampleOut });
closed!(Durable {
    Durable::Standard { prefetch } => prefetch: bool,
    Durable::Shared,
    Durable::LastValue { key } => key: Field,
});
closed!(Selection {
    Selection::All,
    Selection::Static,
    Selection::Rules(rules) => rules: Vec<Rule>,
    Selection::HeaderMap { header, bindings } => (header, bindings): (String, BTreeMap<String, String>),
});

// The open enums may gain variants, and must keep these.
const _: &[Class] = &[Class::Retryable, Class::Deferred, Class::Poison, Class::InvalidForState, Class::Filtered];
const _: &[Outcome] = &[Outcome::Delivered, Outcome::Stored, Outcome::Duplicate];
const _: &[Operator] = {
    use Operator::{Contains, Eq, Exists, Gt, Gte, In, Lt, Lte, Ne, Prefix, Regex};
    &[Eq, Ne, Prefix, Contains, Regex, Gt, Gte, Lt, Lte, Exists, In]
};
const _: &[Fate] = {
    use Fate::{DeadLettered, Deferred, Delivered, Dropped, Duplicate, Filtered, Retried, Stored};
    &[Delivered, Stored, DeadLettered, Filtered, Duplicate, Dropped, Retried, Deferred]
};
const _: &[StoreCall] = &[
    StoreCall::ReadState,
    StoreCall::WriteState,
    StoreCall::Persist,
    StoreCall::ReadOutbox,
    StoreCall::Claim,
    StoreCall::Reschedule,
    StoreCall::Finish,
    StoreCall::PutDeadLetter,
    StoreCall::ReadDeadLetters,
    StoreCall::RemoveDeadLetter,
];
const _: fn(usize, String, JsonPath) -> [Field; 5] =
    |level, name, path| [Field::Id, Field::Subject, Field::SubjectLevel(level), Field::Header(name), Field::Body(path)];
const _: fn(StoreError) -> [Trip; 5] =
    |error| [Trip::Normal, Trip::Refused(error), Trip::ReplyLost, Trip::Repeated, Trip::Hangs];
const _: fn(Period, Fault, Fault) -> [Response; 5] = |Period(delay), failed, lost| {
    [Response::Accept, Response::AcceptAfter(delay), Response::Fail(failed), Response::LoseReply(lost), Response::Hang]
};
