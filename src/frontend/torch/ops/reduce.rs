//! Reductions, running sums and sorting.

use super::{binary, qnn};
use crate::diagnostic::{Result, ensure};
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::declared::dtype_of_code;
use crate::frontend::torch::value::Value;
use crate::ir::{Attrs, ExprId, attrs};
use crate::ops::normalize_axis;
use crate::tensor::DType;

pub const OPS: Table = &[
    ("sum prod", Converter::Tensor(accumulate)),
    ("mean", Converter::Value(mean)),
    ("amax amin any all", Converter::Tensor(plain)),
    ("max min", Converter::Value(extreme)),
    ("argmax argmin", Converter::Tensor(position)),
    ("var std var_mean std_mean", Converter::Value(spread)),
    ("norm linalg_vector_norm frobenius_norm", Converter::Tensor(norm)),
    ("logsumexp", Converter::Tensor(log_sum_exp)),
    ("cumsum cumprod", Converter::Tensor(running)),
    ("topk sort argsort", Converter::Value(sort)),
];

struct Over {
    axes: Vec<usize>,
    keeps_axes: bool,
}

impl Over {
    /// The axes at `index`, where none means all, and the `keepdim` at `keep`.
    fn read(c: &mut Call, x: ExprId, index: usize, keep: usize) -> Result<Over> {
        let rank = c.rank(x)?;
        let axes = c.axes(index, rank)?;
        Ok(Over {
            axes: if axes.is_empty() || rank == 0 { (0..rank).collect() } else { axes },
            keeps_axes: c.flag(keep)?,
        })
    }

    /// For `sum` and its like, whose short form has only a dtype. Gives that dtype's index too.
    fn with_dtype(c: &mut Call, x: ExprId) -> Result<(Over, usize)> {
        let is_short = c.args.len() <= 2;
        Ok(if is_short { (Over::read(c, x, 2, 2)?, 1) } else { (Over::read(c, x, 1, 2)?, 3) })
    }

    fn kept(&self) -> Over {
        Over { axes: self.axes.clone(), keeps_axes: true }
    }

    fn attrs(&self) -> Attrs {
        attrs![axis = &*self.axes, keepdims = self.keeps_axes]
    }

    fn apply(&self, c: &mut Call, op: &str, x: ExprId) -> Result<ExprId> {
        if self.axes.is_empty() { Ok(x) } else { c.call(op, &[x], self.attrs()) }
    }

    fn count(&self, c: &Call, x: ExprId) -> Result<f64> {
        let shape = c.shape(x)?;
        Ok(self.axes.iter().map(|&axis| shape[axis] as f64).product())
    }
}

/// The first argument in the dtype of its sum: integers widen to 64 bits.
fn widened(c: &mut Call, dtype_index: usize) -> Result<ExprId> {
    let own = c.tensor(0).and_then(|x| c.dtype(x))?;
    let dtype = c.result_dtype(dtype_index)?.unwrap_or(if own.is_float() { own } else { DType::Int64 });
    c.tensor_as(0, dtype)
}

fn accumulate(c: &mut Call) -> Result<ExprId> {
    let (over, dtype_index) = c.tensor(0).and_then(|x| Over::with_dtype(c, x))?;
    let x = widened(c, dtype_index)?;
    over.apply(c, c.name, x)
}

fn mean(c: &mut Call) -> Result<Value> {
    let (x, quantization) = c.stored(0)?;
    let (over, dtype_index) = Over::with_dtype(c, x)?;
    match quantization {
        Some(quantization) => qnn::average(c, x, quantization, &|c, wide| {
            let (sum, count) = (over.apply(c, "sum", wide)?, over.count(c, wide)?);
            c.with("divide", sum, count)
        }),
        None => widened(c, dtype_index).and_then(|x| over.apply(c, "mean", x)).map(Value::from),
    }
}

fn plain(c: &mut Call) -> Result<ExprId> {
    let (op, x) = match c.name {
        "any" | "all" => (c.name, c.tensor_as(0, DType::Bool)?),
        "amax" => ("max", c.tensor(0)?),
        _ => ("min", c.tensor(0)?),
    };
    // Only for `any` and `all` does an empty list mean no axes.
    let has_no_axes = op == c.name && matches!(c.arg(1), Value::List(axes) if axes.is_empty());
    let result = if has_no_axes { x } else { Over::read(c, x, 1, 2)?.apply(c, op, x)? };
    // `any` and `all` of bytes give a byte.
    let own = c.tensor(0).and_then(|x| c.dtype(x))?;
    if own == DType::UInt8 { c.convert(result, own) } else { Ok(result) }
}

/// Of two tensors, of all elements, or along an axis with the indices.
fn extreme(c: &mut Call) -> Result<Value> {
    if c.args.len() == 2 && c.node.outputs.len() == 1 {
        return binary::plain(c, if c.name == "max" { "maximum" } else { "minimum" }).map(Value::from);
    }
    let x = c.tensor(0)?;
    let values = Over::read(c, x, 1, 2)?.apply(c, c.name, x)?.into();
    Ok(if c.has(1) { [values, position(c)?.into()].into_iter().collect() } else { values })
}

