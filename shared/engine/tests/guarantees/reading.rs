//! A message is never discarded because it could not be read, whichever step reads it.

use pontoon_core::{Class, Reason};
use pontoon_testkit::{Fate, Settlement, TestBridge, run};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;

const DAMAGED: &str = "{\"n\": 9}\0";
const OUTBOX: &str = "delivery_mode: shared_outbox, bindings: [d]";
const WANTED: &str = "[{ field: $.n, operator: gt, value: 5 }]";

/// A route's keys and the entries that they name.
type Reader = (String, String);

fn processor(kind: &str, options: &str) -> Reader {
    let entry = format!("processors: [{{ id: p, type: {kind}, options: {options} }}]");
    ("processors: [p], bindings: [a]".into(), entry)
}

fn binding(route: &str, keys: &str) -> Reader {
    (route.into(), format!("bindings: [{{ id: d, {keys} }}]"))
}

/// Each way to filter out the messages whose `n` is not above 5.
fn filters() -> [Reader; 4] {
    let subscriber = format!("[{{ sender_id: a, match: {WANTED} }}]");
    [
        processor("filter", &format!("{{ action: pass, conditions: {WANTED} }}")),
        processor("filter", &format!("{{ action: drop, invert: true, conditions: {WANTED} }}")),
        binding(OUTBOX, &format!("sender_id: a, durable: {{ match: {WANTED} }}")),
        binding(
            OUTBOX,
            &format!("durable: {{ type: last_value, key: id, match: {WANTED}, subscribers: {subscriber} }}"),
        ),
    ]
}

fn other_readers() -> Vec<Reader> {
    let rules = format!("{{ type: rules, default_binding: a, rules: [{{ binding_id: b, match: {WANTED} }}] }}");
    let subscriber = format!("[{{ sender_id: a, match: {WANTED} }}]");
    vec![
        processor("filter", &format!("{{ action: drop, conditions: {WANTED} }}")),
        processor("filter", &format!("{{ action: route, route_to: a, conditions: {WANTED} }}")),
        processor("transform", "{ mappings: [{ source: $.n, target: header.n }] }"),
        processor("enrich", "{ set: { n: '{$.n}' } }"),
        processor("validate", "{ required: [$.n] }"),
        processor("dedupe", "{ key: $.n }"),
        processor("dedupe", "{ version: $.n }"),
        processor("rate_limit", "{ key: $.n }"),
        processor("tenant", "{ key: $.n }"),
        processor("circuit_breaker", "{ key: $.n }"),
        ("ordering_key: $.n, bindings: [a]".into(), String::new()),
        (format!("bindings: [a, b], resolver: {rules}"), String::new()),
        binding("bindings: [d]", "sender_id: a, address: 'to-{$.n}'"),
        binding(OUTBOX, "sender_id: a, address: 'to-{$.n}'"),
        binding(OUTBOX, "durable: { type: last_value, key: $.n, subscribers: [{ sender_id: a }] }"),
        binding(OUTBOX, &format!("durable: {{ type: last_value, key: id, subscribers: {subscriber} }}")),
    ]
}

async fn reading((route, rest): &Reader, policy: &str) -> TestBridge {
    bridge_with(&format!("receiver_id: standard, {route}, policy: {{ {policy} }}"), rest).await
}

async fn settle(bridge: &TestBridge, body: impl Into<Vec<u8>>) -> Settlement {
    let id = bridge.push(body.into());
    bridge.run_for(SECOND).await.swap_remove(&id).expect("it was polled")
}

