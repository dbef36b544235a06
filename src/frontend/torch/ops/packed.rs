//! Quantized convolutions and linear layers, whose weights are packed in one object of the module.

use std::rc::Rc;

use super::qnn::{arguments, operand, output};
use super::{conv, matmul};
use crate::diagnostic::{Result, bail, ensure, error};
use crate::frontend::decompose::activation::round_to_even;
use crate::frontend::emit::tensor_type;
use crate::frontend::torch::call::Call;
use crate::frontend::torch::memory::Quantization;
use crate::frontend::torch::value::Value;
use crate::ir::{Attrs, ExprId, attrs};
use crate::tensor::{DType, Tensor, shape_text};

/// The weight of a layer, and what brings its int32 sums to real numbers.
struct Packed {
    weight: ExprId,
    zero_point: ExprId,
    scale: ExprId,
    /// The input's scale times the weight's.
    sum_scale: ExprId,
    /// In units of `sum_scale`.
    bias: Option<ExprId>,
    channels: i64,
}

fn path(c: &mut Call) -> Result<Rc<str>> {
    match c.arg(1) {
        Value::Object(path) => Ok(path),
        other => {
            bail!("argument 2 must be packed parameters from prim::GetAttr, but is {}", other.describe())
        }
    }
}

fn part<'a>(c: &mut Call<'_, 'a>, name: &str) -> Result<&'a Tensor> {
    let key = format!("{}.{name}", path(c)?);
    c.state.given(&key).ok_or_else(|| {
        error!(
            "the parameter `{key}` is missing, and the graph does not tell it; load the model's parameters"
        )
    })
}

/// One value as a scalar, which is how `qnn` tells per-tensor from per-channel.
fn per_channel(c: &mut Call, dtype: DType, values: &[f64]) -> Result<ExprId> {
    match values {
        [first, rest @ ..] if rest.iter().all(|value| value == first) => c.scalar(dtype, *first),
        _ => Ok(c.constant(Tensor::from_floats(dtype, &[values.len()], values)?)),
    }
}

fn floats(c: &mut Call, name: &str, channels: usize) -> Result<Vec<f64>> {
    let values: Vec<_> = part(c, name)?.floats().collect();
    let count = values.len();
    ensure!(count == 1 || count == channels, "`{name}` must have 1 or {channels} values, but has {count}");
    Ok(values)
}

fn unpack(c: &mut Call, input: Quantization, weight: Tensor) -> Result<Packed> {
    let channels = weight.shape().first().copied().unwrap_or(0);
    let (scales, zero_points) =
        (floats(c, "weight_scale", channels)?, floats(c, "weight_zero_point", channels)?);
    let sum_scales: Vec<_> = scales.iter().map(|scale| scale * input.scale).collect();
    let bias = match part(c, "bias") {
        Ok(bias) if !bias.is_empty() => {
            let level =
                |index: usize| (bias.float(index) / sum_scales[index % sum_scales.len()]).round_ties_even();
            Some(c.constant(Tensor::from_int_fn(DType::Int32, &[bias.len()], |index| {
                (level(index) as i32).into()
            })?))
        }
        _ => None,
    };
    Ok(Packed {
        weight: c.constant(weight),
        zero_point: per_channel(c, DType::Int32, &zero_points)?,
        scale: per_channel(c, DType::Float32, &scales)?,
        sum_scale: per_channel(c, DType::Float32, &sum_scales)?,
        bias,
        channels: channels as i64,
    })
}

/// Of a stand-in's uniform int8 weights, roughly.
const WEIGHT_DEVIATION: f64 = 64.0;

/// The weight of a linear layer, or a stand-in whose shape follows from the graph; and its number of rows.
fn linear_weight(c: &mut Call, dtype: DType, width: i64) -> Result<(ExprId, i64)> {
    let path = format!("{}.weight", path(c)?);
    let units = c.declared().shape.and_then(|shape| shape.last().copied());
    let weight = c.state.parameter(&path, units.map(|units| tensor_type(dtype, &[units, width])))?;
    let weight = c.expr(&weight)?;
    Ok((weight, c.shape(weight)?.first().copied().unwrap_or(0)))
}

