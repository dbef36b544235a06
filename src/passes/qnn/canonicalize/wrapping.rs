//! Where lowering a layer changes its results. Without this pass TVM subtracts the zero points in int16; the
//! lowered form takes them off the wide sums.

use crate::ir::{ExprId, OpCall};
use crate::rewrite::Builder;
use crate::rewrite::rules::known_constant;
use crate::tensor::DType;

pub fn in_layer(b: &Builder, layer: &OpCall) -> Option<String> {
    // Sums in int16 wrap alike either way.
    let sums = b.tensor_type(layer.id).ok().filter(|sums| sums.dtype != DType::Int16)?.dtype;
    let side = (0..2).find(|&side| may_leave_int16(b, layer.args[side], layer.args[2 + side]))?;
    Some(format!(
        "The `{}` of {} less its zero point can overflow int16. TVM lets that wrap without this pass, but now \
         computes it in {sums}, so the results can change.",
        layer.op.args[side], layer.op
    ))
}

fn may_leave_int16(b: &Builder, operand: ExprId, zero_point: ExprId) -> bool {
    let Ok(dtype) = b.tensor_type(operand).map(|operand| operand.dtype) else { return false };
    // A value that is not known, be it a zero point, lies in the operand's dtype.
    let range = |id: ExprId| match known_constant(b, id) {
        Some(values) => {
            values.floats().fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)))
        }
        None => dtype.finite_range(),
    };
    let ((least, greatest), (zero_least, zero_greatest)) = (range(operand), range(zero_point));
    least - zero_greatest < i16::MIN.into() || greatest - zero_least > i16::MAX.into()
}
