//! Keeping one owner's faulty documents from holding up another owner's change.
//!
//! When the newest documents do not make a valid config together, the search starts from the last good ones. It swaps
//! in one owner's newest documents at a time, and keeps each swap that compiles. The result depends only on the two
//! sets of documents, so every copy comes to the same one.

use std::collections::BTreeSet;

use pontoon_core::port::config::{CompileError, Document};

use super::snapshot::fingerprint;
use super::{Active, LiveConfig};

/// A valid set of documents, and the config that they make.
#[derive(Clone)]
pub(super) struct Candidate {
    pub documents: Vec<Document>,
    pub active: Active,
}

pub(super) fn owners<'d>(documents: impl IntoIterator<Item = &'d Document>) -> BTreeSet<Option<&'d str>> {
    documents.into_iter().map(Document::owner).collect()
}

/// `base`, with `owner`'s documents replaced by those that `owner` has in `from`.
pub(super) fn with_owner(base: &[Document], owner: Option<&str>, from: &[Document]) -> Vec<Document> {
    let others = base.iter().filter(|document| document.owner() != owner);
    let mut joined: Vec<_> = others.chain(from.iter().filter(|document| document.owner() == owner)).cloned().collect();
    joined.sort_by(|one, other| one.name.cmp(&other.name));
    joined
}

impl LiveConfig {
    /// Gives `last_good` with every owner's change that compiles, or `None` if no change does. Also gives the errors of
    /// the changes that were left out.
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
