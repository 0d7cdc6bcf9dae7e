//! A state folder: the SQLite file of a local run, and the note of what last ran there.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::Context;
use pontoon_core::port::config::Document;
use pontoon_core::port::store::{FIRST_FORMAT, check_format, encode};
use pontoon_core::route::Stack;
use serde::{Deserialize, Serialize};

use crate::cli::exit::{Exit, Result};

pub(crate) const PREVIEW_STATE: &str = ".pontoon";
pub(crate) const LIVE_STATE: &str = ".pontoon/live";

/// What a run is made of, and so what another command needs to reach the same stores.
#[derive(Serialize, Deserialize)]
pub(crate) struct Recipe {
    format: u32,
    pub documents: Vec<Document>,
    /// Where the documents' names start.
    pub base: PathBuf,
    /// Absent for a preview.
    pub live: Option<Account>,
}

/// Where a live run's queues are, unless a route says otherwise.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Account {
    pub profile: Option<String>,
    pub stack: Stack,
    /// For payloads that do not fit a DynamoDB item.
    pub bucket: Option<String>,
    /// The name of the stack's webhook queue, which no route may send to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook_queue: Option<String>,
}

impl Recipe {
    pub fn new(documents: Vec<Document>, live: Option<Account>) -> Result<Self> {
        let base = std::env::current_dir().context("cannot find the current folder")?;
        Ok(Self { format: FIRST_FORMAT, documents, base, live })
    }
}

pub(super) struct StateFolder<'a>(pub &'a Path);

impl StateFolder<'_> {
    pub fn database(&self) -> PathBuf {
        self.0.join("pontoon.db")
    }

    fn recipe_file(&self) -> PathBuf {
        self.0.join("run.json")
    }

    fn cannot_use(&self) -> String {
        format!("cannot keep state in {} (`--state` names another folder)", self.0.display())
    }

    /// Keeps other runs out until the file is dropped or the process dies. Two runs with different
    /// routes would each take the other's backlog for that of a removed route.
    pub fn lock(&self) -> Result<File> {
        let file = fs::create_dir_all(self.0).and_then(|()| File::create(self.0.join("lock")));
        let file = file.with_context(|| self.cannot_use())?;
        match file.try_lock() {
            Ok(()) => Ok(file),
            Err(TryLockError::WouldBlock) => Err(Exit::Busy.because(format_args!(
                "another `pontoon run` is using {}; give this one a `--state` folder of its own",
                self.0.display()
            ))),
            Err(TryLockError::Error(error)) => Ok(Err(error).context(self.cannot_use())?),
        }
    }

    /// Renamed into place, so that a kill never leaves half of it.
    pub fn save(&self, recipe: &Recipe) -> Result<()> {
        let draft = self.recipe_file().with_extension("draft");
        let saved = fs::write(&draft, encode(recipe)).and_then(|()| fs::rename(draft, self.recipe_file()));
        Ok(saved.with_context(|| self.cannot_use())?)
    }

    pub fn load(&self) -> Result<Recipe> {
        let path = self.recipe_file();
        if !path.exists() {
            return Err(
                Exit::Usage.because(format_args!("no `pontoon run` has kept its state in {}", self.0.display()))
            );
        }
        let read = || anyhow::Ok(serde_json::from_slice::<Recipe>(&fs::read(&path)?)?);
        let recipe = read().with_context(|| crate::cli::files::cannot_read(&path))?;
        check_format(recipe.format)?;
        Ok(recipe)
    }
}
