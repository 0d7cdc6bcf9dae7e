//! The request's URL. The config chooses the host; a message only fills in parts of the path and
//! the query, and its values stay text there.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use pontoon_core::expr::{Address, Template};
use pontoon_core::{Fault, Reason};
use url::{Position, Url};

const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// The usual limit of servers and proxies.
const MAX_ADDRESS_BYTES: usize = 8 * 1024;

/// What an address adds to the sender's `url`, escaped and checked.
#[derive(Default)]
pub(crate) struct Suffix {
    path: String,
    query: Option<String>,
}

impl fmt::Display for Suffix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.query.iter().try_for_each(|query| write!(f, "?{query}"))
    }
}

impl Suffix {
    pub(crate) fn of(address: Option<&Address>) -> Result<Self, Fault> {
        let Some(address) = address else { return Ok(Self::default()) };
        Self::read(&address.escaped(|value| utf8_percent_encode(value, ALL_BUT_UNRESERVED).to_string()))
            .map_err(|flaw| Fault::poison(Reason::INVALID_ADDRESS, format!("the address {flaw}")))
    }

    pub(crate) fn check_template(template: &Template) -> Result<(), String> {
        Self::read(&template.with_placeholder("x")).map(drop).map_err(|flaw| format!("an `http` address {flaw}"))
    }

    fn read(text: &str) -> Result<Self, &'static str> {
        let (path, query) = text.split_once('?').map_or((text, None), |(path, query)| (path, Some(query)));
        let is_escape =
            |rest: &str| rest.as_bytes().get(..2).is_some_and(|pair| pair.iter().all(u8::is_ascii_hexdigit));
        if path.contains("://") {
            return Err("is a path after the sender's `url`, and cannot name a host");
        }
        if text.contains(['#', '\\']) || text.contains(char::is_control) || !text.split('%').skip(1).all(is_escape) {
            return Err("cannot hold `#`, `\\`, a control character or a stray `%`");
        }
        // Decoded first, since parsers take `%2e` for a dot and some servers take `%5c` for a slash.
        if percent_decode_str(path).decode_utf8_lossy().split(['/', '\\']).any(|level| matches!(level, "." | "..")) {
            return Err("cannot have a level that is `.` or `..`");
        }
        if text.len() > MAX_ADDRESS_BYTES {
            return Err("cannot be longer than 8192 bytes");
        }
        Ok(Self { path: path.trim_start_matches('/').into(), query: query.map(Into::into) })
    }

    pub(crate) fn after(&self, mut url: Url) -> Url {
        if !self.path.is_empty() {
            url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), self.path));
        }
        if let Some(query) = &self.query {
            url.set_query(Some(&url.query().map_or_else(|| query.clone(), |own| format!("{own}&{query}"))));
        }
        url
    }

    /// The whole URL for people to read, without the query, where tokens often are.
    pub(crate) fn shown_after(&self, url: &Url) -> String {
        self.after(url.clone())[..Position::AfterPath].to_owned()
    }

    pub(crate) fn shown_after_secret(&self, secret: &str) -> String {
        if self.path.is_empty() { secret.to_owned() } else { format!("{secret}/{}", self.path) }
    }
}
