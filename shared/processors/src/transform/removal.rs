//! `remove`: takes headers and parts of the body out.

use std::collections::BTreeSet;

use pontoon_core::expr::{JsonPath, Kind, Node};
use pontoon_core::{Envelope, Fault};
use serde::Deserialize;

use crate::options::writable_header;

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Removal {
    Header(String),
    Body(JsonPath),
}

impl TryFrom<String> for Removal {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match (text.trim(), text.trim().strip_prefix("header.")) {
            (_, Some(name)) => writable_header(name).map(Self::Header),
            ("" | "$", _) => Err("`remove` takes parts of the body, such as `card` or `$.items[*].cost`".into()),
            (path, _) if path.starts_with("$.") || path.starts_with("$[") => path.parse().map(Self::Body),
            (dotted, _) if dotted.contains(['[', '*']) => format!("$.{dotted}").parse().map(Self::Body),
            (dotted, _) => {
                let step = |name| format!("[{}]", serde_json::Value::from(name));
                format!("${}", String::from_iter(dotted.split('.').map(step))).parse().map(Self::Body)
            }
        }
    }
}

pub(super) fn apply(removals: &[Removal], envelope: &mut Envelope) -> Result<(), Fault> {
    let (reading, mut paths) = (envelope.reading(), Vec::new());
    for removal in removals {
        match removal {
            Removal::Header(name) => _ = envelope.headers.remove(name),
            Removal::Body(path) => paths.push(path),
        }
    }
    if paths.is_empty() {
        return Ok(());
    }
    let (start, mut memory, mut unwanted) = (envelope.body.as_ptr().addr(), reading.budget().hold(), BTreeSet::new());
    for path in paths {
        // What was to be removed may be in a part that cannot be read, so such a body must not go on.
        let found = path.select_all_in(envelope)?;
        memory.grow(found.len() * 2 * size_of::<usize>())?;
        unwanted.extend(found.iter().map(|value| value.get().as_ptr().addr() - start));
    }
    if let Some(index) = reading.index(&envelope.body)? {
        memory.grow(envelope.body.len())?;
        let mut rest = Vec::with_capacity(envelope.body.len());
        reading.budget().spend(2 * envelope.body.len())?;
        write_without(index.root(), &unwanted, &envelope.body, &mut rest);
        envelope.edit_body(rest);
    }
    Ok(())
}

/// Writes `node` without the values that begin at the offsets `unwanted`. Of a name that is repeated, only the last
/// value is written, since a path sees no other, and the others could keep what was to be removed.
fn write_without(node: Node<'_>, unwanted: &BTreeSet<usize>, body: &[u8], out: &mut Vec<u8>) {
    let is_wanted = |value: &Node<'_>| !unwanted.contains(&value.range().start);
    let (open, close) = match node.kind() {
        Kind::Array => (b'[', b']'),
        Kind::Object => (b'{', b'}'),
        _ => return out.extend(&body[node.range()]),
    };
    let mut members = Vec::from_iter(node.members().map(|(name, value)| (Some(name), value)));
    members.sort_by_key(|(_, value)| value.range().start);
    let children = members.into_iter().chain(node.items().map(|item| (None, item)));
    out.push(open);
    for (place, (name, value)) in children.filter(|(_, value)| is_wanted(value)).enumerate() {
        out.extend((place > 0).then_some(b','));
        if let Some(name) = name {
            out.extend(body[name.range()].iter().chain(b":"));
        }
        write_without(value, unwanted, body, out);
    }
    out.push(close);
}
