//! A test on one field.

use std::cmp::Ordering;

use bigdecimal::BigDecimal;
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::field::{Field, Value};
use super::json::{Json, decimal};
use crate::envelope::Envelope;

/// Matching is linear in the text times the compiled pattern, so this bounds a message's cost.
const MAX_COMPILED_REGEX_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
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
}

#[derive(Deserialize)]
struct Written {
    field: Field,
    operator: Operator,
    #[serde(default, deserialize_with = "Json::present")]
    value: Option<Json>,
}

#[derive(Clone, Debug)]
enum Test {
    Exists(bool),
    OneOf(Vec<Literal>),
    Not(Literal),
    Prefix(String),
    Contains(Literal),
    Regex(Regex),
    Compare(Literal, fn(Ordering) -> bool),
}

/// A scalar from the route file.
#[derive(Clone, Debug)]
struct Literal {
    /// `None` for `null`.
    text: Option<String>,
    number: Option<BigDecimal>,
    quoted: bool,
}

impl Literal {
    fn new(json: &RawValue, operator: Operator) -> Result<Self, String> {
        if json.get().starts_with(['[', '{']) {
            return Err(format!("`{operator}` compares with text, a number or a boolean, not a list or a map"));
        }
        let text = Value::from_json(json).scalar().map(String::from);
        Ok(Self { number: text.as_deref().and_then(decimal), quoted: json.get().starts_with('"'), text })
    }

    /// Text against text is compared as text, so `"007"` is not `"7"`. If either side is a bare
    /// number, they are compared as numbers. A bare boolean is also `True`, as some producers write it.
    fn equals(&self, value: &Value<'_>) -> bool {
        let (Some(ours), Some(theirs)) = (&self.text, value.scalar()) else {
            return self.text.is_none() && matches!(value, Value::Json(json) if json.get() == "null");
        };
        if !self.quoted && ours.eq_ignore_ascii_case(&theirs) {
            return true;
        }
        let numeric = self.number.is_some() && (!self.quoted || matches!(value, Value::Json(_)));
        *ours == theirs || (numeric && self.number == decimal(&theirs))
    }

    /// How `value` compares with this: as numbers if this is one, otherwise as text.
    fn compare(&self, value: &Value<'_>) -> Option<Ordering> {
        match (&self.number, value) {
            (Some(number), _) => Some(decimal(&value.scalar()?)?.cmp(number)),
            (None, Value::Text(text)) => Some(text.as_ref().cmp(self.text.as_deref()?)),
            (None, Value::Json(_)) => None,
        }
    }

    fn is_within(&self, value: &Value<'_>) -> bool {
        if let Value::Json(json) = value
            && let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json.get())
        {
            return items.into_iter().any(|item| self.equals(&Value::from_json(item)));
        }
        value.scalar().zip(self.text.as_deref()).is_some_and(|(text, part)| text.contains(part))
    }
}

impl Condition {
    pub fn new(field: Field, operator: Operator, value: Option<&RawValue>) -> Result<Self, String> {
        let literal = || Literal::new(value.unwrap_or(RawValue::NULL), operator);
        let text = || literal()?.text.ok_or_else(|| format!("`{operator}` needs a `value`"));
        let compare = |wanted| text().and_then(|_| literal()).map(|literal| Test::Compare(literal, wanted));
        let test = match operator {
            Operator::Exists => match literal()?.text.map(|text| text.to_ascii_lowercase()).as_deref() {
                None | Some("true") => Test::Exists(true),
                Some("false") => Test::Exists(false),
                Some(_) => return Err("`exists` takes `true`, `false` or no `value`".into()),
            },
            _ if value.is_none() => return Err(format!("`{operator}` needs a `value`")),
            Operator::Eq => Test::OneOf(vec![literal()?]),
            Operator::Ne => Test::Not(literal()?),
            Operator::In => {
                let items = value.and_then(|list| serde_json::from_str::<Vec<&RawValue>>(list.get()).ok());
                let items = items.ok_or("`in` needs a list as its `value`, such as `[a, b]`")?;
                Test::OneOf(items.into_iter().map(|item| Literal::new(item, operator)).collect::<Result<_, _>>()?)
            }
            Operator::Prefix => Test::Prefix(text()?),
            Operator::Contains => Test::Contains(literal()?),
            Operator::Regex => {
                let regex = RegexBuilder::new(&text()?).size_limit(MAX_COMPILED_REGEX_BYTES).build();
                Test::Regex(regex.map_err(|error| format!("the `regex` is not usable: {error}"))?)
            }
            Operator::Gt => compare(Ordering::is_gt)?,
            Operator::Gte => compare(Ordering::is_ge)?,
            Operator::Lt => compare(Ordering::is_lt)?,
            Operator::Lte => compare(Ordering::is_le)?,
        };
        Ok(Self { field, test })
    }

    pub fn all_hold(conditions: &[Self], envelope: &Envelope) -> bool {
        conditions.iter().all(|condition| condition.holds(envelope))
    }

    pub fn holds(&self, envelope: &Envelope) -> bool {
        let values = self.field.values(envelope);
        let any = |passes: &dyn Fn(&Value<'_>) -> bool| values.iter().any(passes);
        match &self.test {
            Test::Exists(wanted) => values.is_empty() != *wanted,
            Test::OneOf(literals) => any(&|value| literals.iter().any(|literal| literal.equals(value))),
            Test::Not(literal) => any(&|value| !literal.equals(value)),
            Test::Prefix(prefix) => any(&|value| value.scalar().is_some_and(|text| text.starts_with(prefix))),
            Test::Contains(literal) => any(&|value| literal.is_within(value)),
            Test::Regex(regex) => any(&|value| value.scalar().is_some_and(|text| regex.is_match(&text))),
            Test::Compare(literal, wanted) => any(&|value| literal.compare(value).is_some_and(wanted)),
        }
    }
}

impl TryFrom<Written> for Condition {
    type Error = String;

    fn try_from(written: Written) -> Result<Self, String> {
        Self::new(written.field, written.operator, written.value.as_ref().map(|json| &*json.0))
    }
}
