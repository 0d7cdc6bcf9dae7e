//! One key's messages share a request where their sender keeps their order, and each ends as it would alone.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::route::{QueueRef, Stack};
use pontoon_core::{Clock, Envelope, Fault, Message, Reason, async_trait};
use pontoon_engine::{Bridge, Fate, Settlement, Wake};
use pontoon_testkit::{MemorySource, TestClock};

use crate::support::{MINUTE, bridge_on, unavailable};

/// It refuses the body `bad`, and is down for a request that begins with `down` or `"down"`. The body `slow`
/// goes alone, and takes three seconds.
struct Bucket {
    clock: Arc<dyn Clock>,
    objects: Mutex<Vec<String>>,
}

fn body(outgoing: &Outgoing) -> &str {
    str::from_utf8(&outgoing.envelope.body).unwrap().trim_matches('"')
}

#[async_trait]
impl Sender for Bucket {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.send_in_order(&outgoing, &[]).await.map(drop)
    }

    fn batches_in_order(&self) -> bool {
        true
    }

    async fn send_in_order(&self, first: &Outgoing, behind: &[&Outgoing]) -> Result<usize, Fault> {
        self.clock.sleep(Duration::from_millis(30)).await;
        match body(first) {
            "bad" => return Err(Fault::poison(Reason::INVALID_BODY, "it is bad")),
            "down" => return Err(unavailable()),
            "slow" => self.clock.sleep(Duration::from_secs(3)).await,
            _ => {}
        }
        let behind = behind.iter().map(|next| body(next)).take_while(|next| !["bad", "down", "slow"].contains(next));
        let lines = Vec::from_iter([body(first)].into_iter().chain(behind));
        self.objects.lock().unwrap().push(lines.join(" "));
        Ok(lines.len() - 1)
    }

    fn preview(&self, _: &Outgoing) -> Result<serde_json::Value, Fault> {
        Ok(serde_json::Value::Null)
    }
}

/// Runs one FIFO group through ingress and the drainer. Gives the objects, and how each message was settled.
async fn play(route: &str, limits: &str, bodies: &[&str]) -> (Vec<String>, Vec<Settlement>) {
    let clock: Arc<dyn Clock> = Arc::new(TestClock::new());
    let bucket = Arc::new(Bucket { clock: clock.clone(), objects: Mutex::default() });
    let bridge: Bridge = bridge_on(bucket.clone(), &clock, &format!("receiver_id: fifo, {route}"), limits);
    let (source, queue) = (MemorySource::new(clock.clone()), Stack::offline().queue_arn(&QueueRef::named("in.fifo")));
    for (body, sequence) in bodies.iter().zip(1..) {
        let mut envelope = Envelope::new(format!("m{sequence}"), body.to_string(), clock.now());
        (envelope.group_id, envelope.sequence) = (Some("key".into()), Some(sequence));
        envelope.subject = Some(body.to_string());
        source.send(Message { source: queue.clone(), envelope });
    }
    let ingested = bridge.ingress(&source.receive(&queue, 1000, MINUTE), &source, clock.now() + MINUTE).await;
    assert_eq!(bridge.drain(Wake::Sweep, clock.now() + MINUTE).await.fault, None);
    let objects = bucket.objects.lock().unwrap().clone();
    (objects, ingested.settlements)
}

fn fates(settlements: &[Settlement]) -> Vec<Fate> {
    settlements.iter().map(|settlement| settlement.fate).collect()
}

#[tokio::test(start_paused = true)]
async fn a_key_goes_in_one_request_in_both_modes_and_past_what_is_filtered_out() {
    for mode in ["direct_hold", "shared_outbox"] {
        let route = format!("delivery_mode: {mode}, processors: [moody]");
        assert_eq!(play(&route, "", &["a", "b", "unwanted", "c"]).await.0, ["a b c"], "{mode}");
        assert_eq!(play(&route, "", &["a", "b", "bad", "c", "d"]).await.0, ["a b", "c d"], "{mode}");
        assert_eq!(play(&route, "", &["a", "down", "b", "c"]).await.0, ["a"], "{mode}");
    }
}

