//! What a seed fixes for a whole run. Each kind of fault is off in some runs, since one that is
//! always on can hide another.

use std::time::Duration;

use fastrand::Rng;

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

#[derive(Clone, Debug)]
pub(crate) struct Scenario {
    /// No fault and no operator, so that anything sent twice is a bug.
    pub calm: bool,
    pub odds: Odds,
    pub fifo: bool,
    pub keys: usize,
    pub timeout: Duration,
    pub config_ttl: Duration,
    pub max_skew_millis: u64,
    pub dedupe: bool,
    pub rate_limit: bool,
    pub tenant_ceiling: bool,
    pub breaker: bool,
    /// Last values stay behind in the former outbox, so such a run has no traffic for them.
    pub moves_outbox: bool,
}

impl Scenario {
    pub fn draw(rng: &mut Rng) -> Self {
        let calm = rng.u8(..10) == 0;
        let mut up_to = |most: f64| if calm || rng.u8(..3) == 0 { 0.0 } else { most * rng.f64() };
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
        let (rate_limit, tenant_ceiling) = (rng.u8(..3) == 0, rng.u8(..3) == 0);
        Self {
            calm,
            odds,
            fifo: rng.u8(..4) > 0,
            keys: [1, 3, 10, 40, 200][rng.usize(..5)],
            timeout: Duration::from_secs(if rng.bool() { 20 } else { 60 }),
            config_ttl: Duration::from_secs([0, 5, 30][rng.usize(..3)]),
            // The shared limits promise to hold for a second of skew, and leases for more.
            max_skew_millis: if rate_limit || tenant_ceiling { 900 } else { 5000 },
            dedupe: rng.bool(),
            rate_limit,
            tenant_ceiling,
            breaker: rng.u8(..3) == 0,
            moves_outbox: rng.u8(..8) == 0,
        }
    }
}
