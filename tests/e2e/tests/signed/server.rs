//! A server that gives the replies it is told to, and notes each request.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use aws_config::retry::RetryConfig;
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::extract::Request;
use axum::response::Response;
use parking_lot::Mutex;
use pontoon_aws::Aws;
use pontoon_e2e::emulator::sdk_config;
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;

#[derive(Clone, Default, Deserialize)]
pub struct Reply {
    pub status: u16,
    pub headers: BTreeMap<String, String>,
    pub body: String,
    /// A refusal's code and message.
    #[serde(default)]
    pub said: String,
}

impl Reply {
    pub fn new(status: u16, body: &str) -> Self {
        Self { status, body: body.into(), ..Self::default() }
    }
}

#[derive(Clone, Serialize)]
pub struct Sent {
    pub method: String,
    pub target: String,
    pub headers: BTreeMap<String, String>,
    pub body: String,
}

#[derive(Default)]
struct Script {
    replies: VecDeque<Reply>,
    sent: Vec<Sent>,
}

pub struct Server {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Server {
    /// It ends with the test's runtime.
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), script: Arc::default() };
        let script = server.script.clone();
        let router = Router::new().fallback(move |request| serve(script.clone(), request));
        tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        server
    }

    pub async fn aws(&self, retries: RetryConfig) -> Aws {
        Aws::new(sdk_config(&self.url).await.into_builder().retry_config(retries).build())
    }

    /// Starts afresh. The last reply is repeated.
    pub fn reply(&self, replies: impl IntoIterator<Item = Reply>) {
        *self.script.lock() = Script { replies: replies.into_iter().collect(), sent: Vec::new() };
    }

    pub fn sent(&self) -> Vec<Sent> {
        self.script.lock().sent.clone()
    }
}

async fn serve(script: Arc<Mutex<Script>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let body = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
    let headers = head.headers.iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().into())).collect();
    let mut script = script.lock();
    script.sent.push(Sent { method: head.method.to_string(), target: head.uri.to_string(), headers, body });
    let reply = if script.replies.len() > 1 { script.replies.pop_front() } else { script.replies.front().cloned() };
    let Reply { status, headers, body, .. } = reply.expect("the test has set a reply");
    let head = headers.iter().fold(Response::builder().status(status), |head, (name, value)| head.header(name, value));
    head.body(Body::from(body)).unwrap()
}
