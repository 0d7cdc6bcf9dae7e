//! Functions that run other filters, make many outputs or raise errors.

use std::cmp::Ordering;

use jaq_core::box_iter::{BoxIter, box_once};
use jaq_core::native::bome;
use jaq_core::{Native, ValT};

use super::{Builtin, Call, FILTER, Outputs, VALUE, functions, native};
use crate::expr::budget::TooCostly;
use crate::expr::index::MAX_DEPTH;
use crate::expr::jq::error::{Error, fail, raise};
use crate::expr::jq::meter;
use crate::expr::jq::number::Number;
use crate::expr::jq::run::Types;
use crate::expr::jq::value::Value;

pub(super) fn all() -> Vec<Builtin> {
    let mut all = functions! {
        "null" / 0: |_, []| Ok(Value::Null),
        "true" / 0: |_, []| Ok(true.into()),
        "false" / 0: |_, []| Ok(false.into()),
        "error" / 0: |input, []| Err(Error::new(input)),
        "error" / 1: |_, [message]| Err(Error::new(message)),
        "!error" / 2: |_, [message, outline]| Err(raise(message.to_text(), outline.text()?.into(), None)),
    };
    all.extend([native("range", &[VALUE; 3], range), native("!eager", &[FILTER], eager)]);
    all.extend([("!call", call()), ("_call", call()), ("!last", last())].map(|(name, it)| (name, [FILTER].into(), it)));
    all.push(("!descend", [].into(), descend()));
    all
}

/// `..`: a value, and then each value inside it.
fn descend() -> Native<Types> {
    fn children(value: &Value) -> impl Iterator<Item = (Value, Value)> + use<> {
        let container = Some(value).filter(|value| matches!(value, Value::List(_) | Value::Object(_)));
        container.cloned().into_iter().flat_map(Value::key_values).flatten()
    }

    Native::<Types>::new(|(_, input)| {
        Box::new(depth_first(input, |value| children(value).map(|(_, child)| child)).map(Ok))
    })
    .with_paths(|(_, root)| {
        let inside = depth_first(root, |(value, path)| {
            let path = path.clone();
            children(value).map(move |(key, child)| (child, path.clone().cons(key)))
        });
        Box::new(inside.map(Ok))
    })
}

fn depth_first<T, C: Iterator<Item = T>>(root: T, children: impl Fn(&T) -> C) -> impl Iterator<Item = T> {
    let mut open = Vec::new();
    std::iter::successors(Some(root), move |last| {
        open.push(children(last));
        loop {
            match open.last_mut()?.next() {
                None => open.pop(),
                next => return next,
            };
        }
    })
}

/// Runs its filter one call deeper.
fn call() -> Native<Types> {
    Native::<Types>::new(|(mut context, input)| {
        let (filter, context) = context.pop_fun();
        Box::new(Deeper(meter::call(|| filter.run((context, input)))))
    })
    .with_paths(|(mut context, (input, path))| {
        check_length(path.iter());
        let (filter, context) = context.pop_fun();
        Box::new(Deeper(meter::call(|| filter.paths((context, (input, path))))))
    })
}

/// Outputs are made on demand, so asking for one enters the call again.
struct Deeper<'a, T>(BoxIter<'a, T>);

impl<T> Iterator for Deeper<'_, T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        meter::call(|| self.0.next())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

/// The last output of its filter, or `null`.
fn last() -> Native<Types> {
    Native::<Types>::new(|(mut context, input)| {
        let (filter, context) = context.pop_fun();
        box_once(filter.run((context, input)).try_fold(Value::Null, |_, output| output))
    })
    .with_paths(|(mut context, (input, path))| {
        check_length(path.iter());
        let ((filter, context), none) = (context.pop_fun(), (Value::Null, path.clone()));
        box_once(filter.paths((context, (input, path))).try_fold(none, |_, output| output))
    })
}

/// jaq keeps a path as a linked list, and dropping a long one would overflow the stack. A path can grow without end
/// only in a loop, and every loop goes through [`call`] or [`last`].
fn check_length<T>(path: impl Iterator<Item = T>) {
    let length = path.take(MAX_DEPTH + 1).count();
    meter::spend(length / 4);
    if length > MAX_DEPTH {
        meter::stop(TooCostly::Depth(MAX_DEPTH));
    }
}

/// Runs its filter to the end at once. That lets go of the input, which can then be changed without a copy.
fn eager((mut context, input): Call<'_>) -> Outputs<'_> {
    let (filter, context) = context.pop_fun();
    let mut memory = meter::Memory::default();
    let outputs = Vec::from_iter(filter.run((context, input)).inspect(|_| memory.grow(2 * size_of::<Value>())));
    Box::new(outputs.into_iter().inspect(move |_| _ = &memory))
}

fn range((mut context, _): Call<'_>) -> Outputs<'_> {
    let (Value::Number(by), Value::Number(to), Value::Number(from)) =
        (context.pop_var(), context.pop_var(), context.pop_var())
    else {
        return bome(Err(fail("Range bounds must be numeric", &[])));
    };
    let (direction, numbers) =
        (by.compare(&Number::Integer(0)), std::iter::successors(Some(from), move |it| Some(it.add(&by))));
    let within = numbers.take_while(move |number| direction != Ordering::Equal && to.compare(number) == direction);
    Box::new(within.map(|number| Ok(Value::Number(number))))
}
