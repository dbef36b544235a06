//! Normalizations. An importer checks and supplies their weights.

use crate::diagnostic::{Result, ensure};
use crate::frontend::emit::Emitter;
use crate::ir::{ExprId, attrs};

/// Divides by the root of the mean square over the last `axis_count` axes.
pub fn rms_norm(b: &mut Emitter, x: ExprId, axis_count: usize, epsilon: f64) -> Result<ExprId> {
    let axes: Vec<_> = (-(axis_count as i64)..0).collect();
    let squares = b.binary("multiply", x, x)?;
    let mean = b.call("mean", &[squares], attrs![axis = axes, keepdims = true])?;
    let factor = b.with("add", mean, epsilon).and_then(|sum| b.unary("rsqrt", sum))?;
    b.binary("multiply", x, factor)
}

/// The channels are axis 1. The scale and the bias have a value for each channel, or for each group.
pub fn group_norm(
    b: &mut Emitter,
    [x, scale, bias]: [ExprId; 3],
    groups: i64,
    epsilon: f64,
) -> Result<ExprId> {
    let channels = b.shape(x)?.get(1).copied().unwrap_or(1);
    ensure!(groups > 0 && channels % groups == 0, "{channels} channels do not divide into {groups} groups");
    let mut by_channel = |values| match groups < channels && b.shape(values)? == [groups] {
        true => b.call("repeat", &[values], attrs![repeats = channels / groups, axis = 0]),
        false => Ok(values),
    };
    let args = [x, by_channel(scale)?, by_channel(bias)?];
    b.call("nn.group_norm", &args, attrs![num_groups = groups, axis = 1, epsilon = epsilon])
}
