//! One local server that plays every destination. Unlike the emulator it enforces the real
//! services' limits, and it fails the test of any sender that breaks one.

mod batches;
mod limits;
mod singles;
mod storage;
mod streams;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use axum::Router;
use axum::body::to_bytes;
use axum::extract::Request;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use parking_lot::{Mutex, MutexGuard};
use pontoon_core::{Header, Headers};
use reqwest::Url;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

/// A message as its destination understood it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Received {
    /// The queue's name, the topic, the bus, or the path and query.
    pub target: String,
    pub body: Bytes,
    pub headers: Headers,
    /// What is neither body nor header, under the service's own names.
    pub fields: BTreeMap<&'static str, String>,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).and_then(Header::as_text)
    }

    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    fn with(mut self, name: &'static str, value: Option<&str>) -> Self {
        self.fields.extend(value.map(|value| (name, value.to_owned())));
        self
    }
}

/// A service's error.
#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: u16,
    pub code: &'static str,
    pub message: String,
    pub headers: Vec<(&'static str, String)>,
}

impl Refusal {
    pub fn new(status: u16, code: &'static str) -> Self {
        Self { status, code, message: "refused".into(), headers: Vec::new() }
    }

    pub fn saying(self, message: impl Into<String>) -> Self {
        Self { message: message.into(), ..self }
    }

    pub fn with_header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

/// What to do with a request that carries a certain body.
#[derive(Clone, Debug)]
pub enum Trouble {
    /// Refuse the whole request.
    Call(Refusal),
    /// Refuse that entry inside a 200, where the service has entries.
    Entry(Refusal),
    /// Answer 200, and say nothing of that entry.
    LeaveOut,
    Disconnect,
    Hang,
}

#[derive(Default)]
pub struct World {
    pub accepted: Vec<Received>,
    /// The bodies in each request that carried messages.
    pub sends: Vec<Vec<Bytes>>,
    /// The operation and input of every other JSON call.
    pub calls: Vec<(String, Value)>,
    pub troubles: BTreeMap<Bytes, Trouble>,
    /// What those other calls are answered, in turn. With none left, the answer is `{}`.
    pub replies: VecDeque<Result<Value, Refusal>>,
    /// By `/BUCKET/KEY`.
    pub objects: BTreeMap<String, Bytes>,
    pub object_requests: usize,
    pub s3_refusal: Option<Refusal>,
    /// The queue's `MaximumMessageSize`, if it has been lowered.
    pub queue_limit: Option<usize>,
    /// What a function returns, or with `Err` what it raises. By default it returns its event.
    pub function_result: Option<Result<Value, Value>>,
    /// The access key that each request was signed with.
    pub access_keys: Vec<String>,
    breaches: Vec<String>,
}

struct Call {
    method: String,
    url: Url,
    headers: HeaderMap,
    body: Bytes,
}

impl Call {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).and_then(|value| value.to_str().ok())
    }

    fn json(&self) -> Value {
        serde_json::from_slice(&self.body).expect("a JSON request")
    }
}

enum Stop {
    Refuse(Refusal),
    Disconnect,
    Hang,
}

type Answer = Result<Response, Stop>;

/// How one entry of a request fared. `None` if the reply is to leave it out.
type Fate = Option<Result<(), Refusal>>;

