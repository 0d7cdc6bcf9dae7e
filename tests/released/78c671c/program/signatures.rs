//! The other public functions, fields and constants. These only have to compile.
#![allow(dead_code, reason = "nothing here is run")]

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use pontoon::batch::Batcher;
use pontoon::expr::{Address, Member, Template};
use pontoon::port::config::{Document, Resources, SCHEMAS_FOLDER, Secret};
use pontoon::port::dead_letters::{EntryId, UNROUTED};
use pontoon::port::outbox::{Page, Payload, Position};
use pontoon::port::sender::{Destination, Outgoing, Sender};
use pontoon::port::source::Arrival;
use pontoon::port::state::{Change, Key, MAX_VALUE_BYTES, Seen, State};
use pontoon::port::store::{FORMAT_VERSION, Retention, StoreError, StoreSpec, check_format};
use pontoon::port::subscriptions::{Subscription, overlap, receiver_mark};
use pontoon::testkit::conformance::{self, samples};
use pontoon::testkit::{
    Attempt, Builder, Destinations, Drained, Fate, Linked, MemoryResources, MemorySource, Response, Settlement,
    StoreCall, StoreFaults, TestBridge, TestClock, Trip, stand_in_senders,
};
use pontoon::{
    Bytes, Class, Clock, Context, Envelope, Fault, Header, Headers, Message, Next, Period, Processor, Reason, Registry,
    Setup, SetupError, Timestamp,
};
use pontoon_core::route::{QueueRef, Stack};

use crate::sender::TrayType;
use crate::store::ShelfType;

const TIME: Duration = Duration::ZERO;

fn messages(envelope: &Envelope, header: &Header, at: Timestamp) {
    let _: (&String, &Bytes, &Headers) = (&envelope.id, &envelope.body, &envelope.headers);
    let _: [&Option<String>; 4] =
        [&envelope.subject, &envelope.group_id, &envelope.ordering_key, &envelope.trace_header];
    let _: (Timestamp, Option<u128>) = (envelope.sent_at, envelope.sequence);
    let _: (u32, String, usize) = (envelope.hops(), envelope.source_order(), envelope.size());
    let _: Option<Cow<'_, [Member<'_>]>> = envelope.members();
    let _: [Header; 3] = [Header::new("String.json", "{}"), Header::number(1), Header::binary(vec![0])];
    let _: (&str, &str, bool) = (header.data_type(), header.base_type(), header.is_binary());
    let _: (&Bytes, Option<&str>, Cow<'_, str>) = (header.as_bytes(), header.as_text(), header.to_text());
    let _: (u64, Duration, Timestamp, Timestamp) = (at.as_millis(), at.since(at), at + TIME, at - TIME);
    let _: (Result<Timestamp, String>, Result<Period, String>) = (at.to_string().parse(), "1s".parse());
}

fn faults(fault: Fault, error: StoreError) {
    let _: (Class, &str, &str, Option<Duration>) =
        (fault.class, fault.reason.as_str(), &fault.detail, fault.retry_after);
    let _: [&Option<Box<str>>; 2] = [&fault.processor, &fault.binding];
    let _: Fault = fault.retry_after(TIME).at_binding("out").escalate(Class::Poison, Reason::EXPIRED);
    let _: [fn(Reason, String) -> Fault; 4] =
        [Fault::retryable, Fault::deferred, Fault::poison, Fault::invalid_for_state];
    let _: [Fault; 3] = [Fault::new(Class::Poison, Reason::REJECTED, 1), Fault::filtered("no"), error.into()];
    let _: (SetupError, &[(&str, &str)]) = (SetupError::invalid("option", "no"), Reason::BUILT_IN);
}

