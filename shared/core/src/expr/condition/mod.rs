//! A test on one field.

mod literals;
mod threshold;

use std::cmp::Ordering;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::value::RawValue;

use self::literals::{Literals, scalar_text};
use self::threshold::Threshold;
pub use self::threshold::threshold_slip;
use super::budget::TooCostly;
use super::field::{Field, Value};
use super::json::{Json, each_item, parse_body};
use super::reading::Reading;
use super::regex::Regex;
use crate::envelope::Envelope;
use crate::fault::{Fault, Reason};
use crate::text::shorten;

const MAX_SHOWN_VALUE_BYTES: usize = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Operator {
    Eq,
    Ne,
    Prefix,
    Contains,
    Regex,
    Gt,
    Gte,
    Lt,
    Lte,
    Exists,
    In,
}

/// `field`, `operator` and `value`. It holds if any value of the field passes, so a missing field
/// satisfies only `exists: false`.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub struct Condition {
    field: Field,
    test: Test,
    /// The operator and the value, for people to read.
    shown: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename = "$pontoon::Condition", expecting = "a condition")]
#[schemars(title = "Condition")]
struct Written {
    /// What to test.
    field: Field,
    /// The test.
    operator: Operator,
    /// What to compare with: a list for `in`, and optional for `exists`.
    #[serde(default, deserialize_with = "Json::present")]
    value: Option<Json>,
    /// For `gt`, `gte`, `lt` and `lte`: compares as text, whatever `value` looks like.
    r#as: Option<CompareAs>,
}

impl JsonSchema for Condition {
    fn schema_name() -> std::borrow::Cow<'static, str> {
        "condition".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let written = Written::json_schema(generator);
        crate::json_schema::named(generator, "condition", written)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum CompareAs {
    Text,
}

#[derive(Clone, Debug)]
enum Test {
    Exists(bool),
    OneOf(Literals),
    NoneOf(Literals),
    Prefix(String),
    /// An item of a list, or a part of a text.
    Contains(Literals, Option<String>),
    Regex(Regex),
    Compare(Threshold, fn(Ordering) -> bool),
}

/// A condition that has just been tested on a message.
#[non_exhaustive]
pub struct Tested<'a> {
    pub condition: &'a Condition,
    /// What its field held.
    pub values: &'a [Value<'a>],
    pub holds: bool,
    /// Whether it met a value that cannot be compared with its threshold.
    pub incomparable: bool,
    /// Whether its field is in a body that is not JSON.
    pub unreadable: bool,
}

impl Condition {
    /// The name under which a deserializer is asked for a condition.
    pub const STRUCT_NAME: &str = "$pontoon::Condition";

    pub fn new(field: Field, operator: Operator, value: Option<&RawValue>) -> Result<Self, String> {
        let scalar = || scalar_text(value.unwrap_or(RawValue::NULL), operator);
        let text = || scalar()?.ok_or_else(|| format!("`{operator}` needs a `value`"));
        let compare = |wanted| text().map(|text| Test::Compare(Threshold::new(text), wanted));
        let test = match operator {
            Operator::Exists => match scalar()?.map(|text| text.to_ascii_lowercase()).as_deref() {
                None | Some("true") => Test::Exists(true),
                Some("false") => Test::Exists(false),
                Some(_) => return Err("`exists` takes `true`, `false` or no `value`".into()),
            },
            _ if value.is_none() => return Err(format!("`{operator}` needs a `value`")),
            Operator::Eq => Test::OneOf(Literals::new(value, operator)?),
            Operator::Ne => Test::NoneOf(Literals::new(value, operator)?),
            Operator::In => {
                let items = value.and_then(|list| serde_json::from_str::<Vec<&RawValue>>(list.get()).ok());
                let items = items.ok_or("`in` needs a list as its `value`, such as `[a, b]`")?;
                Test::OneOf(Literals::new(items, operator)?)
            }
            Operator::Prefix => Test::Prefix(text()?),
            Operator::Contains => Test::Contains(Literals::new(value, operator)?, scalar()?),
            Operator::Regex => {
                Test::Regex(Regex::new(&text()?).map_err(|flaw| format!("the `regex` is not usable: {flaw}"))?)
            }
            Operator::Gt => compare(Ordering::is_gt)?,
            Operator::Gte => compare(Ordering::is_ge)?,
            Operator::Lt => compare(Ordering::is_lt)?,
            Operator::Lte => compare(Ordering::is_le)?,
        };
        let value = value.map(|json| format!(" {}", shorten(json.get(), MAX_SHOWN_VALUE_BYTES))).unwrap_or_default();
        Ok(Self { field, test, shown: format!("{operator}{value}") })
    }

