//! What of AWS a live run needs, and what it cannot reach.

use std::collections::BTreeSet;

use pontoon_core::port::config::Document;

use crate::cli::Extend;
use crate::cli::exit::{Exit, Result};
use crate::cli::local::{LocalRun, RouteFiles};
use crate::cli::needs::{destinations, other_resources};
use crate::cli::routes::is_webhook;

/// Whether the routes may use anything of AWS. A bridge from a broker to another or to HTTP needs no account.
pub(super) async fn needs_account(documents: &[Document], extend: Extend) -> bool {
    let mut files = RouteFiles::new(documents.to_vec());
    files.platform.default_store.kind = "sqlite".into();
    let Ok(compiled) = files.compile_with_settings(extend).await else { return true };
    let routes = &compiled.config.routes;
    routes.iter().any(|route| route.receiver.queue.address().is_none())
        || compiled.stores.iter().any(|store| store.kind == "dynamodb")
        || compiled.settings.values().any(|route| !route.payload_buckets.is_empty())
        || !destinations(routes, &files.platform.stack).is_empty()
        || !other_resources(routes, &compiled).is_empty()
}

/// The ARNs of the routes' queues. Fails for a source that only a stack can read.
pub(super) fn queues_to_poll(
    local: &LocalRun,
    has_stack: bool,
    webhook_queue: Option<&str>,
) -> Result<BTreeSet<String>> {
    let mut queues = BTreeSet::new();
    for route in &local.compiled.config.routes {
        let receiver = &route.receiver;
        let lacks = |what| Exit::Usage.because(format!("the receiver `{}` needs {what}", receiver.id));
        queues.insert(match receiver.queue.address() {
            None if !receiver.topics.is_empty() && !has_stack => {
                return Err(lacks("a stack's topic rules; give `--stack`"));
            }
            None => local.stack.queue_arn(&receiver.queue),
            Some(_) if is_webhook(route) => {
                webhook_queue.ok_or_else(|| lacks("a stack that has Webhooks=true; give `--stack`"))?.into()
            }
            Some(_) if !receiver.topics.is_empty() => continue,
            Some(_) => return Err(lacks("Lambda to poll its stream; deploy it, or give its events to `--input`")),
        });
    }
    Ok(queues)
}
