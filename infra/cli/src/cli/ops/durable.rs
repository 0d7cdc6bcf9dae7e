//! `pontoon durable`: what the bindings of `shared_outbox` routes hold.

use pontoon_engine::Bridge;
use pontoon_engine::operator::DurableStatus;
use serde::Serialize;
use serde_json::json;

use super::output::{Format, age, count, or_dash};
use crate::cli::exit::{Exit, Result};

#[derive(Clone, Debug, clap::Subcommand)]
pub(super) enum Action {
    /// Show each durable's backlog, oldest message and subscribers
    List,
    /// Print a last-value durable's current message for a key
    Get {
        /// The route's id
        route: String,
        /// The id of its last-value binding
        binding: String,
        /// The value of the durable's `key`
        key: String,
    },
}

#[derive(Serialize)]
struct Row<'a> {
    route: &'a str,
    #[serde(flatten)]
    durable: &'a DurableStatus,
}

impl Action {
    pub async fn run(self, bridge: &Bridge, format: &Format) -> Result {
        match self {
            Self::List => list(bridge, format).await?,
            Self::Get { route, binding, key } => {
                let value = bridge.last_value(&route, &binding, &key).await?;
                let value =
                    value.ok_or_else(|| Exit::Failed.because(format!("`{binding}` has no value for {key:?}")))?;
                format.print(&value, |page| page.message(&value))?;
            }
        }
        Ok(Exit::Done)
    }
}

async fn list(bridge: &Bridge, format: &Format) -> Result<()> {
    let routes = bridge.status().await?.routes;
    let rows = routes.iter().flat_map(|it| it.durables.iter().map(|durable| Row { route: &it.route, durable }));
    let rows: Vec<_> = rows.filter(|row| !is_spent(row.durable)).collect();
    format.print(&json!({ "durables": rows }), |page| {
        let header = ["ROUTE", "BINDING", "TYPE", "BACKLOG", "OLDEST", "VALUES", "SUBSCRIBERS"];
        page.table(header, rows.iter().map(cells));
        if rows.is_empty() {
            page.line("No route has `delivery_mode: shared_outbox`, so there are no durables.");
        }
    })
}

fn cells(Row { route, durable }: &Row<'_>) -> [String; 7] {
    let mark =
        |id: &String| if durable.failing_subscribers.contains(id) { format!("{id} (failing)") } else { id.clone() };
    [
        (*route).to_owned(),
        durable.binding.clone(),
        durable.kind.to_owned(),
        count(durable.backlog, durable.truncated),
        age(durable.oldest_age_seconds),
        or_dash(durable.values.map(|values| count(values, durable.truncated))),
        durable.subscribers.iter().map(mark).collect::<Vec<_>>().join(", "),
    ]
}

/// Whether it has left the config and holds nothing.
pub(super) fn is_spent(durable: &DurableStatus) -> bool {
    durable.kind == "removed" && durable.backlog + durable.values.unwrap_or(0) == 0
}
