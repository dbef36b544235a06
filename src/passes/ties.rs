//! Warns where moving a scale into or out of a function changes how a tie is rounded. `ops::reciprocal` says why.

use crate::ir::{ExprId, IdMap, IdSet, Module, OpCall, post_order};
use crate::ops::ConstantDivisions;
use crate::rewrite::{Builder, Remark};

/// For a pass that makes functions or takes them apart, and has turned `before` into `after`.
pub fn warn_of_ties(b: &mut Builder, before: &Module, after: &Module) {
    let rounded = rounded_divisions(b, before);
    if rounded.is_empty() {
        return;
    }
    let [was, is] = [before, after].map(|module| ConstantDivisions::under(b, &module.roots()));
    let source = |&id: &ExprId| b.origin(id).step.as_ref()?.from.first().copied();
    let changed = |new: ExprId| {
        let op = b.op_call(new).filter(|call| call.op.is_any(&["divide", "qnn.quantize"]))?.op;
        let old = std::iter::successors(Some(new), source).find_map(|id| rounded.get(&id))?;
        (old.op == op && was.contains(old.id) != is.contains(new)).then_some((old, is.contains(new)))
    };
    let mut seen = IdSet::default();
    let mut changes: Vec<_> = post_order(b, &after.roots()).into_iter().filter_map(changed).collect();
    changes.retain(|(call, _)| seen.insert(call.id));
    let Some(&(first, is_constant)) = changes.first() else { return };
    let (now, then) = match is_constant {
        true => ("multiplies by the reciprocal of a constant", "divided"),
        false => ("divides by a parameter", "multiplied by the reciprocal of a constant"),
    };
    let others = match changes.len() - 1 {
        0 => String::new(),
        1 => " One more call changes likewise.".into(),
        count => format!(" {count} more calls change likewise."),
    };
    let message = format!(
        "As in TVM, this {} now {now}, where it {then}. That can round a tie the other way, and change a result \
         by one step.{others}",
        first.op
    );
    b.remark(Remark::warning(first.id, message));
}

/// The divisions whose result is rounded to a whole number, and whose divisor may have an inexact reciprocal.
fn rounded_divisions(b: &Builder, module: &Module) -> IdMap<OpCall> {
    let division = |id: ExprId| {
        let call = b.op_call(id)?;
        if call.op.is_any(&["round", "floor", "ceil", "trunc"]) {
            let unmarked = |id: &ExprId| Some(b.op_call(*id).filter(|mark| mark.op.is_identity)?.args[0]);
            return b.call_of(std::iter::successors(Some(call.args[0]), unmarked).last()?, "divide");
        }
        (call.op == "qnn.quantize").then_some(call)
    };
    let is_inexact = |call: &OpCall| {
        b.tensor_type(call.args[1]).is_ok_and(|divisor| divisor.rank() == 0 && divisor.dtype.is_float())
            && b.as_constant(call.args[1]).is_none_or(|divisor| libm::frexp(divisor.float(0)).0.abs() != 0.5)
    };
    let calls = post_order(b, &module.roots()).into_iter().filter_map(division).filter(is_inexact);
    calls.map(|call| (call.id, call)).collect()
}
