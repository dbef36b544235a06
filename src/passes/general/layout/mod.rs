//! Passes that prepare for inference, or change layout or precision.

mod convert;
mod inference;
mod precision;
mod scale;
#[cfg(test)]
mod tests;
mod vectors;

pub use inference::{canonicalize_ops, simplify_inference};
pub use scale::{fold_scale_axis, foldable_scales};
pub use vectors::along_axis;

use crate::passes::{Numerics, PassDef};

pub static PASSES: &[PassDef] = &[
    PassDef::new("SimplifyInference", |b, module, _| simplify_inference(b, module))
        .summary("Spells normalizations out as arithmetic, and removes dropout.")
        .numerics(Numerics::Rounds),
    PassDef::new("CanonicalizeOps", |b, module, _| canonicalize_ops(b, module))
        .summary("Turns `nn.bias_add` into a broadcast `add`, which more passes understand."),
    scale::BOTH,
    scale::FORWARD,
    scale::BACKWARD,
    convert::PASS,
    precision::PASS,
];
