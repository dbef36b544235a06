//! TVM compiles a float division by a scalar constant to a multiplication by its reciprocal, which can round the
//! other way. It folds constants with a true division. An evaluation learns which is meant from an attribute
//! that no program holds.

use super::OpDef;
use crate::ir::Attrs;
use crate::tensor::Tensor;

const MARK: &str = "by_reciprocal";

/// The attributes to run a call of `op` with. `constant` gives each argument that is known before the run.
pub fn compiled_attrs<'a>(
    op: &OpDef,
    attrs: &Attrs,
    constant: &dyn Fn(usize) -> Option<&'a Tensor>,
) -> Attrs {
    let is_rewritten = op.is_any(&["divide", "qnn.quantize"])
        && constant(0).is_none()
        && constant(1).is_some_and(|divisor| divisor.rank() == 0 && divisor.dtype().is_float());
    if is_rewritten { attrs.with(MARK, true) } else { attrs.clone() }
}

/// Whether a call with these attributes multiplies by the reciprocal of its second argument.
pub fn divides_by_reciprocal(attrs: &Attrs) -> bool {
    attrs.find(MARK).is_some()
}
