//! Operators that choose, element by element, between tensors.

use super::number::Number;
use super::relation::{broadcast, same_as_first, same_dtype};
use super::walk::{Walk, patched, strides};
use crate::diagnostic::{Result, bail, ensure};
use crate::ir::{Dim, TensorType, Type};
use crate::ops::{AttrDef, EvalCall, Fusion, OpDef, TypeCall};
use crate::tensor::{DType, Tensor};

pub const OPS: &[OpDef] = &[
    OpDef::new("where", &["condition", "x", "y"], where_type)
        .summary("`x` where `condition` is nonzero, else `y`; all three broadcast.")
        .fusion(Fusion::Broadcast)
        .eval(choose),
    OpDef::new("argwhere", &["condition"], argwhere_type).summary("The coordinates of the nonzero elements, one to a row.").eval(argwhere),
    OpDef::new("trilu", &["data", "k"], |call| call.ranked(1, 0).and(same_as_first(call)))
        .summary("The upper or lower triangle of each matrix, from diagonal `k` on, with zeros elsewhere.")
        .attrs("relay.attrs.TriluAttrs", &[AttrDef::flag("upper", true)])
        .attrs_need_meta()
        .fusion(Fusion::Elementwise)
        .eval(trilu),
    OpDef::new("sequence_mask", &["data", "valid_length"], sequence_mask_type)
        .summary("`data`, with `mask_value` beyond the valid length of each sequence; time runs along `axis`, 0 or 1.")
        .attrs("relay.attrs.SequenceMaskAttrs", &[AttrDef::float("mask_value", 0.0), AttrDef::int("axis", 0)])
        .fusion(Fusion::Injective)
        .eval(sequence_mask),
    OpDef::new("matrix_set_diag", &["input", "diagonal"], matrix_set_diag_type)
        .summary("`input`, with the diagonals from `k1` to `k2` of each matrix replaced.")
        .attrs(
            "relay.attrs.MatrixSetDiagAttrs",
            &[
                AttrDef::int("k1", 0),
                AttrDef::int("k2", 0),
                AttrDef::flag("super_diag_right_align", true),
                AttrDef::flag("sub_diag_right_align", false),
            ],
        )
        .fusion(Fusion::Injective)
        .eval(matrix_set_diag),
];

fn where_type(call: &TypeCall) -> Result<Type> {
    same_dtype(call, 1, 2)?;
    Ok(broadcast(&broadcast(call.tensor(1)?, call.tensor(2)?)?, call.tensor(0)?)?.into())
}

fn choose(call: &EvalCall) -> Result<Tensor> {
    let (condition, x, shape) = (call.tensor(0)?, call.tensor(1)?, call.result_shape()?);
    let y = call.tensor(2)?.broadcast_to(&shape)?;
    let (mut tests, mut sources) =
        (Walk::broadcast(condition.shape(), &shape)?, Walk::broadcast(x.shape(), &shape)?);
    let moves = (0..y.len()).map(|target| (target, sources.step()));
    patched(&y, x, &mut moves.filter(|_| Number::at(condition, tests.step()).is_nonzero()))
}

fn argwhere_type(call: &TypeCall) -> Result<Type> {
    Ok(Type::tensor(DType::Int32, [Dim::Any, Dim::Known(call.tensor(0)?.rank() as i64)]))
}

fn argwhere(call: &EvalCall) -> Result<Tensor> {
    let condition = call.tensor(0)?;
    let (shape, steps) = (condition.shape(), &strides(condition.shape()));
    let found = (0..condition.len()).filter(|&position| Number::at(condition, position).is_nonzero());
    let count = found.clone().count();
    let mut coordinates = found.flat_map(|position| {
        shape.iter().zip(steps).map(move |(size, &step)| position / step as usize % size)
    });
    Tensor::from_int_fn(DType::Int32, &[count, shape.len()], |_| {
        coordinates.next().unwrap_or_default() as i128
    })
}

/// `data`, with `value` at each position that is `masked`.
fn mask(data: &Tensor, value: f64, masked: &mut dyn FnMut(usize) -> bool) -> Result<Tensor> {
    let value = Tensor::from_floats(data.dtype(), &[], &[value])?;
    patched(
        data,
        &value,
        &mut (0..data.len()).filter(|&position| masked(position)).map(|position| (position, 0)),
    )
}

