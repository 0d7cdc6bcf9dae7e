//! One look at the documents and the stored head, and what follows from it.
//!
//! New documents come into force by a conditional write on the head. They are read a second time
//! between reading the head and writing it. That catches a set torn across pages, and means that
//! a slow copy can never put older documents over newer ones.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join;
use pontoon_core::Timestamp;
use pontoon_core::port::config::{CompileError, Document};
use pontoon_core::port::state::{Change, Seen};
use pontoon_core::port::store::StoreError;
use pontoon_core::text::shorten;

use super::snapshot::{self, Head, Refusal, Revision, fingerprint};
use super::{Active, LiveConfig};

/// Added to the TTL before every copy is taken to know of a change: a slow write, and clock skew.
const SETTLE_MARGIN: Duration = Duration::from_secs(10);
/// Keeps a refusal well within the head's item.
const MAX_ERRORS: usize = 40;
const MAX_ERROR_BYTES: usize = 1000;

#[derive(Default)]
pub(super) struct Cache {
    pub active: Option<Active>,
    pub next_look: Timestamp,
    /// Remembered so that the same bad documents are not compiled on every look.
    pub refusal: Option<Refusal>,
    /// Why there is no config, while there is none.
    pub trouble: String,
}

impl Cache {
    fn note(&mut self, what: &str, error: impl std::fmt::Display) {
        self.trouble = format!("{what}: {error}");
        tracing::warn!(error = %error, "{what}");
    }

    fn compiled(&self, fingerprint: &str) -> Option<Active> {
        self.active.clone().filter(|active| *active.fingerprint == *fingerprint)
    }
}

impl LiveConfig {
    pub(super) async fn refresh(&self, cache: &mut Cache, limit: Timestamp) {
        cache.trouble = "no route documents have been activated".into();
        if let Some(active) = &mut cache.active {
            active.confirmed = false;
        }
        if self.parts.clock.until(limit, self.look(cache, limit)).await.is_none() {
            cache.note("could not load the config", "it took too long");
        }
    }

    async fn look(&self, cache: &mut Cache, limit: Timestamp) {
        // If one of the two hangs, half of the time is left to act on the other.
        let (clock, key) = (&self.parts.clock, Head::key());
        let halfway = clock.now() + limit.since(clock.now()) / 2;
        let (documents, seen) =
            join(clock.until(halfway, self.read()), clock.until(halfway, self.state.get(&key))).await;
        let documents = documents.unwrap_or_else(|| Err("timed out".into())).unwrap_or_else(|error| {
            cache.note("could not read the route documents", error);
            None
        });
        let mut seen = seen.unwrap_or_else(|| Err(StoreError::Unavailable("timed out".into())));
        if let Err(error) = &seen {
            cache.note("could not read the last good config", error);
        }

        let mut newest = None;
        if let Some(documents) = documents {
            let head = seen.as_ref().ok().map(|seen: &Seen<Head>| seen.value.clone().unwrap_or_default());
            newest = self.compile_newest(cache, &documents, head.as_ref()).await;
            if let Ok(seen) = &mut seen
                && let Err(error) = self.publish(cache, seen, &documents, newest.as_ref()).await
            {
                cache.note("could not store the config", error);
            }
        }
        match seen.ok().and_then(|seen| seen.value).filter(|head| head.active().is_some()) {
            Some(head) => self.follow(cache, head, newest).await,
            None => run_unstored(cache, newest),
        }
    }

    async fn read(&self) -> Result<Option<Vec<Document>>, String> {
        match &self.parts.documents {
            Some(source) => source.read().await.map(Some),
            None => Ok(None),
        }
    }

