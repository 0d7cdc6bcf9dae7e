//! Builds trees from the YAML parser's events, within the limits. JSON is read as the YAML it is.

use std::collections::HashMap;
use std::sync::Arc;

use granit_parser::{Event, ScalarStyle, StrInput, Tag};
use indexmap::IndexMap;
use pontoon_core::port::config::Document;

use super::unreadable::Unreadable;
use super::{Child, Node, braces, scalar};
use crate::limits::{MAX_ALIASED_BYTES, MAX_CONFIG_BYTES, MAX_NESTING, VALUE_BYTES};
use crate::report::{Place, Report, quoted};

/// Parses the documents of one config, which share its limits.
pub(crate) struct Parser<'a> {
    report: &'a Report,
    /// How much more text it takes.
    room: usize,
    aliased_bytes: usize,
}

/// A finished node, measured as if its aliases were written out.
#[derive(Clone)]
struct Measured {
    node: Arc<Node>,
    bytes: usize,
    height: usize,
}

/// One text on its way through the parser.
struct Stream<'a, 'p, 'r> {
    parser: &'p mut Parser<'r>,
    document: &'a str,
    text: &'a str,
    events: granit_parser::Parser<'a, StrInput<'a>>,
    anchors: HashMap<usize, Measured>,
    /// Of the latest event.
    line: usize,
}

impl<'a> Parser<'a> {
    pub fn new(report: &'a Report) -> Self {
        Self { report, room: MAX_CONFIG_BYTES, aliased_bytes: 0 }
    }

    /// For a file that is not part of a config, and whose size its reader has checked.
    pub fn unlimited(report: &'a Report) -> Self {
        Self { room: usize::MAX, ..Self::new(report) }
    }

    /// The root of each YAML document in `document`, or nothing if it cannot be parsed.
    pub fn parse(&mut self, document: &'a Document) -> Option<Vec<Child>> {
        let report = self.report;
        // The parser limits how many comments it buffers, and a long commented-out list would pass that.
        let options = granit_parser::options! { emit_comments: false };
        let text = document.text.trim_start_matches('\u{feff}');
        let masked = braces::mask(text);
        let events = granit_parser::Parser::new_from_str_with_options(&masked, options);
        let stream = Stream { parser: self, document: &document.name, text, events, anchors: HashMap::new(), line: 1 };
        let refuse = |Unreadable { line, rule }| {
            report.fault(&Place::line(&document.name, line), &rule);
        };
        stream.roots().map_err(refuse).ok()
    }
}

impl<'a> Stream<'a, '_, '_> {
    fn roots(mut self) -> Result<Vec<Child>, Unreadable> {
        let fits = self.text.len() <= self.parser.room;
        self.parser.room = self.parser.room.saturating_sub(self.text.len());
        if !fits {
            return Err(self.unreadable(format!("the route documents exceed {} MiB in all", MAX_CONFIG_BYTES >> 20)));
        }
        // The parser takes a NUL for the end of its input, which would silently drop what follows.
        if let Some((before, _)) = self.text.split_once('\0') {
            self.line = before.split('\n').count();
            return Err(self.unreadable("the text holds a NUL character; save it as UTF-8"));
        }
        let mut roots = Vec::new();
        while let Some(event) = self.next()? {
            roots.push(Child { line: self.line, node: self.node(event, 0)?.node });
        }
        Ok(roots)
    }

