//! `tenant`: says whose a message is, refuses what that tenant may not send, and caps how many of
//! its messages are in flight across every copy.

use std::collections::BTreeMap;
use std::sync::Arc;

use pontoon_core::expr::Field;
use pontoon_core::extension::{ProcessorType, Setup, SetupError};
use pontoon_core::headers::TENANT_ID;
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::route::MAX_CEILING;
use pontoon_core::{Envelope, Fault, Header, Next, Outcome, Processor, Reason, Size, async_trait};
use pontoon_limits::{Ceilings, ledger};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::message::{SHARED_KEY, TENANT_HEADER, check_size, key_text};
use crate::options::{count, size};

const MAX_TENANT_ID_BYTES: usize = 256;

pub(crate) struct TenantType;

#[derive(Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Options {
    /// Holds the tenant's id.
    key: Field,
    /// A message with no tenant is a dead letter.
    require_tenant: bool,
    /// With `false`, a tenant that is not in `tenants` is refused.
    allow_unknown: bool,
    /// The most messages of one tenant that are in flight at once, across all copies.
    #[schemars(range(min = 1, max = MAX_CEILING))]
    max_in_flight: Option<usize>,
    /// A larger body is a dead letter.
    max_message_bytes: Option<Size>,
    /// Overrides, by tenant id.
    tenants: BTreeMap<String, Terms>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            key: Field::Header(TENANT_HEADER.into()),
            require_tenant: false,
            allow_unknown: true,
            max_in_flight: None,
            max_message_bytes: None,
            tenants: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "Tenant")]
struct Terms {
    /// An inactive tenant's messages are dead letters.
    active: bool,
    /// In place of the processor's own `max_in_flight`.
    #[schemars(range(min = 1, max = MAX_CEILING))]
    max_in_flight: Option<usize>,
    /// In place of the processor's own `max_message_bytes`.
    max_message_bytes: Option<Size>,
}

impl Default for Terms {
    fn default() -> Self {
        Self { active: true, max_in_flight: None, max_message_bytes: None }
    }
}

impl Terms {
    /// `prefix` is where in the options these were written.
    fn check(&self, prefix: &str) -> Result<(), SetupError> {
        self.max_in_flight.map(|most| count(&format!("{prefix}max_in_flight"), most, MAX_CEILING)).transpose()?;
        size(&format!("{prefix}max_message_bytes"), self.max_message_bytes).map(drop)
    }
}

#[async_trait]
impl ProcessorType for TenantType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "tenant"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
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
        if !terms.active {
            let flaw = if self.tenants.contains_key(tenant) { "is inactive" } else { "is not in `tenants`" };
            return Err(Fault::invalid_for_state(Reason::TENANT_REFUSED, format_args!("tenant {tenant:?} {flaw}")));
        }
        check_size(&envelope, "max_message_bytes", terms.max_message_bytes)?;
        let Some(ceiling) = terms.max_in_flight else { return next.run(envelope).await };

        let context = next.context();
        let Some(permit) = self.ceilings.take(context, ledger::key("tenant", [&self.id, tenant]), ceiling).await?
        else {
            return Err(Fault::deferred(Reason::RATE_LIMITED, format!("its tenant already has {ceiling} in flight")));
        };
        let result = next.run(envelope).await;
        permit.release(context).await;
        result
    }
}
