//! The headers that say what a body is, and keeping them true when the body is replaced.

use bytes::Bytes;
use serde::de::IgnoredAny;

use crate::envelope::Envelope;
use crate::expr::without_bom;
use crate::headers::Header;

/// SQS and SNS cannot carry a binary or empty body, so such a body is encoded, and this header says `base64` or
/// `empty`. It is not an `x-bridge.` name, because a second bridge would remove that and leave the body unexplained.
pub const BODY_ENCODING: &str = "x-body-encoding";

const TYPE: &[&str] = &["contenttype", "mqtt.contenttype"];
/// Headers that list the encodings that were applied to the body, in order.
const ENCODINGS: &[&str] = &["contentencoding", "contenttransferencoding", "xbodyencoding"];
/// Headers that depend on the body's exact bytes, and so are wrong after any change.
const MEASURES: &[&str] = &["contentlength", "contentmd5", "contentdigest"];
/// Content types that name only an encoding, and say nothing of what is inside.
const OPAQUE_TYPES: [&str; 3] = ["application/gzip", "application/x-gzip", "application/base64"];
pub(crate) const GZIP_SIGNATURE: &[u8] = b"\x1f\x8b";

/// Ignores case, `-` and `_`, since producers write `Content-Type`, `content_type` and `contentType`.
fn is_one_of(plain_names: &[&str], name: &str) -> bool {
    let letters = || name.bytes().filter(|byte| !matches!(byte, b'-' | b'_')).map(|byte| byte.to_ascii_lowercase());
    plain_names.iter().any(|plain| letters().eq(plain.bytes()))
}

/// The media type that `body` has, by its bytes alone.
pub fn media_type(body: &[u8]) -> &'static str {
    match str::from_utf8(without_bom(body)) {
        Ok(text) if serde_json::from_str::<IgnoredAny>(text).is_ok() => "application/json",
        Ok(_) => "text/plain; charset=utf-8",
        Err(_) => "application/octet-stream",
    }
}

impl Envelope {
    /// Sets a header on the route's behalf. [`Self::replace_body`] keeps a content type that was set this way.
    pub fn set_header(&mut self, name: String, header: Header) {
        self.passing.is_labelled_by_route |= is_one_of(TYPE, &name);
        self.headers.insert(name, header);
    }

    /// Replaces the body with different content. The producer's content type, if there is one, is replaced with the new
    /// body's, and the other headers that described the old body are removed.
    pub fn replace_body(&mut self, body: impl Into<Bytes>) {
        self.edit_body(body);
        self.headers.retain(|name, _| !is_one_of(ENCODINGS, name));
        if !self.passing.is_labelled_by_route {
            self.relabel(|_| true);
        }
    }

    /// A copy of this message for each of `bodies`, to give to [`Next::split`](crate::Next::split). Each is made only
    /// when it is asked for, so that thousands of parts do not each hold the headers at once.
    pub fn with_each_body<B>(mut self, bodies: B) -> impl ExactSizeIterator<Item = Self> + Send
    where
        B: IntoIterator<Item: Into<Bytes>, IntoIter: ExactSizeIterator + Send>,
    {
        self.body = Bytes::new();
        bodies.into_iter().map(move |body| {
            let mut part = self.clone();
            part.replace_body(body);
            part
        })
    }

    /// Replaces the body with the same content, with one `encoding` such as `gzip` undone. That encoding is taken out
    /// of the headers that list it.
    pub fn decode_body(&mut self, body: impl Into<Bytes>, encoding: &str) {
        self.edit_body(body);
        self.headers.retain(|name, header| {
            let Some(listed) = header.as_text().filter(|_| is_one_of(ENCODINGS, name)) else { return true };
            let is_undone = |it: &&str| it.trim_start_matches("x-").eq_ignore_ascii_case(encoding);
            let left: Vec<_> = listed.split(',').map(str::trim).filter(|it| !is_undone(it)).collect();
            *header = Header::text(left.join(", "));
            !header.as_bytes().is_empty()
        });
        // A body that is still gzip keeps its content type, which the `gzip` step will replace.
        if !self.body.starts_with(GZIP_SIGNATURE) {
            self.relabel(|label| OPAQUE_TYPES.iter().any(|opaque| label.eq_ignore_ascii_case(opaque)));
        }
    }

    /// Replaces the body with an edited version of itself. Its type and encodings stay, and headers that give its
    /// length or checksum are removed.
    pub fn edit_body(&mut self, body: impl Into<Bytes>) {
        self.body = body.into();
        self.headers.retain(|name, _| !is_one_of(MEASURES, name));
    }

    fn relabel(&mut self, is_stale: impl Fn(&str) -> bool) {
        for (name, header) in &mut self.headers {
            if is_one_of(TYPE, name) && is_stale(&header.to_text()) {
                *header = Header::text(media_type(&self.body));
            }
        }
    }
}
