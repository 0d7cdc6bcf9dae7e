//! Everything that one compilation has to say.

use std::collections::BTreeSet;

use parking_lot::Mutex;
use pontoon_core::port::config::CompileError;
use pontoon_core::text::{nearest, printable, shorten};

use crate::limits::{MAX_FAULTS, MAX_HINT_WORK};

const MAX_QUOTED_BYTES: usize = 120;
const MAX_RULE_BYTES: usize = 1000;

/// Where something is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place<'a> {
    pub document: &'a str,
    pub line: usize,
    /// Such as `routes[orders].policy`; empty for the document itself.
    pub path: String,
}

impl<'a> Place<'a> {
    pub fn line(document: &'a str, line: usize) -> Self {
        Self { document, line, path: String::new() }
    }
}

/// Findings in the order of their documents and lines, each once.
#[derive(Default)]
pub(crate) struct Report(Mutex<Findings>);

#[derive(Default)]
struct Findings {
    faults: BTreeSet<Finding>,
    overflowed: bool,
    warnings: BTreeSet<Finding>,
    /// Warnings that are shown beside a fault on their line.
    likely_causes: BTreeSet<Finding>,
    unavailable: BTreeSet<Finding>,
    hint_work: usize,
    provided: BTreeSet<String>,
    /// The document and the line of each key whose value is a `|` block.
    blocks: BTreeSet<(String, usize)>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Finding {
    document: String,
    line: usize,
    text: String,
}

impl Finding {
    fn new(place: &Place<'_>, rule: &str) -> Self {
        let (path, rule) = (shorten(&place.path, MAX_RULE_BYTES), shorten(rule, MAX_RULE_BYTES));
        let text = if path.is_empty() { rule } else { format!("{path}: {rule}") };
        Self { document: place.document.to_owned(), line: place.line, text }
    }

    /// The only way out for users' text, so that none of it can drive a terminal or forge a log line.
    fn to_line(&self) -> String {
        printable(&format!("{}:{}: {}", self.document, self.line, self.text))
    }
}

impl Report {
    pub fn fault(&self, place: &Place<'_>, rule: &str) {
        let mut findings = self.0.lock();
        findings.faults.insert(Finding::new(place, rule));
        if findings.faults.len() > MAX_FAULTS {
            findings.faults.pop_last();
            findings.overflowed = true;
        }
    }

    pub fn warn(&self, place: &Place<'_>, note: &str) {
        self.0.lock().warnings.insert(Finding::new(place, note));
    }

    pub fn note_block(&self, document: &str, key_line: usize) {
        self.0.lock().blocks.insert((document.into(), key_line));
    }

    /// The first line of the value of the key at `place`, if that is a `|` block.
    pub fn block_start(&self, place: &Place<'_>) -> Option<usize> {
        self.0.lock().blocks.contains(&(place.document.into(), place.line)).then_some(place.line + 1)
    }

    /// A warning that probably explains any fault on the same line.
    pub fn suspect(&self, place: &Place<'_>, note: &str) {
        self.warn(place, note);
        self.0.lock().likely_causes.insert(Finding::new(place, note));
    }

    pub fn unavailable(&self, place: &Place<'_>, cause: &str) {
        self.0.lock().unavailable.insert(Finding::new(place, cause));
    }

    /// Notes a header that some processor sets, or `meta.WRAPPER` for a wrapper that some receiver opens.
    pub fn provide(&self, name: &str) {
        self.0.lock().provided.insert(name.to_owned());
    }

    pub fn is_provided(&self, name: &str) -> bool {
        self.0.lock().provided.contains(name)
    }

    pub fn is_full(&self) -> bool {
        self.0.lock().overflowed
    }

    /// Why there is no config, if there is a reason. A fault comes first, since waiting cannot cure it.
    pub fn error(&self) -> Option<CompileError> {
        let findings = self.0.lock();
        if !findings.faults.is_empty() {
            let more = findings.overflowed.then(|| format!("there are more faults than these {MAX_FAULTS}"));
            let lines: BTreeSet<_> = findings.faults.iter().map(|fault| (&fault.document, fault.line)).collect();
            let causes = findings.likely_causes.iter().filter(|cause| lines.contains(&(&cause.document, cause.line)));
            let shown: BTreeSet<_> = findings.faults.iter().chain(causes.take(MAX_FAULTS)).collect();
            return Some(CompileError::Refused(shown.into_iter().map(Finding::to_line).chain(more).collect()));
        }
        findings.unavailable.first().map(|first| CompileError::Unavailable(first.to_line()))
    }

    pub fn warnings(&self) -> Vec<String> {
        self.0.lock().warnings.iter().map(Finding::to_line).collect()
    }

    /// The candidate that `written` is probably a slip for.
    pub fn nearest<'c>(&self, written: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
        if self.is_full() {
            return None;
        }
        nearest(written, candidates.into_iter().take_while(|name| self.spend_on_hint(written.len() * name.len())))
    }

    fn spend_on_hint(&self, work: usize) -> bool {
        let mut findings = self.0.lock();
        findings.hint_work += work;
        findings.hint_work <= MAX_HINT_WORK
    }
}

/// Users' text, short enough to stand in a sentence.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", shorten(text, MAX_QUOTED_BYTES))
}

/// Names with commas between them.
pub(crate) fn listed<'n>(names: impl IntoIterator<Item = &'n str>) -> String {
    let names: Vec<_> = names.into_iter().map(quoted).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}

/// The end of a sentence about an unknown name.
pub(crate) fn did_you_mean(nearest: Option<&str>) -> String {
    nearest.map(|name| format!("; did you mean {}?", quoted(name))).unwrap_or_default()
}
