//! What happens to one message, told step by step. Its parts and bindings run side by side, so each has a chapter of
//! its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;
use pontoon_core::Envelope;
use pontoon_core::expr::{Tested, Value};
use pontoon_core::part::{Part, Place, split_id};
use pontoon_core::port::sender::preview_body;
use pontoon_core::text::shorten;

const MAX_SHOWN_VALUES: usize = 5;
const MAX_SHOWN_VALUE_BYTES: usize = 200;

/// Clones share it.
#[derive(Clone, Default)]
pub(super) struct Story(Arc<Mutex<Draft>>);

/// Whose chapter it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Subject {
    /// A part's places, as its id has them. It is empty for the whole message.
    pub part: String,
    /// The binding whose processors are running.
    pub binding: Option<String>,
}

impl Subject {
    pub fn new(part: Option<&Part>, binding: Option<&str>) -> Self {
        let places = part.iter().flat_map(|part| &part.places);
        Self { part: places.map(Place::to_string).collect(), binding: binding.map(String::from) }
    }
}

#[derive(Default)]
struct Draft {
    chapters: HashMap<Subject, Chapter>,
    /// By part, the conditions of the step that is running. They go below its heading once that is known.
    conditions: HashMap<String, Vec<String>>,
}

#[derive(Default)]
struct Chapter {
    lines: Vec<String>,
    /// As the last step left it.
    envelope: Option<Envelope>,
    /// Each with its title.
    branches: Vec<(String, Subject)>,
}

impl Story {
    /// Gives the subject of the first chapter.
    pub fn beginning_with(&self, arrived: &Envelope) -> Subject {
        let subject = Subject::new(arrived.part.as_deref(), None);
        self.advance_to(&subject, arrived);
        subject
    }

    /// Starts the chapter of a binding, if this is its first step.
    pub fn enter(&self, subject: &Subject, envelope: &Envelope) {
        if let Some(binding) = subject.binding.as_ref().filter(|_| !self.0.lock().chapters.contains_key(subject)) {
            let parent = Subject { binding: None, ..subject.clone() };
            self.tell_of_choice(&parent);
            self.branch(&parent, format!("binding {binding}"), subject.clone(), envelope);
        }
    }

    /// Starts a chapter inside another, with what is new in `envelope`.
    pub fn branch(&self, parent: &Subject, title: String, subject: Subject, envelope: &Envelope) {
        let chapters = &mut self.0.lock().chapters;
        let parent = chapters.entry(parent.clone()).or_default();
        parent.branches.push((title, subject.clone()));
        let changed = parent.envelope.iter().flat_map(|before| changes(before, envelope));
        let lines = changed.map(|line| line.trim_start().to_owned()).collect();
        chapters.insert(subject, Chapter { lines, envelope: Some(envelope.clone()), branches: Vec::new() });
    }

    pub fn note(&self, tested: &Tested<'_>) {
        let shown = tested.values.iter().take(MAX_SHOWN_VALUES).map(|value| match value {
            Value::Text(text) => format!("{:?}", shorten(text, MAX_SHOWN_VALUE_BYTES)),
            Value::Json(json) => shorten(json.get(), MAX_SHOWN_VALUE_BYTES),
        });
        let shown = shown.collect::<Vec<_>>().join(", ");
        let found = match tested.values.len() {
            0 if tested.unreadable => "the body is not JSON".into(),
            0 if tested.condition.field().is_none() => String::new(),
            0 => "the field is missing".into(),
            1 => format!("the value is {shown}"),
            2..=MAX_SHOWN_VALUES => format!("the values are {shown}"),
            count => format!("the values are {shown} and {} more", count - MAX_SHOWN_VALUES),
        };
        let verdict = match (tested.incomparable, tested.holds) {
            (true, _) if tested.condition.field().is_none() => "raises an error",
            (true, _) => "cannot compare",
            (_, true) => "holds",
            (_, false) => "fails",
        };
        let colon = if found.is_empty() { "" } else { ": " };
        let line = format!("  condition `{}` {verdict}{colon}{found}", tested.condition);
        let places = split_id(tested.message_id).1.split('@').next().unwrap_or_default();
        self.0.lock().conditions.entry(places.into()).or_default().push(line);
    }

    pub fn tell(&self, subject: &Subject, heading: String, details: Vec<String>) {
        let Draft { chapters, conditions } = &mut *self.0.lock();
        let conditions = conditions.remove(&subject.part).unwrap_or_default();
        chapters
            .entry(subject.clone())
            .or_default()
            .lines
            .extend([heading].into_iter().chain(conditions).chain(details));
    }

    /// The conditions that no processor tested were tested to choose its bindings.
    fn tell_of_choice(&self, subject: &Subject) {
        if self.0.lock().conditions.contains_key(&subject.part) {
            self.tell(subject, "choosing its bindings".into(), Vec::new());
        }
    }

    /// What has changed since the last step.
    pub fn advance_to(&self, subject: &Subject, envelope: &Envelope) -> Vec<String> {
        let before = self.0.lock().chapters.entry(subject.clone()).or_default().envelope.replace(envelope.clone());
        before.map(|before| changes(&before, envelope)).unwrap_or_default()
    }

    /// Ends the chapter of `subject`, and gives it with those inside it.
    pub fn lines(&self, subject: &Subject) -> Vec<String> {
        self.tell_of_choice(subject);
        let Chapter { mut lines, branches, .. } = self.0.lock().chapters.remove(subject).unwrap_or_default();
        for (title, branch) in branches {
            lines.push(title);
            lines.extend(self.lines(&branch).iter().map(|line| format!("  {line}")));
        }
        lines
    }
}

/// An indented line for each part that differs.
pub(super) fn changes(before: &Envelope, after: &Envelope) -> Vec<String> {
    let mut lines = Vec::new();
    if before.subject != after.subject {
        lines.push(format!("  subject: {}", after.subject.as_deref().unwrap_or("(removed)")));
    }
    let names: BTreeSet<_> = before.headers.keys().chain(after.headers.keys()).collect();
    for name in names.into_iter().filter(|name| before.headers.get(*name) != after.headers.get(*name)) {
        let value = after.headers.get(name).map_or("(removed)".into(), |header| header.to_text());
        lines.push(format!("  header {name}: {value}"));
    }
    let new_facts = after.meta.iter().filter(|(name, fact)| before.meta.get(*name) != Some(fact));
    lines.extend(new_facts.map(|(name, fact)| format!("  {name}: {fact}")));
    if before.body != after.body {
        let (key, body) = preview_body(&after.body);
        lines.push(format!("  {key}: {body}"));
    }
    lines
}
