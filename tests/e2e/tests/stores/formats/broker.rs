//! A broker that forgets its rules, so that every one that is recorded shows as missing.

use async_trait::async_trait;
use pontoon_core::port::subscriptions::{Subscription, TopicRules};

pub struct ForgetfulBroker;

#[async_trait]
impl TopicRules for ForgetfulBroker {
    fn name(&self, subscription: &Subscription, token: &str) -> String {
        format!("{}_{token}", subscription.receiver)
    }

    async fn list(&self) -> Result<Vec<String>, String> {
        Ok(Vec::new())
    }

    async fn is_intact(&self, _: &str, _: &Subscription) -> Result<bool, String> {
        Ok(false)
    }

    async fn install(&self, _: &str, _: &Subscription) -> Result<(), String> {
        Ok(())
    }

    async fn remove(&self, _: &str) -> Result<(), String> {
        Ok(())
    }
}
