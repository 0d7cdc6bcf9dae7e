//! The example of each durable type, woken by the table's stream alone.

use pontoon_e2e::paths::example;
use pontoon_e2e::{Deployment, Outgoing};

use crate::mqtt_client::Device;

#[tokio::test(flavor = "multi_thread")]
async fn each_example_works_on_a_stack() {
    let arns = "arn:aws:sqs:us-east-1:000000000000:shop-*,arn:aws:iot:us-east-1:000000000000:topic/prices/*";
    let stack = Deployment::new().parameter("DestinationArns", arns).deploy().await;
    stack.set_schedule(false).await;
    let start = async |name: &str, queue: &str| {
        stack.apply(&example(&format!("{name}/routes.yaml")));
        let lines: Vec<_> = example(&format!("{name}/input.jsonl")).lines().map(String::from).collect();
        stack.own_queue(queue).send(lines.iter().map(|line| Outgoing::new(line).group("one"))).await;
        lines
    };
    let names =
        ["billing.fifo", "search", "review", "east", "west", "prices", "late"].map(|name| format!("shop-{name}"));
    let queues = futures::future::join_all(names.iter().map(|name| stack.queue(name))).await;
    let [billing, search, review, east, west, prices, late] = &queues[..] else { unreachable!() };

    let orders = start("standard-durables", "IngressFifoQueue").await;
    assert_eq!([billing.receive_bodies(3).await, search.receive_bodies(3).await], [&orders[..]; 2]);
    assert_eq!(review.receive_bodies(1).await, orders[1..2]);

    let mut jobs = start("shared-workers", "IngressQueue").await;
    pontoon_e2e::eventually("every job", async || {
        (east.depth().await + west.depth().await >= jobs.len()).then_some(())
    })
    .await;
    let mut done = [east.receive_bodies(1).await, west.receive_bodies(1).await].concat();
    done.sort();
    jobs.sort();
    assert_eq!(done, jobs);

    let values = start("last-value", "IngressFifoQueue").await;
    while !prices.receive_bodies(1).await.contains(&values[2]) {}
    let mut screen = Device::connect(&stack, "screen").await;
    screen.subscribe("prices/TEA").await;
    while screen.receive().await.1 != values[2] {}
    stack.pontoon("durable get prices latest TEA").exits(0).says(&[&values[2]]);
    stack.pontoon("durable list").says(&["prices", "latest", "last_value", "cache"]);

    let joined = example("last-value/routes.yaml")
        .replace("cache }\n", "cache }\n        - { sender_id: cache, address: shop-late }\n");
    stack.apply(&joined);
    stack.invoke(pontoon_e2e::Function::Drainer, &serde_json::json!({})).await.unwrap();
    let mut current = late.receive_bodies(2).await;
    current.sort();
    assert_eq!(current, values[1..]);
}
