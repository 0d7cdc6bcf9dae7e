//! The redrive function, which an operator invokes.

use std::process::ExitCode;

use lambda_runtime::Diagnostic;
use pontoon_config::Registry;
use pontoon_core::{Bytes, Timestamp};
use pontoon_engine::redrive::{Error, Reply, Request};

use crate::function::{Extend, Function, failure, serve};

/// Runs the redrive function. `extend` may add to the built-in registry.
pub fn redrive(extend: impl FnOnce(Registry) -> Registry) -> ExitCode {
    run(Box::new(extend))
}

fn run(extend: Extend<'_>) -> ExitCode {
    serve("redrive", extend, async |_| (), handle)
}

async fn handle(function: &Function, event: Bytes, deadline: Timestamp) -> Result<Reply, Diagnostic> {
    let refusal = |error: Error| match error {
        Error::Invalid(_) => failure("InvalidRequest", error),
        _ => failure("Unavailable", error),
    };
    let json = serde_json::from_slice(&event).map_err(|error| Error::Invalid(error.to_string()));
    let request = json.and_then(Request::from_json).map_err(refusal)?;
    let (reply, report) = function.bridge.redrive(&request, deadline).await.map_err(refusal)?;
    function.metrics.publish(&report, None);
    Ok(reply)
}
