//! SQS, as a source and as a destination.

mod send_batch;
mod sender;
mod source;

pub use sender::SqsTransport;
pub use source::SqsSource;
