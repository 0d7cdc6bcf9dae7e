//! The headers that schema registries put before a datum, to say which schema wrote it. Pontoon reads
//! past them, and checks the datum against the route's schema without asking the registry.

use std::io::Read;

use flate2::bufread::ZlibDecoder;
use pontoon_core::Bytes;
use pontoon_core::envelope::MAX_BODY_BYTES;
use pontoon_core::expr::Budget;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::violation::Violation;
use super::wire::Wire;

const CONFLUENT_ID_BYTES: usize = 4;
const GLUE_ID_BYTES: usize = 16;
const FINGERPRINT_BYTES: usize = 8;

/// The option `framing`.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(super) enum Framing {
    #[default]
    None,
    /// A zero and the schema's id.
    Confluent,
    /// A three, a byte for the compression, and the schema version's id.
    Glue,
    /// Avro's own: two marker bytes and the schema's fingerprint.
    SingleObject,
    /// Any of these, or none.
    Auto,
}

impl Framing {
    /// The header that `bytes` may begin with. A bare datum can begin in the same way.
    pub(super) fn suggested_by(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0, ..] => Some(Self::Confluent),
            [3, 0 | 5, ..] => Some(Self::Glue),
            [0xC3, 1, ..] => Some(Self::SingleObject),
            _ => None,
        }
    }

    /// As in "it begins with a Confluent header".
    pub(super) fn header(self) -> &'static str {
        match self {
            Self::Confluent => "a Confluent header",
            Self::Glue => "an AWS Glue header",
            _ => "Avro's single-object header",
        }
    }

    /// What follows the header.
    pub(super) fn datum(self, bytes: &Bytes, is_protobuf: bool, budget: &Budget) -> Result<Bytes, Violation> {
        let absent = || Violation::new(format_args!("it does not begin with {}", self.header()));
        let header_bytes = match Self::suggested_by(bytes).filter(|suggested| *suggested == self) {
            Some(Self::Confluent) => 1 + CONFLUENT_ID_BYTES,
            Some(Self::Glue) => 2 + GLUE_ID_BYTES,
            Some(_) => 2 + FINGERPRINT_BYTES,
            None => return Err(absent()),
        };
        let rest = bytes.get(header_bytes..).ok_or_else(absent)?;
        let rest =
            if self == Self::Glue && bytes[1] != 0 { inflate(rest, budget)?.into() } else { bytes.slice_ref(rest) };
        if !is_protobuf || self == Self::SingleObject {
            return Ok(rest);
        }
        // For protobuf, both registries go on to say which of the schema's messages it is.
        let mut wire = Wire(&rest);
        let first = wire.varint()?;
        if self == Self::Confluent {
            (0..first / 2).try_for_each(|_| wire.varint().map(drop))?;
        }
        Ok(rest.slice_ref(wire.0))
    }
}

fn inflate(compressed: &[u8], budget: &Budget) -> Result<Vec<u8>, Violation> {
    let mut datum = Vec::new();
    let read = ZlibDecoder::new(compressed).take(MAX_BODY_BYTES as u64 + 1).read_to_end(&mut datum);
    budget.allow_for(&datum);
    budget.scan(datum.len())?;
    match read {
        Ok(0..=MAX_BODY_BYTES) => Ok(datum),
        Ok(_) => Err(Violation::new(format_args!("it expands to more than {} MiB", MAX_BODY_BYTES >> 20))),
        Err(error) => Err(Violation::new(format_args!("its compressed datum is damaged: {error}"))),
    }
}
