//! An API on loopback that gives out OAuth2 tokens, and takes only requests that have a live one.
//!
//! `POST /token` takes the client [`CLIENT_ID`]. `GET /customers/ID` knows every id but `0`. Any other request is
//! accepted.

#![allow(clippy::disallowed_methods, reason = "it times real processes")]

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::http::{HeaderMap, StatusCode, Uri};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::{Mutex, MutexGuard};
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use reqwest::Url;
use serde_json::{Value, json};

use crate::http::listen;

pub const CLIENT_ID: &str = "pontoon";
/// It has characters that a form must encode.
pub const CLIENT_SECRET: &str = "s3cr3t+of/the:client";
/// What every token begins with.
pub const TOKEN_START: &str = "token/of+the-partner";

#[derive(Clone, Debug)]
pub struct Request {
    pub target: String,
    pub headers: HeaderMap,
    pub body: String,
    pub at: Instant,
    pub status: u16,
}

#[derive(Default)]
pub struct Books {
    /// The form of each request for a token.
    pub token_requests: Vec<BTreeMap<String, String>>,
    pub token_delay: Duration,
    /// Left out of the reply if it is `null`.
    pub expires_in: Value,
    pub token_refusal: Option<u16>,
    pub live_tokens: Vec<String>,
    /// The answer to every request that is not about a token or a customer. Its body echoes the request.
    pub refusal: Option<u16>,
    /// All but those for a token.
    pub requests: Vec<Request>,
}

pub struct Partner {
    pub url: String,
    books: Arc<Mutex<Books>>,
}

impl Books {
    fn token(&mut self, authorization: &str, body: &str) -> (u16, Value) {
        let form = Url::parse(&format!("http://127.0.0.1/?{body}")).expect("a form");
        let form: BTreeMap<_, _> = form.query_pairs().into_owned().collect();
        let in_header = format!("Basic {}", BASE64_STANDARD.encode(format!("{CLIENT_ID}:s3cr3t%2Bof%2Fthe%3Aclient")));
        let is_known = authorization == in_header || form.get("client_secret").is_some_and(|it| it == CLIENT_SECRET);
        self.token_requests.push(form);
        if let Some(status) = self.token_refusal.or((!is_known).then_some(401)) {
            return (status, json!({ "error": "invalid_client", "error_description": CLIENT_SECRET }));
        }
        let token = format!("{TOKEN_START}-{}", self.token_requests.len());
        self.live_tokens.push(token.clone());
        (200, json!({ "access_token": token, "token_type": "Bearer", "expires_in": self.expires_in }))
    }

    fn answer(&self, authorization: &str, path: &str, body: &str) -> (u16, Value) {
        let echo = json!({ "error": "total must be positive", "authorization": authorization, "body": body });
        match path.strip_prefix("/customers/") {
            _ if !self.live_tokens.iter().any(|token| authorization == format!("Bearer {token}")) => (401, echo),
            Some("0") => (404, echo),
            Some(id) => (200, json!({ "id": id, "name": format!("Customer {id}"), "tier": "gold" })),
            None => (self.refusal.unwrap_or(200), echo),
        }
    }
}

impl Partner {
    pub async fn start() -> Self {
        let books = Arc::<Mutex<Books>>::default();
        let shared = books.clone();
        let serve = move |uri: Uri, headers: HeaderMap, body: String| async move {
            let authorization = headers.get("authorization").map_or("", |it| it.to_str().expect("text")).to_owned();
            let (status, reply) = if uri.path() == "/token" {
                let delay = shared.lock().token_delay;
                SystemClock.sleep(delay).await;
                shared.lock().token(&authorization, &body)
            } else {
                let mut books = shared.lock();
                let (status, reply) = books.answer(&authorization, uri.path(), &body);
                books.requests.push(Request { target: uri.to_string(), headers, body, at: Instant::now(), status });
                (status, reply)
            };
            // Some servers escape each slash, so that an echoed token is no longer the same text.
            (StatusCode::from_u16(status).expect("a status"), reply.to_string().replace('/', "\\/"))
        };
        Self { url: listen(axum::Router::new().fallback(serve)).await, books }
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock()
    }

    /// The status that each request got.
    pub fn statuses(&self) -> Vec<u16> {
        self.books().requests.iter().map(|request| request.status).collect()
    }
}
