//! Real senders, wired to a stand-in.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use bytes::Bytes;
use futures::future::{BoxFuture, join_all};
use pontoon_aws::{
    Aws, AwsResources, EventBridgeTransport, FirehoseTransport, KinesisTransport, LambdaTransport, MqttTransport,
    S3Transport, SigV4Signers, SnsTransport, SqsTransport, StepFunctionsTransport,
};
use pontoon_core::digest::digest;
use pontoon_core::expr::Template;
use pontoon_core::extension::{SenderType, Setup, SetupError};
use pontoon_core::port::config::Resources;
use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::route::Stack;
use pontoon_core::time::SystemClock;
use pontoon_core::{Class, Clock, Envelope, Fault, Header, Reason, Timestamp, headers};
use pontoon_e2e::emulator::sdk_config;
use pontoon_http::HttpTransport;
use serde_json::{Value, json};

use crate::stand_in::{Received, Refusal, StandIn, Trouble};

pub const CONFIG_PATH: &str = "/pontoon/test";
pub const TOPIC_ARN: &str = "arn:aws:sns:us-east-1:000000000000:orders";
pub const MACHINE_ARN: &str = "arn:aws:states:us-east-1:000000000000:stateMachine:orders";
pub const TRACE: &str = "Root=1-5759e988-bd862e3fe1be46a994272793;Parent=53995c3f42cd8ad8;Sampled=1";
pub const START: Timestamp = Timestamp::from_millis(1_614_265_330_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Sqs,
    Sns,
    EventBridge,
    Mqtt,
    Http,
    Lambda,
    StepFunctions,
    Kinesis,
    Firehose,
    S3,
}

/// Moves only when told to.
pub struct ManualClock(AtomicU64);

impl ManualClock {
    pub fn advance(&self, by: Duration) {
        self.0.store((self.now() + by).as_millis(), Ordering::SeqCst);
    }
}

impl Clock for ManualClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millis(self.0.load(Ordering::SeqCst))
    }

    fn sleep(&self, duration: Duration) -> BoxFuture<'static, ()> {
        SystemClock.sleep(duration)
    }
}

/// Builds senders whose calls all go to one endpoint.
pub struct Senders {
    pub aws: Aws,
    pub clock: Arc<ManualClock>,
    pub resources: Arc<dyn Resources>,
    /// Whether the senders are told that they have a rate limit.
    pub is_paced: bool,
    url: String,
}

impl Senders {
    pub async fn at(url: &str) -> Self {
        Self::with(url, sdk_config(url).await)
    }

    /// The SDK's own retries are off, so that a test sees each answer once.
    pub fn with(url: &str, config: SdkConfig) -> Self {
        let clock = Arc::new(ManualClock(START.as_millis().into()));
        let aws =
            Aws::new(config.into_builder().retry_config(RetryConfig::disabled()).build()).with_clock(clock.clone());
        let resources = Arc::new(AwsResources::new(&aws, CONFIG_PATH, clock.clone()));
        Self { aws, clock, resources, is_paced: false, url: url.into() }
    }

    pub async fn sender(&self, kind: Kind, options: Value) -> Arc<dyn Sender> {
        self.try_sender(kind, options).await.expect("the options are valid")
    }

    /// `options` are laid over the least that the kind needs.
    pub async fn try_sender(&self, kind: Kind, options: Value) -> Result<Arc<dyn Sender>, SetupError> {
        match kind {
            Kind::Sqs => self.build(SqsTransport::new(&self.aws), json!({ "queue_name": "orders" }), options).await,
            Kind::Sns => self.build(SnsTransport::new(&self.aws), json!({ "topic_arn": TOPIC_ARN }), options).await,
            Kind::EventBridge => {
                let least = json!({ "source": "shop", "detail_type": "order" });
                self.build(EventBridgeTransport::new(&self.aws), least, options).await
            }
            Kind::Mqtt => {
                self.build(MqttTransport::new(&self.aws), json!({ "default_topic": "orders" }), options).await
            }
            Kind::Http => {
                let least = json!({ "url": format!("{}/hook", self.url) });
                self.build(self.http(), least, options).await
            }
            Kind::Lambda => self.build(LambdaTransport::new(&self.aws), json!({ "function_name": "f" }), options).await,
            Kind::StepFunctions => {
                let least = json!({ "state_machine_arn": MACHINE_ARN });
                self.build(StepFunctionsTransport::new(&self.aws), least, options).await
            }
            Kind::Kinesis => {
                self.build(KinesisTransport::new(&self.aws), json!({ "stream_name": "orders" }), options).await
            }
            Kind::Firehose => {
                self.build(FirehoseTransport::new(&self.aws), json!({ "delivery_stream_name": "orders" }), options)
                    .await
            }
            Kind::S3 => self.build(S3Transport::new(&self.aws), json!({ "bucket": "lake" }), options).await,
        }
    }

    pub fn http(&self) -> HttpTransport {
        HttpTransport::new(self.clock.clone()).with_signers(Arc::new(SigV4Signers::new(&self.aws)))
    }

