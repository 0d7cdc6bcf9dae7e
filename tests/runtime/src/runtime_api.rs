//! Lambda's Runtime API on loopback, for one function process.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::{get, post};
use bytes::Bytes;
use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;

/// Lambda's limit on a reply.
const MAX_REPLY_BYTES: usize = 6 * 1024 * 1024;

/// The function's reply, or the error that it reported.
pub type Answer = Result<Bytes, Bytes>;

struct Invocation {
    event: Bytes,
    timeout: Duration,
    answer: oneshot::Sender<Answer>,
}

struct Shared {
    waiting: tokio::sync::Mutex<mpsc::UnboundedReceiver<Invocation>>,
    running: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
    next_id: AtomicU64,
    polled: watch::Sender<bool>,
}

/// Stops listening when dropped.
pub struct RuntimeApi {
    address: SocketAddr,
    invocations: mpsc::UnboundedSender<Invocation>,
    polled: watch::Receiver<bool>,
    server: JoinHandle<()>,
}

impl RuntimeApi {
    pub async fn start() -> Self {
        let (invocations, waiting) = mpsc::unbounded_channel();
        let (has_polled, polled) = watch::channel(false);
        let shared =
            Shared { waiting: waiting.into(), running: Mutex::default(), next_id: 0.into(), polled: has_polled };
        let router = Router::new()
            .route("/2018-06-01/runtime/invocation/next", get(next))
            .route("/2018-06-01/runtime/invocation/{id}/{ending}", post(end))
            .layer(DefaultBodyLimit::max(MAX_REPLY_BYTES))
            .with_state(Arc::new(shared));
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let address = listener.local_addr().expect("its address");
        let server = tokio::spawn(async { axum::serve(listener, router).await.expect("the Runtime API serves") });
        Self { address, invocations, polled, server }
    }

    /// The value for `AWS_LAMBDA_RUNTIME_API`.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Resolves once the function has asked for its first event, which ends its init phase.
    pub async fn first_poll(&self) {
        self.polled.clone().wait_for(|polled| *polled).await.expect("the Runtime API is running");
    }

    /// The deadline is `timeout` after the function takes the event. Nothing here enforces it.
    pub async fn invoke(&self, event: Bytes, timeout: Duration) -> Answer {
        let (answer, answered) = oneshot::channel();
        assert!(self.invocations.send(Invocation { event, timeout, answer }).is_ok(), "the Runtime API has stopped");
        answered.await.expect("the Runtime API is running")
    }
}

impl Drop for RuntimeApi {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn next(State(shared): State<Arc<Shared>>) -> Result<impl IntoResponse, StatusCode> {
    shared.polled.send_replace(true);
    let Invocation { event, timeout, answer } = shared.waiting.lock().await.recv().await.ok_or(StatusCode::GONE)?;
    let id = shared.next_id.fetch_add(1, Ordering::Relaxed);
    shared.running.lock().insert(id, answer);
    let headers = [
        ("content-type", "application/json".to_owned()),
        ("lambda-runtime-aws-request-id", id.to_string()),
        ("lambda-runtime-deadline-ms", (SystemClock.now() + timeout).as_millis().to_string()),
    ];
    Ok((headers, event))
}

async fn end(State(shared): State<Arc<Shared>>, Path((id, ending)): Path<(u64, String)>, body: Bytes) -> StatusCode {
    let Some(answer) = shared.running.lock().remove(&id) else { return StatusCode::BAD_REQUEST };
    // The test may have stopped waiting.
    let _ = answer.send(if ending == "response" { Ok(body) } else { Err(body) });
    StatusCode::ACCEPTED
}
