//! Upsampling. It becomes `image.resize` where that puts the samples where PyTorch does, and else `take`.

use super::qnn;
use crate::diagnostic::{Result, ensure};
use crate::frontend::emit::tensor_type;
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::frontend::torch::value::Value;
use crate::ir::{ExprId, attrs};
use crate::tensor::{DType, Tensor};

pub const OPS: Table = &[
    (
        "upsample_nearest1d upsample_nearest2d upsample_nearest3d",
        Converter::Value(|c| upsample(c, Method::Nearest)),
    ),
    (
        "_upsample_nearest_exact1d _upsample_nearest_exact2d _upsample_nearest_exact3d",
        Converter::Value(|c| upsample(c, Method::NearestCentre)),
    ),
    (
        "upsample_linear1d upsample_bilinear2d upsample_trilinear3d",
        Converter::Value(|c| upsample(c, Method::Linear)),
    ),
    ("upsample_bicubic2d", Converter::Value(|c| upsample(c, Method::Cubic))),
];

const CUBIC_ALPHA: f64 = -0.75;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Nearest,
    NearestCentre,
    Linear,
    Cubic,
}

impl Method {
    fn only_copies(self) -> bool {
        matches!(self, Method::Nearest | Method::NearestCentre)
    }
}

#[derive(Clone, Copy)]
struct Axis {
    input: i64,
    output: i64,
    /// From one sample to the next. PyTorch takes it from the factor that was asked for, and Relay from the sizes.
    step: f64,
}

impl Axis {
    fn by_sizes(self) -> Axis {
        Axis { step: self.input as f64 / self.output as f64, ..self }
    }

    fn nearest(self, at: i64, method: Method) -> i64 {
        let offset = if method == Method::NearestCentre { 0.5 } else { 0.0 };
        (((at as f32 + offset) * self.step as f32) as i64).min(self.input - 1)
    }

    fn suits_relay(self, method: Method) -> bool {
        match method {
            Method::Nearest => {
                (0..self.output).all(|at| self.nearest(at, method) == at * self.input / self.output)
            }
            Method::NearestCentre => false,
            Method::Linear | Method::Cubic => self.step as f32 == self.by_sizes().step as f32,
        }
    }
}

fn upsample(c: &mut Call, method: Method) -> Result<Value> {
    match c.stored(0)? {
        (x, Some(quantization)) if !method.only_copies() => {
            qnn::through_float(c, x, quantization, quantization, &|c, real| resize(c, real, method))
        }
        (x, quantization) => Ok(Value::Fresh(resize(c, x, method)?, quantization)),
    }
}

fn read_axes(c: &mut Call, x: ExprId, method: Method) -> Result<Vec<Axis>> {
    let (rank, shape) = (c.spatial_rank(), c.shape(x)?);
    ensure!(shape.len() == rank + 2, "its operand must have {} axes", rank + 2);
    // The factors are one list, or one argument for each axis.
    let mut factors = Vec::new();
    for index in 3 - usize::from(method.only_copies())..c.args.len() {
        factors.extend(c.floats(index)?);
    }
    let scaled =
        shape[2..].iter().zip(&factors).map(|(&size, factor)| ((size as f64 * factor) as i32).into());
    let sizes = c.per_axis(1, rank, &scaled.collect::<Vec<_>>())?;
    ensure!(sizes.iter().chain(&shape[2..]).all(|&size| size > 0), "its sizes must be positive");
    tensor_type(DType::Int32, &sizes).concrete_shape()?;
    let has_shortcuts = method == Method::Nearest && has_shortcuts(c, &shape, &sizes)?;
    let axis = |index: usize| {
        let (input, output) = (shape[index + 2], sizes[index]);
        let ignores_factor = (has_shortcuts || method == Method::Linear) && output == input
            || has_shortcuts && output == 2 * input;
        let step = match factors.get(index) {
            Some(&factor) if factors.len() == rank && factor > 0.0 && !ignores_factor => 1.0 / factor,
            _ => input as f64 / output as f64,
        };
        Axis { input, output, step }
    };
    Ok((0..rank).map(axis).collect())
}

