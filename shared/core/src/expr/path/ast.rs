//! A parsed path, in the words of RFC 9535.

use crate::expr::node::Kind;
use crate::expr::regex::Regex;

#[derive(Debug)]
pub(super) struct Query {
    /// Whether it begins with `$`, and not with `@`.
    pub from_root: bool,
    pub segments: Vec<Segment>,
}

#[derive(Debug)]
pub(super) struct Segment {
    /// Whether it is written with `..`, and so applies at every depth.
    pub descendant: bool,
    pub selectors: Vec<Selector>,
}

/// A negative index counts from the end.
#[derive(Debug)]
pub(super) enum Selector {
    Name(String),
    Index(i64),
    Wildcard,
    Slice { start: Option<i64>, end: Option<i64>, step: i64 },
    Filter(Test),
}

#[derive(Debug)]
pub(super) enum Test {
    Or(Vec<Test>),
    And(Vec<Test>),
    Not(Box<Test>),
    Exists(Query),
    Compare(Operand, Comparison, Operand),
    /// `match`, which is about the `whole` text, or `search`.
    Match {
        text: Operand,
        pattern: Pattern,
        whole: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// Something that has one value, or none.
#[derive(Debug)]
pub(super) enum Operand {
    /// A string's characters, or any other scalar as it is written.
    Literal(Kind, String),
    /// A singular query, or `value(QUERY)`.
    Value(Query),
    Count(Query),
    Length(Box<Operand>),
}

#[derive(Debug)]
pub(super) enum Pattern {
    /// Nothing if it is no regular expression, which the RFC says matches nothing.
    Fixed(Option<Regex>),
    FromBody(Operand),
}

impl Query {
    pub fn is_singular(&self) -> bool {
        self.segments.iter().all(|segment| segment.step().is_some())
    }
}

impl Segment {
    /// Its selector, if it is one name or one index.
    pub fn step(&self) -> Option<&Selector> {
        match &self.selectors[..] {
            [only @ (Selector::Name(_) | Selector::Index(_))] if !self.descendant => Some(only),
            _ => None,
        }
    }
}
