//! NumPy's `matmul`, for operands of any rank, from Relay's products of rank 2 and 3.

use crate::diagnostic::{Result, bail};
use crate::frontend::emit::{Emitter, tensor_type};
use crate::ir::{ExprId, attrs};
use crate::ops::tensor::broadcast;
use crate::tensor::DType;

/// The operands of one product. In both, the last axis is the one that is summed over.
#[derive(Clone, Copy)]
pub enum Product {
    /// As `nn.dense` takes them.
    Matrices([ExprId; 2]),
    /// As `nn.batch_matmul` takes them with `transpose_b`.
    Batches([ExprId; 2]),
}

pub fn matmul(b: &mut Emitter, left: ExprId, right: ExprId) -> Result<ExprId> {
    matmul_by(b, left, right, &|b, product| match product {
        Product::Matrices(args) => b.op("nn.dense", &args),
        Product::Batches(args) => b.call("nn.batch_matmul", &args, attrs![transpose_b = true]),
    })
}

/// `matmul` with the caller's own product, such as a quantized one.
pub fn matmul_by(
    b: &mut Emitter,
    left: ExprId,
    right: ExprId,
    multiply: &dyn Fn(&mut Emitter, Product) -> Result<ExprId>,
) -> Result<ExprId> {
    let dense = |b: &mut Emitter, weight| {
        let rows = as_rows(b, left)?;
        multiply(b, Product::Matrices([rows, weight]))
    };
    match (&b.shape(left)?[..], &b.shape(right)?[..]) {
        ([], _) | (_, []) => bail!("its operands cannot be scalars"),
        ([leading @ .., _], &[depth]) => {
            let product = b.reshape(right, &[1, depth]).and_then(|weight| dense(b, weight))?;
            b.reshape(product, leading)
        }
        (_, [_, _]) => {
            let product = swap_last_axes(b, right).and_then(|weight| dense(b, weight))?;
            from_rows(b, product, left)
        }
        (&[depth], [batch @ .., _, columns]) => {
            let product = b.reshape(left, &[1, depth]).and_then(|row| matmul_by(b, row, right, multiply))?;
            b.reshape(product, &[batch, &[*columns]].concat())
        }
        (&[ref left_batch @ .., rows, depth], &[ref right_batch @ .., right_depth, columns]) => {
            let batch =
                broadcast(&tensor_type(DType::Bool, left_batch), &tensor_type(DType::Bool, right_batch))?;
            let count = batch.concrete_shape()?.iter().product::<usize>() as i64;
            let batch = batch.known_shape().unwrap_or_default();
            let right = swap_last_axes(b, right)?;
            let mut stacked = |x, height, width| {
                let spread = b.broadcast(x, &[&batch[..], &[height, width]].concat())?;
                b.reshape(spread, &[count, height, width])
            };
            let args = [stacked(left, rows, depth)?, stacked(right, columns, right_depth)?];
            let product = multiply(b, Product::Batches(args))?;
            b.reshape(product, &[&batch[..], &[rows, columns]].concat())
        }
    }
}

/// `x` as a matrix whose rows run along its last axis.
pub fn as_rows(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let shape = b.shape(x)?;
    let Some((&width, leading)) = shape.split_last() else { bail!("its operand is a scalar") };
    b.reshape(x, &[leading.iter().product(), width])
}

/// Gives what was computed from `as_rows(x)` the leading axes of `x`.
pub fn from_rows(b: &mut Emitter, rows: ExprId, x: ExprId) -> Result<ExprId> {
    let mut shape = b.shape(x)?;
    shape.pop();
    shape.extend(b.shape(rows)?.last());
    b.reshape(rows, &shape)
}

/// Undoes a `transpose` that did the same: exporters write a linear layer as `x @ transpose(weight)`.
pub fn swap_last_axes(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let mut axes: Vec<_> = (0..b.rank(x)?).collect();
    let [.., rows, columns] = &mut axes[..] else { bail!("its operand has too few axes") };
    std::mem::swap(rows, columns);
    match b.call_of(x, "transpose").filter(|call| call.attrs.get("axes") == &axes.as_slice().into()) {
        Some(transpose) => Ok(transpose.args[0]),
        None => b.permute(x, &axes),
    }
}
