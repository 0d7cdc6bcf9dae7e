use std::sync::Arc;

use pontoon::expr::Field;
use pontoon::{
    Envelope, Fault, Header, Next, OptionsSchema, Outcome, Processor, ProcessorType, Reason, Registry, Setup,
    SetupError, async_trait,
};

pub fn extend(registry: Registry) -> Registry {
    registry.with_processor(OpenOrderType)
}

struct OpenOrderType;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Options {
    /// Holds the order's status.
    status: Field,
    /// The statuses of an order that can no longer change.
    closed: Vec<String>,
}

#[async_trait]
impl ProcessorType for OpenOrderType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "open_order"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        if options.closed.is_empty() {
            return Err(SetupError::invalid("closed", "list at least one status"));
        }
        Ok(Arc::new(OpenOrder { id: setup.id.into(), options }))
    }
}

struct OpenOrder {
    id: String,
    options: Options,
}

#[async_trait]
impl Processor for OpenOrder {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let status = self.options.status.text(&envelope).map(String::from);
        let status = status.ok_or_else(|| Fault::poison(Reason::MISSING_KEY, "the order has no status"))?;
        if self.options.closed.contains(&status) {
            return Err(Fault::invalid_for_state(Reason::new("order_closed"), "the order can no longer change"));
        }
        next.run(envelope.with_header("status", Header::text(status))).await
    }
}
