//! Sessions on a real Mosquitto.

mod leases;
mod live_run;
mod receiving;
mod sending;
mod signing_in;
mod survival;

use std::time::Duration;

use pontoon_e2e::Webhook;

/// One route `r` from the session `plant` to an endpoint, which is told each message's topic in its path.
fn routes(broker: &str, filters: &str, endpoint: &Webhook) -> String {
    format!(
        "sessions:
  - id: plant
    transport: mqtt
    session_mode: persistent
    options: {{ session: {{ broker_url: '{broker}', client_id: bridge }} }}
receivers: [{{ id: in, transport: mqtt, session_id: plant, topics: [{filters}] }}]
senders: [{{ id: out, transport: http, options: {{ url: '{}' }} }}]
bindings: [{{ id: to-out, sender_id: out, address: '{{subject.0}}' }}]
routes: [{{ id: r, receiver_id: in, bindings: [to-out] }}]
",
        endpoint.url
    )
}

async fn healthy_endpoint() -> Webhook {
    Webhook::start(|_| (200, Duration::ZERO)).await
}

/// Waits until `endpoint` has accepted `count` bodies or more, and gives them in order.
async fn accepted(endpoint: &Webhook, count: usize) -> Vec<String> {
    let bodies = || Vec::from_iter(endpoint.accepted().into_iter().map(|call| call.body));
    pontoon_e2e::eventually(&format!("{count} bodies"), async || Some(bodies()).filter(|all| all.len() >= count)).await
}
