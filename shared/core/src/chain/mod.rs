//! The chain: a route's processors, in order. Each wraps those after it, as middleware does, so the first sees the
//! message first and its outcome last. After the last comes the dispatch, which sends or stores the message.
//!
//! A processor only returns an outcome or a fault. Acknowledging is left to the engine, so a processor cannot lose a
//! message by accident.

mod context;

use std::any::Any;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use async_trait::async_trait;
use futures::FutureExt;

pub use self::context::Context;
use crate::access::Grant;
use crate::envelope::Envelope;
use crate::expr::Reading;
use crate::fault::{Fault, Reason};
use crate::part::Split;

/// One step of a route.
#[async_trait]
pub trait Processor: Send + Sync {
    /// The name that logs and dead letters use.
    fn name(&self) -> &str;

    /// Passes `envelope` on with [`Next::run`] and returns how that ended, or stops the message with a [`Fault`]. The
    /// future is dropped if it runs past the context's `cut_off`. The same message may come again, so what this does
    /// must be safe to repeat.
    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault>;

    /// The bindings that this processor may pass to [`Next::to_binding`], checked at load.
    fn bindings(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Whether this processor works only if `next` ends in a send, and not in the outbox. If so, a `shared_outbox`
    /// route that lists it is refused.
    fn needs_direct_send(&self) -> bool {
        false
    }

    /// Whether it notes that a message went through, and stops that message if it comes again. On a route with an
    /// `archive`, `next` then resolves only once the outcome is in the history, since no later try would put it there.
    fn remembers_outcomes(&self) -> bool {
        false
    }

    /// What the functions need from IAM to run this processor.
    fn grants(&self) -> Vec<Grant> {
        Vec::new()
    }

    /// The names of the secrets that it reads.
    fn secrets(&self) -> Vec<String> {
        Vec::new()
    }
}

/// How a message went through. A processor returns the outcome that `next` gave, or [`Outcome::Duplicate`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// Every destination accepted it.
    Delivered,
    /// It is in the outbox.
    Stored,
    /// It, or a newer version, has already gone through.
    Duplicate,
}

/// The end of the chain, after the last processor.
#[async_trait]
pub trait Dispatch: Send + Sync {
    /// Sends or stores `envelope`. `binding` is a processor's choice, which overrides the resolver.
    async fn dispatch(&self, envelope: Envelope, binding: Option<&str>) -> Result<Outcome, Fault>;

    /// Runs the rest of the chain for each part, and settles each. Only the engine can, since it gives parts their ids.
    async fn split(&self, _split: Split<'_>) -> Result<Outcome, Fault> {
        Err(Fault::retryable(Reason::MISCONFIGURED, "a processor split the message, and its chain cannot take parts"))
    }
}

/// The rest of the chain. It runs at most once, because a second run would reuse the delivery id.
pub struct Next<'a> {
    processors: &'a [Arc<dyn Processor>],
    dispatch: &'a dyn Dispatch,
    context: Context<'a>,
    binding: Option<String>,
    /// Kept here too, in case a processor passes on an envelope of its own making.
    reading: Option<Reading>,
}

impl<'a> Next<'a> {
    pub fn new(processors: &'a [Arc<dyn Processor>], dispatch: &'a dyn Dispatch, context: Context<'a>) -> Self {
        Self { processors, dispatch, context, binding: None, reading: None }
    }

    pub fn context(&self) -> Context<'a> {
        self.context
    }

    /// Sends the message to this binding alone.
    #[must_use]
    pub fn to_binding(mut self, binding: impl Into<String>) -> Self {
        self.binding = Some(binding.into());
        self
    }

    /// Runs the rest of the chain, and resolves once the message's send or outbox write has ended. A panic in a later
    /// step comes back as a fault, so that the earlier processors can still release what they hold.
    ///
    /// A message that the step before could not read stops here: see [`Reading`].
    pub async fn run(self, mut envelope: Envelope) -> Result<Outcome, Fault> {
        envelope.passing.top_level.follow(&envelope.body);
        let reading = self.reading.unwrap_or_else(|| envelope.reading());
        reading.end_step()?;
        envelope.start_reading(reading.clone());
        let (result, processor) = match self.processors.split_first() {
            Some((first, processors)) => {
                let next = Next { processors, reading: Some(reading.clone()), ..self };
                (contain_panic(async { first.process(envelope, next).await }).await, Some(first.name()))
            }
            None => (contain_panic(self.dispatch.dispatch(envelope, self.binding.as_deref())).await, None),
        };
        // A step that could not read a key has no grounds to call the message a duplicate.
        let result = if result == Ok(Outcome::Duplicate) { reading.end_step().and(result) } else { result };
        result.map_err(|fault| {
            let mut fault = reading.true_cause(fault);
            // A fault passes back through every earlier processor. Only the step that raised it may put its name on it.
            if !std::mem::replace(&mut fault.placed, true) {
                fault.processor = processor.map(Into::into);
            }
            fault
        })
    }

    /// Runs the rest of the chain for each of `parts`, in the place of the message. [`Envelope::with_each_body`] makes
    /// them. A retry must give the same parts in the same order, since a part is known by its place.
    ///
    /// Each part is delivered, retried or dead-lettered by itself. This returns a fault if any part is to come again,
    /// or if none went through. With no parts at all, the message is filtered out.
    pub async fn split<P>(self, parts: P) -> Result<Outcome, Fault>
    where
        P: IntoIterator<Item = Envelope, IntoIter: ExactSizeIterator + Send>,
    {
        let parts = Box::new(parts.into_iter());
        self.reading.iter().try_for_each(Reading::end_step)?;
        if parts.len() == 0 {
            return Err(Fault::filtered("it has no parts"));
        }
        let (later_processors, doubt) = (self.processors.len(), self.reading.and_then(|it| it.doubt_to_pass_on()));
        self.dispatch.split(Split { parts, later_processors, binding: self.binding, doubt }).await
    }
}

/// Turns a panic in `work` into a fault. It is an unknown error, so it is retryable.
pub fn contain_panic<T>(work: impl Future<Output = Result<T, Fault>>) -> impl Future<Output = Result<T, Fault>> {
    // Not an `async fn`, which would hold room for `work` twice.
    AssertUnwindSafe(work).catch_unwind().map(|ended| ended.unwrap_or_else(panicked))
}

/// Like [`contain_panic`], for work that does not wait.
pub fn contain_panic_now<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    std::panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked)
}

fn panicked<T>(panic: Box<dyn Any + Send>) -> Result<T, Fault> {
    // Only a literal panic message is kept. A formatted one may quote a body, and a fault is logged.
    let text = panic.downcast_ref::<&str>().unwrap_or(&"a panic; the log has its location");
    Err(Fault::retryable(Reason::PANICKED, text))
}
