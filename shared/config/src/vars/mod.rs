//! Variables: `${NAME}` in a key or a value, replaced once the text has been parsed. So a value is
//! only ever text, and cannot add structure to a document.
//!
//! A name's value is the given one, or else the default in its own YAML document, or else the one
//! that its owner's other documents agree on. Any other `${NAME}` is left as it is written.

mod given;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use given::Given;
use indexmap::IndexMap;

use crate::limits::{MAX_DEFAULT_DEPTH, MAX_FILLED_BYTES, MAX_ID_BYTES, VALUE_BYTES};
use crate::read::Cursor;
use crate::report::{Report, did_you_mean, quoted};
use crate::tree::{Child, Node, braces};

pub(crate) const DECLARED: &str = "vars";
/// What `--var` and `--var-file` become, so that they are stored and rolled back with the routes.
pub(crate) const GIVEN: &str = "given_vars";

/// One owner's variables, by name.
#[derive(Default)]
struct Scope<'a> {
    given: BTreeMap<&'a str, Cursor<'a>>,
    /// Each default, by the place of its YAML document among the roots.
    declared: BTreeMap<&'a str, BTreeMap<usize, Cursor<'a>>>,
}

/// The same roots, each with the name of its document, with their variables filled in.
pub(crate) fn fill<'a>(roots: &[(&'a str, &'a Child)], report: &'a Report) -> Vec<(&'a str, Child)> {
    let cursors: Vec<_> = roots.iter().map(|(name, root)| Cursor::root(name, root, report)).collect();
    let mut scopes = BTreeMap::<_, Scope<'_>>::new();
    for (place, root) in cursors.iter().enumerate() {
        scopes.entry(root.owner()).or_default().read(place, root);
    }
    let mut spent = 0;
    let fill_root = |(place, (at, (name, root))): (usize, (&Cursor<'a>, &(&'a str, &Child)))| {
        let filled = Filler { scope: &scopes[&at.owner()], spent: &mut spent }.node(place, at);
        (*name, with_node(root, filled))
    };
    cursors.iter().zip(roots).enumerate().map(fill_root).collect()
}

/// The entries of a map of names and values. Faulty ones are reported and left out.
fn entries<'a>(map: &Cursor<'a>) -> Vec<(&'a str, Cursor<'a>)> {
    let mut entries = map.entries().unwrap_or_default();
    entries.retain(|(name, value)| {
        let flaw = match value.node {
            _ if !braces::is_name(name) => misnamed(name),
            Node::List(_) | Node::Map(_) => value.node.mismatch("text or a number"),
            Node::Null | Node::Scalar { .. } => return true,
        };
        value.fault(flaw);
        false
    });
    entries
}

fn misnamed(name: &str) -> String {
    format!("the name {} must be 1 to {MAX_ID_BYTES} of `A-Z a-z 0-9 _`, not beginning with a digit", quoted(name))
}

fn with_node(child: &Child, node: Option<Node>) -> Child {
    Child { line: child.line, node: node.map_or_else(|| child.node.clone(), Arc::new) }
}

impl<'a> Scope<'a> {
    fn read(&mut self, place: usize, root: &Cursor<'a>) {
        for (name, default) in entries(&root.key(DECLARED)) {
            self.declared.entry(name).or_default().insert(place, default);
        }
        for (name, value) in entries(&root.key(GIVEN)) {
            let first = self.given.entry(name).or_insert_with(|| value.clone());
            if first.node.text() != value.node.text() {
                value.fault(format!("is given another value at {}", first.location()));
            }
        }
    }
}

struct Filler<'s, 'a> {
    scope: &'s Scope<'a>,
    spent: &'s mut usize,
}

impl Filler<'_, '_> {
    /// What `at` becomes, if that is anything else. `root` is the place of its YAML document.
    fn node(&mut self, root: usize, at: &Cursor<'_>) -> Option<Node> {
        match at.node {
            Node::Null => None,
            Node::Scalar { text, plain } => match self.text(root, text, at, 0) {
                Cow::Borrowed(_) => None,
                Cow::Owned(text) if text.is_empty() && *plain => Some(Node::Null),
                Cow::Owned(text) => Some(Node::Scalar { text, plain: *plain }),
            },
            Node::List(items) => {
                let filled: Vec<_> = at.items()?.iter().map(|item| self.node(root, item)).collect();
                filled.iter().flatten().next()?;
                Some(Node::List(items.iter().zip(filled).map(|(item, node)| with_node(item, node)).collect()))
            }
            Node::Map(entries) => self.map(root, at, entries),
        }
    }

