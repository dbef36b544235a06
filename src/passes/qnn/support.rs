//! What the passes on `qnn` graphs share.

use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{ExprId, attrs, post_order_where};
use crate::passes::fold_constant;
use crate::rewrite::{Builder, Fix};
use crate::tensor::{DType, Tensor};

/// Why a rewrite cannot be made.
pub struct Refusal {
    /// A clause, to follow "because".
    pub reason: String,
    pub fix: Option<Fix>,
}

pub type Attempt<T = ExprId> = Result<T, Refusal>;

impl Refusal {
    pub fn new(reason: impl Into<String>) -> Refusal {
        Refusal { reason: reason.into(), fix: None }
    }

    pub fn with_fix(self, fix: impl Into<Option<Fix>>) -> Refusal {
        Refusal { fix: fix.into(), ..self }
    }
}

/// The builder refused a call. TVM builds it anyway, and fails when it next infers types.
impl From<Diagnostic> for Refusal {
    fn from(cause: Diagnostic) -> Refusal {
        Refusal::new(format!("the result would be ill-typed ({cause})"))
    }
}

/// A scale that is computed at run time can depend on the whole graph. Walking that for each of its uses would
/// take quadratic time, so a value that takes more nodes than this is not folded.
const MOST_FOLDED_NODES: usize = 200;

fn is_small(b: &Builder, id: ExprId) -> bool {
    let mut seen = 0;
    post_order_where(b, &[id], &mut |_| {
        seen += 1;
        seen <= MOST_FOLDED_NODES
    });
    seen <= MOST_FOLDED_NODES
}

/// Folds constants in the middle of another rewrite: without remarks, and keeping that rewrite's provenance.
pub fn fold_quietly(b: &mut Builder, id: ExprId) -> Result<ExprId> {
    if b[id].is_atom() || !is_small(b, id) {
        return Ok(id);
    }
    let (remarks, witness) = (b.remarks.len(), b.tuple(&[]));
    let folded = fold_constant::fold(b, id, false);
    b.remarks.truncate(remarks);
    if let Some(step) = b.origin(witness).step.clone() {
        b.begin(step.rule, &step.from);
    }
    folded
}

/// The fix for a computed value that should be a constant, if FoldConstant would make it one.
pub fn folding_fix(b: &mut Builder, id: ExprId) -> Option<Fix> {
    let folded = fold_quietly(b, id).ok().filter(|&folded| folded != id)?;
    b.as_constant(folded).map(|_| Fix::run_first("FoldConstant"))
}

pub fn scalar_constant<'a>(b: &'a Builder, id: ExprId) -> Option<&'a Tensor> {
    b.as_constant(id).filter(|value| value.rank() == 0)
}

pub fn int32(b: &mut Builder, value: i64) -> Result<ExprId> {
    b.int_scalar(DType::Int32, value)
}

pub fn clip(b: &mut Builder, value: ExprId, (least, greatest): (f64, f64)) -> Result<ExprId> {
    b.call("clip", &[value], attrs![a_min = least, a_max = greatest])
}

pub fn reshape(b: &mut Builder, value: ExprId, shape: &[i64]) -> Result<ExprId> {
    b.call("reshape", &[value], attrs![newshape = shape])
}
