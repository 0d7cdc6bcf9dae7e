//! From the paths and variables on a command line to route documents.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::ensure;
use pontoon_config::Given;
use pontoon_core::port::config::{CompileError, Document, SCHEMAS_FOLDER};

use crate::cli::exit::{Exit, Result};
use crate::cli::files::{entries, is_test, is_yaml, read_text};
use crate::cli::terminal::warn;

/// The name of the document that holds the given values, as if it were a file beside the routes.
const GIVEN_DOCUMENT: &str = "_given-vars";

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Vars {
    /// Give a variable a value; may be repeated, and wins over --var-file
    #[arg(long = "var", value_name = "NAME=VALUE")]
    pairs: Vec<String>,
    /// Give values from NAME=VALUE lines, or a YAML or JSON map; may be repeated, and a later file wins
    #[arg(long = "var-file", value_name = "FILE")]
    var_files: Vec<PathBuf>,
}

/// How to read route files.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Reading {
    #[command(flatten)]
    pub vars: Vars,
    /// Search a folder's subfolders too
    #[arg(long, short)]
    pub recursive: bool,
}

impl Vars {
    fn given(&self) -> Result<Given> {
        let mut given = Given::default();
        for path in &self.var_files {
            given.read(&Document::new(path.display().to_string(), read_text(path)?)).map_err(|error| match error {
                CompileError::Refused(faults) => Exit::Failed.because("the variables are refused").with_details(faults),
                other @ CompileError::Unavailable(_) => other.into(),
            })?;
        }
        for pair in &self.pairs {
            given.set(pair).map_err(|flaw| Exit::Usage.because(format!("`--var`: {flaw}")))?;
        }
        Ok(given)
    }
}

impl Reading {
    /// The route documents in `paths`. It prints its own warnings.
    pub fn documents(&self, paths: &[PathBuf]) -> Result<Vec<Document>> {
        let (documents, warnings) = self.documents_and_warnings(paths)?;
        warnings.iter().for_each(warn);
        Ok(documents)
    }

    pub fn documents_and_warnings(&self, paths: &[PathBuf]) -> Result<(Vec<Document>, Vec<String>)> {
        let given = self.vars.given()?;
        let read = |file: &PathBuf| Ok(Document::new(file.display().to_string(), read_text(file)?));
        let mut documents = self.files(paths)?.iter().map(read).collect::<anyhow::Result<Vec<_>>>()?;
        let warnings = given.unused(&documents);
        if let Some(text) = given.to_text(&documents) {
            // Variables do not cross from one owner's documents to another's.
            let one_of_each: BTreeMap<_, _> = documents.iter().map(|it| (it.owner(), Path::new(&it.name))).collect();
            let names = Vec::from_iter(one_of_each.values().map(|file| file.with_file_name(GIVEN_DOCUMENT)));
            documents.extend(names.iter().map(|name| Document::new(name.display().to_string(), &text)));
        }
        Ok((documents, warnings))
    }

    /// Sorted by name. Tests and the files of variables are left out, so that `*.yaml` works.
    fn files(&self, paths: &[PathBuf]) -> anyhow::Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in paths {
            if path.is_dir() { self.search(path, &mut files)? } else { files.push(path.clone()) }
        }
        let var_files: Vec<_> = self.vars.var_files.iter().filter_map(|file| file.canonicalize().ok()).collect();
        files.retain(|file| !is_test(file) && !file.canonicalize().is_ok_and(|file| var_files.contains(&file)));
        let given = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let deeper = if self.recursive { "" } else { ", and `--recursive` searches subfolders" };
        ensure!(
            !files.is_empty(),
            "there is no route file in {given}; files named *.test.yaml are for `pontoon test`{deeper}"
        );
        files.sort_by_cached_key(|file| file.display().to_string());
        files.dedup();
        Ok(files)
    }

    /// A link to a folder is not followed, since it could lead in a circle.
    fn search(&self, folder: &Path, files: &mut Vec<PathBuf>) -> anyhow::Result<()> {
        for entry in entries(folder)? {
            if !entry.is_dir() {
                files.extend(is_yaml(&entry).then_some(entry));
            } else if self.recursive && !entry.is_symlink() && !entry.ends_with(SCHEMAS_FOLDER) {
                self.search(&entry, files)?;
            }
        }
        Ok(())
    }
}
