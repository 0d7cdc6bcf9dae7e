//! One JSON object a line on stdout, with no body or secret in it.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Below `warn`, these libraries log whole events, requests and replies. Each stands for every
/// crate whose name begins so.
const TALKATIVE: &[&str] = &["apache_avro", "aws", "h2", "hyper", "lambda_runtime", "reqwest", "rustls"];

pub(crate) fn start() {
    let level = std::env::var("PONTOON_LOG_LEVEL").ok().and_then(|level| level.parse().ok()).unwrap_or(Level::INFO);
    let capped = TALKATIVE.iter().map(|target| (*target, level.min(Level::WARN)));
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_span_list(false).with_target(false);
    let filter = Targets::new().with_default(level).with_targets(capped);
    // A `main` that has set up its own logging keeps it.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(lines).with(filter));

    // The default hook prints the panic's message, which can quote a body.
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(ToString::to_string), "panicked");
    }));
}
