//! Operators that order elements. Equal elements keep their order, and NaN is above every number.

use std::cmp::Ordering;

use super::number::Number;
use super::relation::{axis_of_first, dtype_or, resized, same_as_first, shapes_may_equal};
use super::walk::Lanes;
use crate::diagnostic::{Result, ensure};
use crate::ir::{Dim, Type};
use crate::ops::{AttrDef, AttrKind, EvalCall, OpDef, TypeCall, normalize_axis};
use crate::tensor::{DType, Tensor, Value};

const AXIS: AttrDef = AttrDef::int("axis", -1);
const DTYPE: AttrDef = AttrDef::dtype("dtype", "");
const SORT_ATTRS: &[AttrDef] = &[AXIS, AttrDef::flag("is_ascend", true), DTYPE];
pub const TOPK_ATTRS: &[AttrDef] = &[
    AttrDef::optional("k", AttrKind::Int).always_printed(),
    AXIS,
    AttrDef::choice("ret_type", &["both", "values", "indices"]),
    AttrDef::flag("is_ascend", false),
    DTYPE,
];

pub const OPS: &[OpDef] = &[
    OpDef::new("sort", &["data"], |call| axis_of_first(call).and(same_as_first(call)))
        .summary("Sorts along `axis`.")
        .attrs("relay.attrs.ArgsortAttrs", SORT_ATTRS)
        .eval(|call| Sorted::of(call)?.values(call.tensor(0)?.shape())),
    OpDef::new("argsort", &["data"], argsort_type)
        .summary("The indices that sort `data` along `axis`.")
        .attrs("relay.attrs.ArgsortAttrs", SORT_ATTRS)
        .eval(|call| Sorted::of(call)?.indices(call, call.tensor(0)?.shape())),
    OpDef::new("topk", &["data"], static_topk_type)
        .summary("The `k` largest or smallest elements along `axis`, their indices, or both; all of them if `k < 1`.")
        .attrs("relay.attrs.TopkAttrs", TOPK_ATTRS)
        .eval_value(topk),
    OpDef::new("searchsorted", &["sorted_sequence", "values"], searchsorted_type)
        .summary("Where each value would go in the last axis of `sorted_sequence`: before equal elements, or after if `right`.")
        .attrs("relay.attrs.SearchSortedAttrs", &[AttrDef::flag("right", false), AttrDef::dtype("dtype", "int32")])
        .eval(searchsorted),
    OpDef::new("unique", &["data"], unique_type)
        .summary(
            "The distinct values of a vector, their first indices, each element's index among them, their number and, \
             if `return_counts`, their counts. The lists are padded to the length of `data`.",
        )
        .attrs("relay.attrs.UniqueAttrs", &[AttrDef::flag("sorted", true), AttrDef::flag("return_counts", false)])
        .attrs_need_meta()
        .eval_value(unique),
];

fn compare(a: Number, b: Number) -> Ordering {
    a.partial_cmp(&b).unwrap_or_else(|| a.float().is_nan().cmp(&b.float().is_nan()))
}

/// The order of each lane of a tensor.
struct Sorted<'a> {
    data: &'a Tensor,
    axis: usize,
    /// One row of indices for each lane.
    order: Tensor,
}

