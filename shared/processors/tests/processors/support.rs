//! One route through one processor.

use std::io::Write;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use pontoon_core::{Bytes, Envelope, Fault, Header, Reason};
use pontoon_testkit::{Response, TestBridge};

pub const SECOND: Duration = Duration::from_secs(1);

pub fn routes(kind: &str, options: &str) -> String {
    format!(
        "
receivers: [{{ id: in, transport: sqs, options: {{ queue: ingress }} }}]
senders: [{{ id: out, transport: sqs }}, {{ id: side, transport: sqs }}]
processors: [{{ id: p, type: {kind}, options: {options} }}]
routes: [{{ id: r, receiver_id: in, processors: [p], bindings: [out, side], resolver: {{ type: static }} }}]
"
    )
}

pub async fn bridge(kind: &str, options: &str) -> TestBridge {
    TestBridge::new(&routes(kind, options)).await
}

pub async fn refusal(kind: &str, options: &str) -> String {
    TestBridge::builder().routes(&routes(kind, options)).build().await.err().expect("the options are refused")
}

/// The envelope that was sent, or the fault that stopped it.
pub async fn pass_with(
    bridge: &TestBridge,
    body: impl Into<Bytes>,
    edit: impl FnOnce(&mut Envelope),
) -> Result<Envelope, Fault> {
    let id = bridge.push_with(body, edit);
    let fault = bridge.poll().await.swap_remove(&id).expect("it was polled").fault;
    fault.map_or_else(|| Ok(bridge.destinations().accepted().pop().expect("it was sent").outgoing.envelope), Err)
}

pub async fn pass(bridge: &TestBridge, body: impl Into<Bytes>) -> Result<Envelope, Fault> {
    pass_with(bridge, body, |_| ()).await
}

pub fn header(name: &str, value: &str) -> impl FnOnce(&mut Envelope) {
    let (name, value) = (name.to_owned(), Header::text(value));
    move |envelope| drop(envelope.headers.insert(name, value))
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn down() -> Response {
    Response::Fail(Fault::retryable(Reason::UNAVAILABLE, "down"))
}
