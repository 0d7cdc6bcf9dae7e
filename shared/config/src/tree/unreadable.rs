//! Faults after which the rest of a text means nothing.

use granit_parser::{ErrorKind, ScanError};

use crate::limits::MAX_NESTING;

pub(super) struct Unreadable {
    pub line: usize,
    pub rule: String,
}

impl Unreadable {
    pub fn too_deep(line: usize) -> Self {
        Self { line, rule: format!("lists and maps are nested more than {MAX_NESTING} deep") }
    }

    /// The parser's words, and the usual cure where they leave a reader guessing.
    pub fn syntax(error: &ScanError, text: &str) -> Self {
        let (line, column) = (error.marker().line(), error.marker().col() + 1);
        // The parser reads ahead, and so can meet its own, higher limit first.
        if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
            return Self::too_deep(line);
        }
        let written = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
        let is_json = text.trim_start().starts_with('{');
        let cure = if !is_json && written.trim_start_matches(' ').starts_with('\t') {
            "; indent with spaces, not tabs"
        } else if text.lines().take(line).skip(line.saturating_sub(2)).any(|near| near.contains('\u{a0}')) {
            "; this line or the one before holds a no-break space, so type its spaces again"
        } else if text.lines().take(line).any(|above| above.trim_start().starts_with("//")) {
            "; a comment begins with `#`, not `//`"
        } else if ["program:", "jq:"].iter().any(|key| written.contains(key)) {
            "; put a jq program in single quotes or a `|` block"
        } else if written
            .split("$.")
            .skip(1)
            .any(|path| path.split([' ', ',']).next().is_some_and(|path| path.contains('[')))
        {
            "; quote a JSONPath that has `[`"
        } else {
            ""
        };
        Self { line, rule: format!("not valid YAML or JSON at column {column}: {}{cure}", error.info()) }
    }
}
