//! Folding a scale into the layers that compute its operand.

use super::channel::{
    LAYERS, LayerAxes, Obstacle, Route, Side, Way, check_scale, compact, is_non_negative, runs_along, spread,
    warn_of_wrapping,
};
use crate::diagnostic::Result;
use crate::ir::{ExprId, IdMap, OpCall, post_order, use_counts};
use crate::rewrite::{Builder, Mapping, Remark, with_args};

const RULE: &str = "fold-scale-backward";

/// For each call, the way by which it could absorb a scale on its result.
pub struct Offers(IdMap<Way>);

/// A `multiply` that can go.
pub struct Fold {
    value: ExprId,
    scale: ExprId,
    route: Route,
}

impl Offers {
    pub fn find(b: &Builder, root: ExprId) -> Offers {
        let uses = use_counts(b, &[root]);
        let mut offers = Offers(IdMap::default());
        for call in post_order(b, &[root]).into_iter().filter_map(|id| b.op_call(id)) {
            let unshared =
                |route| if uses[&call.id] == 1 { Ok(route) } else { Err(Obstacle::Shared(call.id)) };
            offers.0.insert(call.id, offers.through(b, &call).and_then(unshared));
        }
        offers
    }

    fn of(&self, id: ExprId) -> Way {
        self.0.get(&id).cloned().unwrap_or(Err(Obstacle::NoRule(id)))
    }

    fn through(&self, b: &Builder, call: &OpCall) -> Way {
        match call.op.name {
            _ if call.op.is_any(LAYERS) => Ok(LayerAxes::of(b, call, Side::Output)?.route(call.id)),
            "nn.relu" | "nn.leaky_relu" => Ok(Route { rectifier: Some(call.id), ..self.of(call.args[0])? }),
            "nn.bias_add" => match self.of(call.args[0])? {
                route if route.axes.iter().map(|&axis| axis as i64).eq([call.attrs.int("axis")]) => Ok(route),
                _ => Err(Obstacle::BiasAxis(call.id)),
            },
            "add" | "subtract" => self.through_sum(b, call),
            _ => Err(Obstacle::NoRule(call.id)),
        }
    }

    fn through_sum(&self, b: &Builder, call: &OpCall) -> Way {
        for (own, other) in [(call.args[0], call.args[1]), (call.args[1], call.args[0])] {
            let Ok(route) = self.of(own) else { continue };
            if runs_along(b, other, own, &route.axes) {
                return Ok(self.joined(route, other));
            }
        }
        match (self.of(call.args[0]), self.of(call.args[1])) {
            (Ok(left), Ok(right)) if left.axes == right.axes && b.ty(call.args[0]) == b.ty(call.args[1]) => {
                Ok(self.joined(left, call.args[1]))
            }
            (Err(obstacle), Err(_)) => Err(obstacle),
            _ => Err(Obstacle::OtherOperand(call.id)),
        }
    }

    fn joined(&self, route: Route, other: ExprId) -> Route {
        let on_other = self.of(other).ok().and_then(|other| other.rectifier.or(other.overlooked));
        Route { overlooked: route.overlooked.or(on_other), ..route }
    }

    /// How the `multiply` would be folded. If neither operand offers a way, the obstacle is that of `main`.
    pub fn plan(&self, b: &Builder, multiply: &OpCall, main: usize) -> Result<Fold, Obstacle> {
        let side = (0..2).find(|&side| self.of(multiply.args[side]).is_ok()).unwrap_or(main);
        let (value, scale) = (multiply.args[side], multiply.args[1 - side]);
        let route = self.of(value)?;
        check_scale(b, scale, value, &route)?;
        Ok(Fold { value, scale, route })
    }

    /// Whether `arg` of a `call` that absorbs a scale along `axes` absorbs it in turn.
    fn passes_to(&self, b: &Builder, call: &OpCall, arg: ExprId, axes: &[usize]) -> bool {
        let rank = |id| b.tensor_type(id).map(|tensor| tensor.rank()).ok();
        !call.op.is_any(LAYERS)
            && self.of(arg).is_ok_and(|route| route.axes == axes)
            && rank(arg) == rank(call.id)
    }
}

/// A compact scale on its way to the weights.
#[derive(Clone)]
struct Push {
    multiply: ExprId,
    scale: ExprId,
    axes: Vec<usize>,
}

pub fn fold(b: &mut Builder, root: ExprId) -> Result<ExprId> {
    let offers = Offers::find(b, root);
    let order = post_order(b, &[root]);

    // Users come before what they use here, so each scale spreads down to its layers.
    let mut pushes: IdMap<Push> = IdMap::default();
    let mut folded: IdMap<ExprId> = IdMap::default();
    for &id in order.iter().rev() {
        let Some(call) = b.op_call(id) else { continue };
        if let Some(push) = pushes.get(&id).cloned() {
            let onward = call.args.iter().filter(|&&arg| offers.passes_to(b, &call, arg, &push.axes));
            pushes.extend(onward.map(|&arg| (arg, push.clone())));
        } else if call.op == "multiply"
            && let Ok(fold) = offers.plan(b, &call, 0)
        {
            report(b, id, &fold);
            b.begin(RULE, &[id]);
            let scale = compact(b, fold.scale, fold.value, &fold.route.axes)?;
            pushes.insert(fold.value, Push { multiply: id, scale, axes: fold.route.axes });
            folded.insert(id, fold.value);
        }
    }

    let mut mapping = Mapping::default();
    for old in order {
        let new = match (pushes.get(&old).zip(b.op_call(old)), folded.get(&old)) {
            (Some((push, call)), _) => absorb(b, &call, push, &pushes, &mapping)?,
            (None, Some(&value)) => mapping.get(value),
            (None, None) => mapping.rebuild(b, old),
        };
        mapping.set(old, new);
        if !pushes.contains_key(&old) {
            b.replaced(old, new);
        }
    }
    Ok(mapping.get(root))
}

/// `call` with its result scaled, given that the arguments in `pushes` are scaled already.
fn absorb(
    b: &mut Builder,
    call: &OpCall,
    push: &Push,
    pushes: &IdMap<Push>,
    mapping: &Mapping,
) -> Result<ExprId> {
    b.begin(RULE, &[call.id, push.multiply]);
    let mut args: Vec<_> = call.args.iter().map(|&arg| mapping.get(arg)).collect();
    if call.op.is_any(LAYERS) {
        if let Ok(axes) = LayerAxes::of(b, call, Side::Output) {
            args[1] = axes.scale_weight(b, call, args[1], push.scale)?;
        }
    } else if let Some(plain) = call.args.iter().position(|arg| !pushes.contains_key(arg)) {
        let scale =
            if call.op == "nn.bias_add" { push.scale } else { spread(b, push.scale, call.id, &push.axes)? };
        args[plain] = b.op("multiply", &[args[plain], scale])?;
    }
    with_args(b, call, &args)
}

fn report(b: &mut Builder, multiply: ExprId, fold: &Fold) {
    let layer = b.describe(fold.route.layer);
    b.remark(Remark::applied(
        multiply,
        format!("Folded this scale into the weights of the {layer} before it."),
    ));
    warn_of_wrapping(b, multiply, &fold.route);
    if let Some(rectifier) = fold.route.overlooked.filter(|_| !is_non_negative(b, fold.scale)) {
        let message = format!(
            "Like TVM, this moves the scale across the {} on the second branch of a sum without checking its sign. \
             The results change if a factor is negative.",
            b.describe(rectifier)
        );
        b.remark(Remark::miscompile(multiply, message));
    }
}
