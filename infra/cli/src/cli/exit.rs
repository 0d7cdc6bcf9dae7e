//! How a command ends. Scripts rely on these numbers.

use std::fmt::Display;

use aws_sdk_sqs::error::ProvideErrorMetadata;
use pontoon_core::port::config::CompileError;
use pontoon_core::port::store::StoreError;
use pontoon_core::text::with_causes;
use pontoon_engine::operator;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Done = 0,
    /// It found a problem: a faulty config, a failing test, a file that cannot be read.
    Failed = 1,
    /// The command line or the request is wrong.
    Usage = 2,
    /// AWS, a function or a store did not serve it. Running it again is safe.
    Unavailable = 3,
    /// Someone else holds what it needs.
    Busy = 4,
    /// Some messages are neither delivered nor given up.
    Held = 5,
}

impl Exit {
    pub fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Done }
    }

    pub fn because(self, message: impl Display) -> Failure {
        Failure { exit: self, message: message.to_string(), details: Vec::new() }
    }
}

/// Why a command stopped early.
#[derive(Clone, Debug)]
pub(crate) struct Failure {
    pub exit: Exit,
    pub message: String,
    /// A line each, below the message.
    pub details: Vec<String>,
}

pub(crate) type Result<T = Exit, E = Failure> = std::result::Result<T, E>;

impl Failure {
    /// For the ports whose errors are plain sentences.
    pub fn unavailable(message: impl Display) -> Self {
        Exit::Unavailable.because(message)
    }

    /// A failed call. `action` is its IAM name, which is what an operator searches for.
    pub fn of_call(action: &str, error: &(impl ProvideErrorMetadata + std::error::Error)) -> Self {
        let said: Vec<_> = [error.code(), error.message()].into_iter().flatten().collect();
        let cause = if said.is_empty() { with_causes(error) } else { said.join(": ") };
        Self::unavailable(format!("{action}: {cause}"))
    }

    /// The message, and each detail on a line below it.
    pub fn text(&self) -> String {
        self.details.iter().fold(self.message.clone(), |text, detail| format!("{text}\n{detail}"))
    }

    #[must_use]
    pub fn with_details(mut self, details: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(details);
        self
    }
}

/// Trouble with a local file.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Exit::Failed.because(format_args!("{error:#}"))
    }
}

impl From<operator::Error> for Failure {
    fn from(error: operator::Error) -> Self {
        match error {
            operator::Error::Invalid(rule) => Exit::Usage.because(rule),
            _ => Self::unavailable(error),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::unavailable(error)
    }
}

impl From<CompileError> for Failure {
    fn from(error: CompileError) -> Self {
        match error {
            CompileError::Refused(faults) => Exit::Failed.because("the config is refused").with_details(faults),
            CompileError::Unavailable(cause) => Self::unavailable(cause),
        }
    }
}
