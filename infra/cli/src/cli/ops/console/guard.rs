//! Who may use the console. Any web page that the operator has open can send requests to loopback, and so can any other
//! user of the machine.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{self, HeaderName};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use pontoon_core::digest::digest;

use crate::cli::exit::{Failure, Result};

/// The page loads nothing from elsewhere, cannot be framed, and cannot turn text into markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
const HEADERS: [(HeaderName, &str); 4] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::CACHE_CONTROL, "no-store"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

pub(super) struct Guard {
    port: u16,
    /// The first level of every path. A cookie would also go to every other port of the machine.
    token: String,
}

impl Guard {
    pub fn new(port: u16) -> Result<Self> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret).map_err(Failure::unavailable)?;
        Ok(Self { port, token: digest([secret]) })
    }

    pub fn folder(&self) -> String {
        format!("/{}/", self.token)
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}{}", self.port, self.folder())
    }

    fn objection(&self, request: &Request) -> Option<&'static str> {
        let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let (host, token) = (text(header::HOST).unwrap_or_default(), request.uri().path().split('/').nth(1));
        // A page whose name has been pointed at loopback sends its own name here.
        if !["127.0.0.1", "localhost"].iter().any(|name| host == format!("{name}:{}", self.port)) {
            Some("The console answers only at 127.0.0.1 and localhost, on its own port.")
        } else if text(header::ORIGIN).is_some_and(|origin| origin != format!("http://{host}")) {
            Some("The console answers only its own page.")
        // Digests are compared, so that the time this takes says nothing of the token.
        } else if digest(token) != digest([&self.token]) {
            Some("Open the whole URL that `pontoon console` printed. It is new each time.")
        } else {
            None
        }
    }
}

pub(super) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.objection(&request) {
        Some(objection) => (StatusCode::FORBIDDEN, objection).into_response(),
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
