//! Filling the gaps in a listing of the documents from the last good config.
//!
//! A listing can lack all of one owner's documents, because they are unreadable or were deleted. Trusting it would
//! remove that owner's routes, and turn their backlog into dead letters. So the owner keeps its last good documents. It
//! also keeps them if the listing shows older ones just after a change, since SSM's listings can lag.

use std::time::Duration;

use pontoon_core::port::config::{Document, Found};
use pontoon_core::port::store::StoreError;

use super::LiveConfig;
use super::owners::{owners, with_owner};
use super::snapshot::{Head, fingerprint};

/// For this long after a change, a listing that shows older documents than those in force is taken to be lagging.
const LISTING_LAG: Duration = Duration::from_secs(60);

pub(super) struct Completed {
    pub documents: Vec<Document>,
    /// One line for each owner whose documents are missing or unreadable, which tells the operator why.
    pub gaps: Vec<String>,
}

impl LiveConfig {
    /// The documents of `found`, with the gaps filled in. `None` if too little could be read to go on.
    pub(super) async fn complete(&self, found: &Found, head: Option<&Head>) -> Result<Option<Completed>, StoreError> {
        let (mut documents, mut gaps) = (found.documents.clone(), found.unreadable.clone());
        let Some((head, in_force)) = head.and_then(|head| Some((head, head.active()?))) else {
            let is_usable = gaps.is_empty() || (head.is_some() && !documents.is_empty());
            return Ok(is_usable.then(|| Completed { documents, gaps: gaps.into_values().collect() }));
        };
        // There is nothing to fill in. An empty listing is passed on to be refused, and one that equals the config in
        // force has lost no owner.
        if gaps.is_empty() && (documents.is_empty() || fingerprint(&documents) == in_force.fingerprint) {
            return Ok(Some(Completed { documents, gaps: Vec::new() }));
        }
        let last_good = match self.last_good(head).await {
            // If the stored documents are damaged, go on without them, or the new ones could never replace them.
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
