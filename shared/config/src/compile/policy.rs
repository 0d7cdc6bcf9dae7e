//! A route's `policy`.

use pontoon_core::route::{Backoff, DeliveryMode, Policy};

use crate::keys;
use crate::read::{Cursor, Table};

pub(super) fn read(keys: &Table<'_>, mode: Option<DeliveryMode>) -> Policy {
    // GoBridge asks for this on a source that several copies share, as every queue here is.
    keys.optional::<bool>("allow_unfenced");
    if let Some(ack_after) = keys.get("ack_after") {
        check_ack_after(ack_after, mode);
    }
    let default = Policy::default();
    let count = |key| keys.get(key).and_then(|count| count.at_least(1_u32));
    let amount = |key| keys.get(key).and_then(|amount| amount.at_least(1_usize));
    Policy {
        max_in_flight: amount("max_in_flight").unwrap_or(default.max_in_flight),
        max_replay_attempts: count("max_replay_attempts").unwrap_or(default.max_replay_attempts),
        replay_budget: keys.get("replay_budget").and_then(Cursor::duration).unwrap_or(default.replay_budget),
        send_timeout: keys.get("send_timeout").and_then(Cursor::positive_duration).unwrap_or(default.send_timeout),
        backoff: keys.get("backoff").and_then(backoff).unwrap_or(default.backoff),
        on_permanent_failure: keys.optional("on_permanent_failure").unwrap_or(default.on_permanent_failure),
        message_ttl: keys.get("message_ttl").and_then(Cursor::positive_duration),
        on_expired: keys.optional("on_expired").unwrap_or(default.on_expired),
        on_filtered: keys.optional("on_filtered").unwrap_or(default.on_filtered),
        max_outbox_depth: amount("max_outbox_depth"),
        max_hops: count("max_hops").unwrap_or(default.max_hops),
    }
}

/// The delivery mode decides when the source is acknowledged, so GoBridge's key can only agree.
fn check_ack_after(at: &Cursor<'_>, mode: Option<DeliveryMode>) {
    match (at.one_of("value", keys::Policy::ACK_AFTER), mode) {
        (Some("outbox_persist"), Some(DeliveryMode::DirectHold)) => {
            at.fault("`outbox_persist` needs `delivery_mode: shared_outbox`");
        }
        (Some("target_accept"), Some(DeliveryMode::SharedOutbox)) => {
            at.warn("`shared_outbox` acknowledges once a message is stored; `direct_hold` waits for the target");
        }
        _ => {}
    }
}

fn backoff(at: &Cursor<'_>) -> Option<Backoff> {
    let (keys, default) = (at.table(keys::of::<keys::Backoff>())?, Backoff::default());
    let interval = |key| keys.get(key).and_then(Cursor::duration);
    // A default gives way to the interval that is written.
    let (initial_interval, max_interval) = match (interval("initial_interval"), interval("max_interval")) {
        (Some(initial), max) => (initial, max.unwrap_or(default.max_interval.max(initial))),
        (None, Some(max)) => (default.initial_interval.min(max), max),
        (None, None) => (default.initial_interval, default.max_interval),
    };
    if initial_interval > max_interval {
        keys.or_null("max_interval").fault("must be at least `initial_interval`");
    }
    Some(Backoff {
        initial_interval,
        max_interval,
        multiplier: keys.get("multiplier").and_then(|factor| factor.at_least(1.0)).unwrap_or(default.multiplier),
        jitter: keys.get("jitter").and_then(|share| share.within(0.0..=1.0)).unwrap_or(default.jitter),
    })
}
