use pontoon_core::{Fault, Reason};
use pontoon_testkit::{Response, StoreCall, TestBridge};

use crate::support::{SECOND, bridge, down, header, pass, pass_with};

const OPTIONS: &str = "{ failure_threshold: 2, success_threshold: 2, reset_timeout: 30s, key: host }";

async fn fail_twice(bridge: &TestBridge, response: Response) {
    bridge.destinations().respond_next("out", 2, response);
    for _ in 0..2 {
        pass(bridge, "x").await.unwrap_err();
    }
}

#[tokio::test(start_paused = true)]
async fn it_opens_for_every_copy_and_for_its_own_key_only() {
    let bridge = bridge("circuit_breaker", OPTIONS).await;
    fail_twice(&bridge, down()).await;
    assert_eq!(pass(&bridge.copy(), "x").await.unwrap_err().reason, Reason::CIRCUIT_OPEN);
    assert!(pass_with(&bridge, "x", header("host", "other")).await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn poison_does_not_open_it() {
    let bridge = bridge("circuit_breaker", OPTIONS).await;
    fail_twice(&bridge, Response::Fail(Fault::poison(Reason::REJECTED, "no"))).await;
    assert!(pass(&bridge, "x").await.is_ok());
}

#[tokio::test(start_paused = true)]
async fn one_message_probes_at_a_time_until_it_closes() {
    let bridge = bridge("circuit_breaker", OPTIONS).await;
    fail_twice(&bridge, down()).await;
    bridge.advance(SECOND * 31).await;
    bridge.destinations().respond_always("out", Response::AcceptAfter(SECOND));
    for body in ["x"; 8] {
        bridge.push(body);
    }
    bridge.poll().await;
    assert_eq!(bridge.sent("out").len(), 1);
    bridge.run_for(SECOND * 300).await;
    assert_eq!(bridge.sent("out").len(), 10);
}

#[tokio::test(start_paused = true)]
async fn it_writes_nothing_while_closed() {
    let bridge = bridge("circuit_breaker", OPTIONS).await;
    bridge.stores().take_calls();
    for body in ["x"; 50] {
        bridge.push(body);
    }
    bridge.poll().await;
    assert_eq!(bridge.sent("out").len(), 50);
    assert!(!bridge.stores().take_calls().contains(&StoreCall::WriteState));
}
