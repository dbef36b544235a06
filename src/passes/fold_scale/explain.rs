//! Says why each scale that is left was not folded.

use super::backward::Offers;
use super::channel::{Directions, Obstacle};
use super::forward::Demands;
use crate::ir::{Dim, Expr, ExprId, IdSet, OpCall, post_order};
use crate::rewrite::vectors::before_reshaping;
use crate::rewrite::{Builder, Fix, Remark};

pub(super) fn remaining_scales(b: &mut Builder, root: ExprId, directions: Directions) {
    let (offers, demands) = (Offers::find(b, root), Demands::find(b, root));
    let mut foldable = IdSet::default();
    for id in post_order(b, &[root]) {
        let call = b.op_call(id);
        let has_constant_args = |call: &OpCall| call.args.iter().all(|arg| foldable.contains(arg));
        if b.as_constant(id).is_some() || call.as_ref().is_some_and(has_constant_args) {
            foldable.insert(id);
            continue;
        }
        let remark = match call {
            Some(call) if call.op == "multiply" => {
                Analysis { offers: &offers, demands: &demands, foldable: &foldable }
                    .explain(b, &call, directions)
            }
            Some(call) if call.op == "nn.batch_norm" => {
                let message = "The scale inside nn.batch_norm is not folded: only a `multiply` is.";
                Some(Remark::missed(id, message).with_fix(Fix::run_first("SimplifyInference")))
            }
            _ => None,
        };
        b.remarks.extend(remark);
    }
}

struct Analysis<'a> {
    offers: &'a Offers,
    demands: &'a Demands,
    /// The nodes that are computed from constants alone.
    foldable: &'a IdSet,
}

impl Analysis<'_> {
    fn explain(&self, b: &Builder, multiply: &OpCall, directions: Directions) -> Option<Remark> {
        let main = larger_operand(b, multiply)?;
        let backward = self.offers.plan(b, multiply, main).err();
        let forward = self.demands.plan(b, multiply, main).err();
        if matches!(forward, Some(Obstacle::IsWeight)) {
            return None;
        }
        let mut message = String::from("This scale was not folded.");
        let mut fix = None;
        for (direction, heading, pass, obstacle) in [
            (Directions::Backward, "Backward", "BackwardFoldScaleAxis", backward),
            (Directions::Forward, "Forward", "ForwardFoldScaleAxis", forward),
        ] {
            let ran = directions == direction || directions == Directions::Both;
            let (reason, remedy) = match obstacle {
                Some(obstacle) if ran => self.describe(b, obstacle),
                Some(_) => continue,
                None if ran => ("one run folds only the nearest of several scales".into(), Some(pass)),
                None => (format!("{pass} would fold it"), Some(pass)),
            };
            message += &format!(" {heading}: {reason}.");
            fix = fix.or(remedy);
        }
        Some(Remark::missed(multiply.id, message).with_fix(fix.map(Fix::run_first)))
    }

    /// The obstacle in words, and a pass that removes it.
    fn describe(&self, b: &Builder, obstacle: Obstacle) -> (String, Option<&'static str>) {
        let name = |id| b.describe(id);
        let reason = match obstacle {
            Obstacle::NoRule(id) if b.call_of(id, "nn.bias_add").is_some() => {
                return ("a scale passes an add, but not nn.bias_add".into(), Some("CanonicalizeOps"));
            }
            Obstacle::NoRule(id) => match b[id] {
                Expr::Function(_) => "it reaches the function's result before any layer".into(),
                Expr::Var(_) | Expr::Constant(_) => format!("no layer lies between {} and it", name(id)),
                _ => format!("a scale cannot pass {}", name(id)),
            },
            Obstacle::Shared(id) => {
                format!("the result of {} has another use, which needs it unscaled", name(id))
            }
            Obstacle::Grouped(id) => format!("{} is grouped, but not depthwise", name(id)),
            Obstacle::UnfitWeight(id) => {
                format!("the weight of {} differs from its channels in layout, size or dtype", name(id))
            }
            Obstacle::OtherOperand(id) => {
                format!("the other operand of {} is not one value per channel", name(id))
            }
            Obstacle::BiasAxis(id) => {
                let reason = format!("the axis of {} is not written as that of the channels", name(id));
                return (reason, Some("CanonicalizeOps"));
            }
            Obstacle::Disagreement(id) => {
                format!("{} and another user have their channels on different axes", name(id))
            }
            Obstacle::IsWeight => "it is part of a weight already".into(),
            Obstacle::NotPerChannel { scale, axis } => {
                let ty = b.ty(scale).map_or_else(|_| name(scale), |ty| ty.to_string());
                format!("{ty} is not one factor for each channel, on axis {axis}")
            }
            Obstacle::Sign { scale, rectifier } => {
                let rule = format!("only a constant without negative factors may cross {}", name(rectifier));
                match b.as_constant(before_reshaping(b, scale)) {
                    Some(factors) if factors.floats().any(|factor| factor < 0.0) => {
                        format!("{rule}, and it has one")
                    }
                    Some(factors) => {
                        format!("{rule}, and TVM does not check the signs of {}", factors.dtype())
                    }
                    None if self.foldable.contains(&scale) => {
                        return (format!("{rule}, and it is still computed"), Some("FoldConstant"));
                    }
                    None => format!("{rule}, and it is not known before the run"),
                }
            }
        };
        (reason, None)
    }
}

/// The operand that the other one scales. `None` for a product of equals, which nobody takes for a scaling.
fn larger_operand(b: &Builder, multiply: &OpCall) -> Option<usize> {
    let size = |side: usize| {
        let tensor = b.tensor_type(multiply.args[side]).ok()?;
        Some(Dim::product(&tensor.shape).known().unwrap_or(i64::MAX))
    };
    let (left, right) = (size(0)?, size(1)?);
    (left != right && b.tensor_type(multiply.id).ok()?.rank() > 1).then_some(usize::from(right > left))
}
