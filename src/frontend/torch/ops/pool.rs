//! Pooling, of floats and of quantized tensors.

use super::conv::batched;
use super::qnn;
use crate::diagnostic::{Result, ensure};
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::value::Value;
use crate::ir::{ExprId, attrs};

pub const OPS: Table = &[
    (
        "max_pool1d max_pool2d max_pool3d quantized_max_pool1d quantized_max_pool2d",
        Converter::Value(sliding_max),
    ),
    (
        "max_pool1d_with_indices max_pool2d_with_indices max_pool3d_with_indices",
        Converter::Value(sliding_max),
    ),
    (
        "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d",
        Converter::Value(|c| max_pool(c, adaptive)),
    ),
    ("avg_pool1d avg_pool2d avg_pool3d", Converter::Value(|c| average_pool(c, sliding))),
    (
        "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d",
        Converter::Value(|c| average_pool(c, adaptive)),
    ),
];

/// Pools a batch, by "max" or "avg", over so many axes.
type Windows = fn(&mut Call, ExprId, &str, usize) -> Result<ExprId>;

pub fn sliding_max(c: &mut Call) -> Result<Value> {
    max_pool(c, sliding)
}

fn max_pool(c: &mut Call, windows: Windows) -> Result<Value> {
    let (x, quantization) = c.stored(0)?;
    let pooled = Value::Fresh(pool(c, x, "max", windows)?, quantization);
    Ok(match c.node.outputs.len() {
        2 => [pooled, Value::Unavailable("the indices of a max pool")].into_iter().collect(),
        _ => pooled,
    })
}

fn average_pool(c: &mut Call, windows: Windows) -> Result<Value> {
    match c.stored(0)? {
        (x, Some(quantization)) => qnn::average(c, x, quantization, &|c, wide| pool(c, wide, "avg", windows)),
        (x, None) => pool(c, x, "avg", windows).map(Value::from),
    }
}

fn pool(c: &mut Call, x: ExprId, kind: &str, windows: Windows) -> Result<ExprId> {
    let rank = c.spatial_rank();
    batched(c, x, rank, &|c, x| windows(c, x, kind, rank))
}

fn adaptive(c: &mut Call, x: ExprId, kind: &str, rank: usize) -> Result<ExprId> {
    let size = c.per_axis(1, rank, &[])?;
    c.call(format!("nn.adaptive_{kind}_pool{rank}d"), &[x], attrs![output_size = size])
}

fn sliding(c: &mut Call, x: ExprId, kind: &str, rank: usize) -> Result<ExprId> {
    let window = c.per_axis(1, rank, &[])?;
    let (strides, padding) = (c.per_axis(2, rank, &window)?, c.per_axis(3, rank, &[0])?);
    let mut attrs = attrs![pool_size = &*window, strides = &*strides, padding = padding.repeat(2)];
    let has_divisor = kind == "avg" && c.has(6);
    attrs = match kind {
        "max" => attrs.with("dilation", c.per_axis(4, rank, &[1])?).with("ceil_mode", c.flag(5)?),
        _ => {
            attrs.with("ceil_mode", c.flag(4)?).with("count_include_pad", has_divisor || c.int_or(5, 1)? != 0)
        }
    };
    ensure!(
        !(has_divisor && attrs.flag("ceil_mode")),
        "`divisor_override` together with `ceil_mode` is not supported"
    );
    let mut pooled = c.call(format!("nn.{kind}_pool{rank}d"), &[x], attrs)?;
    if has_divisor {
        let divisor = c.float(6)?;
        pooled = c.with("multiply", pooled, window.iter().map(|&size| size as f64).product())?;
        pooled = c.with("divide", pooled, divisor)?;
    }
    // With `ceil_mode`, PyTorch drops a last window that starts in the padding, and Relay keeps it.
    let (input, output) = (c.shape(x)?, c.shape(pooled)?);
    for (index, axis) in (2..rank + 2).enumerate() {
        if (output[axis] - 1) * strides[index] >= input[axis] + padding[index] {
            pooled = c.slice(pooled, axis, 0, output[axis] - 1, 1)?;
        }
    }
    Ok(pooled)
}
