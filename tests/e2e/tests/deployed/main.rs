//! The real template and binaries on the emulator, with IAM enforced.

use pontoon_e2e::{Deployment, Function, block_on};
use serde_json::json;

#[test]
fn the_smallest_route_delivers() {
    block_on(async {
        let stack = Deployment::new().source_queues(&["a", "b.fifo"]).deploy().await;
        let routes = "receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
routes: [{ id: first, receiver_id: in, bindings: [out], delivery_mode: shared_outbox }]";
        stack.put_routes("first", routes).await;
        stack.set_schedule(false).await;
        stack.own_queue("IngressQueue").send(["hello"]).await;
        assert_eq!(stack.own_queue("SampleOutQueue").receive_bodies(1).await, ["hello"]);
        stack.set_triggers(Function::Drainer, false).await;
        assert_eq!(stack.spawn(Function::Drainer).await.invoke(&json!({})).await.unwrap()["received"], 0);
        assert!(stack.dead_letters(&json!({})).await.is_empty());
    });
}
