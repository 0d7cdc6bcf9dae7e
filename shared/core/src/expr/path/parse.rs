//! Reads a path's segments and selectors. Beyond the RFC, a dotted name may hold `-`, and an index
//! may have a `+` or leading zeros.

use super::ast::{Query, Segment, Selector};

/// Parsing and evaluating recurse once for each level of brackets and parentheses.
const MAX_NESTING: usize = 8;
const BLANKS: [char; 4] = [' ', '\t', '\n', '\r'];
pub(super) const QUOTES: [char; 2] = ['\'', '"'];

pub(super) type Parsed<T> = Result<T, String>;

pub(super) struct Parser<'a> {
    whole: &'a str,
    pub rest: &'a str,
    nesting: usize,
    pub slip: Option<String>,
}

/// The query, and what is probably wrong with it although it is legal.
pub(super) fn path(text: &str) -> Parsed<(Query, Option<String>)> {
    let mut parser = Parser { whole: text, rest: text, nesting: 0, slip: None };
    parser.expect("$")?;
    let query = parser.query(true)?;
    if parser.rest.is_empty() { Ok((query, parser.slip)) } else { parser.expected("`.` or `[`") }
}

impl<'a> Parser<'a> {
    /// What follows a `$` or an `@`.
    pub fn query(&mut self, from_root: bool) -> Parsed<Query> {
        let mut segments = Vec::new();
        loop {
            let descendant = self.eat("..");
            let selectors = if self.peek().starts_with('[') {
                self.bracketed()?
            } else if descendant || self.eat(".") {
                vec![self.dotted()?]
            } else {
                return Ok(Query { from_root, segments });
            };
            segments.push(Segment { descendant, selectors });
        }
    }

    fn dotted(&mut self) -> Parsed<Selector> {
        if let Some(rest) = self.rest.strip_prefix('*') {
            self.rest = rest;
            return Ok(Selector::Wildcard);
        }
        let in_name = |c: char| !c.is_ascii() || c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if !self.rest.starts_with(|c: char| in_name(c) && !c.is_ascii_digit()) {
            return self.expected("a name that begins with a letter or `_` (any other is written `['name']`)");
        }
        Ok(Selector::Name(self.take_while(in_name).to_owned()))
    }

    fn bracketed(&mut self) -> Parsed<Vec<Selector>> {
        self.enclosed("[", "]", |parser| parser.separated(",", Self::selector))
    }

    fn selector(&mut self) -> Parsed<Selector> {
        if self.eat("*") {
            return Ok(Selector::Wildcard);
        }
        if self.eat("?") {
            return self.test().map(Selector::Filter);
        }
        if self.peek().starts_with(QUOTES) {
            return self.string().map(Selector::Name);
        }
        let start = self.integer()?;
        if !self.eat(":") {
            let wanted = "a quoted name, an index, a slice, `*` or `?`";
            return start.map_or_else(|| self.expected(wanted), |index| Ok(Selector::Index(index)));
        }
        let end = self.integer()?;
        let step = if self.eat(":") { self.integer()? } else { None };
        Ok(Selector::Slice { start, end, step: step.unwrap_or(1) })
    }

    fn integer(&mut self) -> Parsed<Option<i64>> {
        self.rest = self.peek();
        match self.take_while(|c| c.is_ascii_digit() || c == '-' || c == '+') {
            "" => Ok(None),
            digits => digits.parse().map(Some).map_err(|_| format!("`{digits}` is not an index")),
        }
    }

    /// A string in either kind of quotes. It is rewritten as JSON, which has the same escapes.
    pub fn string(&mut self) -> Parsed<String> {
        let mut characters = self.peek().chars();
        let mut next = || characters.next().ok_or("a quote is not closed");
        let (quote, mut json) = (next()?, String::from('"'));
        loop {
            match next()? {
                closing if closing == quote => break,
                '\\' => match next()? {
                    '\'' => json.push('\''),
                    escaped => json.extend(['\\', escaped]),
                },
                '"' => json.push_str("\\\""),
                other => json.push(other),
            }
        }
        self.rest = characters.as_str();
        serde_json::from_str(&(json + "\""))
            .map_err(|_| r"a string has a control character or a wrong escape; a backslash is written `\\`".into())
    }

    pub fn enclosed<T>(&mut self, open: &str, close: &str, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect(open)?;
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(format!("it may be nested {MAX_NESTING} deep at most"));
        }
        let parsed = inner(self)?;
        self.nesting -= 1;
        self.expect(close).map(|()| parsed)
    }

    /// One or more of `item`.
    pub fn separated<T>(&mut self, separator: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// What is left, after any blanks.
    pub fn peek(&self) -> &'a str {
        self.rest.trim_start_matches(BLANKS)
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek().strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { self.expected(&format!("`{token}`")) }
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        taken
    }

    pub fn expected<T>(&self, wanted: &str) -> Parsed<T> {
        let read = self.whole[..self.whole.len() - self.peek().len()].chars().count();
        Err(format!("at character {}, expected {wanted}", read + 1))
    }
}
