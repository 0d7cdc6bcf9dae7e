//! Why a message did not go through, sorted by what happens to it next.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::text::shorten;

/// For the detail and for the reply. It keeps a dead letter's description within one item.
const MAX_DETAIL_BYTES: usize = 1024;

/// What the bridge does about a [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Class {
    /// Back off and spend an attempt. Unknown errors and set-up faults belong here.
    Retryable,
    /// Wait, and spend no attempt.
    Deferred,
    /// The message itself is wrong: dead-letter it at once.
    Poison,
    /// The message is sound but cannot apply now or later: dead-letter it at once.
    InvalidForState,
    /// The route does not want the message: acknowledge it.
    Filtered,
}

/// A short snake_case word that dead letters are grouped and filtered by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Reason(Cow<'static, str>);

macro_rules! reasons {
    ($($name:ident = $word:literal: $meaning:literal,)*) => {
        impl Reason {
            $(#[doc = $meaning] pub const $name: Self = Self::new($word);)*

            /// Every built-in reason with its meaning. A test holds the manual to this list.
            pub const BUILT_IN: &[(&str, &str)] = &[$(($word, $meaning)),*];
        }
    };
}

reasons! {
    RETRIES_EXHAUSTED = "retries_exhausted": "It failed `max_replay_attempts` times over at least `replay_budget`.",
    REJECTED = "rejected": "The destination refused this message.",
    TOO_LARGE = "too_large": "It is larger than the destination or a processor allows.",
    INVALID_BODY = "invalid_body": "The destination cannot carry this body.",
    INVALID_HEADER = "invalid_header": "The destination cannot carry these headers.",
    INVALID_ADDRESS = "invalid_address": "A value for the address is missing or would change its shape.",
    NO_MATCH = "no_match": "The resolver chose no binding.",
    MISSING_KEY = "missing_key": "A field that is used as a key is absent.",
    TRANSFORM_FAILED = "transform_failed": "A mapping could not be applied, or a jq program raised an error.",
    VALIDATION_FAILED = "validation_failed": "`validate` or `enrich` found a field missing or the body empty.",
    SCHEMA_VIOLATION = "schema_violation": "The body does not fit the schema.",
    NOT_FOUND = "not_found": "A `lookup` found nothing for its key.",
    TENANT_REFUSED = "tenant_refused": "The tenant is missing, unknown or inactive.",
    UNWRAP_FAILED = "unwrap_failed": "It is not the wrapper or pointer that the receiver expects.",
    UNREADABLE = "unreadable": "The record was malformed; the dead letter's body is the raw record.",
    INVALID_JSON = "invalid_json": "A step needed a field of the body, which is damaged JSON or is not JSON.",
    INCOMPARABLE = "incomparable": "It would have been filtered out on a value that cannot be compared with the threshold.",
    TOO_COSTLY = "too_costly": "Reading it takes more work or memory than one message may have.",
    FILTERED = "filtered": "A filter or a durable's `match` left it out.",
    EXPIRED = "expired": "It outlived `message_ttl`.",
    MAX_HOPS = "max_hops": "It has crossed `max_hops` bridges, so it is probably in a loop.",
    PANICKED = "panicked": "A processor or sender panicked on it.",
    SOURCE_EXPIRING = "source_expiring": "The source queue would have deleted it before its next try.",
    RECEIVE_LIMIT = "receive_limit": "It used up its queue's `maxReceiveCount`.",
    RULE_FAILED = "rule_failed": "An IoT topic rule could not put it on the MQTT queue.",
    ROUTE_REMOVED = "route_removed": "Its route left the config while it waited in the outbox.",
    BINDING_REMOVED = "binding_removed": "Its binding or subscriber left the config while it waited in the outbox.",
    UNAVAILABLE = "unavailable": "The destination failed or could not be reached.",
    FUNCTION_FAILED = "function_failed": "A Lambda function raised an error, or crashed.",
    THROTTLED = "throttled": "The destination asked for less traffic.",
    MISCONFIGURED = "misconfigured": "The destination does not exist, or permission is missing.",
    TIMED_OUT = "timed_out": "A send, a look-up or a processor did not finish in time.",
    NO_ROUTE = "no_route": "No route reads its source, or no receiver of its session takes its topic.",
    NO_CONFIG = "no_config": "There is no usable config.",
    CONFIG_CHANGING = "config_changing": "Its key waits for a change of layout to finish.",
    PAUSED = "paused": "Its route or binding is paused.",
    DEADLINE = "deadline": "The invocation ran out of time.",
    KEY_BLOCKED = "key_blocked": "An earlier message of its key is held, or it blocks its key by policy.",
    OUTBOX_FULL = "outbox_full": "The outbox is at `max_outbox_depth`.",
    RATE_LIMITED = "rate_limited": "A rate limit, or a ceiling on messages in flight, has no room.",
    CIRCUIT_OPEN = "circuit_open": "A circuit breaker is open, or its address is down.",
    IN_PROGRESS = "in_progress": "Another copy of it is being delivered.",
    STORE_UNAVAILABLE = "store_unavailable": "One of the bridge's stores failed.",
    STORE_BROKEN = "store_broken": "One of the bridge's stores is full, corrupt, read-only or missing.",
}

impl Reason {
    pub const fn new(word: &'static str) -> Self {
        Self(Cow::Borrowed(word))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A classified failure of one message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}: {detail}")]
#[non_exhaustive]
pub struct Fault {
    pub class: Class,
    pub reason: Reason,
    /// For the operator. It is logged, so it names fields and never quotes a body or a secret.
    pub detail: Box<str>,
    /// The earliest that another try can help.
    pub retry_after: Option<Duration>,
    /// The processor that raised it. The chain fills this in.
    pub processor: Option<Box<str>>,
    /// The binding that it happened at. The dispatcher fills this in.
    pub binding: Option<Box<str>>,
    /// The start of the destination's own answer. It may quote the message, so it goes only into a dead letter.
    pub(crate) reply: Option<Box<str>>,
    pub(crate) placed: bool,
    /// The message may only have been unreadable, though `reason` names something else.
    pub(crate) in_doubt: bool,
}

impl Fault {
    pub fn new(class: Class, reason: Reason, detail: impl fmt::Display) -> Self {
        let detail = shorten(&detail.to_string(), MAX_DETAIL_BYTES).into();
        Self {
            class,
            reason,
            detail,
            retry_after: None,
            processor: None,
            binding: None,
            reply: None,
            placed: false,
            in_doubt: false,
        }
    }

    pub fn retryable(reason: Reason, detail: impl fmt::Display) -> Self {
        Self::new(Class::Retryable, reason, detail)
    }

    pub fn deferred(reason: Reason, detail: impl fmt::Display) -> Self {
        Self::new(Class::Deferred, reason, detail)
    }

    pub fn poison(reason: Reason, detail: impl fmt::Display) -> Self {
        Self::new(Class::Poison, reason, detail)
    }

    pub fn invalid_for_state(reason: Reason, detail: impl fmt::Display) -> Self {
        Self::new(Class::InvalidForState, reason, detail)
    }

    pub fn filtered(detail: impl fmt::Display) -> Self {
        Self::new(Class::Filtered, Reason::FILTERED, detail)
    }

    /// Whether the fault may be due to a message that could not be read. No policy may discard such a message.
    pub fn is_unread(&self) -> bool {
        const UNREAD: [Reason; 4] =
            [Reason::INVALID_JSON, Reason::INCOMPARABLE, Reason::TOO_COSTLY, Reason::UNREADABLE];
        self.in_doubt || UNREAD.contains(&self.reason)
    }

    #[must_use]
    pub fn retry_after(mut self, wait: Duration) -> Self {
        self.retry_after = Some(wait);
        self
    }

    #[must_use]
    pub fn at_binding(mut self, binding: &str) -> Self {
        self.binding = Some(binding.into());
        self
    }

    /// Keeps the start of what the destination answered, for the dead letter. It must hold no secret.
    #[must_use]
    pub fn with_reply(self, reply: &str) -> Self {
        let reply = Some(reply.trim()).filter(|reply| !reply.is_empty());
        Self { reply: reply.map(|reply| shorten(reply, MAX_DETAIL_BYTES).into()), ..self }
    }

    /// The detail, and the destination's reply if it was kept. This is for a dead letter, and is never logged.
    pub fn detail_with_reply(&self) -> String {
        match &self.reply {
            Some(reply) => format!("{}; the reply: {reply}", self.detail),
            None => self.detail.to_string(),
        }
    }

    /// Adds `more` to its detail, unless that says it already.
    pub(crate) fn and(self, more: &str) -> Self {
        if self.detail.contains(more) {
            return self;
        }
        Self { detail: shorten(&format!("{}; {more}", self.detail), MAX_DETAIL_BYTES).into(), ..self }
    }

    /// Gives the fault another class and reason. The old reason moves into the detail, and the processor and the
    /// binding are kept, so the fault still says where and why it began.
    #[must_use]
    pub fn escalate(self, class: Class, reason: Reason) -> Self {
        let Self { detail, .. } = Self::new(class, reason.clone(), &self);
        Self { class, reason, detail, ..self }
    }
}
