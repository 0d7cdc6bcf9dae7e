//! Imports run one way. Test code may reach further, so dev-dependencies are left out.

use std::process::Command;

use pontoon_e2e::paths::repository;
use serde_json::Value;

/// A crate may use those of the layers before its own, and no others.
const LAYERS: [&[&str]; 7] = [
    &["pontoon-core"],
    &["pontoon-limits", "pontoon-signed", "pontoon-streams"],
    &["pontoon-config", "pontoon-dynamodb", "pontoon-engine", "pontoon-local"],
    &["pontoon-aws", "pontoon-http", "pontoon-mqtt", "pontoon-processors"],
    &["pontoon-lambda", "pontoon-testkit"],
    &["pontoon", "pontoon-drainer", "pontoon-ingress", "pontoon-redrive"],
    &["shop"],
];

/// These run in the simulator and the test kit, where there is no AWS.
const WITHOUT_AWS: [&str; 8] = [
    "pontoon-config",
    "pontoon-core",
    "pontoon-engine",
    "pontoon-limits",
    "pontoon-local",
    "pontoon-processors",
    "pontoon-streams",
    "pontoon-testkit",
];

/// Each crate outside `tests/`, with each of its dependencies.
fn imports() -> Vec<(String, String)> {
    let mut cargo = Command::new(env!("CARGO"));
    let output =
        cargo.args(["metadata", "--no-deps", "--format-version=1"]).current_dir(repository()).output().unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let tests = text(&metadata["workspace_root"]) + "/tests/";
    let mut imports = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        if !text(&package["manifest_path"]).starts_with(&tests) {
            let used = package["dependencies"].as_array().unwrap().iter().filter(|used| used["kind"] != "dev");
            imports.extend(used.map(|used| (text(&package["name"]), text(&used["name"]))));
        }
    }
    assert!(imports.contains(&("pontoon-engine".into(), "pontoon-core".into())));
    imports
}

fn layer(name: &str) -> usize {
    LAYERS.iter().position(|layer| layer.contains(&name)).unwrap_or_else(|| panic!("{name} has no layer"))
}

#[test]
fn a_crate_uses_only_the_layers_below_it() {
    for (user, used) in imports().iter().filter(|(_, used)| used.starts_with("pontoon")) {
        assert!(layer(used) < layer(user), "{user} may not use {used}");
    }
}

#[test]
fn the_core_and_the_handlers_know_no_aws() {
    for (user, used) in imports().iter().filter(|(user, _)| WITHOUT_AWS.contains(&user.as_str())) {
        let is_ours = used.starts_with("pontoon");
        let knows_aws = if is_ours {
            !WITHOUT_AWS.contains(&used.as_str())
        } else {
            used.starts_with("aws") || used.starts_with("lambda")
        };
        assert!(!knows_aws, "{user} may not use {used}");
    }
}
