//! Writing a dead letter that explains itself.

use pontoon_core::digest::digest;
use pontoon_core::port::dead_letters::{DeadLetterStore, EntryId, Failure};
use pontoon_core::{Fault, Message};

use crate::Bridge;
use crate::log::Line;
use crate::report::Fate;
use crate::verdict::Failures;

/// A message that is being given up, and what a redrive must know about it.
#[derive(Clone, Copy)]
pub(crate) struct Casualty<'a> {
    pub route: &'a str,
    pub message: &'a Message,
    pub ordering_key: Option<&'a str>,
    pub redrives: u32,
    pub pinned: bool,
    pub failures: Failures,
}

impl Bridge {
    /// If this fails, the fault returned reports both errors and the message must be held.
    pub(crate) async fn dead_letter(
        &self,
        store: &dyn DeadLetterStore,
        casualty: Casualty<'_>,
        fault: &Fault,
    ) -> Result<(), Fault> {
        let Casualty { route, message, failures, .. } = casualty;
        let failure = Failure {
            id: EntryId::new(route, fault.binding.as_deref(), &message.envelope),
            token: self.entropy.token(),
            message_id: message.envelope.id.clone(),
            binding: fault.binding.as_deref().map(Into::into),
            pinned: casualty.pinned && fault.binding.is_some(),
            processor: fault.processor.as_deref().map(Into::into),
            key: casualty.ordering_key.map(|key| digest([key])),
            class: fault.class,
            reason: fault.reason.clone(),
            error: fault.detail_with_reply(),
            attempts: failures.attempts,
            redrives: casualty.redrives,
            first_failed_at: failures.first_at,
            failed_at: self.clock.now(),
        };
        if let Err(error) = store.put(&failure, message).await {
            let Fault { reason, detail, .. } = error.into();
            return Err(Fault::deferred(reason, format!("could not write a dead letter ({detail}) for: {fault}")));
        }
        let line = Line::new(route, &failure.message_id, Fate::DeadLettered, fault);
        Line { attempts: Some(failure.attempts), entry: Some(&failure.id.0), ..line }.write();
        Ok(())
    }
}
