//! The senders and the other AWS adapters, against strict stand-ins and once on the emulator.

mod conformance;
mod emulator;
mod eventbridge;
mod http;
mod http_secrets;
mod mqtt;
mod payloads;
mod queues;
mod rig;
mod source;
mod ssm;
mod stand_in;
