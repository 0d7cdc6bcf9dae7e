//! What a record costs from persist to completion, counted from the real engine's requests.

use std::time::Duration;

use pontoon_core::{Envelope, Fault, Message, Reason};
use pontoon_e2e::orders::{order, uuid};
use pontoon_engine::Fate;
use pontoon_testkit::Response;
use pontoon_testkit::conformance::samples::{failure, message};

use crate::account::Account;
use crate::clock::START;
use crate::rig::Rig;
use crate::units::bill;

/// The smaller of the two backlogs that are compared.
const BACKLOG_VARIABLE: &str = "PONTOON_COST_BACKLOG";
const DEFAULT_BACKLOG: usize = 100;
const MAX_WRITE_UNITS: f64 = 3.3;
/// Orders differ in size, so two backlogs can differ by a unit for each page.
const NOISE: f64 = 0.04;

const ROUTES: &str = "
receivers:
  - { id: standard, transport: sqs, options: { queue_name: orders } }
  - { id: fifo, transport: sqs, options: { queue_name: orders.fifo } }
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
processors: [{ id: reshape, type: jq, options: { program: '{ id, name: .user.name, items }' } }]
routes:
  - { id: unordered, receiver_id: standard, delivery_mode: shared_outbox, processors: [reshape], bindings: [out] }
  - { id: ordered, receiver_id: fifo, delivery_mode: shared_outbox, processors: [reshape], bindings: [out] }
";

fn envelope(nth: usize, kilobytes: usize) -> Envelope {
    Envelope::new(uuid(&mut fastrand::Rng::with_seed(!nth as u64)), order(nth, kilobytes).to_string(), START)
}

/// Units for each record.
struct Cost {
    writes: f64,
    reads: f64,
}

struct Bench {
    account: Account,
    rig: Rig,
    /// How many FIFO groups the messages are spread over. With none they come from a standard queue.
    groups: Option<usize>,
}

impl Bench {
    async fn new(groups: Option<usize>) -> Self {
        let account = Account::new().await;
        let rig = Rig::new(account.backend(), &account.clock, Some(ROUTES), 0);
        rig.bridge.config(rig.deadline()).await.unwrap();
        Self { account, rig, groups }
    }

    /// The write units of `work`.
    async fn writes_of(&self, work: impl Future) -> usize {
        let calls_before = self.account.proxy.calls.lock().len();
        work.await;
        bill(&self.account.proxy.calls.lock(), calls_before).writes
    }

    /// Persists a backlog and then drains it.
    async fn cycle(&self, backlog: usize) -> Cost {
        let (history, calls_before) = (self.rig.sent("out").len(), self.account.proxy.calls.lock().len());
        let envelopes = (0..backlog).map(|index| {
            let mut envelope = envelope(history + index, 1);
            envelope.group_id = self.groups.map(|groups| format!("group-{}", index % groups));
            envelope
        });
        let settlements = self.rig.ingest(self.groups.map_or("orders", |_| "orders.fifo"), envelopes).await;
        assert!(settlements.iter().all(|settlement| settlement.fate == Fate::Stored), "{settlements:?}");
        assert_eq!(self.rig.drain().await.fault, None);
        assert_eq!(self.rig.sent("out").len(), history + backlog);

        let units = bill(&self.account.proxy.calls.lock(), calls_before);
        let [writes, reads, requests] =
            [units.writes, units.reads, units.requests].map(|it| it as f64 / backlog as f64);
        println!(
            "groups {:?}, backlog {backlog}, history {history}: \
             {writes:.3} write units, {reads:.3} read units and {requests:.3} requests a record",
            self.groups
        );
        Cost { writes, reads }
    }
}

async fn check_cost(groups: Option<usize>) {
    let backlog = std::env::var(BACKLOG_VARIABLE).map_or(DEFAULT_BACKLOG, |number| number.parse().unwrap());
    let (small, large) = (Bench::new(groups).await, Bench::new(groups).await);
    let small_backlog = small.cycle(backlog).await;
    let large_backlog = large.cycle(backlog * 10).await;
    let small_history = small.cycle(backlog).await;
    let large_history = large.cycle(backlog).await;

    assert!((3.0..=MAX_WRITE_UNITS).contains(&large_backlog.writes));
    assert!(large_backlog.reads <= small_backlog.reads + NOISE, "a larger backlog costs more reads a record");
    assert!(large_history.reads <= small_history.reads + NOISE, "a longer history costs more reads a record");
}

#[tokio::test]
async fn a_transformed_order_costs_three_writes_and_no_more_reads_in_ten_times_the_backlog_or_history() {
    check_cost(None).await;
}

#[tokio::test]
async fn order_does_not_raise_that_cost() {
    check_cost(Some(10)).await;
}

#[tokio::test]
async fn a_failed_try_costs_the_same_whatever_the_payload() {
    let mut costs = Vec::new();
    for kilobytes in [1, 100] {
        let bench = Bench::new(None).await;
        bench.rig.destinations.respond_always("out", Response::Fail(Fault::retryable(Reason::UNAVAILABLE, "down")));
        bench.rig.ingest("orders", [envelope(0, kilobytes)]).await;
        bench.rig.drain().await;
        bench.rig.clock.advance(Duration::from_secs(60));
        costs.push(bench.writes_of(bench.rig.drain()).await);
        let id = envelope(0, kilobytes).id;
        assert_eq!(bench.rig.bridge.trace(&id).await.unwrap()[0].attempts, 2);
    }
    assert_eq!(costs[0], costs[1]);
}

#[tokio::test]
async fn a_dead_letter_is_billed_as_it_is_packed() {
    for (kilobytes, at_most) in [(1, 1), (10, 4), (100, 33)] {
        let (bench, envelope) = (Bench::new(None).await, envelope(0, kilobytes));
        let (letters, message) = (bench.account.dead_letters(), message(&envelope.id, envelope.body.clone()));
        letters.put(&failure("r", &message, "first", START), &message).await.unwrap();
        let other = Message { envelope: self::envelope(1, kilobytes), ..message };
        let units = bench.writes_of(letters.put(&failure("r", &other, "second", START), &other)).await;
        println!("a dead letter of {} bytes: {units} write units", other.envelope.body.len());
        assert!((1..=at_most).contains(&units), "{units} for {kilobytes} KB");
    }
}
