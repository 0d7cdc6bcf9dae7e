//! The encodings that producers put a body in, to get bytes through SQS or to make them fewer.

use std::io::Read;

use flate2::bufread::MultiGzDecoder;
use pontoon_core::content::BODY_ENCODING;
use pontoon_core::envelope::MAX_BODY_BYTES;
use pontoon_core::expr::without_bom;
use pontoon_core::route::Unwrap;
use pontoon_core::{Envelope, Fault, Reason};

use super::wrong;
use crate::base64_text;

pub(crate) struct Base64;

impl Unwrap for Base64 {
    fn unwrap(&self, mut envelope: Envelope) -> Result<Envelope, Fault> {
        // Another bridge has sent this in place of no bytes, which SQS cannot carry.
        if envelope.header_text(BODY_ENCODING) == Some("empty") && envelope.body == "-" {
            envelope.decode_body("", "empty");
            return Ok(envelope);
        }
        let text = without_bom(&envelope.body).trim_ascii();
        let bytes = base64_text::decode(text).or_else(|| base64_text::decode_url_safe(text));
        let flaw = || wrong("base64", "it has a character outside the alphabet, or is cut short");
        envelope.decode_body(bytes.ok_or_else(flaw)?, "base64");
        Ok(envelope)
    }
}

pub(crate) struct Gzip;

impl Unwrap for Gzip {
    fn unwrap(&self, mut envelope: Envelope) -> Result<Envelope, Fault> {
        if envelope.body.starts_with(b"H4sI") {
            return Err(wrong("gzip", "it looks like gzip in base64, which `unwrap: [base64, gzip]` opens"));
        }
        let mut expanded = Vec::new();
        let mut bounded = MultiGzDecoder::new(&envelope.body[..]).take(MAX_BODY_BYTES as u64 + 1);
        bounded.read_to_end(&mut expanded).map_err(|error| wrong("gzip", error))?;
        if expanded.len() > MAX_BODY_BYTES {
            let detail = format_args!("its gzip expands to more than {} MiB", MAX_BODY_BYTES >> 20);
            return Err(Fault::poison(Reason::TOO_COSTLY, detail));
        }
        // The list has doubled as it grew, and it is the body's length that is counted from here on.
        expanded.shrink_to_fit();
        envelope.decode_body(expanded, "gzip");
        Ok(envelope)
    }
}
