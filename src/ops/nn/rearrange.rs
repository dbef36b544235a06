//! Operators that move the elements of an image between its axes.

use super::pad::{Border, pad, pairs};
use super::window::{per_axis, positive};
use crate::diagnostic::{Result, ensure};
use crate::ir::{Attrs, Dim, TensorType, Type};
use crate::ops::remap::remap_axis;
use crate::ops::{AttrDef, AttrKind, EvalCall, Fusion, Layout, OpDef, TypeCall};
use crate::tensor::{Tensor, shape_text};

const SUB_PIXEL: &[AttrDef] = &[
    AttrDef::int("block_size", 1),
    AttrDef::str("layout", "NCHW"),
    AttrDef::choice("mode", &["DCR", "CDR", "CRD", ""]),
];
const BLOCK_SHAPE: AttrDef = AttrDef::ints("block_shape", &[1, 1]);

const fn rearrangement(name: &'static str, relation: fn(&TypeCall) -> Result<Type>) -> OpDef {
    OpDef::new(name, &["data"], relation).fusion(Fusion::Injective)
}

pub static OPS: &[OpDef] = &[
    rearrangement("layout_transform", transform_relation)
        .summary("Moves the data from one layout to another; zeros fill up a block.")
        .attrs(
            "relay.attrs.LayoutTransformAttrs",
            &[AttrDef::required("src_layout", AttrKind::Str), AttrDef::required("dst_layout", AttrKind::Str)],
        )
        .eval(layout_transform),
    rearrangement("nn.batch_flatten", flatten_relation)
        .summary("Merges all axes but the first.")
        .eval(|call| call.tensor(0)?.reshape(&call.result_shape()?)),
    rearrangement("nn.depth_to_space", depth_to_space_relation)
        .summary("Turns channels into squares of `block_size` pixels a side.")
        .attrs("relay.attrs.SubPixelAttrs", SUB_PIXEL)
        .eval(depth_to_space),
    rearrangement("nn.space_to_depth", space_to_depth_relation)
        .summary("Turns squares of `block_size` pixels a side into channels.")
        .attrs("relay.attrs.SubPixelAttrs", SUB_PIXEL)
        .eval(space_to_depth),
    rearrangement("nn.space_to_batch_nd", space_to_batch_relation)
        .summary("Pads the axes after the first, and moves each place in a block to a batch of its own.")
        .attrs(
            "relay.attrs.SpaceToBatchNDAttrs",
            &[BLOCK_SHAPE, AttrDef::required("paddings", AttrKind::Any), AttrDef::float("pad_value", 0.0)],
        )
        .eval(space_to_batch),
    rearrangement("nn.batch_to_space_nd", batch_to_space_relation)
        .summary("Interleaves batches into blocks of the axes after the first, and crops those.")
        .attrs("relay.attrs.BatchToSpaceNDAttrs", &[BLOCK_SHAPE, AttrDef::required("crops", AttrKind::Any)])
        .eval(batch_to_space),
];

fn transform_layouts(attrs: &Attrs) -> Result<(Layout, Layout)> {
    Ok((Layout::parse(attrs.str("src_layout"))?, Layout::parse(attrs.str("dst_layout"))?))
}

fn transform_relation(call: &TypeCall) -> Result<Type> {
    let (data, (from, to)) = (call.tensor(0)?, transform_layouts(call.attrs)?);
    Ok(Type::tensor(data.dtype, from.convert_shape(&data.shape, &to)?))
}

fn layout_transform(call: &EvalCall) -> Result<Tensor> {
    let (from, to) = transform_layouts(call.attrs)?;
    from.convert(call.tensor(0)?, &to)
}

fn flatten_relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    ensure!(data.rank() > 0, "`data` must have an axis, but is a scalar");
    Ok(Type::tensor(data.dtype, [data.shape[0], Dim::product(&data.shape[1..])]))
}

