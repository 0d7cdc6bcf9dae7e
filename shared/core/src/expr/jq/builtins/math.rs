//! Functions on numbers. Rounding is exact. The rest use floats, from a library that gives the same result on any machine.

use bigdecimal::RoundingMode;

use super::{Builtin, functions};
use crate::expr::jq::error::Answer;
use crate::expr::jq::meter;
use crate::expr::jq::value::Value;

const STEPS_PER_FUNCTION: usize = 10;

macro_rules! on_floats {
    (one: $($one:literal $of_one:ident)*; two: $($two:literal $of_two:ident)*) => {
        functions! {
            $($one / 0: |input, []| Ok(libm::$of_one(float(&input)?).into()),)*
            $($two / 2: |_, [x, y]| Ok(libm::$of_two(float(&x)?, float(&y)?).into()),)*
        }
    };
}

pub(super) fn all() -> Vec<Builtin> {
    let mut all = functions! {
        "floor" / 0: |input, []| round(&input, RoundingMode::Floor),
        "ceil" / 0: |input, []| round(&input, RoundingMode::Ceiling),
        "round" / 0: |input, []| round(&input, RoundingMode::HalfUp),
        "trunc" / 0: |input, []| round(&input, RoundingMode::Down),
        "rint" / 0: |input, []| round(&input, RoundingMode::HalfEven),
        "fabs" / 0: |input, []| Ok(Value::Number(input.number()?.abs())),
        "infinite" / 0: |_, []| Ok(f64::INFINITY.into()),
        "nan" / 0: |_, []| Ok(f64::NAN.into()),
        "isinfinite" / 0: |input, []| Ok(is(&input, f64::is_infinite)),
        "isnan" / 0: |input, []| Ok(is(&input, f64::is_nan)),
        "isnormal" / 0: |input, []| Ok(is(&input, f64::is_normal)),
        "ldexp" / 2: |_, [x, exponent]| Ok(libm::ldexp(float(&x)?, float(&exponent)? as i32).into()),
        "fma" / 3: |_, [x, y, z]| Ok(libm::fma(float(&x)?, float(&y)?, float(&z)?).into()),
        "frexp" / 0: |input, []| Ok(pair(libm::frexp(float(&input)?))),
        "modf" / 0: |input, []| Ok(pair(libm::modf(float(&input)?))),
        "lgamma_r" / 0: |input, []| Ok(pair(libm::lgamma_r(float(&input)?))),
    };
    all.extend(on_floats! {
        one: "acos" acos "acosh" acosh "asin" asin "asinh" asinh "atan" atan "atanh" atanh "cbrt" cbrt "cos" cos
            "cosh" cosh "erf" erf "erfc" erfc "exp" exp "exp10" exp10 "exp2" exp2 "expm1" expm1 "gamma" lgamma
            "lgamma" lgamma "log" log "log10" log10 "log1p" log1p "log2" log2 "sin" sin "sinh" sinh "sqrt" sqrt
            "tan" tan "tanh" tanh "tgamma" tgamma;
        two: "atan2" atan2 "copysign" copysign "drem" remainder "fdim" fdim "fmax" fmax "fmin" fmin "fmod" fmod
            "hypot" hypot "nextafter" nextafter "nexttoward" nextafter "pow" pow "remainder" remainder
    });
    all
}

fn round(input: &Value, mode: RoundingMode) -> Answer {
    Ok(Value::Number(input.number()?.round(mode)))
}

fn float(value: &Value) -> Answer<f64> {
    meter::spend(STEPS_PER_FUNCTION);
    Ok(value.number()?.to_float())
}

fn is(value: &Value, test: fn(f64) -> bool) -> Value {
    matches!(value, Value::Number(number) if test(number.to_float())).into()
}

fn pair((first, second): (f64, impl Into<f64>)) -> Value {
    [first.into(), second.into().into()].into_iter().collect()
}
