//! Changing a value at a path, which is a list of names, indexes and slices. Every assignment comes down to these.

use std::mem::take;

use jaq_core::box_iter::box_once;
use jaq_core::{ValT, ValX};

use super::{Builtin, Call, FILTER, functions, native};
use crate::expr::budget::TooCostly;
use crate::expr::index::MAX_DEPTH;
use crate::expr::jq::access::{place, span};
use crate::expr::jq::error::{Answer, cannot_index, fail};
use crate::expr::jq::meter::{self, Memory};
use crate::expr::jq::value::{List, Object, Value};

pub(super) fn all() -> Vec<Builtin> {
    let mut all = functions! {
        "setpath" / 2: |input, [path, value]| set_path(input, steps(&path)?, value),
        "delpaths" / 1: |input, [paths]| delete_paths(input, paths.list()?),
    };
    all.push(native("!modify", &[FILTER, FILTER], |call| box_once(modify(call))));
    all
}

fn steps(path: &Value) -> Answer<&[Value]> {
    let Value::List(steps) = path else { return Err(fail("Path must be specified as an array", &[])) };
    if steps.len() > MAX_DEPTH {
        meter::stop(TooCostly::Depth(MAX_DEPTH));
    }
    meter::spend(steps.len());
    Ok(steps)
}

/// `paths |= change`. Each value becomes the first output of `change`, and is deleted if there is none.
fn modify<'a>((mut context, mut value): Call<'a>) -> ValX<'a, Value> {
    let ((change, change_context), (paths, paths_context)) = (context.pop_fun(), context.pop_fun());
    let paths = paths.paths((paths_context, (value.clone(), Default::default())));
    let in_order = |steps: Vec<&Value>| Value::List(List::new(steps.into_iter().rev().cloned().collect()));
    let paths: Value =
        paths.map(|found| found.map(|(_, path)| in_order(path.iter().collect()))).collect::<Result<_, _>>()?;
    let mut unwanted = Vec::new();
    for path in paths.list()?.iter() {
        let steps = steps(path)?;
        let old = take_path(&mut value, steps)?;
        match change.run((change_context.clone(), old)).next().transpose()? {
            Some(new) => value = set_path(value, steps, new)?,
            None => unwanted.push(path.clone()),
        }
    }
    Ok(delete_paths(value, &unwanted)?)
}

/// The value at `path`. It is moved out, so that it has one owner and can be changed in place.
fn take_path(value: &mut Value, path: &[Value]) -> Answer {
    let Some((step, rest)) = path.split_first() else { return Ok(take(value)) };
    match (&mut *value, step) {
        (Value::Object(object), Value::Text(name)) => match object.find_place(name) {
            Some(place) => object.edit(0, |members| take_path(members.value_mut(place), rest)),
            None => take_path(&mut Value::Null, rest),
        },
        (Value::List(list), Value::Number(number)) => match place(number, list.len()).filter(|it| *it < list.len()) {
            Some(place) => list.edit(0, |items| take_path(&mut items[place], rest)),
            None => take_path(&mut Value::Null, rest),
        },
        _ => take_path(&mut value.clone().index(step)?, rest),
    }
}

pub(in crate::expr::jq) fn set_path(mut value: Value, path: &[Value], new: Value) -> Answer {
    let Some((step, rest)) = path.split_first() else { return Ok(new) };
    let child = set_path(take_path(&mut value, &path[..1])?, rest, new)?;
    let container = match (value, step) {
        (Value::Null, Value::Text(_)) => Value::Object(Object::default()),
        (Value::Null, _) => Value::List(List::default()),
        (value, _) => value,
    };
    match (container, step) {
        (Value::Object(mut object), Value::Text(name)) => {
            object.set(name.clone(), child);
            Ok(Value::Object(object))
        }
        (Value::List(mut list), Value::Number(number)) => {
            let place = place(number, list.len()).ok_or_else(|| fail("Out of bounds negative array index", &[]))?;
            // Stops the run before the array grows, if there is no room for it.
            drop(Memory::of(place.saturating_sub(list.len()).saturating_mul(size_of::<Value>())));
            list.edit(child.depth(), |items| {
                items.resize(items.len().max(place + 1), Value::Null);
                items[place] = child;
            });
            Ok(Value::List(list))
        }
        (Value::List(list), Value::Object(bounds)) => {
            let Value::List(middle) = child else {
                return Err(fail("A slice of an array can only be assigned another array", &[]));
            };
            let span = span(bounds, list.len())?;
            Ok(list[..span.start].iter().chain(middle.iter()).chain(&list[span.end..]).cloned().collect())
        }
        (Value::Text(_), _) => Err(fail("Cannot update string slices", &[])),
        (container, _) => {
            Err(fail(&format!("Cannot update field at {} index of {}", step.kind(), container.kind()), &[]))
        }
    }
}

fn delete_paths(value: Value, paths: &[Value]) -> Answer {
    let mut paths = paths.iter().map(steps).collect::<Answer<Vec<_>>>()?;
    if paths.iter().any(|path| path.is_empty()) {
        return Ok(Value::Null);
    }
    delete(value, &mut paths)
}

/// The children that are to go are removed last and all at once, so every index means what it did at the start.
fn delete(mut value: Value, paths: &mut [&[Value]]) -> Answer {
    if paths.is_empty() || matches!(value, Value::Null) {
        return Ok(value);
    }
    paths.sort_by(|ours, theirs| ours[0].compare(&theirs[0]));
    let mut unwanted = Vec::new();
    for group in paths.chunk_by(|ours, theirs| ours[0].compare(&theirs[0]).is_eq()) {
        let step = &group[0][..1];
        if group.iter().any(|path| path.len() == 1) {
            unwanted.push(&step[0]);
            continue;
        }
        let child = take_path(&mut value, step)?;
        if !matches!(child, Value::Null) {
            let child = delete(child, &mut Vec::from_iter(group.iter().map(|path| &path[1..])))?;
            value = set_path(value, step, child)?;
        }
    }
    if unwanted.is_empty() { Ok(value) } else { remove(value, &unwanted) }
}

fn remove(mut value: Value, steps: &[&Value]) -> Answer {
    let length = match &value {
        Value::List(list) => list.len(),
        Value::Object(object) => object.len(),
        _ => return Err(fail(&format!("Cannot delete fields from {}", value.kind()), &[])),
    };
    meter::spend(2 * length);
    let mut is_kept = vec![true; length];
    for step in steps {
        let only = |place: Option<usize>| place.filter(|place| *place < length).map_or(0..0, |place| place..place + 1);
        let places = match (&value, step) {
            (Value::Object(object), Value::Text(_)) => only(object.place_of(step.text()?)),
            (Value::List(_), Value::Number(number)) => only(place(number, length)),
            (Value::List(_), Value::Object(bounds)) => span(bounds, length)?,
            _ => return Err(cannot_index(&value, step)),
        };
        meter::scan(places.len());
        is_kept[places].fill(false);
    }
    let mut is_kept = is_kept.into_iter();
    match &mut value {
        Value::List(list) => list.edit(0, |items| items.retain(|_| is_kept.next() == Some(true))),
        Value::Object(object) => object.edit(0, |members| members.retain(|| is_kept.next() == Some(true))),
        _ => {}
    }
    Ok(value)
}
