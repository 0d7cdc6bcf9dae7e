//! `@csv`, `@uri` and the other ways to put a value safely into another language.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::{Builtin, functions};
use crate::expr::jq::error::{Answer, fail};
use crate::expr::jq::meter;
use crate::expr::jq::value::{Text, Value};

const URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Each character that has a meaning, with what stands for it.
type Escapes = &'static [(char, &'static str)];

const HTML: Escapes = &[('<', "&lt;"), ('>', "&gt;"), ('&', "&amp;"), ('\'', "&apos;"), ('"', "&quot;")];

/// How the items of an array are written on one line.
struct Row {
    separator: &'static str,
    quote: &'static str,
    escapes: Escapes,
    null: &'static str,
    refusal: &'static str,
}

const CSV: Row =
    Row { separator: ",", quote: "\"", escapes: &[('"', "\"\"")], null: "", refusal: "{} is not valid in a csv row" };
const TSV: Row =
    Row { separator: "\t", quote: "", escapes: &[('\t', r"\t"), ('\n', r"\n"), ('\r', r"\r"), ('\\', r"\\")], ..CSV };
const SHELL: Row = Row {
    separator: " ",
    quote: "'",
    escapes: &[('\'', r"'\''")],
    null: "null",
    refusal: "{} can not be escaped for shell",
};

pub(super) fn all() -> Vec<Builtin> {
    functions! {
        "@text" / 0: |input, []| Ok(Value::Text(input.to_text())),
        "@json" / 0: |input, []| Ok(Value::Text(input.to_json())),
        "@html" / 0: |input, []| Ok(Value::Text(escape(&input.to_text(), HTML, Text::default()))),
        "@csv" / 0: |input, []| CSV.write(input.list()?),
        "@tsv" / 0: |input, []| TSV.write(input.list()?),
        "@sh" / 0: |input, []| if let Value::List(items) = &input { SHELL.write(items) } else { SHELL.write(&[input]) },
        "@uri" / 0: |input, []| {
            let (text, mut encoded) = (Value::Text(input.to_text()), Text::default());
            utf8_percent_encode(text.text()?, URI).for_each(|piece| encoded.push(piece));
            Ok(Value::Text(encoded))
        },
        "@urid" / 0: |input, []| {
            let text = Value::Text(input.to_text());
            let decoded = percent_decode_str(text.text()?).decode_utf8();
            Ok(decoded.map_err(|_| fail("{} is not a valid uri encoding", &[&text]))?.into_owned().into())
        },
        "@base64" / 0: |input, []| Ok(BASE64.encode(Value::Text(input.to_text()).text()?).into()),
        "@base64d" / 0: |input, []| {
            let text = Value::Text(input.to_text());
            let bytes = BASE64.decode(text.text()?).map_err(|_| fail("{} is not valid base64 data", &[&text]))?;
            Ok(String::from_utf8_lossy(&bytes).into_owned().into())
        },
    }
}

fn escape(text: &str, escapes: Escapes, mut out: Text) -> Text {
    meter::spend(text.len());
    let escape_of = |character| escapes.iter().find(|(special, _)| *special == character).map(|(_, escape)| *escape);
    for piece in text.split_inclusive(|character| escape_of(character).is_some()) {
        let escape = piece.chars().next_back().and_then(escape_of);
        out.push(&piece[..piece.len() - usize::from(escape.is_some())]);
        out.push(escape.unwrap_or_default());
    }
    out
}

impl Row {
    fn write(&self, items: &[Value]) -> Answer {
        let mut row = Text::default();
        for (place, item) in items.iter().enumerate() {
            row.push(if place > 0 { self.separator } else { "" });
            match item {
                Value::Null => row.push(self.null),
                Value::Text(text) => {
                    row.push(self.quote);
                    row = escape(text, self.escapes, row);
                    row.push(self.quote);
                }
                Value::List(_) | Value::Object(_) => return Err(fail(self.refusal, &[item])),
                _ => row.push(&item.to_json()),
            }
        }
        Ok(Value::Text(row))
    }
}
