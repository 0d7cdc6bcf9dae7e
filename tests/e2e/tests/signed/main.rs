//! The signed client, against AWS's published models of the services that it calls.

mod calls;
mod endpoints;
mod model;
mod runtime;
mod server;
