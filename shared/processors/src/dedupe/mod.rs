//! `dedupe`: lets each key, or each newer version of it, through once in a window.
//!
//! A message claims its key, goes through, and only then marks the key as seen. Marking first would
//! turn the retry of a failed send into a duplicate, and so lose the message.

mod record;
mod version;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use pontoon_core::expr::{Field, Value};
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::state::Key;
use pontoon_core::{Context, Envelope, Fault, Next, Outcome, Period, Processor, Reason, async_trait, meta};
use pontoon_limits::ledger::{self, Hold, Ledger};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::record::{Answer, Step};
use self::version::{Format, Version};
use crate::options::duration;

pub(crate) struct DedupeType;

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Options {
    /// Messages that share it are duplicates.
    key: Field,
    /// How long a delivered key is remembered.
    window: Period,
    /// A newer version of a key is no duplicate.
    version: Option<Field>,
    /// How versions are ordered. `auto` orders numbers, times, dates and `meta.s3.sequencer`.
    #[schemars(extend("default" = Format::default()))]
    version_format: Option<Format>,
    /// What to do with a message that has no key.
    on_missing_key: OnMissingKey,
}

impl Default for Options {
    fn default() -> Self {
        let window = Period(Duration::from_hours(1));
        Self { key: Field::Id, window, version: None, version_format: None, on_missing_key: OnMissingKey::Pass }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum OnMissingKey {
    Pass,
    Dlq,
}

#[async_trait]
impl ProcessorType for DedupeType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "dedupe"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let key = options.key;
        if options.version.is_none() && options.version_format.is_some() {
            return Err(SetupError::invalid("version_format", "`version_format` needs a `version`"));
        }
        let version_format = match (options.version_format.unwrap_or_default(), &options.version) {
            (Format::Auto, Some(Field::Meta(name))) if name == meta::S3_SEQUENCER => Format::Hex,
            (written, _) => written,
        };
        let fields = [&key].into_iter().chain(&options.version).map(Field::stored_name);
        let format = (version_format != Format::Auto).then(|| version_format.to_string());
        Ok(Arc::new(Dedupe {
            id: setup.id.to_owned(),
            fields: fields.chain(format).collect::<Vec<_>>().join(" "),
            key,
            window: duration("window", options.window)?,
            version: options.version,
            version_format,
            on_missing_key: options.on_missing_key,
            records: Ledger::default(),
        }))
    }
}

struct Dedupe {
    id: String,
    /// Part of each record's name, so that after an edit old marks cannot match new keys.
    fields: String,
    key: Field,
    window: Duration,
    version: Option<Field>,
    version_format: Format,
    on_missing_key: OnMissingKey,
    records: Ledger<Step>,
}

impl Dedupe {
    /// Where the message's record is and its version, or the field that it lacks.
    fn identify(&self, envelope: &Envelope, context: Context<'_>) -> Result<(Key, Option<Version>), &Field> {
        let text = distinguishing_text(&self.key, envelope).ok_or(&self.key)?;
        let (version, label) = match &self.version {
            None => (None, Cow::default()),
            Some(field) => {
                let value = field.values(envelope).into_iter().next().ok_or(field)?;
                match self.version_format.read(&value) {
                    Some(version) => (Some(version), Cow::default()),
                    // No such version is newer than another, so each has a record of its own.
                    None => {
                        let label = field.text(envelope).filter(|text| !text.is_empty()).ok_or(field)?;
                        tracing::warn!(
                            route = context.route,
                            processor = self.id,
                            message_id = envelope.id,
                            "`{field}` cannot be ordered with `version_format: {}`, so only a repeat of it is a duplicate",
                            self.version_format,
                        );
                        (None, label)
                    }
                }
            }
        };
        // A key that is not in a part's own body came with the whole message, so its siblings have that key too.
        let fields = context.part.filter(|_| !self.key.reads_body()).map(|part| self.fields.clone() + &part.suffix());
        let fields = fields.as_ref().unwrap_or(&self.fields);
        Ok((ledger::key("dedupe", [&*context.chain(), &self.id, fields, &text, &label]), version))
    }
}

/// Two messages that share this are called duplicates, so it must keep whatever tells them apart.
fn distinguishing_text<'a>(key: &Field, envelope: &'a Envelope) -> Option<Cow<'a, str>> {
    let text = match (key, &key.values(envelope)[..]) {
        (_, []) => return None,
        // `{$.a}-{$.b}` is the same text for `1-2` and `3` as for `1` and `2-3`.
        (Field::Template(template), _) => {
            serde_json::to_string(&Vec::from_iter(template.fields().map(|field| field.text(envelope)))).ok()?.into()
        }
        (_, [only]) => only.scalar().filter(|text| !text.is_empty())?,
        (_, several) => {
            serde_json::to_string(&several.iter().map(Value::scalar).collect::<Option<Vec<_>>>()?).ok()?.into()
        }
    };
    // U+FFFD stands in for characters that could not be read, which may have differed.
    let is_lossy = text.contains(char::REPLACEMENT_CHARACTER);
    Some(if is_lossy { format!("{text}{}", String::from_utf8_lossy(&envelope.body)).into() } else { text })
}

#[async_trait]
impl Processor for Dedupe {
    fn name(&self) -> &str {
        &self.id
    }

    fn remembers_outcomes(&self) -> bool {
        true
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let context = next.context();
        let identity = self.identify(&envelope, context);
        envelope.reading().end_step()?;
        let (key, version) = match (identity, self.on_missing_key) {
            (Ok(identity), _) => identity,
            (Err(_), OnMissingKey::Pass) => return next.run(envelope).await,
            (Err(field), OnMissingKey::Dlq) => {
                let detail = format!("`{field}` is missing, empty, or not text, a number or a boolean");
                return Err(Fault::poison(Reason::MISSING_KEY, detail));
            }
        };
        // A mark would make new messages with this key duplicates of one from the past.
        if envelope.replay.is_some() {
            return next.run(envelope).await;
        }
        let _place = self.records.queue_for(context, &key).await;
        let hold = Hold::new(context);
        let release = Step::Release(hold.clone());
        let claim = Step::Claim { hold: hold.clone(), version: version.clone(), redriven: context.redrives > 0 };
        match self.records.take(context, &key, claim, &release).await? {
            Answer::Proceed => {}
            Answer::Duplicate => return envelope.reading().check_no_guess().map(|()| Outcome::Duplicate),
            Answer::InProgress => {
                let detail = "another message with its key is being delivered";
                return Err(Fault::deferred(Reason::IN_PROGRESS, detail));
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
