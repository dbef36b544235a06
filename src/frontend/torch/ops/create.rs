//! Operators that make a tensor, fill one, or put one together from others.

use super::binary::{common_dtype, promote};
use super::qnn;
use crate::diagnostic::{Result, bail, ensure};
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::value::Value;
use crate::ir::{ExprId, attrs};
use crate::tensor::{DType, Tensor};

pub const OPS: Table = &[
    ("zeros empty", Converter::Tensor(|c| filled(c, Some("zeros")))),
    ("ones", Converter::Tensor(|c| filled(c, Some("ones")))),
    ("full scalar_tensor", Converter::Tensor(|c| filled(c, None))),
    ("zeros_like empty_like zero", Converter::Tensor(|c| filled_like(c, Some("zeros"), false))),
    ("ones_like", Converter::Tensor(|c| filled_like(c, Some("ones"), false))),
    ("full_like fill", Converter::Tensor(|c| filled_like(c, None, false))),
    ("new_zeros new_empty", Converter::Tensor(|c| filled_like(c, Some("zeros"), true))),
    ("new_ones", Converter::Tensor(|c| filled_like(c, Some("ones"), true))),
    ("new_full", Converter::Tensor(|c| filled_like(c, None, true))),
    ("tensor as_tensor", Converter::Tensor(from_numbers)),
    ("arange", Converter::Tensor(arange)),
    ("linspace", Converter::Tensor(linspace)),
    ("eye", Converter::Tensor(eye)),
    ("copy", Converter::Value(copy)),
    ("cat concat concatenate stack", Converter::Value(join)),
    (
        "repeat tile flip roll repeat_interleave pixel_shuffle pixel_unshuffle channel_shuffle",
        Converter::Value(rearrange),
    ),
    ("tril triu", Converter::Tensor(triangle)),
    (
        "pad",
        Converter::Value(|c| {
            let mode = c.text(2);
            pad(c, mode.as_deref().unwrap_or("constant"), 3)
        }),
    ),
    ("constant_pad_nd", Converter::Value(|c| pad(c, "constant", 2))),
    ("reflection_pad1d reflection_pad2d reflection_pad3d", Converter::Value(|c| pad(c, "reflect", 2))),
    ("replication_pad1d replication_pad2d replication_pad3d", Converter::Value(|c| pad(c, "replicate", 2))),
];

/// A tensor of `shape` that the operator `op` makes, or else that holds the argument at `index`.
fn fill(c: &mut Call, op: Option<&str>, index: usize, shape: &[i64], dtype: DType) -> Result<ExprId> {
    match op {
        Some(op) => c.call(op, &[], attrs![shape = shape, dtype = dtype]),
        None => c.tensor_as(index, dtype).and_then(|value| c.broadcast(value, shape)),
    }
}

fn filled(c: &mut Call, op: Option<&str>) -> Result<ExprId> {
    let (shape, value) = if c.name == "scalar_tensor" { (Vec::new(), 0) } else { (c.ints(0)?, 1) };
    let natural = if c.name == "full" { common_dtype(c, &[value])? } else { DType::Float32 };
    let dtype = c.result_dtype(value + usize::from(op.is_none()))?;
    fill(c, op, value, &shape, dtype.unwrap_or(natural))
}

fn filled_like(c: &mut Call, op: Option<&str>, has_own_shape: bool) -> Result<ExprId> {
    let like = c.tensor(0)?;
    let shape = if has_own_shape { c.ints(1) } else { c.shape(like) }?;
    let value = 1 + usize::from(has_own_shape);
    let dtype = match c.name {
        "fill" | "zero" => None,
        _ => c.result_dtype(value + usize::from(op.is_none()))?,
    };
    fill(c, op, value, &shape, dtype.unwrap_or(c.dtype(like)?))
}

fn from_numbers(c: &mut Call) -> Result<ExprId> {
    let (values, first) = match c.arg(0) {
        Value::List(items) => (Some(c.floats(0)?), items.first().cloned()),
        value => (None, Some(value)),
    };
    let natural = match first {
        Some(Value::Bool(_)) => DType::Bool,
        Some(Value::Int(_)) => DType::Int64,
        _ => DType::Float32,
    };
    let dtype = c.result_dtype(1)?.unwrap_or(natural);
    match values {
        Some(values) => Ok(c.constant(Tensor::from_floats(dtype, &[values.len()], &values)?)),
        None => c.tensor_as(0, dtype),
    }
}

