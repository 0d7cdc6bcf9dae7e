//! What a test file says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{anyhow, ensure};
use pontoon_core::{Fault, Period, Reason};
use pontoon_testkit::Response;
use serde::Deserialize;
use serde_json::Value;

use super::expect::Expect;
use crate::files;

/// As long as SQS keeps a message.
const LONGEST_RUN: Duration = Duration::from_hours(14 * 24);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct TestFile {
    /// Beside the test file. By default, every route file there.
    #[serde(default)]
    pub routes: Vec<PathBuf>,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Case {
    pub name: String,
    pub route: Option<String>,
    pub input: Vec<Input>,
    #[serde(default)]
    pub faults: Vec<Trouble>,
    #[serde(default = "an_hour")]
    pub run_for: Period,
    pub expect: Expect,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Input {
    pub body: Value,
    #[serde(default)]
    pub headers: BTreeMap<String, Value>,
    pub subject: Option<String>,
    pub group: Option<String>,
    pub route: Option<String>,
    #[serde(default = "once")]
    pub repeat: u16,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trouble {
    pub sender: String,
    #[serde(rename = "type")]
    pub kind: TroubleKind,
    /// How many sends it hits. By default, all.
    pub times: Option<usize>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TroubleKind {
    Unavailable,
    Throttled,
    Rejected,
    Hang,
    LostReply,
}

fn an_hour() -> Period {
    Period(Duration::from_hours(1))
}

fn once() -> u16 {
    1
}

impl TroubleKind {
    pub fn response(self) -> Response {
        const WHY: &str = "the case says so";
        match self {
            Self::Unavailable => Response::Fail(Fault::retryable(Reason::UNAVAILABLE, WHY)),
            Self::Throttled => Response::Fail(Fault::retryable(Reason::THROTTLED, WHY)),
            Self::Rejected => Response::Fail(Fault::poison(Reason::REJECTED, WHY)),
            Self::Hang => Response::Hang,
            Self::LostReply => Response::LoseReply(Fault::retryable(Reason::TIMED_OUT, WHY)),
        }
    }
}

/// Text stands for itself, and anything else for its JSON.
pub(super) fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

impl TestFile {
    /// The documents of one file are joined.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let (name, text) = (path.display(), files::read_text(path)?);
        let options = serde_saphyr::options! { with_snippet: false, strict_booleans: true };
        let documents: Vec<Self> =
            serde_saphyr::from_multiple_with_options(&text, options).map_err(|error| anyhow!("{name}: {error}"))?;
        let (routes, cases): (Vec<_>, Vec<_>) = documents.into_iter().map(|file| (file.routes, file.cases)).unzip();
        let file = Self { routes: routes.concat(), cases: cases.into_iter().flatten().collect() };
        ensure!(!file.cases.is_empty(), "{name}: it has no `cases`");
        for Case { name: case, expect, run_for, .. } in &file.cases {
            ensure!(!expect.is_empty(), "{name}: the case {case:?} expects nothing");
            ensure!(run_for.0 <= LONGEST_RUN, "{name}: the case {case:?} has a `run_for` over 14 days");
        }
        Ok(file)
    }
}
