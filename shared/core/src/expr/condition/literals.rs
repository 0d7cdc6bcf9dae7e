//! The scalars that `eq`, `ne`, `in` and `contains` look for. A long list costs no more than a short one.

use std::collections::BTreeSet;

use bigdecimal::BigDecimal;
use serde_json::value::RawValue;

use super::Operator;
use crate::expr::budget::{Budget, TooCostly};
use crate::expr::field::Value;
use crate::expr::json::{decimal, paid_decimal};

const STEPS_PER_LOOKUP: usize = 10;

#[derive(Clone, Debug, Default)]
pub(super) struct Literals {
    has_null: bool,
    texts: BTreeSet<String>,
    bare_booleans: BTreeSet<String>,
    bare_numbers: BTreeSet<BigDecimal>,
    quoted_numbers: BTreeSet<BigDecimal>,
}

/// A condition's `value` as text. `null` has none.
pub(super) fn scalar_text(json: &RawValue, operator: Operator) -> Result<Option<String>, String> {
    if json.get().starts_with(['[', '{']) {
        return Err(format!("`{operator}` compares with text, a number or a boolean, not a list or a map"));
    }
    Ok(Value::from_json(json).scalar().map(String::from))
}

impl Literals {
    pub fn new<'a>(written: impl IntoIterator<Item = &'a RawValue>, operator: Operator) -> Result<Self, String> {
        let mut literals = Self::default();
        for json in written {
            let Some(text) = scalar_text(json, operator)? else {
                literals.has_null = true;
                continue;
            };
            match json.get().as_bytes()[0] {
                b'"' => literals.quoted_numbers.extend(decimal(&text)),
                b't' | b'f' => literals.bare_booleans.extend([text.clone()]),
                _ => literals.bare_numbers.extend(decimal(&text)),
            }
            literals.texts.insert(text);
        }
        Ok(literals)
    }

    /// Text against text is compared as text, so `"007"` is not `"7"`. If either side is a bare
    /// number, they are compared as numbers. A bare boolean is also `True`, as some producers write it.
    pub fn include(&self, value: &Value<'_>, budget: &Budget) -> Result<bool, TooCostly> {
        budget.spend(STEPS_PER_LOOKUP)?;
        let Some(text) = value.scalar() else { return Ok(self.has_null && value.is_null()) };
        if self.texts.contains(&*text) || self.bare_booleans.iter().any(|word| word.eq_ignore_ascii_case(&text)) {
            return Ok(true);
        }
        let quoted = Some(&self.quoted_numbers).filter(|_| matches!(value, Value::Json(_)));
        let mut numbers = quoted.into_iter().chain([&self.bare_numbers]).filter(|set| !set.is_empty()).peekable();
        if numbers.peek().is_none() {
            return Ok(false);
        }
        Ok(paid_decimal(&text, budget)?.is_some_and(|number| numbers.any(|set| set.contains(&number))))
    }
}
