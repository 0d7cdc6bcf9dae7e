//! A running `pontoon console`.

use std::process::Command;

use crate::server::{Server, free_port};
use crate::wait::eventually;

pub struct Console {
    /// As it printed it.
    pub url: String,
    _server: Server,
}

impl Console {
    /// `command` is `pontoon console`, with any flags but `--port`.
    pub async fn start(mut command: Command) -> Self {
        let port = free_port();
        let server = Server::start("the console", command.args(["--port", &port.to_string()]), port).await;
        let printed = async || server.log().lines().find(|line| line.starts_with("http://")).map(String::from);
        Self { url: eventually("the console's URL", printed).await, _server: server }
    }
}
