//! The manual's tables, and the other files that are made from the code. `PONTOON_WRITE_DOCS=1` writes them anew.

use std::fmt::Write;
use std::fs;

use pontoon_core::Reason;
use serde_json::Value;

use crate::support::registry;

const MARK: &str = "<!-- The rest of this page is generated: see contributing.md. -->\n";

fn check_page(name: &str, generated: &str) {
    let path = format!("../../docs/{name}");
    let page = fs::read_to_string(&path).unwrap();
    check_file(&path, &format!("{}{MARK}{generated}", page.split_once(MARK).expect("the page has its mark").0));
}

fn check_file(path: &str, fresh: &str) {
    if std::env::var_os("PONTOON_WRITE_DOCS").is_some() {
        fs::write(path, fresh).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == fresh, "{path} is stale; run this with PONTOON_WRITE_DOCS=1");
}

fn code(value: &Value) -> String {
    format!("`{}`", value.as_str().map_or_else(|| value.to_string(), Into::into))
}

fn kind(schema: &Value) -> String {
    let each = |choices: &Value, show: fn(&Value) -> String| {
        choices.as_array().map(|all| Vec::from_iter(all.iter().map(show)))
    };
    if let Some(choices) = each(&schema["enum"], code).or_else(|| each(&schema["anyOf"], kind)) {
        return choices.join(", ");
    }
    match (schema["$ref"].as_str(), schema["type"].as_str()) {
        (Some(reference), _) => reference.rsplit('/').next().unwrap().into(),
        (_, Some("array")) => format!("list of {}", kind(&schema["items"])),
        (_, Some("object")) => "map".into(),
        (_, Some("string")) => "text".into(),
        (_, Some(other)) => other.into(),
        _ => "value".into(),
    }
}

/// A table of `schema`'s keys, then the tables of the maps inside it.
fn tables(page: &mut String, path: &str, schema: &Value) {
    let keys: Vec<_> =
        schema["properties"].as_object().into_iter().flatten().filter(|(_, it)| it["deprecated"] != true).collect();
    if !keys.is_empty() {
        let title = if path.is_empty() { "The document".into() } else { format!("`{path}`") };
        writeln!(page, "\n### {title}\n\n| Key | Takes | Default | Meaning |\n|---|---|---|---|").unwrap();
    }
    for (key, inner) in &keys {
        let required = schema["required"].as_array().is_some_and(|required| required.contains(&key.as_str().into()));
        let default = if required { "required".into() } else { inner.get("default").map(code).unwrap_or_default() };
        let meaning = inner["description"].as_str().unwrap_or_else(|| panic!("`{path}.{key}` needs a doc comment"));
        writeln!(page, "| `{key}` | {} | {default} | {meaning} |", kind(inner)).unwrap();
    }
    // The other roles of `stores` take what the outbox does.
    for (key, inner) in keys.iter().filter(|(key, _)| path != "stores" || *key == "outbox") {
        let key = if path == "stores" { "ROLE" } else { key };
        let path = format!("{path}.{key}");
        for map in [inner, &inner["items"], &inner["items"]["anyOf"][0], &inner["additionalProperties"]] {
            tables(page, path.trim_start_matches('.'), map);
        }
    }
    for case in schema["allOf"].as_array().into_iter().flatten() {
        let name = case["if"]["properties"].as_object().unwrap().values().next().unwrap()["const"].as_str().unwrap();
        tables(page, &format!("{path}[{name}].options"), &case["then"]["properties"]["options"]);
    }
}

#[test]
fn the_routes_reference_is_current() {
    let mut page = String::new();
    tables(&mut page, "", &registry().json_schema());
    check_page("routes.md", &page);
}

#[test]
fn the_list_of_reasons_is_current() {
    let rows: String = Reason::BUILT_IN.iter().map(|(word, meaning)| format!("| `{word}` | {meaning} |\n")).collect();
    check_page("operations.md", &format!("\n| Reason | Meaning |\n|---|---|\n{rows}"));
}

/// The test kit cannot link the real senders, which need the AWS SDK.
#[test]
fn the_test_kit_stands_in_for_each_built_in_transport() {
    let schema = registry().json_schema();
    let names = schema["properties"]["senders"]["items"]["properties"]["transport"]["enum"].as_array().unwrap();
    let lines: String = names.iter().map(|name| name.as_str().unwrap().to_owned() + "\n").collect();
    check_file("../testkit/src/transports.txt", &lines);
}
