//! Reductions, scans and the search for the largest elements.

use crate::diagnostic::{Result, ensure};
use crate::frontend::tflite::call::{Builtin, Call};
use crate::frontend::tflite::file::Quantization;
use crate::ir::{ExprId, attrs};
use crate::ops::normalize_axis;
use crate::tensor::DType;

pub const OPS: &[Builtin] = &[
    Builtin::new("MEAN", "mean", reduce).in_integers(),
    Builtin::new("SUM", "sum", reduce).in_integers(),
    Builtin::new("REDUCE_MAX", "max", reduce).in_integers(),
    Builtin::new("REDUCE_MIN", "min", reduce).in_integers(),
    Builtin::new("REDUCE_PROD", "prod", reduce).in_floats_unlike_tvm(),
    Builtin::new("REDUCE_ANY", "any", reduce),
    Builtin::new("REDUCE_ALL", "all", reduce).absent_from_tvm(),
    Builtin::new("ARG_MAX", "argmax", best_index),
    Builtin::new("ARG_MIN", "argmin", best_index),
    Builtin::new("TOPK_V2", "topk", top_k),
    Builtin::new("CUMSUM", "cumsum", running_sum).absent_from_tvm(),
];

fn reduce(c: &mut Call) -> Result<ExprId> {
    let x = c.input(0)?;
    let shape = c.b.shape(x)?;
    let (mut axes, mut is_reduced) = (Vec::new(), vec![false; shape.len()]);
    for axis in c.ints(1)? {
        // An axis may be named twice.
        if !shape.is_empty() && !std::mem::replace(&mut is_reduced[normalize_axis(axis, shape.len())?], true)
        {
            axes.push(axis);
        }
    }
    let quantizations = c.quantization(0).zip(c.result_quantization()).filter(|_| !c.sees_reals);
    let mut x = if quantizations.is_some() { c.b.cast(x, DType::Int32)? } else { x };
    if !axes.is_empty() {
        x = c.b.call(c.gives, &[x], attrs![axis = axes, keepdims = c.options.flag("keep_dims")])?;
    }
    let Some((input, result)) = quantizations else { return Ok(x) };
    let count: i64 =
        shape.iter().zip(is_reduced).filter_map(|(size, is_reduced)| is_reduced.then_some(size)).product();
    // Each term of a sum brings its zero point along.
    let zero_point = input.zero_points[0] * if c.gives == "sum" { count } else { 1 };
    c.differs_if(
        zero_point != input.zero_points[0],
        "subtracts the zero point once from a whole {}, not from each term",
    );
    let dtype = c.result_dtype()?;
    Quantization::per_tensor(input.scales[0], zero_point).requantize(c.b, x, result, dtype)
}

fn best_index(c: &mut Call) -> Result<ExprId> {
    let dtype = c.result_dtype()?;
    c.differs_if(dtype != DType::Int32, "gives int32 for {}, where the model asks for int64");
    c.differs_if(c.gives == "argmin" && c.quantization(0).is_some(), "refuses a quantized {}");
    c.apply(attrs![axis = [c.int(1)?]]).and_then(|indices| c.b.convert(indices, dtype))
}

fn top_k(c: &mut Call) -> Result<ExprId> {
    let count = c.int(1)?;
    ensure!(count > 0, "it must select at least one element");
    c.apply(attrs![k = count, dtype = c.result(1)?.dtype()?])
}

fn running_sum(c: &mut Call) -> Result<ExprId> {
    let (x, axis) = (c.input(0)?, c.int(1)?);
    let turn = |c: &mut Call, x| {
        if c.options.flag("reverse") { c.b.call("reverse", &[x], attrs![axis = axis]) } else { Ok(x) }
    };
    let x = turn(c, x)?;
    let sums = c.b.call("cumsum", &[x], attrs![axis = axis, exclusive = c.options.flag("exclusive")])?;
    turn(c, sums)
}
