//! Operators that read or write at indices which are themselves data.

use crate::diagnostic::ensure;
use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;

pub const OPS: &[Converter] = &[
    one("Gather", |n| {
        let ([x, indices], axis) = (n.inputs(), n.axis(0));
        Ok(x.take(from_start(indices, x, axis)?, axis))
    }),
    one("GatherElements", gather_elements),
    one("GatherND", |n| {
        let batch = n.int("batch_dims").unwrap_or(0);
        let attrs = attrs![batch_dims = batch, index_rank = n.input(1).known_size(-1)?];
        Ok(n.input(0).call("gather_nd", &[coordinates(n, batch)?], attrs))
    }),
    one("Scatter", scatter_elements),
    one("ScatterElements", scatter_elements),
    one("ScatterND", |n| {
        Ok(n.input(0).call("scatter_nd", &[coordinates(n, 0)?, n.input(2)], attrs![mode = reduction(n)]))
    }),
    one("Compress", |n| {
        let kept = n.input(1).apply("argwhere").reshape(&[-1]);
        Ok(match n.int("axis") {
            Some(axis) => n.input(0).take(kept, axis),
            None => n.input(0).reshape(&[-1]).take(kept, 0),
        })
    }),
];

fn has_negative(indices: Term) -> Option<bool> {
    indices.value().map(|indices| indices.ints().any(|index| index < 0))
}

/// Indices along an axis of `x`, of which none counts from the end.
pub fn from_start<'a>(indices: Term<'a>, x: Term<'a>, axis: i64) -> Output<'a> {
    let axis = x.axis(axis)?;
    if has_negative(indices) == Some(false) {
        return Ok(indices);
    }
    let size = x.sizes(axis..=axis).scalar().convert(indices.dtype());
    Ok(indices.with("less", 0.0).choose(indices + size, indices))
}

fn gather_elements<'a>(n: &Node<'a>) -> Output<'a> {
    let ([mut x, indices], axis) = (n.inputs(), n.axis(0));
    let (along, from, to) = (x.axis(axis)?, x.ty(), indices.ty());
    let is_smaller = |&other: &usize| other != along && !from.shape[other].may_equal(to.shape[other]);
    let smaller: Vec<_> = (0..from.rank().min(to.rank())).filter(is_smaller).collect();
    if !smaller.is_empty() {
        n.differs("it refuses indices of {op} that cover only a part of the data");
        x = x.call("slice_like", &[indices], attrs![axes = smaller]);
    }
    Ok(x.call("gather", &[from_start(indices, x, axis)?], attrs![axis = axis]))
}

/// The second input, whose last axis runs over coordinates, with that axis first.
fn coordinates<'a>(n: &Node<'a>, batch: i64) -> Output<'a> {
    let [x, mut indices] = n.inputs();
    let (last, count) = (indices.axis(-1)?, indices.known_size(-1)?);
    ensure!(
        batch >= 0 && count.saturating_add(batch) <= x.rank() as i64,
        "indices of {} address more axes than {} has",
        indices.ty(),
        x.ty()
    );
    if has_negative(indices) != Some(false) {
        n.differs("it does not count negative indices of {op} from the end");
        let sizes = x.sizes(batch as usize..(batch + count) as usize).convert(indices.dtype());
        indices = indices.with("less", 0.0).choose(indices + sizes, indices);
    }
    Ok(indices.transpose(&[last].into_iter().chain(0..last).collect::<Vec<_>>()))
}

fn reduction(n: &Node) -> &'static str {
    match n.choice("reduction", &["none", "add", "mul", "min", "max"]) {
        "none" => "update",
        other => other,
    }
}

fn scatter_elements<'a>(n: &Node<'a>) -> Output<'a> {
    Ok(n.call("scatter_elements", &n.inputs::<3>(), attrs![axis = n.axis(0), reduction = reduction(n)]))
}
