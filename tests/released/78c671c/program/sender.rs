//! A sender that puts its requests in a list, in batches.

use std::sync::{Arc, Mutex};

use pontoon::batch::{BatchCall, Batcher};
use pontoon::port::sender::{Outgoing, Sender, preview_body};
use pontoon::serde_json::{Value, json};
use pontoon::{Fault, SenderType, Setup, SetupError, async_trait};

#[derive(Clone, Default)]
pub struct TrayType(pub Arc<Mutex<Vec<Value>>>);

#[derive(serde::Deserialize)]
pub struct Options {
    label: String,
}

#[async_trait]
impl SenderType for TrayType {
    type Options = Options;

    fn name(&self) -> &'static str {
        "frozen_tray"
    }

    async fn build(&self, options: Options, _: Setup<'_>) -> Result<Arc<dyn Sender>, SetupError> {
        if options.label.is_empty() {
            return Err(SetupError::Invalid { option: "label".into(), message: "give the tray a label".into() });
        }
        Ok(self.sender(&options.label))
    }
}

impl TrayType {
    pub fn sender(&self, label: &str) -> Arc<dyn Sender> {
        Arc::new(Tray { label: label.into(), batcher: Batcher::new(self.clone()) })
    }
}

#[async_trait]
impl BatchCall for TrayType {
    type Item = Value;
    type Reply = Result<(), Fault>;

    fn max_items(&self) -> usize {
        10
    }

    fn fits(&self, _: &[Value], _: &Value) -> bool {
        true
    }

    async fn call(&self, batch: Vec<Value>) -> Vec<Self::Reply> {
        let replies = vec![Ok(()); batch.len()];
        self.0.lock().unwrap().extend(batch);
        replies
    }
}

struct Tray {
    label: String,
    batcher: Batcher<TrayType>,
}

#[async_trait]
impl Sender for Tray {
    async fn send(&self, outgoing: Outgoing) -> Result<(), Fault> {
        self.batcher.submit(self.preview(&outgoing)?).await
    }

    fn preview(&self, outgoing: &Outgoing) -> Result<Value, Fault> {
        let (key, body) = preview_body(&outgoing.envelope.body);
        let address = outgoing.address.as_ref().map(ToString::to_string);
        let stamp = outgoing.envelope.header_text("stamp");
        Ok(json!({ "label": self.label, "address": address, "stamp": stamp, key: body }))
    }
}
