//! Each function is one rule, and its name says which.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::future::{BoxFuture, join_all};
use pontoon_core::digest::digest;
use pontoon_core::port::sender::Outgoing;
use pontoon_core::time::SystemClock;
use pontoon_core::{Class, Clock, Envelope, Fault, Header, Reason, Timestamp, headers};

use super::{Accepted, Contract, Refusal, StandIn, Trouble};
use crate::conformance::rules;

const TRACE: &str = "Root=1-5759e988-bd862e3fe1be46a994272793;Parent=53995c3f42cd8ad8;Sampled=1";
/// The same trace in the W3C's form.
const TRACEPARENT: &str = "00-5759e988bd862e3fe1be46a994272793-53995c3f42cd8ad8-01";
/// Only a broken sender is waited for this long.
const PATIENCE: Duration = Duration::from_secs(60);

type Rule = (&'static str, for<'a> fn(&'a Trial<'a>) -> BoxFuture<'a, ()>);

pub(super) const RULES: &[Rule] = rules![
    a_body_arrives_byte_for_byte,
    a_preview_shows_the_body_and_sends_nothing,
    the_largest_body_is_delivered_and_one_byte_more_is_poison,
    messages_sent_together_fill_their_requests,
    messages_of_mixed_sizes_arrive_once,
    only_a_refusal_that_blames_the_message_is_poison,
    each_message_of_a_partly_failed_batch_gets_its_own_result,
    a_message_that_gets_its_whole_request_refused_hurts_no_other,
    an_entry_that_the_reply_leaves_out_is_not_delivered,
    a_connection_that_breaks_is_retryable,
    a_hung_send_can_be_given_up_and_holds_back_no_other,
    the_hop_count_the_id_and_the_trace_travel,
    a_traceparent_travels,
    a_malformed_trace_header_is_left_out_and_the_message_goes,
    a_retry_looks_exactly_like_the_first_try,
    the_messages_that_a_send_in_order_counts_arrive_in_order_and_no_others,
];

pub(super) struct Trial<'a> {
    pub stand_in: &'a dyn StandIn,
    pub contract: Contract,
}

impl Trial<'_> {
    async fn send(&self, message: Outgoing) -> Result<(), Fault> {
        let sender = self.stand_in.sender();
        let clock: &dyn Clock = &SystemClock;
        clock.until(clock.now() + PATIENCE, sender.send(message)).await.expect("the send never ended")
    }

    /// Sends the orders numbered from 0 all at once, and gives the class of each fault.
    async fn send_orders(&self, count: usize) -> Vec<Option<Class>> {
        let results = join_all((0..count).map(|number| self.send(message(order(number))))).await;
        results.into_iter().map(|result| result.err().map(|fault| fault.class)).collect()
    }

    async fn deliver(&self, message: Outgoing) -> Accepted {
        let before = self.stand_in.accepted().len();
        self.send(message).await.expect("it is delivered");
        self.stand_in.accepted().into_iter().nth(before).expect("the send said `Ok`, and the destination has nothing")
    }

    async fn fail(&self, message: Outgoing) -> (Class, Reason) {
        let fault = self.send(message).await.expect_err("the send must fail");
        (fault.class, fault.reason)
    }

    fn trouble(&self, number: usize, trouble: Trouble) {
        self.stand_in.trouble(&order(number), Some(trouble));
    }
}

/// A message as the engine hands it to a sender, on its third hop.
fn message(body: String) -> Outgoing {
    let id = digest([&body]);
    let envelope = Envelope::new(format!("source-{id}"), body, Timestamp::default())
        .with_header(headers::HOPS, Header::number(3))
        .with_header(headers::DELIVERY_ID, Header::text(&id));
    Outgoing::new(id, None, envelope)
}

fn traced(header: &str) -> Outgoing {
    let mut message = message(order(1));
    message.envelope.trace_header = Some(header.into());
    message
}

