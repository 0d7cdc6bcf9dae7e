//! The X-Ray trace header, which each service takes in a place of its own.

use pontoon_core::Envelope;

const MAX_BYTES: usize = 500;

/// The message's header, unless it is one that would get the message refused.
pub(crate) fn header(envelope: &Envelope) -> Option<String> {
    let sound = |header: &&String| {
        header.len() <= MAX_BYTES
            && header.contains("Root=1-")
            && header.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
    };
    envelope.trace_header.as_ref().filter(sound).cloned()
}

/// Whether X-Ray may be recording the trace. A header that leaves it unsaid may yet be sampled.
pub(crate) fn may_be_sampled(header: &str) -> bool {
    !header.split(';').any(|part| part.trim() == "Sampled=0")
}

/// For a destination that has no other headers, where a W3C `traceparent` would be lost.
pub(crate) fn header_or_traceparent(envelope: &Envelope) -> Option<String> {
    header(envelope).or_else(|| from_traceparent(envelope))
}

/// The message's `traceparent` in X-Ray's form.
fn from_traceparent(envelope: &Envelope) -> Option<String> {
    let is_hex = |text: &str, digits| text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match envelope.header_text("traceparent")?.split('-').collect::<Vec<_>>()[..] {
        ["00", trace, parent, flags] if is_hex(trace, 32) && is_hex(parent, 16) && is_hex(flags, 2) => {
            let sampled = u8::from_str_radix(flags, 16).ok()? & 1;
            Some(format!("Root=1-{}-{};Parent={parent};Sampled={sampled}", &trace[..8], &trace[8..]))
        }
        _ => None,
    }
}
