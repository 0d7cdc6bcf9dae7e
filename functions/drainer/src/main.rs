//! The drainer function, with the built-in processors, senders and stores.

fn main() -> std::process::ExitCode {
    pontoon_lambda::drainer(|registry| registry)
}
