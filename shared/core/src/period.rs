//! Durations as people type them.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::expr::decimal;

/// Far within what a clock can add, and what can be printed and read back.
const LONGEST: Duration = Duration::from_secs(1000 * 365 * 86_400);

/// A duration written like `30s`, `1m30s`, `90 s`, `1.5h` or `2 days`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Period(pub Duration);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text == "0" {
            return Ok(Self(Duration::ZERO));
        }
        if decimal(text).is_some() {
            return Err(format!("the duration {text:?} has no unit; write `{text}s` for seconds or `{text}ms`"));
        }
        let unreadable = || format!("{text:?} is not a duration; write one like `500ms`, `30s`, `1m30s`, `2h` or `7d`");
        let span: jiff::Span = text.to_ascii_lowercase().parse().map_err(|_| unreadable())?;
        let signed = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).map_err(|_| unreadable())?;
        match Duration::try_from(signed) {
            Ok(duration) if duration <= LONGEST => Ok(Self(duration)),
            Ok(_) => Err(format!("the duration {text:?} is over 1,000 years")),
            Err(_) => Err(format!("the duration {text:?} is negative")),
        }
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#}", jiff::SignedDuration::try_from(self.0).unwrap_or(jiff::SignedDuration::MAX))
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Period> for String {
    fn from(period: Period) -> Self {
        period.to_string()
    }
}
