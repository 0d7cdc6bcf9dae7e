//! Numbers. One that is only passed on keeps its digits, and arithmetic on decimals is exact.

use std::borrow::Cow;
use std::cmp::Ordering;

use bigdecimal::{BigDecimal, RoundingMode};

use super::meter;
use super::value::Text;
use crate::expr::budget::TooCostly;
use crate::expr::json::{MAX_NUMBER_DIGITS, paid_decimal};

/// Every whole number below this is exact as a float.
const MAX_EXACT_FLOAT: f64 = (1_u64 << 53) as f64;
const STEPS_PER_QUOTIENT_DIGIT: usize = 20;

#[derive(Clone)]
pub(super) enum Number {
    Integer(i64),
    /// Any other exact number, as JSON text.
    Decimal(Text),
    /// A result that is not exact, such as a third or a square root.
    Float(f64),
}

impl Number {
    pub fn from_json(json: &str) -> Self {
        match json.parse() {
            Ok(integer) if json != "-0" => Self::Integer(integer),
            _ => Self::Decimal(Text::new(json.into())),
        }
    }

    /// Takes JSON's numbers, and also `+1`, `.5` and `007`.
    pub fn parse(text: &str) -> Option<Self> {
        meter::scan(text.len());
        if !text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte)) {
            return None;
        }
        if serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok() {
            return Some(Self::from_json(text));
        }
        meter::with_budget(|budget| paid_decimal(text, budget)).map(Self::from_decimal)
    }

    /// A whole result is exact from here on, so that `19.90 * pow(10; 2)` is 1990.
    pub fn from_float(float: f64) -> Self {
        if float.fract() == 0.0 && float.abs() < MAX_EXACT_FLOAT {
            Self::Integer(float as i64)
        } else {
            Self::Float(float)
        }
    }

    pub fn from_decimal(decimal: BigDecimal) -> Self {
        let text = decimal.normalized().to_plain_string();
        meter::spend(20 + 4 * text.len());
        if text.len() > MAX_NUMBER_DIGITS {
            meter::stop(TooCostly::Digits(MAX_NUMBER_DIGITS));
        }
        Self::from_json(&text)
    }

    /// JSON has no NaN or infinity, so they become `null` and the largest float, as in jq.
    pub fn to_json(&self) -> Cow<'_, str> {
        match self {
            Self::Integer(integer) => integer.to_string().into(),
            Self::Decimal(json) => json.as_str().into(),
            Self::Float(float) => serde_json::Value::from(float.clamp(f64::MIN, f64::MAX)).to_string().into(),
        }
    }

    pub fn to_float(&self) -> f64 {
        match self {
            Self::Integer(integer) => *integer as f64,
            Self::Decimal(json) => {
                meter::scan(json.len() + 16);
                json.parse().unwrap_or(f64::NAN)
            }
            Self::Float(float) => *float,
        }
    }

    /// Rounded down, and held within an `i64`.
    pub fn to_index(&self) -> i64 {
        if let Self::Integer(integer) = self { *integer } else { self.to_float().floor() as i64 }
    }

    fn to_decimal(&self) -> BigDecimal {
        if let Self::Integer(integer) = self {
            return (*integer).into();
        }
        // An infinity is only ever compared, and is beyond every decimal that has a size to compute with.
        let json = match self {
            Self::Float(float) if float.is_infinite() => format!("{}e{MAX_NUMBER_DIGITS}", 9.0 * float.signum()).into(),
            _ => self.to_json(),
        };
        meter::with_budget(|budget| paid_decimal(&json, budget)?.ok_or(TooCostly::Digits(MAX_NUMBER_DIGITS)))
    }

    pub fn is_nan(&self) -> bool {
        matches!(self, Self::Float(float) if float.is_nan())
    }

    pub fn is_zero(&self) -> bool {
        self.compare(&Self::Integer(0)).is_eq()
    }

    /// Exact. NaN is below every other number.
    pub fn compare(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Integer(ours), Self::Integer(theirs)) => ours.cmp(theirs),
            // Floats are cheap to compare, and wrong only when they say "equal".
            _ => match self.to_float().partial_cmp(&other.to_float()) {
                None => other.is_nan().cmp(&self.is_nan()),
                Some(Ordering::Equal) if self.to_json() == other.to_json() => Ordering::Equal,
                Some(Ordering::Equal) => self.to_decimal().cmp(&other.to_decimal()),
                Some(ordering) => ordering,
            },
        }
    }

    pub fn negate(&self) -> Self {
        match self {
            Self::Integer(0) => Self::Integer(0),
            Self::Float(float) => Self::Float(-float),
            _ => {
                let json = self.to_json();
                Self::from_json(&json.strip_prefix('-').map_or_else(|| format!("-{json}"), String::from))
            }
        }
    }

    pub fn abs(&self) -> Self {
        if self.to_float().is_sign_negative() { self.negate() } else { self.clone() }
    }

    /// To a whole number.
    pub fn round(&self, mode: RoundingMode) -> Self {
        match self {
            Self::Integer(_) => self.clone(),
            Self::Float(float) if !float.is_finite() => self.clone(),
            _ => Self::from_decimal(self.to_decimal().with_scale_round(0, mode)),
        }
    }

    pub fn add(&self, other: &Self) -> Self {
        self.combine(
            other,
            i64::checked_add,
            |ours, theirs| ours + theirs,
            |ours, theirs| Self::from_decimal(ours + theirs),
        )
    }

    pub fn subtract(&self, other: &Self) -> Self {
        self.combine(
            other,
            i64::checked_sub,
            |ours, theirs| ours - theirs,
            |ours, theirs| Self::from_decimal(ours - theirs),
        )
    }

    pub fn multiply(&self, other: &Self) -> Self {
        self.combine(
            other,
            i64::checked_mul,
            |ours, theirs| ours * theirs,
            |ours, theirs| Self::from_decimal(ours * theirs),
        )
    }

    /// Exact if the quotient ends within 100 digits, and otherwise the nearest float. Nothing if `other` is zero.
    pub fn divide(&self, other: &Self) -> Option<Self> {
        let whole = |ours: i64, theirs| ours.checked_div(theirs).filter(|_| ours % theirs == 0);
        let decimal = |ours: BigDecimal, theirs: BigDecimal| {
            let quotient = &ours / &theirs;
            meter::spend(quotient.digits() as usize * (STEPS_PER_QUOTIENT_DIGIT + theirs.digits() as usize / 16));
            match &quotient * theirs == ours {
                true => Self::from_decimal(quotient),
                false => Self::Float(quotient.to_scientific_notation().parse().unwrap_or(f64::NAN)),
            }
        };
        (!other.is_zero()).then(|| self.combine(other, whole, |ours, theirs| ours / theirs, decimal))
    }

    /// Of the whole parts, as in jq. Nothing if that of `other` is zero.
    pub fn remainder(&self, other: &Self) -> Option<Self> {
        let (ours, theirs) = (self.round(RoundingMode::Down), other.round(RoundingMode::Down));
        let decimal = |ours: BigDecimal, theirs: BigDecimal| Self::from_decimal(ours % theirs);
        (!theirs.is_zero()).then(|| ours.combine(&theirs, i64::checked_rem, |ours, theirs| ours % theirs, decimal))
    }

    /// Uses the cheapest of three forms of one operation that gives the right answer.
    fn combine(
        &self,
        other: &Self,
        on_integers: fn(i64, i64) -> Option<i64>,
        on_floats: fn(f64, f64) -> f64,
        on_decimals: fn(BigDecimal, BigDecimal) -> Self,
    ) -> Self {
        meter::spend(2);
        let cheaply = match (self, other) {
            (Self::Integer(ours), Self::Integer(theirs)) => on_integers(*ours, *theirs).map(Self::Integer),
            (Self::Float(_), _) | (_, Self::Float(_)) => {
                Some(Self::from_float(on_floats(self.to_float(), other.to_float())))
            }
            _ => None,
        };
        cheaply.unwrap_or_else(|| on_decimals(self.to_decimal(), other.to_decimal()))
    }
}
