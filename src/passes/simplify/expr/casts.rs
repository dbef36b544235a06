//! Rules about dtypes and their ranges.

use std::iter::successors;

use crate::diagnostic::Result;
use crate::ir::OpCall;
use crate::rewrite::rules::{Match, Outcome, Rule, alone, missed, produced_by};
use crate::rewrite::{Builder, Remark};
use crate::tensor::DType;

/// Looking further back for a clip would take quadratic time on a long chain of casts.
const MOST_CASTS_AFTER_CLIP: usize = 32;

pub const SAME_DTYPE: Rule = Rule {
    name: "cast to same dtype",
    applied: "Dropped a cast to the dtype that the value already has.",
    ops: &["cast"],
    find: |b, call| alone(b, call).filter(|_| b.ty(call.id).ok() == b.ty(call.args[0]).ok()),
    apply: |_, call, _| Ok(Outcome::Replace(call.args[0])),
};

pub const TWO_CASTS: Rule = Rule {
    name: "two casts",
    applied: "Merged two casts into one, because the first only widens.",
    ops: &["cast"],
    find: |b, call| produced_by(b, call.args[0], &["cast"]),
    apply: merge_casts,
};

pub const CASTS_AFTER_CLIP: Rule = Rule {
    name: "casts after clip",
    applied: "Dropped casts to dtypes that hold the whole range of the clip before them.",
    ops: &["cast"],
    find: find_clip,
    apply: drop_casts_after_clip,
};

pub const IDLE_CLIP: Rule = Rule {
    name: "idle clip",
    applied: "Dropped a clip to the whole range of its dtype.",
    ops: &["clip"],
    find: alone,
    apply: drop_idle_clip,
};

pub const ORDER_OF_DEQUANTIZED: Rule = Rule {
    name: "order of dequantized",
    applied: "Dropped a qnn.dequantize, because only the order of its results matters.",
    ops: &["argmax", "argmin", "argsort"],
    find: |b, call| produced_by(b, call.args[0], &["qnn.dequantize"]),
    apply: order_quantized,
};

/// TVM's idea of widening: no fewer bits, and no step back from float to unsigned to signed.
fn counts_as_widening(from: DType, to: DType) -> bool {
    let kind = |dtype: DType| (dtype.is_float(), !dtype.is_signed_int());
    kind(from) <= kind(to) && from.bits() <= to.bits()
}

fn holds_range(dtype: DType, (low, high): (f64, f64)) -> bool {
    dtype.finite_range().0 <= low && high <= dtype.finite_range().1
}

/// Whether `to` holds exactly each value of `from` that lies in `range`.
fn keeps_values(from: DType, to: DType, range: (f64, f64)) -> bool {
    let largest_exact = match to {
        _ if from.is_float() => return to.is_float() && to.bits() >= from.bits(),
        DType::Float16 => 2048.0,
        DType::Float32 => 16_777_216.0,
        DType::Float64 => 9_007_199_254_740_992.0,
        _ => f64::INFINITY,
    };
    holds_range(to, range) && range.1.max(-range.0) <= largest_exact
}

fn note_lossy_cast(b: &mut Builder, cast: &OpCall, from: DType, to: DType) {
    b.remark(Remark::miscompile(
        cast.id,
        format!("This cast from {from} to {to} can change values, but is dropped, as in TVM."),
    ));
}

fn merge_casts(b: &mut Builder, call: &OpCall, found: &Match) -> Result<Outcome> {
    let first = &found.inner[0];
    let [from, through, to] = [first.args[0], first.id, call.id].map(|id| b.tensor_type(id));
    let (from, through) = (from?.dtype, through?.dtype);
    if !counts_as_widening(from, through) {
        return missed(format!(
            "The two casts were not merged: the first, from {from} to {through}, does not count as widening."
        ));
    }
    if !keeps_values(from, through, from.finite_range()) {
        note_lossy_cast(b, first, from, through);
    }
    b.cast(first.args[0], to?.dtype).map(Outcome::Replace)
}

/// The inner calls are the earlier casts, last first, and then the clip.
fn find_clip(b: &Builder, call: &OpCall) -> Option<Match> {
    let producer = |cast: &OpCall| if cast.op == "cast" { b.op_call(cast.args[0]) } else { None };
    let inner: Vec<_> = successors(producer(call), producer).take(MOST_CASTS_AFTER_CLIP).collect();
    (inner.last()?.op == "clip").then_some(Match { inner, operands: Vec::new() })
}

fn clip_range(clip: &OpCall) -> (f64, f64) {
    (clip.attrs.float("a_min"), clip.attrs.float("a_max"))
}

fn drop_casts_after_clip(b: &mut Builder, call: &OpCall, found: &Match) -> Result<Outcome> {
    let Some((clip, earlier)) = found.inner.split_last() else { return Ok(Outcome::Skip) };
    let (source, target, range) =
        (b.tensor_type(clip.id)?.dtype, b.tensor_type(call.id)?.dtype, clip_range(clip));
    let casts: Vec<_> = earlier
        .iter()
        .rev()
        .chain([call])
        .filter_map(|cast| Some((cast, cast.attrs.dtype("dtype")?)))
        .collect();
    let mut kept: Vec<_> =
        casts.iter().map(|&(_, dtype)| dtype).filter(|&dtype| !holds_range(dtype, range)).collect();
    if *kept.last().unwrap_or(&source) != target {
        kept.push(target);
    }
    if kept.len() == casts.len() {
        return Ok(Outcome::Skip);
    }
    for (cast, dtype) in casts {
        if !kept.contains(&dtype) && !keeps_values(source, dtype, range) {
            note_lossy_cast(b, cast, source, dtype);
        }
    }
    kept.into_iter().try_fold(clip.id, |value, dtype| b.cast(value, dtype)).map(Outcome::Replace)
}

fn drop_idle_clip(b: &mut Builder, call: &OpCall, _: &Match) -> Result<Outcome> {
    let ((low, high), (least, greatest)) = (clip_range(call), b.tensor_type(call.id)?.dtype.finite_range());
    if !(low <= least && greatest <= high) {
        return Ok(Outcome::Skip);
    }
    match b.op_call(call.args[0]).map(|producer| producer.op.name) {
        Some(op @ ("qnn.requantize" | "qnn.add")) => missed(format!(
            "This clip does nothing, but TVM keeps it after {op}, where the patterns of back ends expect it."
        )),
        _ => Ok(Outcome::Replace(call.args[0])),
    }
}

fn order_quantized(b: &mut Builder, call: &OpCall, found: &Match) -> Result<Outcome> {
    let args = &found.inner[0].args;
    if args[1..].iter().any(|&parameter| {
        b.tensor_type(parameter).is_ok_and(|ty| ty.shape.iter().any(|&dim| dim != 1.into()))
    }) {
        let message = "Channels with different scales can change places when dequantized, but that is dropped, as in TVM.";
        b.remark(Remark::miscompile(found.inner[0].id, message));
    }
    b.call(call.op, &args[..1], call.attrs.clone()).map(Outcome::Replace)
}