fn image_layouts(attrs: &Attrs) -> Result<(Layout, Layout)> {
    Ok((Layout::parse(attrs.str("layout"))?, Layout::parse("NCHW")?))
}

/// `reshape` takes the channels, height, width and block size, and gives the first three.
fn sub_pixel_relation(call: &TypeCall, reshape: fn([Dim; 3], i64) -> [Dim; 3]) -> Result<Type> {
    let (data, (layout, plain)) = (call.tensor(0)?, image_layouts(call.attrs)?);
    let mut shape = layout.convert_shape(&data.shape, &plain)?;
    let sizes = reshape([shape[1], shape[2], shape[3]], positive(call.attrs, "block_size")?);
    shape[1..].copy_from_slice(&sizes);
    Ok(Type::tensor(data.dtype, plain.convert_shape(&shape, &layout)?))
}

fn depth_to_space_relation(call: &TypeCall) -> Result<Type> {
    sub_pixel_relation(call, |[c, h, w], block| [c / (block * block), h * block, w * block])
}

fn space_to_depth_relation(call: &TypeCall) -> Result<Type> {
    sub_pixel_relation(call, |[c, h, w], block| [c * (block * block), h / block, w / block])
}

/// Drops the end of an axis, where that does not fill a block.
fn keep_first(data: &Tensor, axis: usize, size: usize) -> Result<Tensor> {
    remap_axis(data, axis, size, None, &Some)
}

/// Takes an NCHW image, its sizes and the block size.
type Rearrange<'a> = dyn Fn(&Tensor, [usize; 4], usize) -> Result<Tensor> + 'a;

/// Applies `rearrange` in the call's layout.
fn sub_pixel(call: &EvalCall, rearrange: &Rearrange) -> Result<Tensor> {
    let (data, (layout, plain), shape) = (call.tensor(0)?, image_layouts(call.attrs)?, call.result_shape()?);
    if shape.contains(&0) {
        return Tensor::zeros(data.dtype(), &shape);
    }
    let image = layout.convert(data, &plain)?;
    let sizes = std::array::from_fn(|axis| image.shape()[axis]);
    plain.convert(&rearrange(&image, sizes, call.attrs.int("block_size") as usize)?, &layout)
}

fn depth_to_space(call: &EvalCall) -> Result<Tensor> {
    sub_pixel(call, &|image, [n, channels, h, w], block| {
        let c = channels / block / block;
        let image = keep_first(image, 1, c * block * block)?;
        let interleaved = match call.attrs.str("mode") {
            "DCR" => image.reshape(&[n, block, block, c, h, w])?.transpose(&[0, 3, 4, 1, 5, 2]),
            _ => image.reshape(&[n, c, block, block, h, w])?.transpose(&[0, 1, 4, 2, 5, 3]),
        };
        interleaved?.reshape(&[n, c, h * block, w * block])
    })
}

fn space_to_depth(call: &EvalCall) -> Result<Tensor> {
    sub_pixel(call, &|image, [n, c, height, width], block| {
        let (h, w) = (height / block, width / block);
        let image = keep_first(&keep_first(image, 2, h * block)?, 3, w * block)?;
        let stacked = image.reshape(&[n, c, h, block, w, block])?.transpose(&[0, 3, 5, 1, 2, 4])?;
        stacked.reshape(&[n, c * block * block, h, w])
    })
}

/// The block sizes, and the pair of the attribute `margins` for each.
fn blocks(data: &TensorType, attrs: &Attrs, margins: &str) -> Result<(Vec<i64>, Vec<[i64; 2]>)> {
    let count = attrs.ints("block_shape").len();
    ensure!(
        count < data.rank(),
        "{data} needs a batch axis and one for each of {}",
        attrs.get("block_shape")
    );
    Ok((per_axis(attrs, "block_shape", count, 1)?, pairs(attrs, margins, count)?))
}

