//! The built-in processors and receiver unwraps. Each is written against the same public traits as
//! a user's own.

mod base64_text;
mod filter;
mod options;
mod transform;

use pontoon_config::Registry;

/// Adds every built-in processor type and unwrap to `registry`.
pub fn register(registry: Registry) -> Registry {
    registry.with_processor(filter::FilterType).with_processor(transform::TransformType)
}
