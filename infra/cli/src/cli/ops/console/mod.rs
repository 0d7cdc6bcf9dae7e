//! `pontoon console`: a web page on loopback, which acts with the operator's own credentials.
//!
//! The page is plain JavaScript in `infra/cli/console`, built into the binary. It calls `api`, which calls the same
//! functions as the commands. `guard` keeps everyone else out.

mod api;
mod census;
mod diagram;
mod files;
mod guard;
mod tasks;
mod trial;

use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::{Router, middleware};
use serde_json::json;
use tokio::net::TcpListener;

use self::census::Census;
use self::guard::Guard;
use self::tasks::Tasks;
use super::output::Format;
use super::site::Site;
use crate::cli::Extend;
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::terminal::note;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "console")]
pub(in crate::cli::ops) struct Options {
    /// The port on 127.0.0.1 [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// Refuse to redrive, purge, replay, pause or resume
    #[arg(long)]
    read_only: bool,
}

/// What all requests share.
struct Console {
    site: Site,
    extend: Extend,
    read_only: bool,
    census: Census,
    tasks: Tasks,
}

impl Options {
    pub async fn run(self, site: Site, extend: Extend, format: &Format) -> Result {
        let Self { port, read_only } = self;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener =
            listener.map_err(|error| Exit::Usage.because(format!("cannot listen on port {port}: {error}")))?;
        let guard = Guard::new(listener.local_addr().map_err(Failure::unavailable)?.port())?;
        let console = Arc::new(Console { site, extend, read_only, census: Census::default(), tasks: Tasks::default() });
        let pages = Router::new().nest(&guard.folder(), files::router().nest("/api", api::router(console)));

        format.print(&json!({ "url": guard.url(), "read_only": read_only }), |page| page.line(guard.url()))?;
        note("Open that in a browser. Whoever has it acts as you, until you interrupt this command.");
        let guarded = pages.layer(middleware::from_fn_with_state(Arc::new(guard), guard::check));
        axum::serve(listener, guarded).await.map_err(Failure::unavailable)?;
        Ok(Exit::Done)
    }
}
