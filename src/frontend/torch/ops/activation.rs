//! Elementwise operators of one operand.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI, LN_2};

use super::binary::common_dtype;
use super::{Table, quantized};
use crate::diagnostic::Result;
use crate::frontend::torch::call::{Call, Converter};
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
    ("round", Converter::Tensor(round)),
    ("relu relu6 hardtanh clamp clip clamp_min clamp_max", Converter::Value(clamp)),
    ("sigmoid tanh hardsigmoid", Converter::Value(bounded)),
    ("leaky_relu", Converter::Value(leaky_relu)),
    ("silu mish hardswish gelu softsign log_sigmoid", Converter::Tensor(gated)),
    ("elu celu selu softplus threshold hardshrink softshrink", Converter::Tensor(piecewise)),
    ("prelu", Converter::Tensor(prelu)),
    ("glu", Converter::Tensor(glu)),
    ("softmax log_softmax _softmax _log_softmax", Converter::Tensor(softmax)),
];

fn real(c: &mut Call) -> Result<ExprId> {
    let (op, x) = (c.name, c.float_tensor(0)?);
    c.unary(op, x)
}

fn derived(c: &mut Call) -> Result<ExprId> {
    let x = c.float_tensor(0)?;
    match c.name {
        "reciprocal" => c.before("divide", 1.0, x),
        "log1p" => c.with("add", x, 1.0).and_then(|sum| c.unary("log", sum)),
        "expm1" => exp_minus_one(c, x),
        "exp2" => c.with("multiply", x, LN_2).and_then(|power| c.unary("exp", power)),
        "erfc" => c.unary("erf", x).and_then(|erf| c.before("subtract", 1.0, erf)),
        _ => c.unary("trunc", x).and_then(|whole| c.binary("subtract", x, whole)),
    }
}

fn exp_minus_one(c: &mut Call, x: ExprId) -> Result<ExprId> {
    c.unary("exp", x).and_then(|power| c.with("subtract", power, 1.0))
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

/// PyTorch rounds halves to even, and Relay away from zero.
fn round(c: &mut Call) -> Result<ExprId> {
    let x = c.tensor(0)?;
    if !c.dtype(x)?.is_float() {
        return Ok(x);
    }
    let unit = libm::pow(10.0, c.float_or(1, 0.0)?);
    let x = c.with("multiply", x, unit)?;
    let nearest = c.unary("round", x)?;
    let distance = c.binary("subtract", x, nearest).and_then(|error| c.unary("abs", error))?;
    let is_half = c.with("equal", distance, 0.5)?;
    let pairs = c.with("multiply", x, 0.5).and_then(|half| c.unary("round", half))?;
    let even = c.with("multiply", pairs, 2.0)?;
    let rounded = c.op("where", &[is_half, even, nearest])?;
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
        return quantized::clamp(c, x, quantization, least, most);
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
        "hardsigmoid" => hardsigmoid(c, x),
        op => c.unary(op, x),
    };
    match c.stored(0)? {
        (x, Some(quantization)) => quantized::bounded(c, x, quantization, apply),
        (x, None) => c.floating(x).and_then(|x| apply(c, x)).map(Value::from),
    }
}

fn hardsigmoid(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let shifted = c.with("add", x, 3.0)?;
    let clipped = c.clip(shifted, 0.0, 6.0)?;
    c.with("divide", clipped, 6.0)
}

fn leaky_relu(c: &mut Call) -> Result<Value> {
    let alpha = c.float_or(1, 0.01)?;
    match c.stored(0)? {
        (x, Some(quantization)) => quantized::leaky_relu(c, x, quantization, quantization, alpha),
        (x, None) => c.call("nn.leaky_relu", &[x], attrs![alpha = alpha]).map(Value::from),
    }
}

/// Mostly `x` times a function of `x`.
fn gated(c: &mut Call) -> Result<ExprId> {
    let x = c.float_tensor(0)?;
    let gate = match c.name {
        "silu" => c.unary("sigmoid", x)?,
        "mish" => softplus(c, x, 1.0, 20.0).and_then(|soft| c.unary("tanh", soft))?,
        "hardswish" => hardsigmoid(c, x)?,
        "gelu" => gaussian_gate(c, x)?,
        "softsign" => c
            .unary("abs", x)
            .and_then(|size| c.with("add", size, 1.0))
            .and_then(|sum| c.before("divide", 1.0, sum))?,
        _ => return softplus(c, x, -1.0, 20.0),
    };
    c.binary("multiply", x, gate)
}

fn gaussian_gate(c: &mut Call, x: ExprId) -> Result<ExprId> {
    const CUBIC_FACTOR: f64 = 0.044715;
    let curve = if c.text(1).as_deref() == Some("tanh") {
        let cube = c.binary("multiply", x, x).and_then(|square| c.binary("multiply", square, x))?;
        let sum = c.with("multiply", cube, CUBIC_FACTOR).and_then(|term| c.binary("add", x, term))?;
        c.with("multiply", sum, FRAC_2_PI.sqrt()).and_then(|scaled| c.unary("tanh", scaled))?
    } else {
        c.with("multiply", x, FRAC_1_SQRT_2).and_then(|scaled| c.unary("erf", scaled))?
    };
    c.with("add", curve, 1.0).and_then(|sum| c.with("multiply", sum, 0.5))
}

fn piecewise(c: &mut Call) -> Result<ExprId> {
    const SELU: (f64, f64) = (1.673_263_242_354_377_3, 1.050_700_987_355_480_5);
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
        "selu" => elu(c, x, SELU.0, SELU.1, 1.0),
        _ => {
            let (scale, input_scale) = (c.float_or(2, 1.0)?, c.float_or(3, 1.0)?);
            elu(c, x, first, scale, input_scale)
        }
    }
}

pub fn elu(c: &mut Call, x: ExprId, alpha: f64, scale: f64, input_scale: f64) -> Result<ExprId> {
    let curve = c.with("multiply", x, input_scale).and_then(|scaled| exp_minus_one(c, scaled))?;
    let args = [c.with("greater", x, 0.0)?, x, c.with("multiply", curve, alpha)?];
    c.op("where", &args).and_then(|result| c.with("multiply", result, scale))
}

fn softplus(c: &mut Call, x: ExprId, beta: f64, threshold: f64) -> Result<ExprId> {
    let scaled = c.with("multiply", x, beta)?;
    let sum = c.unary("exp", scaled).and_then(|power| c.with("add", power, 1.0))?;
    let soft = c.unary("log", sum).and_then(|log| c.with("divide", log, beta))?;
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
    let halves = c.call("split", &[x], attrs![indices_or_sections = 2, axis = axis])?;
    let (value, gate) = (c.field(halves, 0), c.field(halves, 1));
    c.unary("sigmoid", gate).and_then(|gate| c.binary("multiply", value, gate))
}

fn softmax(c: &mut Call) -> Result<ExprId> {
    let x = match c.result_dtype(2)? {
        Some(dtype) => c.tensor_as(0, dtype)?,
        None => c.float_tensor(0)?,
    };
    let (op, axis) = (format!("nn.{}", c.name.trim_start_matches('_')), c.int(1)?);
    c.call(&op, &[x], attrs![axis = axis])
}
