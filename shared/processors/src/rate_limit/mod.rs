//! `rate_limit`: a sliding window for each key, shared by every copy.

mod window;

use std::sync::Arc;
use std::time::Duration;

use pontoon_core::expr::Field;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::headers::TENANT_ID;
use pontoon_core::port::state::Key;
use pontoon_core::{Context, Envelope, Fault, Next, Outcome, Period, Processor, Reason, async_trait};
use serde::Deserialize;

use self::window::{Admission, Admit, Limit};
use crate::ledger::{self, Ledger};
use crate::message::{SHARED_KEY, TENANT_HEADER, key_text};
use crate::options::{count, duration};

const DEFAULT_MAX_REQUESTS: usize = 100;
const DEFAULT_WINDOW: Duration = Duration::from_secs(60);
/// How often a message asks, if each answer comes too late to be used.
const MAX_ASKS: usize = 3;

pub(crate) struct RateLimitType;

#[derive(Deserialize)]
pub(crate) struct Options {
    max_requests: Option<usize>,
    window: Option<Period>,
    key: Option<Field>,
}

#[async_trait]
impl ProcessorType for RateLimitType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "rate_limit"
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let limit = Limit {
            max_requests: count("max_requests", options.max_requests.unwrap_or(DEFAULT_MAX_REQUESTS), usize::MAX)?,
            window: duration("window", options.window, DEFAULT_WINDOW)?,
        };
        let tenant = || [TENANT_ID, TENANT_HEADER].map(|name| Field::Header(name.into())).into();
        let keys = options.key.map_or_else(tenant, |key| vec![key]);
        Ok(Arc::new(RateLimit { id: setup.id.to_owned(), keys, limit, windows: Ledger::new() }))
    }
}

struct RateLimit {
    id: String,
    /// The first that the message has is its key.
    keys: Vec<Field>,
    limit: Limit,
    windows: Ledger<Admit>,
}

impl RateLimit {
    async fn admit(&self, context: Context<'_>, key: &Key) -> Result<(), Fault> {
        let Limit { max_requests, window } = self.limit;
        let mut request = Admit { limit: self.limit, use_within: self.limit.margin(), unused: None };
        for _ in 0..MAX_ASKS {
            let admission = self.windows.submit(context, key, request).await?;
            let now = context.clock.now();
            match admission {
                Admission::Granted { at, .. } if now.since(at) <= request.use_within => return Ok(()),
                Admission::Granted { at, bucket } => {
                    request = Admit { use_within: now.since(at) * 2, unused: Some(bucket), ..request };
                }
                Admission::FullUntil(room_at) => {
                    let detail = format!("its key has used its {max_requests} in {}", Period(window));
                    return Err(Fault::deferred(Reason::RATE_LIMITED, detail).retry_after(room_at.since(now)));
                }
            }
        }
        Err(Fault::deferred(Reason::STORE_UNAVAILABLE, "the state store answers too slowly to keep the rate"))
    }
}

#[async_trait]
impl Processor for RateLimit {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let text = self.keys.iter().find_map(|field| key_text(field, &envelope).transpose()).transpose()?;
        let key = ledger::key("rate_limit", [&self.id, text.as_deref().unwrap_or(SHARED_KEY)]);
        self.admit(next.context(), &key).await?;
        next.run(envelope).await
    }
}
