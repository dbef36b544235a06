//! Quantized operators, as `qnn` calls. Scales and zero points travel with the tensors, and are known at import.

use super::{Table, activation, norm, packed, pool};
use crate::diagnostic::{Result, bail, ensure};
use crate::frontend::torch::call::{Call, Converter};
use crate::frontend::torch::declared::dtype_of_code;
use crate::frontend::torch::value::{Quantization, Value};
use crate::ir::{Attrs, ExprId, attrs};
use crate::tensor::DType;

pub const OPS: Table = &[
    ("quantize_per_tensor", Converter::Value(quantize_per_tensor)),
    (
        "dequantize",
        Converter::Tensor(|c| {
            c.stored(0).and_then(|(x, input)| input.map_or(Ok(x), |input| dequantize(c, x, input)))
        }),
    ),
    ("int_repr", Converter::Tensor(|c| Ok(operand(c, 0)?.0))),
    ("q_scale", Converter::Value(|c| Ok(Value::Float(operand(c, 0)?.1.scale)))),
    ("q_zero_point", Converter::Value(|c| Ok(Value::Int(operand(c, 0)?.1.zero_point)))),
];

pub const QUANTIZED: Table = &[
    ("conv1d conv1d_relu conv2d conv2d_relu", Converter::Value(packed::convolution)),
    ("linear linear_relu", Converter::Value(packed::linear)),
    ("add add_relu mul mul_relu", Converter::Value(binary)),
    ("add_scalar add_scalar_relu mul_scalar mul_scalar_relu", Converter::Value(with_scalar)),
    ("cat cat_relu", Converter::Value(cat)),
    ("relu6 clamp", Converter::Value(relu6)),
    ("max_pool1d max_pool2d", Converter::Value(pool::max_pool)),
    ("hardswish sigmoid", Converter::Value(by_table)),
    ("leaky_relu elu softmax", Converter::Value(with_parameters)),
    (
        "batch_norm batch_norm_relu batch_norm1d batch_norm2d batch_norm2d_relu batch_norm3d batch_norm3d_relu",
        Converter::Value(batch_norm),
    ),
    ("layer_norm group_norm instance_norm", Converter::Value(other_norm)),
];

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
fn qnn(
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

/// The result, after the ReLU that an operator's name may have fused in.
pub fn finish(c: &mut Call, x: ExprId, quantization: Quantization) -> Result<Value> {
    if c.name.ends_with("_relu") {
        clamp(c, x, quantization, 0.0, f64::INFINITY)
    } else {
        Ok(Value::Fresh(x, Some(quantization)))
    }
}

fn quantize_per_tensor(c: &mut Call) -> Result<Value> {
    let (x, output, dtype) = (c.tensor(0)?, output(c, 1)?, dtype_of_code(c.int(3)?)?);
    Ok(Value::Fresh(qnn(c, "qnn.quantize", &[x], &[output], attrs![out_dtype = dtype])?, Some(output)))
}

fn dequantize(c: &mut Call, x: ExprId, input: Quantization) -> Result<ExprId> {
    qnn(c, "qnn.dequantize", &[x], &[input], attrs![out_dtype = DType::Float32])
}

fn requantize(
    c: &mut Call,
    x: ExprId,
    input: Quantization,
    output: Quantization,
    dtype: DType,
) -> Result<ExprId> {
    qnn(c, "qnn.requantize", &[x], &[input, output], attrs![out_dtype = dtype])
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
    Ok(Value::Fresh(qnn(c, "qnn.quantize", &[real], &[output], attrs![out_dtype = dtype])?, Some(output)))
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

fn table(c: &mut Call, x: ExprId, input: Quantization, output: Quantization) -> Result<Value> {
    Ok(Value::Fresh(
        qnn(c, &format!("qnn.{}", c.name), &[x], &[input, output], Attrs::default())?,
        Some(output),
    ))
}

fn by_table(c: &mut Call) -> Result<Value> {
    let ((x, input), output) = (operand(c, 0)?, output(c, 1)?);
    table(c, x, input, output)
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

fn with_parameters(c: &mut Call) -> Result<Value> {
    let (x, input) = operand(c, 0)?;
    match c.name {
        "leaky_relu" => {
            let (alpha, output) = (c.float(1)?, output(c, 3)?);
            leaky_relu(c, x, input, output, alpha)
        }
        "elu" => {
            let (output, alpha, scale, input_scale) =
                (output(c, 1)?, c.float_or(3, 1.0)?, c.float_or(4, 1.0)?, c.float_or(5, 1.0)?);
            through_float(c, x, input, output, &|c, real| activation::elu(c, real, alpha, scale, input_scale))
        }
        _ => {
            let (axis, output) = (c.int(1)?, output(c, 2)?);
            through_float(c, x, input, output, &|c, real| c.call("nn.softmax", &[real], attrs![axis = axis]))
        }
    }
}

/// `quantized::relu6` has a flag for its in-place form.
fn relu6(c: &mut Call) -> Result<Value> {
    let (target, is_in_place) = (c.slot(0)?, c.name == "relu6" && c.flag(1)?);
    match activation::clamp(c)? {
        Value::Fresh(x, _) if is_in_place => {
            c.importer.memory.write(&mut c.importer.b, target, x).map(|()| Value::Tensor(target))
        }
        result => Ok(result),
    }
}

fn binary(c: &mut Call) -> Result<Value> {
    if c.args.len() == 2 {
        return with_scalar(c);
    }
    let ((a, left), (b, right), output) = (operand(c, 0)?, operand(c, 1)?, output(c, 2)?);
    let op = if c.name.starts_with("add") { "qnn.add" } else { "qnn.mul" };
    qnn(c, op, &[a, b], &[left, right, output], Attrs::default()).and_then(|result| finish(c, result, output))
}

/// PyTorch changes the scale and the zero point, and the integers only if it must.
fn with_scalar(c: &mut Call) -> Result<Value> {
    let ((mut x, input), value) = (operand(c, 0)?, c.float(1)?);
    ensure!(value.is_finite(), "the scalar must be finite");
    let (dtype, Quantization { scale, zero_point }) = (c.dtype(x)?, input);
    let (least, most) = dtype.finite_range();
    let output = if c.name.starts_with("add") {
        let moved = zero_point as f64 - (value / scale).round_ties_even();
        let shifted = Quantization { scale, zero_point: (moved as i32).into() };
        let widening = (most.max(moved) - least.min(moved)) / (most - least);
        let output = Quantization { scale: scale * widening, zero_point: moved.clamp(least, most) as i64 };
        if output != shifted {
            x = c.cast(x, DType::Int32).and_then(|wide| requantize(c, wide, shifted, output, dtype))?;
        }
        output
    } else if value == 0.0 {
        x = c.unary("zeros_like", x)?;
        Quantization { scale: 1.0, zero_point: 0 }
    } else if value < 0.0 {
        x = c.before("subtract", most + least, x)?;
        Quantization { scale: scale * -value, zero_point: (most + least) as i64 - zero_point }
    } else {
        Quantization { scale: scale * value, zero_point }
    };
    finish(c, x, output)
}

fn cat(c: &mut Call) -> Result<Value> {
    let first = c.list(0)?.first().and_then(|first| c.quantization_of(first));
    let output = match first {
        Some(first) if !c.has(2) => first,
        _ => output(c, 2)?,
    };
    concatenate(c, output)
}

/// Joins the quantized tensors of the first argument along the axis in the second.
pub fn concatenate(c: &mut Call, output: Quantization) -> Result<Value> {
    let mut columns = [Vec::new(), Vec::new(), Vec::new()];
    for item in c.list(0)?.iter() {
        let Some(input) = c.quantization_of(item) else { bail!("all of its operands must be quantized") };
        let [scale, zero_point] = arguments(c, input)?;
        columns
            .iter_mut()
            .zip([c.importer.expr(item)?, scale, zero_point])
            .for_each(|(column, id)| column.push(id));
    }
    let (tuples, axis) = (columns.map(|column| c.tuple(&column)), c.int_or(1, 0)?);
    qnn(c, "qnn.concatenate", &tuples, &[output], attrs![axis = axis])
        .and_then(|joined| finish(c, joined, output))
}

fn batch_norm(c: &mut Call) -> Result<Value> {
    let ((x, input), epsilon, output) = (operand(c, 0)?, c.float(5)?, output(c, 6)?);
    let normalize = |c: &mut Call, real| {
        let shape = norm::channels(c, real)?;
        let mut args = [real; 5];
        for (index, arg) in args.iter_mut().enumerate().skip(1) {
            *arg = c.weight(index, real, &shape)?;
        }
        let normalized = norm::batch_norm(c, args, epsilon)?;
        if c.name.ends_with("_relu") { c.unary("nn.relu", normalized) } else { Ok(normalized) }
    };
    through_float(c, x, input, output, &normalize)
}

fn other_norm(c: &mut Call) -> Result<Value> {
    let ((x, input), output) = (operand(c, 0)?, output(c, c.args.len().saturating_sub(2))?);
    through_float(c, x, input, output, &|c, real| match c.name {
        "layer_norm" => norm::layer_norm(c, real),
        "group_norm" => norm::group_norm(c, real),
        _ => c.float(3).and_then(|epsilon| norm::instance_norm(c, real, epsilon)),
    })
}
