#[test]
fn builds() {
    let schema = pontoon_processors::register(pontoon_config::Registry::new()).json_schema();
    jsonschema::validator_for(&schema).unwrap();
}
