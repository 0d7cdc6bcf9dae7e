//! `pontoon dlq`: each command is the redrive function's request, followed to its last cursor.

mod purge;
mod read;
mod redrive;

use std::path::PathBuf;

use pontoon_engine::redrive::{self as engine, Request};
pub(super) use purge::purge;
pub(super) use read::{entry, sum_pages, summary, write_groups};
pub(super) use redrive::Options as Redrive;

use super::output::Format;
use super::site::Site;
use crate::cli::exit::Result;

#[derive(Clone, Debug, clap::Subcommand)]
pub(super) enum Action {
    /// Count dead letters by route, binding and reason
    Summary(Filter),
    /// List dead letters, each route's in source order
    List {
        #[command(flatten)]
        filter: Filter,
        /// The most to list
        #[arg(long, default_value_t = 100, value_name = "COUNT")]
        limit: usize,
    },
    /// Print one dead letter, with its headers and body
    Show {
        /// Its id, as `list` prints it
        id: String,
    },
    /// Write dead letters whole, as one line of JSON each
    Export {
        #[command(flatten)]
        filter: Filter,
        /// Write to this file, and not to standard output
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Send dead letters through their route again, and remove those that go through
    Redrive(redrive::Options),
    /// Delete dead letters for good
    Purge {
        #[command(flatten)]
        filter: Filter,
        /// Count what matches, and delete nothing
        #[arg(long)]
        dry_run: bool,
        /// Do not ask first
        #[arg(long, short)]
        yes: bool,
    },
}

/// An entry must pass every part that is given.
#[derive(Clone, Debug, Default, clap::Args, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Filter {
    /// Only this entry; may be repeated
    #[arg(long = "id", value_name = "ID")]
    ids: Vec<String>,
    /// Only this route's
    #[arg(long)]
    route: Option<String>,
    /// Only those that failed at this binding, or with `-` at none
    #[arg(long)]
    binding: Option<String>,
    /// Only those with this reason
    #[arg(long)]
    reason: Option<String>,
    /// Only those that failed at or after this: RFC 3339, a date, or an age such as 2h
    #[arg(long, value_name = "TIME")]
    since: Option<String>,
    /// Only those that failed before this
    #[arg(long, value_name = "TIME")]
    before: Option<String>,
}

impl Filter {
    pub fn request(&self, action: engine::Action) -> Request {
        let Self { ids, route, binding, reason, since, before } = self.clone();
        let mut request = Request::default();
        let filter = &mut request.filter;
        filter.ids = Some(ids).filter(|ids| !ids.is_empty());
        (filter.route, filter.binding, filter.reason) = (route, binding, reason);
        (filter.since, filter.before) = (since, before);
        request.action = action;
        request
    }
}

impl Action {
    pub async fn run(self, site: &Site, format: &Format) -> Result {
        match self {
            Self::Summary(filter) => read::print_summary(site, &filter, format).await,
            Self::List { filter, limit } => read::list(site, &filter, limit, format).await,
            Self::Show { id } => read::show(site, id, format).await,
            Self::Export { filter, output } => read::export(site, &filter, output.as_deref()).await,
            Self::Redrive(options) => options.run(site, format).await,
            Self::Purge { filter, dry_run, yes } => purge::run(site, &filter, dry_run, yes, format).await,
        }
    }
}
