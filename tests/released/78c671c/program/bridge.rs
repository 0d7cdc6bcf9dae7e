//! Messages pass the program's own processor, store and sender.

use std::sync::Arc;
use std::time::Duration;

use pontoon::port::config::{Compiler, ConfigSource};
use pontoon::port::state::State;
use pontoon::testkit::{Fate, Response, TestBridge, run};
use pontoon::{Clock, Context, Fault, Next, Outcome, Reason};
use pontoon_core::Entropy;
use serde_json::json;

use crate::literals::arrival;
use crate::ports::{Direct, Still};
use crate::sender::TrayType;
use crate::store::ShelfType;

const ROUTES: &str = r#"
stores: { lease: { type: frozen_shelf }, outbox: { type: frozen_shelf }, dlq: { type: frozen_shelf } }
receivers: [{ id: in, transport: sqs, options: { queue: ingress, unwrap: trim } }]
senders: [{ id: tray, transport: frozen_tray, options: { label: front } }]
bindings: [{ id: out, sender_id: tray, address: "orders/{$.id}" }]
processors: [{ id: stamp, type: frozen_stamp, options: { field: $.id } }]
routes: [{ id: orders, receiver_id: in, delivery_mode: shared_outbox, processors: [stamp], bindings: [out] }]
"#;

async fn bridge(shelf: &ShelfType) -> TestBridge {
    let builder = TestBridge::builder().registry(|registry| crate::extend(registry).with_store(shelf.clone()));
    builder.routes(ROUTES).build().await.unwrap()
}

#[test]
fn a_message_is_stamped_stored_retried_and_sent() {
    run(async {
        let shelf = ShelfType::default();
        let bridge = bridge(&shelf).await;
        let id = bridge.push(r#" {"id":7} "#);
        assert_eq!(bridge.poll().await[&id].fate, Fate::Stored);
        assert_eq!((shelf.0.records.lock().unwrap().len(), shelf.0.finished.lock().unwrap().len()), (1, 0));

        bridge.destinations().respond_next("tray", 1, Response::Fail(Fault::retryable(Reason::UNAVAILABLE, "down")));
        bridge.run_for(Duration::from_secs(300)).await;
        bridge.assert_sent("tray", &[r#"{"id":7}"#]);
        bridge.assert_held(&[]);
        assert_eq!(bridge.backlog().await, 0);
        assert_eq!(shelf.0.finished.lock().unwrap().len(), 1);
        assert!(!shelf.0.items.lock().unwrap().is_empty(), "the drainer's lease is in the store");

        // The kit calls only `preview`, so what it accepted is handed to `send` here.
        let (sent, tray) = (bridge.destinations().accepted().remove(0), TrayType::default());
        let request = json!({ "label": "front", "address": "orders/7", "stamp": "orders:7", "body": r#"{"id":7}"# });
        assert_eq!(sent.request, request);
        tray.sender("front").send(sent.outgoing).await.unwrap();
        assert_eq!(*tray.0.lock().unwrap(), [request]);
    });
}

#[test]
fn a_dead_letter_is_kept_in_the_store_and_redriven_from_it() {
    run(async {
        let shelf = ShelfType::default();
        let bridge = bridge(&shelf).await;
        let id = bridge.push("{}");
        bridge.poll().await;
        bridge.assert_dead_lettered(&[(&id, "unstamped")]).await;
        assert_eq!(shelf.0.letters.lock().unwrap().len(), 1);

        let entry = bridge.dead_letters().await.remove(0);
        let request = json!({ "action": "redrive", "filter": { "ids": [entry.id] }, "body": r#"{"id":8}"# });
        assert_eq!(bridge.redrive(request).await.unwrap()["redriven"], 1);
        bridge.run_for(Duration::from_secs(300)).await;
        bridge.assert_sent("tray", &[r#"{"id":8}"#]);
        assert!(shelf.0.letters.lock().unwrap().is_empty());
    });
}

#[test]
fn the_handlers_take_a_source_of_ones_own() {
    run(async {
        let bridge = bridge(&ShelfType::default()).await;
        let arrivals = [arrival(r#"{"id":9}"#, bridge.now())];
        let ingested = bridge.handlers().ingress(&arrivals, &Still::default(), bridge.deadline()).await;
        assert_eq!(ingested.settlements[0].fate, Fate::Stored);
    });
}

#[test]
fn a_chain_runs_on_ports_of_ones_own() {
    run(async {
        let still = Still::default();
        let config = still.compile(&still.read().await.unwrap()).await.unwrap();
        let (route, state) =
            (&config.routes[0], State::new(config.stores.leases.clone(), Arc::new(Entropy::seeded(1))));
        let dispatch = Direct(route.bindings[0].subscribers[0].sender.clone());
        let context = Context::new(&route.id, still.now() + Duration::from_secs(60), &state, &still);
        let envelope = arrival(r#"{"id":7}"#, still.now()).message.envelope;
        assert_eq!(Next::new(&route.processors, &dispatch, context).run(envelope).await, Ok(Outcome::Delivered));
        assert_eq!(still.tray.0.lock().unwrap()[0]["stamp"], "orders:7");
    });
}
