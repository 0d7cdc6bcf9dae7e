//! Users' text on its way into an error, a log or a terminal.

use std::collections::BTreeSet;

const MAX_NAME_BYTES: usize = 120;
const MAX_LIST_BYTES: usize = 1000;

/// At most `max_bytes` of `text`, cut between characters, and `…` if anything was cut.
pub fn shorten(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)])
}

/// `text` with control and direction characters escaped, so that it cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if drives_terminal(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Whether it is a control character, or changes the direction of the text around it.
pub fn drives_terminal(character: char) -> bool {
    character.is_control() || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether any byte is below a space, other than a tab or a line break. A sender asks this of every body, so it is
/// in a crate that `Cargo.toml` compiles for speed rather than size.
#[inline(never)]
pub fn has_control_byte(bytes: &[u8]) -> bool {
    // With no early exit and no branch, the compiler checks many bytes at a time.
    let is_control = |byte: u8| (byte < b' ') & (byte != b'\t') & (byte != b'\n') & (byte != b'\r');
    bytes.iter().fold(false, |found, byte| found | is_control(*byte))
}

/// The candidate that `written` is probably a misspelling of. Case, `_` and `-` are ignored.
pub fn nearest<'c>(written: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    if written.len() > MAX_NAME_BYTES {
        return None;
    }
    let fold = |name: &str| name.to_lowercase().replace(['_', '-'], "");
    let written = fold(written);
    let distances = candidates.into_iter().map(|name| (strsim::osa_distance(&written, &fold(name)), name));
    let (distance, name) = distances.min_by_key(|(distance, _)| *distance)?;
    (distance <= written.len().div_ceil(4).min(3) && distance < written.len()).then_some(name)
}

/// The end of a sentence about an unknown name, if there is a [`nearest`] one.
pub(crate) fn did_you_mean(nearest: Option<&str>) -> String {
    nearest.map(|name| format!("; did you mean `{name}`?")).unwrap_or_default()
}

/// Says that there is no `noun` called `written`, and names the nearest of `known`, or else lists them.
pub fn unknown<'c>(noun: &str, written: &str, known: impl IntoIterator<Item = &'c str>) -> String {
    let known = Vec::from_iter(BTreeSet::from_iter(known));
    let advice = match nearest(written, known.iter().copied()) {
        meant @ Some(_) => did_you_mean(meant),
        None if known.is_empty() => String::new(),
        None => format!("; the {noun}s are: {}", shorten(&known.join(", "), MAX_LIST_BYTES)),
    };
    format!("there is no {noun} `{}`{advice}", shorten(written, MAX_NAME_BYTES))
}

/// An error and its causes on one line.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_never_splits_a_character() {
        assert_eq!(shorten("aé🙂", 2), "a…");
        assert_eq!(shorten("aé🙂", 6), "aé…");
        assert_eq!(shorten("aé🙂", 7), "aé🙂");
    }

    #[test]
    fn escape_sequences_are_shown_and_not_obeyed() {
        assert_eq!(printable("\u{1b}[2Jé\n\u{202e}"), r"\u{1b}[2Jé\n\u{202e}");
    }
}
