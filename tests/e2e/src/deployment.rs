//! `sam deploy` of the real template onto a private emulator.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::cli::Ran;
use crate::emulator::Emulator;
use crate::paths::{built, repository, tool};
use crate::queue::Queue;
use crate::stack::{Function, STACK_NAME, Stack};

/// What to deploy. By default the functions look at the routes on every invocation.
#[derive(Default)]
#[must_use]
pub struct Deployment {
    parameters: BTreeMap<String, String>,
    sources: Vec<String>,
    binaries: BTreeMap<Function, PathBuf>,
    endpoint: Option<String>,
    template: Option<PathBuf>,
}

impl Deployment {
    pub fn new() -> Self {
        Self::default().parameter("ConfigTtl", 0)
    }

    pub fn parameter(mut self, name: &str, value: impl ToString) -> Self {
        self.parameters.insert(name.into(), value.to_string());
        self
    }

    /// Makes queues with these names, and attaches them through `SourceQueueArns`.
    pub fn source_queues(mut self, names: &[&str]) -> Self {
        self.sources.extend(names.iter().map(|name| name.to_string()));
        self
    }

    /// Runs `binary` in the place of the function's own debug build.
    pub fn binary(mut self, function: Function, binary: impl Into<PathBuf>) -> Self {
        self.binaries.insert(function, binary.into());
        self
    }

    /// Sends the functions' AWS calls to a proxy on loopback.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        Self { endpoint: Some(url.into()), ..self }
    }

    /// Deploys this template in the place of today's.
    pub fn template(self, path: PathBuf) -> Self {
        Self { template: Some(path), ..self }
    }

    pub async fn deploy(self) -> Stack {
        self.deploy_on(Emulator::start().await).await
    }

    /// For a test that has to prepare the emulator first.
    pub async fn deploy_on(mut self, emulator: Emulator) -> Stack {
        let sqs = aws_sdk_sqs::Client::new(&emulator.sdk_config().await);
        let mut arns = Vec::new();
        for name in &self.sources {
            let queue = Queue::create(&sqs, name).await;
            queue.set("VisibilityTimeout", self.parameters.get("VisibilityTimeout").map_or("380", |it| it)).await;
            arns.push(queue.arn());
        }
        if !arns.is_empty() {
            self = self.parameter("SourceQueueArns", arns.join(","));
        }

        let project = emulator.scratch().join("project");
        for function in Function::ALL {
            let binary = self.binaries.entry(function).or_insert_with(|| built(&format!("pontoon-{function}")));
            let folder = project.join(format!("functions/{function}"));
            write_bootstrap(&folder, binary, &function.records(&emulator), self.endpoint.as_deref());
        }
        fs::copy(repository().join("samconfig.toml"), project.join("samconfig.toml")).expect("the project's own file");
        let template = self.template.unwrap_or_else(|| repository().join("template.yaml"));
        let overrides: Vec<_> = self.parameters.iter().map(|(name, value)| format!("{name}=\"{value}\"")).collect();
        sam_deploy(&emulator, STACK_NAME, &template, &overrides).await.exits(0);
        Stack::find(emulator, self.binaries).await
    }
}

/// Creates or updates a stack, from a copy of `template` in the project's folder.
pub async fn sam_deploy(emulator: &Emulator, stack: &str, template: &Path, overrides: &[String]) -> Ran {
    let project = emulator.scratch().join("project");
    fs::copy(template, project.join("template.yaml")).expect("a template");
    let mut sam = emulator.command(tool("sam", "sam"));
    sam.current_dir(&project).env("SAM_CLI_POLL_DELAY", "0.5").args(["deploy", "--stack-name", stack]);
    sam.args(overrides.first().map(|_| "--parameter-overrides")).args(overrides);
    tokio::task::spawn_blocking(move || Ran::of(&mut sam)).await.expect("SAM ends")
}

/// The function's package is a script that becomes the binary. That spares zipping and uploading a
/// debug build, and leaves each process's log in `records`, under its id.
fn write_bootstrap(folder: &Path, binary: &Path, records: &Path, endpoint: Option<&str>) {
    let binary = binary.canonicalize().expect("the function's binary");
    let detour = endpoint.map(|url| format!("export AWS_ENDPOINT_URL='{url}'\n")).unwrap_or_default();
    let script = format!("#!/bin/sh\n{detour}exec '{}' >>'{}'/$$ 2>&1\n", binary.display(), records.display());
    let bootstrap = folder.join("bootstrap");
    fs::create_dir_all(folder)
        .and_then(|()| fs::create_dir_all(records))
        .and_then(|()| fs::write(&bootstrap, script))
        .and_then(|()| fs::set_permissions(&bootstrap, fs::Permissions::from_mode(0o755)))
        .expect("a writable scratch folder");
}
