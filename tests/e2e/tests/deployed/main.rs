//! The real template and binaries on the emulator, with IAM enforced.

mod attach;
mod bridge;
mod computing;
mod config;
mod console;
mod costly;
mod destinations;
mod drainers;
mod durables;
mod extension;
mod history;
mod incident;
mod live;
mod memory;
mod mqtt;
mod mqtt_client;
mod operator;
mod owners;
mod partner;
mod racing;
mod records;
mod scale;
mod sockets;
mod template;
mod updates;
