//! What converters do with a quantized tensor. Its scale and zero point travel with it, and are known at import.

use crate::diagnostic::{Result, bail, ensure};
use crate::frontend::torch::call::Call;
use crate::frontend::torch::memory::Quantization;
use crate::frontend::torch::value::Value;
use crate::ir::{Attrs, ExprId, attrs};
use crate::tensor::DType;

/// Builds on the real numbers, or on the widened integers, of a quantized tensor.
type Layer<'l> = &'l dyn Fn(&mut Call, ExprId) -> Result<ExprId>;

pub fn operand(c: &mut Call, index: usize) -> Result<(ExprId, Quantization)> {
    match c.stored(index)? {
        (x, Some(quantization)) => Ok((x, quantization)),
        _ => bail!("argument {} must be a quantized tensor", index + 1),
    }
}

/// The scale at `index`, and the zero point after it.
pub fn output(c: &mut Call, index: usize) -> Result<Quantization> {
    let scale = c.float(index)?;
    ensure!(scale > 0.0 && scale.is_finite(), "the scale must be positive, but is {scale}");
    Ok(Quantization { scale, zero_point: c.int(index + 1)? })
}

/// The scale and the zero point as constants.
pub fn arguments(c: &mut Call, quantization: Quantization) -> Result<[ExprId; 2]> {
    Ok([c.scalar(DType::Float32, quantization.scale)?, c.int_scalar(DType::Int32, quantization.zero_point)?])
}

/// Calls `op` with `operands`, and then a scale and a zero point for each of `quantizations`.
pub fn call_qnn(
    c: &mut Call,
    op: &str,
    operands: &[ExprId],
    quantizations: &[Quantization],
    attrs: Attrs,
) -> Result<ExprId> {
    let mut args = operands.to_vec();
    for &quantization in quantizations {
        args.extend(arguments(c, quantization)?);
    }
    c.call(op, &args, attrs)
}

/// The integer of `dtype` that stands for `value`.
pub fn level(quantization: Quantization, value: f64, dtype: DType) -> f64 {
    let (least, most) = dtype.finite_range();
    ((value / quantization.scale).round_ties_even() + quantization.zero_point as f64).clamp(least, most)
}

pub fn clamp(c: &mut Call, x: ExprId, quantization: Quantization, least: f64, most: f64) -> Result<Value> {
    let dtype = c.dtype(x)?;
    let clipped = c.clip(x, level(quantization, least, dtype), level(quantization, most, dtype))?;
    Ok(Value::Fresh(clipped, Some(quantization)))
}

pub fn dequantize(c: &mut Call, x: ExprId, input: Quantization) -> Result<ExprId> {
    call_qnn(c, "qnn.dequantize", &[x], &[input], attrs![out_dtype = DType::Float32])
}

pub fn requantize(
    c: &mut Call,
    x: ExprId,
    input: Quantization,
    output: Quantization,
    dtype: DType,
) -> Result<ExprId> {
    call_qnn(c, "qnn.requantize", &[x], &[input, output], attrs![out_dtype = dtype])
}

/// For what `qnn` has no operator for.
pub fn through_float(
    c: &mut Call,
    x: ExprId,
    input: Quantization,
    output: Quantization,
    layer: Layer,
) -> Result<Value> {
    let dtype = c.dtype(x)?;
    let real = dequantize(c, x, input).and_then(|real| layer(c, real))?;
    Ok(Value::Fresh(
        call_qnn(c, "qnn.quantize", &[real], &[output], attrs![out_dtype = dtype])?,
        Some(output),
    ))
}

/// An average, summed in int32 because 8 bits overflow. The zero point is taken off so that padding counts as
/// zero, and a few fraction bits let the result be rounded, where Relay's integer division truncates.
pub fn average(c: &mut Call, x: ExprId, quantization: Quantization, layer: Layer) -> Result<Value> {
    const FRACTION: f64 = 64.0;
    const MOST_ELEMENTS: f64 = i32::MAX as f64 / 256.0;
    let (dtype, shape) = (c.dtype(x)?, c.shape(x)?);
    let summed: f64 = shape
        .iter()
        .skip(if c.name == "mean" { 0 } else { shape.len().saturating_sub(c.spatial_rank()) })
        .map(|&size| size as f64)
        .product();
    if dtype == DType::Int32 || summed > MOST_ELEMENTS {
        return through_float(c, x, quantization, quantization, layer);
    }
    let fraction = (MOST_ELEMENTS / summed).floor().clamp(1.0, FRACTION);
    let wide =
        c.cast(x, DType::Int32).and_then(|wide| c.with("subtract", wide, quantization.zero_point as f64))?;
    let mean = c.with("multiply", wide, fraction).and_then(|fine| layer(c, fine))?;
    let fine = Quantization { scale: quantization.scale / fraction, zero_point: 0 };
    Ok(Value::Fresh(requantize(c, mean, fine, quantization, dtype)?, Some(quantization)))
}

/// `sigmoid`, `hardsigmoid` and `tanh` spread their known range over all of the dtype.
pub fn bounded(
    c: &mut Call,
    x: ExprId,
    input: Quantization,
    apply: fn(&mut Call, ExprId) -> Result<ExprId>,
) -> Result<Value> {
    let (least, most) = c.dtype(x)?.finite_range();
    let levels = most - least + 1.0;
    let output = match c.name {
        "tanh" => Quantization { scale: 2.0 / levels, zero_point: (least + levels / 2.0) as i64 },
        _ => Quantization { scale: 1.0 / levels, zero_point: least as i64 },
    };
    if c.name == "hardsigmoid" {
        return through_float(c, x, input, output, &apply);
    }
    table(c, x, input, output)
}

pub fn table(c: &mut Call, x: ExprId, input: Quantization, output: Quantization) -> Result<Value> {
    Ok(Value::Fresh(
        call_qnn(c, &format!("qnn.{}", c.name), &[x], &[input, output], Attrs::default())?,
        Some(output),
    ))
}

/// `qnn.leaky_relu` rounds three times, and can be two steps from PyTorch.
pub fn leaky_relu(
    c: &mut Call,
    x: ExprId,
    input: Quantization,
    output: Quantization,
    alpha: f64,
) -> Result<Value> {
    through_float(c, x, input, output, &|c, real| c.call("nn.leaky_relu", &[real], attrs![alpha = alpha]))
}

/// Joins the quantized tensors of the first argument along the axis in the second.
pub fn concatenate(c: &mut Call, output: Quantization) -> Result<Value> {
    let mut columns = [Vec::new(), Vec::new(), Vec::new()];
    for item in c.list(0)?.iter() {
        let Some(input) = c.quantization_of(item) else { bail!("all of its operands must be quantized") };
        let [scale, zero_point] = arguments(c, input)?;
        columns
            .iter_mut()
            .zip([c.state.expr(item)?, scale, zero_point])
            .for_each(|(column, id)| column.push(id));
    }
    let (tuples, axis) = (columns.map(|column| c.tuple(&column)), c.int_or(1, 0)?);
    call_qnn(c, "qnn.concatenate", &tuples, &[output], attrs![axis = axis])
        .map(|joined| Value::Fresh(joined, Some(output)))
}
