//! What the passes on `qnn` graphs share.

use crate::diagnostic::{Diagnostic, Result};
use crate::ir::{Expr, ExprId, attrs, post_order};
use crate::passes::general::fold_constant;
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

/// Folds constants, without the remarks that FoldConstant would make.
pub fn fold_quietly(b: &mut Builder, id: ExprId) -> Result<ExprId> {
    if b[id].is_atom() {
        return Ok(id);
    }
    let remarks = b.remarks.len();
    let folded = fold_constant::fold(b, id, false);
    b.remarks.truncate(remarks);
    folded
}

/// The fix for a value that should be a constant, if FoldConstant would make it one.
pub fn folding_fix(b: &mut Builder, id: ExprId) -> Option<Fix> {
    let is_constant =
        |id| matches!(b[id], Expr::Constant(_) | Expr::Tuple(_) | Expr::Field { .. } | Expr::Call(_));
    if !post_order(b, &[id]).into_iter().all(is_constant) {
        return None;
    }
    let folded = fold_quietly(b, id).ok()?;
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
