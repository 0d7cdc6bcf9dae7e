//! The `regex` crate is the reference for patterns that spend from a budget.

use pontoon_core::expr::{Reading, Regex};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::mutation::seeded;

const ATOMS: &str = r"a b é K ß 0 - . \w \W \d \s \p{L} \p{Greek} \PL [a-é] [^a] [^\n] [🙂-🙏] (?-u:\w)";
const LOOKS: &str = r"^ $ \b \B \< \> (?-u:\b) (?-u:\B)";
/// U+212A is the Kelvin sign, which folds to `k`, and `٣` is a digit.
const TEXT: &str = "[abkK0_ éÉßẞλ٣\u{212a}\u{a0}🙂中\n\r-]{0,8}";

fn pattern() -> impl Strategy<Value = String> {
    let one_of = |words: &str| select(Vec::from_iter(words.split(' ').map(String::from)));
    let body = prop_oneof![4 => one_of(ATOMS), 1 => one_of(LOOKS)].prop_recursive(3, 12, 3, move |inner| {
        prop_oneof![
            vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            vec(inner.clone(), 2..3).prop_map(|parts| format!("({})", parts.join("|"))),
            (inner, one_of("* + ? *? {2} {1,3}")).prop_map(|(part, times)| format!("(?:{part}){times}")),
        ]
    });
    (select(&["", "", "(?i)", "(?m)", "(?s)", "(?mR)"][..]), body).prop_map(|(flags, body)| format!("{flags}{body}"))
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_pattern_matches_what_the_reference_matches(pattern in pattern(), texts in vec(TEXT, 30)) {
        let (ours, reference) = (Regex::new(&pattern).unwrap(), regex::Regex::new(&pattern).unwrap());
        let reading = Reading::default();
        for text in texts {
            prop_assert_eq!(ours.is_match(&text, &reading), Ok(reference.is_match(&text)), "{:?}", text);
        }
    }
}

#[test]
fn a_counted_unicode_class_loads_and_still_knows_unicode() {
    let name = Regex::new(r"^\w{1,32}$").unwrap();
    for (text, expected) in [("Zoë_中文", true), (&"é".repeat(32), true), (&"é".repeat(33), false), ("a🙂", false)]
    {
        assert_eq!(name.is_match(text, &Reading::default()), Ok(expected), "{text}");
    }
}
