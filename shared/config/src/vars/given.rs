//! The values that one environment gives to variables.

use std::collections::{BTreeMap, BTreeSet};

use pontoon_core::port::config::{CompileError, Document};
use pontoon_core::text::nearest;

use super::{DECLARED, GIVEN, entries, misnamed};
use crate::read::Cursor;
use crate::report::{Place, Report, did_you_mean, quoted};
use crate::tree::{Node, Parser, braces};

/// Values by name. A later one takes the place of an earlier one.
#[derive(Clone, Debug, Default)]
pub struct Given(BTreeMap<String, String>);

impl Given {
    /// Takes `NAME=VALUE`, as typed on a command line.
    pub fn set(&mut self, pair: &str) -> Result<(), String> {
        let (name, value) =
            pair.split_once('=').ok_or_else(|| format!("write NAME=VALUE, and not {}", quoted(pair)))?;
        if !braces::is_name(name) {
            return Err(misnamed(name));
        }
        self.0.insert(name.into(), value.into());
        Ok(())
    }

    /// Takes a file of `NAME=VALUE` lines, or a YAML or JSON map, which may be under `vars`.
    pub fn read(&mut self, file: &Document) -> Result<(), CompileError> {
        let (report, text) = (Report::default(), file.text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
        let lines = (1..).zip(text.split(['\n', '\r']).map(str::trim));
        let lines: Vec<_> = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).collect();
        let is_assignment = |line: &str| line.split_once('=').is_some_and(|(name, _)| !name.contains(':'));
        let values = match lines.first() {
            Some((_, first)) if is_assignment(first) => assignments(&file.name, &lines, &report),
            _ => map(file, &report),
        };
        report.error().map_or(Ok(()), Err)?;
        self.0.extend(values);
        Ok(())
    }

    /// The text of the document that gives these values to `documents`, unless they use none. The
    /// others are left out, since a file of variables may also hold secrets for other programs.
    pub fn to_text(&self, documents: &[Document]) -> Option<String> {
        let used = used_in(documents);
        let lines = self.0.iter().filter(|(name, _)| used.contains(name.as_str()));
        let lines: String = lines.map(|(name, value)| format!("  {name}: {}\n", yaml_string(value))).collect();
        (!lines.is_empty()).then(|| format!("{GIVEN}:\n{lines}"))
    }

    /// A warning for each name that `documents` do not use. If it is a slip, a default stands in for it.
    pub fn unused(&self, documents: &[Document]) -> Vec<String> {
        let used = used_in(documents);
        let warning = |name: &String| {
            let hint = did_you_mean(nearest(name, used.iter().copied()));
            format!("the variable `{name}` is given, and no route file has `${{{name}}}`{hint}")
        };
        self.0.keys().filter(|name| !used.contains(name.as_str())).map(warning).collect()
    }
}

/// A JSON string, which YAML reads too, once the controls that JSON allows are escaped.
fn yaml_string(text: &str) -> String {
    let escape = |c: char| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.into() };
    serde_json::Value::from(text).to_string().chars().map(escape).collect()
}

fn used_in(documents: &[Document]) -> BTreeSet<&str> {
    documents.iter().flat_map(|document| braces::names(&document.text)).map(|(_, name)| name).collect()
}

fn map(file: &Document, report: &Report) -> BTreeMap<String, String> {
    let mut values = BTreeMap::new();
    for root in Parser::new(report).parse(file).iter().flatten() {
        let root = Cursor::root(&file.name, root, report);
        let is_wrapped = matches!(root.node, Node::Map(keys) if keys.len() == 1 && keys.contains_key(DECLARED));
        for (name, value) in entries(&if is_wrapped { root.key(DECLARED) } else { root }) {
            match value.node.text() {
                Some(text) => drop(values.insert(name.into(), text.into())),
                None => value.fault("has no value; write `\"\"` for an empty one"),
            }
        }
    }
    values
}

fn assignments(document: &str, lines: &[(usize, &str)], report: &Report) -> BTreeMap<String, String> {
    let mut values = BTreeMap::new();
    for (line, text) in lines {
        let flaw = match assignment(text) {
            Ok((name, value)) if values.insert(name.to_owned(), value.to_owned()).is_none() => continue,
            Ok((name, _)) => format!("{} is already set", quoted(name)),
            Err(flaw) => flaw,
        };
        report.fault(&Place::line(document, *line), &flaw);
    }
    values
}

/// Nothing is expanded or unescaped, so that a file means the same on every machine.
fn assignment(line: &str) -> Result<(&str, &str), String> {
    let (name, value) = line.split_once('=').ok_or("expected NAME=VALUE, like the first line")?;
    let name = name.strip_prefix("export ").unwrap_or(name).trim();
    if !braces::is_name(name) {
        return Err(misnamed(name));
    }
    let Some(quote) = value.trim_start().chars().next().filter(|first| ['"', '\''].contains(first)) else {
        let comment = [" #", "\t#"].iter().filter_map(|start| value.find(start)).min();
        return Ok((name, value[..comment.unwrap_or(value.len())].trim()));
    };
    match value.trim_start()[1..].split_once(quote) {
        Some((value, rest)) if rest.is_empty() || rest.trim_start().starts_with('#') => Ok((name, value)),
        _ => Err(format!("the value of {} must end with its first closing quote, on this line", quoted(name))),
    }
}