/// The scale keeps the sums in the output's range.
fn stand_in(c: &mut Call, input: Quantization, width: i64) -> Result<Packed> {
    let (weight, channels) = linear_weight(c, DType::Int8, width)?;
    let sum_scale = output(c, 2)?.scale / WEIGHT_DEVIATION / (width as f64).sqrt();
    Ok(Packed {
        weight,
        zero_point: c.int_scalar(DType::Int32, 0)?,
        scale: c.scalar(DType::Float32, sum_scale / input.scale)?,
        sum_scale: c.scalar(DType::Float32, sum_scale)?,
        bias: None,
        channels,
    })
}

/// The product, the bias, and the step back to 8 bits.
fn layer(
    c: &mut Call,
    op: &str,
    x: ExprId,
    input: Quantization,
    packed: &Packed,
    attrs: Attrs,
) -> Result<ExprId> {
    let [scale, zero_point] = arguments(c, input)?;
    let args = [x, packed.weight, zero_point, packed.zero_point, scale, packed.scale];
    let mut sums = c.call(op, &args, attrs.with("out_dtype", DType::Int32))?;
    if let Some(bias) = packed.bias {
        sums = c.binary("nn.bias_add", sums, bias)?;
    }
    let [scale, zero_point] = output(c, 2).and_then(|output| arguments(c, output))?;
    let (args, dtype) =
        ([sums, packed.sum_scale, c.int_scalar(DType::Int32, 0)?, scale, zero_point], c.dtype(x)?);
    c.call("qnn.requantize", &args, attrs![axis = 1, out_dtype = dtype])
}

pub fn linear(c: &mut Call) -> Result<Value> {
    let (x, input) = operand(c, 0)?;
    let packed = match part(c, "weight") {
        Ok(weight) => unpack(c, input, weight.clone())?,
        Err(_) => c.shape(x).and_then(|shape| stand_in(c, input, shape.last().copied().unwrap_or(1)))?,
    };
    let result = matmul::by_rows(c, x, &|c, rows| {
        layer(c, "qnn.dense", rows, input, &packed, attrs![units = packed.channels])
    })?;
    Ok(Value::Fresh(result, Some(output(c, 2)?)))
}

/// Takes and gives floats, and quantizes its operand by the range that it has.
pub fn dynamic_linear(c: &mut Call) -> Result<Value> {
    let x = c.tensor(0)?;
    let width = c.shape(x)?.last().copied().unwrap_or(1);
    let (weight, units) = linear_weight(c, DType::Int8, width)?;
    let (scales, zero_points) = match c.as_constant(weight) {
        Some(_) => {
            (floats(c, "weight_scale", units as usize)?, floats(c, "weight_zero_point", units as usize)?)
        }
        None => (vec![1.0 / WEIGHT_DEVIATION / (width as f64).sqrt()], vec![0.0]),
    };
    let (weight_scale, weight_zero_point) =
        (per_channel(c, DType::Float32, &scales)?, per_channel(c, DType::Int32, &zero_points)?);
    // With `reduce_range`, seven bits keep x86's 16-bit sums from overflowing.
    let steps = if c.flag(2)? { 127.0 } else { 255.0 };
    let [scale, zero_point] = fit_range(c, x, steps)?;
    let integers = c.call("qnn.quantize", &[x, scale, zero_point], attrs![out_dtype = DType::UInt8])?;
    let bias = float_bias(c);
    let result = matmul::by_rows(c, integers, &|c, rows| {
        let args = [rows, weight, zero_point, weight_zero_point, scale, weight_scale];
        let sums = c.call("qnn.dense", &args, attrs![units = units, out_dtype = DType::Int32])?;
        let args = [sums, c.binary("multiply", scale, weight_scale)?, c.int_scalar(DType::Int32, 0)?];
        let real = c.call("qnn.dequantize", &args, attrs![axis = 1])?;
        bias.map_or(Ok(real), |bias| c.binary("add", real, bias))
    })?;
    Ok(result.into())
}

