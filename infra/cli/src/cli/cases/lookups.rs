//! What a case's look-ups find.

use std::sync::Arc;

use parking_lot::Mutex;
use pontoon_core::expr::Json;
use pontoon_core::port::lookup::Answer;
use pontoon_core::{Fault, Reason};
use pontoon_testkit::{Asked, Lookups, Response};
use serde::Deserialize;
use serde_json::Value;

use super::expect::text;
use super::format::TroubleKind;

#[derive(Clone, Deserialize)]
#[serde(try_from = "Written")]
pub(super) struct Given {
    pub processor: String,
    key: Option<Value>,
    result: Result<Answer, Fault>,
    times: Option<usize>,
}

#[derive(Deserialize)]
struct Written {
    processor: String,
    /// By default, any.
    key: Option<Value>,
    #[serde(default, deserialize_with = "Json::present")]
    answer: Option<Json>,
    fault: Option<TroubleKind>,
    /// How many calls it serves. By default, all.
    times: Option<usize>,
}

impl TryFrom<Written> for Given {
    type Error = &'static str;

    fn try_from(Written { processor, key, answer, fault, times }: Written) -> Result<Self, Self::Error> {
        let result = match (answer, fault.map(TroubleKind::response)) {
            (Some(json), None) => Ok(Answer::Found(json.0.get().to_owned().into())),
            (None, Some(Response::Fail(fault))) => Err(fault),
            (None, Some(_)) => Err(Fault::retryable(Reason::TIMED_OUT, "the case says so")),
            _ => return Err("give either an `answer`, which is `null` if nothing is found, or a `fault`"),
        };
        Ok(Self { processor, key, result, times })
    }
}

/// A key that is JSON may be written as YAML, and a number in it need not be quoted as the message has it.
fn is_same(written: &Value, asked: &Value) -> bool {
    match (written, asked) {
        (Value::Object(ours), Value::Object(theirs)) => {
            ours.len() == theirs.len()
                && ours.iter().all(|(name, it)| theirs.get(name).is_some_and(|other| is_same(it, other)))
        }
        _ => text(written) == text(asked),
    }
}

impl Given {
    fn serves(&self, Asked { processor, key, .. }: &Asked) -> bool {
        let is_key =
            |written: &Value| text(written) == *key || serde_json::from_str(key).is_ok_and(|it| is_same(written, &it));
        self.processor == *processor && self.times != Some(0) && self.key.as_ref().is_none_or(is_key)
    }
}

/// Has `lookups` answer with the first of `given` that fits. What none fits is added to the list that this returns.
pub(super) fn arrange(lookups: &Lookups, mut given: Vec<Given>) -> Arc<Mutex<Vec<String>>> {
    let unanswered = Arc::<Mutex<Vec<String>>>::default();
    let noting = unanswered.clone();
    lookups.respond(move |asked| {
        let Some(given) = given.iter_mut().find(|given| given.serves(asked)) else {
            let (miss, mut noted) =
                (format!("`lookups` has no answer for `{}` of {}", asked.key, asked.processor), noting.lock());
            if !noted.contains(&miss) {
                noted.push(miss);
            }
            return None;
        };
        given.times = given.times.map(|times| times - 1);
        Some(given.result.clone())
    });
    unanswered
}
