//! DivToMul: turns a division by a constant into a multiplication, which has an integer form.

use crate::diagnostic::Result;
use crate::ir::ExprId;
use crate::rewrite::{Builder, Outcome, Rule, Site, apply_rules};
use crate::tensor::Tensor;

const RULE: Rule = Rule {
    name: "div_to_mul",
    applied: "Replaced the division by a constant with a multiplication by its reciprocal.",
    ops: &["divide"],
    apply: invert,
};

pub fn rewrite(b: &mut Builder, function: ExprId) -> Result<ExprId> {
    apply_rules(b, function, &[RULE], true)
}

fn invert(b: &mut Builder, site: &Site) -> Result<Outcome> {
    let (dividend, divisor) = (site.call.args[0], site.call.args[1]);
    let Some(value) = b.as_constant(divisor).filter(|value| value.dtype().is_float()) else {
        return Ok(Outcome::Skip);
    };
    if value.floats().any(|element| element == 0.0) {
        return Ok(Outcome::Missed("The division stays, because its divisor holds a zero.".into(), None));
    }
    let reciprocal = Tensor::from_float_fn(value.dtype(), value.shape(), |index| value.float(index).recip())?;
    let reciprocal = b.derived_constant(reciprocal, &[divisor]);
    Ok(Outcome::Replace(b.op("multiply", &[dividend, reciprocal])?))
}
