//! What stands behind every sender: it keeps what was sent, and answers as the test says.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::port::sender::{Outgoing, Sender};
use pontoon_core::{Clock, Fault, Timestamp};
use serde_json::Value;

/// How a destination answers one send.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Response {
    Accept,
    /// Accept it after this long, unless the bridge has given up by then.
    AcceptAfter(Duration),
    Fail(Fault),
    /// Accept it, but report this fault, as when the reply is lost.
    LoseReply(Fault),
    /// Never answer.
    Hang,
}

/// One send that reached a destination.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// The sender's id.
    pub sender: String,
    pub outgoing: Outgoing,
    /// What the sender would have put on the wire.
    pub request: Value,
    pub at: Timestamp,
}

impl Attempt {
    /// The body as text.
    pub fn body(&self) -> String {
        String::from_utf8_lossy(&self.outgoing.envelope.body).into_owned()
    }
}

type Rule = Box<dyn FnMut(&Attempt) -> Option<Response> + Send>;

/// Every destination of a [`TestBridge`](crate::TestBridge). Nothing leaves the process.
#[derive(Clone)]
pub struct Destinations {
    clock: Arc<dyn Clock>,
    log: Arc<Mutex<Log>>,
}

#[derive(Default)]
struct Log {
    rules: Vec<Rule>,
    attempts: Vec<Attempt>,
    accepted: Vec<Attempt>,
}

impl Destinations {
    /// For a bridge that is put together by hand, with [`Self::intercept`].
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, log: Arc::default() }
    }

    /// Adds a rule. The first that gives a response decides, and with none the send is accepted.
    pub fn respond(&self, rule: impl FnMut(&Attempt) -> Option<Response> + Send + 'static) {
        self.log.lock().rules.push(Box::new(rule));
    }

    /// Gives `response` to the next `times` sends of `sender`.
    pub fn respond_next(&self, sender: &str, mut times: usize, response: Response) {
        let sender = sender.to_owned();
        self.respond(move |attempt| {
            times = times.checked_sub(1).filter(|_| attempt.sender == sender)?;
            Some(response.clone())
        });
    }

    /// Gives `response` to every send of `sender`, until [`Self::recover`].
    pub fn respond_always(&self, sender: &str, response: Response) {
        self.respond_next(sender, usize::MAX, response);
    }

    /// Removes every rule.
    pub fn recover(&self) {
        self.log.lock().rules.clear();
    }

    /// Every send so far, whatever its answer.
    pub fn attempts(&self) -> Vec<Attempt> {
        self.log.lock().attempts.clone()
    }

    /// The sends that were accepted, in that order, repeats included.
    pub fn accepted(&self) -> Vec<Attempt> {
        self.log.lock().accepted.clone()
    }

    /// What stands in for `sender`, whose id is `id`. It is only asked for previews.
    pub fn intercept(&self, id: &str, sender: Arc<dyn Sender>) -> Arc<dyn Sender> {
        Arc::new(Intercepted { id: id.into(), sender, destinations: self.clone() })
    }
}

struct Intercepted {
    id: String,
    sender: Arc<dyn Sender>,
    destinations: Destinations,
}

#[async_trait]
impl Sender for Intercepted {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        let Destinations { clock, log } = &self.destinations;
        let attempt = Attempt { sender: self.id.clone(), request: self.preview(&outgoing)?, outgoing, at: clock.now() };
        let response = {
            let mut log = log.lock();
            log.attempts.push(attempt.clone());
            log.rules.iter_mut().find_map(|rule| rule(&attempt))
        };
        let answer = match response.unwrap_or(Response::Accept) {
            Response::Accept => Ok(()),
            Response::AcceptAfter(delay) => {
                clock.sleep(delay).await;
                Ok(())
            }
            Response::LoseReply(fault) => Err(fault),
            Response::Fail(fault) => return Err(fault),
            Response::Hang => return std::future::pending().await,
        };
        log.lock().accepted.push(attempt);
        answer
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        self.sender.preview(outgoing)
    }
}
