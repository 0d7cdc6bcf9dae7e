//! The archive on the real template: its queue, its bucket, and the commands that read it.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use pontoon_e2e::{Deployment, Function, Outgoing, eventually};
use serde_json::{Value, json};

const ROUTES: &str = "
receivers: [{ id: in, transport: sqs, options: { queue: ingress_fifo } }]
senders: [{ id: out, transport: sqs, options: { queue_name: test-out.fifo } }]
processors: [{ id: once, type: dedupe, options: { key: $.id } }]
routes:
  - id: orders
    receiver_id: in
    delivery_mode: shared_outbox
    processors: [once]
    bindings: [out]
    archive: { retention: 30d, keys: { order: $.id } }
    policy: { send_timeout: 2s }
";

#[tokio::test(flavor = "multi_thread")]
async fn messages_are_tailed_found_and_replayed_in_order_across_a_kill() {
    let stack = Deployment::new().deploy().await;
    let (source, out, packs) =
        (stack.own_queue("IngressFifoQueue"), stack.queue("test-out.fifo").await, stack.own_queue("ArchiveQueue"));
    stack.apply(ROUTES);
    let mut tail = stack.command("tail orders --json").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(tail.stderr.take().unwrap()).lines();
    assert!(notes.next().unwrap().unwrap().starts_with("Showing outcomes"));

    let bodies = Vec::from_iter((0..60).map(|id| json!({ "id": id }).to_string()));
    let ids = source.send(bodies.iter().map(|body| Outgoing::new(body).group("one"))).await;
    assert_eq!(out.receive_bodies(60).await, bodies);
    let events = BufReader::new(tail.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let delivered = events.filter(|event| event["outcome"] == "delivered").take(60);
    assert_eq!(
        BTreeSet::from_iter(delivered.map(|it| it["message_id"].as_str().unwrap().to_owned())),
        ids.iter().cloned().collect()
    );
    tail.kill().and_then(|()| tail.wait()).unwrap();

    // A stray message on the archive's queue is no history.
    packs.send(["H4sIAAAAAAAAAwMAAAAAAAAAAAA="]).await;
    stack
        .pontoon("find order=7")
        .exits(0)
        .says(&[&ids[7]])
        .says(&["drainer", "delivered", "out"])
        .says(&[r#"{"id":7}"#]);
    stack.pontoon("find order=60").exits(1).says(&["No message matches"]);
    stack.pontoon(&format!("trace {}", ids[7])).exits(0).says(&["delivered", "orders", "out"]);
    assert!(
        stack
            .logs(Function::Redrive)
            .iter()
            .any(|line| line["name"].as_str().is_some_and(|it| it.starts_with("_unreadable/")))
    );

    let replay = "replay orders --since 1h";
    stack.pontoon(&format!("{replay} --dry-run")).exits(0).says(&["60 matched"]);
    let mut first =
        stack.command(&format!("{replay} --rate 5")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("some of them", async || (out.depth().await >= 12).then_some(())).await;
    first.kill().and_then(|()| first.wait()).unwrap();
    assert!(stack.kill(Function::Redrive).await > 0 && out.depth().await < 60);
    stack.pontoon(replay).exits(0).says(&["went on with the replay"]).says(&["60 matched: 60 replayed"]);
    assert_eq!(out.receive_bodies(60).await, bodies, "the FIFO queue drops what was repeated, and nothing else");

    // With no reader, the drainer's schedule gathers.
    let reply = stack.invoke(Function::Drainer, &json!({})).await.unwrap();
    assert_eq!(reply["error"], Value::Null);
}
