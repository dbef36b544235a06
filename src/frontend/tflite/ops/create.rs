//! Operators that make a tensor from a shape and a few numbers.

use crate::diagnostic::{Result, error};
use crate::frontend::emit::tensor_type;
use crate::frontend::tflite::call::{Builtin, Call};
use crate::ir::{ExprId, attrs};
use crate::ops::tensor::broadcast;
use crate::tensor::{DType, Tensor};

pub const OPS: &[Builtin] = &[
    Builtin::new("SHAPE", "", shape),
    Builtin::new("RANK", "", |c| {
        let rank = c.stored(0).and_then(|x| c.b.rank(x))?;
        c.b.int_scalar(DType::Int32, rank as i64)
    })
    .absent_from_tvm(),
    Builtin::new("BROADCAST_ARGS", "", |c| {
        let both = broadcast(&tensor_type(DType::Bool, &c.ints(0)?), &tensor_type(DType::Bool, &c.ints(1)?))?;
        vector(c, &both.known_shape().unwrap_or_default())
    })
    .absent_from_tvm(),
    // A sparse constant is expanded when it is read.
    Builtin::new("DENSIFY", "", |c| c.stored(0)),
    Builtin::direct("ZEROS_LIKE", "zeros_like"),
    Builtin::new("FILL", "full", |c| {
        let (shape, value) = (c.ints(0)?, given_scalar(c, 1)?);
        c.b.call(c.gives, &[value], attrs![shape = shape])
    }),
    Builtin::new("RANGE", "arange", |c| {
        let (args, dtype) = ([c.scalar(0)?, c.scalar(1)?, c.scalar(2)?], c.result_dtype()?);
        c.b.call(c.gives, &args, attrs![dtype = dtype])
    }),
    Builtin::new("ONE_HOT", "one_hot", |c| {
        let attrs = attrs![depth = c.int(1)?, axis = c.options.int("axis"), dtype = c.result_dtype()?];
        let args = [c.input(0)?, given_scalar(c, 2)?, given_scalar(c, 3)?];
        c.b.call(c.gives, &args, attrs)
    }),
    Builtin::new("SPARSE_TO_DENSE", "sparse_to_dense", |c| {
        let (args, shape) = ([c.input(0)?, c.input(2)?, c.scalar(3)?], c.ints(1)?);
        c.b.call(c.gives, &args, attrs![output_shape = shape])
    }),
    Builtin::new("MATRIX_DIAG", "zeros matrix_set_diag", diagonal_matrix),
];

fn vector(c: &mut Call, values: &[i64]) -> Result<ExprId> {
    let values = Tensor::from_ints(c.result_dtype()?, &[values.len()], values)?;
    Ok(c.b.constant(values))
}

fn shape(c: &mut Call) -> Result<ExprId> {
    let (x, dtype) = (c.stored(0)?, c.result_dtype()?);
    match c.b.tensor_type(x)?.known_shape() {
        Some(shape) => vector(c, &shape),
        None => c.b.call("shape_of", &[x], attrs![dtype = dtype]),
    }
}

/// A value that TVM can only take from an input or from another node.
fn given_scalar(c: &mut Call, operand: usize) -> Result<ExprId> {
    c.differs_if(c.declared(operand)?.is_constant(), "refuses {} whose values are constants");
    c.scalar(operand)
}

fn diagonal_matrix(c: &mut Call) -> Result<ExprId> {
    let (diagonal, mut shape, dtype) = (c.input(0)?, c.shape(0)?, c.result_dtype()?);
    shape.push(*shape.last().ok_or_else(|| error!("its operand cannot be a scalar"))?);
    let zeros = c.b.call("zeros", &[], attrs![shape = shape, dtype = dtype])?;
    c.b.op("matrix_set_diag", &[zeros, diagonal])
}
