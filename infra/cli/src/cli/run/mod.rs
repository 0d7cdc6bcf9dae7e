//! `pontoon run`: the real handlers in one process, as a preview or on real queues.

mod live;
mod logs;
mod preview;
mod reach;
mod signals;

use std::collections::BTreeMap;
use std::path::PathBuf;

use pontoon_core::Period;
use pontoon_engine::{Fate, Report};

use crate::cli::Extend;
use crate::cli::documents::Reading;
use crate::cli::exit::Result;
use crate::cli::input::Addressing;
use crate::cli::local::{GivenAnswers, LIVE_STATE, PREVIEW_STATE};
use crate::cli::terminal::note;

#[derive(clap::Args)]
pub(crate) struct Run {
    /// Route files, or folders of them; together they are one config
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
    /// One body a line, a Lambda event or a `dlq export`; `-` is stdin. Without it, only the outbox is drained
    #[arg(long, short, value_name = "PATH", conflicts_with = "live")]
    input: Option<PathBuf>,
    #[command(flatten)]
    addressing: Addressing,
    #[command(flatten)]
    answers: GivenAnswers,
    /// How long to go on retrying held messages, once the input has ended or 64 MiB are held
    #[arg(long, default_value = "0", value_name = "DURATION", conflicts_with = "live")]
    wait: Period,
    /// The folder for the SQLite stores [default: .pontoon, or .pontoon/live]
    #[arg(long, value_name = "FOLDER")]
    state: Option<PathBuf>,
    /// Poll the receivers' real queues, hold their sessions and really send, until a signal
    #[arg(long, conflicts_with_all = ["route", "headers", "subject", "group", "answers"])]
    live: bool,
    #[command(flatten, next_help_heading = "With --live")]
    options: live::Options,
}

impl Run {
    pub async fn run(self, extend: Extend) -> Result {
        logs::show_logs();
        let documents = self.reading.documents(&self.files)?;
        let state = self.state.unwrap_or_else(|| if self.live { LIVE_STATE } else { PREVIEW_STATE }.into());
        if self.live {
            return live::run(documents, &state, self.options, extend).await;
        }
        preview::run(documents, &state, self.input, &self.addressing, self.answers, self.wait.0, extend).await
    }
}

/// How messages and records have fared.
#[derive(Default)]
struct Totals {
    /// A preview counts what is held at its end. A live run leaves that to the queue, and counts each hold.
    counts_holds: bool,
    ingress: BTreeMap<&'static str, u64>,
    outbox: BTreeMap<&'static str, u64>,
}

impl Totals {
    fn add(counts: &mut BTreeMap<&'static str, u64>, report: &Report, with_holds: bool) {
        let total = report.total();
        let fates = total.counts().filter(|(fate, count): &(Fate, u64)| *count > 0 && (with_holds || !fate.is_held()));
        fates.for_each(|(fate, count)| *counts.entry(fate.into()).or_default() += count);
    }

    fn ingested(&mut self, report: &Report) {
        Self::add(&mut self.ingress, report, self.counts_holds);
    }

    fn drained(&mut self, report: &Report) {
        Self::add(&mut self.outbox, report, self.counts_holds);
    }

    /// `held` are still at the source, and `waiting` in the outbox.
    fn print(&self, held: usize, waiting: usize) {
        let line = |counts: &BTreeMap<&str, u64>, (left, word): (usize, &str)| {
            let all = counts.iter().map(|(fate, count)| (*count, *fate)).chain([(left as u64, word)]);
            let parts: Vec<_> = all.filter(|(count, _)| *count > 0).map(|(n, word)| format!("{n} {word}")).collect();
            parts.join(", ")
        };
        let (received, outcomes) =
            (self.ingress.values().sum::<u64>() + held as u64, line(&self.ingress, (held, "held")));
        note(format_args!("{received} received{}{outcomes}", if received > 0 { ": " } else { "" }));
        if waiting > 0 || !self.outbox.is_empty() {
            note(format_args!("outbox: {}", line(&self.outbox, (waiting, "waiting"))));
        }
    }
}
