//! Scalar literals, read and written so that every value comes back bit for bit.

use crate::diagnostic::{Result, bail, ensure, error};
use crate::ir::AttrValue;
use crate::tensor::{DType, Tensor};

/// A number split into what Rust can parse and the dtype that its suffix names.
struct Number<'a> {
    digits: &'a str,
    dtype: Option<DType>,
    has_suffix: bool,
}

impl Number<'_> {
    fn split(text: &str) -> Option<Number<'_>> {
        let unsigned = text.strip_prefix('-').unwrap_or(text);
        let suffix_len = match unsigned.strip_prefix("inf").or_else(|| unsigned.strip_prefix("nan")) {
            Some(suffix) if suffix.is_empty() || suffix.starts_with('f') => suffix.len(),
            _ if !unsigned.starts_with(|c: char| c.is_ascii_digit()) => return None,
            _ => unsigned.find(['f', 'i', 'u', 'h']).map_or(0, |at| unsigned.len() - at),
        };
        let (digits, suffix) = text.split_at(text.len() - suffix_len);
        let dtype = match suffix.split_at_checked(1) {
            None if digits.contains(['.', 'e', 'E', 'n']) => Some(DType::Float32),
            None => None,
            Some(("h", "")) => Some(DType::Float16),
            Some(("f", bits)) => Some(DType::from_name(&format!("float{bits}"))?),
            Some(("i", bits)) => Some(DType::from_name(&format!("int{bits}"))?),
            Some(("u", bits)) => Some(DType::from_name(&format!("uint{bits}"))?),
            Some(_) => return None,
        };
        Some(Number { digits, dtype, has_suffix: suffix_len > 0 })
    }

    fn is_float(&self) -> bool {
        self.dtype.is_some_and(DType::is_float)
    }
}

fn boolean(text: &str) -> Option<bool> {
    match text {
        "True" | "true" => Some(true),
        "False" | "false" => Some(false),
        _ => None,
    }
}

/// Whether a word is a literal: `True`, `inff`, `nanf64`.
pub fn is_literal_word(word: &str) -> bool {
    boolean(word).is_some() || Number::split(word).is_some()
}

pub fn parse_scalar(text: &str) -> Result<Tensor> {
    if let Some(value) = boolean(text) {
        return Tensor::from_ints(DType::Bool, &[], &[value.into()]);
    }
    let number = Number::split(text).ok_or_else(|| error!("`{text}` is not a number"))?;
    scalar_of(text, number.digits, number.dtype)
}

/// A number without a suffix as a `dtype`, if it is one. Until 0.8, TVM printed int64 and float64 so.
pub fn parse_bare_scalar(text: &str, dtype: DType) -> Option<Tensor> {
    let number = Number::split(text).filter(|number| !number.has_suffix)?;
    scalar_of(text, number.digits, Some(dtype)).ok()
}

fn scalar_of(text: &str, digits: &str, dtype: Option<DType>) -> Result<Tensor> {
    let invalid = || error!("`{text}` is not a number");
    if let Some(dtype) = dtype.filter(|dtype| dtype.is_float()) {
        // A float32 that went through f64 could be rounded twice.
        let value = match dtype {
            DType::Float32 => digits.parse::<f32>().map(f64::from),
            _ => digits.parse(),
        };
        let value = value.map_err(|_| invalid())?;
        ensure!(dtype.round(value).is_finite() || digits.contains('n'), "{text} is out of range for {dtype}");
        return Tensor::from_floats(dtype, &[], &[value]);
    }
    let value: i128 = digits.parse().map_err(|_| invalid())?;
    let dtype = dtype.unwrap_or(if i32::try_from(value).is_ok() { DType::Int32 } else { DType::Int64 });
    ensure!(dtype.wrap(value) == value, "{text} is out of range for {dtype}");
    Tensor::from_int_fn(dtype, &[], |_| value)
}

/// As in TVM, a float attribute keeps double precision whatever its suffix says.
pub fn parse_attr(text: &str) -> Result<AttrValue> {
    let value = match Number::split(text) {
        Some(number) if number.is_float() => number.digits.parse().ok().map(AttrValue::Float),
        Some(number) => number.digits.parse().ok().map(AttrValue::Int),
        None => boolean(text).map(AttrValue::Bool),
    };
    match value {
        Some(value) => Ok(value),
        None if text.bytes().skip(1).all(|byte| byte.is_ascii_digit()) => {
            bail!("{text} does not fit in 64 bits")
        }
        None => bail!("`{text}` is not a number"),
    }
}

pub fn scalar_as_attr(tensor: &Tensor) -> Option<AttrValue> {
    (tensor.rank() == 0).then(|| element_as_attr(tensor, 0))
}

