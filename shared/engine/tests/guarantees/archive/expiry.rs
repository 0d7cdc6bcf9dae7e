//! History is deleted when its retention ends.

use pontoon_core::Clock;
use pontoon_testkit::{StoreCall, TestClock, Trip};

use super::{calls, direct, find, ids, names, objects};
use crate::support::{HOUR, MINUTE, SECOND, bridge, routes};

#[tokio::test(start_paused = true)]
async fn history_goes_when_its_retention_ends_and_nothing_else_does() {
    let bridge = direct("").await;
    let strangers = ["other/segments/0000000001/0000000000000001", "r/notes", "r/segments/0000000001/notes"];
    for name in strangers {
        objects(&bridge).await.put(name, "kept".into()).await.unwrap();
    }
    let pass = async |hours| {
        for _ in 0..hours {
            bridge.poll().await;
            bridge.drain().await;
            bridge.advance(HOUR).await;
        }
    };
    let old = bridge.push("old");
    pass(30).await;
    let new = bridge.push("new");
    pass(17).await;
    assert_eq!(ids(&find(&bridge, &old).await), [&old]);
    pass(3).await;
    assert_eq!((ids(&find(&bridge, &old).await).len(), ids(&find(&bridge, &new).await).len()), (0, 1));
    assert_eq!(names(&bridge).await.iter().filter(|name| name.starts_with("r/segments/000")).count(), 2);

    bridge.set_routes(&routes("receiver_id: standard, bindings: [a]"));
    assert_eq!(ids(&find(&bridge, &new).await), [&new], "it is kept for its time, though the route has no archive now");
    pass(75).await;
    assert_eq!(names(&bridge).await, strangers);
    bridge.stores().take_calls();
    pass(1).await;
    assert_eq!(calls(&bridge, &[StoreCall::ReceivePacks, StoreCall::ListArchive]), 0);
}

#[tokio::test(start_paused = true)]
async fn history_expires_while_a_reader_has_the_turn_to_gather() {
    let bridge = bridge("receiver_id: standard, bindings: [a], archive: { retention: 1h }").await;
    bridge.push("old");
    bridge.run_for(MINUTE).await;
    assert!(names(&bridge).await.iter().any(|name| name.starts_with("r/segments/")));
    bridge.advance(HOUR * 3).await;

    bridge.stores().always(StoreCall::ReceivePacks, Trip::Hangs);
    let (reader, clock): (_, &dyn Clock) = (bridge.copy(), &TestClock::new());
    assert!(clock.until(clock.now() + SECOND, find(&reader, "m1")).await.is_none());
    bridge.stores().take_calls();
    bridge.drain().await;
    assert_eq!(calls(&bridge, &[StoreCall::ReceivePacks]), 0);
    assert_eq!(names(&bridge).await, [""; 0]);
}
