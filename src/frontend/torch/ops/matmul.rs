//! Matrix products.

use crate::diagnostic::Result;
use crate::frontend::decompose::matmul::{as_rows, from_rows, matmul};
use crate::frontend::torch::call::{Call, Converter, Table};
use crate::ir::{ExprId, attrs};

pub const OPS: Table = &[
    ("linear", Converter::Tensor(linear)),
    ("matmul mm bmm mv dot", Converter::Tensor(|c| product_of(c, 0))),
    ("addmm addmv baddbmm", Converter::Tensor(add_product)),
    ("outer", Converter::Tensor(outer)),
    ("einsum", Converter::Tensor(einsum)),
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
    let units = last(&c.result_shape(1)?);
    linear_at(c, x, 1, units)
}

/// A linear layer whose weight is the argument at `index`, and whose bias follows it. A stand-in gets `units` rows.
pub fn linear_at(c: &mut Call, x: ExprId, index: usize, units: i64) -> Result<ExprId> {
    let shape = [units, last(&c.shape(x)?)];
    let weight = c.weight(index, x, &shape)?;
    let units = c.shape(weight)?.first().copied().unwrap_or(units);
    let bias = c.optional_weight(index + 1, x, &[units])?;
    dense(c, x, weight, bias)
}

pub fn dense(c: &mut Call, x: ExprId, weight: ExprId, bias: Option<ExprId>) -> Result<ExprId> {
    by_rows(c, x, &|c, rows| {
        let product = c.binary("nn.dense", rows, weight)?;
        match bias {
            Some(bias) if c.shape(bias)? == [last(&c.shape(product)?)] => {
                c.binary("nn.bias_add", product, bias)
            }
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
