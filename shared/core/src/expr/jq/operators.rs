//! `+`, `-`, `*`, `/` and `%`, for each pair of types that jq gives them a meaning for.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use super::error::{Answer, fail};
use super::meter::{self, Memory};
use super::value::{Object, Value};

impl Add for Value {
    type Output = Answer;

    fn add(self, other: Self) -> Answer {
        meter::spend(2);
        Ok(match (self, other) {
            (Self::Null, only) | (only, Self::Null) => only,
            (Self::Number(ours), Self::Number(theirs)) => Self::Number(ours.add(&theirs)),
            (Self::Text(mut ours), Self::Text(theirs)) => {
                ours.push(&theirs);
                Self::Text(ours)
            }
            (Self::List(mut ours), Self::List(theirs)) => {
                theirs.iter().for_each(|item| ours.push(item.clone()));
                Self::List(ours)
            }
            (Self::Object(mut ours), Self::Object(theirs)) => {
                theirs.iter().for_each(|(name, value)| ours.set(name.clone(), value.clone()));
                Self::Object(ours)
            }
            (ours, theirs) => return Err(fail("{} and {} cannot be added", &[&ours, &theirs])),
        })
    }
}

impl Sub for Value {
    type Output = Answer;

    fn sub(self, other: Self) -> Answer {
        match (&self, &other) {
            (Self::Number(ours), Self::Number(theirs)) => Ok(Self::Number(ours.subtract(theirs))),
            (Self::List(ours), Self::List(theirs)) => {
                Ok(ours.iter().filter(|item| !theirs.contains(item)).cloned().collect())
            }
            _ => Err(fail("{} and {} cannot be subtracted", &[&self, &other])),
        }
    }
}

impl Mul for Value {
    type Output = Answer;

    fn mul(self, other: Self) -> Answer {
        Ok(match (self, other) {
            (Self::Number(ours), Self::Number(theirs)) => Self::Number(ours.multiply(&theirs)),
            (Self::Text(text), Self::Number(times)) | (Self::Number(times), Self::Text(text)) => {
                let Some(times) = usize::try_from(times.to_index()).ok().filter(|_| !times.is_nan()) else {
                    return Ok(Self::Null);
                };
                // Stops the run before the string is made, if there is no room for it.
                drop(Memory::of(text.len().saturating_mul(times)));
                text.as_str().repeat(times).into()
            }
            (Self::Object(ours), Self::Object(theirs)) => Self::Object(merge(ours, &theirs)),
            (ours, theirs) => return Err(fail("{} and {} cannot be multiplied", &[&ours, &theirs])),
        })
    }
}

fn merge(mut ours: Object, theirs: &Object) -> Object {
    for (name, value) in theirs.iter() {
        let merged = match (ours.find(name), value) {
            (Some(Value::Object(ours)), Value::Object(theirs)) => Value::Object(merge(ours.clone(), theirs)),
            _ => value.clone(),
        };
        ours.set(name.clone(), merged);
    }
    ours
}

impl Div for Value {
    type Output = Answer;

    fn div(self, other: Self) -> Answer {
        match (&self, &other) {
            (Self::Number(ours), Self::Number(theirs)) => ours
                .divide(theirs)
                .map(Self::Number)
                .ok_or_else(|| fail("{} and {} cannot be divided because the divisor is zero", &[&self, &other])),
            (Self::Text(_), Self::Text(_)) => Ok(split(self.text()?, other.text()?)),
            _ => Err(fail("{} and {} cannot be divided", &[&self, &other])),
        }
    }
}

pub(super) fn split(text: &str, separator: &str) -> Value {
    if text.is_empty() || separator.is_empty() {
        return text.chars().map(|character| character.to_string().into()).collect();
    }
    text.split(separator).map(Value::from).collect()
}

impl Rem for Value {
    type Output = Answer;

    fn rem(self, other: Self) -> Answer {
        let (Self::Number(ours), Self::Number(theirs)) = (&self, &other) else {
            return Err(fail("{} and {} cannot be divided (remainder)", &[&self, &other]));
        };
        let by_zero = || fail("{} and {} cannot be divided (remainder) because the divisor is zero", &[&self, &other]);
        ours.remainder(theirs).map(Self::Number).ok_or_else(by_zero)
    }
}

impl Neg for Value {
    type Output = Answer;

    fn neg(self) -> Answer {
        let Self::Number(number) = &self else { return Err(fail("{} cannot be negated", &[&self])) };
        Ok(Self::Number(number.negate()))
    }
}
