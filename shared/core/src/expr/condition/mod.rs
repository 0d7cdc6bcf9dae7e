//! A question about a message: a comparison of one field, a jq program, an event pattern, or several of those together.

mod comparison;
mod event;
mod literals;
mod threshold;
mod written;

use std::fmt;

use serde_json::value::RawValue;

use self::comparison::Comparison;
pub use self::comparison::Operator;
use self::event::EventTest;
pub use self::event::pattern_slip;
pub use self::threshold::threshold_slip;
use super::field::{Field, Value};
use super::jq::Jq;
use super::json::parse_body;
use crate::envelope::Envelope;
use crate::text::shorten;

const MAX_SHOWN_VALUE_BYTES: usize = 120;

/// `field`, `operator` and `value`; or one of `any`, `all`, `not`, `jq` and `pattern`.
#[derive(Clone, Debug)]
pub struct Condition(Form);

#[derive(Clone, Debug)]
enum Form {
    Comparison(Box<Comparison>),
    Any(Vec<Condition>),
    All(Vec<Condition>),
    Not(Box<Condition>),
    Jq(Jq),
    Pattern(EventTest),
}

/// A condition that has just been tested on a message.
#[non_exhaustive]
pub struct Tested<'a> {
    pub condition: &'a Condition,
    /// The id of the message or the part.
    pub message_id: &'a str,
    /// What its field held, if it [has one](Condition::field).
    pub values: &'a [Value<'a>],
    pub holds: bool,
    /// Whether it met a value that cannot be compared with its threshold, or its program raised an error.
    pub incomparable: bool,
    /// Whether it reads a body that is not JSON.
    pub unreadable: bool,
}

impl Condition {
    /// The name under which a deserializer is asked for a condition.
    pub const STRUCT_NAME: &str = "$pontoon::Condition";

    pub fn new(field: Field, operator: Operator, value: Option<&RawValue>) -> Result<Self, String> {
        Comparison::new(field, operator, value).map(|comparison| Self(Form::Comparison(comparison.into())))
    }

    /// The field that it compares, if it is of that form.
    pub fn field(&self) -> Option<&Field> {
        if let Form::Comparison(comparison) = &self.0 { Some(&comparison.field) } else { None }
    }

    pub fn all_hold(conditions: &[Self], envelope: &Envelope) -> bool {
        conditions.iter().all(|condition| condition.holds(envelope))
    }

    /// What it cannot read or decide is noted in the message's [`Reading`](super::Reading).
    pub fn holds(&self, envelope: &Envelope) -> bool {
        let reading = envelope.reading();
        let values = self.field().map(|field| field.values(envelope)).unwrap_or_default();
        let (holds, doubt) = match &self.0 {
            Form::Comparison(comparison) => comparison.test(&values, &reading),
            Form::Any(conditions) => (conditions.iter().any(|condition| condition.holds(envelope)), None),
            Form::All(conditions) => (Self::all_hold(conditions, envelope), None),
            Form::Not(condition) => (!condition.holds(envelope), None),
            Form::Jq(program) => match program.holds(envelope) {
                Ok(holds) => (holds, None),
                Err(fault) => (false, Some(reading.unread(fault.and(&format!("the condition is `{self}`"))))),
            },
            // The budget notes an overrun.
            Form::Pattern(pattern) => (pattern.holds(envelope) == Ok(true), None),
        };
        let incomparable = doubt.is_some();
        doubt.into_iter().for_each(|doubt| reading.note_doubt(|| doubt));
        if let Some(observe) = reading.observer() {
            let unreadable = self.reads_body() && parse_body(&envelope.body).is_err();
            observe(&Tested {
                condition: self,
                message_id: &envelope.id,
                values: &values,
                holds,
                incomparable,
                unreadable,
            });
        }
        holds
    }

    /// Whether it does so itself, and not through the conditions inside it.
    fn reads_body(&self) -> bool {
        match &self.0 {
            Form::Comparison(comparison) => comparison.field.reads_body(),
            Form::Any(_) | Form::All(_) | Form::Not(_) => false,
            Form::Jq(program) => program.reads_body(),
            Form::Pattern(pattern) => pattern.reads_body,
        }
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = |conditions: &[Self]| {
            shorten(&Vec::from_iter(conditions.iter().map(Self::to_string)).join(", "), 3 * MAX_SHOWN_VALUE_BYTES)
        };
        match &self.0 {
            Form::Comparison(comparison) => comparison.fmt(f),
            Form::Any(conditions) => write!(f, "any({})", listed(conditions)),
            Form::All(conditions) => write!(f, "all({})", listed(conditions)),
            Form::Not(condition) => write!(f, "not({condition})"),
            Form::Jq(program) => {
                let on_one_line = Vec::from_iter(program.to_string().split_whitespace()).join(" ");
                write!(f, "jq {}", shorten(&on_one_line, MAX_SHOWN_VALUE_BYTES))
            }
            Form::Pattern(pattern) => write!(f, "pattern {}", pattern.shown),
        }
    }
}
