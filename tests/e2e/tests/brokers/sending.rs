//! From one broker to another.

use pontoon_e2e::mosquitto::Mosquitto;
use rumqttc::v5::mqttbytes::v5::PublishProperties;

use crate::live_run::Site;

fn routes(from: &Mosquitto, to: &Mosquitto) -> String {
    format!(
        "sessions:
  - {{ id: from, transport: mqtt, options: {{ session: {{ broker_url: '{}', client_id: bridge }} }} }}
  - {{ id: to, transport: mqtt, options: {{ session: {{ broker_url: '{}', client_id: bridge }} }} }}
receivers: [{{ id: in, transport: mqtt, session_id: from, topics: ['events/#'] }}]
senders: [{{ id: out, transport: mqtt, session_id: to, options: {{ retain: true }} }}]
bindings: [{{ id: to-out, sender_id: out, address: 'copies/{{header.unit}}' }}]
routes: [{{ id: r, receiver_id: in, bindings: [to-out], policy: {{ backoff: {{ max_interval: 1s }} }} }}]",
        from.url(),
        to.url()
    )
}

fn of_unit(unit: &str) -> PublishProperties {
    PublishProperties { user_properties: vec![("unit".into(), unit.into())], ..PublishProperties::default() }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_payload_and_its_properties_arrive_after_the_other_broker_was_down() {
    let (from, mut to) = (Mosquitto::start().await, Mosquitto::start().await);
    let site = Site::new(&routes(&from, &to));
    let _run = site.connect().await;
    for payload in [&b"\xff\x00 first"[..], b"second"] {
        to.stop();
        from.device().publish("events/a", [payload], of_unit("küche")).await;
        from.await_count("Received PUBACK from bridge", from.count("Received PUBLISH")).await;
        to.start_again().await;
        to.await_count("Sending PUBACK to bridge-", 1).await;

        let mut reader = to.device();
        reader.subscribe("copies/#").await;
        let copy = reader.receive().await;
        assert_eq!((&copy.topic[..], &copy.payload[..], copy.retain), ("copies/küche".as_bytes(), payload, true));
        let properties = copy.properties.unwrap().user_properties;
        let value = |name: &str| properties.iter().find(|(it, _)| it == name).map(|(_, value)| value.as_str());
        assert_eq!((value("unit"), value("x-bridge.hops")), (Some("küche"), Some("1")));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn what_the_broker_would_not_take_is_a_dead_letter_and_the_rest_go_on() {
    let (from, to) = (Mosquitto::start().await, Mosquitto::with("max_packet_size 2000").await);
    let site = Site::new(&routes(&from, &to));
    let (run, mut reader) = (site.connect().await, to.device());
    reader.subscribe("#").await;
    from.device().publish("events/a", ["a wildcard"], of_unit("#")).await;
    from.device().publish("events/a", ["x".repeat(2000), "fits".into()], of_unit("press")).await;
    assert_eq!(reader.receive().await.payload, "fits");
    from.await_count("Received PUBACK from bridge", 3).await;
    run.stop().await;
    site.pontoon("dlq summary").says(&["invalid_address"]).says(&["too_large"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_route_that_hears_itself_is_stopped_by_the_hop_count() {
    let broker = Mosquitto::start().await;
    let looping = routes(&broker, &broker).replacen("id: bridge", "id: reader", 1).replace("copies/", "events/");
    let site = Site::new(&looping);
    let run = site.connect().await;
    broker.device().publish("events/a", ["round"], of_unit("a")).await;
    run.await_saying("hop").await;
    run.stop().await;
    assert_eq!(site.pontoon("dlq summary --json").json()["total"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn more_messages_than_the_broker_takes_at_once_each_arrive_once() {
    let (from, to) = (Mosquitto::start().await, Mosquitto::with("max_inflight_messages 3").await);
    let site = Site::new(&routes(&from, &to));
    site.connect().await.stop().await;
    from.device().publish("events/a", (0..250).map(|nth| nth.to_string()), of_unit("press")).await;
    let run = site.connect().await;
    from.await_count("Received PUBACK from bridge", 250).await;
    assert!(!run.said().contains("held"), "{}", run.said());
    assert_eq!(to.count("Sending PUBACK to bridge-"), 250);
}