/// Whether nearest upsampling ignores the factor for an axis that keeps or doubles its size. On a CPU that depends
/// on the kernel that PyTorch picks: those for small images and for channels-last memory do.
fn has_shortcuts(c: &mut Call, shape: &[i64], sizes: &[i64]) -> Result<bool> {
    const SMALL_IMAGE: i64 = 128;
    const FEW_CHANNELS: i64 = 3;
    let x = c.slot(0)?;
    if c.state.memory.quantization(x).is_some() {
        return Ok(shape[2..] == *sizes);
    }
    let has_channels_last = sizes.len() > 1 && shape[1] > FEW_CHANNELS && c.state.memory.strides(x)[1] == 1;
    let is_small = matches!(sizes, [height, width] if height + width <= SMALL_IMAGE);
    Ok(has_channels_last || is_small)
}

fn resize(c: &mut Call, x: ExprId, method: Method) -> Result<ExprId> {
    let axes = read_axes(c, x, method)?;
    let aligns_corners = !method.only_copies() && c.flag(2)?;
    if !aligns_corners && !axes.iter().all(|axis| axis.suits_relay(method)) {
        return (2..).zip(axes).try_fold(x, |x, (index, axis)| resample(c, x, index, axis, method));
    }
    let coordinates = match method {
        _ if aligns_corners => "align_corners",
        Method::Nearest => "asymmetric",
        _ => "half_pixel",
    };
    let size: Vec<_> = axes.iter().map(|axis| axis.output).collect();
    let attrs =
        attrs![size = size, roi = vec![0.0; 2 * axes.len()], coordinate_transformation_mode = coordinates];
    let attrs = match method {
        Method::Linear => attrs,
        Method::Cubic => attrs.with("method", "cubic").with("cubic_alpha", CUBIC_ALPHA),
        _ => attrs.with("method", "nearest_neighbor").with("rounding_method", "floor"),
    };
    c.call(format!("image.resize{}d", axes.len()), &[x], attrs)
}

/// Along the axis at `index`, the weighted sum of the neighbours of each sample.
fn resample(c: &mut Call, x: ExprId, index: usize, axis: Axis, method: Method) -> Result<ExprId> {
    if method.only_copies() {
        return c.pick(x, index, axis.output, &|at| axis.nearest(at, method));
    }
    let (dtype, rank) = (c.dtype(x)?, c.rank(x)?);
    ensure!(dtype.is_float(), "a factor that gives a fractional size is supported only for floats");
    let (offsets, weight): (_, fn(f64) -> f64) =
        if method == Method::Cubic { (-1..=2, cubic_weight) } else { (0..=1, |distance| 1.0 - distance) };
    let source = |at: i64| (at as f64 + 0.5) * axis.step - 0.5;
    let mut sum = None;
    for offset in offsets {
        let neighbour = |at| source(at).floor() + f64::from(offset);
        let values = c.pick(x, index, axis.output, &|at| (neighbour(at) as i64).clamp(0, axis.input - 1))?;
        let weights = Tensor::from_float_fn(dtype, &[axis.output as usize], |at| {
            weight((source(at as i64) - neighbour(at as i64)).abs())
        })?;
        let weights = c.constant(weights);
        let term = c.along(weights, index, rank).and_then(|weights| c.binary("multiply", values, weights))?;
        sum = Some(sum.map_or(Ok(term), |sum| c.binary("add", sum, term))?);
    }
    Ok(sum.unwrap_or(x))
}

/// Keys' cubic convolution kernel.
fn cubic_weight(distance: f64) -> f64 {
    if distance <= 1.0 {
        ((CUBIC_ALPHA + 2.0) * distance - (CUBIC_ALPHA + 3.0)) * distance * distance + 1.0
    } else {
        CUBIC_ALPHA * (distance - 1.0) * (distance - 2.0) * (distance - 2.0)
    }
}
