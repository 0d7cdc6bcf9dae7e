//! A client for the AWS services of which Pontoon uses only a few calls.
//!
//! Each SDK crate holds generated code for all of a service's operations, and takes minutes to compile. This crate
//! leaves that code out and keeps the runtime below it, so signing, credentials, retries and timeouts are the SDK's own
//! and follow the same settings. What is left to write is where a service is found (`endpoint`) and how its requests
//! and replies are spelt (`protocol`).
//!
//! A sender declares its [`Service`] and its calls in its own file. [`services`] has the calls that belong to no
//! sender. The `signed` tests compare each call with AWS's published model of the service.

mod client;
mod endpoint;
mod protocol;
mod request;
mod runtime;
pub mod services;

pub use client::Client;
pub use endpoint::{Endpoint, Hosts, Service};
pub use protocol::{Form, Members, escape};
pub use request::Request;

use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::ErrorMetadata;

/// Why a call failed. An SDK's errors have the same form, so one function can classify both.
pub type Error = SdkError<ErrorMetadata, HttpResponse>;
