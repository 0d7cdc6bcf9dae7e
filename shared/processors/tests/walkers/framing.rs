//! The option `framing`, with each header before each format.

use std::io::Write;

use apache_avro::{GenericSingleObjectWriter, Schema};
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::ZlibEncoder;
use serde_json::json;

use crate::checker::{Checker, refused};
use crate::support::{bridge, pass, refusal};

const CONFLUENT: &[u8] = b"\x00\x00\x00\x01\x2c";
const GLUE: &[u8] = b"\x03\x00a-schema-version";
const GLUE_ZLIB: &[u8] = b"\x03\x05a-schema-version";
const SINGLE_OBJECT: &[u8] = b"\xc3\x01printout";

struct Format {
    name: &'static str,
    schema: &'static str,
    sound: &'static [u8],
    /// Its `note` is wrong.
    broken: &'static [u8],
    /// What a registry puts after its header to name the schema's first message.
    index: &'static [u8],
}

const AVRO: Format = Format {
    name: "avro",
    schema: r#"{"type": "record", "name": "Order", "fields": [{"name": "note", "type": "string"}]}"#,
    sound: b"\x04hi",
    broken: b"\x04h\xff",
    index: b"",
};
const PROTOBUF: Format = Format {
    name: "protobuf",
    schema: r#"syntax = "proto3"; message Order { string note = 1; }"#,
    sound: b"\x0a\x02hi",
    broken: b"\x0a\x02h\xff",
    index: b"\x00",
};
const JSON: Format = Format {
    name: "json_schema",
    schema: r#"{"properties": {"note": {"type": "string"}}}"#,
    sound: br#"{"note": "hi"}"#,
    broken: br#"{"note": 1}"#,
    index: b"",
};
const FORMATS: [Format; 3] = [AVRO, PROTOBUF, JSON];

impl Format {
    async fn checker(&self, framing: &str) -> Checker {
        Checker::new(json!({ "format": self.name, "schema": self.schema, "framing": framing })).await
    }