/// Its forms have one to three numbers, and then four options.
fn arange(c: &mut Call) -> Result<ExprId> {
    const OPTIONS: usize = 4;
    let count = c.args.len().saturating_sub(OPTIONS).clamp(1, 3);
    let (start, end) = if count == 1 { (0.0, c.float(0)?) } else { (c.float(0)?, c.float(1)?) };
    let step = if count == 3 { c.float(2)? } else { 1.0 };
    let is_real = c.args.iter().take(count).any(|arg| matches!(arg, Value::Float(_)));
    let dtype = c.result_dtype(count)?.unwrap_or(if is_real { DType::Float32 } else { DType::Int64 });
    let length = ((end - start) / step).ceil();
    ensure!(length >= 0.0, "the step {step} does not lead from {start} to {end}");
    progression(c, dtype, length as usize, start, step)
}

fn linspace(c: &mut Call) -> Result<ExprId> {
    let (start, end, count) = (c.float(0)?, c.float(1)?, c.int_or(2, 100)?.max(0));
    let dtype = c.result_dtype(3)?.unwrap_or(DType::Float32);
    progression(c, dtype, count as usize, start, (end - start) / (count - 1).max(1) as f64)
}

/// A constant, since Relay's `arange` would count its elements in lower precision.
fn progression(c: &mut Call, dtype: DType, length: usize, start: f64, step: f64) -> Result<ExprId> {
    Ok(c.constant(Tensor::from_float_fn(dtype, &[length], |index| start + step * index as f64)?))
}

fn eye(c: &mut Call) -> Result<ExprId> {
    let has_columns = c.args.len() > 5;
    let shape = [c.int(0)?, c.int(has_columns.into())?].map(|size| size.max(0) as usize);
    let dtype = c.result_dtype(1 + usize::from(has_columns))?.unwrap_or(DType::Float32);
    Ok(c.constant(Tensor::from_int_fn(dtype, &shape, |index| (index / shape[1] == index % shape[1]).into())?))
}

/// The store that follows broadcasts and converts.
fn copy(c: &mut Call) -> Result<Value> {
    let (source, quantization) = c.stored(1)?;
    let target = c.stored(0)?.0;
    if c.node.op.ends_with('_') && !c.args[0].is_scalar() {
        return Ok(Value::Fresh(source, quantization));
    }
    let (dtype, shape) = (c.dtype(target)?, c.shape(target)?);
    let source = c.convert(source, dtype)?;
    Ok(Value::Fresh(c.broadcast(source, &shape)?, quantization))
}

fn join(c: &mut Call) -> Result<Value> {
    let items = c.list(0)?;
    let Some(first) = items.first() else { bail!("the list is empty") };
    let quantization = c.quantization_of(first);
    if let Some(output) =
        quantization.filter(|_| items.iter().any(|item| c.quantization_of(item) != quantization))
    {
        ensure!(c.name != "stack", "its quantized operands must have one scale and zero point");
        return qnn::concatenate(c, output);
    }
    let mut parts = items.iter().map(|item| c.integers(item)).collect::<Result<Vec<_>>>()?;
    let dtype =
        parts.iter().try_fold(DType::Bool, |dtype, &part| c.dtype(part).map(|own| promote(dtype, own)))?;
    // PyTorch lets an empty vector be joined to anything.
    if c.name != "stack" && parts.iter().any(|&part| c.shape(part) != Ok(vec![0])) {
        parts.retain(|&part| c.shape(part) != Ok(vec![0]));
    }
    let parts = parts.into_iter().map(|part| c.convert(part, dtype)).collect::<Result<Vec<_>>>()?;
    let rank = c.rank(parts[0])?;
    let joined = if c.name == "stack" {
        let (axis, parts) = (c.axis(1, rank + 1)?, c.tuple(&parts));
        c.call("stack", &[parts], attrs![axis = axis])?
    } else {
        c.axis(1, rank).and_then(|axis| c.concatenate(&parts, axis))?
    };
    Ok(Value::Fresh(joined, quantization))
}

/// These only move elements, so they keep a quantization.
fn rearrange(c: &mut Call) -> Result<Value> {
    let (x, quantization) = c.stored(0)?;
    let rank = c.rank(x)?;
    let moved = match c.name {
        "repeat" | "tile" => tile(c, x)?,
        "flip" => c
            .axes(1, rank)?
            .into_iter()
            .try_fold(x, |x, axis| c.call("reverse", &[x], attrs![axis = axis]))?,
        "roll" => roll(c, x)?,
        "repeat_interleave" => {
            let x = if c.has(2) { x } else { c.flatten(x)? };
            match (c.int(1)?, c.axis(2, rank)?) {
                (0, axis) => c.slice(x, axis, 0, 0, 1)?,
                (repeats, axis) => c.call("repeat", &[x], attrs![repeats = repeats, axis = axis])?,
            }
        }
        _ => shuffle(c, x)?,
    };
    Ok(Value::Fresh(moved, quantization))
}

