use pontoon_testkit::Fate;

use crate::support::{bridge, refusal};

const BIG_AND_RED: &str =
    "conditions: [{ field: $.size, operator: gt, value: 10 }, { field: $.colour, operator: in, value: [red] }]";
const BODIES: [&str; 3] = [r#"{"size":11,"colour":"red"}"#, r#"{"size":9,"colour":"red"}"#, "{}"];

#[tokio::test(start_paused = true)]
async fn each_action_acts_on_messages_that_meet_every_condition() {
    let [matching, others @ ..] = BODIES;
    let cases: [(_, &[_], &[_]); 5] = [
        ("action: pass", &[matching], &[]),
        ("action: drop", &others, &[]),
        ("action: drop, invert: true", &[matching], &[]),
        ("action: route, route_to: side", &others, &[matching]),
        ("action: route, route_to: side, invert: true", &[matching], &others),
    ];
    for (action, out, side) in cases {
        let bridge = bridge("filter", &format!("{{ {BIG_AND_RED}, {action} }}")).await;
        for body in BODIES {
            bridge.push(body);
        }
        let filtered = bridge.poll().await.values().filter(|settled| settled.fate == Fate::Filtered).count();
        bridge.assert_sent("out", out);
        bridge.assert_sent("side", side);
        assert_eq!(filtered, BODIES.len() - out.len() - side.len(), "{action}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_action_needs_one_of_the_routes_bindings() {
    assert!(refusal("filter", &format!("{{ {BIG_AND_RED}, action: route }}")).await.contains("route_to"));
    assert!(refusal("filter", &format!("{{ {BIG_AND_RED}, action: route, route_to: far }}")).await.contains("far"));
}
