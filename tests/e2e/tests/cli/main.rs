//! The commands that need no account, run as a user runs them.

mod console;
mod events;
mod examples;
mod history;
mod inspect;
mod lookups;
mod run;
mod teams;
mod tutorial;
mod untidy;

use std::fs;
use std::process::Command;

use pontoon_e2e::cli::Ran;
use pontoon_e2e::emulator::on_loopback;
use pontoon_e2e::paths::built;
use tempfile::TempDir;

/// An empty folder to work in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// One whose `routes.yaml` has one route, with these extra keys and top-level entries.
    fn with_route(keys: &str, rest: &str) -> Self {
        let routes = format!(
            "receivers: [{{ id: in, transport: sqs, options: {{ queue: ingress }} }}]
senders: [{{ id: out, transport: sqs, options: {{ queue: sample_out }} }}]
routes: [{{ id: r, receiver_id: in, bindings: [out], {keys} }}]\n{rest}"
        );
        let folder = Self::new();
        folder.write("routes.yaml", routes);
        folder
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, content)).unwrap();
    }

    /// Nothing listens on its port, so any call to AWS fails.
    fn command(&self, words: &str) -> Command {
        let mut command = on_loopback(built("pontoon"), 9);
        command.current_dir(self.0.path()).env_remove("PONTOON_STACK").args(words.split(' '));
        command
    }

    fn pontoon(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(words))
    }
}

fn bodies(ran: &Ran) -> Vec<String> {
    ran.json_lines().iter().map(|line| line["body"].as_str().unwrap().to_owned()).collect()
}
