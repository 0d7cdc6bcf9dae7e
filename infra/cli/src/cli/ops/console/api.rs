//! What the page can ask. Each call is a POST of JSON, and `infra/cli/console/shapes.d.ts` has the shapes.

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::StatusCode;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use pontoon_engine::redrive::{Action, Listing};
use serde::Deserialize;
use serde_json::{Value, json};

use super::tasks::Kind;
use super::{Console, diagram, trial};
use crate::cli::exit::{Exit, Failure, Result};
use crate::cli::ops::control::Pausable;
use crate::cli::ops::history::{find, replay};
use crate::cli::ops::{config, dlq, status};

/// A body of a megabyte, with every byte escaped.
const MAX_REQUEST_BYTES: usize = 8 << 20;
const DEAD_LETTERS_PER_PAGE: usize = 50;
const REVISIONS: usize = 20;

type Shared = State<Arc<Console>>;
type Answer = Result<Json<Value>>;

pub(super) fn router(console: Arc<Console>) -> Router {
    let changes = Router::new()
        .route("/pause", post(pause))
        .route("/redrive", post(redrive))
        .route("/purge", post(purge))
        .route("/replay", post(replay))
        .route_layer(middleware::from_fn_with_state(console.clone(), refuse_if_read_only));
    Router::new()
        .route("/site", post(site))
        .route("/routes", post(routes))
        .route("/census", post(census))
        .route("/dead-letters", post(dead_letters))
        .route("/try", post(try_dead_letter))
        .route("/find", post(find))
        .route("/count", post(count))
        .route("/config", post(config))
        .route("/tasks", post(tasks))
        .merge(changes)
        .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
        .with_state(console)
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let status = if self.exit == Exit::Unavailable { StatusCode::BAD_GATEWAY } else { StatusCode::BAD_REQUEST };
        (status, self.text()).into_response()
    }
}

async fn refuse_if_read_only(State(console): Shared, request: Request, next: Next) -> Response {
    match console.read_only {
        true => (StatusCode::FORBIDDEN, "this console was started with --read-only").into_response(),
        false => next.run(request).await,
    }
}

async fn site(State(console): Shared) -> Json<Value> {
    Json(json!({ "target": console.site.target(), "read_only": console.read_only }))
}

/// The dead letters are left to the census, which can take much longer.
async fn routes(State(console): Shared) -> Answer {
    let status = status::of_routes(&console.site).await?;
    let diagrams =
        if status.config.revisions.is_empty() { Value::Null } else { diagram::of_all(console.site.bridge()).await? };
    Ok(Json(json!({ "status": status, "diagrams": diagrams })))
}

#[derive(Deserialize)]
struct Recount {
    #[serde(default)]
    afresh: bool,
}

async fn census(State(console): Shared, Json(Recount { afresh }): Json<Recount>) -> Json<Value> {
    Json(console.census(afresh))
}

#[derive(Deserialize)]
struct Page {
    filter: dlq::Filter,
    cursor: Option<String>,
}

async fn dead_letters(State(console): Shared, Json(Page { filter, cursor }): Json<Page>) -> Result<Json<Listing>> {
    let mut request = filter.request(Action::List);
    (request.limit, request.cursor) = (Some(DEAD_LETTERS_PER_PAGE), cursor);
    console.site.ask(&request).await.map(Json)
}

#[derive(Deserialize)]
struct Edit {
    id: String,
    body: Option<String>,
}

async fn try_dead_letter(State(console): Shared, Json(Edit { id, body }): Json<Edit>) -> Answer {
    let entry = dlq::entry(&console.site, id).await?;
    Ok(Json(json!(trial::run(&console.site, entry, body, console.extend).await?)))
}

async fn find(State(console): Shared, Json(options): Json<find::Options>) -> Answer {
    Ok(Json(json!(options.find(&console.site).await?)))
}

async fn config(State(console): Shared) -> Answer {
    Ok(Json(json!(config::history(console.site.bridge(), &config::Owner { name: None }, REVISIONS).await?)))
}

#[derive(Deserialize)]
struct Pause {
    what: Pausable,
    paused: bool,
}

async fn pause(State(console): Shared, Json(Pause { what, paused }): Json<Pause>) -> Answer {
    Ok(Json(json!({ "paused": what.set(&console.site, paused).await? })))
}

/// The start of a task. `title` and `expected` are the page's own, to show with its progress.
#[derive(Deserialize)]
struct Order<T> {
    title: String,
    expected: Option<u64>,
    options: T,
}

async fn redrive(State(console): Shared, Json(order): Json<Order<dlq::Redrive>>) -> Answer {
    let Order { title, expected, options } = order;
    console.start(Kind::Redrive, title, expected, |console, bar| async move {
        Ok(json!(options.redrive(&console.site, &bar).await?))
    })
}

#[derive(Deserialize)]
struct Purge {
    filter: dlq::Filter,
    /// When the newest of those that the operator saw had failed.
    newest: String,
}

async fn purge(State(console): Shared, Json(order): Json<Order<Purge>>) -> Answer {
    let Order { title, expected, options: Purge { filter, newest } } = order;
    let newest = newest.parse().map_err(|flaw| Exit::Usage.because(format!("`newest` is not a time: {flaw}")))?;
    console.start(Kind::Purge, title, expected, move |console, bar| async move {
        Ok(json!({ "purged": dlq::purge(&console.site, &filter, newest, &bar).await? }))
    })
}

async fn count(console: Shared, Json(mut order): Json<Order<replay::Options>>) -> Answer {
    order.options.dry_run = true;
    replay(console, Json(order)).await
}

async fn replay(State(console): Shared, Json(order): Json<Order<replay::Options>>) -> Answer {
    let Order { title, expected, options } = order;
    let kind = if options.dry_run { Kind::Count } else { Kind::Replay };
    console.start(
        kind,
        title,
        expected,
        |console, bar| async move { Ok(json!(options.follow(&console.site, &bar).await?)) },
    )
}

#[derive(Deserialize)]
struct Dismissal {
    /// A task to stop or, if it has ended, to forget.
    dismiss: Option<u64>,
}

async fn tasks(State(console): Shared, Json(Dismissal { dismiss }): Json<Dismissal>) -> Json<Value> {
    dismiss.into_iter().for_each(|id| console.tasks.dismiss(id));
    Json(console.tasks.shown())
}
