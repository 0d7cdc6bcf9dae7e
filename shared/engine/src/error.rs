//! What an operator's request can fail with.

use pontoon_core::Fault;
use pontoon_core::port::store::StoreError;

/// Why a request was not answered. Whatever it had already done stands, and is safe to repeat.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("invalid request: {0}")]
    Invalid(String),
    #[error("{0}")]
    Unavailable(String),
}

/// A store or the config failed.
impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Unavailable(fault.detail.into())
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self::Unavailable(error.to_string())
    }
}
