//! What happens to one message, told step by step.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::chain::Dispatch;
use pontoon_core::expr::{Tested, Value};
use pontoon_core::port::sender::preview_body;
use pontoon_core::text::shorten;
use pontoon_core::{Envelope, Fault, Next, Outcome, Processor};

const MAX_SHOWN_VALUES: usize = 5;
const MAX_SHOWN_VALUE_BYTES: usize = 200;

/// Clones share it.
#[derive(Clone, Default)]
pub(super) struct Story(Arc<Mutex<Draft>>);

#[derive(Default)]
struct Draft {
    lines: Vec<String>,
    /// The conditions of the step that is running, which go below its heading once that is known.
    conditions: Vec<String>,
    /// As the last step left it.
    envelope: Option<Envelope>,
}

impl Story {
    pub fn beginning_with(&self, arrived: &Envelope) {
        self.0.lock().envelope = Some(arrived.clone());
    }

    pub fn narrate(&self, title: String, processor: Arc<dyn Processor>) -> Arc<dyn Processor> {
        Arc::new(Narrated { title, processor, story: self.clone() })
    }

    pub fn note(&self, tested: &Tested<'_>) {
        let shown = tested.values.iter().take(MAX_SHOWN_VALUES).map(|value| match value {
            Value::Text(text) => format!("{:?}", shorten(text, MAX_SHOWN_VALUE_BYTES)),
            Value::Json(json) => shorten(json.get(), MAX_SHOWN_VALUE_BYTES),
        });
        let shown = shown.collect::<Vec<_>>().join(", ");
        let found = match tested.values.len() {
            0 if tested.unreadable => "the body is not JSON".into(),
            0 => "the field is missing".into(),
            1 => format!("the value is {shown}"),
            2..=MAX_SHOWN_VALUES => format!("the values are {shown}"),
            count => format!("the values are {shown} and {} more", count - MAX_SHOWN_VALUES),
        };
        let verdict = match (tested.incomparable, tested.holds) {
            (true, _) => "cannot compare",
            (_, true) => "holds",
            (_, false) => "fails",
        };
        self.0.lock().conditions.push(format!("  condition `{}` {verdict}: {found}", tested.condition));
    }

    /// All of it. The conditions that no processor tested were tested to choose its bindings.
    pub fn lines(&self) -> Vec<String> {
        if !self.0.lock().conditions.is_empty() {
            self.tell("choosing its bindings".into(), Vec::new());
        }
        self.0.lock().lines.clone()
    }

    fn tell(&self, heading: String, details: Vec<String>) {
        let Draft { lines, conditions, .. } = &mut *self.0.lock();
        lines.extend([heading].into_iter().chain(conditions.drain(..)).chain(details));
    }

    /// What has changed since the last step.
    fn advance_to(&self, envelope: &Envelope) -> Vec<String> {
        let before = self.0.lock().envelope.replace(envelope.clone());
        before.map(|before| changes(&before, envelope)).unwrap_or_default()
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

/// A processor that tells what it did.
struct Narrated {
    title: String,
    processor: Arc<dyn Processor>,
    story: Story,
}

#[async_trait]
impl Processor for Narrated {
    fn name(&self) -> &str {
        self.processor.name()
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let unwrapped = self.story.advance_to(&envelope);
        if !unwrapped.is_empty() {
            self.story.tell("the receiver opened it".into(), unwrapped);
        }
        let (context, reading) = (next.context(), envelope.reading());
        let exit = Watched { narrated: self, next: Mutex::new(Some(next)) };
        let result = self.processor.process(envelope, Next::new(&[], &exit, context)).await;
        if exit.next.lock().is_some() {
            let fault = result.clone().err().map(|fault| reading.true_cause(fault));
            let why = fault.map_or_else(|| "a duplicate".into(), |fault| format!("{} ({fault})", fault.class));
            self.story.tell(format!("processor {} stopped it: {why}", self.title), Vec::new());
        }
        result
    }

    fn bindings(&self) -> Vec<&str> {
        self.processor.bindings()
    }

    fn needs_direct_send(&self) -> bool {
        self.processor.needs_direct_send()
    }
}

/// Stands where the rest of the chain would, to see what a processor passes on.
struct Watched<'a> {
    narrated: &'a Narrated,
    next: Mutex<Option<Next<'a>>>,
}

#[async_trait]
impl Dispatch for Watched<'_> {
    async fn dispatch(&self, envelope: Envelope, binding: Option<&str>) -> Result<Outcome, Fault> {
        let mut next = self.next.lock().take().expect("`Next::run` consumes the only way here");
        let mut lines = self.narrated.story.advance_to(&envelope);
        if let Some(binding) = binding {
            lines.push(format!("  binding: {binding}"));
            next = next.to_binding(binding);
        }
        let verb = if lines.is_empty() { "passed it on" } else { "changed it" };
        self.narrated.story.tell(format!("processor {} {verb}", self.narrated.title), lines);
        next.run(envelope).await
    }
}
