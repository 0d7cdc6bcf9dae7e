//! `pause`, `resume`, `unblock` and `trace`.

use std::collections::BTreeMap;

use pontoon_engine::Bridge;
use pontoon_engine::operator::Place;
use serde_json::json;

use super::output::{Format, or_dash, place_of};
use super::site::Site;
use crate::cli::exit::{Exit, Result};

#[derive(Clone, Debug, clap::Args, serde::Deserialize)]
pub(super) struct Pausable {
    route: String,
    /// Only this binding of the route
    #[arg(long, value_name = "ID")]
    binding: Option<String>,
}

impl Pausable {
    /// Says whether it is now paused, which it may be for another reason.
    pub async fn set(&self, site: &Site, wanted: bool) -> Result<bool> {
        let paused = self.set_once(site.bridge(), wanted).await;
        // The route may be in documents that no function has looked at yet.
        if let (Err(_), Site::Deployed(deployment)) = (&paused, site)
            && deployment.look().await.is_ok()
        {
            return self.set_once(site.bridge(), wanted).await;
        }
        paused
    }

    async fn set_once(&self, bridge: &Bridge, wanted: bool) -> Result<bool> {
        Ok(match &self.binding {
            Some(binding) => bridge.set_binding_paused(&self.route, binding, wanted).await?,
            None => bridge.set_paused(&self.route, wanted).await?,
        })
    }

    pub async fn set_paused(&self, site: &Site, wanted: bool, format: &Format) -> Result {
        let (Self { route, binding }, paused) = (self, self.set(site, wanted).await?);
        let what = binding.as_ref().map_or(format!("The route {route}"), |it| format!("The binding {it} of {route}"));
        let (target, cause) =
            (site.target(), if binding.is_some() { "its route" } else { "`paused: true` in its config" });
        let bindings = site.bridge().paused_bindings(route).await?;
        let result = json!({ "route": route, "binding": binding, "paused": paused, "paused_bindings": bindings });
        format.print(&result, |page| {
            page.line(match (wanted, paused) {
                (true, _) => format!("{what} is paused in {target}. Only `pontoon resume` undoes that."),
                (false, false) if binding.is_none() && !bindings.is_empty() => format!(
                    "{what} is running in {target}, but for {}, which only `resume --binding` releases.",
                    bindings.join(" and ")
                ),
                (false, false) => format!("{what} is running in {target}. Each held message goes on at its next try."),
                (false, true) => format!("{what} is still paused in {target}, by {cause}."),
            });
            if let Site::Deployed(deployment) = site {
                page.line(format!("Running functions know within {} s.", deployment.settings.config_ttl.as_secs()));
            }
        })?;
        Ok(Exit::failed_if(paused != wanted))
    }
}

pub(super) async fn unblock(bridge: &Bridge, route: &str, key: &str, format: &Format) -> Result {
    let unblocked = bridge.unblock(route, key).await?;
    format.print(&unblocked, |page| match (unblocked.dead_lettered, unblocked.released) {
        (0, 0) => page.line("The message that blocked the key has already moved on."),
        (0, _) => page.line("The message is held in its source queue, and becomes a dead letter at its next try."),
        _ => page.line("The message is now a dead letter, and those behind it go on."),
    })?;
    Ok(Exit::Done)
}

pub(super) async fn trace(bridge: &Bridge, message_id: &str, format: &Format) -> Result {
    let sightings = bridge.trace(message_id).await?;
    format.print(&json!({ "message_id": message_id, "sightings": sightings }), |page| {
        let rows = sightings.iter().cloned().map(|seen| {
            let (place, attempts) = (place_of(&seen), seen.attempts.to_string());
            let (binding, location) = (or_dash(seen.binding), or_dash(seen.location));
            [place, seen.route, binding, location, or_dash(seen.at), attempts, or_dash(seen.error)]
        });
        page.table(["PLACE", "ROUTE", "BINDING", "LOCATION", "AT", "ATTEMPTS", "ERROR"], rows);
        page.gap();
        let places: BTreeMap<_, _> = sightings.iter().map(|seen| (seen.place.to_string(), meaning(seen.place))).collect();
        places.iter().for_each(|(place, meaning)| page.line(format!("{place}: {meaning}")));
        if sightings.is_empty() {
            page.line(format!("Nothing is known of {message_id}."));
            page.line("Check the id. Unless its route has an `archive`, a message that went through at its first try leaves no record.");
        }
    })?;
    Ok(Exit::failed_if(sightings.is_empty()))
}

fn meaning(place: Place) -> &'static str {
    match place {
        Place::DeadLetter => "it was given up, and can be redriven.",
        Place::Outbox => "it waits to be sent. `pontoon status` says if its binding is paused or failing.",
        Place::LastValue => "it is its key's current value.",
        Place::LeftOutbox => "the drainer has finished with it. If it gave it up, another row says so.",
        Place::FailedAtSource => "its last try failed, and nothing is recorded since.",
        Place::Delivered => "its destination accepted it.",
        Place::Stored => "it went into the outbox.",
        Place::Discarded => "the route let it go, for the reason given.",
        Place::Redriven => "it was a dead letter, and went through its route again.",
        Place::Purged => "it was a dead letter, and was deleted.",
        _ => "a later release knows what this means.",
    }
}
