//! Things that load, and are probably not what their writer meant. Each gets a warning that says what
//! was probably meant, and how to write it so that the warning goes if it was meant after all.

use pontoon_core::expr::{Field, Jq, pattern_slip, threshold_slip};
use pontoon_core::headers::provenance;
use pontoon_core::meta;

use crate::read::Cursor;
use crate::report::{did_you_mean, listed, quoted};
use crate::tree::{Node, braces, scalar};
use crate::vars::{DECLARED, GIVEN};

/// Warns at `at` if the field `written` there is a slip. A bare name is a header's, and a header
/// that no message has makes a filter discard them all.
pub(crate) fn in_field(at: &Cursor<'_>, written: &str) {
    let written = written.trim();
    if at.report.is_provided(written) {
        return;
    }
    let meant = match written.parse() {
        Ok(Field::Body(path)) => return path.slip().into_iter().for_each(|slip| at.warn(slip)),
        Ok(Field::Meta(name)) if !meta::ALL.contains(&name.as_str()) => {
            let hint = at.report.nearest(&name, meta::ALL.iter().copied());
            format!("the `meta.` fields are {}{}", listed(meta::ALL.iter().copied()), did_you_mean(hint))
        }
        Ok(Field::Meta(name)) => match name.split('.').nth(1).unwrap_or_default() {
            wrapper if at.report.is_provided(&format!("meta.{wrapper}")) => return,
            wrapper @ ("sns" | "s3") => format!("no receiver has `unwrap: {wrapper}`, which gives this field"),
            transport => format!("no receiver has `transport: {transport}`, which gives this field"),
        },
        Ok(Field::Template(_)) => return in_template(at, written),
        Ok(Field::Header(name)) if name == written && name.contains(['{', '}']) => {
            "a template has each field in single braces, as in `{$.tenant}/{$.id}`".into()
        }
        Ok(Field::Header(name)) if name == written => match meant_by_bare_name(at, written) {
            Some(meant) => meant,
            None => return,
        },
        _ => return,
    };
    let header = quoted(&format!("header.{written}"));
    at.warn(format!("{} is read as a header's name: {meant} (if a header is meant, write {header})", quoted(written)));
}

fn meant_by_bare_name(at: &Cursor<'_>, name: &str) -> Option<String> {
    let in_body = |path: &str| Some(format!("for a part of the body, write {}", quoted(path)));
    let dotted = |path: &str| format!("${}{path}", if path.starts_with(['.', '[']) { "" } else { "." });
    if name.contains('(') || name.contains("$.") {
        let path = name.find('$').map(|start| name[start..].trim_end_matches(')'));
        let instead = path.map(|path| format!(", so write a path alone, such as {}", quoted(path))).unwrap_or_default();
        return Some(format!("a field has no functions or arithmetic{instead}"));
    }
    if ["body", "payload"].contains(&name) {
        return Some("for the whole body, write `$`".into());
    }
    if ["eventbridge.detail-type", "mqtt.topic"].contains(&name) {
        return Some("it is the message's `subject`".into());
    }
    if name.starts_with('/') {
        return in_body(&dotted(&name.replace('/', ".")));
    }
    let is_path = name.contains(['.', '[', '*']);
    if !is_path || provenance::ALL.contains(&name) || name.to_ascii_lowercase().starts_with("x-") {
        return None;
    }
    let own = meta::ALL.iter().copied().find(|own| own.strip_prefix("meta.") == Some(name));
    match own.or_else(|| at.report.nearest(name, provenance::ALL.iter().chain(meta::ALL).copied())) {
        Some(own) => Some(format!("you may mean {}, or {} in the body", quoted(own), quoted(&dotted(name)))),
        None => in_body(&dotted(name.trim_start_matches('@'))),
    }
}

pub(crate) fn in_template(at: &Cursor<'_>, written: &str) {
    for (index, piece) in written.split('{').enumerate() {
        let (field, literal) = piece.split_once('}').filter(|_| index > 0).unwrap_or(("", piece));
        in_field(at, field);
        if let Some(path) = path_in(literal) {
            at.warn(format!(
                "{} is sent as it is written; for its value, write {}",
                quoted(path),
                quoted(&format!("{{{path}}}"))
            ));
        }
    }
}

/// The first thing in `text` that looks like a JSONPath.
fn path_in(text: &str) -> Option<&str> {
    let rest = &text[text.find("$.")?..];
    let path = rest.split(['/', ' ', '}']).next()?;
    path[2..].starts_with(|first: char| first.is_alphabetic() || first == '_').then_some(path)
}

