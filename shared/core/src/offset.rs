//! A record's place in its stream.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Kinesis's longest sequence number.
const MAX_DIGITS: usize = 129;
/// The least length that two digits do not say by themselves.
const LONG: usize = 99;
const INDEX_DIGITS: usize = 7;

/// A sequence number of any length and, if its record holds several messages, the message's index there. It is written
/// as `4959…` or `4959…/2`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Offset {
    digits: Box<str>,
    index: Option<u32>,
}

impl Offset {
    /// The offset of one of the messages that share this one's record.
    #[must_use]
    pub fn at(&self, index: u32) -> Self {
        Self { digits: self.digits.clone(), index: Some(index) }
    }

    /// Text that sorts bytewise as the offsets do.
    pub(crate) fn order(&self) -> String {
        let order = order_of(&self.digits);
        match self.index {
            Some(index) => format!("{order}s{index:0INDEX_DIGITS$}"),
            None => order,
        }
    }
}

/// `digits` after their count, so that 987 (`03987`) sorts before 1000 (`041000`). A count of 99 or more is written as
/// `99` and then in full.
pub(crate) fn order_of(digits: &str) -> String {
    match digits.len() {
        length @ ..LONG => format!("{length:02}{digits}"),
        length => format!("{LONG}{length:03}{digits}"),
    }
}

impl FromStr for Offset {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let flaw = || format!("a sequence number is 1 to {MAX_DIGITS} digits");
        let (digits, index) = text.split_once('/').map_or((text, None), |(digits, index)| (digits, Some(index)));
        if !(1..=MAX_DIGITS).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(flaw());
        }
        // DynamoDB pads some of its numbers with zeros, which would make them sort as longer ones.
        let padding = digits.bytes().take(digits.len() - 1).take_while(|byte| *byte == b'0').count();
        Ok(Self { digits: digits[padding..].into(), index: index.map(str::parse).transpose().map_err(|_| flaw())? })
    }
}

impl TryFrom<String> for Offset {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Offset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.digits)?;
        self.index.map_or(Ok(()), |index| write!(f, "/{index}"))
    }
}

impl From<Offset> for String {
    fn from(offset: Offset) -> Self {
        offset.to_string()
    }
}

#[cfg(test)]
mod tests {
    use bigdecimal::num_bigint::BigUint;
    use proptest::prelude::*;

    use super::*;

    const WRITTEN: &str = "0{0,2}[0-9]{1,3}|[0-9]{38,41}|[0-9]{97,101}|[0-9]{1,129}";

    proptest! {
        #[test]
        fn offsets_of_any_length_sort_as_their_numbers_do(
            (one, other) in (WRITTEN, WRITTEN),
            indexes in any::<[u16; 2]>(),
            is_same in any::<bool>(),
        ) {
            let other = if is_same { one.clone() } else { other };
            let [ours, theirs] = [(&one, indexes[0]), (&other, indexes[1])].map(|(digits, index)| {
                let offset = digits.parse::<Offset>().unwrap().at(index.into());
                assert_eq!(offset.to_string().parse(), Ok(offset.clone()));
                (offset.order(), (digits.parse::<BigUint>().unwrap(), index))
            });
            prop_assert_eq!(ours.0.cmp(&theirs.0), ours.1.cmp(&theirs.1));
        }
    }

    #[test]
    fn anything_but_digits_is_refused() {
        for text in ["", "-1", "1e9", "12/", "12/x", &"9".repeat(130)] {
            assert!(text.parse::<Offset>().is_err(), "{text}");
        }
    }
}
