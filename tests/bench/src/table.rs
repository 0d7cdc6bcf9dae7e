//! As much of DynamoDB as one healthy writer needs. Conditions are taken to hold.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde_json::{Value, json};

#[derive(Default)]
pub struct Table {
    /// Each item's JSON and size, by partition key and sort key.
    items: BTreeMap<String, BTreeMap<String, (String, usize)>>,
    pub write_units: usize,
    pub read_units: usize,
}

fn text(attribute: &Value) -> String {
    attribute["S"].as_str().unwrap_or_default().into()
}

/// An item's size as DynamoDB counts it: its attributes' names and values.
fn size(item: &Value) -> usize {
    let value = |attribute: &Value| match attribute["B"].as_str() {
        Some(base64) => base64.len() * 3 / 4,
        None => attribute["S"].as_str().or(attribute["N"].as_str()).map_or(1, str::len),
    };
    item.as_object().into_iter().flatten().map(|(name, attribute)| name.len() + value(attribute)).sum()
}

impl Table {
    /// The reply's JSON.
    pub fn call(&mut self, operation: &str, request: &Value) -> String {
        let batch = request["RequestItems"].as_object().and_then(|tables| tables.iter().next());
        match (operation, batch) {
            ("GetItem", _) => self.get(&request["Key"]).map_or("{}".into(), |item| format!(r#"{{"Item":{item}}}"#)),
            ("Query", _) => self.query(request),
            ("BatchGetItem", Some((table, wanted))) => {
                let found: Vec<_> =
                    wanted["Keys"].as_array().into_iter().flatten().filter_map(|key| self.get(key)).collect();
                format!(r#"{{"Responses":{{"{table}":[{}]}}}}"#, found.join(","))
            }
            ("BatchWriteItem", Some((_, writes))) => {
                for write in writes.as_array().into_iter().flatten() {
                    self.write(write.get("PutRequest").unwrap_or(&write["DeleteRequest"]));
                }
                "{}".into()
            }
            ("PutItem" | "DeleteItem", _) => {
                self.write(request);
                "{}".into()
            }
            _ => panic!("the stand-in does not know {operation}"),
        }
    }

    fn get(&mut self, key: &Value) -> Option<String> {
        let item = self.items.get(&text(&key["pk"])).and_then(|items| items.get(&text(&key["sk"]))).cloned();
        self.read_units += item.as_ref().map_or(1, |(_, size)| size.div_ceil(4096));
        item.map(|(json, _)| json)
    }

    /// Puts the `Item`, or deletes the `Key`.
    fn write(&mut self, request: &Value) {
        let (item, key) = (
            request.get("Item").map(|item| (item.to_string(), size(item))),
            request.get("Item").unwrap_or(&request["Key"]),
        );
        let (items, size) =
            (self.items.entry(text(&key["pk"])).or_default(), item.as_ref().map_or(1, |(_, size)| *size));
        let old = match item {
            Some(item) => items.insert(text(&key["sk"]), item),
            None => items.remove(&text(&key["sk"])),
        };
        self.write_units += old.map_or(0, |(_, size)| size).max(size).div_ceil(1024);
    }

    fn query(&mut self, request: &Value) -> String {
        let (values, limit) = (&request["ExpressionAttributeValues"], request["Limit"].as_u64().unwrap_or(1) as usize);
        let after = (Bound::Excluded(text(&values[":after"])), Bound::Unbounded);
        let page: Vec<_> = self.items.entry(text(&values[":pk"])).or_default().range(after).take(limit).collect();
        let next = page
            .last()
            .filter(|_| page.len() == limit)
            .map(|(sk, _)| json!({ "pk": values[":pk"], "sk": { "S": sk } }));
        let items = Vec::from_iter(page.iter().map(|(_, (json, _))| json.as_str())).join(",");
        self.read_units += page.iter().map(|(_, (_, size))| size).sum::<usize>().div_ceil(4096).max(1);
        format!(r#"{{"Items":[{items}],"LastEvaluatedKey":{}}}"#, json!(next))
    }
}
