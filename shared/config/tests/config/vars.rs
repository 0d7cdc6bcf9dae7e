//! Variables, and the files that give them values.

use pontoon_config::Given;
use pontoon_core::port::config::Document;

use crate::support::*;

const ROUTES: &str = "
receivers: [{ id: in, transport: sqs, options: { queue_name: ${QUEUE} } }]
senders: [{ id: out, transport: sqs, options: { queue: sample_out } }]
routes: [{ id: r, receiver_id: in, bindings: [out] }]
";

fn queue(texts: &[&str]) -> Result<String, String> {
    let compiled = compile_on(platform(), texts).map_err(|faults| faults.join("\n"))?;
    Ok(compiled.routes[0].receiver.queue.name.clone())
}

fn given(file: &str) -> Result<String, String> {
    let mut given = Given::default();
    given.read(&Document::new("vars", file)).map_err(|error| error.to_string())?;
    Ok(given.to_text(&[Document::new("routes", "${A} ${B}")]).unwrap_or_default())
}

#[test]
fn a_given_value_wins_over_the_documents_own_default_and_that_over_anothers() {
    let own = format!("vars: {{ QUEUE: ${{ENV}}-orders, ENV: dev }}{ROUTES}");
    assert_eq!(queue(&[ROUTES, "vars: { QUEUE: shared }"]).unwrap(), "shared");
    assert_eq!(queue(&["vars: { QUEUE: shared }", &own]).unwrap(), "dev-orders");
    assert_eq!(queue(&[&own, "given_vars: { ENV: prod }"]).unwrap(), "prod-orders");
    assert_eq!(queue(&[ROUTES, "given_vars: { QUEUE: undeclared }"]).unwrap(), "undeclared");
}

#[test]
fn a_name_without_one_clear_value_is_refused_with_the_cause() {
    let cases: [(&[&str], &str); 8] = [
        (&["vars: { QUEUE: }"], "2.yaml:1: vars.QUEUE: has no default, so give it with `--var QUEUE=VALUE`"),
        (&["vars: { QUEUE: a }", "vars: { QUEUE: b }"], "one default at 2.yaml:1 and another at 3.yaml:1"),
        (&["given_vars: { QUEUE: a }", "given_vars: { QUEUE: b }"], "is given another value at 2.yaml:1"),
        (&["vars: { QUEUE: ${B}, B: ${QUEUE} }"], "uses itself"),
        (&["vars: { QUEUE: [a] }"], "expected text or a number, found a list"),
        (&["vars: { my-queue: a }"], "the name `my-queue` must be"),
        (&["vars: [QUEUE]"], "expected a map"),
        (&["vars: { QUEEU: a }"], "did you mean `QUEEU`?"),
    ];
    for (others, cause) in cases {
        let faults = queue(&[&[ROUTES], others].concat()).unwrap_err();
        assert!(faults.contains(cause), "{faults}");
    }
}

#[test]
fn a_value_fills_numbers_flags_and_keys_and_an_empty_one_leaves_its_key_out() {
    let keys = "delivery_mode: shared_outbox, partitions: ${N}, ${FLAG}: ${YES}, ordering_key: ${NONE}";
    let config = compile(&format!("vars: {{ N: 7, FLAG: paused, YES: true, NONE: '' }}{}", route(keys))).unwrap();
    let route = &config.routes[0];
    assert_eq!((route.partitions, route.paused, route.ordering_key.is_none()), (7, true, true));
}

#[test]
fn a_value_is_text_and_never_yaml_or_another_variable() {
    for value in ["a, paused: true", "x\npaused: true", "${OTHER}", "'\"\\ # é\u{7f}\u{85}"] {
        let (mut given, routes) = (Given::default(), route("ordering_key: header.${A}"));
        given.set(&format!("A={value}")).unwrap();
        let given = given.to_text(&[Document::new("routes", &routes)]).unwrap();
        let config = compile_on(platform(), &[&routes, &given, "vars: { OTHER: b }"]).unwrap();
        let key = config.routes[0].ordering_key.as_ref().unwrap().to_string();
        assert!(!config.routes[0].paused && key.ends_with(value.trim()), "{key:?}");
    }
}

#[test]
fn what_is_not_declared_keeps_its_meaning_as_a_template() {
    let address = "prices/${$.price}/${id}/${kind}/${ENV}";
    let text = format!(
        "vars: {{ ENV: dev }}
receivers: [{{ id: in, transport: sqs, options: {{ queue: ingress }} }}]
senders: [{{ id: out, transport: mqtt }}]
bindings: [{{ id: b, sender_id: out, address: '{address}' }}]
routes: [{{ id: r, receiver_id: in, bindings: [b] }}]"
    );
    let config = compile(&text).unwrap();
    let filled = config.routes[0].bindings[0].subscribers[0].address.as_ref().unwrap();
    assert_eq!(filled.to_string(), "prices/${$.price}/${id}/${header.kind}/dev");
    assert!(matches!(&config.warnings[..], [only] if only.contains("`${kind}` is not replaced")));
}

#[test]
fn defaults_that_multiply_are_refused() {
    let doubling = (0..15).map(|nth| format!("  V{nth}: {}\n", format!("${{V{}}}", nth + 1).repeat(20)));
    let vars = format!("vars:\n  QUEUE: ${{V0}}\n{}  V15: x", doubling.collect::<String>());
    assert!(queue(&[ROUTES, &vars]).unwrap_err().contains("variables expand to more than 4 MiB"));
}

#[test]
fn every_way_of_writing_a_file_of_values_gives_the_same() {
    let files = [
        "A=007\nB=https://x/?a=b#c",
        "\u{feff}# prod\r\n\r\nexport A = 007 # agent\r\n  B=\"https://x/?a=b#c\"  # hook\r\nUNUSED=secret\r\n",
        "A='007'\rB=https://x/?a=b#c\r",
        "A: 007\nB: https://x/?a=b#c\n",
        "---\nvars:\n  B: 'https://x/?a=b#c'\n  A: 007\n",
        r#"{"B": "https://x/?a=b#c", "A": "007"}"#,
    ];
    for file in files {
        assert_eq!(given(file).unwrap(), "given_vars:\n  A: \"007\"\n  B: \"https://x/?a=b#c\"\n", "{file:?}");
    }
    assert_eq!(given("# nothing yet\n").unwrap(), "");
}

#[test]
fn an_ambiguous_file_of_values_is_refused_with_its_line() {
    let cases = [
        ("A=1\nA=2", "vars:2: `A` is already set"),
        ("A=1\nB: 2", "vars:2: expected NAME=VALUE"),
        ("A=\"one\ntwo\"", "vars:1: the value of `A` must end"),
        ("my-name=1", "vars:1: the name `my-name`"),
        ("A:\nB: 1", "vars:1: A: has no value"),
        ("A: { B: 1 }", "expected text or a number"),
    ];
    for (file, cause) in cases {
        let fault = given(file).unwrap_err();
        assert!(fault.contains(cause), "{fault}");
    }
}
