//! Keeps the broker's topic rules in line with the `mqtt` receivers.
//!
//! One stored `Roster` names every rule, and says whether it is wanted or retired. A sync has two steps:
//!
//! 1. `enrol_wanted` changes the roster to match the config. It names the new rules and retires the unwanted ones.
//! 2. `follow_roster` changes the broker to match the roster. It installs the wanted rules, and then removes the
//!    retired ones.
//!
//! A rule is in the roster before it is in the broker. So a sync that is killed at any point leaves no rule that the
//! next does not know about.
//!
//! Copies that sync at once need no lease. A name is used only once and retiring it is final, so a slow removal cannot
//! hit a rule that is wanted again. A retired name is remembered for longer than a sync can last, so a rule that a slow
//! copy installs late is still found and removed.

use std::collections::BTreeMap;
use std::time::Duration;

use pontoon_core::Timestamp;
use pontoon_core::port::state::{Change, Key, Seen, State};
use pontoon_core::port::subscriptions::{Subscription, TopicRules, overlap};
use serde::{Deserialize, Serialize};

use crate::Bridge;
use crate::config::Active;
use crate::error::Error;

const RETIRED_KEPT_FOR: Duration = Duration::from_secs(3600);
/// How long a retired rule stays beside the rule that takes over its topics, since IoT Core does not say how soon a new
/// rule takes effect. An overlap only makes a message arrive twice, and a gap would lose it.
const HANDOVER: Duration = Duration::from_secs(120);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Roster {
    /// The revision of the config that the roster follows. It is written even if no rule changes, so that the
    /// conditional write of a copy with an older config fails.
    revision: u64,
    /// By name.
    rules: BTreeMap<String, Rule>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Rule {
    subscription: Subscription,
    retired_at: Option<Timestamp>,
    /// When the rules that take over some of its topics were first seen to be installed. `HANDOVER` counts from here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    replaced_at: Option<Timestamp>,
}

/// A rule that is not as it should be.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Drift {
    pub kind: DriftKind,
    /// The rule's name, unless it has none yet.
    pub rule: Option<String>,
    /// What it is for, unless it is not recorded.
    pub subscription: Option<Subscription>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum DriftKind {
    Missing,
    /// It was edited or disabled.
    Altered,
    /// The config no longer calls for it.
    Unwanted,
    /// It is named like a rule of this stack but is not in the roster, so it is left alone.
    Unrecorded,
}

/// What [`Bridge::sync_subscriptions`] did.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Synced {
    pub installed: Vec<Subscription>,
    pub removed: Vec<Subscription>,
}

impl Roster {
    fn key() -> Key {
        Key::alone("subscriptions")
    }

    fn wants(&self, subscription: &Subscription) -> bool {
        self.rules.values().any(|rule| rule.retired_at.is_none() && rule.subscription == *subscription)
    }

    /// Whether a wanted rule of the same receiver is to copy some of what `retired` does.
    fn takes_over(&self, retired: &Subscription) -> bool {
        let mut wanted = self.rules.values().filter(|rule| rule.retired_at.is_none()).map(|rule| &rule.subscription);
        wanted.any(|wanted| wanted.receiver == retired.receiver && overlap(&wanted.filter, &retired.filter))
    }
}

fn wanted(active: &Active) -> Vec<Subscription> {
    let receivers = active.config.routes.iter().map(|route| &route.receiver);
    receivers.flat_map(|receiver| Subscription::all(&receiver.id, receiver.rule_topics())).collect()
}

impl Bridge {
    /// Installs, repairs and removes rules to match the config in force, and returns before `deadline`. It touches no
    /// rule that is not in the roster, and with an empty roster it makes no call to the broker.
    pub async fn sync_subscriptions(&self, rules: &dyn TopicRules, deadline: Timestamp) -> Result<Synced, Error> {
        let budget = self.budget(deadline);
        let sync = async {
            // With no config there is nothing to match, and the other handlers report why.
            let Ok(active) = self.config.current(&budget).await else { return Ok(Synced::default()) };
            let store = self.subscription_store(&active);
            let mut seen = store.get(&Roster::key()).await?;
            self.enrol_wanted(&active, rules, &store, &mut seen).await?;
            self.follow_roster(rules, &store, &mut seen).await
        };
        let synced = self.clock.until(budget.answer_by, sync).await;
        let synced = synced.unwrap_or_else(|| Err(Error::Unavailable("the topic rules took too long".into())));
        synced.inspect_err(|error| tracing::error!(%error, "could not bring the topic rules in line with the config"))
    }

