//! Matrix products.

use super::Table;
use crate::diagnostic::{Result, ensure};
use crate::frontend::decompose::matmul::{as_rows, from_rows, matmul, swap_last_axes};
use crate::frontend::torch::call::{Call, Converter};
use crate::ir::{ExprId, attrs};
use crate::tensor::DType;

pub const OPS: Table = &[
    ("linear", Converter::Tensor(linear)),
    ("matmul mm bmm mv dot", Converter::Tensor(|c| product_of(c, 0))),
    ("addmm addmv baddbmm", Converter::Tensor(add_product)),
    ("outer", Converter::Tensor(outer)),
    ("einsum", Converter::Tensor(einsum)),
    ("scaled_dot_product_attention", Converter::Tensor(attention)),
];

/// Applies `layer` to `x` as a matrix of rows, and gives the result the leading axes of `x`.
pub fn by_rows(
    c: &mut Call,
    x: ExprId,
    layer: &dyn Fn(&mut Call, ExprId) -> Result<ExprId>,
) -> Result<ExprId> {
    let rows = as_rows(c, x).and_then(|rows| layer(c, rows))?;
    from_rows(c, rows, x)
}

fn last(shape: &[i64]) -> i64 {
    shape.last().copied().unwrap_or(1)
}

fn linear(c: &mut Call) -> Result<ExprId> {
    let x = c.tensor(0)?;
    let shape = [last(&c.result_shape(1)?), last(&c.shape(x)?)];
    let weight = c.weight(1, x, &shape)?;
    by_rows(c, x, &|c, rows| {
        let product = c.binary("nn.dense", rows, weight)?;
        let units = last(&c.shape(product)?);
        match c.optional_weight(2, x, &[units])? {
            Some(bias) if c.shape(bias)? == [units] => c.binary("nn.bias_add", product, bias),
            Some(bias) => c.binary("add", product, bias),
            None => Ok(product),
        }
    })
}

/// The product of the arguments at `first` and after it.
fn product_of(c: &mut Call, first: usize) -> Result<ExprId> {
    let a = c.tensor(first)?;
    let shape = [last(&c.shape(a)?), last(&c.result_shape(first + 1)?)];
    let b = c.weight(first + 1, a, &shape)?;
    matmul(c, a, b)
}

/// `beta * input + alpha * (a @ b)`
fn add_product(c: &mut Call) -> Result<ExprId> {
    let (beta, alpha) = (c.float_or(3, 1.0)?, c.float_or(4, 1.0)?);
    let product = product_of(c, 1).and_then(|product| c.with("multiply", product, alpha))?;
    if beta == 0.0 {
        return Ok(product);
    }
    let units = last(&c.shape(product)?);
    let input = c.weight(0, product, &[units]).and_then(|input| c.with("multiply", input, beta))?;
    c.binary("add", product, input)
}

fn outer(c: &mut Call) -> Result<ExprId> {
    let (a, b) = (c.tensor(0)?, c.tensor(1)?);
    c.along(a, 0, 2).and_then(|column| c.binary("multiply", column, b))
}

fn einsum(c: &mut Call) -> Result<ExprId> {
    let equation = c.text(0).unwrap_or_default().replace(char::is_whitespace, "");
    let operands = c.list(1)?.iter().map(|operand| c.expr(operand)).collect::<Result<Vec<_>>>()?;
    let operands = c.tuple(&operands);
    c.call("einsum", &[operands], attrs![equation = equation])
}

fn attention(c: &mut Call) -> Result<ExprId> {
    let (query, key, value) = (c.tensor(0)?, c.tensor(1)?, c.tensor(2)?);
    ensure!(!c.flag(7)?, "`enable_gqa` is not supported");
    let depth = last(&c.shape(query)?) as f64;
    let scale = c.float_or(6, 1.0 / depth.sqrt())?;
    let scores = swap_last_axes(c, key).and_then(|key| matmul(c, query, key))?;
    let mut scores = c.with("multiply", scores, scale)?;
    let mut mask = c.has(3).then(|| c.tensor(3)).transpose()?;
    if c.flag(5)? {
        let shape = c.shape(scores)?;
        let all = c.call(
            "ones",
            &[],
            attrs![shape = &shape[shape.len().saturating_sub(2)..], dtype = DType::Bool],
        )?;
        let diagonal = c.int_scalar(DType::Int32, 0)?;
        mask = Some(c.call("trilu", &[all, diagonal], attrs![upper = false])?);
    }
    if let Some(mask) = mask {
        let hidden = c.like(scores, f64::NEG_INFINITY)?;
        scores = if c.dtype(mask)? == DType::Bool {
            c.op("where", &[mask, scores, hidden])
        } else {
            c.binary("add", scores, mask)
        }?;
    }
    c.unary("nn.softmax", scores).and_then(|weights| matmul(c, weights, value))
}
