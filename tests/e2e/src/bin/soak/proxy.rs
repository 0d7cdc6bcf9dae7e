//! A bad network between the functions and the emulator.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use tokio::net::TcpListener;

pub struct Proxy {
    pub url: String,
    upstream: String,
    client: reqwest::Client,
    /// `None` while the network is sound.
    pub dice: Mutex<Option<fastrand::Rng>>,
    pub counts: Mutex<BTreeMap<&'static str, u64>>,
}

impl Proxy {
    pub async fn before(upstream: String) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("its address"));
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().expect("a client");
        let proxy = Arc::new(Self { url, upstream, client, dice: Mutex::default(), counts: Mutex::default() });
        tokio::spawn(
            axum::serve(listener, axum::Router::new().fallback(serve).with_state(proxy.clone())).into_future(),
        );
        proxy
    }

    pub fn count(&self, what: &'static str, more: usize) {
        *self.counts.lock().entry(what).or_default() += more as u64;
    }
}

async fn serve(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else { return StatusCode::BAD_REQUEST.into_response() };
    let (percentile, delay) = proxy.dice.lock().as_mut().map_or((100, 0), |dice| (dice.u8(..100), dice.u64(..1500)));
    proxy.count("requests through the proxy", 1);
    if percentile < 3 {
        proxy.count("requests throttled", 1);
        return (StatusCode::BAD_REQUEST, r#"{"__type":"ThrottlingException","message":"soak"}"#).into_response();
    }
    if percentile == 3 {
        proxy.count("requests delayed", 1);
        SystemClock.sleep(Duration::from_millis(delay)).await;
    }
    let request = proxy.client.request(head.method, format!("{}{}", proxy.upstream, head.uri));
    let Ok(reply) = request.headers(head.headers).body(body).send().await else {
        return StatusCode::BAD_GATEWAY.into_response();
    };
    let (status, headers) = (reply.status(), reply.headers().clone());
    match reply.bytes().await {
        Ok(body) if !(4..6).contains(&percentile) => (status, headers, Body::from(body)).into_response(),
        _ => {
            proxy.count("replies dropped", 1);
            // A body that fails closes the connection.
            Body::from_stream(futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("dropped"))]))
                .into_response()
        }
    }
}