pub fn element_as_attr(tensor: &Tensor, index: usize) -> AttrValue {
    match tensor.dtype().is_float() {
        true => AttrValue::Float(tensor.float(index)),
        false => AttrValue::Int(tensor.int(index) as i64),
    }
}

/// The literal that TVM writes for a constant, or `None` if it belongs in `#[metadata]`.
pub fn scalar_text(tensor: &Tensor) -> Option<String> {
    if tensor.rank() > 0 {
        return None;
    }
    let text = match tensor.dtype() {
        DType::Bool => AttrValue::Bool(tensor.int(0) != 0).to_string(),
        DType::Int16 => format!("{}i16", tensor.int(0)),
        DType::Int32 => tensor.int(0).to_string(),
        DType::Int64 => format!("{}i64", tensor.int(0)),
        DType::Float16 => like_printf(tensor.float(0), &format!("{:.5e}", tensor.float(0))) + "f16",
        DType::Float32 => like_printf(tensor.float(0), &format!("{:e}", tensor.float(0) as f32)) + "f",
        DType::Float64 => float_text(tensor.float(0)) + "f64",
        _ => return None,
    };
    // No literal spells a NaN's payload.
    (!text.contains("nan") || parse_scalar(&text).as_ref() == Ok(tensor)).then_some(text)
}

/// Like `scalar_text`, but only what stock TVM reads back bit for bit. It takes the digits without their sign for
/// an `i64` or a normal `f64`, checks that against the dtype's range, and only then rounds.
pub fn scalar_text_for_tvm(tensor: &Tensor) -> Option<String> {
    let text = scalar_text(tensor)?;
    let value = tensor.float(0);
    let is_read = match tensor.dtype() {
        DType::Float32 if value.is_finite() => {
            let read: f64 = text.trim_end_matches('f').parse().ok()?;
            let is_exact = read.abs() <= f32::MAX.into() && f64::from(read as f32) == value;
            return Some(if is_exact { text } else { float_text(value) + "f" });
        }
        DType::Float32 => value.is_infinite(),
        DType::Float16 | DType::Float64 => value.is_normal() || value == 0.0,
        _ => tensor.int(0) != i64::MIN.into(),
    };
    is_read.then_some(text)
}

/// A float attribute that stock TVM reads back bit for bit, if a literal can do that.
pub fn float_attr_for_tvm(value: f64) -> Option<String> {
    let suffix = if value.is_finite() && value.abs() > f32::MAX.into() { "f64" } else { "f" };
    (!value.is_subnormal() && !value.is_nan()).then(|| float_text(value) + suffix)
}

/// The shortest digits that read back as `value`.
pub fn float_text(value: f64) -> String {
    like_printf(value, &format!("{value:e}"))
}

/// Lays out the digits of Rust's `scientific` form of `value` as C's `%g` does.
fn like_printf(value: f64, scientific: &str) -> String {
    const LEAST_PRECISION: usize = 6;
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return format!("{sign}{}", if value.is_nan() { "nan" } else { "inf" });
    };
    let exponent: i32 = exponent.parse().unwrap_or_default();
    let digits = mantissa.replace(['-', '.'], "");
    let digits = &digits[..digits.trim_end_matches('0').len().max(1)];
    let with_point = |whole: usize| match digits.split_at_checked(whole) {
        Some((whole, fraction)) if !fraction.is_empty() => format!("{whole}.{fraction}"),
        _ => format!("{digits:0<whole$}"),
    };
    if exponent < -4 || exponent >= digits.len().max(LEAST_PRECISION) as i32 {
        format!("{sign}{}e{exponent:+03}", with_point(1))
    } else if exponent < 0 {
        format!("{sign}0.{}{digits}", "0".repeat((-exponent - 1) as usize))
    } else {
        format!("{sign}{}", with_point(exponent as usize + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn literals_print_as_tvm_writes_them() {
        let literals = "0f -0f 1e-05f 0.0001f 100000f 1e+06f 1234567f 0.1f -3.4028235e+38f inff -inff64 nanf \
                        0.0999756f16 0.1f64 7 -7i16 9007199254740993i64 True";
        for text in literals.split(' ') {
            assert_eq!(scalar_text(&parse_scalar(text).unwrap()).as_deref(), Some(text));
        }
    }

    #[test]
    fn a_literal_must_fit_its_dtype() {
        assert_eq!(parse_scalar("3000000000").unwrap().dtype(), DType::Int64);
        assert_eq!(parse_scalar("40000i16").unwrap_err().message, "40000i16 is out of range for int16");
        assert_eq!(parse_scalar("1e39f").unwrap_err().message, "1e39f is out of range for float32");
        assert_eq!(parse_scalar("1.2.3").unwrap_err().message, "`1.2.3` is not a number");
    }
}
