//! The promises that work gets done in good time. They are judged where no random fault gives an excuse.

use crate::audit::require;
use crate::ledger::{Accepted, Breach, Fact, Ledger, Promise};
use crate::routes::{LIMITED_SENDERS, Routes, SEND_TIMEOUT};
use crate::scenario::{Scenario, Weather};

pub(crate) const RECEIVES: &str = "receives";
const MIN_SHARE_OF_LIMIT: f64 = 0.9;
/// A drainer with a minute's timeout sends for 54 s, and the next is scheduled up to 61 s after it.
const DRAINER_DUTY: f64 = 54.0 / 61.0;
const MAX_RECEIVES_PER_MESSAGE: u64 = 3;
/// An address is down after this many timeouts.
const HANGS_FOR_DOWN: u32 = 3;

/// Whether the message goes to the scenario's sick address when `sender` sends it.
pub(crate) fn is_sick(scenario: &Scenario, sender: &str, fact: &Fact) -> bool {
    matches!(scenario.weather, Weather::SickAddress { .. }) && LIMITED_SENDERS.contains(&sender) && fact.tenant() == 0
}

pub(crate) fn check(ledger: &mut Ledger, scenario: &Scenario, routes: &Routes) -> Result<(), Breach> {
    match scenario.weather {
        Weather::Storm | Weather::Calm => Ok(()),
        Weather::Backlog => {
            ledger.count("backlogs behind a limit");
            check_receives(ledger, scenario).and(check_share(ledger, scenario, routes.plain_outbox))
        }
        Weather::SickAddress { .. } => {
            ledger.count(if scenario.streams {
                "addresses sick behind a stream"
            } else {
                "addresses sick for minutes"
            });
            check_healthy_keys(ledger, scenario, routes)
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

fn check_healthy_keys(ledger: &Ledger, scenario: &Scenario, routes: &Routes) -> Result<(), Breach> {
    // If ingress runs only a few messages at once, the timeouts that take an address down can come one after another.
    let is_narrow = !routes.plain_outbox && routes.max_in_flight <= HANGS_FOR_DOWN as usize;
    let longest = SEND_TIMEOUT * if is_narrow { HANGS_FOR_DOWN } else { 2 };
    let wait = |send: &Accepted| send.begun_at.since(ledger.facts[send.number].sent_at);
    let healthy = ledger.accepted.iter().filter(|send| !is_sick(scenario, send.sender, &ledger.facts[send.number]));
    let Some(slowest) = healthy.max_by_key(|send| wait(send)) else { return Ok(()) };
    require(wait(slowest) <= longest, Promise::HealthyKeysFlow, || format!("{slowest:?} waited {:?}", wait(slowest)))
}
