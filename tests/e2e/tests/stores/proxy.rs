//! Stands between the SDK and the emulator. It keeps every call, and does to chosen ones what AWS
//! does and the emulator never will.

use std::collections::{BTreeMap, VecDeque};
use std::pin::pin;
use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::future::{Either, select};
use parking_lot::Mutex;
use pontoon_e2e::http::{Upstream, listen};
use serde_json::{Value, json};
use tokio::sync::oneshot;

/// What becomes of one request.
#[derive(Debug)]
pub enum Trouble {
    None,
    /// Refused with this status and error code.
    Refuse(u16, &'static str),
    /// A transaction is cancelled with these reasons.
    Cancel(&'static [&'static str]),
    /// It takes effect, and the answer is a 500, which the SDK retries.
    LoseReply,
    Hang,
    /// A batch handles its first item and returns the rest as unprocessed.
    Unprocessed,
    /// A query returns nothing, with more to come.
    EmptyPage,
    /// A query returns one item.
    ShortPage,
    /// It says that it has arrived, and waits to be let through.
    Stall(oneshot::Sender<()>, oneshot::Receiver<()>),
}

/// A request that reached the emulator. S3's bodies are left out.
pub struct Call {
    pub operation: String,
    pub request: Value,
    pub reply: Value,
    pub succeeded: bool,
}

pub struct Proxy {
    upstream: Upstream,
    plan: Mutex<BTreeMap<String, VecDeque<Trouble>>>,
    pub calls: Mutex<Vec<Call>>,
}

impl Proxy {
    /// Returns its URL too.
    pub async fn before(upstream: String) -> (Arc<Self>, String) {
        let proxy =
            Arc::new(Self { upstream: Upstream::new(upstream), plan: Mutex::default(), calls: Mutex::default() });
        (proxy.clone(), listen(axum::Router::new().fallback(serve).with_state(proxy)).await)
    }

    /// Gives the next requests of `operation` these troubles, one each.
    pub fn plan(&self, operation: &str, troubles: impl IntoIterator<Item = Trouble>) {
        self.plan.lock().entry(operation.into()).or_default().extend(troubles);
    }

    /// Operations whose planned trouble never came, so that a test did not test what it meant to.
    pub fn unspent(&self) -> Vec<String> {
        self.plan.lock().iter().filter(|(_, left)| !left.is_empty()).map(|(operation, _)| operation.clone()).collect()
    }

    /// Runs `call`, and holds its next `operation` back until `meanwhile` has run.
    pub async fn interleave<F: Future>(&self, call: F, operation: &str, meanwhile: impl Future) -> F::Output {
        let ((arrive, arrived), (release, released)) = (oneshot::channel(), oneshot::channel());
        self.plan(operation, [Trouble::Stall(arrive, released)]);
        let Either::Right((_, call)) = select(Box::pin(call), pin!(arrived)).await else {
            panic!("the call ended without a {operation}");
        };
        meanwhile.await;
        drop(release);
        call.await
    }

    async fn forward(&self, head: &Parts, body: Bytes) -> Response {
        let (status, headers, reply) = self.upstream.forward(head, body.clone()).await.unwrap();
        let json = |bytes| if is_dynamodb(head) { serde_json::from_slice(bytes).unwrap() } else { Value::Null };
        let (operation, succeeded) = (operation(head), status.is_success());
        self.calls.lock().push(Call { operation, request: json(&body), reply: json(&reply), succeeded });
        (status, headers, Body::from(reply)).into_response()
    }

    async fn process_first_only(&self, head: &Parts, mut request: Value) -> Response {
        let mut left = request["RequestItems"].clone();
        let table = left.as_object().unwrap().keys().next().unwrap().clone();
        let (list, field) = match &*operation(head) {
            "BatchGetItem" => (format!("/{table}/Keys"), "UnprocessedKeys"),
            _ => (format!("/{table}"), "UnprocessedItems"),
        };
        let rest = request["RequestItems"].pointer_mut(&list).unwrap().as_array_mut().unwrap().split_off(1);
        *left.pointer_mut(&list).unwrap() = rest.into();
        let reply = self.forward(head, request.to_string().into()).await.into_body();
        let mut reply: Value = serde_json::from_slice(&to_bytes(reply, usize::MAX).await.unwrap()).unwrap();
        reply[field] = left;
        reply.to_string().into_response()
    }
}

async fn serve(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else { return StatusCode::BAD_REQUEST.into_response() };
    let json = || serde_json::from_slice::<Value>(&body).unwrap();
    // A read of the outbox makes two queries at once, and a plan must be able to tell them apart.
    let is_of_progress = operation(&head) == "Query" && json().to_string().contains("progress#");
    let planned_as = if is_of_progress { "Query of progress".into() } else { operation(&head) };
    let trouble = proxy.plan.lock().get_mut(&planned_as).and_then(VecDeque::pop_front);
    match trouble.unwrap_or(Trouble::None) {
        Trouble::None => proxy.forward(&head, body).await,
        Trouble::Refuse(status, code) => refusal(&head, status, code),
        Trouble::Cancel(codes) => {
            let reasons: Vec<_> = codes.iter().map(|code| json!({ "Code": code })).collect();
            let error = json!({ "__type": "TransactionCanceledException", "CancellationReasons": reasons });
            (StatusCode::BAD_REQUEST, error.to_string()).into_response()
        }
        Trouble::LoseReply => {
            proxy.forward(&head, body).await;
            refusal(&head, 500, "InternalServerError")
        }
        Trouble::Hang => std::future::pending().await,
        Trouble::Unprocessed => proxy.process_first_only(&head, json()).await,
        Trouble::EmptyPage => {
            let values = &json()["ExpressionAttributeValues"];
            let after = values.get(":after").cloned().unwrap_or(json!({ "S": " " }));
            json!({ "Items": [], "LastEvaluatedKey": { "pk": values[":pk"], "sk": after } }).to_string().into_response()
        }
        Trouble::ShortPage => {
            let mut query = json();
            query["Limit"] = 1.into();
            proxy.forward(&head, query.to_string().into()).await
        }
        Trouble::Stall(arrive, released) => {
            arrive.send(()).unwrap();
            let _ = released.await;
            proxy.forward(&head, body).await
        }
    }
}

fn is_dynamodb(head: &Parts) -> bool {
    head.headers.contains_key("x-amz-target")
}

/// DynamoDB's or SQS's name for it, or `S3 PUT` and so on.
fn operation(head: &Parts) -> String {
    let target = head.headers.get("x-amz-target").and_then(|target| target.to_str().ok()?.split_once('.'));
    let is_listing = head.uri.query().is_some_and(|query| query.contains("list-type"));
    target.map_or_else(
        || format!("S3 {}", if is_listing { "LIST" } else { head.method.as_str() }),
        |(_, operation)| operation.into(),
    )
}

fn refusal(head: &Parts, status: u16, code: &str) -> Response {
    let error = if is_dynamodb(head) {
        json!({ "__type": format!("com.amazonaws.dynamodb.v20120810#{code}"), "message": "as planned" }).to_string()
    } else {
        format!("<Error><Code>{code}</Code><Message>as planned</Message></Error>")
    };
    (StatusCode::from_u16(status).unwrap(), error).into_response()
}