    /// `datum` behind each header, with the `framing` that reads it and what errors call it.
    fn framed(&self, datum: &[u8]) -> [(&'static str, &'static str, Vec<u8>); 4] {
        let indexed = [self.index, datum].concat();
        [
            ("confluent", "a Confluent header", [CONFLUENT, &indexed].concat()),
            ("glue", "an AWS Glue header", [GLUE, &indexed].concat()),
            ("glue", "an AWS Glue header", [GLUE_ZLIB, &zlib(&indexed)].concat()),
            ("single_object", "Avro's single-object header", [SINGLE_OBJECT, datum].concat()),
        ]
    }
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_framing_reads_past_its_header_raw_or_in_base64_and_sends_the_body_unchanged() {
    for format in FORMATS {
        for (framing, _, raw) in format.framed(format.sound) {
            let options = json!({ "format": format.name, "schema": format.schema, "framing": framing }).to_string();
            let bridge = bridge("schema", &options).await;
            for body in [BASE64_STANDARD.encode(&raw).into(), raw] {
                let sent = pass(&bridge, body.clone()).await.unwrap_or_else(|fault| panic!("{fault} with {options}"));
                assert_eq!(sent.body, body);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_datum_behind_a_header_is_still_checked() {
    for format in FORMATS {
        for (framing, _, body) in format.framed(format.broken) {
            let flaw = format.checker(framing).await.verdict(&body).await.unwrap_err();
            assert!(flaw.starts_with("at /note: "), "{} behind {framing}: {flaw}", format.name);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_framing_refuses_a_bare_datum_a_cut_header_and_the_other_headers() {
    for format in FORMATS {
        let all = format.framed(format.sound);
        for (framing, header, own) in &all {
            let others = all.iter().filter(|(other, ..)| other != framing).map(|(.., body)| body.clone());
            let bodies: Vec<_> = others.chain([format.sound.to_vec(), own[..4].to_vec(), Vec::new()]).collect();
            let absent = refused("/", &format!("it does not begin with {header}"));
            assert_eq!(format.checker(framing).await.verdicts(&bodies).await, vec![absent; bodies.len()]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn auto_takes_a_sound_datum_behind_any_header_or_none_and_never_a_broken_one() {
    for format in FORMATS {
        let checker = format.checker("auto").await;
        for (datum, is_sound) in [(format.sound, true), (format.broken, false)] {
            for body in format.framed(datum).map(|(.., body)| body).into_iter().chain([datum.to_vec()]) {
                assert_eq!(checker.verdict(&body).await.is_ok(), is_sound, "{body:02x?} as {}", format.name);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn without_a_framing_the_error_names_the_header_and_the_option_that_reads_it() {
    for format in FORMATS {
        let unset = Checker::new(json!({ "format": format.name, "schema": format.schema })).await;
        for checker in [unset, format.checker("none").await] {
            assert_eq!(checker.verdict(format.sound).await, Ok(()));
            for (framing, header, body) in format.framed(format.sound) {
                let hint = format!("it begins with {header}, which `framing: {framing}` reads past");
                assert_eq!(checker.verdict(&body).await, refused("/", &hint), "{}", format.name);
            }
        }
    }
}

#[tokio::test(start_paused = true)]
async fn no_header_is_named_if_reading_past_it_would_not_help() {
    for format in FORMATS {
        let checker = format.checker("none").await;
        for (.., body) in format.framed(format.broken) {
            let flaw = checker.verdict(&body).await.unwrap_err();
            assert!(!flaw.contains("header"), "{flaw}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_bare_datum_that_begins_like_a_header_passes() {
    let schema = r#"{"type": "fixed", "name": "Id", "size": 20}"#;
    let bodies = [CONFLUENT, GLUE, GLUE_ZLIB, SINGLE_OBJECT].map(|header| [header, &[0; 20][header.len()..]].concat());
    for framing in ["none", "auto"] {
        let checker = Checker::new(json!({ "format": "avro", "schema": schema, "framing": framing })).await;
        checker.assert_accepts(&bodies, schema).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_single_object_that_the_library_writes_passes() {
    let schema = Schema::parse_str(AVRO.schema).unwrap();
    let order = apache_avro::types::Value::Record(vec![("note".into(), "hi".into())]);
    let mut body = Vec::new();
    GenericSingleObjectWriter::new_with_capacity(&schema, 64).unwrap().write_value(order, &mut body).unwrap();
    assert_eq!(AVRO.checker("single_object").await.verdict(&body).await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_protobuf_message_index_of_any_length_is_read_past() {
    // Confluent gives a count and then a path, all zigzag. Glue gives one plain varint.
    let indexes: [(_, _, &[u8]); 4] = [
        ("confluent", CONFLUENT, b"\x02\x02"),
        ("confluent", CONFLUENT, b"\x06\x02\x80\x01\x00"),
        ("glue", GLUE, b"\x04"),
        ("glue", GLUE, b"\x80\x01"),
    ];
    for (framing, header, index) in indexes {
        let checker = PROTOBUF.checker(framing).await;
        assert_eq!(checker.verdict(&[header, index, PROTOBUF.sound].concat()).await, Ok(()), "{index:02x?}");
        let cut = [header, &index[..index.len() - 1]].concat();
        assert_eq!(checker.verdict(&cut).await, refused("/", "an integer is cut short or too long"), "{index:02x?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_compressed_datum_that_is_cut_or_fails_its_checksum_is_refused() {
    let checker = AVRO.checker("glue").await;
    let mut body = [GLUE_ZLIB, &zlib(AVRO.sound)].concat();
    let last = body.pop().unwrap();
    for damaged in [[&body[..], &[!last]].concat(), body] {
        let flaw = checker.verdict(&damaged).await.unwrap_err();
        assert!(flaw.contains("its compressed datum is damaged"), "{flaw}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_compressed_datum_may_expand_to_16_mib_and_no_more() {
    const LIMIT: usize = 16 << 20;
    let schema = json!({ "type": "fixed", "name": "Blob", "size": LIMIT });
    let checker = Checker::new(json!({ "format": "avro", "schema": schema, "framing": "glue" })).await;
    let bodies = [LIMIT, LIMIT + 1].map(|size| [GLUE_ZLIB, &zlib(&vec![0; size])].concat());
    assert_eq!(checker.verdicts(&bodies).await, [Ok(()), refused("/", "it expands to more than 16 MiB")]);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_framing_is_refused_with_the_known_ones() {
    let error = refusal("schema", "{ format: avro, schema: int, framing: apicurio }").await;
    assert!(error.contains("apicurio") && error.contains("single_object"), "{error}");
}
