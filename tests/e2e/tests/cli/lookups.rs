//! `run`, `explain` and `test` on a route that looks something up.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::{Folder, bodies};

/// With a server that the route's look-up names, and that must hear nothing.
fn folder() -> (Folder, TcpListener) {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    server.set_nonblocking(true).unwrap();
    let processors = format!(
        "processors:
  - {{ id: crm, type: lookup, options: {{ http: {{ url: 'http://{}', address: 'c/{{$.c}}' }}, target: who }} }}
  - {{ id: table, type: lookup, options: {{ dynamodb: {{ table_name: t, key: {{ id: '{{$.c}}' }} }}, target: row, on_missing: skip }} }}",
        server.local_addr().unwrap()
    );
    let folder = Folder::with_route("processors: [crm, table]", &processors);
    folder.write("input.jsonl", r#"{"c":7}"#);
    (folder, server)
}

fn assert_unheard(server: &TcpListener) {
    assert_eq!(server.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_preview_makes_no_call_and_takes_its_answers_from_the_command_line() {
    let (folder, server) = folder();
    let ran =
        folder.pontoon("run routes.yaml --input input.jsonl").exits(0).says(&["makes no call", "--answer 'crm=JSON'"]);
    assert_eq!(bodies(&ran), [r#"{"c":7}"#]);
    let ran =
        folder.pontoon(r#"run routes.yaml --input input.jsonl --answer crm={"a":1.10} --answer table=null"#).exits(0);
    assert_eq!((bodies(&ran), ran.stderr.contains("no call")), (vec![r#"{"c":7,"who":{"a":1.10}}"#.into()], false));
    let explained = folder.pontoon("explain routes.yaml --input input.jsonl --answer crm=1").exits(0);
    let explained = explained.says(&[r#"{"c":7,"who":1}"#]).says(&["crm would ask for `c/7`"]);
    explained.says(&[r#"table would ask for `{"id":"7"}`; no call was made"#]);
    folder.pontoon("run routes.yaml --input input.jsonl --answer crn=1").exits(2).says(&["did you mean `crm`"]);
    folder.pontoon("explain routes.yaml --input input.jsonl --answer crm=gold").exits(2).says(&["is not JSON"]);
    assert_unheard(&server);
}

#[test]
fn a_case_gives_the_answers_and_fails_for_one_that_it_lacks() {
    let (folder, server) = folder();
    let test = |lookups: &str| {
        let expect = "{ sent: { out: [{ body: { c: 7, who: { n: 1 }, row: x } }] } }";
        folder.write(
            "routes.test.yaml",
            format!("cases: [{{ name: a, input: [{{ body: {{ c: 7 }} }}], lookups: [{lookups}], expect: {expect} }}]"),
        );
        folder.pontoon("test")
    };
    let crm = "{ processor: crm, fault: hang, times: 2 }, { processor: crm, key: c/7, answer: { n: 1 } }";
    test(&format!("{crm}, {{ processor: table, key: {{ id: 7 }}, answer: x }}")).exits(0);
    test(&format!("{crm}, {{ processor: table, key: {{ id: 8 }}, answer: x }}"))
        .exits(1)
        .says(&[r#"no answer for `{"id":"7"}` of table"#]);
    test("{ processor: crm }").exits(1).says(&["routes.test.yaml:1", "either an `answer`"]);
    test("{ processor: tabel, answer: 1 }").exits(1).says(&["no route uses a processor `tabel`"]);
    assert_unheard(&server);
}
