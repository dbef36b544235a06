//! Operators that slide a window like a convolution, but combine what is under it in another way.

use super::window::{Window, full_padding, positive};
use crate::diagnostic::{Result, ensure, error};
use crate::ir::{Attrs, Dim, TensorType, Type};
use crate::ops::{AttrDef, EvalCall, Fusion, Layout, OpDef, TypeCall};
use crate::tensor::Tensor;

pub static OPS: &[OpDef] = &[
    OpDef::new("image.dilation2d", &["data", "weight"], dilation_relation)
        .summary("Greyscale dilation: the greatest sum of a pixel and its weight in each window, channel by channel.")
        .attrs(
            "relay.attrs.Dilation2DAttrs",
            &[
                AttrDef::ints("strides", &[1, 1]),
                AttrDef::ints("padding", &[0, 0]),
                AttrDef::ints("dilations", &[1, 1]),
                AttrDef::str("data_layout", "NCHW"),
                AttrDef::str("kernel_layout", "IHW"),
                AttrDef::dtype("out_dtype", ""),
            ],
        )
        .fusion(Fusion::OutElementwiseFusable)
        .eval(dilation),
    OpDef::new("nn.correlation", &["data1", "data2"], correlation_relation)
        .summary("Compares each patch of `data1` with the nearby patches of `data2`, with a channel per displacement.")
        .attrs(
            "relay.attrs.CorrelationAttrs",
            &[
                AttrDef::int("kernel_size", 1),
                AttrDef::int("max_displacement", 1),
                AttrDef::int("stride1", 1),
                AttrDef::int("stride2", 1),
                AttrDef::ints("padding", &[0, 0]),
                AttrDef::flag("is_multiply", true),
                AttrDef::choice("layout", &["NCHW"]).boxed(),
            ],
        )
        .fusion(Fusion::OutElementwiseFusable)
        .eval(correlation),
];

/// A pixel of an NCHW image, whose planes are numbered through the whole batch; zero outside it.
fn pixel(image: &Tensor, plane: usize, y: i64, x: i64) -> f64 {
    let (height, width) = (image.shape()[2], image.shape()[3]);
    let is_inside = (0..height as i64).contains(&y) && (0..width as i64).contains(&x);
    if is_inside { image.float((plane * height + y as usize) * width + x as usize) } else { 0.0 }
}

/// The layout that an attribute names, and `plain`.
fn layouts(attrs: &Attrs, name: &str, plain: &str) -> Result<(Layout, Layout)> {
    Ok((Layout::parse(attrs.str(name))?, Layout::parse(plain)?))
}

/// The windows of a dilation, and the shape of its result as NCHW.
fn dilation_windows(
    data: &TensorType,
    weight: &TensorType,
    attrs: &Attrs,
) -> Result<(Vec<Window>, Vec<Dim>)> {
    let ((layout, nchw), (kernel_layout, ihw)) =
        (layouts(attrs, "data_layout", "NCHW")?, layouts(attrs, "kernel_layout", "IHW")?);
    let (mut shape, kernel) =
        (layout.convert_shape(&data.shape, &nchw)?, kernel_layout.convert_shape(&weight.shape, &ihw)?);
    ensure!(shape[1].may_equal(kernel[0]), "the channels of the data {data} and the weight {weight} differ");
    let sizes: Option<Vec<_>> = kernel[1..].iter().map(|size| size.known()).collect();
    let windows = Window::all(
        attrs,
        &sizes.ok_or_else(|| error!("the window of {weight} must be known"))?,
        "dilations",
    )?;
    for (size, window) in shape[2..].iter_mut().zip(&windows) {
        *size = window.travel(*size) / window.stride + 1;
    }
    Ok((windows, shape))
}

fn dilation_relation(call: &TypeCall) -> Result<Type> {
    let (data, (layout, nchw)) = (call.tensor(0)?, layouts(call.attrs, "data_layout", "NCHW")?);
    let (_, shape) = dilation_windows(data, call.tensor(1)?, call.attrs)?;
    Ok(Type::tensor(
        call.attrs.dtype("out_dtype").unwrap_or(data.dtype),
        nchw.convert_shape(&shape, &layout)?,
    ))
}

