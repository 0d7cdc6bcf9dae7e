//! `tenant`: says whose a message is, refuses what that tenant may not send, and caps how many of
//! its messages are in flight across every copy.

use std::collections::BTreeMap;
use std::sync::Arc;

use pontoon_core::expr::Field;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::headers::TENANT_ID;
use pontoon_core::route::MAX_CEILING;
use pontoon_core::{Envelope, Fault, Header, Next, Outcome, Processor, Reason, async_trait};
use pontoon_limits::{Ceilings, ledger};
use serde::Deserialize;

use crate::message::{SHARED_KEY, TENANT_HEADER, check_size, key_text};
use crate::options::count;

const MAX_TENANT_ID_BYTES: usize = 256;

pub(crate) struct TenantType;

#[derive(Deserialize)]
pub(crate) struct Options {
    key: Option<Field>,
    #[serde(default)]
    require_tenant: bool,
    allow_unknown: Option<bool>,
    max_in_flight: Option<usize>,
    max_message_bytes: Option<usize>,
    #[serde(default)]
    tenants: BTreeMap<String, Terms>,
}

#[derive(Clone, Copy, Deserialize)]
struct Terms {
    active: Option<bool>,
    max_in_flight: Option<usize>,
    max_message_bytes: Option<usize>,
}

impl Terms {
    /// `prefix` is where in the options these were written.
    fn check(&self, prefix: &str) -> Result<(), SetupError> {
        let limits = [
            ("max_in_flight", self.max_in_flight, MAX_CEILING),
            ("max_message_bytes", self.max_message_bytes, usize::MAX),
        ];
        for (name, value, max) in limits {
            value.map(|value| count(&format!("{prefix}{name}"), value, max)).transpose()?;
        }
        Ok(())
    }
}

#[async_trait]
impl ProcessorType for TenantType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "tenant"
    }

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        let Options { key, require_tenant, allow_unknown, max_in_flight, max_message_bytes, mut tenants } = options;
        let usual = Terms { active: allow_unknown, max_in_flight, max_message_bytes };
        usual.check("")?;
        for (tenant, terms) in &mut tenants {
            terms.check(&format!("tenants.{tenant}."))?;
            terms.max_in_flight = terms.max_in_flight.or(max_in_flight);
            terms.max_message_bytes = terms.max_message_bytes.or(max_message_bytes);
        }
        let key = key.unwrap_or_else(|| Field::Header(TENANT_HEADER.into()));
        Ok(Arc::new(Tenant {
            id: setup.id.to_owned(),
            key,
            require_tenant,
            usual,
            tenants,
            ceilings: Ceilings::default(),
        }))
    }
}

struct Tenant {
    id: String,
    key: Field,
    require_tenant: bool,
    /// For a tenant that is not in `tenants`.
    usual: Terms,
    tenants: BTreeMap<String, Terms>,
    ceilings: Ceilings,
}

impl Tenant {
    fn identify(&self, envelope: &Envelope) -> Result<Option<String>, Fault> {
        let flaw = match key_text(&self.key, envelope)? {
            None if self.require_tenant => "is missing".to_owned(),
            Some(id) if id.len() > MAX_TENANT_ID_BYTES || id.contains(char::is_control) => {
                format!("is over {MAX_TENANT_ID_BYTES} bytes or has a control character")
            }
            id => return Ok(id.map(String::from)),
        };
        Err(Fault::poison(Reason::TENANT_REFUSED, format_args!("the tenant id, `{}`, {flaw}", self.key)))
    }
}

#[async_trait]
impl Processor for Tenant {
    fn name(&self) -> &str {
        &self.id
    }

    async fn process(&self, mut envelope: Envelope, next: Next<'_>) -> Result<Outcome, Fault> {
        let identified = self.identify(&envelope)?;
        envelope.headers.extend(identified.as_ref().map(|tenant| (TENANT_ID.to_owned(), Header::text(tenant))));
        let tenant = identified.as_deref().unwrap_or(SHARED_KEY);
        let terms = self.tenants.get(tenant).unwrap_or(&self.usual);
        if terms.active == Some(false) {
            let flaw = if self.tenants.contains_key(tenant) { "is inactive" } else { "is not in `tenants`" };
            return Err(Fault::invalid_for_state(Reason::TENANT_REFUSED, format_args!("tenant {tenant:?} {flaw}")));
        }
        check_size(&envelope, "max_message_bytes", terms.max_message_bytes)?;
        let Some(ceiling) = terms.max_in_flight else { return next.run(envelope).await };

        let context = next.context();
        let Some(slot) = self.ceilings.take(context, ledger::key("tenant", [&self.id, tenant]), ceiling).await? else {
            return Err(Fault::deferred(Reason::RATE_LIMITED, format!("its tenant already has {ceiling} in flight")));
        };
        let result = next.run(envelope).await;
        slot.release(context).await;
        result
    }
}
