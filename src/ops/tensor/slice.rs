//! Operators that read or write evenly spaced parts of a tensor.

use super::relation::{dims, exceeds, same_as_first};
use super::walk::{Walk, patched, strides, volume};
use crate::diagnostic::{Result, ensure};
use crate::ir::{Attrs, Dim, TensorType, Type};
use crate::ops::{AttrDef, AttrKind, EvalCall, Fusion, OpDef, TypeCall, normalize_axis};
use crate::tensor::{Tensor, shape_text};

pub const SLICE_MODE: AttrDef = AttrDef::choice("slice_mode", &["end", "size"]).boxed();
pub const AXES: AttrDef = AttrDef::optional("axes", AttrKind::Ints).always_printed();

pub const OPS: &[OpDef] = &[
    OpDef::new("strided_slice", &["data"], strided_slice_type)
        .summary("`data[begin:end:strides]` on `axes`, or on the first axes. In the mode \"size\", `end` holds sizes.")
        .attrs(
            "relay.attrs.StridedSliceAttrs",
            &[
                AttrDef::required("begin", AttrKind::Ints),
                AttrDef::required("end", AttrKind::Ints),
                AttrDef::ints("strides", &[1]).always_printed(),
                SLICE_MODE,
                AXES,
            ],
        )
        .fusion(Fusion::Injective)
        .eval(strided_slice),
    OpDef::new("strided_set", &["data", "v", "begin", "end", "strides"], same_as_first)
        .summary("`data`, with `data[begin:end:strides]` replaced by `v`.")
        .fusion(Fusion::Injective)
        .eval(strided_set),
    OpDef::new("slice_like", &["data", "shape_like"], slice_like_type)
        .summary("The start of `data`, cut to the sizes of `shape_like` on `axes`, or on all axes.")
        .attrs("relay.attrs.SliceLikeAttrs", &[AXES])
        .fusion(Fusion::Injective)
        .eval(slice_like),
    OpDef::new("sliding_window", &["data"], sliding_window_type)
        .summary("Every window of `window_shape` over the axes from `axis` on; the window's axes come last.")
        .attrs(
            "relay.attrs.SlidingWindowAttrs",
            &[
                AttrDef::required("axis", AttrKind::Int),
                AttrDef::required("window_shape", AttrKind::Ints),
                AttrDef::required("strides", AttrKind::Ints),
            ],
        )
        .eval(sliding_window),
];

/// What is asked of one axis. Negative bounds count from the end.
#[derive(Clone, Copy)]
pub struct Slice {
    begin: i64,
    end: i64,
    pub stride: i64,
}

impl Slice {
    const WHOLE: Slice = Slice { begin: 0, end: i64::MAX, stride: 1 };

    /// The first index and the number of indices, on an axis of `size`.
    pub fn resolve(self, size: i64) -> Result<(i64, i64)> {
        let Slice { begin, end, stride } = self;
        ensure!(stride != 0, "a stride cannot be 0");
        let backwards = i64::from(stride < 0);
        let place = |bound: i64| {
            (if bound < 0 { bound.saturating_add(size) } else { bound }).min(size - backwards).max(-backwards)
        };
        let distance = (place(end) - place(begin)) * stride.signum();
        ensure!(
            distance >= 0,
            "steps of {stride} do not lead from {begin} to {end} on an axis of size {size}"
        );
        Ok((place(begin), distance.unsigned_abs().div_ceil(stride.unsigned_abs()) as i64))
    }
}

/// The slice of each axis that the attributes of `strided_slice` ask for.
pub fn slices(attrs: &Attrs, rank: usize) -> Result<Vec<Slice>> {
    let (begins, ends, steps) = (attrs.ints("begin"), attrs.ints("end"), attrs.ints("strides"));
    let axes = match attrs.get("axes").as_ints() {
        Some(axes) => {
            ensure!(
                axes.len() == begins.len() && axes.len() == ends.len(),
                "`axes`, `begin` and `end` must be equally long"
            );
            axes
        }
        None => (0..rank as i64).collect(),
    };
    let by_size = attrs.str("slice_mode") == "size";
    let mut slices = vec![Slice::WHOLE; rank];
    for (index, axis) in axes.into_iter().enumerate() {
        let stride = steps.get(index).filter(|_| !by_size).copied().unwrap_or(1);
        // Going backwards without an `end`, TVM stops short of index 0.
        let (first, last) = if stride > 0 { (0, i64::MAX) } else { (i64::MAX, 0) };
        let begin = begins.get(index).copied().unwrap_or(first);
        let end = match ends.get(index) {
            Some(&end) if !by_size => end,
            // A slice that counts from the end and reaches it must not wrap round to index 0.
            Some(&size) if size >= 0 && (begin >= 0 || begin + size < 0) => begin.saturating_add(size),
            _ => last,
        };
        slices[normalize_axis(axis, rank)?] = Slice { begin, end, stride };
    }
    Ok(slices)
}

