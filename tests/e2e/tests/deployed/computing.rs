//! The order route that computes and splits, in both modes.

use aws_sdk_sqs::types::Message;
use aws_sdk_sqs::types::MessageSystemAttributeName::MessageGroupId;
use pontoon_e2e::paths::example;
use pontoon_e2e::{Deployment, eventually};

async fn orders_are_priced_and_split_and_a_part_that_fails_is_redriven_alone(mode: &str) {
    let stack =
        Deployment::new().parameter("DestinationArns", "arn:aws:sqs:us-east-1:000000000000:shop-*").deploy().await;
    let (orders, lines) = (stack.own_queue("IngressQueue"), stack.queue("shop-lines.fifo").await);
    let receive = async |count| {
        let read = |message: Message| (message.attributes.unwrap()[&MessageGroupId].clone(), message.body.unwrap());
        let mut received = Vec::from_iter(lines.receive(count).await.into_iter().map(read));
        received.sort();
        received
    };
    let routes =
        example("order-lines/routes.yaml").replace("id: orders,", &format!("id: orders, delivery_mode: {mode},"));
    let input = example("order-lines/input.jsonl");
    stack.apply(&routes);
    orders.send(input.lines()).await;
    let received = receive(3).await;
    assert_eq!(Vec::from_iter(received.iter().map(|(group, _)| group)), ["CUP", "TEA", "URN"]);
    assert_eq!(
        received[1].1,
        r#"{"order":1,"email":"ada@example.com","placed_at":"2026-03-01T10:00:00Z","total":63.8,"sku":"TEA","price":19.90,"quantity":3}"#
    );

    orders.send([input.lines().next().unwrap().replace(r#""sku":"CUP","#, "")]).await;
    assert_eq!(receive(1).await[0].0, "TEA");
    let listed = async || stack.pontoon("dlq list --json").exits(0).json()["entries"].get(0).cloned();
    let entry = eventually("the part's dead letter", listed).await;
    assert!(entry["message_id"].as_str().unwrap().ends_with("#2of2") && entry["reason"] == "missing_key", "{entry}");

    stack.apply(&routes.replace("{$.sku}", "order-{$.order}"));
    stack.pontoon("dlq redrive --route orders").exits(0);
    let redriven = receive(1).await;
    assert!(redriven.len() == 1 && redriven[0].0 == "order-1" && redriven[0].1.contains("4.10"), "{redriven:?}");
    orders.await_empty().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_order_route_runs_on_direct_hold() {
    orders_are_priced_and_split_and_a_part_that_fails_is_redriven_alone("direct_hold").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_order_route_runs_through_the_outbox() {
    orders_are_priced_and_split_and_a_part_that_fails_is_redriven_alone("shared_outbox").await;
}
