//! A user's program, written against 78c671c. If it stops compiling or passing, mend the library.

mod auto_traits;
mod bridge;
mod enums;
mod expr;
mod literals;
mod ports;
mod processor;
mod route;
mod sender;
mod signatures;
mod store;

use pontoon::Registry;

fn extend(registry: Registry) -> Registry {
    registry
        .with_processor(processor::StampType)
        .with_sender(sender::TrayType::default())
        .with_store(store::ShelfType::default())
        .with_unwrap("trim", std::sync::Arc::new(ports::Trim))
}

/// What the four binaries' `main` would call.
const _: [fn() -> std::process::ExitCode; 4] =
    [|| pontoon::ingress(extend), || pontoon::drainer(extend), || pontoon::redrive(extend), || pontoon::cli(extend)];
