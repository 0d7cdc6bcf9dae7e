//! A deployed stack, as its operator sees it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::process::Command;
use std::{fmt, fs};

use aws_config::SdkConfig;
use aws_sdk_lambda::primitives::Blob;
use aws_sdk_ssm::types::ParameterType;
use serde_json::{Value, json};

use crate::cli::Ran;
use crate::emulator::Emulator;
use crate::paths::built;
use crate::process::{FunctionProcess, has_ended, json_lines, signal};
use crate::queue::Queue;
use crate::wait::eventually;

/// The functions may send to destinations named `test-*`, and to IoT topics under `test/`.
pub const STACK_NAME: &str = "test";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Function {
    Ingress,
    Drainer,
    Redrive,
}

impl Function {
    pub const ALL: [Self; 3] = [Self::Ingress, Self::Drainer, Self::Redrive];

    /// Holds one log for each process that the emulator has started, named by its id.
    pub(crate) fn records(self, emulator: &Emulator) -> PathBuf {
        emulator.scratch().join(format!("logs/{self}"))
    }
}

impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Made by [`crate::Deployment`]. Its clients act as the account's owner.
pub struct Stack {
    pub emulator: Emulator,
    pub config: SdkConfig,
    pub sqs: aws_sdk_sqs::Client,
    pub ssm: aws_sdk_ssm::Client,
    pub lambda: aws_sdk_lambda::Client,
    outputs: BTreeMap<String, String>,
    resources: BTreeMap<String, String>,
    binaries: BTreeMap<Function, PathBuf>,
}

impl Stack {
    pub(crate) async fn find(emulator: Emulator, binaries: BTreeMap<Function, PathBuf>) -> Self {
        let config = emulator.sdk_config().await;
        let formation = aws_sdk_cloudformation::Client::new(&config);
        let stacks = formation.describe_stacks().stack_name(STACK_NAME).send().await.expect("the stack");
        let outputs = stacks.stacks()[0].outputs().iter().cloned().filter_map(|it| it.output_key.zip(it.output_value));
        Self {
            outputs: outputs.collect(),
            resources: resources(&config).await,
            sqs: aws_sdk_sqs::Client::new(&config),
            ssm: aws_sdk_ssm::Client::new(&config),
            lambda: aws_sdk_lambda::Client::new(&config),
            emulator,
            config,
            binaries,
        }
    }

    pub fn output(&self, name: &str) -> &str {
        self.outputs.get(name).unwrap_or_else(|| panic!("the stack has no output {name}"))
    }

    /// The physical id of one of the template's resources.
    pub fn resource(&self, logical_id: &str) -> &str {
        self.resources.get(logical_id).unwrap_or_else(|| panic!("the stack has no resource {logical_id}"))
    }

    /// The entry of `stores` that puts the store `role` in one of the template's tables.
    pub fn store(&self, role: &str, table: &str) -> String {
        format!("{role}: {{ type: dynamodb, options: {{ table_name: {} }} }}", self.resource(table))
    }

    pub fn function_name(&self, function: Function) -> &str {
        self.output(&format!("{function:?}Function"))
    }

    /// One of the template's queues, such as `IngressQueue`, `IngressFifoQueue` or `SampleOutQueue`.
    pub fn own_queue(&self, logical_id: &str) -> Queue {
        Queue::at(&self.sqs, self.resource(logical_id))
    }

    /// The queue with this name, made if need be.
    pub async fn queue(&self, name: &str) -> Queue {
        Queue::create(&self.sqs, name).await
    }

    /// Writes the parameter `ConfigPath/name`.
    pub async fn put_routes(&self, name: &str, document: &str) {
        let put = self.ssm.put_parameter().name(format!("{}/{name}", self.output("ConfigPath"))).value(document);
        put.r#type(ParameterType::String).overwrite(true).send().await.expect("a parameter is written");
    }

    /// The command line on this stack, in a scratch folder. `words` are split at spaces.
    pub fn command(&self, words: &str) -> Command {
        let mut command = self.emulator.command(built("pontoon"));
        command.current_dir(self.emulator.scratch()).env("PONTOON_STACK", STACK_NAME).args(words.split(' '));
        command
    }

    pub fn pontoon(&self, words: &str) -> Ran {
        Ran::of(&mut self.command(words))
    }

