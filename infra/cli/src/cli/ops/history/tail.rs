//! `pontoon tail`: outcomes as they reach the archive.

use std::time::Duration;

use pontoon_core::Clock;
use pontoon_core::text::printable;
use pontoon_core::time::SystemClock;
use pontoon_engine::redrive::{Action, News, Request, Tailed};

use super::{detail, place};
use crate::cli::exit::{Exit, Result};
use crate::cli::ops::output::{Format, or_dash};
use crate::cli::ops::site::Site;
use crate::cli::terminal::{json_line, note, stream_line, warn};

const INTERVAL: Duration = Duration::from_secs(1);

pub(in crate::cli::ops) async fn run(site: &Site, route: Option<String>, format: &Format) -> Result {
    let mut request = Request::default();
    (request.action, request.filter.route) = (Action::Tail, route);
    request.cursor = Some(site.ask::<Tailed>(&request).await?.cursor);
    note("Showing outcomes as they happen. Interrupt to stop.");
    loop {
        SystemClock.sleep(INTERVAL).await;
        let tailed: Tailed = match site.ask(&request).await {
            Ok(tailed) => tailed,
            // This is run when things are broken, and the cursor keeps its place meanwhile.
            Err(failure) if failure.exit == Exit::Unavailable => {
                warn(failure.message);
                continue;
            }
            Err(failure) => return Err(failure),
        };
        for news in &tailed.events {
            if !stream_line(&if format.json { json_line(news) } else { printable(&line(news)) })? {
                return Ok(Exit::Done);
            }
        }
        if tailed.truncated {
            warn("more happened than can be shown; name one route, or use `pontoon find`");
        }
        request.cursor = Some(tailed.cursor);
    }
}

fn line(News { event, route, message_id, .. }: &News) -> String {
    let (outcome, place) = (event.outcome.to_string(), or_dash(place(event)));
    format!("{}  {route}  {message_id}  {outcome:<13}  {place}  {}", event.at, detail(event)).trim_end().into()
}
