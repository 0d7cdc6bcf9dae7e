//! The receivers for Kinesis and DynamoDB Streams. Lambda polls the streams, so these only name one and read its
//! events, and call nothing.

mod dynamodb;
mod event;
mod item;
mod kinesis;
mod kpl;
mod naming;

pub use dynamodb::DynamoDbStream;
pub use item::Item;
pub use kinesis::Kinesis;
