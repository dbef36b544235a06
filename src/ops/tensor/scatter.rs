//! Operators that write elements at indices which are themselves data.

use super::gather::{Points, coordinate_count};
use super::number::{Number, single};
use super::relation::{dims, integers, same_as_first};
use super::walk::{Walk, check_indices, patched, strides, volume};
use crate::diagnostic::{Result, ensure};
use crate::ir::{Dim, TensorType, Type};
use crate::ops::{AttrDef, AttrKind, EvalCall, OpDef, Role, TypeCall, normalize_axis};
use crate::tensor::{DType, Tensor, shape_text};

pub const OPS: &[OpDef] = &[
    OpDef::new("scatter_elements", &["data", "indices", "updates"], |call| integers(call, 1).and(same_as_first(call)))
        .roles(&[Role::Data, Role::Indices])
        .summary("`data`, with each of `updates` put at its own place but for its index on `axis`: the reverse of `gather`.")
        .attrs(
            "relay.attrs.ScatterElementsAttrs",
            &[AttrDef::int("axis", 0).boxed(), AttrDef::choice("reduction", &["update", "add", "mul", "mean", "min", "max"]).boxed()],
        )
        .attrs_need_meta()
        .eval(scatter_elements),
    OpDef::new("scatter_nd", &["data", "indices", "updates"], scatter_nd_type)
        .roles(&[Role::Data, Role::Indices])
        .summary("`data`, with the slices of `updates` put at the coordinates in `indices`: the reverse of `gather_nd`.")
        .attrs("relay.attrs.ScatterNDAttrs", &[AttrDef::choice("mode", &["update", "add", "mul", "min", "max"]).boxed()])
        .attrs_need_meta()
        .eval(scatter_nd),
    OpDef::new("sparse_to_dense", &["sparse_indices", "sparse_values", "default_value"], |call| {
        sparse_to_dense_type(call, dims(&call.attrs.ints("output_shape")))
    })
    .summary("A tensor with `sparse_values` at `sparse_indices`, and `default_value` elsewhere.")
    .attrs("relay.attrs.SparseToDenseAttrs", &[AttrDef::required("output_shape", AttrKind::Ints)])
    .eval(sparse_to_dense),
];

/// `data` after each `(target, source)` in turn has combined an element of `updates` into it.
fn scatter(call: &EvalCall, mode: &str, moves: &mut dyn Iterator<Item = (usize, usize)>) -> Result<Tensor> {
    let (data, updates) = (call.tensor(0)?, call.tensor(2)?);
    let dtype = data.dtype();
    ensure!(
        updates.dtype() == dtype,
        "the dtypes differ: `data` is {dtype}, but `updates` is {}",
        updates.dtype()
    );
    let combine: &dyn Fn(Number, Number) -> Number = match mode {
        "add" => &Number::plus,
        "mul" => &Number::times,
        "min" => &Number::smaller,
        "max" => &Number::larger,
        // As in TVM, each update is averaged with what is there so far.
        "mean" => &|old, new| old.plus(new).stored(call, dtype).divided(call, Number::whole(dtype, 2)),
        _ => return patched(data, updates, moves),
    };
    // The running values are kept in 64 bits, which hold every dtype.
    let wide = if dtype.is_float() { DType::Float64 } else { DType::Int64 };
    let start = data.cast(wide)?;
    let totals = Tensor::build(wide, data.shape(), |out: &mut [u64]| {
        out.copy_from_slice(start.as_slice());
        for (target, source) in moves {
            let old = if dtype.is_float() {
                Number::Float(f64::from_bits(out[target]))
            } else {
                Number::Int(dtype.wrap(out[target].into()))
            };
            out[target] = match combine(old, Number::at(updates, source)).stored(call, dtype) {
                Number::Float(value) => value.to_bits(),
                Number::Int(value) => value as u64,
            };
        }
    });
    totals?.cast(dtype)
}

fn scatter_elements(call: &EvalCall) -> Result<Tensor> {
    let (data, indices, updates) = (call.tensor(0)?, call.tensor(1)?, call.tensor(2)?);
    let axis = normalize_axis(call.attrs.int("axis"), data.rank())?;
    let fits = |other: &Tensor, except: Option<usize>| {
        let sizes = indices.shape().iter().zip(other.shape());
        other.rank() == indices.rank()
            && sizes.enumerate().all(|(index, (a, b))| a <= b || Some(index) == except)
    };
    ensure!(
        fits(data, Some(axis)) && fits(updates, None),
        "`indices` has shape {}, which does not fit in `data` {} and `updates` {}",
        shape_text(indices.shape()),
        shape_text(data.shape()),
        shape_text(updates.shape())
    );
    let size = data.shape()[axis];
    check_indices(indices, 0..indices.len(), -(size as i128), size)?;
    let mut steps = strides(data.shape());
    let step = std::mem::take(&mut steps[axis]) as usize;
    let mut lanes = Walk::strided(indices.shape(), &steps);
    let mut sources = Walk::strided(indices.shape(), &strides(updates.shape()));
    let mut moves = indices
        .ints()
        .map(|index| (lanes.step() + index.rem_euclid(size as i64) as usize * step, sources.step()));
    scatter(call, call.attrs.str("reduction"), &mut moves)
}

fn scatter_nd_type(call: &TypeCall) -> Result<Type> {
    coordinate_count(call.tensor(0)?, integers(call, 1)?, 0)?;
    same_as_first(call)
}

fn scatter_nd(call: &EvalCall) -> Result<Tensor> {
    let (data, indices, updates) = (call.tensor(0)?, call.tensor(1)?, call.tensor(2)?);
    let (addressed, rest) = data.shape().split_at(indices.shape()[0]);
    let expected = [&indices.shape()[1..], rest].concat();
    ensure!(
        updates.shape() == expected,
        "`updates` must have shape {}, but has {}",
        shape_text(&expected),
        shape_text(updates.shape())
    );
    let (points, slice) = (Points::stacked(indices, addressed)?, volume(rest));
    let mut moves =
        (0..updates.len()).map(|source| (points.position(source / slice) * slice + source % slice, source));
    scatter(call, call.attrs.str("mode"), &mut moves)
}

pub fn sparse_to_dense_type(call: &TypeCall, shape: Vec<Dim>) -> Result<Type> {
    let (indices, values) = (integers(call, 0)?, call.tensor(1)?);
    ensure!(indices.rank() <= 2, "`sparse_indices` must have rank 0, 1 or 2, but is {indices}");
    call.ranked(2, 0)?;
    Ok(Type::tensor(values.dtype, shape))
}

/// As in TVM, an index outside the result is ignored.
fn sparse_to_dense(call: &EvalCall) -> Result<Tensor> {
    let (indices, values, shape) = (call.tensor(0)?, call.tensor(1)?, call.result_shape()?);
    let size = |axis| indices.shape().get(axis).copied().unwrap_or(1);
    let (count, rank) = (size(0), size(1));
    ensure!(
        rank == shape.len(),
        "`sparse_indices` is {}, but the result has shape {}",
        TensorType::of(indices),
        shape_text(&shape)
    );
    let values = values.broadcast_to(&[count])?;
    let background = single(call, 2)?.cast(values.dtype())?.broadcast_to(&shape)?;
    let position = |point: usize| {
        shape.iter().enumerate().try_fold(0, |flat, (axis, &size)| {
            let index = usize::try_from(indices.int(point * rank + axis)).ok()?;
            (index < size).then(|| flat * size + index)
        })
    };
    patched(&background, &values, &mut (0..count).filter_map(|point| Some((position(point)?, point))))
}
