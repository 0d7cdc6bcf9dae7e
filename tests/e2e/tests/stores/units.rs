//! What DynamoDB would bill for a run of requests, and which of them it would refuse. The emulator
//! is not asked, since it is more lenient.

use std::collections::HashMap;

use serde_json::Value;

use crate::proxy::Call;

const WRITE_UNIT_BYTES: usize = 1024;
const READ_UNIT_BYTES: usize = 4096;
const MAX_ITEM_BYTES: usize = 400 * 1024;

#[derive(Clone, Copy, Debug, Default)]
pub struct Units {
    pub requests: usize,
    pub writes: usize,
    pub reads: usize,
}

/// The bill for `calls[from..]`. The calls before them tell how large the replaced items were.
pub fn bill(calls: &[Call], from: usize) -> Units {
    let mut meter = Meter::default();
    calls[..from].iter().for_each(|call| meter.add(call));
    meter.units = Units::default();
    calls[from..].iter().for_each(|call| meter.add(call));
    meter.units
}

#[derive(Default)]
struct Meter {
    /// By key.
    stored_bytes: HashMap<String, usize>,
    units: Units,
}

impl Meter {
    fn add(&mut self, Call { operation, request, reply, succeeded }: &Call) {
        self.units.requests += 1;
        match operation.as_str() {
            "PutItem" | "DeleteItem" => self.write(request, *succeeded),
            "BatchWriteItem" => {
                list(only(&request["RequestItems"])).iter().for_each(|write| self.write(only(write), *succeeded));
            }
            "TransactWriteItems" => {
                let before = self.units.writes;
                for action in list(&request["TransactItems"]) {
                    self.write(only(action), *succeeded && action.get("ConditionCheck").is_none());
                }
                // A transaction costs double.
                self.units.writes += self.units.writes - before;
            }
            "GetItem" => self.read(bytes(&reply["Item"])),
            "Query" => self.read(list(&reply["Items"]).iter().map(|item| self.stored(item)).sum()),
            "BatchGetItem" => {
                list(&only(&request["RequestItems"])["Keys"]).iter().for_each(|key| self.read(self.stored(key)));
            }
            other if other.starts_with("S3") || other.contains("Message") || other == "CreateQueue" => {}
            other => panic!("{other} has no price here"),
        }
    }

    fn stored(&self, item: &Value) -> usize {
        self.stored_bytes.get(&key(item)).copied().unwrap_or(0)
    }

    /// The larger of the old item and the new is billed, also when the condition fails.
    fn write(&mut self, request: &Value, succeeded: bool) {
        let (named, new_bytes) = (request.get("Item").unwrap_or(&request["Key"]), bytes(&request["Item"]));
        self.units.writes += self.stored(named).max(new_bytes).div_ceil(WRITE_UNIT_BYTES).max(1);
        if succeeded {
            self.stored_bytes.insert(key(named), new_bytes);
        }
    }

    /// Finding nothing costs a unit too.
    fn read(&mut self, bytes: usize) {
        self.units.reads += bytes.div_ceil(READ_UNIT_BYTES).max(1);
    }
}

/// Panics if AWS would refuse the request, or could answer it with stale data.
pub fn audit(Call { operation, request, .. }: &Call) {
    let is_sound = match operation.as_str() {
        "PutItem" => bytes(&request["Item"]) <= MAX_ITEM_BYTES,
        "BatchWriteItem" => (1..=25).contains(&list(only(&request["RequestItems"])).len()),
        "TransactWriteItems" => (1..=100).contains(&list(&request["TransactItems"]).len()),
        "GetItem" | "Query" => request["ConsistentRead"] == true,
        "BatchGetItem" => {
            let wanted = only(&request["RequestItems"]);
            wanted["ConsistentRead"] == true && (1..=100).contains(&list(&wanted["Keys"]).len())
        }
        "Scan" => false,
        _ => true,
    };
    assert!(is_sound, "a {operation} breaks a limit or is not consistent");
}

/// A number is counted as its digits, which is more than DynamoDB counts.
fn bytes(item: &Value) -> usize {
    let attributes = item.as_object().into_iter().flatten();
    let size = |value: &Value| match value["B"].as_str() {
        Some(base64) => base64.len() * 3 / 4,
        None => only(value).as_str().unwrap().len(),
    };
    attributes.map(|(name, value)| name.len() + size(value)).sum()
}

fn key(item: &Value) -> String {
    format!("{} {}", item["pk"], item["sk"])
}

/// The value of an object that has one key.
fn only(object: &Value) -> &Value {
    object.as_object().and_then(|object| object.values().next()).unwrap()
}

fn list(array: &Value) -> &[Value] {
    array.as_array().unwrap()
}
