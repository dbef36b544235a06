//! Operators that make a tensor, fill one, or put one together from others.

use super::binary::promote;
use super::{Table, quantized};
use crate::diagnostic::{Result, bail, ensure};
use crate::frontend::torch::call::{Call, Converter};
use crate::frontend::torch::value::Value;
use crate::ir::{ExprId, attrs};
use crate::tensor::{DType, Tensor};

pub const OPS: Table = &[
    ("zeros ones full empty scalar_tensor", Converter::Tensor(filled)),
    (
        "zeros_like ones_like full_like empty_like new_zeros new_ones new_full new_empty fill zero",
        Converter::Tensor(filled_like),
    ),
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
        "pad constant_pad_nd reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d replication_pad3d",
        Converter::Value(pad),
    ),
];

/// A tensor of `shape` that holds what the name says, or the argument at `index`.
fn fill(c: &mut Call, shape: &[i64], dtype: DType, index: usize) -> Result<ExprId> {
    if ["full", "fill", "scalar"].iter().any(|part| c.name.contains(part)) {
        let value = c.tensor_as(index, dtype)?;
        return c.broadcast(value, shape);
    }
    let op = if c.name.contains("ones") { "ones" } else { "zeros" };
    c.call(op, &[], attrs![shape = shape, dtype = dtype])
}

fn filled(c: &mut Call) -> Result<ExprId> {
    let (shape, value) = if c.name == "scalar_tensor" { (Vec::new(), 0) } else { (c.ints(0)?, 1) };
    let dtype = c.result_dtype(if c.name == "full" { 2 } else { 1 })?;
    fill(c, &shape, dtype.unwrap_or(DType::Float32), value)
}

fn filled_like(c: &mut Call) -> Result<ExprId> {
    let (like, is_new) = (c.tensor(0)?, c.name.starts_with("new_"));
    let shape = if is_new { c.ints(1) } else { c.shape(like) }?;
    let value = 1 + usize::from(is_new);
    let dtype = match c.name {
        "fill" | "zero" => None,
        name => c.result_dtype(value + usize::from(name.contains("full")))?,
    };
    fill(c, &shape, dtype.unwrap_or(c.dtype(like)?), value)
}

fn from_numbers(c: &mut Call) -> Result<ExprId> {
    let (values, first) = match c.arg(0) {
        Value::List(items) => (Some(c.floats(0)?), items.first().cloned()),
        value => (None, Some(value)),
    };
    let natural = if matches!(first, Some(Value::Int(_))) { DType::Int64 } else { DType::Float32 };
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
        return quantized::concatenate(c, output);
    }
    let mut parts = items.iter().map(|item| c.importer.expr(item)).collect::<Result<Vec<_>>>()?;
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
        "repeat" | "tile" => c.ints(1).and_then(|reps| c.call("tile", &[x], attrs![reps = reps]))?,
        "flip" => c
            .axes(1, rank)?
            .into_iter()
            .try_fold(x, |x, axis| c.call("reverse", &[x], attrs![axis = axis]))?,
        "roll" => roll(c, x)?,
        "repeat_interleave" => {
            let x = if c.has(2) { x } else { flatten(c, x)? };
            let attrs = attrs![repeats = c.int(1)?, axis = c.axis(2, rank)?];
            c.call("repeat", &[x], attrs)?
        }
        _ => shuffle(c, x)?,
    };
    Ok(Value::Fresh(moved, quantization))
}

pub fn flatten(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let count = c.shape(x)?.iter().product();
    c.reshape(x, &[count])
}

fn roll(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let shape = c.shape(x)?;
    let (shifts, mut axes) = (c.ints(1)?, c.axes(2, shape.len())?);
    let mut rolled = x;
    if axes.is_empty() || shape.is_empty() {
        (rolled, axes) = (flatten(c, x)?, vec![0]);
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

fn pad(c: &mut Call) -> Result<Value> {
    let (mut x, quantization) = c.stored(0)?;
    let (shape, amounts) = (c.shape(x)?, c.ints(1)?);
    ensure!(
        amounts.len() % 2 == 0 && amounts.len() <= 2 * shape.len(),
        "it needs two amounts for each of the last axes"
    );
    let mut widths = vec![vec![0, 0]; shape.len()];
    widths.iter_mut().rev().zip(amounts.chunks(2)).for_each(|(width, pair)| *width = pair.into());
    let (mode, value) = match c.name {
        "pad" => (c.text(2).unwrap_or("constant".into()), c.float_or(3, 0.0)?),
        name => (name.into(), c.float_or(2, 0.0)?),
    };
    if &*mode == "circular" {
        for (axis, (width, &size)) in
            widths.iter().zip(&shape).enumerate().filter(|(_, (width, _))| **width != [0, 0])
        {
            x = c.pick(x, axis, size + width[0] + width[1], &|at| (at - width[0]).rem_euclid(size.max(1)))?;
        }
        return Ok(Value::Fresh(x, quantization));
    }
    let mode = [("refl", "reflect"), ("repl", "edge")]
        .into_iter()
        .find(|(start, _)| mode.starts_with(start))
        .map_or("constant", |(_, mode)| mode);
    let dtype = c.dtype(x)?;
    let value = c.scalar(
        dtype,
        quantization.map_or(value, |quantization| quantized::level(quantization, value, dtype)),
    )?;
    Ok(Value::Fresh(
        c.call("nn.pad", &[x, value], attrs![pad_width = widths, pad_mode = mode])?,
        quantization,
    ))
}
