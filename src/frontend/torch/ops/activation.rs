//! Elementwise operators of one operand.

use super::binary::common_dtype;
use super::{precise, qnn};
use crate::diagnostic::Result;
use crate::frontend::decompose::activation::{self, SELU_ALPHA, SELU_SCALE};
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::value::Value;
use crate::ir::{ExprId, attrs};
use crate::tensor::DType;

pub const OPS: Table = &[
    (
        "exp log log2 log10 sqrt rsqrt erf sin cos tan asin acos atan sinh cosh asinh acosh atanh isnan isinf isfinite",
        Converter::Tensor(real),
    ),
    ("reciprocal log1p expm1 exp2 erfc frac", Converter::Tensor(derived)),
    (
        "abs neg negative sign sgn square floor ceil trunc bitwise_not __invert__ logical_not",
        Converter::Tensor(exact),
    ),
    ("nan_to_num", Converter::Tensor(nan_to_num)),
    ("round", Converter::Tensor(round)),
    ("relu relu6 hardtanh clamp clip clamp_min clamp_max", Converter::Value(clamp)),
    ("sigmoid tanh hardsigmoid", Converter::Value(bounded)),
    ("leaky_relu", Converter::Value(leaky_relu)),
    ("silu mish hardswish gelu softsign log_sigmoid", Converter::Tensor(gated)),
    ("elu celu selu softplus threshold hardshrink softshrink", Converter::Tensor(piecewise)),
    ("prelu", Converter::Tensor(prelu)),
    ("glu", Converter::Tensor(glu)),
    ("softmax _softmax", Converter::Tensor(|c| softmax(c, "nn.softmax"))),
    ("log_softmax _log_softmax", Converter::Tensor(|c| softmax(c, "nn.log_softmax"))),
];

fn real(c: &mut Call) -> Result<ExprId> {
    let (op, x) = (c.name, c.float_tensor(0)?);
    c.unary(op, x)
}

fn derived(c: &mut Call) -> Result<ExprId> {
    let x = c.float_tensor(0)?;
    match c.name {
        "reciprocal" => c.before("divide", 1.0, x),
        "log1p" => precise::log1p(c, x),
        "expm1" => precise::expm1(c, x),
        "exp2" => c.before("power", 2.0, x),
        "erfc" => precise::erfc(c, x),
        _ => c.unary("trunc", x).and_then(|whole| c.binary("subtract", x, whole)),
    }
}

/// An infinity becomes the dtype's largest or least number, unless another is given.
fn nan_to_num(c: &mut Call) -> Result<ExprId> {
    let mut x = c.tensor(0)?;
    let dtype = c.dtype(x)?;
    if !dtype.is_float() {
        return Ok(x);
    }
    let (least, most) = dtype.finite_range();
    let cases = [
        (c.unary("isnan", x)?, c.float_or(1, 0.0)?),
        (c.with("equal", x, f64::INFINITY)?, c.float_or(2, most)?),
        (c.with("equal", x, f64::NEG_INFINITY)?, c.float_or(3, least)?),
    ];
    for (is_met, value) in cases {
        x = c.like(x, value).and_then(|value| c.op("where", &[is_met, value, x]))?;
    }
    Ok(x)
}

/// These keep an integer dtype.
fn exact(c: &mut Call) -> Result<ExprId> {
    let x = if c.name == "logical_not" { c.tensor_as(0, DType::Bool) } else { c.tensor(0) }?;
    let dtype = c.dtype(x)?;
    let op = match c.name {
        "square" => return c.binary("multiply", x, x),
        "floor" | "ceil" | "trunc" if !dtype.is_float() => return Ok(x),
        "neg" => "negative",
        "sgn" => "sign",
        "bitwise_not" | "__invert__" if dtype == DType::Bool => "logical_not",
        "__invert__" => "bitwise_not",
        same => same,
    };
    c.unary(op, x)
}

fn round(c: &mut Call) -> Result<ExprId> {
    let x = c.tensor(0)?;
    if !c.dtype(x)?.is_float() {
        return Ok(x);
    }
    let unit = libm::pow(10.0, c.float_or(1, 0.0)?);
    let x = c.with("multiply", x, unit)?;
    let rounded = activation::round_to_even(c, x)?;
    c.with("divide", rounded, unit)
}

pub fn clamp(c: &mut Call) -> Result<Value> {
    let bounds: &[Value] = &match c.name {
        "relu" => [Value::Int(0), Value::None],
        "relu6" => [Value::Int(0), Value::Int(6)],
        "hardtanh" if !c.has(1) => [Value::Int(-1), Value::Int(1)],
        "clamp_max" => [Value::None, c.arg(1)],
        _ => [c.arg(1), c.arg(2)],
    };
    c.args = [c.arg(0)].iter().chain(bounds).cloned().collect();
    if let (x, Some(quantization)) = c.stored(0)? {
        let (least, most) = (c.float_or(1, f64::NEG_INFINITY)?, c.float_or(2, f64::INFINITY)?);
        return qnn::clamp(c, x, quantization, least, most);
    }
    let given: Vec<_> = (0..3).filter(|&index| c.has(index)).collect();
    let dtype = common_dtype(c, &given)?;
    let mut x = c.tensor_as(0, dtype)?;
    match (c.name, bounds[0].as_float(), bounds[1].as_float()) {
        ("relu", ..) => x = c.unary("nn.relu", x)?,
        (_, Some(least), Some(most)) if least <= most => x = c.clip(x, least, most)?,
        _ => {
            for &index in &given[1..] {
                let bound = c.tensor_as(index, dtype)?;
                x = c.binary(if index == 1 { "maximum" } else { "minimum" }, x, bound)?;
            }
        }
    }
    Ok(x.into())
}

