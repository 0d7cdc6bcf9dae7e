//! What a seed fixes for a whole run. Each kind of fault is off in some runs, since one that is
//! always on can hide another.

use std::time::Duration;

use fastrand::Rng;
use pontoon_core::route::Rate;

use crate::routes::RATE;

/// What the stack's own queues have. No message may come near it.
pub(crate) const AMPLE_RECEIVES: u32 = 1000;

/// Each is the chance for one call or one invocation.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Odds {
    pub store_refuses: f64,
    pub store_loses_reply: f64,
    pub store_stalls: f64,
    pub send_fails: f64,
    pub send_loses_reply: f64,
    pub send_stalls: f64,
    pub source_misbehaves: f64,
    pub kill: f64,
    pub freeze: f64,
    pub bad_message: f64,
}

/// What a run is about. Only a storm has random faults and an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Weather {
    Storm,
    Calm,
    /// All messages come at once, to a sender with a rate limit.
    Backlog,
    /// One tenant's address fails or hangs for minutes.
    SickAddress {
        hangs: bool,
    },
}

impl Weather {
    /// Whether the run measures progress, so that nothing else may hold a message up.
    pub fn is_measured(self) -> bool {
        !matches!(self, Self::Storm | Self::Calm)
    }
}

/// Where the routes split their messages, which then each hold several items.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Splitting {
    InRoutes,
    /// The fan-out splits in each of its bindings.
    InBindings,
}

#[derive(Clone, Debug)]
pub(crate) struct Scenario {
    pub weather: Weather,
    pub odds: Odds,
    pub fifo: bool,
    /// Whether streams take the place of the FIFO queues.
    pub streams: bool,
    pub keys: usize,
    pub timeout: Duration,
    pub config_ttl: Duration,
    pub max_skew_millis: u64,
    pub dedupe: bool,
    pub rate_limit: bool,
    pub tenant_ceiling: bool,
    pub breaker: bool,
    /// The limits of each of the [`LIMITED_SENDERS`](crate::routes::LIMITED_SENDERS).
    pub sender_rate: Option<Rate>,
    pub sender_ceiling: bool,
    /// The queues' `maxReceiveCount`.
    pub receive_limit: u32,
    /// Last values stay behind in the former outbox, so such a run has no traffic for them.
    pub moves_outbox: bool,
    pub splitting: Option<Splitting>,
    /// Whether the senders take several messages of a key in one request, as the one for S3 does.
    pub batches_in_order: bool,
    /// Whether the routes have an archive.
    pub archives: bool,
}

impl Scenario {
    pub fn draw(rng: &mut Rng) -> Self {
        let weather = match rng.u8(..12) {
            0 => Weather::Calm,
            1 => Weather::Backlog,
            2 => Weather::SickAddress { hangs: rng.bool() },
            _ => Weather::Storm,
        };
        let mut up_to = |most: f64| if weather != Weather::Storm || rng.u8(..3) == 0 { 0.0 } else { most * rng.f64() };
        let odds = Odds {
            store_refuses: up_to(0.1),
            store_loses_reply: up_to(0.1),
            store_stalls: up_to(0.01),
            send_fails: up_to(0.3),
            send_loses_reply: up_to(0.1),
            send_stalls: up_to(0.03),
            source_misbehaves: up_to(0.1),
            kill: up_to(0.3),
            freeze: up_to(0.4),
            bad_message: up_to(0.04),
        };
        let is_measured = weather.is_measured();
        let mut one_in = |odds: u8| rng.u8(..odds) == 0 && !is_measured;
        let [rate_limit, tenant_ceiling, breaker, limits_senders, sender_ceiling] = [3, 3, 3, 4, 4].map(&mut one_in);
        let receive_limit = if one_in(8) && weather == Weather::Storm { 5 } else { AMPLE_RECEIVES };
        let sender_rate = match weather {
            Weather::Backlog => Some([(2, 1), (5, 1), (8, 10)][rng.usize(..3)])
                .map(|(max_requests, seconds)| Rate::new(max_requests, Duration::from_secs(seconds))),
            _ => limits_senders.then(|| Rate::new(RATE.0, RATE.1)),
        };
        // A rate limit promises to hold for a fiftieth of its window, a ceiling for a second, and leases for more.
        let max_skew_millis = match sender_rate.map(|rate| rate.window).or(rate_limit.then_some(RATE.1)) {
            Some(window) => window.as_millis() as u64 / 50,
            None if tenant_ceiling || sender_ceiling => 900,
            None => 5000,
        };
        // Only every third key goes to the sick address.
        let fewest_keys = if matches!(weather, Weather::SickAddress { .. }) { 3 } else { 1 };
        let fifo = rng.u8(..4) > u8::from(is_measured);
        Self {
            weather,
            odds,
            fifo,
            streams: fifo && rng.clone().fork().u8(..3) == 0 && weather != Weather::Backlog,
            keys: [fewest_keys, 3, 10, 40, 200][rng.usize(..5)],
            timeout: Duration::from_secs(if rng.bool() && weather != Weather::Backlog { 20 } else { 60 }),
            config_ttl: Duration::from_secs([0, 5, 30][rng.usize(..3)]),
            max_skew_millis,
            // A repeat of a waiting message takes a slot too, and then does not use it.
            dedupe: rng.bool() && weather != Weather::Backlog,
            rate_limit,
            tenant_ceiling,
            breaker,
            sender_rate,
            sender_ceiling,
            receive_limit,
            moves_outbox: rng.u8(..8) == 0,
            splitting: [Splitting::InRoutes, Splitting::InBindings].get(rng.usize(..4)).copied(),
            batches_in_order: rng.u8(..3) == 0,
            // From a copy of the dice, so that a seed's other draws are the same with it and without.
            archives: rng.clone().u8(..3) == 0 && !is_measured,
        }
    }

    /// Whether it has no random fault and no operator, so that anything sent twice is a bug.
    pub fn is_calm(&self) -> bool {
        self.weather != Weather::Storm
    }
}
