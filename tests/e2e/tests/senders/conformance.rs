//! The rules that every sender keeps.

use std::collections::BTreeSet;
use std::time::Duration;

use aws_config::timeout::TimeoutConfig;
use pontoon_core::forwarding::HOPS_RESOURCE_PREFIX;
use pontoon_core::{Class, Reason, headers};
use pontoon_e2e::emulator::sdk_config;
use pontoon_e2e::wait::eventually;
use serde_json::json;
use tokio::net::TcpListener;

use crate::rig::{Dress, Kind, Rig, Senders, TRACE, message, order, sized, sort};
use crate::stand_in::{Received, Refusal, Trouble};

/// What a destination allows, and its own words for each kind of failure.
struct Contract {
    max_body_bytes: usize,
    batch: usize,
    throttled: Refusal,
    outage: Refusal,
    denied: Refusal,
    missing: Refusal,
    bad_message: Refusal,
}

fn contract(kind: Kind) -> Contract {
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
    };
    let [throttled, outage, denied, missing, bad_message] = refusals.map(|(status, code)| Refusal::new(status, code));
    Contract { max_body_bytes, batch, throttled, outage, denied, missing, bad_message }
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
    }
}

async fn a_body_arrives_byte_for_byte(kind: Kind) {
    let body = "{ \"n\": 12345678901234567890.10,\r\n\t\"text\": \"é🙂 <&+%20> \\u0000\" }";
    assert_eq!(Rig::new(kind).await.deliver(message(body)).await.body, body);
}

async fn a_preview_shows_the_body_and_sends_nothing(kind: Kind) {
    let rig = Rig::new(kind).await;
    assert_eq!(rig.sender.preview(&message(order(1))).unwrap()["body"], order(1));
    let world = rig.stand_in.world();
    assert!(world.sends.is_empty() && world.calls.is_empty());
}

async fn the_largest_body_is_delivered_and_one_byte_more_is_poison(kind: Kind) {
    let (rig, limit) = (Rig::new(kind).await, contract(kind).max_body_bytes);
    assert_eq!(rig.deliver(message(sized(1, limit))).await.body.len(), limit);
    assert_eq!(sort(&rig.fail(message(sized(2, limit + 1))).await), (Class::Poison, Reason::TOO_LARGE));
}

async fn messages_sent_together_fill_their_requests(kind: Kind) {
    let (rig, batch) = (Rig::new(kind).await, contract(kind).batch);
    rig.deliver_all((0..40).map(order).map(message)).await;
    assert_eq!(rig.request_sizes(), vec![batch; 40 / batch]);
}

async fn messages_of_mixed_sizes_arrive_once_within_every_limit(kind: Kind) {
    let (rig, limit) = (Rig::new(kind).await, contract(kind).max_body_bytes);
    let bodies: BTreeSet<_> = (0..24).map(|n| sized(n, [40, limit / 3, 900, limit / 9][n % 4])).collect();
    rig.deliver_all(bodies.iter().map(|body| message(body.clone()).headers(3))).await;
    let mut arrived: Vec<_> = rig.accepted().into_iter().map(|received| received.body).collect();
    arrived.sort();
    assert!(arrived.iter().eq(&bodies));
}

async fn only_a_refusal_that_blames_the_message_is_poison(kind: Kind) {
    let (rig, contract) = (Rig::new(kind).await, contract(kind));
    let cases = [
        (contract.throttled, Class::Retryable, Reason::THROTTLED),
        (contract.outage, Class::Retryable, Reason::UNAVAILABLE),
        (contract.denied, Class::Retryable, Reason::MISCONFIGURED),
        (contract.missing, Class::Retryable, Reason::MISCONFIGURED),
        (contract.bad_message, Class::Poison, Reason::REJECTED),
        (Refusal::new(599, "NeverSeenBefore"), Class::Retryable, Reason::UNAVAILABLE),
    ];
    for (refusal, class, reason) in cases {
        rig.trouble(order(1), Trouble::Call(refusal.clone()));
        let fault = rig.fail(message(order(1))).await;
        assert_eq!(sort(&fault), (class, reason), "{refusal:?} gave {fault}");
    }
}

async fn each_message_of_a_partly_failed_batch_gets_its_own_result(kind: Kind) {
    let (rig, contract) = (Rig::new(kind).await, contract(kind));
    rig.trouble(order(1), Trouble::Entry(contract.throttled));
    rig.trouble(order(2), Trouble::Entry(contract.bad_message));
    rig.trouble(order(4), Trouble::Entry(contract.outage));
    let results = rig.send_all((0..6).map(order).map(message)).await;
    let classes: Vec<_> = results.into_iter().map(|result| result.err().map(|fault| fault.class)).collect();
    assert_eq!(classes, [None, Some(Class::Retryable), Some(Class::Poison), None, Some(Class::Retryable), None]);
    assert_eq!(rig.accepted().len(), 3);
}

async fn a_message_that_gets_its_whole_request_refused_hurts_no_other(kind: Kind) {
    let rig = Rig::new(kind).await;
    rig.trouble(order(3), Trouble::Call(contract(kind).bad_message));
    let results = rig.send_all((0..5).map(order).map(message)).await;
    assert_eq!(results.iter().map(Result::is_ok).collect::<Vec<_>>(), [true, true, true, false, true]);
    assert_eq!(rig.accepted().len(), 4);
}

