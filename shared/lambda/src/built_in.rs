//! Every type that Pontoon ships. The functions, the command line and the reference all start from this one registry.

use std::sync::Arc;

use pontoon_aws::{Aws, DynamoDbOrigins, LambdaOrigins, SigV4Signers};
use pontoon_config::Registry;
use pontoon_core::extension::{Reach, StoreType};
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::time::SystemClock;
use pontoon_dynamodb::{DynamoDb, Tables};
use pontoon_http::{HttpTransport, WebhookTransport};
use pontoon_processors::LookupType;
use pontoon_streams::{DynamoDbStream, Kinesis};

/// The built-in types, which call AWS through `aws`. The command line puts working `memory` and `sqlite` stores in the
/// place of the two here.
pub fn built_in(aws: &Aws, tables: Tables) -> Registry {
    let registry = Registry::new()
        .with_store(DynamoDb::new(aws.sdk_config(), tables, Arc::new(SystemClock)))
        .with_store(LocalOnly("memory", Reach::Process))
        .with_store(LocalOnly("sqlite", Reach::Machine))
        .with_receiver(Kinesis)
        .with_receiver(DynamoDbStream)
        .with_receiver(WebhookTransport);
    let registry = pontoon_mqtt::register(registry);
    let http = HttpTransport::new(Arc::new(SystemClock)).with_signers(Arc::new(SigV4Signers::new(aws)));
    let lookup = LookupType::new(http.origins(), LambdaOrigins::new(aws), DynamoDbOrigins::new(aws));
    pontoon_aws::register(pontoon_processors::register(registry), aws).with_sender(http).with_processor(lookup)
}

/// A store type that is known by name alone, so that a config which asks for it is told why Lambda
/// cannot use it, and the functions need not link it.
struct LocalOnly(&'static str, Reach);

impl LocalOnly {
    fn refusal(&self) -> StoreError {
        StoreError::Broken(format!("a {} store cannot be used on Lambda", self.0))
    }
}

impl StoreType for LocalOnly {
    fn name(&self) -> &'static str {
        self.0
    }

    fn reach(&self) -> Reach {
        self.1
    }

    fn open_state(&self, _: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        Err(self.refusal())
    }

    fn open_outbox(&self, _: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        Err(self.refusal())
    }

    fn open_dead_letters(&self, _: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        Err(self.refusal())
    }
}
