//! Reads what follows the `?` of a filter selector.

use serde::de::IgnoredAny;

use super::ast::{Comparison, Operand, Pattern, Query, Test};
use super::filter::compile_pattern;
use super::parse::{Parsed, Parser, QUOTES};
use crate::expr::node::Kind;

/// The longer ones come first, since `<` begins `<=`.
const COMPARISONS: [(&str, Comparison); 6] = [
    ("==", Comparison::Eq),
    ("!=", Comparison::Ne),
    ("<=", Comparison::Le),
    (">=", Comparison::Ge),
    ("<", Comparison::Lt),
    (">", Comparison::Gt),
];
const WORDS: [(&str, Kind); 3] = [("true", Kind::Boolean), ("false", Kind::Boolean), ("null", Kind::Null)];

impl Parser<'_> {
    pub fn test(&mut self) -> Parsed<Test> {
        self.separated("||", |parser| parser.separated("&&", Self::basic_test).map(Test::And)).map(Test::Or)
    }

    fn basic_test(&mut self) -> Parsed<Test> {
        let negated = self.eat("!");
        let test = if self.peek().starts_with('(') {
            self.enclosed("(", ")", Self::test)?
        } else if self.eat("match") {
            self.match_arguments(true)?
        } else if self.eat("search") {
            self.match_arguments(false)?
        } else if !self.peek().starts_with(['$', '@']) {
            let left = self.operand()?;
            self.comparison(left, negated)?
        } else {
            let query = self.any_query()?;
            if COMPARISONS.iter().any(|(sign, _)| self.peek().starts_with(sign)) {
                self.comparison(singular(query)?, negated)?
            } else {
                Test::Exists(query)
            }
        };
        Ok(if negated { Test::Not(Box::new(test)) } else { test })
    }

    fn comparison(&mut self, left: Operand, negated: bool) -> Parsed<Test> {
        if negated {
            return Err("a comparison after `!` needs parentheses".into());
        }
        match COMPARISONS.iter().find(|(sign, _)| self.eat(sign)) {
            Some((_, comparison)) => Ok(Test::Compare(left, *comparison, self.operand()?)),
            None => self.expected("`==`, `!=`, `<`, `<=`, `>` or `>=`"),
        }
    }

    fn match_arguments(&mut self, whole: bool) -> Parsed<Test> {
        self.enclosed("(", ")", |parser| {
            let text = parser.operand()?;
            parser.expect(",")?;
            let pattern = match parser.operand()? {
                Operand::Literal(Kind::String, source) => {
                    let slip = |flaw| format!("the pattern {source:?} matches nothing, since it is not usable: {flaw}");
                    Pattern::Fixed(compile_pattern(&source, whole).map_err(|flaw| parser.slip = Some(slip(flaw))).ok())
                }
                other => Pattern::FromBody(other),
            };
            Ok(Test::Match { text, pattern, whole })
        })
    }

    fn operand(&mut self) -> Parsed<Operand> {
        self.rest = self.peek();
        if self.rest.starts_with(['$', '@']) {
            singular(self.any_query()?)
        } else if self.rest.starts_with(QUOTES) {
            Ok(Operand::Literal(Kind::String, self.string()?))
        } else if self.rest.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            let number = self.take_while(|c| c.is_ascii_digit() || "+-.eE".contains(c));
            serde_json::from_str::<IgnoredAny>(number).map_err(|_| format!("`{number}` is not a number"))?;
            Ok(Operand::Literal(Kind::Number, number.into()))
        } else if let Some((word, kind)) = WORDS.into_iter().find(|(word, _)| self.eat(word)) {
            Ok(Operand::Literal(kind, word.into()))
        } else if self.eat("length") {
            self.enclosed("(", ")", Self::operand).map(|operand| Operand::Length(Box::new(operand)))
        } else if self.eat("count") {
            self.enclosed("(", ")", Self::any_query).map(Operand::Count)
        } else if self.eat("value") {
            self.enclosed("(", ")", Self::any_query).map(Operand::Value)
        } else {
            self.expected("`@`, `$`, a literal, or one of `length`, `count`, `value`, `match` and `search`")
        }
    }

    fn any_query(&mut self) -> Parsed<Query> {
        let from_root = self.eat("$");
        if from_root || self.eat("@") { self.query(from_root) } else { self.expected("`@` or `$`") }
    }
}

fn singular(query: Query) -> Parsed<Operand> {
    if query.is_singular() {
        return Ok(Operand::Value(query));
    }
    Err("a path that can select several values cannot stand for one; `count` and `value` take such paths".into())
}
