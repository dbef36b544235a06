//! Rules about sums, products and quotients.

use crate::diagnostic::Result;
use crate::ir::{Attrs, ExprId, OpCall};
use crate::ops::{self, Fusion};
use crate::rewrite::Builder;
use crate::rewrite::rules::{Match, Outcome, Rule, alone, known_constant, missed, produced_by};
use crate::tensor::DType;

const ZEROS: &[&str] = &["zeros", "zeros_like"];
const ONES: &[&str] = &["ones", "ones_like"];

pub const ADD_TO_ITSELF: Rule = Rule {
    name: "add to itself",
    applied: "Replaced x + x by x * 2.",
    ops: &["add"],
    find: |b, call| alone(b, call).filter(|_| call.args[0] == call.args[1]),
    apply: add_to_itself,
};

pub const DIVIDE_BY_SQRT: Rule = Rule {
    name: "divide by sqrt",
    applied: "Replaced x / sqrt(y) by x * rsqrt(y).",
    ops: &["divide"],
    find: |b, call| produced_by(b, call.args[1], &["sqrt"]),
    apply: divide_by_sqrt,
};

pub const IDENTITY: Rule = Rule {
    name: "identity",
    applied: "Dropped arithmetic with a 0 or a 1 that changes nothing.",
    ops: &["add", "subtract", "multiply", "divide"],
    find: find_neutral,
    apply: drop_neutral,
};

pub const FILLED_OPERAND: Rule = Rule {
    name: "filled operand",
    applied: "Replaced an operand that holds one value everywhere by that scalar.",
    ops: &[],
    find: find_filled,
    apply: scalar_for_filled,
};

pub const MULTIPLY_AFTER_ADD: Rule = Rule {
    name: "multiply after add",
    applied: "Replaced (x + a) * b by x * b + a * b, so that neighbouring constants can merge.",
    ops: &["multiply"],
    find: |b, call| find_two_constants(b, call, "add"),
    apply: distribute,
};

pub const TWO_CONSTANTS: Rule = Rule {
    name: "two constants",
    applied: "Merged two constant operands in a row into one.",
    ops: &["add", "multiply"],
    find: |b, call| find_two_constants(b, call, call.op.name),
    apply: merge_constants,
};

fn add_to_itself(b: &mut Builder, call: &OpCall, _: &Match) -> Result<Outcome> {
    let dtype = b.tensor_type(call.id)?.dtype;
    if dtype == DType::Bool {
        return Ok(Outcome::Skip);
    }
    let two = b.scalar(dtype, 2.0)?;
    b.op("multiply", &[call.args[0], two]).map(Outcome::Replace)
}

fn divide_by_sqrt(b: &mut Builder, call: &OpCall, found: &Match) -> Result<Outcome> {
    if !b.tensor_type(call.id)?.dtype.is_float() {
        return Ok(Outcome::Skip);
    }
    let reciprocal = b.op("rsqrt", &found.inner[0].args)?;
    b.op("multiply", &[call.args[0], reciprocal]).map(Outcome::Replace)
}

/// The two operands as they stand and then, if the operator commutes, swapped.
fn operand_orders(call: &OpCall) -> impl Iterator<Item = (ExprId, ExprId)> {
    let (left, right) = (call.args[0], call.args[1]);
    [(left, right), (right, left)].into_iter().take(if call.op.is_any(&["add", "multiply"]) { 2 } else { 1 })
}

/// The value that leaves the other operand as it is, and the operators that fill a tensor with it.
fn neutral(op: &str) -> (f64, &'static [&'static str]) {
    if matches!(op, "add" | "subtract") { (0.0, ZEROS) } else { (1.0, ONES) }
}

fn find_neutral(b: &Builder, call: &OpCall) -> Option<Match> {
    operand_orders(call).find_map(|(kept, other)| match b.as_constant(other) {
        Some(_) => Some(Match { inner: Vec::new(), operands: vec![kept, other] }),
        None => Some(Match { operands: vec![kept], ..produced_by(b, other, neutral(call.op.name).1)? }),
    })
}

