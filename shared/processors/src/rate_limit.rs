//! `rate_limit`: a sliding window for each key, shared by every copy.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pontoon_core::expr::Field;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::headers::TENANT_ID;
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::route::Rate;
use pontoon_core::{Envelope, Fault, Next, Outcome, Period, Processor, async_trait};
use pontoon_limits::{RateLimiter, Standing, ledger};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::message::{SHARED_KEY, TENANT_HEADER, key_text};
use crate::options::{count, duration};

pub(crate) struct RateLimitType;

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Options {
    /// The most messages for each key in a window, across all copies.
    #[schemars(range(min = 1))]
    max_requests: usize,
    /// The length of the sliding window.
    window: Period,
    /// By default `x-bridge.tenant-id`, else `x-tenant-id`, else one key that all messages share. `none` makes one
    /// limit for all messages.
    #[schemars(with = "Option<Field>")]
    key: Option<Key>,
    /// By key, its own `max_requests`.
    #[schemars(with = "BTreeMap<String, std::num::NonZeroUsize>")]
    overrides: BTreeMap<String, usize>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_requests: 100, window: Period(Duration::from_mins(1)), key: None, overrides: BTreeMap::new() }
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Key(#[serde(deserialize_with = "Field::deserialize_or_none")] Option<Field>);

#[async_trait]
impl ProcessorType for RateLimitType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "rate_limit"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let Options { max_requests, window, key, overrides } = options;
        let max_requests = count("max_requests", max_requests, usize::MAX)?;
        let rate = Rate::new(max_requests, duration("window", window)?);
        for (key, max_requests) in &overrides {
            count(&format!("overrides.{key}"), *max_requests, usize::MAX)?;
        }
        let keys = match key {
            Some(Key(None)) if !overrides.is_empty() => {
                return Err(SetupError::invalid("overrides", "with `key: none` there are no keys to override"));
            }
            Some(Key(field)) => Vec::from_iter(field),
            None => [TENANT_ID, TENANT_HEADER].map(|name| Field::Header(name.into())).into(),
        };
        Ok(Arc::new(RateLimit { id: setup.id.to_owned(), keys, rate, overrides, limiter: RateLimiter::default() }))
    }
}

struct RateLimit {
    id: String,
    /// The first that the message has is its key.
    keys: Vec<Field>,
    rate: Rate,
    /// `max_requests`, by key.
    overrides: BTreeMap<String, usize>,
    limiter: RateLimiter,
}

#[async_trait]
impl Processor for RateLimit {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let text = self.keys.iter().find_map(|field| key_text(field, &envelope).transpose()).transpose()?;
        let (context, text) = (next.context(), text.as_deref().unwrap_or(SHARED_KEY));
        let rate = self.overrides.get(text).map_or(self.rate, |max| Rate::new(*max, self.rate.window));
        let key = ledger::key("rate_limit", [&self.id, text]);
        self.limiter.admit(context, &key, rate, Standing::of(context), "its key").await?;
        next.run(envelope).await
    }
}
