//! `dedupe`: lets each key, or each newer version of it, through once in a window.
//!
//! A message claims its key, goes through, and only then marks the key as seen. Marking first would
//! turn the retry of a failed send into a duplicate, and so lose the message.

mod record;
mod version;

use std::sync::Arc;
use std::time::Duration;

use pontoon_core::digest::digest;
use pontoon_core::expr::Field;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::{Envelope, Fault, Next, Outcome, Period, Processor, Reason, async_trait};
use serde::Deserialize;

use self::record::{Claim, Step, Verdict};
use self::version::Version;
use crate::ledger::{self, HELD_RETRY, Hold, Ledger};
use crate::message::key_text;
use crate::options::duration;

const DEFAULT_WINDOW: Duration = Duration::from_secs(60 * 60);

pub(crate) struct DedupeType;

#[derive(Deserialize)]
pub(crate) struct Options {
    key: Option<Field>,
    window: Option<Period>,
    version: Option<Field>,
    #[serde(default)]
    on_missing_key: OnMissingKey,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OnMissingKey {
    #[default]
    Pass,
    Dlq,
}

#[async_trait]
impl ProcessorType for DedupeType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "dedupe"
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        Ok(Arc::new(Dedupe {
            id: setup.id.to_owned(),
            key: options.key.unwrap_or(Field::Id),
            window: duration("window", options.window, DEFAULT_WINDOW)?,
            version: options.version,
            on_missing_key: options.on_missing_key,
            records: Ledger::new(),
        }))
    }
}

struct Dedupe {
    id: String,
    key: Field,
    window: Duration,
    version: Option<Field>,
    on_missing_key: OnMissingKey,
    records: Ledger<Step>,
}

impl Dedupe {
    /// The message's key and version, or the field that it lacks.
    fn identify(&self, envelope: &Envelope) -> Result<(String, Option<Version>), &Field> {
        let text = |field| key_text(field, envelope).ok_or(field);
        let key = text(&self.key)?.into_owned();
        Ok((key, self.version.as_ref().map(text).transpose()?.as_deref().map(Version::new)))
    }
}

#[async_trait]
impl Processor for Dedupe {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let (text, version) = match (self.identify(&envelope), self.on_missing_key) {
            (Ok(identity), _) => identity,
            (Err(_), OnMissingKey::Pass) => return next.run(envelope).await,
            (Err(field), OnMissingKey::Dlq) => {
                let detail = format!("`{field}` is missing, empty, or not text, a number or a boolean");
                return Err(Fault::poison(Reason::MISSING_KEY, detail));
            }
        };
        let context = next.context();
        // The fields are part of the name, so that after an edit old marks cannot match new keys.
        let version_field = self.version.as_ref().map(Field::to_string).unwrap_or_default();
        let key = ledger::key("dedupe", [context.route, &self.id, &self.key.to_string(), &version_field, &text]);
        let hold = Hold::new(context);
        let release = Step::Release(hold.clone());
        let claim = Claim { hold: hold.clone(), message: digest([&envelope.id]), since: context.clock.now() };
        let claim = Step::Claim { claim, version: version.clone(), redriven: context.redrives > 0 };
        match self.records.take(context, &key, claim, &release).await? {
            Verdict::Proceed => {}
            Verdict::Duplicate => return Ok(Outcome::Duplicate),
            Verdict::InProgress => {
                let detail = "another message with its key is being delivered";
                return Err(Fault::deferred(Reason::IN_PROGRESS, detail).retry_after(HELD_RETRY));
            }
        }
        let result = next.run(envelope).await;
        let last = match result {
            Ok(Outcome::Delivered | Outcome::Stored) => Step::Mark { hold, version, window: self.window },
            _ => release,
        };
        self.records.settle(context, &key, &last).await;
        result
    }
}
