//! Files as editors save them, and as GoBridge's users have them.

use std::time::Duration;

use pontoon_config::Setting;
use pontoon_core::port::config::Document;
use pontoon_core::route::{Config, DeliveryMode};

use crate::support::{assert_refused, assert_warned, compile, route};

const CLEAN: &str = "delivery_mode: shared_outbox, partitions: 8, paused: true, policy: { send_timeout: 90s, backoff: { multiplier: 1.5 } }";

fn meaning(config: Config) -> impl PartialEq + std::fmt::Debug {
    let route = config.routes[0].clone();
    (route.delivery_mode, route.partitions, route.paused, route.policy.clone(), config.warnings)
}

#[test]
fn every_spelling_means_what_the_clean_file_does() {
    let clean = route(CLEAN);
    let read = compile(&clean).unwrap().routes.remove(0);
    assert_eq!((read.delivery_mode, read.policy.send_timeout), (DeliveryMode::SharedOutbox, Duration::from_secs(90)));
    assert_eq!(read.policy.backoff.multiplier, 1.5);
    let json = serde_saphyr::from_str::<serde_json::Value>(&clean).unwrap();
    let spellings = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', " # a comment\n\n"),
        format!("---\n---\n{}...\n", clean.replace("senders:", "---\nsenders:")),
        format!("x-shared: &shared {{ {CLEAN} }}\n{}", route("<<: *shared")),
        clean.replace(": 8", ": '8'").replace("1.5", "\"1.5\"").replace("true", "'true'"),
        clean.replace("shared_outbox", "Shared_Outbox").replace("sqs", "SQS").replace("true", "TRUE"),
        clean.replace("90s", "1m30s"),
        clean.replace("90s", "90 s"),
        format!("{json:#}").replace("  ", "\t"),
    ];
    for text in spellings {
        let config = compile(&text).unwrap_or_else(|faults| panic!("{faults:#?} in:\n{text}"));
        assert_eq!(meaning(config), meaning(compile(&clean).unwrap()), "{text}");
    }
}

#[test]
fn a_gobridge_file_loads_where_it_has_a_meaning() {
    let keys = "delivery_mode: shared_outbox, policy: { ack_after: outbox_persist, allow_unfenced: true }";
    let file = format!("bridge: {{ id: b, deployment_mode: clustered }}{}", route(keys));
    let file = file.replace("queue: sample_out", "queue_name: far, region: eu-west-1");
    let sender = compile(&file).unwrap().routes[0].bindings[0].subscribers[0].sender.clone();
    assert_eq!(sender.destination(None).unwrap().arn.unwrap(), "arn:aws:sqs:eu-west-1:000000000000:far");
    assert_warned(&file.replace("queue: ingress", "queue: ingress, max_messages: 10"), &["max_messages", "ignored"]);
}

#[test]
fn the_rest_of_one_says_what_to_write_instead() {
    let broker = route("")
        .replace("sqs, options: { queue: sample_out }", "mqtt, options: { broker_url: 'tcp://localhost:1883' }");
    assert_refused(&broker, &["broker_url", "sessions"]);
}

#[test]
fn a_setting_may_be_any_whole_number_without_quotes() {
    let read = pontoon_config::read_file::<Vec<Setting>>(&Document::new("settings.yaml", "[5, -5, '-5']")).unwrap();
    assert_eq!(Vec::from_iter(read[0].iter().map(Setting::to_string)), ["5", "-5", "-5"]);
}
