//! Compressing an item, since DynamoDB bills each write by the kilobyte.
//!
//! A *packed* item has the binary attribute `packed` in the place of its JSON attributes. That is gzip, with a line
//! `NAME=JSON` for each of them. Compressed together, a message and its transformed copy take little more room
//! than either alone.

use std::io::{Read, Write};

use aws_sdk_dynamodb::primitives::Blob;
use aws_sdk_dynamodb::types::AttributeValue;
use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use pontoon_core::port::store::StoreError;

use crate::item::{Attributes, Found, NewItem};

const PACKED: &str = "packed";
const PACKED_FORMAT: u32 = 2;
/// These hold compact JSON, which has no line break.
const PACKABLE: [&str; 2] = ["failure", "payload"];
/// About how many times smaller packing makes JSON. It only sizes a buffer.
const USUAL_RATIO: usize = 4;
const WRITE_UNIT_BYTES: usize = 1024;
/// DynamoDB's limit on an item. Only what fits it unpacked is packed, so a reader can stop there.
const MAX_WRITE_UNITS: usize = 400;

/// A number is counted as its digits, which is a little more than DynamoDB counts.
fn write_units(item: &Attributes) -> usize {
    let size = |value: &AttributeValue| match value {
        AttributeValue::S(text) | AttributeValue::N(text) => text.len(),
        other => other.as_b().map_or(0, |blob| blob.as_ref().len()),
    };
    item.iter().map(|(name, value)| name.len() + size(value)).sum::<usize>().div_ceil(WRITE_UNIT_BYTES)
}

impl NewItem {
    /// Packs the item, unless it takes only one write unit as it is, or is too large to be an item.
    pub fn packed(mut self) -> Self {
        if !(2..=MAX_WRITE_UNITS).contains(&write_units(&self.0)) {
            return self;
        }
        let mut gzip = GzEncoder::new(Vec::new(), Compression::default());
        for name in PACKABLE {
            if let Some(AttributeValue::S(json)) = self.0.remove(name) {
                writeln!(gzip, "{name}={json}").expect("memory takes any write");
            }
        }
        self.0.insert(PACKED.into(), AttributeValue::B(Blob::new(gzip.finish().expect("memory takes any write"))));
        self.with("v", PACKED_FORMAT)
    }
}

impl Found {
    /// The item as it was before it was packed, if it was.
    pub fn unpacked(mut self) -> Result<Self, StoreError> {
        let Some(AttributeValue::B(packed)) = self.0.remove(PACKED) else { return Ok(self) };
        let mut gzip = GzDecoder::new(packed.as_ref()).take((MAX_WRITE_UNITS * WRITE_UNIT_BYTES) as u64);
        let mut lines = String::with_capacity(packed.as_ref().len() * USUAL_RATIO);
        gzip.read_to_string(&mut lines).map_err(|_| self.lacks(PACKED))?;
        let attributes = lines.lines().filter_map(|line| line.split_once('='));
        self.0.extend(attributes.map(|(name, json)| (name.into(), AttributeValue::S(json.into()))));
        Ok(self)
    }
}
