//! A float call that is being converted.

use super::affine::Affine;
use crate::ir::{Attrs, ExprId, IdMap};
use crate::ops::{self, Op};
use crate::passes::qnn::support::{Attempt, Refusal};
use crate::rewrite::Builder;

/// The integer form of a call, and the meaning of each tensor that it gives.
pub type Converted = Attempt<(ExprId, Vec<Affine>)>;

/// What a rule sees of a float call.
pub struct Site<'a> {
    pub op: Op,
    /// Integers now, where they were dequantized.
    pub args: Vec<ExprId>,
    pub attrs: Attrs,
    /// The float call.
    pub node: ExprId,
    /// Whether the call reaches the region's `qnn.quantize` through the first operands of other calls.
    pub is_upstream: bool,
    pub output: Option<Affine>,
    /// By integer node.
    pub meanings: &'a IdMap<Vec<Affine>>,
    pub miscompiles: &'a mut Vec<(ExprId, String)>,
}

impl Site<'_> {
    /// `None` for a constant in floats.
    pub fn meaning(&self, index: usize) -> Option<&[Affine]> {
        self.meanings.get(&self.args[index]).map(Vec::as_slice)
    }

    pub fn arg_name(&self, index: usize) -> &'static str {
        self.op.args[index]
    }

    pub fn quantized_op(&self) -> Attempt<Op> {
        ops::quantized_form(self.op).ok_or_else(|| Refusal::new(format!("{} has no quantized form", self.op)))
    }

    /// The meaning of a tensor operand that must have been dequantized.
    pub fn affine(&self, index: usize) -> Attempt<Affine> {
        self.meaning(index).and_then(<[_]>::first).copied().ok_or_else(|| {
            Refusal::new(format!(
                "the `{}` of {} is a float constant, not a dequantized one",
                self.arg_name(index),
                self.op
            ))
        })
    }

    /// The meaning that the region's result must have.
    pub fn output(&self) -> Attempt<Affine> {
        let missing = || Refusal::new("it needs the output scale, which only a qnn.quantize after it gives");
        self.output.ok_or_else(missing)
    }

    /// The same call on the integer operands.
    pub fn on_integers(&self, b: &mut Builder) -> Attempt {
        Ok(b.call(self.op, &self.args, self.attrs.clone())?)
    }

    pub fn note_miscompile(&mut self, note: impl Into<String>) {
        self.miscompiles.push((self.node, note.into()));
    }
}
