//! What went wrong silently in a run: overflow, division by zero, NaN and infinity.

use super::trace::Trace;
use crate::ir::{Arena, ExprId};
use crate::ops::{Class, Hazard, Op};
use crate::tensor::DType;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FindingKind {
    Overflow { dtype: DType, exact: i128 },
    DivisionByZero,
    NonFinite,
}

#[derive(Clone, Debug)]
pub struct Finding {
    /// The first stage that has it.
    pub stage: usize,
    pub node: ExprId,
    pub kind: FindingKind,
    pub message: String,
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            FindingKind::Overflow { .. } => "overflow",
            FindingKind::DivisionByZero => "division by zero",
            FindingKind::NonFinite => "not finite",
        }
    }
}

/// In the order of the run.
pub fn findings(arena: &Arena, stage: usize, trace: &Trace) -> Vec<Finding> {
    let at = |&node: &ExprId| {
        let name = || arena.describe(node);
        let (kind, message) = match (trace.hazards.get(&node), trace.non_finite) {
            (Some(&Hazard::Overflow { dtype, exact }), _) => {
                (FindingKind::Overflow { dtype, exact }, overflow_message(&name(), dtype, exact))
            }
            (Some(Hazard::DivisionByZero), _) => {
                (FindingKind::DivisionByZero, format!("{} divides by zero.", name()))
            }
            (None, Some((first, value))) if first == node => {
                let what = if value.is_nan() { "NaN" } else { "infinity" };
                (FindingKind::NonFinite, format!("{} gives the run's first {what}.", name()))
            }
            _ => return None,
        };
        Some(Finding { stage, node, kind, message })
    };
    trace.order.iter().filter_map(at).collect()
}

/// An average fits its dtype again, once its sum does.
pub(super) fn averages(op: Op) -> bool {
    op.class == Class::AveragePool || op == "mean"
}

fn overflow_message(op: &str, dtype: DType, exact: i128) -> String {
    let (least, greatest) = dtype.int_range();
    let what = if crate::ops::find(op).is_some_and(averages) { "sum" } else { "value" };
    format!(
        "{op} overflows {dtype}: the true {what} {exact} is outside {least} to {greatest}, and wraps to {}.",
        dtype.wrap(exact)
    )
}
