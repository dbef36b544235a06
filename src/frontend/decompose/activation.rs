//! Elementwise functions, with the operators that TVM's importers give them.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_PI};

use crate::diagnostic::Result;
use crate::frontend::emit::Emitter;
use crate::ir::ExprId;

pub const SELU_ALPHA: f64 = 1.673_263_242_354_377_3;
pub const SELU_SCALE: f64 = 1.050_700_987_355_480_5;

pub fn gelu(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let curve = b.with("multiply", x, FRAC_1_SQRT_2).and_then(|scaled| b.unary("erf", scaled))?;
    gate_by(b, x, curve)
}

/// GELU's approximation by `tanh`.
pub fn gelu_tanh(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    const CUBIC_FACTOR: f64 = 0.044715;
    let cube = b.binary("multiply", x, x).and_then(|square| b.binary("multiply", square, x))?;
    let sum = b.with("multiply", cube, CUBIC_FACTOR).and_then(|term| b.binary("add", x, term))?;
    let curve = b.with("multiply", sum, FRAC_2_PI.sqrt()).and_then(|scaled| b.unary("tanh", scaled))?;
    gate_by(b, x, curve)
}

/// `x` times a curve that is moved from the range -1 to 1 into 0 to 1.
fn gate_by(b: &mut Emitter, x: ExprId, curve: ExprId) -> Result<ExprId> {
    let gate = b.with("multiply", curve, 0.5).and_then(|half| b.before("add", 0.5, half))?;
    b.binary("multiply", x, gate)
}

/// `log(exp(x) + 1)`
pub fn softplus(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let sum = b.unary("exp", x).and_then(|power| b.with("add", power, 1.0))?;
    b.unary("log", sum)
}

pub fn mish(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let gate = softplus(b, x).and_then(|soft| b.unary("tanh", soft))?;
    b.binary("multiply", x, gate)
}

pub fn softsign(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let divisor = b.unary("abs", x).and_then(|size| b.before("add", 1.0, size))?;
    b.binary("divide", x, divisor)
}

pub fn elu(b: &mut Emitter, x: ExprId, alpha: f64) -> Result<ExprId> {
    let shortfall = b.unary("exp", x).and_then(|power| b.before("subtract", 1.0, power))?;
    let below = b.unary("nn.relu", shortfall).and_then(|depth| b.before("multiply", -alpha, depth))?;
    b.unary("nn.relu", x).and_then(|above| b.binary("add", below, above))
}

pub fn selu(b: &mut Emitter, x: ExprId, alpha: f64, scale: f64) -> Result<ExprId> {
    elu(b, x, alpha).and_then(|curve| b.before("multiply", scale, curve))
}

/// `relu6(x + 3) / 6`
pub fn hard_sigmoid(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let clipped = b.with("add", x, 3.0).and_then(|shifted| b.clip(shifted, 0.0, 6.0))?;
    b.with("divide", clipped, 6.0)
}

pub fn hard_swish(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    hard_sigmoid(b, x).and_then(|gate| b.binary("multiply", x, gate))
}

/// Rounds halves to even, where Relay's `round` takes them away from zero.
pub fn round_to_even(b: &mut Emitter, x: ExprId) -> Result<ExprId> {
    let nearest = b.unary("round", x)?;
    let distance = b.binary("subtract", x, nearest).and_then(|error| b.unary("abs", error))?;
    let is_half = b.with("equal", distance, 0.5)?;
    let pairs = b.with("multiply", x, 0.5).and_then(|half| b.unary("round", half))?;
    let even = b.with("multiply", pairs, 2.0)?;
    b.op("where", &[is_half, even, nearest])
}