fn matrix_size(data: &Tensor) -> Result<(usize, usize)> {
    let &[.., rows, columns] = data.shape() else {
        bail!("needs a matrix, but got {}", TensorType::of(data))
    };
    Ok((rows, columns))
}

fn trilu(call: &EvalCall) -> Result<Tensor> {
    let (data, k, upper) = (call.tensor(0)?, call.tensor(1)?.int(0), call.attrs.flag("upper"));
    let (rows, columns) = matrix_size(data)?;
    mask(data, 0.0, &mut |position| {
        let diagonal = (position % columns) as i128 - (position / columns % rows) as i128;
        if upper { diagonal < k } else { diagonal > k }
    })
}

fn sequence_mask_type(call: &TypeCall) -> Result<Type> {
    let (data, axis) = (call.tensor(0)?, call.attrs.int("axis"));
    ensure!(axis == 0 || axis == 1, "`axis` must be 0 or 1, but is {axis}");
    ensure!(data.rank() >= 2, "`data` needs a time axis and a batch axis, but is {data}");
    call.expect(1, TensorType::new(call.tensor(1)?.dtype, [data.shape[1 - axis as usize]]))?;
    same_as_first(call)
}

fn sequence_mask(call: &EvalCall) -> Result<Tensor> {
    let (data, lengths, axis) = (call.tensor(0)?, call.tensor(1)?, call.attrs.int("axis") as usize);
    let (mut times, mut batches) = (Walk::along(data.shape(), axis), Walk::along(data.shape(), 1 - axis));
    mask(data, call.attrs.float("mask_value"), &mut |_| times.step() as i128 >= lengths.int(batches.step()))
}

/// The number of elements on diagonal `k`.
fn diagonal_length(rows: i64, columns: i64, k: i64) -> i64 {
    (rows + k.min(0)).min(columns - k.max(0))
}

fn matrix_set_diag_type(call: &TypeCall) -> Result<Type> {
    let (input, k1, k2) = (call.tensor(0)?, call.attrs.int("k1"), call.attrs.int("k2"));
    ensure!(k1 <= k2, "`k1` is {k1}, which is above `k2`, {k2}");
    let [batch @ .., rows, columns] = &*input.shape else {
        bail!("`input` must be a matrix, but is {input}")
    };
    let mut shape = batch.to_vec();
    shape.extend((k1 != k2).then(|| Dim::Known(k2) - k1 + 1));
    shape.push(match (rows.known(), columns.known()) {
        (Some(rows), Some(columns)) => {
            ensure!(-rows < k1 && k2 < columns, "{input} does not have the diagonals from {k1} to {k2}");
            diagonal_length(rows, columns, 0.clamp(k1, k2)).into()
        }
        _ => Dim::Any,
    });
    call.expect(1, TensorType::new(input.dtype, shape))?;
    same_as_first(call)
}

fn matrix_set_diag(call: &EvalCall) -> Result<Tensor> {
    let (input, diagonals) = (call.tensor(0)?, call.tensor(1)?);
    let (rows, columns) = matrix_size(input)?;
    let (k1, k2) = (call.attrs.int("k1"), call.attrs.int("k2"));
    let longest = diagonal_length(rows as i64, columns as i64, 0.clamp(k1, k2));
    let source = |position: usize| {
        let (matrix, row, column) = (
            (position / columns / rows) as i64,
            (position / columns % rows) as i64,
            (position % columns) as i64,
        );
        let k = Some(column - row).filter(|k| (k1..=k2).contains(k))?;
        let at_right =
            call.attrs.flag(if k >= 0 { "super_diag_right_align" } else { "sub_diag_right_align" });
        let padding = if at_right { longest - diagonal_length(rows as i64, columns as i64, k) } else { 0 };
        Some(((matrix * (k2 - k1 + 1) + k2 - k) * longest + padding + row.min(column)) as usize)
    };
    patched(
        input,
        diagonals,
        &mut (0..input.len()).filter_map(|position| Some((position, source(position)?))),
    )
}
