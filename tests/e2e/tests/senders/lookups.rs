//! The `lookup` processor on its real origins.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use parking_lot::Mutex;
use pontoon_aws::{DynamoDbOrigins, LambdaOrigins};
use pontoon_core::chain::Dispatch;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::pool::Pool;
use pontoon_core::port::sender::Outgoing;
use pontoon_core::port::state::State;
use pontoon_core::route::Stack;
use pontoon_core::time::SystemClock;
use pontoon_core::{Class, Clock, Context, Entropy, Envelope, Fault, Next, Outcome, Processor, Reason};
use pontoon_e2e::Webhook;
use pontoon_e2e::partner::Partner;
use pontoon_local::MemoryState;
use pontoon_processors::LookupType;
use serde_json::{Value, json};

use crate::http_auth::{oauth2, rig_with};
use crate::rig::{Dress, Kind, Rig, message, sort};
use crate::stand_in::Refusal;

/// The end of a chain, which keeps the body that reaches it.
#[derive(Default)]
struct End(Mutex<String>);

#[async_trait]
impl Dispatch for End {
    async fn dispatch(&self, envelope: Envelope, _: Option<&str>) -> Result<Outcome, Fault> {
        *self.0.lock() = String::from_utf8_lossy(&envelope.body).into();
        Ok(Outcome::Delivered)
    }
}

struct Lookup {
    chain: [Arc<dyn Processor>; 1],
    requests: Option<Pool>,
}

impl Lookup {
    async fn try_new(Rig { senders, .. }: &Rig, mut options: Value) -> Result<Self, SetupError> {
        options.as_object_mut().unwrap().entry("target").or_insert("t".into());
        let kind = LookupType::new(
            senders.http().origins(),
            LambdaOrigins::new(&senders.aws),
            DynamoDbOrigins::new(&senders.aws),
        );
        let built = kind
            .build(serde_json::from_value(options).unwrap(), Setup::new("p", &Stack::offline(), &senders.resources))
            .await?;
        Ok(Self { chain: [built], requests: None })
    }

    async fn new(rig: &Rig, options: Value) -> Self {
        Self::try_new(rig, options).await.unwrap()
    }

    async fn pass(&self, message: Outgoing) -> Result<String, Fault> {
        let (state, end) = (
            State::new(Arc::new(MemoryState::new(Arc::new(SystemClock))), Arc::new(Entropy::seeded(0))),
            End::default(),
        );
        let mut context = Context::new("r", SystemClock.now() + Duration::from_secs(600), &state, &SystemClock);
        context.requests = self.requests.as_ref();
        Next::new(&self.chain, &end, context).run(message.envelope).await?;
        Ok(end.0.into_inner())
    }

    async fn fail(&self, body: &'static str) -> (Class, Reason) {
        sort(&self.pass(message(body)).await.unwrap_err())
    }
}

