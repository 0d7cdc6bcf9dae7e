//! `pause`, `resume`, `unblock` and `trace`.

use pontoon_engine::Bridge;
use serde_json::json;

use super::output::{Format, or_dash};
use super::site::Site;
use crate::exit::{Exit, Result};

pub(super) async fn set_paused(site: &Site, route: &str, wanted: bool, format: Format) -> Result {
    let mut paused = site.bridge().set_paused(route, wanted).await;
    // The route may be in documents that no function has looked at yet.
    if let (Err(_), Site::Deployed(deployment)) = (&paused, site)
        && deployment.look().await.is_ok()
    {
        paused = site.bridge().set_paused(route, wanted).await;
    }
    let paused = paused?;
    format.print(&json!({ "route": route, "paused": paused }), |page| {
        page.line(match (wanted, paused) {
            (true, _) => format!("The route {route} is paused until `pontoon resume`, whatever config is applied."),
            (false, false) => format!("The route {route} is running. Each held message goes on at its next try."),
            (false, true) => format!("The route {route} is still paused, by `paused: true` in its config."),
        });
        if let Site::Deployed(deployment) = site {
            page.line(format!("Running functions know within {} s.", deployment.settings.config_ttl.as_secs()));
        }
    })?;
    Ok(Exit::failed_if(paused != wanted))
}

pub(super) async fn unblock(bridge: &Bridge, route: &str, key: &str, format: Format) -> Result {
    let unblocked = bridge.unblock(route, key).await?;
    format.print(&unblocked, |page| match (unblocked.dead_lettered, unblocked.released) {
        (0, 0) => page.line("The message that blocked the key has already moved on."),
        (0, _) => page.line("The message is held in its source queue, and becomes a dead letter at its next try."),
        _ => page.line("The message is now a dead letter, and those behind it go on."),
    })?;
    Ok(Exit::Done)
}

pub(super) async fn trace(bridge: &Bridge, message_id: &str, format: Format) -> Result {
    let sightings = bridge.trace(message_id).await?;
    format.print(&json!({ "message_id": message_id, "sightings": sightings }), |page| {
        let rows = sightings.iter().cloned().map(|seen| {
            let (place, attempts) = (seen.place.to_string(), seen.attempts.to_string());
            let (binding, location) = (or_dash(seen.binding), or_dash(seen.location));
            [place, seen.route, binding, location, or_dash(seen.at), attempts, or_dash(seen.error)]
        });
        page.table(["PLACE", "ROUTE", "BINDING", "LOCATION", "AT", "ATTEMPTS", "ERROR"], rows);
        if sightings.is_empty() {
            page.line(format!("{message_id} is not a dead letter, is not in the outbox, and has no failed attempt."));
            page.line("It was delivered directly or filtered, is still in its source queue, or never arrived.");
        }
    })?;
    Ok(Exit::failed_if(sightings.is_empty()))
}
