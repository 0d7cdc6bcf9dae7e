//! Why a body is not JSON, in words for a dead letter.

use super::json::{parse_body, without_bom};
use crate::content::GZIP_SIGNATURE;
use crate::fault::{Fault, Reason};

/// Words that other languages write in the place of a JSON value, such as `NaN` or `True`. They are the only words of a
/// body that an error quotes.
const FOREIGN_WORDS: [&str; 8] = ["nan", "inf", "infinity", "undefined", "none", "nil", "true", "false"];

/// The first bytes of bodies that need an `unwrap` or another encoding, each with its hint.
const SIGNATURES: [(&[u8], &str); 5] = [
    (GZIP_SIGNATURE, "it looks like gzip, which `unwrap: gzip` opens"),
    (b"H4sI", "it looks like gzip in base64, which `unwrap: [base64, gzip]` opens"),
    (b"eyJ", "it looks like JSON in base64, which `unwrap: base64` opens"),
    (b"\xff\xfe", "it looks like UTF-16, and JSON must be UTF-8"),
    (b"\xfe\xff", "it looks like UTF-16, and JSON must be UTF-8"),
];

pub(super) fn not_json(body: &[u8]) -> Fault {
    Fault::poison(Reason::INVALID_JSON, format_args!("the body {}", describe_damage(body)))
}

/// Says where `body` stops being JSON and what is there, in words that follow "the body".
pub fn describe_damage(body: &[u8]) -> String {
    let Err(error) = parse_body(body) else { return "is JSON".into() };
    let bom_bytes = body.len() - without_bom(body).len();
    let syntax_offset = if error.is_eof() { body.len() } else { bom_bytes + offset_of(&error, without_bom(body)) };
    let (offset, found) = match str::from_utf8(body) {
        Err(flaw) if flaw.valid_up_to() <= syntax_offset || error.to_string().starts_with("invalid unicode") => {
            (flaw.valid_up_to(), format!("the byte 0x{:02X}, which is not UTF-8", body[flaw.valid_up_to()]))
        }
        _ => found_at(body, syntax_offset),
    };
    let signature = SIGNATURES.iter().find(|(start, _)| body.starts_with(start));
    let hint = signature.map(|(_, hint)| format!("; {hint}")).unwrap_or_default();
    format!("is not JSON: at offset {offset}, found {found}{hint}")
}

/// The byte offset of `error` in `json`. The parser counts lines and columns from 1, and points at the last byte that
/// it has taken.
fn offset_of(error: &serde_json::Error, json: &[u8]) -> usize {
    let earlier_lines = json.split_inclusive(|byte| *byte == b'\n').take(error.line().saturating_sub(1));
    let taken = earlier_lines.map(<[u8]>::len).sum::<usize>() + error.column();
    // In a string it stops before a control character, and not on it.
    let stopped_before = error.to_string().starts_with("control character");
    if stopped_before { taken } else { taken.saturating_sub(1) }
}

/// What is at `offset`, and where that begins.
fn found_at(body: &[u8], offset: usize) -> (usize, String) {
    let (before, after) = body.split_at(offset.min(body.len()));
    let start = before.len() - before.iter().rev().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let end = before.len() + after.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    let word = &body[start..end];
    let is_json = matches!(word, b"true" | b"false");
    if !is_json && FOREIGN_WORDS.iter().any(|foreign| word.eq_ignore_ascii_case(foreign.as_bytes())) {
        return (start, format!("`{}`", word.escape_ascii()));
    }
    let found = match after.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next()) {
        None => "its end".into(),
        Some('\0') => "a NUL byte".into(),
        Some(plain) if plain.is_ascii_graphic() => format!("`{plain}`"),
        Some(other) => format!("the character U+{:04X}", u32::from(other)),
    };
    (before.len(), found)
}
