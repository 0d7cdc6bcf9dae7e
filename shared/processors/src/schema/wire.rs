//! What Avro's and protobuf's encodings share.
//!
//! Their crates compile the schemas, but a body is walked here. The crates' decoders build every
//! value, Avro's allocates whatever length a body declares, and neither says where it failed.

use prost_reflect::prost::encoding::decode_varint;

use super::violation::Violation;

/// Protobuf's own limit, and well within a small stack.
const MAX_DEPTH: usize = 100;

/// The depth one level below `depth`.
pub(super) fn deeper(depth: usize) -> Result<usize, Violation> {
    if depth < MAX_DEPTH { Ok(depth + 1) } else { Err(Violation::new(format_args!("nested over {MAX_DEPTH} deep"))) }
}

/// The bytes that are still to be read.
pub(super) struct Wire<'a>(pub(super) &'a [u8]);

impl<'a> Wire<'a> {
    pub(super) fn varint(&mut self) -> Result<u64, Violation> {
        decode_varint(&mut self.0).map_err(|_| Violation::new("an integer is cut short or too long"))
    }

    pub(super) fn take(&mut self, length: impl TryInto<usize>) -> Result<&'a [u8], Violation> {
        let taken = length.try_into().ok().and_then(|length| self.0.split_off(..length));
        taken.ok_or_else(|| Violation::new("the value's length is negative or goes past the end"))
    }
}

pub(super) fn text(bytes: &[u8]) -> Result<&str, Violation> {
    std::str::from_utf8(bytes).map_err(|_| Violation::new("a string is not UTF-8"))
}
