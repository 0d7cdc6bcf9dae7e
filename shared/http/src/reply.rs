//! What an answer, or the lack of one, means for the message.
//!
//! A fault's detail, which is logged, quotes nothing but the status: a server may echo the body or a credential.

use std::error::Error;
use std::io;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use pontoon_core::extension::SetupError;
use pontoon_core::port::lookup::{Answer, MAX_ANSWER_BYTES, answer_too_large};
use pontoon_core::text::with_causes;
use pontoon_core::{Class, Clock, Fault, Reason, Timestamp};
use reqwest::header::RETRY_AFTER;
use reqwest::{Response, StatusCode};

use crate::redaction::Secrets;

/// The longest that SQS can hold a message in one go.
const MAX_RETRY_AFTER: Duration = Duration::from_hours(12);
/// `EMFILE`.
const TOO_MANY_OPEN_FILES: i32 = 24;
const MAX_DISCARDED_BYTES: usize = 16 * 1024;
const MAX_DISCARD_TIME: Duration = Duration::from_millis(100);
const MAX_CAPTURE_TIME: Duration = Duration::from_secs(1);

/// The options that say what an endpoint's replies mean.
pub(crate) struct Judge {
    retry_on: Vec<u16>,
    captures: bool,
    clock: Arc<dyn Clock>,
}

/// A reply whose body has not been read yet.
pub(crate) struct Reply<'a> {
    judge: &'a Judge,
    response: Response,
    secrets: Secrets,
}

impl Judge {
    pub fn new(retry_on: Vec<u16>, captures: bool, clock: Arc<dyn Clock>) -> Result<Self, SetupError> {
        match retry_on.iter().find(|status| !(300..600).contains(*status)) {
            Some(status) => Err(SetupError::invalid("retry_on", format!("{status} is not a status from 300 to 599"))),
            None => Ok(Self { retry_on, captures, clock }),
        }
    }

    /// `secrets` are those that the request carried.
    pub fn reply(&self, response: Response, secrets: Secrets) -> Reply<'_> {
        Reply { judge: self, response, secrets }
    }
}

impl Reply<'_> {
    pub fn status(&self) -> StatusCode {
        self.response.status()
    }

    fn is_listed(&self) -> bool {
        self.judge.retry_on.contains(&self.status().as_u16())
    }

    /// Whether the message is delivered.
    pub async fn settle(self) -> Result<(), Fault> {
        let (is_listed, Self { judge: Judge { clock, captures, .. }, mut response, secrets }) =
            (self.is_listed(), self);
        let mut fault = refusal(&response, "the endpoint", clock.now());
        match fault.as_mut().filter(|fault| fault.class == Class::Poison) {
            Some(fault) if is_listed => fault.class = Class::Retryable,
            Some(fault) => fault.retry_after = None,
            None => {}
        }
        // A connection is reused only once its reply has been read. A long or slow one is not worth it.
        let (captures, mut start) = (*captures && fault.is_some(), Vec::new());
        let patience = if captures { MAX_CAPTURE_TIME } else { MAX_DISCARD_TIME };
        clock.until(clock.now() + patience, read_into(&mut start, &mut response, MAX_DISCARDED_BYTES)).await;
        match fault {
            Some(fault) if captures => Err(fault.with_reply(&secrets.hide_in(&start))),
            fault => fault.map_or(Ok(()), Err),
        }
    }

    /// What a look-up has found.
    pub async fn answer(mut self) -> Result<Answer, Fault> {
        if !self.status().is_success() {
            let is_missing = matches!(self.status(), StatusCode::NOT_FOUND | StatusCode::GONE) && !self.is_listed();
            return self.settle().await.err().filter(|_| !is_missing).map_or(Ok(Answer::Missing), Err);
        }
        let mut body = Vec::new();
        read_into(&mut body, &mut self.response, MAX_ANSWER_BYTES).await?;
        if body.len() > MAX_ANSWER_BYTES { Err(answer_too_large()) } else { Ok(Answer::Found(body.into())) }
    }
}

pub(crate) fn unanswered(error: reqwest::Error) -> Fault {
    let reason = if error.is_timeout() { Reason::TIMED_OUT } else { Reason::UNAVAILABLE };
    let class = if is_out_of_sockets(&error) { Class::Deferred } else { Class::Retryable };
    Fault::new(class, reason, with_causes(&error.without_url()))
}

/// Idle connections to many hosts can use up the process's files, which is not the endpoint's doing.
fn is_out_of_sockets(error: &(dyn Error + 'static)) -> bool {
    let mut causes = std::iter::successors(Some(error), |error| (*error).source());
    causes.any(|cause| cause.downcast_ref::<io::Error>().and_then(io::Error::raw_os_error) == Some(TOO_MANY_OPEN_FILES))
}

/// Nothing for a 2xx. `whose` names the server.
pub(crate) fn refusal(response: &Response, whose: &str, now: Timestamp) -> Option<Fault> {
    let status = response.status();
    let (class, reason) = match status.as_u16() {
        200..300 => return None,
        300..400 | 401 | 403 | 404 => (Class::Retryable, Reason::MISCONFIGURED),
        408 => (Class::Retryable, Reason::TIMED_OUT),
        // Under `Idempotency-Key`, the first try is still running, and may yet fail.
        409 => (Class::Retryable, Reason::IN_PROGRESS),
        429 => (Class::Retryable, Reason::THROTTLED),
        413 => (Class::Poison, Reason::TOO_LARGE),
        400..500 => (Class::Poison, Reason::REJECTED),
        _ => (Class::Retryable, Reason::UNAVAILABLE),
    };
    let advice = if status.is_redirection() { "; redirects are not followed, so give the final URL" } else { "" };
    let mut fault = Fault::new(class, reason, format!("{whose} answered {status}{advice}"));
    fault.retry_after = response.headers().get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?, now));
    Some(fault)
}

/// Reads a number of seconds, or a date.
fn retry_after(text: &str, now: Timestamp) -> Option<Duration> {
    let wait = if !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()) {
        Duration::from_secs(text.parse().unwrap_or(u64::MAX))
    } else {
        let since_epoch = httpdate::parse_http_date(text).ok()?.duration_since(UNIX_EPOCH).ok()?;
        (Timestamp::default() + since_epoch).since(now)
    };
    Some(wait.min(MAX_RETRY_AFTER))
}

/// Reads the body until it ends, or `start` has over `max_bytes`.
pub(crate) async fn read_into(start: &mut Vec<u8>, response: &mut Response, max_bytes: usize) -> Result<(), Fault> {
    while start.len() <= max_bytes
        && let Some(chunk) = response.chunk().await.map_err(unanswered)?
    {
        start.extend_from_slice(&chunk);
    }
    Ok(())
}
