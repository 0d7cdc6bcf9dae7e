//! A bad network between the functions and the emulator.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use pontoon_e2e::http::{Upstream, listen};

pub struct Proxy {
    upstream: Upstream,
    /// `None` while the network is sound.
    pub dice: Mutex<Option<fastrand::Rng>>,
    pub counts: Mutex<BTreeMap<&'static str, u64>>,
    /// When each message for the sender `paced` came by.
    paced: Mutex<Vec<Instant>>,
}

impl Proxy {
    /// Returns its URL too.
    pub async fn before(upstream: String) -> (Arc<Self>, String) {
        let (dice, counts, paced) = Default::default();
        let proxy = Arc::new(Self { upstream: Upstream::new(upstream), dice, counts, paced });
        (proxy.clone(), listen(axum::Router::new().fallback(serve).with_state(proxy)).await)
    }

    pub fn count(&self, what: &'static str, more: usize) {
        *self.counts.lock().entry(what).or_default() += more as u64;
    }

    pub fn most_paced_within(&self, window: Duration) -> usize {
        let paced = self.paced.lock();
        let within = |(nth, first): (usize, &Instant)| paced[nth..].partition_point(|at| *at < *first + window);
        paced.iter().enumerate().map(within).max().unwrap_or(0)
    }
}

async fn serve(State(proxy): State<Arc<Proxy>>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = to_bytes(body, usize::MAX).await else { return StatusCode::BAD_REQUEST.into_response() };
    if let Some(send) = str::from_utf8(&body).ok().filter(|text| text.contains("/test-paced\"")) {
        proxy.paced.lock().extend(send.matches("MessageBody").map(|_| Instant::now()));
    }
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
    match proxy.upstream.forward(&head, body).await {
        Err(_) => StatusCode::BAD_GATEWAY.into_response(),
        Ok(reply) if !(4..6).contains(&percentile) => reply.into_response(),
        Ok(_) => {
            proxy.count("replies dropped", 1);
            // A body that fails closes the connection.
            Body::from_stream(futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("dropped"))]))
                .into_response()
        }
    }
}