fn strided_slice_type(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    let size = |(dim, slice): (&Dim, Slice)| match dim.known() {
        Some(size) => Ok(Dim::Known(slice.resolve(size)?.1)),
        None => Ok(Dim::Any),
    };
    let shape: Result<Vec<_>> = data.shape.iter().zip(slices(call.attrs, data.rank())?).map(size).collect();
    Ok(Type::tensor(data.dtype, shape?))
}

/// The shape of a slice of `data`, and a walk over its elements.
fn locate(data: &Tensor, slices: &[Slice]) -> Result<(Vec<usize>, Walk)> {
    let (mut shape, mut steps, mut start) = (Vec::new(), Vec::new(), 0);
    for ((&size, stride), slice) in data.shape().iter().zip(strides(data.shape())).zip(slices) {
        let (first, count) = slice.resolve(size as i64)?;
        shape.push(count as usize);
        steps.push(if count > 1 { slice.stride as isize * stride } else { 0 });
        start += if count > 0 { first as isize * stride } else { 0 };
    }
    let walk = Walk::strided(&shape, &steps).starting_at(start);
    Ok((shape, walk))
}

fn strided_slice(call: &EvalCall) -> Result<Tensor> {
    let data = call.tensor(0)?;
    let (shape, walk) = locate(data, &slices(call.attrs, data.rank())?)?;
    walk.read(data, &shape)
}

fn strided_set(call: &EvalCall) -> Result<Tensor> {
    let (data, values) = (call.tensor(0)?, call.tensor(1)?);
    let (begins, ends, steps) = (call.tensor(2)?, call.tensor(3)?, call.tensor(4)?);
    let slice = |axis| {
        let stride = steps.ints().nth(axis).unwrap_or(1);
        let (first, last) = if stride > 0 { (0, i64::MAX) } else { (i64::MAX, i64::MIN) };
        Slice {
            begin: begins.ints().nth(axis).unwrap_or(first),
            end: ends.ints().nth(axis).unwrap_or(last),
            stride,
        }
    };
    let (shape, mut targets) = locate(data, &(0..data.rank()).map(slice).collect::<Vec<_>>())?;
    ensure!(
        values.dtype() == data.dtype() && values.shape() == shape,
        "`v` is {}, but the slice holds {} in shape {}",
        TensorType::of(values),
        data.dtype(),
        shape_text(&shape)
    );
    patched(data, values, &mut (0..volume(&shape)).map(|source| (targets.step(), source)))
}

fn slice_like_type(call: &TypeCall) -> Result<Type> {
    let (data, like) = (call.tensor(0)?, call.tensor(1)?);
    let all_shared = || (0..data.rank().min(like.rank()) as i64).collect();
    let mut shape = data.shape.to_vec();
    for axis in call.attrs.get("axes").as_ints().unwrap_or_else(all_shared) {
        let axis = normalize_axis(axis, data.rank())?;
        ensure!(axis < like.rank(), "`shape_like` is {like}, which has no axis {axis}");
        ensure!(!exceeds(like.shape[axis], shape[axis]), "{like} is larger than {data} on axis {axis}");
        shape[axis] = like.shape[axis];
    }
    Ok(Type::tensor(data.dtype, shape))
}

fn slice_like(call: &EvalCall) -> Result<Tensor> {
    let (data, shape) = (call.tensor(0)?, call.result_shape()?);
    Walk::strided(&shape, &strides(data.shape())).read(data, &shape)
}

fn sliding_window_type(call: &TypeCall) -> Result<Type> {
    let data = call.tensor(0)?;
    let axis = normalize_axis(call.attrs.int("axis"), data.rank())?;
    let (window, steps) = (call.attrs.ints("window_shape"), call.attrs.ints("strides"));
    let count = data.rank() - axis;
    ensure!(
        window.len() == count && steps.len() == count && window.iter().chain(&steps).all(|&size| size > 0),
        "`window_shape` and `strides` must each hold {count} positive numbers, for the axes of {data} from {axis} on"
    );
    let mut shape = data.shape.to_vec();
    for ((size, &width), &step) in shape[axis..].iter_mut().zip(&window).zip(&steps) {
        ensure!(!exceeds(width.into(), *size), "the window {} is larger than {data}", shape_text(&window));
        *size = (*size - width) / step + 1;
    }
    shape.extend(dims(&window));
    Ok(Type::tensor(data.dtype, shape))
}

fn sliding_window(call: &EvalCall) -> Result<Tensor> {
    let (data, shape) = (call.tensor(0)?, call.result_shape()?);
    let axis = normalize_axis(call.attrs.int("axis"), data.rank())?;
    let mut steps = strides(data.shape());
    steps.extend_from_within(axis..);
    for (stride, step) in steps[axis..].iter_mut().zip(call.attrs.ints("strides")) {
        // A step that overflows leaves room for one window only, and so is never taken.
        *stride = stride.wrapping_mul(step as isize);
    }
    Walk::strided(&shape, &steps).read(data, &shape)
}
