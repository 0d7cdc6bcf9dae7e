//! `lookup`: asks an endpoint, a function or a table about the message, and puts the answer in its body.

mod cache;

use std::sync::Arc;
use std::time::Duration;

use pontoon_core::access::{Grant, Presence};
use pontoon_core::digest::digest;
use pontoon_core::expr::{describe_damage, parse_body, without_bom};
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::lookup::{Answer, Answers, MAX_ANSWER_BYTES, Origin, OriginType, Question, answer_too_large};
use pontoon_core::route::Stack;
use pontoon_core::{Context, Envelope, Fault, Next, Outcome, Period, Processor, Reason, async_trait};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::{Semaphore, SemaphorePermit};

use self::cache::{Cache, Shelf};
use crate::options::duration;
use crate::transform::BodyTarget;

/// "Not there" is kept for this long at most, since what is missing may be about to be written.
const MAX_MISS_LIFETIME: Duration = Duration::from_secs(10);
/// An answer of this size or more takes a share of the memory for bodies, since every message gets a copy of it.
const LARGE_ANSWER_BYTES: usize = 64 << 10;
/// For one processor at once. An answer's size is not known until it has come, so this is what bounds their memory.
const MAX_CALLS: usize = 50;

/// The `lookup` processor, on the types of its three origins.
pub struct LookupType<H, L, D> {
    http: H,
    lambda: L,
    dynamodb: D,
    cache: Arc<Cache>,
}

impl<H, L, D> LookupType<H, L, D> {
    pub fn new(http: H, lambda: L, dynamodb: D) -> Self {
        Self { http, lambda, dynamodb, cache: Arc::default() }
    }
}

/// Give exactly one of `http`, `lambda` and `dynamodb`.
#[derive(Deserialize, JsonSchema)]
pub struct Options<H, L, D> {
    /// An endpoint that answers in JSON.
    http: Option<H>,
    /// A function that returns the answer.
    lambda: Option<L>,
    /// A table whose item is the answer.
    dynamodb: Option<D>,
    /// A dotted path in the body for the answer, or `$` to replace the body with it.
    #[schemars(with = "String")]
    target: BodyTarget,
    /// How long an answer is used again. With 0, only messages that ask at the same moment share a call.
    #[serde(default)]
    cache_for: Period,
    #[serde(default)]
    on_missing: OnMissing,
    /// How long a call may take.
    #[serde(default = "ten_seconds")]
    timeout: Period,
}

fn ten_seconds() -> Period {
    Period(Duration::from_secs(10))
}

/// If nothing is found, or the message has no key to ask for: make it a dead letter, or pass it on with no answer.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OnMissing {
    #[default]
    Dlq,
    Skip,
}

#[async_trait]
impl<H: OriginType, L: OriginType, D: OriginType> ProcessorType for LookupType<H, L, D> {
    type Options = Options<H::Options, L::Options, D::Options>;

    fn name(&self) -> &'static str {
        "lookup"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Self::Options>())
    }

    async fn build(&self, options: Self::Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let (key, origin) = match (options.http, options.lambda, options.dynamodb) {
            (Some(http), None, None) => ("http", self.http.build(http, setup).await),
            (None, Some(lambda), None) => ("lambda", self.lambda.build(lambda, setup).await),
            (None, None, Some(dynamodb)) => ("dynamodb", self.dynamodb.build(dynamodb, setup).await),
            _ => return Err(SetupError::invalid("", "give exactly one of `http`, `lambda` and `dynamodb`")),
        };
        Ok(Arc::new(Lookup {
            id: setup.id.to_owned(),
            origin: origin.map_err(|error| error.within(key))?,
            answers: setup.answers.cloned(),
            target: options.target,
            cache_for: options.cache_for.0,
            on_missing: options.on_missing,
            timeout: duration("timeout", options.timeout)?,
            shelf: Shelf::new(&self.cache),
            calls: Semaphore::new(MAX_CALLS),
        }))
    }

    async fn probe(&self, resource: &Grant, stack: &Stack) -> Option<Presence> {
        let found = self.http.probe(resource, stack).await.or(self.lambda.probe(resource, stack).await);
        found.or(self.dynamodb.probe(resource, stack).await)
    }
}