async fn a_connection_that_breaks_is_retryable(kind: Kind) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let senders = Senders::at(&format!("http://{}", listener.local_addr().unwrap())).await;
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let fault = senders.sender(kind, json!({})).await.send(message(order(1))).await.unwrap_err();
    assert_eq!(sort(&fault), (Class::Retryable, Reason::UNAVAILABLE), "{fault}");
}

async fn a_hung_send_can_be_given_up_and_holds_back_no_other(kind: Kind) {
    let rig = Rig::new(kind).await;
    rig.trouble(order(1), Trouble::Hang);
    let meanwhile = async {
        eventually("the hung request", async || rig.request_sizes().pop()).await;
        rig.deliver(message(order(2))).await
    };
    tokio::select! {
        result = rig.sender.send(message(order(1))) => panic!("an unanswered send ended in {result:?}"),
        received = meanwhile => assert_eq!(received.body, order(2)),
    }
    rig.stand_in.world().troubles.clear();
    assert_eq!(rig.deliver(message(order(1))).await.body, order(1));
}

async fn the_hop_count_the_id_and_the_trace_travel(kind: Kind) {
    let sent = message(order(1)).traced(TRACE);
    let received = Rig::new(kind).await.deliver(sent.clone()).await;
    assert_eq!(marks(kind, &received), [Some("3"), Some(&*sent.id), Some(TRACE)]);
}

async fn a_traceparent_travels(kind: Kind) {
    let traceparent = "00-5759e988bd862e3fe1be46a994272793-53995c3f42cd8ad8-01";
    let received = Rig::new(kind).await.deliver(message(order(1)).header("traceparent", traceparent)).await;
    match kind {
        Kind::EventBridge => assert_eq!(received.field("TraceHeader"), Some(TRACE)),
        _ => assert_eq!(received.header("traceparent"), Some(traceparent)),
    }
}

async fn a_malformed_trace_header_is_left_out_and_the_message_goes(kind: Kind) {
    let received = Rig::new(kind).await.deliver(message(order(1)).traced("Root=1-a\r\nx: y")).await;
    assert_eq!(marks(kind, &received)[2], None);
}

async fn a_retry_looks_exactly_like_the_first_try(kind: Kind) {
    let (rig, sent) = (Rig::new(kind).await, message(order(1)).headers(2));
    let first = rig.deliver(sent.clone()).await;
    rig.senders.clock.advance(Duration::from_secs(60));
    assert_eq!(rig.deliver(sent).await, first);
}

macro_rules! conformance {
    ($rules:tt for $($module:ident: $kind:ident),*) => { $(conformance!($module, $kind, $rules);)* };
    ($module:ident, $kind:ident, [$($rule:ident,)*]) => {
        mod $module {
            $(#[tokio::test] async fn $rule() { super::$rule(super::Kind::$kind).await })*
        }
    };
}

conformance!([
    a_body_arrives_byte_for_byte,
    a_preview_shows_the_body_and_sends_nothing,
    the_largest_body_is_delivered_and_one_byte_more_is_poison,
    messages_sent_together_fill_their_requests,
    messages_of_mixed_sizes_arrive_once_within_every_limit,
    only_a_refusal_that_blames_the_message_is_poison,
    each_message_of_a_partly_failed_batch_gets_its_own_result,
    a_message_that_gets_its_whole_request_refused_hurts_no_other,
    a_connection_that_breaks_is_retryable,
    a_hung_send_can_be_given_up_and_holds_back_no_other,
    the_hop_count_the_id_and_the_trace_travel,
    a_traceparent_travels,
    a_malformed_trace_header_is_left_out_and_the_message_goes,
    a_retry_looks_exactly_like_the_first_try,
] for sqs: Sqs, sns: Sns, eventbridge: EventBridge, mqtt: Mqtt, http: Http);

#[tokio::test]
async fn an_entry_that_a_200_leaves_out_is_not_delivered() {
    for kind in [Kind::Sqs, Kind::Sns, Kind::EventBridge] {
        let rig = Rig::new(kind).await;
        rig.trouble(order(0), Trouble::LeaveOut);
        let results = rig.send_all((0..3).map(order).map(message)).await;
        assert_eq!(results[0].as_ref().map_err(|fault| fault.class), Err(Class::Retryable), "{kind:?}");
    }
}

#[tokio::test]
async fn an_aws_call_that_outlasts_its_own_timeout_is_retryable() {
    // It never accepts, so no call can be answered however slow the machine is.
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let timeouts = TimeoutConfig::builder().operation_timeout(Duration::from_millis(50)).build();
    let senders = Senders::with(&url, sdk_config(&url).await.into_builder().timeout_config(timeouts).build());
    for kind in [Kind::Sqs, Kind::Sns, Kind::EventBridge, Kind::Mqtt] {
        let fault = senders.sender(kind, json!({})).await.send(message(order(1))).await.unwrap_err();
        assert_eq!(sort(&fault), (Class::Retryable, Reason::TIMED_OUT), "{kind:?}");
    }
}
