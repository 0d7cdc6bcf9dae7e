//! `rate_limit`: a sliding window for each key, shared by every copy.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pontoon_core::expr::Field;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::headers::TENANT_ID;
use pontoon_core::route::Rate;
use pontoon_core::{Envelope, Fault, Next, Outcome, Period, Processor, async_trait};
use pontoon_limits::{RateLimiter, Standing, ledger};
use serde::Deserialize;

use crate::message::{SHARED_KEY, TENANT_HEADER, key_text};
use crate::options::{count, duration};

const DEFAULT_MAX_REQUESTS: usize = 100;
const DEFAULT_WINDOW: Duration = Duration::from_secs(60);

pub(crate) struct RateLimitType;

#[derive(Deserialize)]
pub(crate) struct Options {
    max_requests: Option<usize>,
    window: Option<Period>,
    key: Option<Key>,
    #[serde(default)]
    overrides: BTreeMap<String, usize>,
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

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let Options { max_requests, window, key, overrides } = options;
        let max_requests = count("max_requests", max_requests.unwrap_or(DEFAULT_MAX_REQUESTS), usize::MAX)?;
        let rate = Rate::new(max_requests, duration("window", window, DEFAULT_WINDOW)?);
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