    pub fn all_hold(conditions: &[Self], envelope: &Envelope) -> bool {
        conditions.iter().all(|condition| condition.holds(envelope))
    }

    /// What it cannot read or compare is noted in the message's [`Reading`].
    pub fn holds(&self, envelope: &Envelope) -> bool {
        let (reading, values) = (envelope.reading(), self.field.values(envelope));
        let mut incomparable = None;
        let holds = match self.test {
            Test::Exists(wanted) => values.is_empty() != wanted,
            _ => {
                let mut results = values.iter().map(|value| self.test.passes(value, &reading, &mut incomparable));
                results.find(|passes| *passes != Ok(false)) == Some(Ok(true))
            }
        };
        if let Some(flaw) = &incomparable {
            reading.note_doubt(|| Fault::poison(Reason::INCOMPARABLE, format_args!("in `{self}`, {flaw}")));
        }
        if let Some(observe) = reading.observer() {
            let unreadable = matches!(self.field, Field::Body(_)) && parse_body(&envelope.body).is_err();
            observe(&Tested {
                condition: self,
                values: &values,
                holds,
                incomparable: incomparable.is_some(),
                unreadable,
            });
        }
        holds
    }
}

impl Test {
    /// Sets `incomparable` to why the answer so far cannot be trusted.
    fn passes(
        &self,
        value: &Value<'_>,
        reading: &Reading,
        incomparable: &mut Option<String>,
    ) -> Result<bool, TooCostly> {
        let budget = reading.budget();
        budget.scan(value.written_bytes())?;
        match self {
            Self::Exists(_) => Ok(true),
            Self::OneOf(literals) => literals.include(value, budget),
            Self::NoneOf(literals) => Ok(!literals.include(value, budget)?),
            Self::Prefix(prefix) => Ok(value.scalar().is_some_and(|text| text.starts_with(prefix))),
            Self::Contains(literal, part) => match value {
                Value::Json(list) if list.get().starts_with('[') => {
                    let mut found = Ok(false);
                    each_item(list, |item| {
                        if found == Ok(false) {
                            found = literal.include(&Value::from_json(item), budget);
                        }
                    });
                    found
                }
                _ => Ok(value.scalar().zip(part.as_deref()).is_some_and(|(text, part)| text.contains(part))),
            },
            Self::Regex(regex) => value.scalar().map_or(Ok(false), |text| regex.is_match(&text, reading)),
            Self::Compare(threshold, wanted) => {
                let (ordering, is_sound) = threshold.compare(value, reading)?;
                let passes = ordering.is_some_and(wanted);
                if !is_sound {
                    incomparable.get_or_insert_with(|| threshold.mismatch(value));
                } else if passes {
                    // One value that passes settles the condition, whatever the others were.
                    *incomparable = None;
                }
                Ok(passes)
            }
        }
    }
}

impl TryFrom<Written> for Condition {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        let mut condition = Self::new(written.field, written.operator, written.value.as_ref().map(|json| &*json.0))?;
        match (&mut condition.test, written.r#as) {
            (_, None) => {}
            (Test::Compare(threshold, _), Some(CompareAs::Text)) => threshold.compare_as_text(),
            _ => return Err("`as` applies only to `gt`, `gte`, `lt` and `lte`".into()),
        }
        Ok(condition)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.field, self.shown)
    }
}
