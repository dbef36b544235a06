//! Constants, and tensors that are made from a shape or a few numbers.

use crate::diagnostic::{bail, ensure};
use crate::frontend::onnx::file::{AttributeValue, read_sparse, read_tensor};
use crate::frontend::onnx::node::{Converter, Node, Output, one};
use crate::frontend::onnx::term::Term;
use crate::ir::attrs;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Converter] = &[
    one("Constant", constant),
    one("ConstantOfShape", filled),
    one("Range", |n| {
        let [start, limit] = n.inputs().map(Term::scalar);
        let step = n.optional(2).map_or_else(|| start.like(1.0), Term::scalar);
        Ok(start.call("arange", &[limit, step], attrs![dtype = start.dtype()]))
    }),
    one("EyeLike", eye),
    one("OneHot", one_hot),
    one("Trilu", |n| {
        let diagonal = n.optional(1).map_or_else(|| n.number(DType::Int32, 0.0), Term::scalar);
        Ok(n.input(0).call("trilu", &[diagonal], attrs![upper = n.flag("upper", true)]))
    }),
];

fn stated<'a>(n: &Node<'a>, value: AttributeValue) -> Output<'a> {
    Ok(match value {
        AttributeValue::Tensor(tensor) => n.constant(read_tensor(tensor, n.files())),
        AttributeValue::Sparse(sparse) => n.constant(read_sparse(sparse, n.files())),
        AttributeValue::Int(value) => n.index(value),
        AttributeValue::Ints(values) => n.vector(values),
        AttributeValue::Float(value) => n.number(DType::Float32, value.into()),
        AttributeValue::Floats(values) => {
            n.constant(Tensor::from_float_fn(DType::Float32, &[values.len()], |index| values[index].into()))
        }
        _ => bail!("only numbers are supported"),
    })
}

fn constant<'a>(n: &Node<'a>) -> Output<'a> {
    const OTHER_FORMS: [&str; 7] = [
        "value_int",
        "value_ints",
        "value_float",
        "value_floats",
        "sparse_value",
        "value_string",
        "value_strings",
    ];
    if let Some(value) = OTHER_FORMS.iter().find_map(|name| n.attribute(name)) {
        n.differs("it refuses a {op} without the attribute `value`");
        return stated(n, value);
    }
    stated(n, n.required("value", Node::attribute)?)
}

fn filled<'a>(n: &Node<'a>) -> Output<'a> {
    let value = stated(n, n.attribute("value").unwrap_or(AttributeValue::Float(0.0)))?.scalar();
    Ok(value.call("dyn.full", &[n.input(0)], attrs![dtype = value.dtype()]))
}

fn eye<'a>(n: &Node<'a>) -> Output<'a> {
    let x = n.input(0);
    ensure!(x.rank() == 2, "the input must be a matrix, but is {}", x.ty());
    let [rows, columns] = [0, 1].map(|axis| {
        n.index(0).call("arange", &[x.sizes(axis..=axis).scalar(), n.index(1)], attrs![dtype = DType::Int64])
    });
    let on_diagonal = (rows.expand(1) + n.index(n.int("k").unwrap_or(0))).with("equal", columns);
    Ok(on_diagonal.cast(n.dtype_or("dtype", x.dtype())?))
}

fn one_hot<'a>(n: &Node<'a>) -> Output<'a> {
    let [indices, depth, values] = n.inputs();
    let indices = if indices.dtype().is_signed_int() { indices } else { indices.cast(DType::Int64) };
    let depth = depth.scalar().convert(DType::Int64);
    let indices = indices.with("less", 0.0).choose(indices + depth.convert(indices.dtype()), indices);
    let [off, on] = [0, 1].map(|index| values.with("take", n.index(index)));
    let axis = crate::ops::normalize_axis(n.axis(-1), indices.rank() + 1)?;
    Ok(indices.call("dyn.one_hot", &[on, off, depth], attrs![axis = axis, dtype = values.dtype()]))
}
