//! The `pontoon` command, with the built-in types alone.

fn main() -> std::process::ExitCode {
    pontoon::cli(|registry| registry)
}
