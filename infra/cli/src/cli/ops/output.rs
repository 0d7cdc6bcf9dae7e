//! An operator's results, as tables or JSON. No message, key or error can drive the terminal.

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use comfy_table::{ColumnConstraint, ContentArrangement, Table, Width, presets};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pontoon_core::Period;
use pontoon_core::text::printable;
use pontoon_engine::operator::Sighting;
use pontoon_engine::redrive::Shown;
use serde::Serialize;

use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::terminal::{json_line, note, write_out};

/// A table wider than this wraps its longest cells.
const WRAPPED_WIDTH: u16 = 140;

/// What a command acts on.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub(super) enum Target {
    Stack { stack: String, account: String, region: String },
    Local { state: String },
}

impl Display for Target {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stack { stack, account, region } => write!(f, "the stack {stack} (account {account}, {region})"),
            Self::Local { state } => write!(f, "the local run in {state}, and no stack"),
        }
    }
}

#[derive(Clone, Debug, clap::Args)]
pub(super) struct Format {
    /// Print JSON, for scripts
    #[arg(long, global = true)]
    pub json: bool,
    #[arg(skip)]
    target: Option<Target>,
}

#[derive(Serialize)]
struct Targeted<'a, T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<&'a Target>,
    #[serde(flatten)]
    value: T,
}

impl Format {
    /// Names the target before anything is done to it. JSON names it in the result.
    pub fn acting_on(self, target: Target) -> Self {
        if !self.json {
            note(format_args!("Acting on {target}."));
        }
        Self { target: Some(target), ..self }
    }

    /// Prints a command's result: `value`, or for people what `write` makes of it.
    pub fn print(&self, value: &impl Serialize, write: impl FnOnce(&mut Page)) -> Result<()> {
        let mut page = Page::default();
        if self.json {
            page.0 = json_line(&Targeted { target: self.target.as_ref(), value }) + "\n";
        } else {
            write(&mut page);
        }
        write_out(&page.0).map_err(|failure| Failure::unavailable(failure.message))
    }
}

/// Text for people.
#[derive(Default)]
pub(super) struct Page(String);

impl Page {
    pub fn line(&mut self, text: impl Display) {
        self.0 += &printable(&text.to_string());
        self.0.push('\n');
    }

    /// Text that has lines and tabs of its own, each line after `margin`.
    pub fn block(&mut self, margin: &str, text: &str) {
        for line in text.lines() {
            let columns: Vec<_> = line.split('\t').map(printable).collect();
            self.0.extend([margin, &columns.join("\t"), "\n"]);
        }
    }

    pub fn field(&mut self, name: &str, value: impl Display) {
        self.line(format!("{name:<10} {value}"));
    }

    pub fn message(&mut self, message: &Shown) {
        self.field("message", &message.message_id);
        self.field("sent", &message.sent_at);
        self.field("subject", or_dash(message.subject.as_ref()));
        self.field("group", or_dash(message.group_id.as_ref()));
        message.headers.iter().for_each(|(name, value)| self.field("header", format!("{name}: {value}")));
        match (&message.body, &message.body_base64) {
            (Some(text), _) => {
                self.gap();
                self.block("", text);
            }
            (None, base64) => self.field("base64", or_dash(base64.as_ref())),
        }
    }

    /// A blank line, unless nothing comes before it.
    pub fn gap(&mut self) {
        if !self.0.is_empty() {
            self.0.push('\n');
        }
    }

    /// A table, unless there are no rows. Only its last column wraps, so that ids can be copied.
    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_content_arrangement(ContentArrangement::Dynamic);
        table.set_width(WRAPPED_WIDTH).set_header(header.to_vec());
        table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
        for (index, column) in table.column_iter_mut().enumerate() {
            let roomy = ColumnConstraint::LowerBoundary(Width::Fixed(WRAPPED_WIDTH / 3));
            column.set_padding((0, 2)).set_constraint(if index + 1 < N {
                ColumnConstraint::ContentWidth
            } else {
                roomy
            });
        }
        if !table.is_empty() {
            self.gap();
            self.0.extend([&table.trim_fmt(), "\n"]);
        }
    }
}

/// A cell for what may be absent.
pub(super) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or_else(|| "-".into(), |value| value.to_string())
}

/// Drawn on standard error, and only if that is a terminal.
pub(super) fn progress(what: &'static str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {pos}/{len}, {eta} left").expect("a valid template");
    ProgressBar::new(total).with_style(style).with_message(what).with_finish(ProgressFinish::AndClear)
}

/// Like [`progress`], for work whose size is not known.
pub(super) fn counter(what: &'static str) -> ProgressBar {
    progress(what, 0).with_style(ProgressStyle::with_template("{msg} {pos}").expect("a valid template"))
}

/// Goes on only if the answer on standard input is yes. `otherwise` says how not to be asked.
pub(super) fn confirm(question: impl Display, otherwise: &str) -> Result<()> {
    let _ = write!(std::io::stderr(), "{} [y/N] ", printable(&question.to_string()));
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer).unwrap_or(0) == 0 {
        note("");
    }
    match answer.trim().to_ascii_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Exit::Failed.because(format!("not confirmed, so nothing was changed; {otherwise}"))),
    }
}

pub(super) fn count(count: usize, at_least: bool) -> String {
    format!("{count}{}", if at_least { "+" } else { "" })
}

pub(super) fn age(seconds: Option<u64>) -> String {
    or_dash(seconds.map(|seconds| Period(Duration::from_secs(seconds))))
}

/// Where the message was seen and, if it was split, which of its parts.
pub(super) fn place_of(seen: &Sighting) -> String {
    seen.part.as_ref().map_or_else(|| seen.place.to_string(), |part| format!("{} {part}", seen.place))
}
