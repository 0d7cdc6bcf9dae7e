use std::sync::Arc;

use pontoon_config::{Platform, Registry, RouteCompiler};
use pontoon_core::port::config::{CompileError, Compiled, Compiler, Document};
use pontoon_core::port::store::StoreSpec;
use pontoon_core::route::{Config, Stack};
use pontoon_core::time::SystemClock;
use pontoon_dynamodb::Tables;
use pontoon_local::{Memory, Sqlite};
use pontoon_testkit::MemoryResources;

pub const ENDS: &str = "
receivers: [{ id: in, transport: sqs, options: { queue: ingress } }]
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
";

/// The smallest config, with more `keys` on its route, which is on line 4.
pub fn route(keys: &str) -> String {
    format!("{ENDS}routes: [{{ id: r, receiver_id: in, bindings: [out], {keys} }}]\n")
}

pub fn registry() -> Registry {
    let (clock, aws) = (Arc::new(SystemClock), pontoon_aws::Aws::offline());
    let tables = Tables { state: "s".into(), outbox: "o".into(), dead_letters: "d".into(), bucket: "b".into() };
    let built_in = pontoon_lambda::built_in(&aws, tables);
    built_in.with_store(Memory::new(clock.clone())).with_store(Sqlite::new("unused.db", clock))
}

pub fn platform() -> Platform {
    Platform::new(Stack::offline(), StoreSpec::new("sqlite"), Arc::new(MemoryResources::default()))
}

/// The documents are named `1.yaml`, `2.yaml` and so on.
pub fn compile_on(platform: Platform, texts: &[&str]) -> Result<Config, Vec<String>> {
    compile_with(registry(), platform, texts).map(|compiled| compiled.config)
}

pub fn compile_with(registry: Registry, platform: Platform, texts: &[&str]) -> Result<Compiled, Vec<String>> {
    let documents: Vec<_> =
        texts.iter().zip(1..).map(|(text, nth)| Document::new(format!("{nth}.yaml"), *text)).collect();
    let compiled =
        futures::executor::block_on(RouteCompiler::new(registry, platform).compile_with_settings(&documents));
    compiled.map_err(|error| match error {
        CompileError::Refused(faults) => faults,
        CompileError::Unavailable(cause) => panic!("{cause}"),
    })
}

pub fn compile(text: &str) -> Result<Config, Vec<String>> {
    compile_on(platform(), &[text])
}

#[track_caller]
pub fn assert_refused(text: &str, words: &[&str]) {
    let faults = compile(text).err().unwrap_or_else(|| panic!("this was accepted:\n{text}"));
    assert!(
        faults.iter().any(|fault| words.iter().all(|word| fault.contains(word))),
        "none of {faults:#?} has {words:?}"
    );
}

#[track_caller]
pub fn assert_warned(text: &str, words: &[&str]) {
    let warnings = compile(text).unwrap().warnings;
    assert!(
        warnings.iter().any(|it| words.iter().all(|word| it.contains(word))),
        "none of {warnings:#?} has {words:?}"
    );
}
