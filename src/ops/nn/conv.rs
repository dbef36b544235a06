//! Convolutions of one to three spatial axes, plain and transposed.

use super::contract::{Row, Rows, dot_rows};
use super::conv_geometry::{ConvGeometry, ConvShapes};
use crate::diagnostic::{Result, ensure};
use crate::ir::{AttrValue, Attrs, Dim, TensorType, Type};
use crate::ops::{AttrDef, AttrKind, Class, EvalCall, Fusion, OpDef, TypeCall};
use crate::tensor::{DType, Tensor};

type Ints = &'static [i64];

const fn attrs(ones: Ints, padding: Ints, data: &'static str, kernel: &'static str) -> [AttrDef; 10] {
    [
        AttrDef::ints("strides", ones),
        AttrDef::ints("padding", padding),
        AttrDef::ints("dilation", ones),
        AttrDef::int("groups", 1),
        AttrDef::optional("channels", AttrKind::Int),
        AttrDef::optional("kernel_size", AttrKind::Ints),
        AttrDef::str("data_layout", data).boxed(),
        AttrDef::str("kernel_layout", kernel).boxed(),
        AttrDef::str("out_layout", "").boxed(),
        AttrDef::dtype("out_dtype", ""),
    ]
}

const fn transposed_attrs(
    ones: Ints,
    zeros: Ints,
    data: &'static str,
    kernel: &'static str,
) -> [AttrDef; 11] {
    let [strides, padding, dilation, groups, channels, size, data, kernel, out, dtype] =
        attrs(ones, zeros, data, kernel);
    let output_padding = AttrDef::ints("output_padding", zeros);
    [channels, size, strides, output_padding, padding, dilation, groups, data, kernel, out, dtype]
}

/// The attributes of a plain convolution, with one more at `position`.
pub(super) const fn with_attr(plain: &[AttrDef], position: usize, extra: AttrDef) -> [AttrDef; 11] {
    let mut attrs = [extra; 11];
    let mut index = 0;
    while index < plain.len() {
        attrs[if index < position { index } else { index + 1 }] = plain[index];
        index += 1;
    }
    attrs
}

pub const ATTRS_2D: &[AttrDef] = &attrs(&[1, 1], &[0, 0], "NCHW", "OIHW");
pub(super) const ATTRS_3D: &[AttrDef] = &attrs(&[1, 1, 1], &[0, 0, 0], "NCDHW", "OIDHW");
pub const TRANSPOSED_ATTRS_2D: &[AttrDef] =
    &AttrDef::with_strings_boxed(transposed_attrs(&[1, 1], &[0, 0], "NCHW", "IOHW"), false);

const fn conv(name: &'static str, spatial_rank: usize, relation: fn(&TypeCall) -> Result<Type>) -> OpDef {
    OpDef::new(name, &["data", "weight"], relation)
        .class(Class::Convolution)
        .spatial(spatial_rank)
        .fusion(Fusion::OutElementwiseFusable)
        .eval(evaluate)
}

pub static OPS: &[OpDef] = &[
    conv("nn.conv1d", 1, relation)
        .summary("Convolution (strictly, correlation) over one spatial axis.")
        .attrs("relay.attrs.Conv1DAttrs", &attrs(&[1], &[0, 0], "NCW", "OIW")),
    conv("nn.conv2d", 2, relation)
        .summary("Convolution (strictly, correlation) over two spatial axes; depthwise if `groups` is the channel count.")
        .attrs("relay.attrs.Conv2DAttrs", ATTRS_2D),
    conv("nn.conv3d", 3, relation)
        .summary("Convolution (strictly, correlation) over three spatial axes.")
        .attrs("relay.attrs.Conv3DAttrs", ATTRS_3D),
    conv("nn.conv1d_transpose", 1, relation)
        .class(Class::TransposedConvolution)
        .summary("Transposed convolution over one spatial axis.")
        .attrs("relay.attrs.Conv1DTransposeAttrs", &AttrDef::with_strings_boxed(transposed_attrs(&[1], &[0], "NCW", "IOW"), false)),
    conv("nn.conv2d_transpose", 2, relation)
        .class(Class::TransposedConvolution)
        .summary("Transposed convolution over two spatial axes.")
        .attrs("relay.attrs.Conv2DTransposeAttrs", TRANSPOSED_ATTRS_2D),
    conv("nn.conv3d_transpose", 3, relation)
        .class(Class::TransposedConvolution)
        .summary("Transposed convolution over three spatial axes.")
        .attrs("relay.attrs.Conv3DTransposeAttrs", &transposed_attrs(&[1, 1, 1], &[0, 0, 0], "NCDHW", "IODHW")),
    conv("nn.contrib_conv2d_NCHWc", 2, blocked_relation)
        .summary("`nn.conv2d` on layouts with blocks of channels.")
        .attrs("relay.attrs.Conv2DAttrs", ATTRS_2D),
    conv("nn.contrib_depthwise_conv2d_NCHWc", 2, relation)
        .summary("Depthwise `nn.conv2d` on layouts with blocks of channels.")
        .attrs("relay.attrs.Conv2DAttrs", ATTRS_2D),
];

fn relation(call: &TypeCall) -> Result<Type> {
    let dtype = call.tensor(0)?.dtype;
    let shapes = relate_weight(call, 1, dtype)?;
    Ok(shapes.result_type(call.attrs.dtype("out_dtype").unwrap_or(dtype))?.into())
}

