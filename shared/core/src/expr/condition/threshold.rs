//! The `value` of `gt`, `gte`, `lt` and `lte`. Its form decides how a message's value is compared with it.

use std::cmp::Ordering;

use bigdecimal::BigDecimal;

use crate::expr::budget::TooCostly;
use crate::expr::field::Value;
use crate::expr::instant::instant;
use crate::expr::json::{decimal, paid_decimal};
use crate::expr::reading::Reading;

const STEPS_PER_INSTANT: usize = 50;
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const RELATIVE_DAYS: [&str; 4] = ["now", "today", "yesterday", "tomorrow"];
const CURRENCY_SIGNS: [char; 5] = ['$', '€', '£', '¥', '₹'];

#[derive(Clone, Debug)]
pub(super) struct Threshold {
    text: String,
    form: Form,
}

#[derive(Clone, Debug)]
enum Form {
    Number(BigDecimal),
    Instant(i128),
    Text,
    /// Text that was probably meant as a number, such as `1,000`.
    LikeNumber,
    /// Text that was probably meant as a date or a time, such as `01/03/2026`.
    LikeDate,
}

/// Why `text` is probably a mistake as a threshold, and what to write.
pub fn threshold_slip(text: &str) -> Option<String> {
    let cure = match Form::of(text) {
        Form::LikeNumber => "a number has digits and a decimal point only, as in `1000` or `1000.50`",
        Form::LikeDate => "a date is written `2026-03-01`, and a time `2026-03-01T10:00:00Z`",
        _ => return None,
    };
    Some(format!("{text:?} is compared as text, letter by letter: {cure}. If text is meant, add `as: text`"))
}

impl Form {
    fn of(text: &str) -> Self {
        if let Some(number) = decimal(text) {
            return Self::Number(number);
        }
        if let Some(instant) = instant(text) {
            return Self::Instant(instant);
        }
        let text = text.trim().to_lowercase();
        let digit_runs: Vec<_> = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).collect();
        let words = || text.split(|c: char| !c.is_alphabetic());
        let is_relative = words().next().is_some_and(|first| RELATIVE_DAYS.contains(&first));
        let has_month = words().any(|word| MONTHS.iter().any(|it| word.starts_with(it)));
        let starts_with_digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
        let is_dated = |separator| text.split(separator).filter(|part| starts_with_digit(part)).count() >= 3;
        let unsigned = text.trim_start_matches(|c: char| "+- <>=".contains(c) || CURRENCY_SIGNS.contains(&c));
        match digit_runs[..] {
            _ if is_relative => Self::LikeDate,
            [] if unsigned.starts_with(char::is_numeric) => Self::LikeNumber,
            [] => Self::Text,
            [_, middle, ..] if middle.len() <= 2 && ['/', '.', '-'].into_iter().any(is_dated) => Self::LikeDate,
            _ if has_month => Self::LikeDate,
            // A month, as in `2026-03`, and a time of day sort rightly as text.
            _ if unsigned.contains(['-', ':']) => Self::Text,
            _ if starts_with_digit(unsigned) => Self::LikeNumber,
            _ => Self::Text,
        }
    }
}

impl Threshold {
    pub fn new(text: String) -> Self {
        Self { form: Form::of(&text), text }
    }

    pub fn compare_as_text(&mut self) {
        self.form = Form::Text;
    }

    /// How `value` compares with this, and whether that answer is sound enough to discard a message on.
    pub fn compare(&self, value: &Value<'_>, reading: &Reading) -> Result<(Option<Ordering>, bool), TooCostly> {
        if value.is_null() {
            return Ok((None, true));
        }
        let text = if let Value::Text(text) = value { Some(text.as_ref()) } else { None };
        let as_text = || text.map(|text| text.cmp(&self.text));
        let ordering = match &self.form {
            Form::Number(ours) => {
                let theirs = value.scalar().map(|text| paid_decimal(&text, reading.budget())).transpose()?;
                theirs.flatten().map(|theirs| theirs.cmp(ours))
            }
            Form::Instant(ours) => {
                reading.budget().spend(STEPS_PER_INSTANT)?;
                let ordering = text.and_then(instant).map(|theirs| theirs.cmp(ours));
                ordering.or_else(|| as_text().filter(|_| reading.ignores_unreadable()))
            }
            Form::Text => as_text(),
            Form::LikeNumber | Form::LikeDate => return Ok((as_text(), text.is_some_and(|it| self.sorts_with(it)))),
        };
        Ok((ordering, ordering.is_some()))
    }

    /// Two texts of one shape sort rightly if their largest unit is first, as in `2026/03/01`.
    fn sorts_with(&self, other: &str) -> bool {
        let shape = |byte: u8| if byte.is_ascii_digit() { b'0' } else { byte };
        let is_largest_first = matches!(self.form, Form::LikeNumber) && !self.text.starts_with('-')
            || self.text.bytes().take_while(u8::is_ascii_digit).count() == 4;
        is_largest_first && self.text.bytes().map(shape).eq(other.bytes().map(shape))
    }

    /// Why `value` cannot be compared with this. It is logged, so it does not quote the value.
    pub fn mismatch(&self, value: &Value<'_>) -> String {
        let wanted = match self.form {
            Form::Number(_) => "a plain number of at most 1,000 digits",
            Form::Instant(_) => "an RFC 3339 time or an ISO date",
            Form::Text => "text",
            Form::LikeNumber | Form::LikeDate => return threshold_slip(&self.text).unwrap_or_default(),
        };
        let found = match value {
            Value::Text(_) => "other text",
            Value::Json(json) if json.get().starts_with('[') => "a list",
            Value::Json(json) if json.get().starts_with('{') => "an object",
            Value::Json(json) if json.get().starts_with(['t', 'f']) => "a boolean",
            Value::Json(_) if matches!(self.form, Form::Number(_)) => "a longer one",
            Value::Json(_) => "a number",
        };
        format!("it needs {wanted}, and the field holds {found}")
    }
}
