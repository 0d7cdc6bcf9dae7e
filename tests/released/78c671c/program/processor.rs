//! A processor that copies a field into a header, and refuses a message without it.

use std::sync::Arc;

use pontoon::expr::Field;
use pontoon::{
    Envelope, Fault, Header, Next, Outcome, Processor, ProcessorType, Reason, Setup, SetupError, async_trait,
};

pub struct StampType;

#[derive(serde::Deserialize)]
pub struct Options {
    field: Field,
}

#[async_trait]
impl ProcessorType for StampType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "frozen_stamp"
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        Ok(Arc::new(Stamp { id: setup.id.into(), field: options.field }))
    }
}

pub struct Stamp {
    pub id: String,
    pub field: Field,
}

#[async_trait]
impl Processor for Stamp {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let value = self.field.text(&envelope).ok_or_else(|| Fault::poison(Reason::new("unstamped"), &self.field))?;
        let stamp = Header::text(format!("{}:{value}", next.context().route));
        next.run(envelope.with_header("stamp", stamp)).await
    }
}
