use std::time::Duration;

use pontoon_core::Period;
use proptest::prelude::*;

use crate::mutation::seeded;

#[test]
fn spellings_of_one_duration_agree() {
    for text in ["90s", "90 s", "1m30s", "1m 30s", "1.5m", "90S", "90000ms", " 90 seconds ", "PT1M30S"] {
        assert_eq!(text.parse(), Ok(Period(Duration::from_secs(90))), "{text}");
    }
    assert_eq!("2d".parse(), Ok(Period(Duration::from_secs(2 * 86_400))));
    assert_eq!("0".parse(), Ok(Period(Duration::ZERO)));
}

#[test]
fn a_refused_duration_names_the_cause() {
    for (text, cause) in [
        ("30", "no unit"),
        ("1.5", "no unit"),
        ("-1s", "negative"),
        ("1 month", "not a duration"),
        ("inf", "not a duration"),
        ("", "not a duration"),
        ("7000000d 170000000h", "1,000 years"),
    ] {
        assert!(text.parse::<Period>().unwrap_err().contains(cause), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn units_add_up_with_any_spacing_and_case(
        [days, hours, minutes, seconds, millis] in prop::array::uniform5(0..5000_u64),
        gap in " ?",
        upper: bool,
    ) {
        let text = format!("{days}{gap}d{gap}{hours}{gap}h{gap}{minutes}{gap}m{gap}{seconds}{gap}s{gap}{millis}{gap}ms");
        let text = if upper { text.to_uppercase() } else { text };
        let total = (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000 + millis;
        prop_assert_eq!(text.parse(), Ok(Period(Duration::from_millis(total))));
    }

    #[test]
    fn a_stored_period_reads_back_exactly(seconds in 0..30_000_000_000_u64, nanos in 0..1_000_000_000_u32) {
        let period = Period(Duration::new(seconds, nanos));
        let stored = serde_json::to_string(&period).unwrap();
        prop_assert_eq!(serde_json::from_str::<Period>(&stored).unwrap(), period);
    }
}
