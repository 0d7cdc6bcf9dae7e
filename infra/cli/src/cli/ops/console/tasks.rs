//! Work that takes many requests. It runs in this process, so it goes on when the page is closed or reloaded.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use indicatif::ProgressBar;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use super::Console;
use crate::cli::exit::{Exit, Result};

const MAX_RUNNING: usize = 8;
/// The oldest that has ended is forgotten past this.
const MAX_KEPT: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Redrive,
    Purge,
    Replay,
    Count,
}

#[derive(Default)]
pub(super) struct Tasks(Mutex<List>);

#[derive(Default)]
struct List {
    last_id: u64,
    by_id: BTreeMap<u64, Task>,
}

struct Task {
    kind: Kind,
    title: String,
    /// It is never drawn. Finishing it asks the work to stop after its current request.
    bar: ProgressBar,
    ended: Option<Result<Value>>,
}

impl Console {
    /// Starts `work`, and answers with its id.
    pub(super) fn start<F: Future<Output = Result<Value>> + Send + 'static>(
        self: &Arc<Self>,
        kind: Kind,
        title: String,
        expected: Option<u64>,
        work: impl FnOnce(Arc<Self>, ProgressBar) -> F,
    ) -> Result<Json<Value>> {
        let bar = ProgressBar::hidden();
        expected.inspect(|expected| bar.set_length(*expected));
        let id = self.tasks.add(Task { kind, title, bar: bar.clone(), ended: None })?;
        let (console, work) = (self.clone(), work(self.clone(), bar));
        tokio::spawn(async move {
            let ended = work.await;
            console.tasks.0.lock().by_id.entry(id).and_modify(|task| task.ended = Some(ended));
            if kind != Kind::Count {
                console.census.outdate();
            }
        });
        Ok(Json(json!({ "id": id })))
    }
}

impl Tasks {
    fn add(&self, task: Task) -> Result<u64> {
        let List { last_id, by_id } = &mut *self.0.lock();
        if by_id.values().filter(|task| task.ended.is_none()).count() >= MAX_RUNNING {
            return Err(Exit::Busy.because(format!("{MAX_RUNNING} tasks are running; wait for one, or stop it")));
        }
        if by_id.len() >= MAX_KEPT {
            by_id.extract_if(.., |_, task| task.ended.is_some()).next();
        }
        *last_id += 1;
        by_id.insert(*last_id, task);
        Ok(*last_id)
    }

    pub fn dismiss(&self, id: u64) {
        let by_id = &mut self.0.lock().by_id;
        match by_id.get(&id) {
            Some(Task { ended: None, bar, .. }) => bar.abandon(),
            _ => drop(by_id.remove(&id)),
        }
    }

    pub fn shown(&self) -> Value {
        let show = |(id, Task { kind, title, bar, ended }): (&u64, &Task)| {
            json!({
                "id": id,
                "kind": kind,
                "title": title,
                "done": bar.position(),
                "expected": bar.length(),
                "stopped": bar.is_finished(),
                "result": ended.as_ref().and_then(|ended| ended.as_ref().ok()),
                "error": ended.as_ref().and_then(|ended| Some(ended.as_ref().err()?.text())),
            })
        };
        self.0.lock().by_id.iter().map(show).collect()
    }
}
