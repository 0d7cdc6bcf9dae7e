//! Functions on arrays and objects.

use jaq_core::ValT;
use jaq_core::box_iter::{box_once, then};
use jaq_core::native::bome;

use super::{Builtin, Call, FILTER, Outputs, functions, native};
use crate::expr::jq::access::places_of;
use crate::expr::jq::error::{Answer, fail};
use crate::expr::jq::meter;
use crate::expr::jq::value::{List, Object, Text, Value};

pub(super) fn all() -> Vec<Builtin> {
    let mut all = functions! {
        "type" / 0: |input, []| Ok(input.kind().into()),
        "length" / 0: length,
        "keys" / 0: keys,
        "has" / 1: has,
        "contains" / 1: |input, [part]| match input.kind() == part.kind() {
            true => Ok(contains(&input, &part).into()),
            false => Err(fail("{} and {} cannot have their containment checked", &[&input, &part])),
        },
        "indices" / 1: indices,
        "add" / 0: |input, []| input.values().try_fold(Value::Null, |sum, item| sum + item?),
        "reverse" / 0: reverse,
        "flatten" / 1: |input, [depth]| match usize::try_from(depth.number()?.to_index()) {
            Ok(depth) => flatten(input, depth, List::default()).map(Value::List),
            Err(_) => Err(fail("flatten depth must not be negative", &[])),
        },
        "from_entries" / 0: from_entries,
        "bsearch" / 1: |input, [wanted]| {
            let Value::List(list) = &input else { return Err(fail("{} cannot be searched from", &[&input])) };
            let place = list.partition_point(|item| item.compare(&wanted).is_lt());
            Ok(if list.get(place) == Some(&wanted) { place as i64 } else { -1 - place as i64 }.into())
        },
        "sort" / 0: |input, []| {
            let Value::List(mut list) = input else { return Err(fail("{} cannot be sorted, as it is not an array", &[&input])) };
            list.edit(0, |items| items.sort_by(Value::compare));
            Ok(Value::List(list))
        },
    };
    all.extend([
        native("sort_by", &[FILTER], |call| {
            keyed(call, |pairs| sorted(pairs).into_iter().map(|(_, item)| item).collect())
        }),
        native("group_by", &[FILTER], |call| keyed(call, groups)),
        native("min_by", &[FILTER], |call| keyed(call, |pairs| pairs.into_iter().min_by(by_key).unwrap_or_default().1)),
        native("max_by", &[FILTER], |call| keyed(call, |pairs| pairs.into_iter().max_by(by_key).unwrap_or_default().1)),
    ]);
    all
}

fn length(input: Value, []: [Value; 0]) -> Answer {
    Ok(match &input {
        Value::Null => 0_usize.into(),
        Value::Bool(_) => return Err(fail("{} has no length", &[&input])),
        Value::Number(number) => Value::Number(number.abs()),
        Value::Text(_) => input.text()?.chars().count().into(),
        Value::List(list) => list.len().into(),
        Value::Object(object) => object.len().into(),
    })
}

fn keys(input: Value, []: [Value; 0]) -> Answer {
    match &input {
        Value::List(list) => Ok((0..list.len()).map(Value::from).collect()),
        Value::Object(object) => Ok(object.sorted().into_iter().map(|(name, _)| Value::Text(name.clone())).collect()),
        _ => Err(fail("{} has no keys", &[&input])),
    }
}

fn has(input: Value, [key]: [Value; 1]) -> Answer {
    Ok(Value::Bool(match (&input, &key) {
        (Value::Null, _) => false,
        (Value::Object(object), Value::Text(name)) => object.find(name).is_some(),
        (Value::List(list), Value::Number(number)) => {
            !number.is_nan() && (0..list.len() as i64).contains(&number.to_index())
        }
        _ => return Err(fail(&format!("Cannot check whether {} has a {} key", input.kind(), key.kind()), &[])),
    }))
}