    /// The event that starts the next node, or nothing at the end of the list, map or text.
    fn next(&mut self) -> Result<Option<Event<'a>>, Unreadable> {
        for parsed in self.events.by_ref() {
            let (event, span) = parsed.map_err(|error| Unreadable::syntax(&error, self.text))?;
            self.line = span.start.line();
            match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => break,
                event if event.is_node() => return Ok(Some(event)),
                _ => {}
            }
        }
        Ok(None)
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Measured, Unreadable> {
        if let Some(tag) = event.tag().filter(|tag| !tag.is_yaml_core_schema()) {
            let tag = quoted(&tag.original());
            self.fault(self.line, &format!("the tag {tag} means nothing here; quote a value that begins with `!`"));
        }
        let anchor = event.anchor_id();
        let measured = match event {
            Event::Scalar { value, style, tag, .. } => scalar_node(&braces::unmask(&value), style, tag.as_deref()),
            Event::Alias { anchor_id, .. } => return self.alias(anchor_id, depth),
            _ if depth >= MAX_NESTING => return Err(Unreadable::too_deep(self.line)),
            Event::SequenceStart { .. } => self.list(depth + 1)?,
            _ => self.map(depth + 1)?,
        };
        self.anchors.extend(anchor.map(|anchor| (anchor, measured.clone())));
        Ok(measured)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Measured, Unreadable> {
        let target = self.anchors.get(&anchor).ok_or_else(|| self.unreadable("an alias is inside its own anchor"))?;
        self.parser.aliased_bytes += target.bytes;
        if self.parser.aliased_bytes > MAX_ALIASED_BYTES {
            return Err(self.unreadable(format!("aliases expand to more than {} MiB", MAX_ALIASED_BYTES >> 20)));
        }
        if depth + target.height > MAX_NESTING {
            return Err(Unreadable::too_deep(self.line));
        }
        Ok(target.clone())
    }

    fn list(&mut self, depth: usize) -> Result<Measured, Unreadable> {
        let (mut items, mut bytes, mut height) = (Vec::new(), VALUE_BYTES, 0);
        while let Some(event) = self.next()? {
            let (line, item) = (self.line, self.node(event, depth)?);
            (bytes, height) = (bytes + item.bytes, height.max(item.height));
            items.push(Child { line, node: item.node });
        }
        Ok(Measured { node: Arc::new(Node::List(items)), bytes, height: height + 1 })
    }

    fn map(&mut self, depth: usize) -> Result<Measured, Unreadable> {
        let (mut entries, mut bytes, mut height) = (IndexMap::<String, Child>::new(), VALUE_BYTES, 0);
        let mut merges = Vec::new();
        while let Some(event) = self.next()? {
            let line = self.line;
            let is_merge = matches!(event.scalar(), Some(("<<", ScalarStyle::Plain { .. })));
            let key = self.key(event, depth)?;
            let event = self.next()?.ok_or_else(|| self.unreadable("a key has no value"))?;
            if matches!(event.scalar(), Some((_, ScalarStyle::Literal { .. }))) {
                self.parser.report.note_block(self.document, line);
            }
            let value = self.node(event, depth)?;
            (bytes, height) = (bytes + key.len() + value.bytes, height.max(value.height));
            let child = Child { line, node: value.node };
            if is_merge {
                merges.push(child);
            } else if let Some(first) = entries.get(&key) {
                self.fault(line, &format!("the key {} is already set on line {}", quoted(&key), first.line));
            } else {
                entries.insert(key, child);
            }
        }
        for merge in &merges {
            self.merge(merge, &mut entries);
        }
        Ok(Measured { node: Arc::new(Node::Map(entries)), bytes, height: height + 1 })
    }

    /// A key is its text, even one such as `null`.
    fn key(&mut self, event: Event<'a>, depth: usize) -> Result<String, Unreadable> {
        let (line, typed) = (self.line, event.scalar().map(|(text, _)| braces::unmask(text).into_owned()));
        let key = self.node(event, depth)?;
        typed.or_else(|| key.node.text().map(String::from)).ok_or_else(|| Unreadable {
            line,
            rule: "a key must be text; quote a template that begins with `{`, and use single braces".into(),
        })
    }

    /// A map's own keys win over merged ones, and earlier merges over later ones.
    fn merge(&self, merge: &Child, entries: &mut IndexMap<String, Child>) {
        let sources = match &*merge.node {
            Node::List(sources) => sources,
            _ => std::slice::from_ref(merge),
        };
        for source in sources {
            let Node::Map(merged) = &*source.node else {
                return self.fault(source.line, &source.node.mismatch("a map or a list of maps after `<<`"));
            };
            for (key, child) in merged {
                entries.entry(key.clone()).or_insert_with(|| child.clone());
            }
        }
    }

    fn fault(&self, line: usize, rule: &str) {
        self.parser.report.fault(&Place::line(self.document, line), rule);
    }

    fn unreadable(&self, rule: impl Into<String>) -> Unreadable {
        Unreadable { line: self.line, rule: rule.into() }
    }
}

fn scalar_node(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Measured {
    let plain = tag.map_or(matches!(style, ScalarStyle::Plain { .. }), |tag| !tag.is_yaml_core_schema_tag("str"));
    let node = if plain && scalar::is_null(text) { Node::Null } else { Node::Scalar { text: text.into(), plain } };
    Measured { node: Arc::new(node), bytes: VALUE_BYTES + text.len(), height: 0 }
}
