//! JSON as text, opened one level at a time.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use bigdecimal::BigDecimal;
use indexmap::IndexMap;
use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::budget::{Budget, TooCostly};

/// Arithmetic on a longer number, or one with a larger exponent, could take a message's whole batch.
pub(super) const MAX_NUMBER_DIGITS: usize = 1000;
const STEPS_PER_FLOAT: usize = 5;
const STEPS_PER_DECIMAL: usize = 60;

/// Checks that `body` is JSON. Any depth is safe, since nothing is built.
pub fn parse_body(body: &[u8]) -> Result<&RawValue, serde_json::Error> {
    serde_json::from_slice(without_bom(body))
}

/// `body` without the byte order mark that some producers put first.
pub fn without_bom(body: &[u8]) -> &[u8] {
    body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body)
}

/// The characters of a JSON string that the parser has accepted. Half of a surrogate pair, which is
/// what a producer leaves when it cuts an emoji in two, becomes U+FFFD.
pub(super) fn unquote(string: &[u8]) -> Cow<'_, str> {
    struct Characters;

    impl Visitor<'_> for Characters {
        type Value = String;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a string")
        }

        /// The parser gives a lone half as three bytes that are not UTF-8, of which the first is 0xED.
        fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
            let mark = |invalid: &[u8]| if invalid.starts_with(&[0xED]) { "\u{fffd}" } else { "" };
            Ok(bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), mark(chunk.invalid())]).collect())
        }
    }

    if !string.contains(&b'\\') {
        return str::from_utf8(&string[1..string.len() - 1]).unwrap_or_default().into();
    }
    serde_json::Deserializer::from_slice(string).deserialize_bytes(Characters).unwrap_or_default().into()
}

/// Whether `text` begins like a JSON object or list. Damaged JSON counts too, since it may also hide a field.
pub(super) fn holds_json(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}').trim_start();
    match text.strip_prefix('[') {
        // `[warn] disk full` is no list.
        Some(items) => {
            items.trim_start().starts_with(['{', '[', '"']) || serde_json::from_str::<IgnoredAny>(text).is_ok()
        }
        None => text.trim_start_matches(['"', '\\']).starts_with('{'),
    }
}

/// Visits an array's items without listing them. Any other value has none.
pub(super) fn each_item<'a>(array: &'a RawValue, visit: impl FnMut(&'a RawValue)) {
    struct Each<F>(F);

    impl<'de, F: FnMut(&'de RawValue)> Visitor<'de> for Each<F> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an array")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
            while let Some(item) = items.next_element()? {
                self.0(item);
            }
            Ok(())
        }
    }

    if array.get().starts_with('[') {
        serde_json::Deserializer::from_str(array.get()).deserialize_seq(Each(visit)).expect("a `RawValue` is JSON");
    }
}

/// An object's members in order. Of a repeated name, the last value counts.
pub fn members(object: &RawValue) -> Option<IndexMap<Cow<'_, str>, &RawValue>> {
    #[derive(PartialEq, Eq, Hash, Deserialize)]
    struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

    let members: IndexMap<Name<'_>, &RawValue> = serde_json::from_str(object.get()).ok()?;
    Some(members.into_iter().map(|(name, value)| (name.0, value)).collect())
}

/// `text` as an exact number, if it is one of a sane size.
pub fn decimal(text: &str) -> Option<BigDecimal> {
    let numeric = |byte: u8| byte.is_ascii_digit() || b"+-.eE".contains(&byte);
    let text = Some(text.trim()).filter(|text| text.len() <= MAX_NUMBER_DIGITS && text.bytes().all(numeric))?;
    // `BigDecimal` alone would take a sign after the point, and read `.-5` as a number.
    text.parse::<f64>().ok()?;
    let number = BigDecimal::from_str(text).ok()?;
    (number.fractional_digit_count().unsigned_abs() <= MAX_NUMBER_DIGITS as u64).then_some(number)
}

/// [`decimal`], for a text that comes from a message.
pub(super) fn paid_decimal(text: &str, budget: &Budget) -> Result<Option<BigDecimal>, TooCostly> {
    let number = decimal(text);
    // Comparing `1e999` can write out all of its zeros.
    let digits = number.as_ref().map_or(0, |it| text.len() + it.fractional_digit_count().unsigned_abs() as usize);
    budget.spend(STEPS_PER_DECIMAL + digits * 4).map(|()| number)
}

/// The exact order of two JSON numbers. Floats are cheap, and wrong only when they say "equal".
pub(super) fn compare_numbers(left: &str, right: &str, budget: &Budget) -> Result<Option<Ordering>, TooCostly> {
    budget.spend(2 * STEPS_PER_FLOAT)?;
    let roughly = left.parse::<f64>().ok().partial_cmp(&right.parse().ok());
    if roughly != Some(Ordering::Equal) || left == right {
        return Ok(roughly);
    }
    Ok(paid_decimal(left, budget)?.zip(paid_decimal(right, budget)?).map(|(left, right)| left.cmp(&right)))
}