#[tokio::test]
async fn an_endpoint_is_asked_once_for_a_key_and_a_message_cannot_leave_its_place_in_the_path() {
    let (partner, rig) = (Partner::start().await, rig_with(json!({})).await);
    let http = json!({ "url": partner.url, "address": "customers/{$.c}", "auth": oauth2(&partner) });
    let lookup = Lookup::new(&rig, json!({ "http": http })).await;
    let passed =
        join_all((0..20).map(|n| lookup.pass(message(r#"{"c":7}"#).header("x-bridge.tenant-id", &n.to_string()))))
            .await;
    assert_eq!(passed, vec![Ok(r#"{"c":7,"t":{"id":"7","name":"Customer 7","tier":"gold"}}"#.into()); 20]);
    assert_eq!(lookup.fail(r#"{"c":0}"#).await, (Class::InvalidForState, Reason::NOT_FOUND));
    for body in [r#"{"c":"../token"}"#, r#"{"c":".."}"#] {
        assert_eq!(lookup.fail(body).await, (Class::Poison, Reason::INVALID_ADDRESS));
    }
    lookup.pass(message(r#"{"c":"@evil.example?a=b"}"#)).await.unwrap();

    let requests = partner.books().requests.clone();
    let targets = Vec::from_iter(requests.iter().map(|request| &request.target));
    assert_eq!(targets, ["/customers/7", "/customers/0", "/customers/%40evil.example%3Fa%3Db"]);
    let mut names = Vec::from_iter(requests[0].headers.keys().map(|name| name.as_str()));
    names.sort();
    assert_eq!(names, ["accept", "authorization", "host", "user-agent"]);
    assert_eq!(lookup.chain[0].secrets(), ["s"]);
}

#[tokio::test]
async fn messages_share_a_call_only_if_all_that_it_carries_is_the_same() {
    let (partner, rig) = (Partner::start().await, rig_with(json!({})).await);
    let http = json!({ "url": partner.url, "method": "post", "auth": oauth2(&partner), "forward_headers": ["tenant"] });
    let lookup = Lookup::new(&rig, json!({ "http": http, "cache_for": "1h", "target": "$" })).await;
    for (body, tenant, calls) in [("1", "a", 1), ("1", "a", 1), ("1", "b", 2), ("2", "a", 3)] {
        let answer = lookup.pass(message(body).header("tenant", tenant)).await.unwrap();
        assert!(answer.contains(&format!(r#""body":"{body}""#)), "{answer}");
        assert_eq!(partner.statuses().len(), calls);
    }
}

#[tokio::test]
async fn an_endpoints_refusals_are_classified_as_a_sends_are() {
    let rig = Rig::new(Kind::Http).await;
    let hook =
        Webhook::start(|call| call.path[1..].parse().map_or((200, Webhook::HELD), |status| (status, Duration::ZERO)))
            .await;
    let options = json!({ "http": { "url": hook.url, "address": "{$}", "retry_on": [410] }, "timeout": "2s" });
    let lookup = Lookup::new(&rig, options).await;
    for (status, class, reason) in [
        ("204", Class::InvalidForState, Reason::NOT_FOUND),
        ("302", Class::Retryable, Reason::MISCONFIGURED),
        ("400", Class::Poison, Reason::REJECTED),
        ("403", Class::Retryable, Reason::MISCONFIGURED),
        ("410", Class::Retryable, Reason::REJECTED),
        ("429", Class::Retryable, Reason::THROTTLED),
        ("503", Class::Retryable, Reason::UNAVAILABLE),
        ("\"hang\"", Class::Retryable, Reason::TIMED_OUT),
    ] {
        assert_eq!(lookup.fail(status).await, (class, reason), "{status}");
    }
}

#[tokio::test]
async fn calls_wait_for_the_processs_sockets() {
    let (rig, hook) = (Rig::new(Kind::Http).await, Webhook::start(|_| (200, Webhook::HELD)).await);
    let options = json!({ "http": { "url": hook.url, "address": "{$}" }, "on_missing": "skip", "timeout": "1m" });
    let requests = Some(Pool::new(3 * pontoon_core::pool::request_size(0), 0, Arc::new(SystemClock)));
    let lookup = Lookup { requests, ..Lookup::new(&rig, options).await };
    let answer_in_threes = async {
        for count in [3, 6] {
            hook.await_calls(count).await;
            assert_eq!(hook.calls().len(), count);
            hook.release();
        }
    };
    let (passed, ()) = tokio::join!(join_all((0..6).map(|n| lookup.pass(message(n.to_string())))), answer_in_threes);
    assert!(passed.iter().all(Result::is_ok), "{passed:?}");
}

#[tokio::test]
async fn a_function_is_a_step_or_is_asked_for_a_key() {
    let rig = Rig::new(Kind::Lambda).await;
    let keyed =
        Lookup::new(&rig, json!({ "lambda": { "function_name": "f", "payload": "{ id: .c | values }" } })).await;
    assert_eq!(keyed.pass(message(r#"{"c":1.10}"#)).await.unwrap(), r#"{"c":1.10,"t":{"id":1.10}}"#);
    assert_eq!(keyed.fail("{}").await, (Class::Poison, Reason::MISSING_KEY));

    let step = Lookup::new(&rig, json!({ "lambda": { "function_name": "f" }, "target": "$" })).await;
    rig.stand_in.world().function_result = Some(Ok(json!([1])));
    assert_eq!(step.pass(message("{}")).await.unwrap(), "[1]");
    assert_eq!(step.fail("text").await.0, Class::Poison);
    for (result, expected) in [
        (Ok(json!(null)), (Class::InvalidForState, Reason::NOT_FOUND)),
        (Err(json!({ "errorType": "PoisonMessage" })), (Class::Poison, Reason::REJECTED)),
        (Err(json!({ "errorType": "TypeError" })), (Class::Retryable, Reason::FUNCTION_FAILED)),
    ] {
        rig.stand_in.world().function_result = Some(result);
        assert_eq!(step.fail("{}").await, expected);
    }
}

fn described(key: &str, kind: &str) -> Result<Value, Refusal> {
    let definitions = [json!({ "AttributeName": key, "AttributeType": kind }), json!({ "AttributeName": "indexed" })];
    Ok(json!({ "Table": { "KeySchema": [{ "AttributeName": key }], "AttributeDefinitions": definitions } }))
}

#[tokio::test]
async fn an_item_comes_as_plain_json_and_its_key_takes_the_tables_type() {
    let rig = Rig::new(Kind::Sqs).await;
    let options = json!({ "dynamodb": { "table_name": "customers", "key": { "id": "{$.c}" } }, "target": "$" });
    let lookup = Lookup::new(&rig, options.clone()).await;
    let item = json!({
        "a": { "N": "12345678901234567890.10" }, "b": { "B": "/w==" }, "c": { "NULL": true }, "d": { "NS": ["1", "-2E-5"] },
        "e": { "L": [{ "BOOL": false }, { "M": { "S": { "SS": ["é"] } } }] },
    });
    for reply in [
        described("id", "N"),
        Ok(json!({ "Item": item })),
        Ok(json!({})),
        Err(Refusal::new(400, "ValidationException")),
        Err(Refusal::new(400, "ValidationException").saying("The provided key element does not match the schema")),
    ] {
        rig.reply(reply);
    }
    let plain = r#"{"a":12345678901234567890.10,"b":"/w==","c":null,"d":[1,-2E-5],"e":[false,{"S":["é"]}]}"#;
    assert_eq!(lookup.pass(message(r#"{"c":"7"}"#)).await.unwrap(), plain);
    assert_eq!(rig.stand_in.world().calls[1].1["Key"], json!({ "id": { "N": "7" } }));
    assert_eq!(lookup.fail(r#"{"c":8}"#).await, (Class::InvalidForState, Reason::NOT_FOUND));
    assert_eq!(lookup.fail(r#"{"c":"x"}"#).await, (Class::Poison, Reason::REJECTED));
    assert_eq!(lookup.fail(r#"{"c":9}"#).await, (Class::Retryable, Reason::MISCONFIGURED));

    rig.reply(described("customer_id", "S"));
    let fault = Lookup::new(&rig, options).await.pass(message(r#"{"c":7}"#)).await.unwrap_err();
    assert!(fault.reason == Reason::MISCONFIGURED && fault.detail.contains("`customer_id`"), "{fault}");
}

#[tokio::test]
async fn no_field_can_choose_the_host_the_function_or_the_table() {
    let rig = Rig::new(Kind::Http).await;
    for (options, expected) in [
        (json!({ "http": { "url": "https://{$.host}/a" } }), "http.url"),
        (json!({ "http": { "url": "https://a.example", "address": "https://{$.host}" } }), "http.address"),
        (json!({ "lambda": { "function_name": "{$.f}" } }), "lambda.function_name"),
        (json!({ "dynamodb": { "table_name": "{$.t}", "key": { "id": "1" } } }), "dynamodb.table_name"),
    ] {
        let Err(SetupError::Invalid { option, .. }) = Lookup::try_new(&rig, options).await else {
            panic!("{expected}")
        };
        assert_eq!(option, expected);
    }
}
