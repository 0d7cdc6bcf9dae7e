//! The calls that belong to no one sender. Each function is one operation, under AWS's name for it.

pub mod cloudformation;
pub mod iam;
pub mod lambda;
pub mod s3;
pub mod ssm;

use crate::{Hosts, Service};

/// IoT Core's control plane, which keeps the topic rules.
pub const IOT: Service = Service::new("IoT", "iot", Hosts::Regional);
