//! Functions on strings, and conversions to and from them.

use jaq_core::ValT;

use super::{Builtin, functions};
use crate::expr::jq::error::{Answer, fail};
use crate::expr::jq::number::Number;
use crate::expr::jq::operators::split;
use crate::expr::jq::read::read;
use crate::expr::jq::value::{Text, Value};
use crate::expr::json::parse_body;

pub(super) fn all() -> Vec<Builtin> {
    functions! {
        "tojson" / 0: |input, []| Ok(Value::Text(input.to_json())),
        "fromjson" / 0: from_json,
        "tonumber" / 0: |input, []| match &input {
            Value::Number(_) => Some(input.clone()),
            Value::Text(text) => Number::parse(text).map(Value::Number),
            _ => None,
        }
        .ok_or_else(|| fail("{} cannot be parsed as a number", &[&input])),
        "toboolean" / 0: |input, []| match &input {
            Value::Bool(truth) => Some(*truth),
            Value::Text(text) => text.parse().ok(),
            _ => None,
        }
        .map(Value::Bool)
        .ok_or_else(|| fail("{} cannot be parsed as a boolean", &[&input])),
        "utf8bytelength" / 0: |input, []| Ok(input.text()?.len().into()),
        "ascii_downcase" / 0: |input, []| Ok(input.text()?.to_ascii_lowercase().into()),
        "ascii_upcase" / 0: |input, []| Ok(input.text()?.to_ascii_uppercase().into()),
        "explode" / 0: |input, []| Ok(input.text()?.chars().map(|it| i64::from(u32::from(it)).into()).collect()),
        "implode" / 0: |input, []| input.list()?.iter().map(character).collect::<Answer<String>>().map(Value::from),
        "startswith" / 1: |input, [start]| Ok(input.text()?.starts_with(start.text()?).into()),
        "endswith" / 1: |input, [end]| Ok(input.text()?.ends_with(end.text()?).into()),
        "ltrimstr" / 1: |input, [start]| Ok(input.text()?.strip_prefix(start.text()?).map_or(input.clone(), Value::from)),
        "rtrimstr" / 1: |input, [end]| Ok(input.text()?.strip_suffix(end.text()?).map_or(input.clone(), Value::from)),
        "trim" / 0: |input, []| Ok(input.text()?.trim().into()),
        "ltrim" / 0: |input, []| Ok(input.text()?.trim_start().into()),
        "rtrim" / 0: |input, []| Ok(input.text()?.trim_end().into()),
        "split" / 1: |input, [separator]| Ok(split(input.text()?, separator.text()?)),
        "join" / 1: join,
    }
}

fn from_json(input: Value, []: [Value; 0]) -> Answer {
    parse_body(input.text()?.as_bytes()).map(read).map_err(|_| fail("{} is not JSON", &[&input]))
}

fn character(code: &Value) -> Answer<char> {
    let code = u32::try_from(code.number()?.to_index()).ok();
    Ok(code.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER))
}

fn join(input: Value, [separator]: [Value; 1]) -> Answer {
    let mut joined = Text::default();
    for (place, item) in input.values().enumerate() {
        if place > 0 && separator != Value::Null {
            joined.push(separator.text()?);
        }
        match item? {
            Value::Null => {}
            item @ (Value::List(_) | Value::Object(_)) => {
                return Err(fail("{} and {} cannot be added", &[&Value::Text(joined), &item]));
            }
            item => joined.push(&item.to_text()),
        }
    }
    Ok(Value::Text(joined))
}
