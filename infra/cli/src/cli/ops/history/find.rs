//! `pontoon find`: a message as it arrived, and what became of it.

use pontoon_engine::redrive::{Action, Findings, Found, Request};
use serde::Deserialize;

use super::{detail, place};
use crate::cli::exit::{Exit, Result};
use crate::cli::ops::output::{Format, Page, or_dash, place_of};
use crate::cli::ops::site::Site;
use crate::cli::terminal::warn;

#[derive(Clone, Debug, clap::Args, Deserialize)]
#[group(id = "find")]
#[serde(deny_unknown_fields)]
pub(in crate::cli::ops) struct Options {
    /// One of a route's `archive.keys`, as NAME=VALUE, or a message's id
    #[arg(value_name = "KEY=VALUE|MESSAGE_ID")]
    sought: String,
    /// Only this route's
    #[arg(long)]
    route: Option<String>,
    /// Only those that were sent at or after this: RFC 3339, a date, or an age such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only those that were sent before this
    #[arg(long, value_name = "TIME")]
    before: Option<String>,
    /// The most to show, up to 100 [default: 20]
    #[arg(long, value_name = "COUNT")]
    limit: Option<usize>,
}

impl Options {
    pub async fn find(&self, site: &Site) -> Result<Findings> {
        let (Self { sought, route, since, before, limit }, mut request) = (self.clone(), Request::default());
        let filter = &mut request.filter;
        *if sought.contains('=') { &mut filter.key } else { &mut filter.message_id } = Some(self.sought.clone());
        (filter.route, filter.since, filter.before) = (route, since, before);
        (request.action, request.limit) = (Action::Find, limit);
        site.ask(&request).await
    }

    pub async fn run(self, site: &Site, format: &Format) -> Result {
        let findings = self.find(site).await?;
        findings.hints.iter().for_each(warn);
        format.print(&findings, |page| {
            findings.messages.iter().for_each(|found| write(found, page));
            page.gap();
            if findings.messages.is_empty() {
                page.line(format!("No message matches {}.", self.sought));
            }
            if findings.truncated {
                page.line("There is more. --limit shows more messages, and --before earlier ones.");
            }
            if !findings.searched_waiting {
                page.line("The outbox and the DLQ hold too much to read through, so more may be waiting there.");
            }
            findings.complete_to.iter().for_each(|at| page.line(format!("The archive is complete to {at}.")));
        })?;
        Ok(Exit::failed_if(findings.messages.is_empty()))
    }
}

fn write(found: &Found, page: &mut Page) {
    page.gap();
    page.field("route", &found.route);
    found.keys.iter().for_each(|(name, values)| page.field("key", format!("{name}={}", values.join(", "))));
    match &found.message {
        Some(message) => page.message(message),
        None => page.field("message", format!("{}, which is not kept as it arrived", found.message_id)),
    }
    let events = found.events.iter();
    let rows =
        events.map(|it| [it.at.to_string(), it.by.to_string(), it.outcome.to_string(), or_dash(place(it)), detail(it)]);
    page.table(["AT", "BY", "OUTCOME", "BINDING", "DETAIL"], rows);
    let rows = found
        .waiting
        .iter()
        .cloned()
        .map(|seen| [place_of(&seen), or_dash(seen.binding), or_dash(seen.location), or_dash(seen.error)]);
    page.table(["NOW IN", "BINDING", "LOCATION", "ERROR"], rows);
}