pub(crate) fn in_program(at: &Cursor<'_>, written: &str) {
    if written.contains('#') && at.report.block_start(&at.place).is_none() {
        Jq::comment_slip(written).into_iter().for_each(|slip| at.warn(slip));
    }
}

/// `at` is a condition.
pub(crate) fn in_condition(at: &Cursor<'_>) {
    let pattern = at.key("pattern");
    if !pattern.is_null() && at.key("of").is_null() {
        let unwraps_events = at.report.is_provided("meta.eventbridge");
        pattern_slip(&pattern.node.to_json(), unwraps_events).into_iter().for_each(|slip| pattern.warn(slip));
    }
    let program = at.key("jq");
    program.node.text().and_then(Jq::condition_slip).into_iter().for_each(|slip| program.warn(slip));
    let (operator, value) = (at.key("operator"), at.key("value"));
    let is = |names: &[&str]| operator.node.text().is_some_and(|it| names.iter().any(|name| scalar::spells(it, name)));
    let Some(text) = value.node.text() else { return };
    if path_in(text).is_some() && text.trim_start_matches('{').starts_with("$.") && !is(&["regex"]) {
        value.warn(format!("{} is compared as it is written: a `value` is never a field", quoted(text)));
    } else if is(&["regex"]) && is_in_slashes(text) {
        value.warn(format!(
            "the slashes in {} must match too: write the pattern alone, with `(?i)` to ignore case",
            quoted(text)
        ));
    } else if is(&["gt", "gte", "lt", "lte"]) && at.key("as").is_null() {
        threshold_slip(text).into_iter().for_each(|slip| value.warn(slip));
    }
}

/// Whether it is written as in JavaScript. It needs an anchor or the flag `i`, since `/orders/` may mean its slashes.
fn is_in_slashes(pattern: &str) -> bool {
    let Some((inner, flags)) = pattern.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) else { return false };
    flags == "i" || (flags.len() <= 2 && (inner.starts_with('^') || inner.ends_with('$')))
}

/// Looks through a whole document for text that expects to be filled in, and is not.
pub(crate) fn in_document(at: &Cursor<'_>) {
    note_what_it_provides(at);
    match at.node {
        Node::Null => {}
        Node::List(_) => at.items().iter().flatten().for_each(in_document),
        // A schema is in another language.
        Node::Map(_) => {
            let is_ours = |key: &str| key != "schema" && !(at.place.path.is_empty() && is_used_elsewhere(key));
            at.entries().iter().flatten().filter(|(key, _)| is_ours(key)).for_each(|(_, value)| in_document(value));
        }
        Node::Scalar { text, .. } => {
            if let Some(name) = shell_default_in(text) {
                let cure = format!("declare the default under `vars`, and write `${{{name}}}`");
                at.report.suspect(&at.place, &format!("`${{{name}:…}}` is not replaced: {cure}"));
            } else if text.contains("{$.") && is_fixed_text(&at.place.path) {
                at.warn(format!("{} is used as it is written, since this key takes no template", quoted(text)));
            }
        }
    }
}

/// A field with a dot in its name is no slip if the config itself gives messages that field.
fn note_what_it_provides(at: &Cursor<'_>) {
    let (path, text) = (&at.place.path, at.node.text().unwrap_or_default().trim());
    if let Some((_, header)) = path.split_once(".options.set.") {
        at.report.provide(header);
    } else if let Some(header) = text.strip_prefix("header.").filter(|_| path.ends_with(".target")) {
        at.report.provide(header);
    } else if path.contains(".options.unwrap") || (path.starts_with("receivers") && path.ends_with(".transport")) {
        at.report.provide(&format!("meta.{}", text.to_ascii_lowercase()));
    }
}

/// What is under such a top-level key is looked at where it is used.
fn is_used_elsewhere(key: &str) -> bool {
    key.starts_with("x-") || [DECLARED, GIVEN].contains(&key)
}

/// The name in a shell's `${NAME:-default}`.
fn shell_default_in(text: &str) -> Option<&str> {
    text.split("${").skip(1).find_map(|after| {
        let (name, _) = after.split_once('}')?.0.split_once(':')?;
        braces::is_name(name).then_some(name)
    })
}

/// The keys that stand near templates, and are not one.
fn is_fixed_text(path: &str) -> bool {
    let is_senders =
        [".options.source", ".options.url"].iter().any(|key| path.ends_with(key)) || path.contains(".options.headers.");
    (path.starts_with("senders") && is_senders) || (path.contains(".mappings[") && path.ends_with(".default"))
}
