//! The `dlq` commands that change nothing.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Write};
use std::path::Path;

use pontoon_engine::redrive::{Action, Entry, Group, Listing, Request, Summary};
use serde_json::json;

use super::Filter;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::ops::output::{Format, Page, or_dash, progress};
use crate::cli::ops::site::Site;
use crate::cli::terminal::{counted, json_line, note, warn};

const EXPORTED_AT_ONCE: usize = 500;

pub(in crate::cli::ops) async fn summary(site: &Site, filter: &Filter) -> Result<Summary> {
    let summary = sum_pages(site, filter.request(Action::Summary), |_| {}).await?;
    summary.hints.iter().for_each(warn);
    Ok(summary)
}

/// Follows the cursor of a summary to its end. `so_far` gets the sum after each page but the last.
pub(in crate::cli::ops) async fn sum_pages(
    site: &Site,
    mut request: Request,
    so_far: impl Fn(&Summary),
) -> Result<Summary> {
    let mut summary = Summary::default();
    loop {
        summary.merge(site.ask(&request).await?);
        request.cursor.clone_from(&summary.cursor);
        if request.cursor.is_none() {
            return Ok(summary);
        }
        so_far(&summary);
    }
}

pub(super) async fn print_summary(site: &Site, filter: &Filter, format: &Format) -> Result {
    let summary = summary(site, filter).await?;
    format.print(&json!({ "total": summary.total, "groups": summary.groups }), |page| {
        page.line(format!("{}.", counted(summary.total, "dead letter")));
        write_groups(&summary.groups, page);
    })?;
    Ok(Exit::Done)
}

pub(in crate::cli::ops) fn write_groups(groups: &[Group], page: &mut Page) {
    let rows = groups.iter().cloned().map(|Group { route, binding, reason, count, newest, error, .. }| {
        [route, or_dash(binding), reason, count.to_string(), newest, error]
    });
    page.table(["ROUTE", "BINDING", "REASON", "DEAD LETTERS", "NEWEST", "ITS ERROR"], rows);
}

pub(super) async fn list(site: &Site, filter: &Filter, limit: usize, format: &Format) -> Result {
    let (mut request, mut entries) = (filter.request(Action::List), Vec::new());
    loop {
        request.limit = Some(limit - entries.len());
        let listing: Listing = site.ask(&request).await?;
        entries.extend(listing.entries);
        request.cursor = listing.cursor;
        if request.cursor.is_none() || entries.len() >= limit {
            listing.hints.iter().filter(|_| entries.is_empty()).for_each(warn);
            break;
        }
    }
    let truncated = request.cursor.is_some();
    format.print(&json!({ "entries": entries, "truncated": truncated }), |page| {
        let rows = entries
            .iter()
            .cloned()
            .map(|entry| [entry.id, entry.message.message_id, entry.reason, entry.failed_at, entry.error]);
        page.table(["ID", "MESSAGE", "REASON", "FAILED", "ERROR"], rows);
        if entries.is_empty() {
            page.line("No dead letter matches.");
        } else if truncated {
            page.line(format!("These are the first {limit}; --limit lists more."));
        }
    })?;
    Ok(Exit::Done)
}

pub(in crate::cli::ops) async fn entry(site: &Site, id: String) -> Result<Entry> {
    let missing = Exit::Failed.because(format!("there is no dead letter `{id}`; `pontoon trace` finds a message's"));
    let mut listing: Listing = site.ask(&Filter { ids: vec![id], ..Filter::default() }.request(Action::List)).await?;
    listing.entries.pop().ok_or(missing)
}

pub(super) async fn show(site: &Site, id: String, format: &Format) -> Result {
    let entry = entry(site, id).await?;
    format.print(&entry, |page| write_entry(&entry, page))?;
    Ok(Exit::Done)
}

fn write_entry(entry: &Entry, page: &mut Page) {
    let fields = [
        ("id", entry.id.clone()),
        ("route", entry.route.clone()),
        ("binding", or_dash(entry.binding.as_ref())),
        ("processor", or_dash(entry.processor.as_ref())),
        ("reason", format!("{} ({})", entry.reason, entry.class)),
        ("error", entry.error.clone()),
        ("attempts", format!("{}, after {} redrives", entry.attempts, entry.redrives)),
        ("failed", format!("{}, first at {}", entry.failed_at, entry.first_failed_at)),
        ("source", entry.source.clone()),
    ];
    fields.iter().for_each(|(name, value)| page.field(name, value));
    page.message(&entry.message);
}

pub(super) async fn export(site: &Site, filter: &Filter, path: Option<&Path>) -> Result {
    let bar = progress("exporting", summary(site, filter).await?.total);
    let mut out: BufWriter<Box<dyn Write>> = BufWriter::new(match path {
        // An earlier export may be the only copy of what has been purged since.
        Some(path) => Box::new(
            File::create_new(path)
                .map_err(|error| Exit::Usage.because(format!("{} cannot be created: {error}", path.display())))?,
        ),
        None => Box::new(std::io::stdout()),
    });
    let mut request = filter.request(Action::List);
    request.limit = Some(EXPORTED_AT_ONCE);
    loop {
        let listing: Listing = site.ask(&request).await?;
        let written = listing.entries.iter().try_for_each(|entry| writeln!(out, "{}", json_line(entry)));
        match written.and_then(|()| out.flush()) {
            Ok(()) => bar.inc(listing.entries.len() as u64),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return Ok(Exit::Done),
            Err(error) => return Err(Failure::unavailable(format!("the export is incomplete: {error}"))),
        }
        let Some(cursor) = listing.cursor else { break };
        request.cursor = Some(cursor);
    }
    let exported = bar.position();
    drop(bar);
    note(format!("{} exported.", counted(exported, "dead letter")));
    Ok(Exit::Done)
}
