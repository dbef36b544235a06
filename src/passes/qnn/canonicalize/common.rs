//! What the lowerings share.

use crate::diagnostic::Result;
use crate::ir::{ExprId, attrs};
use crate::passes::qnn::support::{Attempt, Refusal, clip, folding_fix, scalar_constant};
use crate::rewrite::Builder;
use crate::rewrite::vectors::along_axis;
use crate::tensor::{DType, Tensor};

/// The value of a scale that a lowering computes with.
pub fn constant_scale(b: &mut Builder, scale: ExprId) -> Attempt<Tensor> {
    b.as_constant(scale).cloned().ok_or_else(|| {
        let reason = format!(
            "its multiplier is worked out from constant scales, but one comes from {}",
            b.describe(scale)
        );
        Refusal::new(reason).with_fix(folding_fix(b, scale))
    })
}

pub fn is_scalar(b: &Builder, id: ExprId, value: i128) -> bool {
    scalar_constant(b, id).is_some_and(|constant| constant.int(0) == value)
}

pub fn same_scalar(b: &Builder, x: ExprId, y: ExprId) -> bool {
    scalar_constant(b, x).is_some_and(|x| Some(x) == scalar_constant(b, y))
}

/// Clips to the range of `dtype`, and casts.
pub fn saturate(b: &mut Builder, value: ExprId, dtype: DType) -> Result<ExprId> {
    let clipped = clip(b, value, dtype.finite_range())?;
    b.cast(clipped, dtype)
}

pub fn reduce(b: &mut Builder, op: &str, value: ExprId, axes: &[i64], keepdims: bool) -> Result<ExprId> {
    b.call(op, &[value], attrs![axis = axes, keepdims = keepdims])
}

/// The axis that parameters vary along, in a tensor of some rank.
#[derive(Clone, Copy)]
pub struct Channel {
    pub rank: usize,
    /// May count from the end.
    pub axis: i64,
}

impl Channel {
    pub fn of(b: &Builder, data: ExprId, axis: i64) -> Result<Channel> {
        Ok(Channel { rank: b.tensor_type(data)?.rank(), axis })
    }

    pub fn index(self) -> i64 {
        if self.axis < 0 { self.axis + self.rank as i64 } else { self.axis }
    }

    /// A vector with trailing axes added, so that it broadcasts along this axis.
    pub fn align(self, b: &mut Builder, vector: ExprId) -> Result<ExprId> {
        along_axis(b, vector, self.rank, self.index().clamp(0, self.rank as i64) as usize)
    }
}
