use pontoon::testkit::{TestBridge, run};

#[test]
fn a_closed_order_is_a_dead_letter() {
    run(async {
        let builder = TestBridge::builder().registry(shop::extend).routes(include_str!("../routes.yaml"));
        let bridge = builder.build().await.unwrap();
        bridge.push(r#"{"status":"new"}"#);
        let closed = bridge.push(r#"{"status":"shipped"}"#);
        bridge.poll().await;
        bridge.assert_sent("out", &[r#"{"status":"new"}"#]);
        bridge.assert_dead_lettered(&[(&closed, "order_closed")]).await;
    });
}