/// The scale and the zero point with which `steps` steps cover zero and all of `x`.
fn fit_range(c: &mut Call, x: ExprId, steps: f64) -> Result<[ExprId; 2]> {
    const LEAST_SCALE: f64 = 6.1e-5;
    let mut end = |reduction, bound| {
        let extreme = c.unary(reduction, x).and_then(|extreme| c.with(bound, extreme, 0.0))?;
        c.cast(extreme, DType::Float64)
    };
    let (least, most) = (end("min", "minimum")?, end("max", "maximum")?);
    let step = c.binary("subtract", most, least).and_then(|range| c.with("divide", range, steps))?;
    let divisor = c.with("maximum", step, f32::MIN_POSITIVE.into())?;
    let below_zero = c.unary("negative", least).and_then(|depth| c.binary("divide", depth, divisor))?;
    let (scale, zero_point) = (c.with("maximum", step, LEAST_SCALE)?, round_to_even(c, below_zero)?);
    Ok([c.cast(scale, DType::Float32)?, c.cast(zero_point, DType::Int32)?])
}

/// Its weight was rounded to float16 when it was packed.
pub fn half_linear(c: &mut Call) -> Result<Value> {
    let x = c.tensor(0)?;
    let width = c.shape(x)?.last().copied().unwrap_or(1);
    let ((weight, _), bias) = (linear_weight(c, DType::Float32, width)?, float_bias(c));
    matmul::dense(c, x, weight, bias).map(Value::from)
}

fn float_bias(c: &mut Call) -> Option<ExprId> {
    let bias = part(c, "bias").ok().filter(|bias| !bias.is_empty())?;
    Some(c.constant(bias.clone()))
}

/// One of one dimension runs as one of two, with a height of 1.
pub fn convolution(c: &mut Call) -> Result<Value> {
    let ((x, input), rank) = (operand(c, 0)?, c.spatial_rank());
    let weight = part(c, "weight")?;
    let weight = match *weight.shape() {
        [outputs, inputs, width] => weight.reshape(&[outputs, inputs, 1, width])?,
        [_, _, _, _] => weight.clone(),
        ref shape => bail!("its weight must have {} axes, but is {}", rank + 2, shape_text(shape)),
    };
    let mut pair = |name, neutral| {
        Ok(match part(c, name)?.ints().collect::<Vec<_>>()[..] {
            [.., width] if rank == 1 => [neutral, width],
            [both] => [both, both],
            [height, width] => [height, width],
            _ => bail!("`{name}` must have {rank} values"),
        })
    };
    let attrs = attrs![
        strides = pair("stride", 1)?,
        padding = pair("padding", 0)?.repeat(2),
        dilation = pair("dilation", 1)?
    ];
    let groups = part(c, "groups")?.ints().next().unwrap_or(1);
    let attrs = attrs
        .with("groups", groups)
        .with("channels", weight.shape()[0])
        .with("kernel_size", &weight.shape()[2..]);
    let packed = unpack(c, input, weight)?;
    let result = conv::batched(c, x, rank, &|c, x| {
        let &[batch, channels, width] = &c.shape(x)?[..] else {
            return layer(c, "qnn.conv2d", x, input, &packed, attrs.clone());
        };
        let image = c.reshape(x, &[batch, channels, 1, width])?;
        let result = layer(c, "qnn.conv2d", image, input, &packed, attrs.clone())?;
        c.shape(result).and_then(|shape| c.reshape(result, &[batch, packed.channels, shape[3]]))
    })?;
    Ok(Value::Fresh(result, Some(output(c, 2)?)))
}
