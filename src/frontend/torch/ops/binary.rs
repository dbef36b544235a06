//! Elementwise operators of several operands, with PyTorch's type promotion.

use super::Table;
use crate::diagnostic::{Result, bail};
use crate::frontend::torch::call::{Call, Converter};
use crate::frontend::torch::value::Value;
use crate::ir::ExprId;
use crate::limits::TYPE_PARTS;
use crate::tensor::DType;

pub const OPS: Table = &[
    (
        "add sub subtract rsub mul multiply div divide true_divide floor_divide floordiv remainder fmod",
        Converter::Value(arithmetic),
    ),
    ("eq ne not_equal lt less le less_equal gt greater ge greater_equal", Converter::Tensor(plain)),
    ("maximum minimum", Converter::Tensor(plain)),
    ("bitwise_and bitwise_or bitwise_xor __and__ __or__ __xor__", Converter::Tensor(plain)),
    ("bitwise_left_shift bitwise_right_shift __lshift__ __rshift__", Converter::Tensor(plain)),
    ("logical_and logical_or logical_xor", Converter::Tensor(plain)),
    ("pow", Converter::Tensor(power)),
    ("where", Converter::Tensor(choose)),
    ("masked_fill", Converter::Tensor(masked_fill)),
    ("addcmul addcdiv", Converter::Tensor(add_scaled)),
    ("lerp", Converter::Tensor(lerp)),
];

/// The dtype that holds both.
pub fn promote(a: DType, b: DType) -> DType {
    match (a, b) {
        (DType::UInt8, DType::Int8) | (DType::Int8, DType::UInt8) => DType::Int16,
        _ => std::cmp::max_by_key(a, b, |dtype| (dtype.is_float(), dtype.bits())),
    }
}

/// Tensors with axes decide the dtype. A 0-d tensor counts only if it is of a higher kind (bool, integer, float),
/// and a Python number only if it is higher still.
pub fn common_dtype(c: &mut Call, operands: &[usize]) -> Result<DType> {
    let mut by_strength = [None; 3];
    for &index in operands {
        let (strength, dtype) = match c.arg(index) {
            Value::Bool(_) => (2, DType::Bool),
            Value::Int(_) => (2, DType::Int64),
            Value::Float(_) => (2, DType::Float32),
            value => {
                let x = c.expr(&value)?;
                (usize::from(c.rank(x)? == 0), c.dtype(x)?)
            }
        };
        by_strength[strength] = Some(by_strength[strength].map_or(dtype, |other| promote(dtype, other)));
    }
    let kind = |dtype: DType| (dtype.is_float(), dtype != DType::Bool);
    let decide = |strong, weak| if kind(weak) > kind(strong) { promote(strong, weak) } else { strong };
    Ok(by_strength.into_iter().flatten().reduce(decide).unwrap_or(DType::Float32))
}

fn operands(c: &mut Call, dtype: DType) -> Result<(ExprId, ExprId)> {
    Ok((c.tensor_as(0, dtype)?, c.tensor_as(1, dtype)?))
}

fn arithmetic(c: &mut Call) -> Result<Value> {
    let op = match (c.name, c.text(2).as_deref()) {
        ("add", _) => "add",
        ("sub" | "subtract" | "rsub", _) => "subtract",
        ("mul" | "multiply", _) => "multiply",
        ("floor_divide" | "floordiv", _) | (_, Some("floor")) => "floor_divide",
        (_, Some("trunc")) => "trunc_divide",
        ("remainder", _) => "floor_mod",
        ("fmod", _) => "trunc_mod",
        _ => "divide",
    };
    if c.name == "rsub" && c.args.len() > 1 {
        let mut args = c.args.to_vec();
        args.swap(0, 1);
        c.args = args.into();
    }
    let alpha = if matches!(op, "add" | "subtract") { c.float_or(2, 1.0)? } else { 1.0 };
    match (c.arg(0), c.arg(1)) {
        (Value::List(a), Value::List(b)) if op == "add" && a.len() + b.len() <= TYPE_PARTS => {
            return Ok(a.iter().chain(&*b).cloned().collect());
        }
        (a, b) if a.is_scalar() && b.is_scalar() => return fold(op, &a, &b, alpha, c.declared().dtype),
        _ => {}
    }
    let mut dtype = common_dtype(c, &[0, 1])?;
    if op == "divide" && !dtype.is_float() {
        // Before PyTorch 1.7, `/` on integers gave integers.
        dtype = c.declared().dtype.unwrap_or(DType::Float32);
    }
    let (a, b) = operands(c, dtype)?;
    let b = c.with("multiply", b, alpha)?;
    let op = match (dtype, op) {
        (DType::Bool, "add") => "logical_or",
        (DType::Bool, "multiply") => "logical_and",
        _ => op,
    };
    c.binary(op, a, b).map(Value::from)
}

