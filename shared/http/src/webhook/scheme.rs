//! How each kind of provider signs a request, and names its event.
//!
//! | Scheme | Header | Holds HMAC-SHA256 of |
//! |---|---|---|
//! | `github` | `X-Hub-Signature-256: sha256=HEX` | `BODY` |
//! | `stripe` | `Stripe-Signature: t=TIME,v1=HEX` | `TIME.BODY` |
//! | `standard_webhooks` | `webhook-signature: v1,BASE64` | `ID.TIME.BODY` |
//! | `token` | `Authorization: Bearer TOKEN` | Nothing: it is the secret itself |

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use pontoon_core::expr::{Value, members, parse_body};
use pontoon_core::port::webhook::Request;
use pontoon_core::{Period, Timestamp};
use schemars::JsonSchema;
use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::signature::{ENCODED_KEY_PREFIX, HEADERS};

/// Of an id or an event type, which become keys and subjects.
const MAX_NAME_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Scheme {
    Github,
    Stripe,
    StandardWebhooks,
    Token,
}

/// What a request offers to show where it comes from.
pub(super) struct Proof {
    /// Any one may be right. A provider sends two while it changes its secret.
    tags: Vec<Vec<u8>>,
    /// What is signed before the body.
    preamble: String,
    signed_at: Option<Timestamp>,
}

impl Proof {
    pub fn check_age(&self, now: Timestamp, tolerance: Duration) -> Result<(), String> {
        match self.signed_at {
            Some(at) if now.since(at).max(at.since(now)) > tolerance => {
                Err(format!("the signed time is more than {} from now", Period(tolerance)))
            }
            _ => Ok(()),
        }
    }
}

impl Scheme {
    pub fn signs_time(self) -> bool {
        matches!(self, Self::Stripe | Self::StandardWebhooks)
    }

    pub fn proof_in(self, request: &Request, token_header: &str) -> Result<Proof, String> {
        let header = |name: &str| request.header(name).ok_or_else(|| format!("the header `{name}` is missing"));
        let time = |seconds: &str| {
            let seconds = seconds.parse().map_err(|_| "the signed time is missing or is not a number of seconds")?;
            Ok::<_, String>(Some(Timestamp::default() + Duration::from_secs(seconds)))
        };
        Ok(match self {
            Self::Github => {
                let tag = header("x-hub-signature-256")?.strip_prefix("sha256=").and_then(|it| hex::decode(it).ok());
                Proof { tags: Vec::from_iter(tag), preamble: String::new(), signed_at: None }
            }
            Self::Stripe => {
                let items = header("stripe-signature")?.split(',').map(str::trim);
                let seconds = items.clone().find_map(|item| item.strip_prefix("t=")).unwrap_or_default();
                let tags = items.filter_map(|item| hex::decode(item.strip_prefix("v1=")?).ok()).collect();
                Proof { tags, preamble: format!("{seconds}."), signed_at: time(seconds)? }
            }
            Self::StandardWebhooks => {
                let [id, seconds, signatures] = HEADERS.map(header);
                let (id, seconds, items) = (id?, seconds?, signatures?.split_whitespace());
                let tags = items.filter_map(|item| BASE64_STANDARD.decode(item.strip_prefix("v1,")?).ok()).collect();
                Proof { tags, preamble: format!("{id}.{seconds}."), signed_at: time(seconds)? }
            }
            Self::Token => {
                let written = header(token_header)?;
                let bearer = written.split_once(' ').filter(|(word, _)| word.eq_ignore_ascii_case("bearer"));
                // Digests are compared, so that not even the token's length shows in the time taken.
                let tag = Sha256::digest(bearer.map_or(written, |(_, token)| token.trim()));
                Proof { tags: vec![tag.to_vec()], preamble: String::new(), signed_at: None }
            }
        })
    }

    /// Compares in constant time. Nothing if `secret` cannot be a key.
    pub fn accepts(self, proof: &Proof, body: &[u8], secret: &str) -> Option<bool> {
        let key = match self {
            Self::StandardWebhooks => BASE64_STANDARD.decode(secret.trim_start_matches(ENCODED_KEY_PREFIX)).ok()?,
            _ => secret.into(),
        };
        let right = match self {
            _ if key.is_empty() => return None,
            Self::Token => Sha256::digest(key),
            _ => {
                let mac = Hmac::<Sha256>::new_from_slice(&key).ok()?;
                mac.chain_update(&proof.preamble).chain_update(body).finalize().into_bytes()
            }
        };
        Some(proof.tags.iter().any(|tag| tag.ct_eq(&right[..]).into()))
    }

    /// The header that names the event, if the body does not.
    pub fn event_header(self) -> Option<&'static str> {
        (self == Self::Github).then_some("x-github-event")
    }

    pub fn event_type(self, request: &Request) -> Option<String> {
        match self {
            Self::Github => in_header(request, self.event_header()?),
            Self::Stripe | Self::StandardWebhooks => in_body(request, "type"),
            Self::Token => None,
        }
    }

    pub fn delivery_id(self, request: &Request) -> Option<String> {
        match self {
            Self::Github => in_header(request, "x-github-delivery"),
            Self::Stripe => in_body(request, "id"),
            Self::StandardWebhooks => in_header(request, HEADERS[0]),
            Self::Token => in_header(request, "idempotency-key").or_else(|| in_header(request, HEADERS[0])),
        }
    }
}

fn in_header(request: &Request, name: &str) -> Option<String> {
    request.header(name).filter(|text| text.len() <= MAX_NAME_BYTES).map(Into::into)
}

fn in_body(request: &Request, name: &str) -> Option<String> {
    let member = *members(parse_body(&request.body).ok()?)?.get(name)?;
    Value::from_json(member).scalar().filter(|text| (1..=MAX_NAME_BYTES).contains(&text.len())).map(Into::into)
}
