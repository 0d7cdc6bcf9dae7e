//! Connection pools, made on first use so that a bridge with no `http` sender pays nothing.

use std::sync::OnceLock;
use std::time::Duration;

use pontoon_core::text::with_causes;
use pontoon_core::{Fault, Reason, endpoint};
use reqwest::redirect::Policy;
use reqwest::{Client, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Clients {
    loopback: OnceLock<Result<Client, Fault>>,
    remote: OnceLock<Result<Client, Fault>>,
}

impl Clients {
    pub(crate) fn for_url(&self, url: &Url) -> Result<Client, Fault> {
        let loopback = endpoint::is_loopback(url);
        let slot = if loopback { &self.loopback } else { &self.remote };
        slot.get_or_init(|| build(loopback)).clone()
    }
}

fn build(loopback: bool) -> Result<Client, Fault> {
    // A redirect can turn the request into an empty GET, whose 200 would pass for delivery.
    let builder = Client::builder().redirect(Policy::none()).connect_timeout(CONNECT_TIMEOUT).user_agent("pontoon");
    // Plain HTTP is allowed because it stays on the machine, and through a proxy it would not.
    let builder = if loopback { builder.no_proxy() } else { builder };
    builder.build().map_err(|error| Fault::retryable(Reason::MISCONFIGURED, with_causes(&error)))
}