    /// Writes a file where [`Self::pontoon`] finds it.
    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.emulator.scratch().join(name), text).expect("a writable scratch folder");
    }

    /// Puts `document` in force with `pontoon config apply`.
    pub fn apply(&self, document: &str) -> Ran {
        self.write("routes.yaml", document);
        self.pontoon("config apply routes.yaml").exits(0)
    }

    /// Kills every running copy that the emulator has started, and returns how many there were.
    pub async fn kill(&self, function: Function) -> usize {
        // An id whose process has ended may belong to another by now.
        let log = |id: &u32| function.records(&self.emulator).join(id.to_string());
        let is_ours = |id: &u32| fs::read_link(format!("/proc/{id}/fd/1")).is_ok_and(|stdout| stdout == log(id));
        let ids = self.log_files(function).filter_map(|file| file.file_name().to_str()?.parse().ok()).filter(is_ours);
        let killed: Vec<u32> = ids.filter(|id| signal(*id, "KILL")).collect();
        // The emulator would hand the next event to a copy that is still dying.
        eventually("killed copies to end", async || killed.iter().all(|id| has_ended(*id)).then_some(())).await;
        killed.len()
    }

    /// Invokes a function through the emulator, under its own role. The error is the function's.
    pub async fn invoke(&self, function: Function, event: &Value) -> Result<Value, Value> {
        let call = self.lambda.invoke().function_name(self.function_name(function));
        let ended = call.payload(Blob::new(event.to_string())).send().await.expect("an invocation");
        let reply = serde_json::from_slice(ended.payload().map_or(b"null", Blob::as_ref)).expect("a JSON reply");
        if ended.function_error().is_some() { Err(reply) } else { Ok(reply) }
    }

    /// Every entry of the DLQ that passes `filter`.
    pub async fn dead_letters(&self, filter: &Value) -> Vec<Value> {
        let (mut entries, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let request = json!({"action": "list", "filter": filter, "limit": 1000, "cursor": cursor});
            let mut reply = self.invoke(Function::Redrive, &request).await.expect("a listing");
            entries.append(reply["entries"].as_array_mut().expect("entries"));
            cursor = reply["cursor"].take();
            if cursor.is_null() {
                return entries;
            }
        }
    }

    /// Waits until `route` has at least `count` dead letters.
    pub async fn await_dead_letters(&self, route: &str, count: usize) -> Vec<Value> {
        let look = async || Some(self.dead_letters(&json!({"route": route})).await).filter(|all| all.len() >= count);
        eventually(&format!("{count} dead letters of {route}"), look).await
    }

    /// The id of each of a function's triggers, by the ARN of its source.
    pub async fn triggers(&self, function: Function) -> BTreeMap<String, String> {
        let list = self.lambda.list_event_source_mappings().function_name(self.function_name(function));
        let mappings = list.into_paginator().items().send().try_collect().await.expect("the mappings");
        mappings.into_iter().filter_map(|mapping| mapping.event_source_arn.zip(mapping.uuid)).collect()
    }

    /// The physical id of each of the stack's resources as they are now, by logical id.
    pub async fn resources(&self) -> BTreeMap<String, String> {
        resources(&self.config).await
    }

    /// Switches every queue or stream trigger of a function, so that a test can invoke it itself.
    pub async fn set_triggers(&self, function: Function, enabled: bool) {
        for id in self.triggers(function).await.into_values() {
            let update = self.lambda.update_event_source_mapping().uuid(id).enabled(enabled);
            update.send().await.expect("a mapping is switched");
        }
    }

    /// Switches the drainer's schedule.
    pub async fn set_schedule(&self, enabled: bool) {
        let events = aws_sdk_eventbridge::Client::new(&self.config);
        let rule = self.resource("DrainerFunctionSchedule");
        if enabled {
            events.enable_rule().name(rule).send().await.expect("the schedule is enabled");
        } else {
            events.disable_rule().name(rule).send().await.expect("the schedule is disabled");
        }
    }

    /// The variables that the template gives a function.
    pub async fn environment(&self, function: Function) -> HashMap<String, String> {
        let call = self.lambda.get_function_configuration().function_name(self.function_name(function));
        call.send().await.expect("the function").environment.and_then(|it| it.variables).expect("its variables")
    }

    /// Starts one more copy of a function, outside the emulator and as the account's owner.
    pub async fn spawn(&self, function: Function) -> FunctionProcess {
        let mut command = self.emulator.command(&self.binaries[&function]);
        command.envs(self.environment(function).await);
        FunctionProcess::start(command).await
    }

    /// The log and metric lines of every copy that the emulator has run.
    pub fn logs(&self, function: Function) -> Vec<Value> {
        self.log_files(function).flat_map(|file| json_lines(&file.path())).collect()
    }

    /// Prints what the functions have warned of lately.
    pub fn print_warnings(&self) {
        for function in Function::ALL {
            let lines = self.logs(function);
            let warnings: Vec<_> = lines.iter().filter(|it| it["level"] != "INFO" && it["_aws"].is_null()).collect();
            warnings[warnings.len().saturating_sub(6)..].iter().for_each(|line| eprintln!("{function}: {line}"));
        }
    }

    fn log_files(&self, function: Function) -> impl Iterator<Item = fs::DirEntry> {
        fs::read_dir(function.records(&self.emulator)).into_iter().flatten().flatten()
    }
}

async fn resources(config: &SdkConfig) -> BTreeMap<String, String> {
    let request = aws_sdk_cloudformation::Client::new(config).list_stack_resources().stack_name(STACK_NAME);
    let listed = request.into_paginator().items().send().try_collect().await.expect("the stack's resources");
    listed.into_iter().filter_map(|it| it.logical_resource_id.zip(it.physical_resource_id)).collect()
}

impl Drop for Stack {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.print_warnings();
        }
    }
}
