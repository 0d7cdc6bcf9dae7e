//! A session under a lease in a stack's table: held by the drainer, or by one of two processes.

use std::time::Duration;

use pontoon_e2e::mosquitto::Mosquitto;
use pontoon_e2e::{Deployment, Function};
use serde_json::json;

use crate::live_run::{CONNECTED, Site};
use crate::{accepted, healthy_endpoint, routes};

const TAKEN_OVER: &str = "already connected";

#[tokio::test(flavor = "multi_thread")]
async fn a_scheduled_run_holds_the_session_and_the_next_resumes_it() {
    let (stack, mut broker, endpoint) =
        (Deployment::new().deploy().await, Mosquitto::start().await, healthy_endpoint().await);
    stack.set_schedule(false).await;
    stack.apply(&routes(&broker.url(), "'events/#'", &endpoint));
    let drainers = [stack.spawn(Function::Drainer).await, stack.spawn(Function::Drainer).await];
    let run = async |nth: usize| {
        drainers[nth].invoke_raw(json!({ "wake": "schedule" }).to_string(), Duration::from_secs(10)).await.unwrap()
    };

    let publish = async {
        broker.await_count("Sending SUBACK to bridge", 1).await;
        broker.publish("events/a", ["during"]).await;
    };
    let (first, second, ()) = tokio::join!(run(0), run(1), publish);
    assert_eq!((&first["error"], &second["error"]), (&json!(null), &json!(null)));
    assert_eq!((accepted(&endpoint, 1).await, broker.count(TAKEN_OVER)), (vec!["during".into()], 0));

    broker.publish("events/a", ["between"]).await;
    assert_eq!(run(1).await["delivered"], 1);
    assert_eq!(accepted(&endpoint, 2).await, ["during", "between"]);

    broker.stop();
    assert!(run(0).await["error"].as_str().unwrap().contains("the session `plant`"));
    stack.pontoon("status").says(&["failing", "mqtt:plant"]).says(&["unavailable: the session `plant`"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_standby_takes_an_exclusive_session_over_when_its_holder_dies() {
    let (stack, broker, endpoint) =
        (Deployment::new().deploy().await, Mosquitto::start().await, healthy_endpoint().await);
    let stores = [
        ("lease", "StateTable"),
        ("managed_subscriptions", "StateTable"),
        ("outbox", "OutboxTable"),
        ("dlq", "DeadLetterTable"),
    ];
    let stores = stores.map(|(role, id)| stack.store(role, id)).join(", ");
    let routes = routes(&broker.url(), "'#'", &endpoint).replace("persistent", "exclusive");
    let mut sites = [(); 2].map(|()| Site::new(&format!("{routes}stores: {{ {stores} }}")));
    sites.iter_mut().for_each(|site| site.aws_port = stack.emulator.port());

    let (holder, standby) = (sites[0].connect().await, sites[1].start());
    standby.await_saying("stands by").await;
    broker.publish("a", ["before"]).await;
    broker.await_count("Received PUBACK from bridge", 1).await;
    assert!(!standby.said().contains(CONNECTED));

    drop(holder);
    broker.publish("a", ["after"]).await;
    assert_eq!(accepted(&endpoint, 2).await, ["before", "after"]);
    assert_eq!(broker.count(TAKEN_OVER), 0);
}
