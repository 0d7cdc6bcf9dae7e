//! SQS's rules for a message attribute. SNS is held to them too: it accepts more, and then
//! silently fails to deliver to a queue.

use pontoon_core::Header;

use super::body::is_legal_text;

const MAX_NAME_BYTES: usize = 256;
const MAX_TYPE_BYTES: usize = 256;
const MAX_NUMBER_DIGITS: usize = 38;
const NUMBER_EXPONENTS: std::ops::RangeInclusive<i64> = -128..=126;

pub(super) fn size<'a>(attributes: impl IntoIterator<Item = &'a (String, Header)>) -> usize {
    attributes.into_iter().map(|(name, header)| size_of_one(name, header)).sum()
}

fn size_of_one(name: &str, header: &Header) -> usize {
    name.len() + header.data_type().len() + header.as_bytes().len()
}

pub(super) fn measure(name: &str, header: &Header) -> Result<usize, &'static str> {
    let data_type = header.data_type();
    if !is_legal_name(name) {
        return Err("is not a legal attribute name (1 to 256 of `A-Z a-z 0-9 _ - .`, not under `AWS.` or `Amazon.`)");
    }
    if data_type.len() > MAX_TYPE_BYTES || data_type.ends_with('.') || !is_legal_text(data_type.as_bytes()) {
        return Err("has an illegal type label");
    }
    match header.base_type() {
        "String" if !is_legal_text(header.as_bytes()) => Err("holds a character that the destination does not allow"),
        "Number" if !header.as_text().is_some_and(is_legal_number) => Err("is not a number of at most 38 digits"),
        "String" | "Number" | "Binary" => Ok(size_of_one(name, header)),
        _ => Err("has a type other than `String`, `Number` and `Binary`"),
    }
}

fn is_legal_name(name: &str) -> bool {
    let reserved = |prefix: &str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    name.len() <= MAX_NAME_BYTES
        && name.split('.').all(|part| !part.is_empty() && part.bytes().all(legal))
        && !reserved("aws.")
        && !reserved("amazon.")
}

fn is_legal_number(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let Ok(exponent) = exponent.parse::<i32>() else { return false };
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return false;
    }
    let Some(first) = digits.find(|digit| digit != '0') else { return true };
    let magnitude = i64::from(exponent) + whole.len() as i64 - first as i64 - 1;
    digits.trim_matches('0').len() <= MAX_NUMBER_DIGITS && NUMBER_EXPONENTS.contains(&magnitude)
}
