//! As much of JSONPath's syntax as it takes to recognise the paths that select one value at most.

/// What the RFC allows between segments.
const BLANKS: [char; 4] = [' ', '\t', '\n', '\r'];
const QUOTES: [char; 2] = ['\'', '"'];

#[derive(Clone, Debug)]
pub(super) enum Step {
    Name(String),
    /// From the end if negative.
    Index(i64),
}

/// The steps of a path that has only `.name`, `['name']` and `[index]`. As a courtesy a dotted name
/// may hold `-`, which the RFC allows only in brackets.
pub(super) fn plain_steps(text: &str) -> Option<Vec<Step>> {
    let mut rest = text.strip_prefix('$')?;
    let mut steps = Vec::new();
    while !rest.is_empty() {
        let segment = rest.trim_start_matches(BLANKS);
        let (step, after) = match segment.strip_prefix('.') {
            Some(dotted) => dotted_step(dotted)?,
            None => bracketed_step(segment.strip_prefix('[')?.trim_start_matches(BLANKS))?,
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

fn dotted_step(text: &str) -> Option<(Step, &str)> {
    let ends_name = |c: char| c.is_ascii() && !(c.is_ascii_alphanumeric() || c == '_' || c == '-');
    let (name, after) = text.split_at(text.find(ends_name).unwrap_or(text.len()));
    name.starts_with(|c: char| !c.is_ascii_digit()).then(|| (Step::Name(name.to_owned()), after))
}

fn bracketed_step(text: &str) -> Option<(Step, &str)> {
    if !text.starts_with(QUOTES) {
        let (index, after) = text.split_once(']')?;
        return Some((Step::Index(index.trim_end_matches(BLANKS).parse().ok()?), after));
    }
    let (json, after) = string_as_json(text)?;
    Some((Step::Name(serde_json::from_str(&json).ok()?), after.trim_start_matches(BLANKS).strip_prefix(']')?))
}

/// The quoted string that `text` begins with, in JSON's quotes, and what follows it.
fn string_as_json(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let quote = characters.next()?;
    let mut json = String::from('"');
    loop {
        match characters.next()? {
            closing if closing == quote => return Some((json + "\"", characters.as_str())),
            '\\' => match characters.next()? {
                '\'' => json.push('\''),
                escaped => json.extend(['\\', escaped]),
            },
            '"' => json.push_str("\\\""),
            other => json.push(other),
        }
    }
}

/// How deep brackets and parentheses go outside strings, or nothing if a string is not closed.
pub(super) fn nesting(mut rest: &str) -> Option<usize> {
    let (mut depth, mut deepest) = (0_usize, 0);
    while let Some(first) = rest.chars().next() {
        match first {
            '[' | '(' => depth += 1,
            ']' | ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
        rest = if QUOTES.contains(&first) { string_as_json(rest)?.1 } else { &rest[first.len_utf8()..] };
    }
    Some(deepest)
}
