//! The senders and the other AWS adapters, against strict stand-ins and once on the emulator.

mod conformance;
mod emulator;
mod eventbridge;
mod functions;
mod http;
mod http_auth;
mod http_secrets;
mod lookups;
mod mqtt;
mod objects;
mod payloads;
mod queues;
mod rig;
mod roles;
mod source;
mod ssm;
mod stand_in;
mod streams;
