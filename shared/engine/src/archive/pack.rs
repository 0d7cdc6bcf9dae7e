//! Compressed lines of JSON, which packs and segments are both made of. A pack's first line is its label, and each
//! other line is an entry.

use std::io::{Read, Write, read_to_string};

use bytes::Bytes;
use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use pontoon_core::Timestamp;
use pontoon_core::port::store::{FIRST_FORMAT, StoreError, check_format, decode, encode};
use serde::{Deserialize, Serialize};

/// Higher levels take twice the time, to save a few percent.
const LEVEL: Compression = Compression::new(3);
/// Above the largest entry, which is a body of 16 MiB with every byte escaped.
const MAX_INFLATED_BYTES: u64 = 128 << 20;

#[derive(Serialize, Deserialize)]
struct Label {
    format: u32,
    written_at: Timestamp,
}

pub(super) fn deflate(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), LEVEL);
    encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).expect("writing to memory cannot fail")
}

pub(super) fn inflate(compressed: &[u8]) -> Result<String, StoreError> {
    read_to_string(GzDecoder::new(compressed).take(MAX_INFLATED_BYTES))
        .map_err(|error| StoreError::Broken(format!("part of the archive is damaged: {error}")))
}

/// Each of `lines` ends in a line break.
pub(super) fn write(lines: &str, now: Timestamp) -> Bytes {
    deflate(&format!("{}\n{lines}", encode(&Label { format: FIRST_FORMAT, written_at: now }))).into()
}

/// When it was written, and its entries' lines.
pub(super) fn read(pack: &[u8]) -> Result<(Timestamp, String), StoreError> {
    let mut label = inflate(pack)?;
    let lines = label.split_off(label.find('\n').map_or(0, |end| end + 1));
    let Label { format, written_at } = decode(&label)?;
    check_format(format).map(|()| (written_at, lines))
}
