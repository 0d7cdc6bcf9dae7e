//! `pontoon graph`: each route as a Mermaid flowchart, from its receiver to its senders.

use std::path::PathBuf;

use pontoon_core::port::config::Compiled;
use pontoon_core::route::{DeliveryMode, Route};

use crate::cli::Extend;
use crate::cli::documents::Reading;
use crate::cli::exit::{Exit, Result};
use crate::cli::local::RouteFiles;
use crate::cli::terminal::say;

#[derive(clap::Args)]
pub(crate) struct Graph {
    /// Route files, or folders of them
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reading: Reading,
}

impl Graph {
    pub async fn run(self, extend: Extend) -> Result {
        let compiled = RouteFiles::read(&self.files, &self.reading)?.compile_with_settings(extend).await?;
        let mut chart = Chart::default();
        compiled.config.routes.iter().for_each(|route| chart.add(route, &compiled));
        say("flowchart LR")?;
        chart.lines.iter().try_for_each(|line| say(format_args!("  {line}")))?;
        Ok(Exit::Done)
    }
}

#[derive(Default)]
struct Chart {
    lines: Vec<String>,
    /// Each has one node, whichever routes use it.
    senders: Vec<String>,
}

impl Chart {
    fn add(&mut self, route: &Route, compiled: &Compiled) {
        let receiver = &route.receiver;
        let source = if receiver.topics.is_empty() { receiver.queue.to_string() } else { receiver.topics.join(", ") };
        let mut last = self.node(("([", "])"), &format!("{}: {source}", receiver.id), None);
        let paused = if route.paused { ", paused" } else { "" };
        last = self.node(("[", "]"), &format!("{}: {}{paused}", route.id, route.delivery_mode), Some(&last));
        for processor in &route.processors {
            last = self.node(("{{", "}}"), processor.name(), Some(&last));
        }
        for binding in &route.bindings {
            let mut last = last.clone();
            for processor in compiled.processors_of(&route.id, &binding.id) {
                last = self.node(("{{", "}}"), processor.name(), Some(&last));
            }
            let from = match route.delivery_mode {
                DeliveryMode::DirectHold => last,
                DeliveryMode::SharedOutbox => {
                    self.node(("[(", ")]"), &format!("{}: {}", binding.id, binding.durable.name()), Some(&last))
                }
            };
            for subscriber in &binding.subscribers {
                let address = subscriber.address.as_ref().map(|address| format!("|{}|", label(&address.to_string())));
                let to = self.sender(&subscriber.sender_id);
                self.lines.push(format!("{from} -->{} {to}", address.unwrap_or_default()));
            }
        }
    }

    fn node(&mut self, (open, close): (&str, &str), text: &str, after: Option<&str>) -> String {
        let name = format!("n{}", self.lines.len());
        let arrow = after.map(|after| format!("{after} --> ")).unwrap_or_default();
        self.lines.push(format!("{arrow}{name}{open}{}{close}", label(text)));
        name
    }

    fn sender(&mut self, id: &str) -> String {
        let place = self.senders.iter().position(|known| known == id).unwrap_or(self.senders.len());
        if place == self.senders.len() {
            self.senders.push(id.to_owned());
            self.lines.push(format!("s{place}([{}])", label(id)));
        }
        format!("s{place}")
    }
}

/// Quoted, with whatever Mermaid or HTML could act on as an entity.
fn label(text: &str) -> String {
    let escape = |c: char| if "\"#<>&`|%\\$".contains(c) { format!("#{};", u32::from(c)) } else { c.into() };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}
