//! Filling in, from the last good config, the owners that a listing of the documents has lost.
//!
//! Taking such a listing at its word would remove their routes, and turn their backlog into dead letters.

use std::time::Duration;

use pontoon_core::port::config::{Document, Found};
use pontoon_core::port::store::StoreError;

use super::LiveConfig;
use super::owners::{owners, with_owner};
use super::snapshot::{Head, fingerprint};

/// For this long after a change, a listing that goes back on it is taken to be lagging.
const LISTING_LAG: Duration = Duration::from_secs(60);

pub(super) struct Completed {
    pub documents: Vec<Document>,
    /// For each owner that an operator must see to, why.
    pub gaps: Vec<String>,
}

impl LiveConfig {
    /// The documents to judge, unless too little could be read.
    pub(super) async fn complete(&self, found: &Found, head: Option<&Head>) -> Result<Option<Completed>, StoreError> {
        let (mut documents, mut gaps) = (found.documents.clone(), found.unreadable.clone());
        let Some((head, in_force)) = head.and_then(|head| Some((head, head.active()?))) else {
            let is_usable = gaps.is_empty() || (head.is_some() && !documents.is_empty());
            return Ok(is_usable.then(|| Completed { documents, gaps: gaps.into_values().collect() }));
        };
        // An empty listing is refused as it stands, and one that is in force has lost nobody.
        if gaps.is_empty() && (documents.is_empty() || fingerprint(&documents) == in_force.fingerprint) {
            return Ok(Some(Completed { documents, gaps: Vec::new() }));
        }
        let last_good = match self.last_good(head).await {
            // New documents are the cure for stored ones that are damaged.
            Err(StoreError::Broken(_)) if gaps.is_empty() => Vec::new(),
            loaded => loaded?,
        };
        let may_lag = self.parts.clock.now().since(in_force.activated_at) < LISTING_LAG;
        let source = self.parts.documents.as_ref().filter(|_| may_lag);
        for owner in owners(&last_good) {
            let [listed, kept] = [&found.documents, &last_good].map(|documents| with_owner(&[], owner, documents));
            if listed.is_empty() {
                gaps.entry(owner.map(String::from)).or_insert_with(|| gone(&kept[0].name));
            }
            if listed.is_empty() || source.is_some_and(|source| source.is_older(&listed, &kept)) {
                documents = with_owner(&documents, owner, &kept);
            }
        }
        Ok(Some(Completed { documents, gaps: gaps.into_values().collect() }))
    }
}

fn gone(name: &str) -> String {
    format!("{name}: it is gone, with all that its owner had; apply the files again, or `routes: []` to have none")
}
