//! Operators that read an image between its pixels, at places that another tensor gives.

use super::contract::Rows;
use super::conv::{self, ATTRS_2D};
use super::conv_geometry::ConvGeometry;
use super::interpolate::Taps;
use super::window::{per_axis, positive};
use crate::diagnostic::{Result, ensure};
use crate::ir::{Dim, TensorType, Type};
use crate::ops::{AttrDef, AttrKind, Class, EvalCall, Fusion, OpDef, TypeCall};
use crate::tensor::Tensor;

pub static OPS: &[OpDef] = &[
    OpDef::new("image.affine_grid", &["data"], affine_relation)
        .summary("Applies each 2×3 matrix to a grid of `target_shape` points from -1 to 1, for `image.grid_sample`.")
        .attrs("relay.attrs.AffineGridAttrs", &[AttrDef::required("target_shape", AttrKind::Ints)])
        .fusion(Fusion::Injective)
        .eval(affine_grid),
    OpDef::new("image.grid_sample", &["data", "grid"], grid_relation)
        .summary("Reads a 2-D or 3-D image at the points of `grid`, whose channels are x, y and z from -1 to 1.")
        .attrs(
            "relay.attrs.GridSampleAttrs",
            &[
                AttrDef::choice("method", &["bilinear", "nearest", "bicubic"]).boxed(),
                AttrDef::choice("layout", &["NCHW", "NCDHW"]).boxed(),
                AttrDef::choice("padding_mode", &["zeros", "border", "reflection"]).boxed(),
                AttrDef::flag("align_corners", true),
            ],
        )
        .fusion(Fusion::Injective)
        .eval(grid_sample),
    OpDef::new("nn.deformable_conv2d", &["data", "offset", "weight"], deformable_relation)
        .class(Class::Convolution)
        .spatial(2)
        .summary("`nn.conv2d` in which `offset` moves each tap, by a fraction of a pixel too.")
        .attrs("relay.attrs.DeformableConv2DAttrs", &AttrDef::with_strings_boxed(conv::with_attr(ATTRS_2D, 3, AttrDef::int("deformable_groups", 1)), false))
        .fusion(Fusion::OutElementwiseFusable)
        .eval(deformable_conv),
];

/// The weighted sum of the pixels under `taps`, one for each of `sizes`, in the plane that starts at `start`.
/// `place` may move a position that is outside an axis of the given size; if it stays outside, it reads zero.
fn interpolate(
    data: &Tensor,
    start: usize,
    sizes: &[usize],
    taps: &[Taps],
    place: &dyn Fn(i64, usize) -> i64,
) -> f64 {
    let Some((&size, inner)) = sizes.split_first() else { return data.float(start) };
    let term = |(position, weight): (i64, f32)| {
        let position = usize::try_from(place(position, size)).ok().filter(|&position| position < size)?;
        let start = start + position * inner.iter().product::<usize>();
        Some(f64::from(weight) * interpolate(data, start, inner, &taps[1..], place))
    };
    taps[0].iter().filter_map(term).sum()
}

fn affine_relation(call: &TypeCall) -> Result<Type> {
    let data = call.ranked(0, 3)?;
    call.expect(0, TensorType::new(data.dtype, [data.shape[0], 2.into(), 3.into()]))?;
    let sizes = per_axis(call.attrs, "target_shape", 2, 2)?;
    Ok(Type::tensor(data.dtype, [data.shape[0], 2.into(), sizes[0].into(), sizes[1].into()]))
}

fn affine_grid(call: &EvalCall) -> Result<Tensor> {
    let (matrices, shape) = (call.tensor(0)?, call.result_shape()?);
    let (height, width) = (shape[2], shape[3]);
    let spread = |position: usize, size: usize| 2.0 * position as f64 / (size - 1) as f64 - 1.0;
    call.float_result(|index| {
        let point = [spread(index % width, width), spread(index / width % height, height), 1.0];
        let row = index / (height * width);
        (0..3).map(|column| matrices.float(3 * row + column) * point[column]).sum()
    })
}

fn grid_relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    ensure!(matches!(data.rank(), 4 | 5), "`data` must have rank 4 or 5, but is {data}");
    let grid = call.ranked(1, data.rank())?;
    let with_channels = |channels: Dim| [&[data.shape[0], channels], &grid.shape[2..]].concat();
    call.expect(1, TensorType::new(grid.dtype, with_channels((data.rank() as i64 - 2).into())))?;
    Ok(Type::tensor(data.dtype, with_channels(data.shape[1])))
}

