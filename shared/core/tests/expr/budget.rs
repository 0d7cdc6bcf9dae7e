use pontoon_core::expr::{Budget, Field, Reading, TooCostly};

use crate::with_body;

#[test]
fn a_larger_body_may_take_more_work_up_to_a_cap() {
    for (bytes, steps) in [(0, 20_000_000), (1_000_000, 60_000_000), (16_000_000, 400_000_000)] {
        let budget = Budget::default();
        budget.allow_for(&vec![0; bytes]);
        assert_eq!((budget.spend(steps), budget.spend(1)), (Ok(()), Err(TooCostly::Work(steps))));
    }
}

#[test]
fn memory_counts_only_while_it_is_held_and_an_overrun_is_final() {
    let budget = Budget::default();
    assert_eq!(budget.hold().grow(60 << 20), Ok(()));
    let mut kept = budget.hold();
    assert_eq!((kept.grow(60 << 20), budget.hold().grow(5 << 20)), (Ok(()), Err(TooCostly::Memory)));
    drop(kept);
    assert_eq!(budget.spend(0), Err(TooCostly::Memory));
}

/// A pattern learns as it matches. If it kept that for the next message, a replay could end otherwise.
#[test]
fn a_message_spends_the_same_whatever_was_read_before_it() {
    let field: Field = r"$[?search(@, 'a[ab]{12}c')]".parse().unwrap();
    let texts = (0..400_u32).map(|number| format!("{:032b}", number.wrapping_mul(0x9e37_79b9)));
    let body = format!("{:?}", Vec::from_iter(texts)).replace('0', "a").replace('1', "b");
    let steps_left = || {
        let (mut envelope, reading) = (with_body(&body), Reading::default());
        envelope.start_reading(reading.clone());
        assert!(field.values(&envelope).is_empty());
        (0..).take_while(|_| reading.budget().spend(100).is_ok()).count() * 100
    };
    let first = steps_left();
    assert!((1..20_000_000).contains(&first), "{first}");
    assert_eq!(steps_left(), first);
}