impl World {
    /// Takes one request's messages, unless it breaks a limit or the test has arranged trouble.
    fn take(&mut self, messages: Vec<Received>, limits: limits::Check) -> Result<Vec<Fate>, Stop> {
        self.sends.push(messages.iter().map(|message| message.body.clone()).collect());
        if let Err(breach) = limits(&messages) {
            self.breaches.push(breach.into());
            return Err(Stop::Refuse(Refusal::new(400, "LimitBroken").saying(breach)));
        }
        let fates = messages.iter().map(|message| match self.troubles.get(&message.body) {
            Some(Trouble::Call(refusal)) => Err(Stop::Refuse(refusal.clone())),
            Some(Trouble::Disconnect) => Err(Stop::Disconnect),
            Some(Trouble::Hang) => Err(Stop::Hang),
            Some(Trouble::Entry(refusal)) => Ok(Some(Err(refusal.clone()))),
            Some(Trouble::LeaveOut) => Ok(None),
            None => Ok(Some(Ok(()))),
        });
        let fates: Vec<_> = fates.collect::<Result<_, _>>()?;
        let accepted = messages.into_iter().zip(&fates).filter(|(_, fate)| matches!(fate, Some(Ok(()))));
        self.accepted.extend(accepted.map(|(message, _)| message));
        Ok(fates)
    }

    fn answer(&mut self, call: &Call) -> Answer {
        let credential = call.header("authorization").and_then(|header| header.split_once("Credential="));
        self.access_keys.extend(credential.and_then(|(_, rest)| rest.split('/').next()).map(String::from));
        match call.header("x-amz-target") {
            Some("AmazonSQS.SendMessageBatch") => batches::sqs(self, call),
            Some("AWSEvents.PutEvents") => batches::eventbridge(self, call),
            Some("Kinesis_20131202.PutRecords") => streams::kinesis(self, call),
            Some("Firehose_20150804.PutRecordBatch") => streams::firehose(self, call),
            Some("AWSStepFunctions.StartExecution") => singles::execution(self, call),
            Some(operation) => storage::scripted(self, operation, call),
            None if call.body.starts_with(b"Action=AssumeRole&") => storage::assume_role(self, call),
            None if call.url.path() == "/" => batches::sns(self, call),
            None if call.url.path().starts_with("/topics/") => singles::iot(self, call),
            None if call.url.path().ends_with("/invocations") => singles::invocation(self, call),
            None if call.url.path().contains(".jsonl") => storage::lines(self, call),
            None if call.header("user-agent") == Some("pontoon") => singles::hook(self, call),
            None => storage::s3(self, call),
        }
    }
}

fn refuse(refusal: Refusal, call: &Call) -> Response {
    let Refusal { status, code, message, headers } = refusal;
    let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
    let body = match (call.header("x-amz-target"), call.url.path()) {
        (None, "/") => format!("<ErrorResponse>{error}</ErrorResponse>"),
        (None, path) if !path.starts_with("/topics/") && !path.ends_with("/invocations") => error,
        _ => json!({ "__type": code, "message": message }).to_string(),
    };
    let mut response = (StatusCode::from_u16(status).expect("a status"), body).into_response();
    for (name, value) in headers {
        response.headers_mut().insert(name, value.parse().expect("a header value"));
    }
    response
}

async fn serve(world: Arc<Mutex<World>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else { return StatusCode::BAD_REQUEST.into_response() };
    let url = format!("http://127.0.0.1{}", head.uri).parse().expect("a path");
    let call = Call { method: head.method.to_string(), url, headers: head.headers, body };
    let answer = world.lock().answer(&call);
    match answer {
        Ok(response) => response,
        Err(Stop::Refuse(refusal)) => refuse(refusal, &call),
        // Ending the connection's task closes its socket.
        Err(Stop::Disconnect) => std::panic::resume_unwind(Box::new(())),
        Err(Stop::Hang) => std::future::pending().await,
    }
}

pub struct StandIn {
    pub url: String,
    world: Arc<Mutex<World>>,
    server: JoinHandle<()>,
}

impl StandIn {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let world = Arc::<Mutex<World>>::default();
        let shared = world.clone();
        let router = Router::new().fallback(move |request: Request| serve(shared.clone(), request));
        let server = tokio::spawn(async { axum::serve(listener, router).await.expect("the stand-in serves") });
        Self { url, world, server }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock()
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        self.server.abort();
        let breaches = std::mem::take(&mut self.world().breaches);
        assert!(breaches.is_empty() || std::thread::panicking(), "a sender broke a limit: {breaches:?}");
    }
}
