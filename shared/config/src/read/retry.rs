//! Finds all the faults in a value, although serde stops at the first: each faulty part is
//! reported and left out, and the value is read again.
//!
//! A key with nothing after it is left out in the same way, so that it takes its default. It is a
//! fault only if it turns out to have none.

use std::fmt;

use pontoon_core::expr::Jq;
use serde::de::{self, DeserializeOwned};

use super::Cursor;
use super::deserializer::Reader;
use super::table::missing;
use crate::report::Place;

pub(super) fn read<T: DeserializeOwned>(at: &Cursor<'_>) -> Option<T> {
    let (mut left_out, mut blanks) = (Vec::new(), Vec::<(Place<'_>, String)>::new());
    loop {
        let error = match T::deserialize(Reader { at, left_out: &left_out }) {
            Ok(value) => return (left_out.len() == blanks.len()).then_some(value),
            Err(error) => error,
        };
        let (line, path) = error.place.unwrap_or_else(|| (at.place.line, at.place.path.clone()));
        let place = Place { document: at.place.document, line, path: path.clone() };
        if error.is_blank && !left_out.contains(&path) {
            blanks.push((place, error.rule));
            left_out.push(path);
            continue;
        }
        let missing = error.missing_key.map(|key| format!("{path}.{key}").trim_start_matches('.').to_owned());
        if let Some((place, rule)) = blanks.iter().find(|(blank, _)| Some(&blank.path) == missing.as_ref()) {
            at.report.fault(place, rule);
        }
        let is_faulty = |part: &&String| blanks.iter().all(|(blank, _)| blank.path != **part);
        let is_our_doing = match missing {
            Some(missing) => left_out.contains(&missing),
            None => left_out
                .iter()
                .filter(is_faulty)
                .any(|part| part.strip_prefix(&path).is_some_and(|rest| rest.starts_with(['.', '[']))),
        };
        if !is_our_doing {
            at.report.fault(&place, &error.rule);
        }
        if path == at.place.path || left_out.contains(&path) || at.report.is_full() {
            return None;
        }
        left_out.push(path);
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{rule}")]
pub(super) struct Error {
    rule: String,
    missing_key: Option<&'static str>,
    /// The line and path of the innermost value that failed.
    place: Option<(usize, String)>,
    /// Whether that value is a struct's key with nothing after it.
    is_blank: bool,
}

impl Error {
    pub fn at(mut self, at: &Cursor<'_>) -> Self {
        // A program in a `|` block has the file's own lines.
        let in_program = || Some(at.report.block_start(&at.place)? + Jq::line_of(&self.rule)? - 1);
        self.place = self.place.or_else(|| Some((in_program().unwrap_or(at.place.line), at.place.path.clone())));
        self
    }

    pub fn blank_if(self, is_blank: bool) -> Self {
        Self { is_blank: self.is_blank || is_blank, ..self }
    }
}

impl de::Error for Error {
    fn custom<T: fmt::Display>(rule: T) -> Self {
        Self { rule: rule.to_string(), missing_key: None, place: None, is_blank: false }
    }

    fn missing_field(key: &'static str) -> Self {
        Self { missing_key: Some(key), ..Self::custom(missing(key)) }
    }

    fn invalid_type(found: de::Unexpected<'_>, wanted: &dyn de::Expected) -> Self {
        Self::invalid_value(found, wanted)
    }

    fn invalid_value(found: de::Unexpected<'_>, wanted: &dyn de::Expected) -> Self {
        let wanted = wanted.to_string();
        let wanted = if wanted.starts_with("a nonzero u") { "a number above zero" } else { &wanted };
        Self::custom(format!("expected {wanted}, found {found}"))
    }
}