fn position(c: &mut Call) -> Result<ExprId> {
    let x = c.tensor(0)?;
    let (op, over) =
        (if matches!(c.name, "max" | "argmax") { "argmax" } else { "argmin" }, Over::read(c, x, 1, 2)?);
    let index = if over.axes.is_empty() { c.int_scalar(DType::Int64, 0) } else { over.apply(c, op, x) }?;
    c.convert(index, DType::Int64)
}

fn spread(c: &mut Call) -> Result<Value> {
    let x = c.float_tensor(0)?;
    let (over, correction) = match c.args.len() {
        0..=2 => (Over::read(c, x, 2, 2)?, c.float_or(1, 1.0)?),
        _ => (Over::read(c, x, 1, 3)?, c.float_or(2, 1.0)?),
    };
    let (mean, count) = (over.kept().apply(c, "mean", x)?, over.count(c, x)?);
    let variance = c.call("variance", &[x, mean], over.attrs().with("unbiased", correction == 1.0))?;
    let factor = if correction == 1.0 { 1.0 } else { count / (count - correction).max(0.0) };
    let mut result = c.with("multiply", variance, factor)?;
    if matches!(c.name, "std" | "std_mean") {
        result = c.unary("sqrt", result)?;
    }
    if matches!(c.name, "var" | "std") {
        return Ok(result.into());
    }
    let mean = c.shape(result).and_then(|shape| c.reshape(mean, &shape))?;
    Ok([result.into(), mean.into()].into_iter().collect())
}

fn norm(c: &mut Call) -> Result<ExprId> {
    let x = match c.arg(if c.args.len() == 3 { 2 } else { 4 }) {
        Value::Int(code) => c.tensor_as(0, dtype_of_code(code)?)?,
        _ => c.float_tensor(0)?,
    };
    let (order, over) = match c.name {
        "frobenius_norm" => (2.0, Over::read(c, x, 1, 2)?),
        _ if c.args.len() < 4 => (c.float_or(1, 2.0)?, Over::read(c, x, 3, 3)?),
        _ => (c.float_or(1, 2.0)?, Over::read(c, x, 2, 3)?),
    };
    ensure!(order != 0.0, "the order 0 is not supported");
    if order == 2.0 {
        let sum = c.binary("multiply", x, x).and_then(|squares| over.apply(c, "sum", squares))?;
        return c.unary("sqrt", sum);
    }
    let size = c.unary("abs", x)?;
    match order {
        1.0 => over.apply(c, "sum", size),
        f64::INFINITY => over.apply(c, "max", size),
        f64::NEG_INFINITY => over.apply(c, "min", size),
        _ => {
            let sum = c.with("power", size, order).and_then(|powers| over.apply(c, "sum", powers))?;
            c.with("power", sum, 1.0 / order)
        }
    }
}

fn log_sum_exp(c: &mut Call) -> Result<ExprId> {
    let x = c.float_tensor(0)?;
    let over = Over::read(c, x, 1, 2)?;
    let peak = over.kept().apply(c, "max", x)?;
    // An infinite peak would be taken from itself.
    let args = [c.unary("isinf", peak)?, c.like(x, 0.0)?, peak];
    let peak = c.op("where", &args)?;
    let powers = c.binary("subtract", x, peak).and_then(|below| c.unary("exp", below))?;
    let log = over.apply(c, "sum", powers).and_then(|sum| c.unary("log", sum))?;
    let peak = c.shape(log).and_then(|shape| c.reshape(peak, &shape))?;
    c.binary("add", log, peak)
}

fn running(c: &mut Call) -> Result<ExprId> {
    let x = widened(c, 2)?;
    let (op, shape) = (c.name, c.shape(x)?);
    let (axis, x) = (c.axis(1, shape.len())?, if shape.is_empty() { c.flatten(x)? } else { x });
    c.call(op, &[x], attrs![axis = axis]).and_then(|result| c.reshape(result, &shape))
}

fn sort(c: &mut Call) -> Result<Value> {
    let x = c.tensor(0)?;
    if c.rank(x)? == 0 {
        let index = c.int_scalar(DType::Int64, 0)?.into();
        return Ok(if c.name == "argsort" { index } else { [x.into(), index].into_iter().collect() });
    }
    // The stable form has a flag before the axis.
    let axis_index = if c.name == "topk" || c.args.len() > 3 { 2 } else { 1 };
    let (axis, is_descending) =
        (c.int_or(axis_index, -1)?, c.int_or(axis_index + 1, (c.name == "topk").into())? != 0);
    let order = attrs![axis = axis, is_ascend = !is_descending, dtype = DType::Int64];
    if c.name == "argsort" {
        return c.call("argsort", &[x], order).map(Value::from);
    }
    let axis = normalize_axis(axis, c.rank(x)?)?;
    let size = c.shape(x)?[axis];
    let count = if c.name == "topk" { c.int(1)? } else { size };
    ensure!((0..=size).contains(&count), "it cannot take {count} of {size} elements");
    // To Relay, a `k` of 0 means all.
    let order = order.with("k", if c.name == "topk" { count } else { 0 });
    let both = c.call("topk", &[x], order)?;
    let part = |index| {
        let part = c.field(both, index);
        c.slice(part, axis, 0, count, 1).map(Value::from)
    };
    (0..2).map(part).collect()
}
