//! The ingress function, with the built-in processors, senders and stores.

fn main() -> std::process::ExitCode {
    pontoon_lambda::ingress(|registry| registry)
}