async fn processors(setup: Setup<'_>, next: Next<'_>, processor: &dyn Processor) -> Result<(), StoreError> {
    let _: (&str, &Stack, &Arc<dyn Resources>) = (setup.id, setup.stack, setup.resources);
    let _: Setup<'_> = Setup::new(setup.id, setup.stack, setup.resources);
    let _: (Vec<&str>, bool) = (processor.bindings(), processor.needs_direct_send());
    let context: Context<'_> = next.to_binding("out").context();
    let _: (u32, Timestamp, Timestamp) = (context.redrives, context.deadline, context.cut_off);
    let _: (String, f64) = (context.entropy.token(), context.state.entropy().fraction());
    let _: Option<u8> = context.clock.until(context.deadline, async { 1 }).await;
    let (state, key): (&State, Key) = (context.state, Key::alone("space"));
    let mut seen: Seen<u8> = state.get(&key).await?;
    let _: (Option<u8>, Vec<(String, u8)>) = (seen.value, state.list("space").await?);
    let _: bool = state.try_change(&key, &mut Seen::default(), Change::Put(1)).await?;
    state.update(&key, &mut seen, |_: Option<&u8>| (Change::Keep, ())).await
}

fn senders(sender: &dyn Sender, outgoing: &Outgoing, batcher: &Batcher<TrayType>, secret: &Secret) {
    let _: (&String, &Option<Address>, &Envelope) = (&outgoing.id, &outgoing.address, &outgoing.envelope);
    let _: Result<Destination, String> = sender.destination(None::<&Template>);
    let Destination { queue, arn, actions, .. } = Destination::resource("arn", ["sqs:SendMessage"]);
    let _: (Option<QueueRef>, Option<String>, Vec<&'static str>) = (queue, arn, actions);
    let _: (&TrayType, &str) = (batcher.call(), secret.expose());
}

fn stores(spec: &StoreSpec, position: &Position, page: &Page, payload: &Payload) {
    let _: (&String, &Option<String>, Retention) = (&spec.kind, &spec.location, spec.retention);
    let _: [Period; 2] = [spec.stale_claim_duration, spec.operation_timeout];
    let _: (&serde_json::Map<String, serde_json::Value>, bool) = (&spec.options, spec.same_place(spec));
    let _: (&str, Position, Position) = (position.key(), position.before_key(), position.past_key());
    let _: (Option<&Position>, EntryId) = (page.next(), EntryId::new(UNROUTED, Some("out"), payload.outgoing()));
    let _: (Result<(), StoreError>, usize, &str) = (check_format(FORMAT_VERSION), MAX_VALUE_BYTES, SCHEMAS_FOLDER);
}

fn subscriptions(filters: &[String]) {
    let Subscription { receiver, filter, except, .. } = Subscription::all("in", filters).remove(0);
    let _: (String, bool, Vec<String>) = (receiver_mark(&receiver), overlap(&filter, "#"), except);
}

fn registry(processor: Arc<dyn Processor>) -> serde_json::Value {
    stand_in_senders(Registry::new())
        .with_payload_fetcher(Arc::new(move |_: Vec<String>| processor.clone()))
        .wrap_senders(|_: &str, _: &str, sender| sender)
        .wrap_processors(|_: &str, _: &str, processor| processor)
        .wrap_stores(|store| Arc::new(Linked::new(store, Arc::new(StoreFaults::default()))))
        .json_schema()
}

async fn test_bridge(builder: Builder) {
    let resources = MemoryResources::default().with_schema("order.json", "{}").with_secret("token", "secret");
    let builder = builder.document(Document::new("routes", "")).resources(Arc::new(resources));
    let _: TestBridge = builder.seed(1_u64).timeout(TIME).clustered(TIME).unloaded();
    let bridge: TestBridge = TestBridge::new("").await.copy();
    bridge.set_routes("");
    bridge.advance(TIME).await;
    let _: Result<(), String> = bridge.reload().await;
    let _: [String; 2] = [bridge.send("route", bridge.envelope("")), bridge.push_with("", |_: &mut Envelope| ())];
    let _: [Vec<String>; 2] = [bridge.sent("out"), bridge.held()];
    let Settlement { fate, fault, wait, .. } = bridge.poll().await.swap_remove("m1").unwrap();
    let _: (bool, Option<Fault>, Duration) = (fate.is_held(), fault, wait);
    let Drained { report, next_due, busy_until, fault, .. } = bridge.drain().await;
    let _: (u64, [Option<Timestamp>; 2], Option<Fault>) =
        (report.total().count(Fate::Stored), [next_due, busy_until], fault);
    bridge.documents().put(Document::new("routes", ""));
    bridge.documents().remove("routes");
    bridge.documents().set_outage(Some("down"));
    bridge.stores().next(StoreCall::ALL[0], 1_usize, Trip::Hangs);
    bridge.stores().always(StoreCall::Claim, Trip::Hangs);
    bridge.stores().slow(StoreCall::Claim, TIME);
    bridge.stores().recover();
    let _: (usize, Vec<StoreCall>) = (bridge.documents().reads(), bridge.stores().take_calls());
}

fn test_doubles(sender: Arc<dyn Sender>, message: Message) {
    let clock: Arc<dyn Clock> = Arc::new(TestClock::new().ahead(TIME));
    let (destinations, source) = (Destinations::new(clock.clone()), MemorySource::new(clock));
    destinations.respond(|attempt: &Attempt| (attempt.at > TestClock::START).then_some(Response::Hang));
    destinations.respond_always("out", Response::Accept);
    destinations.recover();
    let _: (Arc<dyn Sender>, String) = (destinations.intercept("out", sender), destinations.attempts()[0].body());
    source.set_retention(TIME);
    source.send(message);
    let arrivals: Vec<Arrival> = source.receive("queue", 10_usize, TIME);
    source.delete(&arrivals[0].receipt);
    let _: (Vec<String>, Vec<Message>, Option<Timestamp>) = (source.queues(), source.messages(), source.next_visible());
}

async fn conformance_suite(store: &ShelfType, spec: &StoreSpec) {
    conformance::state(store, spec).await;
    conformance::outbox(store, spec).await;
    conformance::dead_letters(store, spec).await;
    let message: Message = samples::awkward_message("m1", "{}");
    let _: String = samples::failure("route", &message, &samples::item("token").token, TestClock::START).token;
    let _: String = samples::tried(&samples::record("partition", "key/1", message), 1_u32).id;
}

const _: &[Reason] = &[
    Reason::RETRIES_EXHAUSTED,
    Reason::REJECTED,
    Reason::TOO_LARGE,
    Reason::INVALID_BODY,
    Reason::INVALID_HEADER,
    Reason::INVALID_ADDRESS,
    Reason::NO_MATCH,
    Reason::MISSING_KEY,
    Reason::TRANSFORM_FAILED,
    Reason::VALIDATION_FAILED,
    Reason::SCHEMA_VIOLATION,
    Reason::TENANT_REFUSED,
    Reason::UNWRAP_FAILED,
    Reason::UNREADABLE,
    Reason::FILTERED,
    Reason::EXPIRED,
    Reason::MAX_HOPS,
    Reason::PANICKED,
    Reason::SOURCE_EXPIRING,
    Reason::RECEIVE_LIMIT,
    Reason::RULE_FAILED,
    Reason::ROUTE_REMOVED,
    Reason::BINDING_REMOVED,
    Reason::UNAVAILABLE,
    Reason::THROTTLED,
    Reason::MISCONFIGURED,
    Reason::TIMED_OUT,
    Reason::NO_ROUTE,
    Reason::NO_CONFIG,
    Reason::CONFIG_CHANGING,
    Reason::PAUSED,
    Reason::DEADLINE,
    Reason::KEY_BLOCKED,
    Reason::OUTBOX_FULL,
    Reason::RATE_LIMITED,
    Reason::CIRCUIT_OPEN,
    Reason::IN_PROGRESS,
    Reason::STORE_UNAVAILABLE,
    Reason::STORE_BROKEN,
];
