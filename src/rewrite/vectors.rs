//! Vectors with a value for each channel, such as scales and biases, and the reshaping that makes them broadcast.

use crate::diagnostic::Result;
use crate::ir::{ExprId, OpCall, attrs};
use crate::rewrite::Builder;

/// A vector, made to broadcast along `axis` of a tensor of rank `rank`.
pub fn along_axis(b: &mut Builder, vector: ExprId, rank: usize, axis: usize) -> Result<ExprId> {
    match rank.saturating_sub(axis + 1) {
        0 => Ok(vector),
        trailing => b.call("expand_dims", &[vector], attrs![axis = 1, num_newaxis = trailing]),
    }
}

/// The node whose elements `id` only rearranges.
pub fn before_reshaping(b: &Builder, mut id: ExprId) -> ExprId {
    let rearranges =
        |call: &OpCall| call.op.is_any(&["expand_dims", "reshape", "transpose", "squeeze", "repeat"]);
    while let Some(call) = b.op_call(id).filter(rearranges) {
        id = call.args[0];
    }
    id
}
