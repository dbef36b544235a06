//! FoldScaleAxis: moves a multiplication by one factor per channel into the weights of a neighbouring layer.
//!
//! Each direction first finds, for every node, whether a scale on it could reach a layer, and only then rewrites.

mod backward;
mod channel;
mod explain;
mod forward;

use channel::Directions;

use crate::diagnostic::Result;
use crate::ir::{ExprId, IdSet, Module, post_order};
use crate::passes::fold_constant::fold_constants_quietly;
use crate::passes::{Numerics, PassDef};
use crate::rewrite::{Builder, map_functions};

pub const BOTH: PassDef = PassDef::new("FoldScaleAxis", |b, module, _| fold_scale_axis(b, module))
.summary("Folds per-channel scales into the weights before them, then into those after them, then folds constants.")
.numerics(Numerics::Rounds);

pub const FORWARD: PassDef =
    PassDef::new("ForwardFoldScaleAxis", |b, module, _| fold_scales(b, module, Directions::Forward))
        .summary("Folds a per-channel scale into the weights of the convolutions or dense layers after it.")
        .numerics(Numerics::Rounds);

pub const BACKWARD: PassDef =
    PassDef::new("BackwardFoldScaleAxis", |b, module, _| fold_scales(b, module, Directions::Backward))
        .summary("Folds a per-channel scale into the weights of the convolutions or dense layers before it.")
        .numerics(Numerics::Rounds);

pub fn fold_scale_axis(b: &mut Builder, module: &Module) -> Result<Module> {
    let folded = fold_scales(b, module, Directions::Both)?;
    fold_constants_quietly(b, &folded)
}

/// The calls of `multiply` under `root` that FoldScaleAxis would fold into the layer before them.
pub fn foldable_scales(b: &Builder, root: ExprId) -> IdSet {
    let offers = backward::Offers::find(b, root);
    let folds = |id: &ExprId| b.call_of(*id, "multiply").is_some_and(|call| offers.plan(b, &call, 0).is_ok());
    post_order(b, &[root]).into_iter().filter(folds).collect()
}

fn fold_scales(b: &mut Builder, module: &Module, directions: Directions) -> Result<Module> {
    map_functions(b, module, &mut |b, mut root| {
        if directions != Directions::Forward {
            root = backward::fold(b, root)?;
        }
        if directions != Directions::Backward {
            root = forward::fold(b, root)?;
        }
        explain::remaining_scales(b, root, directions);
        Ok(root)
    })
}
