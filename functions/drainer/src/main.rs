//! The drainer function, with the built-in processors, senders and stores.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pontoon_lambda::drainer(|registry| registry)
}
