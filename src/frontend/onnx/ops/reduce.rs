//! Reductions, and sums that run along an axis.

use crate::diagnostic::Result;
use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::term::Term;
use crate::ir::{Dim, attrs};
use crate::tensor::DType;

pub const OPS: &[Converter] = &[
    one("ReduceSum", |n| plain(n, "sum")),
    one("ReduceMean", |n| plain(n, "mean")),
    one("ReduceProd", |n| plain(n, "prod")),
    one("ReduceMax", |n| Ok(Reduction::of(n)?.extreme(n.input(0), "max", f64::NEG_INFINITY))),
    one("ReduceMin", |n| Ok(Reduction::of(n)?.extreme(n.input(0), "min", f64::INFINITY))),
    one("ReduceL1", |n| sum_of(n, n.input(0).apply("abs"))),
    one("ReduceSumSquare", |n| sum_of(n, n.input(0) * n.input(0))),
    one("ReduceL2", |n| Ok(in_floats(sum_of(n, n.input(0) * n.input(0))?, "sqrt"))),
    one("ReduceLogSum", |n| Ok(in_floats(sum_of(n, n.input(0))?, "log"))),
    one("ReduceLogSumExp", log_sum_exp),
    one("ArgMax", |n| position(n, "argmax")),
    one("ArgMin", |n| position(n, "argmin")),
    one("CumSum", running_sum),
];

#[derive(Clone)]
struct Reduction {
    /// None are reduced if this is empty.
    axes: Vec<i64>,
    keeps_dims: bool,
}

impl Reduction {
    fn of(n: &Node) -> Result<Reduction> {
        let mut axes = n.ints_or_input("axes", 1)?.unwrap_or_default();
        n.differs_if(
            n.optional(1).is_some() && axes.len() > 1,
            "it reduces only over the first of the axes that an input of {op} lists",
        );
        if !n.flag("noop_with_empty_axes", false) && axes.is_empty() {
            axes = (0..n.input(0).rank() as i64).collect();
        }
        Ok(Reduction { axes, keeps_dims: n.flag("keepdims", true) })
    }

    fn apply<'a>(&self, x: Term<'a>, op: &str) -> Term<'a> {
        if self.axes.is_empty() { x } else { x.reduce(op, &self.axes, self.keeps_dims) }
    }

    /// Relay's extreme of no floats is finite, and ONNX's is `of_nothing`.
    fn extreme<'a>(&self, x: Term<'a>, op: &str, of_nothing: f64) -> Term<'a> {
        let is_empty = self.axes.iter().any(|&axis| x.dim(axis) == Ok(Dim::Known(0)));
        let result = self.apply(x, op);
        if is_empty && x.dtype().is_float() { result.with("full_like", of_nothing) } else { result }
    }
}

fn plain<'a>(n: &Node<'a>, op: &str) -> Output<'a> {
    Ok(Reduction::of(n)?.apply(n.input(0), op))
}

fn sum_of<'a>(n: &Node<'a>, terms: Term<'a>) -> Output<'a> {
    n.differs_if(n.optional(1).is_some(), "it refuses axes that are an input of {op}");
    Ok(Reduction::of(n)?.apply(terms, "sum"))
}

fn floating(x: Term) -> Term {
    if x.dtype().is_float() { x } else { x.cast(DType::Float64) }
}

fn in_floats<'a>(x: Term<'a>, op: &str) -> Term<'a> {
    floating(x).apply(op).convert(x.dtype())
}

fn log_sum_exp<'a>(n: &Node<'a>) -> Output<'a> {
    let (x, asked) = (floating(n.input(0)), Reduction::of(n)?);
    let kept = Reduction { keeps_dims: true, ..asked.clone() };
    let largest = kept.apply(x, "max");
    let mut result = kept.apply((x - largest).apply("exp"), "sum").apply("log") + largest;
    if !asked.keeps_dims && !asked.axes.is_empty() {
        result = result.set("squeeze", attrs![axis = asked.axes]);
    }
    Ok(result.convert(n.input(0).dtype()))
}

fn position<'a>(n: &Node<'a>, op: &str) -> Output<'a> {
    let attrs = attrs![
        axis = [n.axis(0)],
        keepdims = n.flag("keepdims", true),
        select_last_index = n.flag("select_last_index", false)
    ];
    Ok(n.input(0).set(op, attrs).cast(DType::Int64))
}

fn running_sum<'a>(n: &Node<'a>) -> Output<'a> {
    let (axis, is_reversed) = (n.known_int(1)?.unwrap_or(0), n.flag("reverse", false));
    let turn = |x: Term<'a>| if is_reversed { x.reverse(axis) } else { x };
    Ok(turn(turn(n.input(0)).set("cumsum", attrs![axis = axis, exclusive = n.flag("exclusive", false)])))
}
