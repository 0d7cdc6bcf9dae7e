//! A processor that tells the story what it did.

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::chain::Dispatch;
use pontoon_core::part::{Place, Split};
use pontoon_core::{Envelope, Fault, Next, Outcome, Processor};
use std::sync::Arc;

use super::story::{Story, Subject};
use crate::cli::terminal::counted;

pub(super) struct Narrated {
    pub title: String,
    pub processor: Arc<dyn Processor>,
    pub story: Story,
}

#[async_trait]
impl Processor for Narrated {
    fn name(&self) -> &str {
        self.processor.name()
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let (context, reading) = (next.context(), envelope.reading());
        let subject = Subject::new(context.part, context.binding);
        self.story.enter(&subject, &envelope);
        let unwrapped = self.story.advance_to(&subject, &envelope);
        if !unwrapped.is_empty() {
            self.story.tell(&subject, "the receiver opened it".into(), unwrapped);
        }
        let exit = Watched { narrated: self, subject: &subject, next: Mutex::new(Some(next)) };
        let result = self.processor.process(envelope, Next::new(&[], &exit, context)).await;
        if exit.next.lock().is_some() {
            let fault = result.clone().err().map(|fault| reading.true_cause(fault));
            let why = fault.map_or_else(|| "a duplicate".into(), |fault| format!("{} ({fault})", fault.class));
            self.story.tell(&subject, format!("processor {} stopped it: {why}", self.title), Vec::new());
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
    subject: &'a Subject,
    next: Mutex<Option<Next<'a>>>,
}

impl<'a> Watched<'a> {
    /// Tells of the step, and gives the real rest of the chain.
    fn go_on(&self, verb: &str, mut lines: Vec<String>, binding: Option<&str>) -> Next<'a> {
        let next = self.next.lock().take().expect("`Next` is consumed on the only way here");
        lines.extend(binding.map(|binding| format!("  binding: {binding}")));
        self.narrated.story.tell(self.subject, format!("processor {} {verb}", self.narrated.title), lines);
        binding.into_iter().fold(next, Next::to_binding)
    }
}

#[async_trait]
impl Dispatch for Watched<'_> {
    async fn dispatch(&self, envelope: Envelope, binding: Option<&str>) -> Result<Outcome, Fault> {
        let lines = self.narrated.story.advance_to(self.subject, &envelope);
        let verb = if lines.is_empty() && binding.is_none() { "passed it on" } else { "changed it" };
        self.go_on(verb, lines, binding).run(envelope).await
    }

    async fn split(&self, split: Split<'_>) -> Result<Outcome, Fault> {
        let count = split.parts.len();
        let verb = format!("split it into {}", counted(count, "part"));
        let next = self.go_on(&verb, Vec::new(), split.binding.as_deref());
        let parts = split.parts.enumerate().map(|(place, part)| {
            let (number, whole) = (place + 1, self.subject);
            let subject = Subject { part: format!("{}{}", whole.part, Place::new(number, count)), ..whole.clone() };
            self.narrated.story.branch(whole, format!("part {number} of {count}"), subject, &part);
            part
        });
        next.split(parts).await
    }
}
