//! A private MiniStack on loopback.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_sqs::config::Credentials;

use crate::paths::tool;
use crate::server::{Server, free_port};

pub const REGION: &str = "us-east-1";
const KEY: &str = "test";

/// Its function processes end with it.
pub struct Emulator {
    server: Server,
    port: u16,
}

impl Emulator {
    /// Starts it on a free port, with IAM enforced.
    pub async fn start() -> Self {
        let port = free_port();
        let mut command = on_loopback(tool("ministack", "ministack"), port);
        command
            .envs([("BIND_HOST", "127.0.0.1"), ("MINISTACK_HOST", "127.0.0.1"), ("AUTH", "true")])
            .envs([("IOT_MTLS_ENABLED", "0"), ("SFTP_ENABLED", "0")])
            .env("GATEWAY_PORT", port.to_string());
        Self { server: Server::start("MiniStack", &mut command, port).await, port }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn endpoint(&self) -> String {
        endpoint(self.port)
    }

    /// A folder that is removed with the emulator.
    pub fn scratch(&self) -> &Path {
        self.server.scratch()
    }

    pub async fn sdk_config(&self) -> SdkConfig {
        sdk_config(&self.endpoint()).await
    }

    /// A command whose AWS calls come here.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        on_loopback(program, self.port)
    }
}

/// Clients for an emulator, proxy or stand-in on loopback.
pub async fn sdk_config(endpoint: &str) -> SdkConfig {
    assert!(endpoint.starts_with("http://127.0.0.1:"), "tests talk to loopback only");
    aws_config::defaults(BehaviorVersion::latest())
        .region(Region::new(REGION))
        .credentials_provider(Credentials::new(KEY, KEY, None, None, "tests"))
        .endpoint_url(endpoint)
        .load()
        .await
}

fn endpoint(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}

/// A command that cannot reach a real account, whatever the developer's environment holds.
pub fn on_loopback(program: impl AsRef<OsStr>, port: u16) -> Command {
    let mut command = Command::new(program);
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
        command.env_remove(name);
    }
    command
        .env("AWS_ENDPOINT_URL", endpoint(port))
        .envs([("AWS_CONFIG_FILE", "/dev/null"), ("AWS_SHARED_CREDENTIALS_FILE", "/dev/null")])
        .envs([("NO_PROXY", "*"), ("no_proxy", "*")])
        .envs([("AWS_ACCESS_KEY_ID", KEY), ("AWS_SECRET_ACCESS_KEY", KEY)])
        .envs([("AWS_REGION", REGION), ("AWS_DEFAULT_REGION", REGION)])
        .envs([("AWS_EC2_METADATA_DISABLED", "true"), ("SAM_CLI_TELEMETRY", "0")]);
    command
}