/// Padding is zero, as in TVM, though it then takes part in the maximum.
fn dilation(call: &EvalCall) -> Result<Tensor> {
    let (data, weight, dtype) = (call.tensor(0)?, call.tensor(1)?, call.result_type()?.dtype);
    let (windows, shape) = dilation_windows(&TensorType::of(data), &TensorType::of(weight), call.attrs)?;
    let ((layout, nchw), (kernel_layout, ihw)) =
        (layouts(call.attrs, "data_layout", "NCHW")?, layouts(call.attrs, "kernel_layout", "IHW")?);
    let (data, weight) = (layout.convert(data, &nchw)?, kernel_layout.convert(weight, &ihw)?);
    let shape = TensorType::new(dtype, shape).concrete_shape()?;
    let (kernel_width, taps) = (weight.shape()[2], weight.shape()[1] * weight.shape()[2]);
    let result = Tensor::from_float_fn(dtype, &shape, |index| {
        let (plane, y, x) = (index / shape[3] / shape[2], index / shape[3] % shape[2], index % shape[3]);
        let sum = |tap: usize| {
            let under = pixel(
                &data,
                plane,
                windows[0].source(y, tap / kernel_width),
                windows[1].source(x, tap % kernel_width),
            );
            under + weight.float(plane % shape[1] * taps + tap)
        };
        (0..taps).map(sum).fold(f64::MIN, f64::max)
    })?;
    nchw.convert(&result, &layout)
}

struct Correlation {
    kernel: i64,
    reach: i64,
    stride: i64,
    /// The distance between neighbouring displacements.
    step: i64,
    /// The number of displacements along one axis.
    span: i64,
    padding: Vec<i64>,
}

impl Correlation {
    fn new(attrs: &Attrs) -> Result<Correlation> {
        let (kernel, reach, step) =
            (positive(attrs, "kernel_size")?, attrs.int("max_displacement"), positive(attrs, "stride2")?);
        ensure!(kernel % 2 == 1, "`kernel_size` must be odd, but is {kernel}");
        ensure!(
            u16::try_from(reach).is_ok(),
            "`max_displacement` must be from 0 to {}, but is {reach}",
            u16::MAX
        );
        let (stride, padding) = (positive(attrs, "stride1")?, full_padding(attrs, 2)?);
        Ok(Correlation { kernel, reach, stride, step, span: reach / step * 2 + 1, padding })
    }
}

fn correlation_relation(call: &TypeCall) -> Result<Type> {
    let (data, form) = (call.ranked(0, 4)?, Correlation::new(call.attrs)?);
    call.expect(1, data.clone())?;
    let size = |axis: usize| {
        let padded = data.shape[2 + axis] + form.padding[axis] + form.padding[2 + axis];
        (padded - 2 * form.reach - form.kernel) / form.stride + 1
    };
    Ok(Type::tensor(data.dtype, [data.shape[0], (form.span * form.span).into(), size(0), size(1)]))
}

fn correlation(call: &EvalCall) -> Result<Tensor> {
    let (first, second, shape) = (call.tensor(0)?, call.tensor(1)?, call.result_shape()?);
    let (form, channels, multiplies) =
        (Correlation::new(call.attrs)?, first.shape()[1], call.attrs.flag("is_multiply"));
    call.float_result(|index| {
        let (plane, position) =
            (index / shape[3] / shape[2], [index / shape[3] % shape[2], index % shape[3]]);
        let (batch, displacement) = (plane / shape[1], (plane % shape[1]) as i64);
        let shift = [displacement / form.span, displacement % form.span]
            .map(|steps| (steps - form.span / 2) * form.step);
        // Where both patches lie in the padding, they add nothing.
        let [ys, xs] = [0, 1].map(|axis| {
            let start = position[axis] as i64 * form.stride + form.reach - form.padding[axis];
            start.max(-form.reach)..(start + form.kernel).min(first.shape()[2 + axis] as i64 + form.reach)
        });
        let mut sum = 0.0;
        for plane in batch * channels..(batch + 1) * channels {
            for (y, x) in ys.clone().flat_map(|y| xs.clone().map(move |x| (y, x))) {
                let (a, b) = (pixel(first, plane, y, x), pixel(second, plane, y + shift[0], x + shift[1]));
                sum += if multiplies { a * b } else { (a - b).abs() };
            }
        }
        sum / (form.kernel * form.kernel) as f64 / channels as f64
    })
}