/// A JSON object of exactly `bytes`, which differs for each `number`.
fn sized(number: usize, bytes: usize) -> String {
    let start = format!(r#"{{"n":{number},"pad":""#);
    format!("{start}{}\"}}", "x".repeat(bytes.saturating_sub(start.len() + 2)))
}

fn order(number: usize) -> String {
    sized(number, 32)
}

/// With three headers of the user's, where the destination has a place for them.
fn with_headers(trial: &Trial<'_>, mut message: Outgoing) -> Outgoing {
    for name in ["h0", "h1", "h2"].into_iter().filter(|_| trial.contract.carries_headers) {
        message.envelope.headers.insert(name.into(), Header::text("v"));
    }
    message
}

async fn a_body_arrives_byte_for_byte(trial: &Trial<'_>) {
    let body = "{ \"n\": 12345678901234567890.10,\r\n\t\"text\": \"é🙂 <&+%20> \\u0000\" }";
    assert_eq!(trial.deliver(message(body.into())).await.body, body);
}

async fn a_preview_shows_the_body_and_sends_nothing(trial: &Trial<'_>) {
    assert_eq!(trial.stand_in.sender().preview(&message(order(1))).expect("a preview")["body"], order(1));
    assert_eq!(trial.stand_in.requests(), [0; 0]);
}

async fn the_largest_body_is_delivered_and_one_byte_more_is_poison(trial: &Trial<'_>) {
    let limit = trial.contract.max_body_bytes;
    assert_eq!(trial.deliver(message(sized(1, limit))).await.body.len(), limit);
    assert_eq!(trial.fail(message(sized(2, limit + 1))).await, (Class::Poison, Reason::TOO_LARGE));
}

async fn messages_sent_together_fill_their_requests(trial: &Trial<'_>) {
    let batch = trial.contract.batch;
    assert_eq!(trial.send_orders(4 * batch).await, vec![None; 4 * batch]);
    assert_eq!(trial.stand_in.requests(), [batch; 4]);
}

async fn messages_of_mixed_sizes_arrive_once(trial: &Trial<'_>) {
    let limit = trial.contract.max_body_bytes;
    let bodies: BTreeSet<_> =
        (0..24).map(|n| sized(n, [40, limit / 3, limit.min(1800) / 2, limit / 9][n % 4])).collect();
    let results = join_all(bodies.iter().map(|body| trial.send(with_headers(trial, message(body.clone()))))).await;
    results.into_iter().for_each(|result| result.expect("it is delivered"));
    let mut arrived: Vec<_> = trial.stand_in.accepted().into_iter().map(|accepted| accepted.body).collect();
    arrived.sort();
    assert!(
        arrived.iter().eq(&bodies),
        "{} bodies were sent, and {} arrived or some differ",
        bodies.len(),
        arrived.len()
    );
}

async fn only_a_refusal_that_blames_the_message_is_poison(trial: &Trial<'_>) {
    for (refusal, class, reason) in [
        (Refusal::Throttled, Class::Retryable, Reason::THROTTLED),
        (Refusal::Outage, Class::Retryable, Reason::UNAVAILABLE),
        (Refusal::Denied, Class::Retryable, Reason::MISCONFIGURED),
        (Refusal::Missing, Class::Retryable, Reason::MISCONFIGURED),
        (Refusal::BadMessage, Class::Poison, Reason::REJECTED),
        (Refusal::Unheard, Class::Retryable, Reason::UNAVAILABLE),
    ] {
        if trial.contract.stores_requests_whole && refusal == Refusal::BadMessage {
            continue;
        }
        trial.trouble(1, Trouble::Refuse(refusal));
        assert_eq!(trial.fail(message(order(1))).await, (class, reason), "for {refusal:?}");
    }
}

async fn each_message_of_a_partly_failed_batch_gets_its_own_result(trial: &Trial<'_>) {
    if trial.contract.stores_requests_whole {
        return;
    }
    trial.trouble(1, Trouble::RefuseEntry(Refusal::Throttled));
    trial.trouble(2, Trouble::RefuseEntry(Refusal::BadMessage));
    trial.trouble(4, Trouble::RefuseEntry(Refusal::Outage));
    let (retryable, poison) = (Some(Class::Retryable), Some(Class::Poison));
    assert_eq!(trial.send_orders(6).await, [None, retryable, poison, None, retryable, None]);
    assert_eq!(trial.stand_in.accepted().len(), 3);
}

async fn a_message_that_gets_its_whole_request_refused_hurts_no_other(trial: &Trial<'_>) {
    trial.trouble(3, Trouble::Refuse(Refusal::BadMessage));
    if trial.contract.stores_requests_whole {
        return assert_eq!(trial.send_orders(5).await, [Some(Class::Retryable); 5], "none may be blamed");
    }
    assert_eq!(trial.send_orders(5).await, [None, None, None, Some(Class::Poison), None]);
    assert_eq!(trial.stand_in.accepted().len(), 4);
}

async fn an_entry_that_the_reply_leaves_out_is_not_delivered(trial: &Trial<'_>) {
    if trial.contract.batch > 1 && !trial.contract.stores_requests_whole {
        trial.trouble(0, Trouble::LeaveOut);
        assert_eq!(trial.send_orders(3).await[0], Some(Class::Retryable));
    }
}

async fn a_connection_that_breaks_is_retryable(trial: &Trial<'_>) {
    trial.trouble(1, Trouble::Disconnect);
    assert_eq!(trial.fail(message(order(1))).await, (Class::Retryable, Reason::UNAVAILABLE));
}

async fn a_hung_send_can_be_given_up_and_holds_back_no_other(trial: &Trial<'_>) {
    trial.trouble(1, Trouble::Hang);
    let meanwhile = async {
        while trial.stand_in.requests().is_empty() {
            SystemClock.sleep(Duration::from_millis(10)).await;
        }
        trial.deliver(message(order(2))).await
    };
    tokio::select! {
        result = trial.send(message(order(1))) => panic!("an unanswered send ended in {result:?}"),
        accepted = meanwhile => assert_eq!(accepted.body, order(2)),
    }
    trial.stand_in.trouble(&order(1), None);
    assert_eq!(trial.deliver(message(order(1))).await.body, order(1));
}

async fn the_hop_count_the_id_and_the_trace_travel(trial: &Trial<'_>) {
    if trial.contract.carries_headers {
        let sent = traced(TRACE);
        let Accepted { hops, delivery_id, trace_header, .. } = trial.deliver(sent.clone()).await;
        assert_eq!([hops, delivery_id, trace_header], ["3", &sent.id, TRACE].map(|text| Some(text.to_owned())));
    }
}

/// A destination that has a place only for X-Ray's header may get it in that form.
async fn a_traceparent_travels(trial: &Trial<'_>) {
    if trial.contract.carries_headers {
        let mut sent = message(order(1));
        sent.envelope.headers.insert("traceparent".into(), Header::text(TRACEPARENT));
        let Accepted { traceparent, trace_header, .. } = trial.deliver(sent).await;
        let has_travelled = traceparent.as_deref() == Some(TRACEPARENT) || trace_header.as_deref() == Some(TRACE);
        assert!(has_travelled, "it arrived as {traceparent:?} and {trace_header:?}");
    }
}

async fn a_malformed_trace_header_is_left_out_and_the_message_goes(trial: &Trial<'_>) {
    assert_eq!(trial.deliver(traced("Root=1-a\r\nx: y")).await.trace_header, None);
}

async fn a_retry_looks_exactly_like_the_first_try(trial: &Trial<'_>) {
    let sent = with_headers(trial, message(order(1)));
    let first = trial.deliver(sent.clone()).await;
    trial.stand_in.advance(Duration::from_secs(60));
    assert_eq!(trial.deliver(sent).await, first);
}

async fn the_messages_that_a_send_in_order_counts_arrive_in_order_and_no_others(trial: &Trial<'_>) {
    let (sender, too_large) = (trial.stand_in.sender(), sized(3, trial.contract.max_body_bytes + 1));
    let bodies = [order(2), order(0), order(1), too_large, order(4)];
    let [first, behind @ ..] = &bodies.clone().map(message);
    let taken = sender.send_in_order(first, &behind.each_ref()).await.expect("the first is delivered");
    assert_eq!(taken, if sender.batches_in_order() { 2 } else { 0 });
    assert!(trial.stand_in.accepted().iter().map(|accepted| &accepted.body).eq(&bodies[..=taken]));
}
