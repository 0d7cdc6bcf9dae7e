//! The redrive function, with the built-in processors, senders and stores.

fn main() -> std::process::ExitCode {
    pontoon_lambda::redrive(|registry| registry)
}
