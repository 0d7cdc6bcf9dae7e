//! What a look at an account has found, each with its fix.

use std::fmt::Display;

use serde::Serialize;
use serde_json::json;

use super::output::Format;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::terminal::{counted, note};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Severity {
    Error,
    Warning,
}

#[derive(Serialize)]
struct Finding {
    severity: Severity,
    /// A word for the kind of finding, which scripts may rely on.
    check: &'static str,
    /// The queue, destination, secret or rule.
    subject: String,
    problem: String,
    fix: String,
}

#[derive(Default, Serialize)]
pub(super) struct Findings(Vec<Finding>);

impl Findings {
    pub fn error(&mut self, check: &'static str, subject: &str, problem: impl Display, fix: impl Display) {
        let (subject, problem, fix) = (subject.to_owned(), problem.to_string(), fix.to_string());
        self.0.push(Finding { severity: Severity::Error, check, subject, problem, fix });
    }

    pub fn warning(&mut self, check: &'static str, subject: &str, problem: impl Display, fix: impl Display) {
        self.error(check, subject, problem, fix);
        self.0.last_mut().expect("one was just added").severity = Severity::Warning;
    }

    /// A check that could not be made is never taken for one that passed.
    pub fn checked<T>(&mut self, subject: &str, result: Result<T>) -> Option<T> {
        let fix = "run this again, with credentials that allow the call";
        result.map_err(|Failure { message, .. }| self.warning("unchecked", subject, message, fix)).ok()
    }

    /// Makes warnings of the findings so far, for a command that goes on in spite of them.
    pub fn soften(&mut self) {
        self.0.iter_mut().for_each(|finding| finding.severity = Severity::Warning);
    }

    pub fn append(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    pub fn errors(&self) -> usize {
        self.0.iter().filter(|finding| finding.severity == Severity::Error).count()
    }

    /// On stderr, beside a command's own result.
    pub fn note(&self) {
        self.0.iter().flat_map(Finding::lines).for_each(note);
    }

    /// As a command's result.
    pub fn print(mut self, format: &Format) -> Result {
        self.0.sort_by_key(|finding| finding.severity);
        let errors = self.errors();
        format.print(&json!({ "findings": self }), |page| {
            for finding in &self.0 {
                finding.lines().iter().for_each(|line| page.line(line));
                page.gap();
            }
            page.line(format!("{}, {}.", counted(errors, "error"), counted(self.0.len() - errors, "warning")));
        })?;
        Ok(Exit::failed_if(errors > 0))
    }
}

impl Finding {
    fn lines(&self) -> [String; 3] {
        let Self { severity, check, subject, problem, fix } = self;
        let severity = if *severity == Severity::Error { "error" } else { "warning" };
        [format!("{severity} {check}: {subject}"), format!("  {problem}"), format!("  Fix: {fix}")]
    }
}
