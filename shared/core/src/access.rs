//! What a component needs from its AWS account, and whether that is there.

/// IAM actions on one resource. `pontoon attach` allows them, and `pontoon doctor` checks them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Grant {
    /// It has a `*` for each part that a message fills in.
    pub arn: String,
    pub actions: Vec<&'static str>,
}

impl Grant {
    pub fn new(arn: impl Into<String>, actions: impl IntoIterator<Item = &'static str>) -> Self {
        Self { arn: arn.into(), actions: actions.into_iter().collect() }
    }
}

/// What a look at a resource found, for `pontoon doctor` to report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Presence {
    Found,
    Missing,
    /// The look itself failed, for this reason. It is never taken to mean that all is well.
    Unknown(String),
    /// Something else is wrong. `check` is a word for the kind of problem, which scripts may rely on.
    Faulty {
        check: &'static str,
        problem: String,
        fix: String,
    },
}
