//! `circuit_breaker`: stops every copy from sending to a destination that keeps failing.

mod circuit;

use std::sync::Arc;
use std::time::Duration;

use pontoon_core::expr::Field;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::{Class, Envelope, Fault, Next, Outcome, Period, Processor, Reason, async_trait};
use pontoon_limits::ledger::{self, Hold, Ledger};
use schemars::JsonSchema;
use serde::Deserialize;

use self::circuit::{Event, Passage, Step, Thresholds};
use crate::message::{SHARED_KEY, key_text};
use crate::options::{count, duration};

/// A circuit's failures are one stored value, at 19 bytes each.
const MAX_FAILURE_THRESHOLD: usize = 5000;

pub(crate) struct CircuitBreakerType;

/// Refused on `shared_outbox`, where the chain ends at the outbox write.
#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Options {
    /// How many retryable failures in a row open the circuit.
    #[schemars(range(min = 1, max = MAX_FAILURE_THRESHOLD))]
    failure_threshold: usize,
    /// How many successful probes close it.
    #[schemars(range(min = 1))]
    success_threshold: usize,
    /// How long it stays open before a probe.
    reset_timeout: Period,
    /// Each value has its own circuit. By default the route has one.
    key: Option<Field>,
}

impl Default for Options {
    fn default() -> Self {
        Self { failure_threshold: 5, success_threshold: 2, reset_timeout: Period(Duration::from_secs(30)), key: None }
    }
}

#[async_trait]
impl ProcessorType for CircuitBreakerType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "circuit_breaker"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let thresholds = Thresholds {
            failures: count("failure_threshold", options.failure_threshold, MAX_FAILURE_THRESHOLD)?,
            successes: count("success_threshold", options.success_threshold, usize::MAX)?,
            reset_timeout: duration("reset_timeout", options.reset_timeout)?,
        };
        Ok(Arc::new(CircuitBreaker {
            id: setup.id.to_owned(),
            key: options.key,
            thresholds,
            circuits: Ledger::default(),
        }))
    }
}

struct CircuitBreaker {
    id: String,
    key: Option<Field>,
    thresholds: Thresholds,
    circuits: Ledger<Step>,
}

#[async_trait]
impl Processor for CircuitBreaker {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let context = next.context();
        let text = self.key.as_ref().map_or(Ok(None), |field| key_text(field, &envelope))?;
        let key = ledger::key("circuit_breaker", [&*context.chain(), &self.id, text.as_deref().unwrap_or(SHARED_KEY)]);
        let hold = Hold::new(context);
        let step = |event| Step { event, hold: hold.clone(), thresholds: self.thresholds };
        let passage = self.circuits.take(context, &key, step(Event::Arrived), &step(Event::Inconclusive)).await?;
        if let Passage::Barred(wait) = passage {
            let mut fault = Fault::deferred(Reason::CIRCUIT_OPEN, "sends for its key keep failing, so they are paused");
            fault.retry_after = wait;
            return Err(fault);
        }
        let result = next.run(envelope).await;
        let event = match &result {
            Ok(Outcome::Delivered) => Event::Succeeded(passage),
            Err(fault) if fault.class == Class::Retryable => Event::Failed,
            _ if passage == Passage::Probe => Event::Inconclusive,
            _ => return result,
        };
        self.circuits.settle(context, &key, &step(event)).await;
        result
    }

    fn needs_direct_send(&self) -> bool {
        true
    }
}
