//! What stands behind every `lookup`: it keeps what was asked, and answers as the test says.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use pontoon_core::port::lookup::{Answer, Answers};
use pontoon_core::{Fault, Reason};

/// One call that a look-up would have made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Asked {
    /// The processor's id.
    pub processor: String,
    /// An `http` look-up's address, a function's event, or a table's key as JSON.
    pub key: String,
}

type Rule = Box<dyn FnMut(&Asked) -> Option<Result<Answer, Fault>> + Send>;

/// Every look-up of a [`TestBridge`](crate::TestBridge). Nothing leaves the process.
#[derive(Clone, Default)]
pub struct Lookups(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    rules: Vec<Rule>,
    asked: Vec<Asked>,
}

impl Lookups {
    /// Adds a rule. The first that gives a result decides, and with none the message is deferred.
    pub fn respond(&self, rule: impl FnMut(&Asked) -> Option<Result<Answer, Fault>> + Send + 'static) {
        self.0.lock().rules.push(Box::new(rule));
    }

    /// Has `processor` find `json` for `key`. With `null`, it finds nothing.
    pub fn give(&self, processor: &str, key: &str, json: &str) {
        let (asked, json) = (Asked { processor: processor.into(), key: key.into() }, json.to_owned());
        self.respond(move |other| (*other == asked).then(|| Ok(Answer::Found(json.clone().into()))));
    }

    /// Every call so far. An answer from the cache makes none.
    pub fn asked(&self) -> Vec<Asked> {
        self.0.lock().asked.clone()
    }
}

#[async_trait]
impl Answers for Lookups {
    async fn answer(&self, processor: &str, key: &str) -> Result<Answer, Fault> {
        // A real call takes a moment, in which other messages come to share it.
        tokio::task::yield_now().await;
        let (log, asked) = (&mut *self.0.lock(), Asked { processor: processor.into(), key: key.into() });
        let result = log.rules.iter_mut().find_map(|rule| rule(&asked));
        log.asked.push(asked);
        result.unwrap_or_else(|| Err(Fault::deferred(Reason::MISCONFIGURED, format!("no answer is given for `{key}`"))))
    }
}