/// Arithmetic on sizes and Python numbers, which later shapes depend on.
fn fold(op: &str, a: &Value, b: &Value, alpha: f64, declared: Option<DType>) -> Result<Value> {
    let is_whole = !matches!(a, Value::Float(_)) && !matches!(b, Value::Float(_));
    let (a, b) = (a.as_float().unwrap_or_default(), b.as_float().unwrap_or_default() * alpha);
    let value = match op {
        "add" => a + b,
        "subtract" => a - b,
        "multiply" => a * b,
        _ if b == 0.0 && is_whole && op != "divide" => bail!("division by zero"),
        "floor_divide" => (a / b).floor(),
        "trunc_divide" => (a / b).trunc(),
        "floor_mod" => a - b * (a / b).floor(),
        "trunc_mod" => a % b,
        _ => a / b,
    };
    let is_whole = declared.map_or(is_whole && op != "divide", |dtype| !dtype.is_float());
    Ok(if is_whole { Value::Int(value as i64) } else { Value::Float(value) })
}

/// One Relay operator, on operands of a common dtype.
pub fn plain(c: &mut Call) -> Result<ExprId> {
    let dtype = if c.name.starts_with("logical") { DType::Bool } else { common_dtype(c, &[0, 1])? };
    let (a, b) = operands(c, dtype)?;
    let name = c.name.trim_matches('_').trim_start_matches("bitwise_").trim_start_matches("logical_");
    let op = match name {
        "and" | "or" | "xor" if dtype == DType::Bool => &format!("logical_{name}"),
        "and" | "or" | "xor" => &format!("bitwise_{name}"),
        "eq" => "equal",
        "ne" => "not_equal",
        "lt" => "less",
        "le" => "less_equal",
        "gt" => "greater",
        "ge" => "greater_equal",
        "lshift" => "left_shift",
        "rshift" => "right_shift",
        "max" => "maximum",
        "min" => "minimum",
        same => same,
    };
    c.binary(op, a, b)
}

fn power(c: &mut Call) -> Result<ExprId> {
    let dtype = common_dtype(c, &[0, 1])?;
    if c.arg(1).as_float() == Some(2.0) {
        let x = c.tensor_as(0, dtype)?;
        return c.binary("multiply", x, x);
    }
    // Relay's `power` takes only floats.
    let (base, exponent) = operands(c, if dtype.is_float() { dtype } else { DType::Float64 })?;
    let power = c.binary("power", base, exponent)?;
    c.convert(power, dtype)
}

fn choose(c: &mut Call) -> Result<ExprId> {
    if !c.has(1) {
        bail!("with one argument its shape depends on the data, which is not supported");
    }
    let dtype = common_dtype(c, &[1, 2])?;
    let args = [c.tensor_as(0, DType::Bool)?, c.tensor_as(1, dtype)?, c.tensor_as(2, dtype)?];
    c.op("where", &args)
}

fn masked_fill(c: &mut Call) -> Result<ExprId> {
    let x = c.tensor(0)?;
    let dtype = c.dtype(x)?;
    let args = [c.tensor_as(1, DType::Bool)?, c.tensor_as(2, dtype)?, x];
    c.op("where", &args)
}

fn three_operands(c: &mut Call) -> Result<[ExprId; 3]> {
    let dtype = common_dtype(c, &[0, 1, 2])?;
    Ok([c.tensor_as(0, dtype)?, c.tensor_as(1, dtype)?, c.tensor_as(2, dtype)?])
}

fn add_scaled(c: &mut Call) -> Result<ExprId> {
    let ([x, a, b], factor) = (three_operands(c)?, c.float_or(3, 1.0)?);
    let op = if c.name == "addcmul" { "multiply" } else { "divide" };
    let term = c.binary(op, a, b)?;
    let term = c.with("multiply", term, factor)?;
    c.binary("add", x, term)
}

fn lerp(c: &mut Call) -> Result<ExprId> {
    let [start, end, weight] = three_operands(c)?;
    blend(c, start, end, weight)
}

/// `start + (end - start) * weight`
pub fn blend(c: &mut Call, start: ExprId, end: ExprId, weight: ExprId) -> Result<ExprId> {
    let distance = c.binary("subtract", end, start)?;
    let step = c.binary("multiply", distance, weight)?;
    c.binary("add", start, step)
}
