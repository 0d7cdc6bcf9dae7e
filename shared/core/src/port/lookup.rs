//! What the `lookup` processor calls.

use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::FutureExt;
use futures::future::BoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::access::{Grant, Presence};
use crate::envelope::Envelope;
use crate::extension::{Setup, SetupError};
use crate::fault::{Fault, Reason};
use crate::route::Stack;

/// The most that an answer may hold.
pub const MAX_ANSWER_BYTES: usize = 1024 * 1024;

/// A kind of service that can be asked. It is one key of the processor's options, such as `http`.
#[async_trait]
pub trait OriginType: Send + Sync + 'static {
    type Options: DeserializeOwned + JsonSchema + Send;

    /// Called once for each config load, offline checks included: connect on the first call.
    async fn build(&self, options: Self::Options, setup: Setup<'_>) -> Result<Arc<dyn Origin>, SetupError>;

    /// As [`ProcessorType::probe`](crate::extension::ProcessorType::probe).
    async fn probe(&self, _resource: &Grant, _stack: &Stack) -> Option<Presence> {
        None
    }
}

/// One configured endpoint, function or table.
pub trait Origin: Send + Sync {
    /// What to ask about `envelope`. Does no I/O. If the message lacks a field, the fault's reason is `missing_key`.
    fn question(&self, envelope: &Envelope) -> Result<Question<'_>, Fault>;

    /// What the functions need from IAM to ask it.
    fn grants(&self) -> Vec<Grant> {
        Vec::new()
    }

    /// The names of the secrets that it reads.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}

/// A call that has not been made yet. Questions with the same `key` and `content` share one call.
#[non_exhaustive]
pub struct Question<'a> {
    /// What is asked for, as a test case names it.
    pub key: String,
    /// All else of the message that the call carries.
    pub content: Vec<Bytes>,
    /// Its faults are classified as a send's are. The caller sets the timeout.
    pub call: BoxFuture<'a, Result<Answer, Fault>>,
}

impl<'a> Question<'a> {
    pub fn new(key: String, call: impl Future<Output = Result<Answer, Fault>> + Send + 'a) -> Self {
        Self { key, content: Vec::new(), call: call.boxed() }
    }
}

/// How a call ended, if it did not fail.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// It should be JSON, which the processor checks.
    Found(Bytes),
    Missing,
    /// A preview has made no call, and has no answer to give. The message goes on as it is.
    NotAsked,
}

/// Stands in for every [`Origin`] in a test or a preview.
#[async_trait]
pub trait Answers: Send + Sync {
    /// `processor` is the id of the one that asks, and `key` is its [`Question::key`].
    async fn answer(&self, processor: &str, key: &str) -> Result<Answer, Fault>;
}

/// The fault for an answer of over [`MAX_ANSWER_BYTES`].
pub fn answer_too_large() -> Fault {
    Fault::poison(Reason::TOO_LARGE, format_args!("the answer has over {MAX_ANSWER_BYTES} bytes"))
}
