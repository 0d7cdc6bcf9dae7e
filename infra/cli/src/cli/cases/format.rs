//! What a test file says.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::ensure;
use pontoon_core::port::config::Document;
use pontoon_core::{Fault, Period, Reason};
use pontoon_testkit::Response;
use serde::Deserialize;
use serde_json::Value;

use super::expect::Expect;
use super::lookups::Given;
use crate::cli::exit::{Failure, Result};
use crate::cli::files;

/// As long as SQS keeps a message.
const LONGEST_RUN: Duration = Duration::from_hours(14 * 24);

#[derive(Deserialize)]
pub(super) struct TestFile {
    /// Beside the test file. By default, every route file there.
    #[serde(default)]
    pub routes: Vec<PathBuf>,
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
pub(super) struct Case {
    pub name: String,
    pub route: Option<String>,
    pub input: Vec<Input>,
    #[serde(default)]
    pub faults: Vec<Trouble>,
    #[serde(default)]
    pub lookups: Vec<Given>,
    run_for: Option<Period>,
    pub expect: Expect,
}

#[derive(Deserialize)]
pub(super) struct Input {
    pub body: Value,
    #[serde(default)]
    pub headers: BTreeMap<String, Value>,
    pub subject: Option<String>,
    pub group: Option<String>,
    pub route: Option<String>,
    pub repeat: Option<u16>,
}

#[derive(Deserialize)]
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

impl Case {
    pub fn run_for(&self) -> Duration {
        self.run_for.map_or(Duration::from_hours(1), |period| period.0)
    }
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

impl TestFile {
    /// The documents of one file are joined.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let documents: Vec<Self> = pontoon_config::read_file(&Document::new(&name, files::read_text(path)?))
            .map_err(|error| Failure { message: "the test file is refused".into(), ..error.into() })?;
        let (routes, cases): (Vec<_>, Vec<_>) = documents.into_iter().map(|file| (file.routes, file.cases)).unzip();
        let file = Self { routes: routes.concat(), cases: cases.into_iter().flatten().collect() };
        file.check(&name)?;
        Ok(file)
    }

    fn check(&self, name: &str) -> anyhow::Result<()> {
        ensure!(!self.cases.is_empty(), "{name}: it has no `cases`");
        for case in &self.cases {
            ensure!(!case.expect.is_empty(), "{name}: the case {:?} expects nothing", case.name);
            ensure!(case.run_for() <= LONGEST_RUN, "{name}: the case {:?} has a `run_for` over 14 days", case.name);
        }
        Ok(())
    }
}
