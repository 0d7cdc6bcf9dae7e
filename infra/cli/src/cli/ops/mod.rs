//! The operator's commands.

mod attach;
mod config;
mod console;
mod control;
mod deployment;
mod dlq;
mod doctor;
mod durable;
mod findings;
mod history;
mod iam;
mod needs;
mod output;
mod pacing;
mod preflight;
mod queue;
mod site;
mod smoke;
mod status;
mod triggers;

use self::control::Pausable;
use self::deployment::Deployment;
pub(crate) use self::deployment::{StackOptions, caller};
pub(crate) use self::needs::Needs;
use self::output::Format;
use self::site::{Site, SiteOptions};
use crate::cli::Extend;
use crate::cli::exit::Result;

/// The options of a command that needs a deployed stack.
#[derive(clap::Args)]
pub(crate) struct OnStack {
    #[command(flatten)]
    stack: StackOptions,
    #[command(flatten)]
    format: Format,
}

/// The options of one that also works on a local run.
#[derive(clap::Args)]
pub(crate) struct Anywhere {
    #[command(flatten)]
    site: SiteOptions,
    #[command(flatten)]
    format: Format,
}

impl OnStack {
    async fn run(self, extend: Extend, command: impl AsyncFnOnce(&Deployment, &Format) -> Result) -> Result {
        let deployment = self.stack.connect(extend).await?;
        command(&deployment, &self.format.acting_on(deployment.target())).await
    }
}

impl Anywhere {
    async fn run(self, extend: Extend, command: impl AsyncFnOnce(&Site, &Format) -> Result) -> Result {
        let (site, format) = self.open(extend).await?;
        command(&site, &format).await
    }

    async fn open(self, extend: Extend) -> Result<(Site, Format)> {
        let site = self.site.open(extend).await?;
        let format = self.format.acting_on(site.target());
        Ok((site, format))
    }
}

#[derive(clap::Subcommand)]
#[allow(private_interfaces, reason = "only clap looks inside")]
pub(crate) enum Command {
    /// Apply, compare, show or roll back a stack's routes
    Config {
        #[command(subcommand)]
        action: config::Action,
        #[command(flatten)]
        on: OnStack,
    },
    /// Print a CloudFormation template with the triggers, permissions and alarms that routes need
    Attach {
        #[command(flatten)]
        files: config::Files,
        #[command(flatten)]
        on: OnStack,
    },
    /// Look for parameter values that would fail a deploy partway
    Preflight {
        #[command(flatten)]
        values: preflight::Preflight,
        #[command(flatten)]
        on: OnStack,
    },
    /// Show the config in force, and where each route's messages are waiting
    Status(Anywhere),
    /// Read, redrive or purge dead letters
    Dlq {
        #[command(subcommand)]
        action: dlq::Action,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Show what the durables hold
    Durable {
        #[command(subcommand)]
        action: durable::Action,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Hold the messages of a route, or of one binding, where they are
    Pause {
        #[command(flatten)]
        what: Pausable,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Let a paused route or binding go on
    Resume {
        #[command(flatten)]
        what: Pausable,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Dead-letter the message that blocks a key
    Unblock {
        route: String,
        /// The key or the message id, as `status` lists them
        key: String,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Show where a message is now
    Trace {
        message_id: String,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Show the messages with a key or an id, and what became of them
    Find {
        #[command(flatten)]
        options: history::find::Options,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Send archived messages through today's route again
    Replay {
        #[command(flatten)]
        options: history::replay::Options,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Show outcomes as they happen, without taking any message
    Tail {
        /// [default: every route that has an archive]
        route: Option<String>,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Serve the web console on this machine
    Console {
        #[command(flatten)]
        options: console::Options,
        #[command(flatten)]
        on: Anywhere,
    },
    /// Look for what would lose, repeat or hold up a stack's messages
    Doctor(OnStack),
    /// Send messages through a stack that has no routes yet, to see that it works
    Smoke {
        /// Also publish to IoT Core, and receive it back through a topic rule
        #[arg(long)]
        mqtt: bool,
        #[command(flatten)]
        on: OnStack,
    },
}

impl Command {
    pub async fn run(self, extend: Extend) -> Result {
        match self {
            Self::Config { action, on } => on.run(extend, async |stack, format| action.run(stack, format).await).await,
            Self::Attach { files, on } => on.run(extend, async |stack, _| attach::run(stack, &files).await).await,
            Self::Preflight { values, on } => values.run(&on.stack, extend, on.format).await,
            Self::Status(on) => on.run(extend, status::run).await,
            Self::Dlq { action, on } => on.run(extend, async |site, format| action.run(site, format).await).await,
            Self::Durable { action, on } => {
                on.run(extend, async |site, format| action.run(site.bridge(), format).await).await
            }
            Self::Pause { what, on } => {
                on.run(extend, async |site, format| what.set_paused(site, true, format).await).await
            }
            Self::Resume { what, on } => {
                on.run(extend, async |site, format| what.set_paused(site, false, format).await).await
            }
            Self::Unblock { route, key, on } => {
                on.run(extend, async |site, format| control::unblock(site.bridge(), &route, &key, format).await).await
            }
            Self::Trace { message_id, on } => {
                on.run(extend, async |site, format| control::trace(site.bridge(), &message_id, format).await).await
            }
            Self::Find { options, on } => on.run(extend, async |site, format| options.run(site, format).await).await,
            Self::Replay { options, on } => on.run(extend, async |site, format| options.run(site, format).await).await,
            Self::Tail { route, on } => {
                on.run(extend, async |site, format| history::tail::run(site, route, format).await).await
            }
            Self::Console { options, on } => {
                let (site, format) = on.open(extend).await?;
                options.run(site, extend, &format).await
            }
            Self::Doctor(on) => on.run(extend, doctor::run).await,
            Self::Smoke { mqtt, on } => {
                on.run(extend, async |stack, format| smoke::run(stack, mqtt, format).await).await
            }
        }
    }
}
