//! The DynamoDB stores on the emulator, what they cost, and the formats of every backend.

mod account;
mod archive_cost;
mod clock;
mod conformance;
mod cost;
mod faults;
mod formats;
mod lifetimes;
mod proxy;
mod quiet_broker;
mod rig;
mod units;
