//! One refresh of the config, which the code calls a *look*:
//!
//! 1. Read the documents and the head, side by side.
//! 2. Fill in any owner that the listing has lost, from the last good config.
//! 3. If the documents differ from those in force, read them a second time. Go on with them only if both reads agree.
//! 4. Compile them. If they are faulty, take the changes of those owners whose documents do fit.
//! 5. Store the documents, and make them the next revision by a conditional write on the head.
//! 6. Run whatever the head now names, even if another copy won that write.
//!
//! The second read catches a listing that was torn by a change between two of its pages. It also keeps a slow copy from
//! putting older documents over newer ones, because it comes after the head was read. If newer documents came into
//! force before the head was read, the second read shows them. If they came after, the conditional write fails.

use std::sync::Arc;
use std::time::Duration;

use futures::future::join;
use pontoon_core::Timestamp;
use pontoon_core::digest::digest;
use pontoon_core::port::config::{CompileError, Document, Found};
use pontoon_core::port::store::StoreError;
use pontoon_core::text::shorten;

use super::gaps::Completed;
use super::head_item::SeenHead;
use super::keys::Keys;
use super::owners::{Candidate, owners};
use super::snapshot::{self, Head, Refusal, Revision, fingerprint};
use super::{Active, LiveConfig};

/// Every copy is taken to know of a change once the TTL and this have passed. It covers a slow write and clocks that
/// differ.
const SETTLE_MARGIN: Duration = Duration::from_secs(10);
/// Keeps a refusal well within the head's item.
const MAX_ERRORS: usize = 40;
const MAX_ERROR_BYTES: usize = 1000;

#[derive(Default)]
pub(super) struct Cache {
    pub active: Option<Active>,
    pub next_look: Timestamp,
    /// Why the newest documents were refused. It is remembered so that they are not compiled again on every refresh.
    refusal: Option<Refusal>,
    /// One line for each owner whose documents are missing or unreadable, which says why.
    gaps: Vec<String>,
    /// The fingerprint of the config that was in force once `refusal` was decided. If another comes into force, the
    /// refused documents are judged again.
    settled_on: Option<String>,
    /// Why there is no config, while there is none.
    pub trouble: String,
}

impl Cache {
    fn note(&mut self, what: &str, error: impl std::fmt::Display) {
        self.trouble = format!("{what}: {error}");
        tracing::warn!(error = %error, "{what}");
    }

    /// Why some of the newest documents are not in force.
    pub fn objections(&self, now: Timestamp) -> Option<Refusal> {
        if self.gaps.is_empty() {
            return self.refusal.clone();
        }
        let faults = self.refusal.iter().flat_map(|refusal| &refusal.errors);
        let errors: Vec<_> = self.gaps.iter().chain(faults).cloned().collect();
        refusal(digest(&errors), vec![CompileError::Refused(errors)], now)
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
        // Each read gets half of the time, so that if one hangs there is still time to act on the other.
        let clock = &self.parts.clock;
        let halfway = clock.now() + limit.since(clock.now()) / 2;
        let (found, seen) = join(clock.until(halfway, self.read()), clock.until(halfway, self.head.read())).await;
        let found = found.unwrap_or_else(|| Err("timed out".into())).unwrap_or_else(|error| {
            cache.note("could not read the route documents", error);
            None
        });
        let mut seen = seen.unwrap_or_else(|| Err(StoreError::Unavailable("timed out".into())));
        if let Err(error) = &seen {
            cache.note("could not read the last good config", error);
        }

        let mut newest = None;
        if let Some(found) = found {
            let head = seen.as_ref().ok().map(|seen| seen.head.clone());
            newest = self.compile_newest(cache, &found, head.as_deref()).await.unwrap_or_else(|error| {
                cache.note("could not load the last good config", error);
                None
            });
            if let Ok(seen) = &mut seen
                && let Err(error) = self.publish(cache, seen, newest.as_ref()).await
            {
                cache.note("could not store the config", error);
            }
        }
        let newest = newest.map(|newest| newest.active);
        match seen.ok().map(|seen| seen.head).filter(|head| head.active().is_some()) {
            Some(head) => self.follow(cache, head, newest).await,
            None => run_unstored(cache, newest),
        }
    }

    async fn read(&self) -> Result<Option<Found>, String> {
        match &self.parts.documents {
            Some(source) => source.read_by_owner().await.map(Some),
            None => Ok(None),
        }
    }

    /// Reads the documents a second time, and says whether they are still as `found`.
    async fn is_steady(&self, cache: &mut Cache, found: &Found) -> bool {
        let is_steady = self.read().await.ok().flatten().as_ref() == Some(found);
        if !is_steady {
            cache.note("could not read the route documents", "a second read did not give the same");
        }
        is_steady
    }

    pub(super) async fn last_good(&self, head: &Head) -> Result<Vec<Document>, StoreError> {
        match head.active() {
            Some(revision) => snapshot::load(&self.state, revision).await,
            None => Ok(Vec::new()),
        }
    }

