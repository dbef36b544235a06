//! FastMath and DivToMul: cheaper arithmetic that rounds differently.

use crate::diagnostic::Result;
use crate::ir::{Module, OpCall};
use crate::passes::fold_constant::fold_module;
use crate::passes::{Numerics, PassDef};
use crate::rewrite::rules::{Composites, Match, Outcome, Rule, alone, apply_rules, missed};
use crate::rewrite::{Builder, RemarkKind};
use crate::tensor::Tensor;

pub const FAST_MATH: PassDef =
    PassDef::new("FastMath", |b, module, _| apply_rules(b, module, &[FAST_FORM], Composites::Enter))
        .summary("Replaces `exp`, `erf`, `tanh` and `nn.softmax` by their fast approximations.")
        .numerics(Numerics::Rounds);

pub const DIV_TO_MUL: PassDef = PassDef::new("DivToMul", |b, module, _| {
    let folded = fold_module(b, module, false)?;
    b.remarks.retain(|remark| remark.kind != RemarkKind::Missed);
    divisions_to_products(b, &folded)
})
.summary("Folds constants, then replaces each division by a float constant by a multiplication.")
.numerics(Numerics::Rounds);

const FAST_FORM: Rule = Rule {
    name: "fast form",
    applied: "Replaced this call by its fast approximation.",
    ops: &["exp", "erf", "tanh", "nn.softmax"],
    find: alone,
    apply: fast_form,
};

const RECIPROCAL: Rule = Rule {
    name: "multiply by reciprocal",
    applied: "Replaced a division by a multiplication with the reciprocal.",
    ops: &["divide"],
    find: alone,
    apply: multiply_by_reciprocal,
};

pub fn divisions_to_products(b: &mut Builder, module: &Module) -> Result<Module> {
    apply_rules(b, module, &[RECIPROCAL], Composites::Enter)
}

fn fast_form(b: &mut Builder, call: &OpCall, _: &Match) -> Result<Outcome> {
    let fast = if call.op == "nn.softmax" { "nn.fast_softmax".into() } else { format!("fast_{}", call.op) };
    b.call(&fast, &call.args, call.attrs.clone()).map(Outcome::Replace)
}

fn multiply_by_reciprocal(b: &mut Builder, call: &OpCall, _: &Match) -> Result<Outcome> {
    let Some(divisor) = b.as_constant(call.args[1]) else {
        return missed(format!(
            "This division stays: its divisor comes from {}, and is not a constant.",
            b.describe(call.args[1])
        ));
    };
    if !divisor.dtype().is_float() {
        return missed(format!("This division stays: {} has no reciprocals.", divisor.dtype()));
    }
    if divisor.floats().any(|value| value == 0.0) {
        return missed("This division stays: its divisor holds a 0.");
    }
    let reciprocal =
        Tensor::from_float_fn(divisor.dtype(), divisor.shape(), |index| 1.0 / divisor.float(index))?;
    let factor = b.derived_constant(reciprocal, &call.args[1..]);
    b.op("multiply", &[call.args[0], factor]).map(Outcome::Replace)
}
