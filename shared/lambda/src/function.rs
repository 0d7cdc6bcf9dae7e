//! What the three functions share: starting up, and serving one invocation after another.

use std::cell::Cell;
use std::fmt::Display;
use std::process::ExitCode;

use lambda_runtime::tower::util::MapRequestLayer;
use lambda_runtime::{Diagnostic, LambdaEvent, LambdaInvocation, Runtime, service_fn};
use pontoon_aws::{Aws, SqsSource, WebhookQueue};
use pontoon_config::Registry;
use pontoon_core::{Bytes, Timestamp};
use pontoon_engine::Bridge;
use serde::Serialize;
use serde::de::IgnoredAny;
use tracing::Instrument;

use crate::metrics::Metrics;
use crate::{Settings, logs, parts};

/// What lasts from one invocation to the next.
pub(crate) struct Function {
    pub settings: Settings,
    pub aws: Aws,
    pub bridge: Bridge,
    /// For its receiver types, which read their own events.
    pub registry: Registry,
    pub source: SqsSource,
    pub webhook_queue: Option<WebhookQueue>,
    pub metrics: Metrics,
}

/// Adds a build's own types. It is boxed so that the handlers are compiled once, here, and not again in each binary.
pub(crate) type Extend<'a> = Box<dyn FnOnce(Registry) -> Registry + 'a>;

/// Serves invocations until Lambda ends the process. `init` runs before the first, and `handle` is given the event and the deadline.
pub(crate) fn serve<Reply: Serialize>(
    name: &'static str,
    extend: Extend<'_>,
    init: impl AsyncFnOnce(&Function),
    handle: impl AsyncFn(&Function, Bytes, Timestamp) -> Result<Reply, Diagnostic>,
) -> ExitCode {
    logs::start();
    let work = async {
        let settings = Settings::from_env()?;
        let aws = Aws::new(pontoon_aws::sdk_config(None, None).await);
        let mut registry = Registry::new();
        let extend_and_keep = |built_in| {
            registry = extend(built_in);
            registry.clone()
        };
        let function = Function {
            bridge: Bridge::new(parts(&settings, &aws, extend_and_keep)),
            registry,
            webhook_queue: settings.webhook_queue.as_ref().map(|arn| WebhookQueue::new(&aws, arn)),
            source: SqsSource::new(&aws),
            metrics: Metrics::new(&settings.stack.name, name),
            settings,
            aws,
        };
        init(&function).await;
        // The event goes round the runtime's parser, which would cost a pass over it and a copy.
        let event = Cell::new(Bytes::new());
        let set_aside = |mut invocation: LambdaInvocation| {
            event.set(std::mem::replace(&mut invocation.body, Bytes::from_static(b"null")));
            invocation
        };
        let invoke = |LambdaEvent { context, .. }: LambdaEvent<IgnoredAny>| {
            // At the highest level, so that every line that is logged at all carries the id.
            let span = tracing::error_span!("invocation", request_id = context.request_id);
            Box::pin(handle(&function, event.take(), Timestamp::from_millis(context.deadline)).instrument(span))
        };
        Runtime::new(service_fn(invoke)).layer(MapRequestLayer::new(set_aside)).run().await
    };
    // The handlers spawn nothing and mostly wait, so more threads would only slow a cold start.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let ended: Result<(), lambda_runtime::Error> = runtime.map_err(Into::into).and_then(|it| it.block_on(work));
    match ended {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!(%error, "the function cannot run");
            ExitCode::FAILURE
        }
    }
}

/// Fails the invocation. A caller sees `kind` as the reply's `errorType`.
pub(crate) fn failure(kind: &str, message: impl Display) -> Diagnostic {
    Diagnostic { error_type: kind.into(), error_message: message.to_string() }
}