impl<'a> Sorted<'a> {
    fn new(data: &'a Tensor, axis: usize, ascending: bool) -> Result<Sorted<'a>> {
        let lanes = Lanes::new(data.shape(), axis);
        let order = Tensor::build(DType::UInt32, &[data.len()], |rows: &mut [u32]| {
            for (lane, row) in rows.chunks_exact_mut(lanes.length.max(1)).enumerate() {
                let start = lanes.position(lane, 0);
                let value = |index: &u32| Number::at(data, start + *index as usize * lanes.stride);
                row.iter_mut().zip(0..).for_each(|(slot, index)| *slot = index);
                row.sort_unstable_by(|a, b| {
                    let by_value = compare(value(a), value(b));
                    (if ascending { by_value } else { by_value.reverse() }).then(a.cmp(b))
                });
            }
        })?;
        Ok(Sorted { data, axis, order })
    }

    fn of(call: &EvalCall<'a>) -> Result<Sorted<'a>> {
        let data = call.tensor(0)?;
        Sorted::new(data, normalize_axis(call.attrs.int("axis"), data.rank())?, call.attrs.flag("is_ascend"))
    }

    /// The index of the element that comes at `rank` in a lane.
    fn index(&self, lane: usize, rank: usize) -> usize {
        self.order.as_slice::<u32>()[lane * self.data.shape()[self.axis] + rank] as usize
    }

    /// The sorted values, as far along the axis as `shape` reaches.
    fn values(&self, shape: &[usize]) -> Result<Tensor> {
        let (from, to) = (Lanes::new(self.data.shape(), self.axis), Lanes::new(shape, self.axis));
        self.data.pick_with(shape, |position| {
            let (lane, rank) = to.locate(position);
            from.position(lane, self.index(lane, rank))
        })
    }

    fn indices(&self, call: &EvalCall, shape: &[usize]) -> Result<Tensor> {
        let (dtype, to) = (call.attrs.dtype("dtype").unwrap_or(DType::Int32), Lanes::new(shape, self.axis));
        Tensor::from_int_fn(dtype, shape, |position| {
            let (lane, rank) = to.locate(position);
            call.wrap(dtype, self.index(lane, rank) as i128)
        })
    }
}

fn argsort_type(call: &TypeCall) -> Result<Type> {
    axis_of_first(call)?;
    Ok(call.tensor(0)?.with_dtype(dtype_or(call, DType::Int32)).into())
}

pub fn topk_type(call: &TypeCall, k: Dim) -> Result<Type> {
    let values = resized(call.tensor(0)?, axis_of_first(call)?, k);
    let indices = values.with_dtype(dtype_or(call, DType::Int32));
    Ok(match call.attrs.str("ret_type") {
        "values" => values.into(),
        "indices" => indices.into(),
        _ => Type::Tuple([values.into(), indices.into()].into()),
    })
}

fn static_topk_type(call: &TypeCall) -> Result<Type> {
    let k = call.attrs.int("k");
    topk_type(call, if k < 1 { call.tensor(0)?.shape[axis_of_first(call)?] } else { k.into() })
}

fn topk(call: &EvalCall) -> Result<Value> {
    let (sorted, k) = (Sorted::of(call)?, call.attrs.int("k"));
    let mut shape = sorted.data.shape().to_vec();
    ensure!(k <= shape[sorted.axis] as i64, "`k` is {k}, but the axis has size {}", shape[sorted.axis]);
    if k >= 1 {
        shape[sorted.axis] = k as usize;
    }
    Ok(match call.attrs.str("ret_type") {
        "values" => sorted.values(&shape)?.into(),
        "indices" => sorted.indices(call, &shape)?.into(),
        _ => Value::Tuple([sorted.values(&shape)?.into(), sorted.indices(call, &shape)?.into()].into()),
    })
}

fn searchsorted_type(call: &TypeCall) -> Result<Type> {
    let (sequence, values) = (call.tensor(0)?, call.tensor(1)?);
    let fits = match (&*sequence.shape, &*values.shape) {
        ([_], _) => true,
        ([rows @ .., _], [value_rows @ .., _]) => shapes_may_equal(rows, value_rows),
        _ => false,
    };
    ensure!(
        fits,
        "`sorted_sequence` must be a vector, or differ from `values` only on the last axis, but they are {sequence} and {values}"
    );
    Ok(values.with_dtype(dtype_or(call, DType::Int32)).into())
}

fn searchsorted(call: &EvalCall) -> Result<Tensor> {
    let (sequence, values, right) = (call.tensor(0)?, call.tensor(1)?, call.attrs.flag("right"));
    let values = values.cast(sequence.dtype())?;
    let length = sequence.shape()[sequence.rank() - 1];
    let values_per_row = if sequence.rank() == 1 { values.len() } else { values.shape()[values.rank() - 1] };
    call.int_result(|position| {
        let (value, row) = (Number::at(&values, position), position / values_per_row * length);
        let (mut low, mut high) = (0, length);
        while low < high {
            let middle = low.midpoint(high);
            let element = Number::at(sequence, row + middle);
            if element < value || (right && element == value) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        low as i128
    })
}

fn unique_type(call: &TypeCall) -> Result<Type> {
    let data = call.ranked(0, 1)?;
    let list = Type::from(data.with_dtype(DType::Int32));
    let mut fields =
        vec![data.clone().into(), list.clone(), list.clone(), Type::tensor(DType::Int32, [Dim::Known(1)])];
    fields.extend(call.attrs.flag("return_counts").then_some(list));
    Ok(Type::Tuple(fields.into()))
}

/// TVM leaves the padding of the lists undefined. Here it repeats the first element, or is zero.
fn unique(call: &EvalCall) -> Result<Value> {
    let data = call.tensor(0)?;
    let order = Sorted::new(data, 0, true)?.order;
    let value = |index: &u32| Number::at(data, *index as usize);
    // The indices of each distinct value, in ascending order.
    let mut runs: Vec<&[u32]> = Vec::new();
    ensure!(runs.try_reserve_exact(data.len()).is_ok(), "out of memory for {} elements", data.len());
    runs.extend(order.as_slice().chunk_by(|a, b| value(a) == value(b)));
    if !call.attrs.flag("sorted") {
        runs.sort_unstable_by_key(|run| run[0]);
    }
    let first = |index: usize| runs.get(index).map_or(0, |run| run[0] as usize);
    let inverse = Tensor::build(DType::Int32, data.shape(), |out: &mut [i32]| {
        runs.iter().zip(0..).for_each(|(run, rank)| run.iter().for_each(|&index| out[index as usize] = rank));
    });
    let mut fields = vec![
        data.pick_with(data.shape(), first)?,
        Tensor::from_int_fn(DType::Int32, data.shape(), |index| first(index) as i128)?,
        inverse?,
        Tensor::from_ints(DType::Int32, &[1], &[runs.len() as i64])?,
    ];
    if call.attrs.flag("return_counts") {
        fields.push(Tensor::from_int_fn(DType::Int32, data.shape(), |index| {
            runs.get(index).map_or(0, |run| run.len() as i128)
        })?);
    }
    Ok(Value::Tuple(fields.into_iter().map(Value::Tensor).collect()))
}