    /// The config that the newest documents make. If they are faulty, the last good config with the changes of those
    /// owners whose documents fit. `None` if the documents give nothing to put in force.
    async fn compile_newest(
        &self,
        cache: &mut Cache,
        found: &Found,
        head: Option<&Head>,
    ) -> Result<Option<Candidate>, StoreError> {
        found.unreadable.values().for_each(|cause| cache.note("could not read the route documents", cause));
        let Some(Completed { documents, gaps }) = self.complete(found, head).await? else { return Ok(None) };
        if gaps != cache.gaps && !self.is_steady(cache, found).await {
            return Ok(None);
        }
        cache.gaps = gaps;
        let (print, in_force) = (fingerprint(&documents), head.and_then(Head::active).map(|it| it.fingerprint.clone()));
        cache.refusal.take_if(|refusal| refusal.fingerprint != print);
        if let Some(refusal) = cache.refusal.as_ref().filter(|_| head.is_none() || cache.settled_on == in_force) {
            cache.trouble = format!("the config was refused: {}", refusal.errors.join("; "));
            return Ok(None);
        }
        let compiled = cache.compiled(&print);
        let known = head.map_or(compiled.is_some(), |head| head.is_active(&print));
        if !known && !self.is_steady(cache, found).await {
            return Ok(None);
        }
        let compiled = match compiled {
            Some(active) => Ok(active),
            None => self.compile(&documents, &print).await,
        };
        let error = match compiled {
            Ok(active) => {
                cache.refusal = None;
                return Ok(Some(Candidate { documents, active }));
            }
            Err(error) => error,
        };
        cache.note("the config was refused", &error);
        // A stack that has no routes yet is waiting for them, which is no cause for an alarm.
        if documents.is_empty() && head.is_some() && in_force.is_none() {
            return Ok(None);
        }

        let (admitted, errors) = match head.filter(|_| owners(&documents).iter().any(Option::is_some)) {
            Some(head) => self.admit_owners(&documents, &self.last_good(head).await?).await,
            None => (None, vec![error]),
        };
        cache.settled_on = admitted.as_ref().map(|admitted| admitted.active.fingerprint.to_string()).or(in_force);
        // A part that is only unavailable may load next time. The empty string matches no fingerprint, so the next
        // refresh compiles the documents again.
        if errors.iter().any(|error| matches!(error, CompileError::Unavailable(_))) {
            cache.settled_on = Some(String::new());
        }
        cache.refusal = refusal(print, errors, self.parts.clock.now());
        Ok(admitted)
    }

    pub(super) async fn compile(&self, documents: &[Document], fingerprint: &str) -> Result<Active, CompileError> {
        let compiled = self.parts.compiler.compile_with_settings(documents).await?;
        compiled.config.warnings.iter().for_each(|warning| tracing::warn!(target: "config", warning, "config warning"));
        Ok(Active::new(compiled, fingerprint, self.parts.compiler.clone()))
    }

    /// Writes `newest` to the head as the next revision, if it is new, and records why any documents were refused. If
    /// another copy writes first, that is no error, and `seen` then holds that copy's head.
    async fn publish(&self, cache: &Cache, seen: &mut SeenHead, newest: Option<&Candidate>) -> Result<(), StoreError> {
        let mut head = Head::clone(&seen.head);
        if let Some(Candidate { documents, active }) = newest.filter(|it| !head.is_active(&it.active.fingerprint)) {
            let chunks = snapshot::save(&self.state, &active.fingerprint, documents).await?;
            let (number, now) = (head.revision() + 1, self.parts.clock.now());
            let settles_at = if self.parts.clustered { now + self.ttl() + SETTLE_MARGIN } else { now };
            if head.history.lacks_keys() {
                head.history.keys = self.keys_in_force(&seen.head).await?;
            }
            head.history.advance(&active.compiled, number, now, settles_at);
            head.retentions.advance(&active.compiled, now);
            let revision = Revision { number, fingerprint: active.fingerprint.to_string(), chunks, activated_at: now };
            if let Some(oldest) = head.push(revision) {
                snapshot::set_aside(&self.state, oldest).await?;
            }
        }
        match cache.objections(self.parts.clock.now()) {
            Some(ours) if head.refusal.as_ref().is_none_or(|theirs| theirs.fingerprint != ours.fingerprint) => {
                head.refusal = Some(ours);
            }
            None if newest.is_some() => head.refusal = None,
            _ => {}
        }
        if head != *seen.head {
            self.head.try_write(seen, head).await?;
        }
        Ok(())
    }

    /// The ordering keys of the config in force, for a head from an earlier release, which did not record them. Stored
    /// documents that are damaged or no longer compile give `None`. An error would keep out the new documents that cure
    /// them.
    async fn keys_in_force(&self, head: &Head) -> Result<Option<Keys>, StoreError> {
        let documents = match self.last_good(head).await {
            Err(StoreError::Broken(_)) => return Ok(None),
            loaded => loaded?,
        };
        Ok(self.parts.compiler.compile(&documents).await.ok().map(|config| Keys::of(&config)))
    }

    /// Runs the config that `head` names.
    async fn follow(&self, cache: &mut Cache, head: Arc<Head>, newest: Option<Active>) {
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
                cache.active = Some(active.with_head(head, true));
            }
            Err(error) => cache.note("could not load the last good config", error),
        }
    }
}

fn refusal(fingerprint: String, errors: Vec<CompileError>, at: Timestamp) -> Option<Refusal> {
    let faults = errors.into_iter().flat_map(|error| match error {
        CompileError::Refused(faults) => faults,
        CompileError::Unavailable(_) => Vec::new(),
    });
    let errors: Vec<_> = faults.take(MAX_ERRORS).map(|fault| shorten(&fault, MAX_ERROR_BYTES)).collect();
    (!errors.is_empty()).then_some(Refusal { fingerprint, errors, at })
}

/// Runs the newest documents when the head cannot be read or names no config. They are unconfirmed, and so serve only
/// what needs no agreement between copies. But if they are the very ones that the last head named, no copy can have put
/// others in force, so they are confirmed.
fn run_unstored(cache: &mut Cache, newest: Option<Active>) {
    let Some(newest) = newest else { return };
    let head = cache.active.take().map(|earlier| earlier.head).unwrap_or_default();
    let confirmed = head.is_active(&newest.fingerprint);
    cache.active = Some(newest.with_head(head, confirmed));
}
