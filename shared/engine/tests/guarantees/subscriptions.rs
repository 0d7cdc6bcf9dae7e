//! Topic rules follow the config, whatever step a run is killed at.

use std::collections::BTreeMap;
use std::sync::Mutex;

use pontoon_core::async_trait;
use pontoon_core::port::subscriptions::{Subscription, TopicRules};
use pontoon_engine::operator::DriftKind;
use pontoon_testkit::TestBridge;

use crate::support::SECOND;

/// Each change takes a second before it lands, and another before it is answered.
#[derive(Default)]
struct Broker(Mutex<BTreeMap<String, String>>);

impl Broker {
    fn filters(&self) -> Vec<String> {
        let mut filters: Vec<_> = self.0.lock().unwrap().values().cloned().collect();
        filters.sort();
        filters
    }

    async fn change(&self, name: &str, filter: Option<&String>) -> Result<(), String> {
        let clock = pontoon_testkit::TestClock::new();
        pontoon_core::Clock::sleep(&clock, SECOND).await;
        match filter {
            Some(filter) => self.0.lock().unwrap().insert(name.into(), filter.clone()),
            None => self.0.lock().unwrap().remove(name),
        };
        pontoon_core::Clock::sleep(&clock, SECOND).await;
        Ok(())
    }
}

#[async_trait]
impl TopicRules for Broker {
    fn name(&self, _: &Subscription, token: &str) -> String {
        token.into()
    }

    async fn list(&self) -> Result<Vec<String>, String> {
        Ok(self.0.lock().unwrap().keys().cloned().collect())
    }

    async fn is_intact(&self, name: &str, subscription: &Subscription) -> Result<bool, String> {
        Ok(self.0.lock().unwrap().get(name) == Some(&subscription.filter))
    }

    async fn install(&self, name: &str, subscription: &Subscription) -> Result<(), String> {
        self.change(name, Some(&subscription.filter)).await
    }

    async fn remove(&self, name: &str) -> Result<(), String> {
        self.change(name, None).await
    }
}

fn routes(topics: &str) -> String {
    format!(
        "receivers: [{{ id: in, transport: mqtt, topics: [{topics}] }}]
senders: [{{ id: out, transport: sqs }}]
routes: [{{ id: r, receiver_id: in, bindings: [out] }}]"
    )
}

async fn sync(bridge: &TestBridge, broker: &Broker) {
    bridge.handlers().sync_subscriptions(broker, bridge.deadline()).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_run_that_is_killed_at_any_step_leaves_nothing_unknown_and_no_gap() {
    for (killed_after, next) in (0..9).flat_map(|seconds| [(seconds, "c, d"), (seconds, "e")]) {
        let (bridge, broker) = (TestBridge::new(&routes("a, b")).await, Broker::default());
        broker.0.lock().unwrap().insert("theirs".into(), "z".into());
        sync(&bridge, &broker).await;
        bridge.set_routes(&routes("c, d"));
        let _ = tokio::time::timeout(SECOND * killed_after + SECOND / 2, sync(&bridge.copy(), &broker)).await;
        let left = broker.filters().concat();
        assert!(left.contains("ab") || left.contains("cd"), "an old rule went before the new were in: {left}");

        bridge.set_routes(&routes(next));
        sync(&bridge, &broker).await;
        assert_eq!(broker.filters().join(", "), format!("{next}, z"), "killed after {killed_after} s");
    }
}

#[tokio::test(start_paused = true)]
async fn drift_is_reported_and_then_mended() {
    let (bridge, broker) = (TestBridge::new(&routes("a")).await, Broker::default());
    let drift =
        async || Vec::from_iter(bridge.handlers().subscription_drift(&broker).await.unwrap().iter().map(|it| it.kind));
    assert_eq!(drift().await, [DriftKind::Missing]);
    sync(&bridge, &broker).await;
    broker.0.lock().unwrap().values_mut().for_each(|filter| filter.push('!'));
    assert_eq!(drift().await, [DriftKind::Altered]);
    sync(&bridge, &broker).await;
    assert_eq!((drift().await, broker.filters()), (vec![], vec!["a".into()]));
}

#[tokio::test(start_paused = true)]
async fn an_old_rule_goes_on_copying_until_its_replacement_has_had_time_to_take_effect() {
    let (bridge, broker) = (TestBridge::new(&routes("a/1, b")).await, Broker::default());
    sync(&bridge, &broker).await;
    bridge.set_routes(&routes("a/+"));
    for (seconds, filters) in [(0, "a/+ a/1"), (100, "a/+ a/1"), (20, "a/+")] {
        bridge.advance(SECOND * seconds).await;
        sync(&bridge.copy(), &broker).await;
        assert_eq!(broker.filters().join(" "), filters);
    }
}
