//! Each built-in processor and unwrap, loaded from YAML and run by the real ingress handler.

mod breaker;
mod computing;
mod conditions;
mod dedupe;
mod encodings;
mod filter;
mod headers;
mod hostile;
mod json_schema;
mod limits;
mod lookup;
mod schema;
mod support;
mod transform;
mod unwrap;