/// Relay's `tile` takes no count of 0.
fn tile(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let counts = c.ints(1)?;
    let reps: Vec<_> = counts.iter().map(|&count| if count == 0 { 1 } else { count }).collect();
    let tiled = c.call("tile", &[x], attrs![reps = reps])?;
    let mut emptied =
        (0..c.rank(tiled)?).rev().zip(counts.into_iter().rev()).filter(|&(_, count)| count == 0);
    emptied.try_fold(tiled, |x, (axis, _)| c.slice(x, axis, 0, 0, 1))
}

fn roll(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let shape = c.shape(x)?;
    let (shifts, mut axes) = (c.ints(1)?, c.axes(2, shape.len())?);
    let mut rolled = x;
    if axes.is_empty() || shape.is_empty() {
        (rolled, axes) = (c.flatten(x)?, vec![0]);
    }
    for (shift, axis) in shifts.into_iter().zip(axes) {
        let size = c.shape(rolled)?[axis];
        rolled = c.pick(rolled, axis, size, &|at| (at - shift).rem_euclid(size))?;
    }
    c.reshape(rolled, &shape)
}

/// Splits axes, reorders the parts, and joins them again.
fn shuffle(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let (shape, r) = (c.shape(x)?, c.int(1)?);
    ensure!((1..1 << 15).contains(&r), "the factor {r} is out of range");
    let (parts, order, result): (Vec<i64>, &[usize], Vec<i64>) = match (c.name, &shape[..]) {
        ("channel_shuffle", &[n, channels, ..]) => {
            (vec![n, r, channels / r, shape[2..].iter().product()], &[0, 2, 1, 3], shape.clone())
        }
        ("pixel_shuffle", &[ref outer @ .., channels, h, w]) => {
            let batch = outer.iter().product::<i64>() * (channels / (r * r));
            (vec![batch, r, r, h, w], &[0, 3, 1, 4, 2], [outer, &[channels / (r * r), h * r, w * r]].concat())
        }
        ("pixel_unshuffle", &[ref outer @ .., channels, h, w]) => {
            let batch = outer.iter().product::<i64>() * channels;
            (
                vec![batch, h / r, r, w / r, r],
                &[0, 2, 4, 1, 3],
                [outer, &[channels * r * r, h / r, w / r]].concat(),
            )
        }
        _ => bail!("its operand has too few axes"),
    };
    let moved = c.reshape(x, &parts).and_then(|parts| c.permute(parts, order))?;
    c.reshape(moved, &result)
}

fn triangle(c: &mut Call) -> Result<ExprId> {
    let (x, diagonal, upper) = (c.tensor(0)?, c.int_or(1, 0)?, c.name == "triu");
    let diagonal = c.int_scalar(DType::Int32, diagonal)?;
    c.call("trilu", &[x, diagonal], attrs![upper = upper])
}

fn pad(c: &mut Call, mode: &str, value_index: usize) -> Result<Value> {
    let (mut x, quantization) = c.stored(0)?;
    let (shape, amounts) = (c.shape(x)?, c.ints(1)?);
    ensure!(
        amounts.len() % 2 == 0 && amounts.len() <= 2 * shape.len(),
        "it needs two amounts for each of the last axes"
    );
    let mut widths = vec![vec![0, 0]; shape.len()];
    widths.iter_mut().rev().zip(amounts.chunks(2)).for_each(|(width, pair)| *width = pair.into());
    let value = c.float_or(value_index, 0.0)?;
    if mode == "circular" {
        for (axis, (width, &size)) in
            widths.iter().zip(&shape).enumerate().filter(|(_, (width, _))| **width != [0, 0])
        {
            x = c.pick(x, axis, size + width[0] + width[1], &|at| (at - width[0]).rem_euclid(size.max(1)))?;
        }
        return Ok(Value::Fresh(x, quantization));
    }
    let mode = if mode == "replicate" { "edge" } else { mode };
    let dtype = c.dtype(x)?;
    let value =
        c.scalar(dtype, quantization.map_or(value, |quantization| qnn::level(quantization, value, dtype)))?;
    Ok(Value::Fresh(
        c.call("nn.pad", &[x, value], attrs![pad_width = widths, pad_mode = mode])?,
        quantization,
    ))
}