/// The relation of a quantized convolution, whose weight is int8 unless its type says otherwise. Gives the
/// result's type and its number of channels.
pub fn relate_quantized(call: &TypeCall, out_dtype: DType) -> Result<(TensorType, Dim)> {
    let shapes = relate_weight(call, 1, DType::Int8)?;
    Ok((shapes.result_type(out_dtype)?, shapes.result[1]))
}

/// Checks the weight at `index`, or infers it with `dtype`.
pub(super) fn relate_weight(call: &TypeCall, index: usize, dtype: DType) -> Result<ConvShapes> {
    let data = call.tensor(0)?;
    if !call.is_known(index) && describes_weight(call.attrs) {
        let shapes = ConvShapes::new(call.op, data, None, call.attrs)?;
        call.expect(index, shapes.weight_type(dtype)?)?;
        return Ok(shapes);
    }
    let weight = call.tensor(index)?;
    let shapes = ConvShapes::new(call.op, data, Some(weight), call.attrs)?;
    shapes.check_weight(data, weight)?;
    if describes_weight(call.attrs) {
        call.assign(index, shapes.weight_type(weight.dtype)?)?;
    }
    Ok(shapes)
}

fn describes_weight(attrs: &Attrs) -> bool {
    ["channels", "kernel_size"].iter().all(|name| *attrs.get(name) != AttrValue::None)
}

/// Back ends pack weights in ways that `kernel_layout` does not tell, so TVM takes the attributes' word.
/// Evaluation checks the weight.
pub(super) fn packed_relation(call: &TypeCall) -> Result<Type> {
    ensure!(describes_weight(call.attrs), "the attributes `channels` and `kernel_size` must be given");
    let data = call.tensor(0)?;
    let shapes = ConvShapes::new(call.op, data, None, call.attrs)?;
    Ok(shapes.result_type(call.attrs.dtype("out_dtype").unwrap_or(data.dtype))?.into())
}

/// A weight of unknown type is taken to be in `kernel_layout`.
fn blocked_relation(call: &TypeCall) -> Result<Type> {
    if !call.is_known(1) && describes_weight(call.attrs) { relation(call) } else { packed_relation(call) }
}

fn evaluate(call: &EvalCall) -> Result<Tensor> {
    let conv = geometry(call, 1)?;
    convolve(call, &conv, call.tensor(0)?, &conv.filters(call.tensor(1)?)?)
}

/// For a call whose weight is the argument at `weight`.
pub fn geometry(call: &EvalCall, weight: usize) -> Result<ConvGeometry> {
    let (data, weight) = (TensorType::of(call.tensor(0)?), TensorType::of(call.tensor(weight)?));
    ConvGeometry::new(call.op, &data, &weight, call.attrs)
}

/// Each output element is the dot product of one of `ConvGeometry::filters` with the patch of the input under it.
pub fn convolve(call: &EvalCall, conv: &ConvGeometry, data: &Tensor, filters: &Tensor) -> Result<Tensor> {
    let data = conv.plain_data(data)?;
    let plane: usize = conv.input.iter().product();
    let channels = conv.in_channels / conv.groups;
    let patch = |batch: usize, position: usize, row: &mut Row| {
        let taps = row.len() / channels;
        for tap in 0..taps {
            let offset = source(conv, position, tap);
            for channel in 0..channels {
                row[channel * taps + tap] =
                    offset.map(|offset| (batch * channels + channel) * plane + offset);
            }
        }
    };
    apply_filters(
        call,
        conv,
        filters,
        Rows { tensor: &data, count: conv.output.iter().product(), locate: &patch },
    )
}

/// `patches` has a batch for each image and group, and in it a row for each output position.
pub(super) fn apply_filters(
    call: &EvalCall,
    conv: &ConvGeometry,
    filters: &Tensor,
    patches: Rows,
) -> Result<Tensor> {
    let depth = filters.shape()[1..].iter().product();
    let count = conv.out_channels / conv.groups;
    let filter = |batch: usize, number: usize, row: &mut Row| {
        let start = (batch % conv.groups * count + number) * depth;
        row.iter_mut().zip(start..).for_each(|(slot, index)| *slot = Some(index));
    };
    let filters = Rows { tensor: filters, count, locate: &filter };
    conv.finish(&dot_rows(call, conv.batch.saturating_mul(conv.groups), depth, filters, patches)?)
}

/// The offset in an input plane that a tap reads for an output position; `None` if it reads a zero.
fn source(conv: &ConvGeometry, mut position: usize, mut tap: usize) -> Option<usize> {
    let (mut offset, mut stride) = (0, 1);
    for (axis, window) in conv.windows().iter().enumerate().rev() {
        let (output, taps) = (conv.output[axis], window.size as usize);
        let input = if conv.is_transposed() {
            // The input position whose window, in the forward convolution, has this tap on this output.
            let start = (position % output) as i64 - window.source(0, tap % taps);
            (start % window.stride == 0).then(|| start / window.stride)?
        } else {
            window.source(position % output, tap % taps)
        };
        offset += stride * usize::try_from(input).ok().filter(|&input| input < conv.input[axis])?;
        stride *= conv.input[axis];
        (position, tap) = (position / output, tap / taps);
    }
    Some(offset)
}
