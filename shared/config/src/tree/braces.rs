//! `${NAME}` in a text.
//!
//! Inside `{ }` and `[ ]`, YAML takes any brace for structure, and would refuse `{ queue: ${NAME} }`.
//! So while the parser reads, a variable's braces are masked as characters that mean nothing to it.

use std::borrow::Cow;
use std::ops::Range;

use crate::limits::MAX_ID_BYTES;

/// Unicode sets these aside for a program's own use, so no text has them.
const MASKS: [char; 2] = ['\u{fdd0}', '\u{fdd1}'];
const BRACES: [char; 2] = ['{', '}'];

pub(crate) fn is_name(text: &str) -> bool {
    text.len() <= MAX_ID_BYTES
        && text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
        && text.bytes().all(is_in_name)
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Each `${NAME}` in `text`, with where it stands.
pub(crate) fn names(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    names_between(BRACES, text)
}

fn names_between([open, close]: [char; 2], text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices('$').filter_map(move |(start, _)| {
        let inner = text[start + 1..].strip_prefix(open)?;
        let (name, rest) = inner.split_at(inner.bytes().take_while(|byte| is_in_name(*byte)).count());
        let rest = rest.strip_prefix(close).filter(|_| is_name(name))?;
        Some((start..text.len() - rest.len(), name))
    })
}

/// `text` with each `${NAME}` that `value` has an answer for replaced by that.
pub(crate) fn replace(text: &str, value: impl FnMut(&str) -> Option<String>) -> Cow<'_, str> {
    replace_between(BRACES, text, value)
}

fn replace_between(braces: [char; 2], text: &str, mut value: impl FnMut(&str) -> Option<String>) -> Cow<'_, str> {
    let (mut replaced, mut done) = (String::new(), 0);
    for (place, name) in names_between(braces, text) {
        if let Some(value) = value(name) {
            replaced.extend([&text[done..place.start], &value]);
            done = place.end;
        }
    }
    if done == 0 { text.into() } else { (replaced + &text[done..]).into() }
}

pub(super) fn mask(text: &str) -> Cow<'_, str> {
    swap(BRACES, MASKS, text)
}

pub(super) fn unmask(text: &str) -> Cow<'_, str> {
    swap(MASKS, BRACES, text)
}

fn swap(from: [char; 2], [open, close]: [char; 2], text: &str) -> Cow<'_, str> {
    replace_between(from, text, |name| Some(format!("${open}{name}{close}")))
}
