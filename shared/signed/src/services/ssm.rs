//! Systems Manager's Parameter Store.

use std::sync::Arc;

use aws_smithy_types::DateTime;
use aws_types::SdkConfig;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{Client, Error, Hosts, Request, Service};

pub const SERVICE: Service = Service::new("SSM", "ssm", Hosts::GovCloudIpv4IsFips);

#[derive(Clone)]
pub struct Ssm(Client);

/// It has no `Debug`, since its value may be a secret.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Parameter {
    pub name: Option<String>,
    pub value: Option<String>,
    #[serde(default)]
    pub version: i64,
    r#type: Option<String>,
    last_modified_date: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
#[non_exhaustive]
pub struct Page {
    pub parameters: Option<Vec<Parameter>>,
    pub next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Found {
    parameter: Option<Parameter>,
}

impl Parameter {
    pub fn is_secure(&self) -> bool {
        self.r#type.as_deref() == Some("SecureString")
    }

    /// When it was last written, in milliseconds since 1970.
    ///
    /// Stored configs hold this number, so it must be rounded exactly as the SDK rounds it. That is why the text is
    /// parsed here: `serde_json` can be one bit off in a float.
    pub fn modified_millis(&self) -> Option<i64> {
        let seconds: f64 = self.last_modified_date.as_ref()?.get().parse().ok()?;
        DateTime::from_secs_f64(seconds).to_millis().ok()
    }
}

impl Ssm {
    pub fn new(config: Arc<SdkConfig>) -> Self {
        Self(Client::new(config, &SERVICE))
    }

    /// With its value decrypted.
    pub async fn get_parameter(&self, name: &str) -> Result<Option<Parameter>, Error> {
        let found: Found =
            self.0.call(request("GetParameter", &json!({ "Name": name, "WithDecryption": true }))).await?;
        Ok(found.parameter)
    }

    /// One page of all that is below `path`, at any depth. Nothing is decrypted.
    pub async fn get_parameters_by_path(&self, path: &str, next_token: Option<&str>) -> Result<Page, Error> {
        let mut input = json!({ "Path": path, "Recursive": true });
        if let Some(token) = next_token {
            input["NextToken"] = token.into();
        }
        self.0.call(request("GetParametersByPath", &input)).await
    }

    /// Writes a plain `String`, over any that is there.
    pub async fn put_parameter(&self, name: &str, value: &str) -> Result<(), Error> {
        let input = json!({ "Name": name, "Value": value, "Type": "String", "Overwrite": true });
        self.0.send(request("PutParameter", &input)).await.map(drop)
    }

    /// Takes ten names at most. One that does not exist is no error.
    pub async fn delete_parameters(&self, names: &[String]) -> Result<(), Error> {
        self.0.send(request("DeleteParameters", &json!({ "Names": names }))).await.map(drop)
    }
}

fn request(operation: &str, input: &Value) -> Request {
    Request::json(&format!("AmazonSSM.{operation}"), input)
}
