//! The `broker` example, while the bridge is killed and the broker restarts.

use std::collections::BTreeSet;

use aws_config::Region;
use pontoon_e2e::emulator::Emulator;
use pontoon_e2e::mosquitto::Mosquitto;
use pontoon_e2e::paths::example;
use pontoon_e2e::{Queue, eventually};

use crate::live_run::Site;

const MACHINES: usize = 10;
const MESSAGES: usize = 10_000;

#[tokio::test(flavor = "multi_thread")]
async fn ten_thousand_messages_survive_a_kill_of_the_bridge_and_a_restart_of_the_broker() {
    let (emulator, mut broker) = (Emulator::start().await, Mosquitto::start().await);
    let config = emulator.sdk_config().await.into_builder().region(Region::new("us-west-1")).build();
    let processed = Queue::create(&aws_sdk_sqs::Client::new(&config), "processed").await;
    let routes = example("broker/routes.yaml").replace("tcp://localhost:1883", &broker.url());
    let mut site = Site::new(&routes.replace("123456789012", "000000000000"));
    site.aws_port = emulator.port();

    let publish = async |broker: &Mosquitto, numbers: std::ops::Range<usize>| {
        for machine in 0..MACHINES {
            let own = numbers.clone().skip(machine).step_by(MACHINES);
            broker.publish(&format!("events/machine-{machine}/count"), own.map(|number| number.to_string())).await;
        }
    };
    let mut arrived = BTreeSet::new();
    let mut await_arrivals = async |count: usize| {
        eventually(&format!("{count} messages"), async || {
            arrived.extend(processed.take_all().await.iter().map(|it| it.body().unwrap().parse::<usize>().unwrap()));
            (arrived.len() >= count).then_some(())
        })
        .await;
    };

    site.connect().await.stop().await;
    publish(&broker, 0..MESSAGES / 2).await;
    let run = site.connect().await;
    broker.await_count("Received PUBACK from bridge-01", 500).await;
    drop(run);
    assert!(broker.count("Received PUBACK from bridge-01") < MESSAGES / 2, "the kill came after the work");

    publish(&broker, MESSAGES / 2..MESSAGES).await;
    let run = site.connect().await;
    broker.await_count("Received PUBACK from bridge-01", 2000).await;
    broker.stop();
    assert!(broker.count("Received PUBACK from bridge-01") < MESSAGES, "the restart came after the work");
    run.await_saying("the session is not connected").await;
    broker.start_again().await;

    for count in (1000..=MESSAGES).step_by(1000) {
        await_arrivals(count).await;
    }
    assert_eq!(arrived, BTreeSet::from_iter(0..MESSAGES));
    run.stop().await;
    assert_eq!(site.pontoon("dlq summary --json").json()["total"], 0);
}
