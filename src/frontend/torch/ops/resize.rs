//! Upsampling: nearest neighbour, linear and cubic.

use super::{Table, binary, quantized};
use crate::diagnostic::{Result, ensure};
use crate::frontend::torch::call::{Call, Converter};
use crate::frontend::torch::value::Value;
use crate::ir::{ExprId, attrs};
use crate::tensor::Tensor;

pub const OPS: Table = &[(
    "upsample_nearest1d upsample_nearest2d upsample_nearest3d upsample_linear1d upsample_bilinear2d upsample_trilinear3d upsample_bicubic2d",
    Converter::Value(upsample),
)];

fn upsample(c: &mut Call) -> Result<Value> {
    match c.stored(0)? {
        (x, Some(quantization)) if !c.name.contains("nearest") => {
            quantized::through_float(c, x, quantization, quantization, &resize)
        }
        (x, quantization) => Ok(Value::Fresh(resize(c, x)?, quantization)),
    }
}

fn resize(c: &mut Call, x: ExprId) -> Result<ExprId> {
    let (rank, shape, is_nearest) = (c.spatial_rank(), c.shape(x)?, c.name.contains("nearest"));
    ensure!(shape.len() == rank + 2, "its operand must have {} axes", rank + 2);
    let aligns_corners = !is_nearest && c.flag(2)?;
    // The factors are one list, or one argument for each axis.
    let mut factors = Vec::new();
    for index in 3 - usize::from(is_nearest)..c.args.len() {
        factors.extend(c.floats(index)?);
    }
    let scaled: Vec<_> =
        shape[2..].iter().zip(&factors).map(|(&size, factor)| size as f64 * factor).collect();
    let size = c.per_axis(1, rank, &scaled.iter().map(|&size| (size as i32).into()).collect::<Vec<_>>())?;
    let is_cubic = c.name.contains("cubic");
    if !aligns_corners
        && scaled.len() == rank
        && scaled.iter().zip(&size).any(|(&exact, &size)| exact != size as f64)
    {
        ensure!(!is_cubic, "a factor that gives a fractional size is not supported");
        return (0..rank)
            .try_fold(x, |x, index| resample(c, x, index + 2, size[index], factors[index], is_nearest));
    }
    let coordinates = if aligns_corners {
        "align_corners"
    } else if is_nearest {
        "asymmetric"
    } else {
        "half_pixel"
    };
    let attrs = attrs![size = size, roi = vec![0.0; 2 * rank], coordinate_transformation_mode = coordinates];
    let attrs = match (is_nearest, is_cubic) {
        (true, _) => attrs.with("method", "nearest_neighbor").with("rounding_method", "floor"),
        (_, true) => attrs.with("method", "cubic").with("cubic_alpha", -0.75),
        _ => attrs,
    };
    c.call(&format!("image.resize{rank}d"), &[x], attrs)
}

/// PyTorch places samples by the factor that was asked for, and Relay by the ratio of the rounded sizes.
fn resample(
    c: &mut Call,
    x: ExprId,
    axis: usize,
    size: i64,
    factor: f64,
    is_nearest: bool,
) -> Result<ExprId> {
    let ty = c.tensor_type(x)?;
    let (last, step) = (c.shape(x)?[axis] - 1, (1.0 / factor) as f32);
    if is_nearest {
        return c.pick(x, axis, size, &|at| ((at as f32 * step) as i64).min(last));
    }
    let source = |at: i64| ((at as f32 + 0.5) * step - 0.5).max(0.0);
    let below = c.pick(x, axis, size, &|at| (source(at) as i64).min(last))?;
    let above = c.pick(x, axis, size, &|at| (source(at) as i64).saturating_add(1).min(last))?;
    let weights =
        c.constant(Tensor::from_float_fn(ty.dtype, &[size as usize], |at| source(at as i64).fract().into())?);
    let weights = c.along(weights, axis, ty.rank())?;
    binary::blend(c, below, above, weights)
}
