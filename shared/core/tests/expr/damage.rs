//! Bodies that are not quite JSON.

use pontoon_core::expr::{Field, describe_damage};

use crate::with_body;

#[test]
fn damage_is_told_by_its_offset_and_what_is_there() {
    let cases: [(&[u8], &str); 14] = [
        (b"{\"a\":1}\0", "offset 7, found a NUL byte"),
        (b"{\"a\": NaN}", "offset 6, found `NaN`"),
        (b"{\"a\": nan}", "offset 6, found `nan`"),
        (b"{\"a\": -Infinity}", "offset 7, found `Infinity`"),
        (b"{\"a\": True}", "offset 6, found `True`"),
        (b"{'a': 1}", "offset 1, found `'`"),
        (b"{\"a\": 1,}", "offset 8, found `}`"),
        (b"{\"a\":1}{\"a\":2}", "offset 7, found `{`"),
        (b"{\"a\": \"cut", "offset 10, found its end"),
        (b"{\"a\": \"x\ty\"}", "offset 8, found the character U+0009"),
        (b"{\"a\": \"x\ny\"}", "offset 8, found the character U+000A"),
        (b"{\r\n  \"a\": 1\r\n  \"b\": 2\r\n}", "offset 15, found `\"`"),
        (b"{\"a\": \"caf\xe9\"}", "offset 10, found the byte 0xE9, which is not UTF-8"),
        (b"\xef\xbb\xbf{\"a\" 1}", "offset 8, found `1`"),
    ];
    for (body, expected) in cases {
        assert_eq!(describe_damage(body), format!("is not JSON: at {expected}"), "{}", body.escape_ascii());
    }
}

#[test]
fn no_more_than_one_character_of_a_body_is_quoted() {
    assert!(describe_damage(b"{\"password\": hunter}").ends_with("found `h`"));
}

#[test]
fn an_encoded_body_is_told_what_opens_it() {
    for (body, cure) in
        [(&b"\x1f\x8b\x08"[..], "`unwrap: gzip`"), (b"H4sIAAAA", "[base64, gzip]"), (b"\xff\xfe{\0", "UTF-16")]
    {
        assert!(describe_damage(body).contains(cure), "{cure}");
    }
}

#[test]
fn half_of_a_surrogate_pair_hides_no_field_and_reads_as_the_replacement_character() {
    let envelope = with_body(r#"{"\udc00": 0, "note": "cut \ud83d", "whole": "\ud83d\ude42", "rows": [{"id": "r"}]}"#);
    for (path, expected) in [
        ("$.rows[*].id", "r"),
        ("$..id", "r"),
        ("$.note", "cut \u{fffd}"),
        ("$..note", "cut \u{fffd}"),
        ("$.whole", "🙂"),
    ] {
        assert_eq!(path.parse::<Field>().unwrap().text(&envelope).as_deref(), Some(expected), "{path}");
    }
}
