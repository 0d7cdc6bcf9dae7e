//! The `schema` processor's own Avro and protobuf walkers, compared with `apache-avro` and `prost-reflect`.

mod avro;
mod checker;
mod damage;
mod dice;
mod framing;
mod protobuf;
#[expect(dead_code, reason = "the rest serves the other processors' tests")]
#[path = "../processors/support.rs"]
mod support;
