//! What a user's type gets by describing itself, and what it keeps if it does not.

use std::sync::Arc;

use async_trait::async_trait;
use pontoon_core::access::Grant;
use pontoon_core::extension::{ProcessorType, Reach, Setup, SetupError, StoreType};
use pontoon_core::json_schema::OptionsSchema;
use pontoon_core::port::dead_letters::DeadLetterStore;
use pontoon_core::port::outbox::OutboxStore;
use pontoon_core::port::state::StateStore;
use pontoon_core::port::store::{StoreError, StoreSpec};
use pontoon_core::route::Stack;
use pontoon_core::time::SystemClock;
use pontoon_core::{Period, Processor, Size};
use pontoon_local::Memory;
use pontoon_testkit::{Linked, StoreFaults};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{assert_refused, compile_with, platform, registry, route};

#[derive(Deserialize, JsonSchema)]
struct Options {
    /// The most
    /// that is kept.
    #[serde(default = "a_kibibyte")]
    room: Size,
    /// A count, whatever its name.
    spare_bytes: Option<u32>,
    /// How long.
    keep: Option<Period>,
}

fn a_kibibyte() -> Size {
    Size::new(1024)
}

/// It refuses every entry, and says what it read.
struct Echo {
    is_described: bool,
}

#[async_trait]
impl ProcessorType for Echo {
    type Options = Options;

    fn name(&self) -> &'static str {
        "echo"
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        self.is_described.then(OptionsSchema::of::<Options>)
    }

    async fn build(&self, options: Options, _: Setup<'_>) -> Result<Arc<dyn Processor>, SetupError> {
        Err(SetupError::invalid("", format!("read {:?}", (options.room.bytes(), options.spare_bytes, options.keep))))
    }
}

fn echo(is_described: bool, options: &str) -> String {
    let text = format!("{}processors: [{{ id: p, type: echo, options: {{ {options} }} }}]", route(""));
    compile_with(registry().with_processor(Echo { is_described }), platform(), &[&text]).err().unwrap().join("\n")
}

fn options_of(entry: &Value, name: &str) -> Value {
    let case = entry["allOf"].as_array().unwrap().iter().find(|case| case["if"]["properties"]["type"]["const"] == name);
    case.unwrap()["then"]["properties"]["options"]["properties"].clone()
}

#[test]
fn its_comments_defaults_and_kinds_of_value_reach_the_schema() {
    let of = |is_described| {
        let schema = registry().with_processor(Echo { is_described }).json_schema();
        options_of(&schema["properties"]["processors"]["items"], "echo")
    };
    let expected = json!({
        "room": { "$ref": "#/definitions/size", "default": 1024, "description": "The most that is kept." },
        "spare_bytes": { "type": "integer", "minimum": 0, "description": "A count, whatever its name." },
        "keep": { "$ref": "#/definitions/duration", "description": "How long." },
    });
    assert_eq!(of(true), expected);
    assert_eq!(of(false), json!({ "room": {}, "spare_bytes": {}, "keep": {} }));
}

#[test]
fn a_size_takes_a_unit_by_its_type_and_not_by_its_name() {
    for (written, bytes) in [("64KiB", 65536), ("'1.5 mb'", 1_500_000), ("1_000", 1000), ("", 1024)] {
        assert!(echo(true, &format!("room: {written}")).contains(&format!("read ({bytes}, None")), "{written}");
    }
    assert!(echo(true, "room: big").contains("a size such as"));
    assert!(echo(true, "room: -1KB").contains("must not be negative"));
    assert!(echo(true, "spare_bytes: 1KB").contains("a whole number"));
    assert_refused(&route("partitions: 1KB"), &["partitions", "a whole number"]);
}

#[test]
fn a_type_from_before_sizes_had_a_type_still_reads_its_users_units() {
    assert!(echo(false, "spare_bytes: 1KB, room: 2KB").contains("read (2000, Some(1000)"));
}

struct Shelf(Memory);

impl StoreType for Shelf {
    fn name(&self) -> &'static str {
        "shelf"
    }

    fn reach(&self) -> Reach {
        Reach::Cluster
    }

    fn open_state(&self, spec: &StoreSpec) -> Result<Arc<dyn StateStore>, StoreError> {
        self.0.open_state(spec)
    }

    fn open_outbox(&self, spec: &StoreSpec) -> Result<Arc<dyn OutboxStore>, StoreError> {
        self.0.open_outbox(spec)
    }

    fn open_dead_letters(&self, spec: &StoreSpec) -> Result<Arc<dyn DeadLetterStore>, StoreError> {
        self.0.open_dead_letters(spec)
    }

    fn options_schema(&self) -> Option<OptionsSchema> {
        Some(OptionsSchema::of::<Options>())
    }

    fn grants(&self, spec: &StoreSpec, stack: &Stack) -> Vec<Grant> {
        vec![Grant::new(format!("arn:{}:shelf:{}", stack.partition, spec.options["room"]), ["shelf:Put"])]
    }
}

#[test]
fn a_store_type_describes_its_options_and_grants_through_any_wrapper() {
    let linked = |kind| Arc::new(Linked::new(kind, Arc::new(StoreFaults::default()))) as _;
    let own = registry().with_store(Shelf(Memory::new(Arc::new(SystemClock)))).wrap_stores(linked);
    let options = options_of(&own.json_schema()["properties"]["stores"]["properties"]["dlq"], "shelf");
    assert!(options["room"]["description"].is_string() && options["retention"]["description"].is_string());

    let with = |options: &str| {
        let text = format!("{}stores: {{ dlq: {{ type: shelf, options: {{ {options} }} }} }}", route(""));
        compile_with(own.clone(), platform(), &[&text])
    };
    assert_eq!(with("room: 5, retention: 1h").unwrap().store_grants, [Grant::new("arn:aws:shelf:5", ["shelf:Put"])]);
    assert!(with("room: 5, rom: 5").err().unwrap()[0].contains("unknown key `rom`"));
}