fn bounded(c: &mut Call) -> Result<Value> {
    let apply = |c: &mut Call, x| match c.name {
        "hardsigmoid" => activation::hard_sigmoid(c, x),
        op => c.unary(op, x),
    };
    match c.stored(0)? {
        (x, Some(quantization)) => qnn::bounded(c, x, quantization, apply),
        (x, None) => c.floating(x).and_then(|x| apply(c, x)).map(Value::from),
    }
}

fn leaky_relu(c: &mut Call) -> Result<Value> {
    let alpha = c.float_or(1, 0.01)?;
    match c.stored(0)? {
        (x, Some(quantization)) => qnn::leaky_relu(c, x, quantization, quantization, alpha),
        (x, None) => c.call("nn.leaky_relu", &[x], attrs![alpha = alpha]).map(Value::from),
    }
}

/// Mostly `x` times a function of `x`.
fn gated(c: &mut Call) -> Result<ExprId> {
    let x = c.float_tensor(0)?;
    let is_approximate = c.text(1).as_deref() == Some("tanh");
    let gate = match c.name {
        "silu" => c.unary("sigmoid", x)?,
        "mish" => precise::softplus(c, x).and_then(|soft| c.unary("tanh", soft))?,
        "hardswish" => return activation::hard_swish(c, x),
        "gelu" if is_approximate => return activation::gelu_tanh(c, x),
        "gelu" => return activation::gelu(c, x),
        "softsign" => return activation::softsign(c, x),
        _ => return precise::log_sigmoid(c, x),
    };
    c.binary("multiply", x, gate)
}

fn piecewise(c: &mut Call) -> Result<ExprId> {
    let (x, first) = (c.float_tensor(0)?, c.float_or(1, 1.0)?);
    match c.name {
        "softplus" => c.float_or(2, 20.0).and_then(|threshold| softplus(c, x, first, threshold)),
        "threshold" => {
            let args = [c.with("greater", x, first)?, x, c.float(2).and_then(|value| c.like(x, value))?];
            c.op("where", &args)
        }
        "hardshrink" | "softshrink" => {
            let bound = c.float_or(1, 0.5)?;
            if c.name == "softshrink" {
                return c.clip(x, -bound, bound).and_then(|inside| c.binary("subtract", x, inside));
            }
            let is_small = c.unary("abs", x).and_then(|size| c.with("less_equal", size, bound))?;
            let zero = c.like(x, 0.0)?;
            c.op("where", &[is_small, zero, x])
        }
        "celu" => elu(c, x, first, 1.0, 1.0 / first),
        "selu" => elu(c, x, SELU_ALPHA, SELU_SCALE, 1.0),
        _ => {
            let (scale, input_scale) = (c.float_or(2, 1.0)?, c.float_or(3, 1.0)?);
            elu(c, x, first, scale, input_scale)
        }
    }
}

pub fn elu(c: &mut Call, x: ExprId, alpha: f64, scale: f64, input_scale: f64) -> Result<ExprId> {
    let curve = c.with("multiply", x, input_scale).and_then(|scaled| precise::expm1(c, scaled))?;
    let args = [c.with("greater", x, 0.0)?, x, c.with("multiply", curve, alpha)?];
    c.op("where", &args).and_then(|result| c.with("multiply", result, scale))
}

fn softplus(c: &mut Call, x: ExprId, beta: f64, threshold: f64) -> Result<ExprId> {
    let scaled = c.with("multiply", x, beta)?;
    let soft = precise::softplus(c, scaled).and_then(|log| c.with("divide", log, beta))?;
    let is_linear = c.with("greater", scaled, threshold)?;
    c.op("where", &[is_linear, x, soft])
}

fn prelu(c: &mut Call) -> Result<ExprId> {
    let x = c.tensor(0)?;
    let shape = c.shape(x)?;
    let axis = usize::from(shape.len() > 1);
    let channels = [shape.get(axis).copied().unwrap_or(1)];
    let slope = c.weight(1, x, &channels).and_then(|slope| c.broadcast(slope, &channels))?;
    c.call("nn.prelu", &[x, slope], attrs![axis = axis])
}

fn glu(c: &mut Call) -> Result<ExprId> {
    let (x, axis) = (c.tensor(0)?, c.int_or(1, -1)?);
    let [value, gate] = c.sections(x, axis)?;
    c.unary("sigmoid", gate).and_then(|gate| c.binary("multiply", value, gate))
}

fn softmax(c: &mut Call, op: &str) -> Result<ExprId> {
    let x = match c.result_dtype(2)? {
        Some(dtype) => c.tensor_as(0, dtype)?,
        None => c.float_tensor(0)?,
    };
    let axis = c.int(1)?;
    c.call(op, &[x], attrs![axis = axis])
}
