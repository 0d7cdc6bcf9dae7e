//! The promises that work gets done in good time. They are judged where no random fault gives an excuse.

use std::time::Duration;

use crate::audit::require;
use crate::ledger::{Accepted, Breach, Fact, Ledger, Promise};
use crate::routes::{LIMITED_SENDERS, SEND_TIMEOUT};
use crate::scenario::{Scenario, Weather};

pub(crate) const RECEIVES: &str = "receives";
const MIN_SHARE_OF_LIMIT: f64 = 0.9;
/// A drainer with a minute's timeout sends for 54 s, and the next is scheduled up to 61 s after it.
const DRAINER_DUTY: f64 = 54.0 / 61.0;
const MAX_RECEIVES_PER_MESSAGE: u64 = 3;
const MAX_HEALTHY_WAIT: Duration = SEND_TIMEOUT.saturating_mul(2);

/// Whether the message goes to the scenario's sick address when `sender` sends it.
pub(crate) fn is_sick(scenario: &Scenario, sender: &str, fact: &Fact) -> bool {
    matches!(scenario.weather, Weather::SickAddress { .. }) && LIMITED_SENDERS.contains(&sender) && fact.tenant() == 0
}

pub(crate) fn check(ledger: &mut Ledger, scenario: &Scenario, uses_outbox: bool) -> Result<(), Breach> {
    match scenario.weather {
        Weather::Storm | Weather::Calm => Ok(()),
        Weather::Backlog => {
            ledger.count("backlogs behind a limit");
            check_receives(ledger, scenario).and(check_share(ledger, scenario, uses_outbox))
        }
        Weather::SickAddress { .. } => {
            ledger.count("addresses sick for minutes");
            check_healthy_keys(ledger, scenario)
        }
    }
}

/// A FIFO queue hands a group's followers out with its head, however long they still have to wait.
fn check_receives(ledger: &Ledger, scenario: &Scenario) -> Result<(), Breach> {
    let (receives, messages) = (ledger.counts[RECEIVES], ledger.facts.len() as u64);
    require(scenario.fifo || receives <= messages * MAX_RECEIVES_PER_MESSAGE, Promise::FewReceives, || {
        format!("{messages} messages took {receives} receives")
    })
}

fn check_share(ledger: &Ledger, scenario: &Scenario, uses_outbox: bool) -> Result<(), Breach> {
    let (Some(rate), [first, .., last]) = (scenario.sender_rate, &ledger.accepted[..]) else { return Ok(()) };
    let sending = last.begun_at.since(first.begun_at).mul_f64(if uses_outbox { DRAINER_DUTY } else { 1.0 });
    let allowed = rate.per_second() * sending.as_secs_f64();
    let share = ledger.accepted.len() as f64 / allowed;
    require(share >= MIN_SHARE_OF_LIMIT, Promise::LimitIsUsed, || format!("{:.0}% of {rate:?}", share * 100.0))
}

fn check_healthy_keys(ledger: &Ledger, scenario: &Scenario) -> Result<(), Breach> {
    let wait = |send: &Accepted| send.begun_at.since(ledger.facts[send.number].sent_at);
    let healthy = ledger.accepted.iter().filter(|send| !is_sick(scenario, send.sender, &ledger.facts[send.number]));
    let Some(slowest) = healthy.max_by_key(|send| wait(send)) else { return Ok(()) };
    require(wait(slowest) <= MAX_HEALTHY_WAIT, Promise::HealthyKeysFlow, || {
        format!("{slowest:?} waited {:?}", wait(slowest))
    })
}
