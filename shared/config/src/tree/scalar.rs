//! What a scalar's text means.

use pontoon_core::expr::decimal;

const SIZE_UNITS: [(&str, u32); 7] = [
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("b", 1),
];

pub(crate) fn is_null(text: &str) -> bool {
    matches!(text, "" | "~" | "null" | "Null" | "NULL")
}

/// By YAML 1.2, so the country code `NO` stays text.
pub(crate) fn is_boolean(text: &str) -> bool {
    matches!(text, "true" | "True" | "TRUE" | "false" | "False" | "FALSE")
}

/// By JSON's grammar, so `007` and `+4670` stay text and lose nothing.
pub(crate) fn is_number(text: &str) -> bool {
    text.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// For where only a boolean can be meant.
pub(crate) fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

pub(crate) fn integer(text: &str) -> Option<i128> {
    whole_multiple(text, 1)
}

/// A number of bytes, with or without a unit.
pub(crate) fn size(text: &str) -> Option<i128> {
    let text = text.trim().to_ascii_lowercase();
    let with_unit = SIZE_UNITS.iter().find_map(|(unit, bytes)| Some((text.strip_suffix(unit)?, *bytes)));
    let (number, bytes) = with_unit.unwrap_or((&text, 1));
    whole_multiple(number, bytes)
}

pub(crate) fn float(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite())
}

fn whole_multiple(text: &str, factor: u32) -> Option<i128> {
    let product = decimal(&text.replace('_', ""))? * factor;
    product.is_integer().then(|| product.with_scale(0).to_plain_string().parse().ok())?
}

/// Whether `written` is `name` in another letter case, or with hyphens for underscores.
pub(crate) fn spells(written: &str, name: &str) -> bool {
    let fold = |byte: u8| if byte == b'-' { b'_' } else { byte.to_ascii_lowercase() };
    written.trim().bytes().map(fold).eq(name.bytes().map(fold))
}
