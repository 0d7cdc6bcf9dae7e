//! `rate_limit` and `max_in_flight` on a sender, and how `check` leads to them.

use crate::support::{assert_refused, assert_warned, compile, route};

fn with_sender_keys(routes: &str, keys: &str) -> String {
    routes.replace("id: out,", &format!("id: out, {keys},"))
}

fn with_processor(mode: &str, options: &str) -> String {
    let route = route(&format!("delivery_mode: {mode}, processors: [slow]"));
    format!("{route}processors: [{{ id: slow, type: rate_limit, options: {{ {options} }} }}]")
}

#[test]
fn a_limit_that_cannot_be_kept_names_its_cause() {
    for (keys, words) in [
        ("rate_limit: { max_requests: 10 }", &["window"][..]),
        ("rate_limit: { window: 1s }", &["max_requests"]),
        ("rate_limit: { max_requests: 0, window: 1s }", &["max_requests", "1"]),
        ("rate_limit: { max_requests: 10, window: 0 }", &["window"]),
        ("rate_limit: { max_requests: 10, window: 60 }", &["window"]),
        ("rate_limit: 10/s", &["rate_limit", "max_requests", "window"]),
        ("max_in_flight: 0", &["max_in_flight", "5000"]),
        ("max_in_flight: 5001", &["max_in_flight", "5000"]),
    ] {
        assert_refused(&with_sender_keys(&route(""), keys), words);
    }
    assert_refused(&route("").replace("sample_out", "sample_out, max_in_flight: 4"), &["goes beside `options`"]);
    assert_refused(&with_processor("direct_hold", "overrides: { big: 0 }"), &["overrides.big"]);
    assert_refused(&with_processor("direct_hold", "key: none, overrides: { big: 5 }"), &["overrides", "key: none"]);
}

#[test]
fn a_processors_limit_before_the_outbox_points_to_the_senders() {
    let stored = with_processor("shared_outbox", "max_requests: 10");
    assert_warned(&stored, &["`slow` limits what enters the outbox", "sender `out`"]);
    let limited = with_sender_keys(&stored, "rate_limit: { max_requests: '10', window: 1 s }");
    for quiet in [limited, with_processor("direct_hold", "key: none")] {
        assert_eq!(compile(&quiet).unwrap().warnings, [""; 0]);
    }
}
