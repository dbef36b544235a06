//! From floats to integers and back, and the two in one, as in quantization-aware training.

use super::qnn::{self, call_qnn, operand, output};
use crate::diagnostic::{Result, bail, ensure};
use crate::frontend::decompose::activation::round_to_even;
use crate::frontend::emit::tensor_type;
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::declared::dtype_of_code;
use crate::frontend::torch::value::{PerChannel, Value};
use crate::ir::{ExprId, attrs};
use crate::tensor::{DType, Tensor};

pub const OPS: Table = &[
    ("quantize_per_tensor", Converter::Value(per_tensor)),
    ("quantize_per_channel", Converter::Value(per_channel)),
    ("dequantize", Converter::Tensor(dequantize)),
    ("int_repr", Converter::Tensor(int_repr)),
    ("q_scale", Converter::Value(|c| Ok(Value::Float(operand(c, 0)?.1.scale)))),
    ("q_zero_point", Converter::Value(|c| Ok(Value::Int(operand(c, 0)?.1.zero_point)))),
    (
        "fake_quantize_per_tensor_affine fake_quantize_per_tensor_affine_cachemask _fake_quantize_learnable_per_tensor_affine",
        Converter::Value(|c| fake(c, false)),
    ),
    (
        "fake_quantize_per_channel_affine fake_quantize_per_channel_affine_cachemask _fake_quantize_learnable_per_channel_affine",
        Converter::Value(|c| fake(c, true)),
    ),
    ("fused_moving_avg_obs_fake_quant", Converter::Tensor(observed)),
];

/// Their zero points are floats that get rounded.
const LEARNABLE: [&str; 2] =
    ["_fake_quantize_learnable_per_tensor_affine", "_fake_quantize_learnable_per_channel_affine"];

/// The evenly spaced numbers that a tensor is rounded to.
struct Levels {
    /// Scalars, or vectors that run along `axis`.
    scale: ExprId,
    zero_point: ExprId,
    axis: Option<usize>,
    range: (f64, f64),
    dtype: DType,
}

impl Levels {
    /// With the scale at `index`, and the zero point after it.
    fn read(c: &mut Call, x: ExprId, index: usize, axis: Option<usize>, range: (f64, f64)) -> Result<Levels> {
        let sizes = c.shape(x)?;
        ensure!(axis.is_none() || !sizes.is_empty(), "a scalar has no channels");
        ensure!(range.0 <= range.1, "the range from {} to {} is empty", range.0, range.1);
        let shape: Vec<_> = axis.iter().map(|&axis| sizes[axis]).collect();
        let holds_range =
            |dtype: &DType| dtype.finite_range().0 <= range.0 && range.1 <= dtype.finite_range().1;
        Ok(Levels {
            scale: parameter(c, index, DType::Float32, &shape)?,
            zero_point: parameter(c, index + 1, DType::Int32, &shape)?,
            axis,
            range,
            dtype: [DType::UInt8, DType::Int8].into_iter().find(holds_range).unwrap_or(DType::Int32),
        })
    }

    fn call(&self, c: &mut Call, op: &str, x: ExprId, dtype: DType) -> Result<ExprId> {
        let axis = self.axis.map_or(-1, |axis| axis as i64);
        c.call(op, &[x, self.scale, self.zero_point], attrs![out_dtype = dtype, axis = axis])
    }

    /// PyTorch multiplies by the reciprocal and rounds halves to even, so `qnn.quantize` can be a step away.
    /// That is not rare: a symmetric range puts the largest weight of each channel on a half. Real quantization
    /// shifts by the zero point before it rounds, and fake quantization after.
    fn round_exactly(&self, c: &mut Call, x: ExprId, shifts_first: bool) -> Result<ExprId> {
        let rank = c.rank(x)?;
        let spread = |c: &mut Call, values| self.axis.map_or(Ok(values), |axis| c.along(values, axis, rank));
        let reciprocal = c.before("divide", 1.0, self.scale).and_then(|values| spread(c, values))?;
        let zero_point = c.cast(self.zero_point, DType::Float32).and_then(|values| spread(c, values))?;
        let steps = c.binary("multiply", x, reciprocal)?;
        let level = match shifts_first {
            true => c.binary("add", steps, zero_point).and_then(|level| round_to_even(c, level)),
            false => round_to_even(c, steps).and_then(|steps| c.binary("add", steps, zero_point)),
        }?;
        let level = c.clip(level, self.range.0, self.range.1)?;
        c.cast(level, self.dtype)
    }

