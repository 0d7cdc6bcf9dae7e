//! SQS, SSM and DynamoDB, each on a TLS port of its own and a round trip away. S3 shares a port with SQS.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Uri};
use axum::response::IntoResponse;
use bytes::Bytes;
use md5::{Digest, Md5};
use parking_lot::Mutex;
use pontoon_core::Clock;
use pontoon_core::time::SystemClock;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::contender::{Contender, TIMEOUT};
use crate::table::Table;
use crate::tls::{self, TlsListener};

pub const ROUND_TRIP: Duration = Duration::from_millis(10);
pub const CONFIG_PATH: &str = "/pontoon/bench";
/// The value of every secret.
pub const SECRET: &str = "bench";
/// Trusted beside the benchmark's own, since loading them is part of a real cold start.
const SYSTEM_ROOTS: &str = "/etc/ssl/certs/ca-certificates.crt";

#[derive(Default)]
pub struct Account {
    routes: Vec<String>,
    pub table: Table,
    /// What S3 gives for any key. What is put there is not kept.
    pub object: Bytes,
    pub delivered: Vec<String>,
    pub requests: BTreeMap<String, usize>,
}

pub struct Cloud {
    pub account: Arc<Mutex<Account>>,
    urls: BTreeMap<&'static str, String>,
    own_root: NamedTempFile,
    all_roots: NamedTempFile,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Send {
    #[serde(default)]
    id: String,
    #[serde(default)]
    message_body: String,
    #[serde(default)]
    entries: Vec<Send>,
}

impl Cloud {
    /// SSM holds `routes`, a parameter each. Some copy has already stored the config, as on any stack that is in use.
    pub async fn in_use(routes: Vec<String>, connecting: Duration) -> Self {
        let cloud = Self::start(routes, connecting).await;
        Contender::Drainer.start(&cloud).await.invoke_raw("{}", TIMEOUT).await.expect("a sweep");
        cloud
    }

    async fn start(routes: Vec<String>, connecting: Duration) -> Self {
        let account = Arc::new(Mutex::new(Account { routes, ..Account::default() }));
        let ((acceptor, root), mut urls) = (tls::acceptor(), BTreeMap::new());
        for service in ["SQS", "SSM", "DYNAMODB"] {
            let listener = TlsListener::bind(acceptor.clone(), connecting).await;
            urls.insert(service, format!("https://{}", listener.address));
            let router = axum::Router::new().fallback(serve).layer(DefaultBodyLimit::disable());
            tokio::spawn(axum::serve(listener, router.with_state(account.clone())).into_future());
        }
        let file = |text: String| {
            NamedTempFile::new().and_then(|file| std::fs::write(&file, text).map(|()| file)).expect("a file")
        };
        let system = std::fs::read_to_string(SYSTEM_ROOTS).expect("the system's root certificates");
        Self { account, urls, all_roots: file(system + &root), own_root: file(root) }
    }

    /// A command whose whole environment leads here.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .envs(self.urls.iter().map(|(service, url)| (format!("AWS_ENDPOINT_URL_{service}"), url)))
            .envs([
                ("AWS_ENDPOINT_URL", self.urls["SQS"].clone()),
                ("QUEUE_URL", format!("{}/000000000000/out", self.urls["SQS"])),
            ])
            .envs([
                ("AWS_ACCESS_KEY_ID", "bench"),
                ("AWS_SECRET_ACCESS_KEY", "bench"),
                ("AWS_EC2_METADATA_DISABLED", "true"),
            ])
            .envs([("AWS_REGION", "us-east-1"), ("AWS_DEFAULT_REGION", "us-east-1")])
            .envs([("SSL_CERT_FILE", self.all_roots.path()), ("AWS_CA_BUNDLE", self.all_roots.path())])
            .env("NODE_EXTRA_CA_CERTS", self.own_root.path());
        command
    }
}

async fn serve(
    State(account): State<Arc<Mutex<Account>>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> impl IntoResponse {
    let round_trip = SystemClock.sleep(ROUND_TRIP);
    let reply = match headers.get("x-amz-target").map(|target| target.to_str().expect("an operation")) {
        Some(target) => account.lock().call(target.rsplit('.').next().unwrap_or_default(), &body).into(),
        None if body.is_empty() && uri.path() != "/ping" => account.lock().object.clone(),
        None => Bytes::new(),
    };
    round_trip.await;
    ([("content-type", "application/x-amz-json-1.0")], reply)
}

impl Account {
    fn call(&mut self, operation: &str, body: &[u8]) -> String {
        *self.requests.entry(operation.into()).or_default() += 1;
        let send = || serde_json::from_slice::<Send>(body).expect("a send");
        let json = || serde_json::from_slice::<Value>(body).expect("a request");
        match operation {
            "SendMessage" => self.accept(send()),
            "SendMessageBatch" => {
                let accepted: Vec<_> = send().entries.into_iter().map(|entry| self.accept(entry)).collect();
                assert!(accepted.len() <= 10, "SQS takes ten messages a request");
                format!(r#"{{"Successful":[{}],"Failed":[]}}"#, accepted.join(","))
            }
            "GetParametersByPath" => {
                let first: usize =
                    json()["NextToken"].as_str().map_or(0, |token| token.parse().expect("our own token"));
                let parameter = |(nth, text)| json!({ "Name": format!("{CONFIG_PATH}/{nth}"), "Type": "String", "Value": text, "Version": 1 });
                let page = Value::from_iter(self.routes.iter().enumerate().skip(first).take(10).map(parameter));
                let next = (first + 10 < self.routes.len()).then(|| (first + 10).to_string());
                json!({ "Parameters": page, "NextToken": next }).to_string()
            }
            "GetParameter" => {
                json!({ "Parameter": { "Name": json()["Name"], "Type": "SecureString", "Value": SECRET } }).to_string()
            }
            "ReceiveMessage" => "{}".into(),
            _ => self.table.call(operation, &json()),
        }
    }

    fn accept(&mut self, Send { id, message_body, .. }: Send) -> String {
        let digest = hex::encode(Md5::digest(&message_body));
        self.delivered.push(message_body);
        format!(r#"{{"Id":"{id}","MessageId":"{}","MD5OfMessageBody":"{digest}"}}"#, self.delivered.len())
    }
}
