//! Functions that Relay lacks, in forms that keep their precision where the result is near zero.
//! The branch that a `where` drops stays finite, so that no NaN is reported there.

use std::f64::consts::FRAC_2_SQRT_PI;

use crate::diagnostic::Result;
use crate::frontend::emit::Emitter;
use crate::ir::ExprId;
use crate::tensor::DType;

/// `log(1 + x)`, which for a small `x` is taken as `2 * atanh(x / (x + 2))`.
pub fn log1p(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let is_small = b.unary("abs", x).and_then(|size| b.with("less", size, 0.5))?;
    let small = b.clip(x, -0.5, 0.5)?;
    let ratio = b.with("add", small, 2.0).and_then(|sum| b.binary("divide", small, sum))?;
    let near = b.unary("atanh", ratio).and_then(|half| b.with("multiply", half, 2.0))?;
    let far = b.with("add", x, 1.0).and_then(|sum| b.unary("log", sum))?;
    b.op("where", &[is_small, near, far])
}

/// `exp(x) - 1`, as `tanh(x / 2) * (exp(x) + 1)`.
pub fn expm1(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let ratio = b.with("multiply", x, 0.5).and_then(|half| b.unary("tanh", half))?;
    let sum = b.unary("exp", x).and_then(|power| b.with("add", power, 1.0))?;
    b.binary("multiply", ratio, sum)
}

/// `1 - erf(x)` in float64, and Laplace's continued fraction where even that has too few digits left.
pub fn erfc(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    const TAIL: f64 = 3.5;
    const TERMS: u8 = 12;
    let (dtype, x) = (b.dtype(x)?, b.convert(x, DType::Float64)?);
    let body = b.unary("erf", x).and_then(|erf| b.before("subtract", 1.0, erf))?;
    let (is_tail, x) = (b.with("greater", x, TAIL)?, b.with("maximum", x, TAIL)?);
    let fraction = (1..=TERMS).rev().try_fold(x, |rest, term| {
        b.before("divide", f64::from(term) / 2.0, rest).and_then(|part| b.binary("add", x, part))
    })?;
    let exponent = b.unary("negative", x).and_then(|negated| b.binary("multiply", negated, x))?;
    let density =
        b.unary("exp", exponent).and_then(|power| b.with("multiply", power, FRAC_2_SQRT_PI / 2.0))?;
    let args = [is_tail, b.binary("divide", density, fraction)?, body];
    b.op("where", &args).and_then(|result| b.convert(result, dtype))
}

/// `log(1 + exp(x))`
pub fn softplus(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    b.unary("exp", x).and_then(|power| log1p(b, power))
}

/// `min(x, 0) - log(1 + exp(-|x|))`, whose power cannot overflow.
pub fn log_sigmoid(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let depth = b.unary("abs", x).and_then(|size| b.unary("negative", size))?;
    let terms = [b.with("minimum", x, 0.0)?, softplus(b, depth)?];
    b.op("subtract", &terms)
}
