//! `rate_limit`: a sliding window for each key, shared by every copy.
//!
//! An admission is counted until the last moment at which any copy could see it inside a window.
//! Every doubt (a slow write, a lost reply, a clock that differs) counts it longer or twice, so the
//! limit can be undershot and never exceeded.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use pontoon_core::expr::Field;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::headers::TENANT_ID;
use pontoon_core::{Envelope, Fault, Next, Outcome, Period, Processor, Reason, Timestamp, async_trait};
use serde::{Deserialize, Serialize};

use crate::ledger::{self, Entry, Ledger, Request};
use crate::message::{SHARED_KEY, TENANT_HEADER, key_text};
use crate::options::{count, duration};

const DEFAULT_MAX_REQUESTS: usize = 100;
const DEFAULT_WINDOW: Duration = Duration::from_secs(60);
/// An admission must be used this soon after it was decided, or it would fall in a later window.
const USE_WITHIN: Duration = Duration::from_secs(1);
const MAX_CLOCK_DIFFERENCE: Duration = Duration::from_secs(1);
/// Admissions are counted in about this many buckets, which keeps an entry near one write unit.
const BUCKETS: u64 = 40;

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
        let limit = Admit {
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
    limit: Admit,
    windows: Ledger<Admit>,
}

#[async_trait]
impl Processor for RateLimit {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let context = next.context();
        let text = self.keys.iter().find_map(|field| key_text(field, &envelope));
        let key = ledger::key("rate_limit", [&self.id, text.as_deref().unwrap_or(SHARED_KEY)]);
        match self.windows.submit(context, &key, self.limit).await? {
            Admission::UseBy(limit) if context.clock.now() <= limit => next.run(envelope).await,
            Admission::UseBy(_) => {
                Err(Fault::deferred(Reason::STORE_UNAVAILABLE, "the store admitted it too slowly to keep the rate"))
            }
            Admission::FullUntil(room_at) => {
                let Admit { max_requests, window } = self.limit;
                let detail = format!("its key has used its {max_requests} in {}", Period(window));
                Err(Fault::deferred(Reason::RATE_LIMITED, detail).retry_after(room_at.since(context.clock.now())))
            }
        }
    }
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Window {
    /// How many admissions stop counting at each time.
    admitted: BTreeMap<Timestamp, usize>,
}

impl Entry for Window {
    fn needed_until(&self, _now: Timestamp) -> Option<Timestamp> {
        self.admitted.keys().next_back().copied()
    }
}

#[derive(Clone, Copy)]
struct Admit {
    max_requests: usize,
    window: Duration,
}

enum Admission {
    UseBy(Timestamp),
    FullUntil(Timestamp),
}

impl Request for Admit {
    type Entry = Window;
    type Reply = Admission;

    fn apply(&self, window: &mut Window, now: Timestamp) -> Admission {
        let mut counted = 0_usize;
        for (&end, &admissions) in window.admitted.iter().rev().take_while(|(end, _)| now < **end) {
            counted = counted.saturating_add(admissions);
            if counted >= self.max_requests {
                return Admission::FullUntil(end);
            }
        }
        window.admitted.retain(|end, _| now < *end);
        let end = (now + USE_WITHIN + self.window + MAX_CLOCK_DIFFERENCE).as_millis();
        let bucket_millis = ((end - now.as_millis()) / BUCKETS).max(1);
        let bucket_end = (end / bucket_millis + 1).saturating_mul(bucket_millis);
        *window.admitted.entry(Timestamp::from_millis(bucket_end)).or_default() += 1;
        Admission::UseBy(now + USE_WITHIN)
    }

    /// Admissions are never handed back, so a window that was full is full until its buckets end.
    fn tolerates_stale(&self) -> bool {
        true
    }
}
