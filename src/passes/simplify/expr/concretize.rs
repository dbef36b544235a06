//! Rules that replace an operand which only lends its type by attributes.

use crate::diagnostic::Result;
use crate::ir::{Attrs, OpCall, attrs};
use crate::rewrite::Builder;
use crate::rewrite::pattern::Captures;
use crate::rewrite::rules::{Outcome, Rule, missed};
use crate::tensor::{DType, Tensor};

pub const SHAPE_LIKE: Rule = Rule::new(
    "concretize shape",
    "[zeros_like, ones_like, full_like, reshape_like, collapse_sum_like, broadcast_to_like](..)",
    shape_like,
)
.applied("Wrote out the shape that this call took from another tensor.");

pub const CAST_LIKE: Rule = Rule::new("concretize dtype", "cast_like(..)", cast_like)
    .applied("Wrote out the dtype that cast_like took from another tensor.");

/// The attributes of a `reshape` to exactly `shape`.
pub fn reshape_attrs(shape: Vec<i64>) -> Attrs {
    attrs![allowzero = shape.contains(&0), newshape = shape]
}

fn shape_like(b: &mut Builder, call: &OpCall, _: &Captures) -> Result<Outcome> {
    let ty = b.tensor_type(call.id)?;
    let Some(shape) = ty.known_shape() else {
        return missed(format!("{} stays, because {ty} has a size that is known only at run time.", call.op));
    };
    let filled = attrs![shape = shape.clone(), dtype = ty.dtype];
    let replacement = match call.op.name {
        "zeros_like" => b.call("zeros", &[], filled),
        "ones_like" => b.call("ones", &[], filled),
        "full_like" => b.call("full", &call.args[1..], filled),
        "reshape_like" => b.call("reshape", &call.args[..1], reshape_attrs(shape)),
        "broadcast_to_like" => b.call("broadcast_to", &call.args[..1], attrs![shape = shape]),
        _ => {
            let sizes = b.constant(Tensor::from_ints(DType::Int32, &[shape.len()], &shape)?);
            b.call("collapse_sum_to", &[call.args[0], sizes], attrs![shape = shape])
        }
    };
    replacement.map(Outcome::Replace)
}

fn cast_like(b: &mut Builder, call: &OpCall, _: &Captures) -> Result<Outcome> {
    b.cast(call.args[0], b.tensor_type(call.id)?.dtype).map(Outcome::Replace)
}
