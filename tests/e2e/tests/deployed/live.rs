//! `pontoon run --live` on the emulator's queues.

use std::process::Stdio;
use std::time::Duration;

use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use pontoon_e2e::emulator::Emulator;
use pontoon_e2e::paths::built;
use pontoon_e2e::process::signal;
use pontoon_e2e::{Deployment, Queue, Webhook};
use tokio::io::{AsyncBufReadExt, BufReader};

#[tokio::test(flavor = "multi_thread")]
async fn it_keeps_a_slow_message_hidden_and_finishes_it_after_a_signal() {
    let stack = Deployment::new().deploy().await;
    for store in ["sqlite", "dynamodb"] {
        let webhook = Webhook::start(|call| match &*call.body {
            "poison" => (400, Duration::ZERO),
            "slow" => (200, Webhook::HELD),
            _ => (200, Duration::ZERO),
        });
        let (webhook, direct, stored) = (webhook.await, stack.queue("direct").await, stack.queue("stored").await);
        let tables = [
            stack.store("lease", "StateTable"),
            stack.store("outbox", "OutboxTable"),
            stack.store("dlq", "DeadLetterTable"),
        ];
        let routes = format!(
                "stores: {{ {} }}
receivers: [{{ id: a, transport: sqs, options: {{ queue_name: direct }} }}, {{ id: b, transport: sqs, options: {{ queue_name: stored }} }}]
senders: [{{ id: hook, transport: http, options: {{ url: '{}' }} }}]
routes: [{{ id: a, receiver_id: a, bindings: [hook] }}, {{ id: b, receiver_id: b, bindings: [hook], delivery_mode: shared_outbox }}]",
                if store == "dynamodb" { tables.join(", ") } else { String::new() },
                webhook.url
            );
        stack.write("live.yaml", &routes);
        let mut run = tokio::process::Command::from(
            stack.command(&format!("run live.yaml --live --visibility 6s --state {store}")),
        );
        let mut run = run.env_remove("PONTOON_STACK").stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();

        stored.send(["stored"]).await;
        direct.send(["poison"]).await;
        webhook.await_calls(2).await;
        direct.send(["slow"]).await;
        webhook.await_calls(3).await;
        // Longer than its visibility, so that it would come back if that were not extended.
        SystemClock.sleep(Duration::from_secs(9)).await;
        assert!(signal(run.id().unwrap(), "TERM"));
        let mut said = BufReader::new(run.stderr.take().unwrap()).lines();
        while !said.next_line().await.unwrap().expect("it ended before its send did").contains("Finishing") {}
        webhook.release();
        assert!(run.wait().await.unwrap().success());

        assert_eq!(webhook.calls().len(), 3, "the slow message came back while it was being sent");
        assert_eq!(Vec::from_iter(webhook.accepted().into_iter().map(|call| call.body)), ["stored", "slow"]);
        assert_eq!((direct.depth().await, stored.depth().await), (0, 0));
        let summary = stack.pontoon(&format!("dlq summary --json --state {store}")).json();
        assert_eq!((&summary["total"], &summary["groups"][0]["reason"]), (&1.into(), &"rejected".into()));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn its_summary_counts_the_messages_that_it_deferred() {
    let emulator = Emulator::start().await;
    let queue = Queue::create(&aws_sdk_sqs::Client::new(&emulator.sdk_config().await), "in").await;
    queue.send(["x"]).await;
    let routes = "receivers: [{ id: in, transport: sqs, options: { queue_name: in } }]
senders: [{ id: out, transport: sqs, options: { queue_name: out } }]
routes: [{ id: r, receiver_id: in, bindings: [out], paused: true }]";
    std::fs::write(emulator.scratch().join("live.yaml"), routes).unwrap();
    let mut run = tokio::process::Command::from(emulator.command(built("pontoon")));
    run.current_dir(emulator.scratch()).env_remove("PONTOON_STACK").args(["run", "live.yaml", "--live"]);
    let mut run = run.stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut said = BufReader::new(run.stderr.take().unwrap()).lines();
    let mut line_with = async |word| loop {
        let line = said.next_line().await.unwrap().expect("it ended too soon");
        if line.contains(word) {
            return line;
        }
    };
    line_with("held").await;
    assert!(signal(run.id().unwrap(), "TERM"));
    assert!(line_with("received").await.ends_with("deferred"));
}
