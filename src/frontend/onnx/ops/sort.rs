//! Operators that order elements or look for some.

use crate::diagnostic::error;
use crate::frontend::onnx::node::{Converter, Node, Outputs, many, one};
use crate::frontend::onnx::ops::shape::as_matrix;
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::tensor::DType::{Int32, Int64};

pub const OPS: &[Converter] = &[
    many("TopK", top).ignoring(&["sorted"]),
    many("Unique", unique),
    one("NonZero", |n| Ok(n.input(0).apply("argwhere").cast(Int64).transpose(&[1, 0]))),
];

fn top<'a>(n: &Node<'a>) -> Outputs<'a> {
    let x = n.input(0);
    let (axis, is_ascending) = (x.axis(n.axis(-1))?, !n.flag("largest", true));
    n.differs_if(n.opset < 10, "it refuses a {op} whose `k` is an attribute");
    let k = n.optional(1).or_else(|| n.int("k").map(|k| n.index(k))).ok_or_else(|| error!("it needs `k`"))?;
    let attrs = attrs![axis = axis, is_ascend = is_ascending];
    match k.number() {
        // TVM sorts all for the smallest, and its topk takes a `k` of 0 for all.
        Some(k) if is_ascending || k == 0.0 => {
            let sorted = [x.set("sort", attrs.clone()), x.set("argsort", attrs.with("dtype", Int64))];
            Ok(sorted.map(|sorted| sorted.slice(axis, 0, k as i64)).into())
        }
        _ => x.call("dyn.topk", &[k], attrs.with("dtype", Int64)).fields(),
    }
}

/// For each row of a matrix, how many rows come before it in a dictionary.
fn row_ranks(rows: Term) -> Term {
    let (a, b) = (rows.expand(1), rows.expand(0));
    let first_difference = a.with("not_equal", b).cast(Int32).reduce("argmax", &[2], true);
    let is_before = a.with("less", b).call("gather", &[first_difference], attrs![axis = 2]);
    is_before.cast(Int32).reduce("sum", &[0, 2], false)
}

fn unique<'a>(n: &Node<'a>) -> Outputs<'a> {
    let x = n.input(0);
    let axis = n.int("axis").filter(|_| x.rank() > 1);
    let keys = match axis {
        Some(axis) => {
            n.differs("it refuses {op} along an axis");
            row_ranks(as_matrix(x.move_axis(x.axis(axis)?, 0), 1))
        }
        None => x.reshape(&[-1]),
    };
    let found = keys.set("unique", attrs![sorted = n.flag("sorted", true), return_counts = true]);
    let count = found.field(3);
    let [firsts, counts] = [1, 4].map(|index| found.field(index).head(count).cast(Int64));
    let values = axis.map_or_else(|| found.field(0).head(count), |axis| x.take(firsts, axis));
    Ok(vec![values, firsts, found.field(2).cast(Int64), counts])
}