fn contains(whole: &Value, part: &Value) -> bool {
    meter::spend(1);
    match (whole, part) {
        (Value::Text(whole), Value::Text(part)) => {
            meter::scan(whole.len() + part.len());
            whole.contains(part.as_str())
        }
        (Value::List(whole), Value::List(parts)) => {
            parts.iter().all(|part| whole.iter().any(|item| contains(item, part)))
        }
        (Value::Object(whole), Value::Object(parts)) => {
            parts.iter().all(|(name, part)| whole.find(name).is_some_and(|member| contains(member, part)))
        }
        _ => whole == part,
    }
}

fn indices(input: Value, [part]: [Value; 1]) -> Answer {
    match (&input, &part) {
        (Value::Text(_), Value::Text(part)) => {
            let text = input.text()?;
            let starts_here = |(_, (offset, _)): &(usize, (usize, char))| {
                meter::spend(1 + part.len() / 32);
                !part.is_empty() && text[*offset..].starts_with(part.as_str())
            };
            Ok(text.char_indices().enumerate().filter(starts_here).map(|(place, _)| place.into()).collect())
        }
        (Value::List(list), Value::List(run)) => Ok(places_of(run, list)),
        (Value::List(list), _) => Ok(places_of(&[part], list)),
        _ => input.index(&part),
    }
}

fn reverse(input: Value, []: [Value; 0]) -> Answer {
    Ok(match &input {
        Value::Null => Value::List(List::default()),
        Value::Text(_) => String::from_iter(input.text()?.chars().rev()).into(),
        _ => input.list()?.iter().rev().cloned().collect(),
    })
}

fn flatten(input: Value, depth: usize, mut flat: List) -> Answer<List> {
    for item in input.values() {
        match item? {
            inner @ Value::List(_) if depth > 0 => flat = flatten(inner, depth - 1, flat)?,
            item => flat.push(item),
        }
    }
    Ok(flat)
}

fn from_entries(input: Value, []: [Value; 0]) -> Answer {
    let mut object = Object::default();
    for entry in input.values() {
        let entry = entry?;
        let Value::Object(members) = &entry else { return Err(fail("{} is not an object", &[&entry])) };
        let key = ["key", "Key", "name", "Name"].iter().filter_map(|name| members.find(name)).find(|key| key.as_bool());
        let name: Text = match key.cloned().unwrap_or_default() {
            Value::Text(name) => name,
            other => return Err(fail("Cannot use {} as object key", &[&other])),
        };
        object.set(name, members.find("value").or(members.find("Value")).cloned().unwrap_or_default());
    }
    Ok(Value::Object(object))
}

/// Gives `finish` each item of the input, after its key. That is the list of the outputs of the call's filter.
fn keyed<'a>((mut context, input): Call<'a>, finish: fn(Vec<(Value, Value)>) -> Value) -> Outputs<'a> {
    let (filter, context) = context.pop_fun();
    let Value::List(_) = input else { return bome(Err(fail("{} cannot be sorted, as it is not an array", &[&input]))) };
    let key_of = |item: &Value| filter.run((context.clone(), item.clone())).collect::<Result<Value, _>>();
    let pairs = input.values().map(|item| item.map_err(Into::into).and_then(|item| Ok((key_of(&item)?, item))));
    then(pairs.collect(), |pairs| box_once(Ok(finish(pairs))))
}

fn by_key((ours, _): &(Value, Value), (theirs, _): &(Value, Value)) -> std::cmp::Ordering {
    ours.compare(theirs)
}

fn sorted(mut pairs: Vec<(Value, Value)>) -> Vec<(Value, Value)> {
    pairs.sort_by(by_key);
    pairs
}

fn groups(pairs: Vec<(Value, Value)>) -> Value {
    let items = |group: &[(Value, Value)]| group.iter().map(|(_, item)| item.clone()).collect();
    sorted(pairs).chunk_by(|ours, theirs| by_key(ours, theirs).is_eq()).map(items).collect()
}
