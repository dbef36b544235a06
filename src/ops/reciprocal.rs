//! TVM compiles a float division by a scalar constant to a multiplication by its reciprocal, which can round the
//! other way. It folds constants first, with a true division. An evaluation learns which is meant from an attribute
//! that no program holds.

use crate::ir::{Arena, Attrs, Call, Callee, Expr, ExprId, IdMap, IdSet, let_bindings, post_order};
use crate::tensor::Tensor;

const MARK: &str = "by_constant";

/// The calls that divide a value of the run by one that TVM folds to a constant.
#[derive(Default)]
pub struct ConstantDivisions(IdSet);

impl ConstantDivisions {
    pub fn under(arena: &Arena, roots: &[ExprId]) -> ConstantDivisions {
        let order = post_order(arena, roots);
        let let_values = IdMap::from_iter(let_bindings(arena, &order));
        let (mut folded, mut divisions) = (IdSet::default(), IdSet::default());
        for id in order {
            let all_folded = |ids: &[ExprId]| ids.iter().all(|id| folded.contains(id));
            let is_folded = match &arena[id] {
                Expr::Constant(_) => true,
                Expr::Var(_) => let_values.get(&id).is_some_and(|value| folded.contains(value)),
                Expr::Tuple(fields) => all_folded(fields),
                Expr::Field { tuple: part, .. } | Expr::Let { body: part, .. } => folded.contains(part),
                Expr::Call(Call { callee: Callee::Op(op), args, .. }) => {
                    if let [dividend, divisor, ..] = args[..]
                        && folded.contains(&divisor)
                        && !folded.contains(&dividend)
                        && op.is_any(&["divide", "qnn.quantize"])
                    {
                        divisions.insert(id);
                    }
                    !args.is_empty() && all_folded(args)
                }
                _ => false,
            };
            folded.extend(is_folded.then_some(id));
        }
        ConstantDivisions(divisions)
    }

    pub fn contains(&self, call: ExprId) -> bool {
        self.0.contains(&call)
    }

    /// The attributes to run a call with.
    pub fn compiled_attrs(&self, call: ExprId, attrs: &Attrs) -> Attrs {
        if self.contains(call) { attrs.with(MARK, true) } else { attrs.clone() }
    }
}

/// Whether a call with these attributes multiplies by the reciprocal of `divisor`, its second argument.
pub fn divides_by_reciprocal(attrs: &Attrs, divisor: &Tensor) -> bool {
    attrs.find(MARK).is_some() && divisor.rank() == 0 && divisor.dtype().is_float()
}
