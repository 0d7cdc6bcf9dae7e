//! Keeping one owner's faults from holding up another's change.
//!
//! When the newest documents do not make a config together, each owner's are tried in the place of
//! that owner's last good ones. What comes of that depends only on the two sets, so all copies agree.

use std::collections::BTreeSet;

use pontoon_core::port::config::{CompileError, Document};

use super::snapshot::fingerprint;
use super::{Active, LiveConfig};

/// A sound set of documents, and the config that they make.
#[derive(Clone)]
pub(super) struct Candidate {
    pub documents: Vec<Document>,
    pub active: Active,
}

pub(super) fn owners<'d>(documents: impl IntoIterator<Item = &'d Document>) -> BTreeSet<Option<&'d str>> {
    documents.into_iter().map(Document::owner).collect()
}

/// `base`, with the documents that `owner` has in `from` in the place of its own.
pub(super) fn with_owner(base: &[Document], owner: Option<&str>, from: &[Document]) -> Vec<Document> {
    let others = base.iter().filter(|document| document.owner() != owner);
    let mut joined: Vec<_> = others.chain(from.iter().filter(|document| document.owner() == owner)).cloned().collect();
    joined.sort_by(|one, other| one.name.cmp(&other.name));
    joined
}

impl LiveConfig {
    /// `last_good` with every owner's change that can go in, unless none can, and why the rest cannot.
    pub(super) async fn admit_owners(
        &self,
        newest: &[Document],
        last_good: &[Document],
    ) -> (Option<Candidate>, Vec<CompileError>) {
        let mut waiting = Vec::from_iter(owners(newest.iter().chain(last_good)));
        waiting.retain(|owner| with_owner(last_good, *owner, newest) != last_good);
        let mut admitted: Option<Candidate> = None;
        // One owner's change may need another's, so those that are left get another round.
        loop {
            let (tried, mut errors) = (std::mem::take(&mut waiting), Vec::new());
            for owner in &tried {
                let documents = with_owner(admitted.as_ref().map_or(last_good, |it| &it.documents), *owner, newest);
                match self.compile(&documents, &fingerprint(&documents)).await {
                    Ok(active) => admitted = Some(Candidate { documents, active }),
                    Err(error) => {
                        waiting.push(*owner);
                        errors.push(error);
                    }
                }
            }
            if waiting.len() == tried.len() {
                return (admitted, errors);
            }
        }
    }
}
