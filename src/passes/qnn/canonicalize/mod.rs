//! qnn.CanonicalizeOps: lowers `qnn` operators to plain integer and float ones.

mod elementwise;
mod products;
mod requantize;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
mod wrapping;

pub use requantize::multiply_to_nearest;

use super::support::{Attempt, Refusal, clip, folding_fix, scalar_constant};
use crate::diagnostic::Result;
use crate::ir::{ExprId, Module, OpCall, attrs};
use crate::passes::{PassDef, Settings};
use crate::rewrite::vectors::along_axis;
use crate::rewrite::{Builder, Remark, map_functions, transform};
use crate::tensor::{DType, Tensor};

const NAME: &str = "qnn.CanonicalizeOps";

pub const PASS: PassDef = PassDef::new(NAME, run)
    .summary("Lowers `qnn` operators to casts, sums, fixed-point multiplies and plain layers.")
    .python(|step| Ok(step.callee("relay.qnn.transform.CanonicalizeOps")));

fn run(b: &mut Builder, module: &Module, _: &Settings) -> Result<Module> {
    let result = map_functions(b, module, &mut |b, function| {
        transform(b, function, "lower", &mut |b, old, new, _| {
            Ok(b.op_call(new).filter(|call| call.op.is_quantized).map_or(new, |call| lower(b, old, &call)))
        })
    })?;
    if b.remarks.is_empty() {
        b.remark(Remark::missed(None, "There is no `qnn` operator to lower."));
    }
    Ok(result)
}

fn lower(b: &mut Builder, old: ExprId, call: &OpCall) -> ExprId {
    let lowering = match call.op.name {
        "qnn.quantize" => elementwise::quantize,
        "qnn.dequantize" => elementwise::dequantize,
        "qnn.requantize" => requantize::lower,
        "qnn.add" | "qnn.subtract" => elementwise::add,
        "qnn.mul" => elementwise::multiply,
        "qnn.concatenate" => elementwise::concatenate,
        "qnn.avg_pool2d" => elementwise::avg_pool,
        "qnn.leaky_relu" => elementwise::leaky_relu,
        "qnn.softmax" => elementwise::softmax,
        "qnn.conv2d" => products::conv,
        "qnn.dense" => products::dense,
        "qnn.batch_matmul" => products::batch_matmul,
        "qnn.abs" | "qnn.erf" | "qnn.exp" | "qnn.hardswish" | "qnn.log" | "qnn.rsqrt" | "qnn.sigmoid"
        | "qnn.sqrt" | "qnn.tanh" => elementwise::through_floats,
        _ => |_: &mut Builder, _: &OpCall| Err(Refusal::new("TVM has no lowering for it in this pass")),
    };
    match lowering(b, call) {
        Ok(lowered) => {
            b.remark(Remark::applied(old, format!("Lowered {} to plain operators.", call.op)));
            if call.op.class.is_layer() {
                let danger = wrapping::in_layer(b, call);
                b.remarks.extend(danger.map(|message| Remark::miscompile(old, message)));
            }
            lowered
        }
        Err(Refusal { reason, fix }) => {
            b.remark(Remark::missed(old, format!("{} stays, because {reason}.", call.op)).with_fix(fix));
            call.id
        }
    }
}

/// The value of a scale that a lowering computes with.
fn constant_scale(b: &mut Builder, scale: ExprId) -> Attempt<Tensor> {
    b.as_constant(scale).cloned().ok_or_else(|| {
        let reason = format!(
            "its multiplier is worked out from constant scales, but one comes from {}",
            b.describe(scale)
        );
        Refusal::new(reason).with_fix(folding_fix(b, scale))
    })
}

fn is_scalar(b: &Builder, id: ExprId, value: i128) -> bool {
    scalar_constant(b, id).is_some_and(|constant| constant.int(0) == value)
}

fn same_scalar(b: &Builder, x: ExprId, y: ExprId) -> bool {
    scalar_constant(b, x).is_some_and(|x| Some(x) == scalar_constant(b, y))
}

/// Clips to the range of `dtype`, and casts.
fn saturate(b: &mut Builder, value: ExprId, dtype: DType) -> Result<ExprId> {
    let clipped = clip(b, value, dtype.finite_range())?;
    b.cast(clipped, dtype)
}

fn reduce(b: &mut Builder, op: &str, value: ExprId, axes: &[i64], keepdims: bool) -> Result<ExprId> {
    b.call(op, &[value], attrs![axis = axes, keepdims = keepdims])
}

/// The axis that parameters vary along, in a tensor of some rank.
#[derive(Clone, Copy)]
struct Channel {
    rank: usize,
    /// May count from the end.
    axis: i64,
}

impl Channel {
    fn of(b: &Builder, data: ExprId, axis: i64) -> Result<Channel> {
        Ok(Channel { rank: b.tensor_type(data)?.rank(), axis })
    }

    fn index(self) -> i64 {
        if self.axis < 0 { self.axis + self.rank as i64 } else { self.axis }
    }

    /// A vector with trailing axes added, so that it broadcasts along this axis.
    fn align(self, b: &mut Builder, vector: ExprId) -> Result<ExprId> {
        along_axis(b, vector, self.rank, self.index().clamp(0, self.rank as i64) as usize)
    }
}
