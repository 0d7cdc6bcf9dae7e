//! `rate_limit` and `tenant`.

use pontoon_core::headers::TENANT_ID;
use pontoon_core::{Class, Reason};
use pontoon_testkit::{Fate, Response, StoreCall};

use crate::support::{SECOND, bridge, header, pass, pass_with};

#[tokio::test(start_paused = true)]
async fn no_window_holds_more_than_the_limit_and_nothing_is_given_up() {
    let bridge = bridge("rate_limit", "{ max_requests: 3, window: 10m }").await;
    for _ in 0..20 {
        bridge.push("x");
        bridge.copy().run_for(SECOND * 7).await;
    }
    bridge.run_for(SECOND * 6 * 3600).await;
    let sent = bridge.destinations().accepted();
    assert_eq!(sent.len(), 20);
    assert!(sent.windows(4).all(|four| four[3].at.since(four[0].at) >= SECOND * 600));
}

#[tokio::test(start_paused = true)]
async fn a_loud_tenant_does_not_delay_a_quiet_one_and_a_batch_costs_a_write_a_key() {
    let bridge = bridge("rate_limit", "{ max_requests: 5 }").await;
    for tenant in ["loud"; 90].into_iter().chain(["quiet"]) {
        bridge.push_with(tenant, header("x-tenant-id", tenant));
    }
    bridge.stores().take_calls();
    bridge.poll().await;
    let sent = |tenant| bridge.sent("out").iter().filter(|body| *body == tenant).count();
    assert_eq!((sent("loud"), sent("quiet")), (5, 1));
    assert_eq!(bridge.stores().take_calls().iter().filter(|call| **call == StoreCall::WriteState).count(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_tenant_is_named_and_held_to_its_own_terms() {
    let options = "{ key: $.t, require_tenant: true, max_message_bytes: 12,
        tenants: { gone: { active: false }, bigger: { max_message_bytes: 99 } } }";
    let bridge = bridge("tenant", options).await;
    let forged = pass_with(&bridge, r#"{"t":"bigger"}"#, header(TENANT_ID, "other")).await.unwrap();
    assert_eq!(forged.header_text(TENANT_ID), Some("bigger"));
    for (body, reason) in [
        ("{}", Reason::TENANT_REFUSED),
        (r#"{"t":"gone"}"#, Reason::TENANT_REFUSED),
        (r#"{"t":"smaller"}"#, Reason::TOO_LARGE),
    ] {
        assert_eq!(pass(&bridge, body).await.unwrap_err().reason, reason, "{body}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_killed_copys_slots_count_until_its_deadline_and_no_longer() {
    let bridge = bridge("tenant", "{ max_in_flight: 2 }").await;
    bridge.destinations().respond_next("out", 2, Response::Hang);
    for body in ["a", "b"] {
        bridge.push(body);
    }
    assert!(tokio::time::timeout(SECOND, bridge.copy().poll()).await.is_err());
    assert_eq!(pass(&bridge, "c").await.unwrap_err().class, Class::Deferred);
    assert!(pass_with(&bridge, "d", header("x-tenant-id", "other")).await.is_ok());
    bridge.advance(SECOND * 61).await;
    assert_eq!(bridge.poll().await["m3"].fate, Fate::Delivered);
}