    fn map(&mut self, root: usize, at: &Cursor<'_>, entries: &IndexMap<String, Child>) -> Option<Node> {
        let mut fill = |(key, value): (_, Cursor<'_>)| match key {
            DECLARED | GIVEN if at.place.path.is_empty() => (Cow::Borrowed(key), None),
            _ => (self.text(root, key, &value, 0), self.node(root, &value)),
        };
        let filled: Vec<_> = at.entries()?.into_iter().map(&mut fill).collect();
        filled.iter().find(|(key, node)| matches!(key, Cow::Owned(_)) || node.is_some())?;
        let mut map = IndexMap::new();
        for (child, (key, node)) in entries.values().zip(filled) {
            if map.insert(key.to_string(), with_node(child, node)).is_some() {
                at.fault(format!("two keys are both {} once their variables are filled in", quoted(&key)));
            }
        }
        Some(Node::Map(map))
    }

    fn text<'t>(&mut self, root: usize, text: &'t str, at: &Cursor<'_>, depth: usize) -> Cow<'t, str> {
        braces::replace(text, |name| {
            self.spend(0, at)?;
            let value = self.value(root, name, at, depth);
            self.spend(VALUE_BYTES + value.as_ref().map_or(0, String::len), at)?;
            value
        })
    }

    fn spend(&mut self, bytes: usize, at: &Cursor<'_>) -> Option<()> {
        let had_room = *self.spent <= MAX_FILLED_BYTES;
        *self.spent += bytes;
        if had_room && *self.spent > MAX_FILLED_BYTES {
            at.fault(format!("variables expand to more than {} MiB", MAX_FILLED_BYTES >> 20));
        }
        (*self.spent <= MAX_FILLED_BYTES).then_some(())
    }

    fn value(&mut self, root: usize, name: &str, at: &Cursor<'_>, depth: usize) -> Option<String> {
        let Scope { given, declared } = self.scope;
        if let Some(given) = given.get(name) {
            return Some(given.node.text().unwrap_or_default().into());
        }
        let Some(defaults) = declared.get(name) else {
            self.warn_of_unknown(name, at);
            return None;
        };
        let (root, default) = defaults.get_key_value(&root).or(defaults.first_key_value()).filter(|(own, first)| {
            let differs = |other: &&Cursor<'_>| **own != root && other.node.text() != first.node.text();
            defaults.values().find(differs).is_none_or(|other| {
                let (first, other) = (first.location(), other.location());
                at.fault(format!("`{name}` has one default at {first} and another at {other}; declare it here too"));
                false
            })
        })?;
        match default.node.text() {
            None => default.refuse(format!("has no default, so give it with `--var {name}=VALUE` or `--var-file`")),
            Some(_) if depth == MAX_DEFAULT_DEPTH => default
                .refuse(format!("uses itself, or is one of more than {MAX_DEFAULT_DEPTH} defaults that use the next")),
            Some(text) => Some(self.text(*root, text, default, depth + 1).into()),
        }
    }

    /// In a template, `${id}` is a dollar sign and a field. A schema is in another language, and what
    /// is under `x-` is looked at where it is used.
    fn warn_of_unknown(&self, name: &str, at: &Cursor<'_>) {
        let path = &at.place.path;
        if ["id", "subject"].contains(&name)
            || path.starts_with("x-")
            || path.split(['.', '[']).any(|it| it == "schema")
        {
            return;
        }
        let known = self.scope.declared.keys().chain(self.scope.given.keys()).copied();
        let note = format!(
            "`${{{name}}}` is not replaced: declare it under `vars`, or in a template write `${{header.{name}}}` \
             for a dollar sign and a header{}",
            did_you_mean(at.report.nearest(name, known))
        );
        at.report.suspect(&at.place, &note);
    }
}
