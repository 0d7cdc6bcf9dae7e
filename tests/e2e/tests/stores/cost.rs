//! What a record costs from persist to completion, counted from the real engine's requests.

use pontoon_core::Envelope;
use pontoon_engine::Fate;

use crate::account::Account;
use crate::clock::START;
use crate::rig::Rig;
use crate::units::bill;

/// The smaller of the two backlogs that are compared.
const BACKLOG_VARIABLE: &str = "PONTOON_COST_BACKLOG";
const DEFAULT_BACKLOG: usize = 100;
const BODY_BYTES: usize = 256;
const MAX_WRITE_UNITS: f64 = 3.5;

const ROUTES: &str = "
receivers:
  - { id: standard, transport: sqs, options: { queue_name: orders } }
  - { id: fifo, transport: sqs, options: { queue_name: orders.fifo } }
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
routes:
  - { id: unordered, receiver_id: standard, delivery_mode: shared_outbox, bindings: [out] }
  - { id: ordered, receiver_id: fifo, delivery_mode: shared_outbox, bindings: [out] }
";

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

    /// Persists a backlog and then drains it. The same `series` gives the same message ids.
    async fn cycle(&self, series: char, backlog: usize) -> Cost {
        let (history, calls_before) = (self.rig.sent("out").len(), self.account.proxy.calls.lock().len());
        let envelopes = (0..backlog).map(|index| {
            let mut envelope = Envelope::new(format!("{series}{index:035}"), "x".repeat(BODY_BYTES), START);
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
    let small_backlog = small.cycle('a', backlog).await;
    let large_backlog = large.cycle('a', backlog * 10).await;
    let small_history = small.cycle('b', backlog).await;
    let large_history = large.cycle('b', backlog).await;

    assert!((3.0..=MAX_WRITE_UNITS).contains(&large_backlog.writes));
    assert!(large_backlog.reads <= small_backlog.reads, "a larger backlog costs more reads a record");
    assert!(large_history.reads <= small_history.reads, "a longer history costs more reads a record");
}

#[tokio::test]
async fn a_record_costs_three_writes_and_no_more_reads_in_ten_times_the_backlog_or_history() {
    check_cost(None).await;
}

#[tokio::test]
async fn order_does_not_raise_that_cost() {
    check_cost(Some(10)).await;
}