fn check_divides(size: Dim, block: Dim, data: &TensorType) -> Result<()> {
    let divides = size.known().zip(block.known()).is_none_or(|(size, block)| size % block == 0);
    ensure!(
        divides,
        "the size {size}, from {}, does not divide into blocks of {block}",
        shape_text(&data.shape)
    );
    Ok(())
}

fn space_to_batch_relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    let (blocks, paddings) = blocks(data, call.attrs, "paddings")?;
    let mut shape = data.shape.to_vec();
    for (axis, (block, [before, after])) in (1..).zip(blocks.into_iter().zip(paddings)) {
        let padded = shape[axis] + before + after;
        check_divides(padded, block.into(), data)?;
        (shape[0], shape[axis]) = (shape[0] * block, padded / block);
    }
    Ok(Type::tensor(data.dtype, shape))
}

fn batch_to_space_relation(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    let (blocks, crops) = blocks(data, call.attrs, "crops")?;
    let mut shape = data.shape.to_vec();
    for (axis, (block, [before, after])) in (1..).zip(blocks.into_iter().zip(crops)) {
        // TVM types a batch that is too small for one block as empty.
        if shape[0].known().is_none_or(|batch| batch >= block) {
            check_divides(shape[0], block.into(), data)?;
        }
        (shape[0], shape[axis]) = (shape[0] / block, shape[axis] * block - before - after);
    }
    Ok(Type::tensor(data.dtype, shape))
}

/// Pads the axes after the first.
fn pad_space(data: &Tensor, widths: impl Iterator<Item = [i64; 2]>, value: f64) -> Result<Tensor> {
    let widths: Vec<_> =
        [[0, 0]].into_iter().chain(widths).chain(std::iter::repeat([0, 0])).take(data.rank()).collect();
    pad(data, &widths, Border::Constant(&Tensor::from_floats(data.dtype(), &[], &[value])?))
}

/// The sizes of the axes before `axis` but for the batch, and after it.
fn around(shape: &[usize], axis: usize) -> (usize, usize) {
    (shape[1..axis].iter().product(), shape[axis + 1..].iter().product())
}

fn space_to_batch(call: &EvalCall) -> Result<Tensor> {
    let data = call.tensor(0)?;
    let (blocks, paddings) = blocks(&TensorType::of(data), call.attrs, "paddings")?;
    call.result_shape()?;
    let mut result = pad_space(data, paddings.into_iter(), call.attrs.float("pad_value"))?;
    // The last axis goes first, so that it ends up least significant in the batch.
    for (index, &block) in blocks.iter().enumerate().rev() {
        let (mut shape, axis, block) = (result.shape().to_vec(), index + 1, block as usize);
        let (before, after) = around(&shape, axis);
        let split = result.reshape(&[shape[0] * before, shape[axis] / block, block, after])?;
        (shape[0], shape[axis]) = (shape[0] * block, shape[axis] / block);
        result = split.transpose(&[2, 0, 1, 3])?.reshape(&shape)?;
    }
    Ok(result)
}

fn batch_to_space(call: &EvalCall) -> Result<Tensor> {
    let mut result = call.tensor(0)?.clone();
    let (blocks, crops) = blocks(&TensorType::of(&result), call.attrs, "crops")?;
    let shape = call.result_shape()?;
    if result.is_empty() || shape.contains(&0) {
        return Tensor::zeros(result.dtype(), &shape);
    }
    for (axis, block) in (1..).zip(blocks) {
        let (mut shape, block) = (result.shape().to_vec(), block as usize);
        let (before, after) = around(&shape, axis);
        let split = result.reshape(&[block, shape[0] / block * before, shape[axis], after])?;
        (shape[0], shape[axis]) = (shape[0] / block, shape[axis] * block);
        result = split.transpose(&[1, 2, 0, 3])?.reshape(&shape)?;
    }
    pad_space(&result, crops.into_iter().map(|crop| crop.map(i64::saturating_neg)), 0.0)
}
