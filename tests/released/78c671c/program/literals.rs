//! The ports' structs as literals, with no `..`, so that a new field does not compile.
//! Pages, `Backlog` and `DeadLetter` are in `store`, and `Document` is in `ports`.

use std::time::Duration;

use pontoon::port::dead_letters::{EntryId, Failure};
use pontoon::port::outbox::{Fence, Payload, Position, Progress, Record};
use pontoon::port::source::{Arrival, Receipt};
use pontoon::port::state::{Item, Key};
use pontoon::port::store::{Retention, Stored, decode, encode};
use pontoon::testkit::conformance::samples;
use pontoon::{Class, Clock, Envelope, Message, Period, Reason, Timestamp};
use pontoon_core::forwarding::Room;
use pontoon_core::time::SystemClock;

const AT: Timestamp = Timestamp::from_millis(1000);

const _: Room = Room { count: 10_usize, bytes: 1024_usize };
const _: &dyn Clock = &SystemClock;

pub fn arrival(body: &'static str, sent_at: Timestamp) -> Arrival {
    let queue = "arn:aws:sqs:us-east-1:000000000000:ingress";
    Arrival {
        message: Message { source: queue.into(), envelope: Envelope::new("m1", body, sent_at) },
        receipt: Receipt { queue: queue.into(), handle: "handle".into(), receive_count: 1_u32 },
        fault: None,
    }
}

#[test]
fn a_store_can_write_a_record_and_build_it_again() {
    let payload = Payload {
        message: arrival("{}", AT).message,
        processed: None::<Envelope>,
        ordering_key: Some("key".into()),
        redrives: 0_u32,
        pinned: false,
    };
    let progress = Progress {
        attempts: 1_u32,
        deferrals: 2_u32,
        first_failed_at: Some(AT),
        not_before: Some(AT),
        last_error: Some("down".into()),
    };
    let record = Record {
        position: Position("key/1".into()),
        id: "delivery".into(),
        rank: None::<String>,
        revision: 1_u64,
        created_at: AT,
        progress: decode(&encode(&progress)).unwrap(),
        payload: Stored::Inline(decode(&encode(&payload)).unwrap()),
    };
    assert_eq!((record.payload_to_persist(), &record.progress), (Ok(&payload), &progress));
    assert_eq!(record.position, Position::new("key", "1"));
    assert_eq!(Fence { version: 1_u64, owner: "me".into() }, samples::fence(1, "me"));
}

#[test]
fn a_store_can_write_a_failure_and_read_it_back() {
    let failure = Failure {
        id: EntryId("orders:1".into()),
        token: "token".into(),
        message_id: "m1".into(),
        binding: Some("out".into()),
        pinned: true,
        processor: None::<String>,
        key: None::<String>,
        class: Class::Poison,
        reason: Reason::REJECTED,
        error: "no".into(),
        attempts: 1_u32,
        redrives: 0_u32,
        first_failed_at: AT,
        failed_at: AT,
    };
    assert_eq!(failure.id.route(), "orders");
    assert_eq!(decode(&encode(&failure)), Ok(failure));
}

#[test]
fn an_item_expires_after_its_retention() {
    let expires_at = Retention::For(Period(Duration::from_secs(1))).end(AT);
    let item = Item { value: "1".into(), token: "token".into(), expires_at };
    assert_eq!(item.expires_at, Some(Timestamp::from_millis(2000)));
    assert_eq!(Key { space: "space".into(), name: "name".into() }, Key::new("space", "name"));
}
