//! Putting a set of files in force. Every step but the commit leaves what readers see unchanged.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use pontoon_core::port::config::Document;
use pontoon_core::{Fault, Reason};

use super::SsmDocuments;
use super::generation::{self, Generation, Sorted, Values};
use crate::faults;

/// An account may write three parameters a second, so a long apply is throttled as a matter of course.
const THROTTLED_WAIT: Duration = Duration::from_secs(1);
const MAX_THROTTLES: usize = 60;
const DELETED_AT_ONCE: usize = 10;

/// What one owner had under the config path at one look.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Parameters {
    /// The files that were last applied, or why they cannot be put together.
    pub applied: Result<Vec<Document>, String>,
    /// Those that something else wrote.
    pub plain: Vec<Document>,
    sorted: Sorted,
    all: Values,
    /// The number of the newest generation that is known of.
    newest: u64,
}

impl Parameters {
    /// What a reader makes of them, sorted by name. Damaged files are left out.
    pub fn documents(&self) -> Vec<Document> {
        let all = self.applied.iter().flatten().chain(&self.plain);
        let by_name: BTreeMap<_, _> = all.map(|document| (&document.name, document)).collect();
        by_name.into_values().cloned().collect()
    }

    /// A listing can lag behind a write. This makes the next apply outrank the one that wrote
    /// `documents`, whether or not the listing showed it.
    pub fn follow(&mut self, documents: &[Document]) {
        let generations = documents.iter().filter_map(|document| Generation::of(&document.version));
        self.newest = generations.map(|generation| generation.number).fold(self.newest, u64::max);
    }
}

impl SsmDocuments {
    pub async fn parameters(&self) -> Result<Parameters, String> {
        let all = self.list().await?.owners.remove(&self.owner).transpose()?;
        Ok(self.sort(all.unwrap_or_default()))
    }

    pub(super) fn sort(&self, all: Values) -> Parameters {
        let (sorted, damage) = match generation::sort(&all) {
            Ok(sorted) => (sorted, None),
            Err(damage) => (Sorted { plain: generation::plain(&all), ..Sorted::default() }, Some(damage)),
        };
        let documents = |values: &Values| -> Vec<Document> {
            let versioned = |(name, value): (&String, &generation::Value)| Document {
                version: value.version.clone(),
                ..self.document(name, &value.text)
            };
            values.iter().map(versioned).collect()
        };
        let applied = damage.map_or_else(|| Ok(documents(&sorted.applied)), |damage| Err(self.name(&damage)));
        let newest = all.keys().filter_map(|name| Generation::of(name)).max().map_or(0, |newest| newest.number);
        Parameters { applied, plain: documents(&sorted.plain), sorted, all, newest }
    }

    /// Makes `documents` all that a reader sees of this owner, in one step. The plain parameters of `found` that
    /// are among them stay as they are, and the others go. `token` is new for each call, and
    /// `progress` hears how many writes are done, of how many.
    ///
    /// After an error either the old documents or the new are in force.
    pub async fn apply(
        &self,
        found: &Parameters,
        documents: &[Document],
        token: &str,
        mut progress: impl FnMut(usize, usize),
    ) -> Result<(), String> {
        let folder = self.name("");
        let below = |document: &Document| document.name.strip_prefix(&folder).unwrap_or(&document.name).to_owned();
        let mut files: BTreeMap<_, _> = documents.iter().map(|one| (below(one), one.text.clone())).collect();
        let mut replaced = found.sorted.replaced.clone();
        for (name, value) in &found.sorted.plain {
            if files.get(name) == Some(&value.text) {
                files.remove(name);
            } else {
                replaced.insert(name.clone(), value.clone());
            }
        }
        let generation = Generation { number: found.newest.saturating_add(1), token: token.to_owned() };
        let writes = generation.write(&files, &replaced)?;
        for (done, (name, value)) in writes.iter().enumerate() {
            progress(done, writes.len());
            self.put(name, value).await?;
        }
        self.tidy().await
    }

    /// Deletes what no reader counts any more, and never will again: generations below the one in
    /// force, and the plain parameters that it replaces.
    pub async fn tidy(&self) -> Result<(), String> {
        let Parameters { sorted, all, .. } = self.parameters().await?;
        let Some(in_force) = generation::in_force(&all) else { return Ok(()) };
        let former = all.keys().filter(|name| Generation::of(name).is_some_and(|of| of < in_force));
        let doomed: BTreeSet<_> = former.chain(sorted.replaced.keys()).map(String::as_str).collect();
        self.delete(&Vec::from_iter(doomed)).await
    }

    /// Writes the parameter `name`, below the owner's folder.
    pub async fn put(&self, name: &str, value: &str) -> Result<(), String> {
        let put = async || match self.ssm().put_parameter(&self.name(name), value).await {
            Ok(()) => Ok(()),
            Err(error) if error.code() == Some("TooManyUpdates") => Err(Fault::retryable(Reason::THROTTLED, error)),
            Err(error) => Err(faults::of_call("ssm:PutParameter", &error)),
        };
        self.patiently(put).await
    }

    /// Deletes those of the parameters `names`, below the owner's folder, that exist.
    pub async fn delete(&self, names: &[&str]) -> Result<(), String> {
        for names in names.chunks(DELETED_AT_ONCE) {
            let names: Vec<_> = names.iter().map(|name| self.name(name)).collect();
            let failed = |error| faults::of_call("ssm:DeleteParameters", &error);
            self.patiently(async || self.ssm().delete_parameters(&names).await.map_err(failed)).await?;
        }
        Ok(())
    }

    async fn patiently(&self, call: impl AsyncFn() -> Result<(), Fault>) -> Result<(), String> {
        let mut throttles = 0;
        loop {
            match call().await {
                Err(fault) if fault.reason == Reason::THROTTLED && throttles < MAX_THROTTLES => throttles += 1,
                result => return result.map_err(|fault| fault.detail.into()),
            }
            self.aws.clock().sleep(THROTTLED_WAIT).await;
        }
    }
}
