//! Folding a scale into the layers that use its product.

use std::rc::Rc;

use super::channel::{
    LAYERS, LayerAxes, Obstacle, Route, Side, Way, check_scale, compact, runs_along, spread, warn_of_wrapping,
};
use crate::diagnostic::Result;
use crate::ir::{ExprId, IdMap, OpCall, post_order};
use crate::rewrite::vectors::before_reshaping;
use crate::rewrite::{Builder, Carried, Flow, Forward, Remark, rewrite_forward, with_args};

/// For each node, the way by which all its users could absorb a scale on it.
pub struct Demands(IdMap<Way>);

impl Demands {
    pub fn find(b: &Builder, root: ExprId) -> Demands {
        let mut demands = Demands(IdMap::default());
        for user in post_order(b, &[root]).into_iter().rev() {
            let call = b.op_call(user);
            for (position, child) in b[user].children().into_iter().enumerate() {
                let way = call
                    .as_ref()
                    .map_or(Err(Obstacle::NoRule(user)), |call| demands.on_arg(b, call, position));
                let way = match demands.0.remove(&child) {
                    Some(earlier) => both(earlier, way, user),
                    None => way,
                };
                demands.0.insert(child, way);
            }
        }
        demands
    }

    fn of(&self, id: ExprId) -> Way {
        self.0.get(&id).cloned().unwrap_or(Err(Obstacle::NoRule(id)))
    }

    fn on_arg(&self, b: &Builder, call: &OpCall, position: usize) -> Way {
        match call.op.name {
            _ if call.op.is_any(LAYERS) && position == 0 => {
                Ok(LayerAxes::of(b, call, Side::Input)?.route(call.id))
            }
            _ if call.op.is_any(LAYERS) => Err(Obstacle::IsWeight),
            "nn.relu" | "nn.leaky_relu" => Ok(Route { rectifier: Some(call.id), ..self.of(call.id)? }),
            "add" | "subtract" => {
                let route = self.of(call.id)?;
                let carrier =
                    (0..2).find(|&side| runs_along(b, call.args[1 - side], call.args[side], &route.axes));
                if carrier == Some(position) { Ok(route) } else { Err(Obstacle::OtherOperand(call.id)) }
            }
            _ => Err(Obstacle::NoRule(call.id)),
        }
    }

    /// Which operand of the `multiply` is the value, and the way for the other. If neither will do, the obstacle
    /// is that of taking `main` for the value.
    pub fn plan(&self, b: &Builder, multiply: &OpCall, main: usize) -> Result<(usize, Route), Obstacle> {
        let route = self.of(multiply.id)?;
        let check = |side: usize| check_scale(b, multiply.args[1 - side], multiply.args[side], &route);
        let side = (0..2).find(|&side| check(side).is_ok()).unwrap_or(main);
        check(side)?;
        Ok((side, route))
    }
}

fn both(earlier: Way, later: Way, user: ExprId) -> Way {
    let (earlier, later) = (earlier?, later?);
    if earlier.axes != later.axes {
        return Err(Obstacle::Disagreement(user));
    }
    Ok(Route { rectifier: earlier.rectifier.or(later.rectifier), ..later })
}

/// Stands for `value` times a compact `scale` along `axes`.
#[derive(Clone)]
pub struct Scaled {
    value: ExprId,
    scale: ExprId,
    axes: Vec<usize>,
}

pub fn fold(b: &mut Builder, root: ExprId) -> Result<ExprId> {
    let mut demands = Demands::find(b, root);
    if demands.0.values().any(Result::is_ok) { rewrite_forward(b, root, &mut demands) } else { Ok(root) }
}

impl Forward for Demands {
    type Pending = Scaled;

    const RULE: &'static str = "fold-scale-forward";

    fn rewrite(
        &mut self,
        b: &mut Builder,
        call: &OpCall,
        args: &[Rc<Flow<Scaled>>],
    ) -> Result<Carried<Scaled>> {
        if call.op == "multiply" {
            return self.split_off_scale(b, call, args);
        }
        let Some((side, scaled)) =
            args.iter().enumerate().find_map(|(side, arg)| Some((side, arg.pending()?)))
        else {
            return Ok(Carried::Stop);
        };
        let mut operands = vec![scaled.value; args.len()];
        if let Some(other) = args.get(usize::from(side == 0)) {
            let other = self.settle(b, other, call.id)?;
            if call.op.is_any(LAYERS) {
                let Ok(axes) = LayerAxes::of(b, call, Side::Input) else { return Ok(Carried::Stop) };
                operands[1] = axes.scale_weight(b, call, other, scaled.scale)?;
                return with_args(b, call, &operands).map(Carried::Plain);
            }
            warn_of_division(b, call, scaled.scale);
            let divisor = spread(b, scaled.scale, scaled.value, &scaled.axes)?;
            operands[1 - side] = b.op("divide", &[other, divisor])?;
        }
        Ok(Carried::Pending(Scaled { value: with_args(b, call, &operands)?, ..scaled.clone() }))
    }

    fn realize(&mut self, b: &mut Builder, scaled: &Scaled, _: ExprId) -> Result<ExprId> {
        let scale = spread(b, scaled.scale, scaled.value, &scaled.axes)?;
        b.op("multiply", &[scaled.value, scale])
    }
}

impl Demands {
    fn split_off_scale(
        &mut self,
        b: &mut Builder,
        call: &OpCall,
        args: &[Rc<Flow<Scaled>>],
    ) -> Result<Carried<Scaled>> {
        let Ok((side, route)) = self.plan(b, call, 0) else { return Ok(Carried::Stop) };
        let operands = self.settle_all(b, args, call.id)?;
        let layer = b.describe(route.layer);
        b.remark(Remark::applied(
            call.id,
            format!("Folded this scale into the weights of the {layer} after it."),
        ));
        warn_of_wrapping(b, call.id, &route);
        let scale = compact(b, operands[1 - side], operands[side], &route.axes)?;
        Ok(Carried::Pending(Scaled { value: operands[side], scale, axes: route.axes }))
    }
}

fn warn_of_division(b: &mut Builder, sum: &OpCall, scale: ExprId) {
    let factors = b.as_constant(before_reshaping(b, scale));
    let danger = if b.tensor_type(scale).is_ok_and(|scale| !scale.dtype.is_float()) {
        "an integer division drops the remainder"
    } else if factors.is_some_and(|factors| factors.floats().any(|factor| factor == 0.0)) {
        "one of its factors is 0"
    } else {
        return;
    };
    let message = format!(
        "Like TVM, this divides the other operand of {} by the scale, but {danger}. The results change.",
        sum.op
    );
    b.remark(Remark::miscompile(sum.id, message));
}
