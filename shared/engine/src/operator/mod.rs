//! What an operator can see and do, beyond dead letters. None of it sends a message.

mod destinations;
mod history;
mod pause;
mod status;
mod trace;
mod unblock;
pub(crate) mod waiting;

pub use destinations::DestinationStatus;
use pontoon_core::port::config::Document;
use pontoon_core::text::unknown;
pub use status::{BlockedKey, ConfigStatus, DurableStatus, Holder, Refused, RevisionStatus, RouteStatus, Status};
pub use trace::Sighting;

pub use crate::endings::Place;
pub use unblock::Unblocked;

use crate::Bridge;
use crate::config::{Active, snapshot};
pub use crate::error::Error;
use crate::layout::{Role, key_position};
use crate::redrive::Shown;
pub use crate::subscriptions::{Drift, DriftKind, Synced};

impl Bridge {
    /// A last-value durable's current message for `key`, as its subscribers get it.
    pub async fn last_value(&self, route: &str, binding: &str, key: &str) -> Result<Option<Shown>, Error> {
        let active = self.newest_config().await?;
        let layouts = active.head.history.layouts_of(route, binding).filter(|layout| layout.role == Role::Values);
        let layout = layouts.min_by_key(|layout| !layout.is_current());
        let missing = || Error::Invalid(format!("`{route}` has no last-value durable `{binding}`"));
        let layout = layout.ok_or_else(|| check_names(&active, route, Some(binding)).err().unwrap_or_else(missing))?;
        let (outbox, position) = (active.outbox(layout)?, key_position(key));
        let Some(record) = layout.first_record(&*outbox, &position).await? else { return Ok(None) };
        let payload = outbox.load(&layout.partition_of(&position), &record).await?;
        let payload = payload.ok_or_else(|| Error::Unavailable("the value changed while it was being read".into()))?;
        Ok(Some(payload.outgoing().into()))
    }

    /// Every revision that has been in force, newest first.
    pub async fn revisions(&self) -> Result<Vec<RevisionStatus>, Error> {
        let revisions = snapshot::all(&self.state, self.config.head().await?).await?;
        Ok(revisions.iter().rev().map(RevisionStatus::of).collect())
    }

    /// The documents of one of the [`Bridge::revisions`].
    pub async fn documents(&self, revision: u64) -> Result<Vec<Document>, Error> {
        let kept = snapshot::find(&self.state, &self.config.head().await?, revision).await?;
        let kept = kept.ok_or_else(|| Error::Invalid(format!("config revision {revision} is not kept")))?;
        Ok(snapshot::load(&self.state, &kept).await?)
    }
}

/// Fails unless the route and the binding are in the config or may still have records. The error suggests the nearest
/// name.
fn check_names(active: &Active, route: &str, binding: Option<&str>) -> Result<(), Error> {
    let wired = active.config.routes.iter().flat_map(|it| it.bindings.iter().map(|binding| (&it.id, &binding.id)));
    let known = Vec::from_iter(
        wired.chain(active.head.history.layouts().filter(|it| !it.is_parking()).map(|it| (&it.route, &it.binding))),
    );
    let bindings = Vec::from_iter(known.iter().filter(|(of, _)| *of == route).map(|(_, binding)| binding.as_str()));
    match binding {
        _ if bindings.is_empty() => Err(Error::Invalid(unknown("route", route, known.iter().map(|it| it.0.as_str())))),
        Some(binding) if !bindings.contains(&binding) => Err(Error::Invalid(unknown("binding", binding, bindings))),
        _ => Ok(()),
    }
}
