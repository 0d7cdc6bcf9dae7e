//! What is wrong with an entry of a route document, as the type that builds it sees it.

/// Why an entry could not be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The config is wrong, and is refused. `option` finds the line; empty means the whole entry.
    #[error("{message}")]
    Invalid { option: String, message: String },
    /// Something that the config refers to could not be read just now.
    #[error("{0}")]
    Unavailable(String),
}

impl SetupError {
    pub fn invalid(option: impl Into<String>, message: impl ToString) -> Self {
        Self::Invalid { option: option.into(), message: message.to_string() }
    }

    /// For an error about one of the options that are nested under `parent`.
    #[must_use]
    pub fn within(self, parent: &str) -> Self {
        match self {
            Self::Invalid { option, message } => {
                Self::invalid(format!("{parent}.{option}").trim_end_matches('.'), message)
            }
            other => other,
        }
    }
}
