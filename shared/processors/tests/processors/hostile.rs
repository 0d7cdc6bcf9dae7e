//! Input that is built to exhaust the stack, the memory or the clock.

use pontoon_core::Class;
use pontoon_testkit::{Fate, run};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::schema::{AVRO, PROTOBUF};
use crate::support::{bridge, header, pass, pass_with};

const MAX_PEAK_BYTES: u64 = 32 << 20;

fn costs_one_dead_letter(kind: &str, options: &str, body: impl Into<Vec<u8>>) {
    let body = body.into();
    let memory = allocation_counter::measure(|| {
        run(async {
            let bridge = bridge(kind, options).await;
            assert_eq!(pass(&bridge, body).await.unwrap_err().class, Class::Poison, "{options}");
            assert_eq!(bridge.dead_letters().await.len(), 1);
        });
    });
    assert!(memory.bytes_max < MAX_PEAK_BYTES, "{options} took {} bytes", memory.bytes_max);
}

#[test]
fn deep_nesting() {
    let nested = "[".repeat(400_000) + &"]".repeat(400_000);
    costs_one_dead_letter("schema", "{ schema: { items: { $ref: '#' } } }", &*nested);
    costs_one_dead_letter("transform", "{ mappings: [{ source: $..a, target: b }] }", format!(r#"{{"a":{nested}}}"#));
    let wrap = |inner: Vec<u8>, _| [&[0x12, inner.len() as u8 | 0x80, (inner.len() >> 7) as u8][..], &inner].concat();
    costs_one_dead_letter("schema", PROTOBUF, (0..5000).fold(Vec::new(), wrap));
}

#[test]
fn a_huge_declared_length() {
    let huge = b"\xfe\xff\xff\xff\xff\xff\xff\xff\x7f";
    costs_one_dead_letter("schema", AVRO, [b"\x02\x02", &huge[..]].concat());
    costs_one_dead_letter("schema", "{ format: avro, schema: { type: array, items: 'null' } }", &huge[..]);
    costs_one_dead_letter("schema", PROTOBUF, [b"\x1a", &huge[..]].concat());
    costs_one_dead_letter(
        "transform",
        "{ mappings: [{ source: $.a, target: a, transform: int }] }",
        r#"{"a":1e999999999}"#,
    );
}

/// With backtracking, or by comparing every pair, none of these would end.
#[test]
fn an_expensive_pattern() {
    costs_one_dead_letter("schema", "{ schema: { pattern: '^(a+)+$' } }", format!("\"{}!\"", "a".repeat(100_000)));
    let forks = "{ schema: { anyOf: [{ type: array, items: { $ref: '#' } }, { type: 'null' }] } }";
    costs_one_dead_letter("schema", forks, "[".repeat(100) + "1" + &"]".repeat(100));
    let numbers: Vec<_> = (0..50_000).chain([0]).collect();
    costs_one_dead_letter("schema", "{ schema: { uniqueItems: true } }", format!("{numbers:?}"));
}

/// Dropping the bridge frees its caches and keeps the stores, so the difference is the caches.
#[test]
fn distinct_keys_do_not_grow_a_copys_memory_without_bound() {
    for kind in ["dedupe", "rate_limit", "tenant", "circuit_breaker"] {
        let cached = |keys: usize| {
            run(async {
                let ceiling = if kind == "tenant" { ", max_in_flight: 5" } else { "" };
                let bridge = bridge(kind, &format!("{{ key: k{ceiling} }}")).await;
                let copy = bridge.copy();
                for key in 0..keys {
                    copy.push_with("x", header("k", &key.to_string()));
                    assert_eq!(copy.poll().await[0].fate, Fate::Delivered);
                }
                -allocation_counter::measure(|| drop(copy)).bytes_current
            })
        };
        let (few, many) = (cached(600), cached(2400));
        assert!(few > 10_000 && many < few * 3 / 2, "{kind} kept {few} bytes, then {many}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_bytes_make_a_binary_check_panic(bodies in prop::collection::vec(prop::collection::vec(prop_oneof![0..32_u8, any::<u8>()], 0..24), 50)) {
        run(async {
            for options in [AVRO, PROTOBUF] {
                let bridge = bridge("schema", options).await;
                for body in &bodies {
                    let class = pass_with(&bridge, body.clone(), |_| ()).await.err().map(|fault| fault.class);
                    assert!(matches!(class, None | Some(Class::Poison)), "{body:?}");
                }
            }
        });
    }
}