    fn fake_quantize(&self, c: &mut Call, x: ExprId) -> Result<ExprId> {
        let (dtype, x) = (c.dtype(x)?, c.convert(x, DType::Float32)?);
        // FakeQuantizationToInteger works on what lies between a `qnn.dequantize` and a `qnn.quantize`.
        // Stand-ins, too, get values that suit the latter.
        let integers = if c.state.follows_dequantize(x) || c.as_var(self.scale).is_some() {
            let wide = self.call(c, "qnn.quantize", x, self.dtype)?;
            if self.range == self.dtype.finite_range() {
                wide
            } else {
                c.clip(wide, self.range.0, self.range.1)?
            }
        } else {
            self.round_exactly(c, x, false)?
        };
        self.call(c, "qnn.dequantize", integers, DType::Float32).and_then(|real| c.convert(real, dtype))
    }
}

/// A scale or a zero point; a constant where possible, since the passes for `qnn` need that.
fn parameter(c: &mut Call, index: usize, dtype: DType, shape: &[i64]) -> Result<ExprId> {
    let ty = tensor_type(dtype, shape);
    let value = match c.arg(index) {
        Value::Missing(path) => c.state.parameter(&path, Some(ty.clone()))?,
        value => value,
    };
    let x = c.expr(&value)?;
    let Some(known) = c.evaluate(x) else { return c.convert(x, dtype).and_then(|x| c.reshape(x, shape)) };
    let (mut values, shape): (Vec<_>, _) = (known.floats().collect(), ty.concrete_shape()?);
    let count: usize = shape.iter().product();
    ensure!(
        values.len() == count,
        "argument {} must have {count} values, but has {}",
        index + 1,
        values.len()
    );
    if dtype.is_int() && LEARNABLE.contains(&c.name) {
        values.iter_mut().for_each(|value| *value = value.round_ties_even());
    }
    match values.iter().find(|value| if dtype.is_int() { value.fract() != 0.0 } else { **value <= 0.0 }) {
        Some(value) if dtype.is_int() => bail!("the zero point {value} is not whole, which is not supported"),
        Some(value) => bail!("the scale must be positive, but is {value}"),
        None => Ok(c.constant(Tensor::from_floats(dtype, &shape, &values)?)),
    }
}

fn per_tensor(c: &mut Call) -> Result<Value> {
    let (x, output, dtype) = (c.tensor(0)?, output(c, 1)?, dtype_of_code(c.int(3)?)?);
    Ok(Value::Fresh(call_qnn(c, "qnn.quantize", &[x], &[output], attrs![out_dtype = dtype])?, Some(output)))
}

fn per_channel(c: &mut Call) -> Result<Value> {
    let (x, dtype) = (c.tensor(0)?, dtype_of_code(c.int(4)?)?);
    let axis = c.rank(x).and_then(|rank| c.axis(3, rank))?;
    let levels = Levels::read(c, x, 1, Some(axis), dtype.finite_range())?;
    let integers = levels.round_exactly(c, x, true)?;
    Ok(Value::PerChannel(PerChannel { integers, scales: levels.scale, zero_points: levels.zero_point, axis }))
}

fn dequantize(c: &mut Call) -> Result<ExprId> {
    if let Value::PerChannel(PerChannel { integers, scales, zero_points, axis }) = c.arg(0) {
        return c.call("qnn.dequantize", &[integers, scales, zero_points], attrs![axis = axis]);
    }
    let (x, input) = c.stored(0)?;
    input.map_or(Ok(x), |input| qnn::dequantize(c, x, input))
}

fn int_repr(c: &mut Call) -> Result<ExprId> {
    if let Value::PerChannel(tensor) = c.arg(0) { Ok(tensor.integers) } else { Ok(operand(c, 0)?.0) }
}

fn fake(c: &mut Call, is_per_channel: bool) -> Result<Value> {
    let x = c.float_tensor(0)?;
    let axis = is_per_channel.then(|| c.rank(x).and_then(|rank| c.axis(3, rank))).transpose()?;
    let first = 3 + usize::from(is_per_channel);
    let range = (c.float(first)?, c.float(first + 1)?);
    let result = Levels::read(c, x, 1, axis, range)?.fake_quantize(c, x)?.into();
    Ok(match c.node.outputs.len() {
        2 => [result, Value::Unavailable("masks for gradients")].into_iter().collect(),
        _ => result,
    })
}

/// An observer and a fake quantization in one, each with a switch.
fn observed(c: &mut Call) -> Result<ExprId> {
    let mut switch =
        |index, usual| if let Value::Missing(_) = c.arg(index) { Ok(usual) } else { c.flag(index) };
    let (observes, quantizes) = (switch(1, false)?, switch(2, true)?);
    let x = c.float_tensor(0)?;
    if !quantizes {
        return Ok(x);
    }
    if observes {
        c.warn_once(
            "an observer is on, so PyTorch moves this scale with each input, where the import keeps the saved one; call model.apply(torch.ao.quantization.disable_observer) before tracing",
        );
    }
    let axis = c.flag(11)?.then(|| c.rank(x).and_then(|rank| c.axis(10, rank))).transpose()?;
    let range = (c.float(8)?, c.float(9)?);
    Levels::read(c, x, 5, axis, range)?.fake_quantize(c, x)
}
