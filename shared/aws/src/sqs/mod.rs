//! SQS, as a source and as a destination.

mod address;
mod poller;
mod sdk;
mod send_batch;
mod sender;
mod source;
mod webhook_queue;

pub use poller::SqsPoller;
use pontoon_signed::{Hosts, Service};
pub use sender::SqsTransport;
pub use source::{SqsSource, max_receive_count};
pub use webhook_queue::WebhookQueue;

pub(crate) const SERVICE: Service = Service::new("SQS", "sqs", Hosts::GovCloudIpv4IsFips);
