//! What AWS's batch calls have in common: a limit on entries, one on size, and a result for each entry inside a reply
//! that says 200.

use async_trait::async_trait;
use futures::future::join_all;
use pontoon_core::batch::{BatchCall, Batcher};
use pontoon_core::{Class, Fault, Reason};
use serde::Deserialize;

use crate::faults;

/// One of AWS's batch calls.
#[async_trait]
pub(crate) trait BulkCall: Send + Sync + 'static {
    type Entry: Send + Sync + 'static;

    /// Its IAM name.
    const ACTION: &'static str;
    const MAX_ENTRIES: usize = 10;

    /// Whether `entry` may share a request with `batch`, which is not empty.
    fn fits(&self, batch: &[Self::Entry], entry: &Self::Entry) -> bool;

    /// Makes one request, in which each entry's id is its position.
    async fn request(&self, batch: &[Self::Entry]) -> Result<Vec<EntryResult>, Fault>;
}

/// What a reply says about one entry.
pub(crate) struct EntryResult {
    position: Option<usize>,
    refusal: Option<(String, Option<String>)>,
}

impl EntryResult {
    pub(crate) fn accepted(id: &str) -> Self {
        Self { position: id.parse().ok(), refusal: None }
    }

    pub(crate) fn refused(id: &str, code: &str, message: Option<&str>) -> Self {
        Self { position: id.parse().ok(), refusal: Some((code.into(), message.map(Into::into))) }
    }
}

/// One entry of a reply that lists the accepted and the refused apart, each with its id.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub(crate) struct Identified {
    id: String,
    code: String,
    message: Option<String>,
}

pub(crate) fn by_id(successful: &[Identified], failed: &[Identified]) -> Vec<EntryResult> {
    let accepted = successful.iter().map(|it| EntryResult::accepted(&it.id));
    accepted.chain(failed.iter().map(|it| EntryResult::refused(&it.id, &it.code, it.message.as_deref()))).collect()
}

/// One entry of a reply that lists its results in the request's order.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(crate) struct Positional {
    /// What the service calls an entry that it has accepted.
    #[serde(alias = "EventId", alias = "SequenceNumber")]
    record_id: Option<String>,
    error_code: Option<String>,
    error_message: Option<String>,
}

/// The results of a request of `sent` entries.
pub(crate) fn by_position<C: BulkCall>(listed: Vec<Positional>, sent: usize) -> Result<Vec<EntryResult>, Fault> {
    // Results have no ids, so with one missing there is no telling whose the others are.
    if listed.len() != sent {
        return Err(Fault::retryable(Reason::UNAVAILABLE, format!("{}: the reply left an entry out", C::ACTION)));
    }
    let read = |(position, Positional { record_id, error_code, error_message })| {
        let refusal = error_code.filter(|code| !code.is_empty()).map(|code| (code, error_message));
        (refusal.is_some() || record_id.is_some()).then_some(EntryResult { position: Some(position), refusal })
    };
    Ok(listed.into_iter().enumerate().filter_map(read).collect())
}

/// Gathers entries into requests, and gives each its own result.
pub(crate) type Bulk<C> = Batcher<Isolating<C>>;

pub(crate) fn bulk<C: BulkCall>(call: C) -> Bulk<C> {
    Batcher::new(Isolating(call))
}

/// Keeps one entry's fault from its batch mates.
pub(crate) struct Isolating<C>(pub C);

#[async_trait]
impl<C: BulkCall> BatchCall for Isolating<C> {
    type Item = C::Entry;
    type Reply = Result<(), Fault>;

    fn max_items(&self) -> usize {
        C::MAX_ENTRIES
    }

    fn fits(&self, batch: &[C::Entry], entry: &C::Entry) -> bool {
        self.0.fits(batch, entry)
    }

    async fn call(&self, batch: Vec<C::Entry>) -> Vec<Self::Reply> {
        match self.0.request(&batch).await {
            Ok(entry_results) => (0..batch.len()).map(|position| result_at::<C>(position, &entry_results)).collect(),
            // Nothing was accepted and the reply does not say whose fault that is, so each goes alone.
            Err(fault) if fault.class == Class::Poison && batch.len() > 1 => {
                join_all(batch.into_iter().map(|entry| self.call(vec![entry]))).await.concat()
            }
            Err(fault) => vec![Err(fault); batch.len()],
        }
    }
}

fn result_at<C: BulkCall>(position: usize, entry_results: &[EntryResult]) -> Result<(), Fault> {
    let own = entry_results.iter().filter(|result| result.position == Some(position));
    match own.map(|result| &result.refusal).max() {
        Some(None) => Ok(()),
        Some(Some((code, message))) => Err(faults::of_reply(C::ACTION, None, Some(code), message.as_deref())),
        None => Err(Fault::retryable(Reason::UNAVAILABLE, format!("{}: the reply left this entry out", C::ACTION))),
    }
}
