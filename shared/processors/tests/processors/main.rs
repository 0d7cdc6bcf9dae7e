//! Each built-in processor and unwrap, loaded from YAML and run by the real ingress handler.

mod breaker;
mod dedupe;
mod filter;
mod headers;
mod hostile;
mod limits;
mod schema;
mod support;
mod transform;
mod unwrap;
