//! Random numbers. Each node has a fixed key, so every run of a model gives the same numbers, as in TVM.

use crate::diagnostic::Result;
use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::ops::tensor::random_key;
use crate::tensor::DType;

pub const OPS: &[Converter] = &[
    one("RandomUniform", |n| uniform(n, stated(n)?)),
    one("RandomUniformLike", |n| uniform(n, like_input(n)?)),
    one("RandomNormal", |n| normal(n, stated(n)?)),
    one("RandomNormalLike", |n| normal(n, like_input(n)?)),
    one("Bernoulli", |n| {
        let ((shape, dtype), chances) = (like_input(n)?, n.input(0));
        Ok(draw(n, "random.uniform", [0.0, 1.0], (shape, chances.dtype()))?.with("less", chances).cast(dtype))
    }),
    one("Multinomial", |n| {
        n.differs("it takes the input of {op} for probabilities, where ONNX gives their logarithms");
        let attrs = attrs![num_samples = n.int("sample_size").unwrap_or(1)];
        let drawn = key(n)?.call("random.multinomial", &[n.input(0).apply("nn.softmax")], attrs);
        Ok(drawn.field(1).cast(n.dtype_or("dtype", DType::Int32)?))
    }),
];

type ResultType = (Vec<i64>, DType);

fn stated(n: &Node) -> Result<ResultType> {
    Ok((n.required("shape", Node::ints)?, n.dtype_or("dtype", DType::Float32)?))
}

fn like_input(n: &Node) -> Result<ResultType> {
    Ok((n.input(0).shape()?, n.dtype_or("dtype", n.input(0).dtype())?))
}

/// TVM draws a seed for a node that has none. We number them, so that a model always imports alike.
fn key<'a>(n: &Node<'a>) -> Output<'a> {
    let seed =
        n.float("seed").map_or_else(|| n.emit(|b| Ok(b.node_count() as u64)), |seed| Ok(seed as u64))?;
    Ok(n.constant(random_key(seed)))
}

fn draw<'a>(n: &Node<'a>, op: &str, parameters: [f64; 2], (shape, dtype): ResultType) -> Output<'a> {
    let drawn = if dtype == DType::Float64 { dtype } else { DType::Float32 };
    let parameters: [Term; 2] = parameters.map(|value| n.number(drawn, value));
    Ok(key(n)?.call(op, &parameters, attrs![out_shape = shape, out_dtype = drawn]).field(1).convert(dtype))
}

fn uniform<'a>(n: &Node<'a>, result: ResultType) -> Output<'a> {
    draw(n, "random.uniform", [n.float_or("low", 0.0), n.float_or("high", 1.0)], result)
}

fn normal<'a>(n: &Node<'a>, result: ResultType) -> Output<'a> {
    draw(n, "random.normal", [n.float_or("mean", 0.0), n.float_or("scale", 1.0)], result)
}
