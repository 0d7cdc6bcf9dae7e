//! What an answer, or the lack of one, means for the message.
//!
//! A fault quotes nothing but the status: a server may echo the body or a credential.

use std::error::Error;
use std::io;
use std::time::{Duration, UNIX_EPOCH};

use pontoon_core::text::with_causes;
use pontoon_core::{Class, Clock, Fault, Reason, Timestamp};
use reqwest::Response;
use reqwest::header::RETRY_AFTER;

/// The longest that SQS can hold a message in one go.
const MAX_RETRY_AFTER: Duration = Duration::from_hours(12);
/// `EMFILE`.
const TOO_MANY_OPEN_FILES: i32 = 24;
const MAX_DISCARDED_BYTES: usize = 16 * 1024;
const MAX_DISCARD_TIME: Duration = Duration::from_millis(100);

pub(crate) async fn settle(response: Response, clock: &dyn Clock) -> Result<(), Fault> {
    let verdict = judge(&response, clock.now());
    clock.until(clock.now() + MAX_DISCARD_TIME, discard(response)).await;
    verdict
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

fn judge(response: &Response, now: Timestamp) -> Result<(), Fault> {
    let status = response.status();
    let (class, reason) = match status.as_u16() {
        200..300 => return Ok(()),
        300..400 | 401 | 403 | 404 => (Class::Retryable, Reason::MISCONFIGURED),
        408 => (Class::Retryable, Reason::TIMED_OUT),
        // Under `Idempotency-Key`, the first try is still running, and may yet fail.
        409 => (Class::Retryable, Reason::IN_PROGRESS),
        429 => (Class::Retryable, Reason::THROTTLED),
        413 => (Class::Poison, Reason::TOO_LARGE),
        400..500 => (Class::Poison, Reason::REJECTED),
        _ => (Class::Retryable, Reason::UNAVAILABLE),
    };
    let advice =
        if status.is_redirection() { "; redirects are not followed, so put the final address in `url`" } else { "" };
    let mut fault = Fault::new(class, reason, format!("the endpoint answered {status}{advice}"));
    if class == Class::Retryable {
        fault.retry_after =
            response.headers().get(RETRY_AFTER).and_then(|value| retry_after(value.to_str().ok()?, now));
    }
    Err(fault)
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

/// A connection is reused only once its reply has been read. A long or slow one is not worth it.
async fn discard(mut response: Response) {
    let mut bytes = 0;
    while bytes < MAX_DISCARDED_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        bytes += chunk.len();
    }
}
