//! A look-up that reads one item of a DynamoDB table.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;
use pontoon_core::access::{Grant, Presence};
use pontoon_core::expr::Template;
use pontoon_core::extension::{Setup, SetupError};
use pontoon_core::port::lookup::{Answer, Origin, OriginType, Question};
use pontoon_core::route::Stack;
use pontoon_core::{Envelope, Fault, Reason};
use pontoon_signed::{Client, Error, Hosts, Request, Service};
use pontoon_streams::Item;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::cache::{Cache, kept_if_ok};
use crate::naming::{Located, Naming, is_word};
use crate::role::{Caller, ExternalId, Role, RoleArn};
use crate::sending::render_key;
use crate::{Aws, faults};

const SERVICE: Service = Service::new("DynamoDB", "dynamodb", Hosts::GovCloudIpv4IsFips);
const TABLES: Naming = Naming { service: "dynamodb", kind: "table/", is_name: |name| is_word(name, 255, "_.-") };
const GET: &str = "dynamodb:GetItem";
const DESCRIBE: &str = "dynamodb:DescribeTable";
/// A table's key changes only if the table is made anew.
const SCHEMA_LIFETIME: Duration = Duration::from_mins(1);

/// The `dynamodb` key of a `lookup`.
pub struct DynamoDbOrigins(Aws);

impl DynamoDbOrigins {
    pub const SERVICE: Service = SERVICE;

    pub fn new(aws: &Aws) -> Self {
        Self(aws.clone())
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Options {
    /// A table's name or ARN.
    table_name: String,
    /// A template for the partition key, and one for the sort key if there is one, by the attributes' names.
    key: BTreeMap<String, Template>,
    /// The table's region, if nothing else tells. By default the stack's.
    region: Option<String>,
    role_arn: Option<RoleArn>,
    external_id: Option<ExternalId>,
}

#[async_trait]
impl OriginType for DynamoDbOrigins {
    type Options = Options;

    async fn build(&self, options: Options, setup: Setup<'_>) -> Result<Arc<dyn Origin>, SetupError> {
        let Caller { aws, stack, role } = Caller::new(&self.0, options.role_arn, options.external_id, setup).await?;
        let place = TABLES.locate("table_name", &options.table_name, options.region.as_deref(), &stack)?;
        if !(1..=2).contains(&options.key.len()) {
            return Err(SetupError::invalid("key", r#"`key` takes one or two attributes, like `{ id: "{$.id}" }`"#));
        }
        let table = Table::new(&aws, options.table_name, &place);
        Ok(Arc::new(DynamoDbOrigin { table, place, role, key: options.key, types: Cache::new(aws.clock().clone()) }))
    }

    async fn probe(&self, table: &Grant, _: &Stack) -> Option<Presence> {
        let place = TABLES.of_arn(&table.arn)?;
        Some(faults::presence(DESCRIBE, Table::new(&self.0, place.arn.clone(), &place).key_types().await))
    }
}

struct Table {
    client: Client,
    /// Its name or its ARN.
    name: String,
}

/// `S`, `N` or `B`, for each attribute of a table's key.
type KeyTypes = BTreeMap<String, String>;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Described {
    table: Description,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Description {
    key_schema: Vec<Attribute>,
    attribute_definitions: Vec<Attribute>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Attribute {
    attribute_name: String,
    #[serde(default)]
    attribute_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Got {
    item: Option<Item>,
}

impl Table {
    fn new(aws: &Aws, name: String, place: &Located) -> Self {
        Self { client: Client::new(aws.settings(Some(&place.region)), &SERVICE), name }
    }

    async fn key_types(&self) -> Result<KeyTypes, Error> {
        let request = Request::json_1_0("DynamoDB_20120810.DescribeTable", &json!({ "TableName": self.name }));
        let Description { key_schema, attribute_definitions } = self.client.call::<Described>(request).await?.table;
        let in_key = |it: &Attribute| key_schema.iter().any(|key| key.attribute_name == it.attribute_name);
        Ok(attribute_definitions.into_iter().filter(in_key).map(|it| (it.attribute_name, it.attribute_type)).collect())
    }
}

struct DynamoDbOrigin {
    table: Table,
    place: Located,
    role: Role,
    key: BTreeMap<String, Template>,
    types: Cache<Result<KeyTypes, Fault>>,
}

impl DynamoDbOrigin {
    /// The types come from the table, so that `7` and `"7"` in a message find the same item.
    async fn checked_types(&self) -> Result<KeyTypes, Fault> {
        let types =
            self.table.key_types().await.map_err(|error| faults::blameless(faults::of_call(DESCRIBE, &error)))?;
        if !types.keys().eq(self.key.keys()) {
            let names = Vec::from_iter(types.keys().map(|name| format!("`{name}`"))).join(" and ");
            return Err(Fault::retryable(Reason::MISCONFIGURED, format!("`key` must give the table's key: {names}")));
        }
        Ok(types)
    }

    /// `values` are in the order of the attributes' names.
    async fn get(&self, values: Vec<String>) -> Result<Answer, Fault> {
        let types = self.types.get("", async |_| kept_if_ok(self.checked_types().await, SCHEMA_LIFETIME)).await?;
        let key =
            BTreeMap::from_iter(types.iter().zip(values).map(|((name, kind), value)| (name, json!({ kind: value }))));
        // An item that was written just before its message was sent must not be taken for missing.
        let input = json!({ "TableName": self.table.name, "Key": key, "ConsistentRead": true });
        match self.table.client.call(Request::json_1_0("DynamoDB_20120810.GetItem", &input)).await {
            Ok(Got { item: Some(item) }) => Ok(Answer::Found(item.to_json().into())),
            Ok(Got { item: None }) => Ok(Answer::Missing),
            Err(error) => Err(match error.code() {
                // The key's names and types came from the table, not the message. So the table has been replaced.
                _ if error.message().is_some_and(|text| text.contains("match the schema")) => {
                    faults::blameless(faults::of_call(GET, &error))
                }
                // DynamoDB's own words may quote the value.
                Some("ValidationException" | "SerializationException") => Fault::poison(
                    Reason::REJECTED,
                    format!("{GET}: the key is too long, or is not of the table's type"),
                )
                .with_reply(error.message().unwrap_or_default()),
                _ => faults::of_call(GET, &error),
            }),
        }
    }
}

impl Origin for DynamoDbOrigin {
    fn question(&self, envelope: &Envelope) -> Result<Question<'_>, Fault> {
        let values = self.key.values().map(|template| render_key(template, "key", envelope));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let key = json!(BTreeMap::from_iter(self.key.keys().zip(&values))).to_string();
        Ok(Question::new(key, self.get(values)))
    }

    fn grants(&self) -> Vec<Grant> {
        Vec::from_iter(self.role.grant(Some(Grant::new(&self.place.arn, [DESCRIBE, GET]))))
    }
}
