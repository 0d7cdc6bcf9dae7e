//! Errors of a run. `catch` sees jq's usual text, which quotes values. An error that is not caught is logged, so each
//! also has an *outline*, which names only their types.

use std::cell::RefCell;

use super::meter;
use super::number::Number;
use super::value::{List, Text, Value};
use super::write::preview;
use crate::text::shorten;

const STEPS_PER_ERROR: usize = 60;
const MAX_SHOWN_NAME_BYTES: usize = 60;

pub(super) type Error = jaq_core::Error<Value>;
pub(super) type Answer<T = Value> = Result<T, Error>;

/// The newest error. An error that ends a run is always the newest.
struct Raised {
    text: Text,
    outline: String,
    /// The name that was looked up. It may have come from the body, so it is shown only if the program has it too.
    name: Option<Text>,
}

thread_local! {
    static RAISED: RefCell<Option<Raised>> = const { RefCell::new(None) };
}

/// An error with one of `values` in the place of each `{}` of `template`.
pub(super) fn fail(template: &str, values: &[&Value]) -> Error {
    let fill = |describe: fn(&Value) -> String| {
        let described = values.iter().map(|value| describe(value)).chain([String::new()]);
        template.split("{}").zip(described).map(|(words, value)| words.to_owned() + &value).collect::<String>()
    };
    let text = fill(|value| format!("{} ({})", value.kind(), preview(value)));
    raise(Text::new(text.into()), fill(|value| value.kind().into()), None)
}

pub(super) fn cannot_index(value: &Value, index: &Value) -> Error {
    let outline = format!("Cannot index {} with {}", value.kind(), index.kind());
    let name = if let Value::Text(name) = index { Some(name.clone()) } else { None };
    raise(Text::new(format!("{outline} ({})", preview(index)).into()), outline, name)
}

pub(super) fn raise(text: Text, outline: String, name: Option<Text>) -> Error {
    meter::spend(STEPS_PER_ERROR);
    RAISED.set(Some(Raised { text: text.clone(), outline, name }));
    Error::new(Value::Text(text))
}

/// Says what went wrong in `program`, and quotes nothing but the program.
pub(super) fn outline(error: Error, program: &str) -> String {
    match (error.into_val(), RAISED.take()) {
        (Value::Text(text), Some(raised)) if text.is_same(&raised.text) => {
            match raised.name.filter(|name| program.contains(name.as_str())) {
                Some(name) => format!("{} ({:?})", raised.outline, shorten(&name, MAX_SHOWN_NAME_BYTES)),
                None => raised.outline,
            }
        }
        (Value::Text(text), _) if text.starts_with("invalid path expression") => {
            "what is to be changed or deleted is not a path, such as `.a.b`".into()
        }
        (value, _) => {
            format!("the program raised an error, whose {} is not shown, since it may quote the body", value.kind())
        }
    }
}

/// Frees the last error of a run that has ended.
pub(super) fn forget() {
    RAISED.take();
}

impl Value {
    /// Also pays for one pass over it.
    pub fn text(&self) -> Answer<&str> {
        let Self::Text(text) = self else { return Err(fail("{} is not a string", &[self])) };
        meter::scan(text.len());
        Ok(text)
    }

    pub fn number(&self) -> Answer<&Number> {
        if let Self::Number(number) = self { Ok(number) } else { Err(fail("{} number required", &[self])) }
    }

    /// Also pays for one pass over it.
    pub fn list(&self) -> Answer<&List> {
        let Self::List(list) = self else { return Err(fail("{} is not an array", &[self])) };
        meter::spend(list.len());
        Ok(list)
    }
}