struct Lookup {
    id: String,
    origin: Arc<dyn Origin>,
    /// Stands in for the origin's calls, in a test or a preview.
    answers: Option<Arc<dyn Answers>>,
    target: BodyTarget,
    cache_for: Duration,
    on_missing: OnMissing,
    timeout: Duration,
    shelf: Shelf,
    calls: Semaphore,
}

impl Lookup {
    /// If this message makes the call, `permit` is set. Keep that until the answer has its share of the memory.
    async fn ask<'a>(
        &'a self,
        question: Question<'_>,
        context: Context<'_>,
        permit: &mut Option<SemaphorePermit<'a>>,
    ) -> Result<Answer, Fault> {
        let parts = || [question.key.as_bytes()].into_iter().chain(question.content.iter().map(|part| &part[..]));
        let (name, bytes) = (digest(parts()), parts().map(<[u8]>::len).sum());
        let call = async {
            let crowded = || Fault::deferred(Reason::DEADLINE, "other calls kept it waiting");
            let waited = context.clock.patiently(context.cut_off, self.calls.acquire()).await;
            *permit = waited.ok_or_else(crowded)?.ok();
            let _socket = context.reserve_request(&self.id, bytes).await?;
            let call = match &self.answers {
                Some(answers) => answers.answer(&self.id, &question.key),
                None => question.call,
            };
            let late =
                || Fault::retryable(Reason::TIMED_OUT, format!("no answer came within {}", Period(self.timeout)));
            let answer = context.clock.until(context.clock.now() + self.timeout, call).await.ok_or_else(late)??;
            checked(answer).map(|answer| match answer {
                Answer::Found(_) => (answer, self.cache_for),
                Answer::Missing => (answer, self.cache_for.min(MAX_MISS_LIFETIME)),
                _ => (answer, Duration::ZERO),
            })
        };
        self.shelf.get(name, context.clock, call).await
    }
}

/// What is found is JSON, and is not `null`.
fn checked(answer: Answer) -> Result<Answer, Fault> {
    let Answer::Found(reply) = &answer else { return Ok(answer) };
    match without_bom(reply).trim_ascii() {
        b"" | b"null" => Ok(Answer::Missing),
        json if json.len() > MAX_ANSWER_BYTES => Err(answer_too_large()),
        // A proxy or a server in trouble can answer 200 with a page of its own.
        json if parse_body(json).is_err() => {
            Err(Fault::retryable(Reason::UNAVAILABLE, format_args!("the answer {}", describe_damage(json))))
        }
        json => Ok(Answer::Found(reply.slice_ref(json))),
    }
}

#[async_trait]
impl Processor for Lookup {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, mut envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let (context, skips) = (next.context(), self.on_missing == OnMissing::Skip);
        let question = self.origin.question(&envelope);
        envelope.reading().end_step()?;
        let mut permit = None;
        let answer = match question {
            Err(fault) if skips && fault.reason == Reason::MISSING_KEY => Answer::Missing,
            question => self.ask(question?, context, &mut permit).await?,
        };
        let mut _memory = None;
        match answer {
            Answer::Found(json) => {
                if json.len() >= LARGE_ANSWER_BYTES {
                    _memory = context.reserve_for(&self.id, json.len()).await?;
                }
                envelope.reading().budget().allow_for(&json);
                self.target.write(parse_body(&json).expect("it was checked when it came"), &mut envelope)?;
            }
            Answer::Missing if !skips => {
                return Err(Fault::invalid_for_state(Reason::NOT_FOUND, "nothing was found for its key"));
            }
            _ => {}
        }
        drop(permit);
        next.run(envelope).await
    }

    fn grants(&self) -> Vec<Grant> {
        self.origin.grants()
    }

    fn secrets(&self) -> Vec<String> {
        self.origin.secrets()
    }
}
