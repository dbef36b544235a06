//! Matrix products, and other sums of products.

use crate::diagnostic::ensure;
use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::ops::shape::{as_matrix, common_sizes};
use crate::frontend::onnx::term::Term;
use crate::ir::{Dim, attrs};
use crate::tensor::{DType, Tensor};

pub const OPS: &[Converter] = &[
    one("MatMul", |n| matmul(n.input(0), n.input(1), n.input(0).dtype())),
    one("Gemm", gemm).ignoring(&["broadcast"]),
    one("FC", |n| {
        let [x, weight] = n.inputs();
        let rows = |x: Term<'_>, name| x.axis(n.int(name).unwrap_or(1));
        let product =
            as_matrix(x, rows(x, "axis")?).with("nn.dense", as_matrix(weight, rows(weight, "axis_w")?));
        Ok(n.optional(2).map_or(product, |bias| product + bias))
    }),
    one("Einsum", |n| {
        let equation = n.required("equation", Node::text)?.replace(' ', "");
        Ok(n.tuple(&n.inputs_from(0)).set("einsum", attrs![equation = equation]))
    }),
    one("DFT", fourier),
];

pub const MICROSOFT: &[Converter] = &[one("MatMulInteger16", |n| {
    let [a, b] = n.inputs();
    let dtype = if [a.dtype(), b.dtype()] == [DType::UInt16; 2] { DType::UInt32 } else { DType::Int32 };
    if a.dtype() == b.dtype() { matmul(a, b, dtype) } else { matmul(a.cast(dtype), b.cast(dtype), dtype) }
})];

pub const ML: &[Converter] = &[one("LinearRegressor", regress)];

pub fn matmul<'a>(a: Term<'a>, b: Term<'a>, dtype: DType) -> Output<'a> {
    let attrs = attrs![out_dtype = dtype];
    if a.rank().min(b.rank()) == 1 && a.rank().max(b.rank()) <= 2 {
        return as_matrices(a, b, &|a, b| Ok(a.call("nn.matmul", &[b], attrs.clone())));
    }
    matmul_by(a, b, &|a, b| match a.rank() {
        2 => a.call("nn.dense", &[b], attrs.clone()),
        _ => a.call("nn.batch_matmul", &[b], attrs.with("transpose_b", true)),
    })
}

/// A vector is a row on the left and a column on the right, and the result lacks that axis.
fn as_matrices<'a>(
    a: Term<'a>,
    b: Term<'a>,
    multiply: &dyn Fn(Term<'a>, Term<'a>) -> Output<'a>,
) -> Output<'a> {
    ensure!(a.rank() > 0 && b.rank() > 0, "its operands cannot be scalars");
    let (is_row, is_column) = (a.rank() == 1, b.rank() == 1);
    let product = multiply(if is_row { a.expand(0) } else { a }, if is_column { b.expand(1) } else { b })?;
    let added: Vec<i64> =
        [(is_row, -2), (is_column, -1)].iter().filter(|side| side.0).map(|side| side.1).collect();
    Ok(if added.is_empty() { product } else { product.set("squeeze", attrs![axis = added]) })
}

/// NumPy's `matmul`. `multiply` gets two matrices or two batches of them, and sums over the last axis of both.
///
/// Unlike `decompose::matmul`, this keeps each reshape that TVM gives, and takes sizes that only a run tells.
pub fn matmul_by<'a>(
    a: Term<'a>,
    b: Term<'a>,
    multiply: &dyn Fn(Term<'a>, Term<'a>) -> Term<'a>,
) -> Output<'a> {
    let terms = a.terms;
    let joined = |parts: &[Term<'a>]| terms.concatenate(parts, 0);
    let flattened = |x: Term<'a>, rank: usize| match x.rank() - rank {
        0 => x,
        merged => x.reshape_to(joined(&[terms.vector(&[-1]), x.sizes(merged + 1..)])),
    };
    as_matrices(a, b, &|a, b| {
        let (a_batch, b_batch) = (a.rank().saturating_sub(2), b.rank().saturating_sub(2));
        terms.check()?;
        let batch = common_sizes(a.sizes(..a_batch), b.sizes(..b_batch))?;
        let product = if b_batch == 0 {
            multiply(flattened(a, 2), b.transpose(&[1, 0]))
        } else {
            let stacked = |x: Term<'a>, own_batch: usize| {
                let spread = x.with("dyn.broadcast_to", joined(&[batch, x.sizes(own_batch..)]));
                let fits = spread.ty() == x.ty() && !x.ty().shape.contains(&Dim::Any);
                let spread = if fits { x } else { spread };
                terms.check().map(|()| flattened(spread, 3))
            };
            multiply(stacked(a, a_batch)?, stacked(b, b_batch)?.transpose(&[0, 2, 1]))
        };
        let shape = joined(&[batch, a.sizes(a_batch..=a_batch), b.sizes(b_batch + 1..)]);
        Ok(if a_batch + b_batch == 0 { product } else { product.reshape_to(shape) })
    })
}

