use pontoon_core::expr::Template;
use pontoon_core::{Class, Header};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::mutation::seeded;
use crate::{with_body, with_header};

fn template(text: &str) -> Template {
    text.parse().unwrap()
}

#[test]
fn braces_must_be_single_and_hold_a_field() {
    for text in ["{a", "a}", "{{a}}", "{a{b}}", "}{", "{}", "{subject.x}", r#"{"json": 1}"#] {
        assert!(text.parse::<Template>().is_err(), "{text}");
    }
    assert!(template("").is_fixed() && template("a/b").is_fixed() && !template("a/{ b }").is_fixed());
}

#[test]
fn rendering_names_the_first_field_that_is_missing() {
    let (template, envelope) = (template("{$.a}-{$.b}-{c}"), with_body(r#"{"a": 1, "b": {}}"#));
    assert_eq!(template.render(&envelope).unwrap_err().to_string(), "$.b");
}

#[test]
fn a_value_that_would_change_an_addresss_shape_is_poison() {
    for value in ["a/b", "+", "a#", "$aws", "", "a\nb"] {
        let fault = template("devices/{d}").address(&with_header("d", value)).unwrap_err();
        assert_eq!(fault.class, Class::Poison, "{value:?}");
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn a_value_goes_in_as_it_is_and_is_never_expanded(parts in vec(("[^{}]{0,5}", "\\{h0\\}|.{0,5}"), 0..5)) {
        let (mut text, mut expected, mut envelope) = (String::new(), String::new(), with_body(""));
        for (index, (literal, value)) in parts.iter().enumerate() {
            text += &format!("{literal}{{h{index}}}");
            expected += &format!("{literal}{value}");
            envelope = envelope.with_header(format!("h{index}"), Header::text(value));
        }
        prop_assert_eq!(template(&text).render(&envelope).ok(), Some(expected));
    }

    #[test]
    fn an_address_keeps_its_levels_and_only_its_values_are_escaped(value in "[a-c/+#$\\n é]{0,3}") {
        let is_safe = !value.is_empty() && !value.starts_with('$') && !value.contains(['/', '+', '#', '\n']);
        let address = template("{d}/x y").address(&with_header("d", &value)).ok();
        let escaped = address.map(|address| address.escaped(|value| format!("<{value}>")));
        prop_assert_eq!(escaped, is_safe.then(|| format!("<{value}>/x y")));
    }
}
