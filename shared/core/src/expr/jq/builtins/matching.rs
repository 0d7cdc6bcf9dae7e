//! Functions that match a regex.

use std::ops::Range;

use jaq_core::ValX;
use jaq_core::box_iter::then;
use jaq_core::native::bome;

use super::{Builtin, Call, FILTER, VALUE, native};
use crate::expr::jq::error::{Answer, fail};
use crate::expr::jq::meter::{self, Memory};
use crate::expr::jq::run::Run;
use crate::expr::jq::value::{List, Text, Value};
use crate::expr::regex::{Groups, Regex};

pub(super) fn all() -> Vec<Builtin> {
    vec![
        native("test", &[VALUE; 2], |call| bome(Search::of(call).and_then(|search| search.test()))),
        native("_matches", &[VALUE; 2], |call| bome(Search::of(call).and_then(|search| search.matches()))),
        native("_split", &[VALUE; 2], |call| bome(Search::of(call).and_then(|search| search.split()))),
        native("_sub", &[VALUE, VALUE, FILTER], |call| {
            then(substitute(call), |texts| Box::new(texts.into_iter().map(Ok)))
        }),
    ]
}

struct Search<'a> {
    run: &'a Run<'a>,
    regex: Regex,
    flags: String,
    text: Text,
}

impl<'a> Search<'a> {
    /// From a call whose last arguments are a pattern and its flags.
    fn of((mut context, input): Call<'a>) -> Answer<Self> {
        let (flags, pattern, run) = (context.pop_var(), context.pop_var(), context.data().0);
        let Value::Text(text) = input else {
            return Err(fail("{} cannot be matched, as it is not a string", &[&input]));
        };
        let flags = if let Value::Null = flags { String::new() } else { flags.text()?.to_owned() };
        Ok(Self { run, regex: run.regexes.get(&pattern, &flags)?, flags, text })
    }

    fn test(&self) -> Answer {
        Ok(match self.flags.contains('n') {
            true => !self.find().0.is_empty(),
            false => meter::or_stop(self.regex.is_match(&self.text, self.run.regexes.reading)),
        }
        .into())
    }

    /// The first match, or all of them with the flag `g`.
    fn find(&self) -> (Vec<Groups>, Memory) {
        let (mut found, mut memory) = (Vec::new(), Memory::default());
        meter::or_stop(self.regex.each_match(&self.text, self.run.regexes.reading, &mut |groups| {
            if !(self.flags.contains('n') && groups.whole.is_empty()) {
                memory.grow(size_of::<Groups>() + size_of_val(&*groups.inner));
                found.push(groups);
            }
            found.is_empty() || self.flags.contains('g')
        }));
        (found, memory)
    }

    fn matches(&self) -> Answer {
        // jq counts offsets in characters. Counting from the last match keeps that linear.
        let (mut counted_bytes, mut counted_characters) = (0, 0);
        let characters = |range: Range<usize>| {
            meter::scan(range.len());
            self.text[range].chars().count()
        };
        let describe = |groups: &Groups| {
            let start = groups.whole.start;
            counted_characters += characters(std::mem::replace(&mut counted_bytes, start)..start);
            let part = |range: Option<Range<usize>>, last: (&str, Value)| {
                let offset = range.as_ref().map_or(-1, |it| (counted_characters + characters(start..it.start)) as i64);
                let (length, text) = (range.clone().map_or(0, characters), self.piece(range));
                Value::object([("offset", offset.into()), ("length", length.into()), ("string", text), last])
            };
            let named = groups.inner.iter().zip(self.regex.group_names());
            let captures =
                named.map(|(range, name)| part(range.clone(), ("name", name.map(Value::from).unwrap_or_default())));
            part(Some(groups.whole.clone()), ("captures", captures.collect()))
        };
        Ok(self.find().0.iter().map(describe).collect())
    }

    fn split(&self) -> Answer {
        let (mut pieces, mut from) = (List::default(), 0);
        for Groups { whole, .. } in &self.find().0 {
            pieces.push(self.piece(Some(std::mem::replace(&mut from, whole.end)..whole.start)));
        }
        pieces.push(self.piece(Some(from..self.text.len())));
        Ok(Value::List(pieces))
    }

    fn piece(&self, range: Option<Range<usize>>) -> Value {
        range.map(|range| self.text[range].into()).unwrap_or_default()
    }
}

/// The filter gets each match's named groups, and gives what replaces the match. If it has several outputs, the first
/// result takes the first for every match, and so on.
fn substitute<'a>((mut context, input): Call<'a>) -> ValX<'a, Vec<Value>, Value> {
    let (replacement, replacement_context) = context.pop_fun();
    let search = Search::of((context, input))?;
    let (mut results, mut from) = (Vec::<Text>::new(), 0);
    for Groups { whole, inner } in &search.find().0 {
        let named = inner
            .iter()
            .zip(search.regex.group_names())
            .filter_map(|(range, name)| Some((name?, search.piece(range.clone()))));
        let gap = &search.text[std::mem::replace(&mut from, whole.end)..whole.start];
        for (place, insert) in replacement.run((replacement_context.clone(), Value::object(named))).enumerate() {
            results.resize_with(results.len().max(place + 1), Text::default);
            results[place].push(gap);
            match insert? {
                Value::Null => {}
                insert => results[place].push(insert.text()?),
            }
        }
    }
    if results.is_empty() {
        return Ok(vec![Value::Text(search.text)]);
    }
    results.iter_mut().for_each(|result| result.push(&search.text[from..]));
    Ok(results.into_iter().map(Value::Text).collect())
}
