//! `pontoon dlq purge`.

use std::time::Duration;

use indicatif::ProgressBar;
use pontoon_core::Timestamp;
use pontoon_engine::redrive::{Action, Purged};
use serde_json::json;

use super::{Filter, summary};
use crate::cli::exit::{Exit, Result};
use crate::cli::ops::output::{Format, confirm, progress};
use crate::cli::ops::site::Site;
use crate::cli::terminal;

/// Small enough for the bar to move, and for an interrupted purge to stop soon.
const PURGED_AT_ONCE: usize = 1000;

pub(super) async fn run(site: &Site, filter: &Filter, dry_run: bool, yes: bool, format: &Format) -> Result {
    let counted = summary(site, filter).await?;
    let newest = counted.groups.iter().filter_map(|group| group.newest.parse::<Timestamp>().ok()).max();
    let mut purged = 0;
    if let Some(newest) = newest.filter(|_| !dry_run) {
        if !yes {
            let question = format!("Delete {} for good?", terminal::counted(counted.total, "dead letter"));
            confirm(question, "pass --yes to delete them")?;
        }
        purged = purge(site, filter, newest, &progress("purging", counted.total)).await?;
    }
    format.print(&json!({ "matched": counted.total, "purged": purged }), |page| {
        page.line(format!("{} matched, {purged} purged.", counted.total));
    })?;
    Ok(Exit::Done)
}

/// Says how many it deleted. What has failed since `newest` was not counted, and so was not agreed to. It stops early if
/// `bar` is finished.
pub(in crate::cli::ops) async fn purge(
    site: &Site,
    filter: &Filter,
    newest: Timestamp,
    bar: &ProgressBar,
) -> Result<u64> {
    let (mut request, mut purged) = (filter.request(Action::Purge), 0);
    request.filter.before = Some((newest + Duration::from_millis(1)).to_string());
    request.limit = Some(PURGED_AT_ONCE);
    loop {
        let reply: Purged = site.ask(&request).await?;
        purged += reply.purged;
        bar.inc(reply.matched);
        request.cursor = reply.cursor;
        if request.cursor.is_none() || bar.is_finished() {
            return Ok(purged);
        }
    }
}