#[tokio::test(start_paused = true)]
async fn damaged_json_is_a_dead_letter_that_says_where_whatever_reads_it() {
    for reader in filters().into_iter().chain(other_readers()) {
        let bridge = reading(&reader, "on_permanent_failure: drop").await;
        settle(&bridge, DAMAGED).await;
        let letters = bridge.dead_letters().await;
        let [letter] = &letters[..] else { panic!("{reader:?} left {letters:?}") };
        assert_eq!((&*letter.reason, letter.message.body.as_deref()), ("invalid_json", Some(DAMAGED)), "{reader:?}");
        assert!(letter.error.contains("offset 8, found a NUL byte"), "{reader:?}: {}", letter.error);
        assert!(bridge.destinations().attempts().is_empty(), "{reader:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_that_reads_no_body_field_carries_damaged_json_as_it_is() {
    let reader = processor("filter", "{ action: drop, conditions: [{ field: x-env, operator: exists }] }");
    let bridge = reading(&reader, "").await;
    settle(&bridge, DAMAGED).await;
    bridge.assert_sent("a", &[DAMAGED]);
}

#[tokio::test(start_paused = true)]
async fn only_what_was_read_and_compared_is_filtered_out() {
    for reader in filters() {
        let bridge = reading(&reader, "").await;
        for (body, reason) in [
            (&b"n=9"[..], Reason::INVALID_JSON),
            (b"\x1f\x8b\x08", Reason::INVALID_JSON),
            (b"", Reason::INVALID_JSON),
            (b"[{\"n\": 9},", Reason::INVALID_JSON),
            (br#""{\"n\": 9}""#, Reason::INVALID_JSON),
            (br#"{"n": "2,500"}"#, Reason::INCOMPARABLE),
        ] {
            let Settlement { fate, fault, .. } = settle(&bridge, body).await;
            assert_eq!(
                (fate, fault.unwrap().reason),
                (Fate::DeadLettered, reason),
                "{reader:?} {}",
                body.escape_ascii()
            );
        }
        for body in [r#"{"n": 1}"#, r#"{"n": null}"#, "{}", "[9]", "9"] {
            assert_eq!(settle(&bridge, body).await.fate, Fate::Filtered, "{reader:?} {body}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn json_inside_a_string_is_not_filtered_out_however_damaged_or_deep() {
    for (path, body, fate) in [
        ("$.n", r#""{\"n\": 9""#, Fate::DeadLettered),
        ("$.n", r#""\"{\\\"n\\\": 9}\"""#, Fate::DeadLettered),
        ("$.a[*].n", r#"{"a": "[{'n': 9}]"}"#, Fate::DeadLettered),
        ("$..n", r#"{"a": "[{\"n\": 9}]"}"#, Fate::DeadLettered),
        ("$..n", r#"{"a": "[{\"other\": 9}]"}"#, Fate::Filtered),
        ("$.a.n", r#"{"a": "[warn] 9"}"#, Fate::Filtered),
    ] {
        let passes = format!("{{ action: pass, conditions: [{{ field: '{path}', operator: exists }}] }}");
        assert_eq!(settle(&reading(&processor("filter", &passes), "").await, body).await.fate, fate, "{path} {body}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_drop_policy_keeps_what_a_step_refused_because_it_could_not_read_it() {
    let rules = format!("{{ type: rules, rules: [{{ binding_id: b, match: {WANTED} }}] }}");
    let unwrapping = "---\nreceivers: [{ id: wrapped, transport: sqs, options: { queue_name: wrapped, unwrap: sns } }]";
    for reader in [
        processor("transform", "{ mappings: [{ source: $.n, target: n, required: true }] }"),
        processor("enrich", "{ set: { n: '{$.n}' } }"),
        processor("validate", "{ required: [$.n] }"),
        processor("dedupe", "{ key: $.n, on_missing_key: dlq }"),
        processor("tenant", "{ key: $.n, require_tenant: true }"),
        processor("schema", "{ schema: { required: [n] } }"),
        (format!("bindings: [a, b], resolver: {rules}"), String::new()),
        binding("bindings: [d]", "sender_id: a, address: 'to-{$.n}'"),
    ] {
        let bridge = reading(&reader, "on_permanent_failure: drop").await;
        let Settlement { fate, fault, .. } = settle(&bridge, "n=9").await;
        assert_eq!(fate, Fate::DeadLettered, "{reader:?}");
        assert_eq!(fault.unwrap().detail.matches("is not JSON").count(), 1, "{reader:?}");
        assert_eq!(settle(&bridge, "{}").await.fate, Fate::Dropped, "{reader:?}");
        let ignoring = reading(&reader, "on_permanent_failure: drop, on_unreadable: ignore").await;
        assert_eq!(settle(&ignoring, "n=9").await.fate, Fate::Dropped, "{reader:?}");
    }
    for (rule, fate) in [("dlq", Fate::DeadLettered), ("ignore", Fate::Dropped)] {
        let route = format!(
            "receiver_id: wrapped, bindings: [a], policy: {{ on_permanent_failure: drop, on_unreadable: {rule} }}"
        );
        assert_eq!(settle(&bridge_with(&route, unwrapping).await, DAMAGED).await.fate, fate);
    }
}

#[tokio::test(start_paused = true)]
async fn other_text_goes_on_where_nothing_would_discard_it() {
    let bridge = reading(&processor("filter", &format!("{{ action: drop, conditions: {WANTED} }}")), "").await;
    for body in ["plain text", r#"{"n": "many"}"#] {
        assert_eq!(settle(&bridge, body).await.fate, Fate::Delivered, "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_doubt_of_one_step_stops_a_later_processor_of_the_users_from_filtering() {
    let (route, rest) = processor("dedupe", "{ key: $.n }");
    let bridge = reading(&(route.replace("[p]", "[p, moody]"), rest), "").await;
    assert_eq!(settle(&bridge, "unwanted").await.fault.unwrap().reason, Reason::INVALID_JSON);
}

#[tokio::test(start_paused = true)]
async fn a_default_for_what_could_not_be_read_does_not_make_two_messages_one() {
    let keying = "{ id: t, type: transform, options: { mappings: [{ source: $.a.n, target: header.n, default: 0 }] } }";
    let deduped = (
        "processors: [t, p], bindings: [a]".to_owned(),
        format!("processors: [{keying}, {{ id: p, type: dedupe, options: {{ key: header.n }} }}]"),
    );
    let (route, durable) =
        binding(OUTBOX, "durable: { type: last_value, key: header.n, subscribers: [{ sender_id: a }] }");
    let last_value = (format!("processors: [t], {route}"), format!("processors: [{keying}]\n---\n{durable}"));
    for reader in [deduped, last_value] {
        for (policy, kept) in
            [("on_permanent_failure: drop", &[("m3", "invalid_json")][..]), ("on_unreadable: ignore", &[])]
        {
            let bridge = reading(&reader, policy).await;
            for body in ["{}", r#"{"a": {}}"#, r#"{"a": "{\"n\": 9}"}"#] {
                settle(&bridge, body).await;
            }
            bridge.assert_dead_lettered(kept).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn with_ignore_what_cannot_be_read_is_missing() {
    for reader in filters() {
        let bridge = reading(&reader, "on_unreadable: ignore").await;
        for body in [DAMAGED, "n=9", r#"{"n": "2,500"}"#] {
            assert_eq!(settle(&bridge, body).await.fate, Fate::Filtered, "{reader:?} {body}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_redrive_reads_the_message_anew_under_todays_route() {
    let drops = processor("filter", &format!("{{ action: drop, conditions: {WANTED} }}"));
    let bridge = reading(&drops, "").await;
    settle(&bridge, DAMAGED).await;
    bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
    bridge.assert_dead_lettered(&[("m1", "invalid_json")]).await;

    let route = format!("receiver_id: standard, {}, policy: {{ on_unreadable: ignore }}", drops.0);
    bridge.set_routes(&routes_with(&route, &drops.1));
    bridge.reload().await.unwrap();
    bridge.redrive(json!({ "action": "redrive" })).await.unwrap();
    bridge.assert_sent("a", &[DAMAGED]);
}

#[derive(Clone, Debug)]
enum Harm {
    Insert(&'static [u8]),
    Append(&'static [u8]),
    Prepend(&'static [u8]),
    Overwrite(u8),
    Delete,
    Cut,
}

/// A body that the filters want, or half of the time do not want, after what producers and pipes do to one.
fn harmed_body() -> impl Strategy<Value = Vec<u8>> {
    const LITTER: &[&[u8]] =
        &[b"\0", b",", b"\"", b"'", b"}", b"\\", b"\n", b" ", b"\xe9", b"NaN", b"\\ud83d", b"\xef\xbb\xbf"];
    let harm = prop_oneof![
        select(LITTER).prop_map(Harm::Insert),
        select(LITTER).prop_map(Harm::Append),
        select(LITTER).prop_map(Harm::Prepend),
        any::<u8>().prop_map(Harm::Overwrite),
        Just(Harm::Delete),
        Just(Harm::Cut),
    ];
    let number = select(&["9", "12.5", "\"70\"", "1", "-3", "null"][..]);
    (number, "[a-zé ]{0,30}", vec((any::<Index>(), harm), 1..3)).prop_map(|(number, note, harms)| {
        let mut body = format!(r#"{{"note": "{note}", "n": {number}, "rows": [{{"ok": true}}]}}"#).into_bytes();
        for (place, harm) in harms {
            let (at, end) = (place.index(body.len() + 1), body.len());
            let (range, bytes) = match &harm {
                Harm::Insert(litter) => (at..at, *litter),
                Harm::Append(litter) => (end..end, *litter),
                Harm::Prepend(litter) => (0..0, *litter),
                Harm::Overwrite(byte) => (at..end.min(at + 1), std::slice::from_ref(byte)),
                Harm::Delete => (at..end.min(at + 1), &[][..]),
                Harm::Cut => (at..end, &[][..]),
            };
            body.splice(range, bytes.iter().copied());
        }
        body
    })
}

/// Whether the filters want `body`, by a reader that shares no code with them. Nothing if it cannot tell.
fn is_wanted(body: &[u8]) -> Option<bool> {
    let text = str::from_utf8(body).ok()?;
    // A cut emoji and a leading byte order mark are the two flaws that leave JSON readable.
    let mended = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\\ud83d", "\\ufffd");
    match &serde_json::from_str::<Value>(&mended).ok()?["n"] {
        Value::Null => Some(false),
        Value::String(text) => Some(text.trim().parse::<f64>().ok().filter(|it| it.is_finite())? > 5.0),
        other => Some(other.as_f64()? > 5.0),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 8, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_damaged_body_is_filtered_out_unless_it_was_read(bodies in vec(harmed_body(), 250)) {
        for verdict in [Some(true), Some(false), None] {
            prop_assert!(bodies.iter().any(|body| is_wanted(body) == verdict), "no body is {:?}", verdict);
        }
        run(async {
            for reader in filters() {
                let bridge = reading(&reader, "").await;
                let ids: Vec<_> = bodies.iter().map(|body| bridge.push(body.clone())).collect();
                let settled = bridge.run_for(SECOND).await;
                for (id, body) in ids.iter().zip(&bodies) {
                    let class = settled[id].fault.as_ref().map(|fault| fault.class);
                    let expected = is_wanted(body).map_or(Some(Class::Poison), |wanted| (!wanted).then_some(Class::Filtered));
                    assert_eq!(class, expected, "{reader:?} {}", body.escape_ascii());
                }
                let unread = bodies.iter().filter(|body| is_wanted(body).is_none()).count();
                assert_eq!(bridge.dead_letters().await.len(), unread);
            }
        });
    }
}
