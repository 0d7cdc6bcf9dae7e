//! A table and a bucket as files.

use std::collections::BTreeMap;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};

use crate::account::{Account, Item};

pub const SQLITE: &str = "stores.sqlite";
pub const PARAMETERS: &str = "ssm.json";
const ITEMS: &str = "dynamodb.json";
const OBJECTS: &str = "s3.json";

/// By key, each object's exact text if that is JSON, and otherwise its base64 as a string.
type Objects = BTreeMap<String, Box<RawValue>>;

pub async fn save(account: &Account, folder: &Path) {
    let mut objects = Objects::new();
    for key in account.objects().await {
        let content = account.object(&key).await;
        let json =
            serde_json::from_slice(&content).or_else(|_| to_raw_value(&BASE64_STANDARD.encode(content))).unwrap();
        objects.insert(key, json);
    }
    write(&folder.join(OBJECTS), &objects);
    write(&folder.join(ITEMS), &account.items().await);
}

pub async fn restore(account: &Account, folder: &Path) {
    for item in read::<Vec<Item>>(&folder.join(ITEMS)) {
        account.put_item(item).await;
    }
    for (key, json) in read::<Objects>(&folder.join(OBJECTS)) {
        let binary = serde_json::from_str::<&str>(json.get()).map(|base64| BASE64_STANDARD.decode(base64).unwrap());
        account.put_bytes(&key, binary.unwrap_or_else(|_| json.get().into())).await;
    }
}

pub fn release(from: &Path, to: &Path) {
    for name in [SQLITE, ITEMS, OBJECTS, PARAMETERS].into_iter().filter(|name| from.join(name).exists()) {
        assert!(!to.join(name).exists(), "samples never change once written: give new ones a folder of their own");
        std::fs::copy(from.join(name), to.join(name)).unwrap();
    }
}

pub fn write(path: &Path, value: &impl Serialize) {
    std::fs::write(path, serde_json::to_string_pretty(value).unwrap() + "\n").unwrap();
}

pub fn read<T: DeserializeOwned>(path: &Path) -> T {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}