fn grid_sample(call: &EvalCall) -> Result<Tensor> {
    const CUBIC_ALPHA: f32 = -0.75;
    let (data, grid) = (call.tensor(0)?, call.tensor(1)?);
    let (method, padding) = (call.attrs.str("method"), call.attrs.str("padding_mode"));
    // Where -1 lies, counted from the centre of the first pixel, and how far it is from there to 1.
    let margin = if call.attrs.flag("align_corners") { 0.0 } else { 0.5 };
    let length = |size: usize| size as f32 - 1.0 + 2.0 * margin;
    let bring_inside = |at: f32, size: usize| {
        let clip = |at: f32| at.min(size as f32 - 1.0).max(0.0);
        match padding {
            "border" => clip(at),
            "reflection" => clip(
                length(size) - ((at + margin).rem_euclid(2.0 * length(size)) - length(size)).abs() - margin,
            ),
            _ => at,
        }
    };
    let (channels, sizes) = (data.shape()[1], &data.shape()[2..]);
    let (plane, points): (usize, usize) = (sizes.iter().product(), grid.shape()[2..].iter().product());
    call.float_result(|index| {
        let (image, point) = (index / points, index % points);
        let taps = |(axis, &size): (usize, &usize)| {
            let coordinate = (image / channels + 1) * sizes.len() - 1 - axis;
            let at = (grid.float(coordinate * points + point) as f32 + 1.0) * length(size) / 2.0 - margin;
            match method {
                "nearest" => Taps::single(bring_inside(at, size).round_ties_even()),
                "bicubic" => Taps::cubic(at, CUBIC_ALPHA),
                _ => Taps::linear(bring_inside(at, size)),
            }
        };
        let taps: Vec<_> = sizes.iter().enumerate().map(taps).collect();
        interpolate(data, image * plane, sizes, &taps, &|position, size| {
            bring_inside(position as f32, size) as i64
        })
    })
}

fn deformable_relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    let conv = conv::relate_weight(call, 2, data.dtype)?;
    let groups = positive(call.attrs, "deformable_groups")?;
    let divides = conv.data[1].known().is_none_or(|channels| channels % groups == 0);
    ensure!(divides, "{} input channels do not divide into deformable_groups={groups}", conv.data[1]);
    let mut offsets = conv.result.clone();
    offsets[1] = conv.windows.iter().fold(Dim::Known(2 * groups), |count, window| count * window.size);
    call.expect(1, TensorType::new(data.dtype, conv.plain_data.convert_shape(&offsets, &conv.data_layout)?))?;
    Ok(conv.result_type(call.attrs.dtype("out_dtype").unwrap_or(data.dtype))?.into())
}

fn deformable_conv(call: &EvalCall) -> Result<Tensor> {
    let conv = conv::geometry(call, 2)?;
    let patches = deformed_patches(call, &conv)?;
    let (count, depth) = (patches.shape()[3], patches.shape()[1] / conv.groups * patches.shape()[2]);
    let patch = |batch: usize, position: usize, row: &mut [Option<usize>]| {
        row.iter_mut().enumerate().for_each(|(k, slot)| *slot = Some((batch * depth + k) * count + position));
    };
    conv::apply_filters(
        call,
        &conv,
        &conv.filters(call.tensor(2)?)?,
        Rows { tensor: &patches, count, locate: &patch },
    )
}

/// What each tap reads, as (batch, channel, tap, output position).
fn deformed_patches(call: &EvalCall, conv: &ConvGeometry) -> Result<Tensor> {
    let (data, offsets) = (conv.plain_data(call.tensor(0)?)?, conv.plain_data(call.tensor(1)?)?);
    let (windows, groups) = (conv.windows(), call.attrs.int("deformable_groups") as usize);
    let (kernel_width, width) = (windows[1].size as usize, conv.output[1]);
    let (taps, points) = ((windows[0].size as usize).saturating_mul(kernel_width), conv.output[0] * width);
    Tensor::from_float_fn(data.dtype(), &[conv.batch, conv.in_channels, taps, points], |index| {
        let (image, tap, point) = (index / points / taps, index / points % taps, index % points);
        let first_offset = (image / (conv.in_channels / groups) * taps + tap) * 2;
        let undeformed = [
            windows[0].source(point / width, tap / kernel_width),
            windows[1].source(point % width, tap % kernel_width),
        ];
        let at = [0, 1].map(|axis| {
            undeformed[axis] as f32 + offsets.float((first_offset + axis) * points + point) as f32
        });
        if !at.iter().zip(&conv.input).all(|(at, &size)| (0.0..size as f32).contains(at)) {
            return 0.0;
        }
        let start = image * conv.input[0] * conv.input[1];
        interpolate(&data, start, &conv.input, &at.map(Taps::linear), &|position, _| position)
    })
}
