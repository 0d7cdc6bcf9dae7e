//! The command line: its tree of commands, and the one place where a command becomes an exit code.

mod cases;
mod check;
mod documents;
mod exit;
mod explain;
mod files;
mod graph;
mod init;
mod input;
mod local;
mod needs;
mod ops;
mod routes;
mod run;
mod terminal;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use pontoon_config::Registry;

use self::exit::{Exit, Failure, Result};
use self::local::offline_registry;
use self::terminal::{note, say_json_pretty, write_out};

/// Adds a build's own types to the built-in ones.
type Extend = fn(Registry) -> Registry;

/// A serverless message bridge: check, run, test and operate its routes
#[derive(Parser)]
#[command(name = "pontoon", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a starter route, input and test
    Init(init::Init),
    /// Validate route files offline, and list the ARNs that a stack needs for them
    Check(check::Check),
    /// Run routes on this machine, and print what they would send
    Run(run::Run),
    /// Run the cases in *.test.yaml files
    Test(cases::Test),
    /// Show one message passing each processor, and the request that would go out
    Explain(explain::Explain),
    /// Draw routes as a Mermaid flowchart
    Graph(graph::Graph),
    /// Print the JSON Schema of a route file, for editors
    Schema,
    #[command(flatten)]
    Operate(ops::Command),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// Runs the `pontoon` command line on the process's arguments. `extend` may add to the built-in
/// registry, and may be called more than once.
pub fn cli(extend: fn(Registry) -> Registry) -> ExitCode {
    let command = Cli::parse().command;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Failure::unavailable);
    let exit = runtime.and_then(|runtime| runtime.block_on(command.run(extend))).unwrap_or_else(|failure| {
        note(format_args!("error: {}", failure.message));
        failure.details.iter().for_each(|detail| note(format_args!("  {detail}")));
        failure.exit
    });
    ExitCode::from(exit as u8)
}

impl Command {
    async fn run(self, extend: Extend) -> Result {
        match self {
            Self::Init(init) => init.run(),
            Self::Check(check) => check.run(extend).await,
            Self::Run(run) => run.run(extend).await,
            Self::Test(test) => on_paused_time(async move || test.run(extend).await),
            Self::Explain(explain) => on_paused_time(async move || explain.run(extend).await),
            Self::Graph(graph) => graph.run(extend).await,
            Self::Schema => say_json_pretty(&offline_registry(extend).json_schema()).map(|()| Exit::Done),
            Self::Operate(command) => command.run(extend).await,
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "pontoon", &mut script);
                write_out(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
            }
        }
    }
}

/// The test kit brings its own runtime, which needs a thread that has none.
fn on_paused_time<T: Send + 'static>(command: impl AsyncFnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(|| pontoon_testkit::run(command()));
    thread.map_err(Failure::unavailable)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
