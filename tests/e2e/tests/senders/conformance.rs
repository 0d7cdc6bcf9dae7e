//! Each built-in sender, against the test kit's rules for senders.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_config::timeout::TimeoutConfig;
use futures::FutureExt;
use pontoon_core::forwarding::HOPS_RESOURCE_PREFIX;
use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::{Class, Fault, Reason, headers};
use pontoon_e2e::emulator::sdk_config;
use pontoon_testkit::conformance::sender::{self as suite, Accepted, Contract};
use serde_json::json;
use tokio::net::TcpListener;

use crate::rig::{Kind, Rig, Senders, message, order, sort};
use crate::stand_in::{Received, Refusal, Trouble};

/// What a destination allows, and its own words for being throttled, an outage, a denial, a missing destination and a
/// bad message.
fn contract(kind: Kind) -> (Contract, [(u16, &'static str); 5]) {
    let (max_body_bytes, batch, refusals) = match kind {
        Kind::Sqs => (
            1 << 20,
            10,
            [
                (400, "RequestThrottled"),
                (500, "InternalError"),
                (403, "AccessDenied"),
                (400, "QueueDoesNotExist"),
                (400, "InvalidParameterValue"),
            ],
        ),
        Kind::Sns => (
            256 << 10,
            10,
            [
                (400, "Throttled"),
                (500, "InternalError"),
                (403, "AuthorizationError"),
                (404, "NotFound"),
                (400, "InvalidParameter"),
            ],
        ),
        Kind::EventBridge => (
            (1 << 20) - 1 - "shoporder".len(),
            10,
            [
                (400, "ThrottlingException"),
                (500, "InternalFailure"),
                (400, "AccessDeniedException"),
                (400, "ResourceNotFoundException"),
                (400, "InvalidArgument"),
            ],
        ),
        Kind::Mqtt => (
            128 << 10,
            1,
            [
                (429, "ThrottlingException"),
                (500, "InternalFailureException"),
                (401, "UnauthorizedException"),
                (405, "MethodNotAllowedException"),
                (400, "InvalidRequestException"),
            ],
        ),
        Kind::Http => (1 << 20, 1, [(429, ""), (503, ""), (403, ""), (404, ""), (422, "")]),
        Kind::Lambda => (
            6 << 20,
            1,
            [
                (429, "TooManyRequestsException"),
                (500, "ServiceException"),
                (403, "AccessDeniedException"),
                (404, "ResourceNotFoundException"),
                (400, "InvalidRequestContentException"),
            ],
        ),
        Kind::StepFunctions => (
            256 << 10,
            1,
            [
                (400, "ExecutionLimitExceeded"),
                (500, "InternalFailure"),
                (400, "AccessDeniedException"),
                (400, "StateMachineDoesNotExist"),
                (400, "InvalidExecutionInput"),
            ],
        ),
        Kind::Kinesis => (
            (1 << 20) - message("").envelope.id.len(),
            500,
            [
                (400, "ProvisionedThroughputExceededException"),
                (500, "InternalFailure"),
                (400, "AccessDeniedException"),
                (400, "ResourceNotFoundException"),
                (400, "InvalidArgumentException"),
            ],
        ),
        Kind::Firehose => (
            1000 * 1024 - "\n".len(),
            500,
            [
                (500, "ServiceUnavailableException"),
                (500, "InternalFailure"),
                (400, "AccessDeniedException"),
                (400, "ResourceNotFoundException"),
                (400, "InvalidArgumentException"),
            ],
        ),
        Kind::S3 => (
            16 << 20,
            1000,
            [
                (503, "SlowDown"),
                (500, "InternalError"),
                (403, "AccessDenied"),
                (404, "NoSuchBucket"),
                (400, "InvalidRequest"),
            ],
        ),
    };
    let mut contract = Contract::new(max_body_bytes);
    (contract.batch, contract.stores_requests_whole) = (batch, kind == Kind::S3);
    contract.carries_headers = !matches!(kind, Kind::StepFunctions | Kind::Kinesis | Kind::Firehose);
    (contract, refusals)
}

/// The hop count, the delivery id and the X-Ray header, wherever the transport carries them.
fn marks(kind: Kind, received: &Received) -> [Option<&str>; 3] {
    let resource = |prefix| received.field("Resources")?.split(' ').find_map(|resource| resource.strip_prefix(prefix));
    let (hops, id) = (received.header(headers::HOPS), received.header(headers::DELIVERY_ID));
    match kind {
        Kind::Sqs | Kind::Sns => [hops, id, received.field("TraceHeader")],
        Kind::EventBridge => {
            [resource(HOPS_RESOURCE_PREFIX), resource("arn:pontoon:bridge:::id/"), received.field("TraceHeader")]
        }
        Kind::Mqtt => [hops, id, received.header("AWSTraceHeader")],
        Kind::Http => [hops, received.header("idempotency-key"), received.header("x-amzn-trace-id")],
        Kind::S3 => [hops, received.field("delivery_id"), received.field("trace_header")],
        Kind::Lambda | Kind::StepFunctions | Kind::Kinesis | Kind::Firehose => {
            [hops, id, received.field("TraceHeader")]
        }
    }
}

struct Destination(Kind, Rig);

impl Destination {
    fn words(&self, refusal: suite::Refusal) -> Refusal {
        let [throttled, outage, denied, missing, bad_message] = contract(self.0).1;
        let (status, code) = match refusal {
            suite::Refusal::Throttled => throttled,
            suite::Refusal::Outage => outage,
            suite::Refusal::Denied => denied,
            suite::Refusal::Missing => missing,
            suite::Refusal::BadMessage => bad_message,
            _ => (599, "NeverSeenBefore"),
        };
        Refusal::new(status, code).saying(if refusal == suite::Refusal::Throttled { "Slow down." } else { "refused" })
    }
}

impl suite::StandIn for Destination {
    fn sender(&self) -> Arc<dyn Sender> {
        self.1.sender.clone()
    }

    fn accepted(&self) -> Vec<Accepted> {
        let read = |received: Received| {
            let mut accepted = Accepted::new(received.body.clone());
            [accepted.hops, accepted.delivery_id, accepted.trace_header] =
                marks(self.0, &received).map(|mark| mark.map(String::from));
            accepted.traceparent = received.header("traceparent").map(String::from);
            accepted.rest = format!("{:?}", (&received.target, &received.headers, &received.fields));
            accepted
        };
        self.1.accepted().into_iter().map(read).collect()
    }

    fn requests(&self) -> Vec<usize> {
        self.1.request_sizes()
    }

    fn trouble(&self, body: &str, trouble: Option<suite::Trouble>) {
        let trouble = match trouble {
            None => return drop(self.1.stand_in.world().troubles.remove(body.as_bytes())),
            Some(suite::Trouble::Refuse(refusal)) => Trouble::Call(self.words(refusal)),
            Some(suite::Trouble::RefuseEntry(refusal)) => Trouble::Entry(self.words(refusal)),
            Some(suite::Trouble::LeaveOut) => Trouble::LeaveOut,
            Some(suite::Trouble::Disconnect) => Trouble::Disconnect,
            Some(suite::Trouble::Hang) => Trouble::Hang,
            Some(other) => panic!("the stand-in cannot play {other:?}"),
        };
        self.1.trouble(body.to_owned(), trouble);
    }

    fn advance(&self, by: Duration) {
        self.1.senders.clock.advance(by);
    }
}

async fn conforms(kind: Kind) {
    suite::check(contract(kind).0, async || Destination(kind, Rig::new(kind).await)).await;
}

#[tokio::test]
async fn the_sqs_sender_keeps_every_rule() {
    conforms(Kind::Sqs).await;
}

#[tokio::test]
async fn the_sns_sender_keeps_every_rule() {
    conforms(Kind::Sns).await;
}

#[tokio::test]
async fn the_eventbridge_sender_keeps_every_rule() {
    conforms(Kind::EventBridge).await;
}

#[tokio::test]
async fn the_mqtt_sender_keeps_every_rule() {
    conforms(Kind::Mqtt).await;
}

#[tokio::test]
async fn the_http_sender_keeps_every_rule() {
    conforms(Kind::Http).await;
}

#[tokio::test]
async fn the_lambda_sender_keeps_every_rule() {
    conforms(Kind::Lambda).await;
}

#[tokio::test]
async fn the_step_functions_sender_keeps_every_rule() {
    conforms(Kind::StepFunctions).await;
}

#[tokio::test]
async fn the_kinesis_sender_keeps_every_rule() {
    conforms(Kind::Kinesis).await;
}

#[tokio::test]
async fn the_firehose_sender_keeps_every_rule() {
    conforms(Kind::Firehose).await;
}

#[tokio::test]
async fn the_s3_sender_keeps_every_rule() {
    conforms(Kind::S3).await;
}

/// Says that all is well, whatever the destination answered.
struct Careless(Arc<dyn Sender>);

#[async_trait]
impl Sender for Careless {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.0.send(outgoing).await.or(Ok(()))
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<serde_json::Value, Fault> {
        self.0.preview(outgoing)
    }
}

#[tokio::test]
async fn the_suite_names_the_rules_that_a_careless_sender_breaks() {
    let start = async || {
        let rig = Rig::new(Kind::Sqs).await;
        Destination(Kind::Sqs, Rig { sender: Arc::new(Careless(rig.sender)), ..rig })
    };
    let checked = std::panic::AssertUnwindSafe(suite::check(contract(Kind::Sqs).0, start)).catch_unwind().await;
    let report = checked.unwrap_err().downcast::<String>().unwrap();
    assert!(report.contains("breaks 6 of 16 rules") && report.contains("a_connection_that_breaks"), "{report}");
}

#[tokio::test]
async fn an_aws_call_that_outlasts_its_own_timeout_is_retryable() {
    // It never accepts, so no call can be answered however slow the machine is.
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let timeouts = TimeoutConfig::builder().operation_timeout(Duration::from_millis(50)).build();
    let senders = Senders::with(&url, sdk_config(&url).await.into_builder().timeout_config(timeouts).build());
    for kind in [
        Kind::Sqs,
        Kind::Sns,
        Kind::EventBridge,
        Kind::Mqtt,
        Kind::StepFunctions,
        Kind::Kinesis,
        Kind::Firehose,
        Kind::S3,
    ] {
        let fault = senders.sender(kind, json!({})).await.send(message(order(1))).await.unwrap_err();
        assert_eq!(sort(&fault), (Class::Retryable, Reason::TIMED_OUT), "{kind:?}");
    }
}
