//! The guarantees, each held by tests that fail when the behaviour is taken away.

mod archive;
mod batching;
mod binding_processors;
mod config;
mod convoys;
mod deadlines;
mod direct_hold;
mod drainer;
mod durables;
mod failures;
mod health;
mod last_value;
mod layout_changes;
mod load;
mod operator;
mod outbox;
mod owners;
mod reading;
mod redrive;
mod replay;
mod scale;
mod slow_keys;
mod splitting;
mod subscriptions;
mod support;
mod waiting;
