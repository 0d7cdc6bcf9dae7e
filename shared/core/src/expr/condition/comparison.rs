//! A test on one field.

use std::cmp::Ordering;
use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::MAX_SHOWN_VALUE_BYTES;
use super::literals::{Literals, scalar_text};
use super::threshold::Threshold;
use crate::expr::budget::{TooCostly, any};
use crate::expr::field::{Field, Value};
use crate::expr::json::each_item;
use crate::expr::reading::Reading;
use crate::expr::regex::Regex;
use crate::fault::{Fault, Reason};
use crate::text::shorten;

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
#[derive(Clone, Debug)]
pub(super) struct Comparison {
    pub field: Field,
    test: Test,
    /// The operator and the value, for people to read.
    shown: String,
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

impl Comparison {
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

    /// Applies `as: text`.
    pub fn compare_as_text(&mut self) -> Result<(), String> {
        let Test::Compare(threshold, _) = &mut self.test else {
            return Err("`as` applies only to `gt`, `gte`, `lt` and `lte`".into());
        };
        threshold.compare_as_text();
        Ok(())
    }

    /// Whether it holds for the field's `values`, and a fault if one of them leaves that in doubt.
    pub fn test(&self, values: &[Value<'_>], reading: &Reading) -> (bool, Option<Fault>) {
        let mut incomparable = None;
        let holds = match self.test {
            Test::Exists(wanted) => values.is_empty() != wanted,
            _ => any(values, |value| self.test.passes(value, reading, &mut incomparable)) == Ok(true),
        };
        (holds, incomparable.map(|flaw| Fault::poison(Reason::INCOMPARABLE, format_args!("in `{self}`, {flaw}"))))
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

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.field, self.shown)
    }
}
