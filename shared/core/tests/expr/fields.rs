use pontoon_core::Header;
use pontoon_core::expr::Field;
use proptest::prelude::*;

use crate::mutation::seeded;
use crate::{with_body, with_header};

fn field(text: &str) -> Field {
    text.parse().unwrap()
}

#[test]
fn each_form_of_field_reads_its_own_part() {
    let mut envelope = with_body(r#"{"n": 1.50, "s": "a\u00e9", "none": null, "list": [1]}"#)
        .with_header("x-env", Header::text("prod"))
        .with_header("id", Header::text("the header"))
        .with_header("bin", Header::binary(vec![0xff]));
    envelope.subject = Some("events//7".into());
    for (text, expected) in [
        ("id", Some("m-1")),
        ("header.id", Some("the header")),
        ("subject", Some("events//7")),
        ("subject.0", Some("events")),
        ("subject.1", Some("")),
        ("subject.3", None),
        ("x-env", Some("prod")),
        ("X-Env", None),
        ("bin", Some("/w==")),
        ("$.n", Some("1.50")),
        ("$.s", Some("aé")),
        ("$.none", None),
        ("$.list", None),
    ] {
        assert_eq!(field(text).text(&envelope).as_deref(), expected, "{text}");
    }
}

#[test]
fn the_words_of_a_field_take_any_letter_case_and_a_headers_name_keeps_its_own() {
    for (text, meant) in [("HEADER.X-Env", "header.X-Env"), ("Subject", "subject"), ("SUBJECT.2", "subject.2")] {
        assert_eq!(field(text).to_string(), meant);
    }
}

#[test]
fn a_slip_is_refused_rather_than_read_as_a_header_that_never_comes() {
    for (text, advice) in [
        ("ID", "write `id`"),
        ("headers.x-env", "write `header.x-env`"),
        ("body.user.name", "write `$.user.name`"),
        ("payload.kind", "write `$.kind`"),
        ("subject.first", "`subject.0`"),
        ("\"a\": 1", "is not a field"),
        ("header.", "a field is"),
        (" ", "a field is"),
        ("$user", "not a JSONPath"),
    ] {
        let refusal = text.parse::<Field>().unwrap_err();
        assert!(refusal.contains(advice), "{text}: {refusal}");
    }
}

#[test]
fn a_body_that_is_not_json_has_no_fields() {
    for body in ["", "plain text", r#"{"a": 1"#, r#"{"a": 1} trailing"#] {
        assert!(field("$.a").values(&with_body(body)).is_empty(), "{body}");
    }
    assert_eq!(field("$.a").text(&with_body("\u{feff}{\"a\": 1}\r\n")).as_deref(), Some("1"));
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn the_header_prefix_reaches_a_header_of_any_name(name in "id|ID|subject|body\\.a|\\$\\.a|[ -~]{0,8}[!-~]") {
        let envelope = with_header(&name, "found");
        let found = field(&format!("header.{name}")).text(&envelope);
        prop_assert_eq!(found.as_deref(), Some("found"));
    }

    #[test]
    fn a_number_keeps_every_digit(number in "-?[1-9][0-9]{0,60}(\\.[0-9]{1,40})?([eE]-?[0-9]{1,2})?") {
        let envelope = with_body(&format!(r#"{{"a": [{number}]}}"#));
        for path in ["$.a[0]", "$.a[*]", "$..[0]"] {
            let found = field(path).text(&envelope);
            prop_assert_eq!(found.as_deref(), Some(number.as_str()));
        }
    }
}

#[test]
fn a_field_is_read_from_the_body_as_it_is_now() {
    let field: Field = "$.a".parse().unwrap();
    let mut envelope = pontoon_core::Envelope::new("m", r#"{"a":1}"#, Default::default());
    let wide = format!(r#"{{{}"a":3}}"#, r#""b":0,"#.repeat(1000));
    assert_eq!(field.text(&envelope).as_deref(), Some("1"));
    for (body, expected) in [(r#"{"a":2}"#, Some("2")), ("text", None), (&wide, Some("3"))] {
        envelope.body = body.to_owned().into();
        assert_eq!(field.text(&envelope).as_deref(), expected);
        assert_eq!(
            field.text(&pontoon_core::Envelope::new("m", body.to_owned(), Default::default())).as_deref(),
            expected
        );
    }
}

#[test]
fn a_meta_field_yields_to_a_header_of_its_name_and_is_stored_as_that_header() {
    let field: Field = "meta.sns.message_id".parse().unwrap();
    let (mut plain, mut both) = (with_body(""), with_header("meta.sns.message_id", "header"));
    for envelope in [&mut plain, &mut both] {
        envelope.meta.insert("meta.sns.message_id".into(), "fact".into());
    }
    assert_eq!([field.text(&plain), field.text(&both)], [Some("fact".into()), Some("header".into())]);
    assert_eq!(field.stored_name(), "header.meta.sns.message_id");
}
