//! Rules about reshapes, transposes and layout transforms.

use super::concretize::reshape_attrs;
use crate::diagnostic::Result;
use crate::ir::{ExprId, OpCall, attrs};
use crate::ops::Layout;
use crate::ops::tensor::permutation;
use crate::rewrite::Builder;
use crate::rewrite::pattern::Captures;
use crate::rewrite::rules::{Outcome, Rule, missed};

pub const TWO_RESHAPES: Rule = Rule::new(
    "two reshapes",
    "[reshape, contrib_reverse_reshape]([reshape, contrib_reverse_reshape](x))",
    merge_reshapes,
)
.applied("Merged two reshapes into one.");

pub const TWO_TRANSPOSES: Rule = Rule::new(
    "two transposes",
    "[transpose, layout_transform](first @ [transpose, layout_transform](x))",
    merge_transposes,
)
.applied("Merged two rearrangements of the axes into one.");

pub const IDLE_TRANSPOSE: Rule =
    Rule::new("idle transpose", "[transpose, layout_transform](_)", drop_idle_transpose)
        .applied("Dropped a rearrangement that leaves every axis in place.");

fn merge_reshapes(b: &mut Builder, call: &OpCall, found: &Captures) -> Result<Outcome> {
    let ty = b.tensor_type(call.id)?;
    match ty.known_shape() {
        Some(shape) => b.call("reshape", &found.nodes(["x"])?, reshape_attrs(shape)).map(Outcome::Replace),
        None => missed(format!(
            "The two reshapes were not merged, because {ty} has a size that is known only at run time."
        )),
    }
}

/// What a `transpose` or a `layout_transform` does.
enum Movement {
    /// Axis `i` of the result is axis `self[i]` of the input.
    Permute(Vec<usize>),
    /// Splits axes into blocks, or joins them.
    Repack { from: Layout, to: Layout },
}

use Movement::{Permute, Repack};

fn movement(b: &Builder, call: &OpCall) -> Result<Movement> {
    if call.op == "transpose" {
        return permutation(&call.attrs, b.tensor_type(call.id)?.rank()).map(Permute);
    }
    let (from, to) =
        (Layout::parse(call.attrs.str("src_layout"))?, Layout::parse(call.attrs.str("dst_layout"))?);
    let axes: Option<Vec<_>> =
        to.axes.iter().map(|axis| from.axes.iter().position(|other| other == axis)).collect();
    Ok(axes.filter(|axes| axes.len() == from.rank()).map_or(Repack { from, to }, Permute))
}

fn permuted<T: Copy>(items: &[T], axes: &[usize]) -> Vec<T> {
    axes.iter().map(|&axis| items[axis]).collect()
}

fn inverse(axes: &[usize]) -> Vec<usize> {
    (0..axes.len()).filter_map(|axis| axes.iter().position(|&other| other == axis)).collect()
}

fn repack(b: &mut Builder, data: ExprId, from: &Layout, to: &Layout) -> Result<ExprId> {
    if from == to {
        return Ok(data);
    }
    b.call("layout_transform", &[data], attrs![src_layout = from.to_string(), dst_layout = to.to_string()])
}

fn merge_transposes(b: &mut Builder, call: &OpCall, found: &Captures) -> Result<Outcome> {
    let [data] = found.nodes(["x"])?;
    let merged = match (movement(b, &found.call(b, "first")?)?, movement(b, call)?) {
        (Permute(first), Permute(second)) => {
            b.call("transpose", &[data], attrs![axes = permuted(&first, &second)])
        }
        (Permute(axes), Repack { from, to }) => {
            repack(b, data, &Layout { axes: permuted(&from.axes, &inverse(&axes)) }, &to)
        }
        (Repack { from, to }, Permute(axes)) => {
            repack(b, data, &from, &Layout { axes: permuted(&to.axes, &axes) })
        }
        (Repack { from, to: given }, Repack { from: taken, to }) if given == taken => {
            repack(b, data, &from, &to)
        }
        (Repack { to: given, .. }, Repack { from: taken, .. }) => {
            return missed(format!(
                "The two layout transforms were not merged: the first gives {given}, but the second takes {taken}."
            ));
        }
    };
    merged.map(Outcome::Replace)
}

fn drop_idle_transpose(b: &mut Builder, call: &OpCall, _: &Captures) -> Result<Outcome> {
    Ok(match movement(b, call)? {
        Permute(axes) if axes.is_sorted() => Outcome::Replace(call.args[0]),
        _ => Outcome::Skip,
    })
}
