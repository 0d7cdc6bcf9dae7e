//! Every public function of `expr`, called through a pointer of its exact type.
#![allow(clippy::type_complexity, reason = "the signatures are written out on purpose")]

use std::borrow::Cow;

use bigdecimal::BigDecimal;
use indexmap::IndexMap;
use pontoon::expr::{self, Address, Condition, Field, Json, JsonPath, Member, Operator, Template, Value};
use pontoon::{Envelope, Fault, Timestamp};
use serde_json::value::RawValue;
use serde_json::{Error, json};

const BODY: &str = r#"{"id":"a b","total":19.90}"#;

fn envelope() -> Envelope {
    Envelope::new("m1", BODY, Timestamp::from_millis(0))
}

fn raw(text: &str) -> &RawValue {
    serde_json::from_str(text).unwrap()
}

#[test]
fn json_is_read_as_written() {
    let parse_body: fn(&[u8]) -> Result<&RawValue, Error> = expr::parse_body;
    let parse_tree: fn(&[u8]) -> Result<serde_json::Value, Error> = expr::parse_tree;
    let members: fn(&RawValue) -> Option<IndexMap<Cow<'_, str>, &RawValue>> = expr::members;
    let list_members: fn(&str) -> Option<Vec<Member<'_>>> = expr::list_members;
    let decimal: fn(&str) -> Option<BigDecimal> = expr::decimal;
    let present: fn(serde_json::Value) -> Result<Option<Json>, Error> = Json::present;

    assert_eq!(members(parse_body(BODY.as_bytes()).unwrap()).unwrap()["total"].get(), "19.90");
    assert_eq!(parse_tree(BODY.as_bytes()).unwrap()["id"], "a b");
    let (name, value): (&RawValue, &RawValue) = list_members(BODY).unwrap()[1];
    assert_eq!((name.get(), value.get()), (r#""total""#, "19.90"));
    assert_eq!(decimal("1e2"), Some(BigDecimal::from(100)));
    assert_eq!(present(json!(null)).unwrap().unwrap().0.get(), Json(raw("null").to_owned()).0.get());
    assert_ne!(Json::NEWTYPE_NAME, "");
}

#[test]
fn a_path_selects() {
    let is_singular: fn(&JsonPath) -> bool = JsonPath::is_singular;
    let names: fn(&JsonPath) -> Option<Vec<&str>> = JsonPath::names;
    let select: for<'a> fn(&JsonPath, &'a RawValue) -> Result<Vec<&'a RawValue>, Error> = JsonPath::select;

    let path: Result<JsonPath, String> = "$.total".parse();
    let path = path.unwrap();
    assert!(is_singular(&path));
    assert_eq!(names(&path), Some(vec!["total"]));
    assert_eq!(select(&path, raw(BODY)).unwrap()[0].get(), "19.90");
    assert_eq!(JsonPath::try_from(path.to_string()).unwrap().to_string(), "$.total");
}

#[test]
fn a_field_has_values() {
    let values: for<'a> fn(&Field, &'a Envelope) -> Vec<Value<'a>> = Field::values;
    let text: for<'a> fn(&Field, &'a Envelope) -> Option<Cow<'a, str>> = Field::text;
    let from_json: fn(&'static RawValue) -> Value<'static> = Value::from_json;
    let scalar: fn(&Value<'static>) -> Option<Cow<'static, str>> = Value::scalar;

    let field: Result<Field, String> = "$.id".parse();
    let field = Field::try_from(field.unwrap().to_string()).unwrap();
    assert_eq!(values(&field, &envelope()).len(), 1);
    assert_eq!(text(&field, &envelope()).unwrap(), "a b");
    assert_eq!(scalar(&from_json(raw("19.90"))).unwrap(), "19.90");
}

#[test]
fn a_condition_holds() {
    let new: fn(Field, Operator, Option<&RawValue>) -> Result<Condition, String> = Condition::new;
    let holds: fn(&Condition, &Envelope) -> bool = Condition::holds;
    let all_hold: fn(&[Condition], &Envelope) -> bool = Condition::all_hold;

    let over_ten = new("$.total".parse().unwrap(), Operator::Gt, Some(raw("10"))).unwrap();
    let under_ten = serde_json::from_value(json!({ "field": "$.total", "operator": "lt", "value": 10 })).unwrap();
    assert!(holds(&over_ten, &envelope()));
    assert!(!all_hold(&[over_ten, under_ten], &envelope()));
}

#[test]
fn a_template_becomes_an_address() {
    let is_fixed: fn(&Template) -> bool = Template::is_fixed;
    let with_placeholder: fn(&Template, &str) -> String = Template::with_placeholder;
    let render: for<'a> fn(&'a Template, &'a Envelope) -> Result<String, &'a Field> = Template::render;
    let address: fn(&Template, &Envelope) -> Result<Address, Fault> = Template::address;
    let fixed: (fn(String) -> Address, fn(&'static str) -> Address) = (Address::fixed, Address::fixed);
    let escaped: fn(&Address, fn(&str) -> String) -> String = Address::escaped;

    let template: Result<Template, String> = "orders/{$.id}".parse();
    let template = Template::try_from(template.unwrap().to_string()).unwrap();
    assert!(!is_fixed(&template));
    assert_eq!(with_placeholder(&template, "*"), "orders/*");
    assert_eq!(render(&template, &envelope()).unwrap(), "orders/a b");
    assert_eq!(escaped(&address(&template, &envelope()).unwrap(), |value| value.replace(' ', "+")), "orders/a+b");
    assert_eq!(fixed.0("all".into()), fixed.1("all"));
}
