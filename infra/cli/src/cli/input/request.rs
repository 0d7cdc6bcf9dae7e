//! A function URL's event, checked as the stack would check it.

use std::sync::Once;

use pontoon_core::Message;
use pontoon_core::port::config::Compiled;
use pontoon_core::port::webhook::Refusal;
use pontoon_lambda::{Posted, Rejection};

use super::Addressing;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::terminal::warn;

impl Addressing {
    /// The message of a request, under the id `id`. With no secret at hand, its signature is not checked.
    pub async fn request(&self, mut posted: Posted, id: String, compiled: &Compiled) -> Result<Message> {
        static UNCHECKED: Once = Once::new();
        if self.route.is_some() {
            posted.address.clone_from(&self.route(&compiled.config)?.receiver.queue.name);
        }
        let webhook = posted.check_form().and_then(|()| posted.webhook(compiled)).map_err(refused)?;
        match webhook.verify(&posted.request).await {
            Ok(()) => {}
            Err(Refusal::Unverified(reason)) => return Err(refused(Rejection::new(401, reason))),
            Err(cause) => UNCHECKED.call_once(|| warn(format!("signatures are not checked: {cause}"))),
        }
        let mut message = posted.message(webhook);
        message.envelope.id = id;
        self.label(&mut message.envelope);
        Ok(message)
    }
}

fn refused(Rejection { status, reason, .. }: Rejection) -> Failure {
    Exit::Failed.because(format!("a request would be refused with {status}: {reason}"))
}