fn drop_neutral(b: &mut Builder, call: &OpCall, found: &Match) -> Result<Outcome> {
    let (kept, neutral) = (found.operands[0], neutral(call.op.name).0);
    if let Some(&other) = found.operands.get(1) {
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

fn find_filled(b: &Builder, call: &OpCall) -> Option<Match> {
    if call.args.len() != 2 || call.op.fusion != Fusion::Broadcast {
        return None;
    }
    let is_filled = |fill: &OpCall| match fill.op.name {
        "full" | "full_like" => fill.args.last().is_some_and(|&value| b.as_constant(value).is_some()),
        op => ZEROS.contains(&op) || ONES.contains(&op),
    };
    (0..2).find_map(|side| {
        Some(Match {
            inner: vec![b.op_call(call.args[side]).filter(is_filled)?],
            operands: vec![call.args[1 - side]],
        })
    })
}

fn scalar_for_filled(b: &mut Builder, call: &OpCall, found: &Match) -> Result<Outcome> {
    let (fill, other) = (&found.inner[0], found.operands[0]);
    if b.ty(other)? != b.ty(call.id)? {
        return Ok(Outcome::Skip);
    }
    let dtype = b.tensor_type(fill.id)?.dtype;
    let scalar = match fill.args.last().filter(|_| fill.op.is_any(&["full", "full_like"])) {
        Some(&value) => match b.as_constant(value).filter(|constant| constant.dtype() != dtype) {
            Some(constant) => b.derived_constant(constant.cast(dtype)?, &[value]),
            None => value,
        },
        None => b.scalar(dtype, if fill.op.is_any(ONES) { 1.0 } else { 0.0 })?,
    };
    let args = if call.args[1] == other { [scalar, other] } else { [other, scalar] };
    // Some broadcasting operators, such as nn.bias_add, do not take a scalar.
    Ok(b.call(call.op, &args, call.attrs.clone()).map_or(Outcome::Skip, Outcome::Replace))
}

/// Finds `call(inner(x, first), second)`; the operands are `x` and the two constants.
fn find_two_constants(b: &Builder, call: &OpCall, inner_op: &str) -> Option<Match> {
    let split = |call: &OpCall| operand_orders(call).find(|&(_, constant)| b.as_constant(constant).is_some());
    let (inner, second) = split(call)?;
    let inner = b.call_of(inner, inner_op)?;
    let (x, first) = split(&inner)?;
    Some(Match { inner: vec![inner], operands: vec![x, first, second] })
}

/// The two constants of a match, combined by `op`. `None` if `x` is constant too, which is for FoldConstant.
fn combined_constant(b: &mut Builder, op: &str, found: &Match) -> Option<ExprId> {
    let (x, constants) = found.operands.split_first()?;
    if b.as_constant(*x).is_some() {
        return None;
    }
    let values: Option<Vec<_>> =
        constants.iter().map(|&id| Some(b.as_constant(id)?.clone().into())).collect();
    let value = ops::find(op)?.evaluate(&values?, &Attrs::default()).ok()?.value;
    Some(b.derived_constant(value.tensor().ok()?.clone(), constants))
}

fn distribute(b: &mut Builder, _: &OpCall, found: &Match) -> Result<Outcome> {
    let Some(offset) = combined_constant(b, "multiply", found) else { return Ok(Outcome::Skip) };
    let scaled = b.op("multiply", &[found.operands[0], found.operands[2]])?;
    b.op("add", &[scaled, offset]).map(Outcome::Replace)
}

fn merge_constants(b: &mut Builder, call: &OpCall, found: &Match) -> Result<Outcome> {
    let Some(constant) = combined_constant(b, call.op.name, found) else { return Ok(Outcome::Skip) };
    b.op(call.op, &[found.operands[0], constant]).map(Outcome::Replace)
}