    async fn build(
        &self,
        transport: impl SenderType,
        mut all: Value,
        options: Value,
    ) -> Result<Arc<dyn Sender>, SetupError> {
        for (key, value) in options.as_object().expect("options are a map") {
            all[key] = value.clone();
        }
        let options = serde_json::from_value(all).map_err(|error| SetupError::invalid("", error))?;
        let stack = Stack::offline();
        let mut setup = Setup::new("out", &stack, &self.resources);
        setup.is_paced = self.is_paced;
        transport.build(options, setup).await
    }

    /// The option that `options` are refused for.
    pub async fn refused_option(&self, kind: Kind, options: Value) -> String {
        match self.try_sender(kind, options.clone()).await {
            Err(SetupError::Invalid { option, .. }) => option,
            _ => panic!("{options} was not refused"),
        }
    }
}

/// One sender and its destination.
pub struct Rig {
    pub stand_in: StandIn,
    pub senders: Senders,
    pub sender: Arc<dyn Sender>,
}

impl Rig {
    pub async fn new(kind: Kind) -> Self {
        Self::with(kind, json!({})).await
    }

    pub async fn with(kind: Kind, options: Value) -> Self {
        let stand_in = StandIn::start().await;
        let senders = Senders::at(&stand_in.url).await;
        Self { sender: senders.sender(kind, options).await, stand_in, senders }
    }

    pub fn trouble(&self, body: impl Into<Bytes>, trouble: Trouble) {
        self.stand_in.world().troubles.insert(body.into(), trouble);
    }

    /// Sets the answer to the next call that carries no message.
    pub fn reply(&self, reply: Result<Value, Refusal>) {
        self.stand_in.world().replies.push_back(reply);
    }

    pub async fn send_all(&self, messages: impl IntoIterator<Item = Outgoing>) -> Vec<Result<(), Fault>> {
        join_all(messages.into_iter().map(|message| self.sender.send(message))).await
    }

    pub async fn deliver_all(&self, messages: impl IntoIterator<Item = Outgoing>) {
        self.send_all(messages).await.into_iter().for_each(|result| result.expect("it is delivered"));
    }

    pub async fn deliver(&self, message: Outgoing) -> Received {
        let before = self.accepted().len();
        self.deliver_all([message]).await;
        self.accepted().into_iter().nth(before).expect("the destination has it")
    }

    pub async fn fail(&self, message: Outgoing) -> Fault {
        self.sender.send(message).await.expect_err("the send fails")
    }

    /// Asserts that `message` is poison, that a preview says the same, and that nothing is sent.
    pub async fn assert_poison(&self, message: Outgoing, reason: Reason) {
        let before = self.request_sizes().len();
        let previewed = self.sender.preview(&message).err();
        let fault = self.fail(message).await;
        assert_eq!(sort(&fault), (Class::Poison, reason), "{fault}");
        assert_eq!(previewed, Some(fault));
        assert_eq!(self.request_sizes().len(), before, "it was sent all the same");
    }

    pub fn accepted(&self) -> Vec<Received> {
        self.stand_in.world().accepted.clone()
    }

    /// How many messages each request held, largest first.
    pub fn request_sizes(&self) -> Vec<usize> {
        let mut sizes: Vec<_> = self.stand_in.world().sends.iter().map(Vec::len).collect();
        sizes.sort_by(|a, b| b.cmp(a));
        sizes
    }
}

pub fn sort(fault: &Fault) -> (Class, Reason) {
    (fault.class, fault.reason.clone())
}

/// A message as the engine hands it to a sender, on its third hop.
pub fn message(body: impl Into<Bytes>) -> Outgoing {
    let body = body.into();
    let id = digest([&body]);
    let envelope = Envelope::new(format!("source-{id}"), body, START)
        .with_header(headers::HOPS, Header::number(3))
        .with_header(headers::DELIVERY_ID, Header::text(&id));
    Outgoing::new(id, None, envelope)
}

/// A JSON object of exactly `bytes`, which differs for each `number`.
pub fn sized(number: usize, bytes: usize) -> String {
    let start = format!(r#"{{"n":{number},"pad":""#);
    format!("{start}{}\"}}", "x".repeat(bytes - start.len() - 2))
}

pub fn order(number: usize) -> String {
    sized(number, 32)
}

/// Changes to a [`message`].
pub trait Dress: Sized {
    fn edit(self, edit: impl FnOnce(&mut Envelope)) -> Self;

    fn to(self, address: &str) -> Self;

    fn typed(self, name: &str, header: Header) -> Self {
        self.edit(|envelope| drop(envelope.headers.insert(name.into(), header)))
    }

    fn header(self, name: &str, value: &str) -> Self {
        self.typed(name, Header::text(value))
    }

    /// Adds `count` headers, named `h0` and on.
    fn headers(self, count: usize) -> Self {
        (0..count).fold(self, |message, number| message.header(&format!("h{number}"), "v"))
    }

    fn traced(self, header: &str) -> Self {
        self.edit(|envelope| envelope.trace_header = Some(header.into()))
    }

    fn about(self, subject: &str) -> Self {
        self.edit(|envelope| envelope.subject = Some(subject.into()))
    }
}

impl Dress for Outgoing {
    fn edit(mut self, edit: impl FnOnce(&mut Envelope)) -> Self {
        edit(&mut self.envelope);
        self
    }

    fn to(mut self, address: &str) -> Self {
        self.address = Some(template(address).address(&self.envelope).expect("the values are legal"));
        self
    }
}

pub fn template(text: &str) -> Template {
    text.parse().expect("a template")
}
