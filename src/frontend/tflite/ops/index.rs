//! Operators that read or write elements at indices, or choose between them.

use crate::diagnostic::{Result, ensure};
use crate::frontend::tflite::call::{Builtin, Call};
use crate::ir::{ExprId, attrs};
use crate::ops::normalize_axis;
use crate::tensor::DType;

pub const OPS: &[Builtin] = &[
    Builtin::new("GATHER", "take", gather),
    Builtin::new("EMBEDDING_LOOKUP", "take", embedding).absent_from_tvm(),
    Builtin::new("GATHER_ND", "gather_nd", |c| {
        c.differs_if(c.quantization(0).is_some(), "refuses a quantized {}");
        let args = [c.input(0)?, coordinates_first(c, 1)?];
        c.b.op(c.gives, &args)
    }),
    Builtin::new("SCATTER_ND", "scatter_nd", scatter).absent_from_tvm(),
    Builtin::new("SELECT", "where", select),
    Builtin::direct("SELECT_V2", "where").absent_from_tvm(),
    Builtin::new("WHERE", "argwhere", find_nonzero),
    Builtin::direct("MATRIX_SET_DIAG", "matrix_set_diag"),
];

fn gather(c: &mut Call) -> Result<ExprId> {
    let (x, axis, batch_dims) = (c.input(0)?, c.options.int("axis"), c.options.int("batch_dims"));
    let shape = c.b.shape(x)?;
    let axis = normalize_axis(axis, shape.len())?;
    c.differs_if(batch_dims != 0, "ignores the `batch_dims` of {}");
    let indices = match (c.stored(1)?, c.known(1)?) {
        (indices, None) => c.b.cast(indices, DType::Int32)?,
        (indices, Some(known)) => {
            let size = shape[axis];
            ensure!(
                known.ints().all(|index| (0..size).contains(&index)),
                "an index is out of range for an axis of size {size}"
            );
            indices
        }
    };
    c.b.call("take", &[x, indices], attrs![batch_dims = batch_dims, axis = axis, mode = "fast"])
}

/// A quantized table may give floats, and may have a scale for each row.
fn embedding(c: &mut Call) -> Result<ExprId> {
    let table = if c.result_dtype()?.is_float() { c.real(1)? } else { c.stored(1)? };
    let indices = c.stored(0)?;
    c.b.call("take", &[table, indices], attrs![axis = 0, mode = "fast"])
}

/// TFLite has the coordinates of a point on the last axis of the indices, and Relay on the first.
fn coordinates_first(c: &mut Call, operand: usize) -> Result<ExprId> {
    let indices = c.stored(operand)?;
    let axes: Vec<_> = (-1..c.b.rank(indices)? as i64 - 1).collect();
    c.b.call("transpose", &[indices], attrs![axes = axes])
}

fn scatter(c: &mut Call) -> Result<ExprId> {
    let ty = attrs![shape = c.ints(2)?, dtype = c.result_dtype()?];
    let zeros = c.b.call("zeros", &[], ty)?;
    let args = [zeros, coordinates_first(c, 0)?, c.input(1)?];
    c.b.call("scatter_nd", &args, attrs![mode = "add"])
}

/// A vector of conditions chooses whole rows.
fn select(c: &mut Call) -> Result<ExprId> {
    let (mut condition, then, otherwise) = (c.input(0)?, c.input(1)?, c.input(2)?);
    let rank = c.b.rank(then)?;
    if c.b.rank(condition)? == 1 && rank > 1 {
        c.differs("applies a vector of conditions in {} to the last axis instead of the first");
        condition = c.b.along(condition, 0, rank)?;
    }
    c.b.op("where", &[condition, then, otherwise])
}

fn find_nonzero(c: &mut Call) -> Result<ExprId> {
    c.differs("takes {} for SELECT, and refuses it");
    let dtype = c.result_dtype()?;
    c.apply(attrs![]).and_then(|indices| c.b.convert(indices, dtype))
}
