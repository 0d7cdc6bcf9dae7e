//! What all of the stores' calls share: AWS's settings, the clients, a clock and a bound on sockets.

use std::sync::{Arc, OnceLock};

use aws_config::SdkConfig;
use pontoon_core::{Clock, Entropy};
use tokio::sync::Semaphore;

/// Each needs a socket, and Lambda allows 1,024 open files, of which sends may take half.
const MAX_CALLS_IN_FLIGHT: usize = 256;

pub(crate) struct Clients {
    pub config: Arc<SdkConfig>,
    dynamodb: OnceLock<aws_sdk_dynamodb::Client>,
    sqs: OnceLock<aws_sdk_sqs::Client>,
    pub clock: Arc<dyn Clock>,
    pub entropy: Entropy,
    pub calls: Semaphore,
}

impl Clients {
    pub fn new(config: &SdkConfig, clock: Arc<dyn Clock>) -> Self {
        let entropy = Entropy::from_os();
        Self {
            config: Arc::new(config.clone()),
            dynamodb: OnceLock::new(),
            sqs: OnceLock::new(),
            clock,
            entropy,
            calls: Semaphore::new(MAX_CALLS_IN_FLIGHT),
        }
    }

    pub fn dynamodb(&self) -> &aws_sdk_dynamodb::Client {
        self.dynamodb.get_or_init(|| aws_sdk_dynamodb::Client::new(&self.config))
    }

    pub fn sqs(&self) -> &aws_sdk_sqs::Client {
        self.sqs.get_or_init(|| aws_sdk_sqs::Client::new(&self.config))
    }
}