#[tokio::test(start_paused = true)]
async fn those_behind_a_failure_are_held_untried_even_if_they_could_have_been_settled() {
    let (objects, settled) = play("processors: [moody]", "", &["down", "a", "unwanted", "poison", "b"]).await;
    assert_eq!(fates(&settled), [Fate::Retried, Fate::Deferred, Fate::Deferred, Fate::Deferred, Fate::Deferred]);
    assert!(objects.is_empty());
    for behind in &settled[1..] {
        assert_eq!(behind.fault.as_ref().unwrap().reason, Reason::KEY_BLOCKED);
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_passes_a_message_that_blocks_its_key_or_hangs() {
    for (second, policy) in [("poison", "{ on_permanent_failure: block }"), ("hang", "{}")] {
        let (objects, settled) = play(&format!("processors: [moody], policy: {policy}"), "", &["a", second, "b"]).await;
        assert_eq!(objects, ["a"]);
        assert!(settled[0].fate == Fate::Delivered && settled[1].fate.is_held() && settled[2].fate.is_held());
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeat_within_the_key_is_found_and_waits_for_no_timeout() {
    let (objects, settled) = play("processors: [once]", "", &["a", "b", "a", "c"]).await;
    assert_eq!(objects.join(" "), "a b c");
    assert_eq!(fates(&settled), [Fate::Delivered, Fate::Delivered, Fate::Duplicate, Fate::Delivered]);
}

#[tokio::test(start_paused = true)]
async fn a_messages_parts_go_together_and_stop_at_one_that_is_held() {
    let (objects, settled) = play("processors: [items]", "", &["[1, 2, 3]", r#"[4, "down", 5]"#, "[6]"]).await;
    assert_eq!(objects, ["1 2 3", "4"]);
    assert_eq!(settled[1].parts, [Fate::Delivered, Fate::Retried, Fate::Deferred]);
}

#[tokio::test(start_paused = true)]
async fn a_long_key_goes_a_hundred_at_a_time_and_a_limited_sender_takes_one() {
    let bodies = Vec::from_iter((0..250).map(|number| number.to_string()));
    let bodies = Vec::from_iter(bodies.iter().map(String::as_str));
    for mode in ["direct_hold", "shared_outbox"] {
        let objects = play(&format!("delivery_mode: {mode}"), "", &bodies).await.0;
        assert_eq!((objects.len(), objects.join(" ")), (3, bodies.join(" ")), "{mode}");
    }
    assert_eq!(play("", "rate_limit: { max_requests: 9, window: 1s }", &["a", "b"]).await.0, ["a", "b"]);
    assert_eq!(play("processors: [paced]", "", &["a", "b"]).await.0, ["a", "b"]);
}

#[tokio::test(start_paused = true)]
async fn a_long_wait_for_its_turn_spends_no_attempt() {
    let (objects, settled) = play("policy: { send_timeout: 5s }", "", &["slow"; 10]).await;
    assert!(objects.len() > 1 && !fates(&settled).contains(&Fate::Retried), "{:?}", fates(&settled));
}

#[tokio::test(start_paused = true)]
async fn a_convoy_counts_as_one_towards_max_in_flight() {
    for mode in ["direct_hold", "shared_outbox"] {
        let route = format!("delivery_mode: {mode}, policy: {{ max_in_flight: 1 }}");
        assert_eq!(play(&route, "", &["a", "b", "c"]).await.0, ["a b c"], "{mode}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_keys_parked_messages_share_a_request_too() {
    let clock: Arc<dyn Clock> = Arc::new(TestClock::new());
    let bucket = Arc::new(Bucket { clock: clock.clone(), objects: Mutex::default() });
    let route = "receiver_id: stream, policy: { max_replay_attempts: 2, replay_budget: 1ms }";
    let (bridge, source) = (bridge_on(bucket.clone(), &clock, route, ""), MemorySource::new(clock.clone()));
    let stream = "arn:aws:kinesis:us-east-1:000000000000:stream/in";
    for body in ["down", "a", "b", "bad", "c", "d"] {
        let mut envelope = Envelope::new(body, body, clock.now());
        envelope.group_id = Some("key".into());
        source.send(Message { source: stream.into(), envelope });
    }
    let ingested = bridge.ingress(&source.receive(stream, 10, MINUTE), &source, clock.now() + MINUTE).await;
    assert_eq!(fates(&ingested.settlements), [Fate::Stored; 6]);
    clock.sleep(MINUTE).await;
    bridge.drain(Wake::Sweep, clock.now() + MINUTE).await;
    assert_eq!(*bucket.objects.lock().unwrap(), ["a b", "c d"]);
}
