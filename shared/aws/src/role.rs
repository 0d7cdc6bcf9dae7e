//! `role_arn` and `external_id`: whose credentials a sender or a look-up calls with.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::Fault;
use pontoon_core::access::Grant;
use pontoon_core::expr::Template;
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::port::sender::{Destination, Outgoing, Pace, Sender};
use pontoon_core::route::Stack;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::Aws;
use crate::account::Variant;
use crate::credentials::CachedCredentials;
use crate::naming::{is_word, read_arn};

const ASSUME: &str = "sts:AssumeRole";
const MAX_SESSION_NAME_BYTES: usize = 64;
const MAX_EXTERNAL_ID_BYTES: usize = 1224;

/// A role to call as, such as one in another account. A name then means a resource in the role's account.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct RoleArn(pub String);

/// What the trust policy of `role_arn` asks for as `sts:ExternalId`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ExternalId(pub String);

/// The credentials that an entry calls with, and the account that they belong to.
pub(crate) struct Caller {
    pub aws: Aws,
    /// The stack, as if it were in that account.
    pub stack: Stack,
    pub role: Role,
}

/// The role that an entry assumes, if it names one.
pub(crate) struct Role(Option<(String, CachedCredentials)>);

impl Caller {
    pub async fn new(
        aws: &Aws,
        role_arn: Option<RoleArn>,
        external_id: Option<ExternalId>,
        setup: Setup<'_>,
    ) -> Result<Self, SetupError> {
        let (role_arn, external_id) = (role_arn.map(|it| it.0), external_id.map(|it| it.0));
        let mut stack = setup.stack.clone();
        match (&role_arn, &external_id) {
            (None, Some(_)) => return Err(SetupError::invalid("external_id", "`external_id` needs a `role_arn`")),
            (_, Some(id)) if id.len() < 2 || !is_word(id, MAX_EXTERNAL_ID_BYTES, "_+=,.@:/-") => {
                let rule = "`external_id` must be 2 to 1,224 of `A-Z a-z 0-9 _ + = , . @ : / -`";
                return Err(SetupError::invalid("external_id", rule));
            }
            (Some(arn), _) => stack.account = account_of(arn)?.into(),
            (None, None) => {}
        }
        let session = format!("pontoon-{}", stack.name);
        let session = &session[..session.floor_char_boundary(MAX_SESSION_NAME_BYTES)];
        // The SDK's own retries would not count against a rate limit.
        let variant = Variant { role_arn: role_arn.clone(), external_id, is_tried_once: setup.is_paced };
        let aws = aws.variant(variant, session).await;
        Ok(Self { role: Role(role_arn.map(|arn| (arn, aws.credentials()))), aws, stack })
    }
}

fn account_of(role_arn: &str) -> Result<&str, SetupError> {
    let is_role = |resource: &str| resource.strip_prefix("role/").is_some_and(|name| is_word(name, 576, "_+=,.@/-"));
    let is_account = |account: &str| account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
    read_arn(role_arn, "iam")
        .filter(|arn| arn.region.is_empty() && is_account(arn.account) && is_role(arn.resource))
        .map(|arn| arn.account)
        .ok_or_else(|| SetupError::invalid("role_arn", "`role_arn` must be like arn:aws:iam::ACCOUNT:role/NAME"))
}

impl Role {
    pub fn is_assumed(&self) -> bool {
        self.0.is_some()
    }

    /// With a role, the functions need only to assume it. What `own` asks for is then the role's business.
    pub fn grant(&self, own: Option<Grant>) -> Option<Grant> {
        self.0.as_ref().map(|(arn, _)| Grant::new(arn, [ASSUME])).or(own)
    }

    /// Every sender to AWS ends its `build` with this.
    pub fn wrap(self, sender: impl Sender + 'static) -> Arc<dyn Sender> {
        let sender = Arc::new(sender);
        match self.0 {
            Some((arn, credentials)) => Arc::new(AsRole { sender, arn, credentials }),
            None => sender,
        }
    }
}

/// A sender whose calls are signed as a role.
struct AsRole {
    sender: Arc<dyn Sender>,
    arn: String,
    credentials: CachedCredentials,
}

// Every method must be passed on, or the trait's default would run in the place of the wrapped sender's own.
#[warn(clippy::missing_trait_methods)]
#[async_trait]
impl Sender for AsRole {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.sender.send(outgoing).await
    }

    async fn warm_up(&self) -> Result<(), Fault> {
        self.credentials.get().await?;
        self.sender.warm_up().await
    }

    async fn send_paced(&self, outgoing: Outgoing, pace: &dyn Pace) -> Result<(), Fault> {
        self.sender.send_paced(outgoing, pace).await
    }

    fn batches_in_order(&self) -> bool {
        self.sender.batches_in_order()
    }

    async fn send_in_order(&self, first: &Outgoing, behind: &[&Outgoing]) -> Result<usize, Fault> {
        self.sender.send_in_order(first, behind).await
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        self.sender.preview(outgoing)
    }

    fn destination(&self, address: Option<&Template>) -> Result<Destination, String> {
        let mut destination = self.sender.destination(address)?;
        (destination.arn, destination.actions, destination.payload_bucket) =
            (Some(self.arn.clone()), vec![ASSUME], None);
        Ok(destination)
    }

    async fn examine(&self) -> Vec<String> {
        self.sender.examine().await
    }
}
