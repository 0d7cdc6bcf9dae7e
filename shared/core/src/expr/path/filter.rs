//! Decides whether a value passes a filter selector, such as `?@.price > 10`.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::ast::{Comparison, Operand, Pattern, Query, Test};
use super::query::Run;
use crate::expr::budget::{TooCostly, all, any};
use crate::expr::json::compare_numbers;
use crate::expr::node::{Kind, Node};
use crate::expr::regex::{Regex, STEPS_PER_PATTERN_BYTE};

const STEPS_PER_TEST: usize = 3;
const MAX_PATTERN_BYTES: usize = 10 << 20;
/// With the flag `(?i)`, a class of a few bytes can have a million characters to fold.
const STEPS_PER_FLAGGED_PATTERN_BYTE: usize = 500_000;

/// What a query in a filter selects.
#[derive(Clone, Copy, Default)]
pub(super) struct Matches<'a> {
    count: usize,
    last: Option<Node<'a>>,
}

/// A pattern that came from the body, kept because the next item usually has the same.
pub(super) struct BodyPattern {
    source: String,
    whole: bool,
    regex: Option<Regex>,
}

/// An operand's value.
enum Term<'a> {
    Nothing,
    Scalar(Kind, Cow<'a, str>),
    Container(Node<'a>),
}

/// The flag `R` keeps `.` from matching a carriage return, as the RFC asks.
pub(super) fn compile_pattern(source: &str, whole: bool) -> Result<Regex, String> {
    let pattern = if whole { format!("(?R)^({source})$") } else { format!("(?R)({source})") };
    Regex::within(&pattern, MAX_PATTERN_BYTES)
}

impl<'a> Run<'a> {
    pub fn passes(&self, test: &'a Test, current: Node<'a>) -> Result<bool, TooCostly> {
        self.reading.budget().spend(STEPS_PER_TEST)?;
        match test {
            Test::Or(tests) => any(tests, |test| self.passes(test, current)),
            Test::And(tests) => all(tests, |test| self.passes(test, current)),
            Test::Not(test) => Ok(!self.passes(test, current)?),
            Test::Exists(query) => Ok(self.matches(query, current)?.count > 0),
            Test::Compare(left, comparison, right) => {
                let ordering = self.compare(self.term(left, current)?, self.term(right, current)?)?;
                Ok(match comparison {
                    Comparison::Eq => ordering.is_some_and(Ordering::is_eq),
                    Comparison::Ne => !ordering.is_some_and(Ordering::is_eq),
                    Comparison::Lt => ordering.is_some_and(Ordering::is_lt),
                    Comparison::Le => ordering.is_some_and(Ordering::is_le),
                    Comparison::Gt => ordering.is_some_and(Ordering::is_gt),
                    Comparison::Ge => ordering.is_some_and(Ordering::is_ge),
                })
            }
            Test::Match { text, pattern, whole } => {
                let Term::Scalar(Kind::String, text) = self.term(text, current)? else { return Ok(false) };
                let is_match = |regex: Option<&Regex>| regex.map_or(Ok(false), |it| it.is_match(&text, self.reading));
                match pattern {
                    Pattern::Fixed(regex) => is_match(regex.as_ref()),
                    Pattern::FromBody(source) => match self.term(source, current)? {
                        Term::Scalar(Kind::String, source) => is_match(self.body_pattern(&source, *whole)?.as_ref()),
                        _ => Ok(false),
                    },
                }
            }
        }
    }

    fn matches(&self, query: &'a Query, current: Node<'a>) -> Result<Matches<'a>, TooCostly> {
        let find = |start| {
            let mut matches = Matches::default();
            self.walk(&query.segments, start, &mut |node| {
                matches = Matches { count: matches.count + 1, last: Some(node) };
                Ok(())
            })?;
            Ok(matches)
        };
        if !query.from_root {
            return find(current);
        }
        let address = std::ptr::from_ref(query);
        if let Some(known) = self.root_matches.borrow().get(&address) {
            return Ok(*known);
        }
        find(self.root).inspect(|matches| _ = self.root_matches.borrow_mut().insert(address, *matches))
    }

    fn term(&self, operand: &'a Operand, current: Node<'a>) -> Result<Term<'a>, TooCostly> {
        let number = |count: usize| Term::Scalar(Kind::Number, count.to_string().into());
        Ok(match operand {
            Operand::Literal(kind, text) => Term::Scalar(*kind, text.into()),
            Operand::Count(query) => number(self.matches(query, current)?.count),
            Operand::Length(operand) => match self.term(operand, current)? {
                Term::Scalar(Kind::String, text) => number(text.chars().count()),
                Term::Container(node) => number(node.items().len() + node.members().len()),
                _ => Term::Nothing,
            },
            Operand::Value(query) => match self.matches(query, current)? {
                Matches { count: 1, last: Some(node) } if matches!(node.kind(), Kind::Array | Kind::Object) => {
                    Term::Container(node)
                }
                Matches { count: 1, last: Some(node) } => {
                    self.reading.budget().scan(node.range().len())?;
                    Term::Scalar(node.kind(), node.text())
                }
                _ => Term::Nothing,
            },
        })
    }

    /// Only numbers and strings have an order. Other values are equal, or do not compare at all.
    fn compare(&self, left: Term<'a>, right: Term<'a>) -> Result<Option<Ordering>, TooCostly> {
        let budget = self.reading.budget();
        let equal = match (left, right) {
            (Term::Scalar(Kind::Number, left), Term::Scalar(Kind::Number, right)) => {
                return compare_numbers(&left, &right, budget);
            }
            (Term::Scalar(Kind::String, left), Term::Scalar(Kind::String, right)) => return Ok(Some(left.cmp(&right))),
            (Term::Scalar(kind, left), Term::Scalar(other, right)) => kind == other && left == right,
            (Term::Container(left), Term::Container(right)) => left.equals(right, budget)?,
            (Term::Nothing, Term::Nothing) => true,
            _ => false,
        };
        Ok(equal.then_some(Ordering::Equal))
    }

    fn body_pattern(&self, source: &str, whole: bool) -> Result<Option<Regex>, TooCostly> {
        let mut last = self.last_pattern.borrow_mut();
        if let Some(known) = last.as_ref().filter(|known| known.source == source && known.whole == whole) {
            return Ok(known.regex.clone());
        }
        let rate = if source.contains("(?") { STEPS_PER_FLAGGED_PATTERN_BYTE } else { STEPS_PER_PATTERN_BYTE };
        self.reading.budget().spend(source.len().saturating_mul(rate))?;
        let regex = compile_pattern(source, whole).ok();
        // One that was refused may have been built up to the limit first.
        self.reading.budget().spend(regex.as_ref().map_or(MAX_PATTERN_BYTES, Regex::compiled_bytes))?;
        Ok(last.insert(BodyPattern { source: source.into(), whole, regex }).regex.clone())
    }
}
