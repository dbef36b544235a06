//! SimplifyExpr: local algebraic rewrites.

mod arithmetic;
mod binomial;
mod casts;
mod concretize;
mod movement;

use super::patterns::{PatternRule, apply_patterns};
use crate::passes::{Numerics, PassDef};

pub const PASS: PassDef = PassDef::new("SimplifyExpr", |b, module, _| apply_patterns(b, module, RULES))
    .summary(
        "Merges neighbouring reshapes, transposes, casts and constants, and drops calls that do nothing.",
    )
    .numerics(Numerics::Rounds);

/// In TVM's order.
const RULES: &[PatternRule] = &[
    concretize::SHAPE_LIKE,
    concretize::CAST_LIKE,
    arithmetic::ADD_TO_ITSELF,
    arithmetic::DIVIDE_BY_SQRT,
    arithmetic::IDENTITY,
    movement::TWO_RESHAPES,
    movement::TWO_TRANSPOSES,
    movement::IDLE_TRANSPOSE,
    casts::SAME_DTYPE,
    casts::TWO_CASTS,
    arithmetic::FILLED_OPERAND,
    arithmetic::MULTIPLY_AFTER_ADD,
    arithmetic::TWO_CONSTANTS,
    casts::ORDER_OF_DEQUANTIZED,
    casts::CASTS_AFTER_CLIP,
    casts::IDLE_CLIP,
    binomial::FACTOR,
];
