//! The handlers' log, as lines for a person.

use std::fmt::{self, Write as _};

use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use crate::cli::terminal::note;

/// Shows the handlers' log on stderr from now on, a line an event. A config's warnings are left
/// out, since the command has already printed them.
pub(super) fn show_logs() {
    let filter = Targets::new().with_target("pontoon", Level::WARN);
    // Nothing else would tell whoever waits for a session that it is connected.
    let filter = filter.with_target("pontoon_engine::session", Level::INFO);
    // A program that embeds the command line may have its own subscriber, which then stays.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(LogLines).with(filter));
}

struct LogLines;

impl<S: Subscriber> Layer<S> for LogLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = LogLine::default();
        event.record(&mut line);
        let label = if *event.metadata().level() <= Level::WARN { "warning: " } else { "" };
        note(format_args!("{label}{}{}", line.message, line.fields));
    }
}

#[derive(Default)]
struct LogLine {
    message: String,
    fields: String,
}

impl Visit for LogLine {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.message, "{value:?}"),
            name => write!(self.fields, " {name}={value:?}"),
        };
    }
}
