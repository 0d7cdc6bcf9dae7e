//! Pausing, status and tracing.

use pontoon_engine::operator::Place;

use crate::support::*;

const FAN_OUT: &str =
    "receiver_id: standard, delivery_mode: shared_outbox, dispatch_mode: fan_out, bindings: [a, b, c]";

#[tokio::test(start_paused = true)]
async fn a_pause_holds_messages_where_they_are_and_survives_an_edit() {
    let bridge = bridge(FAN_OUT).await;
    bridge.push("stored");
    bridge.poll().await;
    bridge.handlers().set_paused("r", true).await.unwrap();
    bridge.set_routes(&routes(&format!("{FAN_OUT}, paused: false")));
    let id = bridge.push("at the source");
    bridge.run_for(HOUR * 5).await;
    bridge.assert_held(&[&id]);
    assert_eq!((bridge.destinations().attempts().len(), bridge.backlog().await), (0, 3));

    bridge.handlers().set_paused("r", false).await.unwrap();
    bridge.run_for(HOUR).await;
    bridge.assert_sent("a", &["stored", "at the source"]);
}

#[tokio::test(start_paused = true)]
async fn pausing_a_route_that_does_not_exist_lists_those_that_do() {
    let error = bridge(FAN_OUT).await.handlers().set_paused("typo", true).await.unwrap_err();
    assert!(error.to_string().ends_with("the routes are: r"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn status_and_trace_show_where_each_destination_stands() {
    let bridge = bridge(FAN_OUT).await;
    bridge.destinations().respond_always("a", down());
    bridge.destinations().respond_always("b", rejecting());
    let id = bridge.push("x");
    bridge.run_for(MINUTE).await;

    let durables = bridge.handlers().status().await.unwrap().routes.remove(0).durables;
    let depths: Vec<_> = durables.iter().map(|it| (&*it.binding, it.backlog, it.oldest_age_seconds)).collect();
    assert_eq!(depths, [("a", 1, Some(60)), ("b", 0, None), ("c", 0, None)]);
    let sightings = bridge.handlers().trace(&id).await.unwrap();
    let places: Vec<_> = sightings.iter().map(|seen| (seen.binding.as_deref().unwrap(), seen.place)).collect();
    assert_eq!(
        places,
        [("b", Place::DeadLetter), ("a", Place::Outbox), ("b", Place::LeftOutbox), ("c", Place::LeftOutbox)]
    );
    assert_eq!(bridge.handlers().trace("unknown").await.unwrap(), []);
}
