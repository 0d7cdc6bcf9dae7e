//! The built-in processors and receiver unwraps. Each is written against the same public traits as
//! a user's own.

mod base64_text;
mod circuit_breaker;
mod dedupe;
mod enrich;
mod filter;
mod jq;
mod lookup;
mod message;
mod options;
mod rate_limit;
mod schema;
mod split;
mod tenant;
mod transform;
mod unwrap;
mod validate;

use std::sync::Arc;

pub use lookup::LookupType;
use pontoon_config::Registry;

/// Adds every built-in processor type and unwrap to `registry`, except [`LookupType`], which needs the network.
pub fn register(registry: Registry) -> Registry {
    registry
        .with_processor(circuit_breaker::CircuitBreakerType)
        .with_processor(dedupe::DedupeType)
        .with_processor(enrich::EnrichType)
        .with_processor(filter::FilterType)
        .with_processor(jq::JqType)
        .with_processor(rate_limit::RateLimitType)
        .with_processor(schema::SchemaType)
        .with_processor(split::SplitType)
        .with_processor(tenant::TenantType)
        .with_processor(transform::TransformType)
        .with_processor(validate::ValidateType)
        .with_unwrap("base64", Arc::new(unwrap::Base64))
        .with_unwrap("eventbridge", Arc::new(unwrap::EventBridge))
        .with_unwrap("gzip", Arc::new(unwrap::Gzip))
        .with_unwrap("mqtt", Arc::new(unwrap::Mqtt))
        .with_unwrap("s3", Arc::new(unwrap::S3))
        .with_unwrap("sns", Arc::new(unwrap::Sns))
}
