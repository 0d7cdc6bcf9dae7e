//! A command line whose `enrich` needs things from the account, for the tests of `attach` and `doctor`. It takes a
//! built-in name so that the stock functions accept the same routes.

use std::sync::Arc;

use pontoon::{
    Envelope, Fault, Grant, Next, Outcome, Presence, Processor, ProcessorType, Setup, SetupError, Stack, async_trait,
};

struct Needy(Vec<Grant>);

#[async_trait]
impl ProcessorType for Needy {
    type Options = serde_json::Value;

    fn name(&self) -> &'static str {
        "enrich"
    }

    async fn build(&self, _: Self::Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let Stack { region, account, .. } = setup.stack;
        let own_kind = Grant::new(format!("arn:aws:kms:{region}:{account}:key/customers"), ["kms:Decrypt"]);
        let known_kind = Grant::new(format!("arn:aws:sns:{region}:{account}:absent"), ["sns:Publish"]);
        Ok(Arc::new(Self(vec![own_kind, known_kind])))
    }

    async fn probe(&self, resource: &Grant, _: &Stack) -> Option<Presence> {
        let (problem, fix) = ("the key is disabled".into(), "enable it".into());
        resource.arn.contains(":kms:").then_some(Presence::Faulty { check: "key_disabled", problem, fix })
    }
}

#[async_trait]
impl Processor for Needy {
    fn name(&self) -> &str {
        "needy"
    }

    async fn process(&self, envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        next.run(envelope).await
    }

    fn grants(&self) -> Vec<Grant> {
        self.0.clone()
    }
}

fn main() -> std::process::ExitCode {
    pontoon::cli(|registry| registry.with_processor(Needy(Vec::new())))
}