    /// The config that `documents` make, if they are sound and still the newest.
    async fn compile_newest(&self, cache: &mut Cache, documents: &[Document], head: Option<&Head>) -> Option<Active> {
        let print = fingerprint(documents);
        cache.refusal.take_if(|refusal| refusal.fingerprint != print);
        if let Some(refusal) = &cache.refusal {
            cache.trouble = format!("the config was refused: {}", refusal.errors.join("; "));
            return None;
        }
        let compiled = cache.compiled(&print);
        let known =
            head.map_or(compiled.is_some(), |head| head.active().is_some_and(|active| active.fingerprint == print));
        if !known && self.read().await.ok().flatten().as_deref() != Some(documents) {
            cache.note("could not read the route documents", "a second read did not give the same");
            return None;
        }
        let error = match compiled {
            Some(active) => return Some(active),
            None => match self.compile(documents, &print).await {
                Ok(active) => return Some(active),
                Err(error) => error,
            },
        };
        cache.note("the config was refused", &error);
        // A stack that has no routes yet is waiting for them, which is no cause for an alarm.
        let expected = documents.is_empty() && head.is_some_and(|head| head.active().is_none());
        if let (CompileError::Refused(errors), false) = (error, expected) {
            let errors = errors.iter().take(MAX_ERRORS).map(|error| shorten(error, MAX_ERROR_BYTES)).collect();
            cache.refusal = Some(Refusal { fingerprint: print, errors, at: self.parts.clock.now() });
        }
        None
    }

    async fn compile(&self, documents: &[Document], fingerprint: &str) -> Result<Active, CompileError> {
        let compiled = self.parts.compiler.compile_with_settings(documents).await?;
        compiled.config.warnings.iter().for_each(|warning| tracing::warn!(target: "config", warning, "config warning"));
        Ok(Active::new(compiled, fingerprint, self.parts.compiler.clone()))
    }

    /// Brings the stored head in line with this look. Losing the race to another copy is fine.
    async fn publish(
        &self,
        cache: &Cache,
        seen: &mut Seen<Head>,
        documents: &[Document],
        newest: Option<&Active>,
    ) -> Result<(), StoreError> {
        let stored = seen.value.clone().unwrap_or_default();
        let (mut head, mut evicted) = (stored.clone(), None);
        match (newest, &cache.refusal) {
            (Some(newest), _) if head.active().is_none_or(|active| *active.fingerprint != *newest.fingerprint) => {
                let chunks = snapshot::save(&self.state, &newest.fingerprint, documents).await?;
                let (number, now) = (head.revision() + 1, self.parts.clock.now());
                let settles_at = if self.parts.clustered { now + self.ttl() + SETTLE_MARGIN } else { now };
                head.history.advance(&newest.config, number, now, settles_at);
                evicted = head.push(Revision {
                    number,
                    fingerprint: newest.fingerprint.to_string(),
                    chunks,
                    activated_at: now,
                });
            }
            (Some(_), _) => head.refusal = None,
            (None, Some(ours)) if head.refusal.as_ref().is_none_or(|theirs| theirs.fingerprint != ours.fingerprint) => {
                head.refusal = Some(ours.clone());
            }
            (None, _) => {}
        }
        if head != stored
            && self.state.try_change(&Head::key(), seen, Change::Put(head)).await?
            && let Some(evicted) = evicted
        {
            snapshot::delete(&self.state, &evicted).await?;
        }
        Ok(())
    }

    /// Runs the config that `head` names.
    async fn follow(&self, cache: &mut Cache, head: Head, newest: Option<Active>) {
        let Some(revision) = head.active() else { return };
        let print = revision.fingerprint.as_str();
        let active = match newest.filter(|newest| *newest.fingerprint == *print).or_else(|| cache.compiled(print)) {
            Some(active) => Ok(active),
            None => match snapshot::load(&self.state, revision).await {
                Ok(documents) => self.compile(&documents, print).await.map_err(|error| error.to_string()),
                Err(error) => Err(error.to_string()),
            },
        };
        match active {
            Ok(active) => {
                if cache.active.as_ref().is_none_or(|earlier| earlier.head.revision() != revision.number) {
                    tracing::info!(revision = revision.number, routes = active.config.routes.len(), "config loaded");
                }
                cache.active = Some(Active { head: Arc::new(head), confirmed: true, ..active });
            }
            Err(error) => cache.note("could not load the last good config", error),
        }
    }
}

/// With no head to read, sound documents still serve whatever needs no agreement between copies.
/// If they are the very ones that the last head named, nobody can have activated any others.
fn run_unstored(cache: &mut Cache, newest: Option<Active>) {
    let Some(newest) = newest else { return };
    let head = cache.active.take().map(|earlier| earlier.head).unwrap_or_default();
    let confirmed = head.active().is_some_and(|active| *active.fingerprint == *newest.fingerprint);
    cache.active = Some(Active { head, confirmed, ..newest });
}