/// The operands of a Gemm as `nn.dense` takes them.
pub fn gemm_operands<'a>(n: &Node<'a>, a: Term<'a>, b: Term<'a>) -> [Term<'a>; 2] {
    let a = if n.flag("transA", false) { a.transpose(&[1, 0]) } else { a };
    [a, if n.flag("transB", false) { b } else { b.transpose(&[1, 0]) }]
}

fn gemm<'a>(n: &Node<'a>) -> Output<'a> {
    let [a, b] = gemm_operands(n, n.input(0), n.input(1));
    let a = if a.rank() == 2 { a } else { a.apply("nn.batch_flatten") };
    let (alpha, beta) = (n.float_or("alpha", 1.0), n.float_or("beta", 1.0));
    let a = if alpha == 1.0 { a } else { a * alpha };
    let product = a.call("nn.dense", &[b], attrs![units = b.dim(0)?.known()]);
    Ok(n.optional(2).map_or(product, |c| product + if beta == 1.0 { c } else { beta * c }))
}

fn regress<'a>(n: &Node<'a>) -> Output<'a> {
    n.choice("post_transform", &["NONE"]);
    let vector = |values: Vec<f64>| n.constant(Tensor::from_floats(DType::Float32, &[values.len()], &values));
    let targets = n.int("targets").unwrap_or(1);
    let weights = vector(n.required("coefficients", Node::floats)?).reshape(&[targets, -1]);
    let (mut x, features) = (n.input(0).convert(DType::Float32), weights.known_size(1)?);
    if x.dim(-1)?.known().is_some_and(|size| size > features) {
        x = x.slice(x.axis(-1)?, 0, features);
    }
    let product = x.with("nn.dense", weights);
    Ok(match n.floats("intercepts").map(vector) {
        Some(bias) if targets == 1 => product.call("nn.bias_add", &[bias], attrs![axis = -1]),
        Some(bias) => product + bias,
        None => product,
    })
}

/// The last axis holds the real part, and perhaps the imaginary one.
fn fourier<'a>(n: &Node<'a>) -> Output<'a> {
    let mut x = n.input(0);
    n.differs_if(n.opset >= 20, "it does not know that the axis of {op} is an input since opset 20");
    let axis = x.axis(n.known_int(2)?.unwrap_or_else(|| n.axis(if n.opset < 20 { 1 } else { -2 })))?;
    let (last, size) = (x.rank().saturating_sub(2), x.known_size(axis as i64)?);
    let (is_inverse, is_one_sided) = (n.flag("inverse", false), n.flag("onesided", false));
    ensure!(
        axis + 1 < x.rank(),
        "the last axis holds the parts of complex numbers, so it cannot be transformed"
    );
    ensure!(!(is_inverse && is_one_sided), "a one-sided inverse is not supported");
    let length = n.known_int(1)?.unwrap_or(size);
    if length != size {
        let mut widths = vec![[0, 0]; x.rank()];
        widths[axis][1] = length.saturating_sub(size);
        x = x.call("nn.pad", &[x.like(0.0)], attrs![pad_width = widths]);
    }
    let parts = if x.known_size(-1)? == 1 { [x, x.apply("zeros_like")] } else { x.split(-1) };
    let [real, imaginary] = parts.map(|part| part.squeeze(-1).move_axis(axis, last));
    let spectrum = real.call("dft", &[imaginary], attrs![inverse = is_inverse]).fields()?;
    let parts: Vec<_> = spectrum.iter().map(|part| part.move_axis(last, axis).expand(-1)).collect();
    let whole = n.concatenate(&parts, -1);
    Ok(if is_one_sided { whole.slice(axis, 0, length / 2 + 1) } else { whole })
}
