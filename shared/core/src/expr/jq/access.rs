//! Reading the parts of a value: `.a`, `.[1]`, `.[2:4]` and `.[]`. This is what jaq asks of a type of values.

use std::ops::Range;

use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::path::Opt;
use jaq_core::{ValT, ValX, val};

use super::error::{Answer, cannot_index, fail};
use super::meter;
use super::number::Number;
use super::value::{List, Object, Value};

const STEPS_PER_CHILD: usize = 3;

impl ValT for Value {
    fn from_num(text: &str) -> Answer {
        Number::parse(text).map(Self::Number).ok_or_else(|| fail("a number in the program is too long", &[]))
    }

    fn from_map<I: IntoIterator<Item = (Self, Self)>>(members: I) -> Answer {
        let mut object = Object::default();
        for (name, value) in members {
            let Self::Text(name) = name else { return Err(fail("Cannot use {} as object key", &[&name])) };
            object.set(name, value);
        }
        Ok(Self::Object(object))
    }

    fn key_values(self) -> BoxIter<'static, Answer<(Self, Self)>> {
        let count = match &self {
            Self::List(list) => list.len(),
            Self::Object(object) => object.len(),
            _ => return box_once(Err(fail("Cannot iterate over {}", &[&self]))),
        };
        Box::new((0..count).inspect(|_| meter::spend(STEPS_PER_CHILD)).map(move |place| Ok(self.child(place))))
    }

    fn values(self) -> BoxIter<'static, Answer> {
        Box::new(self.key_values().map(|child| Ok(child?.1)))
    }

    fn index(self, index: &Self) -> Answer {
        Ok(match (&self, index) {
            (Self::Null, Self::Text(_) | Self::Number(_) | Self::Object(_)) => Self::Null,
            (Self::Object(object), Self::Text(name)) => object.find(name).cloned().unwrap_or_default(),
            (Self::List(list), Self::Number(number)) => {
                place(number, list.len()).and_then(|place| list.get(place)).cloned().unwrap_or_default()
            }
            (Self::List(list), Self::List(run)) => places_of(run, list),
            (Self::List(list), Self::Object(bounds)) => Self::List(List::new(list[span(bounds, list.len())?].to_vec())),
            (Self::Text(_), Self::Object(bounds)) => {
                let text = self.text()?;
                let span = span(bounds, text.chars().count())?;
                String::from_iter(text.chars().skip(span.start).take(span.len())).into()
            }
            _ => return Err(cannot_index(&self, index)),
        })
    }

    fn range(self, range: val::Range<&Self>) -> Answer {
        self.index(&(range.start.cloned()..range.end.cloned()).into())
    }

    fn map_values<'a, I: Iterator<Item = ValX<'a, Self>>>(self, _: Opt, _: impl Fn(Self) -> I) -> ValX<'a, Self> {
        unreachable!("{REWRITTEN}")
    }

    fn map_index<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        _: &Self,
        _: Opt,
        _: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        unreachable!("{REWRITTEN}")
    }

    fn map_range<'a, I: Iterator<Item = ValX<'a, Self>>>(
        self,
        _: val::Range<&Self>,
        _: Opt,
        _: impl Fn(Self) -> I,
    ) -> ValX<'a, Self> {
        unreachable!("{REWRITTEN}")
    }

    fn as_bool(&self) -> bool {
        !matches!(self, Self::Null | Self::Bool(false))
    }

    fn into_string(self) -> Self {
        Self::Text(self.to_text())
    }
}

const REWRITTEN: &str = "only jaq's own assignments call this, and `rewrite` replaces them all";

impl Value {
    fn child(&self, place: usize) -> (Self, Self) {
        match self {
            Self::List(list) => (place.into(), list[place].clone()),
            Self::Object(object) => {
                object.get(place).map(|(name, value)| (Self::Text(name.clone()), value.clone())).unwrap_or_default()
            }
            _ => Default::default(),
        }
    }
}

/// A slice, as a step of a path.
impl From<val::Range<Self>> for Value {
    fn from(range: val::Range<Self>) -> Self {
        Self::object([("start", range.start.unwrap_or_default()), ("end", range.end.unwrap_or_default())])
    }
}

/// Where `number` points in a list of `length`. A negative one counts from the end. Nothing if that is before the start.
pub(super) fn place(number: &Number, length: usize) -> Option<usize> {
    let index = Some(number.to_index()).filter(|_| !number.is_nan())?;
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
}

/// The places that a slice covers in a list of `length`.
pub(super) fn span(bounds: &Object, length: usize) -> Answer<Range<usize>> {
    let bound = |name, absent: usize, round: fn(f64) -> f64| match bounds.find(name) {
        Some(Value::Null) => Ok(absent),
        Some(Value::Number(number)) if number.is_nan() => Ok(absent),
        Some(Value::Number(number)) => {
            let index = number.to_float();
            Ok((round(if index < 0.0 { index + length as f64 } else { index }) as usize).min(length))
        }
        _ => Err(fail("Array/string slice indices must be integers", &[])),
    };
    let start = bound("start", 0, f64::floor)?;
    Ok(start..bound("end", length, f64::ceil)?.max(start))
}

/// Each place in `list` where the items of `run` follow one another.
pub(super) fn places_of(run: &[Value], list: &[Value]) -> Value {
    let starts = if run.is_empty() { 0..0 } else { 0..list.len() };
    meter::spend(starts.len());
    starts.filter(|start| list[*start..].starts_with(run)).map(Value::from).collect()
}
