//! Rules about sums, products and quotients.

use crate::diagnostic::Result;
use crate::ir::{Attrs, ExprId, OpCall};
use crate::ops::{self, Fusion};
use crate::rewrite::pattern::Captures;
use crate::rewrite::rules::{Outcome, Rule, known_constant, missed};
use crate::rewrite::{Builder, Remark};
use crate::tensor::{DType, Tensor};

pub const ADD_TO_ITSELF: Rule =
    Rule::new("add to itself", "add(x, x)", add_to_itself).applied("Replaced x + x by x * 2.");

pub const DIVIDE_BY_SQRT: Rule = Rule::new("divide by sqrt", "divide(x, sqrt(y))", divide_by_sqrt)
    .applied("Replaced x / sqrt(y) by x * rsqrt(y).");

pub const IDENTITY: Rule = Rule::new(
    "identity",
    "zero = k @ const | [zeros, zeros_like](..);
     one = k | [ones, ones_like](..);
     add(x, zero) | subtract(x, zero) | multiply(x, one) | divide(x, one)",
    drop_neutral,
)
.applied("Dropped arithmetic with a 0 or a 1 that changes nothing.");

pub const FILLED_OPERAND: Rule = Rule::new("filled operand", "fill = full(value @ const) | full_like(_, value) | [zeros, zeros_like](..) | one @ [ones, ones_like](..);
     _(fill, x) | _(x, fill)", scalar_for_filled).when(|_, call| call.op.fusion == Fusion::Broadcast).applied("Replaced an operand that holds one value everywhere by that scalar.");

pub const MULTIPLY_AFTER_ADD: Rule =
    Rule::new("multiply after add", "multiply(add(x, a @ const), b @ const)", distribute)
        .applied("Replaced (x + a) * b by x * b + a * b, so that neighbouring constants can merge.");

pub const TWO_CONSTANTS: Rule = Rule::new(
    "two constants",
    "add(add(x, a @ const), b @ const) | multiply(multiply(x, a), b)",
    merge_constants,
)
.applied("Merged two constant operands in a row into one.");

fn add_to_itself(b: &mut Builder, call: &OpCall, _: &Captures) -> Result<Outcome> {
    let dtype = b.tensor_type(call.id)?.dtype;
    if dtype == DType::Bool {
        return Ok(Outcome::Skip);
    }
    let two = b.scalar(dtype, 2.0)?;
    b.op("multiply", &[call.args[0], two]).map(Outcome::Replace)
}

fn divide_by_sqrt(b: &mut Builder, call: &OpCall, found: &Captures) -> Result<Outcome> {
    if !b.tensor_type(call.id)?.dtype.is_float() {
        return Ok(Outcome::Skip);
    }
    let [x, y] = found.nodes(["x", "y"])?;
    let reciprocal = b.op("rsqrt", &[y])?;
    b.op("multiply", &[x, reciprocal]).map(Outcome::Replace)
}

fn drop_neutral(b: &mut Builder, call: &OpCall, found: &Captures) -> Result<Outcome> {
    let ([kept], neutral) = (found.nodes(["x"])?, if found.get("one").is_some() { 1.0 } else { 0.0 });
    if let Some(other) = found.get("k") {
        let Some(constant) = known_constant(b, other).filter(|value| value.floats().all(|x| x == neutral))
        else {
            return Ok(Outcome::Skip);
        };
        if constant.len() != 1 {
            return missed(format!(
                "{} with a constant full of {neutral}s stays: TVM looks only at constants of one element.",
                call.op
            ));
        }
    }
    let (before, after) = (b.ty(kept)?, b.ty(call.id)?);
    if before != after {
        return missed(format!(
            "{} with {neutral} stays, because it broadcasts {before} to {after}.",
            call.op
        ));
    }
    Ok(Outcome::Replace(kept))
}

fn scalar_for_filled(b: &mut Builder, call: &OpCall, found: &Captures) -> Result<Outcome> {
    let [fill, other] = found.nodes(["fill", "x"])?;
    if b.ty(other)? != b.ty(call.id)? {
        return Ok(Outcome::Skip);
    }
    let dtype = b.tensor_type(fill)?.dtype;
    let scalar = match found.get("value") {
        Some(value) => match b.as_constant(value).filter(|constant| constant.dtype() != dtype) {
            Some(constant) => b.derived_constant(constant.cast(dtype)?, &[value]),
            None => value,
        },
        None => b.scalar(dtype, if found.get("one").is_some() { 1.0 } else { 0.0 })?,
    };
    let args = if call.args[1] == other { [scalar, other] } else { [other, scalar] };
    // Some broadcasting operators, such as nn.bias_add, do not take a scalar.
    Ok(b.call(call.op, &args, call.attrs.clone()).map_or(Outcome::Skip, Outcome::Replace))
}

/// The constants `a` and `b` of a match, combined by `op`. `None` if `x` is constant too, which is for FoldConstant.
fn combined_constant(b: &mut Builder, call: &OpCall, op: &str, found: &Captures) -> Option<ExprId> {
    let [x, first, second] = found.nodes(["x", "a", "b"]).ok()?;
    if b.as_constant(x).is_some() {
        return None;
    }
    let operands = [b.as_constant(first)?.clone(), b.as_constant(second)?.clone()];
    let combined = ops::find(op)?.evaluate(&operands.clone().map(Into::into), &Attrs::default()).ok()?.value;
    let combined = combined.tensor().ok()?.clone();
    if leaves_float_range(op, &operands, &combined) {
        let message = format!(
            "These two constants are combined, as in TVM, although {} cannot hold what they give. That changes the results.",
            combined.dtype()
        );
        b.remark(Remark::miscompile(call.id, message));
    }
    Some(b.derived_constant(combined, &[first, second]))
}

/// Whether `result` has overflowed or vanished. Integers wrap alike in any order, so only floats matter.
fn leaves_float_range(op: &str, operands: &[Tensor], result: &Tensor) -> bool {
    let is_new = |test: fn(f64) -> bool| {
        result.floats().any(test) && !operands.iter().any(|operand| operand.floats().any(test))
    };
    result.dtype().is_float()
        && (is_new(f64::is_infinite) || op == "multiply" && is_new(|value| value == 0.0))
}

fn distribute(b: &mut Builder, call: &OpCall, found: &Captures) -> Result<Outcome> {
    let Some(offset) = combined_constant(b, call, "multiply", found) else { return Ok(Outcome::Skip) };
    let scaled = b.op("multiply", &found.nodes(["x", "b"])?)?;
    b.op("add", &[scaled, offset]).map(Outcome::Replace)
}

fn merge_constants(b: &mut Builder, call: &OpCall, found: &Captures) -> Result<Outcome> {
    let Some(constant) = combined_constant(b, call, call.op.name, found) else { return Ok(Outcome::Skip) };
    let [x] = found.nodes(["x"])?;
    b.op(call.op, &[x, constant]).map(Outcome::Replace)
}
