//! `pontoon init`: the starter example, written out.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;

use crate::cli::exit::{Exit, Result};
use crate::cli::terminal::say;

const STARTER: [(&str, &str); 3] = [
    ("routes.yaml", include_str!("../../../routes/starter/routes.yaml")),
    ("input.jsonl", include_str!("../../../routes/starter/input.jsonl")),
    ("routes.test.yaml", include_str!("../../../routes/starter/routes.test.yaml")),
];

#[derive(clap::Args)]
pub(crate) struct Init {
    /// Where to write them
    #[arg(default_value = ".")]
    folder: PathBuf,
}

impl Init {
    pub fn run(self) -> Result {
        let [routes, input, test] = STARTER.map(|(name, _)| self.folder.join(name));
        if let Some(taken) = [&routes, &input, &test].into_iter().find(|path| path.symlink_metadata().is_ok()) {
            return Err(Exit::Failed.because(format!("{} exists, so nothing was written", taken.display())));
        }
        for (name, text) in STARTER {
            let path = self.folder.join(name);
            let file = fs::create_dir_all(&self.folder).and_then(|()| File::create_new(&path));
            let written = file.and_then(|mut file| file.write_all(text.as_bytes()));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        say("Wrote a route, some input and a test. Try:")?;
        say(format_args!("  pontoon run {} --input {}", routes.display(), input.display()))?;
        say(format_args!("  pontoon test {}", test.display()))?;
        Ok(Exit::Done)
    }
}
