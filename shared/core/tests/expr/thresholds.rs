//! What `gt`, `gte`, `lt` and `lte` compare, and what they cannot.

use pontoon_core::Reason;
use pontoon_core::expr::{Condition, OnUnreadable, Reading, instant, threshold_slip};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::mutation::seeded;
use crate::with_body;

/// Whether the condition with these `keys` holds for `actual`, and the doubt that it leaves.
fn test(policy: OnUnreadable, actual: Value, mut keys: Value) -> (bool, Option<Reason>) {
    let (mut envelope, reading) = (with_body(&json!({ "a": actual }).to_string()), Reading::new(policy, None));
    envelope.start_reading(reading.clone());
    keys.as_object_mut().unwrap().entry("field").or_insert("$.a".into());
    let holds = serde_json::from_value::<Condition>(keys).unwrap().holds(&envelope);
    (holds, reading.doubt().map(|fault| fault.reason))
}

fn at_least(actual: Value, threshold: Value) -> (bool, Option<Reason>) {
    test(OnUnreadable::Dlq, actual, json!({ "operator": "gte", "value": threshold }))
}

#[test]
fn times_and_dates_compare_as_instants() {
    for (threshold, on_or_after, before) in [
        ("2031-05-04T12:00:00Z", "2031-05-04T12:00:00.001Z", "2031-05-04T11:59:59.999999999Z"),
        ("2031-05-04T12:00:00Z", "2031-05-04T08:00:00-04:00", "2031-05-04T17:29:59+05:30"),
        ("2031-05-04T12:00:00Z", "2031-05-04 12:00:00", "2031-05-04t11:59z"),
        ("2031-05-04T14:00:00+02:00", "2031-05-04T12:00:00+0000", "2031-05-04"),
        ("2031-05-04", "2031-05-03T23:00:00-01:00", "2031-05-04T00:30:00+01:00"),
        ("2031-05-04", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"),
        ("2031-05-04", "2031-05-04T01:00:00+01:00[Europe/London]", " 2031-05-03 "),
    ] {
        assert_eq!(at_least(on_or_after.into(), threshold.into()), (true, None), "{on_or_after}");
        assert_eq!(at_least(before.into(), threshold.into()), (false, None), "{before}");
    }
}

#[test]
fn a_value_of_another_kind_than_its_threshold_is_a_doubt() {
    let numbers = [json!("2,500"), json!("12 kg"), json!(""), json!(true), json!([2000]), json!({ "n": 2000 })];
    let times = [json!("04/05/2031"), json!("2031-02-30"), json!("2031-05-04T12:00[Europe/Paris]"), json!(1935662400)];
    let pairs = numbers.map(|it| (it, json!(1000))).into_iter().chain(times.map(|it| (it, json!("2031-05-04"))));
    for (actual, threshold) in pairs.chain([(json!(7), json!("m")), (json!(2500), json!("1,000"))]) {
        assert_eq!(at_least(actual.clone(), threshold), (false, Some(Reason::INCOMPARABLE)), "{actual}");
    }
}

#[test]
fn null_and_a_missing_field_are_no_doubt() {
    assert_eq!(at_least(Value::Null, 1.into()), (false, None));
    let missing = json!({ "field": "$.b", "operator": "gte", "value": 1 });
    assert_eq!(test(OnUnreadable::Dlq, 5.into(), missing), (false, None));
}

#[test]
fn one_value_that_passes_settles_a_field_with_several() {
    let any = json!({ "field": "$.a[*]", "operator": "gte", "value": 5 });
    assert_eq!(test(OnUnreadable::Dlq, json!(["n/a", 9]), any.clone()), (true, None));
    assert_eq!(test(OnUnreadable::Dlq, json!(["n/a", 1]), any), (false, Some(Reason::INCOMPARABLE)));
}

#[test]
fn a_threshold_that_is_nearly_a_number_or_a_date_is_a_slip_and_other_text_is_not() {
    for (slip, cure) in [
        ("1,000", "`1000`"),
        ("1.000,50", "`1000`"),
        ("1 000", "`1000`"),
        ("$100", "`1000`"),
        ("10k", "`1000`"),
        ("50%", "`1000`"),
        ("04/05/2031", "`2026-03-01`"),
        ("4.5.2031", "`2026-03-01`"),
        ("2031-5-4", "`2026-03-01`"),
        ("4 May 2031", "`2026-03-01`"),
    ] {
        assert!(threshold_slip(slip).is_some_and(|warning| warning.contains(cure)), "{slip}");
    }
    for sound in ["1000", "-1.5e3", "2031-05-04", "2031-05", "09:30", "m", "v2", "SKU-100"] {
        assert_eq!(threshold_slip(sound), None, "{sound}");
    }
}

#[test]
fn text_of_a_slips_own_shape_is_trusted_only_if_its_largest_unit_is_first() {
    assert_eq!(at_least("2031/05/03".into(), "2031/05/04".into()), (false, None));
    assert_eq!(at_least("01/06/2031".into(), "04/05/2031".into()), (false, Some(Reason::INCOMPARABLE)));
}

#[test]
fn as_text_and_ignore_give_the_order_of_letters() {
    let as_text = json!({ "operator": "gte", "value": "2031-05-04T12:00:00Z", "as": "text" });
    assert_eq!(test(OnUnreadable::Dlq, "2031-05-04T13:00:00+09:00".into(), as_text), (true, None));
    let after = json!({ "operator": "gte", "value": "2031-05-04" });
    assert_eq!(test(OnUnreadable::Ignore, "soon".into(), after), (true, None));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn an_instant_is_the_same_in_every_zone(second in -2_000_000_000..9_000_000_000_i64, nano in 0..1_000_000_000, quarters in -48..=56) {
        let time = jiff::Timestamp::new(second, nano).unwrap();
        let written = time.display_with_offset(jiff::tz::Offset::from_seconds(quarters * 900).unwrap()).to_string();
        prop_assert_eq!(instant(&written), Some(time.as_nanosecond()));
    }
}
