//! Who made an apply. The name rides in the generation's token, and so reaches each document's
//! version and the stored revisions, in a form that earlier releases read too.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use pontoon_core::port::config::Document;
use pontoon_core::text::shorten;

use super::generation::Generation;

/// Leaves room within the 1,011 characters of a parameter's name.
const MAX_AUTHOR_BYTES: usize = 256;

/// A `token` for [`SsmDocuments::apply`](super::SsmDocuments::apply) that also names its author.
pub fn token_by(author: &str, token: &str) -> String {
    format!("{token}.{}", BASE64_URL_SAFE_NO_PAD.encode(shorten(author, MAX_AUTHOR_BYTES)))
}

/// Who applied `document`, if that was recorded.
pub fn author_of(document: &Document) -> Option<String> {
    let generation = Generation::of(&document.version)?;
    String::from_utf8(BASE64_URL_SAFE_NO_PAD.decode(generation.token.split_once('.')?.1).ok()?).ok()
}
