//! Activations, normalizations, and conversions between types.

use crate::diagnostic::{Result, bail, ensure, error};
use crate::frontend::decompose::activation::{elu, gelu, gelu_tanh};
use crate::frontend::tflite::call::{Builtin, Call, activation};
use crate::ir::{ExprId, attrs};

pub const OPS: &[Builtin] = &[
    Builtin::new("RELU", "nn.relu clip", rectify).in_integers(),
    Builtin::new("RELU6", "clip", rectify).in_integers(),
    Builtin::new("RELU_N1_TO_1", "clip", rectify).in_integers(),
    Builtin::new("RELU_0_TO_1", "clip", rectify).in_integers().absent_from_tvm(),
    Builtin::new("LEAKY_RELU", "nn.leaky_relu", |c| c.apply(attrs![alpha = c.options.float("alpha")]))
        .in_floats(),
    Builtin::new("PRELU", "nn.prelu", prelu).in_floats_unlike_tvm(),
    Builtin::direct("LOGISTIC", "sigmoid").in_floats(),
    Builtin::direct("TANH", "tanh").in_floats(),
    Builtin::new("HARD_SWISH", "clip multiply divide", hard_swish).in_floats(),
    Builtin::new("ELU", "exp nn.relu", |c| c.input(0).and_then(|x| elu(c.b, x, 1.0))).in_floats_unlike_tvm(),
    Builtin::new("GELU", "erf tanh", any_gelu).in_floats_unlike_tvm(),
    Builtin::new("SOFTMAX", "nn.softmax", softmax).in_floats(),
    Builtin::direct("LOG_SOFTMAX", "nn.log_softmax").in_floats(),
    Builtin::new("L2_NORMALIZATION", "nn.l2_normalize", l2_normalize).in_floats_unlike_tvm(),
    Builtin::new("LOCAL_RESPONSE_NORMALIZATION", "nn.lrn", local_response).in_floats_unlike_tvm(),
    Builtin::new("CAST", "cast", |c| c.apply(attrs![dtype = c.result_dtype()?])),
    Builtin::new("QUANTIZE", "qnn.quantize qnn.requantize", quantize).in_integers(),
    Builtin::new("DEQUANTIZE", "qnn.dequantize cast", dequantize).in_integers(),
    Builtin::new("FAKE_QUANT", "clip floor", fake_quantize),
];

fn rectify(c: &mut Call) -> Result<ExprId> {
    let (x, input, dtype) = (c.input(0)?, c.quantization(0), c.result_dtype()?);
    let clipped = activation(c.b, &c.node.op, x, input)?;
    input
        .zip(c.result_quantization())
        .map_or(Ok(clipped), |(input, result)| input.requantize(c.b, clipped, result, dtype))
}

/// The slopes may vary along any axes, and `nn.prelu` knows only one. So both are flattened.
fn prelu(c: &mut Call) -> Result<ExprId> {
    let (x, slopes) = (c.input(0)?, c.input(1)?);
    let shape = c.b.shape(x)?;
    let slopes = c.b.call("broadcast_to", &[slopes], attrs![shape = &shape[..]])?;
    let [x, slopes] = [x, slopes].map(|tensor| c.b.call("reshape", &[tensor], attrs![newshape = [-1]]));
    let flat = c.b.call("nn.prelu", &[x?, slopes?], attrs![axis = 0])?;
    c.b.call("reshape", &[flat], attrs![newshape = shape])
}

/// Divides last, unlike the shared form. A quantized result can tell the two apart.
fn hard_swish(c: &mut Call) -> Result<ExprId> {
    let x = c.input(0)?;
    let gate = c.b.with("add", x, 3.0).and_then(|shifted| c.b.clip(shifted, 0.0, 6.0))?;
    c.b.binary("multiply", x, gate).and_then(|product| c.b.with("divide", product, 6.0))
}

fn any_gelu(c: &mut Call) -> Result<ExprId> {
    let (x, is_approximate) = (c.input(0)?, c.options.flag("approximate"));
    c.differs_if(is_approximate, "computes the exact {} where the model asks for the approximation");
    if is_approximate { gelu_tanh(c.b, x) } else { gelu(c.b, x) }
}

fn softmax(c: &mut Call) -> Result<ExprId> {
    let beta = c.options.get("beta").as_float().unwrap_or(1.0);
    c.differs_if(beta != 1.0, "ignores the `beta` of {}");
    let scaled = c.input(0).and_then(|x| c.b.with("multiply", x, beta))?;
    c.b.unary("nn.softmax", scaled)
}

fn l2_normalize(c: &mut Call) -> Result<ExprId> {
    let last = c.shape(0)?.len() as i64 - 1;
    c.apply(attrs![eps = 1e-12, axis = [last]]).and_then(|x| c.activate(x))
}

fn local_response(c: &mut Call) -> Result<ExprId> {
    let ([bias, alpha, beta], size) =
        (["bias", "alpha", "beta"].map(|name| c.options.float(name)), 2 * c.options.int("radius") + 1);
    // Relay divides `alpha` by the size.
    c.apply(attrs![size = size, axis = 3, bias = bias, alpha = alpha * size as f64, beta = beta])
}

fn quantize(c: &mut Call) -> Result<ExprId> {
    let result = c.result_quantization().ok_or_else(|| error!("its result has no scale"))?;
    let (x, dtype) = (c.input(0)?, c.result_dtype()?);
    match c.quantization(0) {
        Some(input) => input.requantize(c.b, x, result, dtype),
        None => result.quantize(c.b, x, dtype),
    }
}

fn dequantize(c: &mut Call) -> Result<ExprId> {
    match (c.declared(0)?, c.quantization(0)) {
        (operand, Some(_)) => c.differs_if(operand.is_constant(), "refuses {} of a quantized constant"),
        (operand, None) if operand.dtype()?.is_float() => {}
        _ => bail!("its operand has no scale"),
    }
    c.real(0)
}

/// Rounds to the levels of a range, which is first moved so that zero is one of them.
fn fake_quantize(c: &mut Call) -> Result<ExprId> {
    let (min, max, bits) = (c.options.float("min"), c.options.float("max"), c.options.int("num_bits"));
    ensure!((2..=16).contains(&bits) && min < max, "it needs 2 to 16 bits, and `min` below `max`");
    let steps = f64::from((1 << bits) - 1 - i32::from(c.options.flag("narrow_range")));
    let step = (max - min) / steps;
    let below_zero = (-min / step).round().clamp(0.0, steps);
    let least = -below_zero * step;
    let mut x = c.input(0).and_then(|x| c.b.clip(x, least, (steps - below_zero) * step))?;
    let (least, per_step) = (c.b.like(x, least)?, c.b.like(x, (step as f32).recip().into())?);
    let (half, step) = (c.b.like(x, 0.5)?, c.b.like(x, step)?);
    for (op, operand) in [("subtract", least), ("multiply", per_step), ("add", half)] {
        x = c.b.binary(op, x, operand)?;
    }
    let rounded = c.b.unary("floor", x).and_then(|level| c.b.binary("multiply", level, step))?;
    c.b.binary("add", rounded, least)
}
