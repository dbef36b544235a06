//! Pools, resizing and rearranging, of images in the layout NHWC.

use super::slice::pairs;
use crate::diagnostic::{Result, bail, ensure};
use crate::frontend::tflite::call::{Builtin, Call};
use crate::ir::{Attrs, ExprId, attrs};
use crate::tensor::DType;

pub const OPS: &[Builtin] = &[
    Builtin::new("MAX_POOL_2D", "nn.max_pool2d", |c| {
        c.input(0).and_then(|x| pool(c, "nn.max_pool2d", x)).and_then(|x| c.activate(x))
    }),
    Builtin::new("AVERAGE_POOL_2D", "nn.avg_pool2d", average_pool),
    Builtin::new("L2_POOL_2D", "power nn.avg_pool2d sqrt", l2_pool).in_floats_unlike_tvm(),
    Builtin::new("RESIZE_BILINEAR", "image.resize2d", |c| resize(c, "linear", "")).in_floats(),
    Builtin::new("RESIZE_NEAREST_NEIGHBOR", "image.resize2d", resize_nearest),
    Builtin::new("DEPTH_TO_SPACE", "nn.depth_to_space", move_blocks),
    Builtin::new("SPACE_TO_DEPTH", "nn.space_to_depth", move_blocks),
    Builtin::new("SPACE_TO_BATCH_ND", "nn.space_to_batch_nd", space_to_batch),
    Builtin::new("BATCH_TO_SPACE_ND", "nn.batch_to_space_nd", |c| {
        c.apply(attrs![block_shape = c.ints(1)?, crops = pairs(c, 2)?])
    }),
];

/// How a window moves along the height or the width.
#[derive(Clone, Copy)]
pub struct WindowAxis {
    pub size: i64,
    pub stride: i64,
    pub dilation: i64,
    pads: bool,
}

impl WindowAxis {
    /// Before and after `length` elements. With SAME, a window starts at every stride, and the odd one goes after.
    pub fn padding(self, length: i64) -> [i64; 2] {
        let last_start = (length - 1).div_euclid(self.stride) * self.stride;
        let total =
            if self.pads { (last_start + (self.size - 1) * self.dilation + 1 - length).max(0) } else { 0 };
        [total / 2, total - total / 2]
    }
}

pub fn window_axes(options: &Attrs, [rows, columns]: [i64; 2]) -> Result<[WindowAxis; 2]> {
    let axis = |size, stride, dilation| {
        let (stride, dilation) = (options.int(stride), options.get(dilation).as_int().unwrap_or(1));
        ensure!(
            size > 0 && stride > 0 && dilation > 0,
            "its window, strides and dilations must be at least 1"
        );
        Ok(WindowAxis { size, stride, dilation, pads: options.str("padding") == "SAME" })
    };
    Ok([axis(rows, "stride_h", "dilation_h")?, axis(columns, "stride_w", "dilation_w")?])
}

fn pool(c: &mut Call, op: &str, x: ExprId) -> Result<ExprId> {
    let ([_, height, width, _], window) =
        (c.sizes(x, "data")?, ["filter_h", "filter_w"].map(|name| c.options.int(name)));
    let axes = window_axes(c.options, window)?;
    let [[top, bottom], [left, right]] = [axes[0].padding(height), axes[1].padding(width)];
    let (strides, padding) = (axes.map(|axis| axis.stride), [top, left, bottom, right]);
    c.b.call(op, &[x], attrs![pool_size = window, strides = strides, padding = padding, layout = "NHWC"])
}

fn average_pool(c: &mut Call) -> Result<ExprId> {
    let x = c.input(0)?;
    let dtype = c.b.dtype(x)?;
    let wide = if dtype.is_float() { x } else { c.b.convert(x, DType::Int32)? };
    let means = pool(c, "nn.avg_pool2d", wide)?;
    c.b.convert(means, dtype).and_then(|means| c.activate(means))
}

fn l2_pool(c: &mut Call) -> Result<ExprId> {
    let squares = c.input(0).and_then(|x| c.b.with("power", x, 2.0))?;
    let means = pool(c, "nn.avg_pool2d", squares)?;
    c.b.unary("sqrt", means).and_then(|roots| c.activate(roots))
}

fn resize(c: &mut Call, method: &str, rounding: &str) -> Result<ExprId> {
    let coordinates = match (c.options.flag("align_corners"), c.options.flag("half_pixel_centers")) {
        (false, false) => "asymmetric",
        (true, false) => "align_corners",
        (false, true) => "half_pixel",
        (true, true) => bail!("it cannot have both align_corners and half_pixel_centers"),
    };
    c.apply(attrs![
        size = c.ints(1)?,
        roi = [0.0; 4],
        layout = "NHWC",
        method = method,
        coordinate_transformation_mode = coordinates,
        rounding_method = rounding
    ])
}

fn resize_nearest(c: &mut Call) -> Result<ExprId> {
    resize(c, "nearest_neighbor", if c.options.flag("half_pixel_centers") { "round_prefer_ceil" } else { "" })
}

fn move_blocks(c: &mut Call) -> Result<ExprId> {
    c.apply(attrs![block_size = c.options.int("block_size"), layout = "NHWC"])
}

fn space_to_batch(c: &mut Call) -> Result<ExprId> {
    let (paddings, zero) = (pairs(c, 2)?, c.result_quantization().map_or(0, |result| result.zero_points[0]));
    let pads = paddings.as_flattened().iter().any(|&width| width != 0);
    c.differs_if(pads && zero != 0, "pads {} with the integer 0 instead of the zero point");
    c.apply(attrs![block_shape = c.ints(1)?, paddings = paddings, pad_value = zero as f64])
}