    /// How the broker's rules differ from the config in force. It changes nothing.
    pub async fn subscription_drift(&self, rules: &dyn TopicRules) -> Result<Vec<Drift>, Error> {
        let active = self.newest_config().await?;
        let roster: Roster = self.subscription_store(&active).get(&Roster::key()).await?.value.unwrap_or_default();
        let (wanted, listed) = (wanted(&active), rules.list().await.map_err(Error::Unavailable)?);
        let mut drift = Vec::new();
        for (name, Rule { subscription, retired_at, .. }) in &roster.rules {
            let kind = match (retired_at.is_none() && wanted.contains(subscription), listed.contains(name)) {
                (false, false) => continue,
                (false, true) => DriftKind::Unwanted,
                (true, false) => DriftKind::Missing,
                (true, true) if rules.is_intact(name, subscription).await.map_err(Error::Unavailable)? => continue,
                (true, true) => DriftKind::Altered,
            };
            drift.push(Drift { kind, rule: Some(name.clone()), subscription: Some(subscription.clone()) });
        }
        let unnamed = wanted.into_iter().filter(|subscription| !roster.wants(subscription));
        drift.extend(unnamed.map(|wanted| Drift { kind: DriftKind::Missing, rule: None, subscription: Some(wanted) }));
        let unrecorded = listed.into_iter().filter(|name| !roster.rules.contains_key(name));
        drift.extend(unrecorded.map(|name| Drift {
            kind: DriftKind::Unrecorded,
            rule: Some(name),
            subscription: None,
        }));
        Ok(drift)
    }

    pub(crate) fn subscription_store(&self, active: &Active) -> State {
        State::new(active.config.stores.managed_subscriptions.clone(), self.entropy.clone())
    }

    /// Changes the roster to match the config. The order matters: read the roster, check that this copy's config is
    /// still the newest, and write only if the roster is unchanged. So a copy with an older config cannot undo the
    /// roster of a newer one.
    async fn enrol_wanted(
        &self,
        active: &Active,
        rules: &dyn TopicRules,
        store: &State,
        seen: &mut Seen<Roster>,
    ) -> Result<(), Error> {
        let (wanted, revision) = (wanted(active), active.head.revision());
        loop {
            let stored = seen.value.clone().unwrap_or_default();
            let mut roster = Roster { revision, ..stored.clone() };
            for rule in roster.rules.values_mut().filter(|rule| !wanted.contains(&rule.subscription)) {
                rule.retired_at.get_or_insert(self.clock.now());
            }
            for subscription in wanted.iter().filter(|subscription| !stored.wants(subscription)).cloned() {
                let name = rules.name(&subscription, &self.entropy.token());
                roster.rules.insert(name, Rule { subscription, retired_at: None, replaced_at: None });
            }
            if roster == stored
                || !active.confirmed
                || self.config.stored_revision().await? != revision
                || store.try_change(&Roster::key(), seen, Change::Put(roster)).await?
            {
                return Ok(());
            }
        }
    }

    async fn follow_roster(
        &self,
        rules: &dyn TopicRules,
        store: &State,
        seen: &mut Seen<Roster>,
    ) -> Result<Synced, Error> {
        let mut roster = seen.value.clone().unwrap_or_default();
        let (mut synced, mut errors) = (Synced::default(), Vec::new());
        for (name, Rule { subscription, .. }) in roster.rules.iter().filter(|(_, rule)| rule.retired_at.is_none()) {
            match mend(rules, name, subscription).await {
                Ok(changed) => synced.installed.extend(changed.then(|| subscription.clone())),
                Err(error) => errors.push(format!("the filter {:?}: {error}", subscription.filter)),
            }
        }
        // A retired rule may cover topics that a new one is to take over, so none is removed until all new ones are
        // installed.
        if !errors.is_empty() {
            return Err(Error::Unavailable(errors.join("; ")));
        }
        if roster.rules.values().all(|rule| rule.retired_at.is_none()) {
            return Ok(synced);
        }

        let (now, listed) = (self.clock.now(), rules.list().await.map_err(Error::Unavailable)?);
        let before = roster.clone();
        for (name, rule) in
            roster.rules.iter_mut().filter(|(name, it)| it.retired_at.is_some() && listed.contains(name))
        {
            if before.takes_over(&rule.subscription) && now.since(*rule.replaced_at.get_or_insert(now)) < HANDOVER {
                continue;
            }
            rules.remove(name).await.map_err(Error::Unavailable)?;
            tracing::info!(rule = name, receiver = rule.subscription.receiver, "topic rule removed");
            synced.removed.push(rule.subscription.clone());
        }
        let is_recent = |at| now.since(at) < RETIRED_KEPT_FOR;
        roster.rules.retain(|_, rule| rule.replaced_at.or(rule.retired_at).is_none_or(is_recent));
        if seen.value.as_ref() != Some(&roster) {
            store.try_change(&Roster::key(), seen, Change::Put(roster)).await?;
        }
        Ok(synced)
    }
}

/// Says whether the rule had to be installed.
async fn mend(rules: &dyn TopicRules, name: &str, subscription: &Subscription) -> Result<bool, String> {
    if rules.is_intact(name, subscription).await? {
        return Ok(false);
    }
    rules.install(name, subscription).await?;
    tracing::info!(rule = name, receiver = subscription.receiver, "topic rule installed");
    Ok(true)
}
